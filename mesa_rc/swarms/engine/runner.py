"""Running a population's ticks: all compiled, compiled on threads, or in plain Python."""

from __future__ import annotations

import functools
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

import numpy as np

from mesa_rc.checks import Array, require_memory
from mesa_rc.compiled import whole
from mesa_rc.source import users_code
from mesa_rc.swarms.engine import fields, ticks
from mesa_rc.swarms.engine.cells import CELL
from mesa_rc.swarms.engine.code import own_function
from mesa_rc.swarms.engine.draws import Draws
from mesa_rc.swarms.engine.neighbors import Before
from mesa_rc.swarms.engine.plan import Plan
from mesa_rc.swarms.engine.state import (
    ADVANCE,
    CONTEXT,
    CONTEXT_SIZE,
    ON_INPUT,
    ORDER,
    RANK,
    STAGES,
    STEP,
    X,
    new_matrix,
)

if TYPE_CHECKING:
    from mesa_rc.swarms.population import Population

type Span = tuple[int, int, int]  # of a hold: the first tick, the end, and the tick of the sample

THREADS_FROM = 15_000  # agents; with fewer, a tick is too short to pay for them


class Workspace:
    """What one thread needs: the block that a rule is given, and room for candidates."""

    def __init__(self, plan: Plan, n_agents: int) -> None:
        self.block = np.zeros(plan.n_given)
        end = plan.n_given - len(plan.given)
        self.context = self.block[:CONTEXT_SIZE].view(CONTEXT)
        self.fields = self.block[CONTEXT_SIZE:end].view(fields.FIELD)
        self.numbers = self.block[end:]
        #: The context by attribute, as kernels take it, and by key, which is quicker in Python.
        self.c, self.entries = self.context.view(np.recarray)[0], self.context[0]
        self.seen = new_matrix(2 * plan.n_rows, n_agents)  # its second half is for the singles
        singles = self.seen[plan.n_rows].ctypes.data if plan.single else 0
        self.addresses = self.block.ctypes.data, singles


class Runner:
    """Runs one population by one plan, until its agents or its classes change."""

    def __init__(self, space: Population, one_column: bool) -> None:
        self.space, self.plan = space, Plan(space, one_column)
        room = space.state.shape[1] - 1
        self.after, self.ordered = (new_matrix(len(space.state), room) for _ in range(2))
        self.cells = np.zeros((3, room + 3), "u4")
        self.spaces = [main := Workspace(self.plan, room)]
        c, (width, height) = main.c, space.size
        c.state, c.after, c.stride = space.state.ctypes.data, self.after.ctypes.data, room + 1
        c.own_address, c.singles = main.addresses
        c.width, c.height, c.per_width, c.per_height = width, height, 1 / width, 1 / height
        c.edges, c.key, c.interact = space.edges, space.key, space.model.interact
        self._reads_clock = bool(self.plan.given.keys() & {"steps", "time", "running"})
        self._loaded: tuple[float, ...] = ()
        self._arrays: list[Array] = []  # kept alive while their addresses are in use
        matrices = space.state, self.after, self.cells, self.ordered, main.seen
        #: The first arguments of `ticks.run`.
        self.arguments = main.context, main.fields, self.plan.rules, self.plan.uses, *matrices

    @property
    def is_one_call(self) -> bool:
        """Whether `ticks.run` can do all the work."""
        large = self.space.n >= THREADS_FROM and self.space.threads > 1 and self.plan.sees(STEP)
        return self.plan.rules is not None and not large

    def load(self) -> None:
        """Tell compiled code the present values of all that it does not own."""
        space, model, main = self.space, self.space.model, self.spaces[0]
        if self._loaded == self._moment() and not self._arrays:
            return
        c, self._loaded = main.c, ()
        c.n, c.clock, c.reach, c.time_step = space.n, space.clock, space.reach, model.time_step
        for k, layers in enumerate(space.fields.values()):
            main.fields[k] = layers.record()
        values = [getattr(model, name) for name in self.plan.given]
        self._arrays.clear()
        for i, form in enumerate(self.plan.given.values()):
            if type(form) is tuple:
                self._arrays.append(np.array(values[i], form[0], order="C").reshape(form[1]))
                values[i] = self._arrays[-1].ctypes.data
        main.numbers[:] = values
        if "ahead" in self.plan.names:
            order = np.argsort(-space.state[X, : space.n], kind="stable")
            space.state[ORDER, : space.n], space.state[RANK, order] = order, np.arange(space.n)

    def run(self, inputs: Array, span: Span) -> Array:
        """Run the ticks from `span[0]` to `span[1]` of each input. Give (4, T, agents) samples."""
        space = self.space
        self.load()
        if not self.is_one_call:
            return _run_in_python(space, inputs, span)
        out, noise = np.empty((4, len(inputs), space.n)), _noise(space, len(inputs), span)
        self.conclude(ticks.run(*self.arguments, inputs, span, noise, out), inputs)
        return out

    def conclude(self, status: int, inputs: Array) -> None:
        """Take over what `ticks.run` has changed, and raise if it failed."""
        space, context = self.space, self.spaces[0].entries
        space.clock, space.reach = int(context["clock"]), float(context["reach"])
        self._loaded = self._moment()
        if status == ticks.BAD_STATE:
            raise _bad_state()
        if status != ticks.DONE:
            space.model.take_input(inputs[status // 3], int(context["tick"]))
            self._explain(status % 3)

    def _moment(self) -> tuple[float, ...]:
        """What changes whenever anything that `load` reads does."""
        space, model = self.space, self.space.model
        return space.n, space.clock, space.reach, model.n_changes, self._reads_clock * model.steps

    def stage(self, stage: int) -> None:
        """Run one stage, under the model's present input."""
        if not self.plan.active[stage]:
            return
        if self.plan.rules is None:
            self._stage_in_python(stage)
            self.plan.announce()
        elif not self._stage_on_threads(stage):
            self._explain(stage)

    def finish(self, stage: int, turns: Array) -> None:
        """Bring the fields up to date after a stage and, after `step`, move the agents."""
        main, state, places = self.spaces[0], self.space.state, self.cells[CELL]
        self.load()
        any_row = np.ones(len(state), bool)
        for f, layers in zip(
            main.fields.view(np.recarray), self.space.fields.values(), strict=True
        ):
            levels = layers.levels.reshape(-1)
            whole(fields.update)(main.c, f, stage, any_row, state, levels, layers.ground, places)
        if stage == STEP:
            whole(ticks.move)(main.c, state, turns)

    def _stage_in_python(self, stage: int) -> None:
        space, name = self.space, STAGES[stage]
        space.before = before = Before(space)
        try:
            with users_code(f"{space.kinds[0].__name__}.{name}"):
                for place, agent in enumerate(before.agents):
                    if agent.space is space:  # an earlier agent may have removed it
                        space.stepping = agent
                        space.draws = Draws((space.key, space.clock, stage, place))
                        getattr(agent, name)()
        except ValueError as error:
            if isinstance(error.__cause__, TypeError) and self.plan.one_column:
                hint = "The input has one column, so model.input is a number and not a sequence"
                raise ValueError(f"{error}. {hint}") from error.__cause__
            raise
        finally:
            space.before = space.stepping = space.draws = None
        if not whole(ticks.is_finite)(space.state, space.n):
            self._fail(stage, "leaves an agent with NaN or an infinite value")

    def _stage_on_threads(self, stage: int) -> bool:
        """Share the cells among threads. An agent's result is the same on any of them."""
        space, uses, n_parts = self.space, self.plan.uses[stage], self.space.threads
        room, row = space.state.shape[1] - 1, space.model.input_row
        self.spaces += [Workspace(self.plan, room) for _ in range(n_parts - len(self.spaces))]
        main, c = self.spaces[0], self.spaces[0].c
        c.input, c.n_columns = row.ctypes.data, len(row)
        c.tick, c.clock = space.model.tick, space.clock
        matrices = space.state, self.cells, self.ordered

        def visit(part: int) -> bool:
            work, rule = self.spaces[part], self.plan.rules[stage]
            return whole(ticks.visit)(work.c, rule, uses, *matrices, work.seen, part, n_parts)

        while True:
            whole(ticks.prepare)(c, uses, *matrices)
            for work in self.spaces[1:n_parts]:
                work.block[:] = main.block
                work.c.own_address, work.c.singles = work.addresses
            others = _pool(os.getpid()).map(visit, range(1, n_parts))
            success = all([visit(0), *others])
            c.asked = max(work.c.asked for work in self.spaces[:n_parts])
            if not whole(ticks.widen)(c):
                break
        space.reach = float(c.reach)
        if success:
            whole(ticks.commit)(c, uses, space.state, self.cells, self.after)
        return success

    def _explain(self, stage: int) -> NoReturn:
        """Run a failed stage again in Python, which raises at the user's own line."""
        state = self.space.state.copy()
        try:
            self._stage_in_python(stage)
        finally:
            self.space.state[:] = state
        self._fail(stage, "fails when compiled but not in Python; run it with compiled=False")

    def _fail(self, stage: int, what: str) -> NoReturn:
        kind = self.space.kinds[0]
        method = own_function(getattr(kind, STAGES[stage]))
        place = (
            f"{Path(method.__code__.co_filename).name}, line {method.__code__.co_firstlineno}: "
            if method
            else ""
        )
        raise ValueError(f"{place}{kind.__name__}.{STAGES[stage]} {what}")


def _run_in_python(space: Population, inputs: Array, span: Span) -> Array:
    """The loop of `ticks.run`. In plain Python agents may come and go, and with them the runner."""
    if not whole(ticks.is_finite)(space.state, space.n):
        raise _bad_state()
    (first, last, sample), samples, one_column = span, [], inputs.shape[1] == 1
    for row in inputs:
        for tick in range(first, last):
            space.model.take_input(row, tick)
            for stage in range(STEP if tick else ON_INPUT, ADVANCE + 1):
                space.runner(one_column).stage(stage)
                turns = _noise(space, 1, (0, 1, 1))[0, 0] if stage == STEP else np.empty(0)
                space.runner(one_column).finish(stage, turns)
            space.clock += 1
            if tick + 1 == sample:
                samples.append(space.state[:4, : space.n].copy())
    return padded(samples) if samples else np.full((4, len(inputs), space.n), np.nan)


def padded(samples: list[Array]) -> Array:
    """Stack (4, agents) samples into (4, T, agents), with NaN where there were fewer agents."""
    out = np.full((4, len(samples), max(values.shape[1] for values in samples)), np.nan)
    for t, values in enumerate(samples):
        out[:, t, : values.shape[1]] = values
    return out


def _noise(space: Population, n_inputs: int, span: Span) -> Array:
    """Draw each agent's random turn at each tick; without noise, for no agent."""
    shape, deviation = (n_inputs, span[1] - span[0]), space.model.heading_noise
    if not deviation:
        return np.empty((*shape, 0))
    require_memory(8 * shape[0] * shape[1] * space.n, "heading_noise at this hold and n_agents")
    return deviation * space.rng.standard_normal((*shape, space.n))


def _bad_state() -> ValueError:
    return ValueError("an agent's position, velocity or other column is NaN or infinite")


@functools.cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One for each process, since a fork loses its threads."""
    return ThreadPoolExecutor()
