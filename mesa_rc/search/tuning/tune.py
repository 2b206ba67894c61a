"""`tune`, and the controls that it tunes beside the reservoir."""

import os
from dataclasses import replace
from pathlib import Path

from mesa_rc.checks import Seed
from mesa_rc.evaluation.benchmark import benchmark
from mesa_rc.evaluation.controls import ESN_CHOICES, count_features
from mesa_rc.readout.ridge import Regressor
from mesa_rc.reservoirs.definition import define
from mesa_rc.reservoirs.regimes import Regime
from mesa_rc.search.ranges import Vary
from mesa_rc.search.runs.journal import open_journal
from mesa_rc.search.runs.scorer import Progress, Scorer
from mesa_rc.search.tuning.proposals import MakeSampler
from mesa_rc.search.tuning.tuner import BUDGET, Tuner, TuneResult
from mesa_rc.tasks import TaskLike

RIVAL_FOLDER = "esn"


def tune(
    reservoir: object,
    task: TaskLike | None = None,
    *,
    budget: int = BUDGET,
    rng: Seed = 0,
    vary: Vary | None = None,
    metric: str = "score",
    controls: bool = False,
    readout: Regressor | None = None,
    sampler: MakeSampler | None = None,
    folder: str | os.PathLike[str] | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress = None,
    **fixed: object,
) -> TuneResult:
    """Find the parameters with which a reservoir does best on a task.

    Each trial has a seed of its own. The best few are compared on common seeds, and the winner
    is scored on ten fresh ones. Settings that are refused, or that diverge, are skipped.

    Parameters
    ----------
    reservoir : anything that `define` takes
    task : anything that `as_task` takes
        By default the definition's own. If it gives one signal for all seeds, as arrays and
        tables do, the search never sees its test rows.
    budget : int
        The number of trials.
    rng : int or Generator
        Seeds the search, and is the first fresh seed.
    vary : names or `Dimension`s, or a dict of (low, high), optional
        The parameters to tune. By default every number that is not set, but for sizes and noise.
    metric : {"score", "nrmse", "mse"}
        What to tune for.
    controls : bool
        Also tune an ESN with as many features and trials, and set the winner beside it and the
        other controls of `benchmark`.
    readout : scikit-learn regressor, optional
        Takes the place of the task's ridge.
    sampler : callable, optional
        Makes an Optuna sampler from a seed. By default an evolution strategy explores, and
        multivariate TPE then refines.
    folder : path, optional
        Keeps the trials as they finish. The same call resumes, with a higher budget too.
    workers : int, optional
        Cores to use. By default all.
    scheduler : str, optional
        The address of a Dask cluster to use in their place.
    progress : callable, optional
        Called with (done, total) as runs finish. It may raise to cancel.
    **fixed
        Settings that stay fixed.

    Returns
    -------
    TuneResult
        `best` is a `Definition`, and `score` its mean score on the fresh seeds.

    Examples
    --------
    >>> result = tune("esn", "stm5", budget=10, n_units=10, vary=["leak_rate"])
    >>> result.best.settings["leak_rate"] > 0.3, len(result.trials), len(result.scores)
    (True, 10, 10)
    """
    scorer = Scorer(define(reservoir, **fixed).for_task(task), readout)
    tuner = Tuner(scorer, budget=budget, rng=rng, vary=vary, metric=metric, sampler=sampler)

    def run(tuner: Tuner, folder: str | os.PathLike[str] | None) -> TuneResult:
        with open_journal(folder, {} if folder is None else tuner.identity) as journal:
            return tuner.run(journal, workers, scheduler, progress)

    result = run(tuner, folder)
    if not controls:
        return result
    rival = run(rival_tuner(tuner), None if folder is None else Path(folder, RIVAL_FOLDER))
    return with_controls(tuner, result, rival, workers)


def rival_tuner(tuner: Tuner) -> Tuner:
    """Plan the same tuning for an ESN with as many features, from a start that is known to work."""
    scorer = tuner.scorer
    n_units = max(count_features(scorer.definition, scorer.task), 1)
    esn = Regime(*(values[0] for values in ESN_CHOICES.values())).sized(n_units)
    return Tuner(
        replace(scorer, definition=esn.for_task(scorer.task)),
        budget=tuner.budget,
        rng=tuner.seed,
        vary={name: (min(values), max(values)) for name, values in ESN_CHOICES.items()},
        metric=tuner.metric,
        sampler=tuner.sampler,
    )


def with_controls(
    tuner: Tuner, result: TuneResult, rival: TuneResult, workers: int | None
) -> TuneResult:
    """Set the winner beside the controls, on the fresh seeds."""
    controls = benchmark(
        result.best,
        seeds=tuner.fresh_seeds,
        readout=tuner.scorer.readout,
        controls=True,
        rival=rival.best,
        workers=workers,
    )
    return replace(result, rival=rival, controls=controls)
