"""The thesis's suite (4.1.1 to 4.1.4).

Short-term memory (STM) and parity check (PC) share one stream of bits. NARMA asks for nonlinear
autoregressive moving averages, and the Mackey-Glass delay equation is continued in closed loop.
"""

from functools import partial

import numpy as np

from mesa_rc.checks import Array
from mesa_rc.compiled import kernel
from mesa_rc.tasks.trial import (
    N_TEST,
    N_TRAIN,
    Signal,
    Trial,
    delayed,
    signal_rng,
    thesis_trial,
)

DELAYS = range(1, 11)
BITS_WASHOUT = 20
BIT_SUBTASKS = tuple(f"{family}{k}" for family in ("stm", "pc") for k in DELAYS)

NARMA_ORDERS = {f"narma{order}": order for order in (2, 5, 10, 15, 20)}
NARMA_WASHOUT = 50

SUBSTEPS = 10  # of the Mackey-Glass equation, in a unit of time
N_FREE = 200  # rows for which its closed loop runs


def from_bits(inputs: Array) -> Trial:
    """STM k asks for u(t - k), and PC k for the parity of u(t - k) to u(t)."""
    bits = inputs[:, 0]
    count = bits.cumsum()
    memory = [delayed(bits, k) for k in DELAYS]
    parity = [(count - delayed(count, k + 1)) % 2 for k in DELAYS]
    targets = dict(zip(BIT_SUBTASKS, memory + parity, strict=True))
    return thesis_trial(inputs, targets, BITS_WASHOUT, hold=16)


def bits_trial(seed: int, n: int = BITS_WASHOUT + N_TRAIN + N_TEST) -> Trial:
    return from_bits(signal_rng(seed, "bits").integers(0, 2, (n, 1)).astype(float))


def narma(u: Array, order: int) -> Array:
    """Return y(t + 1) in row t, starting from rest."""
    v = np.r_[np.zeros(order), 0.2 * u]  # the customary U(0, 0.5) diverges at orders 15 and 20
    y = np.zeros(len(v) + 1)
    _iterate_narma(v, order, y)
    return y[order + 1 :]


@kernel
def _iterate_narma(v: Array, order: int, y: Array) -> None:
    for t in range(order, len(v)):
        if order == 2:
            y[t + 1] = 0.4 * y[t] + 0.4 * y[t] * y[t - 1] + 0.6 * v[t] ** 3 + 0.1
        else:
            recent = 0.0
            for k in range(t - order + 1, t + 1):
                recent += y[k]
            y[t + 1] = 0.3 * y[t] + 0.05 * y[t] * recent + 1.5 * v[t - order + 1] * v[t] + 0.1


def narma_from_inputs(inputs: Array) -> Trial:
    targets = {name: narma(inputs[:, 0], order) for name, order in NARMA_ORDERS.items()}
    if not all(np.isfinite(target).all() for target in targets.values()):
        raise ValueError("NARMA diverges on these inputs; it expects values from 0 to 1")
    return thesis_trial(inputs, targets, NARMA_WASHOUT, hold=4)


def narma_trial(seed: int, n: int = NARMA_WASHOUT + N_TRAIN + N_TEST) -> Trial:
    return narma_from_inputs(signal_rng(seed, "narma").random((n, 1)))


@kernel
def _mackey_glass_slope(x: float, past: float) -> float:
    return 0.2 * past / (1 + past**10) - 0.1 * x


@kernel
def mackey_glass(n: int, delay: int) -> Array:
    """Return x(0) to x(n - 1), from the history 1.2, by RK4 with a step of 0.1."""
    h, lag = 1 / SUBSTEPS, delay * SUBSTEPS
    x = np.full(lag + n * SUBSTEPS, 1.2)
    for i in range(lag, len(x) - 1):
        before, after = x[i - lag], x[i - lag + 1]
        k1 = _mackey_glass_slope(x[i], before)
        k2 = _mackey_glass_slope(x[i] + h / 2 * k1, (before + after) / 2)
        k3 = _mackey_glass_slope(x[i] + h / 2 * k2, (before + after) / 2)
        k4 = _mackey_glass_slope(x[i] + h * k3, after)
        x[i + 1] = x[i] + h / 6 * (k1 + 2 * k2 + 2 * k3 + k4)
    return x[lag::SUBSTEPS].copy()


def mackey_glass_trial(seed: int, n: int = N_TRAIN + N_FREE, *, delay: int) -> Trial:
    start = int(signal_rng(seed, "mg").integers(500, 1500, endpoint=True))
    series = mackey_glass(start + n + 1, delay)[start:] - 0.35
    return thesis_trial(
        series[:-1, None],
        {f"mg{delay}": series[1:]},
        washout=0,
        n_feedback=1,
        bounds=(-0.5, 1.5),
        hold=2,
    )


SIGNALS = [
    Signal(BIT_SUBTASKS, bits_trial, from_bits),
    Signal(tuple(NARMA_ORDERS), narma_trial, narma_from_inputs),
    *(Signal((f"mg{delay}",), partial(mackey_glass_trial, delay=delay)) for delay in (16, 17)),
]
