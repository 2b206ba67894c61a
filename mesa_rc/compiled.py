"""How kernels are compiled, and the elementary functions that they share."""

import functools
import inspect
import math
import multiprocessing
import sys
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

import numba
import numpy as np
from numba.core import event
from numba.extending import is_jitted


def _compile[F: Callable[..., Any]](function: F, *fastmath: str, forceinline: bool = False) -> F:
    # Numba's cache notices edits to a function's own file only. So its name, which is part of the
    # cache's key, gets a checksum of the files whose kernels it may have built in.
    stamp = zlib.crc32(_source(__name__))
    for other in function.__globals__.values():
        if is_jitted(other) and other.__module__ != function.__module__:
            stamp = zlib.crc32(
                _source(other.__module__) + other.py_func.__qualname__.encode(), stamp
            )
    function.__qualname__ += f"_{stamp:x}"
    # Without the GIL, threads run simulations in parallel. Division follows IEEE 754, since
    # Python's test for zero would keep loops from being vectorised.
    options: Any = {
        "cache": True,
        "nogil": True,
        "error_model": "numpy",
        "forceinline": forceinline,
    }
    return cast(F, numba.njit(function, fastmath={"contract", *fastmath}, **options))


@functools.cache
def _source(module: str) -> bytes:
    return Path(inspect.getfile(sys.modules[module])).read_bytes()


def kernel[F: Callable[..., Any]](function: F) -> F:
    """Compile a function, and cache its machine code on disk."""
    return _compile(function)


def summing_kernel[F: Callable[..., Any]](function: F) -> F:
    """Compile a function whose sums may be reordered, so that they are vectorised."""
    return _compile(function, "reassoc", "nsz")


def inlined[F: Callable[..., Any]](function: F) -> F:
    """Compile a function into the body of each caller, where its loop can be vectorised."""
    return _compile(function, forceinline=True)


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
