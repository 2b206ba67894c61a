"""Tasks in a user's files: `FILE.py[:NAME]`, or a table, `FILE[:TARGETS[~INPUTS]]`."""

import inspect
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from mesa_rc.source import import_file
from mesa_rc.tables.columns import find_column
from mesa_rc.tables.reading import read_table
from mesa_rc.tables.series import series_in
from mesa_rc.tables.timeline import place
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


def from_table_file(path: Path, columns: str, protocol: Protocol, name: str) -> Task:
    try:
        return from_table(read_table(path), columns, protocol, name)
    except ValueError as error:
        if not re.search(r"--(time|decimal|day-first)", str(error)):
            raise
        raise ValueError(
            f"{error}. A task takes no such option: change the file, or write a Python file with "
            "task = mesa_rc.read_series(path, ...), which takes time, decimal and day_first"
        ) from error


def from_table(table: pd.DataFrame, columns: str, protocol: Protocol, name: str) -> Task:
    """Take targets and inputs from a table's columns, as `a,b~c,d` or else by their names."""
    wanted, tilde, given = columns.partition("~")
    targets, inputs = (
        [find_column(table, part.strip()) for part in side.split(",") if part.strip()]
        for side in (wanted, given)
    )
    series = series_in(table, targets + inputs if targets and tilde else [], time=True)
    if missing := [c for c in targets + inputs if c not in series]:
        raise ValueError(f"{name}: {missing[0]!r} is not one series of numbers, with a row a step")
    others = [c for c in series if c not in inputs]
    named = targets or [c for c in others if TARGET.fullmatch(c)]
    targets = named or others[-1:]
    inputs = inputs if tilde else [c for c in series if c not in targets]
    if not targets or not (inputs or protocol.closed_loop):
        raise ValueError(
            f"{name} needs a column of numbers for the input and another for the target; "
            f"it has {', '.join(map(repr, series))}"
        )
    _refuse_gaps(series[inputs], series[targets], name)
    task = from_pair((series[inputs] if inputs else None, series[targets]), protocol, name)
    roles = f"Inputs: {', '.join(inputs) or 'none'}. Targets: {', '.join(targets)}."
    roles += "" if named else " That is the last column; choose another with FILE:TARGET."
    return replace(task, description=f"{series.attrs['summary']}\n{roles}\n{task.description}")


def _refuse_gaps(inputs: pd.DataFrame, targets: pd.DataFrame, name: str) -> None:
    """Only a target's first rows may be empty, as those of a delayed input are."""
    advice, index = "a task needs every row, so fill the gap or cut the table there", inputs.index
    gaps = pd.concat([inputs.isna(), targets.isna() & ~targets.isna().cummin()], axis=1)
    for row, column in np.argwhere(gaps)[:1]:
        where = f"{index.name} {index[row]}"
        raise ValueError(f"{name}: {gaps.columns[column]!r} is empty at {where}; {advice}")
    if len(index) > 1 and (skips := np.diff(place(index)[1]) > 1).any():
        raise ValueError(f"{name}: rows are missing after {index[skips.argmax()]}; {advice}")
