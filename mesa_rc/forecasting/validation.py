"""The training of a closed loop's readout, with the noise and penalty that runs best."""

import copy
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from mesa_rc.checks import Array
from mesa_rc.estimators.choice import ranked
from mesa_rc.forecasting.generation import INPUT_SPREAD, RECENT_ROWS, Generator, scaled
from mesa_rc.readout.loop import close_loop
from mesa_rc.readout.ridge import Readout, design_matrix
from mesa_rc.readout.solvers import EPSILON, Regression
from mesa_rc.readout.validation import Fold
from mesa_rc.reservoirs.base import Reservoir

N_TRIALS, TRIAL_STEPS = 6, 100
PENALTIES = np.logspace(-30, -2, 15)  # as shares of the largest eigenvalue
MOST_STEP_ERROR = 30  # times the least; a penalty that is worse one step ahead gets no trial
NOISE, MOST_NOISE = 10, 0.03  # in deviations; inputs that would get more are noisy enough already.


class LoopTraining(NamedTuple):
    """A way to train the readout, and how its closed loop followed held-out rows."""

    error: float  # the geometric mean over runs and steps, in deviations
    noise: float
    penalty: float
    errors: Array  # (runs, steps, D), in the series' own units


class Validation:
    """Tries ways to train a reservoir's readout, by short runs in the last fifth of the rows.

    The error of one step cannot choose among them: the closest fit is often unstable in a loop.
    Nor can the mean error of long runs, which favours a loop that sinks to the series' mean. The
    geometric mean rewards each digit that a run gets right.

    If even the error of one step is above `to_beat`, a single trial is made, for the record.
    """

    def __init__(
        self, y: Array, reservoir: Reservoir, n_steps: int = TRIAL_STEPS, to_beat: float = np.inf
    ) -> None:
        self.reservoir, self.to_beat = reservoir, to_beat
        self.all_inputs, self.centre, self.scale, self.bounds = scaled(y)
        self.u = u = self.all_inputs[-RECENT_ROWS:]
        self.cut = len(u) * 4 // 5
        n_steps = min(n_steps, (len(u) - self.cut) // 2)
        origins = np.unique(np.linspace(self.cut, len(u) - n_steps, N_TRIALS).astype(int))
        driven, features, self.starts = reservoir.fresh(), [], []
        *before, rest = np.split(u, origins - 1)
        for rows, origin in zip(before, origins, strict=True):
            features.append(driven.run(rows))
            self.starts.append((copy.deepcopy(driven).copies(), u[origin - 1]))
        self.features = np.vstack([*features, driven.run(rest)])
        self.truth = u[origins[:, None] + np.arange(n_steps)]
        self.trials: list[LoopTraining] = []  # the best first
        self.step_error = self._try(0.0)

    @property
    def error(self) -> float:
        return self.trials[0].error

    def add_noise(self) -> None:
        """Also train on inputs with noise of ten times the error of one step.

        Clean rows lie on the attractor, and say nothing of what to do beside it, where a loop's
        own errors take it. Noisy inputs with clean targets teach it to return.
        """
        if self.step_error < min(MOST_NOISE / NOISE, self.to_beat):
            self._try(NOISE * self.step_error * INPUT_SPREAD)

    def generators(self, trials: list[LoopTraining]) -> Iterator[Generator]:
        """Train on all rows as each trial did."""
        for noise in dict.fromkeys(trial.noise for trial in trials):
            trained = self._train(self.all_inputs, noise)
            for trial in (trial for trial in trials if trial.noise == noise):
                readout = _readout(trained, trial.penalty)
                yield Generator(self.reservoir, readout, self.centre, self.scale, self.bounds)

    def _try(self, noise: float) -> float:
        """Add a trial for each promising penalty, and give the least error of one step."""
        u, cut, features = self.u, self.cut, self.features
        trained = self._train(u[:cut], noise, None if noise else features[:cut])
        fold = Fold(trained, design_matrix(u, features)[cut:-1], np.diff(u[cut:], axis=0))
        step_errors = fold.errors(PENALTIES * trained.largest_eigenvalue, _geometric_mean)
        # Below the least eigenvalue, penalties differ in nothing that matters.
        distinct = np.r_[np.abs(np.diff(np.log(step_errors))) > 1e-3, True]
        least = step_errors[distinct].min()
        promising = step_errors <= least * (MOST_STEP_ERROR if least < self.to_beat else 1)
        loop = partial(close_loop, n_steps=self.truth.shape[1], bounds=self.bounds)
        for penalty in PENALTIES[distinct & promising]:
            readout = _readout(trained, penalty)
            runs = [loop(next(states), readout, first) for states, first in self.starts]
            errors = runs - self.truth
            error = float(_geometric_mean(np.vstack(errors)))
            self.trials.append(LoopTraining(error, noise, penalty, errors * self.scale))
        self.trials = ranked(self.trials)
        return float(least)

    def _train(self, u: Array, noise: float, features: Array | None = None) -> Regression:
        """Regress the change to the next row, which is small, on [1, inputs, features]."""
        inputs = u + noise * np.random.default_rng(self.reservoir.seed).normal(size=u.shape)
        if features is None:
            features = self.reservoir.fresh().run(inputs)
        washout = min(len(u) // 10, 100)
        x, changes = design_matrix(inputs, features)[:-1], u[1:] - inputs[:-1]
        return Regression.of(x[washout:], changes[washout:], n_free=1, standardise=True)


def _readout(changes: Regression, share: float) -> Readout:
    """The readout of the next row, under a penalty that is a share of the largest eigenvalue."""
    weights = changes.weights(share * changes.largest_eigenvalue)
    present_row = np.eye(len(weights), weights.shape[1], k=-1)
    return Readout(weights + present_row)


def _geometric_mean(errors: Array) -> Array:
    """Over the rows of errors (..., T, D), of each row's root mean square, in deviations."""
    squares = np.square(errors / INPUT_SPREAD).mean(axis=-1)
    return np.exp(0.5 * np.log(squares + EPSILON**2).mean(axis=-1))
