"""The diagnose view: what a swarm can do, whatever the task."""

from functools import partial

import solara

from mesa_rc.dashboard import widgets as ui
from mesa_rc.dashboard.forms import Explanation, use_form
from mesa_rc.dashboard.jobs import Job, use_job
from mesa_rc.dashboard.repeating import command
from mesa_rc.dashboard.results import Outcome, Results, View
from mesa_rc.dashboard.setting import Origin, number
from mesa_rc.evaluation.diagnosis import diagnose
from mesa_rc.plots.diagnostics import plot_diagnosis

EXPLANATION = (
    "Drive the swarm with random inputs, and measure what it can do. Memory capacity counts the "
    "past inputs that a readout can recall, and processing capacity adds their nonlinear "
    "functions, by degree. A useful swarm also settles after a step, and forgets how it started "
    "(the echo state)."
)


def run(job: Job[Outcome], origin: Origin, rows: str) -> Outcome:
    definition, n_rows = origin.definition, number("Rows", rows, int, 400, 100_000)
    found = diagnose(definition, rng=origin.seed, n_rows=n_rows, progress=job.progress)
    memory, total = f"{found.capacity.memory:.2f}", f"{found.capacity.total:.2f}"
    return Outcome(
        f"Memory capacity {memory}; processing capacity {total}, "
        f"of at most {found.capacity.n_features}.",
        partial(plot_diagnosis, found, f"{origin.name}, seed {origin.seed}"),
        {"Seed": str(origin.seed), "Rows": str(n_rows), "Memory": memory, "Processing": total},
        command=command("diagnose", definition, f"--seed {origin.seed} --rows {n_rows}"),
    )


@solara.component
def Diagnose(view: View) -> None:
    job, origin = use_job(view.job), view.setting.origin
    form, edit = use_form(view.edit, rows="8000")

    def start() -> None:
        job.start("Measuring…", origin, partial(run, job, origin, form["rows"]))

    Explanation(EXPLANATION)
    rows = ui.FormField("rows", "Rows", form["rows"], "Inputs; a quarter are held out.")
    ui.RunBar(job, [rows], edit, "Run diagnosis", start)
    Results(view, job.status, "Run the diagnosis to see the swarm's memory.")
