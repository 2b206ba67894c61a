"""The tasks that have a name. A new one is a `Signal`, listed in `SIGNALS`."""

import functools

from mesa_rc.checks import unknown
from mesa_rc.tasks import general, lorenz, suite, switch
from mesa_rc.tasks.task import Task
from mesa_rc.tasks.trial import Signal

SIGNALS = [*suite.SIGNALS, switch.SIGNAL, lorenz.SIGNAL, *general.SIGNALS]


def _subtasks(signals: list[Signal]) -> list[str]:
    return [name for signal in signals for name in signal.subtasks]


#: The family of each subtask.
FAMILIES = {name: signal.family_of(name) for signal in SIGNALS for name in signal.subtasks}
#: The subtasks of each task.
TASKS = {
    "suite": _subtasks(suite.SIGNALS),
    "general": [name for name in _subtasks(general.SIGNALS) if name != "long_memory"],
    **{family: [n for n in FAMILIES if FAMILIES[n] == family] for family in FAMILIES.values()},
    **{name: [name] for name in FAMILIES},
}


@functools.cache
def named_task(name: str) -> Task:
    """Find a task by its name, or by several joined by `+`."""
    parts = [part.strip() for part in name.lower().split("+")]
    for part in parts:
        if part not in TASKS:
            raise unknown("task", part, TASKS)
    wanted = {subtask for part in parts for subtask in TASKS[part]}
    name = "+".join(parts)
    signals = tuple(signal for signal in SIGNALS if wanted.intersection(signal.subtasks))
    return Task(name, name, tuple(n for n in FAMILIES if n in wanted), signals, source=name)
