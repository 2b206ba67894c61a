"""Variables, in which lanes may hold values of different types: where paths meet, and in loops."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from mesa_rc.engine.codegen.builder import Value
from mesa_rc.engine.codegen.kernel import Memory
from mesa_rc.engine.frontend.assumptions import NUMBER_TYPES
from mesa_rc.engine.frontend.translation import Loop, Translation
from mesa_rc.engine.frontend.values import LOST, Number, Object, Shape, Union, lanes, type_of


def merge(t: Translation, results: Sequence[tuple[Value, Any]]) -> Any:
    """Give one value that is each of the results in the lanes of its mask."""
    if all(value is results[0][1] for _, value in results):
        return results[0][1]
    variable = Variable(t, _Register)
    for mask, value in results:
        variable.write(value, mask)
    return variable.read()


class _Register:
    """Stands in for a `Memory` where no loop lies between the stores and the load."""

    value: Value | None = None

    def store(self, value: Value, index: object, mask: Value) -> None:
        self.value = value if self.value is None else value.b.select(mask, value, self.value)

    def load(self, index: object) -> Value | None:
        return self.value


class _Identity:
    """Makes any object a key, which equals only itself or the same text."""

    def __init__(self, value: object) -> None:
        self.value, self.key = value, value if type(value) is str else id(value)

    def __hash__(self) -> int:
        return hash(self.key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Identity) and self.key == other.key


def _same(t: Translation, parts: object, identity: _Identity) -> Any:
    return identity.value


def _tuple(t: Translation, parts: list[Any], kind: type, length: int) -> Any:
    return tuple.__new__(kind, parts)


class Variable:
    """A place for values of any types, or an array of such places.

    Each shape that was ever stored is an alternative, with a variable for each of its parts. A
    *tag* in each lane says which of them the lane holds. All types of number share one vector.
    """

    def __init__(self, t: Translation, storage: Callable[[], Any] | None = None) -> None:
        self.t, self.loops, self._depth = t, t.loops, t.b.depth
        self._new_storage = storage or self._new_memory
        self._tag, self._number = self._new_storage(), self._new_storage()
        self.shapes: dict[Shape | type, list[Variable]] = {}
        self._read_in: set[Loop] = set()
        #: The buffers that were copied in with the last values; see `Vector.take_apart`.
        self.copied: set[object] | None = None

    def _new_memory(self) -> Memory:
        memory = Memory(self.t.kernel)
        memory.depth = self._depth
        return memory

    def move_out(self, loops: tuple[Loop, ...], depth: int) -> None:
        """Let a new variable outlast the present loop."""
        self.loops, self._depth = loops, depth
        self._tag.depth = self._number.depth = depth

    def can_refer_to(self, value: Object) -> bool:
        """Whether an object lasts as long as this variable: it was not made in an inner loop."""
        return value.loops == self.loops[: len(value.loops)]

    def write(self, value: Any, mask: Value, index: Value | int = 0) -> None:
        b = self.t.b
        alternatives = value.alternatives if isinstance(value, Union) else [(b.true, value)]
        tag, number = None, None
        for condition, item in alternatives:
            shape, parts = self._take_apart(item)
            if shape not in self.shapes:
                self.shapes[shape] = [self._part() for _ in parts]
                self._has_changed()
            own_tag = b.constant(list(self.shapes).index(shape))
            tag = own_tag if tag is None else b.select(condition, own_tag, tag)
            if isinstance(shape, type):
                own = lanes(self.t, item)
                number = own if number is None else b.select(condition, own, number)
            for variable, part in zip(self.shapes[shape], parts, strict=True):
                variable.copied = self.copied
                variable.write(part, mask & condition, index)
        self._tag.store(tag, index, mask)
        if number is not None:
            self._number.store(number, index, mask)

    def read(self, index: Value | int = 0) -> Any:
        self._read_in.update(self.t.loops[len(self.loops) :])
        if not self.shapes:  # only an empty list has never been written to
            self.t.fail("it reads from an empty list")
        number = self._number.load(index) if any(isinstance(s, type) for s in self.shapes) else None
        values = [
            Number(number, shape)  # type: ignore[arg-type]
            if isinstance(shape, type)
            else shape[0](self.t, [part.read(index) for part in parts], *shape[1:])  # type: ignore[operator]
            for shape, parts in self.shapes.items()
        ]
        if len(values) == 1:
            return values[0]
        tag = self._tag.load(index)
        return Union([(tag == k, value) for k, value in enumerate(values)])

    def _has_changed(self) -> None:
        for loop in self._read_in:
            loop.is_stale = True

    def _part(self) -> Variable:
        part = Variable(self.t, self._new_storage)
        part.loops = self.loops
        return part

    def _take_apart(self, value: Any) -> tuple[Shape | type, Sequence[Any]]:
        if isinstance(value, Number) or type(value) in NUMBER_TYPES:
            return type_of(value), ()
        if isinstance(value, tuple):
            return (_tuple, type(value), len(value)), value
        if isinstance(value, Object):
            if parts := value.take_apart(self):
                return parts
            value = value if self.can_refer_to(value) else LOST
        return (_same, _Identity(value)), ()


class Local(Variable):
    """A variable that remembers a value which all its lanes were given, constants included.

    That lets a loop over a tuple, which is written out, count with constants. A `hopeful` one also
    trusts that value within inner loops, which are emitted again if they turn out to change it.
    """

    def __init__(self, t: Translation, value: Any, hopeful: bool = False) -> None:
        super().__init__(t)
        self._mask, self._hopeful = t.mask, hopeful
        self._known: list[Any] = []
        self.set(value)

    def set(self, value: Any) -> None:
        is_for_all = self.t.mask is self._mask and self.t.loops == self.loops
        self.write(value, self.t.b.true if is_for_all else self.t.mask)
        if self._known and self._hopeful:
            self._has_changed()
        self._known = [value] * is_for_all

    def get(self) -> Any:
        if self._known and (self._hopeful or self.t.loops == self.loops):
            self._read_in.update(self.t.loops[len(self.loops) :])
            return self._known[0]
        return self.read()
