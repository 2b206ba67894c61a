"""Figs. 4.1 to 4.4: the thesis's best reservoir on each subtask."""

from collections.abc import Callable
from functools import cache, partial

import pandas as pd

from mesa_rc.evaluation.benchmark import predict
from mesa_rc.evaluation.metrics import Prediction
from mesa_rc.experiments.thesis.claims import Claim, above, at_least, at_most, best
from mesa_rc.experiments.thesis.design import FULL, Axis, Experiment, Line, Report, RunSize, Scores
from mesa_rc.plots.thesis import plot_subtasks
from mesa_rc.tasks import as_task

BEST_MIX = Line("combined", Axis("n_agents", [70], [70]), {"ant_share": 0.8})
# The scores by which we read the thesis's words.
FULLY, WELL, MOSTLY, HARDLY = 0.9, 0.7, 0.5, 0.1


def _bits(own: pd.DataFrame) -> list[Claim]:
    first, second, third, *later = own
    return [
        at_least(f"{first.upper()} is performed fully", "its score", own[first], FULLY),
        *(
            at_least(f"{n.upper()} is performed in part", "its score", own[n], HARDLY)
            for n in (second, third)
        ),
        at_most(
            "Only three inputs are remembered",
            f"the best score of {later[0].upper()} to {later[-1].upper()}",
            best(own[later]),
            HARDLY,
        ),
    ]


def _narma(own: pd.DataFrame) -> list[Claim]:
    low, high = own.iloc[:, :2], own.iloc[:, 2:]
    return [
        *(
            at_least(f"{name.upper()} is emulated well", "its score", own[name], WELL)
            for name in low
        ),
        above(
            "Higher orders are emulated less well",
            "the mean score of orders 2 and 5 less that of 10, 15 and 20",
            low.mean(axis=1) - high.mean(axis=1),
        ),
    ]


def _mackey_glass(own: pd.DataFrame) -> list[Claim]:
    return [
        at_least(f"The output mostly fits {n.upper()}", "its score", own[n], MOSTLY) for n in own
    ]


@cache
def _example() -> dict[str, Prediction]:
    (definition,) = BEST_MIX.definitions(FULL).values()
    return predict(definition, "suite", 0)


def _report(
    family: str, claims: Callable[[pd.DataFrame], list[Claim]], scores: Scores, scale: RunSize
) -> Report:
    own = scores["mix"][list(as_task(family).subtasks)]
    return lambda: plot_subtasks({n: _example()[n] for n in own.columns[:5]}, own), claims(own)


EXPERIMENTS = {
    number: Experiment(
        f"{title}, by 56 ants and 14 birds", {"mix": BEST_MIX}, partial(_report, family, claims)
    )
    for number, title, family, claims in [
        ("4.1", "Short-term memory", "stm", _bits),
        ("4.2", "Parity check", "pc", _bits),
        ("4.3", "NARMA", "narma", _narma),
        ("4.4", "Mackey-Glass in closed loop", "mg", _mackey_glass),
    ]
}
