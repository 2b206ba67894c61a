"""A reservoir as a scikit-learn transformer."""

from typing import Any, Self

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from mesa_rc.checks import Array
from mesa_rc.estimators.base import StreamEstimator
from mesa_rc.estimators.driver import Driver
from mesa_rc.estimators.scaling import FEW_OUTLIERS, Scale
from mesa_rc.estimators.sequences import Sequences


class _Container(TransformerMixin, StreamEstimator):
    """scikit-learn puts this `transform`'s result in the container that `set_output` names."""

    def transform(self, X: Any, *features: Array) -> Any:
        return features[0]


class _Transformer(_Container, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """Not wrapped by scikit-learn, which would make one frame of several sequences' features."""

    def fit(self, X: Any, y: Any = None) -> Self:
        """Take one sequence (T, D), a list of them, or an array (N, T, D)."""
        sequences = self._begin(X)
        if not sequences.several:
            for _ in self.driver_.chunks(sequences.arrays[0]):
                pass
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """Do as `fit(X).transform(X)`, in one pass."""
        return self.transform(X) if self._begin(X).several else self.run(X)

    def transform(self, X: Any) -> Any:  # type: ignore[override]
        """Give features (T, F) for one sequence, and a list or an array of them for several."""
        sequences, features = self._look_ahead(X)
        tables = X if sequences.several else [X]
        return sequences.shaped(list(map(self._contained, tables, features)))

    def run(self, X: Any) -> Any:
        """Give the features of the next rows (T, D) of a stream, and move on past them."""
        rows = self._next_rows(X)
        return self._contained(X, self._outputs(self.driver_, rows))

    def _begin(self, X: Any) -> Sequences:
        sequences = self._read(X, first=True)
        scale = Scale.fit(np.concatenate(sequences.arrays), self.input_range, FEW_OUTLIERS)
        self.driver_ = Driver.settle(self._new_reservoir(), scale, sequences.arrays, stream=True)
        self._note_times(X)
        if sequences.several:
            self.driver_.reset()
        else:
            self.driver_.mark_first(sequences.arrays[0])
        return sequences

    def _contained(self, table: Any, features: Array) -> Any:
        return super().transform(table, features)

    def _outputs(self, driver: Driver, sequence: Array) -> Array:
        return driver.outputs(sequence, lambda inputs, features: features)

    @property
    def _n_features_out(self) -> int:
        return self.driver_.n_features


class ReservoirTransformer(ClassNamePrefixFeaturesOutMixin, _Transformer):
    """Maps rows of inputs (T, D), in time order, to a reservoir's features (T, F).

    `fit` learns the inputs' scale and warms the reservoir on them. `transform` goes on from
    there and changes nothing; `run` also moves on. The training rows start again where they
    first did, and each of several sequences starts at rest.

    Parameters
    ----------
    reservoir : a name, a reservoir, or anything else that `define` takes
    reservoir_params : dict of its parameters, which can also be set as `reservoir__name`
    input_range : (low, high) onto which each training column is mapped; None for no scaling
    rng : the reservoir's seed; with None, that of the given reservoir, or else 0

    Examples
    --------
    >>> ReservoirTransformer("esn").fit_transform([[0.1], [0.7], [0.3]]).shape
    (3, 100)
    """
