"""The adaptive worm against random search and Optuna's TPE, on real reservoirs.

    python benchmarks/worm_reservoirs.py [--seeds 20] [--seed 0] [PROBLEM ...]

For each seed, all methods search one surface: the mean error over two reservoir seeds of its
own. All have the same ranges, a logarithmic size and the same budget, and none is charged for
a repeated or forbidden point. Nothing is confirmed on fresh seeds.
"""

import argparse
import functools
import math
import sys
from collections.abc import Callable

import numpy as np
import optuna
import pandas as pd

from mesa_rc import Dimension, ReservoirSearch, define
from mesa_rc.search.worm.reservoir import paper_example

BUDGET = 40
UNITS = Dimension("n_units", 1, 400, log=True)
PROBLEMS = {
    "switch": {"reservoir": paper_example(), "vary": [UNITS]},
    "narma10": {
        "reservoir": define("esn", leak_rate=1, spectral_radius=0.9),
        "task": "narma10",
        "target": 0.3,
        "vary": [UNITS],
    },
    "wave": {"reservoir": "wave", "task": "suite", "metric": "score", "target": 0.8},
}

type Error = Callable[..., float]
type Trace = dict[tuple[int, ...], float]  # errors by (size, ...), in the order of evaluation


def worm(search: ReservoirSearch, error: Error, seed: int) -> Trace:
    result = search.run(rng=seed, budget=BUDGET, confirm=None)
    return {tuple(e.point.values()): e.error for e in result.evaluations}


def random(search: ReservoirSearch, error: Error, seed: int, shrink: bool = False) -> Trace:
    """With `shrink`, it draws only sizes below the smallest that has met the target."""
    rng, trace = np.random.default_rng(seed), {}
    limit = search.dimensions[0].high + 1
    for _ in range(100 * BUDGET):
        size = int(limit ** rng.random())
        point = (size, int(rng.integers(min(size, 100))) + 1)[: len(search.dimensions)]
        trace[point] = error(*point)
        if shrink and trace[point] <= search.convert(search.target):
            limit = size
        if len(trace) == BUDGET:
            break
    return trace


def tpe(search: ReservoirSearch, error: Error, seed: int, log: bool = False) -> Trace:
    """TPE goes by ranks: it is given the worm's, by size within the target and else by error."""
    study, trace = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed)), {}
    high = int(search.dimensions[0].high)
    while len(trace) < BUDGET and len(study.trials) < 5 * BUDGET:
        trial = study.ask()
        point = (trial.suggest_int("size", 1, high, log=True),)
        if len(search.dimensions) == 2:
            point += (trial.suggest_int("connectivity", 1, min(point[0], 100), log=log),)
        trace[point] = error(*point)
        met = trace[point] <= search.convert(search.target)
        study.tell(trial, point[0] if met else high + trace[point])
    return trace


METHODS = {
    "worm": worm,
    "TPE": tpe,
    "TPE, log connectivity": functools.partial(tpe, log=True),
    "random": random,
    "random, shrinking": functools.partial(random, shrink=True),
}


def race(problem: str, seed: int) -> list[dict[str, object]]:
    """A row for each method. What is not reached within the budget is infinite."""
    search = ReservoirSearch(**PROBLEMS[problem], seeds=[2 * seed, 2 * seed + 1], workers=1)
    names, target = [d.name for d in search.dimensions], search.convert(search.target)

    @functools.cache
    def error(*values: int) -> float:
        return search.error(dict(zip(names, values, strict=True)), search.seeds)

    smallest = {}  # the smallest size that has met the target, after each evaluation
    for name, method in METHODS.items():
        trace = method(search, error, seed)
        sizes = [point[0] if e <= target else math.inf for point, e in trace.items()]
        smallest[name] = np.minimum.accumulate(sizes)
    spent, answer = len(smallest["worm"]), min(smallest["worm"][-1], sys.float_info.max)

    def first(hits: np.ndarray) -> float:
        return hits.argmax() + 1 if hits.any() else math.inf

    return [
        {
            "problem": problem,
            "method": name,
            "evaluations": len(sizes),
            "to any size": first(np.isfinite(sizes)),
            "to the worm's size": first(sizes <= answer),
            "size at 10": sizes[:10][-1],
            "size when the worm stops": sizes[:spent][-1],
            f"size at {BUDGET}": sizes[-1],
        }
        for name, sizes in smallest.items()
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("problems", nargs="*", default=list(PROBLEMS))
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    for problem in arguments.problems:
        seeds = range(arguments.seed, arguments.seed + arguments.seeds)
        rows = pd.DataFrame(row for seed in seeds for row in race(problem, seed))
        medians = rows.groupby(["problem", "method"], sort=False).median()
        print(medians.to_string(), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
