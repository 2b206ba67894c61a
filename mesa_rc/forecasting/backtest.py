"""Forecasts of the past from the rows before it: for comparisons, and for intervals."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from mesa_rc.checks import Array
from mesa_rc.forecasting.pipeline import Pipeline, fill_gaps

type Progress = Callable[[int, int], None] | None

FULL, PLAIN, NAIVE, SEASONAL = "with reservoir", "without reservoir", "naive", "seasonal naive"
FEWEST_ORIGINS, MOST_ORIGINS, ROWS_IN_ALL = 6, 20, 20_000
FEWEST_KNOWN = 5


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
