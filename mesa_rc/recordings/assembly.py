"""Sort the columns of one source into time, trials, inputs, targets, and agents or sensors."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from mesa_rc.checks import Array
from mesa_rc.recordings import layouts
from mesa_rc.recordings.agents import MEASURES, Agents, Rows
from mesa_rc.recordings.clock import Clock, in_seconds, time_column
from mesa_rc.recordings.formats.contents import Contents
from mesa_rc.recordings.log import Log
from mesa_rc.recordings.recording import Recording
from mesa_rc.recordings.roles import bare, given_roles, has_role, usual_column
from mesa_rc.tables.columns import NUMBER, find_column, holds_numbers, numbers, refuse_cells
from mesa_rc.tables.summary import describe
from mesa_rc.tables.times import times

LONG = 1.5  # rows for each time, from which a table is of agents


@dataclass(frozen=True)
class Choices:
    """What the user said of the columns, as in `read_recording`. None asks for the default."""

    inputs: list[str] | None
    targets: list[str] | None
    sensors: list[str] | None
    columns: Mapping[str, str]
    min_likelihood: float
    degrees: bool | None
    day_first: bool | None

    def with_column(self, role: str, name: str) -> Self:
        return replace(self, columns={**self.columns, role: name})


def assemble(contents: Contents, logged: pd.DataFrame | None, choices: Choices) -> Recording:
    table, targets, inputs = contents.table, choices.targets or [], choices.inputs
    if inputs is None:
        inputs = [*filter(None, [usual_column(table if logged is None else logged, "input")])]
    if choices.inputs is None and logged is not None and not inputs:
        listed = ", ".join(map(repr, logged.columns[:30]))
        raise ValueError(f"say which column of the log is the input (--input), among {listed}")
    given = given_roles(table, choices.columns)
    if contents.sensors and not (choices.sensors or given):
        aims = set(map(str.casefold, [*inputs, *targets]))
        choices = replace(choices, sensors=[name for name in contents.sensors if name not in aims])
    named = set(map(str.casefold, [*inputs, *targets, *(choices.sensors or [])]))
    used = [name for name in table if name.casefold() in named or name in given.values()]
    rest = [name for name in table if name not in used]
    tracked = contents.agents is not None or any(has_role(n, "id", "x", "heading") for n in table)
    time = given["time"] if "time" in given else time_column(table, used, tracked)
    trial = given["trial"] if "trial" in given else usual_column(table, "trial", used)
    if time and contents.agents is None and table[time].hasnans:
        table = table.dropna(how="all")  # such as a row of dashes under the header
    clock = Clock.of(table, time, trial, choices.day_first)
    steps = clock.steps()
    clocks = _clocks(table, rest, clock, steps, contents.frame_rate)
    used += [name for name in rest if name in (trial, *(other.name for other in clocks))]
    rest = [name for name in rest if name not in used]

    frames: Agents | Array | None = contents.agents
    sensors: list[str] = []
    if frames is None and not choices.sensors:
        frames, measured = _agents(table, rest, given, clock, bool(time), choices)
        used += measured
    elif contents.agents is not None:
        frames = contents.agents.at(_only_rows(table, clock))
    if frames is None:
        rows = _only_rows(table, clock)
        sensors = [find_column(table, name) for name in choices.sensors or []]
        sensors = sensors or [name for name in rest if _is_sensor(table, name, rows)]
        if not sensors:
            raise ValueError("the table has no column of numbers besides time, inputs and targets")
        frames = np.column_stack([numbers(table, name) for name in sensors])[rows]

    log = None if logged is None else Log.beside(logged, clock, clocks, choices.day_first)
    own = set(map(str.casefold, table.columns))
    driving = [log.held(name) if log else clock.shared(table, name) for name in inputs]
    wanted = [
        log.sampled(name) if log and name.casefold() not in own else clock.shared(table, name)
        for name in targets
    ]
    for column in driving:
        if column.isna().any():
            raise ValueError(
                f"column {column.name!r} has no value at {clock.times.name} "
                f"{column.isna().idxmax()}; each frame needs its input"
            )

    def together(columns: list[pd.Series]) -> pd.DataFrame:
        return pd.DataFrame({column.name: column.to_numpy() for column in columns}, clock.times)

    moments = clock.times.unique().sort_values() if time else None
    read = (
        describe(table, [n for n in [*used, *sensors] if n != time], moments)
        if table.shape[1] > 1
        else ""
    )
    return Recording(
        frames,
        together(driving),
        together(wanted),
        steps,
        tuple(sensors),
        trials=clock.trials,
        frame_rate=_frame_rate(clocks, clock, steps),
        summary=read,
    )


def _clocks(
    table: pd.DataFrame, rest: list[str], clock: Clock, steps: Rows, frame_rate: float | None
) -> list[pd.Index]:
    """All the ways to tell each frame's time: its clock, other columns, and the frame rate."""
    clocks = [clock.times]
    others = [n for n in rest if n != clock.times.name and has_role(n, "frame", "time")]
    first = table.iloc[clock.first_rows] if others else table
    for name in sorted(others, key=lambda name: "stamp" in name.lower()):
        try:
            other = pd.Index(times(first, name), name=name)
        except ValueError:
            continue  # the summary reports it as left out
        if all(other[run].is_monotonic_increasing and other[run].is_unique for run in clock.runs):
            clocks.append(other)
    if frame_rate:
        counted = clock.times.to_numpy() if has_role(clock.times.name, "frame") else steps
        clocks.append(pd.Index(counted / frame_rate, name=Clock.BY_RATE))
    return clocks


def _frame_rate(clocks: list[pd.Index], clock: Clock, steps: Rows) -> float | None:
    """Steps a second. A stated rate is more exact than rounded times."""
    within = np.diff(clock.trials) == 0
    for other in sorted(clocks, key=lambda other: other.name != Clock.BY_RATE):
        if (seconds := in_seconds(other)) is not None and within.any():
            return float(np.diff(steps)[within].sum() / np.diff(seconds)[within].sum())
    return None


def _only_rows(table: pd.DataFrame, clock: Clock) -> Rows:
    """The row of each frame, where a frame must have one."""
    if len(table) > len(clock.times):
        repeated = pd.Series(clock.frame_of, table.index).duplicated()
        advice = "is a repeated time; for repeated trials, use --column trial=NAME"
        refuse_cells(table[clock.times.name], repeated, advice)
    return clock.first_rows


def _agents(
    table: pd.DataFrame,
    rest: list[str],
    given: Mapping[str, str],
    clock: Clock,
    timed: bool,
    choices: Choices,
) -> tuple[Agents | None, list[str]]:
    """The agents and their columns, or None for a table of sensors."""
    said = {role: name for role, name in given.items() if role in ("id", *MEASURES)}
    long = bool(said) or len(table) >= LONG * len(clock.times)
    # With one row for each frame, a plain x and y may as well be an accelerometer's.
    telling = any(has_role(n, "longitude") or bare(n) == "xwcentroid" for n in rest)
    named = any(has_role(n, "id") and (long or table[n].nunique() <= len(table) / 3) for n in rest)
    # SLEAP's centroid.x is a body part's, since it comes with a score.
    plain = [n for n in rest if has_role(n, *MEASURES) and f"{n[:-1]}score" not in rest]
    located = any(has_role(name, "x", "longitude") for name in plain)
    parts = {} if located else layouts.column_groups([n for n in rest if n not in plain])
    if not (said or named) and parts and (groups := layouts.wide_groups(rest)):
        agents = layouts.wide_agents(table, groups, choices.degrees, choices.min_likelihood)
        return agents.at(_only_rows(table, clock)), [n for g in groups.values() for n in g.values()]
    placed = located or any("likelihood" in group for group in parts.values())
    if not timed and (said or any(has_role(name, "x", "heading", "longitude") for name in rest)):
        raise ValueError(
            "tracked agents need a column of times (--column time=NAME); if these are sensors, "
            "name them (--sensor)"
        )
    if not (long or telling or (named and placed)):
        return None, []
    parts = {part: group for part, group in parts.items() if {"x", "y"} <= group.keys()}
    parts = {} if said.keys() & {"x", "longitude"} else parts
    in_parts = [name for group in parts.values() for name in group.values()]
    others = set(table.columns) - set(rest) | set(in_parts)
    usual = {r: usual_column(table, r, others) for r in ("id", *MEASURES) if r not in said}
    roles = {role: name for role, name in (usual | said).items() if name}
    if parts or "x" in roles:
        roles = {r: n for r, n in roles.items() if r not in ("longitude", "latitude")}
    used = [*roles.values(), *in_parts]
    if len(table) == len(clock.times) and "id" not in roles and "id" not in said:
        table, roles = table.assign(**{"": "0"}), roles | {"id": ""}  # a lone animal is itself
    if "id" not in roles and "id" not in said and (parts or roles.keys() & {"x", "longitude"}):
        layouts.refuse_unnamed_identities(table, [n for n in rest if n not in used], clock.frame_of)
    agents = layouts.long_agents(
        table, roles, parts, clock.frame_of, choices.degrees, choices.min_likelihood
    )
    return agents, used


def _is_sensor(table: pd.DataFrame, name: str, rows: Rows) -> bool:
    """A second clock or a row count is no reading. Numbers among text are a faulty one."""
    if not (holds_numbers(table[name]) or table[name].astype(str).str.fullmatch(NUMBER["."]).any()):
        return False
    return len(table) < 3 or not (np.diff(numbers(table, name).to_numpy()[rows]) > 0).all()
