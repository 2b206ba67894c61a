"""Named arrays, as NumPy, MATLAB and HDF5 files hold them."""

import json
import math
import re
import zipfile
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import scipy.io

from mesa_rc.checks import Array, unknown
from mesa_rc.recordings.agents import MEASURES, Agents
from mesa_rc.recordings.reading.contents import Contents, check_size
from mesa_rc.recordings.reading.poses import from_poses
from mesa_rc.recordings.reading.roles import Choices, bare, check_pairs, has_role, read_measure

type Variables = dict[str, np.ndarray]

RATE_NAMES = ("fps", "framerate", "framespersecond")
MATLAB_NUMBERS = re.compile(rb"double|single|logical|u?int\d+")


def read_npy(path: Path) -> Variables:
    try:
        return {path.stem: np.array(np.lib.format.open_memmap(path, mode="r"))}
    except ValueError as error:
        if "Python objects" not in str(error):
            raise
        raise ValueError(
            "it holds pickled objects, and a pickle can run any code. Save a plain array; "
            "idtracker.ai writes the same trajectories as HDF5 and CSV"
        ) from None


def read_npz(path: Path) -> Variables:
    with zipfile.ZipFile(path) as archive:
        check_size(path.name, sum(entry.file_size for entry in archive.infolist()) // 8)
    with np.load(path, allow_pickle=False) as file:
        return {name: np.asarray(file[name]) for name in file}


def read_mat(path: Path) -> Variables:
    check_size(path.name, sum(math.prod(shape) for _, shape, _ in scipy.io.whosmat(path)))

    def members(name: str, value: object) -> Iterator[tuple[str, np.ndarray]]:
        if isinstance(value, np.ndarray) and value.dtype.names and value.size == 1:  # a struct
            for field in value.dtype.names:
                yield from members(f"{name}/{field}", value[field].item())
        else:
            yield name, np.asarray(value)

    return dict(pair for item in scipy.io.loadmat(path).items() for pair in members(*item))


def from_variables(variables: Mapping[str, object], choices: Choices) -> Contents:
    """Find the one recording among some arrays. Vectors of its length are columns beside it.

    It is an array (frames, agents, 2 or 3), or arrays (frames, agents) named x, y and so on, or
    an array (frames, sensors), or else the vectors alone.
    """
    arrays = {n: a for n, v in variables.items() if (a := np.asarray(v)).dtype.kind in "biuf"}
    rates = [a.item() for n, a in arrays.items() if a.size == 1 and bare(_own(n)) in RATE_NAMES]
    rate = next((float(r) for r in rates if 0 < r < math.inf), None)  # 0 or NaN if unknown
    vectors = {n: a.ravel() for n, a in arrays.items() if a.size > 1 and a.size in a.shape}
    matrices = {n: a for n, a in arrays.items() if a.ndim == 2 and min(a.shape) > 1}
    measured = {m: n for m in MEASURES for n in matrices if has_role(_own(n), m)}
    paths = [n for n, a in arrays.items() if a.ndim == 3 and a.shape[2] in (2, 3) and a.size]
    if (wanted := choices.variable) and wanted not in (*paths, *matrices):
        raise unknown("variable", wanted, [*paths, *matrices])
    # TRex saves a vector for each measure, and small matrices of settings.
    alone = not paths and (measured or any(has_role(_own(name), "x") for name in vectors))
    candidates = [wanted] if wanted else [] if alone else paths or list(matrices)
    if len(candidates) > 1:
        raise ValueError(
            f"it holds several recordings: {_listed(arrays, candidates)}. Choose one (--variable)"
        )
    agents, columns = None, {}
    if candidates and (chosen := _as_recorded(candidates[0], arrays[candidates[0]])).ndim == 3:
        agents = Agents.in_columns(dict(zip("xyz", np.moveaxis(chosen, 2, 0), strict=False)))
        n_frames = len(chosen)
    elif candidates:
        columns, n_frames = {f"column {k + 1}": c for k, c in enumerate(chosen.T)}, len(chosen)
    elif measured and len({arrays[name].shape for name in measured.values()}) == 1:
        check_pairs(measured)
        agents = Agents.in_columns(
            {m: _read_measures(arrays[n], _own(n), m, choices.degrees) for m, n in measured.items()}
        )
        n_frames = len(agents)
    elif vectors and not measured:
        n_frames = max(Counter(map(len, vectors.values())).items(), key=lambda p: p[::-1])[0]
    else:
        raise ValueError(
            "expected numbers of shape (frames, agents, 2 or 3) or (frames, sensors), and found "
            f"{_listed(arrays, list(arrays)) or 'none'}"
        )
    sensors = tuple(columns)
    for name, vector in vectors.items():
        if len(vector) == n_frames:
            columns[name if _own(name) in columns else _own(name)] = vector
        elif has_role(_own(name), "input", "frame", "time", "trial"):
            raise ValueError(
                f"{name!r} has {len(vector):,} values for {n_frames:,} frames; the frames must "
                "run along the first axis of the recording"
            )
    table = pd.DataFrame(columns, index=range(n_frames))
    return Contents(table, agents, rate, sensors)


def _as_recorded(name: str, array: np.ndarray) -> np.ndarray:
    """The path of a single agent has often lost its axis of agents."""
    is_path = re.fullmatch("trajector(y|ies)|tracks?|xyz?", bare(_own(name)))
    return array[:, None] if is_path and array.shape[1:] in [(2,), (3,)] else array


def _read_measures(array: np.ndarray, name: str, measure: str, degrees: bool | None) -> Array:
    """Read each agent's values as a table's column of that name would be read."""
    return np.column_stack(
        [read_measure(pd.Series(c, name=name), measure, degrees) for c in array.T]
    )


def _own(name: str) -> str:
    """A variable's name without the groups that it is in."""
    return name.rpartition("/")[2]


def _listed(arrays: Variables, names: list[str]) -> str:
    return ", ".join(f"{name} {arrays[name].shape}" for name in names[:20])


def read_hdf5(path: Path, choices: Choices) -> Contents:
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
    found = {n: d for n in names if _holds_numbers(d := file[n])}
    check_size(Path(file.filename).name, sum(dataset.size or 0 for dataset in found.values()))
    return found


def _holds_numbers(item: h5py.Dataset | h5py.Group) -> bool:
    """MATLAB keeps text and the shape of `[]` as integers, and the contents of cells in #refs#."""
    if not isinstance(item, h5py.Dataset) or item.dtype.kind not in "biuf":
        return False
    numeric = MATLAB_NUMBERS.fullmatch(np.bytes_(item.attrs.get("MATLAB_class", "double")))
    return bool(numeric) and not ("MATLAB_empty" in item.attrs or item.name.startswith("/#"))


def _sleap(file: h5py.File, min_likelihood: float) -> Contents:
    """Newer files name the axes of each array. Older ones may say that theirs are reversed."""

    def arranged(name: str, *usual: str) -> Array:
        axes = list(usual if file.attrs.get("transpose", True) else usual[::-1])
        axes = json.loads(file[name].attrs["dims"]) if "dims" in file[name].attrs else axes
        wanted = [axis for axis in ("frame", "track", "node", "xy") if axis in usual]
        return file[name][()].transpose([axes.index(axis) for axis in wanted])

    points = arranged("tracks", "track", "xy", "node", "frame")
    scores = arranged("point_scores", "track", "node", "frame") if "point_scores" in file else None
    names, parts = ([n.decode() for n in file.get(k, [])] for k in ("track_names", "node_names"))
    if points.shape[2:] not in [(len(parts), 2), (len(parts), 3)]:
        raise ValueError("its tracks are not (animals, 2, parts, frames), as SLEAP's usually are")
    agents = Agents.in_columns(from_poses(points, scores, parts, min_likelihood), names)
    return Contents(pd.DataFrame(index=range(len(points))), agents)
