"""Arithmetic on numbers, with the meaning that Python or NumPy gives it.

The type of a result is found by trying the operation on ones of the operands' types. Constants are
simply computed. Wherever Python could raise, or a whole number could lose digits, there is a guard.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from mesa_rc.engine.codegen import elementary
from mesa_rc.engine.codegen.builder import DOUBLE, WORD, Value
from mesa_rc.engine.frontend.assumptions import LARGEST_WHOLE, NUMBER_TYPES
from mesa_rc.engine.frontend.translation import Translation, Unsupported
from mesa_rc.engine.frontend.unions import choose
from mesa_rc.engine.frontend.values import Number, boolean, is_number, lanes, type_of

COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
COMPARISONS |= {"==": operator.eq, "!=": operator.ne}
OPERATORS: dict[str, Any] = {"+": operator.add, "-": operator.sub, "*": operator.mul}
OPERATORS |= {"/": operator.truediv, "//": operator.floordiv, "%": operator.mod, "**": operator.pow}
OPERATORS |= {"&": operator.and_, "|": operator.or_, "^": operator.xor, "<<": operator.lshift}
OPERATORS |= {">>": operator.rshift, "@": operator.matmul, **COMPARISONS}
#: Steps so small need no guard: they take days from 2⁵² to 2⁵³, where a digit would be lost.
_SMALL_STEP = 16


def is_whole(kind: type) -> bool:
    return issubclass(kind, int | np.integer | np.bool_)


def is_boolean(kind: type) -> bool:
    return kind in (bool, np.bool_)


def fold(t: Translation, function: Callable[..., Any], *constants: Any) -> Any:
    """Compute with constants now. If that raises, so would the rule."""
    try:
        with np.errstate(all="raise", under="ignore"):
            return function(*constants)
    except (ArithmeticError, LookupError, TypeError, ValueError) as error:
        t.fail(f"it raises {type(error).__name__}")


def result_type(t: Translation, function: Callable[..., Any], *numbers: Any) -> type:
    for number in numbers:
        lanes(t, number)  # refuses anything else
    kinds = [kind if kind in NUMBER_TYPES else int for kind in map(type_of, numbers)]
    kind = type(fold(t, function, *(kind(1) for kind in kinds)))
    if kind not in NUMBER_TYPES:
        raise Unsupported(f"NumPy would compute that as {kind.__name__}; convert it with float()")
    return kind


def are_constants(*values: Any) -> bool:
    return all(is_number(value) and not isinstance(value, Number) for value in values)


def whole(t: Translation, value: Value, kind: type = int) -> Number:
    """Make a whole number, which must be exact, and has no negative zero."""
    t.guard(~(abs(value) <= LARGEST_WHOLE), "a whole number is beyond 2**52, or not finite")
    return Number(value + 0.0, kind)


def finite(t: Translation, value: Value, kind: type) -> Number:
    t.guard(~(abs(value) < math.inf), "a function's result is NaN or infinite")
    return Number(value, kind)


def binary(t: Translation, symbol: str, left: Any, right: Any) -> Any:
    if are_constants(left, right):
        return fold(t, OPERATORS[symbol], left, right)
    kind = result_type(t, OPERATORS[symbol], left, right)
    a, b = lanes(t, left), lanes(t, right)
    if symbol in COMPARISONS:
        return boolean(OPERATORS[symbol](a, b), kind)
    if is_boolean(kind):  # NumPy's booleans add by `or`, and multiply by `and`
        logic = {"+": "|", "*": "&"}.get(symbol, symbol)
        return boolean(OPERATORS[logic](Number(a, kind).truth, Number(b, kind).truth), kind)
    if symbol == "**":
        return _power(t, a, right, kind)
    if symbol in ("/", "//", "%") and not (are_constants(right) and right):
        t.guard(b == 0.0, "it divides by zero")
    if symbol in ("//", "%"):
        quotient, rest, is_exact = elementary.floor_divide(a, b)
        t.guard(~is_exact, "a quotient is beyond 2**52, or not finite")
        value = quotient if symbol == "//" else rest
        return Number(value + 0.0 if is_whole(kind) else value, kind)
    if symbol in ("<<", ">>"):
        t.guard((b < 0.0) | (b > 62.0), "it shifts by less than 0 or more than 62 bits")
        scale = ((b + 1023.0).as_word() << 52).cast("bitcast", DOUBLE)
        return whole(t, a * scale if symbol == "<<" else np.floor(a / scale), kind)
    if symbol in ("&", "|", "^"):
        i, j = (t.b.emit("freeze {0}", value.cast("fptosi", WORD)) for value in (a, b))
        return whole(t, OPERATORS[symbol](i, j).cast("sitofp", DOUBLE), kind)
    value = OPERATORS[symbol](a, b)
    counts = symbol != "*" and any(_is_small(number) for number in (left, right))
    return whole(t, value, kind) if is_whole(kind) and not counts else Number(value, kind)


def _is_small(number: Any) -> bool:
    return abs(number) <= _SMALL_STEP if are_constants(number) else is_boolean(number.type)


def _power(t: Translation, base: Value, exponent: Any, kind: type) -> Any:
    def raised() -> Value:
        if are_constants(exponent) and exponent in (2, 3, 4):
            square = base * base
            return square if exponent == 2 else square * (base if exponent == 3 else square)
        return elementary.apply(t.kernel, t.mask, "pow", base, lanes(t, exponent))

    def fraction() -> Number:
        if kind is not int:
            t.fail("NumPy refuses a whole number to a negative power")
        return finite(t, raised(), float)

    if not is_whole(kind):
        return finite(t, raised(), kind)
    is_negative = bool(exponent < 0) if are_constants(exponent) else exponent.value < 0.0
    return choose(t, is_negative, fraction, lambda: whole(t, np.rint(raised()), kind))


def unary(t: Translation, function: Callable[[Any], Any], number: Any) -> Any:
    """Apply `operator.neg`, `pos` or `invert`, or `abs`."""
    if are_constants(number):
        return fold(t, function, number)
    if function is operator.invert and number.type is bool:
        raise Unsupported("~ makes a bool -1 or -2; write `not`")
    kind, value = result_type(t, function, number), number.value
    if function is operator.invert:
        return boolean(~number.truth, kind) if is_boolean(kind) else Number(-1.0 - value, kind)
    if function is operator.neg:
        return Number(0.0 - value if is_whole(kind) else -value, kind)
    return Number(abs(value) if function is abs else value, kind)


def convert(t: Translation, kind: type, number: Any) -> Any:
    """Call a type of number, as in ``int(x)``."""
    if are_constants(number):
        return fold(t, kind, number)
    value = lanes(t, number)
    if is_boolean(kind):
        return boolean(number.truth, kind)
    if is_whole(kind) and not is_whole(number.type):
        return whole(t, np.trunc(value), kind)
    return Number(value, kind)


def as_index(t: Translation, key: Any, length: Any) -> Value | int:
    """Check an index into a sequence, count it from the front, and make it safe in every lane."""
    if not is_number(key):
        raise Unsupported("an index must be a whole number, or a slice of constants")
    if not is_whole(type_of(key)) or type_of(key) is np.bool_:
        t.fail("an index is not a whole number")
    if are_constants(key, length):
        return int(fold(t, operator.getitem, range(length), key))
    index, size = lanes(t, key), lanes(t, length)
    index = t.b.select(index < 0.0, index + size, index)
    t.guard((index < 0.0) | (index >= size), "an index is out of range")
    return int(key) if are_constants(key) and 0 <= key < 64 else index.clamped(size)
