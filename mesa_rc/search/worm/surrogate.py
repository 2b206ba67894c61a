"""The adaptive worm's surrogate: an estimate of the error where it has not been evaluated.

It is a Gaussian process. With a handful of points no one setting of its length scales can be
trusted, so it averages over several, each a Metropolis chain that goes on from fit to fit.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist
from scipy.special import ndtr, stdtr

from mesa_rc.checks import Array
from mesa_rc.search.space import Space

N_CHAINS = 12
N_SWEEPS = 8
MOST_POINTS = 80  # only the points nearest to the head count, which bounds the work of a move


def to_levels(errors: Array, target: float) -> Array:
    """Errors as heights above the target, of order 1; a point that meets it is below 0.

    Heights are ratios when no error is negative. Far ones are squeezed, so that a cliff does
    not hide the slope near the target. An infinite error is put just past the finite ones.
    """
    with np.errstate(divide="ignore", over="ignore"):
        if target > 0 and (errors >= 0).all():
            levels = np.log(errors) - np.log(target)
        else:
            levels = errors - target
        sizes = np.abs(levels[np.isfinite(levels) & (levels != 0)])
        # The median of two huge sizes overflows, and an infinite error over that would be NaN.
        levels = np.arcsinh(levels / (min(np.median(sizes), 1e300) if sizes.size else 1.0))
    # An error that stops at the target, as at a floor of 0, says nothing of how far past it is.
    levels[levels == 0] = -0.5
    finite = levels[np.isfinite(levels)]
    return np.clip(levels, finite.min(initial=0) - 0.5, finite.max(initial=0) + 0.5)


class GaussianProcess:
    """Predicts levels in the unit cube from those evaluated so far."""

    def __init__(self, space: Space, rng: np.random.Generator) -> None:
        self._rng = rng
        self._log_spans = np.array(
            [np.log(d.high / d.low) if d.log else 0 for d in space.dimensions]
        )
        # Each axis's relevance, then the noise, the trend and the warp. Their priors are
        # standard normal: the methods that read them scale them.
        self._chains = rng.standard_normal((N_CHAINS, len(space) + 3))

    def fit(self, units: Array, levels: Array, failed: ArrayLike, centre: Array) -> None:
        """Learn from points (n, dimensions) and their levels (n,), around the worm's head.

        Points that `failed`, with NaN or infinity, would bend the guess far and wide. They
        only make their own neighbourhood less promising.
        """
        self._evaluated, self._worked = units, np.logical_not(failed)
        if self._worked.any():
            units, levels = units[self._worked], levels[self._worked]
        near = np.argsort(np.linalg.norm(units - centre, axis=1))[:MOST_POINTS]
        self._units, self._levels, self._centre = units[near], levels[near], centre
        self._offset = self._levels.mean()
        evidence = self._log_posterior(self._chains)
        for _ in range(N_SWEEPS):
            moves = self._rng.standard_normal(self._chains.shape)
            proposed = self._chains + moves * 1.2 / np.sqrt(moves.shape[1])
            new = self._log_posterior(proposed)
            accepted = new - evidence > -self._rng.exponential(size=N_CHAINS)
            self._chains[accepted], evidence[accepted] = proposed[accepted], new[accepted]
        self._inverse = np.linalg.inv(self._covariance(self._chains))
        self._weights = self._inverse @ (self._levels - self._offset)
        self._variance = self._amplitude(self._weights)

    def predict(self, units: Array) -> tuple[Array, Array]:
        """Each chain's mean and deviation of the level, both (chains, points).

        The deviation leaves out the noise, so that the worm does not hunt for lucky draws.
        """
        chains = self._chains
        new, old = self._stretch(chains, units), self._stretch(chains, self._units)
        cross = self._kernel(chains, new, old)
        mean = self._offset + (cross @ self._weights[..., None])[..., 0]
        prior = 2 + self._trend(chains)[:, None] * (new**2).sum(-1)
        left = np.maximum(prior - ((cross @ self._inverse) * cross).sum(-1), 1e-12)
        return mean, np.sqrt(left * self._variance[:, None])

    def expected_improvement(self, units: Array, level: float) -> Array:
        """How far below `level` each point should be, counting little past the target."""
        mean, deviation = self.predict(units)
        z = (np.array([level, -0.1])[:, None, None] - mean) / deviation
        whole, past = deviation * (z * ndtr(z) + np.exp(-z * z / 2) / np.sqrt(2 * np.pi))
        return (whole - past).mean(0) * self.chance_of_working(units)

    def chance_of_target(self, units: Array) -> Array:
        """The probability that each point meets the target."""
        mean, deviation = self.predict(units)
        return stdtr(len(self._levels), -mean / deviation).mean(0) * self.chance_of_working(units)

    def chance_of_working(self, units: Array) -> Array:
        """The share of each point's neighbours that did not fail, the nearest counting most."""
        if self._worked.all() or not self._worked.any():
            return np.ones(len(units))
        weights = (cdist(units, self._evaluated) + 1e-9) ** -3
        return weights @ self._worked / weights.sum(1)

    def _stretch(self, chains: Array, units: Array) -> Array:
        """Offsets from the centre in length scales, (chains, points, dimensions)."""
        # An error may follow a size or its logarithm: Box-Cox spans the two.
        power = 1 / (1 + np.exp(-1.5 * chains[:, -1, None, None]))
        rate = np.minimum(power * self._log_spans, 5) + 1e-6
        relevance = np.exp(0.8 + 0.7 * chains[:, None, :-3])
        return relevance * np.expm1(rate * (units - self._centre)) / rate

    def _trend(self, chains: Array) -> Array:
        return np.exp(2 * chains[:, -2])

    def _noise(self, chains: Array) -> Array:
        return np.exp(-7 + 3 * chains[:, -3]) + 1e-6

    def _kernel(self, chains: Array, a: Array, b: Array) -> Array:
        """A constant, a plane and a Matérn 5/2 term."""
        products = a @ b.transpose(0, 2, 1)
        squares = (a**2).sum(-1)[:, :, None] + (b**2).sum(-1)[:, None, :] - 2 * products
        r = np.sqrt(5 * np.maximum(squares, 0))
        return 1 + self._trend(chains)[:, None, None] * products + (1 + r + r * r / 3) * np.exp(-r)

    def _covariance(self, chains: Array) -> Array:
        points = self._stretch(chains, self._units)
        noise = self._noise(chains)[:, None, None] * np.eye(len(self._units))
        return self._kernel(chains, points, points) + noise

    def _amplitude(self, weights: Array) -> Array:
        # The constant keeps the worm curious on a plateau, where all levels are alike.
        return (weights @ (self._levels - self._offset) + 0.01) / len(self._levels)

    def _log_posterior(self, chains: Array) -> Array:
        covariance = self._covariance(chains)
        amplitude = self._amplitude(np.linalg.solve(covariance, self._levels - self._offset))
        misfit = len(self._levels) * np.log(amplitude) + np.linalg.slogdet(covariance)[1]
        return -0.5 * (misfit + (chains**2).sum(1))
