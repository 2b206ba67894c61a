"""Join a log of inputs and targets to a recording's frames, by time."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from mesa_rc.recordings.agents import Rows
from mesa_rc.recordings.reading.clock import BY_RATE, Clock, in_seconds
from mesa_rc.recordings.reading.roles import bare, has_role, usual_column
from mesa_rc.tables.times import find_time_column


@dataclass(frozen=True, eq=False)
class Log:
    """A table of entries. Their clock and that of the recording's frames have one unit."""

    table: pd.DataFrame
    entries: Clock
    frames: Clock

    @classmethod
    def beside(
        cls, table: pd.DataFrame, frames: Clock, timings: list[pd.Index], day_first: bool | None
    ) -> "Log":
        """`timings` are all the ways in which the recording tells the time of each frame."""
        trial = usual_column(table, "trial") if frames.trial_names != [""] else None

        def joined(entries: Clock, times: pd.Index) -> Log:
            return cls(table, entries, replace(frames, times=times))

        for timing in timings:
            name = str(timing.name)
            same = [column for column in table if column.casefold() == name.casefold()]
            same += [c for c in table if has_role(c, "frame") and has_role(name, "frame")]
            if same:
                return joined(Clock.of(table, same[0], trial, day_first), timing)
        if own := usual_column(table, "time") or find_time_column(table):
            entries, plain = Clock.of(table, own, trial, day_first), bare(own) in ("time", "t")
            dated = isinstance(entries.times, pd.DatetimeIndex)
            seconds = in_seconds(entries.times)
            # A sparse log of plain times says nothing of its unit: it is the recording's.
            if seconds is None and plain:
                seconds = entries.times.to_numpy()
            for timing in (t for t in timings if isinstance(t, pd.DatetimeIndex) == dated):
                if dated:
                    return joined(entries, timing)
                if seconds is not None and (theirs := in_seconds(timing)) is not None:
                    if plain and np.ptp(seconds) > 300 * np.ptp(theirs):
                        raise ValueError(
                            f"the log's {own!r} runs to {seconds.max():g}, and the recording to "
                            f"{theirs.max():g} s: put its unit in its name, as in time_ms or time_s"
                        )
                    return joined(replace(entries, times=pd.Index(seconds)), pd.Index(theirs))
        counted = usual_column(table, "frame")
        if len(table) == len(frames.times) and (counted or not own):
            # A log with a row for each frame needs no time in common with them.
            entries, steps = Clock.of(table, counted, trial, day_first), pd.Index(frames.steps)
            if np.array_equal(entries.steps, steps):
                return joined(replace(entries, times=steps), steps)
        names = " or ".join(repr(timing.name) for timing in timings if timing.name != BY_RATE)
        raise ValueError(
            f"the log needs a column {names}, like the recording; or choose a time that both "
            "have (--time NAME), or put each time's unit in its name, as in time_ms. To join "
            "frames to a log in seconds, give --frame-rate"
        )

    def input(self, name: str) -> pd.Series:
        """Each frame takes the latest value at or before its time."""
        values, taken = self.entries.shared(self.table, name), []
        for moments, entries in self._trials():
            known = values.iloc[entries].dropna()
            latest, logged = _latest(known.index, moments), known.index
            longest = (logged[1:] - logged[:-1]).max()
            if len(logged) < 2 or latest[0] < 0 or moments[-1] - logged[-1] > 3 * longest:
                raise ValueError(
                    f"the log of {name!r} runs from {logged.min()} to {logged.max()}, which does "
                    f"not cover the recording, from {moments[0]} to {moments[-1]}. It needs an "
                    "entry at the start and one near the end"
                )
            taken.append(known.iloc[latest])
        return pd.concat(taken)

    def target(self, name: str) -> pd.Series:
        """It is known only in a frame that has an entry since the step before."""
        values, taken = self.entries.shared(self.table, name), []
        for moments, entries in self._trials():
            logged = self.entries.times[entries]
            latest, step = _latest(logged, moments), pd.Series(moments).diff().median()
            fresh = (np.diff(latest, prepend=-1) > 0) & (moments - logged[latest] < step)
            taken.append(values.iloc[entries].iloc[latest].where(fresh))
        return pd.concat(taken)

    def _trials(self) -> Iterator[tuple[pd.Index, slice]]:
        """Each trial's times and entries. A log without trials serves all of them."""
        logged = dict(zip(self.entries.trial_names, self.entries.runs, strict=True))
        for name, run in zip(self.frames.trial_names, self.frames.runs, strict=True):
            if (entries := logged.get(name, logged.get(""))) is None:
                raise ValueError(f"the log has no entries for trial {name!r}")
            yield self.frames.times[run], entries


def _latest(logged: pd.Index, moments: pd.Index) -> Rows:
    """The last entry at or before each moment, give or take the rounding of either clock."""
    if len(moments) < 2:
        raise ValueError("a recording or a trial needs more than one frame")
    step = pd.Series(moments).diff().median()
    slack = 1e-6 * step
    for clock in (moments, logged):
        gaps = clock[1:] - clock[:-1]
        gaps = gaps[abs(gaps - step) < step / 2]
        if len(gaps) > len(clock) / 2:  # Rounded times of frames rise in steps of two sizes.
            slack = max(slack, min(0.51 * (gaps.max() - gaps.min()), step / 4))
    if isinstance(logged, pd.DatetimeIndex):
        logged = logged.as_unit("ns")  # pandas will not search it for finer times
    try:
        return logged.searchsorted(pd.Index(moments + slack), side="right") - 1
    except TypeError:
        raise ValueError(
            "the log and the recording must both be timed by numbers or by dates, and both with "
            "a time zone or without"
        ) from None
