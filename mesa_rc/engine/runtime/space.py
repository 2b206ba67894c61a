"""A space is two functions: the `shift` of a point, and the `displacement` between two.

This is the one place that says what each kind of edge does. A point always has three coordinates;
in two dimensions the last is 0, and its results are dropped. The functions are formulas, so a
coordinate may be a number, an array, or a vector of the code generator.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np

from mesa_rc.compiled import formula, where

EDGES = ("open", "walls", "torus", "flipped")
OPEN, WALLS, TORUS, FLIPPED = range(4)

type Point = tuple[Any, Any, Any]
#: The kind of edges, the sides of the arena, and their inverses.
type Space = tuple[int, Point, Point]


def as_point(coordinates: Iterable[Any], missing: float = 0.0) -> Point:
    x, y, z, *_ = *coordinates, missing
    return x, y, z


def space_with(edges: int, sides: Iterable[float]) -> Space:
    size = as_point(map(float, sides), 1.0)
    return edges, size, as_point(1 / side for side in size)


@formula
def joins(edges: int) -> bool:
    """Whether what leaves by one edge comes back by the opposite one."""
    return edges >= TORUS


@formula
def is_mirrored(edges: int, laps: Any) -> Any:
    """Whether y runs the other way after so many laps along x, as on a flipped torus (Fig. 3.3)."""
    return (edges == FLIPPED) & (laps != 2 * np.floor(0.5 * laps))


@formula
def clamp(value: Any, high: Any) -> Any:
    """Limit a value to the range from 0 to `high`. NaN gives 0."""
    value = where(value > 0.0, value, 0.0)
    return where(value < high, value, high)


@formula
def shift(space: Space, point: Point) -> Point:
    """Bring a point that has left the arena back into it."""
    edges, (width, height, depth), inverse = space
    x, y, z = point
    if edges == OPEN:
        return x, y, z
    if edges == WALLS:
        return clamp(x, width), clamp(y, height), clamp(z, depth)
    laps = np.floor(x * inverse[0])
    y = where(is_mirrored(edges, laps), height - y, y)
    return (
        x - laps * width,
        y - np.floor(y * inverse[1]) * height,
        z - np.floor(z * inverse[2]) * depth,
    )


@formula
def _around(difference: Any, side: Any, inverse: Any) -> Any:
    """The shorter way round a circle."""
    return difference - side * np.rint(difference * inverse)


@formula
def displacement(space: Space, start: Point, end: Point) -> Point:
    """Find the shortest vector from one point to another, which may cross an edge (Eq. 3.5)."""
    edges, (width, height, depth), inverse = space
    dx, dy, dz = end[0] - start[0], end[1] - start[1], end[2] - start[2]
    if not joins(edges):
        return dx, dy, dz
    dy, dz = _around(dy, height, inverse[1]), _around(dz, depth, inverse[2])
    if edges == TORUS:
        return _around(dx, width, inverse[0]), dy, dz
    # Across a flipped edge lies the mirror image of the end, which may be the nearer.
    image_x = dx - np.copysign(width, dx)
    image_y = _around(height - start[1] - end[1], height, inverse[1])
    nearer = image_x * image_x + image_y * image_y < dx * dx + dy * dy
    return where(nearer, image_x, dx), where(nearer, image_y, dy), dz


def gaps(space: Space, point: Point, centre: Point, half_sides: Point) -> list[Any]:
    """Along each axis, a lower bound on the distance from a point to anything in a box."""
    edges, size, inverse = space
    unflipped = min(edges, TORUS), size, inverse
    lengths = [abs(d) for d in displacement(unflipped, point, centre)]
    if edges == FLIPPED:  # the nearer of the box and its mirror image
        image = abs(_around(size[1] - point[1] - centre[1], size[1], inverse[1]))
        lengths[1] = where(image < lengths[1], image, lengths[1])
    beyond = [d - half for d, half in zip(lengths, half_sides, strict=True)]
    return [where(gap < 0.0, 0.0, gap) for gap in beyond]
