"""The one type that every way to pose a task becomes."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Self

from mesa_rc.tasks.trial import Signal, Trial


@dataclass(frozen=True)
class Task:
    """Signals to drive a reservoir with, and the subtasks to score. `as_task` makes one.

    Attributes
    ----------
    name : str
        What tables and figures call it; also `str(task)`.
    identity : str
        Stands for its inputs, targets and protocol, so that stored scores are never mixed.
    subtasks : tuple of str
        The names of its targets. The task's score is the mean of theirs.
    signals : tuple of Signal
        The reservoir runs once on each.
    source : str or None
        The text from which `as_task` makes it again: a name, or a file's absolute path.
    description : str
        What was read from a user's data, in a sentence or two. Empty for a built-in task.

    Examples
    --------
    >>> from mesa_rc.tasks import as_task
    >>> task = as_task("memory+products")
    >>> task.subtasks, len(task.signals)
    (('memory', 'products'), 1)
    """

    name: str
    identity: str
    subtasks: tuple[str, ...] = field(repr=False)
    signals: tuple[Signal, ...] = field(repr=False, compare=False)
    source: str | None = field(default=None, repr=False, compare=False)
    description: str = field(default="", repr=False, compare=False)

    def __str__(self) -> str:
        return self.name

    @property
    def families(self) -> dict[str, str]:
        """The family of each subtask."""
        return {
            name: signal.family_of(name)
            for signal in self.signals
            for name in signal.subtasks
            if name in self.subtasks
        }

    def narrow(self, trial: Trial) -> Trial:
        """Keep only those of a trial's targets that belong to this task."""
        return replace(
            trial, targets={k: v for k, v in trial.targets.items() if k in self.subtasks}
        )

    def trials(self, seed: int) -> list[Trial]:
        """Generate a trial for each signal."""
        return [self.narrow(signal.trial(seed)) for signal in self.signals]

    def for_search(self, seed: int, other_seed: int) -> Self:
        """Keep the test rows from a search wherever a new seed brings no new signal."""
        signals = [
            signal._replace(trial=partial(_before_test, signal.trial))
            if signal.is_fixed(seed, other_seed)
            else signal
            for signal in self.signals
        ]
        return replace(self, signals=tuple(signals))


def _before_test(make: Callable[[int], Trial], seed: int) -> Trial:
    return make(seed).before_test()
