"""What a tick does to a field, such as a pheromone: a value in each cell of a grid.

Evaporation is at a constant rate, so it needs no sweep of the grid. A layer stores *levels* above a
*ground* that rises by the evaporation at each tick, and a cell's value is whatever stands above the
ground. Raising the ground by the cap wipes a layer clean. Diffusion and decay do sweep the grid.

Among undriven neighbours, each agent has its own layer of a shared field. That gets the agent's own
marks, and those of the twin's other agents. The two contexts are each other's `partner`. The twin
runs each stage second, so it brings the fields of both up to date.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from mesa_rc.checks import Array
from mesa_rc.compiled import formula, part
from mesa_rc.engine.runtime.cells import trailing_zeros
from mesa_rc.engine.runtime.context import (
    AFTER_PYTHON,
    Record,
    array_at,
    context_at,
    field_of,
    indices_at,
    matrix_at,
    space_of,
    stage_of,
)
from mesa_rc.engine.runtime.space import Space, clamp, joins, shift
from mesa_rc.engine.runtime.state import ID, STEP, X, Y, padded


@formula
def cell_at(space: Space, x: Any, y: Any, per_length: Any, nx: Any, ny: Any) -> Any:
    """Number the cell at a point, as a float; beyond a wall, the nearest cell."""
    if joins(space[0]):
        x, y, _ = shift(space, (x, y, 0.0))
    i, j = clamp(x * per_length, nx - 1.0), clamp(y * per_length, ny - 1.0)
    return np.floor(i) * ny + np.floor(j)


@part
def _rounded(amount: float, resolution: float, per_resolution: float) -> float:
    return np.floor(amount * per_resolution + 0.5) * resolution


@formula
def layers_of(c: Record, f: Record) -> tuple[Array, Array]:
    """View the levels and the ground of each layer."""
    n_layers = c.n if f.private else 1
    levels = array_at(f.levels, (n_layers, f.layer_size), np.float64)
    return levels, array_at(f.ground, (n_layers,), np.float64)


@formula
def _raised(level: float, amount: float, floor: float, cap: float) -> float:
    return min(max(level, floor) + amount, floor + cap)


@part
def _pass_on(twin: Record, f: Record) -> None:
    """Lay each of a twin's agents' marks on the layers of all driven agents but its own double."""
    marks, cells = matrix_at(twin.state, twin), indices_at(twin.agent_cells, twin)
    c = context_at(f.partner)
    state, (levels, ground) = matrix_at(c.state, c), layers_of(c, field_of(c, f.number))
    for other in range(twin.n):
        amount, cell, unique_id = marks[f.row, other], cells[other], marks[ID, other]
        for a in range(c.n if amount != 0 else 0):
            if state[ID, a] != unique_id:
                levels[a, cell] = _raised(levels[a, cell], amount, ground[a], f.cap)
        for a in range(c.n if marks[f.row + 1, other] != 0 else 0):
            state[f.row + 1, a] += state[ID, a] != unique_id
    c.work += c.n * twin.n


@part
def _locate(c: Record, f: Record) -> None:
    """Find the cell under each agent."""
    state, cells, space = matrix_at(c.state, c), indices_at(c.agent_cells, c), space_of(c)
    x, y, nx, ny, per_length = state[X], state[Y], 1.0 * f.nx, 1.0 * f.ny, f.per_length
    for a in range(padded(c.n)):
        cells[a] = np.int32(cell_at(space, x[a], y[a], per_length, nx, ny))


@part
def _nonzero(values: Array, first: int, n: int) -> np.uint64:
    """A bit for each value from `first` on that is not 0, for up to 64 of all n."""
    bits, count = np.uint64(0), min(n - first, 64)
    for k in range(padded(count)):
        bits |= np.uint64((values[np.uint64(first + k)] != 0) & (k < count)) << np.uint64(k)
    return bits


@part
def _deposit(c: Record, f: Record) -> None:
    """Add what the agents have left in the state to the cells under them."""
    amounts, (levels, ground) = matrix_at(c.state, c)[f.row], layers_of(c, f)
    private, cells, resolution = np.uint64(f.private), indices_at(c.agent_cells, c), f.resolution
    n, cap, per_resolution = c.n, f.cap, f.per_resolution
    for a in range(padded(n) if resolution else 0):
        amounts[a] = _rounded(amounts[a], resolution, per_resolution)
    if f.partner and not f.private:
        _pass_on(c, f)
    for first in range(0, n, 64):
        bits = _nonzero(amounts, first, n)
        while bits:  # a branch for each agent would be mispredicted
            a, bits = np.uint64(first) + trailing_zeros(bits), bits & (bits - np.uint64(1))
            layer, cell = a * private, cells[a]
            levels[layer, cell] = _raised(levels[layer, cell], amounts[a], ground[layer], cap)
            amounts[a] = 0.0


@part
def _clear(c: Record, f: Record) -> None:
    wishes, n_wishes, (levels, ground) = matrix_at(c.state, c)[f.row + 1], 0, layers_of(c, f)
    for a in range(padded(c.n)):
        n_wishes += wishes[a] != 0
    for a in range(c.n if n_wishes else 0):
        if wishes[a] != 0:
            layer, wishes[a] = a * f.private, 0.0
            if f.cap < 2**32 * f.resolution:  # the ground can then rise by the cap without a loss
                ground[layer] += f.cap
            else:
                for cell in range(f.nx * f.ny):
                    levels[layer, cell] = 0.0


@part
def _spread(c: Record, f: Record, levels: Array, floor: float) -> None:
    """Let a layer diffuse to the eight cells around each, and decay. Its ground becomes 0.

    The values are copied into a grid with a border, which shows what lies beyond each edge: the
    far side or, at a wall, the cells along it. So diffusion loses nothing.
    """
    nx, ny = f.nx, f.ny
    grid = array_at(f.bordered, (nx + 2, ny + 2), np.float64)
    in_cells = c.edges, (1.0 * nx, 1.0 * ny, 1.0), (1 / nx, 1 / ny, 1.0)
    for i in range(nx + 2):
        is_border = i == 0 or i == nx + 1
        for j in range(0, ny + 2, 1 if is_border else ny + 1):
            cell = int(cell_at(in_cells, i - 0.5, j - 0.5, 1.0, 1.0 * nx, 1.0 * ny))
            grid[i, j] = max(levels[cell] - floor, 0.0)
        inner, source = grid[i, 1:], levels[max(i - 1, 0) * ny :]
        for j in range(0 if is_border else ny):
            inner[j] = max(source[j] - floor, 0.0)
    given = (1 - f.decay) * f.diffusion / 8
    kept = (1 - f.decay) * (1 - f.diffusion)
    for i in range(nx):
        left, middle, right, out = grid[i], grid[i + 1], grid[i + 2], levels[i * ny :]
        for j in range(ny):
            around = left[j] + left[j + 1] + left[j + 2] + middle[j] + middle[j + 2]
            around += right[j] + right[j + 1] + right[j + 2]
            value = kept * middle[j + 1] + given * around
            out[j] = value if value > 1e-200 else 0.0  # subnormal numbers are very slow


@part
def _fade(c: Record, f: Record) -> None:
    levels, ground = layers_of(c, f)
    for layer in range(len(ground) if f.diffusion or f.decay else 0):
        _spread(c, f, levels[layer], ground[layer])
        ground[layer] = 0.0
    rate = f.evaporation
    rate = _rounded(rate, f.resolution, f.per_resolution) if f.resolution else rate
    for layer in range(len(ground)):
        ground[layer] += rate


@part
def _update(c: Record, f: Record, written: NDArray[np.bool_]) -> None:
    """After a stage, wipe the layers that it has asked to clear and, after `step`, fade all."""
    if f.partner and f.private:
        return
    for k in range(1 + (f.partner != 0)):
        owner = context_at(f.partner if k else c.address)
        if k or written[f.row + 1]:
            _clear(owner, field_of(owner, f.number))
        if c.stage == STEP:
            _fade(owner, field_of(owner, f.number))


def update_fields(address: int) -> int:
    c = context_at(address)
    rows = c.all_rows if c.phase == AFTER_PYTHON else stage_of(c).writes
    written, located_for = array_at(rows, (c.n_rows,), np.bool_), 0.0
    for number in range(c.n_fields):
        f = field_of(c, number)
        if written[f.row] or (f.partner and written[f.row + 1]):
            if f.per_length != located_for:
                _locate(c, f)
            located_for = f.per_length
            _deposit(c, f)
        _update(c, f, written)
        c.work += f.nx * f.ny * (c.n if f.private else 1) if f.diffusion or f.decay else 0
    return 0
