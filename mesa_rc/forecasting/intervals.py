"""Prediction intervals, from a backtest's errors and from what the last rows did."""

import numpy as np
from scipy.special import ndtri

from mesa_rc.checks import Array

MARGIN = 1.1  # A few overlapping forecasts understate what the future can do,
SHORT_MARGIN = 7.0  # and more so in a short series: this over its rows is added.
SPANS = (1, 2, 4, 8, 16)  # The numbers of last rows whose errors are compared with
USUAL_ROWS = 60  # those of so many rows before them.
CHANCE = 3.5  # The mean of k absolute errors seldom passes 1 + CHANCE / √k of the usual.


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
    margin = MARGIN + SHORT_MARGIN / len(residuals)
    # Past the backtest's reach, errors are taken to grow as a random walk's do.
    size = np.interp(ahead, knots, typical) * np.sqrt(np.maximum(ahead / steps[-1], 1))
    return np.hypot(margin * quantile * size, shock * np.minimum(size / size[0], np.sqrt(ahead)))


def shock_size(residuals: Array) -> float:
    """By how much the last absolute errors exceed what chance allows, in quadrature; mostly 0.

    Nothing yet tells an outlier from a new level or a new volatility, so all must be allowed for.
    """
    sizes, excess = np.abs(residuals), 0.0
    for span in (span for span in SPANS if 3 * span <= len(sizes)):
        recent = sizes[-span:].mean()
        allowed = (1 + CHANCE / np.sqrt(span)) * sizes[-span - USUAL_ROWS : -span].mean()
        if recent > allowed:
            excess = max(excess, float(recent * np.sqrt(1 - (allowed / recent) ** 2)))
    return excess
