"""Read what a tracker has measured, in the units that `Agents` keeps."""

import math
import re
from collections.abc import Mapping

import numpy as np
import pandas as pd

from mesa_rc.checks import Array
from mesa_rc.tables.columns import numbers, refuse_cells

_PAIRS = {"x": "y", "vx": "vy", "longitude": "latitude"}


def check_pairs(names: Mapping[str, str]) -> None:
    """Take the name of each measure, and refuse an x without its y."""
    for pair in _PAIRS.items():
        for one, other in (pair, pair[::-1]):
            if one in names and other not in names:
                raise ValueError(
                    f"{names[one]!r} needs its {other}: name it (--column {other}=NAME)"
                )


def read_measure(column: pd.Series, measure: str, degrees: bool | None = None) -> Array:
    """A column in radians if it is a heading, and with NaN for infinity, TRex's lost animal."""
    name = str(column.name)
    values = numbers(column.replace([np.inf, -np.inf], np.nan).to_frame(), name)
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
