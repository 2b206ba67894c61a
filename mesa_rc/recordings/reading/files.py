"""Open a file, a table or an array, whatever its format."""

import os
import re
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.io.matlab import MatReadError

from mesa_rc.recordings.reading import arrays, deeplabcut
from mesa_rc.recordings.reading.clock import UNITS
from mesa_rc.recordings.reading.contents import Contents
from mesa_rc.recordings.reading.poses import from_dataset
from mesa_rc.recordings.reading.roles import Choices, has_role, without_unit
from mesa_rc.tables.reading import DAMAGE, MAX_BYTES, as_table, read_with_header

#: A path, a DataFrame, an array, or a dataset of `movement`.
type Source = str | os.PathLike[str] | pd.DataFrame | ArrayLike

TOP_LINES = 30  # in which a text file shows its format
_BINARY = {".npy": arrays.read_npy, ".npz": arrays.read_npz, ".mat": arrays.read_mat}


def read_contents(source: Source, choices: Choices) -> Contents:
    """Open any source."""
    if isinstance(source, str | os.PathLike):
        return _read_file(Path(source), choices)
    if isinstance(source, pd.DataFrame):
        if source.empty:
            raise ValueError("the table has no rows")
        if source.columns.nlevels > 1:
            return deeplabcut.from_frame(source, choices.min_likelihood)
        return Contents(as_table(source))
    if "space" in getattr(source, "dims", ()) and hasattr(source, "to_dataset"):
        source = source.to_dataset(name="position")  # its axes go by name, and not by order
    if hasattr(source, "data_vars"):
        return from_dataset(source, choices.min_likelihood)
    array = np.ma.filled(source.astype(float), np.nan) if np.ma.isMA(source) else source
    return arrays.from_variables({"the array": array}, choices._replace(variable=None))


def _read_file(path: Path, choices: Choices) -> Contents:
    if not path.is_file():
        raise ValueError(f"there is no file {path}")
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"{path} is larger than the limit of {MAX_BYTES:,} bytes")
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
        if header := deeplabcut.header_of(top):
            return deeplabcut.read(path, header, choices)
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
