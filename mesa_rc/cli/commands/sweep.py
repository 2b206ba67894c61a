"""`mesa-rc sweep`."""

from __future__ import annotations

from collections.abc import Iterable
from decimal import Decimal
from typing import TYPE_CHECKING, Annotated

import typer

from mesa_rc.cli import folders, options, output
from mesa_rc.labels import seeds_in_words, with_spread

if TYPE_CHECKING:
    import pandas as pd

    from mesa_rc.reservoirs.definition import Definition

MOST_LINES = 100


def main(
    reservoir: options.Reservoir = "combined",
    vary: Annotated[
        list[str] | None,
        typer.Option(
            metavar="KEY=VALUES",
            help="A parameter and its values: 10,20,40, or FIRST:LAST:STEP. Repeatable.",
        ),
    ] = None,
    task: options.Task = None,
    settings: options.Settings = None,
    seeds: options.Seeds = 10,
    seed: options.Seed = 0,
    out: options.Folder = None,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
    measures: options.Measures = False,
    as_json: options.Json = False,
    plot: options.Plot = None,
) -> None:
    """Score a reservoir over a grid of parameters. Run it again to resume."""
    import pandas as pd

    from mesa_rc.evaluation.metrics import margin
    from mesa_rc.search.sweep import Sweep

    definition = options.definition_from(reservoir, settings, task)
    grid, chosen = _grid(definition, vary or []), range(seed, seed + seeds)
    plan = Sweep(
        definition, grid, seeds=chosen, workers=workers, scheduler=scheduler, measures=measures
    )
    names = list(plan.grid)
    if plot:
        from mesa_rc.plots.figures import save_figure
        from mesa_rc.plots.sweep import arrange, plot_sweep

        arrange({name: len(values) for name, values in plan.grid.items()})
        output.check_outputs(reservoir, figure=plot)
    folder = out or folders.default_folder("sweep", plan.identity)
    with folders.resumable(folder), output.progress_bar("runs") as report:
        path = plan.store(folder, report)
    columns = ["reservoir", "task", *names, "score", "nrmse", *plan.measures, "error"]
    frame = pd.read_parquet(path, columns=columns)
    if frame["error"].notna().all():
        raise ValueError(f"every run failed (see {path}); the first with {frame['error'][0]}")
    output.note_failures(frame["error"], "runs")
    points = frame.groupby(names, sort=False).agg(
        score=("score", "mean"),
        spread=("score", "std"),
        margin=("score", lambda scores: margin(scores.sem(), scores.count())),
        nrmse=("nrmse", "median"),
        failed=("error", "count"),
        **{name: (name, "mean") for name in plan.measures},
    )
    if as_json:
        keys = points.index.to_frame().to_dict("records")
        records = [
            {"parameters": point, **found}
            for point, found in zip(keys, points.to_dict("records"), strict=True)
        ]
        about: dict[str, object] = {
            "reservoir": definition.name,
            "task": str(definition.task),
            "seeds": plan.seeds,
        }
        best = records[_ranking(points)[0]]
        about |= {"grid": plan.grid, "file": path, "best": best, "points": records}
        output.print_json(about, definition, definition.task, varied=names)
    else:
        print(f"{definition.name} on {definition.task}, {seeds_in_words(chosen)}\n")
        _print_points(points)
        print(f"All {len(frame):,} rows are in {path}")
    if plot:
        save_figure(plot_sweep(frame, names), plot)


def _grid(definition: Definition, texts: list[str]) -> dict[str, Iterable[str]]:
    from mesa_rc.files.definitions import spelling

    if not texts:
        raise ValueError("the grid is empty: add an option such as --vary n_agents=10,20,40")
    grid = {}
    for typed, values in map(options.split_setting, texts):
        if (name := spelling(definition, typed)) in grid:
            raise ValueError(f"{name} is varied twice; give all its values in one --vary")
        grid[name] = _values(values)
    return grid


def _values(text: str) -> Iterable[str]:
    """Expand a list whose items may be ranges. Decimals make 0:1:0.1 hit 0.3 and 1 exactly."""
    for item in filter(None, map(str.strip, text.split(","))):
        if ":" not in item:
            yield item
            continue
        try:
            first, last, step = map(Decimal, item.split(":"))
            n_steps = int((last - first) // step)
            if (last - first) * step < 0:
                raise ValueError
        except (ValueError, ArithmeticError):
            raise ValueError(
                f"a range is FIRST:LAST:STEP with a step that leads to LAST, such as 10:50:10, "
                f"not {item!r}"
            ) from None
        yield from (f"{first + k * step:f}" for k in range(n_steps + 1))


def _ranking(points: pd.DataFrame) -> list[int]:
    """Positions from the best point on. A mean leaves out failed seeds, so they count first."""
    numbered = points.reset_index(drop=True)
    return list(numbered.sort_values(["failed", "score"], ascending=[True, False]).index)


def _print_points(points: pd.DataFrame) -> None:
    best = points.index[_ranking(points)[0]]
    shown = points if len(points) <= MOST_LINES else points.iloc[_ranking(points)[:MOST_LINES]]
    output.print_table(
        [*points.index.names, "score", "NRMSE", *points.columns[5:], ""],
        (
            [
                *(key if isinstance(key, tuple) else [key]),
                with_spread(score, margin),
                f"{nrmse:#.3g}" if nrmse >= 0 else "",
                *map(output.figure_of, state),
                ", ".join(["best"] * bool(key == best) + [f"{failed} failed"] * bool(failed)),
            ]
            for key, score, _, margin, nrmse, failed, *state in shown.itertuples()
        ),
    )
    if len(shown) < len(points):
        print(f"These are the best {len(shown)} of {len(points):,} points.")
    print("\nScores are means ± their 95% interval over seeds; NRMSE is the median.")
