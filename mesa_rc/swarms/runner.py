"""Driving the engine's loop for a population, and doing what that loop leaves to Python."""

from __future__ import annotations

import functools
import os
from concurrent.futures import ThreadPoolExecutor
from operator import is_
from typing import Any

import numpy as np

from mesa_rc.checks import Array, require_memory
from mesa_rc.engine.frontend.assumptions import data_of
from mesa_rc.engine.program import Program, program_for
from mesa_rc.engine.runtime import cells, ticks
from mesa_rc.engine.runtime.births import turn_over
from mesa_rc.engine.runtime.context import (
    AFTER_PYTHON,
    COMPILING,
    FIELD,
    NEW,
    TICK_END,
    entry_point,
)
from mesa_rc.engine.runtime.fields import update_fields
from mesa_rc.engine.runtime.ranking import rank
from mesa_rc.engine.runtime.singles import copy_as_singles
from mesa_rc.engine.runtime.state import DYING, MOST_AGENTS, STEP, X
from mesa_rc.engine.runtime.tree import grow_tree
from mesa_rc.engine.runtime.workspace import Workspace
from mesa_rc.swarms import plain

type Span = tuple[int, int, int]  # of a hold: the first tick, the end, and the tick of the sample

THREADS_FROM = 15_000  # agents; with fewer, a tick is too short to pay for them


class Runner:
    """Runs one `Population`, and in step with it any undriven twin's."""

    program: Program

    def __init__(self, space: Any) -> None:
        self.space, self.work = space, Workspace()
        self.c, self._spares = self.work.c, list[Workspace]()
        self._values: list[Any] | None = None  # of the program's data, when it was last loaded
        self._has_arrays = False
        self._needs: set[int] = set()  # the statuses by which the loop has asked for code
        self._call: tuple[object, ...] = ()  # the sizes that the last call had
        self._bound: tuple[object, ...] = ()
        c = self.c
        c.watch_motion, c.key, c.dimensions = 1, space.key, space.ndims
        c.edges, (c.width, c.height, c.depth), inverse = space.geometry
        c.inverse_width, c.inverse_height, c.inverse_depth = inverse

    @property
    def members(self) -> list[Runner]:
        twin = self.space.others
        return [self] if twin is self.space else [self, twin.runner]

    def replan(self) -> None:
        """Call after a change to anything that a `Schema` is made from."""
        self._values = None

    def run(self, inputs: Array, span: Span) -> Array:
        """Run a span of ticks for each input, and give (rows, T, agents) samples."""
        if not len(inputs):  # this leaves a `Stepper` undisturbed
            self._load_program(inputs.shape[1])
            return np.empty((len(self.space.sampled), 0, self.space.n))
        self.begin(inputs, span)
        try:
            while status := ticks.run(self.work.address):
                self.serve(status)
        except BaseException:
            self.abandon()
            raise
        finally:
            self.conclude()
        return self.samples()

    def begin(self, inputs: Array, span: Span) -> None:
        for runner in self.members:
            space, c = runner.space, runner.c
            if (call := (inputs.shape, span, space.n)) != runner._call or len(inputs) > 1:
                runner._allocate(inputs.shape, span)  # a step at a time, the last one's serves
                runner._call = call
            runner.work.arrays["inputs"][:] = inputs if runner is self else space.model.input_row
            c.phase, c.work, c.noise_left = NEW, 0, 0 if space.model.heading_noise else -1
        self._load_members()

    def _allocate(self, shape: tuple[int, ...], span: Span) -> None:
        space, c, hold = self.space, self.c, self.work.hold
        c.n_inputs, c.n_columns = shape[0] * (span[0] < span[1]), shape[1]
        c.first_tick, c.last_tick, c.sample_tick = span
        c.sample_room = room = shape[0] * space.n
        hold("inputs", np.empty(shape))
        hold("samples", np.empty((len(space.sampled), room)))
        hold("counts", np.zeros(shape[0], np.int64))

    def serve(self, status: int) -> None:
        """Do what `ticks.run` has stopped for."""
        members = self.members
        behind = members[-1] if members[-1].c.stages_done < self.c.stages_done else self
        for runner in members:
            runner.c.work = 0
        if status == ticks.BAD_STATE:
            raise ValueError("an agent's position, velocity or other column is NaN or infinite")
        if status == ticks.ON_THREADS:
            behind._visit_on_threads()
        elif status == ticks.NEEDS_NOISE:
            behind._draw_noise()
        elif status != ticks.PAUSED:
            self.conclude()
            if status == ticks.IN_PYTHON:
                behind._in_python()
            elif status in (ticks.NEEDS_CELLS, ticks.NEEDS_TREE):
                behind._needs.add(status)
                behind._bound = ()
            else:
                behind._make_room()
            self._load_members()

    def conclude(self) -> None:
        """Take over what the loop has changed."""
        for runner in self.members:
            space, c = runner.space, runner.c
            space.clock, space.reach = c.clock, c.reach
            if c.has_turned_over:
                space.model.agent_id_counter, c.has_turned_over = c.next_id, 0
                space.note_births(c.n)
            if c.watch_motion == ticks.MOVES_ITSELF:
                c.watch_motion = 0
                plain.announce_motion(space.kinds[0])

    def abandon(self) -> None:
        """Forget the births and deaths of a tick that has failed, and the noise of later ones."""
        for runner in self.members:
            space, c = runner.space, runner.c
            space.state[DYING], space.inheritances = 0.0, []
            if c.noise_left > 0:
                space.rng.bit_generator.state = runner._before_noise
                n_unused = c.noise_left - space.n * (c.stage == STEP)
                space.rng.standard_normal(len(runner.work.arrays["noise"]) - max(n_unused, 0))

    def samples(self) -> Array:
        """Give the rows that were sampled, with NaN where there were fewer agents than at most."""
        samples, counts = self.work.arrays["samples"], self.work.arrays["counts"]
        if len(counts) == 1:
            return samples[:, None, : self.c.n_samples].copy()
        width = int(counts.max())
        if self.c.n_samples == len(counts) * width == samples.shape[1]:
            return samples.reshape(len(samples), len(counts), width)
        require_memory(8 * len(samples) * len(counts) * width, "the track of so many agents")
        track, start = np.full((len(samples), len(counts), width), np.nan), 0
        for t, count in enumerate(counts.tolist()):
            track[:, t, :count], start = samples[:, start : start + count], start + count
        return track

    def add_child(self, rows: Array) -> None:
        """Put a child of a rule in plain Python into the nursery."""
        if (n_born := self.c.n_born) == self.c.nursery_room:
            require_within_limit(n_born + 1)
            self.work.fit_nursery(min(2 * n_born, MOST_AGENTS))
        self.work.arrays["nursery"][n_born], self.c.n_born = rows, n_born + 1

    def _load_members(self) -> None:
        members = self.members
        for runner, partner in zip(members, reversed(members), strict=True):
            runner._load(partner)

    def _load(self, partner: Runner) -> None:
        """Tell the loop the present values of all that Python may have changed."""
        space, model, c, work = self.space, self.space.model, self.c, self.work
        self._load_program(c.n_columns)
        bound = self.program, space.state, space.others.state, space.is_mortal
        if not (self._bound and all(map(is_, bound, self._bound))):
            self._bind()
            self._bound = bound
        c.n, c.clock, c.reach, c.next_id = space.n, space.clock, space.reach, model.agent_id_counter
        c.time_step, c.interact = model.time_step, model.interact
        c.on_threads = bool(space.n >= THREADS_FROM and space.threads > 1 and self._can_share)
        for k, (name, layers) in enumerate(space.fields.items()):
            is_paired = layers.private != partner.space.fields[name].private
            work.arrays["fields"][k] = layers.record(partner.work.address * is_paired, k)
        if self._uses_ahead:
            work.arrays["ranking"][: space.n] = np.argsort(
                -space.state[X, : space.n], kind="stable"
            )
            c.n_ranked = space.n

    def _load_program(self, n_columns: int) -> None:
        """Keep the program while it fits, and pass its data anew if that may have changed."""
        space, model = self.space, self.space.model
        if self._values is not None and self.program.assumptions.code_holds(model, n_columns):
            values = self.program.assumptions.values(model)
            if not self._has_arrays and all(map(is_, values, self._values)):
                return None
            if self.program.assumptions.forms_hold(values):
                return self._load_data(values)
        space.check_rule()
        self.program = program_for(space.schema(), model, n_columns, model.compiled and COMPILING)
        return self._load_data(self.program.assumptions.values(model))

    def _load_data(self, values: list[Any]) -> None:
        self._values = values  # which also keeps their arrays alive
        self._has_arrays = any(isinstance(value, np.ndarray | tuple) for value in values)
        self.work.hold("data", np.fromiter(data_of(tuple(values)), float))

    def _bind(self) -> None:
        space, program, c, work = self.space, self.program, self.c, self.work
        stages, others = program.stages, space.others
        if others.layout != space.layout:
            raise ValueError("the swarm and its undriven twin have come to hold different classes")
        work.fit_population(space.state)
        stride = max(space.state.shape[1], others.state.shape[1])
        singles = program.schema.single_precision
        work.fit_blocks(len(space.state), stride, program.lanes, program.n_lists, singles)
        work.hold("stages", stages)
        work.hold("fields", np.zeros(len(space.fields), FIELD))
        work.hold("sampled_rows", np.array(list(space.sampled.values())))
        c.n_fields, c.n_sampled_rows = len(space.fields), len(space.sampled)
        c.others, c.n_in_tree = others.runner.work.address, -1
        c.shortlist = program.shortlist
        uses = {flag: stages[flag].any() for flag in stages.dtype.names or ()}
        has_cells = ticks.NEEDS_CELLS in self._needs
        for function, is_used in {
            cells.sort_into_cells: has_cells,
            cells.list_runs: has_cells,
            cells.sort_listed: has_cells and uses["in_order"],
            copy_as_singles: uses["uses_singles"],
            grow_tree: ticks.NEEDS_TREE in self._needs,
            rank: uses["uses_ahead"],
            update_fields: bool(space.fields),
            turn_over: space.is_mortal or program.is_mortal,
        }.items():
            setattr(c, function.__name__, entry_point(function) if is_used else 0)
        self._uses_ahead = uses["uses_ahead"]
        sees = stages[STEP]["uses_radius"] or stages[STEP]["uses_nearest"]
        self._can_share = sees and not program.spawns

    def _in_python(self) -> None:
        space, c = self.space, self.c
        stage, program = c.stage, self.program
        space.model.take_input(self.work.arrays["inputs"][c.row].copy(), c.tick)
        plain.run_stage(space, stage)
        c.phase = AFTER_PYTHON
        if program.refusal:
            plain.announce_refusal(space.kinds[0], program.refusal)
        elif program.is_compiled:
            plain.announce_guard(space.kinds[0], program.guards[stage][c.failure - 1])

    def _make_room(self) -> None:
        space, c, work = self.space, self.c, self.work
        require_within_limit(most := space.n + c.n_born)
        if c.phase != TICK_END:  # the stage is run again
            work.fit_nursery(2 * c.n_born)
            c.n_born = c.n_born_before
            return
        if most >= space.state.shape[1]:
            space.resize(min(2 * most, MOST_AGENTS))
        if (needed := c.n_samples + most) > c.sample_room:
            old, c.sample_room = work.arrays["samples"], (room := needed + needed // 2)
            require_memory(8 * len(old) * room, "the track of so many agents")
            work.hold("samples", samples := np.empty((len(old), room)))
            samples[:, : c.n_samples] = old[:, : c.n_samples]

    def _draw_noise(self) -> None:
        """Draw each agent's random turns: for as many ticks as their number is sure to last."""
        space, c, n = self.space, self.c, self.c.n
        hold = c.last_tick - c.first_tick
        n_ticks = (c.n_inputs - c.row) * hold - (c.tick - c.first_tick)
        is_steady = self.program.is_compiled and not c.turn_over
        c.noise_left = count = n * (min(n_ticks, 2**20 // n + 1) if is_steady else 1)
        c.turn_by_noise = entry_point(ticks.turn_by_noise)
        self._before_noise = space.rng.bit_generator.state
        self.work.hold("noise", space.model.heading_noise * space.rng.standard_normal(count))

    def _visit_on_threads(self) -> None:
        """Share the blocks among threads. They are the same as on one, and so are the results."""
        c, n, n_shares = self.c, self.c.n, self.space.threads
        written = self.program.written_rows[c.stage]
        starts = np.r_[0 : n : c.lanes, n]
        if c.has_cells:  # a block ends with its column
            starts = self.work.arrays["cell_starts"][: c.nx * c.ny * c.nz + 1 : c.ny]
        ends = starts[np.searchsorted(starts, np.linspace(0, n, n_shares + 1))].tolist()
        self._spares += [Workspace() for _ in range(n_shares - len(self._spares))]
        shares = [self.work.for_thread(spare) for spare in self._spares[:n_shares]]
        for share, start in zip(shares, ends, strict=False):
            share.c.first = start

        def visit(k: int) -> bool:
            shares[k].c.work = 0
            ticks.visit(shares[k].address, ends[k + 1])
            return bool(shares[k].c.failure or shares[k].c.first >= ends[k + 1])

        while not all(list(_pool(os.getpid()).map(visit, range(n_shares)))):
            pass  # each round is short, so that Ctrl-C is heard
        for share, start, end in zip(shares, ends, ends[1:], strict=False):
            self.work.arrays["after"][written, start:end] = share.arrays["after"][
                written, start:end
            ]
        c.first, c.largest_radius = n, max(share.c.largest_radius for share in shares)
        c.failure = max(share.c.failure for share in shares)


def require_within_limit(n_agents: int) -> None:
    if n_agents > MOST_AGENTS:
        raise ValueError(
            f"births have taken the swarm past the limit of {MOST_AGENTS:,} agents; "
            "let them depend on something that runs out, such as food or room"
        )


@functools.cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One for each process, since a fork loses its threads."""
    return ThreadPoolExecutor()
