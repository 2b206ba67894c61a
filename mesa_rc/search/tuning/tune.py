"""`tune`, and the controls that it tunes beside the reservoir."""

import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from mesa_rc.checks import Seed
from mesa_rc.evaluation.benchmark import benchmark
from mesa_rc.evaluation.controls import ESN_CHOICES, count_features, without_interaction
from mesa_rc.readout.ridge import Regressor
from mesa_rc.reservoirs.definition import Definition, define
from mesa_rc.reservoirs.regimes import Regime
from mesa_rc.search.ranges import Vary, sets_width
from mesa_rc.search.runs.identity import digest
from mesa_rc.search.runs.journal import open_journal
from mesa_rc.search.runs.scorer import Progress, Scorer
from mesa_rc.search.space import Dimension
from mesa_rc.search.tuning.proposals import MakeSampler
from mesa_rc.search.tuning.result import TuneResult
from mesa_rc.search.tuning.tuner import Tuner
from mesa_rc.tasks import TaskLike


def tune(
    reservoir: object,
    task: TaskLike | None = None,
    *,
    budget: int | None = None,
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

    Independent searches explore on short runs, and the best go on. The finalists meet on common
    seeds, and the steadiest is scored on ten fresh ones. Settings that are refused, or that
    diverge, are skipped.

    Parameters
    ----------
    reservoir : anything that `define` takes
    task : anything that `as_task` takes
        By default the definition's own. If it gives one signal for all seeds, as arrays and
        tables do, the search never sees its test rows.
    budget : int, optional
        The number of trials. By default three rounds of searches, which is 416 to 832 trials, or
        fewer once a steady setting scores 0.99.
    rng : int or Generator
        Seeds the search, and is the first fresh seed.
    vary : list of str or Dimension, or a dict of (low, high), optional
        The parameters to tune. By default every number that is not set, but for sizes and noise.
    metric : {"score", "nrmse", "mse"}
        What to tune for.
    controls : bool
        Also tune an ESN with as many features, and the swarm without interaction, each with as many
        trials. Then set the winner beside them and the other controls of `benchmark`.
    readout : scikit-learn regressor, optional
        Takes the place of the task's ridge.
    sampler : callable, optional
        An Optuna sampler's class, or a function that makes a sampler from a seed. It then proposes
        all trials, in one search on all rows.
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
        `best` is a `Definition`, and `score` its mean score on the fresh seeds. `notes` gives any
        reasons to doubt it, each with what to try.

    Examples
    --------
    >>> result = tune("esn", "stm5", budget=10, n_units=10, vary=["leak_rate"])
    >>> result.best.settings["leak_rate"] > 0.3, len(result.trials), len(result.scores)
    (True, 10, 10)
    """
    scorer = Scorer(define(reservoir, **fixed).for_task(task), readout)
    tuner = Tuner(scorer, budget=budget, rng=rng, vary=vary, metric=metric, sampler=sampler)

    def run(tuner: Tuner, subfolder: str = "") -> TuneResult:
        place = None if folder is None else Path(folder, subfolder)
        with open_journal(place, {} if folder is None else tuner.identity) as journal:
            return tuner.run(journal, workers, scheduler, progress)

    result = run(tuner)
    return with_controls(tuner, result, run, workers) if controls else result


def with_controls(
    tuner: Tuner, result: TuneResult, run: Callable[[Tuner, str], TuneResult], workers: int | None
) -> TuneResult:
    """Tune an ESN and the blind swarm, and set the winner beside all controls on the fresh seeds.

    `run` carries out a tuning in the subfolder that it is given.
    """
    rival, blind = run(_rival_tuner(tuner, result), "esn"), None
    if planned := _blind_tuner(tuner, result):
        # It starts from the winner, so a higher budget, with another winner, needs another folder.
        blind = run(planned, f"blind-{digest(planned.identity)}")
    controls = benchmark(
        result.best,
        seeds=tuner.fresh_seeds,
        readout=tuner.scorer.readout,
        controls=True,
        rival=rival.best,
        blind=blind.best if blind else None,
        workers=workers,
    )
    return replace(result, rival=rival, blind=blind, controls=controls)


def _rival_tuner(tuner: Tuner, result: TuneResult) -> Tuner:
    """Plan the same tuning for an ESN with as many features, from a start that is known to work."""
    task = tuner.scorer.task
    n_units = max(count_features(result.best, task), 1)
    esn = Regime(*(values[0] for values in ESN_CHOICES.values())).sized(n_units)
    ranges = {name: (min(values), max(values)) for name, values in ESN_CHOICES.items()}
    return _alike(tuner, result, esn.for_task(task), ranges)


def _blind_tuner(tuner: Tuner, result: TuneResult) -> Tuner | None:
    """Plan it for the winner without interaction, over the numbers that keep its features."""
    if (blind := without_interaction(result.best)) is None:
        return None
    trial = tuner.scorer.task.trials(tuner.seed)[0]
    ranges = [
        replace(r, start=None)
        for r in tuner.ranges.values()
        if isinstance(r, Dimension) and not sets_width(blind, r.name, trial)
    ]
    return _alike(tuner, result, blind, ranges) if ranges else None


def _alike(tuner: Tuner, result: TuneResult, definition: Definition, vary: Vary) -> Tuner:
    return Tuner(
        replace(tuner.scorer, definition=definition),
        budget=len(result.trials),
        rng=tuner.seed,
        vary=vary,
        metric=tuner.metric,
        sampler=tuner.sampler,
    )
