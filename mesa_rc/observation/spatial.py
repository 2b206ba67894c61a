"""Gaussian kernels over the plane (Eqs. 2.4 to 2.7, after Lymburn et al. 2021)."""

import math

import numpy as np
from numpy.typing import NDArray

from mesa_rc.checks import Array
from mesa_rc.compiled import inlined, kernel, summing_kernel
from mesa_rc.swarms.track import Track

NEIGHBOUR = 5
BREADTH = 200.0  # with narrower kernels, the benchmark's small penalty overfits the boids
FAINTEST = -40.0  # a Gaussian is 0 below this exponent, well before single precision turns slow


def place_kernels(
    track: Track,
    n_kernels: int,
    rng: np.random.Generator,
    *,
    unit: float | None = None,
    breadth: float = BREADTH,
    follow: bool = True,
) -> Array:
    """Return (4, n_kernels) centres x and y, variances, and whether the kernels follow the swarm.

    Each centre is a random agent at a random time of a warm-up run, and its width w is the
    distance from there to the fifth nearest neighbour. Eq. 2.4 takes w itself for the variance,
    which presumes a `unit` of length. By default that is `breadth` median widths, for any scale.

    With `follow`, centres are offsets from the middle of the swarm, which would leave fixed
    kernels behind if it travels.
    """
    present = np.argwhere(~np.isnan(track.x))
    if not len(present):
        raise ValueError("spatial kernels are placed on agents, and there are none")
    points = np.stack([track.x, track.y], axis=-1)
    middle = np.array([_middle(track.x), _middle(track.y)]).T[:, None]
    t, agent = present[rng.integers(len(present), size=n_kernels)].T
    widths = np.array([_width(points[i], points[i, j]) for i, j in zip(t, agent, strict=True)])
    lone = widths.max() or np.nanstd(points, axis=(0, 1)).max() or 1.0
    widths = np.where(widths > 0, widths, lone)
    x, y = (points[t, agent] - follow * middle[t, 0]).T
    return np.array(
        [x, y, widths * (unit or breadth * np.median(widths)), np.full(n_kernels, follow)]
    )


def _width(points: Array, centre: Array) -> float:
    distances = np.hypot(*(points[~np.isnan(points[:, 0])] - centre).T)
    rank = min(NEIGHBOUR, len(distances) - 1)
    return float(np.partition(distances, rank)[rank])


@kernel
def _middle(values: Array) -> Array:
    """The mean over the agents that are present in each row; NaN if there are none."""
    return np.array([np.nanmean(row) for row in values])


def spatial(track: Track, kernels: Array) -> Array:
    """Map a track to (T, 3 n_kernels): the kernels' counts, then their sums of vx and of vy.

    An agent whose x is NaN is absent.
    """
    x, y, variance, follow = kernels
    # Lengths are taken from amid the kernels and in their own unit, which single precision holds.
    x0, y0, unit = x.mean(), y.mean(), math.sqrt(variance.mean())
    scaled = np.array([(x - x0) / unit, (y - y0) / unit, -0.5 * unit**2 / variance], np.float32)
    origin = np.full((len(track.x), 2), (x0, y0))
    if follow.any():
        origin += np.column_stack([_middle(track.x), _middle(track.y)])
    out = np.zeros((len(track.x), 3, len(x)))
    _kernel_sums(track[:4], origin, unit, scaled, out)
    return out.reshape(len(out), 3 * len(x))


_TAYLOR = tuple(np.float32(math.log(2) ** k / math.factorial(k)) for k in range(6, -1, -1))


@inlined
def _gaussian(exponent: np.float32) -> np.float32:
    """e^x for x ≤ 0 in single precision, which fits twice as many in a vector."""
    power = max(exponent, np.float32(FAINTEST)) * np.float32(1 / math.log(2))
    whole = np.floor(power + np.float32(0.5))
    series = np.float32(0)
    for coefficient in _TAYLOR:
        series = series * (power - whole) + coefficient
    value = series * np.int32((np.int32(whole) + 127) << 23).view(np.float32)
    return value if exponent > np.float32(FAINTEST) else np.float32(0)


@summing_kernel
def _kernel_sums(
    track: tuple[Array, ...], origin: Array, unit: float, kernels: NDArray[np.float32], out: Array
) -> None:
    psi = np.empty(kernels.shape[1], np.float32)
    for t in range(len(out)):
        count, flow_x, flow_y = out[t, 0], out[t, 1], out[t, 2]
        for a in range(track[0].shape[1]):
            if np.isnan(track[0][t, a]):
                continue
            x = np.float32((track[0][t, a] - origin[t, 0]) / unit)
            y = np.float32((track[1][t, a] - origin[t, 1]) / unit)
            vx, vy = track[2][t, a], track[3][t, a]
            for m in range(len(psi)):
                dx, dy = x - kernels[0, m], y - kernels[1, m]
                psi[m] = _gaussian(kernels[2, m] * (dx * dx + dy * dy))  # Eq. 2.4
            for m in range(len(psi)):
                count[m] += psi[m]  # Eq. 2.5
                flow_x[m] += psi[m] * vx  # Eq. 2.6
                flow_y[m] += psi[m] * vy  # Eq. 2.7
