"""Read a table of tracked agents or of sensor readings, with the input that drove it."""

import math
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mesa_rc.checks import unknown
from mesa_rc.recordings.recording import Recording
from mesa_rc.recordings.views import FIELDS
from mesa_rc.tables.columns import NUMBER, find_column, holds_numbers, numbers, refuse_cells
from mesa_rc.tables.reading import read_table
from mesa_rc.tables.times import find_time_column, times

type Source = str | os.PathLike[str] | pd.DataFrame
type Names = str | Sequence[str] | None

# What trackers call each column, without case, spaces or a unit. Earlier patterns come first.
USUAL_NAMES = {
    "time": ["frame(no|number|id|idx|index)?|step|tick", "time(stamp)?(s|ms|sec)?", "t"],
    "id": ["id|(agent|track|animal|object|robot)(id)?|particle|individual|identity"],
    "x": ["(pos|position|centroid)?x(pos|position)?(px|mm|cm|m)?"],
    "y": ["(pos|position|centroid)?y(pos|position)?(px|mm|cm|m)?"],
    "vx": ["(v|vel|velocity)x"],
    "vy": ["(v|vel|velocity)y"],
    "heading": ["(heading|orientation|angle|theta|yaw)(rad|radians|deg|degrees)?"],
    "input": ["input|u|stimulus"],
}


def read_recording(
    source: Source,
    *,
    inputs: Names = None,
    targets: Names = None,
    sensors: Names = None,
    columns: Mapping[str, str] | None = None,
    log: Source | None = None,
    degrees: bool | None = None,
    day_first: bool | None = None,
    decimal: str | None = None,
) -> Recording:
    """Read a row for each agent and frame, or a row of sensor readings for each frame.

    Parameters
    ----------
    source : path or DataFrame
        A CSV, TSV, Parquet or xlsx file, whose rows may come in any order.
    inputs, targets : str or list of str, optional
        Their columns. By default the input is the one named input, u or stimulus.
    sensors : str or list of str, optional
        By default, in a table without agents, all other columns of numbers but counters.
    columns : dict, optional
        The columns for time, id, x, y, vx, vy or heading, where their names are unusual.
    log : path or DataFrame, optional
        A second table with times, which holds the inputs and perhaps the targets. Each frame
        takes the latest values at or before its time.
    degrees : bool, optional
        Whether headings are in degrees, where they exceed 2π and the name does not say.
    day_first, decimal : optional
        As for `read_series`.
    """
    table = _table(source, decimal)
    logged = table if log is None else _table(log, decimal)
    input_names = _listed(inputs) or [_usual(logged, "input") or ""]
    if input_names == [""]:
        listed = ", ".join(map(repr, logged.columns[:30]))
        raise ValueError(f"say which column is the input (--input), among {listed}")
    named = set(map(str.casefold, input_names + _listed(targets)))
    roles = _named_roles(table, columns or {})
    rest = table[[n for n in table if n.casefold() not in named and n not in roles.values()]]
    time = roles.pop("time", None) or _time_column(rest)
    if not (time or sensors) and (roles or _usual(rest, "x") or _usual(rest, "heading")):
        raise ValueError(
            "tracked agents need a column of times (--column time=NAME); if these are sensors, "
            "name them (--sensor)"
        )
    when = times(table, time, day_first=day_first) if time else _row_count(table)
    frame_of, moments = pd.factorize(when, sort=True)
    moments = moments.rename(time or "frame")

    def per_frame(name: str, in_log: bool) -> pd.Series:
        if log is not None and in_log:
            return _from_log(logged, name, moments, day_first)
        return _shared_value(numbers(table, name), frame_of).set_axis(moments)

    given = pd.concat([per_frame(name, True) for name in input_names], axis=1)
    _check_inputs(given)
    own = set(map(str.casefold, table.columns))
    wanted = [per_frame(name, name.casefold() not in own) for name in _listed(targets)]
    aims = pd.concat(wanted, axis=1) if wanted else given.iloc[:, :0]
    steps = _steps(moments)
    if not sensors and (roles or len(table) >= 1.5 * len(moments)):
        roles |= {role: n for role in FIELDS if role not in roles and (n := _usual(rest, role))}
        return Recording(_agents(table, roles, frame_of, degrees), given, aims, steps)
    refuse_cells(when.rename(time), when.duplicated(), "is a repeated time")
    skipped = {time, *given, *aims}
    names = [find_column(table, name) for name in _listed(sensors)] or [
        name for name in table if name not in skipped and _is_sensor(table, name, frame_of)
    ]
    if not names:
        raise ValueError("the table has no column of numbers besides time, inputs and targets")
    readings = np.column_stack([numbers(table, name) for name in names])[np.argsort(frame_of)]
    return Recording(readings, given, aims, steps, tuple(names))


def _table(source: Source, decimal: str | None) -> pd.DataFrame:
    if not isinstance(source, pd.DataFrame):
        return read_table(Path(source), decimal=decimal).dropna(how="all")
    if source.empty:
        raise ValueError("the table has no rows")
    named = [name for name in source.index.names if name and name not in source.columns]
    return (
        (source.reset_index(named) if named else source).reset_index(drop=True).rename(columns=str)
    )


def _listed(names: Names) -> list[str]:
    return [names] if isinstance(names, str) else list(dict.fromkeys(names or []))


def _row_count(table: pd.DataFrame) -> pd.Series:
    return pd.Series(range(len(table)), table.index)


def _usual(table: pd.DataFrame, role: str) -> str | None:
    for pattern in USUAL_NAMES[role]:
        bare = {name: re.sub(r"[\[(].*|[\W_]", "", name.lower()) for name in table.columns}
        found = [name for name in bare if re.fullmatch(pattern, bare[name])]
        if len(found) > 1:
            option = "--input NAME" if role == "input" else f"--column {role}=NAME"
            raise ValueError(f"{' and '.join(map(repr, found))} could be the {role}: use {option}")
        if found:
            return found[0]
    return None


def _time_column(table: pd.DataFrame) -> str | None:
    """A "T" that is out of order may be a temperature, unless it stands beside tracked agents."""
    name = _usual(table, "time")
    if name and (name.lower() != "t" or any(_usual(table, r) for r in ("id", "x", "heading"))):
        return name
    return find_time_column(table) if table.shape[1] else None


def _named_roles(table: pd.DataFrame, columns: Mapping[str, str]) -> dict[str, str]:
    for role in columns:
        if role not in ("time", *FIELDS):
            raise unknown("role of a column", role, ("time", *FIELDS))
    return {role: find_column(table, name) for role, name in columns.items()}


def _is_sensor(table: pd.DataFrame, name: str, frame_of: NDArray[np.intp]) -> bool:
    """A second clock or a row count is no reading. Numbers among text are a faulty one."""
    if not (holds_numbers(table[name]) or table[name].astype(str).str.fullmatch(NUMBER["."]).any()):
        return False
    return (
        len(table) < 3 or not (np.diff(numbers(table, name).iloc[np.argsort(frame_of)]) > 0).all()
    )


def _shared_value(column: pd.Series, frame_of: NDArray[np.intp]) -> pd.Series:
    """A frame's value, which may stand in all of its rows or in one."""
    frames = column.groupby(frame_of)
    differs = column.notna() & (column != frames.transform("first"))
    refuse_cells(column, differs, "differs from another row of the same time")
    return frames.first()


def _from_log(log: pd.DataFrame, name: str, moments: pd.Index, day_first: bool | None) -> pd.Series:
    values = numbers(log, name).dropna()
    same = [column for column in log if column.casefold() == str(moments.name).casefold()]
    if not same:
        raise ValueError(
            f"the log needs a column {moments.name!r}, like the recording; or choose a time that "
            "both have (--column time=NAME)"
        )
    entry_of, entries = pd.factorize(
        times(log, same[0], day_first=day_first)[values.index], sort=True
    )
    try:
        slack = 1e-6 * (moments[-1] - moments[0]) / len(moments)  # for rounding
        latest = entries.searchsorted(moments + slack, side="right") - 1
        covered = len(entries) > 1 and latest[0] >= 0
        covered = covered and moments[-1] - entries[-1] <= 3 * (entries[1:] - entries[:-1]).max()
    except TypeError:
        covered = False
    if not covered:
        raise ValueError(
            f"the log of {name!r} runs from {entries.min()} to {entries.max()}, which does not "
            f"cover the recording, from {moments[0]} to {moments[-1]}"
        )
    return _shared_value(values, entry_of).iloc[latest].set_axis(moments)


def _check_inputs(inputs: pd.DataFrame) -> None:
    for name, column in inputs.items():
        if column.isna().any():
            moment = f"{inputs.index.name} {column.isna().idxmax()}"
            raise ValueError(
                f"column {name!r} has no value at {moment}; each frame needs its input"
            )


def _steps(moments: pd.Index) -> NDArray[np.int64]:
    """Count time in frames. A clock may jitter, and frames may be dropped."""
    if len(moments) < 2:
        return np.zeros(len(moments), np.int64)
    gaps = pd.Series(moments[1:] - moments[:-1])
    elapsed = (gaps / gaps.quantile(0.5, interpolation="lower")).round().to_numpy(np.int64)
    if not elapsed.all():
        early = elapsed.argmin()
        raise ValueError(
            f"column {moments.name!r}: {moments[early + 1]} follows {moments[early]} by under half "
            "the usual step; frames must be evenly spaced, and their agents must share one time"
        )
    return np.r_[0, elapsed.cumsum()]


def _agents(
    table: pd.DataFrame, roles: Mapping[str, str], frame_of: NDArray[np.intp], degrees: bool | None
) -> list[dict[str, Any]]:
    for one, other in ("x", "y"), ("y", "x"), ("vx", "vy"), ("vy", "vx"):
        if one in roles and other not in roles:
            raise ValueError(f"{roles[one]!r} needs its {other}: name it (--column {other}=NAME)")
    if not roles.keys() - {"id"}:
        raise ValueError(
            "times repeat, as for tracked agents, but no column is a position or a heading: name "
            "them (--column x=NAME --column y=NAME, or --column heading=NAME)"
        )
    fields = {role: numbers(table, name) for role, name in roles.items() if role != "id"}
    if "heading" in fields:
        fields["heading"] = _radians(fields["heading"], degrees)
    if "id" in roles:
        ids = table[roles["id"]]
        twice = pd.DataFrame({"id": ids, "frame": frame_of}).duplicated() & ids.notna()
        refuse_cells(ids, twice, "appears twice at one time")
        fields["id"] = ids.astype(object).where(ids.notna(), None)
    order, ends = np.argsort(frame_of, kind="stable"), np.bincount(frame_of).cumsum()[:-1]
    split = {
        role: np.split(fields[role].to_numpy()[order], ends) for role in FIELDS if role in fields
    }
    return [dict(zip(split, frame, strict=True)) for frame in zip(*split.values(), strict=True)]


def _radians(headings: pd.Series, degrees: bool | None) -> pd.Series:
    if degrees is None and (unit := re.search("deg|°|rad", str(headings.name).lower())):
        degrees = unit[0] != "rad"
    if degrees is None:
        advice = "is over 2π: say whether headings are in --degrees or --radians"
        refuse_cells(headings, headings.abs() > 1.01 * math.tau, advice)
    return headings * (math.pi / 180) if degrees else headings
