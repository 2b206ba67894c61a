"""The Mackey-Glass delay equation, continued in closed loop (thesis 4.1.4)."""

from functools import partial

import numpy as np

from mesa_rc.checks import Array
from mesa_rc.compiled import kernel
from mesa_rc.tasks.trial import N_TRAIN, Signal, Trial, signal_rng, thesis_trial

SUBSTEPS = 10
N_FREE = 200


@kernel
def _slope(x: float, past: float) -> float:
    return 0.2 * past / (1 + past**10) - 0.1 * x


@kernel
def mackey_glass(n: int, delay: int) -> Array:
    """Return x(0) to x(n - 1), from the history 1.2, by RK4 with a step of 0.1."""
    h, lag = 1 / SUBSTEPS, delay * SUBSTEPS
    x = np.full(lag + n * SUBSTEPS, 1.2)
    for i in range(lag, len(x) - 1):
        before, after = x[i - lag], x[i - lag + 1]
        k1 = _slope(x[i], before)
        k2 = _slope(x[i] + h / 2 * k1, (before + after) / 2)
        k3 = _slope(x[i] + h / 2 * k2, (before + after) / 2)
        k4 = _slope(x[i] + h * k3, after)
        x[i + 1] = x[i] + h / 6 * (k1 + 2 * k2 + 2 * k3 + k4)
    return x[lag::SUBSTEPS].copy()


def trial(seed: int, n: int = N_TRAIN + N_FREE, *, delay: int) -> Trial:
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


SIGNALS = [Signal((f"mg{delay}",), partial(trial, delay=delay)) for delay in (16, 17)]
