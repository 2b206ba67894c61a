"""What an arena's edges do to positions and to the way between two points."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mesa_rc.checks import Array
from mesa_rc.compiled import inlined

EDGES = ("open", "walls", "torus", "flipped")
OPEN, WALLS, TORUS, FLIPPED = range(4)


@inlined
def inside(x: float, y: float, edges: int, width: float, height: float) -> tuple[float, float]:
    """Bring a point back into the arena. A flipped edge turns it upside down (Fig. 3.3)."""
    if edges == OPEN:
        return x, y
    if edges == WALLS:
        return min(max(x, 0.0), width), min(max(y, 0.0), height)
    crossings = np.floor(x * (1 / width))
    if (edges == FLIPPED) & (crossings != 2 * np.floor(0.5 * crossings)):
        y = height - y
    return x - crossings * width, y - np.floor(y * (1 / height)) * height


def way(
    xp: Any, edges: int, start: Sequence[Any], end: Sequence[Any], sizes: Sequence[Any]
) -> tuple[Any, Any]:
    """Find the shortest way from a point to others, directly (Eq. 3.4) or by an edge (Eq. 3.5).

    `xp` is NumPy or, for compiled rules, an `Emitter`. `start` is x, y and the y of its mirror
    image; `sizes` are the width, the height and their inverses.
    """
    (x0, y0, mirrored_y0), (x1, y1), (width, height, per_width, per_height) = start, end, sizes
    dx, dy = x1 - x0, y1 - y0
    if edges < TORUS:
        return dx, dy
    dy = dy - height * xp.rint(dy * per_height)
    if edges == TORUS:
        return dx - width * xp.rint(dx * per_width), dy
    across_x, across_y = dx - xp.copysign(width, dx), mirrored_y0 - y1
    across_y = across_y - height * xp.rint(across_y * per_height)
    shorter = across_x * across_x + across_y * across_y < dx * dx + dy * dy
    return xp.where(shorter, across_x, dx), xp.where(shorter, across_y, dy)


def ways(point: Array, others: Array, edges: int, size: Array) -> Array:
    """Find the way from a point to each of (n, 2) others."""
    start = *point, size[1] - point[1]
    return np.column_stack(way(np, edges, start, list(others.T), [*size, *(1 / size)]))
