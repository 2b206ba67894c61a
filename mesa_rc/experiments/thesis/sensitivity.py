"""Figs. 4.8 to 4.11, A.1 to A.4 and B.1: one parameter at a time, over Tables 4.1 and 4.2."""

from collections.abc import Callable, Sequence
from functools import partial

import pandas as pd

from mesa_rc.experiments.thesis.claims import Claim, above, at_least, best, by_seed, level, worst
from mesa_rc.experiments.thesis.design import Axis, Experiment, Line, Report, RunSize, Scores
from mesa_rc.plots.thesis import Panel, plot_panels

N_AGENTS = 40  # as in Fig. B.1; the thesis gives no size for the others
FACTORS = [0, 0.01, 0.025, 0.05, 0.1, 0.15, 0.2, 0.25], [0, 0.05, 0.1, 0.25]
#: For each group of subtasks, the holds of Tables 4.1 and 4.2.
HOLDS = {
    "boids": {"stm and pc": 16, "narma": 4, "mg": 2},
    "ants": {"stm and pc": 300, "narma": 300, "mg": 300},
}
EARLY = 75  # ticks, a quarter of the ants' hold


def _higher(statement: str, s: pd.DataFrame, at: float, than: float) -> Claim:
    return above(statement, f"the score at {at:g} less that at {than:g}", s[at] - s[than])


def _level(statement: str, s: pd.DataFrame, first: float, last: float) -> Claim:
    """Compare with the point that strays furthest, so that a dip in between counts."""
    gaps = s.loc[:, first:last].drop(columns=first).sub(s[first], axis=0)
    quantity = f"the largest departure from the score at {first:g}, up to {last:g},"
    return level(statement, quantity, gaps[gaps.mean().abs().idxmax()])


def _best_at_zero(s: pd.DataFrame) -> Claim:
    quantity = "the score at 0 less the best other"
    return at_least("No cohesion is best", quantity, s[0] - best(s.drop(columns=0)))


def _input_ratio(s: pd.DataFrame) -> list[Claim]:
    return [
        _higher("The score rises up to a ratio of 0.5", s, 0.5, 0),
        at_least("It reaches 0.15 there", "the score at 0.5", s[0.5], 0.15),
        _level("It is steady up to 0.9", s, 0.5, 0.9),
        _higher("It drops at 1", s, 0.9, 1),
    ]


def _cohesion_radius(s: pd.DataFrame) -> list[Claim]:
    near = s.loc[:, 75:125]
    worst_near = at_least(
        "A radius near 100 is worst",
        "the worst score elsewhere less the worst from 75 to 125",
        worst(s.drop(columns=near.columns)) - worst(near),
    )
    return [_best_at_zero(s), worst_near]


def _alignment_radius(s: pd.DataFrame) -> list[Claim]:
    return [
        _higher("The score rises with the radius, up to the standard 60", s, 60, 0),
        _higher("It goes on rising", s, 200, 60),
    ]


def _line(swarm: str, axis: Axis) -> Line:
    return Line(swarm, axis, {"n_agents": N_AGENTS})


def _one_parameter(
    swarm: str,
    axis: Axis,
    claims: Callable[[pd.DataFrame], list[Claim]],
    marks: Sequence[tuple[float, float]] = (),
    rule: tuple[float, str] | None = None,
) -> Experiment:
    def report(scores: Scores, scale: RunSize) -> Report:
        panel = Panel(axis.parameter, scores, {swarm: marks}, rule)
        return partial(plot_panels, [[panel]]), claims(by_seed(scores[swarm]))

    title = f"{N_AGENTS} {swarm}, by `{axis.parameter}`"
    return Experiment(title, {swarm: _line(swarm, axis)}, report)


def _drops_past(knee: float, swarm: str, axis: Axis) -> Experiment:
    def claims(s: pd.DataFrame) -> list[Claim]:
        steady = _level(f"The score is steady up to {knee:g}", s, 0, knee)
        return [steady, _higher(f"It drops past {knee:g}", s, knee, s.columns[-1])]

    return _one_parameter(swarm, axis, claims, rule=(knee, "drops from here"))


def _rises_to(knee: float, swarm: str, axis: Axis) -> Experiment:
    def claims(s: pd.DataFrame) -> list[Claim]:
        rises = _higher(f"The score rises up to {knee:g}", s, knee, s.columns[0])
        return [rises, _level(f"It is steady past {knee:g}", s, knee, s.columns[-1])]

    return _one_parameter(swarm, axis, claims, rule=(knee, "rises up to here"))


def _timing(scores: Scores, scale: RunSize) -> Report:
    claims, panels = [], []
    for swarm, holds in HOLDS.items():
        row = []
        for group, hold in holds.items():
            s, name = by_seed(scores[swarm], group), group.upper().replace("AND", "and")
            claims.append(
                at_least(
                    f"A hold of {hold} suits {swarm} on {name}",
                    "its score less the best other hold's",
                    s[hold] - best(s.drop(columns=hold)),
                )
            )
            lines = {swarm: scores[swarm]}
            row.append(Panel("hold", lines, rule=(hold, "its hold"), title=name, value=group))
        panels.append(row)
    s, lines = by_seed(scores["sampled"]), {"ants": scores["sampled"]}
    claims.append(
        above(
            "Ants are best sampled early",
            f"the mean score of ticks up to {EARLY} less that of the last tick",
            s.loc[:, :EARLY].mean(axis=1) - s[300],
        )
    )
    panels.append([p._replace(x="sample_tick", lines=lines, rule=None) for p in panels[-1]])
    return partial(plot_panels, panels), claims


EXPERIMENTS = {
    "4.8": _one_parameter(
        "boids",
        Axis("input_ratio", [0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.75, 0.9, 1], [0, 0.5, 0.9, 1]),
        _input_ratio,
        marks=[(0, 0.04), (0.5, 0.15), (0.9, 0.15), (1, 0.14)],
    ),
    "4.9": _drops_past(
        40, "boids", Axis("separation_radius", [0, 10, 20, 30, 40, 60, 80, 100], [0, 20, 40, 100])
    ),
    "4.10": _one_parameter(
        "boids",
        Axis("cohesion_radius", [0, 50, 100, 150, 200, 250, 300, 400], [0, 100, 200, 300]),
        _cohesion_radius,
        marks=[(100, 0.1)],
        rule=(100, "worst here"),
    ),
    "4.11": _rises_to(2, "ants", Axis("max_factor", [0.1, 0.5, 1, 2, 3, 5, 7, 10], [0.1, 2, 7])),
    "A.1": _one_parameter(
        "boids",
        Axis("alignment_radius", [0, 20, 40, 60, 90, 120, 160, 200], [0, 60, 120, 200]),
        _alignment_radius,
        rule=(60, "its standard value"),
    ),
    "A.2": _rises_to(0.05, "boids", Axis("alignment_factor", *FACTORS)),
    "A.3": _drops_past(0.05, "boids", Axis("separation_factor", *FACTORS)),
    "A.4": _one_parameter(
        "boids",
        Axis("cohesion_factor", [0, 0.005, 0.01, 0.015, 0.02, 0.03, 0.04, 0.05], [0, 0.015, 0.05]),
        lambda s: [_best_at_zero(s)],
        rule=(0, "best here"),
    ),
    "B.1": Experiment(
        f"Holds and the ants' sampling tick, at {N_AGENTS} agents",
        {
            "boids": _line("boids", Axis("hold", [1, 2, 4, 6, 8, 10, 13, 16, 20], [2, 4, 10, 16])),
            "ants": _line("ants", Axis("hold", [100, 200, 300, 500, 700, 1000], [100, 300, 500])),
            "sampled": _line(
                "ants", Axis("sample_tick", [1, 10, 20, 40, 70, 120, 200, 300], [10, 40, 300])
            ),
        },
        _timing,
    ),
}
