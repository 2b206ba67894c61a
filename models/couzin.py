"""Couzin's zones (Couzin et al. 2002), with informed fish that prefer the input's direction (2005).

mesa-rc bench models/couzin.py
"""

import math

import mesa_rc
from mesa_rc import Column, parameter


class Fish(mesa_rc.SwarmAgent):
    preference = Column(0.0)

    def step(self):
        model, away_x, away_y, x, y = self.model, 0.0, 0.0, self.vx, self.vy
        for other in self.neighbors(model.attraction):
            if other.distance < model.repulsion:
                away_x -= other.dx / other.distance
                away_y -= other.dy / other.distance
            elif other.distance < model.orientation:
                x, y = x + other.vx, y + other.vy
            else:
                x, y = x + other.dx / other.distance, y + other.dy / other.distance
        wanted = math.atan2(away_y, away_x) if away_x or away_y else math.atan2(y, x)
        wanted += self.preference * math.sin(self.input - wanted)
        turn = (wanted - self.heading + math.pi) % math.tau - math.pi
        self.heading += min(max(turn, -model.max_turn), model.max_turn)


class Couzin(mesa_rc.SwarmModel):
    Agent = Fish
    n_agents, hold, time_step = 50, 4, 0.3
    width = height = 30.0
    repulsion = parameter(0.3, "Radius of the zone of repulsion.", 0, 100, (0, 2))
    orientation = parameter(5.0, "Outer radius of the zone of orientation.", 0, 100, (1, 10))
    attraction = parameter(10.0, "Outer radius of the zone of attraction.", 0, 100, (5, 15))
    max_turn = parameter(0.2, "Largest turn in a tick (rad).", 0, math.pi)

    def place(self):
        for fish in self.agents:
            fish.preference = self.rng.uniform(0, 1)
