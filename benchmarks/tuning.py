"""How often `tune` finds the best regime, what that costs, and how it stands beside its peers.

python benchmarks/tuning.py known            five tasks that steered the design, four seeds each
python benchmarks/tuning.py new              five that were written after it was fixed
python benchmarks/tuning.py peers            beside TPE and CMA-ES, for the same processor time
python benchmarks/tuning.py time CHECKOUT    a default search, in turns with another checkout

`--seeds 1 2` picks the searches. All run on one core, and times are processor time. CMA-ES needs
the package cmaes. tuning.md has the results.
"""

import argparse
import json
import math
import subprocess
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import mesa_rc
from mesa_rc import Column, parameter
from mesa_rc.tasks.trial import delayed


def on_noise(target, rng):
    """A task whose `target` is a function of u, where u(k) is the input k rows ago."""
    inputs = rng.uniform(-1, 1, 2000)
    return inputs, target(partial(delayed, inputs))


KNOWN = {
    "u(10) + u(1) u(2)": lambda u: u(10) + u(1) * u(2),
    "u(8) + u(0) u(3)": lambda u: u(8) + u(0) * u(3),
    "u(12) + u(1)²": lambda u: u(12) + u(1) ** 2,
    "u(9) + u(2) u(3)": lambda u: u(9) + u(2) * u(3),
    "u(11) + u(0) u(1)": lambda u: u(11) + u(0) * u(1),
}
NEW = {
    "u(11) − 1.5 u(2) u(4)": lambda u: u(11) - 1.5 * u(2) * u(4),
    "u(16) + u(0)²": lambda u: u(16) + u(0) ** 2,
    "0.7 (u(7) − u(13)) + u(0) u(5)": lambda u: 0.7 * (u(7) - u(13)) + u(0) * u(5),
    "u(8) + 2 u(1) u(5)": lambda u: u(8) + 2 * u(1) * u(5),
    "u(12) + 1.2 abs u(2)": lambda u: u(12) + 1.2 * np.abs(u(2)),
}


def predator_on(target):
    return mesa_rc.define("predator", n_agents=50, n_kernels=50).for_task(partial(on_noise, target))


class Pendulum(mesa_rc.SwarmAgent):
    """Its heading swings about a slant, at a pitch of its own, and is pulled by its neighbours'."""

    spin, pitch, sensitivity = Column(0.0), Column(0.0), Column(0.0)

    def step(self):
        p, near = self.model, self.neighbors(self.model.radius)
        stiffness = p.stiffness * p.spread**self.pitch
        torque = p.gain * self.sensitivity * self.input + stiffness * (
            p.slant - math.sin(self.heading)
        )
        for other in near:
            torque += p.coupling * math.sin(other.heading - self.heading) / len(near)
        self.spin = (1 - p.damping) * self.spin + torque
        self.heading += self.spin
        self.vx, self.vy = 0.001 * math.cos(self.heading), 0.001 * math.sin(self.heading)


class Pendulums(mesa_rc.SwarmModel):
    """A rule as a user would write it, with rough ranges or none."""

    Agent = Pendulum
    n_agents = 20
    width = height = 10.0
    radius = 1.0
    stiffness, coupling, gain = 0.2, 0.1, 0.3
    spread = parameter(2.0, "The highest stiffness over the lowest.", 1, 1000, (1, 100))
    damping = parameter(0.1, "Share of the spin that is lost in a tick.", 0, 1, (0.003, 1))
    slant = parameter(0.3, "The sine of the angle of rest.", 0, 1)

    def place(self):
        for agent in self.agents:
            agent.heading = 0.0
            agent.pitch, agent.sensitivity = -self.rng.random(), self.rng.uniform(-1, 1)


MIXED = partial(on_noise, lambda u: u(8) + u(1) * u(2))
RECALL = partial(on_noise, lambda u: u(5) + u(10) + u(15))
FLOCK = {"n_agents": 20, "n_kernels": 10, "settling": 300, "tracking_error": 0.02}
# Each reservoir is small for its task, so that there is a shortfall to compare.
OTHERS = {
    "a user's rule": lambda: mesa_rc.define(Pendulums, observe="raw", hold=1).for_task(MIXED),
    "starlings": lambda: mesa_rc.define("starlings", **FLOCK).for_task(RECALL),
    "ESN": lambda: mesa_rc.define("esn", n_units=20).for_task(MIXED),
}
# No search can solve the last three of these, so they run all their rounds.
TIMED = {
    **{name: partial(predator_on, KNOWN[name]) for name in [*KNOWN][:2]},
    "u(20) u(21) + u(1)": partial(predator_on, lambda u: u(20) * u(21) + u(1)),
    "a user's rule": OTHERS["a user's rule"],
    "ESN": lambda: mesa_rc.define("esn", n_units=100).for_task("narma10"),
}


def timed_search(definition, seed, **options):
    mesa_rc.benchmark(definition, seeds=1, workers=1)  # compiles, or loads the compiled code
    start = time.process_time()
    result = mesa_rc.tune(definition, rng=1000 * seed, workers=1, **options)
    return result, time.process_time() - start


def reliability(targets, seeds):
    rows = []
    for seed in seeds:
        for k, (name, target) in enumerate(targets.items()):
            result, seconds = timed_search(predator_on(target), 10 * seed + k)
            row = {"task": name, "seed": seed, "score": result.score, "trials": len(result.trials)}
            rows.append(row | {"failure rate": result.failure_rate, "seconds": seconds})
            print(rows[-1], flush=True)
    frame = pd.DataFrame(rows)
    print(frame.pivot(index="task", columns="seed", values="score").round(3))
    print(f"{(frame['score'] >= 0.9).sum()} of {len(frame)} reach 0.9")


def peer_score(definition, ranges, sampler, seed, seconds):
    """Optuna as its manual uses it: one trial at a time, on all rows, from the same start.

    It spends all the time on trials. A final among its best ten on eight seeds comes free.
    """
    import optuna

    from mesa_rc.search.runs.scorer import Run, Scorer

    scorer, deadline = Scorer(definition), time.process_time() + seconds

    def score(point, seed):
        return scorer(Run(0, point, seed)).get("score", 0.0)

    def objective(trial):
        if time.process_time() > deadline:
            trial.study.stop()
        for r in ranges.values():
            suggest = trial.suggest_int if r.integer else trial.suggest_float
            suggest(r.name, r.low, r.high, log=r.log)
        return score(trial.params, 10**6 + 1000 * seed + trial.number)

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(direction="maximize", sampler=sampler)
    study.enqueue_trial({name: r.nearest(definition.values[name]) for name, r in ranges.items()})
    study.optimize(objective)
    best = [trial.params for trial in sorted(study.trials, key=lambda trial: -trial.value)[:10]]
    winner = max(best, key=lambda point: sum(score(point, 10**7 + k) for k in range(8)))
    return np.mean([score(winner, 1000 * seed + k) for k in range(10)]), len(study.trials)


def peers(seeds):
    from optuna.samplers import CmaEsSampler, TPESampler

    samplers = {"TPE": partial(TPESampler, multivariate=True), "CMA-ES": CmaEsSampler}
    rows = []
    for seed in seeds:
        for name, make_definition in OTHERS.items():
            definition = make_definition()
            result, seconds = timed_search(definition, seed)
            found = {"tune": (result.score, len(result.trials))}
            for peer, make in samplers.items():
                found[peer] = peer_score(definition, result.ranges, make(seed=seed), seed, seconds)
            for method, (score, n_trials) in found.items():
                rows.append(
                    {"reservoir": name, "method": method, "score": score, "trials": n_trials}
                )
            print(name, seed, f"{seconds:.0f} s", found, flush=True)
    print(pd.DataFrame(rows).groupby(["reservoir", "method"], sort=False).median().round(4))


def turn(name, seed):
    result, seconds = timed_search(TIMED[name](), seed)
    print(json.dumps({"seconds": seconds, "score": result.score, "trials": len(result.trials)}))


def in_turns(other, seeds):
    """Each checkout runs in its own `.venv`."""
    for seed in seeds:
        for name in TIMED:
            found = []
            for checkout in other, Path(__file__).resolve().parents[1]:
                command = [checkout / ".venv/bin/python", __file__, "turn", name, "--seeds"]
                found.append(json.loads(subprocess.check_output([*command, str(seed)])))
            before, now = found
            print(f"{name}: {now['seconds'] / before['seconds']:.2f}", before, now, flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("table", choices=["known", "new", "peers", "time", "turn"])
    parser.add_argument("subject", nargs="?", help="the other checkout, or what a turn tunes")
    parser.add_argument("--seeds", nargs="+", type=int, default=[1, 2, 3, 4])
    options = parser.parse_args()
    match options.table:
        case "known" | "new":
            reliability(KNOWN if options.table == "known" else NEW, options.seeds)
        case "peers":
            peers(options.seeds)
        case "time":
            in_turns(Path(options.subject or parser.error("name a checkout")), options.seeds)
        case "turn":
            turn(options.subject, *options.seeds)
