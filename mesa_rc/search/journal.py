"""A search's evaluations on disk, so that it can resume without repeating one."""

import json
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from mesa_rc.atomic import write_atomically
from mesa_rc.search.result import Evaluation

FORMAT = 1


class Journal:
    """A JSON file of the evaluations of one search, which it refuses to share with another.

    `search` holds, as plain values, everything that tells this search from others.
    """

    def __init__(self, path: Path, search: Mapping[str, Any]) -> None:
        self.path = path
        self.search = json.loads(json.dumps(search))
        stored = self._read() if path.exists() else []
        self._by_point = {frozenset(e.point.items()): e for e in stored}

    @property
    def evaluations(self) -> list[Evaluation]:
        return list(self._by_point.values())

    def add(self, evaluation: Evaluation) -> bool:
        """Store an evaluation or its confirmation. False means that it was stored already."""
        key = frozenset(evaluation.point.items())
        old = self._by_point.get(key)
        if old and (old.confirmed_error is not None or evaluation.confirmed_error is None):
            return False
        self._by_point[key] = evaluation
        rows = [asdict(e) for e in self.evaluations]
        stored = {"format": FORMAT, "search": self.search, "evaluations": rows}
        with write_atomically(self.path) as file:
            file.write(json.dumps(stored, indent=1).encode())
        return True

    def _read(self) -> list[Evaluation]:
        try:
            stored = json.loads(self.path.read_bytes())
            version = stored["format"]
            if version == FORMAT:
                search = dict(stored["search"])
                evaluations = [Evaluation(**row) for row in stored["evaluations"]]
        except (ValueError, KeyError, TypeError):
            raise ValueError(f"{self.path} is not the record of a worm search") from None
        if version != FORMAT:
            raise ValueError(f"{self.path} has format {version!r}; upgrade mesa-rc to read it")
        if differing := [k for k in search | self.search if search.get(k) != self.search.get(k)]:
            raise ValueError(
                f"{self.path} records another search (it differs in {', '.join(differing)}); "
                "choose another folder"
            )
        return evaluations
