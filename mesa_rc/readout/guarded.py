"""A validated readout that falls back on its inputs where the features are unlike any it knows."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from mesa_rc.checks import Array
from mesa_rc.readout.validated import RidgePath, ValidatedRidge, pooled

# A training row's leverage is at most 1, and on average the number of weights over that of rows.
FAMILIAR_LEVERAGE = 0.5
# Leverage counts the error due to noise alone; far from the data, that of the model is larger.
CAUTION = 30.0


class Guard(NamedTuple):
    linear: Array  # (1 + D, K): the weights of the inputs alone
    doubt: Array  # (K,)
    mean: Array  # (P,)
    axes: Array  # (P, R)
    precision: Array  # (R, K): 1 / (eigenvalue + penalty)


@dataclass(eq=False)
class GuardedRidge(ValidatedRidge):
    """Ridge on [inputs, features], whose `spans` is the one range of the inputs.

    Validation often picks a tiny penalty, and one event of a new kind then throws the output far
    beyond anything plausible. So with f the ridge's output, l that of the inputs alone, E their
    validation errors and h the row's leverage, the output is

        l + (f - l) / (1 + CAUTION (E_f / E_l) max(h - FAMILIAR_LEVERAGE, 0)).

    That is f on familiar rows, for an exact fit, and when the penalty is given.
    """

    guard: Guard | None = field(default=None, repr=False)

    def add(self, *parts: Array) -> None:
        super().add(*parts)
        self.guard = None

    def prepare(self) -> None:
        """Do now the work that the first `predict` after `add` would do."""
        solution = self.solve()
        if self.guard is not None or np.isnan(solution.error).any():
            return
        whole, n_inputs = pooled(self.blocks), self.spans[0][1]
        linear, path = (
            self.solve_span(0, n_inputs),
            RidgePath(whole, self.units(whole, self.n_columns)),
        )
        self.guard = Guard(
            linear.weights[: 1 + n_inputs].copy(),
            CAUTION * solution.error / np.maximum(linear.error, np.finfo(float).tiny),
            whole.mean[: self.n_columns],
            path.axes,
            1 / (path.eigenvalues[:, None] + solution.penalty),
        )

    def predict(self, inputs: Array, features: Array) -> Array:
        """Map inputs (T, D) and features (T, F) to outputs (T, K)."""
        self.prepare()
        columns, weights = np.hstack([inputs, features]), self.solve().weights
        outputs = weights[0] + columns @ weights[1:]
        if (guard := self.guard) is None:
            return outputs
        leverage = np.square((columns - guard.mean) @ guard.axes) @ guard.precision
        trust = 1 / (1 + guard.doubt * np.maximum(leverage - FAMILIAR_LEVERAGE, 0))
        return trust * outputs + (1 - trust) * (guard.linear[0] + inputs @ guard.linear[1:])
