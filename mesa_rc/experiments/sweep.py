"""A benchmark at every point of a grid of parameters, for every seed."""

import os
from collections.abc import Callable, Generator, Iterable, Mapping
from contextlib import closing
from functools import partial
from itertools import batched
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

import mesa_rc
from mesa_rc import tasks
from mesa_rc.atomic import write_atomically
from mesa_rc.evaluation.benchmark import DEFAULT_SEEDS, as_seeds, predict
from mesa_rc.evaluation.metrics import METRICS
from mesa_rc.experiments.grid import checked_grid, count_points, point_at
from mesa_rc.experiments.identity import identity
from mesa_rc.experiments.journal import FORMAT, NAME, open_journal
from mesa_rc.experiments.workers import on_cluster, on_cores
from mesa_rc.reservoirs.definition import Definition, define

type Row = dict[str, Any]
type Progress = Callable[[int, int], None] | None

RESULTS = "results.parquet"
MOST_RUNS = 10_000_000
# Processes take seconds to start, but then do not queue for the GIL in closed loops.
PROCESSES_FROM = 200  # runs
BATCH_ROWS = 1024


class Run(NamedTuple):
    number: int
    point: dict[str, Any]
    seed: int


class Sweep:
    """A checked plan of runs, one for each point and seed. `len` is their number.

    It takes the arguments of `sweep`. `rows` yields results as they come; `store` keeps them.
    """

    def __init__(
        self,
        reservoir: Any,
        grid: Mapping[str, Any],
        *,
        task: str | None = None,
        seeds: int | Iterable[int] = DEFAULT_SEEDS,
        workers: int | None = None,
        scheduler: str | None = None,
        **parameters: Any,
    ) -> None:
        definition = define(reservoir, **parameters)
        self.definition = definition.for_task(task)
        self.grid = checked_grid(definition, grid)
        self.seeds = list(dict.fromkeys(as_seeds(seeds)))
        self.workers, self.scheduler = workers, scheduler
        if (n_runs := count_points(self.grid) * len(self.seeds)) > MOST_RUNS:
            raise ValueError(
                f"that is {n_runs:,} runs (points × seeds); the limit is {MOST_RUNS:,}"
            )
        if max(self.seeds) >= 2**63:
            raise ValueError(f"a sweep's seeds must be below 2**63, not {max(self.seeds)}")
        if workers is not None and scheduler is not None:
            raise ValueError("give workers or a scheduler, not both: a cluster has its own workers")
        self.schema = self._schema()

    def __len__(self) -> int:
        return count_points(self.grid) * len(self.seeds)

    @property
    def identity(self) -> dict[str, Any]:
        """All that the rows depend on."""
        grid = [[name, values] for name, values in self.grid.items()]
        return identity(self.definition) | {"grid": grid, "seeds": self.seeds}

    def rows(self) -> Generator[Row]:
        """Yield each run's row once it has finished. Closing the iterator cancels the rest."""
        with closing(self._carry_out(np.ones(len(self), bool))) as numbered:
            yield from (row for _, row in numbered)

    def frame(self, rows: Iterable[Row]) -> pd.DataFrame:
        """Put rows in a frame, whose columns and types are the same whichever rows it gets."""
        return pa.Table.from_batches(self._batches(rows), self.schema).to_pandas()

    def collect(self, progress: Progress = None) -> pd.DataFrame:
        """Carry out every run, and keep the rows in memory only."""
        with closing(self._carry_out(np.ones(len(self), bool), progress)) as numbered:
            rows = dict(numbered)
        return self.frame(rows[number] for number in sorted(rows))

    def store(self, folder: str | os.PathLike[str], progress: Progress = None) -> Path:
        """Carry out the runs that a folder lacks or that failed, and return its Parquet file.

        No row stays in memory. After Ctrl-C too, the file has every finished row.
        """
        path = Path(folder) / RESULTS
        if path.exists() and not path.with_name(NAME).exists():
            raise ValueError(f"{path} exists without its journal, so choose another folder")
        with open_journal(path.parent, self.identity) as journal:
            wanted = np.ones(len(self), bool)
            for number, row in journal:
                wanted[number] = row["error"] is not None
            try:
                with closing(self._carry_out(wanted, progress)) as numbered:
                    for number, row in numbered:
                        journal.record({number: row})
            finally:
                with write_atomically(path) as file, pq.ParquetWriter(file, self.schema) as writer:
                    for batch in self._batches(row for _, row in journal):
                        writer.write_batch(batch)
        return path

    def _carry_out(
        self, wanted: np.ndarray, progress: Progress = None
    ) -> Generator[tuple[int, Row]]:
        report = progress or (lambda done, total: None)
        runs = (self._run(number) for number in range(len(wanted)) if wanted[number])
        score = partial(_score, self.definition, mesa_rc.__version__)
        n_wanted = int(wanted.sum())
        if self.scheduler is None:
            processes = n_wanted >= PROCESSES_FROM or not self.definition.compiled
            outcomes = on_cores(score, runs, self.workers, processes)
        else:
            outcomes = on_cluster(score, runs, self.scheduler)
        report(len(self) - n_wanted, len(self))
        with closing(outcomes):
            for done, (run, outcome) in enumerate(outcomes, len(self) - n_wanted + 1):
                yield run.number, self._row(run, outcome)
                report(done, len(self))

    def _run(self, number: int) -> Run:
        point, seed = divmod(number, len(self.seeds))
        return Run(number, point_at(self.grid, point), self.seeds[seed])

    def _row(self, run: Run, outcome: Row | Exception) -> Row:
        definition = self.definition
        about = {"reservoir": definition.name, "task": definition.task, "seed": run.seed}
        result = _failure(outcome) if isinstance(outcome, Exception) else outcome
        row = {**definition.settings, **run.point, **about, **result}
        return dict.fromkeys(self.schema.names) | row | {"version": mesa_rc.__version__}

    def _schema(self) -> pa.Schema:
        settings = self.definition.settings
        values = self.grid | {name: [settings[name]] for name in settings if name not in self.grid}
        scores = [*METRICS, *_groups(self.definition.task)]
        fields = [
            *((name, pa.string()) for name in ("reservoir", "task")),
            *((name, pa.array(column).type) for name, column in values.items()),
            ("seed", pa.int64()),
            *((name, pa.float64()) for name in scores),
            *((name, pa.string()) for name in ("error", "version")),
        ]
        schema = pa.schema(fields, {"mesa_rc_sweep_format": str(FORMAT)})
        if clashes := [name for name in values if schema.names.count(name) > 1]:
            raise ValueError(f"the parameter {clashes[0]!r} is named like a result; rename it")
        return schema

    def _batches(self, rows: Iterable[Row]) -> Iterable[pa.RecordBatch]:
        return (pa.RecordBatch.from_pylist(list(b), self.schema) for b in batched(rows, BATCH_ROWS))


def _groups(task: str) -> dict[str, list[str]]:
    """The families and subtasks within a task, each of which gets a column."""
    names = tasks.subtasks(task)
    families = [family for family in map(tasks.family, names) if family != task]
    return {name: tasks.subtasks(name) for name in families + names} if len(names) > 1 else {}


def _score(definition: Definition, version: str, run: Run) -> Row:
    try:
        if version != mesa_rc.__version__:
            raise RuntimeError(f"the worker has mesa-rc {mesa_rc.__version__}, not {version}")
        predictions = predict(definition.updated(**run.point), definition.task, run.seed)
        own = {m: {name: getattr(p, m) for name, p in predictions.items()} for m in METRICS}
    except Exception as error:
        return _failure(error)
    means = {measure: list(values.values()) for measure, values in own.items()}
    for group, names in _groups(definition.task).items():
        means[group] = [own["score"][name] for name in names]
    return {name: sum(values) / len(values) for name, values in means.items()}


def _failure(error: Exception) -> Row:
    return {"error": f"{type(error).__name__}: {error}"}


def sweep(
    reservoir: Any,
    grid: Mapping[str, Any],
    *,
    task: str | None = None,
    seeds: int | Iterable[int] = DEFAULT_SEEDS,
    folder: str | os.PathLike[str] | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress = None,
    **parameters: Any,
) -> pd.DataFrame:
    """Score a reservoir (anything that `define` takes) at each point of a grid, for each seed.

    `grid` maps parameters to their values; other keywords set parameters that stay fixed. The
    frame has a row for each point and seed: the parameters, seed, measures, the score of each
    family and subtask, `error` (missing unless the run failed) and `version`.

    With a `folder`, rows are kept as they finish, the same call resumes, and the frame is
    stored there as results.parquet. `scheduler` is the address of a Dask cluster.
    `progress(done, total)` is called as runs finish, and may raise to cancel.
    """
    plan = Sweep(
        reservoir, grid, task=task, seeds=seeds, workers=workers, scheduler=scheduler, **parameters
    )
    if folder is None:
        return plan.collect(progress)
    return pd.read_parquet(plan.store(folder, progress))
