"""What a column of a tracker's table stands for, and in what unit, judged by its name."""

import math
import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import NamedTuple
from unicodedata import normalize

import numpy as np
import pandas as pd

from mesa_rc.checks import Array, unknown
from mesa_rc.recordings.agents import MEASURES
from mesa_rc.tables.columns import find_column, folded, numbers, refuse_cells

_NUMBERED = "(id|no|nr|number|idx|index|name)?"
_PLACE = "(pos|position|centroid|center|centre)?"
_AXIS = _PLACE + "{}" + _PLACE + "(px|mm|cm|m)?|trajector(y|ies){}"
#: What trackers call each column, without case, spaces or a unit. Earlier patterns come first.
USUAL_NAMES = {
    "frame": [f"frames?{_NUMBERED}|fr|fnum|step|tick", "image(no|nr|number|idx|index)"],
    "time": [
        "time(s|ms|sec|seconds)?|seconds?|secs?",
        "timestamp(s|ms|sec)?",
        "t(s|ms|sec)?",
        "trialtime",
        "(recording|elapsed|video)time",
    ],
    "trial": [f"(trial|run|session|episode|replicate|rep|repetition){_NUMBERED}"],
    "id": [
        "id|(agent|track|trajectory|animal|object|robot|particle|individual|identity|fish|bird|ant"
        f"|bee|fly|mouse|cell|pers|person|ped|pedestrian|subject|tag|collar)s?{_NUMBERED}"
        "|individuallocalidentifier"
    ],
    "part": [f"(node|keypoint|bodypart|landmark)s?{_NUMBERED}"],
    "visible": ["(is)?(visible|valid)"],
    # TRex's plain X and Y are the head's, which it loses more often than the centroid.
    "x": ["xwcentroid", _AXIS.format("x", 1)],
    "y": ["ywcentroid", _AXIS.format("y", 2)],
    "z": [_AXIS.format("z", 3)],
    "longitude": ["(gps|location)?(longitude|long?|lng)(deg)?"],
    "latitude": ["(gps|location)?(latitude|lat)(deg)?"],
    "vx": ["(v|vel|velocity)x"],
    "vy": ["(v|vel|velocity)y"],
    "vz": ["(v|vel|velocity)z"],
    "heading": ["(heading|orientation|angle|theta|yaw)(rad|radians|deg|degrees)?"],
    "likelihood": ["likelihood|score|confidence"],
    "input": ["input|u|stimulus"],
}
#: The roles that a user can give to a column.
ROLES = ("time", "trial", "id", "part", "visible", *MEASURES)

_LABELS = ("id", "trial", "part")
_PAIRS = {"x": "y", "vx": "vy", "longitude": "latitude"}


class Choices(NamedTuple):
    """What the user said of a source, as in `read_recording`."""

    inputs: list[str] | None  # None asks for the usual name
    targets: list[str]
    sensors: list[str]
    columns: Mapping[str, str]
    variable: str | None
    min_likelihood: float
    degrees: bool | None
    day_first: bool | None
    decimal: str | None

    def roles_in(self, table: pd.DataFrame) -> dict[str, str]:
        """The column or pattern for each role that was given. "" says that there is none."""
        found = {}
        for role, name in self.columns.items():
            if role not in ROLES:
                raise unknown("role of a column", role, ROLES)
            as_given = not name or (role in MEASURES and is_pattern(name, table))
            found[role] = name if as_given else named_column(table, name)
        return found

    def is_label(self, name: str) -> bool:
        """Whether a column names agents, trials or body parts, and so must stay text."""
        given = [self.columns.get(role, "").casefold() for role in _LABELS]
        return name.casefold() in given or has_role(name, *_LABELS)


@lru_cache(2**16)
def bare(name: str) -> str:
    """A name without case, spaces, punctuation or a unit in brackets."""
    return re.sub(r"[\[(].*|[\W_]", "", folded(name))


def without_unit(name: str) -> str:
    return re.sub(r"\s*[\[(][^\d\])]*[\])]$", "", normalize("NFKC", name))


def named_column(table: pd.DataFrame, name: str) -> str:
    """The column that a user means, who may leave out its unit."""
    short = [column for column in table if folded(without_unit(column)) == folded(name)]
    return short[0] if len(short) == 1 else find_column(table, name)


def is_pattern(name: str, table: pd.DataFrame) -> bool:
    return "*" in name and name not in table


def matching(pattern: str, names: Iterable[str]) -> dict[str, str]:
    """The names that fit a pattern such as fish*_x, under the text that its * stands for."""
    before, _, after = map(re.escape, normalize("NFKC", pattern).partition("*"))
    fits = re.compile(f"{before}(.+){after}", re.IGNORECASE).fullmatch
    found = ((fits(normalize("NFKC", name)) or fits(without_unit(name)), name) for name in names)
    return {match[1]: name for match, name in found if match}


def has_role(name: str, *roles: str) -> bool:
    return any(re.fullmatch(pattern, bare(name)) for r in roles for pattern in USUAL_NAMES[r])


def usual_column(table: pd.DataFrame, role: str, taken: Iterable[str] = ()) -> str | None:
    """The column with a role's usual name. Of several, all but copies are ambiguous."""
    taken = set(taken)
    names = {name: bare(name) for name in table.columns if name not in taken}
    for pattern in USUAL_NAMES[role]:
        if found := [name for name in names if re.fullmatch(pattern, names[name])]:
            if all(table[name].equals(table[found[0]]) for name in found[1:]):
                return found[0]
            role = "time" if role == "frame" else role
            option = "--input NAME" if role == "input" else f"--column {role}=NAME"
            option += "; or, for an agent each, name them x1, y1, x2 and so on" * (role == "x")
            listed = " and ".join(map(repr, found[:4]))
            raise ValueError(f"{listed} could be the {role}: use {option}")
    return None


def natural_order(label: object) -> list[str | int]:
    """A key that sorts "fish 2" before "fish 10"."""
    pieces = re.split(r"(\d+)", str(label))
    return [int(piece) if k % 2 else piece for k, piece in enumerate(pieces)]


def numbered_labels(column: pd.Series) -> tuple[pd.Series, list[str]]:
    """Number a column's labels in their natural order; -1 for an empty cell."""
    codes, labels = pd.factorize(column)
    # A column of whole numbers with a gap arrives as floats.
    suffix = ".0" if labels.dtype.kind == "f" else ""
    names = [str(label).removesuffix(suffix) for label in labels]
    ordered = sorted(set(names), key=lambda name: (natural_order(name), name))
    renumbered = pd.Index(ordered).get_indexer([*names, None])
    return pd.Series(renumbered[codes], column.index, name=column.name), ordered


def check_pairs(names: Mapping[str, str]) -> None:
    """Take the name of each measure, and refuse an x without its y."""
    for pair in _PAIRS.items():
        for one, other in (pair, pair[::-1]):
            if one in names and other not in names:
                raise ValueError(
                    f"{names[one]!r} needs its {other}: name it (--column {other}=NAME)"
                )


def read_measure(
    column: pd.Series, measure: str, degrees: bool | None, unit: str = "", compass: bool = False
) -> Array:
    """A column's numbers, with NaN for infinity, which is TRex's mark of a lost animal.

    A heading comes in radians from the x axis, which points east, also if the column holds the
    bearings of a `compass`. Its `unit` may stand apart from its name.
    """
    name = str(column.name)
    values = numbers(column.replace([np.inf, -np.inf], np.nan).to_frame(), name)
    if measure in ("longitude", "latitude"):
        limit = 90 if measure == "latitude" else 360
        refuse_cells(values, values.abs() > limit, f"is not a {measure} in degrees")
    if measure != "heading":
        return values.to_numpy()
    if degrees is None and (stated := re.search("deg|°|rad", f"{name} {unit}".lower())):
        degrees = stated[0] != "rad"
    if degrees is None:
        large = values.abs() > 1.01 * math.tau
        if not compass:
            advice = "is over 2π: say whether headings are in --degrees or --radians"
            refuse_cells(values, large, advice)
        degrees = bool(large.any())
    angles = np.radians(values.to_numpy()) if degrees else values.to_numpy()
    return (1.5 * math.pi - angles) % math.tau - math.pi if compass else angles
