"""What chance gives: a p-value for a recording, and a level for its scores.

Both come from surrogates: versions of a stimulus that keep its autocorrelation, but that no animal
saw.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np
import scipy.fft
import scipy.special

from mesa_rc.checks import Array
from mesa_rc.recordings.agents import Rows

type Method = Literal["swapped trials", "reordered stretches", "random phases", "periodic"]

N_STRETCHES = 5  # and as many trials are enough to swap: 5! = 120 orders
FALLEN, PERIODIC = 0.5, 0.98  # an autocorrelation that falls below one and returns above the other
SPARSE = 5.0  # a kurtosis; that of a normal distribution is 3

LEVEL = 0.05
PENALTIES = 10.0 ** np.array([-2, -3.5, -5])  # over the features' scatter
ROUNDING = 1e-9


def method_for(signal: Array, trials: Rows) -> Method:
    """Choose the surrogates of a signal (T, K). None tells a periodic one from its phase.

    Cuts would roughen a smooth signal, and random phases would smear out pulses and steps. Either
    way a surrogate would fit by chance less often than the signal does.
    """
    correlation = autocorrelation(signal).sum(axis=1) / max(int(signal.any(axis=0).sum()), 1)
    if (correlation[np.logical_or.accumulate(correlation < FALLEN)] > PERIODIC).any():
        return "periodic"
    if len(np.unique(trials)) >= N_STRETCHES:
        return "swapped trials"
    sparse = (_standardised(signal) ** 4).mean(axis=0).max() > SPARSE
    return "reordered stretches" if sparse else "random phases"


@dataclass(frozen=True)
class Surrogates:
    """`n` surrogates of signals (T, K), whose rows belong to the given `trials`.

    They come in an orthonormal basis, where they are cheap to make, and where sums of products
    over time are unchanged. `in_basis` puts other signals beside them.
    """

    method: Method
    trials: Rows
    n: int
    seed: int

    def in_basis(self, signal: Array) -> Array:
        if self.method != "random phases":
            return signal
        # Unlike Fourier's, the cosine transform puts no jump between a trial's end and its start.
        runs = np.split(signal, np.flatnonzero(np.diff(self.trials)) + 1)
        return np.vstack([scipy.fft.dct(run, axis=0, norm="ortho") for run in runs])

    def of(self, signal: Array) -> Iterator[Array]:
        """Give the centred signal itself, and then its surrogates. All columns change alike."""
        yield (signal := self.in_basis(signal - signal.mean(axis=0)))
        rng, rows = np.random.default_rng(self.seed), np.arange(len(signal))
        _, starts, trial, lengths = np.unique(self.trials, True, True, True)
        for _ in range(self.n):
            if self.method == "random phases":
                yield signal * rng.choice([-1.0, 1.0], (len(rows), 1))
                continue
            if self.method == "swapped trials":
                # A shorter trial starts over to fill a longer one's place.
                other = rng.permutation(len(starts))[trial]
                order = starts[other] + (rows - starts[trial]) % lengths[other]
            else:
                stretches = np.array_split(np.roll(rows, rng.integers(len(rows))), N_STRETCHES)
                order = np.concatenate([stretches[s] for s in rng.permutation(N_STRETCHES)])
                order = np.roll(order, rng.integers(len(rows)))
            yield (moved := signal[order]) - moved.mean(axis=0)


def correlation_time(signal: Array) -> Array:
    """For each column, how many of its rows are worth one independent value."""
    correlation = autocorrelation(signal)
    return 2 * correlation.sum(axis=0, where=np.logical_and.accumulate(correlation > 0)) - 1


def autocorrelation(signal: Array) -> Array:
    """Each column's correlation with itself, at lags up to 0.6 T."""
    n, scaled = len(signal), _standardised(signal)
    size, lags = scipy.fft.next_fast_len(2 * n, real=True), np.arange(int(0.6 * n))
    power = np.square(np.abs(scipy.fft.rfft(scaled, size, axis=0)))
    squares = np.square(scaled)
    overlap = np.sqrt(squares.cumsum(axis=0) * squares[::-1].cumsum(axis=0))[n - 1 - lags]
    return scipy.fft.irfft(power, size, axis=0)[lags] / np.maximum(overlap, 1e-9 * n)


def _standardised(signal: Array) -> Array:
    deviation = signal.std(axis=0)
    return (signal - signal.mean(axis=0)) / np.where(deviation > 0, deviation, 1)


def p_value(parts: Iterable[Array], u: Array, y: Array, surrogates: Surrogates) -> float:
    """Test whether any part (T, F) of the features adds to u (T, D) in explaining y (T, K).

    For each part, penalty and target, ridge regression on all frames removes a share of the loss
    that u leaves. Each share is put in standard deviations of its surrogates, and the largest is
    the statistic, so that the test allows for all these choices (Westfall and Young's max-T).

    A surrogate changes u and y together. Slow features help even a stimulus that they never saw
    to explain its own past, by taking out its trend, and so they must help a surrogate as well.
    """
    smoothers = [
        _smoother(surrogates.in_basis(x - x.mean(axis=0))) for x in parts if x.std(0).any()
    ]
    if not smoothers or surrogates.method == "periodic":
        return 1.0
    n_inputs, shares = u.shape[1], []
    for signal in surrogates.of(np.hstack([u, y])):
        gram = signal.T @ signal
        fits = [(axes.T @ signal, kept) for axes, kept in smoothers]
        grams = np.concatenate([[gram], *(gram - z.T @ (kept * z) for z, kept in fits)])
        cross = grams[:, :n_inputs, n_inputs:]
        slopes = np.linalg.pinv(grams[:, :n_inputs, :n_inputs], rtol=ROUNDING) @ cross
        loss = grams.diagonal(0, 1, 2)[:, n_inputs:] - (cross * slopes).sum(axis=1)
        least = ROUNDING * gram.diagonal()[n_inputs:] + np.finfo(float).tiny
        shares.append((loss[0] - loss[1:]) / (loss[0] + least))
    odds = scipy.special.logit(np.clip(shares, 1e-4, 1 - ROUNDING)).reshape(len(shares), -1)
    best = ((odds - odds.mean(axis=0)) / np.maximum(odds.std(axis=0), 1e-3)).max(axis=1)
    return float((best >= best[0] - 1e-6).mean())


def chance_gain(corrections: Array, y: Array, surrogates: Surrogates) -> float:
    """The share of its error that any target loses in 5% of surrogates, on the held-out rows.

    y (T, K) is what the input leaves of the targets, and `corrections` are the readout's estimates
    of its last rows. The readout never saw those, so it need not be fitted again.
    """
    if surrogates.method == "periodic":
        return 1.0
    padded = surrogates.in_basis(np.pad(corrections, [(len(y) - len(corrections), 0), (0, 0)]))
    products = np.array([np.einsum("tk,tk->k", padded, signal) for signal in surrogates.of(y)][1:])
    # |y|² - |y - c|² = 2 y·c - |c|², for a surrogate y of the size of the real held-out rows.
    error, tiny = np.square(y[-len(corrections) :]).sum(axis=0), np.finfo(float).tiny
    size = np.sqrt(error / (len(corrections) * y.var(axis=0) + tiny))
    gains = (2 * size * products - np.square(corrections).sum(axis=0)) / (error + tiny)
    return float(np.quantile(gains.max(axis=1), 1 - LEVEL, method="higher").clip(0, 1))


def _smoother(x: Array) -> tuple[Array, Array]:
    """The principal axes (T, R) of x, and the share (penalties, R, 1) of each that ridge keeps."""
    axes, singular, _ = np.linalg.svd(x, full_matrices=False)
    kept = singular**2 / (singular**2 + PENALTIES[:, None] * np.square(singular).sum())
    used = kept[-1] > 0.01
    return axes[:, used], kept[:, used, None]
