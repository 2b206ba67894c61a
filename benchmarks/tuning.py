"""`tune` beside random search and CMA-ES, with the same ranges, trials and seeds.

python benchmarks/tuning.py [--budget 300] [--repeats 3] [--samplers tune random CMA-ES]

The reservoir is `predator`, with 50 agents and 50 kernels. CMA-ES needs the package cmaes. It
discards the trials that are under way when a generation ends, so it runs one at a time:
compare its score, not its time.
"""

import argparse
import time
from functools import partial

import pandas as pd
from optuna.samplers import CmaEsSampler, RandomSampler

from mesa_rc import tune
from mesa_rc.search.tuning import tuner
from mesa_rc.tasks.trial import delayed

SAMPLERS = {"tune": None, "random": RandomSampler, "CMA-ES": lambda seed: CmaEsSampler(seed=seed)}
#: (k, i, j) of the targets u(t − k) + u(t − i) u(t − j). Each repeat takes the next.
DELAYS = [(10, 1, 2), (8, 0, 3), (12, 1, 1), (9, 2, 3), (11, 0, 1)]


def recall_and_multiply(delays, rng):
    u = rng.uniform(-1, 1, 2000)
    far, first, second = (delayed(u, k) for k in delays)
    return u, far + first * second


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--budget", type=int, default=300)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--samplers", nargs="+", choices=SAMPLERS, default=list(SAMPLERS))
    options = parser.parse_args()
    size = {"n_agents": 50, "n_kernels": 50}
    tune("predator", partial(recall_and_multiply, DELAYS[0]), budget=1, **size)  # compiles
    rows, at_once = [], tuner.AT_ONCE
    for repeat in range(options.repeats):
        delays = DELAYS[repeat % len(DELAYS)]
        for name in options.samplers:
            serial = name == "CMA-ES"
            tuner.AT_ONCE = 1 if serial else at_once
            start = time.perf_counter()
            result = tune(
                "predator",
                partial(recall_and_multiply, delays),
                budget=options.budget,
                rng=1000 * (repeat + 1),
                sampler=SAMPLERS[name],
                workers=1 if serial else None,
                **size,
            )
            seconds = time.perf_counter() - start
            rows.append({"sampler": name, "score": result.score, "seconds": seconds})
            print(f"{name} on {delays}, {seconds:.0f} s. {result}", flush=True)
    print(pd.DataFrame(rows).groupby("sampler", sort=False).agg(["min", "median", "max"]).round(3))


if __name__ == "__main__":
    main()
