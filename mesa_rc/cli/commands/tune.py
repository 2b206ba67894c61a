"""`mesa-rc tune`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mesa_rc.cli import options

if TYPE_CHECKING:
    from mesa_rc.search.tuner import Tuner, TuneResult

DEFINITION, PLOT = "best.toml", "tuning.png"


def main(
    reservoir: options.Reservoir = "predator",
    task: options.Task = None,
    budget: Annotated[int, typer.Option(metavar="N", min=1, help="Number of trials.")] = 300,
    vary: Annotated[
        list[str] | None,
        typer.Option(
            metavar="KEY[=LOW:HIGH[:log]]",
            help="Tune only these. Repeatable. By default every number that is not set, but for "
            "sizes and noise.",
        ),
    ] = None,
    settings: options.Settings = None,
    metric: Annotated[str, typer.Option(metavar="NAME", help="score, nrmse or mse.")] = "score",
    controls: Annotated[
        bool,
        typer.Option(
            "--controls", help="Tune an ESN with as many features and trials, and run the controls."
        ),
    ] = False,
    seed: options.Seed = 0,
    out: options.Folder = None,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
    as_json: options.Json = False,
) -> None:
    """Find the best parameters for a task. Run it again to resume."""
    from mesa_rc.cli.output import note, print_json
    from mesa_rc.search.identity import digest
    from mesa_rc.search.scoring import Scorer
    from mesa_rc.search.tuner import Tuner
    from mesa_rc.search.tuning import RIVAL_FOLDER, rival_tuner, with_controls

    definition = options.definition_from(reservoir, settings, task)
    wanted = [options.dimension_from(definition, text) for text in vary] if vary else None
    tuner = Tuner(Scorer(definition), budget=budget, rng=seed, vary=wanted, metric=metric.lower())
    folder = out or Path("results", f"tune-{digest(tuner.identity)}")
    result = _run(tuner, folder, workers, scheduler)
    if controls:
        rival = _run(rival_tuner(tuner), folder / RIVAL_FOLDER, workers, scheduler)
        note("Running the controls.")
        result = with_controls(tuner, result, rival, workers)
    if as_json:
        print_json(_record(result, folder))
    else:
        _print_result(tuner, result, folder)


def _run(tuner: Tuner, folder: Path, workers: int | None, scheduler: str | None) -> TuneResult:
    from mesa_rc.cli.output import note, progress_bar
    from mesa_rc.files.definitions import to_toml
    from mesa_rc.plots.tuning import plot_tuning
    from mesa_rc.search.journal import open_journal

    name, task = tuner.scorer.definition.name, tuner.scorer.task
    to_toml(tuner.scorer.definition, folder)  # refuses at once what could not be written
    with open_journal(folder, tuner.identity, [DEFINITION, PLOT]) as journal:
        note(f"Tuning {name} on {task}: {', '.join(tuner.ranges)}. {task.description}".strip())
        try:
            with progress_bar("runs") as report:
                result = tuner.run(journal, workers, scheduler, report)
        except KeyboardInterrupt:
            note(f"Stopped. Finished trials are in {folder}; the same command resumes.")
            raise
        with journal.write(DEFINITION) as file:
            file.write(to_toml(result.best, folder).encode())
        with journal.write(PLOT) as file:
            plot_tuning(result).savefig(file, format="png")
    for label, frame in ("trials", result.trials), ("fresh seeds", result.scores):
        if len(errors := frame["error"].dropna()):
            note(f"{len(errors)} of {len(frame)} {label} failed; the first with {errors.iloc[0]}")
    return result


def _record(result: TuneResult, folder: Path) -> dict[str, object]:
    from mesa_rc.evaluation.controls import intervals
    from mesa_rc.plots.tuning import importances

    record: dict[str, object] = {
        "reservoir": result.best.name,
        "task": str(result.best.task),
        "metric": result.metric,
        "best": {name: result.best.settings[name] for name in result.ranges},
        **result.scores.drop(columns=["seed", "error"]).mean().to_dict(),
        "score": result.score,
        "fresh_seeds": result.scores["seed"],
        "n_trials": len(result.trials),
        "n_failed": result.trials["error"].count(),
        "importances": importances(result).to_dict(),
        "definition": str(folder / DEFINITION),
        "plot": str(folder / PLOT),
    }
    if result.controls is None:
        return record
    return (
        record | {"controls": intervals(result.controls).to_dict("index")} | result.controls.attrs
    )


def _print_result(tuner: Tuner, result: TuneResult, folder: Path) -> None:
    from mesa_rc.cli.commands.bench import print_controls
    from mesa_rc.cli.output import print_table
    from mesa_rc.plots.tuning import importances
    from mesa_rc.search.space import Dimension

    def searched(name: str) -> str:
        if isinstance(span := result.ranges[name], Dimension):
            return f"{span.low:g} to {span.high:g}{', log' * span.log}"
        return ", ".join(map(str, span))

    best, scores, seeds = result.best, result.scores, tuner.fresh_seeds
    print(f"{best.name} on {best.task}, after {len(result.trials)} trials\n")
    print_table(
        ["parameter", "best", "searched", "importance"],
        (
            [name, best.settings[name], searched(name), f"{share:.2f}"]
            for name, share in importances(result).items()
        ),
    )
    print(
        f"\nscore        {result.score:.3f} ± {scores['score'].fillna(0).std():.3f}, "
        f"on the fresh seeds {seeds[0]} to {seeds[-1]}"
    )
    print(f"NRMSE        {scores['nrmse'].median():#.3g}")
    if "capacity" in scores:
        print(f"capacity     {scores['capacity'].mean():.1f}")
    print(f"definition   {folder / DEFINITION}\nfigure       {folder / PLOT}")
    if result.controls is not None:
        print()
        print_controls(result.controls)
