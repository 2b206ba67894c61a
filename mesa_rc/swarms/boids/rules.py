"""The boids' compiled rules (Eqs. 2.9 to 2.16, and 3.2 to 3.5).

Each tick sorts the birds into cells. For each cell it gathers the birds in sight into a short
list, where those across an edge appear at their mirrored place. The loop over pairs thus needs
no branch and no wrapping, and the cost of a bird does not grow with the size of the flock.
"""

import functools
import math
import os
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np
from numba.extending import overload
from numpy.typing import NDArray

from mesa_rc.checks import Array
from mesa_rc.compiled import inlined, kernel, rotate, summing_kernel
from mesa_rc.swarms.cells import LANES, Grid, Singles, members, new_grid, padded, sort_into_cells
from mesa_rc.swarms.track import record

INPUT_GAIN = 2.0  # Eq. 3.2
ONE_CELL = 100  # fewer birds than this gain nothing from a grid


class Birds(NamedTuple):
    position: Array  # (n, 2)
    velocity: Array  # (n, 2); within `fly`, (2, n)
    senses_input: NDArray[np.bool_]


@kernel
def make_grid(n: int, p: Any) -> Grid:
    reach = max(p.separation_radius, p.alignment_radius, p.cohesion_radius)
    side = max(reach, math.sqrt(p.width * p.height * 16 / max(n, 1)))
    nx = ny = 1
    if n >= ONE_CELL:
        nx, ny = max(int(p.width / side), 1), max(int(p.height / side), 1)
    return new_grid(nx, ny, reach, n)


@inlined
def gather_in_sight(
    birds: Birds, grid: Grid, cell: int, p: Any, seen: Singles
) -> tuple[int, float, float]:
    """Fill `seen` with x, y, vx and vy of all birds that the cell's birds might see.

    Positions are relative to a point in the cell, so that single precision is enough. Returns
    the padded length of the list, and that point.
    """
    position, velocity, order = birds.position, birds.velocity, grid.order
    left, right, bottom, top = np.inf, -np.inf, np.inf, -np.inf
    for k in members(grid, cell):
        x, y = position[order[k], 0], position[order[k], 1]
        left, right, bottom, top = min(left, x), max(right, x), min(bottom, y), max(top, y)
    x0, y0 = (left + right) / 2, (bottom + top) / 2
    reach_x, reach_y = right - x0 + grid.reach, top - y0 + grid.reach
    count = 0
    for i in range(cell // grid.ny - 1, cell // grid.ny + 2):
        for j in range(cell % grid.ny - 1, cell % grid.ny + 2):
            across, over = (i >= grid.nx) - (i < 0), (j >= grid.ny) - (j < 0)
            column, row = i - across * grid.nx, j - over * grid.ny
            shift_x, shift_y, sign = across * p.width - x0, over * p.height - y0, 1.0
            if across:  # Eq. 3.5: beyond the left and right edges the sky is upside down
                row, shift_y, sign = grid.ny - 1 - row, shift_y + p.height, -1.0
            if grid.nx * grid.ny == 1 and (
                abs(x0 + shift_x) > 2 * reach_x - grid.reach
                or abs(sign * y0 + shift_y) > 2 * reach_y - grid.reach
            ):
                continue  # this whole image of the flock is out of sight
            other = column * grid.ny + row
            for k in members(grid, other):
                b = order[k]
                x, y = position[b, 0] + shift_x, sign * position[b, 1] + shift_y
                last = np.uint64(count)
                seen[0, last], seen[1, last] = x, y
                seen[2, last], seen[3, last] = velocity[0, b], velocity[1, b]
                count += (abs(x) <= reach_x) & (abs(y) <= reach_y)
    return padded(seen, count), x0, y0


@summing_kernel
def add_if(near: bool, n: Any, sum_x: Any, sum_y: Any, x: Any, y: Any) -> tuple[Any, Any, Any]:
    """Count a neighbour and add its vector, in a form that compiles to masks, not branches."""
    weight = np.float32(1) if near else np.float32(0)
    return n + weight, sum_x + weight * x, sum_y + weight * y


@summing_kernel
def sum_neighbours(
    birds: Birds, grid: Grid, p: Any, lists: Singles, sums: Singles, part: int
) -> None:
    """For each bird and rule, count the birds in range, and add their offsets or velocities."""
    separation = np.float32(p.separation_radius**2)
    alignment = np.float32(p.alignment_radius**2)
    cohesion = np.float32(p.cohesion_radius**2)
    seen, n_cells = lists[part], grid.nx * grid.ny
    for cell in range(n_cells * part // len(lists), n_cells * (part + 1) // len(lists)):
        if grid.start[cell] == grid.start[cell + 1]:
            continue
        count, x0, y0 = gather_in_sight(birds, grid, cell, p, seen)
        for k in members(grid, cell):
            b = grid.order[k]
            x, y = np.float32(birds.position[b, 0] - x0), np.float32(birds.position[b, 1] - y0)
            n_s = x_s = y_s = n_a = vx_a = vy_a = n_c = x_c = y_c = np.float32(0)
            for other in range(count // LANES * LANES):  # tells the compiler of the padding
                dx, dy = seen[0, other] - x, seen[1, other] - y
                vx, vy, distance = seen[2, other], seen[3, other], dx * dx + dy * dy
                n_s, x_s, y_s = add_if(distance < separation, n_s, x_s, y_s, dx, dy)
                n_a, vx_a, vy_a = add_if(distance < alignment, n_a, vx_a, vy_a, vx, vy)
                n_c, x_c, y_c = add_if(distance < cohesion, n_c, x_c, y_c, dx, dy)
            sums[0, b], sums[1, b], sums[2, b] = n_s, x_s, y_s
            sums[3, b], sums[4, b], sums[5, b] = n_a, vx_a, vy_a
            sums[6, b], sums[7, b], sums[8, b] = n_c, x_c, y_c


@inlined
def accelerate(velocity: Array, sums: Singles, force: Array, p: Any) -> None:
    """Eqs. 2.9 to 2.16. Each count includes the bird itself, which adds nothing to a difference."""
    k_sep, k_ali, k_coh = p.separation_factor, p.alignment_factor, p.cohesion_factor
    max_speed = p.max_speed
    for b in range(velocity.shape[1]):
        n_s, n_a, n_c = np.float64(sums[0, b]), np.float64(sums[3, b]), np.float64(sums[6, b])
        k_s = -k_sep / max(n_s - 1, 1.0)  # Eqs. 2.10 and 2.11
        k_a = min(k_ali, 1 / max(n_a - 1, 1.0))  # Eq. 2.12, with its gain capped
        k_c = k_coh / max(n_c - 1, 1.0)  # Eqs. 2.13 and 2.14
        vx, vy = velocity[0, b], velocity[1, b]
        vx += k_s * sums[1, b] + k_a * (sums[4, b] - n_a * vx) + k_c * sums[7, b] + force[0, b]
        vy += k_s * sums[2, b] + k_a * (sums[5, b] - n_a * vy) + k_c * sums[8, b] + force[1, b]
        cap = min(max_speed / math.sqrt(vx * vx + vy * vy), 1.0)  # Eq. 2.16
        velocity[0, b], velocity[1, b] = cap * vx, cap * vy


@inlined
def wrap(x: float, y: float, width: float, height: float) -> tuple[float, float]:
    """Bring a point back into the arena; the left and right edges flip it (Fig. 3.3)."""
    if not 0 <= x < width:
        crossings = np.floor(x / width)
        x, y = x - crossings * width, height - y if crossings % 2 else y
    if not 0 <= y < height:
        y -= np.floor(y / height) * height
    return x, y


@kernel
def input_force(senses_input: NDArray[np.bool_], u: Array, force: Array) -> None:
    """Eq. 3.2: a push at the input's angle. Input birds take the columns in turn."""
    for column in range(len(u)):
        x, y = INPUT_GAIN * math.cos(u[column]), INPUT_GAIN * math.sin(u[column])
        listener = 0
        for b in range(len(senses_input)):
            if senses_input[b]:
                if listener == column:
                    force[0, b], force[1, b] = x, y
                listener = listener + 1 if listener + 1 < len(u) else 0


@inlined
def move(position: Array, velocity: Array, p: Any, noise: Array, t: int, tick: int) -> None:
    for b in range(len(position) if noise.size else 0):
        velocity[0, b], velocity[1, b] = rotate(velocity[0, b], velocity[1, b], noise[t, tick, b])
    for b in range(len(position)):
        x, y = position[b, 0] + velocity[0, b], position[b, 1] + velocity[1, b]
        position[b, 0], position[b, 1] = wrap(x, y, p.width, p.height)


@inlined
def copy_transposed(source: Array, target: Array) -> None:
    """A plain loop, which compiles far faster than an array assignment."""
    for b in range(len(target)):
        target[b, 0], target[b, 1] = source[0, b], source[1, b]


def sum_in_threads(birds: Any, grid: Any, p: Any, seen: Any, sums: Any) -> None:
    """Share the cells among a thread for each list in `seen`. A bird's sums are the same in any."""
    work = functools.partial(sum_neighbours, birds, grid, p, seen, sums)
    others = _pool(os.getpid()).map(work, range(1, len(seen)))
    work(0)
    list(others)


@functools.cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One for each process, since a fork loses its threads."""
    return ThreadPoolExecutor()


@overload(sum_in_threads)
def _sum_in_compiled_code(birds: Any, grid: Any, p: Any, seen: Any, sums: Any) -> Any:
    def one_by_one(birds: Any, grid: Any, p: Any, seen: Any, sums: Any) -> None:
        for part in range(len(seen)):
            sum_neighbours(birds, grid, p, seen, sums, part)

    return one_by_one


def fly(
    birds: Birds,
    p: Any,
    threads: int,
    inputs: Array,
    ticks: int,
    sample: int,
    noise: Array,
    out: Array,
) -> None:
    """See `Population.rule`. All birds update at once.

    Called from Python, it uses threads, which pay in a large flock. Small ones take `fly_alone`.
    """
    n, position, velocity = len(birds.position), birds.position, birds.velocity.T.copy()
    flock, grid = Birds(position, velocity, birds.senses_input), make_grid(n, p)
    seen, sums = np.empty((threads, 4, 9 * n + LANES), np.float32), np.empty((9, n), np.float32)
    force = np.zeros((2, n))
    for t in range(len(inputs)):
        input_force(birds.senses_input, inputs[t], force)
        for tick in range(ticks):
            if grid.nx * grid.ny > 1:
                sort_into_cells(position, grid, p)
            sum_in_threads(flock, grid, p, seen, sums)
            accelerate(velocity, sums, force, p)
            move(position, velocity, p, noise, t, tick)
            if tick + 1 == sample:
                record(position, velocity.T, out, t)
    copy_transposed(velocity, birds.velocity)


fly_alone = kernel(fly)
