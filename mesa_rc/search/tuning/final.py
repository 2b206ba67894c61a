"""The final, in which the best trials meet on common seeds, and the steadiest of them wins."""

import math
from collections.abc import Callable, Iterator
from itertools import chain, zip_longest

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mesa_rc.parallel import one_blas_thread
from mesa_rc.search.runs.scorer import Row
from mesa_rc.search.tuning.landscape import Landscape, Setting
from mesa_rc.search.tuning.proposals import SOLVED, fit, fitted_rows, with_length
from mesa_rc.search.tuning.scorers import WASHOUT_USED

#: Gives each setting's rows on the first so many of the final's seeds, and runs only those
#: that are new.
type Score = Callable[[list[Setting], int], list[list[Row]]]

TRIALS_PER_FINALIST, FEWEST_FINALISTS, MOST_FINALISTS = 16, 3, 16
FIRST_SEEDS = 4
NEGLIGIBLE = 0.001  # a share of seeds that settle too late
AT_ONCE = 0.1  # a share of the washout; ratios between shorter times say nothing of the tail


def count_runs(n_trials: int) -> int:
    """How many runs the final takes after so many trials."""
    n_runs = n_done = 0
    for n_settings, n_seeds in _heats(_n_finalists(n_trials)):
        n_runs, n_done = n_runs + n_settings * (n_seeds - n_done), n_seeds
    return n_runs


def choose_winner(
    landscape: Landscape, trials: list[Row], score: Score
) -> tuple[Setting, list[Row]]:
    """The setting that does best on its worse seeds, among those that the trials suggest.

    Its rows come with it. A setting that has no rival is not run, and has none.
    """
    ranked: list[tuple[Setting, list[Row]]]
    ranked = [(setting, []) for setting in _finalists(landscape, trials)]
    for n_settings, n_seeds in _heats(len(ranked)):
        settings = [setting for setting, _ in ranked[:n_settings]]
        heat = zip(settings, score(settings, n_seeds), strict=True)
        ranked = sorted(heat, key=lambda pair: _cautious_loss(landscape, pair[1]))
    return ranked[0]


def is_solution(rows: list[Row]) -> bool:
    """Whether a winner's runs leave nothing to search for: it scores `SOLVED`, and holds."""
    scores = np.nan_to_num([row.get("score", 0.0) for row in rows])
    return bool(rows and scores.mean() >= SOLVED and late_share(rows) < NEGLIGIBLE)


def late_share(rows: list[Row]) -> float:
    """Estimate from a setting's runs the share of all seeds on which it settles after the washout.

    Most seeds settle in about the same time, and a few take many times as long. So a power law
    is fitted to the slower half of the runs, by Hill's estimator. A reservoir that is slow, but
    equally so on every seed, runs no risk.
    """
    used = np.array([row.get(WASHOUT_USED, np.nan) for row in rows], float)
    logs = np.sort(np.log(np.maximum(used[~np.isnan(used)], AT_ONCE)))
    if len(logs) < 2:
        return 0.0
    middle, *slower = logs[(len(logs) - 1) // 2 :]
    excess = np.mean(np.subtract(slower, middle))
    return math.exp(middle / excess) / 2 if excess else 0.0


def failed(scores: ArrayLike) -> NDArray[np.bool_]:
    """Which of a setting's runs have no score, or lost most of what the best ones scored.

    A loss of under 0.1 is no failure, as low scores differ by so much by chance.
    """
    scores = np.asarray(scores, float)
    usual = np.quantile(np.nan_to_num(scores), 0.9) if scores.size else 0.0
    return ~(scores >= min(usual / 2, usual - 0.1))


def _n_finalists(n_trials: int) -> int:
    return min(max(n_trials // TRIALS_PER_FINALIST, FEWEST_FINALISTS), MOST_FINALISTS, n_trials)


def _heats(n_settings: int) -> Iterator[tuple[int, int]]:
    """The numbers of settings and of seeds: the better half goes on, to twice as many seeds."""
    n_seeds = FIRST_SEEDS
    while n_settings > 1:
        yield n_settings, n_seeds
        n_settings, n_seeds = math.ceil(n_settings / 2), 2 * n_seeds


def _finalists(landscape: Landscape, trials: list[Row]) -> list[Setting]:
    """The start, and in turn the best of three lists.

    They are the trials by their own results; each search's best, which may be of another regime;
    and the trials by the scores around them, which are low where some seeds fail.
    """
    fitted = fitted_rows(landscape, trials)
    with one_blas_thread():
        units, surrogate = fit(landscape, fitted, landscape.steady_scores(fitted))
        around, _ = surrogate.predict(with_length(units, False))
    steady = [fitted[k] for k in np.argsort(-around, kind="stable")]
    best = [trials[k] for k in np.argsort(-landscape.heights(trials), kind="stable")]
    worst_first = sorted(trials, key=landscape.loss, reverse=True)
    champions = {row["search_number"]: row for row in worst_first}.values()
    in_turn = chain(*zip_longest(best, sorted(champions, key=landscape.loss), steady))
    found: list[Setting] = []
    for row in chain(trials[:1], in_turn):
        if row and "error" not in row and (setting := landscape.setting(row)) not in found:
            found.append(setting)
        if len(found) == _n_finalists(len(trials)):
            break
    return found


def _cautious_loss(landscape: Landscape, rows: list[Row]) -> tuple[int, float]:
    """The number of infinite losses, and then the mean of the worse half of the others.

    By the plain mean, a setting that scores 1 on four seeds and 0 on the fifth would beat a
    steady 0.75. Seeds that are expected to settle too late would score 0, and all be in that half.
    """
    losses = np.sort([landscape.loss(row) for row in rows])
    finite = losses[np.isfinite(losses)]
    loss = finite[len(finite) // 2 :].mean() if finite.size else 0.0
    kept = 1 - 2 * late_share(rows) if landscape.metric == "score" else 1
    return len(losses) - len(finite), loss * kept
