"""The benchmark view: the present setting's scores, beside controls and earlier settings."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import pandas as pd
import solara
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mesa_rc.dashboard import widgets as ui
from mesa_rc.dashboard.forms import Explanation, Form
from mesa_rc.dashboard.jobs import Result
from mesa_rc.dashboard.results import Outcome, Results, View, as_toml, command, names, seed_options
from mesa_rc.evaluation import comparison, controls
from mesa_rc.evaluation.benchmark import BASELINES, DEFAULT_SEEDS, benchmark, summarise
from mesa_rc.labels import span, with_settings
from mesa_rc.plots.benchmark import SHADES
from mesa_rc.plots.figures import BLUE, ORANGE, literal, new_figure

EXPLANATION = "Score the swarm, and see what it adds to simpler systems."
OWN = "the swarm"
MEANINGS = controls.MEANINGS | {"tuned ESN 80": "a random neural network"}
COLLECTIVE = {True: "yes", False: "not shown", None: "not tested"}
#: Of the runs in the figure, apart from the controls' colours. The table has all runs.
RUN_COLOURS = (BLUE, "#1c2530", "#6a3d9a", "#8c510a")


def run(form: Form) -> Outcome:
    definition, seeds = form.origin.definition, form.seeds
    score = partial(benchmark, task=definition.task, seeds=seeds, progress=form.job.progress)
    if with_controls := form["beside"] == "controls":
        frame = score(definition, controls=True)
    else:
        named = {OWN: definition, **BASELINES}
        frame = pd.concat(score(each).assign(reservoir=name) for name, each in named.items())
    own, others = split(frame)
    about = {"Task": str(definition.task), "Seeds": span(seeds)}
    about["Collective"] = COLLECTIVE[frame.attrs.get("collective")]
    options = seed_options(seeds) + " --controls" * with_controls
    return Outcome(
        frame.attrs.get("verdict", "For a verdict, run it beside the controls."),
        partial(plot, others),
        about | headline(own),
        details(own),
        {f"{k}: {MEANINGS[k]}": headline(part) | details(part) for k, part in others.items()},
        rows=frame,
        options=options,
        command=command("bench", definition, options),
    )


def split(frame: pd.DataFrame | None) -> tuple[pd.DataFrame, dict[str, pd.DataFrame]]:
    """Part a run's scores into the swarm's own, and those of what stands beside it."""
    assert frame is not None
    (_, own), *others = ((str(k), part) for k, part in frame.groupby("reservoir", sort=False))
    return own, dict(others)


def headline(scores: pd.DataFrame) -> dict[str, str]:
    unit = comparison.headline(scores)
    return {f"{unit.title()} ± 95%": comparison.with_interval(scores, unit)}


def details(scores: pd.DataFrame) -> dict[str, str]:
    """Give the error and, if there are a few families, the score of each."""
    summary, families = summarise(scores), scores["family"].unique()
    shown = families if 1 < len(families) < 5 else []
    cells = {family.upper(): f"{summary.score[family]:.3f}" for family in shown}
    return cells | {"NRMSE": f"{summary.nrmse['mean']:#.3g}"}


def to_csv(results: Sequence[Result[Outcome]], chosen: Result[Outcome]) -> str:
    """Give a row for each setting, seed and subtask, and for the chosen run's controls too."""
    swarm, frames = names(results), []
    for result in results:
        settings = dict(sorted(result.origin.definition.settings.items()))
        frames.append((with_settings(swarm[result.number], settings), split(result.value.rows)[0]))
    frames += split(chosen.value.rows)[1].items()
    rows = pd.concat(frame.assign(setting=name) for name, frame in frames).drop(columns="reservoir")
    return rows.drop_duplicates(["setting", "seed", "subtask"]).set_index("setting").to_csv()


def legend(drawn: Sequence[Result[Outcome]]) -> list[str]:
    """Name each run by its number, its swarm, and what tells it from the other runs of that."""
    texts = []
    for result in drawn:
        own = result.origin.definition.settings
        alike = [r.origin.definition.settings for r in drawn if r.origin.name == result.origin.name]
        lines = [f"{k}={v}" for k, v in own.items() if any(o.get(k) != v for o in alike)]
        name = f"{result.number}. {result.origin.name}"
        more = f" and {len(lines) - 1} more" * (len(lines) > 1)
        texts.append(f"{name}, {lines[0]}{more}" if lines else name)
    return texts


def plot(others: Mapping[str, pd.DataFrame], *drawn: Result[Outcome]) -> Figure:
    """Draw each mean with its interval, and beside them each subtask's, in the same colours."""
    own = {text: split(r.value.rows)[0] for text, r in zip(legend(drawn), drawn, strict=True)}
    scores = {**own, **others}
    colours = [*RUN_COLOURS[: len(own)], *(SHADES.get(name, ORANGE) for name in others)]
    first = next(iter(own.values()))
    subtasks, unit = list(first["subtask"].unique()), comparison.headline(first)
    found = comparison.intervals(pd.concat(f.assign(reservoir=k) for k, f in scores.items()), unit)
    found, limits = found.loc[[*scores]], (0, 1.03 if unit == "score" else None)
    figure = new_figure(10.5, max(2.8, 0.6 + 0.33 * len(scores)))
    bars, *rest = (
        figure.subplots(1, 2, width_ratios=[1, 2]) if subtasks[1:] else [figure.subplots()]
    )
    bars.barh([*map(literal, scores)], found["mean"], xerr=found["margin"], color=colours)
    bars.set(xlabel=f"{comparison.UNIT_NAMES[unit]} ± 95%", xlim=limits)
    bars.invert_yaxis()
    for axes in rest:
        for rank, (name, frame) in enumerate(scores.items()):
            look = {"ls": "-", "ms": 5} if name in own else {"ls": ":", "ms": 3}
            _draw_subtasks(axes, frame, subtasks, unit, c=colours[rank], zorder=20 - rank, **look)
        axes.set_xticks(range(len(subtasks)), map(literal, subtasks), rotation=45, ha="right")
        axes.set(ylabel=comparison.UNIT_NAMES[unit], ylim=(-0.03, limits[1]))
        axes.grid(axis="y", alpha=0.3)
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
    return figure


def _draw_subtasks(
    axes: Axes, scores: pd.DataFrame, subtasks: list[str], unit: str, **look: Any
) -> None:
    """Draw each subtask's mean, with a line through each family."""
    for _, family in scores.groupby("family", sort=False):
        means = family.groupby("subtask", sort=False)[unit].mean()
        axes.plot([subtasks.index(name) for name in means.index], means, marker="o", **look)


@solara.component
def Benchmark(view: View) -> None:
    form = Form(view, seeds=str(DEFAULT_SEEDS), beside="controls")
    status = form.job.status
    results, chosen = status.results, status.chosen

    def Downloads() -> None:
        assert chosen
        definition, options = chosen.origin.definition, chosen.value.options
        ui.Download("Download CSV", "benchmark.csv", partial(to_csv, results, chosen))
        filename = f"{definition.name}.toml"
        ui.Download("Download TOML", filename, partial(as_toml, definition, filename, options))

    Explanation(EXPLANATION, form.origin.definition, nrmse=True)
    beside = ui.choice("beside", "Beside", form["beside"], ("controls", "baselines"))
    form.RunBar([form.task_field, form.seeds_field, beside], "Run benchmark", "Scoring…", run)
    task = chosen and chosen.origin.definition.task
    alike = [r for r in results if r is not chosen and r.origin.definition.task == task]
    empty = "Run the benchmark, change a parameter, and run it again."
    Results(view, status, empty, *[chosen, *alike][: len(RUN_COLOURS)], buttons=Downloads)
