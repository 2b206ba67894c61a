"""Tasks in a user's files: `FILE.py[:NAME]`, or a table, `FILE[:TARGETS[~INPUTS]]`."""

import inspect
import re
from dataclasses import replace
from pathlib import Path

import pandas as pd

from mesa_rc.source import import_file
from mesa_rc.tables.columns import find_column, holds_numbers, numbers, refuse_cells
from mesa_rc.tables.times import find_time_column, times
from mesa_rc.tasks.own import Protocol, from_pair
from mesa_rc.tasks.task import Task

TARGET = re.compile(r"(target|output).*|y_?\d*", re.IGNORECASE)


def split_path(text: str) -> tuple[Path, str]:
    """Part a file's path from what follows its extension and a colon."""
    found = re.fullmatch(r"(.*?\.\w+):([^/\\].*)", text)
    return (Path(found[1]), found[2]) if found and not Path(text).is_file() else (Path(text), "")


def find_in_module(path: Path, name: str) -> object:
    """Take what a Python file calls `name`, or else `task`, or else its only public function."""
    module = import_file(path)
    if hasattr(module, name or "task"):
        return getattr(module, name or "task")
    functions = [
        key
        for key, value in vars(module).items()
        if inspect.isfunction(value) and value.__module__ == module.__name__ and key[0] != "_"
    ]
    if len(functions) == 1 and not name:
        return getattr(module, functions[0])
    choice = f", or choose one of {', '.join(functions)} as {path.name}:NAME" if functions else ""
    raise ValueError(
        f"{path} has no {name or 'task'!r}: define a function task(rng) "
        f"that returns (inputs, targets){choice}"
    )


def from_table(table: pd.DataFrame, columns: str, protocol: Protocol, name: str) -> Task:
    """Take targets and inputs from a table's columns, as `a,b~c,d` or else by their names."""
    wanted, tilde, given = columns.partition("~")
    targets, inputs = (
        [find_column(table, part.strip()) for part in side.split(",") if part.strip()]
        for side in (wanted, given)
    )
    time = find_time_column(table)
    if time in targets + inputs:
        time = None
    numeric = [str(c) for c in table if c != time and holds_numbers(table[c])]
    others = [c for c in numeric if c not in inputs]
    targets = targets or [c for c in others if TARGET.fullmatch(c)] or others[-1:]
    if not tilde:
        inputs = [c for c in numeric if c not in targets]
    if not targets or not (inputs or protocol.closed_loop):
        raise ValueError(
            f"{name} needs a column of numbers for the input and another for the target; "
            f"it has {', '.join(map(repr, numeric)) or 'none'}"
        )
    if time:
        table = table.loc[times(table, time).sort_values(kind="stable").index]
    values = pd.DataFrame({c: numbers(table, c) for c in inputs + targets})
    for column in values:
        missing = values[column].isna()
        if column not in inputs:  # a delayed target has no first values
            missing &= ~missing.cummin()
        refuse_cells(table[column], missing, "is a gap, and a task needs every row; fill it")
    task = from_pair((values[inputs] if inputs else None, values[targets]), protocol, name)
    roles = {
        "Inputs": inputs,
        "Targets": targets,
        "In the order of": [time] if time else [],
        "Not used": [c for c in table if c not in (*inputs, *targets, time)],
    }
    read = "".join(f"{role}: {', '.join(names)}. " for role, names in roles.items() if names)
    return replace(task, description=read + task.description)
