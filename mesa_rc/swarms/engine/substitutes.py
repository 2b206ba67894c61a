"""What a compiled rule calls in place of functions that Numba lacks, or has in a slower form."""

import math
from collections.abc import Callable, Iterable
from typing import Any

import numba
import numpy as np
from numpy.typing import ArrayLike

from mesa_rc.swarms.engine.trigonometry import atan2, cos, sin

# These take the types of one rule, which must not be cached under this file's name.
_helper: Any = numba.njit(forceinline=True, error_model="numpy")


@_helper
def _any(values: Iterable[object]) -> bool:
    for value in values:  # noqa: SIM110
        if value:
            return True
    return False


@_helper
def _all(values: Iterable[object]) -> bool:
    return not _any([not value for value in values])


@_helper
def _least[T](values: Iterable[T], key: Callable[[T], float]) -> T:
    items = list(values)
    return items[np.array([key(item) for item in items]).argmin()]


@_helper
def _greatest[T](values: Iterable[T], key: Callable[[T], float]) -> T:
    items = list(values)
    return items[np.array([key(item) for item in items]).argmax()]


@_helper
def _clip(value: ArrayLike, low: ArrayLike, high: ArrayLike) -> ArrayLike:
    return np.minimum(np.maximum(value, low), high)


@_helper
def _mean(values: ArrayLike) -> float:
    return np.asarray(values).mean()


BUILTINS = {"any": _any, "all": _all}
BY_KEY = {min: _least, max: _greatest}
FUNCTIONS: dict[object, object] = {math.sin: sin, math.cos: cos, math.atan2: atan2}
FUNCTIONS |= {np.sin: sin, np.cos: cos, np.arctan2: atan2, np.clip: _clip, np.mean: _mean}
