"""A reservoir and its ridge readout as a scikit-learn regressor."""

from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.base import MultiOutputMixin, RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils import check_array

from mesa_rc.checks import Array, Seed, as_signal
from mesa_rc.estimators.base import StreamEstimator
from mesa_rc.estimators.driver import Driver
from mesa_rc.estimators.sequences import Sequences
from mesa_rc.readout.guarded import GuardedRidge
from mesa_rc.readout.ridge import Readout

LONGEST_WASHOUT = 100
# A stream's first batch may be one row, which shows no scale. Until it has this many rows, each
# call trains anew on all of them.
OPENING_ROWS = 5 * LONGEST_WASHOUT


class ReservoirRegressor(MultiOutputMixin, RegressorMixin, StreamEstimator):
    """Predicts targets (T,) or (T, K) from rows of inputs (T, D) and the rows before them.

    `predict` goes on from the end of training and changes nothing; `run` and `partial_fit`
    also move on. Each of several sequences starts at rest.

    Parameters
    ----------
    reservoir : a name, a reservoir, or anything else that `define` takes
    reservoir_params : dict of its parameters, which can also be set as `reservoir__name`
    input_range : (low, high) onto which each training column is mapped; None for no scaling
    washout : first rows of a sequence not to train on; with None, a fifth and at most 100
    penalty : the ridge penalty; with None, one for each target by blocked validation
    rng : the reservoir's seed; with None, that of the given reservoir, or else 0
    """

    to_skip_: int  # rows of the washout that are still to come
    flat_targets_: bool
    opening_: tuple[Array, Array] | None  # the inputs and targets of a stream's opening

    def __init__(
        self,
        reservoir: Any = "wave",
        *,
        reservoir_params: dict[str, Any] | None = None,
        input_range: tuple[float, float] | None = (0.0, 1.0),
        washout: int | None = None,
        penalty: float | None = None,
        rng: Seed = None,
    ) -> None:
        super().__init__(
            reservoir, reservoir_params=reservoir_params, input_range=input_range, rng=rng
        )
        self.washout = washout
        self.penalty = penalty

    def fit(self, X: Any, y: Any) -> Self:
        """Train on one sequence (T, D), a list of them, or an array (N, T, D), with y to match."""
        sequences = self._read(X, first=True)
        targets, flat = _read_targets(y, sequences)
        self._require_rows(sequences)
        self._begin(sequences, flat)
        self._learn(sequences, targets)
        self.ridge_.prepare()
        return self

    def partial_fit(self, X: Any, y: Any) -> Self:
        """Train also on the next rows of the stream, or on several further sequences."""
        begun = hasattr(self, "driver_")
        sequences = self._read(X, first=not begun)
        targets, flat = _read_targets(y, sequences)
        if begun and targets[0].shape[1] != self.n_targets_:
            raise ValueError(f"y has {targets[0].shape[1]} columns, but had {self.n_targets_}")
        if sequences.several:
            self._require_rows(sequences)
        elif begun and self.opening_ is not None:
            inputs = np.vstack([self.opening_[0], *sequences.arrays])
            sequences, targets = (
                Sequences([inputs], "table"),
                [np.vstack([self.opening_[1], *targets])],
            )
            begun, flat = False, self.flat_targets_
        if not begun:
            self._begin(sequences, flat)
        self._learn(sequences, targets)
        opening = not begun and not sequences.several and len(targets[0]) < OPENING_ROWS
        self.opening_ = (sequences.arrays[0].copy(), targets[0].copy()) if opening else None
        return self

    def predict(self, X: Any) -> Any:
        """Give outputs shaped like the targets, for one sequence or for several."""
        return self._look_ahead(X)

    def run(self, X: Any) -> Any:
        """Predict the next rows (T, D) of a stream, and move on past them without training."""
        outputs = super().run(X)
        self.to_skip_, self.opening_ = max(self.to_skip_ - len(outputs), 0), None
        return outputs

    def reset(self) -> None:
        """Put the reservoir at rest, for a new sequence with a washout of its own."""
        super().reset()
        self.to_skip_, self.opening_ = self.washout_, None

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R² over all rows, of one sequence or of several."""
        sequences, outputs = self._read(X), self.predict(X)
        targets, _ = _read_targets(y, sequences)
        outputs = np.concatenate(outputs) if sequences.several else outputs
        return float(r2_score(np.vstack(targets), outputs, sample_weight=sample_weight))

    @property
    def readout_(self) -> Readout:
        """The weights on [1, scaled inputs, features], with a column for each target."""
        return Readout(self.ridge_.solve().weights)

    @property
    def penalty_(self) -> Any:
        """The penalty in use: a number, or one for each column of y."""
        return self._like_targets(self.ridge_.solve().penalty)

    @property
    def validation_mse_(self) -> Any:
        """The mean squared error that chose the penalty; NaN if the penalty was given."""
        return self._like_targets(self.ridge_.solve().error)

    def _begin(self, sequences: Sequences, flat: bool) -> None:
        washout = self._washout(max(map(len, sequences.arrays)))
        # Where the reservoir does not help, validation keeps the inputs alone.
        ridge = GuardedRidge(self.penalty, spans=((0, self.n_features_in_),))
        self.ridge_, self.driver_ = ridge, self._new_driver(sequences.arrays)
        self.washout_ = self.to_skip_ = washout
        self.flat_targets_ = flat
        self.opening_ = None

    def _learn(self, sequences: Sequences, targets: list[Array]) -> None:
        self.n_targets_ = targets[0].shape[1]
        forks = self.driver_.forks(from_rest=True)
        for sequence, wanted in zip(sequences.arrays, targets, strict=True):
            if sequences.several:
                self.driver_, self.to_skip_ = next(forks), self._washout(len(sequence))
            for rows, inputs, features in self.driver_.chunks(sequence):
                skip = min(self.to_skip_, len(inputs))
                self.ridge_.add(inputs[skip:], features[skip:], wanted[rows][skip:])
                self.to_skip_ -= skip
        if sequences.several:
            self.reset()

    def _washout(self, n_rows: int) -> int:
        if self.washout is None:
            return min(n_rows // 5, LONGEST_WASHOUT)
        if not isinstance(self.washout, Integral) or self.washout < 0:
            raise ValueError(
                f"washout must be a whole number from 0 up, or None, not {self.washout!r}"
            )
        return int(self.washout)

    def _require_rows(self, sequences: Sequences) -> None:
        shortest = min(map(len, sequences.arrays))
        if self._washout(shortest) >= shortest:
            raise ValueError(
                f"washout must be from 0 to {shortest - 1} for a sequence of {shortest} rows, "
                f"not {self.washout}"
            )

    def _outputs(self, driver: Driver, sequence: Array) -> Array:
        if not self.ridge_.n_rows:
            raise ValueError(f"nothing is learned yet: {self.to_skip_} rows of washout remain")
        return self._like_targets(driver.outputs(sequence, self.ridge_.predict))

    def _like_targets(self, values: Array) -> Any:
        return values.T[0] if self.flat_targets_ else values


def _read_targets(y: Any, sequences: Sequences) -> tuple[list[Array], bool]:
    """Give (T, K) targets for each sequence, and whether they came as (T,)."""
    if y is None:
        raise ValueError("ReservoirRegressor requires y to be passed, but the target y is None")
    given = list(y) if sequences.several and np.iterable(y) else [y]
    if sequences.several and (len(given) != len(sequences.arrays) or np.ndim(given[0]) == 0):
        raise ValueError(
            f"X is {len(sequences.arrays)} sequences, so y must be as many sequences of targets"
        )
    targets = []
    for position, (item, inputs) in enumerate(zip(given, sequences.arrays, strict=True)):
        name = f"y[{position}]" if sequences.several else "y"
        target = check_array(item, ensure_2d=False, dtype=np.float64, input_name=name)
        targets.append(as_signal(target, name))
        expected = (len(inputs), targets[0].shape[1])
        if targets[-1].shape != expected:
            raise ValueError(
                f"{name} has shape {target.shape}, but must have {expected[0]} rows, as its "
                f"inputs do, and {expected[1]} column(s)"
            )
    return targets, target.ndim == 1
