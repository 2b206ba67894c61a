"""Neighbour search by cells, so that an agent's cost does not grow with the swarm.

Cells are at least as wide as the largest radius that a rule has asked for, the `reach`. The agents
are sorted by cell, column after column, and step in *blocks* that follow each other in a column.
A block's *candidates*, those in the cells around it, are then a few runs of the sorted agents.
Where edges do not join, the grid repeats like tiles: far agents that share a cell are merely out of
each other's range.
"""

import math

import numpy as np
from numpy.typing import NDArray

from mesa_rc.checks import Array
from mesa_rc.compiled import part
from mesa_rc.swarms.engine.edges import FLIPPED, TORUS
from mesa_rc.swarms.engine.memory import copy_vector
from mesa_rc.swarms.engine.state import LANES, ORDER, RANK, SIGN, X, Y, whole_vectors

#: Row BY_CELL lists the agents, and cell k has those from place [START, k] to [START, k + 1].
#: Row CELL gives each agent's cell.
type Cells = NDArray[np.uint32]
BY_CELL, START, CELL = range(3)

#: Sorting and gathering cost each agent about as much as this many candidates do.
COST_OF_CELLS = 32


@part
def _bounds(values: NDArray[np.floating], n: int) -> tuple[float, float]:
    low = high = values[0]
    for a in range(n):
        low, high = min(low, values[a]), max(high, values[a])
    return low, high


@part
def _may_wrap(c: np.record, wide: float, high: float) -> bool:
    """Whether two agents of a group of this extent could see each other across an edge."""
    across = wide > max(c.width - c.reach, c.width / 2)
    return bool(across or high > max(c.height - c.reach, c.height / 2))


@part
def choose_grid(c: np.record, state: Array) -> tuple[float, float]:
    """Set `c.nx` by `c.ny` cells, at most one for each agent, and give the grid's size."""
    (left, right), (bottom, top) = _bounds(state[X], c.n), _bounds(state[Y], c.n)
    width, height, side = c.width, c.height, max(c.reach, 1e-9)
    wide, high = right - left, top - bottom
    c.outside = min(left, bottom) < 0 or right > width or top > height
    c.wraps = _may_wrap(c, wide, high)
    share_in_sight = min(3 * side / wide, 1) * min(3 * side / high, 1)
    if not c.interact or c.n * (1 - share_in_sight) < COST_OF_CELLS * (2 if c.singles else 1):
        return width, height
    if c.edges >= TORUS:
        side = max(side, math.sqrt(width * height / c.n), max(width, height) / c.n)
        nx, ny = int(width / side), int(height / side)
    else:
        side *= 1.001  # for rounding
        across, up = wide / side + 3, high / side + 3  # with an empty cell between the tiles
        nx = int(min(across, c.n / min(up, math.sqrt(c.n))))
        ny = int(min(up, c.n / nx))
        width, height = side * nx, side * ny
    c.nx = nx if nx >= 3 else 1  # of two, each would be its own neighbour
    c.ny = ny if ny >= 3 and (nx >= 3 or c.edges != FLIPPED) else 1
    return width, height


@part
def _place(position: float, size: float, n_cells: int) -> int:
    share = position * (1 / size)
    place = (share - np.floor(share)) * n_cells
    return np.int32(place if 0 <= place < n_cells else 0.0)  # type: ignore[return-value]


@part
def sort_into_cells(
    c: np.record,
    size: tuple[float, float],
    state: Array,
    rows: NDArray[np.bool_],
    cells: Cells,
    out: Array,
) -> None:
    """Sort the agents by counting, and copy some rows of the state in that order."""
    order, start, own, x, y = cells[BY_CELL], cells[START], cells[CELL], state[X], state[Y]
    n, nx, ny = c.n, c.nx, c.ny
    for cell in range(nx * ny + 2):
        start[cell] = 0
    for a in range(whole_vectors(n)):
        own[a] = _place(x[a], size[0], nx) * ny + _place(y[a], size[1], ny)
    counts, places = start[2:], start[1:]
    for a in range(n):
        counts[own[a]] += 1
    total = 0
    for cell in range(nx * ny):
        total += counts[cell]
        counts[cell] = total
    for a in range(n):
        order[places[own[a]]] = a
        places[own[a]] += 1
    for row in range(len(rows)):
        for k in range(n if rows[row] else 0):
            out[row, k] = state[row, order[k]]


@part
def _runs(
    c: np.record, start: NDArray[np.uint32], column: int, low: int, high: int
) -> tuple[tuple[int, int], ...]:
    """Find the two runs of agents in a column from row `low` up to `high`, which may wrap."""
    ny, across = c.ny, (column >= c.nx) - (column < 0)
    if across and c.nx == 1:
        return (0, 0), (0, 0)
    if across and c.edges == FLIPPED:
        low, high = ny - high, ny - low
    if high - low >= ny:
        low, high = 0, ny
    cells = start[(column - across * c.nx) * ny :]
    beyond = (ny - 1, ny) if low < 0 else (0, max(high - ny, 0))
    main = int(cells[max(low, 0)]), int(cells[min(high, ny)])
    return main, (int(cells[beyond[0]]), int(cells[beyond[1]]))


@part
def gather(
    c: np.record,
    ordered: Array,
    rows: NDArray[np.bool_],
    cells: Cells,
    first: int,
    last: int,
    seen: Array,
) -> None:
    """Copy some rows of the candidates of a block, the sorted agents from `first` to `last`."""
    start, ny = cells[START], c.ny
    column, low = divmod(np.int64(cells[CELL, cells[BY_CELL, first]]), ny)
    low, high = low - 1, cells[CELL, cells[BY_CELL, last - 1]] - column * ny + 2
    own = _runs(c, start, column, low, high)
    runs = own + _runs(c, start, column - 1, low, high) + _runs(c, start, column + 1, low, high)
    c.shift = own[0][0]
    c.first, c.last = first - c.shift, last - c.shift
    c.wraps = c.outside or column == 0 or column == c.nx - 1 or low < 0 or high > ny
    for row in range(len(rows)):  # what a vector copies past the end is overwritten, or unused
        if rows[row]:
            count, source, target = 0, ordered[row].ctypes.data, seen[row].ctypes.data
            for begin, end in runs:
                for k in range(begin, end, LANES // 2):
                    copy_vector(source, k, target, count + k - begin)
                count += end - begin
            c.count = count
    pad(seen, c.count)


@part
def pad(seen: Array, count: int) -> None:
    """Fill the last vector with candidates that are never in range."""
    for k in range(count, whole_vectors(count)):
        seen[X, k] = np.nan


@part
def copy_as_singles(
    c: np.record, rows: NDArray[np.bool_], seen: Array, origin: int, singles: NDArray[np.float32]
) -> None:
    """Copy some rows, and after all rows add x and y as seen from one agent, and a sign.

    Such offsets lose few digits, and keep a group together that straddles an edge. The sign is
    -1 for an agent beyond a flipped edge, whose own y runs the other way.
    """
    n, x, y = whole_vectors(c.count), singles[len(rows) + X], singles[len(rows) + Y]
    for row in range(len(rows)):
        for k in range(n if rows[row] else 0):
            singles[row, k] = seen[row, k]
    x0, y0, width, height, signs = (
        seen[X, origin],
        seen[Y, origin],
        c.width,
        c.height,
        singles[len(rows) + SIGN],
    )
    joins, flips, c.origin_y = 1.0 * c.wraps * (c.edges >= TORUS), c.edges == FLIPPED, y0
    for k in range(n):
        crossings = joins * np.rint((seen[X, k] - x0) * (1 / width))
        mirrored = flips & (crossings != 2 * np.floor(0.5 * crossings))
        dy = (height - seen[Y, k] if mirrored else seen[Y, k]) - y0
        x[k] = seen[X, k] - x0 - crossings * width
        y[k] = dy - joins * np.rint(dy * (1 / height)) * height
        signs[k] = -1.0 if mirrored else 1.0
    c.singles_wrap = False
    if c.wraps:
        (left, right), (bottom, top) = _bounds(x, c.count), _bounds(y, c.count)
        c.singles_wrap = _may_wrap(c, right - left, top - bottom)


@part
def sort_front_to_back(state: Array, n: int) -> None:
    """An insertion sort, since overtaking is rare. Of two abreast, the earlier is ahead."""
    x, order, moved = state[X], state[ORDER], False
    for rank in range(1, n):
        agent, place = order[rank], rank
        while place > 0:
            before = order[np.uint64(place - 1)]
            lead = x[np.uint32(agent)] - x[np.uint32(before)]
            if not (lead > 0 or (lead == 0 and agent < before)):
                break
            order[place], order[place - 1], moved = before, agent, True
            place -= 1
    for rank in range(n if moved else 0):
        state[RANK, np.uint32(order[rank])] = rank
