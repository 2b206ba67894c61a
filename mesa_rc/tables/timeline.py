"""The even steps that a series' times follow, so that gaps show and dates can be continued."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

DAY = 86_400 * 10**9  # ns
JITTER = 0.3  # How far from its step a time may lie, in steps.


class UnevenTimesError(ValueError):
    """A time that does not fit the steps of the others, at `position` in the index."""

    def __init__(self, time: object, position: int, reason: str) -> None:
        super().__init__(f"the time {time} {reason}")
        self.position, self.reason = position, reason


@dataclass(frozen=True)
class Timeline:
    """The time of every row of a series, past or future."""

    unit: str = "number"  # or "month", or "ns"
    origin: float | str = 0  # The time of row 0, in ISO 8601 if it is a date.
    step: float = 1
    day: int = 1  # Of the month, for monthly steps. 31 is any month's last.
    cycle: int = 1  # The steps in a week, if some of them never occur, as weekends at work,
    slots: tuple[int, ...] = (0,)  # and the ones that do.
    zone: str | None = None
    name: str | None = None

    def at(self, rows: np.ndarray) -> pd.Index:
        """The times of these rows."""
        cycles, slot = np.divmod(rows, len(self.slots))
        offsets = (cycles * self.cycle + np.array(self.slots)[slot]) * self.step
        if self.unit == "number":
            return pd.Index(self.origin + offsets, name=self.name)
        origin = pd.Timestamp(self.origin)
        if self.unit == "month":
            months = pd.DatetimeIndex(np.datetime64(origin, "M") + offsets)
            days = pd.to_timedelta(np.minimum(self.day, months.days_in_month) - 1, unit="D")
            dates = months + days + (origin - origin.normalize())
        else:
            unit = "ns" if self.step % 1000 else "us"  # Nanoseconds end in 2262.
            ticks = offsets if unit == "ns" else offsets // self.step * (self.step // 1000)
            dates = pd.DatetimeIndex(origin + ticks.astype(f"timedelta64[{unit}]"))
        if self.zone and origin.tz:
            dates = dates.tz_convert(self.zone)
        elif self.zone:
            summer = np.ones(len(dates), dtype=bool)
            dates = dates.tz_localize(self.zone, ambiguous=summer, nonexistent="shift_forward")
        return dates.rename(self.name)


def place(index: pd.Index) -> tuple[Timeline, np.ndarray]:
    """The timeline that rising times follow, and the row of each on it. Rows skipped are gaps."""
    if index.has_duplicates:
        position = int(index.duplicated().argmax())
        raise UnevenTimesError(index[position], position, "is repeated")
    if len(index) < 2:
        raise ValueError("one time makes no steps")
    if isinstance(index, pd.DatetimeIndex):
        timeline, steps = _place_dates(index)
    else:
        values = index.to_numpy(dtype=float)
        steps = _count_steps(index, np.diff(values))
        origin, step = float(values[0]), float(values[-1] - values[0]) / int(steps[-1])
        whole = origin.is_integer() and step.is_integer()
        timeline = Timeline("number", *((int(origin), int(step)) if whole else (origin, step)))
    cycles, slot = np.divmod(steps, timeline.cycle)
    rows = cycles * len(timeline.slots) + np.searchsorted(timeline.slots, slot)
    return replace(timeline, name=None if index.name is None else str(index.name)), rows


def _place_dates(index: pd.DatetimeIndex) -> tuple[Timeline, np.ndarray]:
    zone = None if index.tz is None else str(index.tz)
    if np.median(_intervals(index)) > 0.9 * DAY:
        index = index.tz_localize(None)  # Days follow the wall clock through summer time.
    intervals, origin = _intervals(index), index[0].isoformat()

    months = np.diff(index.year * 12 + index.month)
    typical = np.median(intervals) / DAY
    in_weeks = (intervals % (7 * DAY) == 0).all() and len(index) > 3
    if typical >= 28 and months.all() and not in_weeks and (intervals != intervals[0]).any():
        steps = _count_steps(index, months)
        day = 31 if index.is_month_end.mean() > 0.5 else int(np.bincount(index.day).argmax())
        return Timeline("month", origin, int(months.sum() // steps[-1]), day, zone=zone), steps

    steps = _count_steps(index, intervals)
    # A logger's clock wanders, so take the mean step, unless most intervals agree exactly.
    step = int(_typical(intervals))
    if (intervals == step).mean() < 0.5:
        step = int(round(intervals.sum() / steps[-1], -3)) or step
    timeline = Timeline("ns", origin, step, zone=zone)
    cycle, remainder = divmod(7 * DAY, step)
    if remainder == 0 and steps[-1] >= 3 * cycle:
        slots = tuple(np.unique(steps % cycle).tolist())
        if len(slots) < cycle and len(steps) > 0.75 * len(slots) * steps[-1] / cycle:
            timeline = replace(timeline, cycle=cycle, slots=slots)
    return timeline, steps


def _intervals(index: pd.DatetimeIndex) -> np.ndarray:
    return (index[1:] - index[:-1]).to_numpy() / np.timedelta64(1, "ns")


def _typical(intervals: np.ndarray) -> float:
    return float(np.quantile(intervals, 0.4, method="lower"))


def _count_steps(index: pd.Index, intervals: np.ndarray) -> np.ndarray:
    """How many steps each time lies after the first."""
    typical = _typical(intervals)
    single = intervals[np.abs(intervals / typical - 1) < 0.5]
    ratios = intervals / single.mean()
    counts = np.rint(ratios)
    faulty = (counts < 1) | (np.abs(ratios - counts) > JITTER * np.sqrt(counts))
    if faulty.any():
        position = int(faulty.argmax()) + 1
        raise UnevenTimesError(index[position], position, "is off the even steps of the others")
    return np.concatenate([[0], np.cumsum(counts)]).astype(np.int64)
