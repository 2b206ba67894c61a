"""The Santa Fe laser, one step ahead: 2,000 rows of washout, 5,000 to train, 2,000 to test.

    python benchmarks/laser.py

The series is data set A of the Santa Fe time series competition, as reservoirpy ships it.
Settings are chosen on the training rows alone, by the regressor's blocked validation, with seeds
from 1000. The test rows are then scored with seeds from 0. NMSE is the mean squared error over the
variance of the test targets.
"""

import argparse
from typing import Any

import numpy as np
from reservoirpy.datasets import santafe_laser
from sklearn.model_selection import ParameterGrid

import mesa_rc

WASHOUT, TRAIN, TEST = 2000, 5000, 2000
TUNING_SEED = 1000
GRIDS: dict[str, dict[str, list[Any]]] = {
    "none": {},
    "esn": {
        "n_units": [100],
        "leak_rate": [0.6, 1.0],
        "spectral_radius": [0.6, 0.9, 1.25],
        "input_scaling": [1.0, 3.0],
    },
    "wave": {"input_gain": [0.5, 1.0, 2.0]},
    "boids": {"hold": [2, 4, 16]},
    "ants": {},
    "combined": {"bird_hold": [2, 4]},
    "predator": {},
}

SERIES = santafe_laser().astype(float)
END = WASHOUT + TRAIN


def trained(name: str, settings: dict[str, Any], seed: int) -> Any:
    model = mesa_rc.ReservoirRegressor(name, reservoir_params=settings, washout=WASHOUT, rng=seed)
    return model.fit(SERIES[:END], SERIES[1 : END + 1, 0])


def tuned(name: str, n_seeds: int) -> dict[str, Any]:
    def error(settings: dict[str, Any]) -> float:
        seeds = range(TUNING_SEED, TUNING_SEED + n_seeds)
        return np.mean([trained(name, settings, seed).validation_mse_ for seed in seeds])

    grid = list(ParameterGrid(GRIDS[name]))
    return min(grid, key=error) if len(grid) > 1 else grid[0]


def nmse(model: Any) -> float:
    target = SERIES[END + 1 : END + TEST + 1, 0]
    return np.mean((model.predict(SERIES[END : END + TEST]) - target) ** 2) / target.var()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--reservoirs", nargs="+", choices=GRIDS, default=list(GRIDS))
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--tuning-seeds", type=int, default=2)
    options = parser.parse_args()
    print("| Reservoir | Settings | Features | Mean NMSE | Worst seed |")
    print("| --- | --- | --- | --- | --- |")
    for name in options.reservoirs:
        best = tuned(name, options.tuning_seeds)
        for settings in [{}, best] if best else [{}]:
            models = [trained(name, settings, seed) for seed in range(options.seeds)]
            errors = [nmse(model) for model in models]
            words = ", ".join(f"{key}={value:g}" for key, value in settings.items()) or "defaults"
            print(
                f"| {name} | {words} | {models[0].driver_.n_features} "
                f"| {np.mean(errors):.4f} | {max(errors):.4f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
