"""An estimator's own reservoir, behind the scaling of its inputs."""

import copy
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from mesa_rc.checks import Array, State
from mesa_rc.estimators.order import Fingerprint
from mesa_rc.estimators.scaling import Scale
from mesa_rc.reservoirs.base import Reservoir, allocate_features

CHUNK_ROWS = 4096  # features of a long signal never exist all at once
SETTLING_ROWS = 100
FEWEST_ROWS_HELD = 3


@dataclass(eq=False)
class Driver:
    """Feeds a reservoir scaled inputs, in chunks."""

    reservoir: Reservoir
    #: Where each sequence starts; never run. A new reservoir's first rows are unlike any that a
    #: readout is trained on, so this one has settled on a steady input.
    at_rest: Reservoir
    scale: Scale
    n_features: int
    #: Of the "first" and the "latest" batch of training: its fingerprint, and the state before.
    starts: dict[str, tuple[Fingerprint, Reservoir]] = field(default_factory=dict)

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

    def mark(self, name: str, batch: Array) -> None:
        """Note the present state, in case the rows that are about to be trained on come again."""
        self.starts[name] = Fingerprint.of(batch), copy.deepcopy(self.reservoir)

    def state_before(self, rows: Array) -> Reservoir | None:
        """Where rows start that were trained on, or None for others."""
        inside = None
        for name, (fingerprint, state) in self.starts.items():
            if (row := fingerprint.position(rows, whole=name == "first")) == 0:
                return state
            inside = inside or row
        if inside is None:
            return None
        warnings.warn(
            f"X repeats a batch of training from its row {inside}, so it starts from rest. "
            "For the right past, predict from the first training row on, and slice the result",
            stacklevel=2,
        )
        return self.at_rest

    def warn_if_forgetful(self) -> None:
        """A linear readout recalls at most one value for each of its columns."""
        n_inputs = len(self.scale.gain)
        n_values = n_inputs + self.n_features
        as_asked = self.reservoir.name in ("none", "delay", "nvar")
        if n_inputs > 1 and not as_asked and n_values < FEWEST_ROWS_HELD * n_inputs:
            warnings.warn(
                f"the reservoir can remember at most {n_values} input values, which is under "
                f"{FEWEST_ROWS_HELD} rows of {n_inputs} columns; use reservoir='auto', or more "
                "features",
                stacklevel=2,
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
            "starts": {name: (f._asdict(), state) for name, (f, state) in self.starts.items()},
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        scale = Scale(**state["input_scale"])
        starts = {name: (Fingerprint(**f), before) for name, (f, before) in state["starts"].items()}
        return cls(state["reservoir"], state["at_rest"], scale, state["n_features"], starts)
