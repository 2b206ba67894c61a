"""The benchmark protocol: train a readout, and score it on held-out rows."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from itertools import product
from typing import overload

import numpy as np
import pandas as pd

from mesa_rc import tasks
from mesa_rc.checks import Array, as_seed
from mesa_rc.evaluation.controls import (
    MAY_FAIL,
    MEANINGS,
    Entrant,
    as_rival,
    check_blind,
    choose_esn,
    controls_for,
    count_features,
    has_back_door,
)
from mesa_rc.evaluation.measures import Measures, MeasuresLike, as_measures, measuring
from mesa_rc.evaluation.metrics import METRICS, Prediction
from mesa_rc.evaluation.verdict import Verdict
from mesa_rc.observation.base import AbsentAgents
from mesa_rc.parallel import parallel_map
from mesa_rc.readout.loop import close_loop
from mesa_rc.readout.ridge import Readout, Regressor, RegressorReadout, check_regressor, fit_readout
from mesa_rc.reservoirs.base import Reservoir
from mesa_rc.reservoirs.composite import swarms_in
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


@overload
def train(trial: Trial, features: Array) -> Readout: ...
@overload
def train(
    trial: Trial, features: Array, readout: Regressor | None
) -> Readout | RegressorReadout: ...
def train(
    trial: Trial, features: Array, readout: Regressor | None = None
) -> Readout | RegressorReadout:
    """Fit one readout to all of a trial's targets, on its training rows."""
    end = trial.test_start
    inputs = trial.inputs[:end].copy()
    if not trial.readout_sees_feedback:
        fed_back = slice(inputs.shape[1] - trial.n_feedback, inputs.shape[1])
        inputs[:, fed_back] = 0  # ridge then gives them no weight
        readout = None if readout is None else _blind_to(fed_back, readout)
    return fit_readout(
        inputs,
        features[:end],
        np.column_stack([target[:end] for target in trial.targets.values()]),
        readout=readout,
        washout=trial.washout,
        penalty=trial.penalty,
        tanh_output=trial.tanh_output,
    )


def _blind_to(columns: slice, readout: Regressor) -> Regressor:
    from sklearn.compose import make_column_transformer  # slow to import
    from sklearn.pipeline import make_pipeline

    dropped = make_column_transformer(("drop", columns), remainder="passthrough")
    return make_pipeline(dropped, readout)


def by_subtask(trial: Trial, outputs: Array) -> dict[str, Prediction]:
    """Pair the (test rows, K) outputs of a trial's readout with their targets."""
    predictions, column = {}, 0
    for name, target in trial.targets.items():
        wanted, width = target[trial.test_start :], target[0].size
        output = outputs[:, column : column + width].reshape(wanted.shape)
        predictions[name] = Prediction(wanted, output, trial.scoring_of.get(name, trial.scoring))
        column += width
    return predictions


def open_loop(
    trial: Trial, features: Array, readout: Regressor | None = None
) -> dict[str, Prediction]:
    """Train and test on features that cover all of a trial's rows."""
    test, trained = slice(trial.test_start, None), train(trial, features, readout)
    return by_subtask(trial, trained.predict(trial.inputs[test], features[test]))


def closed_loop(
    trial: Trial, features: Array, reservoir: Reservoir, readout: Regressor | None = None
) -> dict[str, Prediction]:
    """Train on features, then test the reservoir that has just made them on its own outputs."""
    external, fed_back = np.hsplit(trial.inputs[trial.test_start :], [-trial.n_feedback])
    outputs = close_loop(
        reservoir,
        train(trial, features, readout),
        fed_back[0],
        len(fed_back),
        external=external if external.size else None,
        bounds=trial.bounds,
    )
    return by_subtask(trial, outputs)


def run_trial(
    reservoir: Reservoir,
    trial: Trial,
    readout: Regressor | None = None,
    measures: Measures | None = None,
    lost_share: float = 0,
    features: Array | None = None,
) -> dict[str, Prediction]:
    """Put a fresh reservoir through a trial. Its swarms lose a share of agents before the test.

    With `features`, it has already been through the rows `trial.given`, and made those.
    """
    if measures:
        with measuring(reservoir, trial, measures) as found:
            predictions = run_trial(reservoir, trial, readout, lost_share=lost_share)
        return {name: replace(p, measures=found) for name, p in predictions.items()}
    if readout is not None and trial.scoring == "thesis":
        trial = replace(trial, scoring="correlation")  # only the fixed protocol forgives a sign
    if features is None:
        features = reservoir.run(trial.inputs[: trial.test_start] if lost_share else trial.given)
    for swarm in swarms_in(reservoir) if lost_share else ():
        swarm.lose_agents(lost_share)
    if trial.n_feedback:
        return closed_loop(trial, features, reservoir, readout)
    if lost_share:
        features = np.vstack([features, reservoir.run(trial.inputs[trial.test_start :])])
    return open_loop(trial, features, readout)


def predict(
    definition: Definition,
    task: TaskLike,
    seed: int,
    readout: Regressor | None = None,
    measures: Measures | None = None,
) -> dict[str, Prediction]:
    """Predict each of a task's subtasks. The seed fixes both the signals and the reservoir."""
    trials = as_task(task).trials(seed)
    parts = (run_trial(definition.build(seed, t), t, readout, measures) for t in trials)
    return {name: prediction for part in parts for name, prediction in part.items()}


def measure(predictions: Mapping[str, Prediction], task: Task | None = None) -> list[Row]:
    """Make a row of measures for each subtask, of a built-in task unless `task` is given."""
    families = task.families if task else tasks.FAMILIES
    return [
        {"family": families.get(name, name), "subtask": name}
        | {metric: getattr(p, metric) for metric in METRICS}
        | ({"capacity": p.capacity} if p.scoring == "capacity" else {})
        | dict(p.measures)
        for name, p in predictions.items()
    ]


def as_seeds(seeds: int | Iterable[int]) -> list[int]:
    """Read a number of seeds, which count from 0, or the seeds themselves."""
    chosen = range(seeds) if isinstance(seeds, int | np.integer) else list(seeds)
    if not 1 <= len(chosen) <= 1_000_000:
        raise ValueError(f"seeds must number from 1 to 1,000,000, not {len(chosen):,}")
    return [as_seed(seed) for seed in chosen]


def benchmark(
    reservoir: object = "combined",
    task: TaskLike | None = None,
    *,
    seeds: int | Iterable[int] = DEFAULT_SEEDS,
    readout: Regressor | None = None,
    controls: bool = False,
    rival: object = None,
    blind: object = None,
    measures: MeasuresLike = False,
    workers: int | None = None,
    progress: Callable[[int, int], None] | None = None,
    **parameters: object,
) -> pd.DataFrame:
    """Score a reservoir on the held-out rows of a task, once for each seed.

    Parameters
    ----------
    reservoir : str, Definition, or anything else that `make_reservoir` takes
    task : str, tuple, callable, or anything else that `as_task` takes, optional
        By default the reservoir's own, usually the suite.
    seeds : int or iterable of int
        A number of seeds from 0, or the seeds. One fixes both the signals and the reservoir.
    readout : scikit-learn regressor, optional
        A clone is fitted to the columns [input, features]. The default is ridge regression,
        standardised and validated unless the task's protocol fixes the penalty.
    controls : bool
        Also score the input alone, a delay line and an ESN with as many features, the swarm with
        `interact=False` and among undriven neighbours, and the swarm with a tracking error of 1%
        and with a tenth of its agents lost after training.
    rival : Definition, optional
        A tuned ESN for the controls, in place of one that is suited to the training rows.
    blind : Definition, optional
        The swarm as it was tuned with `interact=False`, for the control without interaction.
    measures : bool, or list of str or callable
        Add a column for each measure of the swarm's state, such as `polarization`, or for those
        in the list, which may hold your own functions of a `Track`. Controls are not measured.
    workers : int, optional
        Cores to use, by default all. The result does not depend on it.
    progress : callable, optional
        Called with (done, total) as runs finish. It may raise to cancel.
    **parameters
        The reservoir's.

    Returns
    -------
    DataFrame
        A row for each seed and subtask, with its family, score, nrmse, mse, correlation and, for
        a memory task, capacity. The benchmark's score is `frame["score"].mean()`. With controls,
        a column `reservoir` tells the rows apart. `attrs` then holds the `verdict` in words,
        `collective` (True, False, or None if it was not tested), the `failed_seeds`, why any
        control was `not_run`, and the settings of the `rival` and of any `blind` swarm.

    Examples
    --------
    >>> scores = benchmark("esn", "stm1", seeds=2, leak_rate=1, spectral_radius=0.5)
    >>> scores["score"].round(2).tolist()
    [1.0, 1.0]
    """
    definition, chosen = define(reservoir, **parameters), as_seeds(seeds)
    task = as_task(definition.task if task is None else task)
    if readout is not None:
        check_regressor(readout)
    if not controls and (rival is not None or blind is not None):
        raise ValueError(
            "a rival or a blind swarm is one of the controls, so ask for those too (--controls)"
        )
    own = Entrant(definition, measures=as_measures(measures, definition))
    if not controls:
        frame, _ = _score({"": own}, task, chosen, readout, workers, progress)
        return frame.drop(columns="reservoir")

    tuned_blind = None if blind is None else define(blind)
    if tuned_blind:
        check_blind(tuned_blind, definition, task)
    n_features = max(count_features(definition, task), 1)
    if rival is None:
        score = partial(_mean_scores, readout, chosen[0], workers)
        rival = choose_esn(n_features, task.trials(chosen[0]), score)
    esn = as_rival(rival, n_features)
    others = controls_for(definition, n_features, esn, tuned_blind)
    label = definition.name + " (yours)" * (definition.name in MEANINGS)
    frame, not_run = _score({label: own} | others, task, chosen, readout, workers, progress)
    ends = min(chosen), max(chosen)
    one_signal = ends[0] < ends[1] and all(signal.is_fixed(*ends) for signal in task.signals)
    verdict = Verdict(frame, not_run, has_back_door(definition), one_signal)
    frame.attrs = {
        "verdict": str(verdict),
        "collective": verdict.collective,
        "failed_seeds": verdict.failed_seeds,
        "not_run": not_run,
        "rival": dict(esn.settings),
    } | ({"blind": dict(tuned_blind.settings)} if tuned_blind else {})
    return frame


def _score(
    entrants: Mapping[str, Entrant],
    task: Task,
    seeds: list[int],
    readout: Regressor | None,
    workers: int | None,
    progress: Callable[[int, int], None] | None,
) -> tuple[pd.DataFrame, dict[str, str]]:
    """Score all on the same seeds. Also give the error of each control that could not be run."""
    runs = list(product(entrants, seeds, task.signals))
    jobs = ((label, entrants[label], seed, signal) for label, seed, signal in runs)
    in_python = workers != 1 and not next(iter(entrants.values())).definition.compiled
    results = parallel_map(
        partial(_rows, task, readout), jobs, workers=workers, processes=in_python
    )
    rows, not_run = [], dict[str, str]()
    for done, (result, (label, seed, _)) in enumerate(zip(results, runs, strict=True), 1):
        if isinstance(result, str):
            not_run.setdefault(label, result)
        else:
            rows += [{"reservoir": label, "seed": seed} | row for row in result]
        if progress:
            progress(done, len(runs))
    return pd.DataFrame(row for row in rows if row["reservoir"] not in not_run), not_run


def _rows(
    task: Task, readout: Regressor | None, job: tuple[str, Entrant, int, Signal]
) -> list[Row] | str:
    label, entrant, seed, signal = job
    trial = task.narrow(signal.trial(seed))
    try:
        reservoir = entrant.build(seed, trial)
        predictions = run_trial(reservoir, trial, readout, entrant.measures, entrant.lost_share)
    except ValueError as error:
        if label not in MAY_FAIL:
            raise
        is_absent = isinstance(error, AbsentAgents)
        return "its observation needs every agent" if is_absent else str(error)
    return measure(predictions, task)


def _mean_scores(
    readout: Regressor | None,
    seed: int,
    workers: int | None,
    definitions: list[Definition],
    trials: list[Trial],
) -> list[float]:
    def mean_score(definition: Definition) -> float:
        runs = (run_trial(definition.build(seed, t), t, readout) for t in trials)
        return float(np.mean([p.score for run in runs for p in run.values()]))

    return list(parallel_map(mean_score, definitions, workers=workers))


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
