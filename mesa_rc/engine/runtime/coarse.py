"""Coordinates in 16 bits, by which `codegen/shortlist.py` rules out far agents quickly.

Each axis is wound round a circle of 65,536 steps, on which integers wrap by themselves. Two agents
are never further apart on it than they really are, so long as the side of a torus is a whole number
of turns. Agents that are whole turns apart merely seem close.
"""

import numpy as np

from mesa_rc.compiled import part
from mesa_rc.engine.runtime.context import Record, array_at, matrix_at
from mesa_rc.engine.runtime.space import is_mirrored, joins
from mesa_rc.engine.runtime.state import Y, padded

STEPS = 65536.0
#: The length of a turn, in radii. With more, squared distances would keep too few digits.
RADII = 24.0
FEW = 24  # agents; a block meets so few sooner than it could rule any out
_ROUNDER = 1.5 * 2.0**52  # adding it leaves the nearest whole number in the low bits


@part
def _turn(c: Record, low: float, high: float, side: float) -> float:
    """Give the length of a turn, for agents within these bounds; 0 to ignore the axis."""
    turn = min(2 * (high - low), RADII * c.reach)
    turn = side / max(np.floor(side / turn), 1.0) if joins(c.edges) else turn
    return turn if 1e-9 * max(abs(low), abs(high), 1e-100) < turn < np.inf else 0.0


@part
def coarsen(c: Record, others: Record) -> None:
    """Write the coarse coordinates of the arranged agents, and of those that they see."""
    turns, weights = array_at(c.turns, (3,), np.float64), array_at(c.coarse_weights, (3,), np.int16)
    bounds, size = array_at(c.bounds, (3, 2), np.float64), (c.width, c.height, c.depth)
    for axis in range(c.dimensions):
        turns[axis] = _turn(c, bounds[axis, 0], bounds[axis, 1], size[axis])
    longest = max(turns[0], turns[1], turns[2], 1e-300)
    c.is_coarsened, c.coarse_scale = 1, STEPS / longest
    c.coarse_own = c.coarse_others + 6 * c.after_stride * (c.own != c.others_state)
    for axis in range(c.dimensions):
        weights[axis] = 32767 * (turns[axis] / longest) ** 2
        scale = STEPS / turns[axis] if turns[axis] else 0.0
        for k in range(1 + (c.own != c.others_state)):
            p = c if k else others
            values = matrix_at(c.own if k else c.others_state, p)[axis]
            out = array_at(c.coarse_others, (6, c.after_stride), np.int16)[3 * k + axis]
            for a in range(padded(p.n)):
                out[a] = np.float64(values[a] * scale + _ROUNDER).view(np.int64)
            for a in range(padded(p.n) if axis == Y and is_mirrored(c.edges, 1.0) else 0):
                out[a] = abs(out[a])  # the same for an agent and its mirror image
