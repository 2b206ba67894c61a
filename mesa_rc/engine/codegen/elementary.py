"""Elementary functions on vectors of doubles.

The common ones are polynomials, within a few units in the last place of libm's. The rest, and
arguments beyond a polynomial's range, go to libm one lane at a time, for the lanes of a mask only.
"""

import math
from typing import Any

import numpy as np

from mesa_rc.engine.codegen.builder import DOUBLE, WORD, Value
from mesa_rc.engine.codegen.kernel import Kernel
from mesa_rc.engine.runtime import trigonometry

_COST_OF_LIBM = 100  # in instructions
_LOG_2 = 6.93147180369123816490e-01, 1.90821492927058770002e-10  # multiples of the first are exact
_EXPM1 = tuple(1 / math.factorial(k) for k in range(1, 15))
_LARGEST_EXPONENT = 700.0


def apply(kernel: Kernel, mask: Value, name: str, *arguments: Value) -> Value:
    """Emit the function that C calls by this name."""
    quick, lanes = kernel.b.constant(0.0), mask
    if name in _QUICK:
        with kernel.b.fusing():
            quick, is_in_range = _QUICK[name](*arguments)
        lanes = mask & ~is_in_range
    b, result = kernel.b, kernel.variable(quick)
    # A call needs all vectors saved from their registers. Told that it is rare, LLVM does so there.
    is_needed = b.intrinsic("expect", lanes.any(), name not in _QUICK)
    with b.when(is_needed), kernel.each_bit(lanes.bits()) as lane:
        value = b.call(name, DOUBLE, *(argument.lane(lane) for argument in arguments), pure=False)
        result.store(b.splat(value), mask=kernel.lane_numbers == lane)
        kernel.work.update(lambda work: work + _COST_OF_LIBM)
    return result.load()


def _sin(x: Any) -> tuple[Value, Value]:
    return trigonometry.quick_sine_and_cosine(x)[0], abs(x) < trigonometry.LARGEST_ANGLE


def _cos(x: Any) -> tuple[Value, Value]:
    return trigonometry.quick_sine_and_cosine(x)[1], abs(x) < trigonometry.LARGEST_ANGLE


def _atan2(y: Any, x: Any) -> tuple[Value, Value]:
    return trigonometry.quick_atan2(y, x), abs(x) + abs(y) < trigonometry.LARGEST_SIDE


def _hypot(x: Any, y: Any) -> tuple[Value, Value]:
    square = x * x + y * y
    return np.sqrt(square), (square < 1e300) & ((square > 1e-290) | (abs(x) + abs(y) == 0.0))


def _exponential(x: Any) -> tuple[Value, Value]:
    """Write eˣ as 2ᵏ (1 + p) with a small p, and give 2ᵏ and p."""
    k = np.rint(x * (1 / math.log(2)))
    rest = x - k * _LOG_2[0] - k * _LOG_2[1]
    power = ((k + (1023 + 2.0**52)).cast("bitcast", WORD) << 52).cast("bitcast", DOUBLE)
    return power, rest * trigonometry.polynomial(rest, _EXPM1)


def _exp(x: Any) -> tuple[Value, Value]:
    power, p = _exponential(x)
    return power + power * p, abs(x) < _LARGEST_EXPONENT


def _tanh(x: Any) -> tuple[Value, Value]:
    """By e⁻²ˣ - 1, which keeps the digits of a small x."""
    power, p = _exponential(-2 * np.where(abs(x) > 20.0, 20.0, abs(x)))
    less_one = power * p + (power - 1)
    return x.b.intrinsic("copysign", less_one / (less_one + 2), x), x.b.true


_QUICK: dict[str, Any] = {"sin": _sin, "cos": _cos, "atan2": _atan2, "hypot": _hypot}
_QUICK |= {"exp": _exp, "tanh": _tanh}


def floor_divide(a: Any, b: Any) -> tuple[Any, Any, Value]:
    """Give Python's ``a // b`` and ``a % b``, and the lanes in which they can be trusted."""
    ratio = a / b
    quotient = np.floor(ratio)
    rest = a.b.intrinsic("fma", -quotient, b, a)  # exact, or rounded once as Python's is
    is_over = (rest != 0.0) & ((rest < 0.0) ^ (b < 0.0))  # the ratio was rounded up to an integer
    quotient, rest = np.where(is_over, quotient - 1, quotient), np.where(is_over, rest + b, rest)
    return (
        quotient,
        a.b.intrinsic("copysign", rest, b),
        (abs(ratio) < 2.0**52) & (abs(b) < math.inf),
    )
