"""Signals and their targets: the tasks that have a name, and a user's own."""

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from types import FunctionType
from typing import cast

import pandas as pd

from mesa_rc.source import source_file
from mesa_rc.tasks import files
from mesa_rc.tasks.catalogue import FAMILIES, SIGNALS, TASKS, named_task
from mesa_rc.tasks.own import Draw, Pair, Protocol, from_function, from_pair
from mesa_rc.tasks.task import Task
from mesa_rc.tasks.trial import Trial

__all__ = ["SIGNALS", "TASKS", "Task", "TaskLike", "as_task", "family", "subtasks", "trials"]

type TaskLike = Task | str | os.PathLike[str] | Pair | Draw | pd.DataFrame


def as_task(
    task: TaskLike,
    *,
    name: str | None = None,
    closed_loop: bool = False,
    washout: int | None = None,
    hold: int | None = None,
    rescale: bool = True,
) -> Task:
    """Turn any way to pose a task into a `Task`. Your own holds out its last quarter.

    Parameters
    ----------
    task : str, path, tuple, callable, DataFrame or Task
        A name such as "memory", or several joined by "+"; a pair (inputs, targets); a function
        from a NumPy generator to such a pair; "FILE.py" or "FILE.py:NAME"; or a table, as a
        frame, "FILE.csv", "FILE.csv:TARGETS" or "FILE.csv:TARGETS~INPUTS". Inputs have shape
        (T,) or (T, D). Targets have shape (T,) or (T, K), or are a dict of such arrays.
    name : str, optional
        What to call your task. By default the name of its function or file.
    closed_loop : bool
        Feed each row's targets to the reservoir with the next row. In the test it gets its own
        outputs in their place. The inputs may then be None.
    washout : int, optional
        The first rows, which are not trained on. By default a tenth, and at most 200.
    hold : int, optional
        Ticks for which a flock holds each input, unless its own `hold` is set.
    rescale : bool
        Map an input column to ±1 if its training rows pass ±10 or span less than 0.1.

    Examples
    --------
    >>> import numpy as np
    >>> def echo(rng):
    ...     u = rng.uniform(-1, 1, 1000)
    ...     return u, {"late": np.roll(u, 5), "square": u**2}
    >>> task = as_task(echo)
    >>> task.name, task.subtasks
    ('echo', ('late', 'square'))
    >>> task.description
    '1,000 rows: 100 wash out, 650 train and the last 250 test.'
    """
    return _as_task(task, Protocol(closed_loop, washout, hold, rescale), name)


def _as_task(task: object, protocol: Protocol, name: str | None) -> Task:
    match task:
        case Task():
            if protocol != Protocol():
                raise ValueError(f"the protocol of {task.name!r} is fixed, and takes no options")
            return task if name in (None, task.name) else replace(task, name=name)
        case str() if not {".", "/", os.sep} & set(task):
            return _as_task(named_task(task), protocol, name)
        case str() | os.PathLike():
            return _from_file(*files.split_path(os.fspath(task)), protocol, name)
        case pd.DataFrame():
            timed = isinstance(task.index, pd.DatetimeIndex | pd.PeriodIndex | pd.TimedeltaIndex)
            table = task.reset_index(drop=not timed).rename(columns=str)
            return files.from_table(table, "", protocol, name or "table")
        case (inputs, _) if not isinstance(inputs, str):
            return from_pair(cast(Pair, task), protocol, name or "own")
        case _ if callable(task):
            own_name = getattr(task, "__name__", "own").replace("<lambda>", "own")
            made = from_function(task, protocol, name or own_name)
            file = source_file(task) if isinstance(task, FunctionType) else None
            if file and protocol == Protocol():
                return replace(made, source=f"{file.absolute()}:{own_name}")
            return made
    raise ValueError(
        "a task is a name, a pair (inputs, targets), a function of a generator that returns "
        f"such a pair, a Python file or a table; not a {type(task).__name__}"
    )


def _from_file(path: Path, part: str, protocol: Protocol, name: str | None) -> Task:
    suffix = f":{part}" if part else ""
    name, source = name or path.name + suffix, f"{path.absolute()}{suffix}"
    if path.suffix.lower() == ".py":
        task = _as_task(files.find_in_module(path, part), protocol, name)
        signals = [
            signal._replace(trial=_FileTrial(signal.trial, source, protocol, task.identity, k))
            for k, signal in enumerate(task.signals)
        ]
        task = replace(task, signals=tuple(signals))
    else:
        task = files.from_table_file(path, part, protocol, name)
    return replace(task, source=source if protocol == Protocol() else None)


@dataclass(frozen=True)
class _FileTrial:
    """Another process cannot unpickle a function of a user's file, so it imports the file."""

    trial: Callable[[int], Trial]
    source: str
    protocol: Protocol
    identity: str
    index: int

    def __call__(self, seed: int) -> Trial:
        return self.trial(seed)

    def __reduce__(self) -> tuple[object, ...]:
        return _reload, (self.source, self.protocol, self.identity, self.index)


@lru_cache(8)
def _reload(source: str, protocol: Protocol, identity: str, k: int) -> Callable[[int], Trial]:
    task = _as_task(source, protocol, None)
    if task.identity != identity:
        raise ValueError(f"the task in {source} has changed since it was read; start again")
    return task.signals[k].trial


def family(subtask: str) -> str:
    """Name the family of a built-in subtask. Any other name is its own family."""
    return FAMILIES.get(subtask, subtask)


def subtasks(task: TaskLike) -> list[str]:
    return list(as_task(task).subtasks)


def trials(task: TaskLike, seed: int) -> list[Trial]:
    """Generate a task's trials, one for each of its signals."""
    return as_task(task).trials(seed)
