"""The diagnose view: what a swarm can do, whatever the task."""

from collections.abc import Mapping
from functools import partial

import solara

from mesa_rc.dashboard import widgets as ui
from mesa_rc.dashboard.forms import Explanation, read_seeds, seeds_field, span, use_form
from mesa_rc.dashboard.jobs import Job, use_job
from mesa_rc.dashboard.results import Outcome, Results, View, command, seed_options
from mesa_rc.dashboard.setting import Origin, number
from mesa_rc.evaluation.diagnosis import diagnose
from mesa_rc.plots.diagnostics import mean_and_margin, plot_diagnosis

EXPLANATION = (
    "Drive the swarm with random inputs, and measure what it can do. Memory capacity counts the "
    "past inputs that a readout can recall, and processing capacity adds their nonlinear "
    "functions, by degree. The kernel rank counts the states that different inputs lead to, and "
    "should be high; the generalisation rank counts those that are left after a few common inputs, "
    "and should be lower. A useful swarm also settles after a step, and forgets how it started."
)
#: The heading and the digits of each figure in the table.
COLUMNS = {
    "memory_capacity": ("Memory", 2),
    "processing_capacity": ("Processing", 2),
    "kernel_rank": ("Kernel rank", 0),
    "generalisation_rank": ("Generalisation rank", 0),
}


def run(job: Job[Outcome], origin: Origin, form: Mapping[str, str]) -> Outcome:
    definition, seeds = origin.definition, read_seeds(origin.seed, form["seeds"])
    n_rows = number("Rows", form["rows"], int, 400, 100_000)
    found = diagnose(
        definition, rng=origin.seed, seeds=len(seeds), n_rows=n_rows, progress=job.progress
    )
    cells = {
        heading: mean_and_margin(found.intervals.loc[name], digits)
        for name, (heading, digits) in COLUMNS.items()
    }
    return Outcome(
        f"Memory capacity {cells['Memory']}; processing capacity {cells['Processing']}, "
        f"of at most {found.capacity.n_features}.",
        partial(plot_diagnosis, found, origin.name),
        {"Seeds": span(seeds), "Rows": str(n_rows)} | cells,
        command=command("diagnose", definition, f"{seed_options(seeds)} --rows {n_rows}"),
    )


@solara.component
def Diagnose(view: View) -> None:
    job, origin = use_job(view.job), view.setting.origin
    form, edit = use_form(view.edit, rows="8000", seeds="1")

    def start() -> None:
        job.start("Measuring…", origin, partial(run, job, origin, form))

    Explanation(EXPLANATION)
    rows = ui.FormField("rows", "Rows", form["rows"], "Inputs; a quarter are held out.")
    ui.RunBar(job, [rows, seeds_field(form["seeds"])], edit, "Run diagnosis", start)
    Results(view, job.status, "Run the diagnosis to see the swarm's memory.")
