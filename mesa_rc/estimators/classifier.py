"""A label for each sequence, from a summary of the reservoir's response to it."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils import check_array, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from mesa_rc.checks import Array, Seed
from mesa_rc.estimators.base import ReservoirEstimator
from mesa_rc.estimators.driver import Driver
from mesa_rc.estimators.sequences import form_of, read_sequences
from mesa_rc.readout.validated import ValidatedRidge

# Averages differ little between sequences, so they are standardised, down to this deviation.
FLOOR = 1e-3


class ReservoirClassifier(ClassifierMixin, ReservoirEstimator):
    """Labels whole sequences, whose lengths may differ.

    X is a list of sequences (T,) or (T, D), an array (N, T, D), or a table (N, T) with a sequence
    in each row. Each drives the reservoir from rest. Ridge regression then maps the mean, the
    deviation and the last value of every input and feature to ±1 for each class.

    Parameters
    ----------
    reservoir : a name, a reservoir, or anything else that `define` takes
    reservoir_params : dict of its parameters, which can also be set as `reservoir__name`
    input_range : (low, high) onto which each training column is mapped; None for no scaling
    penalty : the ridge penalty; with None, it is chosen by leaving out whole sequences
    rng : the reservoir's seed; with None, that of the given reservoir, or else 0
    """

    def __init__(
        self,
        reservoir: Any = "wave",
        *,
        reservoir_params: dict[str, Any] | None = None,
        input_range: tuple[float, float] | None = (0.0, 1.0),
        penalty: float | None = None,
        rng: Seed = None,
    ) -> None:
        super().__init__(
            reservoir, reservoir_params=reservoir_params, input_range=input_range, rng=rng
        )
        self.penalty = penalty

    def fit(self, X: Any, y: Any) -> Self:
        """Train on N sequences and their labels (N,)."""
        sequences = self._sequences(X, first=True)
        if y is None:
            raise ValueError(
                "ReservoirClassifier requires y to be passed, but the target y is None"
            )
        labels = column_or_1d(y, warn=True)
        check_classification_targets(labels)
        if len(labels) != len(sequences):
            raise ValueError(f"X is {len(sequences)} sequences, but y has {len(labels)} labels")
        classes, index = np.unique(labels, return_inverse=True)
        if len(classes) < 2:
            raise ValueError(f"y has only one class, {classes[0]}; at least two are needed")
        # A step away from rest would make the averages depend on a sequence's length.
        driver = self._new_driver(sequences, rest_at_zero=False)
        n = len(driver.gain) + driver.n_features
        # Means alone, with deviations, or last values alone often do better than all three.
        spans = (0, n), (0, 2 * n), (2 * n, 3 * n)
        ridge = ValidatedRidge(self.penalty, FLOOR, shared_penalty=True, spans=spans)
        signs = np.where(index[:, None] == np.arange(len(classes)), 1.0, -1.0)
        order, forks = _interleaved(index), driver.forks(from_rest=True)
        for batch in np.array_split(order, len(order) // 1024 + 1):
            ridge.add(np.array([_summary(next(forks), sequences[i]) for i in batch]), signs[batch])
        solution = ridge.solve()
        self.driver_, self.classes_ = driver, classes
        self.weights_, self.penalty_ = solution.weights, float(solution.penalty[0])
        return self

    def decision_function(self, X: Any) -> Array:
        """Scores (N, classes), or (N,) for two classes, where above 0 means the second."""
        check_is_fitted(self)
        sequences, forks = self._sequences(X), self.driver_.forks(from_rest=True)
        intercept, slopes = self.weights_[0], self.weights_[1:]
        scores = intercept + np.array([_summary(next(forks), s) @ slopes for s in sequences])
        return scores[:, 1] if len(self.classes_) == 2 else scores

    def predict(self, X: Any) -> NDArray[Any]:
        """The label (N,) of each sequence."""
        scores = self.decision_function(X)
        return self.classes_[(scores > 0).astype(int) if scores.ndim == 1 else scores.argmax(1)]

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
    for _, inputs, features in driver.chunks(sequence):
        response = np.hstack([inputs, features])
        sums = sums + np.array([response.sum(axis=0), np.square(response).sum(axis=0)])
    mean, square = sums / len(sequence)
    return np.concatenate([mean, np.sqrt(np.maximum(square - mean**2, 0)), response[-1]])
