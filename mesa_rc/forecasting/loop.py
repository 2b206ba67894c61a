"""The closed loop: a reservoir whose readout gives the next row is fed that output.

`choose` finds one that is accurate in short runs, and stays on the attractor in a long one.
"""

import copy
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from mesa_rc.checks import Array
from mesa_rc.estimators.auto import Candidate, ranked
from mesa_rc.parallel import one_blas_thread
from mesa_rc.readout.loop import close_loop
from mesa_rc.readout.ridge import Readout, design_matrix
from mesa_rc.readout.solvers import EPSILON, Regression
from mesa_rc.readout.validation import Fold
from mesa_rc.reservoirs.base import Reservoir
from mesa_rc.reservoirs.definition import Definition, define
from mesa_rc.reservoirs.nvar import count_terms
from mesa_rc.reservoirs.regimes import REGIMES

INPUT_SPREAD = 0.35  # The deviation of the inputs: swarms take them as angles.
VALID_ERROR = 0.4  # in deviations of the series
FEWEST_ROWS = 48
RECENT_ROWS = 5000  # Only these choose a loop and outline its attractor, which bounds the cost.
LAGS = (0, 1, 2, 4, 8, 16)  # of a delay embedding
LEAST_RADIUS = 0.3 * INPUT_SPREAD
PATIENCE, WARM_UP_ROWS = 100, 300

N_TRIALS, TRIAL_STEPS = 6, 100
PENALTIES = np.logspace(-30, -2, 15)  # as shares of the largest eigenvalue
MOST_STEP_ERROR = 30  # times the least; a penalty that is worse one step ahead gets no trial
NOISE, MOST_NOISE = 10, 0.03  # in deviations; inputs that would get more are noisy enough already.
MOST_UNITS, MOST_TERMS, MOST_DEGREE, ROWS_PER_FEATURE = 400, 500, 14, 4
N_WITH_NOISE, N_FINALISTS, N_LONG_RUNS = 3, 2, 3
# A loop that stays on the attractor is preferred if it keeps this share of the best one's digits.
DIGITS_KEPT = 0.7
#: What corrects a forecast under `auto`. There is no choice, which a backtest would have to repeat.
CORRECTING = REGIMES["loop"][2].sized(80)


def valid_steps(errors: Array, spread: Array) -> Array:
    """For errors (runs, steps, D), how many steps each run takes before it strays.

    A run has strayed once the root mean square of its errors, each in units of its column's
    deviation `spread`, exceeds 0.4.
    """
    strayed = np.sqrt(np.mean((errors / spread) ** 2, axis=2)) > VALID_ERROR
    return np.where(strayed.any(axis=1), strayed.argmax(axis=1), errors.shape[1])


def spread_of(y: Array) -> Array:
    """The deviation of each column, or 1 for a constant."""
    spread = y.std(axis=0)
    return np.where(spread > 0, spread, 1.0)


def scaled(y: Array) -> tuple[Array, Array, Array, tuple[float, float]]:
    """The inputs `(y - centre) / scale`, the centre, the scale, and bounds for a loop's outputs."""
    centre, scale = y.mean(axis=0), spread_of(y) / INPUT_SPREAD
    u = (y - centre) / scale
    margin = 0.1 * np.ptp(u)
    return u, centre, scale, (float(u.min() - margin), float(u.max() + margin))


class Attractor:
    """The states that rows u have visited, as points of a delay embedding.

    A state is off the attractor if it is twice as far from all of them as any of the last fifth
    was from those before, and at least 0.3 deviations.
    """

    def __init__(self, u: Array) -> None:
        self.lags = LAGS[: -(-len(LAGS) // u.shape[1])]
        points = self._embedded(u)
        earlier, later = np.split(points, [len(points) * 4 // 5])
        novelty = KDTree(earlier).query(later)[0].max()
        self.tree = KDTree(points)
        self.radius = max(2 * novelty, LEAST_RADIUS * points[0].size ** 0.5)

    def holds(self, rows: Array) -> np.ndarray:
        """Whether each row is on the attractor, but the first few, which lack a past."""
        distances, _ = self.tree.query(self._embedded(rows), distance_upper_bound=self.radius)
        return np.isfinite(distances)

    def neighbour(self, rows: Array, rank: int) -> int:
        """The row of u whose state is nearest (rank 0), or next nearest, to that after `rows`."""
        _, (index,) = self.tree.query(self._embedded(rows)[-1], [rank % self.tree.n + 1])
        return int(index) + self.lags[-1]

    def _embedded(self, rows: Array) -> Array:
        return np.hstack([rows[self.lags[-1] - lag : len(rows) - lag] for lag in self.lags])


@dataclass(frozen=True)
class Generator:
    """A reservoir at its start, and a readout of the next row of `(y - centre) / scale`."""

    reservoir: Reservoir
    readout: Readout
    centre: Array
    scale: Array
    bounds: tuple[float, float]

    @one_blas_thread()
    def run(self, y: Array, n_steps: int) -> tuple[Array, list[int]]:
        """The rows (n_steps, D) that follow y, and the steps at which the loop was restarted.

        Off the attractor a readout has learnt nothing. A loop that does not come back within 100
        steps, or hits a bound out there, is cut where it left, and goes on from a nearby row of y:
        from another each time, or it would repeat itself.
        """
        past = (y - self.centre) / self.scale
        known = past[-RECENT_ROWS:]
        attractor, reservoir = Attractor(known), self.reservoir.fresh()
        reservoir.run(past[:-1])
        rows, restarts, away = list[Array](), list[int](), past[:0]
        while len(rows) < n_steps:
            past = np.vstack([past[-LAGS[-1] - 1 :], away])
            new = close_loop(reservoir, self.readout, past[-1], PATIENCE, bounds=self.bounds)
            past, new = np.vstack([past, new]), np.vstack([away, new])
            held = attractor.holds(past)[-len(new) :]
            lost = np.logical_or.accumulate(np.isin(new, self.bounds).any(axis=1) & ~held)
            kept, away = np.split(new, [np.flatnonzero(held & ~lost).max(initial=-1) + 1])
            rows.extend(kept)
            past = past[: len(past) - len(away)]
            if len(rows) < n_steps and (lost.any() or len(away) >= PATIENCE):
                end = attractor.neighbour(past, len(restarts)) + 2
                past, away = known[:end][-WARM_UP_ROWS:], away[:0]
                reservoir.reset()
                reservoir.run(past[:-1])
                restarts.append(len(rows))
                rows.append(past[-1])
        return np.array(rows[:n_steps]) * self.scale + self.centre, restarts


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


def loop_candidates(n_rows: int, n_columns: int) -> list[Definition]:
    """The reservoirs that `auto` tries, as large as the rows can train."""
    size = n_rows // ROWS_PER_FEATURE
    found = []
    for n_lags, stride in ((1, 1), (4, 2)) if n_columns > 1 else ((1, 1), (6, 2), (5, 5)):
        sizes = {d: count_terms(n_columns, n_lags, d) for d in range(1, MOST_DEGREE + 1)}
        degree = max((d for d in sizes if sizes[d] <= min(size, MOST_TERMS)), default=1)
        found.append(define("nvar", n_lags=n_lags, stride=stride, degree=degree))
    n_units, gain = min(size, MOST_UNITS), min(1, 2 / n_columns**0.5)
    # One column is never the whole state, so it needs a network with memory.
    regimes = [regime for regime in REGIMES["loop"] if regime.links or n_columns > 1]
    return found + [regime.sized(n_units, gain) for regime in regimes]


@one_blas_thread()  # Threads that share small solves stall on a busy machine.
def choose(y: Array, reservoirs: list[Reservoir]) -> tuple[Generator, list[Candidate]]:
    """Train a closed loop for rows (T, D) on the best of some reservoirs, and rank them all."""
    tried: list[Validation] = []
    for reservoir in reservoirs:
        to_beat = tried[0].error if tried else np.inf
        tried = ranked([*tried, Validation(y, reservoir, to_beat=to_beat)])
    # A close fit that is unstable has the most to gain from noise.
    closest = sorted(tried, key=lambda one: one.step_error)[:N_WITH_NOISE]
    for validation in dict.fromkeys([tried[0], *closest]):
        validation.add_noise()
    tried = ranked(tried)
    ranking = [Candidate(define(one.reservoir), one.error) for one in tried]
    limit = max(tried[0].error ** DIGITS_KEPT, tried[0].error)
    generators = []
    for one in tried[:N_FINALISTS]:
        for generator in one.generators([t for t in one.trials[:N_LONG_RUNS] if t.error <= limit]):
            if _stays_on_attractor(generator, y[-RECENT_ROWS:]):
                return generator, ranking
            generators.append(generator)
    return generators[0], ranking


def _stays_on_attractor(generator: Generator, y: Array) -> bool:
    """Whether a run as long as y needs no restart, and ends with about y's means and deviations."""
    run, restarts = generator.run(y, len(y))
    late, spread = run[len(y) // 2 :], spread_of(y)
    shift, change = late.mean(axis=0) - y.mean(axis=0), late.std(axis=0) - y.std(axis=0)
    return not restarts and bool(np.all((abs(shift) < spread / 2) & (abs(change) < spread / 4)))
