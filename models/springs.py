"""A soft arm, as a damped chain of springs: mesa-rc bench models/springs.py

A motor turns the base of an arm that hangs in water. The turn travels down the arm as a wave,
and a bend sensor at each joint reads it (after the thesis's section 2.2).
"""

import math

import mesa

from mesa_rc import MesaReservoir

TIME_STEP = 0.25


class Segment(mesa.Agent):
    """A rigid piece, joined to the one above it by a spring. Its angle is from the vertical."""

    def __init__(self, model, above):
        super().__init__(model)
        self.above, self.below = above, None
        self.angle, self.spin = self.random.gauss(0, 0.1), 0.0
        if above:
            above.below = self

    @property
    def bend(self):
        return self.angle - (self.above.angle if self.above else self.model.motor_angle)

    def accelerate(self):
        arm = self.model
        pull = math.sin(self.below.bend) if self.below else 0.0
        torque = arm.stiffness * (pull - math.sin(self.bend)) - arm.weight * math.sin(self.angle)
        self.spin += TIME_STEP * (torque - arm.damping * self.spin)

    def move(self):
        self.angle += TIME_STEP * self.spin


class SpringChain(mesa.Model):
    def __init__(self, n_segments=20, stiffness=4.0, damping=0.3, weight=0.1, rng=None):
        super().__init__(rng=rng)
        self.stiffness, self.damping, self.weight = stiffness, damping, weight
        self.motor_angle = 0.0
        segment = None
        for _ in range(n_segments):
            segment = Segment(self, segment)

    def step(self):
        self.agents.do("accelerate")
        self.agents.do("move")


class Arm(MesaReservoir):
    Model = SpringChain
    hold = 3

    def apply(self, model, u):
        model.motor_angle = u

    def observe(self, model):
        return model.agents.get("bend")
