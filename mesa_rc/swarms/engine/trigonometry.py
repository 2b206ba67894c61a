"""Sine, cosine and atan2 for compiled rules: within 1e-15 of libm's, and several times as fast."""

import math
from typing import Any

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial

from mesa_rc.compiled import inlined

# π/2 in parts, of which the first two have few enough bits for their multiples to be exact.
_HALF_PI = 1.57079632673412561417, 6.07710050630396597660e-11, 2.02226624879595063154e-21
_LARGEST = 1e5  # beyond this angle they are not
_SINE = tuple((-1) ** k / math.factorial(2 * k + 1) for k in range(8))
_COSINE = tuple((-1) ** k / math.factorial(2 * k) for k in range(10))
_TAN_EIGHTH = math.tan(math.pi / 8)
# atan(z) = z + z³ P(z²). P is its Taylor series, economised to twelve terms.
_TAYLOR = Polynomial([(-1) ** k / (2 * k + 1) for k in range(1, 25)])
_ECONOMISED = _TAYLOR.convert(kind=Chebyshev, domain=(0, _TAN_EIGHTH**2)).truncate(12)
_ARCTANGENT = tuple(_ECONOMISED.convert(kind=Polynomial).coef.tolist())


@inlined
def _polynomial(x: float, coefficients: tuple[float, ...]) -> float:
    """Horner's rule on the even and the odd terms at once, which halves the wait."""
    even = odd = 0.0
    for k in range(len(coefficients) - 2, -1, -2):
        even, odd = even * (x * x) + coefficients[k], odd * (x * x) + coefficients[k + 1]
    return even + x * odd


@inlined
def sine_and_cosine(angle: float) -> tuple[float, float]:
    if not abs(angle) < _LARGEST:
        return math.sin(angle), math.cos(angle)
    quarters = np.rint(angle * (2 / math.pi))
    r = angle - quarters * _HALF_PI[0] - quarters * _HALF_PI[1] - quarters * _HALF_PI[2]
    sine, cosine, k = r * _polynomial(r * r, _SINE), _polynomial(r * r, _COSINE), int(quarters)
    odd = k & 1  # products with 0 and ±1 pick the quadrant without a branch to mispredict
    sine, cosine = (1 - odd) * sine + odd * cosine, (1 - odd) * cosine - odd * sine
    return (1 - (k & 2)) * sine, (1 - (k & 2)) * cosine


@inlined
def _atan2(y: float, x: float) -> float:
    if not 0 < abs(x) + abs(y) < 1e300:
        return math.atan2(y, x)
    small, large = min(abs(x), abs(y)), max(abs(x), abs(y))
    far, steep, back = 1.0 * (small > _TAN_EIGHTH * large), 1.0 * (abs(y) > abs(x)), 1.0 * (x < 0)
    z = (small - far * large) / (large + far * small)
    angle = far * (math.pi / 4) + (z + z * z * z * _polynomial(z * z, _ARCTANGENT))
    angle = steep * (math.pi / 2) + (1 - 2 * steep) * angle
    return math.copysign(back * math.pi + (1 - 2 * back) * angle, y)


@inlined
def sin(x: Any) -> Any:
    return sine_and_cosine(x)[0] if isinstance(x, float) else np.sin(x)


@inlined
def cos(x: Any) -> Any:
    return sine_and_cosine(x)[1] if isinstance(x, float) else np.cos(x)


@inlined
def atan2(y: Any, x: Any) -> Any:
    if isinstance(x, float):  # noqa: SIM102 (Numba prunes one test at a time)
        if isinstance(y, float):
            return _atan2(y, x)
    return np.arctan2(y, x)
