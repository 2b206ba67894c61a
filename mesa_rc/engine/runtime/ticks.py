"""The loop over ticks. It is the same for all swarms, and calls a rule's kernels by their address.

    for row in inputs:
        for tick in hold:
            for stage in (on_input, step, advance):
                arrange the agents, by cells or in a tree
                for block in agents:
                    kernel(context)             # reads the state, and writes to `after`
                copy `after` to the state; update the fields; after `step`, move
            births and deaths; perhaps a sample

Where it needs Python, `run` returns a status. Its position is in the context, so the next call goes
on from there. A stage changes nothing until all its blocks have succeeded, so it can be run again:
with wider cells, with a larger nursery, or in plain Python.

The parts that only some swarms use are called by their address too, so that no other swarm waits
for them to compile.
"""

import numpy as np

from mesa_rc.checks import LARGEST_VALUE
from mesa_rc.compiled import bare, part
from mesa_rc.engine.runtime.cells import cost_of_cells, survey
from mesa_rc.engine.runtime.coarse import FEW, coarsen
from mesa_rc.engine.runtime.context import (
    IDLE,
    NEW,
    PLAIN,
    START,
    TICK_END,
    VISIT,
    Record,
    array_at,
    call,
    context_at,
    indices_at,
    matrix_at,
    space_of,
    stage_of,
)
from mesa_rc.engine.runtime.space import shift
from mesa_rc.engine.runtime.state import (
    ADVANCE,
    MOST_AGENTS,
    ON_INPUT,
    STEP,
    VX,
    VY,
    VZ,
    X,
    Y,
    Z,
    padded,
)
from mesa_rc.engine.runtime.trigonometry import sine_and_cosine

#: What `run` returns. PAUSED only gives Python a turn, so that it hears Ctrl-C.
DONE, PAUSED, IN_PYTHON, ON_THREADS, NEEDS_NOISE, NEEDS_ROOM, BAD_STATE = range(7)
NEEDS_CELLS, NEEDS_TREE = 7, 8  # to have their code compiled
MOVES_ITSELF = 2  # in `watch_motion`, once a rule has been seen to move most of its agents
WORK_IN_A_TURN = 2**28  # about a tenth of a second


@part
def _arrange(c: Record, others: Record, stage: Record) -> int:
    """Sort the agents in the ways that a stage needs, and tell its kernel where they are."""
    c.own, c.own_order, c.others_state, c.others_stride = c.state, 0, others.state, others.stride
    c.first = c.failure = c.n_candidates = c.has_cells = c.is_sorted = c.is_coarsened = 0
    c.largest_radius, c.n_born_before, c.wraps = c.reach, c.n_born, 1
    if not (c.interact and c.n):
        return DONE
    if stage.uses_ahead:
        call(c.rank, c.address)
    # The first visit of all only learns the reach.
    seeks = stage.uses_radius != 0 and others.n > 0 and c.reach > 0
    if seeks and survey(c, others):
        if not c.sort_into_cells:
            return NEEDS_CELLS
        call(c.sort_into_cells, c.address)
    # If one radius is too wide for cells, close agents in a block still shorten the others' lists.
    is_large = c.n >= 2 * cost_of_cells(c) and not (c.has_cells or stage.uses_singles)
    if stage.uses_nearest or (seeks and is_large):
        if not c.grow_tree:
            return NEEDS_TREE
        call(c.grow_tree, c.address)
        if not c.has_cells:
            c.own, c.own_order = c.by_leaf, c.leaf_order
    if seeks and not c.has_cells:
        c.n_candidates = others.n
    if seeks and (c.has_cells or (stage.uses_shortlist and others.n > FEW)):
        coarsen(c, others)
    return DONE


@part
def _visit(c: Record, end: int) -> None:
    """Step the blocks from `c.first` up to `end`, until one fails or it is Python's turn."""
    stage, start = stage_of(c), c.first
    run, c.n_runs = array_at(c.runs, (2,), np.int64), 1
    run[0], run[1] = 0, c.n_candidates
    while c.first < end and c.work < WORK_IN_A_TURN and not c.failure:
        c.last = min(c.first + c.lanes, end)
        if c.has_cells:
            call(c.list_runs, c.address)
        if stage.uses_singles and c.n_candidates and (c.has_cells or c.first == start):
            call(c.copy_as_singles, c.address)
        is_short = 2 * (c.last - c.first) <= c.lanes
        c.failure = call(stage.half_kernel if is_short else stage.kernel, c.address)
        c.first = c.last


@bare
def visit(address: int, end: int) -> None:
    """`_visit`, for a thread with a copy of the context."""
    _visit(context_at(address), end)


@part
def _commit(c: Record, stage: Record) -> None:
    state, n = matrix_at(c.state, c), c.n
    after = array_at(c.after, (c.n_rows, c.after_stride), np.float64)
    for row in array_at(stage.written, (stage.n_written,), np.uint64):
        if c.own_order:
            order = indices_at(c.own_order, c)
            for k in range(n):
                state[row, order[k]] = after[row, k]
        else:
            for a in range(padded(n)):
                state[row, a] = after[row, a]


@part
def _watch_motion(c: Record) -> None:
    """Note a rule that has moved most agents itself, though their velocity will move them too."""
    state, earlier, n_moved = matrix_at(c.state, c), matrix_at(c.earlier, c), 0
    for a in range(c.n):
        moved = moving = False
        for axis in range(3):
            moved |= state[X + axis, a] != earlier[axis, a]
            moving |= state[VX + axis, a] != 0
        n_moved += moved & moving
    if 2 * n_moved > c.n and c.time_step:
        c.watch_motion = MOVES_ITSELF


def turn_by_noise(address: int) -> int:
    c = context_at(address)
    state, turns = matrix_at(c.state, c), array_at(c.noise, (c.n,), np.float64)
    vx, vy = state[VX], state[VY]
    c.noise, c.noise_left = c.noise + 8 * c.n, c.noise_left - c.n
    for a in range(c.n):
        sin, cos = sine_and_cosine(turns[a])
        vx[a], vy[a] = vx[a] * cos - vy[a] * sin, vx[a] * sin + vy[a] * cos
    return 0


@part
def _move(c: Record) -> None:
    """Turn each agent by its noise, if there is any, and move it by its velocity."""
    if c.noise_left > 0:
        call(c.turn_by_noise, c.address)
    state, space, time_step = matrix_at(c.state, c), space_of(c), c.time_step
    x, y, z, vx, vy, vz = state[X], state[Y], state[Z], state[VX], state[VY], state[VZ]
    for a in range(padded(c.n)):
        x[a], y[a], _ = shift(space, (x[a] + time_step * vx[a], y[a] + time_step * vy[a], 0.0))
    for a in range(padded(c.n) if c.dimensions == 3 else 0):
        z[a] = shift(space, (0.0, 0.0, z[a] + time_step * vz[a]))[Z]


@part
def _is_finite(c: Record) -> bool:
    state, n_faults = matrix_at(c.state, c), 0
    for row in range(c.n_rows):
        for a in range(c.n):
            n_faults += not abs(state[row, a]) <= LARGEST_VALUE
    return n_faults == 0


@part
def _apply_rule(c: Record, stage: Record) -> int:
    """Run the kernel on all agents, as often as it takes, and copy its results to the state."""
    while True:
        if c.phase == START:
            status = _arrange(c, context_at(c.others), stage)
            if status != DONE:
                return status
            c.phase = VISIT
        if c.on_threads and c.first < c.n and not c.failure:
            return ON_THREADS
        _visit(c, c.n)
        if c.first < c.n and not c.failure:
            return PAUSED
        looked_too_far, c.reach = c.largest_radius > c.reach, max(c.reach, c.largest_radius)
        if not (looked_too_far or c.failure or c.n_born > c.nursery_room):
            _commit(c, stage)
            return DONE
        c.phase = START
        if not looked_too_far and c.n_born > c.nursery_room:
            return NEEDS_ROOM
        c.n_born = c.n_born_before
        if not looked_too_far:
            return IN_PYTHON


@part
def _end_tick(c: Record) -> int:
    is_sampled = c.tick + 1 == c.sample_tick
    most = c.n + c.n_born
    if most >= min(c.stride, MOST_AGENTS + 1) or c.n_samples + is_sampled * most > c.sample_room:
        return NEEDS_ROOM
    if c.turn_over:
        call(c.turn_over, c.address)
    if is_sampled:
        state, rows = matrix_at(c.state, c), array_at(c.sampled_rows, (c.n_sampled_rows,), np.int64)
        samples = array_at(c.samples + 8 * c.n_samples, (len(rows), c.sample_room), np.float64)
        for k in range(len(rows)):
            row = state[rows[k]]
            for a in range(c.n):
                samples[k, a] = row[a]
        array_at(c.counts, (c.n_inputs,), np.int64)[c.row] = c.n
        c.n_samples += c.n
    c.clock, c.tick = c.clock + 1, c.tick + 1
    if c.tick == c.last_tick:
        c.row, c.tick = c.row + 1, c.first_tick
    return DONE


@part
def _run_stage(c: Record) -> int:
    """Run the present stage, or the rest of it, and turn to the next."""
    stage = stage_of(c)
    is_watched = c.watch_motion == 1 and stage.writes_position
    if c.phase == START:
        if c.stage == STEP and 0 <= c.noise_left < c.n:
            return NEEDS_NOISE
        if is_watched:
            state, earlier = matrix_at(c.state, c), matrix_at(c.earlier, c)
            for axis in range(3):
                for a in range(c.n):
                    earlier[axis, a] = state[X + axis, a]
        if stage.kernel == PLAIN:
            return IN_PYTHON
    if c.phase <= VISIT and stage.kernel != IDLE:
        status = _apply_rule(c, stage)
        if status != DONE:
            return status
    if c.phase != TICK_END:
        if is_watched:
            _watch_motion(c)
        if c.n_fields:
            call(c.update_fields, c.address)
        if c.stage == STEP:
            _move(c)
    if c.stage == ADVANCE:
        c.phase = TICK_END
        status = _end_tick(c)
        if status != DONE:
            return status
    c.stage = c.stage + 1 if c.stage < ADVANCE else STEP if c.tick else ON_INPUT
    c.phase, c.stages_done, c.work = START, c.stages_done + 1, c.work + 8 * c.n + 50
    return DONE


@bare
def run(address: int) -> int:
    """Go on with the work of a context, and of its undriven twin, a stage each in turn.

    The twin is the one that needs Python if it has done fewer stages.
    """
    c = context_at(address)
    twin = context_at(c.others)
    if c.phase == NEW:
        for p in (c, twin):
            p.row = p.stages_done = p.n_samples = p.n_born = 0
            p.tick, p.stage, p.phase = p.first_tick, STEP if p.first_tick else ON_INPUT, START
        if not _is_finite(c):
            return BAD_STATE
    while c.row < c.n_inputs or twin.stages_done < c.stages_done:
        status = _run_stage(twin if twin.stages_done < c.stages_done else c)
        if status != DONE:
            return status
        if c.work >= WORK_IN_A_TURN:
            return PAUSED
    return DONE
