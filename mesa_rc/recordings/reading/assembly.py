"""Sort the columns of one source into time, trials, inputs, targets, and agents or sensors."""

import numpy as np
import pandas as pd

from mesa_rc.checks import Array
from mesa_rc.recordings.agents import Agents, Rows
from mesa_rc.recordings.reading.clock import Clock, time_column
from mesa_rc.recordings.reading.contents import Contents
from mesa_rc.recordings.reading.layouts import find_layout
from mesa_rc.recordings.reading.log import Log
from mesa_rc.recordings.reading.questions import refuse_hidden_agents
from mesa_rc.recordings.reading.roles import Choices, has_role, is_pattern, matching, usual_column
from mesa_rc.recordings.reading.tracks import read_agents
from mesa_rc.recordings.recording import Recording
from mesa_rc.tables.columns import NUMBER, find_column, holds_numbers, numbers
from mesa_rc.tables.summary import describe


def assemble(contents: Contents, logged: pd.DataFrame | None, choices: Choices) -> Recording:
    """Each step takes its columns from those that no earlier step has `used`."""
    table, given = contents.table, choices.roles_in(contents.table)
    inputs = _usual_input(table, logged) if choices.inputs is None else choices.inputs
    signals = set(map(str.casefold, [*inputs, *choices.targets]))
    patterns = [name for name in choices.sensors if is_pattern(name, table)]
    sensors = [find_column(table, name) for name in choices.sensors if name not in patterns]
    named = {*sensors, *given.values()}
    used = [name for name in table if name in named or name.casefold() in signals]

    def rest() -> list[str]:
        return list(table.columns[~table.columns.isin(used)])

    tracked = contents.agents is not None or any(has_role(n, "id", "x", "heading") for n in table)
    time = given.get("time")
    if time is None:
        time = time_column(table, [*used, *contents.sensors], tracked)
    trial = given["trial"] if "trial" in given else usual_column(table, "trial", used)
    if time and contents.agents is None and table[time].hasnans:
        table = table.dropna(how="all")  # such as a row of dashes under the header
    clock = Clock.of(table, time, trial, choices.day_first)
    used += [name for name in rest() if name in (time, trial)]

    layout = None
    if not choices.sensors and contents.agents is None:
        if not time:
            refuse_hidden_agents(table, rest(), given, clock.trials[clock.frame_of])
        layout = find_layout(table, rest(), clock, given, contents.units)
    if layout and time and "id" in layout.roles:
        clock = clock.synchronised(table[layout.roles["id"]])
    steps, timings = clock.steps, clock.timings(table, rest(), contents.frame_rate)
    used += [name for name in rest() if name in (other.name for other in timings)]

    frames: Agents | Array
    if layout:
        frames = read_agents(table, layout, clock, choices, contents.units)
        unknown = frames.measures.keys() - frames.well_known().measures.keys()
        used += [name for name in layout.columns if name not in map(layout.roles.get, unknown)]
    elif not choices.sensors and contents.agents is not None:
        frames = contents.agents[clock.only_rows(table)]
    else:
        rows, stated = clock.only_rows(table), [name for name in rest() if name in contents.sensors]
        for pattern in patterns if choices.sensors else ["*"]:
            found = _sensors_like(pattern, table, stated or rest(), None if stated else rows)
            sensors = list(dict.fromkeys(sensors + found))
        frames = np.column_stack([numbers(table, name) for name in sensors])[rows]

    log = None if logged is None else Log.beside(logged, clock, timings, choices.day_first)
    own = set(map(str.casefold, table.columns))
    driving = [log.input(name) if log else _input(table, name, clock) for name in inputs]
    wanted = [
        log.target(name) if log and name.casefold() not in own else clock.shared(table, name)
        for name in choices.targets
    ]
    moments = clock.times.unique().sort_values() if time else None
    used = [name for name in dict.fromkeys([*used, *sensors]) if name != time]
    return Recording(
        frames,
        pd.DataFrame({column.name: column.to_numpy() for column in driving}, clock.times),
        pd.DataFrame({column.name: column.to_numpy() for column in wanted}, clock.times),
        steps,
        tuple(sensors),
        trials=clock.trials,
        frame_rate=clock.frame_rate(timings),
        summary=describe(table, used, moments) if table.shape[1] > 1 else "",
    )


def _usual_input(table: pd.DataFrame, logged: pd.DataFrame | None) -> list[str]:
    """A recording may lack an input, but a log must have one."""
    name = usual_column(table if logged is None else logged, "input")
    if logged is not None and not name:
        listed = ", ".join(map(repr, logged.columns[:30]))
        raise ValueError(f"say which column of the log is the input (--input), among {listed}")
    return [name] if name else []


def _input(table: pd.DataFrame, name: str, clock: Clock) -> pd.Series:
    column = clock.shared(table, name)
    if column.hasnans:
        raise ValueError(
            f"column {column.name!r} has no value at {clock.times.name} "
            f"{column.isna().idxmax()}; each frame needs its input"
        )
    return column


def _sensors_like(
    pattern: str, table: pd.DataFrame, names: list[str], rows: Rows | None
) -> list[str]:
    """Without the `rows` of the frames, all `names` are known to be sensors."""
    fitting = [name for name in names if matching(pattern, [name])]
    if found := [name for name in fitting if rows is None or _is_sensor(table, name, rows)]:
        return found
    like = f" like {pattern!r}" * (pattern != "*")
    raise ValueError(f"the table has no column of numbers{like} besides time, inputs and targets")


def _is_sensor(table: pd.DataFrame, name: str, rows: Rows) -> bool:
    """A second clock or a row count is no reading. Numbers among text are a faulty one."""
    if not (holds_numbers(table[name]) or table[name].astype(str).str.fullmatch(NUMBER["."]).any()):
        return False
    return len(table) < 3 or not (np.diff(numbers(table, name).to_numpy()[rows]) > 0).all()
