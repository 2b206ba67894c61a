"""Tasks with continuous inputs, outside the suite: is a reservoir a specialist?

They follow the suite's protocol: a washout of 50, 1,000 rows to train and 500 to test. `SEEN`
steered the design and tuning of `wave`. `UNSEEN` played no part in either.
"""

import functools
from collections.abc import Callable, Iterable
from itertools import combinations, combinations_with_replacement

import numpy as np
import pandas as pd
from reservoirpy.datasets import santafe_laser
from scipy.signal import lfilter

from mesa_rc.checks import Array
from mesa_rc.evaluation.benchmark import run_trial
from mesa_rc.reservoirs.definition import Definition
from mesa_rc.tasks import dynamics
from mesa_rc.tasks.trial import N_TEST, N_TRAIN, Trial, delayed, signal_rng, thesis_trial

WASHOUT = 50
N_ROWS = WASHOUT + N_TRAIN + N_TEST
N_DRAWN = N_ROWS + 50  # leaves room for targets that lie ahead

type Rng = np.random.Generator
type Task = Callable[[Rng], Trial]


def trial(u: Array, targets: Iterable[Array]) -> Trial:
    named = {str(k): y[:N_ROWS] for k, y in enumerate(targets)}
    return thesis_trial(u[:N_ROWS, None], named, WASHOUT)


def products(u: Array, lags: Iterable[tuple[int, ...]]) -> Trial:
    """Ask for products of past inputs, centred so that a linear memory earns nothing."""
    centred = u - u.mean()
    return trial(u, (np.prod([delayed(centred, k) for k in term], axis=0) for term in lags))


def recall(u: Array, longest: int) -> Trial:
    return trial(u, (delayed(u, k) for k in range(1, longest + 1)))


def uniform(rng: Rng, low: float) -> Array:
    return rng.uniform(low, 1, N_ROWS)


def normal(rng: Rng) -> Array:
    return rng.normal(0, 0.5, N_ROWS)


def system(equations: dynamics.System) -> Task:
    return lambda rng: trial(*equations(rng, N_ROWS))


@functools.cache
def _laser() -> Array:
    return santafe_laser().ravel() / 255


def laser(rng: Rng) -> Trial:
    """The Santa Fe competition's laser (Hübner, Abraham and Weiss), 1 and 5 steps ahead."""
    x = _laser()[rng.integers(len(_laser()) - N_DRAWN) :]
    return trial(x, [x[1:], x[5:]])


def channel(rng: Rng) -> Trial:
    """Recover a signal, 2 steps late, from a line with echoes, distortion and noise."""
    sent = uniform(rng, -1)
    echoed = lfilter([0.3, 1, -0.4, 0.2, 0.1], 1, sent) / 1.5
    received = echoed + 0.3 * echoed**2 - 0.15 * echoed**3 + rng.normal(0, 0.01, N_ROWS)
    return trial(received, [delayed(sent, 2)])


_LOW_DEGREE = [*combinations_with_replacement(range(8), 2), *combinations(range(4), 3)]

SEEN: dict[str, dict[str, Task]] = {
    "recall": {
        "U(-1, 1), lags 1 to 30": lambda rng: recall(uniform(rng, -1), 30),
        "U(0, 1), lags 1 to 30": lambda rng: recall(uniform(rng, 0), 30),
    },
    "products": {
        "U(-1, 1), two lags to 7 or three to 3": lambda rng: products(
            uniform(rng, -1), _LOW_DEGREE
        ),
        "U(0, 1), two lags to 7 or three to 3": lambda rng: products(uniform(rng, 0), _LOW_DEGREE),
    },
    "dynamics": {
        "Lorenz": system(dynamics.lorenz_x),
        "laser": laser,
        "Hénon": system(dynamics.henon),
    },
}

UNSEEN: dict[str, dict[str, Task]] = {
    "recall": {
        "normal, lags 1 to 20": lambda rng: recall(normal(rng), 20),
        "red noise, lags 1 to 40": lambda rng: recall(lfilter([0.6], [1, -0.8], normal(rng)), 40),
    },
    "products": {
        "normal, two lags to 5": lambda rng: products(normal(rng), combinations(range(6), 2)),
        "normal, adjacent lags to 10": lambda rng: products(
            normal(rng), [(k, k + 1) for k in range(10)]
        ),
    },
    "dynamics": {
        "Ikeda": system(dynamics.ikeda),
        "Rössler": system(dynamics.rossler),
        "pendulum": system(dynamics.pendulum),
        "channel": channel,
    },
}


@functools.cache
def _made(task: Task, name: str, seed: int) -> Trial:
    return task(signal_rng(seed, name))


def mean_score(definition: Definition, one: Trial, seed: int) -> float:
    return float(np.mean([p.score for p in run_trial(definition.build(seed), one).values()]))


def task_scores(
    definition: Definition, tasks: dict[str, dict[str, Task]], seeds: Iterable[int]
) -> pd.Series:
    """Score each task, as the mean over its targets and the seeds."""
    return pd.Series(
        {
            (family, name): np.mean(
                [mean_score(definition, _made(task, name, s), s) for s in seeds]
            )
            for family, members in tasks.items()
            for name, task in members.items()
        }
    )


def overall(scores: pd.Series) -> float:
    """Weigh the three families equally."""
    return float(scores.groupby(level=0).mean().mean())
