"""`mesa-rc worm`."""

from __future__ import annotations

import sys
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from mesa_rc.cli import options

if TYPE_CHECKING:
    from mesa_rc.reservoirs.definition import Definition
    from mesa_rc.search import Dimension, Evaluation, WormResult
    from mesa_rc.search.journal import Journal
    from mesa_rc.search.reservoir import ReservoirSearch

JOURNAL, DEFINITION, PLOT = "evaluations.json", "best.toml", "path.png"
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
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="FOLDER",
            help=f"Takes {DEFINITION}, {PLOT} and {JOURNAL}. By default a folder in results/.",
        ),
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Find the smallest reservoir that meets a target.

    With no reservoir, it is the paper's example: an ESN of spectral radius 0.9 on switch.
    After an interruption, the same command resumes.
    """
    from mesa_rc.files.definitions import write_definition
    from mesa_rc.plots.figures import save_figure
    from mesa_rc.plots.worm import plot_worm
    from mesa_rc.search.reservoir import ReservoirSearch, paper_example

    definition = options.definition_from(reservoir or "esn", settings, task)
    if not reservoir:
        definition = paper_example().updated(**definition.settings).for_task(task)
    search = ReservoirSearch(
        definition,
        target=target,
        metric=metric,
        vary=[_dimension(definition, text) for text in vary or []],
        seeds=range(seed, seed + seeds),
        workers=workers,
    )
    choices: dict[str, Any] = {"method": method.lower(), "n_worms": worms}
    search.run(**choices, budget=budget, cancel=lambda: True)  # refuses bad options at once
    journal = _open_journal(search, choices, out)
    result = _run(search, journal, **choices, budget=budget)

    folder = journal.path.parent
    write_definition(search.definition_at(result.best), folder / DEFINITION)
    save_figure(plot_worm(result, error_name=search.error_name), folder / PLOT)
    (_print_json if as_json else _print_text)(search, result, folder)


def _dimension(definition: Definition, text: str) -> str | Dimension:
    from mesa_rc.files.definitions import spelling
    from mesa_rc.search.space import SIZE_NAMES, Dimension, named

    typed, equals, bounds = text.partition("=")
    name = spelling(definition, typed)
    if not equals:
        return name
    numbers = bounds.lower().removesuffix(":log")
    try:
        low, high = map(float, numbers.split(":"))
    except ValueError:
        raise ValueError(
            f"--vary takes KEY, KEY=LOW:HIGH or KEY=LOW:HIGH:log, such as hold=1:20, not {text!r}"
        ) from None
    is_size = bool(named(SIZE_NAMES, [name])) and low > 0
    return Dimension(name, low, high, log=is_size or numbers != bounds.lower())


def _open_journal(search: ReservoirSearch, choices: dict[str, Any], out: Path | None) -> Journal:
    from mesa_rc.atomic import writable
    from mesa_rc.experiments.identity import digest, identity
    from mesa_rc.search.journal import Journal

    about = identity(search.definition) | choices
    about |= {"target": search.target, "metric": search.metric, "seeds": search.seeds}
    about |= {"ranges": [asdict(d) for d in search.dimensions]}
    folder = out or Path("results", f"worm-{digest(about)}")
    journal = Journal(folder / JOURNAL, about)
    for path in (folder / DEFINITION, folder / PLOT):
        if path.exists() and not journal.evaluations:
            raise ValueError(f"{path} is not from this search; choose another folder")
    folder.mkdir(parents=True, exist_ok=True)
    writable(journal.path)
    return journal


def _run(search: ReservoirSearch, journal: Journal, **choices: Any) -> WormResult:
    from mesa_rc.search import SearchError
    from mesa_rc.search.space import describe

    def note(text: str) -> None:
        print(text, file=sys.stderr, flush=True)

    def record(result: WormResult) -> None:
        for number, evaluation in enumerate(result.evaluations, 1):
            if journal.add(evaluation):
                note(f"{number:4}  {describe(evaluation.point)}: {_measured(search, evaluation)}")

    ranges = ", ".join(f"{d.name} {d.low:g} to {d.high:g}" for d in search.dimensions)
    note(f"Searching {ranges} for {_goal(search)}")
    if journal.evaluations:
        note(f"Resuming with {len(journal.evaluations)} evaluations from {journal.path}")
    try:
        return search.run(**choices, known=journal.evaluations, on_evaluation=record)
    except KeyboardInterrupt:
        note(f"Interrupted after {len(journal.evaluations)} evaluations; the same command resumes.")
        raise
    except SearchError as error:
        kept = f"; the evaluations so far are in {journal.path}" * bool(journal.evaluations)
        raise ValueError(f"{error}{kept}") from error


def _goal(search: ReservoirSearch) -> str:
    bound = "at least" if search.metric == "score" else "at most"
    return f"{search.metric} {bound} {search.target:g} on {search.definition.task}"


def _measured(search: ReservoirSearch, evaluation: Evaluation) -> str:
    text = f"{search.metric} {search.convert(evaluation.error):.4g}"
    if evaluation.confirmed_error is None:
        return text
    return f"{text}, and {search.convert(evaluation.confirmed_error):.4g} on fresh seeds"


def _print_text(search: ReservoirSearch, result: WormResult, folder: Path) -> None:
    from mesa_rc.search.space import describe

    winner = search.definition_at(result.best)
    lines = [
        f"Target {'met' if result.found else 'NOT met'}: {_goal(search)}. "
        + ENDINGS.get(result.status, ""),
        f"{'cheapest' if result.found else 'closest':<12} {winner.name}, "
        + describe({**winner.settings, **result.best}),
        f"measured     {_measured(search, result.winner)}",
        f"evaluations  {result.n_evaluations}",
        f"definition   {folder / DEFINITION}",
        f"path         {folder / PLOT}",
    ]
    print(*map(str.rstrip, lines), sep="\n")


def _print_json(search: ReservoirSearch, result: WormResult, folder: Path) -> None:
    from mesa_rc.cli.output import print_json

    def measured(evaluation: Evaluation) -> dict[str, float | None]:
        again = evaluation.confirmed_error
        return {
            search.metric: search.convert(evaluation.error),
            "confirmed": None if again is None else search.convert(again),
        }

    print_json(
        {
            "reservoir": search.definition.name,
            "task": search.definition.task,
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
            "definition": str(folder / DEFINITION),
            "plot": str(folder / PLOT),
        }
    )
