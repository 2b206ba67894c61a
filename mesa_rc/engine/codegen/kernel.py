"""The function that is generated for a stage of a rule. It steps one block of agents:

    def kernel(context):
        own = context.own[:, first : first + lanes]     # each row as a vector: an agent in a lane
        mask = lanes that hold an agent
        sums = one pass over the candidates, for the radii that all agents share
        ...                                             # the rule
        context.after[written rows, first:last] = own
        return the number of the first guard that failed, or 0

All lanes run all instructions. A branch of the rule only narrows the *mask* of the lanes for which
its stores and guards count.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from mesa_rc.engine.codegen.builder import (
    BIT,
    DOUBLE,
    POINTER,
    WORD,
    Builder,
    Value,
    flattened,
)
from mesa_rc.engine.runtime.context import CONTEXT, FIELD
from mesa_rc.engine.runtime.space import Point, Space, as_point
from mesa_rc.engine.runtime.state import X

#: The work, in instructions, after which a block's loops give up and leave the stage to Python,
#: where Ctrl-C is heard. It takes about a second.
FUEL = 2**32
#: A failed guard leaves this less its number, so that the greatest tells of the first.
_FAILED = 2.0**30


class Write(NamedTuple):
    """A store to a memory, as analyses see it. `place` is None if it is not a constant."""

    memory: Memory
    place: int | None
    value: Value
    mask: Value


class Memory:
    """A variable, or an array of them, on the stack. One that `grows` is in the scratch space.

    An index is a constant, an integer that all lanes share, or a vector of `clamped` doubles.
    """

    def __init__(
        self, kernel: Kernel, element: str = DOUBLE, size: int = 1, is_vector: bool = True
    ) -> None:
        self.kernel, self.b, self.element, self.is_vector = kernel, kernel.b, element, is_vector
        self.size, self.grows, self.depth = size, False, self.b.depth
        self.pointer = Value(self.b, self.b.new_name("m"), POINTER, False, True)
        self.type, self.is_read = self.b.type_of(element, is_vector), False
        kernel.memories.append(self)

    def load(self, index: Value | int = 0) -> Value:
        self.is_read = True
        value = self._load(self._at(index))
        value.opcode, value.operands = "read", (self, index)
        return value

    def store(self, value: Any, index: Value | int = 0, mask: Value | None = None) -> None:
        b, pointer = self.b, self._at(index)
        if not isinstance(value, Value):
            value = b.constant(value, self.element, self.is_vector)
        place = index if isinstance(index, int) else None
        self.kernel.writes.append(Write(self, place, value, b.true if mask is None else mask))
        if pointer.is_vector:
            b.store(value, pointer, b.true if mask is None else mask)
        else:
            value = value if mask is None else b.select(mask, value, self._load(pointer))
            # LLVM would turn a blend with what is there into a masked store, which AMD does slowly.
            b.do(f"store {'volatile ' * self.grows}{value}, {pointer}, align 4")

    def update(self, change: Callable[[Value], Any], mask: Value | None = None) -> None:
        self.store(change(self.load()), mask=mask)

    def _load(self, pointer: Value) -> Value:
        return self.b.load(pointer, self.element, self.is_vector, fixed=False)

    def _at(self, index: Value | int) -> Value:
        b = self.b
        if isinstance(index, int):
            self.size = max(self.size, index + 1)
            return b.offset(self.pointer, index, self.type) if index else self.pointer
        if not index.is_vector:
            return b.offset(self.pointer, index, self.type)
        return b.offset(self.pointer, index.as_word() * b.lanes + self.kernel.lane_numbers)


class Kernel:
    """A kernel that is being written.

    Attributes
    ----------
    reads, written : set of int
        The rows of the state that it needs arranged, and those that it changes.
    uses : set of str
        The flags of its `STAGE` record that are set.
    epilogues : list of callable
        What fills the reserved places, once the whole rule is known.
    """

    def __init__(self, lanes: int, edges: int, dimensions: int) -> None:
        self.b = b = Builder(lanes)
        self.dimensions, self.context = dimensions, Value(b, "%context", POINTER, False, True)
        self.memories: list[Memory] = []
        self.writes: list[Write] = []
        self.reads: set[int] = set()
        self.written: set[int] = set()
        self.uses: set[str] = set()
        self.epilogues: list[Callable[[], None]] = []
        self._own: dict[range, Memory] = {}
        numbers = ", ".join(f"{WORD} {lane}" for lane in range(lanes))
        self.lane_numbers = Value(b, f"<{numbers}>", WORD, True, True)
        self.agents = self.lane_numbers < self.entry("last") - self.entry("first")
        self.space = self.space_in(edges, b.splat)
        self.failure, self.work = self.variable(0.0), self.counter()
        self.prologue = b.reserve()

    def entry(self, name: str, record: Value | None = None, kind: np.dtype = CONTEXT) -> Value:
        """Read from the context, or from another record."""
        element = DOUBLE if kind[name].kind == "f" else WORD
        return self.b.load(self.entry_at(name, record, kind), element)

    def entry_at(self, name: str, record: Value | None = None, kind: np.dtype = CONTEXT) -> Value:
        record = self.context if record is None else record
        return self.b.offset(record, kind.names.index(name))  # type: ignore[union-attr]

    def pointer(self, name: str, record: Value | None = None, kind: np.dtype = CONTEXT) -> Value:
        return self.entry(name, record, kind).cast("inttoptr", POINTER)

    def call(self, name: str) -> None:
        """Call a function of the context, whose address the context holds."""
        self.b.do(f"call i64 {self.pointer(name).name}(i64 %address)")

    def field(self, number: int) -> Value:
        return self.b.offset(self.pointer("fields"), number * FIELD.itemsize // 8)

    def space_in(self, edges: int, convert: Callable[[Value], Value]) -> Space:
        size, inverse = (
            as_point(convert(self.entry(kind + side)) for side in ("width", "height", "depth"))
            for kind in ("", "inverse_")
        )
        return edges, size, inverse

    def variable(self, value: Any, element: str = DOUBLE, is_vector: bool = True) -> Memory:
        memory = Memory(self, element, is_vector=is_vector)
        memory.store(value)
        return memory

    def counter(self, start: Value | int = 0) -> Memory:
        return self.variable(start, WORD, is_vector=False)

    def growing(self, element: str = DOUBLE, is_vector: bool = True) -> Memory:
        """Make an array with room for `list_room` items, which is more than there are agents."""
        memory = Memory(self, element, is_vector=is_vector)
        memory.grows = True
        return memory

    @contextmanager
    def counting(self, stop: Value | int, start: Value | int = 0) -> Iterator[Value]:
        """Emit ``for i in range(start, stop):``, in step for all lanes, and count its work."""
        b, counter, size = self.b, self.counter(start), self.b.size
        counter.depth += 1
        with b.loop() as go_on_if:
            go_on_if((i := counter.load()) < stop)
            yield i
            counter.store(i + 1)
        cost = b.size - size
        self.work.update(lambda work: work + (counter.load() - start) * cost)

    @contextmanager
    def each_bit(self, word: Value) -> Iterator[Value]:
        """Emit a loop over the numbers of the bits that are set, such as the lanes of a mask."""
        b, left = self.b, self.counter(word)
        left.depth += 1
        with b.loop() as go_on_if:
            go_on_if((bits := left.load()) != 0)
            left.store(bits & (bits - 1))
            yield b.call("llvm.cttz.i64", WORD, bits, b.constant(True, BIT, False))

    def guard(self, failing: Value, number: int) -> None:
        """Leave the stage to Python if any lane is failing. It is a flag, and not a branch."""
        mark, earlier = _FAILED - number, self.failure.load()
        self.failure.store(self.b.select(earlier > mark, earlier, mark), mask=failing)

    def has_failed(self) -> Value:
        return (self.failure.load() > 0.0).any()

    def start(self, row: int) -> Value:
        """A row of the block's agents, as it was when the stage began."""
        self.reads.add(row)
        return self.b.load(self._own_row("own", row), is_vector=True)

    @property
    def start_point(self) -> Point:
        return as_point(self.start(X + axis) for axis in range(self.dimensions))

    def own(self, rows: range) -> Memory:
        """The block's own copy of some rows, which the rule reads and writes."""
        if rows not in self._own:
            memory = self._own[rows] = Memory(self, size=len(rows))
            memory.depth, memory.is_read = 0, True
        return self._own[rows]

    def _own_row(self, matrix: str, row: Value | int) -> Value:
        stride = self.entry("after_stride" if matrix == "after" else "stride")
        return self.b.offset(self.pointer(matrix), stride * row + self.entry("first"))

    def _copy_rows(self, rows: range, copy: Callable[[Any], None]) -> None:
        """Short vectors are copied in line, which lets LLVM keep them in registers."""
        if len(rows) > 64:
            with self.counting(len(rows)) as counter:
                copy(counter)
        else:
            for k in range(len(rows)):
                copy(k)

    def finish(self, name: str) -> str:
        """Load and store the agents' rows, and give the function's text."""
        b = self.b
        for epilogue in self.epilogues:
            epilogue()
        for rows, memory in self._own.items():
            self._connect(rows, memory)
        work = self.entry_at("work")
        b.store(b.load(work, WORD, fixed=False) + self.work.load() + b.size // 8, work)
        number = self.counter()
        with b.when(self.has_failed()):
            number.store((_FAILED - b.greatest(self.failure.load())).cast("fptosi", WORD))
        b.do(f"ret {number.load()}")
        return "\n".join(
            [
                f"define i64 @{name}(i64 %address) #0 {{",
                "%context = inttoptr i64 %address to ptr",
                *self._allocations(),
                *flattened([b.entry, b.lines]),
                "}",
            ]
        )

    def _connect(self, rows: range, memory: Memory) -> None:
        b, changed = self.b, {write.place for write in self.writes if write.memory is memory}
        self.reads.update(rows)

        def read(k: Any) -> None:
            memory.store(b.load(self._own_row("own", rows.start + k), is_vector=True), k)

        def write(k: Any) -> None:
            if not isinstance(k, int) or k in changed or None in changed:
                b.store(memory.load(k), self._own_row("after", rows.start + k))

        self.prologue.insert(0, place := list[Any]())
        with b.at(place):
            self._copy_rows(rows, read)
        if changed:
            self._copy_rows(rows, write)
        self.written.update(rows if None in changed else (rows[k] for k in changed))  # type: ignore[index]

    @property
    def n_lists(self) -> int:
        return sum(memory.grows for memory in self.memories)

    @property
    def stack_size(self) -> int:
        """In bytes, at most."""
        return 8 * self.b.lanes * sum(memory.size for memory in self.memories if not memory.grows)

    def _allocations(self) -> Iterator[str]:
        b, n_lists = self.b, 0
        for name in ("scratch", "list_room"):
            yield f"%{name}_at = getelementptr i64, ptr %context, i64 {CONTEXT.names.index(name)}"  # type: ignore[union-attr]
        yield "%scratch = load ptr, ptr %scratch_at\n%list_room = load i64, ptr %list_room_at"
        for memory in self.memories:
            name = memory.pointer.name
            if memory.grows:
                yield f"{name}_at = mul i64 %list_room, {n_lists}"
                yield f"{name} = getelementptr {b.type_of(DOUBLE)}, ptr %scratch, i64 {name}_at"
                n_lists += 1
            else:
                yield f"{name} = alloca [{memory.size} x {memory.type}], align 64"
                if memory.size == 1:  # so that no lane is ever undefined
                    yield f"store {memory.type} zeroinitializer, {memory.pointer}"
