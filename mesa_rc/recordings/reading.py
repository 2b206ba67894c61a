"""`read_recording`: from files, tables or arrays to a `Recording`."""

import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from mesa_rc.checks import as_signal
from mesa_rc.recordings.assembly import Choices, assemble
from mesa_rc.recordings.formats import Source, read_contents
from mesa_rc.recordings.formats.contents import Contents
from mesa_rc.recordings.recording import Recording
from mesa_rc.recordings.roles import has_role

type Names = str | Sequence[str] | None

MIN_LIKELIHOOD = 0.5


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
        Their columns, or their values. By default the input is the column named input, u or
        stimulus. A recording without one can be looked at, but not scored.
    sensors : str or list of str, optional
        By default, in a table without agents, all other columns of numbers but counters.
    columns : dict, optional
        The columns for time, trial, id, x, y, z, longitude, latitude, vx, vy, vz or heading,
        where their names are unusual. An empty name says that there is no such column.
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
        _names(inputs),
        _names(targets),
        _names(sensors),
        columns or {},
        min_likelihood,
        degrees,
        day_first,
    )

    def is_label(name: str) -> bool:
        given = [choices.columns.get(role, "").casefold() for role in ("id", "trial")]
        return name.casefold() in given or has_role(name, "id", "trial")

    def opened(one: Source, variable: str | None = None) -> Contents:
        return read_contents(
            one, text=is_label, decimal=decimal, variable=variable, min_likelihood=min_likelihood
        )

    contents = [opened(one, variable) for one in sources]
    if len(contents) > 1 and not trials:
        contents, choices = [_of_animals(contents, sources)], choices.with_column("id", "animal")
    tables = [opened(one).table.dropna(how="all") for one in logs] or [None]
    runs = [
        assemble(one._replace(frame_rate=frame_rate or one.frame_rate), table, choices)
        for one, table in zip(contents, tables * len(contents), strict=False)
    ]
    recording = runs[0] if len(runs) == 1 else Recording.of_trials(runs)
    given = {"inputs": inputs, "targets": targets}
    values = {k: _values(v, k[:-1], recording) for k, v in given.items() if not _are_names(v)}
    return replace(recording, **values)


def _as_list(source: Source) -> list[Source]:
    """Nested lists of numbers are one array."""
    several = isinstance(source, list | tuple) and not any(isinstance(s, list) for s in source)
    return list(source) if several else [source]


def _are_names(given: object) -> bool:
    listed = isinstance(given, list | tuple | pd.Index) and all(isinstance(n, str) for n in given)
    return listed or isinstance(given, str | None)


def _names(given: Names | ArrayLike) -> list[str] | None:
    """None asks for the default, and an empty list for no column, since values were given."""
    if not _are_names(given):
        return []
    return list(dict.fromkeys(map(str, np.ravel([] if given is None else given)))) or None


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
        if agents is not None:
            if agents.width > 1:
                raise ValueError(
                    f"{name} holds several animals; if it is a trial, say so (--trials)"
                )
            table = table.assign(**{m: values[:, 0] for m, values in agents.measures.items()})
            table = (
                table
                if any(has_role(c, "frame", "time") for c in table)
                else table.reset_index(names="frame")
            )
        tables[name] = table.assign(animal=name)
    # A message then names a cell by its file and row.
    return Contents(pd.concat(tables), frame_rate=contents[0].frame_rate)
