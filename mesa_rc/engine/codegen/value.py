"""A `Value` names the result of an instruction, and has the operators of a NumPy array.

So the formulas of `runtime` emit code when they are given values.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from mesa_rc.engine.codegen.builder import Builder

DOUBLE, SINGLE, BIT, WORD, HALF_WORD, POINTER = "double", "float", "i1", "i64", "i32", "ptr"
_UFUNCS = ("floor", "ceil", "rint", "trunc", "copysign")  # which LLVM has by these names


def _operator(symbol: str, reflected: bool = False) -> Callable[[Value, Any], Value]:
    def apply(self: Value, other: Any) -> Value:
        return self.b.binary(symbol, *((other, self) if reflected else (self, other)))

    return apply


class Value:
    """The result of an instruction, or a constant: one element, or a vector with one in each lane.

    It is `hoisted` if it is computed at the kernel's entry, from the context and constants alone.
    Its `opcode` and `operands` let analyses see where it came from.
    """

    def __init__(self, b: Builder, name: str, element: str, is_vector: bool, hoisted: bool) -> None:
        self.b, self.name, self.element, self.is_vector = b, name, element, is_vector
        self.hoisted, self.type = hoisted, b.type_of(element, is_vector)
        self.opcode = ""
        self.operands: tuple[Any, ...] = ()
        #: What a real is known to be at least, unless it is NaN. It spares many a guard.
        self.least = -math.inf

    def __str__(self) -> str:
        return f"{self.type} {self.name}"

    __add__, __radd__ = _operator("+"), _operator("+", True)
    __sub__, __rsub__ = _operator("-"), _operator("-", True)
    __mul__, __rmul__ = _operator("*"), _operator("*", True)
    __truediv__, __rtruediv__ = _operator("/"), _operator("/", True)
    __and__, __rand__, __or__, __xor__ = map(_operator, "&&|^")
    __lshift__, __rshift__ = _operator("<<"), _operator(">>")
    __lt__, __le__, __gt__, __ge__ = map(_operator, ("<", "<=", ">", ">="))
    __eq__, __ne__ = _operator("=="), _operator("!=")  # type: ignore[assignment]
    __hash__ = object.__hash__

    def __invert__(self) -> Value:
        return self ^ -1

    def __neg__(self) -> Value:
        return self.b.emit("fneg {0}", self)

    def __abs__(self) -> Value:
        return self.b.intrinsic("fabs", self).at_least(0.0)

    def at_least(self, least: float) -> Value:
        self.least = least
        return self

    def __bool__(self) -> bool:
        raise TypeError("a value is known only when the kernel runs; choose with `where`")

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any) -> Value:
        name = ufunc.__name__
        if name == "sqrt":
            return self.b.intrinsic(name, self).at_least(math.sqrt(max(self.least, 0.0)))
        return self.b.intrinsic(name, *operands) if name in _UFUNCS else NotImplemented

    def __array_function__(self, function: object, types: object, args: Any, _: object) -> Value:
        return self.b.select(*args) if function is np.where else NotImplemented

    def cast(self, opcode: str, element: str) -> Value:
        to = self.b.type_of(element, self.is_vector)
        return self.b.emit(f"{opcode} {{0}} to {to}", self, element=element)

    def as_word(self) -> Value:
        """Convert whole doubles from 0 up to 2⁵² to integers, by the bits of their sum with it."""
        return (self + 2.0**52).cast("bitcast", WORD) & (2**52 - 1)

    def clamped(self, size: Value | int) -> Value:
        """Make doubles safe as indices. Idle and failed lanes may hold anything."""
        value = self.b.emit("freeze {0}", self)
        value = self.b.select(value < size - 1, value, size - 1)
        return self.b.select(value > 0.0, value, 0.0)

    def lane(self, index: Value | int) -> Value:
        return self.b.emit("extractelement {0}, {1}", self, self.b.word(index), is_vector=False)

    def bits(self) -> Value:
        """Pack a vector of conditions into an integer."""
        packed = f"i{self.b.lanes}"
        value = self.b.emit(f"bitcast {{0}} to {packed}", self, element=packed, is_vector=False)
        return value.cast("zext", WORD)

    def any(self) -> Value:
        return self.bits() != 0
