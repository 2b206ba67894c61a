"""A label for each sequence, from summaries of the reservoir's response, or for each step.

A few summaries of each input and feature stand for a whole sequence, whatever its length.
"""

from collections.abc import Callable, Iterable, Sized
from dataclasses import dataclass, field
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils import check_array, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from mesa_rc.checks import Array, State
from mesa_rc.compiled import kernel
from mesa_rc.estimators.auto import Candidate, for_sequences
from mesa_rc.estimators.base import ReservoirEstimator, check_readout
from mesa_rc.estimators.driver import Driver
from mesa_rc.estimators.regressor import ReservoirRegressor
from mesa_rc.estimators.scaling import FEW_OUTLIERS, Scale
from mesa_rc.estimators.sequences import form_of, read_sequences
from mesa_rc.readout.regression import Penalty, Ridge, Solution
from mesa_rc.readout.ridge import Readout, Regressor, RegressorReadout, fit_readout
from mesa_rc.reservoirs.definition import Definition

# With a given penalty, summaries are standardised down to this deviation.
FLOOR = 1e-3
PENALTIES = np.logspace(0, -7, 8)  # as shares of the largest eigenvalue
ENOUGH = 50  # sequences; fewer would choose among the summaries by chance
BATCH = 1024  # sequences whose summaries are in memory at once
MOST_ROWS, MOST_SEQUENCES = 30_000, 300  # on which `auto` compares reservoirs

type Labels = NDArray[np.generic]

#: Saved readouts depend on this order. A step is the change from one row to the next, and a bend
#: the change from one step to the next.
MEAN, DEVIATION, LAST, HIGHEST, LOWEST, STEP_SIZE, BEND_SIZE = range(7)
RISING, CONVEX, TURNING = range(7, 10)  # shares of steps above 0, of bends above 0, and of turns
N_SUMMARIES = 10
FIRST, LAST_STEP = 10, 11  # rows that are needed only on the way
ROUNDING = 1e-9  # A smaller change has no sign.


@dataclass(repr=False, eq=False, kw_only=True)
class ReservoirClassifier(ClassifierMixin, ReservoirEstimator):
    """Labels whole sequences, whose lengths may differ, or each of their time steps.

    X is a list of sequences (T,) or (T, D), an array (N, T, D), or a table (N, T) with a sequence
    in each row. Each drives the reservoir from rest. Ridge regression then maps summaries of
    every input and feature, such as its mean and its last value, to ±1 for each class.

    Parameters
    ----------
    reservoir : "auto", or anything that `define` takes
        "auto" chooses one by validation: see `definition_` and `candidates_`.
    reservoir_params : dict, optional
        Its parameters, which can also be set as `reservoir__name`.
    input_range : (low, high) or None
        Each training column is mapped onto this range. None leaves the inputs as they are.
    penalty : float, optional
        The ridge penalty. By default it is chosen by leaving out whole sequences.
    readout : scikit-learn regressor, optional
        Trained in the ridge's place.
    per_step : bool
        Whether each row gets a label. X is then as for `ReservoirRegressor`, a table being
        one sequence (T, D), and y has a label for each of its rows.
    rng : int or Generator, optional
        The reservoir's seed. By default that of the given reservoir, or else 0.

    Examples
    --------
    >>> pitches = np.tile([0.3, 0.9], 10)
    >>> tones = np.sin(np.outer(pitches, np.arange(50)) + np.arange(20)[:, None])
    >>> ReservoirClassifier().fit(tones[2:], pitches[2:] > 0.5).predict(tones[:2]).tolist()
    [False, True]
    """

    penalty: Penalty = None
    readout: Regressor | None = None
    per_step: bool = False

    #: What gives the scores: of summaries, or with `per_step` of rows.
    scorer_: Readout | RegressorReadout | ReservoirRegressor = field(init=False)
    penalty_: float | Array | None = field(init=False)  # None with a `readout`
    _saved = ("classes", "scorer", "penalty", "from_table", "n_summaries")

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Train on N sequences and their labels (N,), or with `per_step` on one for each row."""
        check_readout(self.readout, self.penalty)
        if self.per_step:
            return self._fit_steps(X, y)
        sequences = self._sequences(X, first=True)
        classes, signs = _coded(y, len(sequences), "sequences")
        scale = Scale.fit(np.concatenate(sequences), self.input_range, FEW_OUTLIERS)
        sequences = [scale.clip(rows) if scale.outside(rows).any() else rows for rows in sequences]

        def choose(seed: int) -> list[Candidate]:
            order = _interleaved(signs)
            n = np.searchsorted(np.cumsum([len(sequences[i]) for i in order]), MOST_ROWS) + 1
            some = order[: min(max(int(n), 5 * len(classes), 40), MOST_SEQUENCES)]
            few = [sequences[i][-MOST_ROWS // 10 :] for i in some]

            def error(definition: Definition) -> float:
                driver = Driver.settle(definition.build(seed), scale, few, stream=False)
                return float(_solved(driver, few, signs[some], None).error.mean())

            return for_sequences(scale.widths(sequences), error)

        # A step away from rest would make the averages depend on a sequence's length.
        driver = self._settled(self._new_reservoir(choose), scale, sequences, stream=False)
        if self.readout is None:
            solution = _solved(driver, sequences, signs, self.penalty)
            self.scorer_, self.penalty_ = Readout(solution.weights), float(solution.penalty[0])
        else:
            summaries = _summaries(driver, sequences)
            self.scorer_ = fit_readout(summaries, [], signs, readout=self.readout)
            self.penalty_ = None
        self.driver_, self.classes_, self.n_summaries_ = driver, classes, N_SUMMARIES
        return self

    def decision_function(self, X: ArrayLike) -> Array | list[Array]:
        """Scores (N, classes), or (N,) for two classes, where above 0 means the second.

        With `per_step` the scores are of rows, and several sequences give several arrays.
        """
        return self._from_scores(X, lambda s: s[..., 1] if len(self.classes_) == 2 else s)

    def predict(self, X: ArrayLike) -> Labels | list[Labels]:
        """The label (N,) of each sequence, or with `per_step` of each row."""
        return self._from_scores(X, lambda scores: self.classes_[scores.argmax(axis=-1)])

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The share of labels that are right."""
        labels = self.predict(X)
        if self.per_step and form_of(X) != "table":
            y, labels = _joined(y, labels), np.concatenate(labels)
        return float(accuracy_score(y, labels, sample_weight=sample_weight))

    def _from_scores[T](self, X: ArrayLike, convert: Callable[[Array], T]) -> T | list[T]:
        check_is_fitted(self)
        if isinstance(self.scorer_, ReservoirRegressor):
            scores = self.scorer_.predict(X)
            return list(map(convert, scores)) if isinstance(scores, list) else convert(scores)
        # One at a time, so that a sequence's scores do not depend on the others, even by rounding.
        sequences, forks = self._sequences(X), self.driver_.forks(self.driver_.at_rest)
        summaries = (summary_of(next(forks), rows)[: self.n_summaries_] for rows in sequences)
        predict: Callable[..., ArrayLike] = self.scorer_.predict
        return convert(np.vstack([predict(one.reshape(1, -1), []) for one in summaries]))

    def _fit_steps(self, X: ArrayLike, y: ArrayLike) -> Self:
        sequences = self._read(X, first=True)
        lengths = [len(rows) for rows in sequences.arrays]
        y = _joined(y, sequences.arrays) if sequences.several else y
        classes, signs = _coded(y, sum(lengths), "rows")
        parameters = self.get_params(deep=False)
        del parameters["per_step"]
        targets = np.split(signs, np.cumsum(lengths)[:-1]) if sequences.several else signs
        self.scorer_ = ReservoirRegressor().set_params(**parameters).fit(X, targets)
        self.driver_, self.classes_, self.from_table_ = self.scorer_.driver_, classes, False
        self.candidates_, self.n_summaries_ = self.scorer_.candidates_, 0
        self.penalty_ = self.scorer_.penalty_ if self.readout is None else None
        return self

    def _learned(self) -> State:
        return {} if isinstance(self.scorer_, ReservoirRegressor) else super()._learned()

    def _restore(self, learned: State) -> None:
        if isinstance(self.scorer_, ReservoirRegressor):
            self.driver_, self.candidates_ = self.scorer_.driver_, self.scorer_.candidates_
        else:
            super()._restore(learned)

    def _sequences(self, X: ArrayLike, *, first: bool = False) -> list[Array]:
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
        return read_sequences(X, _one_column).arrays


def _one_column(table: ArrayLike, position: int) -> Array:
    sequence: Array = check_array(table, dtype=np.float64, input_name="X")
    if sequence.shape[1] != 1:
        raise ValueError(f"it has {sequence.shape[1]} columns, but the training sequences had 1")
    return sequence


def _joined(y: ArrayLike, sequences: Iterable[Sized]) -> Labels:
    """The labels of several sequences' rows, end to end."""
    if not np.iterable(y) or list(map(np.size, y)) != list(map(len, sequences)):
        raise ValueError("with per_step, y must have a label for each row of each sequence")
    return np.concatenate(list(y))


def _interleaved(signs: Array) -> NDArray[np.intp]:
    """Spread each class evenly, so that any stretch of this order has its share of each."""
    place = np.empty(len(signs))
    for members in signs.T > 0:
        place[members] = (np.arange(members.sum()) + 0.5) / members.sum()
    return np.argsort(place, kind="stable")


def _summaries(driver: Driver, sequences: list[Array]) -> Array:
    forks = driver.forks(driver.at_rest)
    return np.array([summary_of(next(forks), sequence).ravel() for sequence in sequences])


def _solved(driver: Driver, sequences: list[Array], signs: Array, penalty: Penalty) -> Solution:
    n = len(driver.scale.gain) + driver.n_features
    # Where the means or the last values tell all, the other summaries would only drown them.
    spans = tuple((k * n, (k + 1) * n) for k in (MEAN, LAST) if len(sequences) >= ENOUGH)
    ridge = Ridge(penalty, shared_penalty=True, spans=spans, candidates=PENALTIES)
    ridge.floor = 0.0 if ridge.validates else FLOOR
    order = _interleaved(signs)
    for batch in np.array_split(order, len(order) // BATCH + 1):
        ridge.add(_summaries(driver, [sequences[i] for i in batch]), signs[batch])
    return ridge.solve()


def _coded(y: ArrayLike, n: int, what: str) -> tuple[Labels, Array]:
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


def summary_of(driver: Driver, sequence: Array) -> Array:
    """Run on, and give the (N_SUMMARIES, inputs + features) summaries."""
    for rows, inputs, features in driver.chunks(sequence):
        if rows.start == 0:
            of_inputs, of_features = (np.zeros((12, x.shape[1])) for x in (inputs, features))
        _accumulate(inputs, rows.start, len(sequence), of_inputs)
        _accumulate(np.ascontiguousarray(features), rows.start, len(sequence), of_features)
    return np.hstack([of_inputs[:N_SUMMARIES], of_features[:N_SUMMARIES]])


@kernel
def _accumulate(x: Array, start: int, length: int, s: Array) -> None:
    """Add rows from `start` on to the sums s, and finish them at the sequence's end."""
    n = x.shape[1]
    for summary in (FIRST, LAST, HIGHEST, LOWEST):
        for i in range(n if start == 0 else 0):
            s[summary, i] = x[0, i]
    for t in range(len(x)):
        for i in range(n):
            moved = x[t, i] - s[FIRST, i]  # so that a large mean costs the deviation no digits
            s[MEAN, i] += moved
            s[DEVIATION, i] += moved * moved
            s[HIGHEST, i] = max(s[HIGHEST, i], x[t, i])
            s[LOWEST, i] = min(s[LOWEST, i], x[t, i])
        for i in range(n):
            step = x[t, i] - s[LAST, i]
            bend = step - s[LAST_STEP, i]
            s[STEP_SIZE, i] += abs(step)
            s[BEND_SIZE, i] += abs(bend)
            s[RISING, i] += step > ROUNDING
            s[CONVEX, i] += bend > ROUNDING
            s[TURNING, i] += step * s[LAST_STEP, i] < -(ROUNDING**2)
            s[LAST, i], s[LAST_STEP, i] = x[t, i], step
    for i in range(n if start + len(x) == length else 0):
        for summary in (MEAN, DEVIATION, STEP_SIZE, BEND_SIZE, RISING, CONVEX, TURNING):
            s[summary, i] /= length
        s[DEVIATION, i] = np.sqrt(max(s[DEVIATION, i] - s[MEAN, i] ** 2, 0))
        s[MEAN, i] += s[FIRST, i]
        for summary in (STEP_SIZE, BEND_SIZE):  # sizes may differ by decades among sequences
            s[summary, i] = np.log(s[summary, i] + ROUNDING)
