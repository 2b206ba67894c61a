"""The sweep view: the score against one or two parameters, drawn as it comes in."""

import textwrap
from collections.abc import Mapping
from contextlib import closing
from functools import partial
from itertools import product

import numpy as np
import pandas as pd
import solara
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mesa_rc.dashboard import widgets as ui
from mesa_rc.dashboard.forms import NOTHING, Explanation, Form
from mesa_rc.dashboard.results import Outcome, Results, View, seed_options
from mesa_rc.dashboard.setting import in_use, label, number
from mesa_rc.evaluation.measures import MEASURES
from mesa_rc.labels import span
from mesa_rc.plots.figures import literal, new_figure
from mesa_rc.plots.sweep import draw_curves, draw_heat_map
from mesa_rc.reservoirs.definition import Definition
from mesa_rc.search import sweep
from mesa_rc.search.space import describe
from mesa_rc.search.sweep import ParameterGrid, checked_grid, count_points

EXPLANATION = (
    "See what a parameter is worth: score the sidebar's swarm at each of its values. "
    "One parameter gives a curve with its 95% interval, and two give a heat map. "
    "A measure of the swarm's state beside it makes a phase diagram."
)
MOST_POINTS = sweep.PROCESSES_FROM - 1  # a larger plan would start new processes for each seed
LEAST_SPAN = 0.05  # of the score's axis, so that rounding does not look like an effect


def span_fields(definition: Definition, name: str, form: Mapping[str, str]) -> list[ui.FormField]:
    """Make the fields of a number's span, which start at its usual range."""
    declared = definition.declared.get(name)
    if declared is None or declared.type not in (int, float):
        return []
    low, high = declared.usual or (declared.default, 2 * declared.default)
    fields = []
    for part, default in {"first": low, "last": high, "values": 6}.items():
        key = f"{definition.name} {name} {part}"
        fields.append(ui.FormField(key, part, form.get(key, f"{default:.10g}")))
    return fields


def values_of(definition: Definition, name: str, fields: list[ui.FormField]) -> list[object]:
    declared = definition.declared[name]
    if not fields:
        return list(declared.choices) or [False, True]
    texts = [str(field.value) for field in fields]
    first, last = (
        number(f"The {end} {name}", text, declared.type, declared.low, declared.high)
        for end, text in zip(("first", "last"), texts, strict=False)
    )
    if first == last:
        raise ValueError(f"The first and the last {name} are both {first:g}, so nothing would vary")
    count = number(f"The number of values of {name}", texts[2], int, 2, MOST_POINTS)
    spaced = np.geomspace if declared.log and min(first, last) > 0 else np.linspace
    values = spaced(first, last, count)
    return [round(v) if declared.type is int else float(f"{v:.6g}") for v in values]


def run(spans: dict[str, list[ui.FormField]], form: Form) -> Outcome:
    """Go through the grid once for each seed, so that the whole picture comes early.

    If a measure is asked for, all are taken, so that another can be shown without a new run.
    """
    definition, seeds, job = form.origin.definition, form.seeds, form.job
    grid = checked_grid(definition, {k: values_of(definition, k, v) for k, v in spans.items()})
    if (n_points := count_points(grid)) > MOST_POINTS:
        raise ValueError(f"that is {n_points:,} points; for over {MOST_POINTS}, use mesa-rc sweep")
    rows: list[sweep.Row] = []

    def so_far() -> Outcome:
        return summary(definition, grid, seeds, plan.frame(rows))

    for seed in seeds:
        plan = sweep.Sweep(definition, grid, seeds=[seed], measures=form["measure"] != NOTHING)
        with closing(plan.rows()) as coming:
            for row in coming:
                rows.append(row)
                job.progress(len(rows), n_points * len(seeds))
                job.preview(so_far)
    return so_far()


def summary(
    definition: Definition, grid: ParameterGrid, seeds: range, frame: pd.DataFrame
) -> Outcome:
    """Only a whole sweep has a winner."""
    total, errors = count_points(grid) * len(seeds), frame["error"].dropna()
    text, best, winner = f"{len(frame)} of {total} runs done.", "", None
    if len(frame) == total:
        means = frame.groupby([*grid], sort=False, as_index=False)["score"].mean(skipna=False)
        text = f"{total} runs done, but no point worked on every seed."
        for point in means.dropna(subset="score").nlargest(1, "score").to_dict("records"):
            best, winner = f"{point.pop('score'):.3f}", definition.updated(**point)
            text = f"{total} runs done. The best mean score is {best}, with {describe(point)}."
    cells = {"Task": str(definition.task), "Seeds": span(seeds), "Varied": ", ".join(grid)}
    failed = f"{len(errors)} of {len(frame)} runs failed. The first: "
    return Outcome(
        text,
        partial(plot, definition, grid, frame),
        cells | {"Runs": f"{len(frame)} of {total}", "Best score": best},
        rows=frame,
        winner=winner,
        options=seed_options(seeds),
        warning=failed + errors.iloc[0] if len(errors) else "",
    )


def at_least_span(low: float, high: float) -> tuple[float, float]:
    """Widen a range of scores, but not far beyond 0 and 1."""
    top = min(max(high, (low + high + LEAST_SPAN) / 2, LEAST_SPAN), 1.01)
    return max(min(low, top - LEAST_SPAN), -0.01), top


def plot(
    definition: Definition, grid: ParameterGrid, frame: pd.DataFrame, measure: str = NOTHING
) -> Figure:
    """Draw the score, and a measure beside it, on axes that hold the whole grid from the start."""
    blanks = pd.DataFrame(product(*grid.values()), columns=[*grid])
    frame = pd.concat([blanks, frame], ignore_index=True)
    figure = new_figure(10.5, 4.2)
    scores, *beside = figure.subplots(1, 1 + (measure != NOTHING), squeeze=False)[0]
    _draw_column(scores, frame, [*grid], "score")
    for axes in beside:
        column = f"measured_{measure}" if measure in definition.declared else measure
        axes.set_title(textwrap.fill(f"{measure}: {MEASURES[measure]}", 60), fontsize="medium")
        if column in frame:
            _draw_column(axes, frame, [*grid], column)
        else:
            axes.text(0.5, 0.5, "This sweep took no measures: run it again.", ha="center")
            axes.set_axis_off()
    title = f"{label(definition, grid)} on {definition.task}"
    figure.suptitle(literal(title), fontsize="medium", wrap=True)
    return figure


def _draw_column(axes: Axes, frame: pd.DataFrame, varied: list[str], column: str) -> None:
    """Draw a curve against one parameter, or a heat map against two."""
    x, *y = varied
    if y:
        means = frame.groupby(varied)[column].mean()
        limits = means.min(), means.max()
        low, high = at_least_span(*limits) if column == "score" else limits
        return draw_heat_map(axes, frame, x, y[0], column, vmin=low, vmax=high)
    draw_curves(axes, frame, x, value=column)
    axes.grid(alpha=0.3)
    if frame[x].dtype.kind in "if":
        axes.update_datalim(frame[[x]].assign(y=0).to_numpy(), updatey=False)
        axes.autoscale_view()
    if column == "score":
        axes.set_ylim(at_least_span(*axes.get_ylim()))
    axes.ticklabel_format(axis="y", useOffset=False)


@solara.component
def Sweep(view: View) -> None:
    form = Form(view, seeds="3", x="", y="", measure=NOTHING)
    definition = form.origin.definition
    names = [name for name, d in in_use(definition).items() if d.choices or d.type is not str]
    x = form["x"] if form["x"] in names else names[0]
    others = [NOTHING, *(name for name in names if name != x)]
    y = form["y"] if form["y"] in others else NOTHING
    spans = {name: span_fields(definition, name, form) for name in (x, y) if name != NOTHING}

    Explanation(EXPLANATION, definition)
    with solara.Div(classes=["rc-toolbar", "rc-spans"]):
        ui.Fields([ui.choice("x", "Vary", x, names), *spans[x]], form.edit)
        ui.Fields([ui.choice("y", "against", y, others), *spans.get(y, [])], form.edit)
    beside = ui.choice("measure", "Beside", form["measure"], [NOTHING, *MEASURES])
    fields = [form.task_field, form.seeds_field, beside]
    form.RunBar(fields, "Run sweep", "Sweeping…", partial(run, spans))
    Results(view, form.job.status, "Choose what to vary, and run the sweep.", form["measure"])
