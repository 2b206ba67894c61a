"""The worm on a real reservoir, whose error is random."""

import math
from collections.abc import Iterable
from dataclasses import asdict, replace
from functools import partial
from typing import Any

from mesa_rc.checks import unknown
from mesa_rc.evaluation.benchmark import as_seeds, benchmark, summarise
from mesa_rc.readout.ridge import Regressor
from mesa_rc.reservoirs.definition import Definition, define
from mesa_rc.search.ranges import Vary, by_name, dimension_of
from mesa_rc.search.runs.scorer import Scorer
from mesa_rc.search.space import (
    CONNECTIVITY,
    SIZE,
    SIZE_NAMES,
    Dimension,
    Point,
    Space,
    named,
    sizes_with_connectivity,
)
from mesa_rc.search.worm.evaluator import Forbidden
from mesa_rc.search.worm.result import WormResult
from mesa_rc.search.worm.search import worm_search
from mesa_rc.tasks import Task, TaskLike

ERROR_NAMES = {"mse": "MSE", "nrmse": "NRMSE", "score": "1 − score"}  # for each metric
PAPER_TARGET = 1e-6


class ReservoirSearch:
    """The search for the smallest reservoir of a kind that meets a target on a task.

    Parameters
    ----------
    reservoir : anything that `define` takes
        With no arguments at all, this is the paper's example: an ESN of spectral radius 0.9 on
        `switch`.
    task : anything that `as_task` takes
        By default the definition's own.
    target : float
        The highest acceptable error or, for the metric `score`, the lowest score. Only the MSE
        on `switch` has a default, 1e-6.
    metric : {"mse", "nrmse", "score"}
        By default `mse` on `switch`, and `nrmse` on other tasks.
    vary : list of str or Dimension, or a dict of (low, high)
        Parameters to search. Size and connectivity are searched too, unless the definition sets
        them; with nothing to vary, the size always is.
    seeds : int or iterable of int
        A point must meet the target in the mean and the median over this many seeds, or over
        these. The winner is confirmed on twice as many, which follow the highest.
    workers : int, optional
        Cores for the seeds. By default all.
    readout : scikit-learn regressor, optional
        Takes the place of the task's ridge.

    Examples
    --------
    >>> ReservoirSearch("esn", "narma2", target=0.5, seeds=1).run(budget=1).best
    {'n_units': 10, 'connectivity': 5}
    """

    def __init__(
        self,
        reservoir: object = None,
        task: TaskLike | None = None,
        *,
        target: float | None = None,
        metric: str | None = None,
        vary: Vary = (),
        seeds: int | Iterable[int] = 3,
        workers: int | None = None,
        readout: Regressor | None = None,
    ) -> None:
        definition = paper_example() if reservoir is None else define(reservoir)
        self.definition = definition.for_task(task)
        self.scorer = Scorer(self.definition, readout)
        self._check_files = self.scorer.guard_files()
        self.metric = (metric or ("mse" if self.scorer.task.name == "switch" else "nrmse")).lower()
        if self.metric not in ERROR_NAMES:
            raise unknown("metric", metric, ERROR_NAMES)
        self.target = self._checked_target(target)
        self.seeds = as_seeds(seeds)
        self.fresh_seeds = [max(self.seeds) + 1 + i for i in range(2 * len(self.seeds))]
        self.workers = workers
        self._searched = self.scorer.task.for_search(self.seeds[0], self.fresh_seeds[0])
        self.dimensions = self._dimensions(by_name(vary))

    @property
    def identity(self) -> dict[str, object]:
        """All that the evaluations depend on, in plain values."""
        own = {"target": self.target, "metric": self.metric, "seeds": self.seeds}
        ranges = [asdict(d) for d in self.dimensions]
        return {**self.scorer.identity, **own, "ranges": ranges}

    @property
    def error_name(self) -> str:
        """What the result's errors are, for a label."""
        return ERROR_NAMES[self.metric]

    def convert(self, value: float) -> float:
        """A value of the metric as an error, or the reverse: the error of a score is 1 − score."""
        return 1 - value if self.metric == "score" else value

    def definition_at(self, point: Point) -> Definition:
        """The reservoir at a point, such as a result's `best`."""
        return self.definition.updated(**point)

    def error(self, point: Point, seeds: Iterable[int]) -> float:
        """The error that the search goes by, which is the figure that `mesa-rc bench` prints.

        That is a median over seeds for an error, and a mean for the score. A median hides seeds
        that fail, so where only the mean misses the target, it is the mean. If your task has one
        signal for all seeds, this never meets its test rows.
        """
        return self._error_on(self._searched, point, seeds)

    def confirm(self, point: Point) -> float:
        """The same figure on the fresh seeds, and on the task's test rows."""
        return self._error_on(self.scorer.task, point, self.fresh_seeds)

    def run(self, **options: Any) -> WormResult:
        """Search, with any options of `worm_search`. The worm's `rng` is the first seed.

        Points at which the reservoir refuses its parameters or the task are always forbidden.
        """
        region = Space(self.dimensions, options.pop("forbidden", None))
        options.setdefault("rng", self.seeds[0])
        options.setdefault("confirm", lambda **point: self.confirm(point))
        return worm_search(
            lambda **point: self.error(point, self.seeds),
            target=self.convert(self.target),
            dimensions=self.dimensions,
            forbidden=partial(self._forbids, region),  # a lambda would keep results from pickling
            **options,
        )

    def _error_on(self, task: Task, point: Point, seeds: Iterable[int]) -> float:
        try:
            definition, readout = self.definition_at(point), self.scorer.readout
            scores = benchmark(definition, task, seeds=seeds, workers=self.workers, readout=readout)
        except ValueError as error:
            raise Forbidden(error) from error
        finally:
            self._check_files()
        if scores[self.metric].hasnans:  # a median would skip it
            return math.nan
        figure = self.convert(float(summarise(scores)[self.metric]["mean"]))
        mean = self.convert(float(scores[self.metric].mean()))
        return mean if figure <= self.convert(self.target) < mean else figure

    def _forbids(self, region: Space, /, **point: float) -> bool:
        return region.forbids(point) or not self._is_valid(point)

    def _is_valid(self, point: Point) -> bool:
        try:
            self.definition_at(point)
        except ValueError:
            return False
        return True

    def _checked_target(self, target: float | None) -> float:
        if target is None:
            if (self.scorer.task.name, self.metric) != ("switch", "mse"):
                raise ValueError(
                    f"give a target for the {self.metric} on {self.scorer.task.name}; "
                    "`mesa-rc bench` shows what a reservoir reaches"
                )
            return PAPER_TARGET
        if self.metric == "score" and not 0 <= target <= 1:
            raise ValueError(f"a target score must be from 0 to 1, not {target}")
        if self.metric != "score" and not 0 < target < float("inf"):
            raise ValueError(f"a target {self.metric} must be a number above 0, not {target}")
        return target

    def _dimensions(self, vary: dict[str, str | Dimension]) -> list[Dimension]:
        declared, settings = self.definition.declared, self.definition.settings
        sizes = [name for name in named(SIZE_NAMES, declared) if not (vary and name in settings)]
        rest = [name for name in named(["connectivity"], declared) if name not in settings]
        wanted = by_name([*sizes, *rest]) | vary
        if not wanted:
            raise ValueError(f"{self.definition.name} has no size: name a parameter to vary")
        dimensions = [self._with_start(dimension_of(self.definition, d)) for d in wanted.values()]
        start = Space(dimensions).start()
        lows = {d.name: d.low for d in dimensions}
        for size, connectivity in sizes_with_connectivity(list(start)):
            # A narrow range must not put the start in the forbidden region.
            start[size] = max(start[size], lows[connectivity])
            start[connectivity] = min(start[connectivity], start[size])
        dimensions = [_starting_at(d, start[d.name]) for d in dimensions]
        if not self._is_valid(start):  # such as a flock too small for its other parameters
            values = self.definition.values
            dimensions = [_starting_at(d, values[d.name]) for d in dimensions]
            self.definition_at(Space(dimensions).start())
        return dimensions

    def _with_start(self, given: Dimension) -> Dimension:
        """Start where the user says, or else at the setting, the paper's start or the default."""
        start = self.definition.values[given.name]
        for names, papers in (SIZE_NAMES, SIZE), ([CONNECTIVITY.name], CONNECTIVITY):
            if named(names, [given.name]):
                given = replace(given, integer=True)
                start = self.definition.settings.get(given.name, papers.start)
        return given if given.start is not None else _starting_at(given, start)


def paper_example() -> Definition:
    """The reservoir and task of the paper's section 4."""
    return define("esn", spectral_radius=0.9).for_task("switch")


def _starting_at(dimension: Dimension, value: float) -> Dimension:
    return replace(dimension, start=dimension.nearest(value))
