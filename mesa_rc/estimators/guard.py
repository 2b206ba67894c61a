"""A fallback on the inputs alone, where the features are unlike any that a ridge knows."""

import numpy as np

from mesa_rc.checks import Array
from mesa_rc.readout.regression import Ridge

# A training row's leverage is at most 1, and on average the number of weights over that of rows.
FAMILIAR_LEVERAGE = 0.5
# Leverage counts the error due to noise alone; far from the data, that of the model is about
# this many times as large.
MODEL_ERROR_RATIO = 30.0


class GuardedReadout:
    """The readout of a validated ridge on [inputs, features].

    Validation often picks a tiny penalty, and one event of a new kind then throws the output far
    beyond anything plausible. So with f the ridge's output, l that of the inputs alone, E their
    validation errors and h the row's leverage, the output is

        l + (f - l) / (1 + MODEL_ERROR_RATIO (E_f / E_l) max(h - FAMILIAR_LEVERAGE, 0)).

    That is f on familiar rows, and for an exact fit.
    """

    def __init__(self, ridge: Ridge, n_inputs: int) -> None:
        solution, whole, p = ridge.solve(), ridge.whole, ridge.n_columns
        linear, unit = ridge.fit(0, n_inputs).solution, whole.units(ridge.floor)[:p]
        trained = ridge.fit(0, p).trained
        assert trained is not None
        self.weights, self.linear = solution.weights, linear.weights[: 1 + n_inputs].copy()
        relative_error = solution.error / np.maximum(linear.error, np.finfo(float).tiny)
        self.distrust = MODEL_ERROR_RATIO * relative_error
        self.mean, self.axes = whole.mean[:p], trained.axes / unit[:, None]
        self.shrinkage = 1 / (1 + solution.penalty / trained.singular[:, None] ** 2)

    def predict(self, inputs: Array, features: Array) -> Array:
        """Map inputs (T, D) and features (T, F) to outputs (T, K)."""
        columns = np.hstack([inputs, features])
        leverage = np.square((columns - self.mean) @ self.axes) @ self.shrinkage
        trust = 1 / (1 + self.distrust * np.maximum(leverage - FAMILIAR_LEVERAGE, 0))
        full = self.weights[0] + columns @ self.weights[1:]
        return trust * full + (1 - trust) * (self.linear[0] + inputs @ self.linear[1:])
