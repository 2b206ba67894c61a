"""A flock with two internal states: calm birds align, and alarmed ones follow the input.

A bird is alarmed when the input is far from its heading or most of its neighbours are alarmed, and
calms down after a while.

    mesa-rc bench models/two_states.py
"""

import math

import mesa_rc
from mesa_rc import Column, parameter


class Starling(mesa_rc.SwarmAgent):
    alarmed = Column(False)
    ticks_alarmed = Column(0)
    threshold = Column(0.5)

    def step(self):
        near, surprise = self.neighbors(self.model.radius), math.sin(self.input - self.heading)
        if self.alarmed:
            self.heading += self.model.agility * surprise
            self.ticks_alarmed += 1
            self.alarmed = self.ticks_alarmed < self.model.patience
        else:
            self.heading = math.atan2(self.vy + near.sum("vy"), self.vx + near.sum("vx"))
            self.ticks_alarmed = 0
            self.alarmed = abs(surprise) > self.threshold or near.mean("alarmed") > 0.5


class TwoStates(mesa_rc.SwarmModel):
    Agent = Starling
    n_agents, hold = 80, 4
    width = height = 30.0
    radius = parameter(2.0, "How far a bird sees.", 0, 15)
    agility = parameter(0.3, "Share of the turn to the input that is made in a tick.", 0, 1)
    patience = parameter(6, "Ticks for which a bird stays alarmed.", 1, 1000, (1, 30))

    def place(self):
        for bird in self.agents:
            bird.threshold = self.rng.uniform(0, 0.8)
