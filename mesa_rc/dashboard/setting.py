"""The setting that all views share, and its form in the page's address."""

import functools
import math
from collections.abc import Container, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Self

from mesa_rc import tasks
from mesa_rc.checks import unknown
from mesa_rc.labels import with_settings
from mesa_rc.parameters import Declaration
from mesa_rc.reservoirs.definition import Definition, define
from mesa_rc.reservoirs.registry import RESERVOIRS, is_built_in, is_swarm, reservoir_class
from mesa_rc.reservoirs.swarm import SwarmKind
from mesa_rc.tasks.catalogue import named_task

#: A newcomer sees the score of this pair fall when they go from 20 birds to 3.
FIRST_SWARM, FIRST_TASK = "boids", "stm2"
#: The subtasks that the live view can show: all whose input comes from one source.
LIVE_TASKS = [name for name in tasks.FAMILIES if name != "switch"]
PARAMETER = "set."  # before a parameter's name, which may well be "view" or "swarm"
SCORE_ON = "score_on"
#: The other fields of a setting, in the order in which an address applies them.
FIELDS = ("swarm", "task", "target", "seed", SCORE_ON)

type Swarms = Mapping[str, Definition]


def swarms(own: Definition | None = None) -> Swarms:
    """What the browser may choose from. It only ever names one of these, and never a file."""
    known = {name: define(name) for name in RESERVOIRS if is_swarm(reservoir_class(name))}
    return known | ({listed_name(own): own} if own else {})


def listed_name(definition: Definition) -> str:
    """What the page calls a swarm. A user's never passes for a built-in one of the same name."""
    namesake = definition.name in RESERVOIRS and not is_built_in(definition.kind)
    return f"your {definition.name}" if namesake else definition.name


def on_task(definition: Definition, name: str) -> Definition:
    """Apply the choice of a task. Only by name: text from a browser must never name a file."""
    return definition.for_task(named_task(name) if name in tasks.TASKS else None)


def number[T: (int, float)](
    label: str, text: str, kind: type[T], low: float | None = None, high: float | None = None
) -> T:
    """Read a box. A refusal calls it by its label in the page, and gives its range."""
    with suppress(ValueError, OverflowError):
        value = kind(text)
        too_low, too_high = low is not None and value < low, high is not None and value > high
        if math.isfinite(value) and not (too_low or too_high):
            return value
    valid = Declaration(kind, None, "", low, high, None, ()).valid
    raise ValueError(f"{label} must be {valid}, not {repr(text) if text else 'empty'}")


@functools.cache
def count_targets(subtask: str) -> int:
    return int(tasks.trials(subtask, 0)[0].targets[subtask][0].size)


@dataclass(frozen=True)
class Origin:
    """The setting that a result was made with: a definition with its task, and the first seed."""

    definition: Definition
    seed: int

    @property
    def name(self) -> str:
        return listed_name(self.definition)

    def difference(self, sidebar: Self) -> str:
        """Say in a sentence what the sidebar holds instead; nothing, if it holds the same."""
        then, now = self.definition, sidebar.definition
        if self.name != sidebar.name:
            return f"This result is of {self.name}. The sidebar differs: it has {sidebar.name}."
        if then.kind != now.kind:
            return f"This result is of {self.name}. The sidebar differs: its file has been edited."
        before, after = _shown_values(then), _shown_values(now)
        changes = [f"{k}={after[k]} (was {before[k]})" for k in after if after[k] != before[k]]
        changes += [f"seed {sidebar.seed} (was {self.seed})"] * (sidebar.seed != self.seed)
        return f"The sidebar differs from this result: {', '.join(changes)}." if changes else ""


def _shown_values(definition: Definition) -> dict[str, object]:
    return (
        definition.values
        | dict.fromkeys(definition.set_by_task, "by task")
        | {**definition.settings}
    )


@dataclass(frozen=True)
class Setting:
    """A swarm with its parameters, a seed, and the tasks that the views put to it.

    `task` is the subtask of the live view. Where that has several targets, the view shows number
    `target`, counted from 1. The other views use the task `score_on`, or else the swarm's own.
    """

    definition: Definition
    task: str
    seed: int
    target: int = 1
    score_on: str = ""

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

    @property
    def origin(self) -> Origin:
        """What a run that starts now is made with."""
        return Origin(on_task(self.definition, self.score_on), self.seed)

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
                return replace(self.of(known[text], self.seed), score_on=self.score_on)
            case "task":
                return self.on(text)
            case "score_on" if text in ("", str(old.task)):
                return replace(self, score_on="")
            case "score_on" if text not in tasks.TASKS:
                raise unknown("task", text, tasks.TASKS)
            case "score_on":
                return replace(self, score_on=text)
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
        fields = {"swarm": listed_name(self.definition), "task": self.task, "seed": self.seed}
        fields |= {"target": self.target} if count_targets(self.task) > 1 else {}
        fields |= {SCORE_ON: self.score_on} if self.score_on else {}
        fields |= {PARAMETER + name: value for name, value in self.definition.settings.items()}
        return {name: str(value) for name, value in fields.items()}

    def restored(self, query: Mapping[str, str], known: Swarms) -> tuple[Self, list[str]]:
        """Apply as much of a `query` as is valid, and say why each of the rest is not."""
        setting, refusals = self, []
        given = {k.removeprefix(PARAMETER): v for k, v in query.items() if k.startswith(PARAMETER)}
        for name in FIELDS:
            try:
                setting = setting.edited(name, query[name], known) if name in query else setting
            except ValueError as error:
                refusals.append(str(error))
        for name in query:
            if name in setting.definition.declared and name not in FIELDS:
                refusals.append(f"{name} is a parameter, so write {PARAMETER}{name}")
            elif name not in FIELDS and not name.startswith(PARAMETER):
                refusals.append(str(unknown("field", name, [*FIELDS, "view", f"{PARAMETER}NAME"])))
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
        return setting, refusals

    def adopted(self, winner: Definition, known: Swarms) -> tuple[Self, list[str]]:
        """Take a search's winner with its task, in the live view too if that can show it."""
        query = {PARAMETER + name: str(value) for name, value in winner.settings.items()}
        query |= {"swarm": listed_name(winner), SCORE_ON: str(winner.task)}
        if winner.task in LIVE_TASKS and winner.task != self.task:
            query["task"] = str(winner.task)
        return self.restored(query, known)


def in_use(definition: Definition) -> dict[str, Declaration]:
    """Its parameters, without those of the other observations."""
    unused = definition.unused
    return {name: declared for name, declared in definition.declared.items() if name not in unused}


def numeric(definition: Definition) -> list[str]:
    return [name for name, declared in in_use(definition).items() if declared.type in (int, float)]


def label(definition: Definition, varied: Container[str] = (), name: str = "") -> str:
    """Its name, and the settings that are not `varied`."""
    return with_settings(name or listed_name(definition), definition.settings, varied)
