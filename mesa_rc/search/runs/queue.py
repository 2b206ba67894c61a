"""How sweeps and tunings carry out their runs: on workers, with each row stored as it comes."""

from collections.abc import Callable, Generator, Iterable
from dataclasses import dataclass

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

    def advance(self, n_runs: int) -> None:
        """Count so many more runs as finished."""
        self.done += n_runs
        if self.progress:
            self.progress(self.done, self.total)

    def carry_out(
        self, scorer: Scorer, runs: Iterable[Run], common: Row, ahead: int | None = None
    ) -> Generator[Row]:
        """Yield a row for each run, in order: the `common` columns, its point, seed and measures.

        `ahead` is that of `Workers.map`.
        """
        for run, outcome in self.workers.map(scorer, runs, ahead):
            self.check_files()
            point = {name: plain(value) for name, value in run.point.items()}
            row = common | point | {"seed": run.seed} | as_row(outcome)
            if self.journal:
                self.journal.record({run.key: row})
            self.advance(1)
            yield row
