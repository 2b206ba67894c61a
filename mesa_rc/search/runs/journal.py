"""Finished runs on disk, so that work survives Ctrl-C, a kill or a power cut."""

import hashlib
import json
import math
import os
import shutil
import sqlite3
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import pandas as pd

from mesa_rc.atomic import writable, write_atomically

FORMAT = 2
NAME = "_journal.sqlite"  # readers of a Parquet folder skip names that begin with _
EVALUATIONS = "evaluations.json"  # a worm's; in format 1 its folder has no journal
# Processors round differently, so on another kind a chaotic swarm scores as on another seed.
TOLERANCE_ELSEWHERE = 0.25


class Journal:
    """Plain values by key, and the files that are made from them.

    A key has one value, so no run can be counted twice.
    """

    def __init__(self, database: sqlite3.Connection, folder: Path) -> None:
        self._database, self.folder = database, folder

    def record[Key: int | str](self, results: Mapping[Key, object]) -> None:
        """Store all of these results, or none."""
        with self._database:
            pairs = ((key, json.dumps(value)) for key, value in results.items())
            self._database.executemany("REPLACE INTO runs VALUES (?, ?)", pairs)

    def __iter__(self) -> Iterator[tuple[Any, Any]]:
        """Stream keys and values, in the order of the keys."""
        for key, text in self._database.execute("SELECT key, value FROM runs ORDER BY key"):
            yield key, json.loads(text)

    def note_processor(self, kind: str | None) -> None:
        """Say on what kind of processor the runs will be from now on. None is any, in a cluster."""
        with self._database:
            self._database.execute("INSERT INTO processors VALUES (?)", [kind])

    def check_repeats(self, measure: str, stored: float, again: float | str) -> None:
        """Refuse to go on if a stored run now gives another result, or the error `again`.

        The settings cannot show all that a run depends on, such as a file that the model reads.
        """
        kinds = {kind for (kind,) in self._database.execute("SELECT kind FROM processors")}
        exact = len(kinds) == 1 and None not in kinds
        relative, absolute = (1e-6, 1e-12) if exact else (TOLERANCE_ELSEWHERE,) * 2
        if isinstance(again, str):
            now = f"fails with {again}"
        elif math.isclose(stored, again, rel_tol=relative, abs_tol=absolute):
            return
        else:
            now = f"has {again:.7g}"
        raise ValueError(
            f"{self.folder} holds a run with {measure} {stored:.7g}, which now {now}. Something "
            "that it depends on has changed, such as a file that the model reads or a package, or "
            "the model draws random numbers that its seed does not fix. Undo the change, or choose "
            "another folder (mesa_rc.read_runs reads that one's rows)"
        )

    @contextmanager
    def write(self, name: str) -> Iterator[BinaryIO]:
        """Open a file in the folder. It replaces only what this journal itself has written."""
        with write_atomically(self.folder / name) as file:
            yield file
            file.flush()
            self.check_own(name)
            with self._database:
                self._database.execute("INSERT INTO files VALUES (?)", [_checksum(Path(file.name))])

    def check_own(self, name: str) -> None:
        """Refuse a file that someone else has put in the folder, or has edited."""
        if (path := writable(self.folder / name)).exists():
            query = "SELECT 1 FROM files WHERE checksum = ?"
            if not self._database.execute(query, [_checksum(path)]).fetchone():
                raise _foreign(path)


@contextmanager
def open_journal(
    folder: str | os.PathLike[str] | None,
    settings: Mapping[str, object],
    outputs: Iterable[str] = (),
) -> Iterator[Journal]:
    """Take sole use of a folder's journal, which must be new or have the same settings.

    `outputs` names the files that will be written, so that a clash is found before the work.
    With no folder, the journal is in memory.
    """
    place = Path(folder or "")
    if folder is not None and not (place / NAME).exists():
        for name in outputs:
            if (place / name).exists():
                raise _foreign(place / name)
        place.mkdir(parents=True, exist_ok=True)
    with _connect(":memory:" if folder is None else place / NAME, place) as database:
        # One transaction, so that a refusal leaves the journal as it was.
        database.executescript(
            """
            PRAGMA locking_mode = EXCLUSIVE;
            PRAGMA journal_mode = WAL;
            PRAGMA synchronous = NORMAL;
            BEGIN EXCLUSIVE;
            CREATE TABLE IF NOT EXISTS settings (value);
            CREATE TABLE IF NOT EXISTS runs (key PRIMARY KEY, value);
            CREATE TABLE IF NOT EXISTS files (checksum);
            CREATE TABLE IF NOT EXISTS processors (kind);
            """
        )
        _claim(database, place, json.dumps({"format": FORMAT, **settings}))
        journal = Journal(database, place)
        for name in outputs:
            journal.check_own(name)
        database.commit()
        yield journal


def read_runs(folder: str | os.PathLike[str]) -> pd.DataFrame:
    """Read every finished run in the folder of a sweep, a worm or a tuning.

    It may be from any version of mesa-rc, and its process may have been killed. The folder is
    not changed.

    Parameters
    ----------
    folder : path
        What was given as `folder=` or `--out`.

    Returns
    -------
    DataFrame
        A row for each run, evaluation or trial, with its parameters and its measures.

    Examples
    --------
    >>> import tempfile, mesa_rc
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = mesa_rc.sweep("esn", {"n_units": [3, 6]}, task="stm1", seeds=1, folder=folder)
    ...     read_runs(folder)["n_units"].tolist()
    [3, 6]
    """
    folder = Path(folder)
    if (folder / NAME).is_file():
        # SQLite would write to the folder to recover what a kill left in its log.
        with tempfile.TemporaryDirectory() as copy:
            for path in folder.glob(f"{NAME}*"):
                shutil.copyfile(path, Path(copy, path.name))
            with _connect(Path(copy, NAME), folder) as database:
                _stored_settings(database, folder)
                rows = [row for _, row in Journal(database, folder)]
    elif (folder / EVALUATIONS).is_file():
        try:
            rows = json.loads((folder / EVALUATIONS).read_bytes())["evaluations"]
        except (ValueError, KeyError, TypeError):
            raise ValueError(f"{folder / EVALUATIONS} is not the record of a worm") from None
    else:
        raise ValueError(f"{folder} has no {NAME}, so it is not the folder of a sweep or search")
    if not all(isinstance(row, dict) for row in rows):
        raise ValueError(f"{folder} is not the folder of a sweep or search")
    return pd.DataFrame([_flat(row) for row in rows])


def _flat(row: dict[str, object]) -> dict[str, object]:
    point = row.get("point")
    return point | {k: v for k, v in row.items() if k != "point"} if type(point) is dict else row


@contextmanager
def _connect(file: Path | str, folder: Path) -> Iterator[sqlite3.Connection]:
    try:
        with closing(sqlite3.connect(file, timeout=0)) as database:
            yield database
    except sqlite3.Error as error:
        if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
            raise ValueError(f"{folder} is in use by a run that has not ended") from None
        raise ValueError(f"cannot use {folder / NAME}: {error}") from None


def _stored_settings(database: sqlite3.Connection, folder: Path) -> dict[str, object]:
    stored = database.execute("SELECT value FROM settings").fetchone()
    settings = json.loads(stored[0]) if stored else {}
    if settings.get("format", FORMAT) > FORMAT:
        raise ValueError(f"{folder} has format {settings['format']}; upgrade mesa-rc to read it")
    return settings


def _claim(database: sqlite3.Connection, folder: Path, settings: str) -> None:
    then, now = _stored_settings(database, folder), json.loads(settings)
    if not then:
        database.execute("INSERT INTO settings VALUES (?)", [settings])
        return
    # A digest changes along with much else, so it is the least telling difference.
    for name in sorted(now | then, key=lambda name: "digest" in name):
        if then.get(name) != now.get(name):
            raise ValueError(
                f"{folder} holds runs with other settings: {name} was {then.get(name)!r:.80} and "
                f"is now {now.get(name)!r:.80}; choose another folder "
                "(mesa_rc.read_runs reads that one's rows)"
            )


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _foreign(path: Path) -> ValueError:
    return ValueError(
        f"{path} was edited, or is not from this run, and would be replaced; "
        "move it, or choose another folder"
    )
