"""Columns that come in groups, such as fish1_x and fish1_y: each group is a tracked point."""

import re
from collections.abc import Iterable, Mapping

from mesa_rc.recordings.agents import MEASURES
from mesa_rc.recordings.reading.roles import (
    check_pairs,
    has_role,
    matching,
    natural_order,
    without_unit,
)

#: For each agent or body part, the column of each measure.
type Points = dict[str, dict[str, str]]

_MEASURE = "(?i:x|y|z|v[xyz]|heading|angle|lon|longitude|lat|latitude|score|likelihood)"
_BREAK = r"(?:(?<![a-zA-Z])|(?![a-zA-Z])|(?<=[a-z])(?=[A-Z]))"  # between words, as in xHead too
_SPELLINGS = (
    re.compile(rf"(?P<label>.+?)[\W_]*{_BREAK}(?P<measure>{_MEASURE})"),
    re.compile(rf"(?P<measure>{_MEASURE}){_BREAK}[\W_]*(?P<label>.+)"),
)
#: Quantities that have an x and a y, and are no place.
_VECTOR = re.compile(
    rf"{_BREAK}(?i:acc(el[a-z]*)?|gyr(o[a-z]*)?|mag(net[a-z]*)?|force|torque|rot(ation)?"
    rf"|quat(ernion)?|orientation|vel(ocity)?|speed|error){_BREAK}"
)


def find_points(names: Iterable[str]) -> Points:
    """Group names such as x1, fish_2_y, X_Arena0_Ind0 and head.x by what they belong to."""
    groups: Points = {}
    for name in names:
        found = next(filter(None, (s.fullmatch(without_unit(name)) for s in _SPELLINGS)), None)
        if found and not _VECTOR.search(label := found["label"]):
            measure = next((m for m in MEASURES if has_role(found["measure"], m)), "likelihood")
            group = groups.setdefault(label, {})
            if group.setdefault(measure, name) != name:
                raise ValueError(
                    f"{group[measure]!r} and {name!r} are both the {measure} of {label!r}: "
                    "keep one, or name the columns as sensors (--sensor)"
                )
    points = {label: group for label, group in groups.items() if _is_placed(group)}
    families = {family(label) for label in points}
    for label, group in groups.items():
        if family(label) in families:
            check_pairs(group)  # An agent that lacks a column must not vanish.
    return points


def points_like(patterns: Mapping[str, str], names: list[str]) -> Points:
    """Take a pattern for each measure. A point keeps those of its other columns that are free."""
    found = {measure: matching(pattern, names) for measure, pattern in patterns.items()}
    labels = [
        label
        for label in next(iter(found.values()))
        if all(label in columns for columns in found.values()) and not _VECTOR.search(label)
    ]
    if not labels:
        raise ValueError(
            f"no agent has the columns {' and '.join(map(repr, patterns.values()))}, in which * "
            f"stands for its name; choose from {', '.join(map(repr, names[:30]))}"
        )
    points = {label: {m: columns[label] for m, columns in found.items()} for label in labels}
    group_of = {name: group for group in find_points(names).values() for name in group.values()}
    for point in points.values():
        check_pairs(point)
        for measure, name in group_of.get(next(iter(point.values())), {}).items():
            if name not in point.values():
                point.setdefault(measure, name)
    return points


def find_twins(names: list[str]) -> tuple[str, str] | None:
    """Any two names that differ only in an x and a y, but for vectors such as ax and ay."""
    spelt = {name.lower(): name for name in names}
    for lower, name in spelt.items():
        for x in re.finditer("x", lower):
            before, after = lower[: x.start()], lower[x.end() :]
            symbol = re.fullmatch(r"[afgmrtvw][\W\d_]*", without_unit(before + after))
            vector = symbol or _VECTOR.search(f"{before} {after}")
            if not vector and (twin := spelt.get(f"{before}y{after}")):
                return name, twin
    return None


def family(label: str) -> str:
    """What labels such as fish1 and fish12 have in common."""
    return re.sub(r"\d+", "*", label)


def are_numbered(points: Points) -> bool:
    """Whether points differ only in their numbers, as agents do, and body parts do not."""
    families = {family(label) for label in points}
    return len(families) == 1 and "*" in families.pop()


def in_order(points: Points) -> Points:
    return {label: points[label] for label in sorted(points, key=natural_order)}


def _is_placed(group: Mapping[str, str]) -> bool:
    return {"x", "y"} <= group.keys() or {"longitude", "latitude"} <= group.keys()
