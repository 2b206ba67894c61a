"""Body parts, reduced to a position and a heading for each animal."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from mesa_rc.checks import Array
from mesa_rc.recordings.agents import Agents
from mesa_rc.recordings.reading.contents import Contents
from mesa_rc.recordings.reading.roles import bare

# The usual names of body parts. Earlier patterns come first.
CENTRE = ("(body|mouse)?(centroid|center|centre)", "thorax|body|torso")
FRONT = ("snout|nose|beak", "head|neck")
REAR = ("tail(base|start|root)", "abdomen|tail", "tail.*")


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
