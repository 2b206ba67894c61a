"""Figs. 3.4, 3.5b and 3.8: single ticks around a step in the input, from 0 to 1 rad."""

from functools import partial

import numpy as np
import pandas as pd

from mesa_rc.checks import Array
from mesa_rc.experiments.thesis.claims import above
from mesa_rc.experiments.thesis.design import Experiment, Report, RunSize, Scores
from mesa_rc.observation.kde import KDEParameters, kde
from mesa_rc.plots.thesis import plot_channels, plot_step
from mesa_rc.reservoirs.registry import class_of

N_AGENTS = 20
NEAR = 0.25  # rad
#: Ticks before and after the step. The birds' 80 is the thesis's; the ants first lay a trail.
TICKS = {"boids": (80, 120), "ants": (900, 600)}
FIVE_CHANNELS = KDEParameters.check({"n_channels": 5, "first_channel": 0, "last_channel": 1})


def step_headings(swarm: str, seed: int, scale: RunSize) -> Array:
    """Return (ticks, agents) headings."""
    definition = scale.define(swarm, n_agents=N_AGENTS)
    (population,) = class_of(definition.kind)(rng=seed, **definition.settings).populations.values()
    return population.move(np.repeat([0.0, 1.0], TICKS[swarm])[:, None], 1, 1).heading


def delays(after: Array) -> Array:
    """Count the ticks until each agent first comes near the new input, or else all of them."""
    near = np.abs(after - 1) < NEAR
    return np.where(near.any(axis=0), near.argmax(axis=0), len(after))


def _agents(swarm: str, agents: str, scores: Scores, scale: RunSize) -> Report:
    step = TICKS[swarm][0]
    runs = [step_headings(swarm, seed, scale) for seed in range(scale.n_seeds)]
    spreads = [np.ptp(np.percentile(delays(run[step:]), [10, 90])) for run in runs]
    claim = above(
        f"After a step, {agents} respond with different delays",
        f"the 90th less the 10th percentile of the ticks that {agents} take to come within "
        f"{NEAR} rad of the new input",
        pd.Series(spreads),
        1,
    )
    return partial(plot_step, runs, step, agents), [claim]


def _channels(scores: Scores, scale: RunSize) -> Report:
    step = TICKS["boids"][0]
    runs = [step_headings("boids", seed, scale)[step - 1 :] for seed in range(scale.n_seeds)]
    peaks = pd.DataFrame([kde(run, FIVE_CHANNELS).argmax(axis=0) for run in runs])
    claim = above(
        "After a step, the KDE's channels peak at different times",
        "the tick of the peak at 0.75 rad less that at 0.25 rad",
        peaks[3] - peaks[1],
    )
    return partial(plot_channels, runs, FIVE_CHANNELS), [claim]


EXPERIMENTS = {
    "3.4": Experiment(f"{N_AGENTS} birds after a step", {}, partial(_agents, "boids", "birds")),
    "3.5b": Experiment(f"{N_AGENTS} ants after a step", {}, partial(_agents, "ants", "ants")),
    "3.8": Experiment(f"Five KDE channels of {N_AGENTS} birds after a step", {}, _channels),
}
