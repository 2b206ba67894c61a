"""Symbolic values: what the interpreter holds in place of Python's.

A value is one of these:

- a constant, or a tuple of values, which stands for itself;
- a `Number`, which is known only when the kernel runs;
- an `Object`, such as a list, a vector or a neighbour;
- a `Union`, where agents that took different paths hold values of different types.

Each has the exact Python type that plain Python would have, so that it can be given the same
meaning.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np

from mesa_rc.engine.codegen.builder import DOUBLE, Value
from mesa_rc.engine.frontend.assumptions import is_data
from mesa_rc.engine.frontend.translation import Translation, Unsupported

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

    def take_apart(self, variable: Any) -> tuple[Shape, Sequence[Any]] | None:
        """Give the shape and the parts from which a variable rebuilds it; None to refer to it."""
        return None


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
