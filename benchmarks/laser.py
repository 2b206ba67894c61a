"""The Santa Fe laser, one step ahead: 2,000 rows of washout, 5,000 to train, 2,000 to test.

    python benchmarks/laser.py

The series is data set A of the Santa Fe time series competition, as reservoirpy ships it.
Settings are chosen on the training rows alone, by `TimeSeriesSplit`, with seeds from 1000. The
test rows are then scored with seeds from 0. NMSE is the mean squared error over the
variance of the test targets.
"""

import argparse

import numpy as np
import optuna
from reservoirpy.datasets import santafe_laser
from sklearn.model_selection import TimeSeriesSplit

import mesa_rc

WASHOUT, TRAIN, TEST = 2000, 5000, 2000
TUNING_SEED = 1000
# The range searched for each parameter, on a log scale, and the number of trials. The ESN has
# its default of 100 units. Swarms that take long to run keep their defaults.
SEARCHES: dict[str, tuple[dict[str, tuple[float, float]], int]] = {
    "esn": (
        {
            "leak_rate": (0.4, 1),
            "spectral_radius": (0.4, 1.6),
            "input_scaling": (1, 20),
            "bias_scaling": (0.1, 5),
            "connectivity": (2, 100),
        },
        120,
    ),
    "wave": ({"input_gain": (0.25, 4)}, 10),
}
NAMES = ["auto", "none", "esn", "wave", "shoal", "predator", "combined", "boids", "ants"]

SERIES = santafe_laser().astype(float)
END = WASHOUT + TRAIN


def nmse(name: str, settings: dict[str, float], seed: int, end: int, n_test: int) -> float:
    """Train on the rows from the washout up to `end`, and score those that follow."""
    model = mesa_rc.ReservoirRegressor(name, reservoir_params=settings, washout=WASHOUT, rng=seed)
    model.fit(SERIES[:end], SERIES[1 : end + 1])
    return 1 - model.score(SERIES[end : end + n_test], SERIES[end + 1 : end + n_test + 1])


def tuned(name: str, n_seeds: int) -> dict[str, float]:
    folds = [(WASHOUT + len(a), len(b)) for a, b in TimeSeriesSplit(4).split(range(TRAIN))]
    seeds = range(TUNING_SEED, TUNING_SEED + n_seeds)
    ranges, n_trials = SEARCHES[name]

    def error(trial: optuna.Trial) -> float:
        settings = {key: trial.suggest_float(key, *ends, log=True) for key, ends in ranges.items()}
        return np.mean([nmse(name, settings, seed, *fold) for seed in seeds for fold in folds])

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=TUNING_SEED))
    study.optimize(error, n_trials)
    return {key: float(f"{value:.2g}") for key, value in study.best_params.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--reservoirs", nargs="+", choices=NAMES, default=NAMES)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--tuning-seeds", type=int, default=3)
    options = parser.parse_args()
    print("| Reservoir | Settings | Features | Mean NMSE | Best seed | Worst seed |")
    print("| --- | --- | --- | --- | --- | --- |")
    for name in options.reservoirs:
        best = tuned(name, options.tuning_seeds) if name in SEARCHES else {}
        for settings in [{}, best] if best else [{}]:
            errors = [nmse(name, settings, seed, END, TEST) for seed in range(options.seeds)]
            model = mesa_rc.ReservoirRegressor(name, reservoir_params=settings, washout=WASHOUT)
            n_features = model.fit(SERIES[:END], SERIES[1 : END + 1]).reservoir_.run([0.0]).size
            words = ", ".join(f"{key}={value:g}" for key, value in settings.items()) or "defaults"
            print(
                f"| {name} | {words} | {n_features} "
                f"| {np.mean(errors):.4f} | {min(errors):.4f} | {max(errors):.4f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
