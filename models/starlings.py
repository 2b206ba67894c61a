"""Starlings that overtake each other, and turn with inertia (after Attanasi et al. 2014).

mesa-rc bench models/starlings.py

Each swings about its neighbours' mean heading at a pace of its own, which is how the flock
remembers while its neighbourhoods change. See docs/shoal.md.
"""

import math

import mesa_rc
from mesa_rc import Column, parameter


class Starling(mesa_rc.SwarmAgent):
    spin = Column(0.0)  # rad per tick
    alignment, sensitivity = Column(0.0), Column(0.0)

    def step(self):
        model, heading = self.model, self.heading
        near = self.neighbors(model.radius)
        if len(near):
            course = math.atan2(near.sum("vy"), near.sum("vx"))
            self.spin += self.alignment * math.sin(course - heading)
        self.spin += model.compass * math.sin(self.sensitivity * self.input - heading)
        self.heading = heading + self.spin
        self.spin *= 1 - model.drag


class Starlings(mesa_rc.SwarmModel):
    Agent = Starling
    n_agents = 200
    width = height = 10.0
    default_task = "memory"
    observation = {"observe": "raw"}  # noqa: RUF012
    hold = 2
    radius = parameter(2.2, "How far a bird sees.", 0, 100, (0.5, 3))
    speed = parameter(0.08, "The mean distance flown in a tick.", 1e-6, 10, (0.03, 0.3))
    alignment = parameter(2.0, "The strongest pull to the neighbours' heading.", 0, 3, (0.3, 3))
    compass = parameter(0.01, "The pull to the heading that the input sets.", 0, 1, (0.003, 0.3))
    input_gain = parameter(1.0, "That heading for an input of 1, at most.", 0, 10, (0.1, 2))
    drag = parameter(0.025, "Share of the spin that is lost in a tick.", 0, 1, (0.01, 0.3))

    def place(self):
        for bird in self.agents:
            # A pull of k makes a bird swing at about √k rad a tick, so this spreads them evenly.
            pace = (bird.index + 1) / self.n_agents
            bird.alignment = self.alignment * pace**2
            bird.sensitivity = self.input_gain * pace * (-1) ** bird.index
            bird.velocity = self.speed * self.rng.uniform(0.5, 1.5), 0
