"""The ants' compiled rules (Eqs. 2.17 to 2.21).

Pheromone evaporates at a constant rate, so no tick sweeps the grid. A layer stores *levels* above
a *ground* that rises by the evaporation at each tick, and a cell's concentration is whatever
stands above the ground. Raising the ground by the cap wipes a layer clean.

Each stage of a tick is its own loop over the ants, so that the arithmetic is vectorised.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mesa_rc.checks import Array
from mesa_rc.compiled import inlined, kernel, rotate

CELL = 5.0
CAP = 255.0
ARRIVAL_RADIUS = 24.0
# In the ant's own frame: where the front and side sensors sit, and Eq. 2.18 for a side.
FRONT, SIDE_AHEAD, SIDE_ACROSS = 20.0, 18.0, 8.0
TURN_AHEAD, TURN_ACROSS = 0.33, 0.67
X, Y, VX, VY = range(4)


class Ants(NamedTuple):
    position: Array  # (n, 2)
    velocity: Array  # (n, 2)
    carrying: NDArray[np.bool_]
    food_factor: Array
    nest_factor: Array
    trail: Array  # (n, cells): levels of the private exploration pheromone
    ground: Array  # (n,)
    forage: Array  # (cells,): levels of the shared forage pheromone
    forage_ground: Array  # (1,)


@inlined
def exact(amount: float) -> float:
    """Round to a multiple of 2^-16. Sums are then exact, whatever the ground has risen to."""
    return np.floor(amount * 65536 + 0.5) / 65536


@inlined
def cell_of(x: float, y: float, nx: float, ny: float) -> np.uint32:
    i = np.floor(min(max(x * (1 / CELL), 0.0), nx - 1))
    j = np.floor(min(max(y * (1 / CELL), 0.0), ny - 1))
    return np.uint32(np.int32(i * ny + j))


@inlined
def unit(x: float, y: float) -> tuple[float, float]:
    """Normalise a vector; a zero vector stays zero."""
    scale = 1 / math.sqrt(x * x + y * y + 1e-300)
    return x * scale, y * scale


@inlined
def follow(front: float, left: float, right: float) -> tuple[float, float]:
    """Eq. 2.18: the way to the strongest of the three sensors, in the ant's own frame.

    The front wins a tie, and a tie between the sides is no reason to turn.
    """
    side = max(left, right)
    turning = (side > front) & (side > 0) & (left != right)
    ahead = TURN_AHEAD if turning else 1.0 if max(front, side) > 0 else 0.0
    across = (TURN_ACROSS if left > right else -TURN_ACROSS) if turning else 0.0
    return ahead, across


@inlined
def lay(level: float, ground: float, amount: float) -> float:
    return min(max(level, ground) + amount, ground + CAP)


@kernel
def food_positions(u: Array, p: Any, food: Array) -> None:
    """Put food at the input's angle from the nest. Ants take the input's columns in turn."""
    for column in range(len(u)):
        food[X, column :: len(u)] = p.width / 2 + p.food_distance * math.cos(u[column])
        food[Y, column :: len(u)] = p.height / 2 + p.food_distance * math.sin(u[column])


@inlined
def locate(state: Array, p: Any, facing: Array, cells: NDArray[np.uint32]) -> None:
    """Find the cells under each ant's three sensors, and under the ant."""
    nx, ny = np.ceil(p.width / CELL), np.ceil(p.height / CELL)
    for a in range(state.shape[1]):
        facing[X, a], facing[Y, a] = unit(state[VX, a] + 1e-100, state[VY, a])  # at rest: angle 0
    for k, (ahead, across) in enumerate(
        ((FRONT, 0.0), (SIDE_AHEAD, SIDE_ACROSS), (SIDE_AHEAD, -SIDE_ACROSS), (0.0, 0.0))
    ):
        for a in range(state.shape[1]):
            x = state[X, a] + ahead * facing[X, a] - across * facing[Y, a]
            y = state[Y, a] + ahead * facing[Y, a] + across * facing[X, a]
            cells[k, a] = cell_of(x, y, nx, ny)


@inlined
def smell_and_lay(ants: Ants, p: Any, cells: NDArray[np.uint32], smelt: Array) -> None:
    """All ants read their sensors; then each marks its cell, and the pheromones evaporate."""
    forage, trail, ground = ants.forage, ants.trail, ants.forage_ground[0]
    exploration_deposit, forage_deposit = exact(p.exploration_deposit), exact(p.forage_deposit)
    exploration_evaporation = exact(p.exploration_evaporation)
    for a in range(len(trail)):
        for k in range(3):
            smelt[k, a] = forage[cells[k, a]] - ground
    for a in range(len(trail)):
        here, own = cells[3, a], ants.ground[a]
        if ants.carrying[a]:
            for k in range(3):
                smelt[3 + k, a] = trail[a, cells[k, a]] - own
            forage[here] = lay(forage[here], ground, forage_deposit)
        else:
            for k in range(3):
                smelt[3 + k, a] = 0
            trail[a, here] = lay(trail[a, here], own, exploration_deposit)
        ants.ground[a] = own + exploration_evaporation
    ants.forage_ground[0] = ground + exact(p.forage_evaporation)


@inlined
def steer(state: Array, p: Any, goal: Array, facing: Array, smelt: Array) -> None:
    """Eqs. 2.19 and 2.21: the normalised sum of the pulls of the goal and of the pheromones."""
    k_fp, k_ep, speed = p.forage_factor, p.exploration_factor, p.walking_speed
    for a in range(state.shape[1]):
        ahead_f, across_f = follow(smelt[0, a], smelt[1, a], smelt[2, a])
        ahead_e, across_e = follow(smelt[3, a], smelt[4, a], smelt[5, a])
        smelt[0, a] = k_fp * ahead_f + k_ep * ahead_e
        smelt[1, a] = k_fp * across_f + k_ep * across_e
    for a in range(state.shape[1]):
        x, y = unit(goal[X, a] - state[X, a], goal[Y, a] - state[Y, a])  # Eqs. 2.17 and 2.20
        x = goal[2, a] * x + smelt[0, a] * facing[X, a] - smelt[1, a] * facing[Y, a]
        y = goal[2, a] * y + smelt[0, a] * facing[Y, a] + smelt[1, a] * facing[X, a]
        x, y = unit(x, y)
        state[VX, a], state[VY, a] = speed * x, speed * y


@inlined
def aim(ants: Ants, a: int, p: Any, food: Array, goal: Array) -> None:
    """Set an ant's goal, and the factor of its pull, for the phase that it is in."""
    if ants.carrying[a]:
        goal[X, a], goal[Y, a], goal[2, a] = p.width / 2, p.height / 2, ants.nest_factor[a]
    else:
        goal[X, a], goal[Y, a], goal[2, a] = food[X, a], food[Y, a], ants.food_factor[a]


@inlined
def walk(ants: Ants, state: Array, p: Any, food: Array, goal: Array) -> None:
    """Move within the walls. An ant that arrives turns round and changes its phase."""
    width, height, arrivals = p.width, p.height, 0
    for a in range(state.shape[1]):
        state[X, a] = min(max(state[X, a] + state[VX, a], 0.0), width)
        state[Y, a] = min(max(state[Y, a] + state[VY, a], 0.0), height)
    for a in range(state.shape[1]):
        arrivals += has_arrived(state, goal, a)
    for a in range(state.shape[1] if arrivals else 0):
        if has_arrived(state, goal, a):
            if ants.carrying[a]:
                ants.ground[a] += CAP  # its trail is spent
            ants.carrying[a] = not ants.carrying[a]
            state[VX, a], state[VY, a] = -state[VX, a], -state[VY, a]
            aim(ants, a, p, food, goal)


@inlined
def has_arrived(state: Array, goal: Array, a: int) -> bool:
    x, y = goal[X, a] - state[X, a], goal[Y, a] - state[Y, a]
    return x * x + y * y < ARRIVAL_RADIUS**2


@kernel
def forage(
    ants: Ants, p: Any, inputs: Array, ticks: int, sample: int, noise: Array, out: Array
) -> None:
    """See `Population.rule`."""
    n = len(ants.position)
    state = np.empty((4, n))
    for a in range(n):
        state[X, a], state[Y, a] = ants.position[a, 0], ants.position[a, 1]
        state[VX, a], state[VY, a] = ants.velocity[a, 0], ants.velocity[a, 1]
    food, goal, facing = np.empty((2, n)), np.empty((3, n)), np.empty((2, n))
    cells, smelt = np.empty((4, n), np.uint32), np.empty((6, n))
    for t in range(len(inputs)):
        food_positions(inputs[t], p, food)
        for a in range(n):
            aim(ants, a, p, food, goal)
        for tick in range(ticks):
            locate(state, p, facing, cells)
            smell_and_lay(ants, p, cells, smelt)
            steer(state, p, goal, facing, smelt)
            for a in range(n if noise.size else 0):
                state[VX, a], state[VY, a] = rotate(state[VX, a], state[VY, a], noise[t, tick, a])
            walk(ants, state, p, food, goal)
            for a in range(n if tick + 1 == sample else 0):
                for k in range(4):
                    out[k, t, a] = state[k, a]
    for a in range(n):
        ants.position[a, 0], ants.position[a, 1] = state[X, a], state[Y, a]
        ants.velocity[a, 0], ants.velocity[a, 1] = state[VX, a], state[VY, a]
