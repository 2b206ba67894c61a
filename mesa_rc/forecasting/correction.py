"""A ridge readout that forecasts the errors of a simpler forecast, at many horizons at once."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from mesa_rc.checks import Array
from mesa_rc.readout.solvers import Regression
from mesa_rc.readout.validation import Fold, validation_errors

PENALTIES = np.array([1e-8, 1e-5, 1e-3, 0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30])  # for each row
CUTS = (0.4, 0.55, 0.7, 0.85)  # Each block is predicted from the rows before it.
UNUSUAL = 4.0  # A row's squared length, in means, past which it is extrapolation.
EVIDENCE_PER_ROW = 0.2  # Log-likelihood for each row and unit of log error, one step ahead.
BANDWIDTH = 0.5  # Horizons this close in their logarithm pool their evidence.


class Corrections(NamedTuple):
    """For each penalty and horizon: a correction, and the log of the share of error it left."""

    values: Array
    losses: Array


def fit_corrections(features: Array, errors: Array, horizons: np.ndarray) -> Corrections:
    """Regress errors (T, H) on features (T, F), and apply the result to the last row.

    `errors[t, i]` belongs to the forecast of row `t + horizons[i]`, and is 0 past the end.
    Blocks are tested forwards only, with no target from after their start: overlapping
    targets would otherwise make any slow feature look useful.
    """
    n = len(features)
    x, targets = features - features.mean(axis=0), np.arange(n)[:, None] + horizons

    def fold(cut: int, tested: slice) -> Fold:
        # Over the square root of their number, the rows make a penalty count for each row.
        trained = Regression.of(x[:cut] / cut**0.5, errors[:cut] * (targets[:cut] < cut) / cut**0.5)
        # A row unlike any that was learnt from is pulled back among them.
        usual = np.square(x[:cut]).sum() / cut + 1e-12
        size = np.square(x[tested]).sum(axis=1, keepdims=True) / usual
        wanted = np.where(targets[tested] < n, errors[tested], np.nan)
        return Fold(trained, x[tested] / np.maximum(size / UNUSUAL, 1), wanted)

    cuts = [round(share * n) for share in CUTS]
    folds = (fold(cut, slice(cut, end)) for cut, end in pairwise([*cuts, n]))
    left = validation_errors(folds, PENALTIES, lambda e: np.nansum(abs(e), axis=0)).sum(axis=0)
    before = np.abs(errors[cuts[0] :]).sum(axis=0)
    whole, (last,), *_ = fold(n, slice(n - 1, n))
    corrections = last @ whole.weights(PENALTIES[:, None, None])
    return Corrections(corrections, np.log((left + 1e-12) / (before + 1e-12)))


def blend(sets: list[Corrections], horizons: np.ndarray, n_rows: int) -> Array:
    """Average the corrections by their evidence. No correction starts with half the weight."""
    nothing = np.zeros(len(horizons))
    corrections = np.vstack([nothing, *(one.values for one in sets)])
    losses = np.vstack([nothing, *(one.losses for one in sets)])
    near = np.exp(-0.5 * (np.subtract.outer(np.log(horizons), np.log(horizons)) / BANDWIDTH) ** 2)
    losses = losses @ (near / near.sum(axis=0))
    # Errors further ahead overlap, so the same rows hold less evidence.
    weights = np.exp(-EVIDENCE_PER_ROW * n_rows / np.sqrt(horizons) * (losses - losses.min(axis=0)))
    weights[0] *= len(weights) - 1
    return np.average(corrections, axis=0, weights=weights)
