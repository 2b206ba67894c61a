"""The worm on a real reservoir, whose error is random."""

from collections.abc import Callable, Iterable
from dataclasses import asdict, replace
from functools import partial
from typing import Any

from mesa_rc.checks import unknown
from mesa_rc.evaluation.benchmark import as_seeds, benchmark
from mesa_rc.reservoirs.definition import Definition, define
from mesa_rc.search.evaluator import Forbidden
from mesa_rc.search.result import WormResult
from mesa_rc.search.scoring import Scorer
from mesa_rc.search.space import (
    CONNECTIVITY,
    SIZE,
    SIZE_NAMES,
    Dimension,
    Point,
    Space,
    named,
    overconnected,
    sizes_with_connectivity,
)
from mesa_rc.search.worm import worm_search

METRICS = {"mse": "MSE", "nrmse": "NRMSE", "score": "1 − score"}  # and the error that each gives
PAPER_TARGET = 1e-6
LOG_FROM = 50  # a range whose ends differ by this factor is searched in ratios


class ReservoirSearch:
    """The search for the smallest reservoir of a kind that meets a target on a task.

    Args:
        reservoir: Anything that `define` takes. With no arguments at all, this is the paper's
            example: an ESN of spectral radius 0.9 on `switch`.
        task: By default the definition's own.
        target: The highest acceptable error or, for the metric `score`, the lowest score.
            Only the MSE on `switch` has a default, 1e-6.
        metric: `mse` (the default on `switch`), `nrmse` (on other tasks) or `score`.
        vary: Parameters to search, as names or `Dimension`s. Size and connectivity are searched
            too, unless the definition sets them; with nothing to vary, the size always is.
        seeds: A point's error is the mean over this many seeds, or over these. The winner is
            confirmed on twice as many, which follow the highest.
        workers: Cores for the seeds. By default all.
    """

    def __init__(
        self,
        reservoir: Any = None,
        task: str | None = None,
        *,
        target: float | None = None,
        metric: str | None = None,
        vary: Iterable[str | Dimension] = (),
        seeds: int | Iterable[int] = 3,
        workers: int | None = None,
    ) -> None:
        definition = paper_example() if reservoir is None else define(reservoir)
        self.definition = definition.for_task(task)
        self.metric = (metric or ("mse" if self.definition.task == "switch" else "nrmse")).lower()
        if self.metric not in METRICS:
            raise unknown("metric", metric, METRICS)
        self.target = self._checked_target(target)
        self.seeds = as_seeds(seeds)
        self.fresh_seeds = [max(self.seeds) + 1 + i for i in range(2 * len(self.seeds))]
        self.workers = workers
        self.dimensions = self._dimensions([vary] if isinstance(vary, str) else list(vary))

    @property
    def identity(self) -> dict[str, object]:
        """All that the evaluations depend on, in plain values."""
        own = {"target": self.target, "metric": self.metric, "seeds": self.seeds}
        ranges = [asdict(d) for d in self.dimensions]
        return {**Scorer(self.definition).identity, **own, "ranges": ranges}

    @property
    def error_name(self) -> str:
        """What the result's errors are, for a label."""
        return METRICS[self.metric]

    def convert(self, value: float) -> float:
        """A value of the metric as an error, or the reverse: the error of a score is 1 − score."""
        return 1 - value if self.metric == "score" else value

    def definition_at(self, point: Point) -> Definition:
        """The reservoir at a point, such as a result's `best`."""
        return self.definition.updated(**point)

    def error(self, point: Point, seeds: Iterable[int]) -> float:
        """The held-out error at a point, as a mean over seeds and subtasks."""
        try:
            scores = benchmark(self.definition_at(point), seeds=seeds, workers=self.workers)
        except ValueError as error:
            raise Forbidden(error) from error
        return self.convert(float(scores[self.metric].mean(skipna=False)))

    def run(self, **options: Any) -> WormResult:
        """Search, with any options of `worm_search`. The worm's `rng` is the first seed.

        Points at which the reservoir refuses its parameters or the task are always forbidden.
        """
        names = [dimension.name for dimension in self.dimensions]
        region = options.pop("forbidden", None) or overconnected(names)
        defaults: dict[str, Any] = {
            "rng": self.seeds[0],
            "confirm": lambda **point: self.error(point, self.fresh_seeds),
        }
        return worm_search(
            lambda **point: self.error(point, self.seeds),
            target=self.convert(self.target),
            dimensions=self.dimensions,
            forbidden=partial(self._forbids, region),
            **defaults | options,
        )

    def _forbids(self, region: Callable[..., bool], /, **point: float) -> bool:
        return region(**point) or not self._is_valid(point)

    def _is_valid(self, point: Point) -> bool:
        try:
            self.definition_at(point)
        except ValueError:
            return False
        return True

    def _checked_target(self, target: float | None) -> float:
        if target is None:
            if (self.definition.task, self.metric) != ("switch", "mse"):
                raise ValueError(
                    f"give a target for the {self.metric} on {self.definition.task}; "
                    "`mesa-rc bench` shows what a reservoir reaches"
                )
            return PAPER_TARGET
        if self.metric == "score" and not 0 <= target <= 1:
            raise ValueError(f"a target score must be from 0 to 1, not {target}")
        if self.metric != "score" and not 0 < target < float("inf"):
            raise ValueError(f"a target {self.metric} must be a number above 0, not {target}")
        return target

    def _dimensions(self, vary: list[str | Dimension]) -> list[Dimension]:
        declared, settings = self.definition.declared, self.definition.settings
        sizes = [name for name in named(SIZE_NAMES, declared) if not (vary and name in settings)]
        rest = [name for name in named(["connectivity"], declared) if name not in settings]
        wanted = {d if isinstance(d, str) else d.name: d for d in [*sizes, *rest, *vary]}
        if not wanted:
            raise ValueError(f"{self.definition.name} has no size: name a parameter to vary")
        dimensions = [self._completed(name, given) for name, given in wanted.items()]
        start = Space(dimensions).start({})
        lows = {d.name: d.low for d in dimensions}
        for size, connectivity in sizes_with_connectivity(list(start)):
            # A narrow range must not put the start in the forbidden region.
            start[size] = max(start[size], lows[connectivity])
            start[connectivity] = min(start[connectivity], start[size])
        dimensions = [_starting_at(d, start[d.name]) for d in dimensions]
        if not self._is_valid(start):  # such as a flock too small for its other parameters
            values = self.definition.values
            dimensions = [_starting_at(d, values[d.name]) for d in dimensions]
            self.definition_at(Space(dimensions).start({}))
        return dimensions

    def _completed(self, name: str, given: str | Dimension) -> Dimension:
        """Take from a parameter's declaration whatever the user has not said."""
        if name not in self.definition.declared:
            raise unknown("parameter", name, self.definition.declared)
        declared = self.definition.declared[name]
        if declared.type not in (int, float):
            raise ValueError(f"the worm varies numbers only, and {name} is {declared.valid}")
        model = SIZE if named(SIZE_NAMES, [name]) else None
        model = CONNECTIVITY if named(["connectivity"], [name]) else model
        if isinstance(given, str):
            bounds = (model.low, model.high) if model is CONNECTIVITY else declared.usual
            if bounds is None:
                raise ValueError(f"{name} has no usual range: give it one")
            low, high = bounds
            log = model.log if model else low > 0 and high >= LOG_FROM * low
            given = Dimension(name, low, high, integer=model is not None, log=log)
        lowest, highest = declared.low, declared.high
        if (lowest is not None and given.low < lowest) or (
            highest is not None and given.high > highest
        ):
            raise ValueError(f"{name} must be {declared.valid}, not {given.low} to {given.high}")
        given = replace(given, integer=given.integer or declared.type is int)
        if given.start is not None:
            return given
        usual_start = model.start if model else declared.default
        return _starting_at(given, self.definition.settings.get(name, usual_start))


def paper_example() -> Definition:
    """The reservoir and task of the paper's section 4."""
    return define("esn", spectral_radius=0.9).for_task("switch")


def _starting_at(dimension: Dimension, value: float) -> Dimension:
    value = min(max(value, dimension.low), dimension.high)
    return replace(dimension, start=round(value) if dimension.integer else value)
