"""A cell list, with which an agent finds its neighbours without looking at the whole swarm."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mesa_rc.checks import Array
from mesa_rc.compiled import inlined, kernel

type Singles = NDArray[np.float32]

LANES = 16  # lists are padded to a whole number of vectors
FAR = 1e15  # where the padding sits


class Grid(NamedTuple):
    """Cell (i, j) holds the agents `order[start[c]:start[c + 1]]`, where c = i * ny + j."""

    nx: int
    ny: int
    reach: float
    start: NDArray[np.int64]
    order: NDArray[np.uint32]


@kernel
def new_grid(nx: int, ny: int, reach: float, n_agents: int) -> Grid:
    """Start with every agent in the first cell, so that a grid of one cell needs no sorting."""
    start = np.full(nx * ny + 2, n_agents)
    start[0] = 0
    return Grid(nx, ny, reach, start, np.arange(n_agents).astype(np.uint32))


@inlined
def members(grid: Grid, cell: int) -> range:
    """Unsigned indices spare Numba its test for negative ones."""
    return range(np.uint64(grid.start[cell]), np.uint64(grid.start[cell + 1]))


@inlined
def cell_of(x: float, y: float, grid: Grid, p: Any) -> int:
    i, j = int(x * (grid.nx / p.width)), int(y * (grid.ny / p.height))
    return max(min(i, grid.nx - 1), 0) * grid.ny + max(min(j, grid.ny - 1), 0)


@kernel
def sort_into_cells(position: Array, grid: Grid, p: Any) -> None:
    """A counting sort, over an area of `p.width` by `p.height`."""
    start = grid.start
    start[:] = 0
    for b in range(len(position)):
        start[cell_of(position[b, 0], position[b, 1], grid, p) + 2] += 1
    for c in range(2, len(start)):
        start[c] += start[c - 1]
    for b in range(len(position)):
        c = cell_of(position[b, 0], position[b, 1], grid, p) + 1
        grid.order[start[c]] = b
        start[c] += 1


@inlined
def padded(seen: Singles, count: int) -> int:
    """Fill a list of x, y, vx and vy to a whole number of vectors, and return its length."""
    while count % LANES:
        seen[0, count], seen[1, count], seen[2, count], seen[3, count] = FAR, FAR, 0, 0
        count += 1
    return count
