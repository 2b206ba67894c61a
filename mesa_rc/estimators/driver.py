"""An estimator's own reservoir, behind the scaling of its inputs."""

import copy
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from mesa_rc.checks import Array, State
from mesa_rc.estimators.order import begins_with, distinctive_prefix
from mesa_rc.estimators.scaling import Scale
from mesa_rc.reservoirs.base import Reservoir, allocate_features

CHUNK_ROWS = 4096  # features of a long signal never exist all at once
SETTLING_ROWS = 100
SHORTEST_BATCH = 32  # Fewer rows can come twice by chance.


@dataclass(eq=False)
class Driver:
    """Feeds a reservoir scaled inputs, in chunks."""

    reservoir: Reservoir
    #: Where each sequence starts; never run. A new reservoir's first rows are unlike any that a
    #: readout is trained on, so this one has settled on a steady input.
    at_rest: Reservoir
    scale: Scale
    n_features: int
    #: Of the "first" and the "latest" batch of training: its first rows, and the state before.
    starts: dict[str, tuple[Array, Reservoir]] = field(default_factory=dict)

    @classmethod
    def settle(
        cls, reservoir: Reservoir, scale: Scale, sequences: Sequence[Array], *, stream: bool
    ) -> Self:
        """Bring copies of a new reservoir to rest, at each column's mean.

        For a `stream`, rest is at 0 in a column whose range reaches that far. A single sequence
        starts at its own first value in each column that changes slowly, as its past was near it.
        """

        def settled(row: Array) -> tuple[Reservoir, int]:
            own = copy.deepcopy(reservoir)
            return own, own.run(np.tile(scale.apply(row), (SETTLING_ROWS, 1))).shape[1]

        rows = scale.clip(np.concatenate(sequences))
        low, high = rows.min(axis=0), rows.max(axis=0)
        reaches_zero = np.abs(low + high) <= 1.2 * (high - low)  # or comes within a tenth
        idle = np.where(reaches_zero & stream, 0, rows.mean(axis=0))
        at_rest, n_features = settled(idle)
        slow = np.square(np.diff(rows, axis=0)).sum(axis=0) < 0.2 * len(rows) * rows.var(axis=0)
        if stream and len(sequences) == 1 and slow.any():
            return cls(settled(np.where(slow, rows[0], idle))[0], at_rest, scale, n_features)
        return cls(copy.deepcopy(at_rest), at_rest, scale, n_features)

    def mark_first(self, batch: Array) -> None:
        """Note the present state, in case the rows that are about to be trained on come again."""
        self.starts["first"] = distinctive_prefix(batch), copy.deepcopy(self.reservoir)

    def mark_latest(self, batch: Array) -> None:
        """Do the same for a later batch, unless the next one may well begin alike."""
        self.starts.pop("latest", None)
        if len(batch) >= SHORTEST_BATCH and len(prefix := distinctive_prefix(batch)) < len(batch):
            self.starts["latest"] = prefix, copy.deepcopy(self.reservoir)

    def batch_of(self, rows: Array) -> str | None:
        """The batch of training that began as these rows do, if any."""
        return next(
            (k for k, (prefix, _) in self.starts.items() if begins_with(rows, prefix)), None
        )

    def forks(self, origin: Reservoir) -> Iterator[Self]:
        """Give drivers that run on copies of a state. Each may overwrite the one before."""
        return (replace(self, reservoir=reservoir) for reservoir in origin.copies())

    def reset(self) -> None:
        self.reservoir = next(self.at_rest.copies())

    def chunks(self, sequence: Array) -> Iterator[tuple[slice, Array, Array]]:
        """Run on, and give the rows, scaled inputs and features of one chunk after another."""
        for start in range(0, len(sequence), CHUNK_ROWS):
            rows = slice(start, start + CHUNK_ROWS)
            inputs = self.scale.apply(sequence[rows])
            yield rows, inputs, self.reservoir.run(inputs)

    def outputs(self, sequence: Array, output: Callable[[Array, Array], Array]) -> Array:
        """Run on, and collect `output(scaled inputs, features)` for every row."""
        for rows, inputs, features in self.chunks(sequence):
            part = output(inputs, features)
            if rows.start == 0:
                whole = allocate_features(len(sequence), part.shape[1])
            whole[rows] = part
        return whole

    def to_state(self) -> State:
        return {
            "reservoir": self.reservoir,
            "at_rest": self.at_rest,
            "input_scale": self.scale._asdict(),
            "n_features": self.n_features,
            "starts": self.starts,
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        scale = Scale(**state["input_scale"])
        return cls(
            state["reservoir"], state["at_rest"], scale, state["n_features"], state["starts"]
        )
