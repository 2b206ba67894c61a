"""Prediction of the Lorenz system, half a time unit ahead (Lymburn et al. 2021)."""

import numpy as np

from mesa_rc.checks import Array
from mesa_rc.compiled import kernel
from mesa_rc.tasks.trial import Signal, Trial, signal_rng

STEP = 0.02
AHEAD = 25
WASHOUT, N_TRAIN, N_TEST = 500, 6000, 2000
TRANSIENT = 1000
# Of x and y over the attractor. Fixed values keep test rows out of the scaling.
DEVIATION = np.array([7.924, 9.012])


@kernel
def _slope(point: Array) -> Array:
    x, y, z = point
    return np.array([10 * (y - x), x * (28 - z) - y, x * y - 8 / 3 * z])


@kernel
def lorenz(n: int, start: Array) -> Array:
    """Return (n, 3) points that lie 0.02 apart in time, by RK4 with half that step."""
    h = STEP / 2
    path = np.empty((2 * n, 3))
    point = start
    for i in range(2 * n):
        path[i, 0], path[i, 1], path[i, 2] = point  # a slice takes seconds to compile
        k1 = _slope(point)
        k2 = _slope(point + h / 2 * k1)
        k3 = _slope(point + h / 2 * k2)
        point = point + h / 6 * (k1 + 2 * k2 + 2 * k3 + _slope(point + h * k3))
    return path[::2].copy()


def positions(n: int, seed: int) -> Array:
    """Return (n, 2) values of x and y on the attractor, each scaled to a deviation of 2."""
    start = signal_rng(seed, "lorenz").uniform([-10, -10, 10], [10, 10, 30])
    return 2 * lorenz(TRANSIENT + n, start)[TRANSIENT:, :2] / DEVIATION


def from_inputs(inputs: Array) -> Trial:
    """The last 25 rows serve as targets only."""
    targets = {"lorenz": inputs[AHEAD:, 0]}
    return Trial(inputs[:-AHEAD], targets, WASHOUT, N_TRAIN, penalty=1.0, scoring="correlation")


def trial(seed: int, n: int = WASHOUT + N_TRAIN + N_TEST) -> Trial:
    return from_inputs(positions(n + AHEAD, seed))


SIGNAL = Signal(("lorenz",), trial, from_inputs)
