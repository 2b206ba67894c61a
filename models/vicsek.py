"""Vicsek's model (Vicsek et al. 1995): each particle takes its neighbours' mean direction.

mesa-rc bench models/vicsek.py

With gain = 0 it is the published model, whose order gives way to disorder as eta grows.
"""

import math

import mesa_rc
from mesa_rc import Column, parameter


class Particle(mesa_rc.SwarmAgent):
    sensitivity = Column(0.0)

    def step(self):
        model, near = self.model, self.neighbors(self.model.radius)
        angle = math.atan2(self.vy + near.sum("vy"), self.vx + near.sum("vx"))
        angle += model.gain * self.sensitivity * math.sin(self.input - angle)
        angle += model.eta * self.random.uniform(-0.5, 0.5)
        self.vx, self.vy = model.speed * math.cos(angle), model.speed * math.sin(angle)


class Vicsek(mesa_rc.SwarmModel):
    Agent = Particle
    n_agents = 60
    width = height = 10.0
    radius = parameter(1.0, "How far a particle sees.", 0, 100, (0.2, 3))
    speed = parameter(0.03, "Distance moved in a tick.", 1e-6, 10, (0.003, 1), log=True)
    eta = parameter(0.01, "Width of the uniform noise on the direction (rad).", 0, 7, (0, 0.5))
    gain = parameter(1.0, "Strength of the turn towards the input.", 0, 2, (0.1, 2))

    def place(self):
        for particle in self.agents:
            particle.sensitivity = self.rng.uniform(0, 1)
