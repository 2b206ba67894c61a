"""DeepLabCut's tables, whose columns are named by scorer, individual, body part and coordinate."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from mesa_rc.checks import Array
from mesa_rc.recordings.formats.contents import Contents
from mesa_rc.recordings.formats.poses import from_poses

START = re.compile(rb'(?:\xef\xbb\xbf)?"?scorer"?([,;\t])')


def read(path: Path, top: bytes, decimal: str | None, min_likelihood: float) -> Contents:
    """Read a CSV file that begins with the bytes `top`, which match `START`."""
    (separator,) = START.findall(top, endpos=16)
    levels = pd.read_csv(path, sep=separator.decode(), header=None, usecols=[0], nrows=4)[0]
    frame = pd.read_csv(
        path,
        sep=separator.decode(),
        decimal=decimal or ".",
        header=list(range(3 + levels.eq("individuals").any())),
        index_col=0,
    )
    return from_frame(frame.dropna(how="all") if frame.index.hasnans else frame, min_likelihood)


def from_frame(frame: pd.DataFrame, min_likelihood: float) -> Contents:
    labels = frame.columns.to_frame(index=False)
    if not {"bodyparts", "coords"} <= set(labels) or frame.index.dtype.kind not in "iuf":
        raise ValueError(
            "expected DeepLabCut's tracks: headers of bodyparts and coords, above numbered frames"
        )
    if "individuals" not in labels:
        labels["individuals"] = "0"
    labels = labels[labels["individuals"] != "single"]  # its name for landmarks of the arena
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
    return Contents(pd.DataFrame({"frame": frame.index}), agents)
