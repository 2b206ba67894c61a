"""An estimator's own reservoir, behind the scaling of its inputs."""

import copy
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from mesa_rc.checks import Array, Seed, as_signal
from mesa_rc.reservoirs.base import Reservoir
from mesa_rc.reservoirs.definition import define

CHUNK_ROWS = 4096  # features of a long signal never exist all at once


def own_reservoir(
    reservoir: Any, rng: Seed = None, settings: Mapping[str, Any] | None = None
) -> Reservoir:
    """Make a reservoir at rest from anything that `define` takes, which is left as it is.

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
    centre: Array  # (D,)
    gain: Array  # (D,)
    middle: float

    @classmethod
    def scaled_to(cls, bounds: Any, sequences: Sequence[Array], reservoir: Reservoir) -> Self:
        """Map each column's range in the sequences onto `bounds`; None leaves inputs as given."""
        n_columns = sequences[0].shape[1]
        reservoir.accept(n_columns)
        if bounds is None:
            return cls(reservoir, np.zeros(n_columns), np.ones(n_columns), 0.0)
        ends = as_signal(np.ravel(bounds), "input_range").ravel()
        if len(ends) != 2 or ends[0] >= ends[1]:
            raise ValueError(f"input_range must be (low, high) or None, not {bounds!r}")
        low = np.min([sequence.min(axis=0) for sequence in sequences], axis=0)
        high = np.max([sequence.max(axis=0) for sequence in sequences], axis=0)
        size = np.maximum(np.abs(low), np.abs(high))
        # A column that varies only by rounding is constant, and must not be magnified.
        span = np.where(high - low > 1e-14 * size, high - low, np.where(size > 0, size, 1))
        return cls(reservoir, (low + high) / 2, np.ptp(ends) / span, float(ends.mean()))

    def copy(self) -> Self:
        return replace(self, reservoir=copy.deepcopy(self.reservoir))

    def rest(self) -> None:
        self.reservoir.reset()

    def chunks(self, sequence: Array) -> Iterator[tuple[slice, Array, Array]]:
        """Run on, and give the rows, scaled inputs and features of one chunk after another."""
        for start in range(0, len(sequence), CHUNK_ROWS):
            rows = slice(start, start + CHUNK_ROWS)
            inputs = (sequence[rows] - self.centre) * self.gain + self.middle
            yield rows, inputs, self.reservoir.run(inputs)
