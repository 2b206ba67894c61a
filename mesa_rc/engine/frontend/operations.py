"""Python's operators, on values of any kind."""

import enum
import functools
import operator
from collections.abc import Callable
from types import UnionType
from typing import Any

import numpy as np

from mesa_rc.engine.codegen.builder import Value
from mesa_rc.engine.frontend import numbers, prelude
from mesa_rc.engine.frontend.assumptions import CONSTANT_TYPES
from mesa_rc.engine.frontend.lists import List, is_constant_slice, unroll
from mesa_rc.engine.frontend.translation import Translation, Unsupported
from mesa_rc.engine.frontend.unions import branch, choose, distributed
from mesa_rc.engine.frontend.values import (
    Number,
    Object,
    boolean,
    described,
    is_number,
    lanes,
    reject,
    type_of,
)
from mesa_rc.engine.frontend.vectors import Vector, elementwise


class Individual(Object):
    """An agent, which is true, and equal only to itself."""

    def truth(self) -> bool:
        return True

    def is_same(self, other: Any) -> Value | bool:
        return self is other


@distributed
def as_bool(t: Translation, value: Any) -> Any:
    if isinstance(value, Number | Object):
        return boolean(value.truth if isinstance(value, Number) else value.truth())
    if not isinstance(value, (*CONSTANT_TYPES, tuple)) and not is_number(value):
        raise Unsupported(f"it asks whether {described(value)} is true")
    return bool(value)


def truth(t: Translation, value: Any) -> Value | bool:
    """The lanes in which a value is true, or a constant."""
    result = as_bool(t, value)
    return result.truth if isinstance(result, Number) else result


def negation(t: Translation, value: Any) -> Any:
    bits = truth(t, value)
    return boolean(~bits if isinstance(bits, Value) else not bits)


@distributed
def unary(t: Translation, function: Callable[[Any], Any], value: Any) -> Any:
    if not (is_number(value) or isinstance(value, Vector)):
        reject(t, "does arithmetic on", value)
    return elementwise(t, functools.partial(numbers.unary, t, function), value)


@distributed
def binary(t: Translation, symbol: str, left: Any, right: Any) -> Any:
    """Apply an operator or a comparison, such as "+", "+=" or "<"."""
    if symbol not in numbers.OPERATORS:
        return _in_place(t, symbol[:-1], left, right)
    if is_number(left) and is_number(right):
        return numbers.binary(t, symbol, left, right)
    if isinstance(left, Vector) or isinstance(right, Vector):
        if symbol == "@":
            return t.call(prelude.matrix_product, left, right)
        return elementwise(t, functools.partial(numbers.binary, t, symbol), left, right)
    if isinstance(left, tuple) and isinstance(right, tuple) and symbol in numbers.COMPARISONS:
        return _compare(t, symbol, left, right)
    if symbol == "+" and isinstance(left, tuple) and isinstance(right, tuple):
        return (*left, *right)
    if symbol == "+" and isinstance(left, List) and isinstance(right, List):
        return t.call(prelude.joined, left, right)
    for items, count in ((left, right), (right, left)) if symbol == "*" else ():
        if isinstance(items, tuple | List) and type(count) is int and count <= 1024:
            return (
                (*items,) * count
                if isinstance(items, tuple)
                else List(t, items.constant_items() * count)
            )
    if all(isinstance(value, str | type | UnionType) for value in (left, right)):
        return numbers.fold(t, numbers.OPERATORS[symbol], left, right)
    by_identity = Individual | enum.Enum | type | str | None
    if symbol in ("==", "!=") and (isinstance(left, by_identity) or isinstance(right, by_identity)):
        differ = any(is_number(v) or isinstance(v, str | tuple) for v in (left, right))
        same = False if differ else identical(t, left, right)
        return same if symbol == "==" else negation(t, same)
    reason = f"it applies {symbol} to {described(left)} and {described(right)}"
    if any(value is None or isinstance(value, Individual) for value in (left, right)):
        t.fail(reason)  # a sort of (distance, other) gets here only on a tie
    raise Unsupported(reason)


def _in_place(t: Translation, symbol: str, left: Any, right: Any) -> Any:
    if isinstance(left, List) and symbol == "+" and not isinstance(right, Vector):
        t.call(prelude.extend, left, right)
        return left
    if isinstance(left, List):
        raise Unsupported(f"it applies {symbol}= to a list")
    result = binary(t, symbol, left, right)
    if not isinstance(left, Vector):
        return result

    @distributed
    def write(t: Translation, result: Any) -> None:
        fits = isinstance(result, Vector) and result.shape == left.shape
        if not (fits and np.can_cast(result.buffer.dtype, left.buffer.dtype, "same_kind")):
            t.fail("the result does not fit the array that it is to be written to")
        left.assign(result)

    write(t, result)
    return left


def equal_items(t: Translation, left: Any, right: Any) -> Value | bool:
    """Compare as a container does. That takes a NaN to equal itself, if it is the same object."""
    is_equal = truth(t, binary(t, "==", left, right))
    if isinstance(itself := truth(t, binary(t, "==", left, left)), Value) or not itself:
        t.guard(~itself if isinstance(itself, Value) else t.b.true, "it compares a NaN")
    return is_equal


def _compare(t: Translation, symbol: str, left: tuple[Any, ...], right: tuple[Any, ...]) -> Any:
    """The first items that differ decide."""
    if not (left and right):
        return numbers.COMPARISONS[symbol](len(left), len(right))
    return choose(
        t,
        equal_items(t, left[0], right[0]),
        lambda: _compare(t, symbol, left[1:], right[1:]),
        lambda: symbol == "!=" if symbol in ("==", "!=") else binary(t, symbol, left[0], right[0]),
    )


@distributed
def identical(t: Translation, left: Any, right: Any) -> Any:
    for a, b in ((left, right), (right, left)):
        if isinstance(a, Individual):
            return boolean(a.is_same(b))
        if isinstance(a, Number) and type(b) is bool:
            return a.type is bool and boolean(a.value == float(b))
        if (
            a is None
            or isinstance(a, enum.Enum | type)
            or (type(a) is bool and not isinstance(b, Number))
        ):
            return a is b
    raise Unsupported("a compiled `is` takes agents, None, True, False, enums and classes; use ==")


@distributed
def contains(t: Translation, container: Any, value: Any) -> Any:
    if isinstance(container, str) and isinstance(value, str):
        return value in container
    if isinstance(container, frozenset):  # as Python makes of `x in {1, 2}`
        container = tuple(sorted(container, key=repr))
    if isinstance(container, Vector) or not isinstance(container, tuple | Object):
        reject(t, "looks for an item in", container)
    return t.call(prelude.contains, container, value)


@distributed
def length(t: Translation, value: Any) -> Any:
    if isinstance(value, tuple | str):
        return len(value)
    if not isinstance(value, Object):
        reject(t, "asks for the length of", value)
    return value.length()


@distributed
def item(t: Translation, container: Any, key: Any) -> Any:
    if isinstance(container, Object):
        return container.item(key)
    if not isinstance(container, tuple):
        reject(t, "indexes", container)
    if isinstance(key, slice) and is_constant_slice(key):
        return numbers.fold(t, operator.getitem, container, key)
    if isinstance(index := numbers.as_index(t, key, len(container)), int):
        return container[index]
    return branch(t, [(index == k, lambda v=v: v) for k, v in enumerate(container)])


@distributed
def set_item(t: Translation, container: Any, key: Any, value: Any) -> None:
    if not isinstance(container, Object):
        reject(t, "changes an item of", container)
    container.set_item(key, value)


@distributed
def require_iterable(t: Translation, value: Any) -> None:
    has_items = isinstance(value, Object) and type(value).each is not Object.each
    if not (has_items or isinstance(value, tuple)):
        reject(t, "loops over", value)


@distributed
def each(t: Translation, iterable: Any, body: Callable[[Any], None]) -> None:
    if isinstance(iterable, tuple):
        return unroll(t, iterable, len(iterable), body)
    if not isinstance(iterable, Object):
        reject(t, "loops over", iterable)
    return iterable.each(body)


@distributed
def as_tuple(t: Translation, iterable: Any) -> tuple[Any, ...]:
    """Give the items of something whose length is a constant."""
    if isinstance(iterable, tuple):
        return (*iterable,)
    if isinstance(iterable, Vector):
        return tuple(map(iterable.item, range(iterable.length())))
    return tuple(
        (iterable if isinstance(iterable, List) else t.call(list, iterable)).constant_items()
    )


@distributed
def unpacked(t: Translation, iterable: Any, count: int) -> tuple[Any, ...]:
    """Give the items for ``a, b = iterable``."""
    items = iterable if isinstance(iterable, tuple | Vector | List) else t.call(list, iterable)
    if isinstance(n_items := length(t, items), Number):
        t.guard(lanes(t, n_items) != count, "it unpacks too few or too many values")
    elif n_items != count:
        t.fail("it unpacks too few or too many values")
    return tuple(item(t, items, k) for k in range(count))


@distributed
def python_type(t: Translation, value: Any) -> Any:
    return value.python_type() if isinstance(value, Object) else type_of(value)
