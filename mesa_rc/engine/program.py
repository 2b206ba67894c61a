"""A rule as machine code: the front end and the back end, put together."""

import itertools
import threading
from collections import deque
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from mesa_rc.engine.codegen import machine
from mesa_rc.engine.codegen.kernel import Kernel
from mesa_rc.engine.codegen.shortlist import shortlist_for
from mesa_rc.engine.frontend import bytecode, reflection
from mesa_rc.engine.frontend.agent import Agent, Stage
from mesa_rc.engine.frontend.assumptions import Assumptions
from mesa_rc.engine.frontend.interpreter import Interpreter
from mesa_rc.engine.frontend.translation import DeadEnd, Diagnostic, Schema, Unsupported
from mesa_rc.engine.frontend.unions import branch
from mesa_rc.engine.runtime.context import IDLE, PLAIN, STAGE
from mesa_rc.engine.runtime.state import DYING, ID, KIND, STAGES, X

MOST_STACK = 2**20  # bytes; a thread has a few times that

_lock = threading.RLock()
_programs: deque["Program"] = deque(maxlen=64)  # the latest


class Translated(NamedTuple):
    name: str
    text: str
    kernel: Kernel
    guards: list[Diagnostic]


class Program:
    """The kernels of a population's rule, which serve as long as its `assumptions` hold.

    Attributes
    ----------
    stages : ndarray of STAGE records
        What the loop over ticks is told.
    refusal : Diagnostic or None
        Why the rule is not compiled, if it was to be.
    guards : list of list of Diagnostic
        Those of each stage.
    written_rows : list of ndarray
        The rows of the state that each stage changes.
    shortlist : int
        The address of the function that lists a block's candidates, if the rule seeks any.
    """

    def __init__(self, schema: Schema, model: object, n_columns: int, compiled: bool) -> None:
        self.schema, self.is_wanted = schema, compiled
        self.assumptions = Assumptions(model, n_columns)
        self.lanes = machine.vector_width() * (2 if schema.single_precision else 1)
        self.stages = np.zeros(len(STAGES), STAGE)
        self.refusal: Diagnostic | None = None
        self.guards: list[list[Diagnostic]] = [[] for _ in STAGES]
        self.n_lists, self.spawns, self.is_mortal = 0, False, False
        self.shortlist = 0
        self._rows = np.zeros((len(STAGES), 2, schema.n_rows), bool)
        self.written_rows = [np.zeros(0, np.int64) for _ in STAGES]
        self.stages["reads"], self.stages["writes"] = (
            [r[k].ctypes.data for r in self._rows] for k in (0, 1)
        )
        active = [stage for stage, name in enumerate(STAGES) if self._is_defined(name)]
        self.stages["kernel"], self.stages["writes_position"] = IDLE, 0
        self.stages["kernel"][active], self.stages["writes_position"][active] = PLAIN, 1
        translated = narrow = self._translate_all(active * compiled)
        if narrow and all(_gains_from_width(result.kernel) for result in narrow.values()):
            self.lanes = 2 * machine.vector_width()
            translated = self._translate_all(active)
        self.is_compiled = compiled and not self.refusal
        if translated:
            self._link(translated, narrow)
        self.assumptions.close()

    def _is_defined(self, name: str) -> bool:
        found = (
            self.assumptions.item(vars(base), name, base)
            for kind in self.schema.kinds
            for base in kind.__mro__
            if not reflection.is_built_in(base)
        )
        return any(map(reflection.is_own, list(found))) or name in self.schema.loose

    def _translate_all(self, stages: list[int]) -> dict[int, Translated]:
        """Give every stage's kernel or, after a refusal, none."""
        translated = {}
        for stage in stages:
            if not (result := self._translate(stage)):
                return {}
            translated[stage] = result
        return translated

    def _translate(self, number: int) -> Translated | None:
        schema = self.schema
        kernel = Kernel(self.lanes, schema.edges, schema.dimensions)
        t = Interpreter(kernel, schema, self.assumptions)
        try:
            _step_agents(t, Stage(t, number))
            text = kernel.finish(name := f"{STAGES[number]}_{self.lanes}")
            if kernel.stack_size > MOST_STACK:
                raise Unsupported("its lists and arrays hold too many numbers")
        except Exception as error:  # whatever stops the translation, plain Python is still right
            reason = f"the compiler fails on it with {type(error).__name__}"
            self.refusal = Diagnostic(
                *t.place, str(error) if type(error) is Unsupported else reason
            )
            return None
        return Translated(name, text, kernel, t.guards)

    def _link(self, translated: dict[int, Translated], narrow: dict[int, Translated]) -> None:
        """The `narrow` kernels are the same ones, or have half of their lanes."""
        results = [*translated.values(), *narrow.values()]
        texts = {result.name: result.text for result in results}
        declarations = (line for result in results for line in result.kernel.b.declarations)
        addresses = machine.link(texts, declarations, self.lanes)
        if any("uses_radius" in result.kernel.uses for result in translated.values()):
            self.shortlist = shortlist_for(self.lanes, self.schema.dimensions)
        position = set(range(X, X + self.schema.dimensions))
        for stage, (name, _, kernel, guards) in translated.items():
            self.guards[stage], record = guards, self.stages[stage]
            record["kernel"], record["half_kernel"] = addresses[name], addresses[narrow[stage].name]
            record["writes_position"] = bool(position & kernel.written)
            for flag in kernel.uses - {"spawns"}:
                record[flag] = 1
            self._rows[stage, 0, [*kernel.reads, *position, ID]] = True
            written = self.written_rows[stage] = np.array(sorted(kernel.written), np.int64)
            record["written"], record["n_written"] = written.ctypes.data, len(written)
            self._rows[stage, 1, written] = True
            self.n_lists = max(self.n_lists, kernel.n_lists)
            self.spawns |= "spawns" in kernel.uses
            self.is_mortal |= self.spawns or DYING in kernel.written

    def fits(self, model: object, n_columns: int) -> bool:
        known = self.assumptions
        return known.code_holds(model, n_columns) and known.forms_hold(known.values(model))


def _gains_from_width(kernel: Kernel) -> bool:
    """Whether a block should be two vectors wide.

    A short rule is one chain of results that wait for each other, and the processor can work on
    two chains at once. But a wider block would meet more candidates that it has no use for.
    """
    searches = kernel.uses & {"uses_radius", "uses_nearest"}
    return not searches and kernel.b.size < 2000 and kernel.stack_size < 2**13


def _step_agents(t: Interpreter, stage: Stage) -> None:
    """Translate each class's method, for the lanes of its agents."""
    kinds = t.schema.kinds
    if not bytecode.IS_KNOWN:
        raise Unsupported("this version of Python is newer than the engine; upgrade mesa-rc")
    for owner in (*kinds, t.schema.model_class):
        reflection.require_plain_class(t, owner)
    for kind, name in itertools.product(kinds, t.schema.layout):
        if reflection.is_own(reflection.lookup(t, kind, name)):
            raise Unsupported(
                f"{name} is a Column, so {kind.__name__}.{name} must be a plain one too"
            )

    def step(kind: type) -> None:
        t.call(Agent(t, kind, stage).attribute(STAGES[stage.number]))

    is_of: list[Any] = (
        [True] if len(kinds) == 1 else [t.kernel.start(KIND) == k for k in range(len(kinds))]
    )
    with suppress(DeadEnd):  # every agent fails a guard
        branch(t, [(lanes, partial(step, kind)) for lanes, kind in zip(is_of, kinds, strict=True)])
    stage.columns.check_vectors()


def program_for(schema: Schema, model: object, n_columns: int, compiled: bool) -> Program:
    """Find a program that fits, or make one."""
    with _lock:
        for program in reversed(_programs):
            is_alike = (program.schema, program.is_wanted) == (schema, compiled)
            if is_alike and program.fits(model, n_columns):
                return program
        _programs.append(Program(schema, model, n_columns, compiled))
        return _programs[-1]
