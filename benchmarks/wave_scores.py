"""Every figure that docs/results.md gives for `wave`.

    python benchmarks/wave_scores.py [SECTION ...] [--seeds 20]

Nothing here was tuned on these seeds, which count from 0.
"""

import argparse
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from mesa_rc import tasks
from mesa_rc.checks import Array
from mesa_rc.evaluation.benchmark import (
    BASELINES,
    benchmark,
    by_subtask,
    measure,
    run_trial,
    summarise,
    train,
)
from mesa_rc.observation.shape import Shape, ShapeParameters
from mesa_rc.readout.loop import close_loop
from mesa_rc.reservoirs.base import Reservoir
from mesa_rc.reservoirs.definition import Definition, define
from mesa_rc.reservoirs.swarm import SwarmReservoir
from mesa_rc.swarms.track import Track
from mesa_rc.tasks.trial import Trial, delayed, signal_rng

WAVE = define("wave")
ESN_SUITE = define(
    "esn",
    n_units=80,
    spectral_radius=0.929,
    leak_rate=0.92,
    input_scaling=0.769,
    bias_scaling=0.178,
    connectivity=23.039,
)
CONTENDERS = {
    "wave": WAVE,
    "ESN tuned for the suite": ESN_SUITE,
    "tuned ESN 80": BASELINES["tuned ESN 80"],
}
OTHER_SEED = 500  # added to a seed, for a second reservoir


class Buffer(Reservoir):
    """The control: no swarm, but an array of past inputs behind the same observation."""

    name = "buffer"

    def start(self) -> None:
        self.shape = Shape(ShapeParameters())
        self.sums = np.zeros(self.shape.probes.n_places)

    def advance(self, inputs: Array) -> Array:
        sums = np.concatenate([self.sums, self.sums[-1] + inputs.cumsum()])
        y = sliding_window_view(sums, len(self.sums))[1:].copy()
        x = np.tile(np.arange(len(self.sums), dtype=float), (len(y), 1))
        self.sums = sums[-len(self.sums) :]
        return self.shape(Track(x, y, x, x, x))


ABLATIONS = {
    "wave": WAVE,
    "no following (vision=0)": WAVE.updated(vision=0),
    "loose following (steering=0.9)": WAVE.updated(steering=0.9),
    "looser following (steering=0.5)": WAVE.updated(steering=0.5),
    "hold=2": WAVE.updated(hold=2),
    "12 geese": WAVE.updated(n_agents=12),
    "the thesis's KDE, 80 channels": WAVE.updated(observe="kde", n_channels=80),
    "26 spatial kernels": WAVE.updated(observe="spatial", n_kernels=26),
    "raw headings": WAVE.updated(observe="raw"),
    "no pairs": WAVE.updated(pair_places=0),
    "no bends": WAVE.updated(n_bends=0),
    "no fringes": WAVE.updated(n_fringes=0),
    "fringes at full weight": WAVE.updated(fringe_weight=1),
    "slopes alone: a delay line": WAVE.updated(pair_places=0, n_bends=0, n_fringes=0),
    "no geese: a buffer, same observation": define(Buffer),
}


def families(scores: pd.DataFrame) -> pd.Series:
    summary = summarise(scores)
    spread, nrmse = summary.loc["mean", ["spread", "nrmse"]]
    return pd.concat([summary["score"], pd.Series({"spread": spread, "nrmse": nrmse})])


def table(definitions: dict[str, Definition], seeds: range, task: str = "suite") -> pd.DataFrame:
    rows = {name: families(benchmark(d, task, seeds=seeds)) for name, d in definitions.items()}
    return pd.DataFrame(rows).T


def score(seeds: range) -> pd.DataFrame:
    """The suite."""
    return table(CONTENDERS, seeds)


def noise(seeds: range) -> pd.DataFrame:
    """The suite, with heading noise in training and test."""
    rows = table({str(n): WAVE.updated(heading_noise=n) for n in (0, 0.01, 0.03, 0.1)}, seeds)
    return rows.assign(kept=rows["mean"] / rows["mean"].iloc[0])


def parity(definition: Definition, seeds: range, size: float = 1, later: int = 0) -> float:
    """Score the suite's PC1 to PC10, with bits of 0 and `size`, asked for some steps `later`."""
    scores = []
    for seed in seeds:
        (trial,) = tasks.trials("pc", seed)
        targets = {name: delayed(y, later) for name, y in trial.targets.items()}
        trial = replace(trial, inputs=size * trial.inputs, targets=targets)
        scores += [p.score for p in run_trial(definition.build(seed), trial).values()]
    return float(np.mean(scores))


def bits(seeds: range) -> pd.DataFrame:
    """PC, when the bits have other sizes than 1."""
    sizes = (0.25, 0.5, 0.7, 0.85, 1, 1.2, 1.4, 2, 3)
    return pd.DataFrame({x: {k: parity(d, seeds, x) for k, d in CONTENDERS.items()} for x in sizes})


def delayed_parity(seeds: range) -> pd.DataFrame:
    """PC, asked for some steps later."""
    return pd.DataFrame(
        {n: {k: parity(d, seeds, later=n) for k, d in CONTENDERS.items()} for n in (0, 1, 2, 4)}
    )


def general(seeds: range) -> pd.DataFrame:
    """The task `general`, for which none of these was designed or tuned."""
    return table(CONTENDERS, seeds, "general")


def ablation(seeds: range) -> pd.DataFrame:
    """The suite, with one ingredient changed."""
    return table(ABLATIONS, seeds).drop(columns=["spread", "nrmse"])


def lose_a_quarter(reservoir: Reservoir) -> None:
    """Remove a random quarter of a swarm's agents, or silence that of a network's units."""
    rng = signal_rng(reservoir.seed, "loss")
    if isinstance(reservoir, SwarmReservoir):
        agents = list(reservoir.model.agents)
        for index in rng.permutation(len(agents))[: len(agents) // 4]:
            agents[index].remove()
        return
    snapshot, n_units = reservoir.snapshot(), reservoir.parameters.n_units
    lost = rng.permutation(n_units)[: n_units // 4]
    snapshot["state"][lost] = snapshot["bias"][lost] = snapshot["input"][..., lost] = 0
    for unit in lost:
        snapshot["values"][slice(*snapshot["starts"][unit : unit + 2])] = 0
    reservoir.restore(snapshot)


def transferred(
    definition: Definition, trial: Trial, seed: int, offset: int, lead: int | None
) -> list[dict]:
    """Train on one reservoir, and test on another that loses agents `lead` rows before the test."""
    past, test = np.split(trial.inputs, [trial.test_start])
    readout = train(trial, definition.build(seed).run(past))
    second = definition.build(seed + offset)
    before, after = np.split(past, [len(past) - (lead or 0)])
    second.run(before)
    if lead is not None:
        lose_a_quarter(second)
    second.run(after)
    if trial.n_feedback:
        outputs = close_loop(second, readout, test[0], len(test), bounds=trial.bounds)
    else:
        outputs = readout.predict(test, second.run(test))
    return [{"seed": seed} | row for row in measure(by_subtask(trial, outputs))]


def transfer(seeds: range) -> pd.DataFrame:
    """The suite, with a readout that is applied unchanged to another reservoir."""
    changes = {
        "unchanged": (0, None),
        "another seed": (OTHER_SEED, None),
        "a quarter lost 100 rows before the test": (0, 100),
        "a quarter lost as the test begins": (0, 0),
    }
    trials = [(trial, seed) for seed in seeds for trial in tasks.trials("suite", seed)]
    parts = {}
    for name, definition in {
        "wave": WAVE,
        "wave with no spare geese (26)": WAVE.updated(n_agents=26),
        "ESN tuned for the suite": ESN_SUITE,
    }.items():
        runs = {
            label: [row for t in trials for row in transferred(definition, *t, *change)]
            for label, change in changes.items()
        }
        rows = pd.DataFrame({label: families(pd.DataFrame(run)) for label, run in runs.items()}).T
        parts[name] = rows.assign(kept=rows["mean"] / rows["mean"].iloc[0])
    return pd.concat(parts)


def endurance(_: range) -> pd.DataFrame:
    """The largest difference in features between a swarm that has flown far and a fresh one."""
    flown, rng, rows = WAVE.build(0), np.random.default_rng(0), {}
    for done in range(100_000, 1_000_001, 100_000):
        u = rng.random(100_000)
        difference = flown.run(u)[-100:] - WAVE.build(1).run(u[-200:])[-100:]
        rows[done] = f"{np.abs(difference).max():.0e}"
    return pd.DataFrame({"difference": rows}).T


SECTIONS: dict[str, Callable[[range], pd.DataFrame]] = {
    f.__name__: f
    for f in (score, delayed_parity, general, noise, transfer, bits, ablation, endurance)
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Measure the wave swarm.")
    parser.add_argument("sections", nargs="*", choices=list(SECTIONS))
    parser.add_argument("--seeds", type=int, default=20)
    arguments = parser.parse_args()
    for section in arguments.sections or SECTIONS:
        results = SECTIONS[section](range(arguments.seeds))
        print(f"{section}: {SECTIONS[section].__doc__}")
        print(results.to_string(float_format="{:.3f}".format), end="\n\n", flush=True)
