"""How to tell that rows do not follow the training rows: by their values, or by their index."""

import warnings

import numpy as np
import pandas as pd

from mesa_rc.checks import Array

LONGEST_PREFIX = 10_000


def distinctive_prefix(rows: Array) -> Array:
    """Copy so many first rows that the rows after these are unlikely to begin in the same way.

    That is four times as many as occur only once among them, and so all of a periodic signal.
    """
    rows = rows[:LONGEST_PREFIX]
    # Rounded, so that a signal which repeats but for its last digits counts as periodic.
    spread = np.ptp(rows, axis=0)
    data = np.rint(1e6 * (rows - rows[0]) / np.where(spread > 0, spread, 1)).astype(int).tobytes()
    n, row_bytes = 1, len(data) // len(rows)
    while 4 * n < len(rows) and data.find(data[: n * row_bytes], row_bytes) >= 0:
        n *= 2
    return rows[: 4 * n].copy()


def begins_with(rows: Array, prefix: Array) -> bool:
    """Allow for rounding, since a pipeline's earlier steps need not repeat it."""
    return len(rows) >= len(prefix) and bool(
        (np.abs(rows[: len(prefix)] - prefix) <= 1e-9 * np.ptp(prefix, axis=0)).all()
    )


def times_of(table: object) -> Array | None:
    """A table's index as numbers, if it holds times or row numbers."""
    index = table.index if isinstance(table, pd.DataFrame) else None
    if isinstance(index, pd.PeriodIndex):
        index = index.to_timestamp()
    if isinstance(index, pd.DatetimeIndex | pd.TimedeltaIndex):
        return index.as_unit("us").asi8.astype(float)
    return index.to_numpy(float) if index is not None and index.dtype.kind in "iuf" else None


def warn_if_shuffled(table: object) -> bool:
    """Runs that were joined end to end step back only now and then, and pass."""
    times = times_of(table)
    shuffled = times is not None and np.count_nonzero(np.diff(times) < 0) > max(len(times) / 4, 1)
    if shuffled:
        _warn("the index of X is not in order")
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
    _warn("by its index, X begins before the end of the training rows, so it starts from rest")
    return True


def _warn(cause: str) -> None:
    warnings.warn(
        f"{cause}. A reservoir's past is the rows before, so they must be consecutive and oldest "
        "first: split with shuffle=False or TimeSeriesSplit",
        stacklevel=2,
    )
