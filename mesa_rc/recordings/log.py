"""Join a log of inputs and targets to a recording's frames, by time."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from mesa_rc.recordings.agents import Rows
from mesa_rc.recordings.clock import Clock, in_seconds
from mesa_rc.recordings.roles import bare, has_role, usual_column
from mesa_rc.tables.times import find_time_column


@dataclass(frozen=True, eq=False)
class Log:
    """A table of entries, with their times and the frames' times in one unit."""

    table: pd.DataFrame
    entries: Clock
    entry_times: pd.Index
    frames: Clock
    frame_times: pd.Index

    @classmethod
    def beside(
        cls, table: pd.DataFrame, frames: Clock, clocks: list[pd.Index], day_first: bool | None
    ) -> Self:
        """`clocks` are all the ways in which the recording tells the time of each frame."""
        trial = usual_column(table, "trial") if frames.trial_names != [""] else None
        for frame_times in clocks:
            name = str(frame_times.name)
            same = [column for column in table if column.casefold() == name.casefold()]
            alike = [c for c in table if has_role(c, "frame") and has_role(name, "frame")]
            if same or alike:
                entries = Clock.of(table, (same or alike)[0], trial, day_first)
                return cls(table, entries, entries.times, frames, frame_times)
        if own := usual_column(table, "time") or find_time_column(table):
            entries = Clock.of(table, own, trial, day_first)
            dated = isinstance(entries.times, pd.DatetimeIndex)
            seconds = in_seconds(entries.times)
            # A sparse log of plain times says nothing of its unit: it is the recording's.
            if seconds is None and bare(own) in ("time", "t"):
                seconds = entries.times.to_numpy()
            for frame_times in clocks:
                if dated != isinstance(frame_times, pd.DatetimeIndex):
                    continue
                if dated:
                    return cls(table, entries, entries.times, frames, frame_times)
                if seconds is not None and (theirs := in_seconds(frame_times)) is not None:
                    if bare(own) in ("time", "t") and np.ptp(seconds) > 300 * np.ptp(theirs):
                        raise ValueError(
                            f"the log's {own!r} runs to {seconds.max():g}, and the recording to "
                            f"{theirs.max():g} s: put its unit in its name, as in time_ms or time_s"
                        )
                    return cls(table, entries, pd.Index(seconds), frames, pd.Index(theirs))
        counted = usual_column(table, "frame")
        if len(table) == len(frames.times) and (counted or not own):
            # A log with a row for each frame needs no time in common with them.
            entries = Clock.of(table, counted, trial, day_first)
            if np.array_equal(entries.steps(), steps := frames.steps()):
                return cls(table, entries, pd.Index(steps), frames, pd.Index(steps))
        names = " or ".join(repr(clock.name) for clock in clocks if clock.name != Clock.BY_RATE)
        raise ValueError(
            f"the log needs a column {names}, like the recording; or choose a time that both "
            "have (--time NAME). To join frames to a log in seconds, give --frame-rate"
        )

    def held(self, name: str) -> pd.Series:
        """An input: each frame takes the latest value at or before its time."""
        values = self.entries.shared(self.table, name)
        taken = np.empty(len(self.frame_times), np.intp)
        for frames, entries in self._trials():
            entries = entries[values.notna().to_numpy()[entries]]
            moments, logged = self.frame_times[frames], self.entry_times[entries]
            latest = _latest(logged, moments)
            longest = (logged[1:] - logged[:-1]).max()
            if len(logged) < 2 or latest[0] < 0 or moments[-1] - logged[-1] > 3 * longest:
                raise ValueError(
                    f"the log of {name!r} runs from {logged.min()} to {logged.max()}, which does "
                    f"not cover the recording, from {moments[0]} to {moments[-1]}. It needs an "
                    "entry at the start and one near the end"
                )
            taken[frames] = entries[latest]
        return values.iloc[taken].set_axis(self.frames.times)

    def sampled(self, name: str) -> pd.Series:
        """A target: it is known only in a frame that has an entry since the step before."""
        values = self.entries.shared(self.table, name)
        out = np.full(len(self.frame_times), np.nan)
        for frames, entries in self._trials():
            moments, logged = self.frame_times[frames], self.entry_times[entries]
            latest = _latest(logged, moments)
            step = pd.Series(moments).diff().median()
            fresh = (np.diff(latest, prepend=-1) > 0) & (moments - logged[latest] < step)
            out[frames] = np.where(fresh, values.to_numpy()[entries[latest]], np.nan)
        return pd.Series(out, self.frames.times, name=values.name)

    def _trials(self) -> list[tuple[slice, Rows]]:
        """Each trial's frames and entries. A log without trials serves all of them."""
        rows = np.arange(len(self.entry_times))
        if self.entries.trial_names == [""]:
            return [(run, rows) for run in self.frames.runs]
        logged = dict(zip(self.entries.trial_names, self.entries.runs, strict=True))
        if missing := [name for name in self.frames.trial_names if name not in logged]:
            raise ValueError(f"the log has no entries for trial {missing[0]!r}")
        pairs = zip(self.frames.runs, self.frames.trial_names, strict=True)
        return [(run, rows[logged[name]]) for run, name in pairs]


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
    try:
        return logged.searchsorted(pd.Index(moments + slack), side="right") - 1
    except TypeError:
        raise ValueError(
            "the log and the recording must both be timed by numbers or by dates, and both with "
            "a time zone or without"
        ) from None
