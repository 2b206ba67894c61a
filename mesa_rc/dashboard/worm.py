"""The worm view: a search for the smallest reservoir that meets a target, drawn as it crawls."""

from dataclasses import replace
from functools import partial

import solara
from matplotlib.figure import Figure

from mesa_rc.dashboard import widgets as ui
from mesa_rc.dashboard.forms import NOTHING, Explanation, Form, task_field
from mesa_rc.dashboard.results import Outcome, Results, View, seed_options
from mesa_rc.dashboard.setting import Origin, label, number, numeric, on_task
from mesa_rc.labels import span
from mesa_rc.plots.figures import literal
from mesa_rc.plots.worm import plot_worm
from mesa_rc.reservoirs.definition import Definition
from mesa_rc.search.ranges import dimension_of
from mesa_rc.search.space import SIZE_NAMES, Dimension, describe
from mesa_rc.search.worm.reservoir import PAPER_TARGET, ReservoirSearch, paper_example
from mesa_rc.search.worm.result import WormResult
from mesa_rc.search.worm.search import MAX_BUDGET, METHODS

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


def from_present(definition: Definition, name: str) -> Dimension:
    """A parameter's usual range, widened to its present value, at which the worm starts."""
    usual, now = dimension_of(definition, name), definition.values[name]
    low, high = min(usual.low, now), max(usual.high, now)
    return replace(usual, low=low, high=high, start=now, log=usual.log and low > 0)


def plan(
    definition: Definition, names: list[str], seeds: range, metric: str, target: str
) -> ReservoirSearch:
    """With no target, aim just short of the present setting, so that it is a winner at least."""
    search = partial(ReservoirSearch, definition, metric=metric, seeds=seeds)
    if target:
        highest = 1 if metric == "score" else None
        return search(target=number("Target", target, float, 0, highest), vary=names)
    vary = [from_present(definition, name) for name in names]
    probe, start = search(target=1, vary=vary), {name: definition.values[name] for name in names}
    worst = probe.convert(max(probe.error(start, seeds), probe.confirm(start)))
    slack = -SLACK if metric == "score" else SLACK
    return search(target=float(f"{worst * (1 + slack):.3g}"), vary=vary)


def report(search: ReservoirSearch, result: WormResult) -> str:
    """Say how the search stands. A winner counts only once fresh seeds have confirmed it."""
    count, winner = result.n_evaluations, result.winner
    state = {
        "running": f"After {count} evaluation{'s' * (count != 1)}.",
        "budget": f"The budget of {count} ran out.",
    }.get(result.status, "Finished.")
    aim, point = f"{AIMS[search.metric]} {search.target:g}", describe(result.best)
    reached = f"{point}, which gives {search.convert(winner.worst_error):.3g}"
    if not result.found:
        return f"{state} No point meets the target ({aim}). The closest is {reached}."
    if winner.confirmed_error is None:
        return f"{state} Unconfirmed: {reached}, but has not been tried on fresh seeds."
    fresh = search.convert(winner.confirmed_error)
    return f"{state} The target ({aim}) is met by {point}, with {fresh:#.3g} on fresh seeds."


def plot(search: ReservoirSearch, result: WormResult) -> Figure:
    figure, definition = plot_worm(result, error_name=search.error_name), search.definition
    title = f"{label(definition, result.space.names)} on {definition.task}"
    figure.suptitle(literal(title), fontsize=10, wrap=True)
    return figure


def run(names: list[str], form: Form) -> Outcome:
    definition, seeds, job = form.origin.definition, form.seeds, form.job
    budget = number("Budget", form["budget"], int, 1, MAX_BUDGET)
    search = plan(definition, names, seeds, form["metric"], form["target"])
    fresh = range(search.fresh_seeds[0], search.fresh_seeds[-1] + 1)

    def outcome(result: WormResult) -> Outcome:
        confirmed = result.found and result.winner.confirmed_error is not None
        winner = search.definition_at(result.best) if confirmed else None
        return Outcome(
            f"{form.origin.name} on {definition.task}. {report(search, result)}",
            partial(plot, search, result),
            {"Task": str(definition.task), "Seeds": span(seeds)}
            | {"Target": f"{AIMS[search.metric]} {search.target:g}"}
            | {"Winner": describe(result.best) if confirmed else "none"},
            winner=winner,
            options=seed_options(fresh),
        )

    def on_evaluation(result: WormResult) -> None:
        job.progress(result.n_evaluations, budget)
        job.preview(partial(outcome, result))

    return outcome(search.run(method=form["method"], budget=budget, on_evaluation=on_evaluation))


@solara.component
def Worm(view: View) -> None:
    first = {"reservoir": "swarm", "second": "", "method": METHODS[0], **FIRST_AIMS["swarm"]}
    form = Form(view, budget="60", seeds="2", **first)
    task = form.task_field
    if form["reservoir"] == "esn":  # it has a task of its own, apart from the sidebar's swarm
        form.origin = Origin(on_task(paper_example(), form["task"]), view.setting.seed)
        task = task_field(paper_example(), form.origin.definition, "task")
    definition = form.origin.definition
    numbers = numeric(definition)
    size = next(name for name in numbers if name in SIZE_NAMES)
    others = [NOTHING, *(name for name in numbers if name != size)]
    others = ["connectivity"] if "connectivity" in others else others  # as in the paper
    usual = SECOND.get(definition.values.get("observe", ""))
    second = next(name for name in (form["second"], usual, others[0]) if name in others)

    def edit_search(name: str, text: str) -> None:
        """Each reservoir comes with an aim that suits it."""
        for key, value in (FIRST_AIMS[text] if name == "reservoir" else {}).items():
            form.edit(key, value)
        form.edit(name, text)

    reservoirs = {"swarm": view.setting.origin.name, "esn": "the paper's ESN"}
    about_target = f"If empty: within {SLACK:.0%} of what the reservoir reaches as it is set now."
    Explanation(EXPLANATION, definition, nrmse=form["metric"] == "nrmse")
    with solara.Div(classes=["rc-toolbar"]):
        fields = [
            ui.choice("reservoir", "Search", form["reservoir"], reservoirs),
            ui.choice("second", f"over {size} and", second, others),
            ui.choice("metric", "for", form["metric"], AIMS),
            form.box("target", about_target, placeholder="as now"),
        ]
        ui.Fields(fields, edit_search)
    budget = form.box("budget", "The most points to evaluate.")
    method = ui.choice("method", "Method", form["method"], METHODS)
    fields = [task, form.seeds_field, budget, method]
    vary = [name for name in (size, second) if name != NOTHING]
    form.RunBar(fields, "Start search", "Searching…", partial(run, vary))
    Results(view, form.job.status, "Start a search, and watch the worm crawl.")
