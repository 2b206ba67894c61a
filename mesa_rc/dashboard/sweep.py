"""The sweep view: the score against one or two parameters, drawn as it comes in."""

from collections.abc import Mapping
from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import solara
from matplotlib.figure import Figure

from mesa_rc.dashboard import widgets as ui
from mesa_rc.dashboard.jobs import Job, use_job
from mesa_rc.dashboard.scoring import NOTHING, read_seeds, read_task, scoring_fields
from mesa_rc.dashboard.setting import Setting, label
from mesa_rc.experiments import sweep
from mesa_rc.experiments.grid import checked_grid, count_points
from mesa_rc.parameters import Parameters, parameter
from mesa_rc.plots.figures import literal, new_figure
from mesa_rc.plots.sweep import draw_curves, draw_heat_map
from mesa_rc.reservoirs.definition import Definition

EXPLANATION = (
    "See what a parameter is worth: score the sidebar's swarm at each of its values. "
    "One parameter gives a curve with its 95% interval, and two give a heat map."
)
# A larger plan would go to worker processes, which all tabs share and any tab's Cancel stops.
MOST_POINTS = sweep.PROCESSES_FROM - 1


class Span(Parameters):
    first: float = parameter(0.0, "The first value.", -1e100, 1e100)
    last: float = parameter(1.0, "The last value.", -1e100, 1e100)
    values: int = parameter(6, "How many values, evenly spaced.", 2, MOST_POINTS)


class Results(NamedTuple):
    png: bytes
    csv: str


def span_fields(definition: Definition, name: str, form: Mapping[str, str]) -> list[ui.Field]:
    """Make the fields of a number's span, which start at its usual range."""
    declared = definition.declared.get(name)
    if declared is None or declared.type not in (int, float):
        return []
    low, high = declared.usual or (declared.default, 2 * declared.default)
    fields = []
    for part, default in zip(Span.declared(), (low, high, Span().values), strict=True):
        key = f"{definition.name} {name} {part}"
        fields.append(ui.Field(key, part, form.get(key, f"{default:g}")))
    return fields


def values_of(definition: Definition, name: str, fields: list[ui.Field]) -> list[Any]:
    declared = definition.declared[name]
    if not fields:
        return list(declared.choices) or [False, True]
    try:
        span = Span.check({field.label: field.value for field in fields})
    except ValueError as error:
        raise ValueError(f"{name}: {error}") from None
    spaced = np.geomspace if declared.log and min(span.first, span.last) > 0 else np.linspace
    values = spaced(span.first, span.last, span.values)
    return [round(v) if declared.type is int else float(f"{v:.6g}") for v in values]


def run(
    job: Job,
    definition: Definition,
    spans: dict[str, list[ui.Field]],
    first_seed: int,
    n_seeds: str,
) -> str:
    """Go through the grid once for each seed, so that the whole picture comes early."""
    seeds = read_seeds(first_seed, n_seeds)
    grid = checked_grid(definition, {k: values_of(definition, k, v) for k, v in spans.items()})
    if (n_points := count_points(grid)) > MOST_POINTS:
        raise ValueError(f"that is {n_points:,} points; for over {MOST_POINTS}, use mesa-rc sweep")
    rows: list[sweep.Row] = []

    def results() -> Results:
        frame = plan.frame(rows)
        return Results(
            ui.picture(partial(plot, definition, grid, frame)), frame.to_csv(index=False)
        )

    for seed in seeds:
        plan = sweep.Sweep(definition, grid, seeds=[seed])
        with closing(plan.rows()) as coming:
            for row in coming:
                rows.append(row)
                job.progress(len(rows), n_points * len(seeds))
                job.preview(results)
    job.show(results())
    if errors := [str(row["error"]).removeprefix("ValueError: ") for row in rows if row["error"]]:
        raise ValueError(f"{len(errors)} of {len(rows)} runs failed, the first so: {errors[0]}")
    return f"{len(rows)} runs done."


def plot(definition: Definition, grid: dict[str, list[Any]], frame: pd.DataFrame) -> Figure:
    """Draw on axes that hold the whole grid from the start."""
    x, *y = grid
    blanks = pd.DataFrame(product(*grid.values()), columns=[x, *y]).assign(score=np.nan)
    frame = pd.concat([blanks, frame[blanks.columns]], ignore_index=True)
    figure = new_figure(9.6, 4.8)
    axes = figure.add_subplot()
    if y:
        draw_heat_map(axes, frame, x, y[0])
    else:
        draw_curves(axes, frame, x)
        axes.grid(alpha=0.3)
        if definition.declared[x].type in (int, float):
            axes.update_datalim([(value, 0) for value in grid[x]], updatey=False)
            axes.autoscale_view()
    fixed = {name: value for name, value in definition.settings.items() if name not in grid}
    title = f"{label(replace(definition, settings=fixed))} on {definition.task}"
    axes.set_title(literal(title), loc="left", fontsize="medium", wrap=True)
    return figure


@solara.component
def Sweep(setting: Setting, shown: bool) -> None:
    job = use_job()
    form, edit = ui.use_form(task="", seeds="3", x="", y="")
    definition = setting.definition.for_task(read_task(form["task"]))
    unused = definition.unused
    names = [name for name in definition.declared if name not in unused]
    x = form["x"] if form["x"] in names else names[0]
    others = [NOTHING, *(name for name in names if name != x)]
    y = form["y"] if form["y"] in others else NOTHING
    spans = {name: span_fields(definition, name, form) for name in (x, y) if name != NOTHING}
    results: Results | None = job.status.result

    def start() -> None:
        job.start("Sweeping…", partial(run, job, definition, spans, setting.seed, form["seeds"]))

    solara.Text(EXPLANATION, classes=["rc-explanation"])
    with solara.Div(classes=["rc-toolbar", "rc-spans"]):
        ui.Fields([ui.choice("x", "Vary", x, names), *spans[x]], edit)
        ui.Fields([ui.choice("y", "against", y, others), *spans.get(y, [])], edit)
    with solara.Div(classes=["rc-toolbar"]):
        ui.Fields(scoring_fields(str(definition.task), form["seeds"]), edit)
        ui.Button("Run sweep", start, "primary")
        ui.Progress(job, job.status)
        ui.Download("Download CSV", "sweep.csv", results.csv if results else None)
    ui.Message(job.status.error)
    ui.Picture(results.png if results else None, "Choose what to vary, and run the sweep.")
