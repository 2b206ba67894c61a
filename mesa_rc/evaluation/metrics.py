"""How well an output matches its target."""

from typing import NamedTuple

import numpy as np

from mesa_rc.checks import Array


class Prediction(NamedTuple):
    """A subtask's test rows. Where there are several outputs, the measures pool them."""

    target: Array
    output: Array

    @property
    def correlation(self) -> float:
        """Pearson's R; 0 where either side is constant, to within rounding."""
        sides = [np.ravel(side) for side in self]
        if any(np.ptp(side) <= 1e-12 * np.abs(side).max() for side in sides):
            return 0.0
        a, b = (side - side.mean() for side in sides)
        return float(np.clip(a @ b / (np.linalg.norm(a) * np.linalg.norm(b)), -1, 1))

    @property
    def score(self) -> float:
        """Eq. 3.16: the squared correlation, which the thesis calls covariance."""
        return self.correlation**2

    @property
    def mse(self) -> float:
        return float(np.mean((self.output - self.target) ** 2))

    @property
    def nrmse(self) -> float:
        """The root mean square error, over the target's standard deviation."""
        variance = float(np.var(self.target))
        return (self.mse / variance) ** 0.5 if variance else float("nan")


METRICS = ("score", "nrmse", "mse", "correlation")
