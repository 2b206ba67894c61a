"""HDF5 files: SLEAP's, idtracker.ai's, MATLAB's from version 7.3, and plain arrays."""

from pathlib import Path

import h5py
import pandas as pd

from mesa_rc.recordings.agents import Agents
from mesa_rc.recordings.formats.arrays import from_variables
from mesa_rc.recordings.formats.contents import Contents, check_size
from mesa_rc.recordings.formats.poses import from_poses
from mesa_rc.recordings.roles import Choices


def read(path: Path, choices: Choices) -> Contents:
    with h5py.File(path, "r") as file:
        if "frames" in file and "instances" in file:
            raise ValueError("it is a SLEAP project; export it as an analysis HDF5 or CSV file")
        if any("pandas_type" in getattr(group, "attrs", ()) for group in file.values()):
            raise ValueError(
                "pandas wrote it, and pickled its column names; a pickle can run any code. Export "
                "it as CSV (in DeepLabCut, with analyze_videos_converth5_to_csv)"
            )
        if "position" in file and "space" in file:
            raise ValueError(
                "it is a dataset of `movement`; pass xarray.open_dataset(FILE) in Python"
            )
        datasets = _numeric_datasets(file)
        if "tracks" in datasets and "node_names" in file:
            return _sleap(file, choices.min_likelihood)
        # MATLAB stores its axes in the reverse order.
        variables = {
            n: d[()].T if "MATLAB_class" in d.attrs else d[()] for n, d in datasets.items()
        }
        # idtracker.ai keeps its rate in an attribute.
        rate = {n: float(file.attrs[n]) for n in ("frames_per_second", "fps") if n in file.attrs}
        return from_variables(variables | rate, choices)


def _numeric_datasets(file: h5py.File) -> dict[str, h5py.Dataset]:
    names: list[str] = []
    file.visit(names.append)
    found = {
        n: d for n in names if isinstance(d := file[n], h5py.Dataset) and d.dtype.kind in "biuf"
    }
    check_size(Path(file.filename).name, sum(dataset.size or 0 for dataset in found.values()))
    return found


def _sleap(file: h5py.File, min_likelihood: float) -> Contents:
    """Its tracks are (animals, 2, parts, frames), and its scores (animals, parts, frames)."""
    points = file["tracks"][()].transpose(3, 0, 2, 1)
    scores = file["point_scores"][()].transpose(2, 0, 1) if "point_scores" in file else None
    names, parts = ([n.decode() for n in file.get(k, [])] for k in ("track_names", "node_names"))
    if points.shape[2:] not in [(len(parts), 2), (len(parts), 3)]:
        raise ValueError("its tracks are not (animals, 2, parts, frames), as SLEAP's usually are")
    agents = Agents.in_columns(from_poses(points, scores, parts, min_likelihood), names)
    return Contents(pd.DataFrame(index=range(len(points))), agents)
