"""Which frame and trial each row of a table belongs to, and when that was."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from mesa_rc.checks import Array
from mesa_rc.recordings.agents import Rows
from mesa_rc.recordings.reading.roles import has_role, numbered_labels, usual_column
from mesa_rc.tables.columns import numbers, refuse_cells
from mesa_rc.tables.timeline import UnevenTimesError, count_steps
from mesa_rc.tables.times import find_time_column, times

BY_RATE = "frame / rate (s)"  # the name of the times that follow from a frame rate
BURST = 10  # Runs of fewer frames, between pauses of more, are the clocks of several agents.
_EVEN = (
    "frames must be evenly spaced. If each agent has a clock of its own, say who is who "
    "(--column id=NAME)"
)
SPREADSHEET_DAYS = range(36_526, 54_789)  # the years 2000 to 2049
#: How the name of a column of times may end, and the seconds in that unit.
UNITS = {
    "ms|msec|milliseconds": 1e-3,
    "us|µs|microseconds": 1e-6,
    "s|secs?|seconds?": 1.0,
    "min|minutes": 60.0,
    "h|hours": 3600.0,
}


@dataclass(frozen=True, eq=False)
class Clock:
    """Frames, in the order of their trials and then of their times."""

    frame_of: Rows  # for each row of the table
    times: pd.Index  # for each frame, and named after its column
    trials: Rows  # for each frame, an index into `trial_names`
    trial_names: list[str]

    @classmethod
    def of(
        cls, table: pd.DataFrame, time: str | None, trial: str | None, day_first: bool | None
    ) -> Self:
        """Without a column of times, the rows of a trial are its frames."""
        trial_of, names = pd.Series(0, table.index), [""]
        if trial:
            trial_of, names = numbered_labels(table[trial])
            refuse_cells(table[trial], trial_of < 0, "is not the name of a trial")
        if time:
            when = times(table, time, day_first=day_first)
        else:
            when = trial_of.groupby(trial_of).cumcount()
        moment_of, moments = pd.factorize(when, sort=True)
        frame_of, frames = pd.factorize(trial_of.to_numpy() * len(moments) + moment_of, sort=True)
        trials, moment = np.divmod(frames, len(moments))
        return cls(frame_of, moments[moment].rename(time or "frame"), trials, names)

    def synchronised(self, identities: pd.Series) -> Self:
        """Make one frame of the nearly equal times of agents that have a clock each.

        Such times lie within half of the step that one agent takes. The frame has the earliest.
        """
        if has_role(str(self.times.name), "frame"):
            return self
        who, n_frames = pd.factorize(identities)[0], len(self.times)
        who, frame = np.divmod(np.sort((who * n_frames + self.frame_of)[who >= 0]), n_frames)
        dated = isinstance(self.times, pd.DatetimeIndex)
        when = np.asarray(in_seconds(self.times) if dated else self.times)
        own = np.diff(when[frame])[(np.diff(who) == 0) & (np.diff(self.trials[frame]) == 0)]
        if not len(own := own[own > 0]):
            return self
        step = np.quantile(own, 0.1, method="lower")  # Longer intervals may have missed a frame.
        opens = np.r_[True, (np.diff(when) > step / 2) | (np.diff(self.trials) != 0)]
        joined = opens.cumsum() - 1
        if (when - when[opens][joined] > step / 2).any():
            raise ValueError(
                f"column {self.times.name!r}: each agent is seen every {step:.4g}{' s' * dated} or "
                "so, but not all within half of that; interpolate their tracks to common times"
            )
        times, trials = self.times[opens], self.trials[opens]
        return replace(self, frame_of=joined[self.frame_of], times=times, trials=trials)

    @property
    def runs(self) -> list[slice]:
        """The frames of each trial."""
        bounds = self.trials.searchsorted(np.arange(len(self.trial_names) + 1))
        return list(map(slice, bounds[:-1], bounds[1:]))

    @cached_property
    def first_rows(self) -> Rows:
        """The first row of each frame."""
        rows = np.full(len(self.times), len(self.frame_of))
        np.minimum.at(rows, self.frame_of, np.arange(len(self.frame_of)))
        return rows

    def only_rows(self, table: pd.DataFrame) -> Rows:
        """The row of each frame, where a frame must have one."""
        if len(table) > len(self.times):
            repeated = pd.Series(self.frame_of, table.index).duplicated()
            advice = "is a repeated time; for repeated trials, use --column trial=NAME"
            refuse_cells(table[self.times.name], repeated, advice)
        return self.first_rows

    @cached_property
    def steps(self) -> Rows:
        """Count each trial's time in frames. A clock may jitter, and frames may be dropped."""
        try:
            steps = np.concatenate([count_steps(self.times[run]) for run in self.runs])
        except UnevenTimesError as error:
            raise ValueError(f"column {self.times.name!r}: {error}; {_EVEN}") from None
        pauses = np.flatnonzero(np.diff(steps) > BURST)
        if len(pauses) > BURST and np.median(np.diff(pauses)) < BURST:
            raise ValueError(f"column {self.times.name!r}: its times come in short bursts; {_EVEN}")
        return steps

    def timings(
        self, table: pd.DataFrame, names: list[str], frame_rate: float | None
    ) -> list[pd.Index]:
        """All the ways to tell each frame's time: `times`, the columns `names`, and the rate."""
        timings = [self.times]
        others = [n for n in names if n != self.times.name and has_role(n, "frame", "time")]
        for name in sorted(others, key=lambda name: "stamp" in name.lower()):
            try:
                other = pd.Index(times(table.iloc[self.first_rows], name), name=name)
            except ValueError:
                continue  # the summary reports it as left out
            if all(
                other[run].is_monotonic_increasing and other[run].is_unique for run in self.runs
            ):
                timings.append(other)
        if frame_rate:
            counted = self.times.to_numpy() if has_role(self.times.name, "frame") else self.steps
            timings.append(pd.Index(counted / frame_rate, name=BY_RATE))
        return timings

    def frame_rate(self, timings: list[pd.Index]) -> float | None:
        """Steps a second. A stated rate is more exact than rounded times."""
        within = np.diff(self.trials) == 0
        for timing in sorted(timings, key=lambda timing: timing.name != BY_RATE):
            if (seconds := in_seconds(timing)) is not None and within.any():
                return float(np.diff(self.steps)[within].sum() / np.diff(seconds)[within].sum())
        return None

    def shared(self, table: pd.DataFrame, name: str) -> pd.Series:
        """Each frame's value of a column, which may stand in all of its rows or in one."""
        column = numbers(table, name)
        values = column.groupby(self.frame_of).first().to_numpy()
        refuse_cells(
            column,
            column.notna() & (column != values[self.frame_of]),
            "differs from another row of the same time; for trials, use --column trial=NAME",
        )
        return pd.Series(values, self.times, name=column.name)


def time_column(table: pd.DataFrame, taken: Iterable[str], of_agents: bool) -> str | None:
    """A count of frames comes first. A "T" may be a temperature, unless it is beside agents."""
    name = usual_column(table, "frame", taken) or usual_column(table, "time", taken)
    if name and (of_agents or name.lower() != "t"):
        return name
    rest = table.drop(columns=list(taken), errors="ignore")
    return find_time_column(rest) if rest.shape[1] else None


def in_seconds(when: pd.Index) -> Array | None:
    """Times in seconds, if their type or name gives a unit.

    A plain "time" that rises by less than 1 a frame is taken for seconds, as trackers write it,
    unless it may as well be a spreadsheet's date.
    """
    if isinstance(when, pd.DatetimeIndex):
        return (when - when[0]).total_seconds().to_numpy()
    name, values = str(when.name).lower(), when.to_numpy(float)
    for ending, seconds in UNITS.items():
        if re.search(rf"(^|[\W_]|time|stamp)({ending})\W*$", name):
            return values * seconds
    if has_role(name, "time") and len(values) > 1 and np.median(np.abs(np.diff(values))) < 1:
        return None if int(values[0]) in SPREADSHEET_DAYS else values
    return None
