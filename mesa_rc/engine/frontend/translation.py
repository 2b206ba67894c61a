"""The state of the translation of one stage of a rule, and the two ways in which it gives up.

What is outside the subset is `Unsupported`: the whole rule then runs as plain Python. What may
happen only when the kernel runs, such as a division by zero, gets a *guard*: if that fails, the
stage runs again as plain Python, which raises the error, or handles it, as it would have anyway.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, NoReturn

from mesa_rc.engine.codegen.builder import BIT, Value
from mesa_rc.engine.codegen.kernel import FUEL, Kernel
from mesa_rc.engine.frontend.assumptions import Assumptions
from mesa_rc.engine.runtime.state import Slot

MOST_INSTRUCTIONS = 40_000  # LLVM takes some seconds for so many
MOST_UNROLLED = 64  # turns of loops, nested ones multiplied, that are written out one by one


class Schema(NamedTuple):
    """All that a rule's code depends on, beside what it reads of classes and of the model."""

    kinds: tuple[type, ...]
    model_class: type
    layout: Mapping[str, Slot]
    n_rows: int
    #: For each field: its first row in the state, whether each agent has a layer of its own, and
    #: the number of the first field with the same cells.
    fields: Mapping[str, tuple[int, bool, int]]
    #: Attributes of agents that are not columns.
    loose: frozenset[str]
    edges: int
    dimensions: int
    single_precision: bool


class Diagnostic(NamedTuple):
    """Why a line of a rule runs as plain Python."""

    file: str
    line: int
    reason: str


class Unsupported(Exception):
    """The rule is outside the subset that compiles. The text says why, and what to write."""


class DeadEnd(Exception):
    """Every lane that gets here has failed a guard, so this path has no result."""


@dataclass(eq=False)
class Loop:
    """A loop in the kernel. It is stale if its body was emitted for too narrow a variable."""

    is_stale: bool = False


class Translation:
    """What all parts of the front end share.

    Attributes
    ----------
    mask : Value
        The lanes whose agents take the path that is being translated.
    loops : tuple of Loop
        The loops around it.
    place : (str, int)
        The file and line of the rule that it has reached.
    guards : list of Diagnostic
        Guard k is `guards[k - 1]`.
    """

    def __init__(self, kernel: Kernel, schema: Schema, assumptions: Assumptions) -> None:
        self.kernel, self.b, self.schema, self.assumptions = kernel, kernel.b, schema, assumptions
        self.mask, self.place, self.unrolled = kernel.agents, ("<rule>", 0), 1
        self.loops: tuple[Loop, ...] = ()
        self.guards: list[Diagnostic] = []

    def call(self, function: Any, /, *arguments: Any, **keywords: Any) -> Any:
        """Translate a call, and give its symbolic result. The interpreter supplies this."""
        raise NotImplementedError

    def guard(self, failing: Value, reason: str) -> None:
        self.guards.append(Diagnostic(*self.place, reason))
        self.kernel.guard(self.mask & failing, len(self.guards))

    def fail(self, reason: str) -> NoReturn:
        self.guard(self.b.true, reason)
        raise DeadEnd

    def loop(self, emit: Callable[[], None]) -> None:
        """Emit a loop, again and again until the types of its variables have settled.

        ``x = 0`` before a loop that adds floats is the usual case: x is first read as an int, and
        only the store at the end of the body shows that it may be a float.
        """
        b, outer, mask = self.b, self.loops, self.mask
        start, size = len(b.lines), b.size
        try:
            for _ in range(12):
                self.loops, self.mask = (*outer, loop := Loop()), mask
                with b.scope():
                    emit()
                if not loop.is_stale:
                    return
                b.discard(start)
                b.size = size
        finally:
            self.loops, self.mask = outer, mask
        raise Unsupported("a variable takes a new shape in each turn of the loop")

    def repeat(self, turn: Callable[[], None]) -> None:
        """Emit a loop that goes on while `turn` leaves any lane in the mask."""
        kernel, b, place = self.kernel, self.b, self.place

        def emit() -> None:
            active, size = kernel.variable(self.mask, BIT), b.size
            active.depth += 1
            with b.loop() as go_on_if:
                self.mask = active.load()
                go_on_if(self.mask.any() & (kernel.work.load() < FUEL) & ~kernel.has_failed())
                turn()
                active.store(self.mask)
                kernel.work.update(lambda work: work + (b.size - size))

        self.loop(emit)
        self.place = place
        self.guard_fuel()

    def guard_fuel(self) -> None:
        is_spent = self.b.splat(self.kernel.work.load() >= FUEL)
        self.guard(is_spent, "a loop takes over a second for a few agents, and may never end")
