"""Figs. 4.5 to 4.7: the score against the number of agents."""

from functools import partial

import numpy as np
import pandas as pd

from mesa_rc.experiments.thesis.claims import (
    TOLERANCE,
    Claim,
    above,
    at_least,
    best,
    by_seed,
    estimate,
)
from mesa_rc.experiments.thesis.design import Axis, Experiment, Line, Report, RunSize, Scores
from mesa_rc.plots.thesis import Panel, plot_mixes, plot_panels

SIZES = Axis("n_agents", [2, 5, 10, 20, 30, 40, 50, 70, 100], [5, 20, 40, 70])
MIX_SIZES = Axis("n_agents", [10, 20, 30, 40, 50, 70], [20, 70])
UNITS = Axis("n_units", [1, 2, 3, 4, 6, 8, 11, 14, 16, 18], [2, 4, 6, 8, 14, 16, 18])
SWARMS = {
    "boids": Line("boids", SIZES),
    "ants": Line("ants", SIZES),
    "combined": Line("combined", SIZES, {"ant_share": 0.8}),
}

# The thesis's values.
MATCHED_UNITS = {"boids": {20: 6, 70: 8}, "ants": {20: 14, 70: 14}, "combined": {20: 16, 70: 18}}
RAW_PEAK = {"boids": (22, 0.11), "ants": (24, 0.11)}
KDE_PLATEAU = {"boids": 0.16, "ants": 0.19}
BEST_MIX = {20: 0.20, 70: 0.208}


def like_a_network(score: float, by_units: pd.Series) -> str:
    """Say where a score stands on the ladder of ESNs, by interpolation."""
    rising = by_units.cummax()
    if score < rising.iloc[0]:
        return f"below ESN {rising.index[0]}"
    if score > rising.iloc[-1]:
        return f"above ESN {rising.index[-1]}"
    return f"like ESN {np.interp(score, rising, rising.index):.0f}"


def _ladder(scores: Scores, scale: RunSize) -> Report:
    networks = by_seed(scores["ESN"])
    claims = [
        Claim(
            f"{swarm.capitalize()} at {size} agents reach ESN {units}",
            f"their score less that of our ESN {units}",
            estimate(by_seed(scores[swarm])[size], minus=networks[units]),
            low=-TOLERANCE,
            remark=like_a_network(by_seed(scores[swarm])[size].mean(), networks.mean()),
        )
        for swarm, matches in MATCHED_UNITS.items()
        for size, units in matches.items()
    ]
    lead = (by_seed(scores["ants"]) - by_seed(scores["boids"]))[[20, 70]].mean(axis=1)
    claims.append(above("Ants beat boids", "their mean lead at 20 and 70 agents", lead))
    marks = {
        swarm: [(size, networks[units].mean()) for size, units in matches.items()]
        for swarm, matches in MATCHED_UNITS.items()
    }
    swarms = {name: scores[name] for name in SWARMS}
    panels = [
        Panel("n_agents", swarms, marks, marked="score of the ESN that the thesis names"),
        Panel("n_units", {"ESN": scores["ESN"]}, {"ESN": [(16, 0.20)]}),
    ]
    return partial(plot_panels, [panels], share_scores=True), claims


def _observation(scores: Scores, scale: RunSize) -> Report:
    claims, panels = [], []
    for swarm, plateau in KDE_PLATEAU.items():
        lines = {"KDE": scores[f"{swarm} kde"], "raw": scores[f"{swarm} raw"]}
        kde, raw = map(by_seed, lines.values())
        (size, peak), largest, name = RAW_PEAK[swarm], kde.columns[-1], swarm.capitalize()
        near = raw.loc[:, 10:30]
        reached = at_least(f"{name} with KDE reach {plateau}", "the score at 70", kde[70], plateau)
        claims += [
            reached._replace(calibrated=True),
            at_least(
                f"{name} with KDE keep their score as the swarm grows",
                f"the score at {largest} less that at 20",
                kde[largest] - kde[20],
            ),
            above(
                f"KDE beats raw headings in large swarms of {swarm}",
                f"the KDE's score less the raw one, at {largest},",
                kde[largest] - raw[largest],
            ),
            at_least(f"Raw {swarm} reach {peak}", "the score at 20", raw[20], peak),
            at_least(
                f"Raw {swarm} peak near {size} agents",
                "the best score from 10 to 30 less the best elsewhere",
                best(near) - best(raw.drop(columns=near.columns)),
            ),
            above(
                f"Raw {swarm} then lose score",
                f"the score at 20 less that at {largest}",
                raw[20] - raw[largest],
            ),
        ]
        marks = {"KDE": [(70, plateau)], "raw": [RAW_PEAK[swarm]]}
        panels.append(Panel("n_agents", lines, marks, title=swarm))
    return partial(plot_panels, [panels], share_scores=True), claims


def _mixes(scores: Scores, scale: RunSize) -> Report:
    rows = pd.concat(own.assign(n_agents=int(size)) for size, own in scores.items())
    at = {size: by_seed(scores[str(size)]) for size in BEST_MIX}
    large = at[70]
    claims = [
        *(
            at_least(
                f"8:2 ants to birds reaches {score} at {size} agents",
                "its score",
                at[size][0.8],
                score,
            )._replace(calibrated=size == 70)
            for size, score in BEST_MIX.items()
        ),
        above(
            "Mixing beats either swarm",
            "the mean score of the mixes less that of the better single swarm, at 70,",
            large.drop(columns=[0, 1]).mean(axis=1) - best(large[[0, 1]]),
        ),
        at_least(
            "8:2 is the best mix",
            "its score less the best other share's, at 70,",
            large[0.8] - best(large.drop(columns=0.8)),
        ),
    ]
    curves = {f"{size} agents": scores[str(size)] for size in BEST_MIX}
    marks = {f"{size} agents": [(0.8, score)] for size, score in BEST_MIX.items()}
    return partial(plot_mixes, rows, Panel("ant_share", curves, marks)), claims


def _shares(size: float) -> Line:
    quick = [0, 0.2, 0.5, 0.8, 1] if size in MIX_SIZES.quick else []
    axis = Axis("ant_share", [k / 10 for k in range(11)], quick)
    return Line("combined", axis, {"n_agents": size})


EXPERIMENTS = {
    "4.5": Experiment(
        "Swarms against echo state networks", SWARMS | {"ESN": Line("esn", UNITS)}, _ladder
    ),
    "4.6": Experiment(
        "Raw headings against the KDE",
        {
            f"{swarm} {observe}": Line(swarm, SIZES, {"observe": observe})
            for swarm in KDE_PLATEAU
            for observe in ("kde", "raw")
        },
        _observation,
    ),
    "4.7": Experiment(
        "Mixes of ants and birds", {str(size): _shares(size) for size in MIX_SIZES.full}, _mixes
    ),
}
