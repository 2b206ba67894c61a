"""Finished runs on disk, so that work survives Ctrl-C, a kill or a power cut."""

import json
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

FORMAT = 1
NAME = "_journal.sqlite"  # readers of a Parquet folder skip names that begin with _


class Journal:
    """Plain values by key. A key has one value, so no run can be counted twice."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    def record(self, results: Mapping[Any, Any]) -> None:
        """Store all of these results, or none."""
        with self._database:
            pairs = ((key, json.dumps(value)) for key, value in results.items())
            self._database.executemany("REPLACE INTO runs VALUES (?, ?)", pairs)

    def __iter__(self) -> Iterator[tuple[Any, Any]]:
        """Stream keys and values, in the order of the keys."""
        for key, text in self._database.execute("SELECT key, value FROM runs ORDER BY key"):
            yield key, json.loads(text)


@contextmanager
def open_journal(folder: Path, settings: Mapping[str, Any]) -> Iterator[Journal]:
    """Take sole use of a folder's journal, which must be new or have the same settings."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with closing(sqlite3.connect(folder / NAME, timeout=0)) as database:
            database.executescript(
                """
                PRAGMA locking_mode = EXCLUSIVE;
                PRAGMA journal_mode = WAL;
                PRAGMA synchronous = NORMAL;
                BEGIN EXCLUSIVE;
                CREATE TABLE IF NOT EXISTS settings (value);
                CREATE TABLE IF NOT EXISTS runs (key PRIMARY KEY, value);
                COMMIT;
                """
            )
            _claim(database, folder, json.dumps({"format": FORMAT, **settings}))
            yield Journal(database)
    except sqlite3.Error as error:
        if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
            raise ValueError(f"{folder} is in use by a run that has not ended") from None
        raise ValueError(f"cannot use {folder / NAME}: {error}") from None


def _claim(database: sqlite3.Connection, folder: Path, settings: str) -> None:
    stored = database.execute("SELECT value FROM settings").fetchone()
    if stored is None:
        with database:
            database.execute("INSERT INTO settings VALUES (?)", [settings])
        return
    then, now = json.loads(stored[0]), json.loads(settings)
    for name in now | then:
        if then.get(name) != now.get(name):
            raise ValueError(
                f"{folder} holds runs with other settings: {name} was {then.get(name)!r:.80} and "
                f"is now {now.get(name)!r:.80}; choose another folder, or delete that one"
            )
