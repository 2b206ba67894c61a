"""What an arena's edges do to positions and to the way between two points."""

import math

import numpy as np

from mesa_rc.checks import Array
from mesa_rc.compiled import inlined, kernel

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


@inlined
def way(
    x0: float, y0: float, x1: float, y1: float, edges: int, width: float, height: float
) -> tuple[float, float]:
    """Find the shortest way from one point to another, directly (Eq. 3.4) or by an edge (3.5)."""
    dx, dy = x1 - x0, y1 - y0
    if edges < TORUS:
        return dx, dy
    dy -= height * np.rint(dy * (1 / height))
    if edges == TORUS:
        return dx - width * np.rint(dx * (1 / width)), dy
    across_x, across_y = dx - math.copysign(width, dx), height - y1 - y0
    across_y -= height * np.rint(across_y * (1 / height))
    direct = dx * dx + dy * dy <= across_x * across_x + across_y * across_y
    return dx if direct else across_x, dy if direct else across_y


@kernel
def ways(x: float, y: float, points: Array, edges: int, width: float, height: float) -> Array:
    """Find the way from (x, y) to each of the (n, 2) points."""
    out = np.empty((len(points), 2))
    for i in range(len(points)):
        out[i, 0], out[i, 1] = way(x, y, points[i, 0], points[i, 1], edges, width, height)
    return out
