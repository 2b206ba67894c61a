"""Pose trackers' body parts, reduced to a position and a heading for each animal."""

import csv
import re
from collections.abc import Sequence
from itertools import zip_longest
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mesa_rc.checks import Array
from mesa_rc.recordings.agents import Agents
from mesa_rc.recordings.reading.contents import Contents
from mesa_rc.recordings.reading.roles import Choices, bare

# The usual names of body parts. Earlier patterns come first.
CENTRE = ("(body|mouse)?(centroid|center|centre)", "thorax|body|torso")
FRONT = ("snout|nose|beak", "head|neck")
REAR = ("tail(base|start|root)", "abdomen|tail", "tail.*")

type Header = tuple[pd.MultiIndex, str, int]  # columns, separator, and rows above the data

#: What names a column of DeepLabCut's.
LEVELS = ["scorer", "individuals", "bodyparts", "coords"]
#: The header's last row; the group is the separator.
COORDS = re.compile(
    r'(?im)^.*\b(?:coords|likelihood)[" ]*([,;\t])(?:.*[ ,;\t"])?[xy]\b.*[,;\t" ][xy]\b.*\n'
)


def from_poses(
    points: Array, likelihood: Array | None, parts: Sequence[str], min_likelihood: float
) -> dict[str, Array]:
    """Measure bodies by their points (..., parts, 2 or 3), with likelihoods (..., parts).

    The position is the central part, or else the mean of the parts that were seen. The heading
    runs from the rear part to the front one; without such names, from the last to the first.
    """
    seen = np.isfinite(points).all(axis=-1)
    if likelihood is not None:
        seen &= ~(likelihood < min_likelihood)  # a point that a person placed has none
    points = np.where(seen[..., None], points, np.nan)
    if (centre := _find(parts, CENTRE)) is None:
        count = seen.sum(axis=-1, keepdims=True)
        position = np.nansum(points, axis=-2) / np.where(count, count, np.nan)
    else:
        position = points[..., centre, :]
    measures = dict(zip("xyz", np.moveaxis(position, -1, 0), strict=False))
    if len(parts) > 1:
        front, rear = _find(parts, FRONT), _find(parts, REAR)
        front = int(rear == 0) if front is None else front
        rear = max(set(range(len(parts))) - {front}) if rear is None else rear
        axis = points[..., front, :] - points[..., rear, :]
        measures["heading"] = np.arctan2(axis[..., 1], axis[..., 0])
    return measures


def _find(parts: Sequence[str], patterns: Sequence[str]) -> int | None:
    found = (k for p in patterns for k, part in enumerate(parts) if re.fullmatch(p, bare(part)))
    return next(found, None)


def from_dataset(dataset: Any, min_likelihood: float) -> Contents:
    """Take the poses or bounding boxes of `movement`, which keeps them in an xarray Dataset."""
    if "position" not in dataset.data_vars:
        raise ValueError(f"the dataset has no 'position', only {', '.join(dataset.data_vars)}")
    # `movement` has spelt its dimensions both in the plural and in the singular.
    dimension = {name.removesuffix("s"): name for name in dataset["position"].dims}

    def arranged(variable: str, *last: str) -> Array:
        wanted = ("time", "individual", "keypoint", *last)
        array = dataset[variable].transpose(*(dimension[d] for d in wanted if d in dimension))
        lacking = tuple(k for k, name in enumerate(wanted) if name not in dimension)
        return np.expand_dims(np.asarray(array, float), lacking)

    def labels(name: str) -> list[str]:
        return list(map(str, np.asarray(dataset[dimension[name]]))) if name in dimension else ["0"]

    # Newer datasets may give one confidence for the whole animal.
    by_part = "confidence" in dataset.data_vars and dataset["confidence"].ndim == len(dimension) - 1
    points, likelihood = arranged("position", "space"), arranged("confidence") if by_part else None
    measures = from_poses(points, likelihood, labels("keypoint"), min_likelihood)
    agents = Agents.in_columns(measures, labels("individual"))
    clock = "seconds" if dataset.attrs.get("time_unit") == "seconds" else "frame"
    series = {name: np.asarray(a) for name, a in dataset.data_vars.items() if a.dims == ("time",)}
    table = pd.DataFrame({clock: np.asarray(dataset["time"])} | series)
    # Seconds give the rate, and stay true where only some frames were selected.
    return Contents(table, agents, dataset.attrs.get("fps") if clock == "frame" else None)


def deeplabcut_header(top: str) -> Header | None:
    """Read the first lines of a file, if they are DeepLabCut's."""
    if not (last := COORDS.search(top)):
        return None
    lines = top[: last.end()].splitlines()
    cells = csv.reader(lines, delimiter=last[1], skipinitialspace=True)
    rows = [[cell.strip() for cell in row] for row in cells]
    levels = [row for row in rows if 2 * sum(map(bool, row)) > len(rows[-1])][-len(LEVELS) :]
    columns = pd.MultiIndex.from_tuples(zip_longest(*levels, fillvalue=""))
    return (columns, last[1], len(rows)) if len(levels) > 2 else None


def read_deeplabcut(path: Path, header: Header, choices: Choices) -> Contents:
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
    return from_deeplabcut(
        frame.dropna(how="all").set_axis(columns, axis=1), choices.min_likelihood
    )


def from_deeplabcut(frame: pd.DataFrame, min_likelihood: float) -> Contents:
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
