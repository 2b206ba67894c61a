"""What all diagnostics share: a private reservoir, and the range of its input."""

from mesa_rc.checks import LARGEST_VALUE, Array, Seed, as_signal
from mesa_rc.evaluation.stimulus import Recorded
from mesa_rc.reservoirs.definition import private_copy

INPUT_RANGE = (0.0, 1.0)


class Probe:
    """Runs one and the same system from its start, on inputs that are scaled to [-1, 1]."""

    def __init__(self, reservoir: object, rng: Seed, input_range: tuple[float, float]) -> None:
        if isinstance(reservoir, Recorded):
            raise ValueError(
                "a recording cannot be given new inputs; only its capacities are known"
            )
        self.low, self.high = low, high = input_range
        if not -LARGEST_VALUE <= low < high <= LARGEST_VALUE:
            raise ValueError(f"the input's range must be finite and ascend, not {low} to {high}")
        self.reservoir = private_copy(reservoir, rng)

    def run(self, scaled: Array) -> Array:
        features = self.reservoir.fresh().run(self.low + (self.high - self.low) * (scaled + 1) / 2)
        if not features.shape[1]:
            raise ValueError(f"{self.reservoir.name!r} has no features to diagnose")
        return as_signal(features, "a feature")
