"""The tables of `shoal` and of the starlings in docs/results.md, on seeds that chose nothing.

python benchmarks/shoal.py {ablation,general,narma} [--seeds 10]
"""

import argparse

import numpy as np

from mesa_rc import benchmark, define, make_reservoir, read_definition
from mesa_rc.observation.registry import make_observation
from mesa_rc.swarms.shoal.model import ShoalModel

FIRST_SEED = 1000
SHOAL = define("shoal")
KERNELS = {name: value for name, value in ShoalModel.observation.items() if name != "observe"}
#: What `tune` finds for `general` in 250 trials.
TUNED = {"input_scaling": 0.2621, "bias_scaling": 3.159}
TUNED |= {"spectral_radius": 0.2553, "leak_rate": 0.9421}
RIVAL = define("esn", n_units=300, connectivity=10, **TUNED)


class Tracked:
    """The shoal's own kernels, on positions and velocities with a Gaussian error."""

    def __init__(self, error):
        self.error, self.kernels = error, make_observation("spatial", **KERNELS)

    def fit(self, track, rng):
        self.rng = rng
        self.kernels.fit(track, rng)

    def __call__(self, track):
        return self.kernels(type(track)(*self.rng.normal(track[:4], self.error), *track[4:]))


def scores(entrants, task, seeds, column="score"):
    for label, definition in entrants.items():
        frame = benchmark(definition, task, seeds=seeds)
        by_seed = frame.pivot_table(column, "seed", "family", sort=False)
        if by_seed.shape[1] > 2:
            by_seed.insert(0, "mean", frame.groupby("seed")[column].mean())
        cells = (f"{name} {v.mean():.3f} ± {v.std():.3f}" for name, v in by_seed.items())
        print(f"{label:26}", *cells, sep=" | ", flush=True)


def turnover(definition, radius, seed):
    """An agent's neighbours, and the share of them that it has lost 100 inputs later."""
    model = make_reservoir(definition, rng=seed).model
    inputs, graphs = np.random.default_rng(seed).uniform(-1, 1, (700, 1)), []
    for part in np.split(inputs, [600]):
        model.advance(part)
        distances = [model.space.calculate_distances(a.position)[0] for a in model.agents]
        graphs.append((np.array(distances) < radius) & ~np.eye(model.n_agents, dtype=bool))
    before, after = graphs
    return {"neighbours": before.sum(axis=1).mean(), "turnover": 1 - after[before].mean()}


def changed(definition, *changes):
    return {str(change or "as it is"): definition.updated(**change) for change in changes}


def ablation(seeds):
    changes = [{}, {"heading_noise": 0.01}, {"interact": False}, {"calm_share": 1}]
    changes += [{"calm_share": 0}, {"heaviest": 1}, {"calm_gain": 1}, {"observe": "raw"}]
    tracked = {f"tracked to {e}": SHOAL.updated(observe=Tracked(e)) for e in (1e-5, 1e-4, 1e-3)}
    scores(changed(SHOAL, *changes) | tracked, "memory+products", seeds)
    print(turnover(SHOAL, 1.0, seeds[0]))


def general(seeds):
    others = {"ESN": RIVAL, "delay line": define("delay", n_features=300), "input": define("none")}
    scores(changed(SHOAL, {}, {"interact": False}) | others, "general", seeds)


def narma(seeds):
    tuned = read_definition("models/shoal-narma10.toml")
    entrants = changed(tuned, {}, {"heading_noise": 0.01}, {"interact": False})
    scores(entrants | {"delay line": define("delay", n_features=300)}, tuned.task, seeds, "nrmse")


if __name__ == "__main__":
    tables = {table.__name__: table for table in (ablation, general, narma)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=tables)
    parser.add_argument("--seeds", type=int, default=10)
    options = parser.parse_args()
    tables[options.table](range(FIRST_SEED, FIRST_SEED + options.seeds))
