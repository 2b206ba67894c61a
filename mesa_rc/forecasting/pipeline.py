"""The forecast of one series: its seasons, a smoothed level, and a reservoir's correction."""

from dataclasses import astuple, dataclass
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.linalg import solve_banded

from mesa_rc.checks import Array, State
from mesa_rc.forecasting.correction import blend, fit_corrections
from mesa_rc.forecasting.loop import INPUT_SPREAD, Validation, scaled
from mesa_rc.forecasting.season import Season, find_periods, fit_seasons, seasonal_part
from mesa_rc.forecasting.smoothing import Smoother
from mesa_rc.parallel import one_blas_thread
from mesa_rc.readout.ridge import design_matrix
from mesa_rc.readout.solvers import Regression
from mesa_rc.readout.validation import Fold
from mesa_rc.reservoirs.base import Reservoir

EVERY_HORIZON_UP_TO, FURTHEST_HORIZON = 48, 400  # Between them, corrections are interpolated.
N_LAGS, LOOP_STEPS = 26, 150
LOG_HANDICAP = 16.0  # Over the rows, in log error: a few rows cannot show that growth compounds.
BANDWIDTH = 0.25  # Branches share the weight unless their log errors differ by more than this.


@dataclass(frozen=True)
class Branch:
    """A model of the values, or of their logarithms, scaled by `(z - centre) / scale`."""

    logarithmic: bool
    centre: float
    scale: float
    seasons: list[Season]
    adjusted: Array  # The scaled series less its seasons.
    smoother: Smoother
    horizons: np.ndarray
    corrections: Array  # (2, H): without the reservoir, and with it.
    errors: Array  # (H,): the smoother's mean absolute errors, in the series' own units.

    @classmethod
    def fit(
        cls, y: Array, periods: list[float], reservoir: Reservoir, logarithmic: bool, reach: int
    ) -> Self:
        n, rows, z = len(y), np.arange(len(y)), np.log(y) if logarithmic else y
        centre, scale = float(z.mean()), float(z.std()) or 1.0
        z = (z - centre) / scale
        seasons = fit_seasons(z, periods)
        adjusted = z - seasonal_part(seasons, rows)
        smoother = Smoother.fit(adjusted, periods)

        horizons = _horizons(min(n // 4, reach))
        forecasts, targets = smoother.forecasts(adjusted, horizons), rows[:, None] + horizons
        known, targets = targets < n, np.minimum(targets, n - 1)
        errors = (adjusted[targets] - forecasts) * known
        linear = _linear_features(adjusted, forecasts[:, 0])
        features = _reservoir_features(z, reservoir)
        washout = min(n // 6, N_LAGS)
        sets = [linear, np.hstack([linear, features])] if features.any() else [linear]
        tried = [fit_corrections(x[washout:], errors[washout:], horizons) for x in sets]
        corrections = np.array([blend(some, horizons, n) for some in (tried[:1], tried)])

        sizes = np.abs(errors) * scale * (y[targets] if logarithmic else 1)
        sizes = sizes[n // 3 :].sum(axis=0) / known[n // 3 :].sum(axis=0)
        return cls(
            logarithmic, centre, scale, seasons, adjusted, smoother, horizons, corrections, sizes
        )

    def predict(self, horizon: int, with_reservoir: bool) -> Array:
        last, ahead = len(self.adjusted) - 1, np.arange(1, horizon + 1)
        z = self.smoother.forecasts(self.adjusted, ahead, last)[0]
        z += np.interp(ahead, self.horizons, self.corrections[int(with_reservoir)])
        z += seasonal_part(self.seasons, last + ahead)
        if not self.logarithmic:
            return z * self.scale + self.centre
        # Compound growth stops once it has repeated all the growth of the history.
        span = np.ptp(self.adjusted) + sum(np.ptp(season.shape) for season in self.seasons)
        return np.exp(np.minimum(z, self.adjusted.max() + span) * self.scale + self.centre)

    def to_state(self) -> State:
        return {
            "scaling": (self.logarithmic, self.centre, self.scale),
            "seasons": [(season.period, season.shape) for season in self.seasons],
            "adjusted_series": self.adjusted,
            "smoothing": astuple(self.smoother),
            "by_horizon": (self.horizons, self.corrections, self.errors),
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        seasons = [Season(period, shape) for period, shape in state["seasons"]]
        logarithmic, centre, scale = state["scaling"]
        adjusted, smoother = state["adjusted_series"], Smoother(*state["smoothing"])
        return cls(logarithmic, centre, scale, seasons, adjusted, smoother, *state["by_horizon"])


@dataclass(frozen=True)
class Pipeline:
    """An average of branches and, for a series with a nonlinear rule, of a closed loop."""

    unit: float  # Values are divided by it, so that no scale overflows.
    floor: float  # The least forecast: 0, or minus infinity.
    gap: int  # The missing rows at the end, which are forecast and not filled.
    branches: list[Branch]
    weights: Array
    loop: Array  # The closed loop's forecast, which may be empty,
    loop_weights: Array  # and its weight at each step.

    @classmethod
    @one_blas_thread()  # Threads that share small solves stall on a busy machine.
    def fit(
        cls,
        y: Array,
        reservoir: Reservoir,
        periods: list[float] | None = None,
        allow_negative: bool = False,
        reach: int = FURTHEST_HORIZON,
    ) -> Self:
        """Fit to a series in which NaN marks a gap. Corrections are learnt up to `reach` ahead.

        Without `periods`, they are found.
        """
        gap = final_gap(y)
        y = y[: len(y) - gap]
        unit = float(np.nanmax(np.abs(y))) or 1.0
        y = y / unit
        low, high = np.nanmin(y), np.nanmax(y)
        # Over a narrow range, logarithms change nothing.
        both = bool(low > 0 and high > 1.2 * low)
        if periods is None:
            bridged = fill_gaps(y, [])
            periods = find_periods(np.sqrt(bridged) if both else bridged)
        periods = [period for period in periods if 1.5 * period <= len(y)]  # for early backtests
        y = np.clip(fill_gaps(y, periods), low, high)
        branches = [
            Branch.fit(y, periods, reservoir, log, reach) for log in (False, True)[: 1 + both]
        ]
        losses = np.array([np.log(branch.errors[:12] + 1e-15).mean() for branch in branches])
        losses[1:] += LOG_HANDICAP / len(y)
        weights = np.exp(-(((losses - losses.min()) / BANDWIDTH) ** 2))
        floor = float(floor_of(y, allow_negative))
        loop = _close_loop(y, reservoir, branches[0], reach)
        return cls(unit, floor, gap, branches, weights / weights.sum(), *loop)

    def predict(self, horizon: int, with_reservoir: bool = True) -> Array:
        n_steps = self.gap + horizon
        paths = [branch.predict(n_steps, with_reservoir) for branch in self.branches]
        forecast = np.average(paths, axis=0, weights=self.weights)
        if with_reservoir:
            k = min(n_steps, len(self.loop))
            forecast[:k] += self.loop_weights[:k] * (self.loop[:k] - forecast[:k])
        return np.maximum(forecast[self.gap :], self.floor) * self.unit

    def growth(self, then: Array, now: Array) -> Array:
        """(origins, 1): how much larger errors should be around `now` than around `then`."""
        if len(self.branches) == 1 or min(then.min(), now.min()) <= 0:
            return np.ones((len(then), 1))
        return (now.mean() / then.mean(axis=1, keepdims=True)) ** self.weights[1]

    def residuals(self) -> Array:
        """The smoother's errors one row ahead, from the second row on, in the series' own units."""
        plain = self.branches[0]
        forecasts = plain.smoother.forecasts(plain.adjusted, np.array([1]))
        return (plain.adjusted[1:] - forecasts[:-1, 0]) * plain.scale * self.unit

    @property
    def seasons(self) -> list[int]:
        """The lengths of the seasons, starting with the one that moves the series most."""
        ranked = sorted(self.branches[0].seasons, key=lambda season: -season.shape.std())
        return [round(season.period) for season in ranked]

    def to_state(self) -> State:
        """The keys are the file format, and must stay as they are."""
        return {
            "unit": self.unit,
            "floor": self.floor,
            "final_gap": self.gap,
            "models": [branch.to_state() for branch in self.branches],
            "model_weights": self.weights,
            "closed_loop": (self.loop, self.loop_weights),
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        unit, floor, gap = state["unit"], state["floor"], state["final_gap"]
        branches = list(map(Branch.from_state, state["models"]))
        return cls(unit, floor, gap, branches, state["model_weights"], *state["closed_loop"])


def floor_of(y: Array, allow_negative: bool) -> Array:
    """The least forecast of each column: 0 for one that has never been below it."""
    return np.where(allow_negative | (np.nanmin(y, axis=0) < 0), -np.inf, 0.0)


def final_gap(y: Array) -> int:
    """How many values are missing at the end."""
    return int(np.isnan(y)[::-1].argmin())


def fill_gaps(y: Array, periods: list[float]) -> Array:
    """Bridge each gap with a straight line, plus the seasons."""
    rows, known = np.arange(len(y)), ~np.isnan(y)
    filled = np.interp(rows, rows[known], y[known])
    for _ in range(3 if periods and not known.all() else 0):
        seasonal = seasonal_part(fit_seasons(filled, periods), rows)
        filled = seasonal + np.interp(rows, rows[known], (y - seasonal)[known])
    return filled


def shared_rows(values: Array) -> range:
    """From where the last column starts to where the first one ends."""
    start = np.isnan(values).argmin(axis=0).max()
    return range(start, len(values) - max(map(final_gap, values.T)))


def loop_rows(values: Array) -> Array:
    """The rows with their gaps bridged, up to where the first column ends."""
    return np.column_stack([fill_gaps(y, []) for y in values.T])[: shared_rows(values).stop]


def _horizons(furthest: int) -> np.ndarray:
    sparse = EVERY_HORIZON_UP_TO * 1.15 ** np.arange(20)
    horizons = np.concatenate([np.arange(1, EVERY_HORIZON_UP_TO), sparse]).astype(int)
    return horizons[horizons <= furthest]


def _recent_mean(y: Array, span: float) -> Array:
    """The exponential moving average m(t) = m(t - 1) + (y(t) - m(t - 1)) / span."""
    bands = np.outer([span, 1 - span], np.ones(len(y)))
    return y[0] + solve_banded((1, 0), bands, y - y[0])


def _standardised(x: Array) -> Array:
    return x / (x.std(axis=0) + 1e-9)


def _linear_features(y: Array, next_row: Array) -> Array:
    """How far the forecast lies from means over many spans, and the latest errors."""
    spans = [2**k for k in range(9) if 2**k < len(y) / 3]
    distances = np.column_stack([next_row - _recent_mean(y, span) for span in spans])
    n_lags = min(len(y) // 6, N_LAGS)
    latest = sliding_window_view(np.concatenate([np.zeros(n_lags), y[1:] - next_row[:-1]]), n_lags)
    return np.hstack([_standardised(distances), 0.5 * _standardised(latest)])


def _reservoir_features(z: Array, reservoir: Reservoir) -> Array:
    """Features of the series less its slow level, which would lead to inputs never seen."""
    deviations = _standardised(z - _recent_mean(z, min(len(z) / 4, 100)))
    reservoir.reset()
    x = reservoir.run(np.clip(INPUT_SPREAD * deviations, -1.5, 1.5))
    x = x - x.mean(axis=0)
    return x * np.sqrt(10 / (x.var(axis=0).sum() + 1e-12))  # As strong as ten linear features.


def _is_nonlinear(y: Array, reservoir: Reservoir) -> bool:
    """Whether a series (T, 1) seems to follow a rule that the reservoir learns, and lags do not.

    One row ahead, a smooth series is nearly linear, so ten rows ahead is tried too.
    """
    if len(y) < 10 * N_LAGS:
        return False
    u = scaled(y)[0]
    reservoir.reset()
    features = design_matrix(u, reservoir.run(u))[N_LAGS - 1 : -10]
    windows = sliding_window_view(u[:, 0], N_LAGS + 10)
    lags, targets = windows[:, :N_LAGS], windows[:, [N_LAGS, -1]]
    cut = len(targets) * 3 // 4

    def error(x: Array) -> Array:
        fold = Fold(Regression.of(x[:cut], targets[:cut]), x[cut:], targets[cut:])
        penalties = np.array([1e-10, 1e-7, 1e-4]) * cut
        return fold.errors(penalties, lambda e: np.abs(e).mean(axis=0)).min(axis=0)

    own, linear = error(features), error(design_matrix(lags, lags[:, :0]))
    naive = np.abs(targets - lags[:, -1:])[cut:].mean(axis=0)
    return bool(np.any((own < 0.7 * linear) & (own < 0.3 * naive)))


def _close_loop(
    y: Array, reservoir: Reservoir, smoothed: Branch, reach: int
) -> tuple[Array, Array]:
    """The closed loop's forecast, weighted for as long as its trials beat the smoother."""
    column = y[:, None]
    if not _is_nonlinear(column, reservoir):
        return np.empty(0), np.empty(0)
    validation = Validation(column, reservoir, min(LOOP_STEPS, reach))
    validation.add_noise()
    best = validation.trials[0]
    generator = next(validation.generators([best]))
    errors = np.abs(best.errors).mean(axis=0)[:, 0]
    steps = np.arange(1, len(errors) + 1)
    ratio = errors / np.interp(steps, smoothed.horizons, smoothed.errors + 1e-15)
    weights = np.clip(1 - np.maximum.accumulate(ratio) ** 2, 0, 1)
    # Past the trials, it hands over gradually.
    weights = np.concatenate([weights, np.linspace(weights[-1], 0, len(weights))])
    return generator.run(column, len(weights))[0][:, 0], weights
