"""Tune `wave`, and the 80-unit networks that it is compared with, on seeds from 1000.

    python benchmarks/wave_tuning.py wave | esn-suite | esn-other

`wave` has one setting for everything. The network is tuned twice, for the suite and for the
other tasks, and each time gets more trials than `wave` had in all, design included.
"""

import sys
from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np
import optuna
from optuna.trial import BaseTrial, FixedTrial
from wave_tasks import SEEN, mean_score, overall, task_scores

from mesa_rc import tasks
from mesa_rc.evaluation.benchmark import benchmark
from mesa_rc.reservoirs.definition import Definition, define

SEEDS, FINAL_SEEDS = range(1000, 1004), range(1004, 1024)
N_FEATURES = 80
WAVE_TRIALS, ESN_TRIALS = 200, 800
ENOUGH = 0.75  # on the other tasks, where the best network has 0.68 on these seeds


def parity(definition: Definition, amplitude: float, seeds: Iterable[int]) -> float:
    """Score PC with bits that are 0 or `amplitude`."""
    scores = []
    for seed in seeds:
        (bits,) = tasks.trials("pc", seed)
        scores.append(mean_score(definition, replace(bits, inputs=amplitude * bits.inputs), seed))
    return float(np.mean(scores))


def suite(definition: Definition, seeds: range) -> float:
    return float(benchmark(definition, seeds=seeds, workers=1)["score"].mean())


def other(definition: Definition, seeds: range) -> float:
    return overall(task_scores(definition, SEEN, seeds))


def both(definition: Definition, seeds: range) -> float:
    """Ask for the best score on the suite that leaves enough for the other tasks.

    PC is averaged over many sizes of bit, so that no wavenumber is fitted to the suite's own.
    """
    scores = benchmark(definition, seeds=seeds, workers=1)
    sizes = np.geomspace(0.6, 1.7, 12)
    any_size = np.mean([parity(definition, size, seeds[:1]) for size in sizes])
    scores.loc[scores["family"] == "pc", "score"] = any_size
    return scores["score"].mean() - 2 * max(ENOUGH - other(definition, seeds), 0)


def suggest_wave(trial: BaseTrial) -> Definition:
    n_slopes, n_bends = trial.suggest_int("n_slopes", 20, 26), trial.suggest_int("n_bends", 4, 8)
    pair_places = trial.suggest_int("pair_places", 4, 8)
    return define(
        "wave",
        n_slopes=n_slopes,
        pair_places=pair_places,
        pair_wavenumber=trial.suggest_float("pair_wavenumber", 0.1, 1, step=0.05),
        n_bends=n_bends,
        bend_span=trial.suggest_int("bend_span", 2, 6),
        bend_wavenumber=trial.suggest_float("bend_wavenumber", 0.5, 2, step=0.1),
        n_fringes=N_FEATURES - n_slopes - n_bends - pair_places * (pair_places + 1) // 2,
        fringe_places=trial.suggest_int("fringe_places", 6, 14),
        min_wavenumber=trial.suggest_float("min_wavenumber", 0.5, 2, step=0.1),
        max_wavenumber=trial.suggest_float("max_wavenumber", 4, 6, step=0.1),
        fringe_weight=trial.suggest_float("fringe_weight", 0.01, 0.1, step=0.005),
    )


def suggest_esn(trial: BaseTrial) -> Definition:
    return define(
        "esn",
        n_units=N_FEATURES,
        spectral_radius=trial.suggest_float("spectral_radius", 0.1, 1.6),
        leak_rate=trial.suggest_float("leak_rate", 0.1, 1, step=0.02),
        input_scaling=trial.suggest_float("input_scaling", 0.02, 20, log=True),
        bias_scaling=trial.suggest_float("bias_scaling", 0.02, 8, log=True),
        connectivity=trial.suggest_float("connectivity", 2, 100, log=True),
    )


def tune(
    suggest: Callable[[BaseTrial], Definition],
    objective: Callable[[Definition, range], float],
    n_trials: int,
    n_finalists: int,
) -> None:
    """Search, and print the best setting. Finalists meet again on more seeds, to undo luck."""
    study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=0))
    study.optimize(lambda trial: objective(suggest(trial), SEEDS), n_trials)
    ranked = sorted(study.trials, key=lambda trial: -(trial.value or 0))
    finalists = [suggest(FixedTrial(t.params)) for t in ranked[:n_finalists]]
    best = max(finalists, key=lambda definition: objective(definition, FINAL_SEEDS))
    print({name: round(value, 3) for name, value in best.settings.items()})


STUDIES = {
    "wave": (suggest_wave, both, WAVE_TRIALS, 1),
    "esn-suite": (suggest_esn, suite, ESN_TRIALS, 60),
    "esn-other": (suggest_esn, other, ESN_TRIALS, 60),
}

if __name__ == "__main__":
    for name in sys.argv[1:] or STUDIES:
        print(name)
        tune(*STUDIES[name])
