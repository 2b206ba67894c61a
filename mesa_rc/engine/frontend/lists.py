"""Lists, whose length may differ from lane to lane, and ranges."""

from collections.abc import Callable, Iterable
from typing import Any

from mesa_rc.engine.codegen.builder import BIT, DOUBLE, Value
from mesa_rc.engine.codegen.kernel import Memory
from mesa_rc.engine.frontend import numbers, prelude
from mesa_rc.engine.frontend.translation import MOST_UNROLLED, Translation, Unsupported
from mesa_rc.engine.frontend.unions import Builtin
from mesa_rc.engine.frontend.values import UNBOUND, Number, Object, described, lanes
from mesa_rc.engine.frontend.variables import Local, Variable


def unroll(t: Translation, items: Iterable[Any], n_items: int, body: Callable[[Any], None]) -> None:
    """Translate a loop's body once for each item."""
    outer, t.unrolled = t.unrolled, t.unrolled * max(n_items, 1)
    try:
        for item in items:
            if t.mask is not t.b.false:
                body(item)
    finally:
        t.unrolled = outer


def is_short(t: Translation, length: Any) -> bool:
    """Whether a loop of this length is written out, which keeps its indices constant."""
    return isinstance(length, int) and (length <= 3 or t.unrolled * length <= MOST_UNROLLED)


class List(Object):
    """Its items are on the stack while its length is a constant, and else in the scratch space."""

    description = "a list"

    def __init__(self, t: Translation, items: Iterable[Any] = ()) -> None:
        super().__init__(t)
        self._memories: list[Memory] = []
        self._depth, self._room, self._grows = t.b.depth, 64, False
        self.items, self._length = Variable(t, self._new_memory), Local(t, 0, hopeful=True)
        #: The very values that were appended, constants included, until an item is replaced.
        self._appended: list[Any] | None = []
        self._is_being_sorted = False
        t.kernel.epilogues.append(self._allocate)
        for item in items:
            self.append(item)

    def _new_memory(self) -> Memory:
        self._memories.append(memory := Memory(self.t.kernel))
        memory.depth = self._depth
        return memory

    def _allocate(self) -> None:
        for memory in self._memories:
            memory.size, memory.grows = self._room, self._grows

    def python_type(self) -> type:
        return list

    def length(self) -> Any:
        if self._is_being_sorted:
            raise Unsupported("a key uses its own list, which sort() empties; use sorted()")
        return self._length.get()

    def truth(self) -> Value | bool:
        length = self.length()
        return length.truth if isinstance(length, Number) else length > 0

    def constant_items(self) -> list[Any]:
        if not isinstance(length := self.length(), int):
            raise Unsupported(
                "that needs a list of a constant length; np.sum, np.mean and the like take any"
            )
        return [self._read(k) for k in range(length)]

    def _read(self, index: Value | int) -> Any:
        is_known = self._appended is not None and self.t.loops == self.loops
        if is_known and isinstance(index, int) and isinstance(self.length(), int):
            return self._appended[index]  # type: ignore[index]
        return self.items.read(index)

    def item(self, key: Any) -> Any:
        if isinstance(key, slice):
            if isinstance(self.length(), int) and is_constant_slice(key):
                return List(
                    self.t, numbers.fold(self.t, list.__getitem__, self.constant_items(), key)
                )
            if key.step is not None:
                raise Unsupported("a slice of such a list cannot have a step; use reversed()")
            return self.t.call(prelude.part_of, self, key.start, key.stop)
        return self._read(numbers.as_index(self.t, key, self.length()))

    def set_item(self, key: Any, value: Any) -> None:
        self._appended = None
        self.items.write(value, self.t.mask, numbers.as_index(self.t, key, self.length()))

    def append(self, value: Any, /) -> None:
        t, length = self.t, self.length()
        longer: Any
        if isinstance(length, int):
            self._room, index, longer = max(self._room, length + 1), length, length + 1
            if self._appended is not None:
                self._appended[length:] = [value]
        else:
            self._grows, room = True, t.b.splat(t.kernel.entry("list_room").cast("sitofp", DOUBLE))
            t.guard(length.value >= room, "a list has a thousand items more than there are agents")
            index = length.value.clamped(room)
            longer = Number(index + 1.0, int)
        if self._room > 1024:
            raise Unsupported("a list of over 1,024 items does not compile; use a NumPy array")
        self.items.write(value, t.mask, index)
        self._length.set(longer)

    def _pop(self) -> Any:
        last, length = self.item(-1), self.length()
        self._length.set(
            length - 1
            if isinstance(length, int)
            else Number((length.value - 1.0).clamped(length.value), int)
        )
        return last

    def _sort(self, *, key: Any = None, reverse: Any = False) -> None:
        def key_of(item: Any) -> Any:
            self._is_being_sorted = True
            try:
                return self.t.call(key, item)
            finally:
                self._is_being_sorted = False

        self.t.call(prelude.sort, self, None if key is None else Builtin(self.t, key_of), reverse)

    def attribute(self, name: str) -> Any:
        if method := {"append": self.append, "pop": self._pop, "sort": self._sort}.get(name):
            return Builtin(self.t, method)  # type: ignore[arg-type]
        if name in prelude.LIST_METHODS:
            return Method(self.t, prelude.LIST_METHODS[name], self)
        return super().attribute(name)

    def each(self, body: Callable[[Any], None]) -> None:
        """The length is read anew for each item, as the body may change it."""
        t, k = self.t, 0
        if is_short(t, length := self.length()):
            outer, t.unrolled = t.unrolled, t.unrolled * max(length, 1)
            try:
                while isinstance(n := self.length(), int) and k < n and t.mask is not t.b.false:
                    body(self._read(k))
                    k += 1
            finally:
                t.unrolled = outer
            if isinstance(n, int):
                return
        counter = t.kernel.counter(k)
        counter.depth += 1

        def turn() -> None:
            index = counter.load()
            t.mask = t.mask & (lanes(t, self.length()) > index.cast("sitofp", DOUBLE))
            active = t.kernel.variable(t.b.false, BIT)
            with t.b.when(t.mask.any()):
                if self.items.shapes:
                    body(self.items.read(index))
                    active.store(t.mask)
            t.mask = active.load()
            counter.store(index + 1)

        t.repeat(turn)


class Method(Object):
    """A Python function, bound to its first argument."""

    description = "a method"

    def __init__(self, t: Translation, function: Any, instance: Any) -> None:
        super().__init__(t)
        self.function, self.instance = function, instance

    def call(self, *arguments: Any, **keywords: Any) -> Any:
        return self.t.call(self.function, self.instance, *arguments, **keywords)


def is_constant_slice(key: slice) -> bool:
    return all(
        part is None or numbers.are_constants(part) for part in (key.start, key.stop, key.step)
    )


class Range(Object):
    description = "a range"

    def __init__(self, t: Translation, first: Any, stop: Any = UNBOUND, step: Any = 1, /) -> None:
        super().__init__(t)
        self.bounds = (0, first, step) if stop is UNBOUND else (first, stop, step)
        for bound in self.bounds:
            if not numbers.is_number(bound):
                raise Unsupported(f"range() needs whole numbers, not {described(bound)}")
        numbers.result_type(t, lambda *bounds: len(range(*bounds)), *self.bounds)
        t.guard(lanes(t, step) == 0.0, "the step of a range is 0")
        self.bounds = tuple(numbers.convert(t, int, bound) for bound in self.bounds)

    def python_type(self) -> type:
        return range

    def length(self) -> Any:
        return self.t.call(prelude.range_length, *self.bounds)

    def item(self, key: Any) -> Any:
        index = numbers.as_index(self.t, key, self.length())
        k = index if isinstance(index, int) else Number(index, int)
        return numbers.binary(
            self.t, "+", self.bounds[0], numbers.binary(self.t, "*", k, self.bounds[2])
        )

    def each(self, body: Callable[[Any], None]) -> None:
        if numbers.are_constants(*self.bounds) and is_short(self.t, length := self.length()):
            unroll(self.t, range(*self.bounds), length, body)
        else:
            self.t.call(prelude.counting, *self.bounds).each(body)
