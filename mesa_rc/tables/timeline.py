"""The even steps that times follow, so that gaps show and dates can be continued."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

type Rows = NDArray[np.int64]

DAY = 86_400 * 10**9  # ns
JITTER = 0.3  # How far a series' interval may be from a whole number of steps.
DRIFT = 0.002  # How far a clock may wander from its timeline, as a share of the whole span.
# A zone for each rule by which clocks go back.
ZONES = ["Europe/Berlin", "Europe/London", "Europe/Athens", "America/New_York"]
ZONES += ["America/Santiago", "Australia/Sydney", "Pacific/Auckland"]


class UnevenTimesError(ValueError):
    """A time that does not fit the steps of the others, at `position` in the index."""

    def __init__(self, time: object, position: int, reason: str) -> None:
        super().__init__(f"the time {time} {reason}")
        self.position, self.reason = position, reason


@dataclass(frozen=True)
class Timeline:
    """The time of every row of a series, past or future."""

    unit: Literal["number", "month", "ns"] = "number"
    origin: float | str = 0  # The time of row 0, in ISO 8601 if it is a date.
    step: float = 1
    days: tuple[int, ...] = (1,)  # Of each month, for monthly steps. 31 is any month's last.
    weekmask: str = "1111111"  # The weekdays, from Monday, on which such a day may fall,
    roll: Literal["forward", "backward"] = "forward"  # and which way it moves to reach one.
    cycle: int = 1  # The steps in a week, if some of them never occur, as weekends at work,
    slots: tuple[int, ...] = (0,)  # and the ones that do.
    zone: str | None = None
    name: str | None = None

    def at(self, rows: Rows) -> pd.Index:
        """The times of these rows."""
        cycles, slot = np.divmod(rows, len(self.slots))
        steps = cycles * self.cycle + np.array(self.slots)[slot]
        if self.unit == "number":
            return pd.Index(self.origin + steps * self.step, name=self.name)
        origin = pd.Timestamp(self.origin)
        if self.unit == "month":
            dates = pd.DatetimeIndex(self.dates_in_months(steps)) + (origin - origin.normalize())
        elif self.step % 1000:
            dates = pd.DatetimeIndex(origin + (steps * self.step).astype("m8[ns]"))
        else:  # Nanoseconds end in 2262.
            dates = pd.DatetimeIndex(origin + (steps * (self.step // 1000)).astype("m8[us]"))
        if self.zone and origin.tz:
            dates = dates.tz_convert(self.zone)
        elif self.zone:
            summer = np.ones(len(dates), dtype=bool)
            dates = dates.tz_localize(self.zone, ambiguous=summer, nonexistent="shift_forward")
        return dates.rename(self.name)

    def dates_in_months(self, steps: Rows) -> NDArray[np.datetime64]:
        """The days on which monthly steps fall."""
        origin = pd.Timestamp(self.origin)
        first = np.searchsorted(self.days[:-1], origin.day)
        elapsed, which = np.divmod(steps + first, len(self.days))
        months = np.datetime64(origin.date(), "M") + (elapsed * self.step).astype("m8[M]")
        days = months.astype("M8[D]") + (np.array(self.days)[which] - 1).astype("m8[D]")
        ends = (months + np.timedelta64(1, "M")).astype("M8[D]") - np.timedelta64(1, "D")
        return np.busday_offset(np.minimum(days, ends), 0, self.roll, self.weekmask)

    def describe_step(self) -> str:
        """Such as "every 15 minutes"."""
        if self.unit == "number":
            return f"in steps of {self.step:g}"
        if len(self.days) > 1:
            return f"{len(self.days)} times a month"
        lengths = {"week": 7 * DAY, "day": DAY, "hour": DAY // 24, "minute": DAY // 1440}
        if self.unit == "month":
            lengths = {"year": 12, "month": 1}
        unit = next((unit for unit in lengths if self.step % lengths[unit] == 0), "second")
        count = self.step / lengths.get(unit, 1e9)
        step = f"every {unit}" if count == 1 else f"every {count:g} {unit}s"
        return step + (f" ({len(self.slots)} a week)" if self.cycle > 1 else "")


def count_steps(times: pd.Index, jitter: float = 0.5) -> Rows:
    """How many steps each of these rising times lies after the first.

    Steps may be skipped, and an interval may be off by `jitter` steps. Any other time is an
    `UnevenTimesError`.

    >>> count_steps(pd.Index([0.0, 0.033, 0.067, 0.133, 0.167])).tolist()
    [0, 1, 2, 4, 5]
    """
    if len(times) < 2:
        return np.zeros(len(times), np.int64)
    return _count(times, _intervals(times), jitter)


def place(times: pd.Index) -> tuple[Timeline, Rows]:
    """The timeline that rising times follow, and the row of each on it. Rows skipped are gaps."""
    if len(times) < 2:
        raise ValueError("one time makes no steps")
    _refuse(times, times.duplicated(), "is repeated")
    if isinstance(times, pd.DatetimeIndex):
        # Days follow the wall clock through summer time.
        dates = times.tz_localize(None) if np.median(_intervals(times)) > 0.9 * DAY else times
        timeline, steps = _by_months(dates) or _by_duration(dates)
        timeline = replace(timeline, zone=_zone(times))
    else:
        steps = count_steps(times, JITTER)
        origin, step = float(times[0]), float(times[-1] - times[0]) / int(steps[-1])
        whole = origin.is_integer() and step.is_integer()
        timeline = Timeline("number", *((int(origin), int(step)) if whole else (origin, step)))
    cycles, slot = np.divmod(steps, timeline.cycle)
    rows = cycles * len(timeline.slots) + np.searchsorted(timeline.slots, slot)

    # The timeline was inferred from intervals, so check that it gives back the times.
    errors = np.abs((timeline.at(rows) - times) / ((times[-1] - times[0]) / steps[-1]))
    _refuse(times, errors > max(0.5, DRIFT * steps[-1]))
    _refuse(times, (rows == rows[-1]) & (errors > 0.5))
    return replace(timeline, name=None if times.name is None else str(times.name)), rows


def is_even(times: pd.Series) -> bool:
    """Whether these times, in any order, lie on a timeline with few gaps."""
    try:
        _, rows = place(pd.Index(times).unique().sort_values())
    except ValueError:
        return False
    return bool(rows[-1] < 1.25 * len(rows))


def undo_clock_changes(times: pd.Series) -> pd.Series:
    """Put local times that repeat an hour, as summer time ends, on the clock of the latest.

    They must be in order, and fit the rules of a real zone. Any others come back as they are.
    """
    if times.dtype.kind != "M" or times.dt.tz is not None or times.is_unique:
        return times
    rising = times if times.iloc[0] < times.iloc[-1] else times.iloc[::-1]
    summer = ~rising.duplicated().to_numpy()
    for zone in ZONES:
        local = rising.dt.tz_localize(zone, ambiguous=summer, nonexistent="NaT")
        if local.is_unique and local.is_monotonic_increasing:
            return (local - local.iloc[-1] + rising.iloc[-1]).loc[times.index]
    return times


def _by_months(dates: pd.DatetimeIndex) -> tuple[Timeline, Rows] | None:
    intervals, origin = _intervals(dates), dates[0].isoformat()
    typical, months = np.median(intervals) / DAY, np.asarray(dates.year * 12 + dates.month)
    in_weeks = (intervals % (7 * DAY) == 0).all() and len(dates) > 3
    if typical < 9 or (intervals == intervals[0]).all():
        return None
    if typical < 28 or not np.diff(months).all():
        days, which = np.unique(np.where(dates.is_month_end, 31, dates.day), return_inverse=True)
        if not 1 < len(days) <= min(3, len(dates) / 2):
            return None
        steps = (months - months[0]) * len(days) + which - which[0]
        return Timeline("month", origin, 1, tuple(days.tolist())), steps.astype(np.int64)

    steps = _count(dates, np.diff(months), JITTER)
    monthly = Timeline("month", origin, int((months[-1] - months[0]) // steps[-1]))
    weekday = "".join(str(int(day == dates[0].day_of_week)) for day in range(7))
    candidates = [
        replace(monthly, days=(day,), weekmask=mask, roll=roll)
        for mask in ([weekday] if in_weeks else ["1111111", "1111100"])
        for day in (31, *range(1, 31))
        for roll in ("backward", "forward")
    ]
    given = dates.to_numpy().astype("M8[D]")
    errors = [np.abs(timeline.dates_in_months(steps) - given).sum() for timeline in candidates]
    if in_weeks and min(errors):  # Every four weeks, and not each first Friday.
        return None
    return candidates[np.argmin(errors)], steps


def _by_duration(dates: pd.DatetimeIndex) -> tuple[Timeline, Rows]:
    intervals, steps = _intervals(dates), count_steps(dates, JITTER)
    # A logger's clock wanders, so take the mean step, unless the usual one leads to the end.
    step = int(_typical(intervals))
    if (intervals == step).mean() < 0.5 or abs(intervals.sum() / step - steps[-1]) > JITTER:
        mean = intervals.sum() / steps[-1]
        step = int(round(mean, -3 if mean > 1e9 else 0))
    timeline = Timeline("ns", dates[0].isoformat(), step)
    cycle, remainder = divmod(7 * DAY, step)
    if remainder == 0 and steps[-1] >= (2 if step == DAY else 3) * cycle:
        slots = tuple(np.unique(steps % cycle).tolist())
        if len(slots) < cycle and len(steps) > 0.75 * len(slots) * steps[-1] / cycle:
            timeline = replace(timeline, cycle=cycle, slots=slots)
    return timeline, steps


def _zone(dates: pd.DatetimeIndex) -> str | None:
    """The name of the time zone, whichever library made it."""
    try:
        return pa.array(dates[:1]).type.tz
    except (pa.ArrowException, TypeError) as error:
        raise ValueError(
            f"the time zone {dates.tz} has no name; convert to one that has, with tz_convert"
        ) from error


def _intervals(times: pd.Index) -> NDArray[np.float64]:
    intervals = (times[1:] - times[:-1]).to_numpy()
    return intervals / (np.timedelta64(1, "ns") if intervals.dtype.kind == "m" else 1)


def _typical(intervals: NDArray[np.float64]) -> float:
    return float(np.quantile(intervals, 0.4, method="lower"))


def _count(times: pd.Index, intervals: NDArray[np.float64], jitter: float) -> Rows:
    _refuse(times[1:], ~np.isfinite(intervals), "is not finite")
    _refuse(times, np.r_[False, intervals == 0], "is repeated")
    ratios = intervals / intervals[np.abs(intervals / _typical(intervals) - 1) < 0.5].mean()
    counts = np.rint(ratios)
    off = (counts < 1) | (counts > 1e15) | (np.abs(ratios - counts) > jitter * np.sqrt(counts))
    _refuse(times, np.r_[False, off])
    return np.r_[0, np.cumsum(counts)].astype(np.int64)


def _refuse(
    times: pd.Index, faulty: NDArray[np.bool_], reason: str = "is off the even steps of the others"
) -> None:
    if faulty.any():
        position = int(faulty.argmax())
        raise UnevenTimesError(times[position], position, reason)
