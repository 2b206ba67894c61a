"""The diagnose view: what a swarm can do, whatever the task."""

from functools import partial

import solara

from mesa_rc.dashboard.forms import Explanation, Form
from mesa_rc.dashboard.results import Outcome, Results, View, command, seed_options
from mesa_rc.dashboard.setting import number
from mesa_rc.evaluation.diagnosis import diagnose
from mesa_rc.labels import span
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


def run(form: Form) -> Outcome:
    definition, seeds = form.origin.definition, form.seeds
    n_rows = number("Rows", form["rows"], int, 400, 100_000)
    found = diagnose(
        definition, rng=seeds[0], seeds=len(seeds), n_rows=n_rows, progress=form.job.progress
    )
    cells = {
        heading: mean_and_margin(found.intervals.loc[name], digits)
        for name, (heading, digits) in COLUMNS.items()
    }
    return Outcome(
        f"Memory capacity {cells['Memory']}; processing capacity {cells['Processing']}, "
        f"of at most {found.capacity.n_features}.",
        partial(plot_diagnosis, found, form.origin.name),
        {"Seeds": span(seeds), "Rows": str(n_rows)} | cells,
        command=command("diagnose", definition, f"{seed_options(seeds)} --rows {n_rows}"),
    )


@solara.component
def Diagnose(view: View) -> None:
    form = Form(view, rows="8000", seeds="1")
    Explanation(EXPLANATION)
    rows = form.box("rows", "Inputs; a quarter are held out.")
    form.RunBar([rows, form.seeds_field], "Run diagnosis", "Measuring…", run)
    Results(view, form.job.status, "Run the diagnosis to see the swarm's memory.")
