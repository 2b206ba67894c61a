"""The worm view: a search for the smallest reservoir that meets a target, drawn as it crawls."""

from collections.abc import Mapping
from functools import partial
from typing import NamedTuple

import solara

from mesa_rc.dashboard import widgets as ui
from mesa_rc.dashboard.jobs import Job, use_job
from mesa_rc.dashboard.scoring import NOTHING, read_seeds, read_task, scoring_fields
from mesa_rc.dashboard.setting import Setting
from mesa_rc.evaluation.benchmark import benchmark
from mesa_rc.files.definitions import to_toml
from mesa_rc.parameters import Parameters, parameter
from mesa_rc.plots.worm import plot_worm
from mesa_rc.reservoirs.definition import Definition
from mesa_rc.search.reservoir import PAPER_TARGET, ReservoirSearch, paper_example
from mesa_rc.search.result import WormResult
from mesa_rc.search.space import SIZE_NAMES
from mesa_rc.search.worm import METHODS

EXPLANATION = (
    "The worm looks for the smallest reservoir that meets a target. It probes a fan of points, "
    "moves to the best, and once it is there crawls back to smaller sizes."
)
AIMS = {"score": "score at least", "nrmse": "NRMSE at most", "mse": "MSE at most"}
FIRST_AIMS = {
    "swarm": {"task": "", "metric": "score", "target": ""},
    "esn": {"task": "", "metric": "mse", "target": f"{PAPER_TARGET:g}"},
}
#: What is searched beside the size, until the user chooses: how much the observation reads.
SECOND = {"shape": "n_slopes", "kde": "n_channels", "spatial": "n_kernels"}
SLACK = 0.05  # with no target given, how far the winner may fall short of the present setting


class Limits(Parameters):
    target: float = parameter(0.0, "", 0, 1e100)
    budget: int = parameter(60, "The most points to evaluate.", 1, 10_000)


class Results(NamedTuple):
    png: bytes
    toml: str | None


def run(
    job: Job, definition: Definition, vary: list[str], first_seed: int, form: Mapping[str, str]
) -> str:
    seeds, metric = read_seeds(first_seed, form["seeds"]), form["metric"]
    limits = Limits.check({name: form[name] for name in Limits.declared() if form[name]})
    target = limits.target
    if not form["target"]:
        scores = benchmark(definition, seeds=seeds, progress=lambda *_: job.progress(0, 1))
        slack = -SLACK if metric == "score" else SLACK
        target = float(f"{scores[metric].mean() * (1 + slack):.3g}")
    search = ReservoirSearch(definition, target=target, metric=metric, vary=vary, seeds=seeds)

    def results(result: WormResult) -> Results:
        png = ui.picture(partial(plot_worm, result, error_name=search.error_name))
        return Results(png, to_toml(search.definition_at(result.best)) if result.found else None)

    def on_evaluation(result: WormResult) -> None:
        job.progress(result.n_evaluations, limits.budget)
        job.preview(partial(results, result))

    result = search.run(method=form["method"], budget=limits.budget, on_evaluation=on_evaluation)
    job.show(results(result))
    return f"Finished: {AIMS[metric]} {target:g} was {'met' if result.found else 'not met'}."


@solara.component
def Worm(setting: Setting, shown: bool) -> None:
    job = use_job()
    form, edit = ui.use_form(
        reservoir="swarm",
        second="",
        method=METHODS[0],
        budget=str(Limits().budget),
        seeds="2",
        **FIRST_AIMS["swarm"],
    )
    definition = setting.definition if form["reservoir"] == "swarm" else paper_example()
    definition = definition.for_task(read_task(form["task"]))
    numbers = [name for name, d in definition.declared.items() if d.type in (int, float)]
    numbers = [name for name in numbers if name not in definition.unused]
    size = next(name for name in numbers if name in SIZE_NAMES)
    others = [NOTHING, *(name for name in numbers if name != size)]
    others = ["connectivity"] if "connectivity" in others else others  # as in the paper
    usual = SECOND.get(definition.values.get("observe", ""))
    second = next(name for name in (form["second"], usual, others[0]) if name in others)
    results: Results | None = job.status.result

    def edit_search(name: str, text: str) -> None:
        """Each reservoir comes with an aim that suits it."""
        for key, value in (FIRST_AIMS[text] if name == "reservoir" else {}).items():
            edit(key, value)
        edit(name, text)

    def start() -> None:
        vary = [name for name in (size, second) if name != NOTHING]
        job.start("Searching…", partial(run, job, definition, vary, setting.seed, form))

    reservoirs = {"swarm": setting.definition.name, "esn": "the paper's ESN"}
    about_target = f"If empty: within {SLACK:.0%} of what the reservoir reaches as it is set now."
    solara.Text(EXPLANATION, classes=["rc-explanation"])
    with solara.Div(classes=["rc-toolbar"]):
        fields = [
            ui.choice("reservoir", "Search", form["reservoir"], reservoirs),
            ui.choice("second", f"over {size} and", second, others),
            ui.choice("metric", "for", form["metric"], AIMS),
            ui.Field("target", "target", form["target"], about_target, placeholder="as now"),
            ui.choice("method", "Method", form["method"], METHODS),
        ]
        ui.Fields(fields, edit_search)
    with solara.Div(classes=["rc-toolbar"]):
        budget = ui.Field(
            "budget", "Budget", form["budget"], Limits.declared()["budget"].description
        )
        ui.Fields([*scoring_fields(str(definition.task), form["seeds"]), budget], edit)
        ui.Button("Start search", start, "primary")
        ui.Progress(job, job.status)
        ui.Download("Download winner", "winner.toml", results.toml if results else None)
    ui.Message(job.status.error)
    ui.Picture(results.png if results else None, "Start a search, and watch the worm crawl.")
