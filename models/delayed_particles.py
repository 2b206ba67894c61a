"""Delayed particles, after Wang and Cichos: mesa-rc bench models/delayed_particles.py

A particle that swims towards where it saw its target δ ago circles it. With its bearing φ offset
by the input, φ' = ω sin(φ(t) - φ(t - δ) + u). The state is the lag, φ(t) - φ(t - δ).
"""

import math
from collections import deque

import mesa

from mesa_rc import MesaReservoir


class Particle(mesa.Agent):
    def __init__(self, model, delay, speed, sensitivity, bias):
        super().__init__(model)
        self.bearings = deque([0.0] * (delay + 1), maxlen=delay + 1)  # from δ ago until now
        self.speed, self.sensitivity, self.bias = speed, sensitivity, bias

    @property
    def lag(self):
        return self.bearings[-1] - self.bearings[0]

    def step(self):
        offset = self.sensitivity * self.model.offset + self.bias
        self.bearings.append(self.bearings[-1] + self.speed * math.sin(self.lag + offset))


class DelayedParticles(mesa.Model):
    """Particles that each circle a target of their own, with unlike delays and offsets.

    `feedback` is ω δ. Above 1, a particle keeps circling whichever way it began.
    """

    def __init__(self, n_particles=40, max_delay=10, feedback=0.6, input_gain=1.0, rng=None):
        super().__init__(rng=rng)
        self.offset = 0.0
        for i in range(n_particles):
            delay = 1 + i % max_delay
            sensitivity, bias = self.rng.uniform(-1, 1, 2).tolist()
            Particle(self, delay, feedback / delay, input_gain * sensitivity, bias)

    def step(self):
        self.agents.do("step")


class Particles(MesaReservoir):
    Model = DelayedParticles

    def apply(self, model, u):
        model.offset = u

    def observe(self, model):
        return model.agents.get("lag")
