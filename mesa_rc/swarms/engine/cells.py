"""Neighbour search by cells, so that an agent's cost does not grow with the swarm.

Cells are at least as wide as the largest radius that a rule has asked for, the `reach`. An agent's
neighbours are then among the candidates in the nine cells around it. The open plane is covered by
repeating the grid like tiles: far agents that share a cell are merely out of each other's range.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mesa_rc.checks import Array
from mesa_rc.compiled import bare
from mesa_rc.swarms.engine.edges import FLIPPED, OPEN, TORUS
from mesa_rc.swarms.engine.state import INDEX, ORDER, RANK, X, Y, whole_vectors

#: Row 0 lists the agents by cell, and cell c has those from place [1, c] to place [1, c + 1].
#: Row 2 is scratch.
type Cells = NDArray[np.uint32]

AGENTS_A_CELL = 5  # with fewer, gathering the candidates costs more than it saves
GRID_FROM, TILES_FROM = 100, 512  # agents, in an arena and on the open plane


@bare
def _place(position: float, size: float, n_cells: int) -> int:
    share = position / size
    place = (share - np.floor(share)) * n_cells
    return int(place) if 0 <= place < n_cells else 0


@bare
def sort_into_cells(c: Any, state: Array, cells: Cells) -> None:
    """Choose the grid, `c.nx` by `c.ny`, and sort the agents into it by counting."""
    c.nx = c.ny = 1
    width, height, most = c.width, c.height, c.n / AGENTS_A_CELL
    if not (c.interact and c.n >= (TILES_FROM if c.edges == OPEN else GRID_FROM)):
        return
    if c.edges == OPEN:
        c.nx = c.ny = int(math.sqrt(3 * most)) if c.reach < 1e100 else 1
        width = height = max(1.5 * c.reach, 1e-9) * c.nx
    else:
        side = max(c.reach, math.sqrt(width * height / most), max(width, height) / most)
        nx, ny = int(width / side), int(height / side)
        c.nx = nx if nx > 3 else 1  # three cells would all be each other's neighbours
        c.ny = ny if ny > 3 and (nx > 3 or c.edges != FLIPPED) else 1
    order, start, own = cells[0], cells[1], cells[2]
    for cell in range(c.nx * c.ny + 2):
        start[cell] = 0
    for a in range(c.n):
        own[a] = _place(state[X, a], width, c.nx) * c.ny + _place(state[Y, a], height, c.ny)
        start[own[a] + 2] += 1
    for cell in range(2, c.nx * c.ny + 2):
        start[cell] += start[cell - 1]
    for a in range(c.n):
        order[start[own[a] + 1]] = a
        start[own[a] + 1] += 1


@bare
def gather(c: Any, state: Array, rows: Any, cells: Cells, cell: int, seen: Array) -> None:
    """Copy some rows of a cell's candidates to `seen`. Its own agents are `c.first` to `c.last`."""
    order, start, count = cells[0], cells[1], 0
    i, j, far_i, far_j = cell // c.ny, cell % c.ny, int(c.nx > 1), int(c.ny > 1)
    for column in range(i - far_i, i + far_i + 1):
        for row in range(j - far_j, j + far_j + 1):
            across, over = (column >= c.nx) - (column < 0), (row >= c.ny) - (row < 0)
            level = row - over * c.ny
            if across and c.edges == FLIPPED:
                level = c.ny - 1 - level
            other = (column - across * c.nx) * c.ny + level
            if other == cell:
                c.first, c.last = count, count + start[cell + 1] - start[cell]
            for k in range(start[other], start[other + 1]):
                seen[INDEX, np.uint64(count)] = order[k]
                count += 1
    c.count = count
    for row in range(len(rows)):
        for k in range(count if rows[row] and row != INDEX else 0):
            seen[row, k] = state[row, np.uint32(seen[INDEX, k])]
    pad(seen, count)


@bare
def pad(seen: Array, count: int) -> None:
    """Fill the last vector with candidates that are never in range."""
    for k in range(count, whole_vectors(count)):
        seen[X, k] = np.nan


@bare
def copy_as_singles(c: Any, rows: Any, seen: Array, first: int, singles: Any) -> None:
    """Positions are taken from one of the agents, so that they lose few digits."""
    c.origin_x, c.origin_y = seen[X, first], seen[Y, first]
    for row in range(len(rows)):
        origin = c.origin_x if row == X else c.origin_y if row == Y else 0.0
        for k in range(whole_vectors(c.count) if rows[row] else 0):
            singles[row, k] = seen[row, k] - origin


@bare
def may_wrap(c: Any, seen: Array) -> bool:
    """Whether the shortest way between two of the candidates might cross an edge."""
    far = 0
    for a in range(c.count if c.edges >= TORUS else 0):
        far += (abs(seen[X, a] - seen[X, 0]) > c.width / 4) | (
            abs(seen[Y, a] - seen[Y, 0]) > c.height / 4
        )
    return far > 0


@bare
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
