"""How kernels are compiled, and the elementary functions that they share."""

import functools
import gc
import hashlib
import inspect
import math
import multiprocessing
import sys
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from types import FunctionType
from typing import Any, NamedTuple, cast

import numba
import numpy as np
from numba.core import event
from numba.core.caching import FunctionCache, NullCache
from numba.core.ccallback import CFunc
from numba.core.compiler import Compiler
from numba.core.compiler_machinery import PassManager
from numba.extending import intrinsic, is_jitted, overload

# Without the GIL, threads run simulations in parallel. Division follows IEEE 754, since Python's
# test for zero would keep loops from being vectorised. Nothing uses a C wrapper.
OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


class _Notice(event.Listener):
    """Explains the wait, once, when a kernel of ours is not in the cache.

    It also pauses the garbage collector, which would take a tenth of the time.
    """

    given = False
    text = "compiling on first use; later runs start faster"
    paused_for: object = None  # the outermost kernel that is being compiled

    def on_start(self, started: event.Event) -> None:
        module = started.data["dispatcher"].py_func.__module__ or ""
        if module.startswith("mesa_rc.") and not module.startswith("mesa_rc.source."):
            announce_compiling()
            if gc.isenabled():
                self.paused_for = started.data["dispatcher"]
                gc.disable()

    def on_end(self, ended: event.Event) -> None:
        if self.paused_for is ended.data["dispatcher"]:
            self.paused_for = None
            gc.enable()


_NOTICE = _Notice()
event.register("numba:compile", _NOTICE)


def announce_compiling() -> None:
    if not _NOTICE.given and multiprocessing.parent_process() is None:
        _NOTICE.given = True
        print(f"mesa-rc: {_NOTICE.text}", file=sys.stderr)


class _Cache(FunctionCache):
    """Numba's cache on disk, in which a damaged or unwritable file costs only a compilation."""

    def load_overload(self, signature: object, target: object) -> object:
        try:
            return super().load_overload(signature, target)
        except Exception:  # unpickling can raise anything
            with suppress(OSError):
                self.flush()  # a damaged index would also keep the new code from being saved
            return None

    def save_overload(self, signature: object, data: object) -> None:
        with suppress(Exception):
            super().save_overload(signature, data)


def _cache_for(function: Callable[..., Any]) -> FunctionCache | NullCache:
    try:
        return _Cache(function)
    except RuntimeError:  # no folder can be written
        _NOTICE.text = "compiling; to keep the result, set NUMBA_CACHE_DIR to a writable folder"
        return NullCache()


def cache_folder() -> Path | None:
    """Where machine code is kept: beside the source or, if that is read-only, with the user."""
    folder = _cache_for(cache_folder).cache_path
    return Path(folder) if folder else None


def _compile[F: Callable[..., Any]](
    function: F, *fastmath: str, callback: bool = False, **options: Any
) -> F:
    # Numba's cache notices edits to a function's own file only. So its name, which is part of the
    # cache's key, gets a checksum of the files whose kernels it may have built in.
    stamp = zlib.crc32(_source(__name__))
    for other in function.__globals__.values():
        if is_jitted(other) and other.__module__ != function.__module__:
            stamp = zlib.crc32(
                _source(other.__module__) + other.py_func.__qualname__.encode(), stamp
            )
    if ".engine." in function.__module__:  # its kernels also share constants and intrinsics
        stamp = zlib.crc32(_runtime_source(), stamp)
    function.__qualname__ += f"_{stamp:x}"
    options |= OPTIONS | {"fastmath": {"contract", *fastmath}, "no_cfunc_wrapper": not callback}
    compiled: Any
    if callback:
        compiled = CFunc(function, ((numba.int64,), numba.int64), {}, options)
        compiled._cache = _cache_for(function)
        compiled.compile()
    elif is_jitted(compiled := numba.njit(function, **options)):
        compiled._cache = _cache_for(function)
    return cast(F, compiled)


@functools.cache
def _runtime_source() -> bytes:
    """A digest of the files that the engine's loop is made of."""
    files = [Path(__file__), *sorted(Path(__file__).parent.glob("engine/runtime/*.py"))]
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


def bare(function: Callable[..., Any], callback: bool = False) -> Any:
    """Compile a function that allocates nothing. Its calls then count no references to arrays.

    A `callback` is a C function from one integer to another.
    """
    return _compile(function, callback=callback, _nrt=False)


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


_PART: Any = OPTIONS | {"forceinline": True, "no_cpython_wrapper": True, "fastmath": {"contract"}}


def part[F: Callable[..., Any]](function: F) -> F:
    """Make a piece of a `bare` kernel, which compiles in half the time. Python cannot call it."""
    options: dict[str, Any] = {"pipeline_class": PartCompiler, "_nrt": False}
    return cast(F, numba.njit(function, **_PART | options))


def formula[F: Callable[..., Any]](function: F) -> F:
    """Let kernels call a function that stays plain Python, and so also works on other values.

    The engine's formulas thus serve NumPy, Numba and the code generator alike. They choose between
    values with `where`.
    """
    options = {"pipeline_class": PartCompiler, "_nrt": True}  # or it could not return an array
    overload(function, _PART | options, strict=False)(lambda *arguments: function)
    return function


def where(condition: Any, yes: Any, no: Any) -> Any:
    """`np.where` that gives a number for numbers."""
    if isinstance(condition, bool | np.bool_):
        return yes if condition else no
    return np.where(condition, yes, no)


def _select(_: object, condition: object, yes: object, no: object) -> Any:
    signature = numba.float64(numba.boolean, numba.float64, numba.float64)
    return signature, lambda target, builder, signature, arguments: builder.select(*arguments)


_choose: Any = intrinsic(_select)
overload(where, _PART, strict=False)(
    lambda *_: lambda condition, yes, no: _choose(condition, yes, no)
)


@part
def clear(values: np.ndarray) -> None:
    """``values[:] = 0``, which Numba takes a fifth of a second to compile."""
    for k in range(len(values)):
        values[k] = 0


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
