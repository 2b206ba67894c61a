"""DeepLabCut's tables, whose columns are named by scorer, individual, body part and coordinate."""

import csv
import re
from pathlib import Path

import numpy as np
import pandas as pd

from mesa_rc.checks import Array
from mesa_rc.recordings.formats.contents import Contents
from mesa_rc.recordings.formats.poses import from_poses

#: The rows of the header; the group is the separator.
HEADER = re.compile(r'(?im)^\W*?scorer[" ]*([,;\t]).*\n(?:.*\n){1,4}?\W*?coords\b.*\n')


def read(path: Path, header: re.Match[str], decimal: str | None, min_likelihood: float) -> Contents:
    """Read a CSV file, at the top of which the `header` was found."""
    rows = csv.reader(header[0].strip().splitlines(), delimiter=header[1], skipinitialspace=True)
    levels = {row[0].strip().lower(): row[1:] for row in rows if "".join(row).strip()}
    labels = pd.DataFrame({name: pd.Series(row).str.strip() for name, row in levels.items()})
    labels["coords"] = labels["coords"].str.lower()
    frame = pd.read_csv(
        path,
        sep=header[1],
        decimal=decimal or ".",
        skiprows=header.string.count("\n", 0, header.end()),
        names=range(len(labels) + 1),
        usecols=range(len(labels) + 1),
        skipinitialspace=True,
        encoding_errors="replace",
    )
    frame = frame.dropna(how="all").set_index(0)
    return from_frame(frame.set_axis(pd.MultiIndex.from_frame(labels), axis=1), min_likelihood)


def from_frame(frame: pd.DataFrame, min_likelihood: float) -> Contents:
    labels = frame.columns.to_frame(index=False)
    if not {"bodyparts", "coords"} <= set(labels):
        raise ValueError("expected DeepLabCut's header, with rows for bodyparts and coords")
    labels = labels[labels["coords"].isin(["x", "y", "z", "likelihood"])]
    if "individuals" not in labels:
        labels["individuals"] = "0"
    labels = labels[labels["individuals"] != "single"]  # its name for landmarks of the arena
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
    agents = from_poses(points, grid("likelihood"), names, list(map(str, parts)), min_likelihood)
    return Contents(pd.DataFrame({"frame": frame.index}, range(1, len(frame) + 1)), agents)
