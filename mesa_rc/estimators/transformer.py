"""A reservoir as a scikit-learn transformer."""

from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from mesa_rc.checks import Array
from mesa_rc.estimators.auto import Candidate, for_rows
from mesa_rc.estimators.base import StreamEstimator
from mesa_rc.estimators.driver import Driver
from mesa_rc.estimators.scaling import FEW_OUTLIERS, Scale
from mesa_rc.estimators.sequences import Sequences, read_targets
from mesa_rc.estimators.training import USUAL_PENALTIES, Sample

type Features = Array | pd.DataFrame  # as `set_output` says


class _Container(TransformerMixin, StreamEstimator):
    """scikit-learn puts this `transform`'s result in the container that `set_output` names."""

    def transform(self, X: ArrayLike, *features: Array) -> Array:
        return features[0]


class _Transformer(_Container, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """Not wrapped by scikit-learn, which would make one frame of several sequences' features."""

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        """Take one sequence (T, D), a list of them, or an array (N, T, D).

        Only `auto` uses y, and only if it has a target or a label for each row.
        """
        sequences = self._begin(X, y)
        if not sequences.several:
            for _ in self.driver_.chunks(sequences.arrays[0]):
                pass
        return self

    def fit_transform(self, X: ArrayLike, y: ArrayLike | None = None) -> Features | list[Features]:
        """Do as `fit(X, y).transform(X)`, in one pass."""
        return self.transform(X) if self._begin(X, y).several else self.run(X)

    def transform(self, X: Any) -> Features | list[Features]:  # type: ignore[override]
        """Give features (T, F) for one sequence, and a list or an array of them for several."""
        sequences, features, _ = self._look_ahead(X)
        tables = X if sequences.several else [X]
        return sequences.shaped(list(map(super().transform, tables, features)))

    def run(self, X: ArrayLike) -> Features:
        """Give the features of the next rows (T, D) of a stream, and move on past them."""
        rows = self._next_rows(X)
        return super().transform(X, self._outputs(self.driver_, rows))

    def _begin(self, X: ArrayLike, y: ArrayLike | None) -> Sequences:
        sequences = self._read(X, first=True)
        scale = Scale.fit(np.concatenate(sequences.arrays), self.input_range, FEW_OUTLIERS)

        def choose(seed: int) -> list[Candidate]:
            targets = _targets(y, sequences)
            # The next step will train on outliers too, so none is left out.
            unfenced = scale._replace(width=np.inf)
            rows = Sample.of(unfenced, sequences, targets)._replace(scale=scale)
            return for_rows(
                scale.widths(sequences.arrays),
                len(rows.targets),
                lambda one: rows.error(one.build(seed), USUAL_PENALTIES, with_inputs=False),
            )

        self._start(self._new_reservoir(choose), scale, sequences)
        self._note_times(X)
        if sequences.several:
            self.driver_.reset()
        return sequences

    def _outputs(self, driver: Driver, sequence: Array) -> Array:
        return driver.outputs(sequence, lambda inputs, features: features)

    @property
    def _n_features_out(self) -> int:
        return self.driver_.n_features


def _targets(y: Any, sequences: Sequences) -> list[Array]:
    """A pipeline's y is meant for its last step, and may be anything. What is of no use is NaN."""
    try:
        if not sequences.several and np.ndim(y) == 1 and isinstance(next(iter(y), None), str):
            y = pd.get_dummies(np.asarray(y), dtype=float)
        return read_targets(y, sequences)[0]
    except (ValueError, TypeError):
        return [np.full((len(rows), 1), np.nan) for rows in sequences.arrays]


class ReservoirTransformer(ClassNamePrefixFeaturesOutMixin, _Transformer):
    """Maps rows of inputs (T, D), in time order, to a reservoir's features (T, F).

    `fit` learns the inputs' scale and warms the reservoir on them. `transform` goes on from
    there and changes nothing; `run` also moves on. The training rows start again where they
    first did, and each of several sequences starts at rest.

    Parameters
    ----------
    reservoir : "auto", or anything that `define` takes
        "auto" chooses one by validation on y, or without y takes an ESN beside a delay line:
        see `definition_`.
    reservoir_params : dict, optional
        Its parameters, which can also be set as `reservoir__name`.
    input_range : (low, high) or None
        Each training column is mapped onto this range. None leaves the inputs as they are.
    rng : int or Generator, optional
        The reservoir's seed. By default that of the given reservoir, or else 0.

    Examples
    --------
    >>> ReservoirTransformer("esn").fit_transform([[0.1], [0.7], [0.3]]).shape
    (3, 100)
    """
