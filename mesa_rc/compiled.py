"""How kernels are compiled, and the elementary functions that they share."""

import math
import multiprocessing
import sys
from collections.abc import Callable
from typing import Any, cast

import numba
import numpy as np
from numba.core import event

# Without the GIL, threads run simulations in parallel. Division follows IEEE 754, since
# Python's test for zero would keep loops from being vectorised.
_OPTIONS: dict[str, Any] = {"cache": True, "nogil": True, "error_model": "numpy"}


def kernel[F: Callable[..., Any]](function: F) -> F:
    """Compile a function, and cache its machine code on disk."""
    return cast(F, numba.njit(function, fastmath={"contract"}, **_OPTIONS))


def summing_kernel[F: Callable[..., Any]](function: F) -> F:
    """Compile a function whose sums may be reordered, so that they are vectorised."""
    return cast(F, numba.njit(function, fastmath={"contract", "reassoc", "nsz"}, **_OPTIONS))


def inlined[F: Callable[..., Any]](function: F) -> F:
    """Compile a function into the body of each caller, where its loop can be vectorised."""
    return cast(F, numba.njit(function, inline="always", **_OPTIONS))


_TAYLOR = tuple(1 / math.factorial(k) for k in range(11, -1, -1))


@inlined
def exp(x: float) -> float:
    """Compute e^x to 13 digits, for x clipped to ±700. Unlike libm's, this one vectorises."""
    x = min(max(x, -700.0), 700.0)
    k = np.floor(x * (1 / math.log(2)) + 0.5)
    remainder = x - k * math.log(2)
    series = 0.0
    for coefficient in _TAYLOR:
        series = series * remainder + coefficient
    return series * np.int64((np.int64(np.int32(k)) + 1023) << 52).view(np.float64)


@inlined
def tanh(x: float) -> float:
    """Compute tanh x to within 1e-14, in a form that vectorises."""
    return 1.0 - 2.0 / (exp(2.0 * x) + 1.0)


@inlined
def rotate(x: float, y: float, angle: float) -> tuple[float, float]:
    """Turn the vector (x, y) anticlockwise."""
    cos, sin = math.cos(angle), math.sin(angle)
    return x * cos - y * sin, x * sin + y * cos


class _Notice(event.Listener):
    """Explains the wait, once, when a kernel of ours is not in the cache."""

    given = False

    def on_start(self, started: event.Event) -> None:
        ours = started.data["dispatcher"].py_func.__module__.startswith("mesa_rc.")
        if ours and not self.given and multiprocessing.parent_process() is None:
            self.given = True
            print("mesa-rc: compiling on first use; later runs start faster", file=sys.stderr)

    def on_end(self, ended: event.Event) -> None:
        pass


event.register("numba:compile", _Notice())
