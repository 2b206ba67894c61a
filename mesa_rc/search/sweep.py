"""A benchmark at every point of a grid of parameters, for every seed.

The grid is checked before any work starts.
"""

import math
import os
from collections.abc import Generator, Iterable, Mapping
from itertools import batched, compress, islice, product
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import create_model

from mesa_rc.checks import unknown
from mesa_rc.evaluation.benchmark import DEFAULT_SEEDS, as_seeds
from mesa_rc.evaluation.measures import MeasuresLike, as_measures
from mesa_rc.evaluation.metrics import METRICS
from mesa_rc.fingerprint import fingerprint
from mesa_rc.parameters import Declaration, Parameters, parameter
from mesa_rc.readout.ridge import Regressor
from mesa_rc.reservoirs.definition import Definition, define
from mesa_rc.search.ranges import as_values
from mesa_rc.search.runs.journal import Journal, open_journal
from mesa_rc.search.runs.queue import RunQueue
from mesa_rc.search.runs.scorer import Plain, Progress, Row, Run, Scorer, plain
from mesa_rc.search.runs.workers import open_workers
from mesa_rc.tasks import TaskLike

RESULTS = "results.parquet"
FORMAT = 1  # of its columns
MOST_RUNS = 10_000_000
# Processes take seconds to start, but then do not queue for the GIL in closed loops.
PROCESSES_FROM = 200  # runs
BATCH_ROWS = 1024

type ParameterGrid = dict[str, list[object]]

MOST_VALUES = 100_000  # of one parameter


class Sweep:
    """A checked plan of runs, one for each point and seed. `len` is their number.

    `rows` yields results as they come, and `store` keeps them in a folder.

    Parameters
    ----------
    reservoir, grid, task, seeds, workers, scheduler, readout, measures
        As for `sweep`.
    **parameters
        Settings that stay fixed.

    Examples
    --------
    >>> plan = Sweep("esn", {"n_units": [5, 10]}, task="narma2", seeds=1)
    >>> len(plan), sorted(row["n_units"] for row in plan.rows())
    (2, [5, 10])
    """

    def __init__(
        self,
        reservoir: object,
        grid: Mapping[str, object],
        *,
        task: TaskLike | None = None,
        seeds: int | Iterable[int] = DEFAULT_SEEDS,
        workers: int | None = None,
        scheduler: str | None = None,
        readout: Regressor | None = None,
        measures: MeasuresLike = False,
        **parameters: object,
    ) -> None:
        self.definition = define(reservoir, **parameters).for_task(task)
        self.grid = checked_grid(self.definition, grid)
        self.seeds = list(dict.fromkeys(as_seeds(seeds)))
        self.workers, self.scheduler = workers, scheduler
        if (n_runs := count_points(self.grid) * len(self.seeds)) > MOST_RUNS:
            raise ValueError(
                f"that is {n_runs:,} runs (points × seeds); the limit is {MOST_RUNS:,}"
            )
        if max(self.seeds) >= 2**63:
            raise ValueError(f"a sweep's seeds must be below 2**63, not {max(self.seeds)}")
        chosen = as_measures(measures, self.definition)
        self._scorer = Scorer(self.definition, readout, measures=chosen)
        #: The columns of the measures.
        self.measures = [self._scorer.column(name) for name in chosen]
        self.schema = self._schema()

    def __len__(self) -> int:
        return count_points(self.grid) * len(self.seeds)

    @property
    def identity(self) -> dict[str, object]:
        """All that the rows depend on."""
        grid = [[name, [*map(plain, values)]] for name, values in self.grid.items()]
        own = {"grid": grid, "seeds": self.seeds, "the grid's digest": fingerprint(self.grid)}
        return self._scorer.identity | own

    def rows(self, progress: Progress = None) -> Generator[Row]:
        """Yield each run's row once it has finished. Closing the iterator cancels the rest."""
        return self._carry_out(None, progress)

    def frame(self, rows: Iterable[Row]) -> pd.DataFrame:
        """Put rows in a frame, whose columns and types are the same whichever rows it gets."""
        return pa.Table.from_batches(self._batches(rows), self.schema).to_pandas()

    def store(self, folder: str | os.PathLike[str], progress: Progress = None) -> Path:
        """Carry out the runs that a folder lacks or that failed, and return its Parquet file.

        No row stays in memory. After Ctrl-C too, the file has every finished row.
        """
        with open_journal(folder, self.identity, [RESULTS]) as journal:
            try:
                for _ in self._carry_out(journal, progress):
                    pass
            finally:
                with journal.write(RESULTS) as file, pq.ParquetWriter(file, self.schema) as writer:
                    for batch in self._batches(row for _, row in journal):
                        writer.write_batch(batch)
        return Path(folder, RESULTS)

    def _carry_out(self, journal: Journal | None, progress: Progress) -> Generator[Row]:
        wanted = np.ones(len(self), bool)
        best: tuple[int, Row] | None = None
        for number, row in journal or ():
            wanted[number] = row["error"] is not None
            if not wanted[number] and (not best or row["score"] > best[1]["score"]):
                best = number, row
        points = (dict(zip(self.grid, at, strict=True)) for at in product(*self.grid.values()))
        every = enumerate((point, seed) for point in points for seed in self.seeds)
        runs = (Run(number, *pair) for number, pair in compress(every, wanted))
        definition, scorer, n_wanted = self.definition, self._scorer, int(wanted.sum())
        settings = {name: plain(value) for name, value in definition.settings.items()}
        about = {"reservoir": definition.name, "task": scorer.task.name, "version": scorer.version}
        common = dict.fromkeys(self.schema.names) | settings | about
        processes = n_wanted >= PROCESSES_FROM or not definition.compiled
        with open_workers(self.workers, self.scheduler, processes) as workers:
            queue = RunQueue(workers, journal, scorer.guard_files(), progress, len(self))
            if best:
                at = next(islice(product(*self.grid.values()), best[0] // len(self.seeds), None))
                queue.check_stored(scorer, dict(zip(self.grid, at, strict=True)), best[1])
            queue.advance(len(self) - n_wanted)
            yield from queue.carry_out(scorer, runs, common)

    def _schema(self) -> pa.Schema:
        settings = self.definition.settings
        values = self.grid | {name: [settings[name]] for name in settings if name not in self.grid}
        scores = [*METRICS, *self._scorer.groups, *self.measures]
        fields = [
            *((name, pa.string()) for name in ("reservoir", "task")),
            *((name, pa.array(map(plain, column)).type) for name, column in values.items()),
            ("seed", pa.int64()),
            *((name, pa.float64()) for name in scores),
            *((name, pa.string()) for name in ("error", "version")),
        ]
        schema = pa.schema(fields, {"mesa_rc_sweep_format": str(FORMAT)})
        if clashes := [name for name in schema.names if schema.names.count(name) > 1]:
            raise ValueError(f"two columns would be named {clashes[0]!r}; rename yours")
        return schema

    def _batches(self, rows: Iterable[Row]) -> Iterable[pa.RecordBatch]:
        return (pa.RecordBatch.from_pylist(list(b), self.schema) for b in batched(rows, BATCH_ROWS))


def sweep(
    reservoir: object,
    grid: Mapping[str, object],
    *,
    task: TaskLike | None = None,
    seeds: int | Iterable[int] = DEFAULT_SEEDS,
    folder: str | os.PathLike[str] | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    readout: Regressor | None = None,
    measures: MeasuresLike = False,
    progress: Progress = None,
    **parameters: object,
) -> pd.DataFrame:
    """Score a reservoir at each point of a grid of parameters, once for each seed.

    Parameters
    ----------
    reservoir : anything that `define` takes
    grid : dict
        The values of each parameter. Those of `observe` may include your own functions.
    task : anything that `as_task` takes
        By default the definition's own.
    seeds : int or iterable of int
        So many seeds, from 0, or these.
    folder : path, optional
        Keeps the rows as they finish, and then the frame, as results.parquet. The same call
        resumes.
    workers : int, optional
        Cores to use. By default all.
    scheduler : str, optional
        The address of a Dask cluster to use in their place.
    readout : scikit-learn regressor, optional
        Takes the place of the task's ridge.
    measures : bool, or list of str or callable
        Add a column for each measure of the swarm's state, such as `polarization`, or for those
        in the list, which may hold your own functions of a `Track`.
    progress : callable, optional
        Called with (done, total) as runs finish. It may raise to cancel.
    **parameters
        Settings that stay fixed.

    Returns
    -------
    DataFrame
        A row for each point and seed: the parameters, seed, metrics, the score of each family
        and subtask, any measures, `error` (missing unless the run failed) and `version`.

    Examples
    --------
    >>> frame = sweep("esn", {"n_units": [5, 10]}, task="narma2", seeds=2)
    >>> frame[["n_units", "seed"]].to_numpy().tolist()
    [[5, 0], [5, 1], [10, 0], [10, 1]]
    """
    definition = define(reservoir, **parameters).for_task(task)
    plan = Sweep(
        definition,
        grid,
        seeds=seeds,
        workers=workers,
        scheduler=scheduler,
        readout=readout,
        measures=measures,
    )
    if folder is None:
        return plan.frame(plan.rows(progress))
    return pd.read_parquet(plan.store(folder, progress))


def checked_grid(definition: Definition, grid: Mapping[str, object]) -> ParameterGrid:
    """Give each value its parameter's type, and drop repeats. A lone value is an axis of one."""
    if not isinstance(grid, Mapping) or not grid:
        raise ValueError(
            "the grid is empty or not a dict; name at least one parameter and its values, "
            'as in {"n_agents": [10, 20, 40]}'
        )
    declared = definition.declared
    for name in grid:
        if name not in declared:
            raise unknown("parameter", name, declared)
    return {name: _axis(name, declared[name], values) for name, values in grid.items()}


def _axis(name: str, declared: Declaration, values: object) -> list[object]:
    given = list(islice(as_values(values), MOST_VALUES + 1))
    if not given:
        raise ValueError(f"the grid is empty: {name} has no values")
    if len(given) > MOST_VALUES:
        raise ValueError(f"{name} has too many values; the limit is {MOST_VALUES:,}")
    # Checked alone: whether it suits the other parameters depends on the point.
    kind: Any = Literal[declared.choices] if declared.choices else declared.type
    field: Any = {name: (kind, parameter(None, "", declared.low, declared.high))}
    alone = create_model("Axis", __base__=Parameters, **field)
    axis: dict[Plain, object] = {}
    for value in given:
        # A user's own function is checked by the runs that get it.
        checked = value if callable(value) else getattr(alone.check({name: value}), name)
        if axis.setdefault(plain(checked), checked) != checked:
            raise ValueError(f"two values of {name} are both called {plain(checked)}; rename one")
    return list(axis.values())


def count_points(grid: ParameterGrid) -> int:
    return math.prod(map(len, grid.values()))
