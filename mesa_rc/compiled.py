"""How kernels are compiled, and the elementary functions that they share."""

import functools
import hashlib
import inspect
import math
import multiprocessing
import sys
import zlib
from collections.abc import Callable
from pathlib import Path
from types import FunctionType
from typing import Any, NamedTuple, cast

import numba
import numpy as np
from numba.core import event
from numba.core.compiler import Compiler
from numba.core.compiler_machinery import PassManager
from numba.extending import is_jitted

# Without the GIL, threads run simulations in parallel. Division follows IEEE 754, since Python's
# test for zero would keep loops from being vectorised. Nothing uses a C wrapper.
OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


class _Notice(event.Listener):
    """Explains the wait, once, when a kernel of ours is not in the cache."""

    given = False
    text = "compiling on first use; later runs start faster"

    def on_start(self, started: event.Event) -> None:
        module = started.data["dispatcher"].py_func.__module__
        ours = module.startswith("mesa_rc.") and not module.startswith("mesa_rc.source.")
        if ours and not self.given and multiprocessing.parent_process() is None:
            self.given = True
            print(f"mesa-rc: {self.text}", file=sys.stderr)

    def on_end(self, ended: event.Event) -> None:
        pass


_NOTICE = _Notice()
event.register("numba:compile", _NOTICE)


def cached(decorator: Any, *signature: Any, **options: Any) -> Callable[[Any], Any]:
    """Apply one of Numba's decorators, with its cache on disk if any folder can be written."""

    def decorate(function: Any) -> Any:
        try:
            return decorator(*signature, cache=True, **options)(function)
        except RuntimeError as error:
            if "no locator available" not in str(error):
                raise
            _NOTICE.text = "compiling; to keep the result, set NUMBA_CACHE_DIR to a writable folder"
            return decorator(*signature, **options)(function)

    return decorate


def _compile[F: Callable[..., Any]](function: F, *fastmath: str, **options: Any) -> F:
    # Numba's cache notices edits to a function's own file only. So its name, which is part of the
    # cache's key, gets a checksum of the files whose kernels it may have built in.
    stamp = zlib.crc32(_source(__name__))
    for other in function.__globals__.values():
        if is_jitted(other) and other.__module__ != function.__module__:
            stamp = zlib.crc32(
                _source(other.__module__) + other.py_func.__qualname__.encode(), stamp
            )
    if ".engine." in function.__module__:  # its kernels also share constants and intrinsics
        stamp = zlib.crc32(engine_source(), stamp)
    function.__qualname__ += f"_{stamp:x}"
    options |= OPTIONS | {"fastmath": {"contract", *fastmath}}
    return cast(F, cached(numba.njit, **options)(function))


@functools.cache
def engine_source() -> bytes:
    """A digest of the files that every swarm's machine code depends on."""
    files = [Path(__file__), *sorted(Path(__file__).parent.glob("swarms/engine/*.py"))]
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).digest()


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


class Bound(NamedTuple):
    """A kernel and its first arguments: a `functools.partial` that compiled code can take apart."""

    kernel: Any
    arguments: tuple[object, ...]


@functools.cache
def specialised(function: Any, **kernels: Any) -> Any:
    """Compile a function that calls these kernels. As arguments, they would defeat the cache."""
    return kernel(FunctionType(function.__code__, function.__globals__ | kernels))


def bare[F: Callable[..., Any]](function: F) -> F:
    """Compile a function that allocates nothing. Its calls then count no references to arrays."""
    return _compile(function, _nrt=False)


class PartCompiler(Compiler):
    """Leaves optimising a function, and its machine code, to the callers that inline it."""

    def define_pipelines(self) -> list[PassManager]:
        state = self.state
        state.library = library = state.targetctx.codegen().create_library(state.func_id.func_name)

        def keep_for_callers() -> None:
            library._finalized = True
            library._get_module_for_linking()
            for function in library._final_module.functions:
                if not function.is_declaration:
                    function.linkage = "available_externally"

        library._optimize_final_module = keep_for_callers
        return list(super().define_pipelines())


PART: dict[str, Any] = OPTIONS | {"forceinline": True, "no_cpython_wrapper": True}


def part[F: Callable[..., Any]](function: F) -> F:
    """Make a piece of a `bare` kernel, which compiles in half the time. Python needs `whole`."""
    options: dict[str, Any] = PART | {
        "pipeline_class": PartCompiler,
        "fastmath": {"contract"},
        "_nrt": False,
    }
    return cast(F, numba.njit(function, **options))


@functools.cache
def whole(function: Any) -> Any:
    """Compile a `part` on its own, so that Python can call it."""
    plain = getattr(function, "py_func", function)
    return bare(FunctionType(plain.__code__, plain.__globals__))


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
