"""Read the agents of a table whose layout is known."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from mesa_rc.checks import Array, require_memory
from mesa_rc.recordings.agents import MEASURES, Agents, Rows
from mesa_rc.recordings.reading.clock import Clock
from mesa_rc.recordings.reading.layouts import Layout
from mesa_rc.recordings.reading.poses import from_poses
from mesa_rc.recordings.reading.roles import Choices, numbered_labels, read_measure
from mesa_rc.tables.columns import refuse_cells

FALSE = ["false", "0", "0.0", "no", "f"]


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
