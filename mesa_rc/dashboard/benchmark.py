"""The benchmark view: the present setting's scores, beside controls and earlier settings."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import pandas as pd
import solara
from matplotlib.figure import Figure

from mesa_rc.dashboard import widgets as ui
from mesa_rc.dashboard.jobs import Job, use_job
from mesa_rc.dashboard.scoring import (
    DownloadToml,
    Explanation,
    command,
    on_task,
    read_seeds,
    seed_options,
    seeds_field,
    task_field,
)
from mesa_rc.dashboard.setting import Setting
from mesa_rc.evaluation import controls
from mesa_rc.evaluation.benchmark import BASELINES, DEFAULT_SEEDS, benchmark, summarise
from mesa_rc.plots.figures import COLOURS, GREY, literal, new_figure
from mesa_rc.reservoirs.definition import Definition

EXPLANATION = "Score the swarm, and see what it adds to simpler systems."
BESIDE = {"controls": "4 controls", "baselines": "2 baselines"}
MEANINGS = {
    controls.INPUT: "no swarm at all",
    controls.DELAY: "just the past inputs",
    controls.ALONE: "each agent blind to the rest",
    controls.ESN: "a random neural network as large",
    "tuned ESN 80": "a random neural network",
}
MOST_DRAWN = 4  # settings in the figure; the table has them all


@dataclass(frozen=True, eq=False)
class Entry:
    """One run: a setting's scores, and those of its controls or baselines."""

    number: int
    definition: Definition
    seeds: range
    scores: pd.DataFrame
    others: dict[str, pd.DataFrame]
    verdict: str

    @property
    def options(self) -> str:
        return seed_options(self.seeds) + " --controls" * bool(self.verdict)


class Runs(NamedTuple):
    """Every run, newest first, and the figure of the chosen one."""

    entries: list[Entry]
    chosen: Entry
    png: bytes | None = None


def run(job: Job[Runs], definition: Definition, first_seed: int, form: Mapping[str, str]) -> None:
    seeds = read_seeds(first_seed, form["seeds"])
    score = partial(benchmark, task=definition.task, seeds=seeds, progress=job.progress)
    if form["beside"] == "controls":
        frame = score(definition, controls=True)
        groups = frame.groupby("reservoir", sort=False)
        (_, own), *others = ((str(k), part.drop(columns="reservoir")) for k, part in groups)
    else:
        own = frame = score(definition)
        others = [(name, score(baseline)) for name, baseline in BASELINES.items()]
    earlier = job.status.result.entries if job.status.result else []
    number = max((entry.number for entry in earlier), default=0) + 1
    new = Entry(number, definition, seeds, own, dict(others), frame.attrs.get("verdict", ""))
    kept = [e for e in earlier if e.definition != definition or set(e.seeds) - set(seeds)]
    show(job, [new, *kept], new)


def show(job: Job[Runs], entries: list[Entry], chosen: Entry | None) -> None:
    if chosen is None:
        return job.show(None)
    job.say("")  # the scoring is over, so the table may be clicked
    job.show(Runs(entries, chosen))
    alike = [e for e in entries if e is not chosen and e.definition.task == chosen.definition.task]
    names = labels(entries)
    drawn = {f"{e.number}. {names[e]}": e.scores for e in [chosen, *alike][:MOST_DRAWN]}
    job.show(Runs(entries, chosen, ui.picture(partial(plot, drawn, chosen.others))))


def swarm_name(entry: Entry, entries: Sequence[Entry]) -> str:
    """Tell apart the versions of a file that has been reloaded."""
    name = entry.definition.name
    kinds = [*dict.fromkeys(e.definition.kind for e in entries[::-1] if e.definition.name == name)]
    return f"{name} (version {kinds.index(entry.definition.kind) + 1})" if kinds[1:] else name


def labels(entries: Sequence[Entry]) -> dict[Entry, str]:
    """Name each run's setting. The parameters that differ most among the runs come first."""
    names = {}
    for entry in entries:
        own = entry.definition.settings
        name = entry.definition.name
        alike = [e.definition.settings for e in entries if e.definition.name == name]
        order = sorted(own, key=lambda k: -len({settings.get(k) for settings in alike}))
        names[entry] = ", ".join([swarm_name(entry, entries), *(f"{k}={own[k]}" for k in order)])
    return names


def to_csv(entries: Sequence[Entry], chosen: Entry) -> str:
    """Give a row for each setting, seed and subtask, and for the chosen run's controls too."""
    frames = [*chosen.others.items()]
    for entry in entries[::-1]:
        settings = sorted(f"{name}={value}" for name, value in entry.definition.settings.items())
        frames.insert(0, (", ".join([swarm_name(entry, entries), *settings]), entry.scores))
    rows = pd.concat(frame.assign(setting=name) for name, frame in frames)
    return rows.drop_duplicates(["setting", "seed", "subtask"]).set_index("setting").to_csv()


def cells(name: str, entry: Entry, scores: pd.DataFrame, families: list[str]) -> list[str]:
    summary, seeds = summarise(scores), entry.seeds
    mean, margin = controls.intervals(scores.assign(reservoir=name)).iloc[0]
    return [
        name,
        str(entry.definition.task),
        f"{seeds[0]} to {seeds[-1]}" if len(seeds) > 1 else str(seeds[0]),
        f"{mean:.3f}" + (f" ± {margin:.3f}" if len(seeds) > 1 else ""),
        *(f"{summary.score[family]:.3f}" if family in summary.index else "" for family in families),
        f"{summary.nrmse['mean']:#.3g}",
    ]


def table(results: Runs) -> dict[str, Any]:
    """The columns, and the controls under the runs, are those of the chosen run."""
    entries, chosen, _ = results
    families = list(chosen.scores["family"].unique())
    families, names = families if 1 < len(families) < 5 else [], labels(entries)
    return {
        "header": ["Setting", "Task", "Seeds", "Score ± 95%", *map(str.upper, families), "NRMSE"],
        "rows": [
            {"number": e.number, "cells": cells(f"{e.number}. {names[e]}", e, e.scores, families)}
            for e in entries
        ],
        "others": [
            cells(f"{name}: {MEANINGS[name]}", chosen, scores, families)
            for name, scores in chosen.others.items()
        ],
        "chosen": chosen.number,
    }


def plot(drawn: Mapping[str, pd.DataFrame], others: Mapping[str, pd.DataFrame]) -> Figure:
    """Draw each subtask's mean score, with a line through each family."""
    figure = new_figure(10.5, 3.3)
    axes = figure.add_subplot()
    names = list(next(iter(drawn.values()))["subtask"].unique())
    styles = [(c, "o-") for c in COLOURS[: len(drawn)]] + [(GREY, f"{m}:") for m in "xs^D"]
    for rank, (name, scores) in enumerate({**drawn, **others}.items()):
        text, (colour, line) = literal(name if len(name) < 45 else name[:43] + "…"), styles[rank]
        look: dict[str, Any] = {
            "c": colour,
            "ms": 5 if rank else 7,
            "mfc": "none" if name in others else None,
        }
        for _, family in scores.groupby("family", sort=False):
            means = family.groupby("subtask", sort=False)["score"].mean()
            places = [names.index(subtask) for subtask in means.index]
            axes.plot(places, means, line, label=text, zorder=9 - rank / 2, **look)
            text = "_"
    axes.set(ylabel="score on held-out rows", ylim=(-0.04, 1.04))
    axes.set_xticks(
        range(len(names)), map(literal, names), rotation=45, ha="right", rotation_mode="anchor"
    )
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", alpha=0.3)
    figure.legend(loc="outside right upper", frameon=False)
    return figure


@solara.component_vue("table.vue")
def Table(
    header: list[str],
    rows: list[dict[str, object]],
    others: list[list[str]],
    chosen: int,
    event_choose: Callable[[int], None],
    event_remove: Callable[[int], None],
) -> None:
    pass


@solara.component
def Benchmark(setting: Setting) -> None:
    job: Job[Runs] = use_job()
    form, edit = ui.use_form(task="", seeds=str(DEFAULT_SEEDS), beside="controls")
    definition = on_task(setting.definition, form["task"])
    results = job.status.result
    shown = solara.use_memo(lambda: results and (table(results), to_csv(*results[:2])), [results])

    def start() -> None:
        job.start("Scoring…", partial(run, job, definition, setting.seed, form), keep=True)

    def rearrange(chosen: int | None = None, removed: int | None = None) -> None:
        if results and not (job.status.running and job.status.text):  # not while it is scoring
            entries = [entry for entry in results.entries if entry.number != removed]
            wanted = [e for e in entries if e.number == (chosen or results.chosen.number)]
            job.start("", partial(show, job, entries, next(iter(wanted + entries), None)), True)

    Explanation(EXPLANATION, definition, nrmse=True)
    beside = ui.choice("beside", "Beside", form["beside"], BESIDE)
    fields = [task_field(setting.definition, definition), seeds_field(form["seeds"]), beside]
    ui.RunBar(job, fields, edit, "Run benchmark", start)
    if not (results and shown):
        return ui.Picture(None, "Run the benchmark, change a parameter, and run it again.")
    chosen, (parts, csv) = results.chosen, shown
    Table(**parts, event_choose=rearrange, event_remove=partial(rearrange, None))
    with solara.Div(classes=["rc-toolbar"]):
        solara.Text(chosen.verdict, classes=["rc-outcome"])
        ui.Download("Download CSV", "benchmark.csv", csv)
        filename = f"{chosen.definition.name}.toml"
        DownloadToml("Download TOML", filename, chosen.definition, chosen.options)
    ui.Picture(results.png, "Drawing…" * job.status.running)
    solara.Text(command("bench", chosen.definition, chosen.options), classes=["rc-command"])
