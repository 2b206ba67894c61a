"""The runs that the experiments need, with each population simulated once.

Each species has its own random stream, so the 56 ants of a mix move exactly as 56 ants alone do,
however and whenever they are observed. Only the closed loop cannot be shared.
"""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from mesa_rc import tasks
from mesa_rc.checks import Array
from mesa_rc.evaluation.benchmark import run_trial
from mesa_rc.experiments.thesis.design import Line, RunSize
from mesa_rc.reservoirs.base import Reservoir
from mesa_rc.reservoirs.definition import Definition
from mesa_rc.reservoirs.swarm import SwarmReservoir
from mesa_rc.search.runs.identity import release
from mesa_rc.search.runs.journal import open_journal
from mesa_rc.search.runs.scorer import Progress
from mesa_rc.search.runs.workers import open_workers
from mesa_rc.swarms import snapshots
from mesa_rc.swarms.ants.model import AntsModel, Colony
from mesa_rc.swarms.boids.model import BoidsModel
from mesa_rc.swarms.population import Population
from mesa_rc.swarms.track import Track

type SharedRuns = tuple[int, dict[str, Definition]]  # a seed, and what shares a population, by key

PROCESSES_FROM = 50  # jobs
AHEAD = 256  # jobs in the queue: a colony's takes as long as a hundred of the networks'
SUITE = tasks.as_task("suite")
SUBTASKS = list(SUITE.subtasks)


def score_lines[Label](
    lines: Mapping[Label, tuple[Line, RunSize]],
    folder: Path,
    workers: int | None = None,
    progress: Progress = None,
) -> dict[Label, pd.DataFrame]:
    """Score every line on the suite, but for the runs that the folder's journal has already."""
    with open_journal(folder, release()) as journal:
        jobs = plan(lines.values(), {key for key, _ in journal})
        with open_workers(workers, None, processes=len(jobs) >= PROCESSES_FROM) as pool:
            outcomes = pool.map(score_together, jobs, AHEAD * len(pool))
            for done, (_, outcome) in enumerate(outcomes, 1):
                if isinstance(outcome, Exception):
                    raise ChildProcessError(f"{outcome}; the same command resumes")
                journal.record(outcome)
                if progress:
                    progress(done, len(jobs))
        scores = dict(iter(journal))
    return {label: _table(*scaled, scores) for label, scaled in lines.items()}


def plan(lines: Iterable[tuple[Line, RunSize]], finished: set[str]) -> list[SharedRuns]:
    """Group the missing runs by seed and by their costliest population."""
    jobs: dict[tuple[int, str], dict[str, Definition]] = defaultdict(dict)
    planned = set(finished)
    for line, scale in lines:
        seeds = line.seeds(scale)
        for definition in line.definitions(scale).values():
            keys = {s: key for s, key in _keys(definition, seeds).items() if key not in planned}
            planned.update(keys.values())
            group = _group(definition) if keys else ""
            for seed, key in keys.items():
                jobs[seed, group][key] = definition
    # Networks and swarms alternate, so that the time left can be told from the count.
    last = {group: seed for seed, group in sorted(jobs)}
    order = sorted(jobs, key=lambda job: job[0] / (last[job[1]] + 1))
    return [(seed, jobs[seed, group]) for seed, group in order]


def score_together(job: SharedRuns) -> dict[str, list[float]]:
    """Find what `benchmark` would, for each subtask of each of a job's definitions."""
    seed, definitions = job
    scores: dict[str, dict[str, float]] = defaultdict(dict)
    for trial in SUITE.trials(seed):
        reservoirs = {key: definition.build(seed, trial) for key, definition in definitions.items()}
        tracks = _simulate(reservoirs.values(), trial.given, goes_on=trial.n_feedback > 0)
        for key, reservoir in reservoirs.items():
            features = None
            if isinstance(reservoir, SwarmReservoir):
                own = _populations(reservoir).items()
                features = reservoir.observe({s: tracks[_motion(p)][p.sample_tick] for s, p in own})
            predictions = run_trial(reservoir, trial, features=features)
            scores[key] |= {name: prediction.score for name, prediction in predictions.items()}
    return {key: [own[name] for name in SUBTASKS] for key, own in scores.items()}


def _simulate(
    reservoirs: Iterable[Reservoir], inputs: Array, goes_on: bool
) -> dict[str, dict[int, Track]]:
    """Run one of each set of populations that move alike. Give tracks by motion and sample tick.

    If the trial `goes_on` in closed loop, the others take over its state.
    """
    alike: dict[str, list[Population]] = defaultdict(list)
    for reservoir in reservoirs:
        for p in _populations(reservoir).values():
            alike[_motion(p)].append(p)
    tracks = {}
    for motion, (first, *others) in alike.items():
        tracks[motion] = _tracks(first, inputs, sorted({p.sample_tick for p in [first, *others]}))
        if goes_on and others:
            snapshot = snapshots.take_population(first)
            for p in others:
                snapshots.restore_population(p, snapshot)
    return tracks


def _tracks(p: Population, inputs: Array, ticks: list[int]) -> dict[int, Track]:
    """Observe a population after each of these ticks of the hold."""
    if len(ticks) == 1:
        return {ticks[0]: p.move(inputs, p.hold, ticks[0])}
    spans = list(zip([0, *ticks[:-1]], [*ticks[:-1], p.hold], ticks, strict=True))
    samples = [p.runner.run(row[None], span) for row in inputs for span in spans]
    return {t: p.track(*np.hstack(samples[k :: len(ticks)])) for k, t in enumerate(ticks)}


def _populations(reservoir: Reservoir) -> Mapping[str, Population]:
    # The public `model` watches for edits, by a checksum that reads every ant's pheromone grid.
    return reservoir._model.populations if isinstance(reservoir, SwarmReservoir) else {}


def _motion(p: Population) -> str:
    """Populations of one seed that agree in this can share a simulation."""
    own = (AntsModel if isinstance(p, Colony) else BoidsModel).Parameters.declared()
    names = sorted(own.keys() - {"n_agents", "hold", "sample_tick"})
    return repr((type(p).__name__, p.n, p.hold, [getattr(p.model, name) for name in names]))


def _changes(definition: Definition) -> dict[str, object]:
    """The settings that make a difference. One that a task would suggest always does."""
    suggested = definition.set_by_task
    return {
        name: value
        for name, value in sorted(definition.settings.items())
        if value != definition.declared[name].default or name in suggested
    }


def _keys(definition: Definition, seeds: range) -> dict[int, str]:
    changes = json.dumps(_changes(definition))
    return {seed: f"{definition.name} {changes} {seed}" for seed in seeds}


def _group(definition: Definition) -> str:
    """The motion of the ants or, without any, of the birds. Networks share only the signals."""
    return next(map(_motion, _populations(definition.build(0)).values()), "esn")


def _table(line: Line, scale: RunSize, scores: Mapping[str, list[float]]) -> pd.DataFrame:
    table = pd.DataFrame(
        [
            [x, seed, *scores[key]]
            for x, definition in line.definitions(scale).items()
            for seed, key in _keys(definition, line.seeds(scale)).items()
        ],
        columns=["x", "seed", *SUBTASKS],
    )
    groups = {family: list(tasks.TASKS[family]) for family in SUITE.families.values()}
    groups |= {"stm and pc": groups["stm"] + groups["pc"], "score": SUBTASKS}
    return table.assign(**{group: table[names].mean(axis=1) for group, names in groups.items()})
