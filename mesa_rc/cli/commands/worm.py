"""`mesa-rc worm`."""

from __future__ import annotations

import json
import math
from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mesa_rc.cli import folders, options, output
from mesa_rc.labels import with_settings

if TYPE_CHECKING:
    from mesa_rc.search.runs.journal import Journal
    from mesa_rc.search.worm.reservoir import ReservoirSearch
    from mesa_rc.search.worm.result import Evaluation, WormResult

PLOT = "path.png"
ENDINGS = {
    "budget": "The budget ran out; run again with a higher --budget to go on.",
    "stuck": "The worm has no new point in reach.",
}


def main(
    reservoir: options.Reservoir = "",
    task: options.Task = None,
    target: Annotated[
        float | None,
        typer.Option(metavar="X", help="The highest error, or the lowest score. On switch, 1e-6."),
    ] = None,
    metric: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="nrmse, mse or score. On switch mse, otherwise nrmse."),
    ] = None,
    vary: Annotated[
        list[str] | None,
        typer.Option(
            metavar="KEY[=LOW:HIGH[:log]]",
            help="Search a further parameter, or change a range. Repeatable.",
        ),
    ] = None,
    settings: options.Settings = None,
    method: Annotated[str, typer.Option(metavar="NAME", help="adaptive or paper.")] = "adaptive",
    worms: Annotated[int, typer.Option(metavar="N", min=1, help="Number of worms.")] = 1,
    budget: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            min=1,
            help="The most points to evaluate. By default 50 a parameter; for paper, 1,000.",
        ),
    ] = None,
    seeds: options.Seeds = 3,
    seed: options.Seed = 0,
    workers: options.Workers = None,
    out: options.Folder = None,
    as_json: options.Json = False,
) -> None:
    """Find the smallest reservoir that meets a target.

    With no reservoir, it is the paper's example: an ESN of spectral radius 0.9 on switch.
    After an interruption, the same command resumes.
    """
    from mesa_rc.plots.worm import plot_worm
    from mesa_rc.search.runs.journal import EVALUATIONS
    from mesa_rc.search.worm.reservoir import ReservoirSearch, paper_example

    definition = options.definition_from(reservoir or "esn", settings, task)
    if not reservoir:
        definition = paper_example().updated(**definition.settings).for_task(task)
    search = ReservoirSearch(
        definition,
        target=target,
        metric=metric,
        vary=[options.dimension_from(definition, text) for text in vary or []],
        seeds=range(seed, seed + seeds),
        workers=workers,
    )
    run = partial(search.run, method=method.lower(), n_worms=worms, budget=budget)
    run(cancel=lambda: True)  # refuses bad options at once
    about = search.identity | {"method": method.lower(), "n_worms": worms}
    folder = out or folders.default_folder("worm", about)
    with folders.open_search(folder, about, definition, PLOT, EVALUATIONS) as journal:
        try:
            result = _resume(search, journal, run)
        finally:
            with journal.write(EVALUATIONS) as file:
                record = {"search": about, "evaluations": [row for _, row in journal]}
                file.write(json.dumps({"format": 1} | record, indent=1).encode())
        figure = plot_worm(result, error_name=search.error_name)
        folders.write_results(journal, search.definition_at(result.best), figure, PLOT)
    (_print_json if as_json else _print_text)(search, result, folder)


def _resume(
    search: ReservoirSearch, journal: Journal, run: Callable[..., WormResult]
) -> WormResult:
    from mesa_rc.search.space import describe
    from mesa_rc.search.worm.result import Evaluation, SearchError

    known = {describe(row["point"]): (key, Evaluation(**row)) for key, row in journal}

    def record(result: WormResult) -> None:
        for new in result.evaluations:
            key, old = known.get(point := describe(new.point), (len(known), None))
            if old is None or (old.confirmed_error is None and new.confirmed_error is not None):
                known[point] = key, new
                journal.record({key: asdict(new)})
                output.note(f"{key + 1:4}  {point}: {_measured(search, new)}")

    ranges = ", ".join(f"{d.name} {d.low:g} to {d.high:g}" for d in search.dimensions)
    output.note(f"Searching {ranges} for {_goal(search)}")
    if known:
        output.note(f"Resuming with {len(known)} evaluations from {journal.folder}")
    _check_stored(search, journal, [evaluation for _, evaluation in known.values()])
    try:
        return run(known=[evaluation for _, evaluation in known.values()], on_evaluation=record)
    except SearchError as error:
        kept = f"; the evaluations so far are in {journal.folder}" * bool(known)
        raise ValueError(f"{error}{kept}") from error


def _check_stored(search: ReservoirSearch, journal: Journal, stored: list[Evaluation]) -> None:
    """Before a resumption, make the best evaluation again."""
    from mesa_rc.search.runs.workers import Workers

    journal.note_processor(Workers.processor)
    if worked := [evaluation for evaluation in stored if math.isfinite(evaluation.error)]:
        best = min(worked, key=lambda evaluation: evaluation.error)
        again: float | str
        try:
            again = search.convert(search.error(best.point, search.seeds))
        except ValueError as error:
            again = str(error)
        journal.check_repeats(search.metric, search.convert(best.error), again)


def _goal(search: ReservoirSearch) -> str:
    bound = "at least" if search.metric == "score" else "at most"
    return f"{search.metric} {bound} {search.target:g} on {search.definition.task}"


def _measured(search: ReservoirSearch, evaluation: Evaluation) -> str:
    if evaluation.refusal:
        return f"forbidden: {evaluation.refusal}"
    text = f"{search.metric} {search.convert(evaluation.error):.4g}"
    if evaluation.confirmed_error is None:
        return text
    return f"{text}, and {search.convert(evaluation.confirmed_error):.4g} on fresh seeds"


def _print_text(search: ReservoirSearch, result: WormResult, folder: Path) -> None:
    winner, ending = search.definition_at(result.best), ENDINGS.get(result.status, "")
    print(f"Target {'met' if result.found else 'NOT met'}: {_goal(search)}. {ending}".rstrip())
    label = "cheapest" if result.found else "closest"
    print(f"{label:<12} {with_settings(winner.name, {**winner.settings, **result.best})}")
    print(f"measured     {_measured(search, result.winner)}")
    print(f"evaluations  {result.n_evaluations}")
    print(f"definition   {folder / folders.WINNER}\npath         {folder / PLOT}")


def _print_json(search: ReservoirSearch, result: WormResult, folder: Path) -> None:
    def measured(evaluation: Evaluation) -> dict[str, float | None]:
        again = evaluation.confirmed_error
        return {
            search.metric: search.convert(evaluation.error),
            "confirmed": None if again is None else search.convert(again),
        }

    output.print_json(
        {
            "reservoir": search.definition.name,
            "task": str(search.definition.task),
            "method": result.method,
            "metric": search.metric,
            "target": search.target,
            "found": result.found,
            "status": result.status,
            "best": result.best,
            **measured(result.winner),
            "n_evaluations": result.n_evaluations,
            "seeds": search.seeds,
            "fresh_seeds": search.fresh_seeds,
            "path": result.path,
            "evaluations": [e.point | measured(e) for e in result.evaluations],
            "definition": str(folder / folders.WINNER),
            "plot": str(folder / PLOT),
        },
        search.definition.updated(**result.best),
        search.definition.task,
    )
