"""What the views that score a swarm ask for and explain: a task, and seeds."""

import solara

from mesa_rc import tasks
from mesa_rc.dashboard import widgets as ui
from mesa_rc.dashboard import words
from mesa_rc.dashboard.setting import SCORE_ON, number
from mesa_rc.reservoirs.definition import Definition

NOTHING = "nothing"  # in place of a second parameter
MOST_SEEDS = 1000


def use_form(edit_setting: ui.OnEdit, **defaults: str) -> tuple[dict[str, str], ui.OnEdit]:
    """Keep the texts of a view's own fields, which are checked when its work starts.

    The task is not among them: it is part of the setting, so that all views score on the same.
    """
    form, set_form = solara.use_state(defaults)

    def edit(name: str, text: str) -> None:
        if name == SCORE_ON:
            edit_setting(name, text)
        else:
            set_form(lambda old: old | {name: text})

    return form, edit


def task_field(definition: Definition, chosen: Definition, name: str = SCORE_ON) -> ui.FormField:
    """Offer the definition's own task, which may be a user's, and those that have a name."""
    return ui.choice(name, "Score on", str(chosen.task), [str(definition.task), *tasks.TASKS])


def seeds_field(text: str) -> ui.FormField:
    return ui.FormField("seeds", "Seeds", text, "Number of seeds, counted up from the sidebar's.")


def read_seeds(first: int, text: str) -> range:
    return range(first, first + number("Seeds", text, int, 1, MOST_SEEDS))


def span(seeds: range) -> str:
    return f"{seeds[0]} to {seeds[-1]}" if len(seeds) > 1 else str(seeds[0])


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
