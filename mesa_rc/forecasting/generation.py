"""Generation in closed loop: a reservoir learns the next row, and is then fed its own output."""

import copy
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from mesa_rc.checks import Array
from mesa_rc.readout.loop import close_loop
from mesa_rc.readout.ridge import Readout, design_matrix
from mesa_rc.readout.solvers import ridge
from mesa_rc.reservoirs.base import Reservoir

INPUT_SPREAD = 0.35  # The deviation of the inputs: swarms take them as angles.
PENALTIES = np.logspace(-14, -2, 7)  # for each row
VALID_ERROR = 0.4  # in deviations of the series
N_TRIALS = 4
N_LAGS = 26


def valid_steps(errors: Array, spread: Array) -> Array:
    """For errors (runs, steps, D), how many steps each run takes before it strays.

    A run has strayed once the root mean square of its errors, each in units of its column's
    deviation `spread`, exceeds 0.4.
    """
    strayed = np.sqrt(np.mean((errors / spread) ** 2, axis=2)) > VALID_ERROR
    return np.where(strayed.any(axis=1), strayed.argmax(axis=1), errors.shape[1])


@dataclass(frozen=True)
class Generator:
    """A readout of the next row, for series scaled by `(y - centre) / scale`."""

    readout: Readout
    centre: Array
    scale: Array
    bounds: tuple[float, float]
    trial_errors: Array  # (runs, steps, D), of the runs that chose the penalty

    @classmethod
    def fit(cls, y: Array, reservoir: Reservoir, n_steps: int) -> Self:
        """Train on (T, D) rows, with the penalty whose runs of n_steps best follow the last ones.

        The error of one step cannot choose it: the closest fit is often unstable in a loop.
        """
        centre, scale = y.mean(axis=0), spread_of(y) / INPUT_SPREAD
        u = (y - centre) / scale
        margin = 0.1 * np.ptp(u)
        bounds = float(u.min() - margin), float(u.max() + margin)
        cut, washout = len(y) * 3 // 4, min(len(y) // 10, 100)
        n_steps = min(n_steps, (len(y) - cut) // 2)
        origins = np.linspace(cut, len(y) - n_steps, N_TRIALS).astype(int)
        features, states = _drive(reservoir, u, origins)
        design = design_matrix(u, features)
        truth = sliding_window_view(u, n_steps, axis=0)[origins].transpose(0, 2, 1)

        def train(end: int, penalty: Array) -> Array:
            return ridge(design[washout : end - 1], u[washout + 1 : end], penalty * end)

        trials = [
            _run(states, Readout(weights), u[origins - 1], n_steps, bounds) - truth
            for weights in train(cut, PENALTIES)
        ]
        best = int(np.argmin([np.sqrt(np.abs(errors)).mean() for errors in trials]))
        readout = Readout(train(len(y), PENALTIES[best]))
        return cls(readout, centre, scale, bounds, trials[best] * scale)

    def runs(self, y: Array, reservoir: Reservoir, origins: np.ndarray, n_steps: int) -> Array:
        """(origins, n_steps, D): the rows generated from each origin on, given those before it."""
        u = (y - self.centre) / self.scale
        _, states = _drive(reservoir, u[: origins[-1]], origins)
        runs = _run(states, self.readout, u[origins - 1], n_steps, self.bounds)
        return runs * self.scale + self.centre


def is_nonlinear(y: Array, reservoir: Reservoir) -> bool:
    """Whether a series (T, 1) seems to follow a rule that the reservoir learns, and lags do not.

    One row ahead, a smooth series is nearly linear, so ten rows ahead is tried too.
    """
    if len(y) < 10 * N_LAGS:
        return False
    u = (y - y.mean()) / spread_of(y) * INPUT_SPREAD
    reservoir.reset()
    features = design_matrix(u, reservoir.run(u))[N_LAGS - 1 : -10]
    windows = sliding_window_view(u[:, 0], N_LAGS + 10)
    lags, targets = windows[:, :N_LAGS], windows[:, [N_LAGS, -1]]
    cut = len(targets) * 3 // 4

    def error(x: Array) -> Array:
        weights = ridge(x[:cut], targets[:cut], np.array([1e-10, 1e-7, 1e-4]) * cut)
        return np.abs(x[cut:] @ weights - targets[cut:]).mean(axis=1).min(axis=0)

    own, linear = error(features), error(design_matrix(lags, lags[:, :0]))
    naive = np.abs(targets - lags[:, -1:])[cut:].mean(axis=0)
    return bool(np.any((own < 0.7 * linear) & (own < 0.3 * naive)))


def spread_of(y: Array) -> Array:
    """The deviation of each column, or 1 for a constant."""
    spread = y.std(axis=0)
    return np.where(spread > 0, spread, 1.0)


def _drive(reservoir: Reservoir, u: Array, origins: np.ndarray) -> tuple[Array, list[Reservoir]]:
    """The features of all rows, and a copy of the reservoir one row short of each origin."""
    reservoir.reset()
    *before, rest = np.split(u, origins - 1)
    features, states = [], []
    for rows in before:
        features.append(reservoir.run(rows))
        states.append(copy.deepcopy(reservoir))
    return np.vstack([*features, reservoir.run(rest)]), states


def _run(
    states: list[Reservoir],
    readout: Readout,
    firsts: Array,
    n_steps: int,
    bounds: tuple[float, float],
) -> Array:
    return np.array(
        [
            close_loop(copy.deepcopy(state), readout, first, n_steps, bounds=bounds)
            for state, first in zip(states, firsts, strict=True)
        ]
    )
