"""The diagnose view: what a swarm can do, whatever the task."""

from functools import partial

import solara

from mesa_rc.dashboard import widgets as ui
from mesa_rc.dashboard.jobs import Job, use_job
from mesa_rc.dashboard.scoring import Explanation, Outcome, Result, command
from mesa_rc.dashboard.setting import Setting, label
from mesa_rc.evaluation.diagnosis import diagnose
from mesa_rc.plots.diagnostics import plot_diagnosis

EXPLANATION = (
    "Drive the swarm with random inputs, and measure what it can do. Memory capacity counts the "
    "past inputs that a readout can recall, and processing capacity adds their nonlinear "
    "functions, by degree. A useful swarm also settles after a step, and forgets how it started "
    "(the echo state)."
)


def run(job: Job[tuple[Outcome, str]], setting: Setting, rows: str) -> None:
    definition, n_rows = setting.definition, ui.number("Rows", rows, int, 400, 100_000)
    found = diagnose(definition, rng=setting.seed, n_rows=n_rows, progress=job.progress)
    text = (
        f"Memory capacity {found.capacity.memory:.2f}; processing capacity "
        f"{found.capacity.total:.2f}, of at most {found.capacity.n_features}."
    )
    png = ui.picture(partial(plot_diagnosis, found, f"{label(definition)}, seed {setting.seed}"))
    line = command("diagnose", definition, f"--seed {setting.seed} --rows {n_rows}")
    job.show((Outcome(text, png), line))


@solara.component
def Diagnose(setting: Setting) -> None:
    job: Job[tuple[Outcome, str]] = use_job()
    form, edit = ui.use_form(rows="8000")
    outcome, line = job.status.result or (None, "")

    def start() -> None:
        job.start("Measuring…", partial(run, job, setting, form["rows"]))

    Explanation(EXPLANATION)
    rows = ui.FormField("rows", "Rows", form["rows"], "Inputs; a quarter are held out.")
    ui.RunBar(job, [rows], edit, "Run diagnosis", start)
    Result(outcome, "Run the diagnosis to see the swarm's memory.", None, tall=True)
    solara.Text(line, classes=["rc-command"])
