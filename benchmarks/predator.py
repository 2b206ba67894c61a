"""The predator swarm's accuracy and speed.

    python benchmarks/predator.py [accuracy] [speed] [scaling] [--seeds 20]

The defaults were tuned on seeds from 1000, and these count from 0. Time on a quiet machine.
"""

import argparse
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from mesa.examples.basic.boid_flockers.model import BoidFlockers, BoidsScenario
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist
from threadpoolctl import threadpool_limits

from mesa_rc import benchmark, define, read_definition
from mesa_rc.checks import Array
from mesa_rc.evaluation.benchmark import BASELINES
from mesa_rc.tasks.lorenz import positions

DEFAULT = define("predator")
PUBLISHED = read_definition(Path(__file__).parents[1] / "models/predator-published.toml")
SETTINGS = {
    "published": PUBLISHED,
    "published, near-critical friction": PUBLISHED.updated(friction=0.4284, cruise_speed=0.0483),
    "published, linear drag": PUBLISHED.updated(cruise_speed=0),
    "default": DEFAULT,
    "default, no repulsion": DEFAULT.updated(separation_factor=0),
    "default, no alignment": DEFAULT.updated(alignment_factor=0),
    "default, raw headings": DEFAULT.updated(observe="raw"),
    "default, heading noise 0.01": DEFAULT.updated(heading_noise=0.01),
    "ESN, 600 units, untuned": define("esn", n_units=600, connectivity=5),
    **BASELINES,
}


def accuracy(seeds: int) -> pd.DataFrame:
    """R on the Lorenz task."""
    runs = {k: benchmark(d, "lorenz", seeds=seeds)["correlation"] for k, d in SETTINGS.items()}
    return pd.DataFrame(runs).agg(["mean", "std", "min"]).T


def numpy_run(x: Array, v: Array, kernels: Array, inputs: Array, p: Any) -> Array:
    """The peer: the published model and its observation in NumPy, with SciPy's k-d tree."""
    features = []
    for predator in inputs:
        i, j = KDTree(x).query_pairs(p.separation_radius, output_type="ndarray").T
        gap, away = x[i] - x[j], x - predator
        pair = p.separation_factor * gap / (gap**2).sum(1, keepdims=True)
        pair += p.alignment_factor * (v[j] - v[i])
        force = np.column_stack(
            [np.bincount(i, f, len(x)) - np.bincount(j, f, len(x)) for f in pair.T]
        )
        near, speed = (away**2).sum(1, keepdims=True), np.linalg.norm(v, axis=1, keepdims=True)
        force = force + p.predator_factor * (near < p.predator_radius**2) * away / near
        force -= p.homing_factor * x + p.friction * (1 - p.cruise_speed / speed) * v
        v = v + 4 * np.tanh(0.1 * force)
        x = x + 0.02 * v
        psi = np.exp(cdist(x, kernels[:2].T, "sqeuclidean") * (-0.5 / kernels[2]))
        features.append(np.r_[psi.sum(0), (v.T @ psi).ravel()])
    return np.array(features)


def microseconds(work: Callable[[], object], count: int) -> float:
    work()
    with threadpool_limits(1):
        return 1e6 * min(timeit.repeat(work, number=1, repeat=5)) / count


def speed(_: int) -> pd.DataFrame:
    """Microseconds for each input, with 200 agents in the published setting."""
    reservoir, u = PUBLISHED.build(0), positions(500, 0)
    reservoir.run(u)
    prey = reservoir.model.space
    state = (
        prey.agent_positions.copy(),
        prey.rows("velocity").copy(),
        reservoir.observations["prey"].kernels,
    )
    peer = partial(numpy_run, *state, p=reservoir.parameters)
    np.testing.assert_allclose(peer(u[:3]), reservoir.run(u[:3]), atol=0.01)
    flockers = BoidFlockers(BoidsScenario(population_size=200, rng=0))
    times = {
        "mesa-rc, moving only": microseconds(partial(reservoir.model.advance, u), len(u)),
        "mesa-rc, moving and observing": microseconds(partial(reservoir.run, u), len(u)),
        "NumPy and SciPy, moving and observing": microseconds(partial(peer, u), len(u)),
        "Mesa's BoidFlockers, moving only": microseconds(partial(flockers.run_for, 5), 5),
    }
    return pd.DataFrame({"µs": times})


def scaling(_: int) -> pd.DataFrame:
    """Microseconds for each agent and tick. Homing weakens with size, which keeps the density."""
    times, u = {}, positions(20, 0)
    for n in (200, 1000, 10_000, 100_000):
        model = PUBLISHED.updated(n_agents=n, homing_factor=400 / n, observe="raw").build(0).model
        times[n] = microseconds(partial(model.advance, u), n * len(u))
    return pd.DataFrame({"µs": times})


if __name__ == "__main__":
    sections = {section.__name__: section for section in (accuracy, speed, scaling)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", choices=sections)
    parser.add_argument("--seeds", type=int, default=20)
    arguments = parser.parse_args()
    for name in arguments.sections or sections:
        print(f"\n{sections[name].__doc__}\n{sections[name](arguments.seeds).round(3).to_string()}")
