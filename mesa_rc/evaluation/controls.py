"""The controls that tell what a swarm adds, and what may be concluded from their scores."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from mesa_rc.evaluation.metrics import margin
from mesa_rc.reservoirs.definition import Definition, define
from mesa_rc.reservoirs.delay import DelayLine
from mesa_rc.tasks import TaskLike, as_task
from mesa_rc.tasks.trial import Trial

type Point = tuple[float, ...]

INPUT, DELAY, ALONE, ESN = "input only", "delay line", "no interaction", "ESN"
IN_WORDS = {
    INPUT: "the input alone",
    DELAY: "a delay line",
    ALONE: "the same swarm without interaction",
    ESN: "an ESN",
}
LEAST_LEAD = 0.005  # of the score; less is no lead, however narrow the intervals

#: The values among which the ESN's are chosen.
ESN_CHOICES = {
    "input_scaling": (0.001, 0.03, 0.1, 0.3, 1, 3, 10),
    "bias_scaling": (0, 0.1, 0.3, 1, 2.5),
    "spectral_radius": (0.3, 0.6, 0.85, 0.93, 0.995, 1.1, 1.25),
    "leak_rate": (0.1, 0.3, 0.6, 0.9, 1),
}
#: Regimes to start from, in that order: from a long linear memory to a short nonlinear one.
ESN_REGIMES = (
    (0.001, 0, 0.995, 1),
    (0.03, 0.3, 0.995, 1),
    (0.1, 1, 1.1, 1),
    (0.3, 0.3, 0.93, 1),
    (1, 0.1, 0.93, 0.9),
    (1, 1, 0.85, 1),
    (1, 1, 1.25, 0.3),
    (3, 2.5, 0.6, 1),
)
LINKS_PER_UNIT = 30


def count_features(definition: Definition, task: TaskLike) -> int:
    """The most features that a reservoir has on any of a task's signals."""
    trials = as_task(task).trials(0)
    return max(definition.build(0, t).run(t.inputs[:1]).shape[1] for t in trials)


def simple_controls(definition: Definition, n_features: int) -> dict[str, Definition]:
    """Define the controls that need no tuning. Only a swarm can do without interaction."""
    controls = {INPUT: define("none"), DELAY: define(DelayLine, n_features=n_features)}
    if switches := [name for name in definition.declared if name.split(".")[-1] == "interact"]:
        controls[ALONE] = definition.updated(**dict.fromkeys(switches, False))
    return controls


def as_rival(reservoir: object, n_features: int) -> Definition:
    """Check that a reservoir is an ESN with as many features, or give it so many if unset."""
    rival = define(reservoir)
    if rival.name != "esn" or rival.settings.get("n_units", n_features) != n_features:
        raise ValueError(
            f"the rival must be an esn with n_units={n_features}, as many as the reservoir's "
            f"features, not {rival.name} with {dict(rival.settings)}"
        )
    return rival.updated(n_units=n_features)


def sparse_esn(n_units: int) -> Definition:
    """An ESN with at most `LINKS_PER_UNIT`, so that a large one is quick to run."""
    connectivity = min(100, round(100 * LINKS_PER_UNIT / n_units, 2))
    return define("esn", n_units=n_units, connectivity=connectivity)


def choose_esn(
    n_units: int,
    trials: Sequence[Trial],
    score: Callable[[list[Definition], list[Trial]], list[float]],
) -> Definition:
    """Suit an ESN to the training rows of some trials, from the best of several regimes.

    Two rounds of coordinate search follow, which makes at most 48 settings in all.

    `score` gives each definition's mean score on trials. A task that was published with a
    network keeps that network's settings.
    """
    if all(trial.network for trial in trials):
        return define("esn", n_units=n_units)
    base = sparse_esn(n_units)
    validation, known = [trial.before_test() for trial in trials], dict[Point, float]()

    def esn_at(point: Point) -> Definition:
        return base.updated(**dict(zip(ESN_CHOICES, point, strict=True)))

    def best_after(points: Sequence[Point]) -> Point:
        new = [point for point in points if point not in known]
        known.update(zip(new, score([*map(esn_at, new)], validation), strict=True))
        return max(known, key=known.__getitem__)

    best = best_after(ESN_REGIMES)
    for k, values in 2 * list(enumerate(ESN_CHOICES.values())):
        best = best_after([(*best[:k], value, *best[k + 1 :]) for value in values])
    return esn_at(best)


def by_part(scores: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Split scores by family, or by subtask if there is one family. `mean` holds them all."""
    key = "family" if scores["family"].nunique() > 1 else "subtask"
    parts = {str(name): frame for name, frame in scores.groupby(key, sort=False)}
    return (
        parts | {"mean of all" if "mean" in parts else "mean": scores} if len(parts) > 1 else parts
    )


def headline(scores: pd.DataFrame) -> str:
    """The column to show: the memory capacity if every subtask has one, or else the score."""
    return "capacity" if "capacity" in scores and scores["capacity"].notna().all() else "score"


def intervals(scores: pd.DataFrame, column: str = "score") -> pd.DataFrame:
    """Give each reservoir's `mean`, and the `margin` of its 95% interval over seeds (Student's t).

    `scores` comes from `benchmark(..., controls=True)`. With one seed the margin is NaN.
    """
    by_seed = scores.groupby(["reservoir", "seed"], sort=False)[column].mean()
    found = by_seed.groupby("reservoir", sort=False).agg(["mean", "sem", "count"])
    return pd.DataFrame({"mean": found["mean"], "margin": margin(found["sem"], found["count"])})


def verdict(scores: pd.DataFrame) -> str:
    """Say what the first reservoir in `scores` adds to its controls.

    One is ahead of another only if their intervals do not overlap.
    """
    found, column = intervals(scores), headline(scores)
    name, shown = found.index[0], intervals(scores, column)["mean"]
    if found["margin"].isna().any():
        return f"One seed gives no interval, and cannot show what {name} adds: use several."
    lead = found["mean"][name] - found["mean"].drop(name)
    doubt = np.maximum(found["margin"][name] + found["margin"].drop(name), LEAST_LEAD)
    side = np.sign(lead).where(lead.abs() > doubt, 0)
    digits = 1 if column == "capacity" else 3
    clauses = [
        f"{relation} {_listed([f'{IN_WORDS[c]} ({shown[c]:.{digits}f})' for c in controls])}"
        for sign, relation in {1: "is ahead of", 0: "cannot be told from", -1: "is behind"}.items()
        if len(controls := side.index[side == sign])
    ]
    facts = f"With a {column} of {shown[name]:.{digits}f}, {name} {'; it '.join(clauses)}."
    if ALONE not in side:
        return f"{facts} It has no parameter `interact`, so interactions were not tested."
    gain = f"{abs(shown[name] - shown[ALONE]):.{digits}f}"
    if side[ALONE] < 0:
        return f"{facts} Its interactions cost {gain}: its agents do better alone."
    if side[ALONE] == 0:
        return f"{facts} Nothing here shows that its interactions add anything."
    if (side > 0).all():
        return f"{facts} Its interactions add {gain}, and no control matches it."
    return f"{facts} Its interactions add {gain}, but it does not beat every control."


def _listed(items: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))
