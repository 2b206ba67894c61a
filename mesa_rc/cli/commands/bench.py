"""`mesa-rc bench`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from mesa_rc.cli import options

if TYPE_CHECKING:
    import pandas as pd


def main(
    reservoir: options.Reservoir = "combined",
    task: options.Task = None,
    settings: options.Settings = None,
    seeds: options.Seeds = 10,
    seed: options.Seed = 0,
    workers: options.Workers = None,
    as_json: options.Json = False,
    plot: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Draw predictions and the memory curve (png, svg, pdf)."),
    ] = None,
) -> None:
    """Score a reservoir on held-out rows, beside two baselines."""
    from mesa_rc.cli.output import print_json, progress_bar
    from mesa_rc.evaluation.benchmark import BASELINES, benchmark, predict

    definition = options.definition_from(reservoir, settings, task)
    if plot:
        from mesa_rc.plots.benchmark import plot_benchmark
        from mesa_rc.plots.figures import figure_path, save_figure

        figure_path(plot)
    chosen, scores = range(seed, seed + seeds), {}
    for label, entrant in ({definition.name: definition} | BASELINES).items():
        with progress_bar(label) as report:
            scores[label] = benchmark(
                entrant, definition.task, seeds=chosen, workers=workers, progress=report
            )
    if as_json:
        about = {"reservoir": definition.name, "task": definition.task, "seeds": list(chosen)}
        baselines = {label: _record(scores[label]) for label in BASELINES}
        result = {"parameters": dict(definition.settings), **_record(scores[definition.name])}
        print_json(about | result | {"baselines": baselines})
    else:
        shown = "".join(f", {name}={value}" for name, value in definition.settings.items())
        span = f"seeds {seed} to {chosen[-1]}" if seeds > 1 else f"seed {seed}"
        print(f"{definition.name}{shown} on {definition.task}, {span}\n")
        _print_scores(scores)
    if plot:
        save_figure(plot_benchmark(scores, predict(definition, definition.task, seed)), plot)


def _record(scores: pd.DataFrame) -> dict[str, Any]:
    from mesa_rc.evaluation.benchmark import summarise

    summary = summarise(scores)
    return {
        **summary.loc["mean"].to_dict(),
        "families": summary.drop("mean").to_dict("index"),
        "subtasks": scores.groupby("subtask", sort=False)["score"].mean().to_dict(),
        "by_seed": scores.groupby("seed")["score"].mean().tolist(),
    }


def _print_scores(scores: dict[str, pd.DataFrame]) -> None:
    from mesa_rc.cli.output import print_table
    from mesa_rc.evaluation.benchmark import summarise

    (name, own), *baselines = scores.items()
    families = own["family"].nunique()
    if families == 1:  # there is room for each subtask
        scores = {label: frame.assign(family=frame["subtask"]) for label, frame in scores.items()}
    first, *others = map(summarise, scores.values())
    single = own["subtask"].nunique() == 1
    extra = {"MSE": "mse", "R": "correlation"} if single else {}
    print_table(
        ["task", name, "NRMSE", *extra, *(label for label, _ in baselines)],
        (
            [
                task,
                f"{row.score:.3f}" + (f" ± {row.spread:.3f}" if row.spread >= 0 else ""),
                *(f"{row[measure]:#.3g}" for measure in ["nrmse", *extra.values()]),
                *(f"{other.score[task]:.3f}" for other in others),
            ]
            for task, row in (first.head(1) if single else first).iterrows()
        ),
    )
    print(
        "\nScores are squared correlations on held-out rows (1 is perfect), ± the deviation over"
        "\nseeds. NRMSE (0 is perfect) is the median over seeds."
    )
