"""Tell how a table holds its agents: in a row each (long), or in columns of their own (wide).

A table is one of sensors only if nothing in it speaks of agents: an identity or a time that
repeats, or columns of x and y. If something does, and the layout is not plain, the user is asked.
"""

from collections.abc import Mapping
from typing import NamedTuple

import pandas as pd

from mesa_rc.recordings.agents import MEASURES
from mesa_rc.recordings.reading import questions
from mesa_rc.recordings.reading.clock import Clock
from mesa_rc.recordings.reading.points import (
    Points,
    are_numbered,
    find_points,
    find_twins,
    in_order,
    points_like,
)
from mesa_rc.recordings.reading.roles import bare, check_pairs, has_role, is_pattern, usual_column

LENGTHS = ("m", "cm", "mm", "px", "pixel", "pixels")
_ROW_ROLES = ("id", "part", "visible", *MEASURES)


class Layout(NamedTuple):
    """In a `wide` table the points are agents. In a long one they are parts of the row's agent."""

    roles: dict[str, str]  # the column for each
    points: Points
    wide: bool = False

    @property
    def columns(self) -> list[str]:
        return [name for group in (self.roles, *self.points.values()) for name in group.values()]


def find_layout(
    table: pd.DataFrame,
    names: list[str],
    clock: Clock,
    given: Mapping[str, str],
    units: Mapping[str, str],
) -> Layout | None:
    """The layout of the columns `names`, and of those `given` a role; None if they are sensors."""
    said = {role: name for role, name in given.items() if role in _ROW_ROLES}
    if any(is_pattern(name, table) for name in said.values()):
        points = points_like({role: name for role, name in said.items() if name}, names)
        return _wide(points, said)
    # SLEAP's centroid.x is a body part's, since it comes with a score.
    plain = [n for n in names if has_role(n, *MEASURES) and f"{n[:-1]}score" not in names]
    located = [name for name in plain if has_role(name, "x", "longitude")]
    points = {}
    if not (located or said.get("x") or said.get("longitude")):
        points = find_points(name for name in names if name not in plain)
    labels = [name for name in names if has_role(name, "id")]
    several = any(questions.repeats(table[name]) for name in labels)
    long = several or len(table) >= questions.LONG * len(clock.times)

    if points and "id" not in said:
        scored = any("likelihood" in group for group in points.values())
        if are_numbered(points) and not (several or (labels and scored)):
            return _wide(points, said)
        if not (labels or long):
            raise questions.about_points(points)
    elif not (long or any(said.values()) or points):
        # A bare x and y may as well be an accelerometer's.
        telling = [name for name in located if bare(name) != "x" or _is_length(name, units)]
        if not (telling and any(has_role(name, "y", "latitude") for name in plain)):
            if twins := find_twins(names):
                raise questions.about_pair(*twins)
            return None
    return _long(table, names, clock, said, points)


def holds_several(table: pd.DataFrame) -> bool:
    """Whether a table plainly holds more than one agent."""
    if labels := [name for name in table if has_role(name, "id")]:
        return any(questions.repeats(table[name]) for name in labels)
    points = find_points(name for name in table if not has_role(name, *MEASURES))
    return len(points) > 1 and are_numbered(points)


def _wide(points: Points, said: Mapping[str, str]) -> Layout:
    """Take the measures that all agents have, but none that the user has ruled out."""
    shared = set.intersection(*map(set, points.values())) - {m for m in said if not said[m]}
    kept = {label: {m: n for m, n in g.items() if m in shared} for label, g in points.items()}
    return Layout({}, in_order(kept), wide=True)


def _long(
    table: pd.DataFrame, names: list[str], clock: Clock, said: Mapping[str, str], parts: Points
) -> Layout:
    if fix := next((group for group in parts.values() if "x" not in group), None):
        parts, said = {}, fix | dict(said)  # a longitude and latitude with a label
    taken = {*table.columns.difference(names), *Layout({}, parts).columns}
    usual = {role: usual_column(table, role, taken) for role in _ROW_ROLES if role not in said}
    roles = {role: name for role, name in (usual | dict(said)).items() if name}
    if parts or "x" in roles:
        roles = {r: n for r, n in roles.items() if r not in ("longitude", "latitude")}
    if "x" not in roles:
        roles.pop("part", None)
    elif "part" in roles and (likelihood := usual_column(table, "likelihood", taken)):
        roles["likelihood"] = likelihood
    check_pairs(roles)
    unused = table[[name for name in names if name not in {*taken, *roles.values()}]]
    placed = parts or roles.keys() & {"x", "longitude"}
    if not (placed or roles.keys() & {"vx", "heading"}):
        raise questions.about_positions(unused, roles.get("id"), clock.frame_of)
    if placed and "id" not in roles and "id" not in said:
        questions.refuse_unnamed_identities(unused, clock.frame_of)
    return Layout(roles, parts)


def _is_length(name: str, units: Mapping[str, str]) -> bool:
    return units.get(name, name[1:]).strip(" ()[]（）").lower() in LENGTHS
