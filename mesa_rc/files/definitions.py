"""Definitions as TOML files.

reservoir = "boids"    # or "wave+ants", { fast = "esn", slow = "esn" }, or "my_model.py"
task = "narma"         # optional; or "my_task.py", "data.csv:target"

[parameters]           # for reservoirs side by side: [parameters.ants]
n_agents = 40
"""

import os
import sys
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd
import tomli_w

from mesa_rc.atomic import TOML_FILE, write_atomically
from mesa_rc.checks import unknown
from mesa_rc.reservoirs.definition import Definition, define
from mesa_rc.reservoirs.registry import PYTHON_FILE, class_of, is_built_in, resolved
from mesa_rc.source import source_file
from mesa_rc.tasks import Task, as_task
from mesa_rc.tasks.catalogue import named_task
from mesa_rc.tasks.files import split_path

FORMAT = 1
KEYS = ("format", "reservoir", "task", "parameters")


def find_definition(name_or_path: str) -> Definition:
    """Resolve what a user typed: a reservoir's name, or the path of a TOML or Python file."""
    path = Path(name_or_path)
    names_python = any(PYTHON_FILE.fullmatch(part.strip()) for part in name_or_path.split("+"))
    if (path.suffix or len(path.parts) > 1) and not names_python:
        return _read_toml(path)
    return define(name_or_path)


def read_definition(path: str | os.PathLike[str]) -> Definition:
    """Read a definition from a TOML file, or from a Python file with a swarm or reservoir.

    Parameters
    ----------
    path : str or Path
        "FILE.toml", "FILE.py" or "FILE.py:Name". A Python file is run, and so is one that a TOML
        file names.

    Returns
    -------
    Definition

    Examples
    --------
    >>> _ = Path("small.toml").write_text('reservoir = "esn"\\nparameters.n_units = 5')
    >>> read_definition("small.toml")
    define('esn', n_units=5)
    """
    text = os.fspath(path)
    return define(text) if PYTHON_FILE.fullmatch(text) else _read_toml(Path(path))


def write_definition(definition: Definition, path: str | os.PathLike[str]) -> None:
    """Write a definition as TOML, which `read_definition` and every command can read.

    Parameters
    ----------
    definition : Definition
        A swarm or task of your own must be in a file, which the TOML then names.
    path : str or Path

    Examples
    --------
    >>> write_definition(define("esn", n_units=5), "small.toml")
    >>> read_definition("small.toml").settings
    {'n_units': 5}
    """
    if PYTHON_FILE.fullmatch(os.fspath(path)):
        raise ValueError(f"cannot write {path}: a definition is TOML, so name it .toml")
    with write_atomically(path, TOML_FILE) as file:
        file.write(to_toml(definition, Path(path).parent).encode())


def to_toml(definition: Definition, folder: Path = Path()) -> str:
    """Express a definition as the text of a file in `folder`."""
    return tomli_w.dumps(to_table(definition, folder))


def to_table(definition: Definition, folder: Path | None = None) -> dict[str, Any]:
    """Express a definition in plain values. Only with a `folder` may it name a Python file."""
    return {
        "format": FORMAT,
        "reservoir": _reference(definition, folder),
        "task": _task_reference(definition, folder),
        "parameters": dict(definition.settings),
    }


def from_table(table: Mapping[str, Any], folder: Path | None = None) -> Definition:
    """Undo `to_table`. Without a `folder` to find Python files from, this never runs code."""
    table = {key.lower(): value for key, value in table.items()}
    if table.get("format", FORMAT) != FORMAT:
        raise ValueError(f"format {table['format']!r} is not {FORMAT}; upgrade mesa-rc to read it")
    if stray := [key for key in table if key not in KEYS]:
        raise ValueError(f"{unknown('key', stray[0], KEYS)}; settings go under [parameters]")
    if "reservoir" not in table:
        raise ValueError('the reservoir is not named; add a line such as reservoir = "boids"')
    if not isinstance(table.get("parameters", {}), dict):
        raise ValueError("parameters must be a table, begun by the line [parameters]")
    definition = define(resolved(table["reservoir"], folder))
    if "task" in table:
        definition = definition.for_task(_task(table["task"], folder))
    settings = _flattened(table.get("parameters", {}))
    return definition.updated(**{spelling(definition, name): value for name, value in settings})


def spelling(definition: Definition, typed: str) -> str:
    """Find the parameter that a name stands for, whatever its letter case or dashes."""
    names = {name.lower(): name for name in definition.declared}
    loose = typed.strip().lower().replace("-", "_")
    return typed if typed in definition.declared else names.get(loose, typed)


def _read_toml(path: Path) -> Definition:
    try:
        return from_table(tomllib.loads(path.read_text(encoding="utf-8-sig")), path.parent)
    except (tomllib.TOMLDecodeError, UnicodeError) as error:
        raise ValueError(f"{path} is not a TOML file in UTF-8: {error}") from None
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from error.__cause__


def _reference(definition: Definition, folder: Path | None) -> str | dict[str, object]:
    if definition.parts:
        return {label: _reference(part, folder) for label, part in definition.parts.items()}
    if definition.original is not None or any(map(callable, definition.settings.values())):
        raise ValueError(
            f"{definition.name} holds an object or function of your own, so has no TOML form; "
            "put your edits and observation in a subclass, in a .py file"
        )
    if is_built_in(definition.kind):
        return definition.name
    if not folder:
        raise ValueError(
            f"{definition.name} is not one of mesa-rc's reservoirs, so has no TOML form"
        )
    kind = class_of(definition.kind)
    if not (file := source_file(kind)):
        raise ValueError(f"{kind.__name__} has no TOML form until it is in a .py file of its own")
    return _from_folder(file, kind.__name__, folder)


def _task_reference(definition: Definition, folder: Path | None) -> str:
    task = as_task(definition.task)
    if task.source == task.name:
        return task.name
    for source in [task.source] if task.source else _tasks_beside(definition):
        file, part = split_path(source)
        # A program may have changed what it imported, and the file would then mean another task.
        with suppress(ValueError):
            if folder and (file.suffix != ".py" or as_task(source).identity == task.identity):
                return _from_folder(file, part, folder)
    if folder and task.source:
        raise ValueError(f"the task {task.name} has no TOML form: {task.source} now gives another")
    raise ValueError(
        f"the task {task.name} has no TOML form until it is in a .py file: import it from one, "
        'or name it as "FILE.py:NAME"'
    )


def _tasks_beside(definition: Definition) -> Iterator[str]:
    """What in the swarm's file may be a task that does not know its file, such as two arrays."""
    for part in definition.parts.values():
        yield from _tasks_beside(part)
    if not definition.parts and (file := source_file(kind := class_of(definition.kind))):
        for name, value in list(vars(sys.modules[kind.__module__]).items()):
            if isinstance(value, Task | tuple | pd.DataFrame):
                yield f"{file}:{name}"


def _from_folder(file: Path, part: str, folder: Path) -> str:
    file, folder = file.resolve(), folder.resolve()
    if file.anchor == folder.anchor:
        file = file.relative_to(folder, walk_up=True)
    return file.as_posix() + (f":{part}" if part else "")


def _task(reference: object, folder: Path | None) -> Task:
    if not isinstance(reference, str):
        raise ValueError(f"task must be a name or a file, in quotes, not {reference!r}")
    if folder and {".", "/"} & set(reference):
        return as_task(folder / reference)
    return named_task(reference)


def _flattened(table: Mapping[str, object], prefix: str = "") -> Iterator[tuple[str, object]]:
    for name, value in table.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value
