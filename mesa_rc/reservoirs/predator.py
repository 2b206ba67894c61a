"""Prey that flee from the input, behind spatial kernels."""

from typing import Literal

import numpy as np

from mesa_rc.checks import Array
from mesa_rc.observation.spatial import place_kernels
from mesa_rc.parameters import parameter
from mesa_rc.reservoirs.swarm import Observing, SwarmReservoir, observation
from mesa_rc.swarms.predator.model import PredatorModel, PredatorParameters
from mesa_rc.swarms.track import Track
from mesa_rc.tasks import lorenz
from mesa_rc.tasks.trial import signal_rng

N_FRAMES, TICKS_APART, SETTLING_FRAMES = 40, 20, 10  # of the warm-up


class Predator(SwarmReservoir):
    """Boids that flee from a predator, whose position is the input (Lymburn et al. 2021)."""

    name = "predator"
    task = "lorenz"
    Model = PredatorModel

    class Parameters(Observing, PredatorParameters):
        observe: Literal["kde", "raw", "spatial"] = observation("spatial")
        kernel_scale: float = parameter(
            0.3, "Multiplies each kernel's variance; Eq. 2.4 has 1.", 1e-6, 1e6, (0.05, 5)
        )

    def warm_up(self, rng: np.random.Generator) -> Array:
        return lorenz.positions(
            (SETTLING_FRAMES + N_FRAMES) * TICKS_APART, int(rng.integers(2**32))
        )

    def start(self) -> None:
        """Place the kernels as published: fixed in the plane, with lengths in the model's unit."""
        self.model, self.kernels = self.make_model(), {}
        if (p := self.parameters).observe == "spatial":
            rng, twin = signal_rng(self.seed, "kernels"), self.make_model().space
            stretches = self.warm_up(rng).reshape(-1, TICKS_APART, 2)
            frames = [np.array(twin.move(u, 1, 1)[:5])[:, -1].copy() for u in stretches]
            track = Track(*np.stack(frames[SETTLING_FRAMES:], axis=1))
            self.kernels["prey"] = place_kernels(
                track, p.n_kernels, rng, unit=p.kernel_scale, follow=False
            )
