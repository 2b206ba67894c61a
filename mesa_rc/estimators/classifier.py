"""A label for each sequence, from a summary of the reservoir's response, or for each step."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils import check_array, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from mesa_rc.checks import Array, Seed, State
from mesa_rc.estimators.base import ReservoirEstimator, check_readout
from mesa_rc.estimators.driver import Driver
from mesa_rc.estimators.regressor import ReservoirRegressor
from mesa_rc.estimators.scaling import FEW_OUTLIERS, Scale
from mesa_rc.estimators.sequences import form_of, read_sequences
from mesa_rc.readout.regression import Penalty, Ridge
from mesa_rc.readout.ridge import Readout, Regressor, RegressorReadout, fit_readout

# With a given penalty, summaries are standardised down to this deviation.
FLOOR = 1e-3
BATCH = 1024  # sequences whose summaries are in memory at once


class ReservoirClassifier(ClassifierMixin, ReservoirEstimator):
    """Labels whole sequences, whose lengths may differ, or each of their time steps.

    X is a list of sequences (T,) or (T, D), an array (N, T, D), or a table (N, T) with a sequence
    in each row. Each drives the reservoir from rest. Ridge regression then maps the mean, the
    deviation and the last value of every input and feature to ±1 for each class.

    Parameters
    ----------
    reservoir : a name, a reservoir, or anything else that `define` takes
    reservoir_params : dict of its parameters, which can also be set as `reservoir__name`
    input_range : (low, high) onto which each training column is mapped; None for no scaling
    penalty : the ridge penalty; with None, it is chosen by leaving out whole sequences
    readout : a scikit-learn regressor to train in the ridge's place
    per_step : whether each row gets a label. X is then as for `ReservoirRegressor`, a table being
        one sequence (T, D), and y has a label for each of its rows.
    rng : the reservoir's seed; with None, that of the given reservoir, or else 0

    Examples
    --------
    >>> pitches = np.tile([0.3, 0.9], 10)
    >>> tones = np.sin(np.outer(pitches, np.arange(50)) + np.arange(20)[:, None])
    >>> ReservoirClassifier().fit(tones[2:], pitches[2:] > 0.5).predict(tones[:2]).tolist()
    [False, True]
    """

    #: What gives the scores: of summaries, or with `per_step` of rows.
    scorer_: Readout | RegressorReadout | ReservoirRegressor

    def __init__(
        self,
        reservoir: Any = "wave",
        *,
        reservoir_params: dict[str, Any] | None = None,
        input_range: tuple[float, float] | None = (0.0, 1.0),
        penalty: Penalty = None,
        readout: Regressor | None = None,
        per_step: bool = False,
        rng: Seed = None,
    ) -> None:
        super().__init__(
            reservoir, reservoir_params=reservoir_params, input_range=input_range, rng=rng
        )
        self.penalty = penalty
        self.readout = readout
        self.per_step = per_step

    def fit(self, X: Any, y: Any) -> Self:
        """Train on N sequences and their labels (N,), or with `per_step` on one for each row."""
        check_readout(self.readout, self.penalty)
        if self.per_step:
            return self._fit_steps(X, y)
        sequences = self._sequences(X, first=True)
        classes, signs = _coded(y, len(sequences), "sequences")
        scale = Scale.fit(np.concatenate(sequences), self.input_range, FEW_OUTLIERS)
        # A step away from rest would make the averages depend on a sequence's length.
        driver = Driver.settle(self._new_reservoir(), scale, sequences, stream=False)
        sequences = [scale.clip(rows) if scale.outside(rows).any() else rows for rows in sequences]
        if self.readout is None:
            n = len(scale.gain) + driver.n_features
            # Means alone, with deviations, or last values alone often do better than all three.
            ridge = Ridge(
                self.penalty, shared_penalty=True, spans=((0, n), (0, 2 * n), (2 * n, 3 * n))
            )
            ridge.floor = 0.0 if ridge.validates else FLOOR
            order = _interleaved(signs.argmax(axis=1))
            for batch in np.array_split(order, len(order) // BATCH + 1):
                ridge.add(_summaries(driver, [sequences[i] for i in batch]), signs[batch])
            self.scorer_, self.penalty_ = (
                Readout(ridge.solve().weights),
                float(ridge.solve().penalty[0]),
            )
        else:
            self.scorer_ = fit_readout(
                _summaries(driver, sequences), [], signs, readout=self.readout
            )
        self.driver_, self.classes_ = driver, classes
        return self

    def decision_function(self, X: Any) -> Any:
        """Scores (N, classes), or (N,) for two classes, where above 0 means the second.

        With `per_step` the scores are of rows, and several sequences give several arrays.
        """
        return self._from_scores(X, lambda s: s[..., 1] if len(self.classes_) == 2 else s)

    def predict(self, X: Any) -> Any:
        """The label (N,) of each sequence, or with `per_step` of each row."""
        return self._from_scores(X, lambda scores: self.classes_[scores.argmax(axis=-1)])

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of labels that are right."""
        labels = self.predict(X)
        if self.per_step and form_of(X) != "table":
            y, labels = np.concatenate(list(y)), np.concatenate(labels)
        return float(accuracy_score(y, labels, sample_weight=sample_weight))

    def _from_scores(self, X: Any, convert: Callable[[Array], NDArray[Any]]) -> Any:
        check_is_fitted(self)
        if isinstance(self.scorer_, ReservoirRegressor):
            scores = self.scorer_.predict(X)
            return list(map(convert, scores)) if isinstance(scores, list) else convert(scores)
        # One at a time, so that a sequence's scores do not depend on the others, even by rounding.
        sequences, forks = self._sequences(X), self.driver_.forks(self.driver_.at_rest)
        predict: Callable[..., Array] = self.scorer_.predict
        return convert(np.vstack([predict(_summary(next(forks), s)[None], []) for s in sequences]))

    def _fit_steps(self, X: Any, y: Any) -> Self:
        sequences = self._read(X, first=True)
        lengths = [len(rows) for rows in sequences.arrays]
        if sequences.several:
            if not np.iterable(y) or [np.size(labels) for labels in y] != lengths:
                raise ValueError("with per_step, y must have a label for each row of each sequence")
            y = np.concatenate(list(y))
        classes, signs = _coded(y, sum(lengths), "rows")
        parameters = self.get_params(deep=False)
        del parameters["per_step"]
        targets = np.split(signs, np.cumsum(lengths)[:-1]) if sequences.several else signs
        self.scorer_ = ReservoirRegressor(**parameters).fit(X, targets)
        self.driver_, self.classes_, self.from_table_ = self.scorer_.driver_, classes, False
        if self.readout is None:
            self.penalty_ = self.scorer_.penalty_
        return self

    def _learned(self) -> State:
        own = {} if isinstance(self.scorer_, ReservoirRegressor) else super()._learned()
        return own | {
            "classes": self.classes_,
            "scorer": self.scorer_,
            "penalty": getattr(self, "penalty_", None),
            "from_table": self.from_table_,
        }

    def _restore(self, learned: State) -> None:
        self.classes_, self.scorer_ = learned["classes"], learned["scorer"]
        self.penalty_, self.from_table_ = learned["penalty"], learned["from_table"]
        if isinstance(self.scorer_, ReservoirRegressor):
            self.driver_ = self.scorer_.driver_
        else:
            super()._restore(learned)

    def _sequences(self, X: Any, *, first: bool = False) -> list[Array]:
        table = form_of(X) == "table"
        if first:
            self.from_table_ = table
        # scikit-learn counts a table's columns as features, though here they are times.
        if table and self.from_table_:
            return list(self._read(X, first=first).arrays[0][:, :, None])
        if table:
            X = check_array(X, dtype=np.float64, input_name="X")[:, :, None]
        if not self.from_table_:
            return self._read(X, first=first).arrays
        return read_sequences(X, "X", _one_column).arrays


def _one_column(table: Any, position: int) -> Array:
    sequence: Array = check_array(table, dtype=np.float64, input_name="X")
    if sequence.shape[1] != 1:
        raise ValueError(f"it has {sequence.shape[1]} columns, but the training sequences had 1")
    return sequence


def _interleaved(index: NDArray[np.intp]) -> NDArray[np.intp]:
    """Spread each class evenly, so that no validation block takes all of one."""
    place = np.empty(len(index))
    for label, count in enumerate(np.bincount(index)):
        place[index == label] = (np.arange(count) + 0.5) / count
    return np.argsort(place, kind="stable")


def _summary(driver: Driver, sequence: Array) -> Array:
    sums: Any = 0
    for rows, inputs, features in driver.chunks(sequence):
        response = np.hstack([inputs, features])
        if rows.start == 0:
            first = response[0]
        moved = response - first  # so that a large mean costs the deviation no digits
        sums = sums + np.array([moved.sum(axis=0), np.square(moved).sum(axis=0)])
    shift, square = sums / len(sequence)
    return np.concatenate([first + shift, np.sqrt(np.maximum(square - shift**2, 0)), response[-1]])


def _summaries(driver: Driver, sequences: list[Array]) -> Array:
    forks = driver.forks(driver.at_rest)
    return np.array([_summary(next(forks), sequence) for sequence in sequences])


def _coded(y: Any, n: int, what: str) -> tuple[NDArray[Any], Array]:
    """Give the classes, and for each of n labels 1 for its class and -1 for the others."""
    if y is None:
        raise ValueError("ReservoirClassifier requires y to be passed, but the target y is None")
    if what == "sequences" and form_of(y) == "list":
        raise ValueError("y holds sequences: for a label at each time step, set per_step=True")
    labels = column_or_1d(y, warn=True)
    check_classification_targets(labels)
    if len(labels) != n:
        raise ValueError(f"X is {n} {what}, but y has {len(labels)} labels")
    classes, index = np.unique(labels, return_inverse=True)
    if len(classes) < 2:
        raise ValueError(f"y has only one class, {classes[0]}; at least two are needed")
    return classes, np.where(index[:, None] == np.arange(len(classes)), 1.0, -1.0)
