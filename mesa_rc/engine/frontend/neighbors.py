"""A neighbourhood and a neighbour, as a compiled rule sees them.

The plain classes of the same names, in `swarms/neighbors.py`, define what they mean.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from mesa_rc.engine.codegen import neighbors as code
from mesa_rc.engine.codegen.builder import BIT, DOUBLE, Value
from mesa_rc.engine.codegen.kernel import FUEL
from mesa_rc.engine.codegen.ordering import only_adds_up
from mesa_rc.engine.frontend import numbers, operations, prelude, reflection
from mesa_rc.engine.frontend.assumptions import MISSING
from mesa_rc.engine.frontend.lists import Method
from mesa_rc.engine.frontend.translation import Translation, Unsupported
from mesa_rc.engine.frontend.unions import Builtin, branch
from mesa_rc.engine.frontend.values import Number, Object, Shape
from mesa_rc.engine.frontend.variables import Variable
from mesa_rc.engine.frontend.vectors import Buffer, Vector, new_vector
from mesa_rc.engine.runtime.state import ID, INDEX, KIND, Slot


def layout_of(t: Translation) -> dict[str, Slot]:
    return {**t.schema.layout, "unique_id": Slot(ID, None, int), "index": Slot(INDEX, None, int)}


def column_number(t: Translation, slot: Slot, value: Value) -> Number:
    """Make a number of what the state holds in a column's row."""
    if slot.type is int and slot.row not in (ID, INDEX):
        return numbers.whole(t, value)
    return Number(value + 0.0 if slot.type is bool else value, slot.type)


def refuse_loose(t: Translation, name: str) -> None:
    if name in t.schema.loose:
        raise Unsupported(f"{name} is an ordinary attribute of an agent; declare it as a Column")


class Neighbor(operations.Individual):
    """Another agent. Its `kind` is known in a swarm of one class, and within its own methods."""

    description = "a neighbour"

    def __init__(
        self, t: Translation, other: code.Other, model: Object, kind: type | None = None
    ) -> None:
        super().__init__(t)
        self.other, self.model = other, model
        self.kind = t.schema.kinds[0] if len(t.schema.kinds) == 1 else kind

    def _read(self, row: Value | int) -> Value:
        return code.read(self.t.kernel, self.other.matrix, row, self.other.place)

    def _by_kind(self, function: Callable[[Neighbor], Any]) -> Any:
        if self.kind:
            return function(self)
        number, kinds = self._read(KIND), enumerate(self.t.schema.kinds)
        known = ((k, Neighbor(self.t, self.other, self.model, kind)) for k, kind in kinds)
        return branch(self.t, [(number == k, partial(function, other)) for k, other in known])

    def python_type(self) -> Any:
        for kind in self.t.schema.kinds:
            for name in (*code.OFFSETS, code.SQUARE, code.DISTANCE):
                if hasattr(kind, name):
                    raise Unsupported(
                        f"{kind.__name__}.{name} hides a neighbour's class; rename it"
                    )
        return self._by_kind(lambda other: other.kind)

    def is_same(self, other: Any) -> Value | bool:
        return isinstance(other, Neighbor) and self._read(ID) == other._read(ID)

    def attribute(self, name: str) -> Any:
        t, offset = self.t, self.other.offset
        if name in code.OFFSETS[: len(offset)]:
            return Number(offset[code.OFFSETS.index(name)], float)
        if name in (code.SQUARE, code.DISTANCE):
            square = code.squared(offset)
            return Number(square if name == code.SQUARE else np.sqrt(square), float)
        if name == "model":
            return self.model
        if slot := layout_of(t).get(name):
            return self._column(slot)
        refuse_loose(t, name)
        return self._by_kind(lambda other: other._of_class(name))

    def _column(self, slot: Slot) -> Any:
        if slot.size is None:
            return column_number(self.t, slot, self._read(slot.row))
        self.t.kernel.reads.update(slot.span)

        def read(k: Value | int) -> Value:
            return self._read(slot.row + k if isinstance(k, int) else (k + slot.row).as_word())

        return Vector(Buffer(self.t, np.float64, slot.size, read), (slot.size,), (1,))

    def _of_class(self, name: str) -> Any:
        assert self.kind
        found = reflection.lookup(self.t, self.kind, name)
        if found is MISSING and any(hasattr(kind, name) for kind in self.t.schema.kinds):
            self.t.fail(f"a neighbouring {self.kind.__name__} has no {name}")
        if not reflection.is_own(found) or hasattr(found, "__stage__"):
            return self.built_in(name)
        return reflection.bind(self.t, found, name, self, self.kind)

    def built_in(self, name: str) -> Any:
        return super().attribute(name)

    def take_apart(self, variable: Variable) -> tuple[Shape, Sequence[Any]]:
        matrix, place, offset = self.other
        place = place if place.is_vector else self.t.b.splat(place.cast("sitofp", DOUBLE))
        return (_neighbor, matrix, self.model, self.kind), [
            Number(v, float) for v in (place, *offset)
        ]


def _neighbor(
    t: Translation, parts: list[Number], matrix: str, model: Object, kind: type | None
) -> Neighbor:
    place, *offset = (part.value for part in parts)
    size = t.b.splat(t.kernel.entry("others_stride").cast("sitofp", DOUBLE))
    return Neighbor(t, code.Other(matrix, place.clamped(size), offset), model, kind)


class Neighborhood(Object):
    description = "a neighbourhood"

    def __init__(self, t: Translation, search: code.Search, model: Object) -> None:
        super().__init__(t)
        self.search, self.model = search, model

    def python_type(self) -> type:
        return Neighborhood  # a rule cannot name the plain class, and this is none of the others

    def length(self) -> Number:
        return Number(self.search.sum(code.COUNT), int)

    def truth(self) -> Value:
        return self.length().truth

    def attribute(self, name: str) -> Any:
        if name in ("sum", "mean"):
            return Builtin(self.t, self._sum if name == "sum" else self._mean)
        return (
            Method(self.t, prelude.closest, self) if name == "nearest" else super().attribute(name)
        )

    def _sum(self, name: Any) -> Any:
        t = self.t
        if name in (*code.OFFSETS[: t.schema.dimensions], code.SQUARE, code.DISTANCE):
            return Number(self.search.sum(name), float)
        if not isinstance(name, str) or (slot := layout_of(t).get(name)) is None:
            return t.call(prelude.sum_over, self, name)
        totals = [Number(self.search.sum(row), float) for row in slot.span]
        return (
            totals[0] if slot.size is None else new_vector(t, np.array(totals, object), np.float64)
        )

    def _mean(self, name: Any) -> Any:
        count = self.length().value
        count = self.t.b.select(count > 1.0, count, 1.0)
        if isinstance(total := self._sum(name), Number):  # which needs no guard
            return Number(total.value / count, total.type)
        return operations.binary(self.t, "/", total, Number(count, int))

    def each(self, body: Callable[[Any], None]) -> None:
        t, kernel, b, place = self.t, self.t.kernel, self.t.b, self.t.place

        def emit() -> None:
            active, depth = kernel.variable(b.true, BIT), b.depth  # until a lane leaves the loop
            # An outer loop could otherwise multiply this one's work without end.
            with b.when(kernel.work.load() < FUEL), self.search.each(t.mask) as (other, near):
                start, t.mask = len(kernel.writes), active.load() & near
                mask = t.mask
                body(Neighbor(t, other, self.model))
                if t.mask is not mask:
                    active.update(lambda lanes: lanes & (t.mask | ~mask))
                writes = kernel.writes[start:]

            def judge() -> None:
                if not only_adds_up(kernel, writes, depth):
                    kernel.uses.add("in_order")

            if isinstance(self.search, code.Within):
                kernel.epilogues.append(judge)

        t.loop(emit)
        t.place = place
        t.guard_fuel()
