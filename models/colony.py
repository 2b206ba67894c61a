"""Ants on a diffusing trail, whose colony grows in good times and shrinks in bad.

The input is the harvest, which a queen shares with the ants near her. When she has eaten enough she
bears a worker, which lives until its energy is spent. An observer also sees their energy.

    mesa-rc animate models/colony.py
"""

import math

import mesa_rc
from mesa_rc import Column, Field, parameter


class Ant(mesa_rc.SwarmAgent):
    energy, is_queen = Column(1.0), Column(False)

    def step(self):
        model = self.model
        left, right = self.smell(0.6), self.smell(-0.6)
        turn = model.following * (left - right) / (left + right + 0.1)
        self.heading += turn + self.random.uniform(-0.1, 0.1)
        model.scent.add(self.energy)

        if self.is_queen:
            self.energy += max(0.2 + self.input, 0) / (4 + len(self.neighbors(2.0)))
        else:
            self.energy -= model.metabolism
        if self.energy > 2:
            self.energy = 1.0
            self.spawn(is_queen=False, heading=self.heading + math.pi)
        elif self.energy < 0:
            self.remove()

    def smell(self, side):
        angle = self.heading + side
        return self.model.scent.at(self.x + 2 * math.cos(angle), self.y + 2 * math.sin(angle))


class Colony(mesa_rc.SwarmModel):
    Agent = Ant
    n_agents, hold, time_step = 100, 4, 0.5
    width = height = 40.0
    travels, tracked = False, ("energy",)
    observation = {"observe": "spatial", "kernel_scale": 200.0}  # noqa: RUF012
    scent = Field(cell=1.0, diffusion="spreading", decay="fading")
    spreading = parameter(0.1, "Share of the scent that spreads in a tick.", 0, 1, (0, 0.5))
    fading = parameter(0.05, "Share of the scent that is lost in a tick.", 0, 1, (0.01, 0.3))
    following = parameter(0.8, "The turn towards the stronger scent (rad).", 0, 3, (0, 1.5))
    metabolism = parameter(0.02, "What a worker spends in a tick.", 0.001, 1, (0.01, 0.2))

    def place(self):
        for ant in self.agents:
            ant.is_queen, ant.energy = ant.index % 5 == 0, self.rng.uniform(0, 1)
