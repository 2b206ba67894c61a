"""The compiled loop over ticks. It is the same for all swarms, and calls a rule by its address.

In a stage, a rule reads the `state` and writes to `after`. Only when all agents have succeeded is
that copied back, so a stage can be run again: with wider cells, or in Python to explain an error.
"""

import numpy as np
from numpy.typing import NDArray

from mesa_rc.checks import LARGEST_VALUE, Array
from mesa_rc.compiled import bare, part
from mesa_rc.swarms.engine import fields
from mesa_rc.swarms.engine.cells import (
    BY_CELL,
    CELL,
    START,
    Cells,
    choose_grid,
    copy_as_singles,
    gather,
    pad,
    sort_front_to_back,
    sort_into_cells,
)
from mesa_rc.swarms.engine.edges import inside
from mesa_rc.swarms.engine.memory import call, floats_at, singles_at
from mesa_rc.swarms.engine.state import (
    ADVANCE,
    LANES,
    ON_INPUT,
    ORDER,
    STEP,
    VX,
    VY,
    X,
    Y,
    whole_vectors,
)
from mesa_rc.swarms.engine.trigonometry import sine_and_cosine

#: Which rows of the state a stage needs of the candidates, and which it writes: (2, rows).
type Uses = NDArray[np.bool_]
READS, WRITES = range(2)
DONE, BAD_STATE = -1, -2  # what `run` returns, if not the stage that failed


@part
def prepare(c: np.record, uses: Uses, state: Array, cells: Cells, ordered: Array) -> None:
    """Sort the agents in the ways that a stage needs."""
    c.nx = c.ny = 1
    c.asked = 0.0
    if uses[READS, ORDER]:
        sort_front_to_back(state, c.n)
    if uses[READS, X]:
        pad(state, c.n)
        size = choose_grid(c, state)
        if c.nx * c.ny > 1:
            sort_into_cells(c, size, state, uses[READS], cells, ordered)


@part
def visit(
    c: np.record,
    rule: int,
    uses: Uses,
    state: Array,
    cells: Cells,
    ordered: Array,
    seen: Array,
    share: int,
    n_shares: int,
) -> bool:
    """Apply a rule to one of several equal shares of the agents, and tell whether it succeeded."""
    if c.nx * c.ny == 1:
        c.first = whole_vectors(c.n * share // n_shares)
        c.last = min(whole_vectors(c.n * (share + 1) // n_shares), c.n)
        c.count, c.shift = c.n * c.interact, 0
        return _apply(c, rule, uses, state, 0)
    block, success = LANES if c.singles else LANES // 2, True
    for column in range(c.nx):
        begin, end = cells[START, column * c.ny], cells[START, (column + 1) * c.ny]
        for first in range(begin, end, block):
            if c.n * share <= first * n_shares < c.n * (share + 1):
                gather(c, ordered, uses[READS], cells, first, min(first + block, end), seen)
                success &= _apply(c, rule, uses, seen, c.first)
    return success


@part
def _apply(c: np.record, rule: int, uses: Uses, seen: Array, origin: int) -> bool:
    c.seen = seen.ctypes.data
    if uses[READS, X] and c.singles:
        singles = singles_at(c.singles, 2 * uses.shape[1], c.stride)
        copy_as_singles(c, uses[READS], seen, origin, singles)
    return call(rule, c.own_address) != 0


@part
def widen(c: np.record) -> bool:
    """If the rule looked further than was allowed for, widen the reach and tell it to run again."""
    c.reach = max(c.reach, c.asked)
    return c.asked > 0


@part
def commit(c: np.record, uses: Uses, state: Array, cells: Cells, after: Array) -> None:
    n, order, is_sorted = c.n, cells[BY_CELL], c.nx * c.ny > 1
    for row in range(len(state)):
        if uses[WRITES, row] and is_sorted:
            for k in range(n):
                state[row, order[k]] = after[row, k]
        elif uses[WRITES, row]:
            for a in range(whole_vectors(n)):
                state[row, a] = after[row, a]


@part
def move(c: np.record, state: Array, turns: Array) -> None:
    """Turn each agent by its noise, if there is any, and move it by its velocity."""
    for a in range(len(turns)):
        (sin, cos), x, y = sine_and_cosine(turns[a]), state[VX, a], state[VY, a]
        state[VX, a], state[VY, a] = x * cos - y * sin, x * sin + y * cos
    edges, width, height, time_step = c.edges, c.width, c.height, c.time_step
    xs, ys, vx, vy = state[X], state[Y], state[VX], state[VY]
    for a in range(whole_vectors(c.n)):
        xs[a], ys[a] = inside(
            xs[a] + time_step * vx[a], ys[a] + time_step * vy[a], edges, width, height
        )


@part
def is_finite(state: Array, n: int) -> bool:
    n_faults = 0
    for row in range(len(state)):
        for a in range(n):
            n_faults += not abs(state[row, a]) <= LARGEST_VALUE
    return n_faults == 0


@bare
def run(
    context: NDArray[np.void],
    field_table: NDArray[np.void],
    rules: NDArray[np.int64],
    uses: Uses,
    state: Array,
    after: Array,
    cells: Cells,
    ordered: Array,
    seen: Array,
    inputs: Array,
    ticks: tuple[int, int, int],
    noise: Array,
    out: Array,
) -> int:
    """Do the work of `Population.move`. Return DONE, BAD_STATE, or 3 t + the stage that failed."""
    c, (first, last, sample) = context[0], ticks
    if not is_finite(state, c.n):
        return BAD_STATE
    for t in range(len(inputs)):
        c.input, c.n_columns = inputs[t].ctypes.data, inputs.shape[1]
        for tick in range(first, last):
            c.tick = tick
            for stage in range(STEP if tick else ON_INPUT, ADVANCE + 1):
                used = uses[stage]
                while rules[stage]:
                    prepare(c, used, state, cells, ordered)
                    success = visit(c, rules[stage], used, state, cells, ordered, seen, 0, 1)
                    if not widen(c):
                        if not success:
                            return 3 * t + stage
                        commit(c, used, state, cells, after)
                        break
                for k in range(len(field_table)):
                    f = field_table[k]
                    levels = floats_at(f.levels, f.n_layers * f.nx * f.ny)
                    ground = floats_at(f.ground, f.n_layers)
                    fields.update(c, f, stage, used[WRITES], state, levels, ground, cells[CELL])
                if stage == STEP:
                    move(c, state, noise[t, tick - first])
            c.clock += 1
            for row in range(4 if tick + 1 == sample else 0):
                for a in range(c.n):
                    out[row, t, a] = state[row, a]
    return DONE
