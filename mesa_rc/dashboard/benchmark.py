"""The benchmark view: the present setting's scores, beside baselines and earlier settings."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import pandas as pd
import solara
from matplotlib.figure import Figure

from mesa_rc import tasks
from mesa_rc.dashboard import widgets as ui
from mesa_rc.dashboard.jobs import Job, use_job
from mesa_rc.dashboard.scoring import read_seeds, read_task, scoring_fields
from mesa_rc.dashboard.setting import Setting, label
from mesa_rc.evaluation.benchmark import BASELINES, DEFAULT_SEEDS, benchmark, summarise
from mesa_rc.files.definitions import to_toml
from mesa_rc.plots.figures import COLOURS, GREY, literal, new_figure
from mesa_rc.reservoirs.definition import Definition

EXPLANATION = (
    "Train a readout for each subtask and score it on held-out rows: 1 is perfect. STM is recall, "
    "PC is parity, NARMA is a nonlinear filter and MG is a chaotic series."
)
MOST_DRAWN = 4  # settings in the figure; the table has them all


@dataclass(frozen=True, eq=False)
class Entry:
    label: str
    task: str
    seeds: range
    scores: pd.DataFrame


class Results(NamedTuple):
    """Every setting that has been scored, newest first, and how the newest is shown."""

    entries: list[Entry]
    rows: list[list[str]]
    png: bytes
    csv: str
    command: str


def run(job: Job, definition: Definition, first_seed: int, n_seeds: str) -> None:
    seeds, task = read_seeds(first_seed, n_seeds), str(definition.task)
    entrants = {label(definition): definition} | BASELINES
    scored: list[Entry] = []

    def progress(done: int, total: int) -> None:
        job.progress(len(scored) + done / total, len(entrants))

    for name, entrant in entrants.items():
        scores = benchmark(entrant, task, seeds=seeds, progress=progress)
        scored.append(Entry(name, task, seeds, scores))
    new, *baselines = scored
    earlier = job.status.result.entries if job.status.result else []
    entries = [new, *(e for e in earlier if (e.label, e.task, e.seeds) != (new.label, task, seeds))]
    own = [entry for entry in entries if entry.task == task]
    frames = [entry.scores.assign(setting=entry.label) for entry in own + baselines]
    csv = pd.concat(frames).set_index("setting").to_csv()
    png = ui.picture(partial(plot_subtasks, own[:MOST_DRAWN], baselines))
    job.show(Results(entries, table(own + baselines), png, csv, command(definition, seeds)))


def command(definition: Definition, seeds: range) -> str:
    settings = "".join(f" --set {name}={value}" for name, value in definition.settings.items())
    options = f"--task {definition.task} --seed {seeds[0]} --seeds {len(seeds)}"
    return f"mesa-rc bench {definition.name}{settings} {options}"


def table(entries: Sequence[Entry]) -> list[list[str]]:
    """Make a header, and a row for each entry."""
    families = list(entries[0].scores["family"].unique())
    rows = [["Setting", "Seeds", "Score", *map(str.upper, families), "NRMSE"]]
    for entry in entries:
        summary, seeds = summarise(entry.scores), entry.seeds
        mean = summary.loc["mean"]
        rows.append(
            [
                entry.label,
                f"{seeds[0]} to {seeds[-1]}" if len(seeds) > 1 else str(seeds[0]),
                f"{mean.score:.3f}" + (f" ± {mean.spread:.3f}" if len(seeds) > 1 else ""),
                *(f"{summary.score[family]:.3f}" for family in families),
                f"{mean.nrmse:#.3g}",
            ]
        )
    return rows


def plot_subtasks(entries: Sequence[Entry], baselines: Sequence[Entry]) -> Figure:
    """Draw each subtask's mean score, with a line through each family."""
    figure = new_figure(10.5, 3.7)
    axes = figure.add_subplot()
    names, drawn = tasks.subtasks(entries[0].task), [*entries, *baselines]
    styles = [(c, "o-") for c in COLOURS[: len(entries)]] + [(GREY, "x:"), (GREY, "s--")]
    for rank, (entry, (colour, style)) in enumerate(zip(drawn, styles, strict=True)):
        text = literal(entry.label if len(entry.label) < 40 else entry.label[:38] + "…")
        for _, family in entry.scores.groupby("family", sort=False):
            means = family.groupby("subtask", sort=False)["score"].mean()
            places = [names.index(name) for name in means.index]
            size = 4 if rank else 6
            axes.plot(places, means, style, c=colour, ms=size, label=text, zorder=9 - rank)
            text = "_"
    axes.set(xlabel="subtask", ylabel="score on held-out rows", ylim=(-0.04, 1.04))
    axes.set_xticks(range(len(names)), names, rotation=45, ha="right", rotation_mode="anchor")
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", alpha=0.3)
    figure.legend(loc="outside upper center", ncols=3, frameon=False)
    return figure


@solara.component_vue("table.vue")
def Table(rows: list[list[str]]) -> None:
    pass


@solara.component
def Benchmark(setting: Setting, shown: bool) -> None:
    job = use_job()
    form, edit = ui.use_form(task="", seeds=str(DEFAULT_SEEDS))
    definition = setting.definition.for_task(read_task(form["task"]))
    results: Results | None = job.status.result

    def start() -> None:
        job.start("Scoring…", partial(run, job, definition, setting.seed, form["seeds"]))

    solara.Text(EXPLANATION, classes=["rc-explanation"])
    with solara.Div(classes=["rc-toolbar"]):
        ui.Fields(scoring_fields(str(definition.task), form["seeds"]), edit)
        ui.Button("Run benchmark", start, "primary")
        ui.Progress(job, job.status)
        ui.Download("Download CSV", "benchmark.csv", results.csv if results else None)
        ui.Download("Download TOML", f"{definition.name}.toml", to_toml(definition))
    ui.Message(job.status.error)
    if results:
        Table(rows=results.rows)
    ui.Picture(
        results.png if results else None, "Run the benchmark, change a parameter, run it again."
    )
    if results:
        solara.Text(results.command, classes=["rc-command"])
