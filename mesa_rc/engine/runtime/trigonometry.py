"""Sine, cosine and atan2 without a branch: within 1e-15 of libm's, and several times as fast.

The formulas serve Numba's kernels and, as vectors, compiled rules. Outside their ranges both
leave the work to libm.
"""

import math
from typing import Any

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial

from mesa_rc.checks import Array
from mesa_rc.compiled import bare, formula, inlined, where

# π/2 in parts, of which the first two have few enough bits for their multiples to be exact.
_HALF_PI = 1.57079632673412561417, 6.07710050630396597660e-11, 2.02226624879595063154e-21
LARGEST_ANGLE = 1e5  # beyond this they are not
LARGEST_SIDE = 1e300
_SINE = tuple((-1) ** k / math.factorial(2 * k + 1) for k in range(8))
_COSINE = tuple((-1) ** k / math.factorial(2 * k) for k in range(10))
_TAN_EIGHTH = math.tan(math.pi / 8)
# atan(z) = z + z³ P(z²). P is its Taylor series, economised to twelve terms.
_TAYLOR = Polynomial([(-1) ** k / (2 * k + 1) for k in range(1, 25)])
_ECONOMISED = _TAYLOR.convert(kind=Chebyshev, domain=(0, _TAN_EIGHTH**2)).truncate(12)
_ARCTANGENT = tuple(_ECONOMISED.convert(kind=Polynomial).coef.tolist())


@formula
def polynomial(x: Any, coefficients: tuple[float, ...]) -> Any:
    """Horner's rule on the even and the odd terms at once, which halves the wait."""
    even, odd = coefficients[-2], coefficients[-1]
    for k in range(len(coefficients) - 4, -1, -2):
        even, odd = even * (x * x) + coefficients[k], odd * (x * x) + coefficients[k + 1]
    return even + x * odd


@formula
def quick_sine_and_cosine(angle: Any) -> tuple[Any, Any]:
    """For an angle under `LARGEST_ANGLE`."""
    quarters = np.rint(angle * (2 / math.pi)) + 0.0  # never -0.0, so that sin(-0.0) keeps its sign
    r = angle - quarters * _HALF_PI[0] - quarters * _HALF_PI[1] - quarters * _HALF_PI[2]
    sine, cosine = r * polynomial(r * r, _SINE), polynomial(r * r, _COSINE)
    halves = np.floor(0.5 * quarters)
    is_odd, sign = quarters != 2 * halves, 1 - 2 * halves + 4 * np.floor(0.5 * halves)
    return sign * where(is_odd, cosine, sine), sign * where(is_odd, -sine, cosine)


@formula
def quick_atan2(y: Any, x: Any) -> Any:
    """For sides under `LARGEST_SIDE`."""
    is_steep = abs(y) > abs(x)
    small, large = where(is_steep, abs(x), abs(y)), where(is_steep, abs(y), abs(x))
    is_far = small > _TAN_EIGHTH * large
    over = where(is_far, large + small, where(large > 0.0, large, 1.0))
    z = where(is_far, small - large, small) / over
    angle = where(is_far, math.pi / 4, 0.0) + (z + z * z * z * polynomial(z * z, _ARCTANGENT))
    angle = where(is_steep, math.pi / 2 - angle, angle)
    return np.copysign(where(np.copysign(1.0, x) < 0.0, math.pi - angle, angle), y)


@inlined
def sine_and_cosine(angle: float) -> tuple[float, float]:
    if abs(angle) < LARGEST_ANGLE:
        return quick_sine_and_cosine(angle)
    return math.sin(angle), math.cos(angle)


@inlined
def sin(angle: float) -> float:
    return sine_and_cosine(angle)[0]


def angles(y: Array, x: Array) -> Array:
    """`np.arctan2` of (T, agents) velocities, which on most processors is not vectorised."""
    out = np.empty(x.shape)
    _angles(y.ravel(), x.ravel(), out.ravel())
    return out


@bare
def _angles(y: Array, x: Array, out: Array) -> None:
    for k in range(len(out)):
        out[k] = quick_atan2(y[k], x[k])


@inlined
def atan2(y: float, x: float) -> float:
    return quick_atan2(y, x) if abs(x) + abs(y) < LARGEST_SIDE else math.atan2(y, x)
