"""The compiled loop over ticks. It is the same for all swarms, and calls a rule by its address.

In a stage, a rule reads the `state` and writes to `after`. Only when all agents have succeeded is
that copied back, so a stage can be run again: with wider cells, or in Python to explain an error.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from mesa_rc.checks import LARGEST_VALUE, Array
from mesa_rc.compiled import bare
from mesa_rc.swarms.engine import fields
from mesa_rc.swarms.engine.cells import (
    Cells,
    copy_as_singles,
    gather,
    may_wrap,
    pad,
    sort_front_to_back,
    sort_into_cells,
)
from mesa_rc.swarms.engine.edges import inside
from mesa_rc.swarms.engine.memory import call, floats_at, singles_at
from mesa_rc.swarms.engine.state import (
    ADVANCE,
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

#: Which rows of the state a stage reads of the neighbours, and which it writes: (2, rows).
type Uses = NDArray[np.bool_]
READS, WRITES = range(2)
DONE, BAD_STATE = -1, -2  # what `run` returns, if not the stage that failed


@bare
def prepare(c: Any, uses: Uses, state: Array, cells: Cells) -> None:
    """Sort the agents in the ways that a stage needs."""
    c.nx = c.ny = 1
    c.asked = 0.0
    if uses[READS, X]:
        pad(state, c.n)
        sort_into_cells(c, state, cells)
    if uses[READS, ORDER]:
        sort_front_to_back(state, c.n)


@bare
def visit(
    c: Any, rule: int, uses: Uses, state: Array, cells: Cells, seen: Array, part: int, n_parts: int
) -> bool:
    """Apply a rule to one of several equal parts of the agents, and tell whether it succeeded."""
    n_cells, success = c.nx * c.ny, True
    if n_cells == 1:
        c.first, c.last = c.n * part // n_parts, c.n * (part + 1) // n_parts
        c.count = c.n * c.interact
        return _apply(c, rule, uses, state, 0)
    for cell in range(n_cells * part // n_parts, n_cells * (part + 1) // n_parts):
        if cells[1, cell] < cells[1, cell + 1]:
            gather(c, state, uses[READS], cells, cell, seen)
            success &= _apply(c, rule, uses, seen, c.first)
    return success


@bare
def _apply(c: Any, rule: int, uses: Uses, seen: Array, origin: int) -> bool:
    c.seen = seen.ctypes.data
    if uses[READS, X]:
        c.wraps = may_wrap(c, seen)
        if c.singles:
            singles = singles_at(c.singles, uses.shape[1], c.stride)
            copy_as_singles(c, uses[READS], seen, origin, singles)
    return call(rule, c.own_address) != 0


@bare
def widen(c: Any) -> bool:
    """If the rule looked further than the cells reach, widen them and tell it to run again."""
    c.reach = max(c.reach, c.asked)
    return c.asked > 0 and c.nx * c.ny > 1


@bare
def commit(c: Any, uses: Uses, state: Array, after: Array) -> None:
    n = whole_vectors(c.n)
    for row in range(len(state)):
        for a in range(n if uses[WRITES, row] else 0):
            state[row, a] = after[row, a]


@bare
def move(c: Any, state: Array, turns: Array) -> None:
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


@bare
def is_finite(state: Array, n: int) -> bool:
    n_faults = 0
    for row in range(len(state)):
        for a in range(n):
            n_faults += not abs(state[row, a]) <= LARGEST_VALUE
    return n_faults == 0


@bare
def run(
    context: Any,
    field_table: Any,
    rules: NDArray[np.int64],
    uses: Uses,
    state: Array,
    after: Array,
    cells: Cells,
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
                    prepare(c, used, state, cells)
                    success = visit(c, rules[stage], used, state, cells, seen, 0, 1)
                    if not widen(c):
                        if not success:
                            return 3 * t + stage
                        commit(c, used, state, after)
                        break
                for k in range(len(field_table)):
                    f = field_table[k]
                    levels = floats_at(f.levels, f.n_layers * f.nx * f.ny)
                    ground = floats_at(f.ground, f.n_layers)
                    if used[WRITES, f.row]:
                        fields.deposit(c, f, state, levels, ground, cells[2])
                    if used[WRITES, f.row + 1]:
                        fields.clear(c, f, state, levels, ground)
                    if stage == STEP:
                        fields.evaporate(f, ground)
                if stage == STEP:
                    move(c, state, noise[t, tick - first])
            c.clock += 1
            for row in range(4 if tick + 1 == sample else 0):
                for a in range(c.n):
                    out[row, t, a] = state[row, a]
    return DONE
