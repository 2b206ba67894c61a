"""Tell how a table holds its agents: in a row each (long), or in columns of their own (wide).

A table is one of sensors only if nothing in it speaks of agents: an identity or a time that
repeats, or columns of x and y. If something does, and the layout is not plain, the table is refused
with a `question`, which spells out the options for each way to read it.
"""

import re
import shlex
from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from mesa_rc.recordings.agents import MEASURES, Rows
from mesa_rc.recordings.reading.clock import Clock
from mesa_rc.recordings.reading.points import (
    Points,
    are_numbered,
    find_points,
    find_twins,
    in_order,
    points_like,
)
from mesa_rc.recordings.reading.roles import (
    bare,
    check_pairs,
    has_role,
    is_pattern,
    usual_column,
    without_unit,
)
from mesa_rc.tables.columns import holds_numbers

LENGTHS = ("m", "cm", "mm", "px", "pixel", "pixels")
_ROW_ROLES = ("id", "part", "visible", *MEASURES)

LONG = 1.5  # rows for each time or label, from which it counts as repeating
FEWEST_TIMES = 10  # in a column that is taken for times by its values alone
WIDEST, MOST_TRIED = 200, 8  # columns that are looked at, and tried as times and identities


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
    several = any(repeats(table[name]) for name in labels)
    long = several or len(table) >= LONG * len(clock.times)

    if points and "id" not in said:
        scored = any("likelihood" in group for group in points.values())
        if are_numbered(points) and not (several or (labels and scored)):
            return _wide(points, said)
        if not (labels or long):
            raise about_points(points)
    elif not (long or any(said.values()) or points):
        # A bare x and y may as well be an accelerometer's.
        telling = [name for name in located if bare(name) != "x" or _is_length(name, units)]
        if not (telling and any(has_role(name, "y", "latitude") for name in plain)):
            if twins := find_twins(names):
                raise about_pair(*twins)
            return None
    return _long(table, names, clock, said, points)


def holds_several(table: pd.DataFrame) -> bool:
    """Whether a table plainly holds more than one agent."""
    if labels := [name for name in table if has_role(name, "id")]:
        return any(repeats(table[name]) for name in labels)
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
        raise about_positions(unused, roles.get("id"), clock.frame_of)
    if placed and "id" not in roles and "id" not in said:
        refuse_unnamed_identities(unused, clock.frame_of)
    return Layout(roles, parts)


def _is_length(name: str, units: Mapping[str, str]) -> bool:
    return units.get(name, name[1:]).strip(" ()[]（）").lower() in LENGTHS


def question(finding: str, readings: Mapping[str, Mapping[str, str] | None]) -> ValueError:
    """For each case that may hold, give the roles that would read it, or None for sensors."""
    options, keywords = [], []
    for case, roles in readings.items():
        flags = [f"--column {shlex.quote(f'{r}={name}')}" for r, name in (roles or {}).items()]
        options.append(f"If {case}, use " + (" ".join(flags) or "--sensor '*'"))
        keywords.append("sensors='*'" if roles is None else f"columns={dict(roles)}")
    error = ValueError(f"{finding}.\n" + ";\n".join(options))
    error.add_note(f"In Python, these are: {'; '.join(keywords)}")
    return error


def about_pair(x: str, y: str) -> ValueError:
    pair = {"x": x, "y": y}
    patterns = {axis: re.sub(r"\d+", "*", name, count=1) for axis, name in pair.items()}
    case = "one agent's position" if patterns == pair else "the positions of numbered agents"
    readings = {f"they are {case}": patterns, "they are sensors": None}
    return question(f"{x!r} and {y!r} may be a position", readings)


def about_points(points: Points) -> ValueError:
    """Points with names of their own may be agents, or the parts of one or more bodies."""

    def listed(labels: list[str]) -> str:
        return ", ".join(map(repr, labels[:4])) + " and so on" * (len(labels) > 4)

    def patterns(label: str, shared: str) -> dict[str, str]:
        axes = [m for m in ("x", "y", "longitude", "latitude") if m in points[label]][:2]
        return {m: without_unit(points[label][m]).replace(label, shared, 1) for m in axes}

    readings: dict[str, Mapping[str, str] | None] = {}
    stems = {label: re.sub(r"\d+", "*", label, count=1) for label in points}
    stem, count = Counter(stems.values()).most_common(1)[0]
    if count > 1:
        numbered = [label for label in points if stems[label] == stem]
        readings[f"only {listed(numbered)} are agents"] = patterns(numbered[0], stem)
    readings["each point is an agent"] = patterns(next(iter(points)), "*")
    readings |= {"they are parts of one agent": {"id": ""}, "they are sensors": None}
    return question(f"the columns hold the points {listed(list(points))}", readings)


def about_positions(unused: pd.DataFrame, identity: str | None, frame_of: Rows) -> ValueError:
    """For rows of agents, none of whose columns is known as a position."""
    guess = {} if identity or not (found := _identity(unused, frame_of)) else {"id": found}
    guess |= _positions(unused.drop(columns=list(guess.values())))
    readings: dict[str, Mapping[str, str] | None] = {
        "the rows are agents": guess,
        "they are repeated trials": {"trial": identity or guess.get("id", "NAME")},
    }
    if len(frame_of) == frame_of.max() + 1:
        readings["all columns are sensors"] = None
    repeating = f"the labels in {identity!r}" if identity else "times"
    finding = f"{repeating} repeat, as for tracked agents, but no column is a position or a heading"
    return question(f"{finding} by its name, so check the guess below", readings)


def refuse_hidden_agents(
    table: pd.DataFrame, names: list[str], given: Mapping[str, str], trials: Rows
) -> None:
    """Without times each row is a frame, unless some columns `names` repeat as agents' do."""
    measured = given.keys() & set(MEASURES) or any(has_role(name, *MEASURES) for name in names)
    labels = [given["id"]] if "id" in given else [name for name in names if has_role(name, "id")]
    labels = [name for name in labels if name and repeats(table[name])]
    others = [name for name in names[:WIDEST] if not has_role(name, "id", *MEASURES)]
    others = [name for name in others if repeats(table[name])][:MOST_TRIED]
    ranks = {name: pd.factorize(table[name], sort=True)[0] for name in labels + others}
    times = [name for name in others if ranks[name].max() >= FEWEST_TIMES]
    shares = {
        (time, who): _persistence(ranks[who], ranks[time] + trials * len(table))
        for time in times
        for who in labels or others
    }
    # Anonymous detections come sorted, by a time that is nearly always the first column.
    rising = [n for n in times if (measured or n == names[0]) and (np.diff(ranks[n]) >= 0).all()]
    if max(shares.values(), default=0) > 0.5:
        guess = dict(zip(("time", "id"), max(shares, key=shares.__getitem__), strict=True))
    elif labels or (rising and "time" not in given):
        guess = {"time": [*rising, "NAME"][0]}
    else:
        return
    if not (measured or find_points(names)):
        guess |= _positions(table[[n for n in names if n not in (*labels, *guess.values())]])
    readings = {"the rows are agents": guess, "each row is a frame of sensors": None}
    finding = "values repeat as the times or identities of agents do, but no column is named a time"
    raise question(f"{finding}, so check the guess below", readings)


def refuse_unnamed_identities(unused: pd.DataFrame, frame_of: Rows) -> None:
    if name := _identity(unused, frame_of):
        readings = {"it does": {"id": name}, "the agents have no identities": {"id": ""}}
        raise question(f"column {name!r} may say who is who", readings)


def repeats(column: pd.Series) -> bool:
    return bool(1 < column.nunique() <= column.count() / LONG)


def _identity(unused: pd.DataFrame, frame_of: Rows) -> str | None:
    """A column with a few labels, each at most once in a frame.

    With a row for each frame any column passes that test, so the labels must also take turns.
    """
    order = np.argsort(frame_of, kind="stable")
    for name, column in unused.items():
        codes, labels = pd.factorize(column)
        few = 1 < len(labels) <= len(column) / 3 and codes.min() >= 0
        whole = labels.dtype.kind != "f" or not (labels % 1).to_numpy().any()
        if few and whole and pd.Index(frame_of * len(labels) + codes).is_unique:
            in_turns = len(labels) ** 2 < len(column) and (np.diff(codes[order]) != 0).mean() > 0.8
            if len(column) > frame_of.max() + 1 or in_turns:
                return str(name)
    return None


def _persistence(who: Rows, time: Rows) -> float:
    """The share of rows whose label is there at the next time too; 0 if one is there twice."""
    keys = pd.Index(time * (who.max() + 2) + who + 1)
    return float((keys + who.max() + 2).isin(keys).mean()) if keys.is_unique else 0.0


def _positions(table: pd.DataFrame) -> dict[str, str]:
    """A guess: the first two columns of numbers that vary."""
    varying = [n for n in table.columns[:30] if holds_numbers(table[n]) and table[n].nunique() > 2]
    return dict(zip("xy", [*varying, "NAME", "NAME"], strict=False))
