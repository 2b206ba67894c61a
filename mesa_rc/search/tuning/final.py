"""The final, in which the best trials meet on common seeds, and the steadiest of them wins."""

from collections.abc import Callable
from itertools import chain, zip_longest

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mesa_rc.checks import Array
from mesa_rc.parallel import one_blas_thread
from mesa_rc.search.runs.scorer import Row
from mesa_rc.search.tuning.landscape import Landscape, Setting
from mesa_rc.search.tuning.proposals import fit, fitted_rows, with_length

#: Gives each setting's rows on the first so many of the final's seeds, and runs only those
#: that are new.
type Score = Callable[[list[Setting], int], list[list[Row]]]

TRIALS_PER_FINALIST, FEWEST_FINALISTS, MOST_FINALISTS = 25, 3, 12
FIRST_SEEDS, SECOND_SEEDS = 3, 6  # for all finalists, and for the best third
#: The leader must then hold on so many seeds. That shows a failure on one seed in ten 96% of
#: the time. A small tuning has fewer.
LAST_SEEDS, TRIALS_PER_SEED = 30, 8
MOST_LEADERS = 8
NEAR = 0.1  # the mean difference between two settings, as a share of each range


def count_runs(budget: int) -> int:
    """How many runs a final takes if its first leader holds."""
    n_finalists, n_seeds = _sizes(budget)
    second = max(n_finalists // 3, 2) * (SECOND_SEEDS - FIRST_SEEDS)
    return (n_finalists * FIRST_SEEDS + second + n_seeds - SECOND_SEEDS) * (budget > 1)


def choose_winner(landscape: Landscape, trials: list[Row], score: Score) -> Setting:
    """The setting that does best on its worse seeds, among those that the trials suggest."""

    def ranked(settings: list[Setting], n_seeds: int) -> list[Setting]:
        losses = [_cautious_loss(landscape, rows) for rows in score(settings, n_seeds)]
        return [settings[k] for k in sorted(range(len(settings)), key=losses.__getitem__)]

    n_finalists, n_seeds = _sizes(len(trials))
    finalists = _finalists(landscape, trials, n_finalists)
    if len(finalists) == 1:
        return finalists[0]
    finalists, n_best = ranked(finalists, FIRST_SEEDS), max(n_finalists // 3, 2)
    finalists[:n_best] = ranked(finalists[:n_best], SECOND_SEEDS)
    return _first_to_hold(landscape, finalists, score, n_seeds)


def _first_to_hold(
    landscape: Landscape, finalists: list[Setting], score: Score, n_seeds: int
) -> Setting:
    """Give each finalist more seeds in turn, until it fails on one, or one has held on them all."""
    tried: list[tuple[tuple[int, float], Setting]] = []
    while finalists and len(tried) < MOST_LEADERS:
        leader = finalists.pop(0)
        for count in [*range(SECOND_SEEDS, n_seeds, SECOND_SEEDS), n_seeds]:
            [rows] = score([leader], count)
            if fails := failed(scores_of(rows)).any():
                break
        tried.append((_cautious_loss(landscape, rows), leader))
        if not fails:
            break
        # Its neighbours probably fail too, so they go to the back.
        finalists.sort(key=lambda setting: _is_near(landscape, setting, [s for _, s in tried]))
    return min(tried, key=lambda pair: pair[0])[1]


def failed(scores: ArrayLike) -> NDArray[np.bool_]:
    """Which of a setting's runs have no score, or lost most of what the best ones scored.

    A loss of under 0.1 is no failure, as low scores differ by so much by chance.
    """
    scores = np.asarray(scores, float)
    usual = np.quantile(np.nan_to_num(scores), 0.9) if scores.size else 0.0
    return ~(scores >= min(usual / 2, usual - 0.1))


def scores_of(rows: list[Row]) -> Array:
    """NaN stands for a run that raised an error."""
    return np.array([row.get("score", np.nan) for row in rows], float)


def _sizes(budget: int) -> tuple[int, int]:
    n_seeds = min(max(budget // TRIALS_PER_SEED, SECOND_SEEDS), LAST_SEEDS)
    return min(max(budget // TRIALS_PER_FINALIST, FEWEST_FINALISTS), MOST_FINALISTS), n_seeds


def _finalists(landscape: Landscape, trials: list[Row], count: int) -> list[Setting]:
    """The start, and in turn the best of three lists.

    They are the trials by their own results; each search's best, which may be of another regime;
    and the trials by the scores around them, which are low where some seeds fail.
    """
    trials_fitted = fitted_rows(landscape, trials)
    with one_blas_thread():
        scores = np.nan_to_num(scores_of(trials_fitted))
        units, surrogate = fit(landscape, trials_fitted, scores)
        around, _ = surrogate.predict(with_length(units, False))
    steady = [trials_fitted[k] for k in np.argsort(-around, kind="stable")]
    best = sorted(trials, key=landscape.loss)
    champions = {row["search_number"]: row for row in reversed(best)}.values()
    in_turn = chain(*zip_longest(best, sorted(champions, key=landscape.loss), steady))
    found: list[Setting] = []
    for row in chain(trials[:1], in_turn):
        if row and "error" not in row and (setting := landscape.setting(row)) not in found:
            found.append(setting)
        if len(found) == count:
            break
    return found


def _is_near(landscape: Landscape, setting: Setting, others: list[Setting]) -> bool:
    units = landscape.to_unit([setting, *others])
    return bool(np.abs(units[1:] - units[0]).mean(axis=1).min() < NEAR)


def _cautious_loss(landscape: Landscape, rows: list[Row]) -> tuple[int, float]:
    """The number of infinite losses, and then the mean of the worse half of the others.

    By the plain mean, a setting that scores 1 on four seeds and 0 on the fifth would beat a
    steady 0.75.
    """
    losses = np.sort([landscape.loss(row) for row in rows])
    finite = losses[np.isfinite(losses)]
    return len(losses) - len(finite), finite[len(finite) // 2 :].mean() if finite.size else 0.0
