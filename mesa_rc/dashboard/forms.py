"""What the views that score a swarm share: a task, seeds, an explanation, and a button to run."""

from collections.abc import Callable
from functools import partial

import solara

from mesa_rc import tasks
from mesa_rc.dashboard import widgets as ui
from mesa_rc.dashboard import words
from mesa_rc.dashboard.jobs import use_job
from mesa_rc.dashboard.results import Outcome, View
from mesa_rc.dashboard.setting import SCORE_ON, number
from mesa_rc.reservoirs.definition import Definition

NOTHING = "nothing"  # in place of a second parameter
MOST_SEEDS = 1000


class Form(dict[str, str]):
    """The texts of a view's own fields, by name. They are checked when its work starts.

    Make it at the top of the view, which then renders as its job goes. The task is not among the
    texts: it is part of the setting, so that all views score on the same.
    """

    def __init__(self, view: View, **defaults: str) -> None:
        self.view, self.job, self.origin = view, use_job(view.job), view.setting.origin
        texts, self._set_texts = solara.use_state(defaults)
        super().__init__(texts)

    def edit(self, name: str, text: str) -> None:
        if name == SCORE_ON:
            self.view.edit(name, text)
        else:
            self._set_texts(lambda old: old | {name: text})

    def box(self, name: str, help: str, placeholder: str = "") -> ui.FormField:
        return ui.FormField(name, name.title(), self[name], help, placeholder=placeholder)

    @property
    def task_field(self) -> ui.FormField:
        return task_field(self.view.setting.definition, self.origin.definition)

    @property
    def seeds_field(self) -> ui.FormField:
        return self.box("seeds", "Number of seeds, counted up from the sidebar's.")

    @property
    def seeds(self) -> range:
        first = self.origin.seed
        return range(first, first + number("Seeds", self["seeds"], int, 1, MOST_SEEDS))

    def RunBar(
        self, fields: list[ui.FormField], label: str, doing: str, work: Callable[["Form"], Outcome]
    ) -> None:
        """Show fields, the button that starts `work` on this form, and how that goes."""
        start = partial(self.job.start, doing, self.origin, partial(work, self))
        with solara.Div(classes=["rc-toolbar"]):
            ui.Fields(fields, self.edit)
            ui.Button(label, start, "primary")
            ui.Progress(self.job, self.job.status)
        ui.Message(self.job.status.error)


def task_field(definition: Definition, chosen: Definition, name: str = SCORE_ON) -> ui.FormField:
    """Offer the definition's own task, which may be a user's, and those that have a name."""
    return ui.choice(name, "Score on", str(chosen.task), [str(definition.task), *tasks.TASKS])


def Explanation(text: str, definition: Definition | None = None, nrmse: bool = False) -> None:
    """Say what a view does and, for a definition, what its task and score are."""
    with solara.Div(classes=["rc-explanation"]):
        solara.Text(text)
        if definition:
            task = f"On {definition.task}, readouts have to {words.aim(str(definition.task))}."
            capacity = words.CAPACITY * (definition.task in ("memory", "long_memory"))
            solara.Text(
                f" {task} {words.SCORE} {capacity} {words.NRMSE * nrmse}", classes=["rc-aside"]
            )
