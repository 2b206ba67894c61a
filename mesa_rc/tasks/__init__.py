"""Signals and their targets. A task is the suite, a family such as `narma`, or one subtask."""

import string
from dataclasses import replace

from mesa_rc.checks import unknown
from mesa_rc.tasks import bits, lorenz, mackey_glass, narma, switch
from mesa_rc.tasks.trial import Signal, Trial

_SUITE = [bits.SIGNAL, narma.SIGNAL, *mackey_glass.SIGNALS]
SIGNALS = [*_SUITE, switch.SIGNAL, lorenz.SIGNAL]


def family(subtask: str) -> str:
    return subtask.rstrip(string.digits)


_SUBTASKS = [name for signal in SIGNALS for name in signal.subtasks]
#: The subtasks of each task.
TASKS = {
    "suite": [name for signal in _SUITE for name in signal.subtasks],
    **{group: [n for n in _SUBTASKS if family(n) == group] for group in map(family, _SUBTASKS)},
    **{name: [name] for name in _SUBTASKS},
}


def subtasks(task: str) -> list[str]:
    if str(task).lower() not in TASKS:
        raise unknown("task", task, TASKS)
    return TASKS[task.lower()]


def signals(task: str) -> list[Signal]:
    """List the signals that a reservoir has to run for a task."""
    wanted = set(subtasks(task))
    return [signal for signal in SIGNALS if wanted.intersection(signal.subtasks)]


def narrow(trial: Trial, task: str) -> Trial:
    """Keep only those of a trial's targets that belong to a task."""
    wanted = subtasks(task)
    return replace(trial, targets={k: v for k, v in trial.targets.items() if k in wanted})


def trials(task: str, seed: int) -> list[Trial]:
    """Generate a task's trials, one for each of its signals."""
    return [narrow(signal.trial(seed), task) for signal in signals(task)]
