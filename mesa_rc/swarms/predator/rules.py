"""The prey's compiled rules (the thesis's section 2.3.2, after Lymburn et al. 2021).

As with the boids, each tick sorts the agents into cells and gathers a short list for each cell,
over which the loop on pairs has no branch. The plane has no edges, so the grid repeats like
tiles: far agents that share a cell are merely out of each other's range.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from mesa_rc.checks import Array
from mesa_rc.compiled import inlined, kernel, rotate, summing_kernel, tanh
from mesa_rc.swarms.cells import LANES, Grid, Singles, members, new_grid, padded, sort_into_cells
from mesa_rc.swarms.track import record

TIME_STEP = 0.02
ONE_CELL = 512  # fewer prey than this gain nothing from a grid
MAX_ACCELERATION, SOFTNESS = 200.0, 0.1  # acceleration is 200 tanh(0.1 F) in each component
TOUCHING = 1e-20  # a squared distance under this has no direction


class Tile(NamedTuple):
    width: float
    height: float


@inlined
def gather_around(position: Array, velocity: Array, grid: Grid, cell: int, seen: Singles) -> int:
    """Fill `seen` with x, y, vx and vy of the agents in and around a cell; return their number."""
    count, around = 0, int(grid.nx > 1)
    for i in range(cell // grid.ny - around, cell // grid.ny + around + 1):
        for j in range(cell % grid.ny - around, cell % grid.ny + around + 1):
            other = i % grid.nx * grid.ny + j % grid.ny
            for k in members(grid, other):
                a = grid.order[k]
                seen[0, count], seen[1, count] = position[a, 0], position[a, 1]
                seen[2, count], seen[3, count] = velocity[a, 0], velocity[a, 1]
                count += 1
    return padded(seen, count)


@summing_kernel
def social_forces(
    position: Array, velocity: Array, grid: Grid, p: Any, seen: Singles, force: Array
) -> None:
    """Repulsion, Σ (xi - xj) / d², and alignment, Σ (vj - vi), over the neighbours in range."""
    zero, one, touching = np.float32(0), np.float32(1), np.float32(TOUCHING)
    repulsion, alignment = np.float32(p.separation_radius**2), np.float32(p.alignment_radius**2)
    for cell in range(grid.nx * grid.ny):
        if grid.start[cell] == grid.start[cell + 1]:
            continue
        count = gather_around(position, velocity, grid, cell, seen)
        for k in members(grid, cell):
            a = grid.order[k]
            x, y = np.float32(position[a, 0]), np.float32(position[a, 1])
            vx, vy = np.float32(velocity[a, 0]), np.float32(velocity[a, 1])
            x_r = y_r = x_a = y_a = zero
            for other in range(count // LANES * LANES):
                dx, dy = x - seen[0, other], y - seen[1, other]
                distance = dx * dx + dy * dy
                w = (one if distance < repulsion else zero) / (distance + touching)
                x_r, y_r = x_r + w * dx, y_r + w * dy
                w = one if distance < alignment else zero
                x_a, y_a = x_a + w * (seen[2, other] - vx), y_a + w * (seen[3, other] - vy)
            force[0, a] = p.separation_factor * x_r + p.alignment_factor * x_a
            force[1, a] = p.separation_factor * y_r + p.alignment_factor * y_a


@inlined
def place_predator(u: Array, k: int, p: Any) -> tuple[float, float]:
    """Predator k is at columns 2k and 2k + 1; a last column on its own moves it along x.

    Several predators each start from a place of their own, so that the prey can tell them apart.
    """
    n = (len(u) + 1) // 2
    x, y = rotate(p.predator_radius if n > 1 else 0.0, 0.0, math.tau * k / n)
    return x + p.input_gain * u[2 * k], y + p.input_gain * (
        u[2 * k + 1] if 2 * k + 1 < len(u) else 0
    )


@kernel
def add_flight(position: Array, u: Array, p: Any, force: Array) -> None:
    """(x - xp) / d², from each predator in range."""
    for k in range((len(u) + 1) // 2):
        x, y = place_predator(u, k, p)
        for a in range(len(position)):
            dx, dy = position[a, 0] - x, position[a, 1] - y
            distance = dx * dx + dy * dy
            w = (p.predator_factor if distance < p.predator_radius**2 else 0) / (
                distance + TOUCHING
            )
            force[0, a] += w * dx
            force[1, a] += w * dy


@kernel
def accelerate(position: Array, velocity: Array, p: Any, force: Array) -> None:
    """Add homing, -x, and friction, -(|v| - s) v / |v|, and apply the saturated sum."""
    for a in range(len(position)):
        vx, vy = velocity[a, 0], velocity[a, 1]
        drag = p.friction * (1 - p.cruise_speed / math.sqrt(vx * vx + vy * vy + TOUCHING))
        force[0, a] -= p.homing_factor * position[a, 0] + drag * vx
        force[1, a] -= p.homing_factor * position[a, 1] + drag * vy
    components = force.reshape(-1)  # one flat loop, so that tanh is vectorised
    for i in range(len(components)):
        components[i] = TIME_STEP * MAX_ACCELERATION * tanh(SOFTNESS * components[i])
    for a in range(len(position)):
        velocity[a, 0] += force[0, a]
        velocity[a, 1] += force[1, a]


@kernel
def flee(
    position: Array,
    velocity: Array,
    p: Any,
    inputs: Array,
    ticks: int,
    sample: int,
    noise: Array,
    out: Array,
) -> None:
    """See `Population.rule`. All prey update at once, and the new velocity moves them."""
    n = len(position)
    cells = int(math.sqrt(n / 2)) if n >= ONE_CELL else 1
    reach = max(p.separation_radius, p.alignment_radius, 1e-6)
    tile = Tile(1.5 * reach * cells, 1.5 * reach * cells)
    grid = new_grid(cells, cells, reach, n)
    seen, force = np.empty((4, n + LANES), np.float32), np.empty((2, n))
    for t in range(len(inputs)):
        for tick in range(ticks):
            if cells > 1:
                sort_into_cells(position - tile.width * np.floor(position / tile.width), grid, tile)
            social_forces(position, velocity, grid, p, seen, force)
            add_flight(position, inputs[t], p, force)
            accelerate(position, velocity, p, force)
            for a in range(n):
                vx, vy = velocity[a, 0], velocity[a, 1]
                if noise.size:
                    vx, vy = velocity[a, 0], velocity[a, 1] = rotate(vx, vy, noise[t, tick, a])
                position[a, 0] += TIME_STEP * vx
                position[a, 1] += TIME_STEP * vy
            if tick + 1 == sample:
                record(position, velocity, out, t)
