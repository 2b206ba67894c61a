"""The benchmark protocol: train a readout, and score it on held-out rows."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from mesa_rc import tasks
from mesa_rc.checks import Array, as_seed
from mesa_rc.evaluation.metrics import METRICS, Prediction
from mesa_rc.parallel import parallel_map
from mesa_rc.readout.loop import close_loop
from mesa_rc.readout.ridge import Readout
from mesa_rc.reservoirs.base import Reservoir
from mesa_rc.reservoirs.definition import Definition, define
from mesa_rc.tasks import Task, TaskLike, as_task
from mesa_rc.tasks.trial import Signal, Trial

type Row = dict[str, str | float]

DEFAULT_SEEDS = 10

#: What a score is compared with: no reservoir at all, and a good conventional one.
BASELINES = {
    "input only": define("none"),
    "tuned ESN 80": define("esn", n_units=80, leak_rate=1, spectral_radius=0.9),
}


def train(trial: Trial, features: Array) -> Readout:
    """Fit one readout to all of a trial's targets, on its training rows."""
    end = trial.test_start
    inputs = trial.inputs[:end].copy()
    if not trial.readout_sees_feedback:
        inputs[:, -trial.n_feedback :] = 0  # ridge then gives them no weight
    return Readout.fit(
        inputs,
        features[:end],
        np.column_stack([target[:end] for target in trial.targets.values()]),
        washout=trial.washout,
        penalty=trial.penalty,
        tanh_output=trial.tanh_output,
    )


def by_subtask(trial: Trial, outputs: Array) -> dict[str, Prediction]:
    """Pair the (test rows, K) outputs of a trial's readout with their targets."""
    predictions, column = {}, 0
    for name, target in trial.targets.items():
        wanted, width = target[trial.test_start :], target[0].size
        output = outputs[:, column : column + width].reshape(wanted.shape)
        predictions[name] = Prediction(wanted, output, trial.scoring_of.get(name, trial.scoring))
        column += width
    return predictions


def open_loop(trial: Trial, features: Array) -> dict[str, Prediction]:
    """Train and test on features that cover all of a trial's rows."""
    test = slice(trial.test_start, None)
    return by_subtask(trial, train(trial, features).predict(trial.inputs[test], features[test]))


def closed_loop(trial: Trial, features: Array, reservoir: Reservoir) -> dict[str, Prediction]:
    """Train on features, then test the reservoir that has just made them on its own outputs."""
    external, fed_back = np.hsplit(trial.inputs[trial.test_start :], [-trial.n_feedback])
    outputs = close_loop(
        reservoir,
        train(trial, features),
        fed_back[0],
        len(fed_back),
        external=external if external.size else None,
        bounds=trial.bounds,
    )
    return by_subtask(trial, outputs)


def run_trial(reservoir: Reservoir, trial: Trial) -> dict[str, Prediction]:
    """Put a fresh reservoir through a trial."""
    if trial.n_feedback:
        return closed_loop(trial, reservoir.run(trial.inputs[: trial.test_start]), reservoir)
    return open_loop(trial, reservoir.run(trial.inputs))


def predict(definition: Definition, task: TaskLike, seed: int) -> dict[str, Prediction]:
    """Predict each of a task's subtasks. The seed fixes both the signals and the reservoir."""
    task = as_task(task)
    parts = (_predict(definition, task, signal, seed) for signal in task.signals)
    return {name: prediction for part in parts for name, prediction in part.items()}


def measure(predictions: Mapping[str, Prediction], task: Task | None = None) -> list[Row]:
    """Make a row of measures for each subtask, of a built-in task unless `task` is given."""
    families = task.families if task else tasks.FAMILIES
    return [
        {"family": families.get(name, name), "subtask": name}
        | {metric: getattr(p, metric) for metric in METRICS}
        | ({"capacity": p.capacity} if p.scoring == "capacity" else {})
        for name, p in predictions.items()
    ]


def as_seeds(seeds: int | Iterable[int]) -> list[int]:
    """Read a number of seeds, which count from 0, or the seeds themselves."""
    chosen = range(seeds) if isinstance(seeds, int | np.integer) else list(seeds)
    if not 1 <= len(chosen) <= 1_000_000:
        raise ValueError(f"seeds must number from 1 to 1,000,000, not {len(chosen):,}")
    return [as_seed(seed) for seed in chosen]


def benchmark(
    reservoir: Any = "combined",
    task: TaskLike | None = None,
    *,
    seeds: int | Iterable[int] = DEFAULT_SEEDS,
    workers: int | None = None,
    progress: Callable[[int, int], None] | None = None,
    **parameters: Any,
) -> pd.DataFrame:
    """Score a reservoir (anything that `define` takes) on a task, once for each seed.

    Returns a row for each seed and subtask, with its family, score, nrmse, mse and correlation.
    The benchmark's score is `frame["score"].mean()`. `progress(done, total)` is called as runs
    finish, and may raise to cancel.
    """
    definition = define(reservoir, **parameters)
    task = as_task(definition.task if task is None else task)
    runs = [(signal, seed) for seed in as_seeds(seeds) for signal in task.signals]
    results = parallel_map(
        partial(_rows, definition, task), runs, workers=workers, processes=not definition.compiled
    )
    rows = []
    for done, result in enumerate(results, 1):
        rows += result
        if progress:
            progress(done, len(runs))
    return pd.DataFrame(rows)


def _predict(
    definition: Definition, task: Task, signal: Signal, seed: int
) -> dict[str, Prediction]:
    trial = task.narrow(signal.trial(seed))
    return run_trial(definition.build(seed, trial), trial)


def _rows(definition: Definition, task: Task, run: tuple[Signal, int]) -> list[Row]:
    return [{"seed": run[1]} | row for row in measure(_predict(definition, task, *run), task)]


def summarise(scores: pd.DataFrame) -> pd.DataFrame:
    """Reduce a benchmark to a row for each family, and the row `mean` for all subtasks.

    `spread` is the score's standard deviation over seeds. The errors are medians over seeds,
    since one closed loop that runs away would swamp a mean.
    """
    both = pd.concat([scores, scores.assign(family="mean")])
    per_seed = both.groupby(["family", "seed"], sort=False)[list(METRICS)].mean()
    return per_seed.groupby("family", sort=False).agg(
        score=("score", "mean"),
        spread=("score", "std"),
        nrmse=("nrmse", "median"),
        mse=("mse", "median"),
        correlation=("correlation", "mean"),
    )
