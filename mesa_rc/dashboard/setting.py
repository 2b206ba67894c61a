"""The setting that all views share, and the sidebar that edits it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import solara

from mesa_rc import tasks
from mesa_rc.checks import as_seed, unknown
from mesa_rc.dashboard.widgets import Button, Field, Fields, choice, declared_field
from mesa_rc.reservoirs.definition import Definition, define
from mesa_rc.reservoirs.registry import RESERVOIRS, is_swarm, reservoir_class
from mesa_rc.reservoirs.swarm import SwarmKind

FIRST_SWARM, FIRST_TASK = "wave", "stm3"
#: What the live view can show: the subtasks with one output.
LIVE_TASKS = [*tasks.subtasks("suite"), "lorenz"]


def swarms() -> list[str]:
    return [name for name in RESERVOIRS if is_swarm(reservoir_class(name))]


@dataclass(frozen=True)
class Setting:
    """A swarm with its parameters, a seed, and the subtask of the live view."""

    definition: Definition
    task: str
    seed: int

    def __post_init__(self) -> None:
        if not isinstance(self.definition.kind, SwarmKind):
            raise unknown("swarm", self.definition.name, swarms())
        if self.task not in LIVE_TASKS:
            raise unknown("subtask", self.task, LIVE_TASKS)

    @classmethod
    def of(cls, definition: Definition, seed: int = 0) -> Self:
        """Start on a subtask of the definition's own task."""
        own = [name for name in tasks.subtasks(definition.task) if name in LIVE_TASKS]
        return cls(definition, FIRST_TASK if FIRST_TASK in own or not own else own[0], seed)

    def edited(self, name: str, text: str) -> Self:
        """Apply what was typed in a field. An empty parameter goes back to its default."""
        old = self.definition
        match name:
            case "swarm":  # only by name: text from a browser must never name a file to run
                new = self.of(define(reservoir_class(text)), self.seed)
                return replace(new, task=self.task) if new.definition.task == old.task else new
            case "task":
                return replace(self, task=text)
            case "seed":
                return replace(self, seed=as_seed(text))
        others = {key: value for key, value in old.settings.items() if key != name}
        given = {name: text} if text else {}
        return replace(self, definition=replace(old, settings=others).updated(**given))


def label(definition: Definition) -> str:
    return ", ".join([definition.name, *(f"{k}={v}" for k, v in definition.settings.items())])


def parameter_fields(definition: Definition) -> list[Field]:
    """Make a control for each parameter of the swarm, and of the chosen observation."""
    by_task, hidden = definition.set_by_task, {"observe", *definition.unused}
    fields = []
    for name, declared in definition.declared.items():
        changed = name in definition.settings
        if name in by_task and not changed:
            fields.append(declared_field(name, declared, "", placeholder="by task"))
        elif name not in hidden:
            fields.append(declared_field(name, declared, definition.values[name], changed=changed))
    return fields


@solara.component
def Sidebar(
    setting: Setting,
    on_setting: Callable[[Setting], None],
    on_error: Callable[[str], None],
    with_task: bool,
) -> None:
    definition = setting.definition

    def edit(name: str, text: str) -> None:
        try:
            edited = setting.edited(name, text)
        except ValueError as error:
            on_error(f"Not applied: {error}")
        else:
            on_error("")
            on_setting(edited)

    def use_defaults() -> None:
        on_setting(replace(setting, definition=replace(definition, settings={})))
        on_error("")

    observe, seen = definition.declared["observe"], definition.values["observe"]
    seen = seen if isinstance(seen, str) else "your own"
    task = choice("task", "Task", setting.task, LIVE_TASKS, "What the readout is trained to give.")
    first = [
        choice("swarm", "Swarm", definition.name, [*swarms(), definition.name]),
        *([task] if with_task else []),
        Field("seed", "Seed", setting.seed, "Fixes both the signal and the swarm."),
        choice("observe", "Observation", seen, [*observe.choices, seen], observe.description),
    ]
    with solara.Div(classes=["rc-sidebar"]):
        Fields(first, edit)
        with solara.Div(classes=["rc-heading"]):
            solara.Text("Parameters")
            Button("Defaults", use_defaults, "small", disabled=not definition.settings)
        with solara.Div(classes=["rc-parameters"]):
            Fields(parameter_fields(definition), edit)
