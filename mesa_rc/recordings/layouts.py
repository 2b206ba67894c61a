"""Find the agents in a table: in a row each (long), or in columns of their own (wide)."""

import math
import re
from collections.abc import Mapping

import numpy as np
import pandas as pd

from mesa_rc.checks import Array
from mesa_rc.recordings.agents import MEASURES, Agents, Rows
from mesa_rc.recordings.formats.poses import from_poses
from mesa_rc.recordings.roles import has_role, natural_order, numbered_labels
from mesa_rc.tables.columns import numbers, refuse_cells

#: For each agent or body part, the column of each measure.
type Groups = dict[str, dict[str, str]]

_WORD = "(x|y|z|v[xyz]|heading|angle|lon|longitude|lat|latitude|score|likelihood)"
_SPELLINGS = (rf"{_WORD}(?![a-z])[\W_]*(.+)", rf"(.+?)[\W_]*(?<![a-z]){_WORD}")
_PARTNERS = {"x": "y", "y": "x", "vx": "vy", "vy": "vx"}
_PARTNERS |= {"longitude": "latitude", "latitude": "longitude"}


def column_groups(names: list[str]) -> Groups:
    """Group names such as x1, fish_2_y, X_Arena0_Ind0 and head.x by what they belong to."""
    groups: Groups = {}
    for name in names:
        plain = re.sub(r"\s*[\[(][^\d\])]*[\])]$", "", name)  # without its unit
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


def wide_groups(names: list[str]) -> Groups:
    """The numbered agents of a wide table. Unnumbered pairs such as acc_x, acc_y are sensors."""
    groups = {label: g for label, g in column_groups(names).items() if re.search(r"\d", label)}
    placed = {label: g for label, g in groups.items() if {"y", "latitude"} & g.keys()}
    for label in groups.keys() - placed.keys() if placed else ():
        _check_pairs(groups[label])
    return {label: placed[label] for label in sorted(placed, key=natural_order)}


def wide_agents(
    table: pd.DataFrame, groups: Groups, degrees: bool | None, min_likelihood: float
) -> Agents:
    """Take a row for each frame."""
    shared = [m for m in MEASURES if all(m in group for group in groups.values())]
    measures = {
        m: np.column_stack([_measure(table, group[m], m, degrees) for group in groups.values()])
        for m in shared
    }
    for k, group in enumerate(groups.values()):
        _check_pairs(group)
        if "likelihood" in group:
            for values in measures.values():
                values[numbers(table, group["likelihood"]) < min_likelihood, k] = np.nan
    return Agents.in_columns(measures, list(groups))


def long_agents(
    table: pd.DataFrame,
    roles: Mapping[str, str],
    parts: Groups,
    frame_of: Rows,
    degrees: bool | None,
    min_likelihood: float,
) -> Agents:
    """Take a row for each agent and frame, with its measures or with those of its body `parts`."""
    _check_pairs(roles)
    measures = _from_parts(table, parts, min_likelihood) if parts else {}
    measures |= {m: _measure(table, roles[m], m, degrees) for m in MEASURES if m in roles}
    if not measures.keys() - {"z", "vz"}:
        raise ValueError(
            "times repeat, as for tracked agents, but no column is a position or a heading: name "
            "them (--column x=NAME --column y=NAME, or --column heading=NAME). If these are "
            "repeated trials, name their column (--column trial=NAME)"
        )
    if "id" not in roles:
        return Agents.in_rows(measures, frame_of, np.full(len(table), -1), [])
    who, names = numbered_labels(table[roles["id"]])
    agents = Agents.in_rows(measures, frame_of, who.to_numpy(), names)
    if names and np.count_nonzero(agents.identity != -1) < (who >= 0).sum():
        twice = (who + frame_of * len(names)).where(who >= 0).duplicated() & (who >= 0)
        advice = "appears twice at one time; for repeated trials, use --column trial=NAME"
        refuse_cells(table[roles["id"]], twice, advice)
    return agents


def refuse_unnamed_identities(table: pd.DataFrame, names: list[str], frame_of: Rows) -> None:
    """A column with a few labels, each at most once in a frame, may say who is who."""
    for name in names:
        codes, labels = pd.factorize(table[name])
        few = 1 < len(labels) <= len(table) / 3 and codes.min() >= 0
        if few and (labels.dtype.kind != "f" or not (labels % 1).to_numpy().any()):  # noqa: SIM102
            if pd.Index(frame_of * len(labels) + codes).is_unique:
                raise ValueError(
                    f"column {name!r} may say who is who: use --column id={name}, or "
                    "--column id= if the agents have no identities"
                )


def _from_parts(table: pd.DataFrame, parts: Groups, min_likelihood: float) -> dict[str, Array]:
    def grid(measure: str) -> Array:
        return np.column_stack([_measure(table, g[measure], measure) for g in parts.values()])

    shared = set.intersection(*map(set, parts.values()))
    points = np.stack([grid(axis) for axis in "xyz" if axis in shared], axis=-1)[:, None]
    likelihood = grid("likelihood")[:, None] if "likelihood" in shared else None
    bodies = from_poses(points, likelihood, None, list(parts), min_likelihood)
    return {measure: values[:, 0] for measure, values in bodies.measures.items()}


def _check_pairs(roles: Mapping[str, str]) -> None:
    for one, other in _PARTNERS.items():
        if one in roles and other not in roles:
            raise ValueError(f"{roles[one]!r} needs its {other}: name it (--column {other}=NAME)")


def _measure(table: pd.DataFrame, name: str, measure: str, degrees: bool | None = None) -> Array:
    """A column in radians if it is a heading, and with NaN for infinity, TRex's lost animal."""
    values = numbers(table[[name]].replace([np.inf, -np.inf], np.nan), name)
    if measure in ("longitude", "latitude"):
        limit = 90 if measure == "latitude" else 360
        refuse_cells(values, values.abs() > limit, f"is not a {measure} in degrees")
    if measure != "heading":
        return values.to_numpy()
    if degrees is None and (unit := re.search("deg|°|rad", name.lower())):
        degrees = unit[0] != "rad"
    if degrees is None:
        advice = "is over 2π: say whether headings are in --degrees or --radians"
        refuse_cells(values, values.abs() > 1.01 * math.tau, advice)
    return np.radians(values.to_numpy()) if degrees else values.to_numpy()
