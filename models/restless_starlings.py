"""Starlings that change places as they fly, with a hawk above the flock.

mesa-rc bench models/restless_starlings.py --set tracking_error=0.01 --measures

When birds mix, an input that is tied to certain birds enters at other places each time, and no
fixed readout can follow it. So here all are alike, and whoever is near the hawk senses the input.
See docs/starlings.md.
"""

import math

import mesa_rc
from mesa_rc import Column, parameter

PATIENCE = 100  # the number of inputs for which a bird keeps a whim


class RestlessStarling(mesa_rc.Starling):
    whim_x, whim_y = Column(0.0), Column(0.0)  # a slow drift of its own through the flock

    def on_input(self):
        super().on_input()
        kept, fresh = 1 - 1 / PATIENCE, self.model.restlessness * math.sqrt(2 / PATIENCE)
        self.whim_x = kept * self.whim_x + fresh * self.random.gauss(0, 1)
        self.whim_y = kept * self.whim_y + fresh * self.random.gauss(0, 1)

    def stimulus(self):
        model, flock = self.model, self.neighbors(1000.0)
        dx, dy = flock.mean("dx") + model.hawk_x, flock.mean("dy") + model.hawk_y
        return self.input * math.exp(-(dx * dx + dy * dy) / (2 * model.hawk_range**2))

    def cohesion(self):
        x, y = super().cohesion()
        return x + self.whim_x, y + self.whim_y


class RestlessStarlings(mesa_rc.StarlingsModel):
    Agent = RestlessStarling
    informed_share = 0.0  # no bird is singled out
    restlessness = parameter(0.015, "The typical speed of a bird's own drift.", 0, 1, (0.005, 0.03))
    hawk_x = parameter(1.95, "How far the hawk is ahead of the centre.", -100, 100, (0, 5))
    hawk_y = parameter(0.33, "How far it is to the left.", -100, 100, (0, 2.5))
    hawk_range = parameter(0.3, "The distance over which it startles.", 0.01, 100, (0.2, 3))

    # A dense, soft flock, as `tune` found it for `memory` under a tracking error of 1%.
    hold, speed, input_gain = 1, 0.41, 0.22
    separation, cohesion, elongation = 0.15, 5.2, 2.5
    radius, alignment, speed_matching = 1.39, 1.81, 2.43
    compass, cruising, drag = 0.033, 0.29, 0.029
    observation = {**mesa_rc.StarlingsModel.observation, "kernel_scale": 0.77}  # noqa: RUF012
