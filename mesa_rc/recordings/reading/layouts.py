"""Find the agents in a table: in a row each (long), or in columns of their own (wide)."""

import re
from unicodedata import normalize

import numpy as np
import pandas as pd

from mesa_rc.checks import Array
from mesa_rc.recordings.agents import MEASURES, Agents, Rows
from mesa_rc.recordings.reading.clock import Clock
from mesa_rc.recordings.reading.poses import from_poses
from mesa_rc.recordings.reading.roles import (
    Choices,
    bare,
    check_pairs,
    has_role,
    natural_order,
    numbered_labels,
    read_measure,
    usual_column,
)
from mesa_rc.tables.columns import numbers, refuse_cells

#: For each agent or body part, the column of each measure.
type Groups = dict[str, dict[str, str]]

LONG = 1.5  # rows for each time, from which a table is of agents
_WORD = "(x|y|z|v[xyz]|heading|angle|lon|longitude|lat|latitude|score|likelihood)"
_SPELLINGS = (rf"{_WORD}(?![a-z])[\W_]*(.+)", rf"(.+?)[\W_]*(?<![a-z]){_WORD}")


def find_agents(
    table: pd.DataFrame, names: list[str], clock: Clock, timed: bool, choices: Choices
) -> tuple[Agents, list[str]] | None:
    """The agents among the columns `names`, and their columns; None for a table of sensors."""
    said = {r: name for r, name in choices.roles_in(table).items() if r in ("id", *MEASURES)}
    long = bool(said) or len(table) >= LONG * len(clock.times)
    # With one row for each frame, a plain x and y may as well be an accelerometer's.
    telling = any(has_role(n, "longitude") or bare(n) == "xwcentroid" for n in names)
    named = any(has_role(n, "id") and (long or table[n].nunique() <= len(table) / 3) for n in names)
    # SLEAP's centroid.x is a body part's, since it comes with a score.
    plain = [n for n in names if has_role(n, *MEASURES) and f"{n[:-1]}score" not in names]
    located = any(has_role(name, "x", "longitude") for name in plain)
    parts = {} if located else _column_groups([n for n in names if n not in plain])
    if not (said or named) and parts and (groups := _numbered_groups(names)):
        return _wide_agents(table, groups, choices)[clock.only_rows(table)], _columns_of(groups)
    placed = located or any("likelihood" in group for group in parts.values())
    if not timed and (said or any(has_role(name, "x", "heading", "longitude") for name in names)):
        raise ValueError(
            "tracked agents need a column of times (--column time=NAME); if these are sensors, "
            "name them (--sensor)"
        )
    if not (long or telling or (named and placed)):
        return None

    parts = {part: group for part, group in parts.items() if {"x", "y"} <= group.keys()}
    parts = {} if said.keys() & {"x", "longitude"} else parts
    taken = set(table.columns) - set(names) | set(_columns_of(parts))
    usual = {r: usual_column(table, r, taken) for r in ("id", *MEASURES) if r not in said}
    roles = {role: name for role, name in (usual | said).items() if name}
    if parts or "x" in roles:
        roles = {r: n for r, n in roles.items() if r not in ("longitude", "latitude")}
    used = [*roles.values(), *_columns_of(parts)]
    identities = table[roles["id"]] if "id" in roles else None
    if identities is None and "id" not in said:
        if len(table) == len(clock.times):
            identities = pd.Series("0", table.index)  # a lone animal is itself
        elif parts or roles.keys() & {"x", "longitude"}:
            _refuse_unnamed_identities(table[[n for n in names if n not in used]], clock.frame_of)
    check_pairs(roles)
    measures = _of_body_parts(table, parts, choices.min_likelihood) if parts else {}
    measures |= {
        m: read_measure(table[roles[m]], m, choices.degrees) for m in MEASURES if m in roles
    }
    return _long_agents(measures, identities, clock.frame_of), used


def _column_groups(names: list[str]) -> Groups:
    """Group names such as x1, fish_2_y, X_Arena0_Ind0 and head.x by what they belong to."""
    groups: Groups = {}
    for name in names:
        plain = re.sub(r"\s*[\[(][^\d\])]*[\])]$", "", normalize("NFKC", name))  # no unit
        before, after = (re.fullmatch(pattern, plain, re.IGNORECASE) for pattern in _SPELLINGS)
        if found := after.groups()[::-1] if after else before and before.groups():
            measure = next((m for m in MEASURES if has_role(found[0], m)), "likelihood")
            group = groups.setdefault(found[1], {})
            if group.setdefault(measure, name) != name:
                raise ValueError(
                    f"{group[measure]!r} and {name!r} are both the {measure} of {found[1]!r}: "
                    "keep one, or name the columns as sensors (--sensor)"
                )
    return {label: g for label, g in groups.items() if {"x", "longitude", "heading"} & g.keys()}


def _numbered_groups(names: list[str]) -> Groups:
    """The agents of a wide table. Unnumbered pairs such as acc_x, acc_y are sensors."""
    groups = {label: g for label, g in _column_groups(names).items() if re.search(r"\d", label)}
    placed = [label for label, group in groups.items() if {"y", "latitude"} & group.keys()]
    for group in groups.values() if placed else ():
        check_pairs(group)
    return {label: groups[label] for label in sorted(placed, key=natural_order)}


def _columns_of(groups: Groups) -> list[str]:
    return [name for group in groups.values() for name in group.values()]


def _side_by_side(
    table: pd.DataFrame, groups: Groups, measure: str, degrees: bool | None = None
) -> Array:
    """One measure of all groups, as (rows, groups)."""
    columns = (table[group[measure]] for group in groups.values())
    return np.column_stack([read_measure(column, measure, degrees) for column in columns])


def _wide_agents(table: pd.DataFrame, groups: Groups, choices: Choices) -> Agents:
    """Take a row for each frame."""
    shared = [m for m in MEASURES if all(m in group for group in groups.values())]
    measures = {m: _side_by_side(table, groups, m, choices.degrees) for m in shared}
    for k, group in enumerate(groups.values()):
        if "likelihood" in group:
            for values in measures.values():
                values[numbers(table, group["likelihood"]) < choices.min_likelihood, k] = np.nan
    return Agents.in_columns(measures, list(groups))


def _long_agents(
    measures: dict[str, Array], identities: pd.Series | None, frame_of: Rows
) -> Agents:
    """Take a row for each agent and frame."""
    if not measures.keys() - {"z", "vz"}:
        raise ValueError(
            "times repeat, as for tracked agents, but no column is a position or a heading: name "
            "them (--column x=NAME --column y=NAME, or --column heading=NAME). If these are "
            "repeated trials, name their column (--column trial=NAME)"
        )
    if identities is None:
        return Agents.in_rows(measures, frame_of, np.full(len(frame_of), -1), [])
    who, names = numbered_labels(identities)
    agents = Agents.in_rows(measures, frame_of, who.to_numpy(), names)
    if names and np.count_nonzero(agents.identity != -1) < (who >= 0).sum():
        twice = (who + frame_of * len(names)).where(who >= 0).duplicated() & (who >= 0)
        advice = "appears twice at one time; for repeated trials, use --column trial=NAME"
        refuse_cells(identities, twice, advice)
    return agents


def _of_body_parts(table: pd.DataFrame, parts: Groups, min_likelihood: float) -> dict[str, Array]:
    """Each row's position and heading."""
    shared = set.intersection(*map(set, parts.values()))
    points = np.dstack([_side_by_side(table, parts, axis) for axis in "xyz" if axis in shared])
    likelihood = _side_by_side(table, parts, "likelihood") if "likelihood" in shared else None
    return from_poses(points, likelihood, list(parts), min_likelihood)


def _refuse_unnamed_identities(unused: pd.DataFrame, frame_of: Rows) -> None:
    """A column with a few labels, each at most once in a frame, may say who is who."""
    for name, column in unused.items():
        codes, labels = pd.factorize(column)
        few = 1 < len(labels) <= len(column) / 3 and codes.min() >= 0
        whole = labels.dtype.kind != "f" or not (labels % 1).to_numpy().any()
        if few and whole and pd.Index(frame_of * len(labels) + codes).is_unique:
            raise ValueError(
                f"column {name!r} may say who is who: use --column id={name}, or "
                "--column id= if the agents have no identities"
            )
