"""Control flow: following a function's jumps for many agents at once.

Where agents part at a branch, each side is translated under the mask of its own lanes. An `Edge`
carries a side's mask and variables to the instruction where it goes on, and edges that meet there
are merged. So branches cost no jump in the kernel, and only loops remain.
"""

from __future__ import annotations

import itertools
from collections import defaultdict
from contextlib import suppress
from typing import Any, NamedTuple

from mesa_rc.engine.codegen.builder import BIT, Value
from mesa_rc.engine.codegen.kernel import Memory
from mesa_rc.engine.frontend import operations
from mesa_rc.engine.frontend.bytecode import Bytecode, Instruction
from mesa_rc.engine.frontend.translation import DeadEnd, Translation, Unsupported
from mesa_rc.engine.frontend.values import LOST, UNBOUND
from mesa_rc.engine.frontend.variables import Local, Variable, merge

_serials = itertools.count()


class Edge(NamedTuple):
    mask: Value
    variables: dict[str, Any]
    stack: list[Any]
    serial: int  # tells the edges that a loop's body has made from older ones


class Flow:
    """Runs the instructions of one call in order. A subclass says what each of them does."""

    def __init__(self, t: Translation, code: Bytecode, variables: dict[str, Any]) -> None:
        self.t, self.code, self.variables = t, code, variables
        self.stack: list[Any] = []
        self.pending: dict[int, list[Edge]] = defaultdict(list)  # by the index that they lead to
        self.is_reached = True  # whether any path leads to the present instruction
        self.has_leaked = False  # whether lanes have left by a `yield`

    def execute(self, instruction: Instruction) -> None:
        raise NotImplementedError

    def locate(self, instruction: Instruction) -> None:
        raise NotImplementedError

    def jump(self, target: int, mask: Value) -> None:
        stack = [] if target == self.code.end else list(self.stack)
        self.pending[target].append(Edge(mask, dict(self.variables), stack, next(_serials)))

    def branch(self, condition: Value | bool, target: int, following: int) -> None:
        """Send the lanes of a condition to a target, and go on with the rest."""
        t = self.t
        if condition is False:
            return
        if condition is not True and self.code.raises[target]:
            return t.guard(condition, "it raises an error")
        if condition is not True and self.code.raises[following]:
            t.guard(~condition, "it raises an error")
            condition = True
        if condition is True:
            self.is_reached = False
            return self.jump(target, t.mask)
        self.jump(target, t.mask & condition)
        t.mask = t.mask & ~condition
        return None

    def run(self, start: int, stop: int, target: int, is_in_loop: bool = False) -> None:
        """Translate a range of instructions, and then gather the paths that lead to `target`."""
        mask, serial, self.is_reached = self.t.mask, next(_serials), True
        i = start
        while i < stop:
            self._join(i, mask, serial)
            instruction, self.following = self.code.instructions[i], i + 1
            if self.is_reached:
                self.locate(instruction)
            is_loop = i in self.code.loops and not (is_in_loop and i == start)
            if is_loop and any(i < k < self.code.loops[i] for k in self.pending):
                raise Unsupported("it jumps into a loop")
            try:
                if self.is_reached and self.code.raises[i]:
                    self.t.fail("it raises an error")
                if self.is_reached and is_loop:
                    _Loop(self, i).run()
                    self.is_reached = False
                elif self.is_reached:
                    self.execute(instruction)
            except DeadEnd:
                self.is_reached = False
            i = self.code.loops[i] if is_loop else i + 1
        if self.is_reached:
            self.jump(stop, self.t.mask)
        self.is_reached = False
        self._join(target, mask, serial)

    def _join(self, i: int, whole: Value, serial: int) -> None:
        """Merge the paths that meet at an index. If no other is under way, all lanes are back."""
        if i not in self.pending:
            return
        if self.is_reached:
            self.jump(i, self.t.mask)
        t, edges, self.is_reached = self.t, self.pending.pop(i), True
        self.variables = {
            name: merge(t, [(edge.mask, edge.variables.get(name, UNBOUND)) for edge in edges])
            for name in sorted(self.code.live[i])
        }
        self.stack = [
            merge(t, [(edge.mask, value) for edge, value in zip(edges, values, strict=True)])
            for values in zip(*(edge.stack for edge in edges), strict=True)
        ]
        others = (edge for waiting in self.pending.values() for edge in waiting)
        if self.has_leaked or any(edge.serial > serial for edge in others):
            t.mask = t.b.false
            for edge in edges:
                t.mask = t.mask | edge.mask
        else:
            t.mask = whole


class _Exit(NamedTuple):
    """The lanes that have left a loop for one place, and what they held."""

    lanes: Memory
    names: list[str]
    variables: list[Variable]  # for those names, and then for what was on top of the `stack`
    stack: list[Any]


class _Loop:
    """A `for` or a `while`. What its body assigns is kept in variables that outlast a turn.

    The iterable decides how often `_turn` is translated: once within a loop of the kernel, or once
    for each item. A generator calls it at each `yield`, so it is as lazy as in Python.
    """

    def __init__(self, flow: Flow, start: int) -> None:
        self.flow, self.t, self.start, self.stop = flow, flow.t, start, flow.code.loops[start]
        self.before, self.stack, self.mask = dict(flow.variables), list(flow.stack), flow.t.mask
        self.assigned = flow.code.assigned(start, self.stop)
        self.carried = {
            name: Local(self.t, self.before.get(name, UNBOUND))
            for name in sorted(self.assigned & flow.code.live[start])
        }
        self.is_for = flow.code.instructions[start].name == "FOR_ITER"
        self.loops, self.depth, self.place = self.t.loops, self.t.b.depth, self.t.b.reserve()
        self.exits: dict[int, _Exit] = {}  # by the index that a `break` or a `return` leads to
        self.left: Memory | None = None  # the lanes that do not get to the end of a `for`

    def run(self) -> None:
        flow, t = self.flow, self.t
        if self.is_for:
            # A generator must not read this frame's variables while they are in the loop's care.
            flow.variables = self.before | dict.fromkeys(self.assigned, LOST)
            with suppress(DeadEnd):
                operations.each(t, self.stack[-1], self._turn)
            t.mask = self.mask
            flow.variables = self.before | {name: v.get() for name, v in self.carried.items()}
            flow.stack = [*self.stack, None]
            target = flow.code.instructions[self.start].value
            flow.jump(target, self.mask & ~self.left.load() if self.left else self.mask)
        else:
            t.repeat(self._turn)
        for target, (lanes, names, variables, stack) in self.exits.items():
            values = [variable.read() for variable in variables]
            flow.variables = self.before | dict(zip(names, values, strict=False))
            flow.stack = stack + values[len(names) :]
            flow.jump(target, lanes.load())

    def _turn(self, *item: Any) -> None:
        flow, t, mask, serial = self.flow, self.t, self.t.mask, next(_serials)
        suspended = flow.variables
        flow.variables = self.before | {name: v.get() for name, v in self.carried.items()}
        flow.stack = [*self.stack, *item]
        flow.run(self.start + self.is_for, self.stop, self.start, is_in_loop=not self.is_for)
        if flow.is_reached:
            self._require_same(flow.stack)
            copied: set[object] = set()
            for name, variable in self.carried.items():
                variable.copied = copied
                variable.set(flow.variables[name])
        going_on = t.mask if flow.is_reached else t.b.false
        for target, edges in list(flow.pending.items()):
            for edge in [edge for edge in edges if edge.serial > serial]:
                self._leave(target, edge)
            edges[:] = [edge for edge in edges if edge.serial < serial]
            if not edges:
                del flow.pending[target]
        if going_on is not mask and self.is_for:
            self.left = self.left or self._no_lanes()
            self.left.update(lambda left: left | (mask & ~going_on))
        t.mask, flow.variables = going_on, suspended

    def _leave(self, target: int, edge: Edge) -> None:
        """Keep what the lanes of an edge hold, while the others go on."""
        depth = len(self.stack)
        self._require_same(edge.stack[:depth])
        names = sorted(self.assigned & self.flow.code.live[target])
        values = [*(edge.variables.get(name, UNBOUND) for name in names), *edge.stack[depth:]]
        if target not in self.exits:
            variables = [Variable(self.t) for _ in values]
            for variable in variables:
                variable.move_out(self.loops, self.depth)
            self.exits[target] = _Exit(self._no_lanes(), names, variables, edge.stack[:depth])
        self.exits[target].lanes.update(lambda earlier: earlier | edge.mask)
        copied: set[object] = set()
        for variable, value in zip(self.exits[target].variables, values, strict=True):
            variable.copied = copied
            variable.write(value, edge.mask)

    def _no_lanes(self) -> Memory:
        """Make a mask that is emptied before the loop begins."""
        memory = Memory(self.t.kernel, BIT)
        memory.depth = self.depth
        with self.t.b.at(self.place):
            memory.store(self.t.b.false)
        return memory

    def _require_same(self, stack: list[Any]) -> None:
        if len(stack) > len(self.stack) or any(
            a is not b for a, b in zip(stack, self.stack, strict=False)
        ):
            raise Unsupported("it leaves a loop in the middle of an expression")
