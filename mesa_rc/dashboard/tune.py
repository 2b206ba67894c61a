"""The tune view: the best parameters for a task."""

from functools import partial

import solara

from mesa_rc.dashboard import widgets as ui
from mesa_rc.dashboard.forms import Explanation, Form
from mesa_rc.dashboard.results import Outcome, Results, View, command, seed_options
from mesa_rc.dashboard.setting import number, numeric
from mesa_rc.labels import span
from mesa_rc.plots.tuning import plot_tuning
from mesa_rc.search.space import describe
from mesa_rc.search.tuning.tune import tune
from mesa_rc.search.tuning.tuner import MOST_TRIALS

EXPLANATION = (
    "Search for the parameters that score best, and check the winner on ten fresh seeds. Those "
    "that you have set in the sidebar stay as they are, and so do sizes and noise."
)
ALL = "all not set"


def run(vary: str, form: Form) -> Outcome:
    job, origin = form.job, form.origin
    budget, seed = number("Trials", form["trials"], int, 1, MOST_TRIALS), origin.seed
    names, only = (None, "") if vary == ALL else ([vary], f" --vary {vary}")
    result = tune(origin.definition, budget=budget, rng=seed, vary=names, progress=job.progress)
    best, seeds = result.best, range(seed, seed + len(result.scores))
    point = describe({name: best.settings[name] for name in result.ranges})
    cells = {"Task": str(best.task), "Seeds": span(seeds), "Varied": vary, "Trials": str(budget)}
    found = f"{origin.name} on {best.task} scores {result.score:.3f} on fresh seeds, with {point}."
    return Outcome(
        found,
        partial(plot_tuning, result),
        cells | {"Score": f"{result.score:.3f}"},
        rows=result.trials,
        winner=best,
        options=seed_options(seeds),
        command=command("tune", origin.definition, f"--seed {seed} --budget {budget}{only}"),
        warning=" ".join(result.notes),
    )


@solara.component
def Tune(view: View) -> None:
    form = Form(view, vary=ALL, trials="100")
    names = [ALL, *numeric(form.origin.definition)]
    vary = form["vary"] if form["vary"] in names else ALL
    Explanation(EXPLANATION, form.origin.definition)
    trials = form.box("trials", "How many settings to try.")
    fields = [form.task_field, ui.choice("vary", "Vary", vary, names), trials]
    form.RunBar(fields, "Start tuning", "Tuning…", partial(run, vary))
    Results(view, form.job.status, "Choose a task, and start tuning.")
