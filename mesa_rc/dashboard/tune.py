"""The tune view: the best parameters for a task."""

from collections.abc import Mapping
from functools import partial

import solara

from mesa_rc.dashboard import widgets as ui
from mesa_rc.dashboard.jobs import Job, use_job
from mesa_rc.dashboard.scoring import Adopt, Explanation, Outcome, Result, on_task, task_field
from mesa_rc.dashboard.setting import Setting, numeric
from mesa_rc.plots.tuning import plot_tuning
from mesa_rc.reservoirs.definition import Definition
from mesa_rc.search.space import describe
from mesa_rc.search.tuning.tune import tune
from mesa_rc.search.tuning.tuner import MOST_TRIALS

EXPLANATION = (
    "Search for the parameters that score best, and check the winner on ten fresh seeds. Those "
    "that you have set in the sidebar stay as they are, and so do sizes and noise."
)
ALL = "all not set"


def run(
    job: Job[Outcome], definition: Definition, vary: str, seed: int, form: Mapping[str, str]
) -> None:
    budget = ui.number("Trials", form["trials"], int, 1, MOST_TRIALS)
    names = None if vary == ALL else [vary]
    result = tune(definition, budget=budget, rng=seed, vary=names, progress=job.progress)
    best, seeds = result.best, range(seed, seed + len(result.scores))
    point = describe({name: best.settings[name] for name in result.ranges})
    text = f"{best.name} on {best.task} scores {result.score:.3f} on fresh seeds, with {point}."
    png = ui.picture(partial(plot_tuning, result))
    job.show(Outcome(text, png, result.trials.to_csv(index=False), best, seeds))


@solara.component
def Tune(setting: Setting, adopt: Adopt) -> None:
    job: Job[Outcome] = use_job()
    form, edit = ui.use_form(task="", vary=ALL, trials="100")
    definition = on_task(setting.definition, form["task"])
    names = [ALL, *numeric(definition)]
    vary = form["vary"] if form["vary"] in names else ALL

    def start() -> None:
        job.start("Tuning…", partial(run, job, definition, vary, setting.seed, form))

    Explanation(EXPLANATION, definition)
    fields = [
        task_field(setting.definition, definition),
        ui.choice("vary", "Vary", vary, names),
        ui.FormField("trials", "Trials", form["trials"], "How many settings to try."),
    ]
    ui.RunBar(job, fields, edit, "Start tuning", start)
    Result(job.status.result, "Choose a task, and start tuning.", adopt, tall=True)
