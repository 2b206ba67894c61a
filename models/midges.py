"""A cloud of midges in three dimensions, each of which attends to its nearest few.

The number matters and not the distance, as in starlings (Ballerini et al. 2008). The input is a
draught from below, which some feel more than others.

    mesa-rc animate models/midges.py
"""

import mesa_rc
from mesa_rc import Column, parameter


class Midge(mesa_rc.SwarmAgent):
    lightness = Column(0.0)

    def step(self):
        model, near = self.model, self.nearest(self.model.k)
        self.velocity += model.alignment * (near.mean("velocity") - self.velocity)
        for other in near:  # towards those that are far, and away from those that are close
            pull = model.cohesion * (1 - model.spacing / (other.distance + 1e-9)) / model.k
            self.velocity += (pull * other.dx, pull * other.dy, pull * other.dz)
        self.velocity -= model.homing * (self.position - 5) + model.drag * self.velocity
        self.vz += self.lightness * (self.input - 0.5)


class Cloud(mesa_rc.SwarmModel):
    Agent = Midge
    dimensions, edges, travels = 3, "open", False
    n_agents, hold, time_step = 100, 8, 0.3
    width = height = depth = 10.0
    observation = {"observe": "spatial", "kernel_scale": 10.0}  # noqa: RUF012
    k = parameter(7, "The number of neighbours.", 1, 100, (2, 12))
    alignment = parameter(0.1, "Share of their mean velocity that is taken on.", 0, 1, (0, 0.5))
    cohesion = parameter(0.1, "The pull to a neighbour.", 0, 2, (0, 1))
    spacing = parameter(1.5, "The distance that a midge likes to keep.", 0, 10, (0.5, 3))
    homing = parameter(0.05, "The pull to the middle.", 0, 1, (0.01, 0.5))
    drag = parameter(0.3, "Share of the velocity that is lost in a tick.", 0, 1, (0.02, 0.5))

    def place(self):
        for midge in self.agents:
            midge.lightness = self.rng.uniform(0, 1)
