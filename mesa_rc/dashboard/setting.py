"""The setting that all views share, and its form in the page's address."""

import functools
from collections.abc import Container, Mapping
from dataclasses import dataclass, replace
from typing import Self

from mesa_rc import tasks
from mesa_rc.checks import unknown
from mesa_rc.dashboard.widgets import number
from mesa_rc.labels import with_settings
from mesa_rc.parameters import Declaration
from mesa_rc.reservoirs.definition import Definition, define
from mesa_rc.reservoirs.registry import RESERVOIRS, is_swarm, reservoir_class
from mesa_rc.reservoirs.swarm import SwarmKind

#: The score of this pair rises plainly with the number of birds.
FIRST_SWARM, FIRST_TASK = "boids", "stm2"
#: The subtasks that the live view can show: all whose input comes from one source.
LIVE_TASKS = [name for name in tasks.FAMILIES if name != "switch"]
PARAMETER = "set."  # before a parameter's name, which may well be "view" or "swarm"

type Swarms = Mapping[str, Definition]


def swarms(own: Definition | None = None) -> Swarms:
    """What the browser may choose from. It only ever names one of these, and never a file."""
    known = {name: define(name) for name in RESERVOIRS if is_swarm(reservoir_class(name))}
    return known | ({own.name: own} if own else {})


@functools.cache
def count_targets(subtask: str) -> int:
    return int(tasks.trials(subtask, 0)[0].targets[subtask][0].size)


@dataclass(frozen=True)
class Setting:
    """A swarm with its parameters, a seed, and the subtask of the live view.

    Where the subtask has several targets, the view shows number `target`, counted from 1.
    """

    definition: Definition
    task: str
    seed: int
    target: int = 1

    def __post_init__(self) -> None:
        if not isinstance(self.definition.kind, SwarmKind):
            raise unknown("swarm", self.definition.name, swarms())
        if self.task not in LIVE_TASKS:
            raise unknown("subtask", self.task, LIVE_TASKS)

    @classmethod
    def of(cls, definition: Definition, seed: int = 0) -> Self:
        """Start on a subtask of the definition's own task."""
        own = [name for name in tasks.subtasks(definition.task) if name in LIVE_TASKS]
        task = FIRST_TASK if FIRST_TASK in own or not own else own[0]
        return cls(definition, task, seed).on(task)

    def on(self, task: str) -> Self:
        """Change the subtask. Of 100 delays, the tenth says more than the first."""
        return replace(replace(self, task=task), target=count_targets(task) // 10 or 1)

    def edited(self, name: str, text: str, known: Swarms) -> Self:
        """Apply the text of a field. An empty parameter goes back to its default."""
        old = self.definition
        match name:
            case "swarm" if text not in known:
                raise unknown("swarm", text, known)
            case "swarm" if known[text].task == old.task:
                return replace(self, definition=known[text])
            case "swarm":
                return self.of(known[text], self.seed)
            case "task":
                return self.on(text)
            case "target":
                target = number("Target", text, int, 1, count_targets(self.task))
                return replace(self, target=target)
            case "seed":
                return replace(self, seed=number("Seed", text, int, 0, 2**32 - 1))
        return self.with_parameters({name.removeprefix(PARAMETER): text}, old.settings)

    def with_parameters(self, given: Mapping[str, object], kept: Mapping[str, object]) -> Self:
        definition = self.definition
        if definition.original is None:  # an edited model has no defaults to go back to
            definition = replace(definition, settings={})
        values = {name: value for name, value in {**kept, **given}.items() if value != ""}
        return replace(self, definition=definition.updated(**values))

    @property
    def query(self) -> dict[str, str]:
        """The text of each field, for the address."""
        fields = {"swarm": self.definition.name, "task": self.task, "seed": self.seed}
        fields |= {"target": self.target} if count_targets(self.task) > 1 else {}
        fields |= {PARAMETER + name: value for name, value in self.definition.settings.items()}
        return {name: str(value) for name, value in fields.items()}

    def restored(self, query: Mapping[str, str], known: Swarms) -> tuple[Self, str]:
        """Apply as much of a `query` as is valid, and say what is not."""
        setting, refusals = self, []
        given = {k.removeprefix(PARAMETER): v for k, v in query.items() if k.startswith(PARAMETER)}
        for name in ("swarm", "task", "target", "seed"):
            try:
                setting = setting.edited(name, query[name], known) if name in query else setting
            except ValueError as error:
                refusals.append(str(error))
        kept = {} if "swarm" in query else setting.definition.settings
        try:
            setting = setting.with_parameters(given, kept)  # some are valid only together
        except ValueError:
            setting = setting.with_parameters({}, kept)
            for name, text in given.items():
                try:
                    setting = setting.edited(PARAMETER + name, text, known)
                except ValueError as error:
                    refusals.append(str(error))
        return setting, f"Not applied: {'; '.join(refusals)}" if refusals else ""

    def adopted(self, winner: Definition, known: Swarms) -> tuple[Self, str]:
        """Take a search's winner, and also its task if the live view can show that."""
        query = {PARAMETER + name: str(value) for name, value in winner.settings.items()}
        if winner.task in LIVE_TASKS and winner.task != self.task:
            query["task"] = str(winner.task)
        return self.restored(query | {"swarm": winner.name}, known)


def in_use(definition: Definition) -> dict[str, Declaration]:
    """Its parameters, without those of the other observations."""
    unused = definition.unused
    return {name: declared for name, declared in definition.declared.items() if name not in unused}


def numeric(definition: Definition) -> list[str]:
    return [name for name, declared in in_use(definition).items() if declared.type in (int, float)]


def label(definition: Definition, varied: Container[str] = ()) -> str:
    """Its name, and the settings that are not `varied`."""
    return with_settings(definition.name, definition.settings, varied)
