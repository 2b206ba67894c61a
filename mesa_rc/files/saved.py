"""Saved models: a zip of `model.json` and NumPy arrays. docs/saving.md has the format."""

import io
import json
import os
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np

import mesa_rc
from mesa_rc.atomic import MODEL_FILE, write_atomically
from mesa_rc.checks import require_memory
from mesa_rc.files.encoding import Arrays, WrongClass, decode, encode, is_model
from mesa_rc.reservoirs.registry import is_swarm

FORMAT = 2
MANIFEST = "model.json"
_ZIP_FAULTS = zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OSError
_CONTENT_FAULTS = LookupError, TypeError, AttributeError, ArithmeticError, MemoryError


def save(model: object, path: str | os.PathLike[str]) -> None:
    """Write a model, with its present state, to a file that `load` reads.

    Parameters
    ----------
    model : reservoir, estimator, forecaster or readout
        It may hold swarms of your own, but no other code of yours.
    path : str or Path
        An earlier model there is replaced, and a file of another kind is refused.

    Examples
    --------
    >>> from mesa_rc import make_reservoir
    >>> save(make_reservoir("esn", n_units=5, rng=0), "network.mrc")
    """
    if not is_model(model):
        raise ValueError(
            f"cannot save a {type(model).__name__}: save(model, path) takes mesa-rc's own "
            "reservoirs, estimators, forecasters and readouts"
        )
    arrays: Arrays = {}
    manifest = {
        "mesa-rc": mesa_rc.__version__,
        "format": FORMAT,
        "model": encode(model, arrays),
    }
    with write_atomically(path, MODEL_FILE) as file, zipfile.ZipFile(file, "w") as archive:
        with archive.open(_member(MANIFEST), "w") as member:
            member.write(json.dumps(manifest, indent=1, allow_nan=False).encode())
        for name, array in arrays.items():
            with archive.open(_member(name), "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)


def load(path: str | os.PathLike[str], *swarms: type) -> Any:
    """Read what `save` wrote, in this or any earlier version. No code is run from the file.

    Parameters
    ----------
    path : str or Path
    *swarms : subclasses of SwarmModel
        The class of each swarm of your own that the model holds.

    Returns
    -------
    reservoir, estimator, forecaster or readout
        The model, which goes on from the state in which it was saved.

    Examples
    --------
    >>> from mesa_rc import make_reservoir
    >>> save(make_reservoir("esn", n_units=5, rng=0), "network.mrc")
    >>> load("network.mrc")
    make_reservoir('esn', n_units=5, rng=0)
    """
    if not all(map(is_swarm, swarms)):
        raise ValueError(
            "after the path, load takes the classes of your swarms: SwarmModel's subclasses"
        )
    members = _members(Path(path))
    try:
        manifest = json.loads(members.pop(MANIFEST))
        writer, version, node = manifest["mesa-rc"], manifest["format"], manifest.get("model")
        newer = version > FORMAT
    except (ValueError, KeyError, TypeError, RecursionError):
        raise ValueError(f"{path} is not a model saved by mesa-rc") from None
    if newer:
        raise ValueError(
            f"{path} has format {version}, from mesa-rc {writer}; this is mesa-rc "
            f"{mesa_rc.__version__}, which reads up to format {FORMAT}: upgrade it"
        )
    try:
        arrays = {
            name: np.lib.format.read_array(io.BytesIO(members.pop(name)), allow_pickle=False)
            for name in list(members)
            if name.startswith("arrays/") and name.endswith(".npy")
        }
        model = decode(node, arrays, swarms)
        if not is_model(model):
            raise ValueError("it holds no model")
    except WrongClass as error:
        raise ValueError(f"{path} {error}") from None
    except (ValueError, RecursionError, *_CONTENT_FAULTS) as error:
        cause = error if isinstance(error, ValueError) else repr(error)
        raise ValueError(
            f"{path} (from mesa-rc {writer}) is damaged, or needs a newer mesa-rc: {cause}"
        ) from None
    return model


def _member(name: str) -> zipfile.ZipInfo:
    """An entry without a date, so that one model always gives the same bytes."""
    info = zipfile.ZipInfo(name)
    info.compress_type = zipfile.ZIP_DEFLATED
    return info


def _members(path: Path) -> dict[str, bytes]:
    """Read every entry, against its checksum."""
    with path.open("rb") as file:
        start = file.read(4)
        if not b"PK\x03\x04".startswith(start):
            raise ValueError(f"{path} is not a model saved by mesa-rc")
        try:
            with zipfile.ZipFile(file) as archive:
                entries = archive.infolist() if MANIFEST in archive.namelist() else []
                require_memory(2 * sum(entry.file_size for entry in entries), str(path))
                return {entry.filename: archive.read(entry) for entry in entries}
        except (*_ZIP_FAULTS, UnicodeError):
            raise ValueError(f"{path} is cut off or damaged; save or copy it again") from None
