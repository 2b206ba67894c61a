"""How to tell that rows do not follow the training rows: by their values, or by their index."""

import bisect
import math
import warnings
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mesa_rc.checks import Array

LONGEST_KEY = 10_000  # rows
CONSECUTIVE = (
    "A reservoir's past is the rows before, so they must be consecutive and oldest first: split "
    "with shuffle=False or TimeSeriesSplit"
)


class Fingerprint(NamedTuple):
    """One byte for each row of a batch: enough to know a stretch of it again, not to restore it."""

    origin: Array  # (D,)
    step: Array  # (D,) Values are rounded to it, as a pipeline's steps may vary the last digits.
    codes: NDArray[np.uint8]

    @classmethod
    def of(cls, rows: Array) -> Self:
        spread = np.ptp(rows, axis=0)
        step = np.where(spread > 1e-150, spread, 1) / (math.pi * 1e6)
        return cls(rows[0].copy(), step, _codes(rows, rows[0], step))

    def position(self, rows: Array, *, whole: bool) -> int | None:
        """The row of the batch at which these rows begin, unless they may agree by chance.

        They must agree wherever they overlap, for four times as long as it takes to tell that
        place from all others. No part of a periodic batch does, but with `whole` all of it counts.
        """
        old, new = self.codes.tobytes(), _codes(rows, self.origin, self.step).tobytes()
        if whole and new.startswith(old):
            period = (old + old).find(old, 1)
            if 1 < period < len(old):
                warnings.warn(
                    "X begins with the training rows, which are whole periods of a signal, and is "
                    "taken for them. If it follows them, use run",
                    stacklevel=2,
                )
            return 0
        lengths = range(min(len(new), LONGEST_KEY))
        n = bisect.bisect(lengths, 0, key=lambda n: old.find(new[:n]) == old.rfind(new[:n]))
        place = old.find(new[:n])
        overlap = old[place : place + len(new)]
        n -= math.ceil(math.log(len(old), 256))  # rows that only make up for the short codes
        n_changes = np.count_nonzero(np.diff(self.codes[place : place + len(new)]))
        found = place >= 0 and len(overlap) >= 4 * n and n_changes >= (7 if place else 3)
        return place if found and new.startswith(overlap) else None


def _codes(rows: Array, origin: Array, step: Array) -> NDArray[np.uint8]:
    """Multiplicative hashing. Saved fingerprints depend on it."""
    bits = (np.rint((rows - origin) / step) + 0.0).view(np.uint64)  # the sum turns -0 into 0
    factors = np.full(len(step), 0x9E3779B97F4A7C15, np.uint64).cumprod()
    return ((bits ^ (bits >> 32)) @ factors >> 56).astype(np.uint8)


def times_of(table: object) -> Array | None:
    """A table's index as numbers, if it holds times or row numbers."""
    index = table.index if isinstance(table, pd.DataFrame) else None
    if isinstance(index, pd.PeriodIndex):
        index = index.to_timestamp()
    if isinstance(index, pd.DatetimeIndex | pd.TimedeltaIndex):
        return index.as_unit("us").asi8.astype(float)
    return index.to_numpy(float) if index is not None and index.dtype.kind in "iuf" else None


def is_later(table: object, last_time: float | None) -> bool:
    times = times_of(table)
    return times is not None and last_time is not None and bool(times[0] > last_time)


def warn_if_shuffled(table: object) -> bool:
    """Runs that were joined end to end step back only now and then, and pass."""
    times = times_of(table)
    shuffled = times is not None and np.count_nonzero(np.diff(times) < 0) > max(len(times) / 4, 1)
    if shuffled:
        warnings.warn(f"the index of X is not in order. {CONSECUTIVE}", stacklevel=2)
    return bool(shuffled)


def warn_if_earlier(table: object, last_time: float | None) -> bool:
    """Evenly spaced numbers may count a new table's rows, and pass."""
    times = times_of(table)
    if times is None or last_time is None or not times[0] < last_time:
        return False
    numbered = isinstance(table, pd.DataFrame) and table.index.dtype.kind in "iuf"
    steps = np.diff(times)
    if numbered and np.count_nonzero(~np.isclose(steps, steps[:1])) <= len(steps) / 4:
        return False
    cause = "by its index, X begins before the end of the training rows, so it starts from rest"
    warnings.warn(f"{cause}. {CONSECUTIVE}", stacklevel=2)
    return True
