"""Sort the columns of one source into time, trials, inputs, targets, and agents or sensors."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from mesa_rc.checks import Array, require_memory
from mesa_rc.recordings.agents import MEASURES, Agents, Rows
from mesa_rc.recordings.reading.clock import Clock, time_column
from mesa_rc.recordings.reading.contents import Contents
from mesa_rc.recordings.reading.layouts import Layout, find_layout, refuse_hidden_agents
from mesa_rc.recordings.reading.log import Log
from mesa_rc.recordings.reading.poses import from_poses
from mesa_rc.recordings.reading.roles import (
    Choices,
    has_role,
    is_pattern,
    matching,
    numbered_labels,
    read_measure,
    usual_column,
)
from mesa_rc.recordings.recording import Recording
from mesa_rc.tables.columns import NUMBER, find_column, holds_numbers, numbers, refuse_cells
from mesa_rc.tables.summary import describe

FALSE = ["false", "0", "0.0", "no", "f"]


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


def read_agents(
    table: pd.DataFrame, layout: Layout, clock: Clock, choices: Choices, units: Mapping[str, str]
) -> Agents:
    roles, points, frame_of = layout.roles, layout.points, clock.frame_of
    if "visible" in roles:
        seen = ~table[roles["visible"]].astype(str).str.lower().isin(FALSE).to_numpy()
        if not seen.any():
            raise ValueError(f"{roles['visible']!r} hides every row; use --column visible=")
        table, frame_of = table[seen], frame_of[seen]

    def measured(columns: Mapping[str, str]) -> dict[str, Array]:
        on_earth = "longitude" in columns
        return {
            m: read_measure(table[name], m, choices.degrees, units.get(name, ""), on_earth)
            for m in (*MEASURES, "likelihood")
            if (name := columns.get(m))
        }

    each = [measured(group) for group in points.values()]
    shared = [m for m in (each or [{}])[0] if all(m in point for point in each)]
    by_point = {m: np.column_stack([point[m] for point in each]) for m in shared}  # (rows, points)
    if layout.wide:
        unsure = by_point.pop("likelihood", np.nan) < choices.min_likelihood
        measures = {m: np.where(unsure, np.nan, values) for m, values in by_point.items()}
        return Agents.in_columns(measures, list(points))[clock.only_rows(table)]

    measures, parts = measured(roles), list(points)
    identities = table[roles["id"]] if "id" in roles else pd.Series(None, table.index, object)
    if "part" in roles:
        first, parts, by_point = _gather_parts(table[roles["part"]], identities, frame_of, measures)
        identities, frame_of, measures = identities.iloc[first], frame_of[first], {}
    if parts:
        places = np.dstack([by_point[axis] for axis in "xyz" if axis in by_point])
        poses = from_poses(places, by_point.get("likelihood"), parts, choices.min_likelihood)
        measures = poses | measures
    if identities.isna().all() and np.bincount(frame_of).max() == 1:
        identities = pd.Series("0", identities.index)  # a lone animal is itself
    return _identified(measures, identities, frame_of, len(clock.times))


def _gather_parts(
    parts: pd.Series, identities: pd.Series, frame_of: Rows, measures: Mapping[str, Array]
) -> tuple[Rows, list[str], dict[str, Array]]:
    """From a row for each body part: each body's first row, the parts, and (bodies, parts) values.

    Within a frame, the second nose without an identity is taken to belong with the second tail.
    """
    part, names = pd.factorize(parts)
    refuse_cells(parts, pd.Series(part < 0, parts.index), "is not the name of a body part")
    keys = pd.DataFrame({"frame": frame_of, "who": pd.factorize(identities)[0]})
    keys["turn"] = keys.groupby(["frame", "who", part]).cumcount()
    body = keys.groupby(["frame", "who", "turn"]).ngroup().to_numpy()
    first = np.unique(body, return_index=True)[1]
    require_memory(8 * len(measures) * len(first) * len(names), "so many bodies and parts")
    by_part = {m: np.full((len(first), len(names)), np.nan) for m in measures}
    for m, values in measures.items():
        by_part[m][body, part] = values
    return first, list(map(str, names)), by_part


def _identified(
    measures: dict[str, Array], identities: pd.Series, frame_of: Rows, n_frames: int
) -> Agents:
    """Take a row for each agent and frame."""
    who, names = numbered_labels(identities)
    agents = Agents.in_rows(measures, frame_of, n_frames, who.to_numpy(), names)
    if names and np.count_nonzero(agents.identity != -1) < (who >= 0).sum():
        twice = (who + frame_of * len(names)).where(who >= 0).duplicated() & (who >= 0)
        advice = (
            "appears twice at one time; for repeated trials, use --column trial=NAME, and if each "
            "body part has a row, --column part=NAME"
        )
        refuse_cells(identities, twice, advice)
    return agents
