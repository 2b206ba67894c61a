"""Gaussian kernels over the plane (Eqs. 2.4 to 2.7, after Lymburn et al. 2021)."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from mesa_rc.checks import Array
from mesa_rc.compiled import exp, summing_kernel
from mesa_rc.swarms.track import Track

NEIGHBOUR = 5


def place_kernels(track: Track, n_kernels: int, rng: np.random.Generator) -> Array:
    """Return (3, n_kernels) centres x, y and widths, taken from a warm-up run.

    Each centre is a random agent at a random time, and its width is the distance from there to
    the fifth nearest neighbour.
    """
    present = np.argwhere(~np.isnan(track.x))
    t, agent = present[rng.integers(len(present), size=n_kernels)].T
    x, y = track.x[t, agent], track.y[t, agent]
    distances = np.sort(np.hypot(track.x[t] - x[:, None], track.y[t] - y[:, None]), axis=1)
    rank = np.minimum(NEIGHBOUR, (~np.isnan(distances)).sum(axis=1) - 1)
    widths = distances[np.arange(n_kernels), rank]
    return np.array([x, y, np.where(widths > 0, widths, widths.max() or 1.0)])


def spatial(track: Track, kernels: Array) -> Array:
    """Map a track to (T, 3 n_kernels): the kernels' counts, then their sums of vx and of vy."""
    out = np.zeros((len(track.x), 3, kernels.shape[1]))
    _kernel_sums(track, kernels, out)
    return out.reshape(len(out), 3 * kernels.shape[1])


@summing_kernel
def _kernel_sums(track: Track, kernels: Array, out: NDArray[Any]) -> None:
    decay = -0.5 / kernels[2]
    for t in range(len(out)):
        for a in range(track.x.shape[1]):
            x, y, vx, vy = track.x[t, a], track.y[t, a], track.vx[t, a], track.vy[t, a]
            if np.isnan(x):  # absent from a recording
                continue
            for m in range(len(decay)):
                psi = exp(decay[m] * ((x - kernels[0, m]) ** 2 + (y - kernels[1, m]) ** 2))  # 2.4
                out[t, 0, m] += psi  # Eq. 2.5
                out[t, 1, m] += psi * vx  # Eq. 2.6
                out[t, 2, m] += psi * vy  # Eq. 2.7
