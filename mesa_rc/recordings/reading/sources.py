"""`read_recording`: from files, tables or arrays, whatever their format, to a `Recording`."""

import itertools
import math
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.io.matlab import MatReadError

from mesa_rc.checks import as_signal
from mesa_rc.recordings.reading import arrays, poses
from mesa_rc.recordings.reading.assembly import assemble
from mesa_rc.recordings.reading.clock import UNITS
from mesa_rc.recordings.reading.contents import Contents
from mesa_rc.recordings.reading.layouts import holds_several
from mesa_rc.recordings.reading.roles import Choices, has_role, without_unit
from mesa_rc.recordings.recording import Recording
from mesa_rc.tables.reading import DAMAGE, as_table, read_with_header, require_file

type Names = str | Sequence[str] | None

MIN_LIKELIHOOD = 0.5

#: A path, a DataFrame, an array, or a dataset of `movement`.
type Source = str | os.PathLike[str] | pd.DataFrame | ArrayLike

TOP_LINES = 30  # in which a text file shows its format
_BINARY = {".npy": arrays.read_npy, ".npz": arrays.read_npz, ".mat": arrays.read_mat}


def read_recording(
    source: Source | Sequence[Source],
    *,
    inputs: Names | ArrayLike = None,
    targets: Names | ArrayLike = None,
    sensors: Names = None,
    columns: Mapping[str, str] | None = None,
    log: Source | Sequence[Source] | None = None,
    trials: bool = False,
    frame_rate: float | None = None,
    variable: str | None = None,
    min_likelihood: float = MIN_LIKELIHOOD,
    degrees: bool | None = None,
    day_first: bool | None = None,
    decimal: str | None = None,
) -> Recording:
    """Read tracked agents or sensor readings, with the input that drove them.

    Parameters
    ----------
    source : path, DataFrame, ndarray, `movement` dataset, or a list of these
        A table or a tracker's own file; or an array (frames, agents, 2 or 3) or (frames, sensors).
        A list has one for each animal, or with `trials` one for each trial.
    inputs, targets : str, list of str, or array of shape (frames,) or (frames, K), optional
        Their columns, or their values in the order of time. By default the input is the column
        named input, u or stimulus. A recording without one can be looked at, but not scored.
    sensors : str or list of str, optional
        By default, in a table without agents, all other columns of numbers but counters. A name
        may have a `*`, which stands for any text.
    columns : dict, optional
        The columns for time, trial, id, part, visible, x, y, z, longitude, latitude, vx, vy, vz or
        heading, where their names are unusual. An empty name says that there is no such column.
        Where each agent has columns of its own, `*` stands for its name: `{"x": "*_x", ...}`.
    log : path or DataFrame, optional
        A second table with times, which holds the inputs and perhaps the targets. Each frame
        takes the latest input at or before its time. With `trials`, it may be a list.
    trials : bool
        Whether the sources are repeated trials.
    frame_rate : float, optional
        Frames a second, where the source does not say.
    variable : str, optional
        The array to take from a file that holds several.
    min_likelihood : float
        A body part that a pose tracker is less sure of is absent.
    degrees : bool, optional
        Whether headings are in degrees, where they exceed 2π and the name does not say.
    day_first, decimal : optional
        As for `read_series`.

    Examples
    --------
    >>> read_recording(np.zeros((90, 8, 2)), inputs=np.arange(90), frame_rate=30)
    90 frames of 8 agents (x, y; 8.0 seen in a mean frame), at 30 a second, driven by input
    """
    if frame_rate is not None and not 0 < frame_rate < math.inf:
        raise ValueError(f"the frame rate must be a number above 0, not {frame_rate}")
    sources, logs = _as_list(source), [] if log is None else _as_list(log)
    if not sources or len(logs) not in (0, 1, len(sources) if trials else 1):
        raise ValueError("give a recording and one log, or a log for each of its trials (--trials)")
    choices = Choices(
        inputs=(_names(inputs) or None) if _are_names(inputs) else [],
        targets=_names(targets),
        sensors=_names(sensors),
        columns=columns or {},
        variable=variable,
        min_likelihood=min_likelihood,
        degrees=degrees,
        day_first=day_first,
        decimal=decimal,
    )
    contents = [read_contents(one, choices) for one in sources]
    for_log = choices._replace(variable=None)
    tables = [read_contents(one, for_log).table.dropna(how="all") for one in logs] or [None]
    if len(contents) > 1 and not trials:
        contents = [_of_animals(contents, sources)]
        choices = choices._replace(columns={**choices.columns, "id": "animal"})
    runs = [
        assemble(one._replace(frame_rate=frame_rate or one.frame_rate), table, choices)
        for one, table in zip(contents, itertools.cycle(tables))
    ]
    recording = runs[0] if len(runs) == 1 else Recording.of_trials(runs)
    given = {"inputs": inputs, "targets": targets}
    values = {k: _values(v, k[:-1], recording) for k, v in given.items() if not _are_names(v)}
    return replace(recording, **values)


def _as_list(source: Source | Sequence[Source]) -> list[Source]:
    """Nested lists of numbers are one array."""
    if isinstance(source, list | tuple) and not any(isinstance(s, list) for s in source):
        return list(source)
    return [source]


def _are_names(given: object) -> bool:
    listed = isinstance(given, list | tuple | pd.Index) and all(isinstance(n, str) for n in given)
    return listed or isinstance(given, str | None)


def _names(given: Names | ArrayLike) -> list[str]:
    """The columns that are named. Where values were given, there are none."""
    if given is None or not _are_names(given):
        return []
    return list(dict.fromkeys(map(str, np.ravel(given))))


def _values(given: Names | ArrayLike, role: str, recording: Recording) -> pd.DataFrame:
    table = pd.DataFrame(given)
    as_signal(table.fillna(0) if role == "target" else table, f"the {role}")
    if len(table) != len(recording):
        raise ValueError(f"the {role} has {len(table):,} rows, for {len(recording):,} frames")
    numbered = [role] if table.shape[1] == 1 else [f"{role} {k + 1}" for k in range(table.shape[1])]
    names = [own if isinstance(own, str) else n for own, n in zip(table, numbered, strict=True)]
    return pd.DataFrame(table.to_numpy(float), recording.inputs.index, names)


def _of_animals(contents: list[Contents], sources: list[Source]) -> Contents:
    """Make one long table of a file for each animal."""
    names = [Path(s).stem if isinstance(s, str | os.PathLike) else "" for s in sources]
    if len(set(names)) < len(names):
        names = [f"{name} {k + 1}".strip() for k, name in enumerate(names)]
    tables = {}
    for name, (table, agents, *_) in zip(names, contents, strict=True):
        if holds_several(table) if agents is None else agents.width > 1:
            raise ValueError(f"{name} holds several animals; if it is a trial, say so (--trials)")
        if agents is not None:
            table = table.assign(**{m: values[:, 0] for m, values in agents.measures.items()})
            if not any(has_role(column, "frame", "time") for column in table):
                table = table.reset_index(names="frame")
        tables[name] = table.assign(animal=name)
    # A message then names a cell by its file and row.
    return Contents(pd.concat(tables), frame_rate=contents[0].frame_rate, units=contents[0].units)


def read_contents(source: Source, choices: Choices) -> Contents:
    """Open any source."""
    if isinstance(source, str | os.PathLike):
        return _read_file(Path(source), choices)
    if isinstance(source, pd.DataFrame):
        if source.empty:
            raise ValueError("the table has no rows")
        if source.columns.nlevels > 1:
            return poses.from_deeplabcut(source, choices.min_likelihood)
        return Contents(as_table(source))
    if "space" in getattr(source, "dims", ()) and hasattr(source, "to_dataset"):
        source = source.to_dataset(name="position")  # its axes go by name, and not by order
    if hasattr(source, "data_vars"):
        return poses.from_dataset(source, choices.min_likelihood)
    array = np.ma.filled(source.astype(float), np.nan) if np.ma.isMA(source) else source
    return arrays.from_variables({"the array": array}, choices._replace(variable=None))


def _read_file(path: Path, choices: Choices) -> Contents:
    require_file(path)
    suffix = path.suffix.lower()
    if suffix in (".pkl", ".pickle"):
        raise ValueError(f"{path} is a pickle, which can run any code; export it as CSV or HDF5")
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        top = "".join(file.readline(10**6) for _ in range(TOP_LINES))
    try:
        if suffix in (".h5", ".hdf5", ".slp") or h5py.is_hdf5(path):
            return arrays.read_hdf5(path, choices)
        if suffix in _BINARY:
            return arrays.from_variables(_BINARY[suffix](path), choices)
        if header := poses.deeplabcut_header(top):
            return poses.read_deeplabcut(path, header, choices)
    except (*DAMAGE, EOFError, MatReadError) as error:
        raise ValueError(f"cannot read {path}: {error}") from error
    # Pedestrian trajectories state their rate in a comment.
    rate = re.search(r"(?im)^#\s*frame ?rate\W+(\d+\.?\d*)", top)
    return _read_table(path, choices)._replace(frame_rate=float(rate[1]) if rate else None)


def _read_table(path: Path, choices: Choices) -> Contents:
    table, header = read_with_header(path, choices.decimal, choices.is_label)
    # Even an empty column of identities tells that the rest of a row is one animal.
    table[[name for name in header.names if name not in table and has_role(name, "id")]] = None
    # From here on, a time's unit is part of its name.
    timed = {
        name: f"{name} ({unit})"
        for name, unit in header.units.items()
        if re.fullmatch("|".join(UNITS), unit.lower()) and name == without_unit(name)
        if has_role(name, "time") or name.casefold() == choices.columns.get("time", "").casefold()
    }
    return Contents(table.rename(columns=timed), units=header.units)
