"""The choice of a closed loop: accurate in short runs, and on the attractor in a long one."""

import numpy as np

from mesa_rc.checks import Array
from mesa_rc.estimators.choice import Candidate, ranked
from mesa_rc.forecasting.generation import RECENT_ROWS, Generator, spread_of
from mesa_rc.forecasting.validation import Validation
from mesa_rc.parallel import one_blas_thread
from mesa_rc.reservoirs.base import Reservoir
from mesa_rc.reservoirs.definition import Definition, define
from mesa_rc.reservoirs.nvar import count_terms
from mesa_rc.reservoirs.regimes import REGIMES

MOST_UNITS, MOST_TERMS, MOST_DEGREE, ROWS_PER_FEATURE = 400, 500, 14, 4
N_WITH_NOISE, N_FINALISTS, N_LONG_RUNS = 3, 2, 3
# A loop that stays on the attractor is preferred if it keeps this share of the best one's digits.
DIGITS_KEPT = 0.7
#: What corrects a forecast under `auto`. There is no choice, which a backtest would have to repeat.
CORRECTING = REGIMES["loop"][2].sized(80)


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
