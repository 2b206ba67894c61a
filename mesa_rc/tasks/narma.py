"""Nonlinear autoregressive moving averages (thesis 4.1.3)."""

import numpy as np

from mesa_rc.checks import Array
from mesa_rc.compiled import kernel
from mesa_rc.tasks.trial import (
    LONG_ROWS,
    N_TEST,
    N_TRAIN,
    Signal,
    Trial,
    long_trial,
    signal_rng,
    thesis_trial,
)

ORDERS = {f"narma{order}": order for order in (2, 5, 10, 15, 20)}
WASHOUT = 50


def narma(u: Array, order: int) -> Array:
    """Return y(t + 1) in row t, starting from rest."""
    v = np.r_[np.zeros(order), 0.2 * u]  # the customary U(0, 0.5) diverges at orders 15 and 20
    y = np.zeros(len(v) + 1)
    _iterate(v, order, y)
    return y[order + 1 :]


@kernel
def _iterate(v: Array, order: int, y: Array) -> None:
    for t in range(order, len(v)):
        if order == 2:
            y[t + 1] = 0.4 * y[t] + 0.4 * y[t] * y[t - 1] + 0.6 * v[t] ** 3 + 0.1
        else:
            recent = 0.0
            for k in range(t - order + 1, t + 1):
                recent += y[k]
            y[t + 1] = 0.3 * y[t] + 0.05 * y[t] * recent + 1.5 * v[t - order + 1] * v[t] + 0.1


def from_inputs(inputs: Array) -> Trial:
    targets = {name: narma(inputs[:, 0], order) for name, order in ORDERS.items()}
    if not all(np.isfinite(target).all() for target in targets.values()):
        raise ValueError("NARMA diverges on these inputs; it expects values from 0 to 1")
    return thesis_trial(inputs, targets, WASHOUT, hold=4)


def trial(seed: int, n: int = WASHOUT + N_TRAIN + N_TEST) -> Trial:
    return from_inputs(signal_rng(seed, "narma").random((n, 1)))


def standard_trial(seed: int) -> Trial:
    """NARMA10 as the literature has it, on U(0, 0.5). A signal that diverges is drawn again."""
    rng = signal_rng(seed, "narma10_standard")
    while True:
        u = rng.uniform(0, 0.5, LONG_ROWS)
        y = narma(5 * u, 10)
        if y.max() < 1.5:
            return long_trial(u[:, None], {"narma10_standard": y})


SIGNAL = Signal(tuple(ORDERS), trial, from_inputs)
STANDARD = Signal(("narma10_standard",), standard_trial)
