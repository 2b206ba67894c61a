"""Neighbour search by cells, so that an agent's cost does not grow with the swarm.

*Columns* run along y, and are wider than the largest radius that a rule has asked for, the
`reach`. Each is cut into thin cells. The agents are sorted by cell, and step in *blocks* that
follow each other in a column. A block's *candidates*, those in the cells within reach of it, are
then a few runs of sorted agents.
Where edges do not join, the grid repeats like tiles: far agents that share a cell are merely out of
each other's range.
"""

from typing import Any

import numpy as np
from numba.cpython.unsafe import numbers
from numpy.typing import NDArray

from mesa_rc.compiled import part
from mesa_rc.engine.runtime.context import (
    COMPILING,
    SLICES,
    Indices,
    Record,
    array_at,
    context_at,
    indices_at,
    matrix_at,
    stage_of,
)
from mesa_rc.engine.runtime.space import Point, is_mirrored, joins
from mesa_rc.engine.runtime.state import X, Y, Z, padded

#: A column's least width, in reaches. Narrower ones make long, thin blocks, with more neighbours.
WIDTH = 1.25
MOST_RUNS = 18  # nine columns, each of which may wrap

trailing_zeros: Any = numbers.trailing_zeros if COMPILING else lambda n: bin(n)[::-1].index("1")


@part
def _in_order(bits: np.int64) -> np.int64:
    """Map the bits of doubles to integers of the same order, and back."""
    return np.int64(bits ^ (bits >> 63 & 0x7FFFFFFFFFFFFFFF))


@part
def bounds(values: NDArray[np.floating], n: int) -> tuple[float, float]:
    """The least and the greatest, found among integers, for which LLVM vectorises the loop."""
    low = high = _in_order(np.float64(values[0]).view(np.int64))
    for a in range(n):
        key = _in_order(np.float64(values[a]).view(np.int64))
        low, high = min(low, key), max(high, key)
    return np.int64(_in_order(low)).view(np.float64), np.int64(_in_order(high)).view(np.float64)


@part
def may_wrap(c: Record, extent: float, side: float) -> bool:
    """Whether two agents of a group of this extent could see each other across an edge."""
    return not extent <= max(side - c.reach, side / 2)


@part
def _measure(c: Record, others: Record, axis: int, side: float) -> None:
    """Find the bounds of all agents along an axis, and note whether edges matter to them."""
    low, high = bounds(matrix_at(c.state, c)[axis], c.n)
    if others.address != c.address:
        least, most = bounds(matrix_at(others.state, others)[axis], others.n)
        low, high = min(low, least), max(high, most)
    c.is_outside |= low < 0 or high > side
    c.wraps |= may_wrap(c, high - low, side)
    found = array_at(c.bounds, (3, 2), np.float64)
    found[axis, 0], found[axis, 1] = low, high


@part
def _extent(c: Record, axis: int) -> float:
    found = array_at(c.bounds, (3, 2), np.float64)
    return float(found[axis, 1] - found[axis, 0])


@part
def cost_of_cells(c: Record) -> int:
    """Cells cost each agent about as much as this many candidates do."""
    return 180 if c.dimensions == 3 else 60


@part
def survey(c: Record, others: Record) -> bool:
    """Measure the swarm, and tell whether cells would pay."""
    c.is_outside = c.wraps = 0
    size, side, share_in_sight = (c.width, c.height, c.depth), max(c.reach, 1e-9), 1.0
    for axis in range(c.dimensions):
        _measure(c, others, axis, size[axis])
        if others.n >= cost_of_cells(c):
            share_in_sight *= 3 * side / max(_extent(c, axis), 3 * side)
    return bool(others.n * (1 - share_in_sight) >= cost_of_cells(c))


@part
def _choose_grid(c: Record, others: Record) -> Point:
    """Set `c.nx`, `c.ny` and `c.nz`, for at most `SLICES` cells an agent. Give the grid's size."""
    size, reach, most = (c.width, c.height, c.depth), max(c.reach, 1e-9), min(c.n, others.n)
    side, counts = WIDTH * reach, array_at(c.scratch, (3,), np.float64)
    for axis in range(3):
        tile = _extent(c, axis) + 3 * side  # with an empty cell between the tiles
        counts[axis] = min(np.floor((size[axis] if joins(c.edges) else tile) / side), most)
        counts[axis] = counts[axis] if axis < c.dimensions and counts[axis] > 1 else 1
    while counts[X] * counts[Y] * counts[Z] > most:
        longest = X if counts[X] >= max(counts[Y], counts[Z]) else Y if counts[Y] > counts[Z] else Z
        counts[longest] = np.floor(0.9 * counts[longest])
    for axis in range(3):
        # Of two columns, each would be the other's neighbour on both sides.
        counts[axis] = counts[axis] if counts[axis] >= 3 or axis == Y else 1
    c.nx, c.ny, c.nz = (
        int(counts[X]),
        int(counts[Y]) * (SLICES if counts[Y] > 1 else 1),
        int(counts[Z]),
    )
    # A column would border its own mirror image, or hold agents that belong in one.
    if (c.nx == 1 or c.is_outside) and is_mirrored(c.edges, 1.0):
        c.ny = 1
    size = size if joins(c.edges) else (side * counts[X], side * counts[Y], side * counts[Z])
    c.cells_in_reach = np.ceil(min(1.001 * reach / size[Y], 1.0) * c.ny - 1e-6)
    return size


@part
def _cell(position: float, size: float, n_cells: int) -> int:
    share = position * (1 / size)
    place = (share - np.floor(share)) * n_cells
    return np.int32(place if 0 <= place < n_cells else 0.0)  # type: ignore[return-value]


@part
def copy_in_order(p: Record, rows: NDArray[np.bool_], order: Indices, address: int) -> None:
    state, out = matrix_at(p.state, p), matrix_at(address, p)
    for row in range(len(rows)):
        for k in range(p.n if rows[row] else 0):
            out[row, k] = state[row, order[k]]


@part
def _sort(c: Record, size: Point, p: Record, rows: NDArray[np.bool_]) -> None:
    """Sort a population `p` into the grid of `c` by counting, and copy some rows in that order."""
    order, starts = indices_at(p.cell_order, p), indices_at(p.cell_starts, p)
    cells, state = indices_at(p.agent_cells, p), matrix_at(p.state, p)
    n, nx, ny, nz = p.n, c.nx, c.ny, c.nz
    x, y, z = state[X], state[Y], state[Z]
    for cell in range(nx * ny * nz + 2):
        starts[cell] = 0
    for a in range(padded(n)):
        column = _cell(x[a], size[X], nx) * nz + (_cell(z[a], size[Z], nz) if nz > 1 else 0)
        cells[a] = column * ny + _cell(y[a], size[Y], ny)
    counts, places = starts[2:], starts[1:]
    for a in range(n):
        counts[cells[a]] += 1
    total = 0
    for cell in range(nx * ny * nz):
        total += counts[cell]
        counts[cell] = total
    for a in range(n):
        order[places[cells[a]]] = a
        places[cells[a]] += 1
    copy_in_order(p, rows, order, p.by_cell)


def sort_into_cells(address: int) -> int:
    """After a `survey`, lay the grid, and sort the agents and any twin's into it."""
    c = context_at(address)
    others, stage = context_at(c.others), stage_of(c)
    size, rows = _choose_grid(c, others), array_at(stage.reads, (c.n_rows,), np.bool_)
    if c.nx * c.ny * c.nz > 1:
        for k in range(1 + (c.others != address)):
            _sort(c, size, context_at(c.others if k else address), rows)
        c.own, c.own_order, c.others_state = c.by_cell, c.cell_order, others.by_cell
        c.has_cells, c.is_sorted = 1, stage.in_order
    return 0


@part
def _append(c: Record, begin: int, end: int) -> None:
    run = array_at(c.runs, (MOST_RUNS, 2), np.int64)[np.uint64(c.n_runs)]
    run[0], run[1] = begin, end
    c.n_runs, c.n_candidates = c.n_runs + 1, c.n_candidates + end - begin


def list_runs(address: int) -> int:
    """End the block that begins at `c.first` with its column, and list its runs of candidates."""
    c = context_at(address)
    others = context_at(c.others)
    order, cells = indices_at(c.cell_order, c), indices_at(c.agent_cells, c)
    nx, ny, nz, first_cell = c.nx, c.ny, c.nz, cells[order[c.first]]
    column = np.int64(first_cell // np.uint32(ny))
    c.last = min(c.last, indices_at(c.cell_starts, c)[(column + 1) * ny])
    low = first_cell - column * ny - c.cells_in_reach
    high = cells[order[c.last - 1]] - column * ny + c.cells_in_reach + 1
    x = np.int64(np.uint32(column) // np.uint32(nz))
    z = column - x * nz
    c.wraps = c.is_outside or x == 0 or x == nx - 1 or low < 0 or high > ny
    c.wraps |= c.dimensions == 3 and (z == 0 or z == nz - 1)
    starts, c.n_runs, c.n_candidates = indices_at(others.cell_starts, others), 0, 0
    for i in range(x - (nx > 1), x + (nx > 1) + 1):
        laps = (i >= nx) - (i < 0)
        begin, end = (ny - high, ny - low) if laps and is_mirrored(c.edges, 1.0) else (low, high)
        begin, end = (0, ny) if end - begin >= ny else (begin, end)
        for k in range(z - (nz > 1), z + (nz > 1) + 1):
            base = ((i - laps * nx) * nz + k - ((k >= nz) - (k < 0)) * nz) * ny
            _append(c, starts[base + max(begin, 0)], starts[base + min(end, ny)])
            if begin < 0 or end > ny:  # the cells at the column's other end
                start, stop = (ny + begin, ny) if begin < 0 else (0, end - ny)
                _append(c, starts[base + start], starts[base + stop])
    return 0


def sort_listed(address: int) -> int:
    """Put a shortlist in the order of the state, in which plain Python meets them.

    Each marks its index in a bitmap, and that word of the bitmap in a second, small one.
    """
    c = context_at(address)
    others = context_at(c.others)
    n_words = others.stride // 64 + 1
    words = array_at(c.marks, (n_words,), np.uint64)
    summary = array_at(c.marks + 8 * n_words, (n_words // 64 + 1,), np.uint64)
    places = indices_at(c.marks + 16 * n_words, others)
    order, candidates = indices_at(others.cell_order, others), indices_at(c.listed, others)
    one, count = np.uint64(1), 0
    for k in range(c.n_listed):
        index = np.uint64(order[candidates[k]])
        word = index >> np.uint64(6)
        places[index] = candidates[k]
        words[word] |= one << (index & np.uint64(63))
        summary[word >> np.uint64(6)] |= one << (word & np.uint64(63))
    for group in range(len(summary)):
        while summary[group]:
            used = 64 * group + np.int64(trailing_zeros(summary[group]))
            summary[group] &= summary[group] - one
            bits, words[used] = words[used], 0
            while bits:
                candidates[count] = places[64 * used + np.int64(trailing_zeros(bits))]
                bits, count = bits & (bits - one), count + 1
    return 0
