"""DeepLabCut's tables, whose columns are named by scorer, individual, body part and coordinate."""

import csv
import re
from itertools import zip_longest
from pathlib import Path

import numpy as np
import pandas as pd

from mesa_rc.checks import Array
from mesa_rc.recordings.agents import Agents
from mesa_rc.recordings.reading.contents import Contents
from mesa_rc.recordings.reading.poses import from_poses
from mesa_rc.recordings.reading.roles import Choices

LEVELS = ["scorer", "individuals", "bodyparts", "coords"]
#: The header's last row; the group is the separator.
COORDS = re.compile(
    r'(?im)^.*\b(?:coords|likelihood)[" ]*([,;\t])(?:.*[ ,;\t"])?[xy]\b.*[,;\t" ][xy]\b.*\n'
)


def header_of(top: str) -> tuple[pd.MultiIndex, str, int] | None:
    """The columns, the separator and the rows above the data, if a file starts as DeepLabCut's."""
    if not (last := COORDS.search(top)):
        return None
    lines = top[: last.end()].splitlines()
    cells = csv.reader(lines, delimiter=last[1], skipinitialspace=True)
    rows = [[cell.strip() for cell in row] for row in cells]
    levels = [row for row in rows if 2 * sum(map(bool, row)) > len(rows[-1])][-len(LEVELS) :]
    columns = pd.MultiIndex.from_tuples(zip_longest(*levels, fillvalue=""))
    return (columns, last[1], len(rows)) if len(levels) > 2 else None


def read(path: Path, header: tuple[pd.MultiIndex, str, int], choices: Choices) -> Contents:
    columns, separator, n_rows = header
    frame = pd.read_csv(
        path,
        sep=separator,
        decimal=choices.decimal or ".",
        skiprows=n_rows,
        names=range(len(columns)),
        usecols=range(len(columns)),
        skipinitialspace=True,
        encoding_errors="replace",
    )
    return from_frame(frame.dropna(how="all").set_axis(columns, axis=1), choices.min_likelihood)


def from_frame(frame: pd.DataFrame, min_likelihood: float) -> Contents:
    """The columns may be in any order. One that is no coordinate, such as the input, is kept."""
    labels = frame.columns.to_frame(index=False).astype(str)
    if labels.shape[1] not in (3, 4) and not {"bodyparts", "coords"} <= set(labels):
        raise ValueError("expected one row of names, or DeepLabCut's: scorer, bodyparts, coords")
    if "coords" not in labels:
        labels.columns = [name for name in LEVELS if labels.shape[1] == 4 or name != "individuals"]
    labels["coords"] = labels["coords"].str.lower()
    table = pd.DataFrame({"frame": frame.index}, range(1, len(frame) + 1))
    of_points = labels["coords"].isin(["x", "y", "z", "likelihood"])
    for k, label in labels[~of_points].iterrows():
        if name := next(filter(None, label.iloc[::-1]), None):
            table["frame" if name == "coords" else name] = frame.iloc[:, k].to_numpy()
    if "individuals" not in labels:
        labels["individuals"] = "0"
    labels = labels[of_points & (labels["individuals"] != "single")]  # "single" is the arena
    if labels.empty:
        raise ValueError("expected one row of names, or DeepLabCut's, which end in x and y")
    for point, coords in labels.groupby(["individuals", "bodyparts"])["coords"]:
        if not ({"x", "y"} <= set(coords) and coords.is_unique):
            raise ValueError(f"the header must give {' '.join(map(str, point))} one x and one y")
    animal, names = pd.factorize(labels["individuals"])
    part, parts = pd.factorize(labels["bodyparts"])
    try:
        values = frame.iloc[:, labels.index].to_numpy(float)
    except ValueError as error:
        raise ValueError(f"{error}; if that is a decimal comma, say so (--decimal ,)") from None

    def grid(coordinate: str) -> Array:
        chosen = (labels["coords"] == coordinate).to_numpy()
        out = np.full((len(frame), len(names), len(parts)), np.nan)
        out[:, animal[chosen], part[chosen]] = values[:, chosen]
        return out

    axes = "xyz" if labels["coords"].eq("z").any() else "xy"
    points = np.stack([grid(axis) for axis in axes], axis=-1)
    measures = from_poses(points, grid("likelihood"), list(parts), min_likelihood)
    return Contents(table, Agents.in_columns(measures, names))
