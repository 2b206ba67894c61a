"""The geese's compiled rules.

The skein migrates along x. The unit of length is the ground that a leader gains in one tick.
The geese are kept sorted from front to back, so that the cost of one does not grow with their
number.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mesa_rc.checks import Array
from mesa_rc.compiled import inlined, kernel, rotate
from mesa_rc.swarms.track import record

type Order = NDArray[np.int64]

NOBODY = -1


class Geese(NamedTuple):
    position: Array  # (n, 2)
    velocity: Array  # (n, 2)


@inlined
def is_ahead(position: Array, a: int, b: int) -> bool:
    """Of two geese that fly abreast, the one in the earlier row has right of way."""
    return position[a, 0] > position[b, 0] or (position[a, 0] == position[b, 0] and a < b)


@inlined
def restore_order(position: Array, order: Order) -> None:
    """An insertion sort, since overtaking is rare."""
    for rank in range(1, len(order)):
        goose = order[rank]
        while rank > 0 and is_ahead(position, goose, order[rank - 1]):
            order[rank] = order[rank - 1]
            rank -= 1
        order[rank] = goose


@inlined
def next_ahead(position: Array, order: Order, rank: int, vision: float) -> int:
    """Of the geese in sight and ahead, find the one that is least far ahead."""
    goose = order[rank]
    for before in range(rank - 1, -1, -1):
        other = order[before]
        dx, dy = position[other, 0] - position[goose, 0], position[other, 1] - position[goose, 1]
        if dx * dx + dy * dy < vision * vision:
            return other
        if dx >= vision:
            break
    return NOBODY


@inlined
def lead(u: float, p: Any) -> tuple[float, float]:
    """Keep pace along the route, and veer by the input as far as the top speed allows."""
    limit = math.sqrt(p.max_speed**2 - 1)
    return 1.0, min(max(p.input_gain * u, -limit), limit)


@inlined
def follow(dx: float, dy: float, p: Any) -> tuple[float, float]:
    """Make for the point (dx, dy) where the goose ahead now is."""
    vx, vy = dx, p.steering * dy
    if vx * vx + vy * vy > p.max_speed**2:
        cap = p.max_speed / math.sqrt(vx * vx + vy * vy)
        return cap * vx, cap * vy
    return vx, vy


@kernel
def fly(
    geese: Geese, p: Any, inputs: Array, ticks: int, sample: int, noise: Array, out: Array
) -> None:
    """See `Population.rule`. All geese update at once; the input's columns take turns."""
    position, velocity = geese
    order = np.argsort(-position[:, 0], kind="mergesort")
    for t in range(len(inputs)):
        for tick in range(ticks):
            leading = lead(inputs[t, tick % inputs.shape[1]], p)
            restore_order(position, order)
            # From the back, so that each goose sees those ahead before they move.
            for rank in range(len(order) - 1, -1, -1):
                goose, other = order[rank], next_ahead(position, order, rank, p.vision)
                x, y = position[goose, 0], position[goose, 1]
                vx, vy = leading
                if other != NOBODY:
                    vx, vy = follow(position[other, 0] - x, position[other, 1] - y, p)
                if noise.size:
                    vx, vy = rotate(vx, vy, noise[t, tick, goose])
                position[goose, 0], position[goose, 1] = x + vx, y + vy
                velocity[goose, 0], velocity[goose, 1] = vx, vy
            if tick + 1 == sample:
                record(position, velocity, out, t)
