"""An estimator's own reservoir, behind the scaling of its inputs."""

import copy
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from mesa_rc.checks import Array, Seed, as_signal
from mesa_rc.reservoirs.base import Reservoir, allocate_features
from mesa_rc.reservoirs.definition import define

CHUNK_ROWS = 4096  # features of a long signal never exist all at once
SETTLING_ROWS = 100


def own_reservoir(
    reservoir: Any, rng: Seed = None, settings: Mapping[str, Any] | None = None
) -> Reservoir:
    """Make a new reservoir from anything that `define` takes, which is left as it is.

    Without `rng`, a reservoir keeps its seed and anything else gets the seed 0.
    """
    if not isinstance(settings, Mapping | None):
        raise ValueError(f"reservoir_params must be a dict or None, not {settings!r}")
    if rng is None and isinstance(reservoir, Reservoir):
        if not settings:
            own = copy.deepcopy(reservoir)
            own.reset()
            return own
        rng = reservoir.seed
    return define(reservoir, **(settings or {})).build(0 if rng is None else rng)


@dataclass(eq=False)
class Driver:
    """Feeds a reservoir `(x - centre) * gain + middle`, in chunks."""

    reservoir: Reservoir
    #: Where each sequence starts; never run. A new reservoir's first rows are unlike any that a
    #: readout is trained on, so this one has settled on a steady input.
    at_rest: Reservoir
    centre: Array  # (D,)
    gain: Array  # (D,)
    middle: float
    n_features: int

    @classmethod
    def fit(
        cls,
        reservoir: Reservoir,
        sequences: Sequence[Array],
        input_range: Any,
        *,
        rest_at_zero: bool,
    ) -> Self:
        """Map each column's range onto `input_range`, unless that is None, and come to rest.

        Rest is at each column's mean or, with `rest_at_zero`, at 0 if its range reaches that far.
        """
        low = np.min([sequence.min(axis=0) for sequence in sequences], axis=0)
        high = np.max([sequence.max(axis=0) for sequence in sequences], axis=0)
        centre, gain, middle = np.zeros(len(low)), np.ones(len(low)), 0.0
        if input_range is not None:
            ends = as_signal(np.ravel(input_range), "input_range").ravel()
            if len(ends) != 2 or ends[0] >= ends[1]:
                raise ValueError(f"input_range must be (low, high) or None, not {input_range!r}")
            size = np.maximum(np.abs(low), np.abs(high))
            # A column that varies only by rounding is constant, and must not be magnified.
            span = np.where(high - low > 1e-14 * size, high - low, np.where(size > 0, size, 1))
            centre, gain, middle = (low + high) / 2, np.ptp(ends) / span, float(ends.mean())
        mean = sum(sequence.sum(axis=0) for sequence in sequences) / sum(map(len, sequences))
        reaches_zero = np.abs(low + high) <= 1.2 * (high - low)  # or comes within a tenth
        idle = (np.where(reaches_zero & rest_at_zero, 0, mean) - centre) * gain + middle
        n_features = reservoir.run(np.tile(idle, (SETTLING_ROWS, 1))).shape[1]
        return cls(copy.deepcopy(reservoir), reservoir, centre, gain, middle, n_features)

    def forks(self, *, from_rest: bool) -> Iterator[Self]:
        """Give drivers that run without changing this one. Each may overwrite the one before."""
        origin = self.at_rest if from_rest else self.reservoir
        return (replace(self, reservoir=reservoir) for reservoir in origin.copies())

    def chunks(self, sequence: Array) -> Iterator[tuple[slice, Array, Array]]:
        """Run on, and give the rows, scaled inputs and features of one chunk after another."""
        for start in range(0, len(sequence), CHUNK_ROWS):
            rows = slice(start, start + CHUNK_ROWS)
            inputs = (sequence[rows] - self.centre) * self.gain + self.middle
            yield rows, inputs, self.reservoir.run(inputs)

    def outputs(self, sequence: Array, output: Callable[[Array, Array], Array]) -> Array:
        """Run on, and collect `output(scaled inputs, features)` for every row."""
        for rows, inputs, features in self.chunks(sequence):
            part = output(inputs, features)
            if rows.start == 0:
                whole = allocate_features(len(sequence), part.shape[1])
            whole[rows] = part
        return whole
