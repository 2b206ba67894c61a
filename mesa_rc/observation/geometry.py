"""Where agents are, seen from each other and from their middle, in any arena."""

import math

import numpy as np
from numpy.typing import NDArray

from mesa_rc.checks import LARGEST_VALUE, Array
from mesa_rc.compiled import inlined, kernel, summing_kernel
from mesa_rc.swarms.track import Arena

type Indices = NDArray[np.intp]

#: What is averaged over the pairs of a row is estimated from about so many of them, so that its
#: cost grows no faster than the swarm. Up to 2,000 agents, that is all of them.
MOST_PAIRS, FEWEST_FOCAL_AGENTS = 4_000_000, 20


def seams(arena: Arena) -> Array:
    """Describe how an arena's edges join, for kernels. Saved files hold this.

    It is the width and the height at which they join, or 0; 1 if they flip; and the depth likewise.
    """
    if arena.edges not in ("torus", "flipped"):
        return np.zeros(4)
    values = [arena.width, arena.height, arena.edges == "flipped", arena.depth]
    return np.nan_to_num(np.array(values, float), posinf=0)


@inlined
def _period(seams: Array, axis: int) -> float:
    return seams[axis if axis < 2 else 3]


@kernel
def focal_agents(n_agents: int) -> Indices:
    """Choose the agents from which distances to all others are taken, evenly over the swarm."""
    n = min(n_agents, max(MOST_PAIRS // max(n_agents, 1), FEWEST_FOCAL_AGENTS))
    return np.arange(n) * n_agents // max(n, 1)


@inlined
def _shortest(gap: float, period: float) -> float:
    return gap - period * np.rint(gap / period) if period else gap


@kernel
def distances(position: Array, focal: Indices, seams: Array) -> Array:
    """Give the (focal, agents) distances among (axes, agents) positions.

    An agent is infinitely far from itself. Across a flipped edge, y turns into height - y.
    """
    out = np.zeros((len(focal), position.shape[1]))
    width, height, flips = seams[0], seams[1], seams[2]
    for k in range(len(focal)):
        here, squares = position[:, focal[k]], out[k]
        for a in range(len(squares) if flips else 0):
            dx, y = abs(position[0, a] - here[0]), position[1, a]
            direct = dx**2 + _shortest(y - here[1], height) ** 2
            across = (width - dx) ** 2 + _shortest(height - y - here[1], height) ** 2
            squares[a] = min(direct, across)
        for axis in range(2 if flips else 0, len(position)):
            period, origin = _period(seams, axis), here[axis]
            for a in range(len(squares)):
                squares[a] += _shortest(position[axis, a] - origin, period) ** 2
        for a in range(len(squares)):
            squares[a] = math.sqrt(squares[a])
        squares[focal[k]] = np.inf
    return out


def gaps(position: Array, arena: Arena) -> Array:
    """The distance from each focal agent to its nearest neighbour, among those that are present."""
    present = np.ascontiguousarray(position[:, ~np.isnan(position).any(axis=0)], float)
    if (n := present.shape[1]) < 2:
        return np.empty(0)
    return distances(present, focal_agents(n), seams(arena)).min(axis=1)


@kernel
def centre(position: Array, follow: bool, seams: Array) -> None:
    """With `follow`, turn (T, axes, agents) positions into offsets from the group's middle."""
    for t in range(len(position)):
        for axis in range(position.shape[1]):
            values = position[t, axis]
            total, n, n_too_large = _total(values)
            if n_too_large:
                raise ValueError("positions must be finite, with NaN for an absent agent")
            if not (follow and n):
                continue
            period = _period(seams, axis)
            if period and period < 2 * _range(values):
                flips = axis == 0 and seams[2] != 0
                total += _unwrap(values, period, position[t, 1], flips, seams[1])
            for a in range(len(values)):
                values[a] -= total / n


@summing_kernel
def _total(values: Array) -> tuple[float, int, int]:
    """The sum of the values that are not NaN, their number, and the number that are too large."""
    total, n, n_too_large = 0.0, 0, 0
    for a in range(len(values)):
        known = not math.isnan(values[a])
        total += values[a] if known else 0.0
        n += known
        n_too_large += abs(values[a]) > LARGEST_VALUE
    return total, n, n_too_large


@inlined
def _range(values: Array) -> float:
    low, high = np.inf, -np.inf
    for value in values:
        if not math.isnan(value):
            low, high = min(low, value), max(high, value)
    return high - low


@inlined
def _unwrap(values: Array, period: float, y: Array, flips: bool, height: float) -> float:
    """Bring each agent to the side of the edge where the circular mean is; return the sum moved."""
    sines = cosines = moved = 0.0
    for value in values:
        if not math.isnan(value):
            sines += math.sin(math.tau * value / period)
            cosines += math.cos(math.tau * value / period)
    middle = (math.atan2(sines, cosines) / math.tau % 1) * period
    for a in range(len(values)):
        crossings = np.floor((values[a] - middle) / period + 0.5)
        if abs(crossings) > 0:
            values[a] -= crossings * period
            moved -= crossings * period
            if flips:
                y[a] = height - y[a]
    return moved
