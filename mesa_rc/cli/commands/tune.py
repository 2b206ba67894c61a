"""`mesa-rc tune`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mesa_rc.cli import folders, options, output
from mesa_rc.cli.commands.bench import print_controls

if TYPE_CHECKING:
    from mesa_rc.search.tuning.result import TuneResult
    from mesa_rc.search.tuning.tuner import Tuner

PLOT = "tuning.png"


def main(
    reservoir: options.Reservoir = "predator",
    task: options.Task = None,
    budget: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            min=1,
            help="Number of trials. By default up to 832, and fewer once a steady setting "
            "scores 0.99.",
        ),
    ] = None,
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
            "--controls",
            help="Tune an ESN and the blind swarm with as many trials, and run the controls.",
        ),
    ] = False,
    seed: options.Seed = 0,
    out: options.Folder = None,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
    as_json: options.Json = False,
) -> None:
    """Find the best parameters for a task. Run it again to resume."""
    from mesa_rc.search.runs.scorer import Scorer
    from mesa_rc.search.tuning.tune import with_controls
    from mesa_rc.search.tuning.tuner import Tuner

    definition = options.definition_from(reservoir, settings, task)
    wanted = [options.dimension_from(definition, text) for text in vary] if vary else None
    tuner = Tuner(Scorer(definition), budget=budget, rng=seed, vary=wanted, metric=metric.lower())
    folder = out or folders.default_folder("tune", tuner.identity)

    def run(tuner: Tuner, subfolder: str = "") -> TuneResult:
        result = _run(tuner, folder / subfolder, workers, scheduler)
        if subfolder:
            output.note(
                f"Its winner scores {result.score:.3f}: {folder / subfolder / folders.WINNER}"
            )
        return result

    result = run(tuner)
    if controls:
        result = with_controls(tuner, result, run, workers)
    if as_json:
        output.print_json(_record(result, folder), result.best, result.best.task)
    else:
        _print_result(tuner, result, folder)


def _run(tuner: Tuner, folder: Path, workers: int | None, scheduler: str | None) -> TuneResult:
    from mesa_rc.plots.tuning import plot_tuning

    definition, task = tuner.scorer.definition, tuner.scorer.task
    with folders.open_search(folder, tuner.identity, definition, PLOT) as journal:
        varied = ", ".join(tuner.ranges)
        blind = any(
            name.endswith("interact") and not on for name, on in definition.settings.items()
        )
        name = definition.name + " without interaction" * blind
        output.note(f"Tuning {name} on {task}: {varied}. {task.description}".strip())
        with output.progress_bar("runs") as report:
            result = tuner.run(journal, workers, scheduler, report)
        folders.write_results(journal, result.best, plot_tuning(result), PLOT)
    output.note_failures(result.trials["error"], "trials")
    output.note_failures(result.scores["error"], "fresh seeds")
    return result


def _record(result: TuneResult, folder: Path) -> dict[str, object]:
    from mesa_rc.evaluation.comparison import intervals
    from mesa_rc.plots.tuning import importances

    record: dict[str, object] = {
        "reservoir": result.best.name,
        "task": str(result.best.task),
        "metric": result.metric,
        "best": {name: result.best.settings[name] for name in result.ranges},
        **result.scores.drop(columns=["seed", "error"]).mean().to_dict(),
        "score": result.score,
        "nrmse": result.scores["nrmse"].median(),  # as `bench` gives them
        "mse": result.scores["mse"].median(),
        "fresh_seeds": result.scores["seed"],
        "failed_seeds": result.failed_seeds,
        "failure_rate": result.failure_rate,
        "searches": result.searches.tolist(),
        "at_edge": [*result.wider_ranges],
        "notes": result.notes,
        "n_trials": len(result.trials),
        "n_failed": result.trials["error"].count(),
        "importances": importances(result).to_dict(),
        "definition": str(folder / folders.WINNER),
        "plot": str(folder / PLOT),
    }
    if result.controls is not None:
        controls = {"controls": intervals(result.controls).to_dict("index")}
        record = result.controls.attrs | record | controls
    return record


def _print_result(tuner: Tuner, result: TuneResult, folder: Path) -> None:
    from mesa_rc.evaluation.comparison import mean_in_words
    from mesa_rc.plots.tuning import importances
    from mesa_rc.search.space import Dimension

    def searched(name: str) -> str:
        if isinstance(span := result.ranges[name], Dimension):
            return f"{span.low:g} to {span.high:g}{', log' * span.log}"
        return ", ".join(map(str, span))

    best, scores, seeds = result.best, result.scores, tuner.fresh_seeds
    print(f"{best.name} on {best.task}, after {len(result.trials)} trials\n")
    output.print_table(
        ["parameter", "best", "searched", "importance"],
        (
            [name, best.settings[name], searched(name), f"{share:.2f}"]
            for name, share in importances(result).items()
        ),
    )
    score = mean_in_words(scores["score"].fillna(0), "score")
    print(f"\nscore        {score} (95% interval), on the fresh seeds {seeds[0]} to {seeds[-1]}")
    print(f"fails on     {len(result.failed_seeds)} of those {len(seeds)} seeds")
    print(f"NRMSE        {scores['nrmse'].median():#.3g}")
    if "capacity" in scores:
        print(f"capacity     {scores['capacity'].mean():.1f}")
    print(f"definition   {folder / folders.WINNER}\nfigure       {folder / PLOT}")
    for note in result.notes:
        print(f"\n{note}")
    if result.controls is not None:
        print()
        print_controls(result.controls)
