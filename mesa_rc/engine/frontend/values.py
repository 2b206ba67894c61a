"""Symbolic values: what the interpreter holds in place of Python's.

A value is one of these:

- a constant, or a tuple of values, which stands for itself;
- a `Number`, which is known only when the kernel runs;
- an `Object`, such as a list, a vector or a neighbour;
- a `Union`, where agents that took different paths hold values of different types.

Each has the exact Python type that plain Python would have, so that it can be given the same
meaning. An operation on a union is translated once for each alternative.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Concatenate, NoReturn

import numpy as np

from mesa_rc.engine.codegen.builder import DOUBLE, Value
from mesa_rc.engine.codegen.kernel import Memory
from mesa_rc.engine.frontend.assumptions import NUMBER_TYPES, is_data
from mesa_rc.engine.frontend.translation import DeadEnd, Loop, Translation, Unsupported

#: A function and some constants, from which `function(t, parts, *constants)` rebuilds a value.
type Shape = tuple[Hashable, ...]

UNBOUND: Any = type("Unbound", (), {})()  # a variable that has no value yet
LOST: Any = type("Lost", (), {})()  # a value that cannot outlast the turn of a loop that made it


@dataclass(frozen=True, eq=False)
class Number:
    """A double in each lane, which stands for a number of one of the `NUMBER_TYPES`."""

    value: Value
    type: type

    @property
    def truth(self) -> Value:
        return self.value.operands[0] if self.value.opcode == "uitofp" else self.value != 0.0


@dataclass(frozen=True, eq=False)
class Union:
    """Values of different types, each with the lanes that hold it. None of them is a union."""

    alternatives: Sequence[tuple[Value, Any]]


class Object:
    """A value with an identity. A subclass overrides the operations that its Python type has."""

    description = "this object"

    def __init__(self, t: Translation) -> None:
        self.t, self.loops = t, t.loops

    def python_type(self) -> Any:
        raise Unsupported(f"it asks for the type of {self.description}")

    def attribute(self, name: str) -> Any:
        raise Unsupported(f"a compiled rule cannot use the {name} of {self.description}")

    def set_attribute(self, name: str, value: Any) -> None:
        raise Unsupported(f"it changes {self.description}; a compiled rule changes only its agent")

    def call(self, *arguments: Any, **keywords: Any) -> Any:
        raise Unsupported(f"it calls {self.description}")

    def length(self) -> Any:
        raise Unsupported(f"it asks for the length of {self.description}")

    def item(self, key: Any) -> Any:
        raise Unsupported(f"it indexes {self.description}")

    def set_item(self, key: Any, value: Any) -> None:
        raise Unsupported(f"it changes an item of {self.description}")

    def each(self, body: Callable[[Any], None]) -> None:
        """Translate `body` for each item. It leaves in the mask the lanes that want more."""
        raise Unsupported(f"it loops over {self.description}")

    def truth(self) -> Value | bool:
        raise Unsupported(f"it asks whether {self.description} is true")

    def take_apart(self, variable: Variable) -> tuple[Shape, Sequence[Any]]:
        """Give what a variable needs to rebuild this object: its shape, and its parts."""
        return (_same, _Identity(self if variable.can_refer_to(self) else LOST)), ()


class Builtin(Object):
    """A function that the engine translates itself. It is given no unions."""

    description = "a function"

    def __init__(self, t: Translation, function: Callable[..., Any]) -> None:
        super().__init__(t)
        self.function = function

    def call(self, *arguments: Any, **keywords: Any) -> Any:
        return apply(self.t, self.function, arguments, keywords)


def apply(
    t: Translation, function: Callable[..., Any], arguments: Sequence[Any], keywords: dict[str, Any]
) -> Any:
    """Call a function of ours with a rule's arguments, once for each alternative of a union."""

    @distributed
    def checked(t: Translation, *values: Any) -> Any:
        named = dict(zip(keywords, values[len(arguments) :], strict=True))
        try:
            return function(*values[: len(arguments)], **named)
        except TypeError as error:
            if error.__traceback__.tb_next:  # type: ignore[union-attr]
                raise  # it is not the call that failed
            raise Unsupported("a compiled rule cannot call that with these arguments") from None

    return checked(t, *arguments, *keywords.values())


def is_number(value: object) -> bool:
    return isinstance(value, Number | int | float | np.bool_ | np.number)


def type_of(number: Any) -> type:
    return number.type if isinstance(number, Number) else type(number)


def lanes(t: Translation, number: Any) -> Value:
    """Give the vector that holds a number."""
    if isinstance(number, Number):
        return number.value
    if not is_number(number):
        reject(t, "needs a number, and has", number)
    if not is_data(int(number) if isinstance(number, int) else number):
        raise Unsupported("compiled numbers are floats, or whole numbers up to 2**52")
    return t.b.constant(number)


def boolean(bits: Value | bool, kind: type = bool) -> Any:
    return Number(bits.cast("uitofp", DOUBLE), kind) if isinstance(bits, Value) else kind(bits)


def described(value: Any) -> str:
    if isinstance(value, Object):
        return value.description
    name = type_of(value).__name__
    return "None" if value is None else f"{'an' if name[0] in 'aeiou' else 'a'} {name}"


def reject(t: Translation, action: str, value: Any) -> NoReturn:
    """Give up on an operation that a value does not have.

    For None or a number that is only a guard, since the rule has most likely ruled this path out,
    as with ``if closest is not None``.
    """
    reason = f"it {action} {described(value)}"
    if value is None or is_number(value):
        t.fail(reason)
    raise Unsupported(reason)


def branch(t: Translation, paths: Iterable[tuple[Value | bool, Callable[[], Any]]]) -> Any:
    """Translate each path for the lanes of its condition, and merge the results."""
    mask, results = t.mask, []
    try:
        for condition, path in paths:
            if condition is not False:
                t.mask = mask if condition is True else mask & condition
                with_lanes = t.b.true if condition is True else condition
                try:
                    results.append((with_lanes, path()))
                except DeadEnd:
                    continue
    finally:
        t.mask = mask
    if not results:
        raise DeadEnd
    return merge(t, results)


def choose(
    t: Translation, condition: Value | bool, yes: Callable[[], Any], no: Callable[[], Any]
) -> Any:
    otherwise = ~condition if isinstance(condition, Value) else not condition
    return branch(t, [(condition, yes), (otherwise, no)])


def distributed[**P](
    operation: Callable[Concatenate[Translation, P], Any],
) -> Callable[Concatenate[Translation, P], Any]:
    """Make an operation take unions, by applying it to each of their alternatives."""

    @functools.wraps(operation)
    def on_each(t: Translation, *operands: Any) -> Any:
        k = next((k for k, operand in enumerate(operands) if isinstance(operand, Union)), None)
        if k is None:
            return operation(t, *operands)  # type: ignore[call-arg]
        before, after, paths = operands[:k], operands[k + 1 :], operands[k].alternatives
        return branch(t, [(c, functools.partial(on_each, t, *before, v, *after)) for c, v in paths])

    return on_each  # type: ignore[return-value]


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
        return (
            value.take_apart(self) if isinstance(value, Object) else ((_same, _Identity(value)), ())
        )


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
