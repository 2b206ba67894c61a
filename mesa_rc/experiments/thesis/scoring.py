"""Scoring the experiments' lines, with each population simulated once.

Each species has its own random stream, so the 56 ants of a mix move exactly as 56 ants alone do,
however and whenever they are observed. Only the closed loop cannot be shared.
"""

import json
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mesa_rc import tasks
from mesa_rc.checks import Array, Snapshot
from mesa_rc.evaluation.benchmark import closed_loop, open_loop
from mesa_rc.experiments.thesis.design import Line, RunSize
from mesa_rc.reservoirs.definition import Definition
from mesa_rc.reservoirs.swarm import SwarmReservoir
from mesa_rc.search.identity import release
from mesa_rc.search.journal import open_journal
from mesa_rc.search.workers import open_workers
from mesa_rc.swarms.ants.model import AntsModel, Colony
from mesa_rc.swarms.boids.model import BoidsModel
from mesa_rc.swarms.population import Population
from mesa_rc.swarms.track import Track

type SharedRuns = tuple[int, dict[str, Definition]]  # a seed, and what shares a population, by key
type Simulated = dict[str, tuple[Track, Snapshot]]

PROCESSES_FROM = 50  # jobs
SUBTASKS = tasks.subtasks("suite")


def score_lines(
    lines: Mapping[Any, tuple[Line, RunSize]],
    folder: Path,
    workers: int | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> dict[Any, pd.DataFrame]:
    """Score every line on the suite, but for the runs that the folder's journal has already."""
    with open_journal(folder, release()) as journal:
        jobs = plan(lines.values(), {key for key, _ in journal})
        processes = len(jobs) >= PROCESSES_FROM
        with open_workers(workers, None, processes) as pool:
            for done, (_, outcome) in enumerate(pool.map(score_together, jobs), 1):
                if isinstance(outcome, Exception):
                    raise ChildProcessError(f"{outcome}; the same command resumes")
                journal.record(outcome)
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
    several_ticks = len({d.values.get("sample_tick") for d in definitions.values()}) > 1
    for trial in tasks.trials("suite", seed):
        simulated: Simulated = {}
        driven = trial.inputs[: trial.test_start] if trial.n_feedback else trial.inputs
        for key, definition in definitions.items():
            reservoir = definition.build(seed, trial)
            if isinstance(reservoir, SwarmReservoir):
                tracks = {
                    species: _track(p, driven, simulated, several_ticks, bool(trial.n_feedback))
                    for species, p in _populations(reservoir).items()
                }
                features = reservoir.observe(tracks)
            else:
                features = reservoir.run(driven)
            if trial.n_feedback:
                predictions = closed_loop(trial, features, reservoir)
            else:
                predictions = open_loop(trial, features)
            scores[key] |= {name: prediction.score for name, prediction in predictions.items()}
    return {key: [own[name] for name in SUBTASKS] for key, own in scores.items()}


def _populations(reservoir: SwarmReservoir) -> Mapping[str, Population]:
    # The public `model` watches for edits, by a checksum that reads every ant's pheromone grid.
    return reservoir._model.populations


def _track(
    p: Population, inputs: Array, simulated: Simulated, several_ticks: bool, goes_on: bool
) -> Track:
    """Simulate a population, or take over its twin's run. If it `goes_on`, its state too."""
    strided = several_ticks and isinstance(p, Colony)
    stride = _stride(p) if strided else p.hold
    n_samples, key = p.hold // stride, _motion(p)
    if key not in simulated:
        held = inputs.repeat(n_samples, axis=0)
        track = p.move(held, stride, stride if strided else p.sample_tick)
        simulated[key] = track, p.snapshot() if goes_on else {}
    elif goes_on:
        p.restore(simulated[key][1])
    rows = slice((p.sample_tick - 1) // stride, None, n_samples)
    return p.track(*(np.ascontiguousarray(values[rows]) for values in simulated[key][0][:4]))


def _stride(p: Population) -> int:
    """Ticks between the samples that are kept. Keeping every tick would take gigabytes."""
    return math.gcd(p.hold, p.sample_tick, 10)


def _motion(p: Population) -> str:
    """Populations of one seed that agree in this can share a simulation."""
    own = (AntsModel if isinstance(p, Colony) else BoidsModel).Parameters.declared()
    names = sorted(own.keys() - {"n_agents", "hold", "sample_tick"})
    return repr((type(p).__name__, p.n, p.hold, _stride(p), [getattr(p.model, n) for n in names]))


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
    reservoir = definition.build(0)
    if not isinstance(reservoir, SwarmReservoir):
        return "esn"  # networks share nothing but the signals
    populations = _populations(reservoir)
    return _motion(populations["ant" if "ant" in populations else "bird"])


def _table(line: Line, scale: RunSize, scores: Mapping[str, list[float]]) -> pd.DataFrame:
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
