"""What all diagnostics share: a private reservoir, and the range of its input."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from mesa_rc.checks import LARGEST_VALUE, Array, Seed, as_signal
from mesa_rc.evaluation.stimulus import Recorded
from mesa_rc.reservoirs.base import Reservoir
from mesa_rc.reservoirs.definition import private_copy
from mesa_rc.tasks.trial import signal_rng

INPUT_RANGE = (0.0, 1.0)


@dataclass(frozen=True)
class Probe:
    """Runs one and the same system from its start, on inputs that are scaled to [-1, 1]."""

    reservoir: Reservoir
    seed: int
    low: float
    high: float

    @classmethod
    def of(cls, reservoir: object, rng: Seed, input_range: tuple[float, float]) -> Self:
        """Without `rng`, a reservoir that exists keeps its seed, and any other gets seed 0."""
        if isinstance(reservoir, Recorded):
            raise ValueError(
                "a recording cannot be given new inputs; only its capacities are known"
            )
        low, high = input_range
        if not -LARGEST_VALUE <= low < high <= LARGEST_VALUE:
            raise ValueError(f"the input's range must be finite and ascend, not {low} to {high}")
        own = private_copy(reservoir, rng)
        return cls(own, own.seed, low, high)

    def rng(self, purpose: str) -> np.random.Generator:
        return signal_rng(self.seed, purpose)

    def run(self, scaled: Array) -> Array:
        features = self.reservoir.fresh().run(self.low + (self.high - self.low) * (scaled + 1) / 2)
        if not features.shape[1]:
            raise ValueError(f"{self.reservoir.name!r} has no features to diagnose")
        return as_signal(features, "a feature")


def require_count(name: str, value: int, low: int, high: int) -> None:
    if not (isinstance(value, int | np.integer) and low <= value <= high):
        raise ValueError(f"{name} must be a whole number from {low:,} to {high:,}, not {value!r}")
