"""Scores over seeds: their unit, their 95% intervals, and which of two reservoirs is ahead."""

from typing import Literal, NamedTuple

import pandas as pd
from scipy.special import bdtrc

from mesa_rc.evaluation.measures import over_seeds
from mesa_rc.evaluation.metrics import margin
from mesa_rc.labels import with_spread

type Unit = Literal["score", "capacity"]

UNIT_NAMES = {"score": "score", "capacity": "memory capacity"}
DIGITS = {"score": 3, "capacity": 1}
LEAST_LEAD = 0.005  # of the score; less is no lead, however sure
TIE = 1e-9  # scores that differ by less differ by rounding
SIGN_TEST_LEVEL = 0.025  # with the t-test's 2.5%, chance gives a lead at most 5% of the time


def by_part(scores: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Split scores by family, or by subtask if there is one family. `mean` holds them all."""
    key = "family" if scores["family"].nunique() > 1 else "subtask"
    parts = {str(name): frame for name, frame in scores.groupby(key, sort=False)}
    return (
        parts | {"mean of all" if "mean" in parts else "mean": scores} if len(parts) > 1 else parts
    )


def headline(scores: pd.DataFrame) -> Unit:
    """The column to show: the memory capacity if every subtask has one, or else the score."""
    return "capacity" if "capacity" in scores and scores["capacity"].notna().all() else "score"


def by_seed(scores: pd.DataFrame, unit: Unit = "score") -> pd.DataFrame:
    """Give the mean over subtasks, with a row for each seed and a column for each reservoir."""
    return scores.pivot_table(unit, "seed", "reservoir", sort=False)


def intervals(scores: pd.DataFrame, unit: Unit = "score") -> pd.DataFrame:
    """Give each reservoir's `mean`, and the `margin` of its 95% interval over seeds (Student's t).

    `scores` comes from `benchmark(..., controls=True)`. With one seed the margin is NaN.
    """
    return over_seeds(by_seed(scores, unit))[["mean", "margin"]]


def with_interval(scores: pd.DataFrame, unit: Unit = "score") -> str:
    """Write one reservoir's mean ± its 95% interval over seeds, as every table and verdict does."""
    return mean_in_words(scores.groupby("seed")[unit].mean(), unit)


def mean_in_words(values: pd.Series, unit: Unit) -> str:
    """Write the mean of a value for each seed, and its interval if there are several."""
    return with_spread(values.mean(), float(margin(values.sem(), len(values))), DIGITS[unit])


class Lead(NamedTuple):
    """How one reservoir stands against another that had the same seeds."""

    #: 1 if it is ahead, -1 if it is behind, and 0 if the seeds do not tell.
    side: int
    #: Whether it is behind, or its whole interval lies under `LEAST_LEAD`.
    ruled_out: bool


def paired_lead(differences: pd.Series) -> Lead:
    """Judge the differences in score, one for each seed.

    A side is ahead if the paired t-test or the sign test says so. Each needs the other: the sign
    test says nothing under six seeds, and a seed that fails outright blinds the t-test.

    Examples
    --------
    >>> paired_lead(pd.Series(8 * [-0.05] + 2 * [-1.0])).side
    -1
    """
    n, mean = len(differences), differences.mean()
    half_width, side = margin(differences.sem(), n), 1 if mean > 0 else -1
    n_wins = int((side * differences > TIE).sum())
    is_sure = abs(mean) > half_width or bdtrc(n_wins - 1, n, 0.5) < SIGN_TEST_LEVEL
    side = side if is_sure and abs(mean) > LEAST_LEAD else 0
    return Lead(side, bool(side < 0 or mean + half_width <= LEAST_LEAD))
