"""Orders of the frames that part a stimulus from the tracks, and keep its autocorrelation."""

from collections.abc import Iterator
from typing import Literal

import numpy as np
import scipy.fft

from mesa_rc.checks import Array
from mesa_rc.recordings.agents import Rows

type Method = Literal["swapped trials", "reordered stretches", "circular shifts", "periodic"]

N_STRETCHES = 5  # and as many trials are enough to swap: 5! = 120 orders
#: Above this correlation across a twentieth of the recording, a cut would roughen a signal.
COHERENT = 0.5
PERIODIC = 0.98


def method_for(signal: Array, trials: Rows) -> Method:
    """Choose how to reorder a signal (T, K). No order tells a periodic one from its phase.

    Of T circular shifts, those shorter than the memory find it too, which bounds p from below.
    A few cuts lift that bound, and are harmless where the signal soon forgets its past.
    """
    correlation = autocorrelation(signal).sum(axis=1) / max(int(signal.any(axis=0).sum()), 1)
    fallen = np.logical_or.accumulate(correlation < COHERENT)
    if (correlation[fallen] > PERIODIC).any():
        return "periodic"
    if len(np.unique(trials)) >= N_STRETCHES:
        return "swapped trials"
    distant = correlation[max(len(signal) // 20, 1) : len(signal) // 2]
    return "circular shifts" if np.abs(distant).max() > COHERENT else "reordered stretches"


def orders(method: Method, trials: Rows, n: int, rng: np.random.Generator) -> Iterator[Rows]:
    """Give n orders of the frames. A shorter trial starts over to fill a longer one's place."""
    rows = np.arange(len(trials))
    _, starts, trial, lengths = np.unique(trials, True, True, True)
    for k in range(1, n + 1):
        if method == "swapped trials":
            other = rng.permutation(len(starts))[trial]
            yield starts[other] + (rows - starts[trial]) % lengths[other]
        elif method == "reordered stretches":
            stretches = np.array_split(np.roll(rows, rng.integers(len(rows))), N_STRETCHES)
            order = np.concatenate([stretches[s] for s in rng.permutation(N_STRETCHES)])
            yield np.roll(order, rng.integers(len(rows)))
        else:
            yield np.roll(rows, round(k * len(rows) / (n + 1)))


def correlation_time(signal: Array) -> Array:
    """For each column, how many of its rows are worth one independent value."""
    correlation = autocorrelation(signal)
    return 2 * correlation.sum(axis=0, where=np.logical_and.accumulate(correlation > 0)) - 1


def autocorrelation(signal: Array) -> Array:
    """Each column's correlation with itself, at lags up to 0.6 T."""
    n, deviation = len(signal), signal.std(axis=0)
    scaled = (signal - signal.mean(axis=0)) / np.where(deviation > 0, deviation, 1)
    size, lags = scipy.fft.next_fast_len(2 * n, real=True), np.arange(int(0.6 * n))
    power = np.square(np.abs(scipy.fft.rfft(scaled, size, axis=0)))
    squares = np.square(scaled)
    overlap = np.sqrt(squares.cumsum(axis=0) * squares[::-1].cumsum(axis=0))[n - 1 - lags]
    return scipy.fft.irfft(power, size, axis=0)[lags] / np.maximum(overlap, 1e-9 * n)
