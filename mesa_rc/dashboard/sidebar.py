"""The sidebar, which edits the setting."""

from collections.abc import Callable
from dataclasses import replace

import solara

from mesa_rc.dashboard import words
from mesa_rc.dashboard.setting import (
    LIVE_TASKS,
    PARAMETER,
    Setting,
    Swarms,
    count_targets,
    in_use,
    listed_name,
)
from mesa_rc.dashboard.widgets import Button, Fields, FormField, OnEdit, choice, declared_field
from mesa_rc.reservoirs.definition import Definition

#: What every swarm has, and so stands below its own parameters.
LAST = ("width", "height", "depth", "heading_noise", "interact", "compiled")


def parameter_fields(definition: Definition) -> list[FormField]:
    """Make a control for each parameter of the swarm, and of the chosen observation."""
    by_task, values, fields = definition.set_by_task, definition.values, []
    for name, declared in in_use(definition).items():
        changed = name in definition.settings
        empty = name in by_task and not changed
        field = declared_field(name, declared, "" if empty else values[name])
        placeholder = "by task" if empty else ""
        fields.append(
            replace(field, name=PARAMETER + name, changed=changed, placeholder=placeholder)
        )
    return sorted((f for f in fields if f.label != "observe"), key=lambda f: f.label in LAST)


def main_fields(setting: Setting, known: Swarms, with_task: bool) -> list[FormField]:
    definition = setting.definition
    seen = seen if isinstance(seen := definition.values["observe"], str) else "your own"
    observations = [*definition.declared["observe"].choices, seen]
    task = [choice("task", "Task", setting.task, LIVE_TASKS)]
    if (count := count_targets(setting.task)) > 1:
        about = f"Which of its {count} targets to show; in a memory task, the delay."
        task.append(FormField("target", "Target", setting.target, about))
    about_seen = words.OBSERVATIONS.get(seen, "What the readout sees of the agents.")
    return [
        choice("swarm", "Swarm", listed_name(definition), [*known], words.about_swarm(definition)),
        choice(PARAMETER + "observe", "Observation", seen, observations, about_seen),
        *(task if with_task else []),
        FormField("seed", "Seed", setting.seed),
    ]


@solara.component
def Sidebar(
    setting: Setting,
    known: Swarms,
    edit: OnEdit,
    use_defaults: Callable[[], None],
    with_task: bool,
) -> None:
    definition = setting.definition
    with solara.Div(classes=["rc-sidebar"]):
        Fields(main_fields(setting, known, with_task), edit)
        with solara.Div(classes=["rc-heading"]):
            solara.Text("Parameters")
            Button("Defaults", use_defaults, "small", disabled=not definition.settings)
        with solara.Div(classes=["rc-parameters"]):
            Fields(parameter_fields(definition), edit)
        solara.Text("Point at a parameter to read what it does.", classes=["rc-hint"])
