"""`self`, as a compiled rule sees it. `SwarmAgent` defines what it means."""

from typing import Any

import numpy as np

from mesa_rc.checks import LARGEST_VALUE
from mesa_rc.engine.codegen import neighbors as code
from mesa_rc.engine.codegen.builder import DOUBLE, HALF_WORD, WORD, Value
from mesa_rc.engine.codegen.kernel import Memory
from mesa_rc.engine.codegen.nearest import Nearest
from mesa_rc.engine.frontend import numbers, operations, prelude, reflection
from mesa_rc.engine.frontend.assumptions import LARGEST_WHOLE, MISSING
from mesa_rc.engine.frontend.model import Model, Random, input_row, unknown_attribute
from mesa_rc.engine.frontend.neighbors import (
    Neighbor,
    Neighborhood,
    column_number,
    layout_of,
    refuse_loose,
)
from mesa_rc.engine.frontend.translation import Translation, Unsupported
from mesa_rc.engine.frontend.unions import Builtin, distributed
from mesa_rc.engine.frontend.values import Number, lanes, type_of
from mesa_rc.engine.frontend.vectors import Buffer, Vector, as_operand
from mesa_rc.engine.runtime.space import OPEN, WALLS, as_point, joins, shift
from mesa_rc.engine.runtime.state import (
    CHANNEL,
    DYING,
    ID,
    INDEX,
    KIND,
    PLACES,
    RANK,
    STAGES,
    Slot,
    X,
)


class Columns:
    """The columns of a block of agents, or of their children while `spawn` sets them up."""

    def __init__(self, t: Translation, of_children: bool = False) -> None:
        self.t, self._of_children = t, of_children
        self._buffers: dict[range, Buffer] = {}
        self._viewed: dict[range, None] = {}  # the vectors that the rule has had, in order

    def memory(self, row: int) -> tuple[Memory, int]:
        """Find a row. Those of a vector share a memory, so that it can be indexed."""
        buffer, rows = self._buffer(row)
        assert buffer.memory
        return buffer.memory, row - rows.start

    def _buffer(self, row: int) -> tuple[Buffer, range]:
        t = self.t
        spans = (slot.span for slot in t.schema.layout.values() if slot.size and row in slot.span)
        if (rows := next(spans, range(row, row + 1))) not in self._buffers:
            memory = own = t.kernel.own(rows)
            if self._of_children:
                memory = Memory(t.kernel, size=len(rows))
                for k in range(len(rows)):
                    memory.store(own.load(k), k)
            self._buffers[rows] = Buffer.in_memory(t, np.float64, memory)
            self._buffers[rows].loops = t.loops if self._of_children else ()
        return self._buffers[rows], rows

    def get(self, slot: Slot) -> Any:
        if slot.size is not None:
            self._viewed[slot.span] = None
            return Vector(self._buffer(slot.row)[0], (slot.size,), (1,))
        memory, k = self.memory(slot.row)
        return column_number(self.t, slot, memory.load(k))

    def set(self, slot: Slot, value: Any) -> None:
        """Check and store a value, as `Column.__set__` does."""
        t = self.t
        if slot.size is not None:
            return distributed(lambda t, v: self._set_vector(slot, v))(t, as_operand(t, value))
        number = lanes(t, value)
        if slot.type is bool and not numbers.is_boolean(type_of(value)):
            t.guard((number != 0.0) & (number != 1.0), "a column of booleans gets another number")
        elif slot.type is int and not numbers.is_whole(type_of(value)):
            t.guard(
                (number != np.floor(number)) | (abs(number) > LARGEST_WHOLE),
                "a column of whole numbers gets another",
            )
        elif not numbers.is_whole(type_of(value)):
            self._require_finite(number)
        memory, k = self.memory(slot.row)
        return memory.store(number, k, t.mask)

    def _require_finite(self, number: Value) -> None:
        self.t.guard(~(abs(number) <= LARGEST_VALUE), "a column gets NaN, or a huge value")

    def check_vectors(self) -> None:
        """A vector can be changed item by item, unchecked. Python looks when the stage ends."""
        for rows in self._viewed:
            memory = self.t.kernel.own(rows)
            changed = {write.place for write in self.t.kernel.writes if write.memory is memory}
            for k in range(len(rows)):
                if k in changed or None in changed:
                    self._require_finite(memory.load(k))

    def _set_vector(self, slot: Slot, value: Any) -> None:
        t, vector = self.t, self.get(slot)
        if slot.row == X and getattr(value, "shape", None) != vector.shape:
            t.fail("a position has the wrong number of coordinates")
        vector.assign(value)
        point = [number.value for number in vector.elements()]
        for number in point:
            self._require_finite(number)
        edges, size, _ = t.kernel.space
        if slot.row != X or edges == OPEN:
            return
        is_outside = t.b.false
        for coordinate, side in zip(point, size, strict=False):
            is_outside = is_outside | (coordinate < 0.0) | (coordinate > side)
        if edges == WALLS:
            return t.guard(is_outside, "a position is beyond the walls")
        for axis, inside in enumerate(shift(t.kernel.space, as_point(point))[: len(point)]):
            self.memory(X)[0].store(inside, axis, t.mask & is_outside)


class Stage:
    """What the agents of all classes share in one stage."""

    def __init__(self, t: Translation, number: int) -> None:
        self.number, self.columns, self.model = number, Columns(t), Model(t)
        self.random = Random(t, number)
        self.radii = code.SharedRadii(t.kernel, t.schema.n_rows, t.schema.single_precision)


class Agent(operations.Individual):
    description = "an agent"

    def __init__(
        self, t: Translation, kind: type, stage: Stage, columns: Columns | None = None
    ) -> None:
        super().__init__(t)
        self.kind, self.stage, self.columns = kind, stage, columns or stage.columns

    def python_type(self) -> type:
        return self.kind

    def _slot(self, name: str) -> Slot | None:
        """Another class of the swarm may have a column that this one lacks."""
        is_own = hasattr(self.kind, name) or name in ("z", "vz")
        return self.t.schema.layout.get(name) if is_own else None

    def attribute(self, name: str) -> Any:
        refuse_loose(self.t, name)
        if reflection.is_own(found := reflection.lookup(self.t, self.kind, name)):
            return reflection.bind(self.t, found, name, self, self.kind)
        return self.built_in(name)

    def built_in(self, name: str) -> Any:
        t, stage = self.t, self.stage
        if slot := self._slot(name):
            return self.columns.get(slot)
        if name in stage.model.fields and hasattr(self.kind, name):
            return stage.model.fields[name]
        match name:
            case "model" | "random":
                return getattr(stage, name)
            case "unique_id" | "index":
                return Number(t.kernel.start(layout_of(t)[name].row), int)
            case "input":
                return self._input()
            case "neighbors" | "nearest" | "ahead" | "spawn" | "remove":
                return Builtin(t, getattr(self, f"_{name}"))
            case _ if name in STAGES:
                return Builtin(t, lambda: None)
        raise unknown_attribute(self.kind, name, list(layout_of(t)))

    def set_attribute(self, name: str, value: Any) -> None:
        found = reflection.lookup(self.t, self.kind, name)
        if reflection.is_own(reflection.lookup(self.t, self.kind, "__setattr__")):
            raise Unsupported(f"{self.kind.__name__} has its own __setattr__")
        if type(found) is property and found.fset:
            self.t.call(found.fset, self, value)
        elif not reflection.is_own(found) and (slot := self._slot(name)):
            self.columns.set(slot, value)
        elif found is MISSING and name not in self.t.schema.loose:
            raise unknown_attribute(self.kind, name, list(layout_of(self.t)))
        else:
            raise Unsupported(f"it sets {name}, which is not a Column")

    def _input(self) -> Number:
        t = self.t
        if (n_columns := t.assumptions.columns()) == 1:
            return Number(t.b.splat(t.b.load(input_row(t))), float)
        channel = t.kernel.start(CHANNEL).clamped(n_columns).as_word()
        return Number(t.b.load(t.b.offset(input_row(t), channel)), float)

    def _neighbors(self, radius: Any) -> Neighborhood:
        t, radius = self.t, lanes(self.t, radius)
        t.guard(radius != radius, "a radius is NaN")
        search = (
            self.stage.radii.within(radius)
            if radius.hoisted
            else code.Within(t.kernel, radius, t.mask)
        )
        return Neighborhood(t, search, self.stage.model)

    def _nearest(self, k: Any) -> Neighborhood:
        t, count = self.t, lanes(self.t, k)
        if not numbers.is_whole(type_of(k)) or type_of(k) is np.bool_:
            t.fail("nearest() needs a whole number")
        t.guard(count < 0.0, "nearest() is asked for less than 0")
        return Neighborhood(t, Nearest(t.kernel, count, t.mask), self.stage.model)

    def _ahead(self, radius: Any) -> Any:
        t, kernel, b = self.t, self.t.kernel, self.t.b
        if joins(t.schema.edges):
            raise Unsupported("ahead() needs an arena whose edges do not join")
        t.guard(lanes(t, radius) != lanes(t, radius), "a radius is NaN")
        kernel.uses.add("uses_ahead")
        others = kernel.pointer("others")

        def ranked(rank: Number) -> Neighbor:
            index = rank.value.clamped(b.splat(kernel.entry("n", others).cast("sitofp", DOUBLE)))
            listed = b.offset(kernel.pointer("ranking", others), index.as_word(), HALF_WORD)
            place = b.load(listed, HALF_WORD).cast("sitofp", DOUBLE)
            return Neighbor(t, code.other_at(kernel, "state", place), self.stage.model)

        n_ahead = Number(kernel.start(RANK) * kernel.entry("interact").cast("sitofp", DOUBLE), int)
        return t.call(
            prelude.next_ahead, Number(kernel.start(ID), int), n_ahead, Builtin(t, ranked), radius
        )

    def _remove(self) -> None:
        self.t.kernel.own(range(DYING, DYING + 1)).store(1.0, mask=self.t.mask)

    def _spawn(self, **values: Any) -> None:
        """Set up a child for each lane, and copy those of the mask to the nursery."""
        t, kernel, b, schema = self.t, self.t.kernel, self.t.b, self.t.schema
        if schema.loose:
            name = min(schema.loose)
            raise Unsupported(f"a child could not inherit {name}; declare it as a Column")
        child = Agent(t, self.kind, self.stage, Columns(t, of_children=True))
        rows = sorted({row for slot in schema.layout.values() for row in slot.span})
        places = {row: child.columns.memory(row) for row in rows}
        for name, value in values.items():
            if not (name == "heading" or self._slot(name)):
                raise Unsupported(f"spawn() takes columns, and {name} is not one")
            child.set_attribute(name, value)
        record = {row: memory.load(k) for row, (memory, k) in places.items()}
        record |= {
            KIND: kernel.start(KIND),
            INDEX: kernel.start(INDEX) + self.stage.number * PLACES,
        }
        kernel.uses.update(["in_order"] * bool(t.loops), ["spawns"])
        with kernel.each_bit(t.mask.bits()) as lane:
            n_born = b.load(kernel.entry_at("n_born"), WORD, fixed=False)
            b.store(n_born + 1, kernel.entry_at("n_born"))
            with b.when(n_born < kernel.entry("nursery_room")):
                start = b.offset(kernel.pointer("nursery"), n_born * schema.n_rows)
                for row, value in record.items():
                    b.store(value.lane(lane), b.offset(start, row))
