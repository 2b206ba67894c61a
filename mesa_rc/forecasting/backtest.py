"""Forecasts of the past from the rows before it, and the prediction intervals that they give."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy.special import ndtri

from mesa_rc.checks import Array
from mesa_rc.forecasting.pipeline import Pipeline, fill_gaps

type Progress = Callable[[int, int], None] | None

FULL, PLAIN, NAIVE, SEASONAL = "with reservoir", "without reservoir", "naive", "seasonal naive"
FEWEST_ORIGINS, MOST_ORIGINS, ROWS_IN_ALL = 6, 20, 20_000
FEWEST_KNOWN = 5
# A few overlapping forecasts understate what the future can do, and more so the fewer times a
# step fits into the series: the margin is MARGIN + step / rows + (FEW_ROWS / rows)².
MARGIN, FEW_ROWS = 1.1, 9
SPANS = (1, 2, 4, 8, 16)  # The numbers of last rows whose errors are compared with
USUAL_ROWS = 60  # those of so many rows before them.
CHANCE = 3.5  # The mean of k absolute errors seldom passes 1 + CHANCE / √k of the usual.


def choose_origins(y: Array, horizon: int) -> tuple[np.ndarray, int]:
    """The rows at which past forecasts start, all in the later half, and how far they reach."""
    n = len(y)
    horizon = min(horizon, n // 4)
    count = int(np.clip(ROWS_IN_ALL // n, FEWEST_ORIGINS, MOST_ORIGINS))
    span = min(max(count * horizon, n // 5), n // 2 - horizon)
    # Uneven spacing keeps the origins from all falling on one day of the week.
    shares = (np.arange(count) + np.arange(count) * 0.618 % 1) / count
    origins = np.unique(n - horizon - (span * shares).astype(int))
    return origins[np.cumsum(~np.isnan(y))[origins - 1] >= FEWEST_KNOWN], horizon


def futures(y: Array, origins: np.ndarray, horizon: int) -> Array:
    return y[origins[:, None] + np.arange(horizon)]


def naive_forecasts(
    y: Array, origins: np.ndarray, horizon: int, seasons: list[int]
) -> dict[str, Array]:
    """The last value, and the last season, repeated from each origin. Of seasons, the best."""
    pasts, truth = [fill_gaps(y[:origin], []) for origin in origins], futures(y, origins, horizon)
    last, *seasonal = (
        np.array([np.resize(past[-length:], horizon) for past in pasts]) for length in (1, *seasons)
    )
    if not seasons:
        return {NAIVE: last}
    return {NAIVE: last, SEASONAL: min(seasonal, key=lambda f: np.nanmean(np.abs(f - truth)))}


def refitted_forecasts(
    y: Array,
    fit: Callable[[Array], Pipeline],
    origins: np.ndarray,
    horizon: int,
    progress: Progress,
) -> dict[str, Array]:
    """Everything is fitted anew at each origin, seasons included, on the rows before it."""
    full, plain = [], []
    for origin in origins:
        pipeline = fit(y[:origin])
        full.append(pipeline.predict(horizon))
        plain.append(pipeline.predict(horizon, with_reservoir=False))
        if progress:
            progress(len(full), len(origins))
    return {FULL: np.array(full), PLAIN: np.array(plain)}


def compare(forecasts: dict[str, Array], truth: Array) -> pd.DataFrame:
    """Each method's mean absolute error, and its ratio to the better naive forecast's."""
    errors = pd.Series({name: np.nanmean(np.abs(f - truth)) for name, f in forecasts.items()})
    naive = errors.filter([NAIVE, SEASONAL]).min()
    return pd.DataFrame({"mae": errors, "relative": errors / (naive or np.nan)})


def half_widths(errors: Array, horizon: int, level: float, residuals: Array) -> Array:
    """How far from the forecast a share `level` of values should fall, at each step.

    The backtest's `errors` (origins, H) are too few for a quantile at each step. They give a
    size, which is smoothed over the steps and never falls, and then all errors in units of their
    size give one quantile. A shock in the last `residuals` (T,) adds its own variance.
    """
    sizes, known = np.abs(np.nan_to_num(errors)), ~np.isnan(errors)
    steps, ahead = np.arange(1, errors.shape[1] + 1), np.arange(1, horizon + 1)
    knots = np.unique(np.rint(np.geomspace(1, steps[-1], 12)))
    near = np.exp(-0.5 * (np.subtract.outer(np.log(knots), np.log(steps)) / 0.3) ** 2) + 1e-12
    typical = np.maximum.accumulate(near @ sizes.sum(axis=0) / (near @ known.sum(axis=0)))
    shock = ndtri((1 + level) / 2) * np.sqrt(np.pi / 2) * shock_size(residuals)
    if typical[0] == 0:
        return shock * np.sqrt(ahead)
    quantile = np.quantile((sizes / np.interp(steps, knots, typical))[known], level)
    n_rows = len(residuals)
    margin = MARGIN + np.minimum(ahead, steps[-1]) / n_rows + (FEW_ROWS / n_rows) ** 2
    # Past the backtest's reach, errors are taken to grow as a random walk's do.
    size = np.interp(ahead, knots, typical) * np.sqrt(np.maximum(ahead / steps[-1], 1))
    return np.hypot(margin * quantile * size, shock * np.minimum(size / size[0], np.sqrt(ahead)))


def shock_size(residuals: Array) -> float:
    """By how much the last absolute errors exceed the usual, in quadrature; 0 if by chance.

    Nothing yet tells an outlier from a new level or a new volatility, so all must be allowed for.
    """
    sizes, excess = np.abs(residuals), 0.0
    for span in (span for span in SPANS if 3 * span <= len(sizes)):
        recent, usual = sizes[-span:].mean(), sizes[-span - USUAL_ROWS : -span].mean()
        if recent > (1 + CHANCE / np.sqrt(span)) * usual:
            excess = max(excess, float(recent * np.sqrt(1 - (usual / recent) ** 2)))
    return excess
