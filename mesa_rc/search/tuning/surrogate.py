"""A Gaussian process that guesses a trial's result before it is run.

Optuna's needs PyTorch. scikit-learn's has no priors, and its gradient takes a matrix for each
parameter, so that guessing would cost as much as the trials that it saves.
"""

import numpy as np
from scipy.linalg import cho_solve, cholesky, solve_triangular
from scipy.optimize import minimize
from scipy.spatial.distance import cdist

from mesa_rc.checks import Array

# The medians of log-normal priors: a length scale as a share of a range, and the noise's share
# of the variance.
USUAL_LENGTH, USUAL_NOISE = 1.0, 0.1
N_STEPS = 12  # of the fit; a rough one ranks candidates as well as an exact one


class Surrogate:
    """Fits values (n,) at points (n, d) of the unit cube, with a Matérn 5/2 kernel.

    Each axis has a length scale of its own, which is long if its parameter hardly matters.
    Predictions are in standard deviations of the values, from their mean.
    """

    def __init__(self, points: Array, values: Array) -> None:
        self._points, self._values = points, (values - values.mean()) / (values.std() or 1)
        self._prior = np.log([USUAL_LENGTH] * points.shape[1] + [USUAL_NOISE])
        fitted = minimize(
            self._misfit,
            self._prior,
            jac=True,
            method="L-BFGS-B",
            bounds=[(-7, 3)] * len(self._prior),
            options={"maxiter": N_STEPS},
        )
        self.lengths, noise = np.exp(fitted.x[:-1]), np.exp(fitted.x[-1])
        self._factor, _ = _factorised(points / self.lengths, noise)
        self._weights = cho_solve((self._factor, True), self._values)

    def predict(self, points: Array) -> tuple[Array, Array]:
        """The mean and the standard deviation at each point, without the noise."""
        cross, _ = _matern(points / self.lengths, self._points / self.lengths)
        explained = np.square(solve_triangular(self._factor, cross.T, lower=True)).sum(axis=0)
        return cross @ self._weights, np.sqrt(np.maximum(1 - explained, 0))

    def _misfit(self, logs: Array) -> tuple[float, Array]:
        """The negative log posterior of the log lengths and log noise, and its gradient.

        The likelihood's are Eqs. 5.8 and 5.9 of Rasmussen and Williams (2006).
        """
        scaled, noise = self._points / np.exp(logs[:-1]), np.exp(logs[-1])
        factor, slope = _factorised(scaled, noise)
        inverse = cho_solve((factor, True), np.eye(len(scaled)))
        weights = inverse @ self._values
        excess = np.outer(weights, weights) - inverse
        pull = excess * slope
        # Half the sum of pull[i, j] * (scaled[i] - scaled[j]) ** 2, for all axes at once.
        by_length = pull.sum(axis=1) @ scaled**2 - (pull @ scaled * scaled).sum(axis=0)
        surprise = logs - self._prior
        misfit = (self._values @ weights + surprise @ surprise) / 2 + np.log(np.diag(factor)).sum()
        return misfit, surprise - np.append(by_length, noise * np.trace(excess) / 2)


def _factorised(scaled: Array, noise: float) -> tuple[Array, Array]:
    kernel, slope = _matern(scaled, scaled)
    return cholesky(kernel + noise * np.eye(len(scaled)), lower=True), slope


def _matern(a: Array, b: Array) -> tuple[Array, Array]:
    """The kernel between points, and how fast it falls with half their squared distance."""
    r = np.sqrt(5) * cdist(a, b)
    decay = np.exp(-r)
    return (1 + r + r * r / 3) * decay, 5 / 3 * (1 + r) * decay
