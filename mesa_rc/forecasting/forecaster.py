"""From a series to its forecast, with no tuning."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, fields
from functools import cached_property, partial
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from mesa_rc.checks import Array, Seed, State, require_count, unknown
from mesa_rc.estimators.auto import Candidate, is_auto, named_reservoir
from mesa_rc.forecasting import backtest
from mesa_rc.forecasting.history import History
from mesa_rc.forecasting.loop import (
    CORRECTING,
    FEWEST_ROWS,
    Generator,
    choose,
    loop_candidates,
    spread_of,
    valid_steps,
)
from mesa_rc.forecasting.pipeline import Pipeline, final_gap, floor_of, loop_rows, shared_rows
from mesa_rc.forecasting.season import given_periods
from mesa_rc.reservoirs.base import NoReservoir
from mesa_rc.reservoirs.definition import Definition, define, private_copy

LONGEST_HORIZON = 100_000
LOOP_ORIGINS, LONGEST_VALID_TIME = 10, 1000


@dataclass(frozen=True)
class Forecast:
    """The forecast of one column, and the evidence for it."""

    history: pd.Series
    table: pd.DataFrame  #: `forecast`, `lower` and `upper`, indexed by the times to come.
    level: float  #: The share of values that the interval is meant to hold.
    seasons: list[int]  #: Their lengths in rows, the strongest first.
    backtest: pd.DataFrame  #: For each method: `mae`, and `relative` to the better naive one.
    past_forecasts: list[pd.Series]  #: The backtest's, oldest first.

    def describe_seasons(self) -> str:
        lengths = " and ".join(map(str, sorted(self.seasons)))
        plural = "s" * (len(self.seasons) > 1)
        return f"season{plural} of {lengths} rows" if lengths else "no season"


@dataclass(repr=False, eq=False)
class Forecaster:
    """Forecasts a series with trend, seasons and gaps, from 12 rows up.

    Seasons are found and taken out, exponential smoothing follows the level, and a ridge
    readout on the reservoir corrects it at each horizon, as far as held-out rows justify.
    `generate` continues a chaotic series in closed loop instead. Each of the two models is
    trained when it is first used.

    Parameters
    ----------
    reservoir : "auto", name, definition or reservoir
        "auto" chooses the closed loop's reservoir by validation, and corrects with an ESN of 80
        units. Else anything that `make_reservoir` takes. An object is copied, never run itself.
    reservoir_params : dict, optional
        Parameters to set on a named reservoir.
    season : number or list of numbers, optional
        The length in rows of each season, or 1 for none. By default seasons are found.
    allow_negative : bool
        Whether a series that has never been below 0 may be forecast below it.
    rng : int, optional
        The reservoir's seed: by default its own, or 0.

    Attributes
    ----------
    season_ : int or None, or a list of these for several columns
        The length in rows of the strongest season.
    definition_ : Definition
        The closed loop's reservoir. Pass it as `reservoir` to skip the choice.
    candidates_ : list of (definition, error)
        What "auto" tried, from the most accurate. Errors are in deviations of the series.
    history_ : History
        The rows that were used, on even steps.

    Examples
    --------
    >>> sales = [20, 30, 50, 40] * 5
    >>> forecaster = Forecaster().fit(sales)
    >>> forecaster.season_, forecaster.predict(4).round().tolist()
    (4, [20.0, 30.0, 50.0, 40.0])
    """

    reservoir: object = "auto"
    _: KW_ONLY
    reservoir_params: Mapping[str, object] | None = None
    season: float | Sequence[float] | None = None
    allow_negative: bool = False
    rng: Seed = None

    def fit(self, y: ArrayLike) -> Self:
        """Learn from values (T,) or (T, D), in which NaN marks a gap.

        The index of a Series or DataFrame gives the times, if it holds dates, or numbers
        under a name.
        """
        history = History.of(y)
        named = named_reservoir(self.reservoir, self.reservoir_params, self.rng)
        reservoir = named or private_copy(CORRECTING, self.rng)
        reservoir.fresh().accept(1)
        given_periods(self.season, min(map(len, history.columns())))
        for trained in ("pipelines_", "_loop", "_held_out_runs"):
            vars(self).pop(trained, None)
        self.history_, self.reservoir_ = history, reservoir
        return self

    @cached_property
    def pipelines_(self) -> list[Pipeline]:
        return list(map(self._pipeline_fitter(), self.history_.columns()))

    @property
    def definition_(self) -> Definition:
        return define(self._loop[0].reservoir if is_auto(self.reservoir) else self.reservoir_)

    @property
    def candidates_(self) -> list[Candidate]:
        return self._loop[1] if is_auto(self.reservoir) else []

    @property
    def season_(self) -> int | list[int | None] | None:
        seasons = [next(iter(pipeline.seasons), None) for pipeline in self.pipelines_]
        return seasons[0] if self.history_.flat else seasons

    def predict(self, horizon: int) -> Array:
        """The next rows, (horizon,) or (horizon, D). Each column is forecast on its own."""
        self._check(horizon)
        return self._shaped(np.column_stack([p.predict(horizon) for p in self.pipelines_]))

    def forecast(
        self,
        horizon: int,
        *,
        column: str | None = None,
        level: float = 0.9,
        progress: backtest.Progress = None,
    ) -> Forecast:
        """`predict` for one column, with its times, an interval, and a backtest.

        The backtest fits everything anew at up to 20 past origins, so it takes that much longer.
        """
        self._check(horizon, level)
        names = self.history_.names
        if column not in names and (column is not None or len(names) > 1):
            raise unknown("column", column, names)
        i = 0 if column is None else names.index(column)
        y = self.history_.columns()[i]
        gap = final_gap(y)
        known = y[: len(y) - gap]
        origins, reach = backtest.choose_origins(known, gap + horizon)
        fit = partial(self._pipeline_fitter(), reach=max(2 * reach, 12))
        past = backtest.refitted_forecasts(known, fit, origins, reach, progress)
        path = self.pipelines_[i].predict(horizon)
        return self._report(i, path, past, len(known) - origins, gap, level)

    def generate(self, n_steps: int) -> Array:
        """Run in closed loop: all columns together, each output fed back as the next input.

        Where `predict` settles on the likeliest value, this keeps a chaotic series moving. A
        run that leaves the attractor goes on from a nearby training row, with a warning.
        """
        self._check(n_steps)
        y, gap = self._loop_rows()
        run, restarts = self._loop[0].run(y, gap + n_steps)
        if restarts:
            warnings.warn(
                f"the closed loop left the attractor {len(restarts)} times, first at step "
                f"{max(restarts[0] - gap, 0) + 1}, and went on from a nearby training row; more "
                "rows or columns make that rarer",
                stacklevel=2,
            )
        return self._shaped(self._floored(run[gap:]))

    def valid_time(self) -> float:
        """How many steps `generate` stays within 0.4 deviations of the truth.

        It is the median of ten runs in the last third of the rows, by a loop chosen and trained
        on the rest. Runs are as long as a sixth of the rows, and at most 1,000 steps.
        """
        self._check(1)
        origins, runs, _ = self._held_out_runs
        y, _ = self._loop_rows()
        errors = runs - backtest.futures(y, origins, runs.shape[1])
        return float(np.median(valid_steps(errors, spread_of(y))))

    def forecast_in_loop(self, horizon: int, *, level: float = 0.9) -> list[Forecast]:
        """`generate` for every column, with times, and with intervals from held-out runs."""
        self._check(horizon, level)
        path = self.generate(horizon).reshape(horizon, -1)
        origins, full, plain = self._held_out_runs
        y, gap = self._loop_rows()
        reports, steps = [], slice(gap + horizon)
        for i, column in enumerate(path.T):
            past = {backtest.FULL: full[:, steps, i], backtest.PLAIN: plain[:, steps, i]}
            reports.append(self._report(i, column, past, len(y) - origins, gap, level))
        return reports

    def to_state(self) -> State:
        """What `save` stores: the parameters, and what was fitted."""
        state = {f.name: getattr(self, f.name) for f in fields(self)}
        if hasattr(self, "history_"):
            state["history"] = self.history_.to_state()
            state["fitted_reservoir"] = self.reservoir_
            state["columns"] = [pipeline.to_state() for pipeline in self.pipelines_]
            if len(shared_rows(self.history_.values)) >= FEWEST_ROWS:
                state["closed_loop"] = dict(vars(self._loop[0]))
                state["candidates"] = [one._asdict() for one in self.candidates_]
        return state

    @classmethod
    def from_state(cls, state: State) -> Self:
        """Rebuild a forecaster from what `to_state` gave."""
        self = cls(**{f.name: state[f.name] for f in fields(cls)})
        if "history" in state:
            self.history_ = History.from_state(state["history"])
            self.reservoir_ = state["fitted_reservoir"]
            self.pipelines_ = [Pipeline.from_state(column) for column in state["columns"]]
        if "closed_loop" in state:
            candidates = [Candidate(**one) for one in state["candidates"]]
            self._loop = Generator(**state["closed_loop"]), candidates
        return self

    def __repr__(self) -> str:
        values = {f.name: getattr(self, f.name) for f in fields(self) if f.kw_only}
        given = (f", {k}={v!r}" for k, v in values.items() if v is not None and v is not False)
        return f"Forecaster({self.reservoir!r}{''.join(given)})"

    def _pipeline_fitter(self) -> partial[Pipeline]:
        periods = given_periods(self.season, len(self.history_.values))
        reservoir, negative = self.reservoir_.fresh(), self.allow_negative
        return partial(Pipeline.fit, reservoir=reservoir, periods=periods, allow_negative=negative)

    @cached_property
    def _loop(self) -> tuple[Generator, list[Candidate]]:
        return self._train_loop(self._loop_rows()[0])

    def _train_loop(self, y: Array) -> tuple[Generator, list[Candidate]]:
        if not is_auto(self.reservoir):
            return choose(y, [self.reservoir_])
        return choose(y, [one.build(self.reservoir_.seed) for one in loop_candidates(*y.shape)])

    @cached_property
    def _held_out_runs(self) -> tuple[np.ndarray, Array, Array]:
        """Origins in the last third, and runs from them with the reservoir and without."""
        y, _ = self._loop_rows()
        cut, n_steps = 2 * len(y) // 3, min(len(y) // 6, LONGEST_VALID_TIME)
        origins = np.unique(np.linspace(cut, len(y) - n_steps, LOOP_ORIGINS).astype(int))
        full, plain = (
            self._floored(np.array([generator.run(y[:t], n_steps)[0] for t in origins]))
            for generator, _ in (self._train_loop(y[:cut]), choose(y[:cut], [NoReservoir(rng=0)]))
        )
        return origins, full, plain

    def _report(
        self, i: int, path: Array, past: dict[str, Array], ages: np.ndarray, gap: int, level: float
    ) -> Forecast:
        """`path` starts after the last row, and was forecast from `gap` rows before that.

        The `past` forecasts were made `ages` rows earlier still.
        """
        history, pipeline = self.history_, self.pipelines_[i]
        y, reach = history.values[:, i], past[backtest.FULL].shape[1]
        origins = len(y) - gap - ages
        truth = backtest.futures(y, origins, reach)
        past = past | backtest.naive_forecasts(y, origins, reach, pipeline.seasons)
        own = past[backtest.FULL]
        errors = (truth - own) * pipeline.growth(own, path[:reach])
        width = backtest.half_widths(errors, gap + len(path), level, pipeline.residuals())[gap:]
        lower = np.maximum(path - width, pipeline.floor)
        times = history.times(len(y) + len(path))
        table = {"forecast": path, "lower": lower, "upper": path + width}
        runs = [pd.Series(f, times[t : t + reach]) for t, f in zip(origins, own, strict=True)]
        return Forecast(
            pd.Series(y, times[: len(y)], name=history.names[i]),
            pd.DataFrame(table, times[len(y) :]),
            level,
            pipeline.seasons,
            backtest.compare(past, truth),
            runs,
        )

    def _check(self, horizon: int, level: float = 0.9) -> None:
        if not hasattr(self, "history_"):
            raise ValueError("this Forecaster has not been fitted; call fit(y) first")
        require_count("the horizon", horizon, 1, LONGEST_HORIZON)
        if not 0 < level < 1:
            raise ValueError(f"level must lie between 0 and 1, such as 0.9, not {level!r}")

    def _loop_rows(self) -> tuple[Array, int]:
        """The rows that a closed loop learns from, and how many come after them."""
        values = self.history_.values
        rows = shared_rows(values)
        if len(rows) < FEWEST_ROWS:
            raise ValueError(
                f"a closed loop needs at least {FEWEST_ROWS} rows that all columns share, not "
                f"{len(rows)}; give more rows, or forecast without the closed loop"
            )
        return loop_rows(values)[rows.start :], len(values) - rows.stop

    def _floored(self, rows: Array) -> Array:
        return np.maximum(rows, floor_of(self.history_.values, self.allow_negative))

    def _shaped(self, rows: Array) -> Array:
        return rows[:, 0] if self.history_.flat else rows
