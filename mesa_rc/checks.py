"""Checks on what users hand in: signals, seeds, names and sizes."""

import difflib
import gc
import math
from collections.abc import Iterable
from typing import Any

import numpy as np
import psutil
from numpy.typing import ArrayLike, NDArray

type Array = NDArray[np.float64]
type Snapshot = dict[str, NDArray[Any]]
type State = dict[str, Any]  # what `save` writes of a model
type Seed = (
    int
    | np.integer
    | np.random.Generator
    | np.random.RandomState
    | np.random.SeedSequence
    | str
    | None
)

LARGEST_VALUE = 1e100  # sums of squares of such values still fit in a float
FLOAT = np.dtype(float)
MEMORY = psutil.virtual_memory().total
MOST_GARBAGE = 100e6  # bytes
_resident_when_clean = 0


def as_signal(values: ArrayLike, name: str = "the input") -> Array:
    """Return finite numbers of shape (T,) or (T, D) as a contiguous (T, D) array."""
    try:
        signal = np.asarray(values)
        # Numba would compile every kernel again for arrays that are strided or read-only.
        if not (signal.dtype == FLOAT and signal.flags.carray):
            if signal.dtype.kind in "cmM":
                raise TypeError(f"its type is {signal.dtype}")
            signal = np.array(signal, float, order="C")
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be an array of real numbers: {error}") from None
    if signal.ndim == 1:
        signal = signal[:, None]
    if signal.ndim != 2 or signal.shape[1] == 0:
        raise ValueError(f"{name} must have shape (T,) or (T, D), not {signal.shape}")
    # NumPy is slow on a single row.
    plainly_fine = signal.size < 50 and math.hypot(*signal.ravel().tolist()) < LARGEST_VALUE
    if not (plainly_fine or np.abs(signal).max() <= LARGEST_VALUE):
        row, column = np.argwhere(~(np.abs(signal) <= LARGEST_VALUE))[0]
        value = signal[row, column]
        fault = "NaN" if np.isnan(value) else "infinite" if np.isinf(value) else "too large"
        raise ValueError(
            f"{name} is {fault} at row {row}: values must be finite, within ±{LARGEST_VALUE:g}"
        )
    return signal


def as_seed(rng: Seed) -> int:
    """Reduce any kind of seed to one integer, which replays a run and can be stored."""
    if isinstance(rng, np.random.RandomState):
        return int(rng.randint(2**32, dtype=np.int64))
    if rng is None or isinstance(
        rng, np.random.Generator | np.random.BitGenerator | np.random.SeedSequence
    ):
        return int(np.random.default_rng(rng).integers(2**32))
    # Text boxes, such as SolaraViz's, give digits as a string.
    if isinstance(rng, int | np.integer | str) and str(rng).strip().isdecimal():
        return int(rng)
    raise ValueError(f"the seed (rng) must be a whole number from 0 up or a Generator, not {rng!r}")


def unknown(what: str, name: object, valid: Iterable[str]) -> ValueError:
    """Make the error for a name that is not among the valid ones."""
    names = list(valid)
    close = difflib.get_close_matches(str(name).lower(), names, n=1)
    hint = f" (did you mean {close[0]!r}?)" if close else ""
    return ValueError(f"unknown {what} {name!r}{hint}; valid: {', '.join(names) or 'none'}")


def require_count(name: str, value: int, low: int, high: int) -> None:
    if not (isinstance(value, int | np.integer) and low <= value <= high):
        raise ValueError(f"{name} must be a whole number from {low:,} to {high:,}, not {value!r}")


def require_memory(n_bytes: float, what: str) -> None:
    """Refuse, before it is allocated, whatever would take over half of the machine's memory."""
    if n_bytes > MEMORY / 2:
        raise ValueError(
            f"{what} would need {n_bytes / 1e9:,.0f} GB of memory; "
            f"the limit is half of this machine's {MEMORY / 1e9:.0f} GB"
        )


def free_spent_models() -> None:
    """Call before building a large model.

    A Mesa model is a cycle, and Python's collector counts objects, not bytes: left to itself,
    it lets gigabytes of dropped models pile up.
    """
    global _resident_when_clean
    process = psutil.Process()
    resident = process.memory_info().rss
    _resident_when_clean = min(_resident_when_clean or resident, resident)
    if resident > _resident_when_clean + MOST_GARBAGE:
        gc.collect()
        _resident_when_clean = process.memory_info().rss
