"""A reservoir as a scikit-learn transformer."""

from typing import Any, Self

from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from mesa_rc.checks import Array
from mesa_rc.estimators.base import StreamEstimator
from mesa_rc.estimators.driver import Driver


class ReservoirTransformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, StreamEstimator):
    """Maps rows of inputs (T, D), in time order, to a reservoir's features (T, F).

    `fit` learns the inputs' scale and warms the reservoir on them. `transform` goes on from
    there and changes nothing; `run` also moves on. Each of several sequences starts at rest.
    The parameters are those of `ReservoirEstimator`.
    """

    def fit(self, X: Any, y: Any = None) -> Self:
        """Take one sequence (T, D), a list of them, or an array (N, T, D)."""
        sequences = self._read(X, first=True)
        driver = self._new_driver(sequences.arrays)
        if not sequences.several:
            for _ in driver.chunks(sequences.arrays[0]):
                pass
        self.driver_ = driver
        return self

    def transform(self, X: Any) -> Any:
        """Give features (T, F) for one sequence, and a list or an array of them for several."""
        return self._look_ahead(X)

    def _outputs(self, driver: Driver, sequence: Array) -> Array:
        return driver.outputs(sequence, lambda inputs, features: features)

    @property
    def _n_features_out(self) -> int:
        return self.driver_.n_features
