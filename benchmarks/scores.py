"""The tables of benchmarks/scores.md: python benchmarks/scores.py {suite,parity,diagnostics}"""

import argparse
from dataclasses import replace

import numpy as np

from mesa_rc import benchmark, define, diagnose, tasks
from mesa_rc.evaluation.benchmark import BASELINES, run_trial, summarise
from mesa_rc.tasks.trial import delayed

TUNED_ESN = BASELINES["tuned ESN 80"]
SUITE = [
    ("input only", BASELINES["input only"], 100),
    *((f"ESN {n}", define("esn", n_units=n), 100) for n in (6, 16, 80)),
    ("tuned ESN 80", TUNED_ESN, 100),
    ("boids, 20", define("boids"), 20),
    ("ants, 20", define("ants"), 20),
    ("combined, 20", define("combined"), 20),
    ("combined, 20, one KDE", define("combined", pool_species=True), 20),
    ("wave, 80", define("wave"), 20),
]
SWARMS = ["starlings", "shoal", "predator", "boids", "ants", "combined", "wave"]


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def suite():
    for label, definition, seeds in SUITE:
        summary = summarise(benchmark(definition, seeds=seeds))
        *families, score = summary["score"]
        spread = summary["spread"]["mean"]
        row(label, seeds, f"{score:.3f} ± {spread:.3f}", *(f"{f:.2f}" for f in families))


def late_parity(definition, seed, steps):
    """The mean score of the suite's PC1 to PC10, when the answer is due some steps later."""
    (trial,) = tasks.trials("pc", seed)
    trial = replace(trial, targets={name: delayed(y, steps) for name, y in trial.targets.items()})
    return np.mean([p.score for p in run_trial(definition.build(seed), trial).values()])


def parity():
    for label, definition in ("wave", define("wave")), ("tuned ESN 80", TUNED_ESN):
        scores = [[late_parity(definition, seed, n) for n in (0, 1, 2, 4)] for seed in range(20)]
        row(label, *(f"{score:.3f}" for score in np.mean(scores, axis=0)))


def diagnostics():
    for label, definition in [*((name, name) for name in SWARMS), ("tuned ESN 80", TUNED_ESN)]:
        low = -1 if label in ("starlings", "shoal") else 0
        found = diagnose(definition, rng=0, input_range=(low, 1))
        capacity, ranks, echo = found.capacity, found.ranks, found.echo
        row(
            label,
            *(f"{'≥ ' * (d in capacity.cut_short)}{c:.1f}" for d, c in capacity.by_degree.items()),
            f"{capacity.total:.1f}",
            f"{ranks.kernel}, {ranks.generalisation}",
            found.step.settling_time,
            f"converge after {echo.forgetting_time}"
            if echo.converges
            else f"stay {echo.residual:.2f} apart",
        )


if __name__ == "__main__":
    tables = {table.__name__: table for table in (suite, parity, diagnostics)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=tables)
    tables[parser.parse_args().table]()
