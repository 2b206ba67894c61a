"""How well an output matches its target."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from mesa_rc.checks import Array
from mesa_rc.tasks.trial import Scoring

METRICS = ("score", "nrmse", "mse", "correlation")
#: On 1,000 test rows, chance passes this squared correlation about once in 100,000 delays.
LEAST_RECALL = 0.02


@dataclass(frozen=True)
class Prediction:
    """A subtask's test rows, (T,) or (T, K). Each metric is a mean over the K outputs.

    Examples
    --------
    >>> target = np.array([0.0, 1, 0, 1])
    >>> Prediction(target, 2 * target).score, Prediction(target, -target).score
    (1.0, 0.0)
    >>> Prediction(target, 2 * target, "r2").score
    0.0
    """

    target: Array
    output: Array
    scoring: Scoring = "correlation"
    #: The state of the swarm in the run that gave the output, as far as it was measured.
    measures: Mapping[str, float] = field(default_factory=dict)

    @cached_property
    def scores(self) -> Array:
        """A score from 0 to 1 for each output, according to `scoring`.

        - r2: the share of the target's variance that is explained, and 0 if none is.
        - correlation: the squared correlation, and 0 if the correlation is negative.
        - capacity: the same, and 0 under `LEAST_RECALL`, so that chance does not add up.
        - thesis: Eq. 3.16, the squared correlation of all outputs pooled, whatever its sign.
        """
        correlations, relative_errors = self._by_output
        if self.scoring == "r2":
            return np.fmax(1 - relative_errors, 0)
        if self.scoring == "thesis":
            return correlations**2
        squares = np.maximum(correlations, 0) ** 2
        return squares * (squares >= LEAST_RECALL) if self.scoring == "capacity" else squares

    @property
    def score(self) -> float:
        return float(self.scores.mean())

    @property
    def capacity(self) -> float:
        """The sum of the outputs' scores. Over delays of the input, it is the memory capacity."""
        return float(self.scores.sum())

    @property
    def correlation(self) -> float:
        """Pearson's R; 0 where either side is constant, to within rounding."""
        return float(self._by_output[0].mean())

    @cached_property
    def mse(self) -> float:
        return float(np.mean((self.output - self.target) ** 2))

    @property
    def nrmse(self) -> float:
        """The root mean square error, over the target's standard deviation."""
        return float(self._by_output[1].mean() ** 0.5)

    @cached_property
    def _by_output(self) -> tuple[Array, Array]:
        """The correlation, and the mean squared error over the target's variance.

        An output whose target is constant has neither, and is left out unless all are so.
        """
        n_rows = self.target.size if self.scoring == "thesis" else len(self.target)
        target, output = self.target.reshape(n_rows, -1), self.output.reshape(n_rows, -1)
        (a, a_norm), (b, b_norm), error = _centred(target), _centred(output), output - target
        correlations = np.clip(np.nan_to_num(_dot(a, b) / a_norm / b_norm), -1, 1)
        kept = ~np.isnan(a_norm) | np.isnan(a_norm).all()
        return correlations[kept], (_dot(error, error) / a_norm**2)[kept]


def margin[T: (float, pd.Series)](standard_error: T, n: T) -> T:
    """Half the width of the 95% interval of a mean of n values (Student's t); NaN for one."""
    return standard_error * stdtrit(n - 1, 0.975)


def _centred(columns: Array) -> tuple[Array, Array]:
    """Subtract each column's mean. Also give the norms, which are NaN for constant columns."""
    mean = columns.mean(axis=0)
    centred = columns - mean
    norms = np.sqrt(_dot(centred, centred))
    return centred, np.where(norms > 1e-13 * np.abs(mean) * len(columns) ** 0.5, norms, np.nan)


def _dot(a: Array, b: Array) -> Array:
    return np.einsum("tk,tk->k", a, b)
