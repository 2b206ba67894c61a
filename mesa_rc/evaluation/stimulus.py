"""What drives a system in the diagnostics: inputs of our own, or the stimulus of a recording."""

from typing import Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from mesa_rc.checks import LARGEST_VALUE, Array, Seed, as_signal
from mesa_rc.reservoirs.definition import private_copy

FEWEST_ROWS = 200
# A stimulus is too smooth if its autocorrelation passes this, and also what chance explains.
MOST_CORRELATION, STANDARD_ERRORS = 0.1, 4.5

INPUT_RANGE = (0.0, 1.0)


@runtime_checkable
class Recorded(Protocol):
    def responses(self, rng: Seed) -> list[tuple[Array, Array]]:
        """The inputs (T, D) and features (T, F) of each unbroken stretch."""


def independent_rows(
    stretches: list[tuple[Array, Array]], max_delay: int
) -> tuple[Array, NDArray[np.intp], Array, int]:
    """Give all inputs, the rows whose past is known, their features, and the longest delay.

    That is at most a tenth of the longest stretch. Inputs that foretell each other are refused,
    since a memory of one would count for its neighbours too.
    """
    inputs, features = (np.concatenate(part) for part in zip(*stretches, strict=True))
    if inputs.shape[1] != 1:
        raise ValueError(f"capacities need one input, and the recording has {inputs.shape[1]}")
    places = np.concatenate([np.arange(len(u)) for u, _ in stretches])
    max_delay = min(max_delay, int(places.max(initial=0)) // 10)
    rows = np.flatnonzero(places >= max_delay)
    if len(rows) < FEWEST_ROWS:
        raise ValueError(
            f"capacities need {FEWEST_ROWS} successive values of the input, and the recording has "
            f"{len(rows)}; use score_recording (mesa-rc recorded)"
        )
    # By rank, so that no outlier decides a correlation.
    _, index, counts = np.unique(inputs[:, 0], return_inverse=True, return_counts=True)
    u = (2 * counts.cumsum() - counts)[index] / len(index) - 1
    limit = max(MOST_CORRELATION, STANDARD_ERRORS / np.sqrt(len(rows))) * np.mean(u**2)
    for delay in range(1, max_delay + 1):
        if abs(covariance := np.mean(u[rows] * u[rows - delay])) > limit:
            raise ValueError(
                f"the stimulus is too smooth or regular for capacities: values {delay} apart "
                f"correlate at {covariance / np.mean(u**2):.2f}; use score_recording "
                "(mesa-rc recorded), which allows for that"
            )
    return inputs[:, 0], rows, features[rows], max_delay


def orthogonal_polynomials(u: Array, max_degree: int) -> Array:
    """Give (degrees, T) values within ±1 that are uncorrelated over these inputs.

    For uniform inputs they approach Legendre's. Inputs of n levels have none past degree n - 1.
    """
    polynomials = np.zeros((max_degree + 1, len(u)))
    if degree := min(max_degree, len(np.unique(u)) - 1):
        powers = np.polynomial.legendre.legvander(2 * (u - u.min()) / np.ptp(u) - 1, degree)
        basis = np.linalg.qr(powers)[0]
        polynomials[: degree + 1] = (basis / np.abs(basis).max(axis=0)).T
    return polynomials


class Probe:
    """Runs one and the same system from its start, on inputs that are scaled to [-1, 1]."""

    def __init__(self, reservoir: object, rng: Seed, input_range: tuple[float, float]) -> None:
        if isinstance(reservoir, Recorded):
            raise ValueError(
                "a recording cannot be given new inputs; only its capacities are known"
            )
        self.low, self.high = low, high = input_range
        if not -LARGEST_VALUE <= low < high <= LARGEST_VALUE:
            raise ValueError(f"the input's range must be finite and ascend, not {low} to {high}")
        self.reservoir = private_copy(reservoir, rng)

    def run(self, scaled: Array) -> Array:
        features = self.reservoir.fresh().run(self.low + (self.high - self.low) * (scaled + 1) / 2)
        if not features.shape[1]:
            raise ValueError(f"{self.reservoir.name!r} has no features to diagnose")
        return as_signal(features, "a feature")
