"""The tables of benchmarks/controls.md, on seeds that chose nothing.

python benchmarks/controls.py swarms [NAME ...]
python benchmarks/controls.py {flocks,networks,blind,chance}
"""

import argparse
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import ortho_group

from mesa_rc import benchmark, define, parameter, tune
from mesa_rc.evaluation.benchmark import run_trial
from mesa_rc.evaluation.comparison import headline, mean_in_words, with_interval
from mesa_rc.evaluation.controls import MEANINGS, Entrant
from mesa_rc.reservoirs.esn import ESN
from mesa_rc.source import import_file
from mesa_rc.tasks import trials

ROOT = Path(__file__).parents[1]
SEEDS = range(10)
RESTLESS = ROOT / "models/restless_starlings.py"
CASES = [("starlings", "memory"), (RESTLESS, "memory"), ("shoal", "memory"), ("shoal", "products")]
CASES += [("predator", "lorenz"), *((name, "suite") for name in ("wave", "boids", "ants"))]
CASES += [("combined", "suite")]
#: The number of trials and the seed with which `starlings` was tuned.
TUNING = {"budget": 140, "rng": 1000}


class NoisyESN(ESN):
    """An ESN whose units are read with a Gaussian error, as a tracker reads velocities."""

    class Parameters(ESN.Parameters):
        noise: float = parameter(0.0, "The error, as a share of the units' root mean square.", 0, 1)

    def advance(self, inputs):
        states = super().advance(inputs)
        deviation = self.parameters.noise * np.sqrt(np.square(states).mean())
        return np.random.default_rng([self.seed, 2]).normal(states, deviation)


class OrthogonalESN(NoisyESN):
    """All its modes fade equally slowly, which is the best that a linear memory can do in noise."""

    def __init__(self, **values):
        super().__init__(**values)
        weights = ortho_group.rvs(self.parameters.n_units, random_state=self.seed)
        self.recurrent = self.parameters.spectral_radius * weights


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def memory(definition, **settings):
    return with_interval(benchmark(definition, "memory", seeds=SEEDS, **settings), "capacity")


def swarms(*names):
    """Every built-in swarm beside its controls, on the task that it was made for."""
    row("Swarm", "Task", "Collective", "As it is", *MEANINGS)
    for swarm, task in CASES:
        if (name := define(swarm).name) in names or not names:
            frame = benchmark(swarm, task, seeds=SEEDS[:6], controls=True)
            groups, unit = dict([*frame.groupby("reservoir")]), headline(frame)
            cells = (
                with_interval(groups[k], unit) if k in groups else "" for k in (name, *MEANINGS)
            )
            row(name, task, frame.attrs["collective"], *cells)
            print(frame.attrs["verdict"], frame.attrs["rival"], sep="\n")
            print("NRMSE", frame.groupby("reservoir")["nrmse"].median().round(2).to_dict())


def flocks():
    """The two flocks under a growing error, and their state."""
    for flock in define("starlings"), define(RESTLESS):
        seen = flock.updated(tracking_error=0.01)
        frame = benchmark(seen, seeds=SEEDS, measures=["polarization", "turnover"])
        state = (mean_in_words(frame[name], "score") for name in ("polarization", "turnover"))
        row(flock.name, "1%", with_interval(frame, "capacity"), *state)
        row(flock.name, "3%", memory(flock, tracking_error=0.03))
        undriven = Entrant(seen, is_undriven=True)
        runs = (run_trial(undriven.build(s, t), t) for s in SEEDS for t in trials("memory", s))
        found = [run["memory"].capacity for run in runs]
        row(flock.name, "1%, undriven", mean_in_words(pd.Series(found), "capacity"))


def networks():
    """ESNs under an error: a random one, tuned as `starlings` was, and an orthogonal one."""
    ranges = {"spectral_radius": (0.8, 1.05), "input_scaling": (0.001, 1), "leak_rate": (0.7, 1)}
    start = {"n_units": 300, "connectivity": 10, "bias_scaling": 0, "noise": 0.02}
    start |= {"spectral_radius": 0.98, "input_scaling": 0.01, "leak_rate": 1}
    best = tune(define(NoisyESN, **start), "memory", vary=ranges, **TUNING).best
    for esn in best, define(OrthogonalESN, **start):
        row(esn, *(f"{e:.0%}: {memory(esn, noise=e)}" for e in (0, 0.01, 0.03)))


def blind():
    """The swarms without interaction, with their parameters set again for that."""
    row("shoal", memory("shoal", interact=False, calm_homing=1, hold=3))
    best = tune("starlings", interact=False, tracking_error=0.01, **TUNING).best
    row(best, memory(best))


def chance(n_trials=100):
    """How often a swarm that is not collective is called so. Each trial has seeds of its own."""
    known = import_file(ROOT / "tests/evaluation/known_swarms.py")
    others = [swarm for swarm, truth in known.TRUTHS.items() if truth is False]
    others.remove(known.Gossip)
    cases = [(known.Gossip, n, int(n_trials)) for n in (3, 10)] + [(s, 3, 10) for s in others]
    for swarm, n_seeds, n in cases:
        found = Counter(
            benchmark(
                swarm, known.recall, seeds=range(first, first + n_seeds), controls=True, rival="esn"
            ).attrs["collective"]
            for first in range(0, n * n_seeds, n_seeds)
        )
        row(swarm.name, f"{n_seeds} seeds", dict(found))


if __name__ == "__main__":
    tables = {table.__name__: table for table in (swarms, flocks, networks, blind, chance)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=tables)
    parser.add_argument("arguments", nargs="*")
    options = parser.parse_args()
    tables[options.table](*options.arguments)
