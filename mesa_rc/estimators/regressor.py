"""A reservoir and its readout as a scikit-learn regressor."""

import warnings
from dataclasses import asdict, replace
from typing import Any, Self

import numpy as np
from sklearn.base import MultiOutputMixin, RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils.metaestimators import available_if

from mesa_rc.checks import Array, Seed, State, require_memory
from mesa_rc.estimators.base import StreamEstimator, check_readout
from mesa_rc.estimators.driver import Driver
from mesa_rc.estimators.guard import GuardedReadout
from mesa_rc.estimators.sequences import Sequences, read_targets
from mesa_rc.estimators.training import LONGEST_WASHOUT, RowFilter, choose_scale, washout_of
from mesa_rc.readout.regression import Penalty, Ridge
from mesa_rc.readout.ridge import Readout, Regressor, RegressorReadout, fit_readout

# A stream's first rows may show nothing of its scale, so they are kept to be trained on anew:
# at every call up to the first number of rows, and up to the second when the range has grown.
SHORT_OPENING, LONG_OPENING = 5 * LONGEST_WASHOUT, 5000
GROWTH = 0.25  # in widths of the range


class ReservoirRegressor(MultiOutputMixin, RegressorMixin, StreamEstimator):
    """Predicts targets (T,) or (T, K) from rows of inputs (T, D) and the rows before them.

    `predict` goes on from the end of training and changes nothing; `run` and `partial_fit`
    also move on. The training rows start again where they first did, and each of several
    sequences starts at rest. A row with a NaN target drives the reservoir, but is not trained on.

    Parameters
    ----------
    reservoir : a name, a reservoir, or anything else that `define` takes
    reservoir_params : dict of its parameters, which can also be set as `reservoir__name`
    input_range : (low, high) onto which each training column is mapped; None for no scaling
    washout : first rows of a sequence not to train on; with None, a fifth and at most 100
    penalty : the ridge penalty; with None, one for each target by blocked validation
    readout : a scikit-learn regressor to train on [scaled inputs, features] in the ridge's place
    rng : the reservoir's seed; with None, that of the given reservoir, or else 0

    Examples
    --------
    >>> u = np.random.default_rng(0).random((600, 1))
    >>> model = ReservoirRegressor().fit(u[3:500], u[:497])
    >>> round(model.score(u[500:], u[497:-3]), 3)
    1.0
    """

    ridge_: Ridge
    filter_: RowFilter
    n_targets_: int
    flat_targets_: bool
    opening_: tuple[Array, Array] | None  # the inputs and targets of a stream's opening
    predictor_: Readout | GuardedReadout | RegressorReadout | None  # None until it is needed

    def __init__(
        self,
        reservoir: Any = "wave",
        *,
        reservoir_params: dict[str, Any] | None = None,
        input_range: tuple[float, float] | None = (0.0, 1.0),
        washout: int | None = None,
        penalty: Penalty = None,
        readout: Regressor | None = None,
        rng: Seed = None,
    ) -> None:
        super().__init__(
            reservoir, reservoir_params=reservoir_params, input_range=input_range, rng=rng
        )
        self.washout = washout
        self.penalty = penalty
        self.readout = readout

    def fit(self, X: Any, y: Any) -> Self:
        """Train on one sequence (T, D), a list of them, or an array (N, T, D), with y to match."""
        sequences = self._read(X, first=True)
        targets, flat = read_targets(y, sequences)
        self._require_rows(sequences)
        self._begin(sequences, targets, flat, self._new_ridge())
        self._learn(sequences, targets)
        self._note_times(X)
        self._predictor()
        return self

    @available_if(lambda self: self.readout is None)
    def partial_fit(self, X: Any, y: Any) -> Self:
        """Train also on the next rows of the stream, or on several further sequences."""
        begun = hasattr(self, "driver_")
        sequences = self._read(X, first=not begun)
        targets, flat = read_targets(y, sequences)
        if begun and targets[0].shape[1] != self.n_targets_:
            raise ValueError(f"y has {targets[0].shape[1]} columns, but had {self.n_targets_}")
        if sequences.several:
            self._require_rows(sequences)
        rows, opening = sequences.arrays[0], None
        if not sequences.several:
            opening = (
                self._extended(rows, targets[0]) if begun else (rows.copy(), targets[0].copy())
            )
        if not begun:
            self._begin(sequences, targets, flat, self._new_ridge())
        elif opening is not None and self._scale_is_stale(opening[0], rows):
            (inputs, wanted), earlier = opening, slice(-len(rows))
            emptied = replace(self.ridge_, blocks=[], block_rows=1, solution=None)
            self._begin(Sequences([inputs], "table"), [wanted], self.flat_targets_, emptied)
            self._learn(Sequences([inputs[earlier]], "table"), [wanted[earlier]])
        if begun and not sequences.several:
            self.driver_.mark_latest(rows)
        self._learn(sequences, targets)
        if begun and self.filter_.outgrown:
            warnings.warn(
                "the stream has gone far outside the range that fixed its scale, where the "
                "reservoir may add nothing; fit anew on rows that show the whole range",
                stacklevel=2,
            )
        self._keep(opening)
        self._note_times(X)
        return self

    def predict(self, X: Any) -> Any:
        """Give outputs shaped like the targets, for one sequence or for several."""
        sequences, outputs = self._look_ahead(X)
        return sequences.shaped(outputs)

    def run(self, X: Any) -> Any:
        """Predict the next rows (T, D) of a stream, and move on past them without training."""
        rows = self._next_rows(X)
        outputs = self._outputs(self.driver_, rows)
        self.filter_.to_skip = max(self.filter_.to_skip - len(rows), 0)
        self._keep(self._extended(rows, np.full((len(rows), self.n_targets_), np.nan)))
        return outputs

    def reset(self) -> None:
        """Put the reservoir at rest, for a new sequence with a washout of its own."""
        super().reset()
        self.filter_.to_skip, self.opening_ = self.washout_, None

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R² over the rows with a target. Of the training rows, the washout is left out."""
        sequences, outputs = self._look_ahead(X)
        wanted = np.vstack(read_targets(y, sequences)[0])
        kept = ~np.isnan(wanted).any(axis=1)
        again = not sequences.several and self.driver_.batch_of(sequences.arrays[0]) == "first"
        if again and kept[self.washout_ :].any():
            kept[: self.washout_] = False  # their past is not known
        weights = None if sample_weight is None else np.asarray(sample_weight)[kept]
        return float(r2_score(wanted[kept], np.concatenate(outputs)[kept], sample_weight=weights))

    @property
    def washout_(self) -> int:
        """How many first rows of a stream are not trained on."""
        return self.filter_.washout

    @property
    def readout_(self) -> Readout | Regressor:
        """The weights on [1, scaled inputs, features], or the fitted clone of `readout`."""
        if isinstance(self.predictor_, RegressorReadout):
            return self.predictor_.regressor
        return Readout(self.ridge_.solve().weights)

    @property
    def penalty_(self) -> Any:
        """The penalty in use: a number, or one for each column of y."""
        return self._like_targets(self._own_ridge().solve().penalty)

    @property
    def validation_mse_(self) -> Any:
        """The mean squared error that chose the penalty; NaN if the penalty was given."""
        return self._like_targets(self._own_ridge().solve().error)

    def _own_ridge(self) -> Ridge:
        if isinstance(self.predictor_, RegressorReadout):
            raise AttributeError("with a readout of your own, there is no ridge: see readout_")
        return self.ridge_

    def _new_ridge(self) -> Ridge:
        check_readout(self.readout, self.penalty)
        # Where the reservoir does not help, validation keeps the inputs alone.
        ridge = Ridge(self.penalty, spans=((0, self.n_features_in_),))
        # A given penalty is scikit-learn's alpha, on columns that are not magnified.
        return ridge if ridge.validates else replace(ridge, floor=1.0)

    def _begin(self, sequences: Sequences, targets: list[Array], flat: bool, ridge: Ridge) -> None:
        washout = washout_of(self.washout, max(map(len, sequences.arrays)))
        reservoir = self._new_reservoir()
        scale = choose_scale(reservoir, sequences, targets, self.input_range)
        self.driver_ = Driver.settle(reservoir, scale, sequences.arrays, stream=True)
        self.ridge_, self.filter_, self.opening_ = ridge, RowFilter(washout, washout), None
        self.n_targets_, self.flat_targets_ = targets[0].shape[1], flat
        if not sequences.several:
            self.driver_.mark_first(sequences.arrays[0])

    def _learn(self, sequences: Sequences, targets: list[Array]) -> None:
        self.predictor_ = None
        chunks = self.filter_.rows(self.driver_, sequences, targets, self.washout)
        if self.readout is None:
            for chunk in chunks:
                self.ridge_.add(*chunk)
        else:
            n_values = sum(map(len, targets)) * self.driver_.n_features
            require_memory(32 * n_values, "a scikit-learn readout of so many rows and features")
            u, x, y = (np.concatenate(part) for part in zip(*chunks, strict=True))
            self.predictor_ = fit_readout(u, x, y, readout=self.readout) if len(y) else None
        if sequences.several:
            self.reset()

    def _extended(self, rows: Array, targets: Array) -> tuple[Array, Array] | None:
        if self.opening_ is None:
            return None
        return np.vstack([self.opening_[0], rows]), np.vstack([self.opening_[1], targets])

    def _scale_is_stale(self, inputs: Array, latest: Array) -> bool:
        before = inputs[: -len(latest)]
        woken = (np.ptp(before, axis=0) == 0) & (latest != before[0]).any(axis=0)
        grown = self.driver_.scale.outside(latest, GROWTH).any()
        return bool(len(before) < SHORT_OPENING or woken.any() or grown)

    def _keep(self, opening: tuple[Array, Array] | None) -> None:
        if opening is not None and len(opening[0]) > LONG_OPENING:
            # While the stream is idle, its scale is still to come.
            idle = (np.ptp(opening[0], axis=0) == 0).all()
            opening = (opening[0][-SHORT_OPENING:], opening[1][-SHORT_OPENING:]) if idle else None
        self.opening_ = opening

    def _require_rows(self, sequences: Sequences) -> None:
        shortest = min(map(len, sequences.arrays))
        if washout_of(self.washout, shortest) >= shortest:
            raise ValueError(
                f"washout must be from 0 to {shortest - 1} for a sequence of {shortest} rows, "
                f"not {self.washout}"
            )

    def _predictor(self) -> Readout | GuardedReadout | RegressorReadout:
        if self.predictor_ is None:
            if not self.ridge_.n_rows:
                left = self.filter_.to_skip
                cause = (
                    f"{left} rows of washout remain"
                    if left
                    else "no row after the washout has a target"
                )
                raise ValueError(f"nothing is learned yet: {cause}")
            if self.ridge_.validates:
                self.predictor_ = GuardedReadout(self.ridge_, self.n_features_in_)
            else:
                self.predictor_ = Readout(self.ridge_.solve().weights)
        return self.predictor_

    def _outputs(self, driver: Driver, sequence: Array) -> Array:
        return self._like_targets(driver.outputs(sequence, self._predictor().predict))

    def _like_targets(self, values: Array) -> Any:
        return values.T[0] if self.flat_targets_ else values

    def _learned(self) -> State:
        return super()._learned() | {
            "ridge": self.ridge_.to_state(),
            "rows": asdict(self.filter_),
            "n_targets": self.n_targets_,
            "flat_targets": self.flat_targets_,
            "opening": self.opening_,
        }

    def _restore(self, learned: State) -> None:
        super()._restore(learned)
        self.ridge_, self.filter_ = Ridge.from_state(learned["ridge"]), RowFilter(**learned["rows"])
        self.n_targets_, self.flat_targets_ = learned["n_targets"], learned["flat_targets"]
        self.opening_, self.predictor_ = learned["opening"], None
