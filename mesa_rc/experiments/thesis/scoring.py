"""Scoring the experiments' lines, with each population simulated once.

Each species has its own random stream, so the 56 ants of a mix move exactly as 56 ants alone do,
however they are observed. Only the closed loop, where the readout steers, cannot be shared.
"""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from mesa_rc import tasks
from mesa_rc.checks import Array, Snapshot
from mesa_rc.evaluation.benchmark import closed_loop, open_loop
from mesa_rc.experiments.thesis.design import Line, Scale
from mesa_rc.reservoirs.base import Reservoir
from mesa_rc.reservoirs.definition import Definition
from mesa_rc.reservoirs.swarm import SwarmReservoir
from mesa_rc.search.identity import release
from mesa_rc.search.journal import open_journal
from mesa_rc.search.workers import open_workers
from mesa_rc.swarms.ants.model import AntsModel
from mesa_rc.swarms.boids.model import BoidsModel
from mesa_rc.swarms.track import Track

type SharedRuns = tuple[int, dict[str, Definition]]  # a seed, and what shares a population, by key
type Simulated = dict[Any, tuple[Track, Snapshot]]

PROCESSES_FROM = 50  # jobs
SUBTASKS = tasks.subtasks("suite")


def score_lines(
    lines: Mapping[Any, Line],
    scale: Scale,
    folder: Path,
    workers: int | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> dict[Any, pd.DataFrame]:
    """Score every line on the suite, but for the runs that the folder's journal has already."""
    with open_journal(folder, release()) as journal:
        jobs = plan(lines.values(), scale, {key for key, _ in journal})
        processes = len(jobs) >= PROCESSES_FROM
        with open_workers(workers, None, processes) as pool:
            for done, (_, outcome) in enumerate(pool.map(score_together, jobs), 1):
                if isinstance(outcome, Exception):
                    raise ChildProcessError(f"{outcome}; the same command resumes")
                journal.record(outcome)
                progress(done, len(jobs))
        scores = dict(iter(journal))
    return {label: _table(line, scale, scores) for label, line in lines.items()}


def plan(lines: Iterable[Line], scale: Scale, finished: set[str]) -> list[SharedRuns]:
    """Group the missing runs by seed and by their costliest population."""
    jobs: dict[tuple[float, int, str], dict[str, Definition]] = defaultdict(dict)
    for line in lines:
        seeds = line.seeds(scale)
        for definition in line.definitions(scale).values():
            group = _group(definition)
            for seed, key in _keys(definition, seeds).items():
                if key not in finished:
                    jobs[seed / len(seeds), seed, group][key] = definition
    # Cheap and costly jobs alternate, so that the time left can be told from the count.
    return [(seed, definitions) for (_, seed, _), definitions in sorted(jobs.items())]


def score_together(job: SharedRuns) -> dict[str, list[float]]:
    """Find what `benchmark` would, for each subtask of each of a job's definitions."""
    seed, definitions = job
    scores: dict[str, dict[str, float]] = defaultdict(dict)
    for trial in tasks.trials("suite", seed):
        simulated: Simulated = {}
        driven = trial.inputs[: trial.test_start] if trial.n_feedback else trial.inputs
        for key, definition in definitions.items():
            reservoir = definition.build(seed, trial)
            features = _features(reservoir, driven, simulated, goes_on=bool(trial.n_feedback))
            if trial.n_feedback:
                predictions = closed_loop(trial, features, reservoir)
            else:
                predictions = open_loop(trial, features)
            scores[key] |= {name: prediction.score for name, prediction in predictions.items()}
    return {key: [own[name] for name in SUBTASKS] for key, own in scores.items()}


def _features(reservoir: Reservoir, inputs: Array, simulated: Simulated, goes_on: bool) -> Array:
    if not isinstance(reservoir, SwarmReservoir):
        return reservoir.run(inputs)
    tracks = {}
    model = reservoir.model
    for species, p in model.populations.items():
        timing = p.hold, p.sample_tick
        own = (AntsModel if species == "ant" else BoidsModel).Parameters.declared()
        values = (getattr(model, name) for name in own if name not in ("n_agents", "hold"))
        key = species, p.n, timing, *values
        if key not in simulated:
            simulated[key] = p.move(inputs, *timing), p.snapshot() if goes_on else {}
        elif goes_on:
            p.restore(simulated[key][1])
        tracks[species] = simulated[key][0]
    return reservoir.observe(tracks)


def _changes(definition: Definition) -> dict[str, Any]:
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
    if definition.name == "esn":
        return "esn"  # networks share nothing but the signals
    p: Any = definition.kind.Parameters.check(definition.settings)
    n_ants = getattr(p, "n_ants", p.n_agents if definition.name == "ants" else 0)
    shareable = "n_agents", "ant_share", "observe"
    others = {name: value for name, value in _changes(definition).items() if name not in shareable}
    return f"{n_ants} ants {others}" if n_ants else f"{p.n_agents} birds {others}"


def _table(line: Line, scale: Scale, scores: Mapping[str, list[float]]) -> pd.DataFrame:
    table = pd.DataFrame(
        [
            [x, seed, *scores[key]]
            for x, definition in line.definitions(scale).items()
            for seed, key in _keys(definition, line.seeds(scale)).items()
        ],
        columns=["x", "seed", *SUBTASKS],
    )
    groups = {tasks.family(name): tasks.subtasks(tasks.family(name)) for name in SUBTASKS}
    groups |= {"stm and pc": groups["stm"] + groups["pc"], "score": SUBTASKS}
    return table.assign(**{group: table[names].mean(axis=1) for group, names in groups.items()})
