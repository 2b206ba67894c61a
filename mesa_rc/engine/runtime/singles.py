"""The candidates in single precision, for a swarm that asks for `single_precision_sums`."""

import numpy as np
from numpy.typing import NDArray

from mesa_rc.checks import Array
from mesa_rc.compiled import part
from mesa_rc.engine.runtime.cells import bounds, may_wrap
from mesa_rc.engine.runtime.context import (
    Record,
    array_at,
    call,
    context_at,
    indices_at,
    matrix_at,
    space_of,
    stage_of,
)
from mesa_rc.engine.runtime.space import OPEN, Point, displacement, is_mirrored, joins
from mesa_rc.engine.runtime.state import ID, X, Y, Z, padded

#: After the rows of the state, the matrix of singles has the three coordinates and this row.
SIGN = 3


@part
def _offsets(c: Record, origin: Point, points: Array, n: int, out: NDArray[np.float32]) -> None:
    """Write where some points are as seen from the origin, and -1 for those that are mirrored."""
    space = space_of(c)
    space = space if c.wraps else (OPEN, space[1], space[2])
    for k in range(n):
        point = points[X, k], points[Y, k], points[Z, k]
        dx, dy, dz = displacement(space, origin, point)
        laps = np.rint((point[X] - origin[X] - dx) * c.inverse_width)
        out[X, k], out[Y, k], out[Z, k] = dx, dy, dz
        out[SIGN, k] = -1.0 if is_mirrored(space[0], laps) else 1.0


def copy_as_singles(address: int) -> int:
    """Copy the candidates, and the block or without cells all agents, in single precision.

    Coordinates become offsets from the first agent. These lose few digits, and keep a group
    together that straddles an edge, so that its sums can ignore the edges. A group that is too
    wide for that keeps its coordinates, and sets `singles_wrap`.
    """
    c = context_at(address)
    others, rows = context_at(c.others), array_at(stage_of(c).reads, (c.n_rows,), np.bool_)
    first, last = (c.first, c.last) if c.has_cells else (0, c.n)
    if c.has_cells:
        c.radius, c.listed = c.reach, c.candidates
        call(c.shortlist, address)
        c.n_candidates = c.n_listed
    n, n_own, stride = c.n_candidates, last - first, others.stride
    seen, own = matrix_at(c.others_state, others), matrix_at(c.own + 8 * first, c)
    if c.has_cells:
        candidates, copied = indices_at(c.candidates, others), matrix_at(c.scratch, others)
        for row in range(len(rows)):
            for k in range(n if rows[row] else 0):
                copied[row, k] = seen[row, candidates[k]]
        seen = copied
    singles = array_at(c.singles, (len(rows) + SIGN + 1, stride), np.float32)
    for row in range(len(rows)):
        for k in range(padded(n) if rows[row] else 0):
            singles[row, k] = seen[row, k]
    ids = array_at(c.singles + 4 * ID * stride, (stride,), np.uint32)
    for k in range(n):
        ids[k] = np.int64(seen[ID, k]) & 0xFFFFFFFF
    theirs = array_at(c.singles + 4 * len(rows) * stride, (SIGN + 1, stride), np.float32)
    ours = array_at(c.own_singles + 4 * first, (SIGN + 1, c.stride), np.float32)
    origin, size = (own[X, 0], own[Y, 0], own[Z, 0]), (c.width, c.height, c.depth)
    _offsets(c, origin, seen, padded(n), theirs)
    if c.has_cells or c.own != c.others_state:
        _offsets(c, origin, own, padded(n_own), ours)
    else:
        for axis in range(SIGN + 1):
            for k in range(padded(n)):
                ours[axis, k] = theirs[axis, k]
    c.singles_wrap = 0
    for axis in range(c.dimensions if c.wraps and joins(c.edges) else 0):
        (low, high), (least, most) = bounds(theirs[axis], n), bounds(ours[axis], n_own)
        c.singles_wrap |= may_wrap(c, max(high, most) - min(low, least), size[axis])
    for axis in range(SIGN + 1 if c.singles_wrap else 0):
        for k in range(n):
            theirs[axis, k] = seen[axis, k]
        for k in range(n_own):
            ours[axis, k] = own[axis, k] if axis < SIGN else 1.0
    return 0
