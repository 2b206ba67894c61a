"""Surrogates: versions of a stimulus that keep its autocorrelation, but that no animal saw."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np
import scipy.fft

from mesa_rc.checks import Array
from mesa_rc.recordings.agents import Rows

type Method = Literal["swapped trials", "reordered stretches", "random phases", "periodic"]

N_STRETCHES = 5  # and as many trials are enough to swap: 5! = 120 orders
FALLEN, PERIODIC = 0.5, 0.98  # an autocorrelation that falls below one and returns above the other
SPARSE = 5.0  # a kurtosis; that of a normal distribution is 3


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
