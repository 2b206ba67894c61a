"""How sweeps and tunings carry out their runs: on workers, with each row stored as it comes."""

from collections.abc import Callable, Generator, Iterable, Mapping
from dataclasses import dataclass
from typing import cast

from mesa_rc.search.runs.journal import Journal
from mesa_rc.search.runs.scorer import Progress, Row, Run, Scorer, as_row, plain
from mesa_rc.search.runs.workers import Workers


@dataclass
class RunQueue:
    """Scores `total` runs, of which `done` are finished. With no journal, nothing is stored."""

    workers: Workers
    journal: Journal | None
    check_files: Callable[[], None]  # from `Scorer.guard_files`
    progress: Progress
    total: int
    done: int = 0

    def __post_init__(self) -> None:
        if self.journal:
            self.journal.note_processor(self.workers.processor)

    def advance(self, n_runs: int) -> None:
        """Count so many more runs as finished."""
        self.done += n_runs
        if self.progress:
            self.progress(self.done, self.total)

    def check_stored(self, scorer: Scorer, point: Mapping[str, object], row: Row) -> None:
        """Before a resumption, run the journal's best `row` again. See `Journal.check_repeats`."""
        if self.journal and "score" in row and not row.get("error"):
            [(_, outcome)] = self.workers.map(scorer, [Run("again", point, cast(int, row["seed"]))])
            again = as_row(outcome)
            now = again.get("error") or again["score"]
            self.journal.check_repeats("score", cast(float, row["score"]), cast(float | str, now))

    def carry_out(self, scorer: Scorer, runs: Iterable[Run], common: Row) -> Generator[Row]:
        """Yield a row for each run, in order: `common` columns, its point, seed and measures."""
        for run, outcome in self.workers.map(scorer, runs):
            self.check_files()
            point = {name: plain(value) for name, value in run.point.items()}
            row = {**common, **run.labels, **point, "seed": run.seed, **as_row(outcome)}
            if self.journal:
                self.journal.record({run.key: row})
            self.advance(1)
            yield row
