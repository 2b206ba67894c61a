"""Definitions as TOML files.

reservoir = "boids"    # or "wave+ants", { fast = "esn", slow = "esn" }, or "my_model.py"
task = "narma"         # optional

[parameters]           # for reservoirs side by side: [parameters.ants]
n_agents = 40
"""

import os
import re
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import tomli_w

from mesa_rc.atomic import write_atomically
from mesa_rc.checks import unknown
from mesa_rc.reservoirs.adapter import MesaReservoir, read_class
from mesa_rc.reservoirs.definition import Definition, JointDefinition, define
from mesa_rc.reservoirs.registry import RESERVOIRS
from mesa_rc.source import source_file

FORMAT = 1
KEYS = ("format", "reservoir", "task", "parameters")
PYTHON_FILE = re.compile(r"(.+\.py)(?::(\w+))?", re.IGNORECASE)  # with the name of a class


def find_definition(name_or_path: str) -> Definition:
    """Resolve what a user typed: a reservoir's name, or the path of a TOML or Python file."""
    path = Path(name_or_path)
    names_python = any(PYTHON_FILE.fullmatch(part.strip()) for part in name_or_path.split("+"))
    if (path.suffix or len(path.parts) > 1) and not names_python:
        return _read_toml(path)
    return define(_resolved(name_or_path, Path()))


def read_definition(path: str | os.PathLike[str]) -> Definition:
    """Read a TOML definition, or a Python file with a `MesaReservoir`, as `x.py` or `x.py:Name`.

    A Python file is run, and so is one that a TOML definition names.
    """
    text = os.fspath(path)
    return (
        define(_resolved(text, Path())) if PYTHON_FILE.fullmatch(text) else _read_toml(Path(path))
    )


def write_definition(definition: Definition, path: str | os.PathLike[str]) -> None:
    """Write a definition that `read_definition` and every command can read."""
    if PYTHON_FILE.fullmatch(os.fspath(path)):
        raise ValueError(f"cannot write {path}: a definition is TOML, so name it .toml")
    with write_atomically(path) as file:
        file.write(to_toml(definition, Path(path).parent).encode())


def to_toml(definition: Definition, folder: Path = Path()) -> str:
    """Express a definition as the text of a file in `folder`."""
    return tomli_w.dumps(to_table(definition, folder))


def to_table(definition: Definition, folder: Path | None = None) -> dict[str, Any]:
    """Express a definition in plain values. Only with a `folder` may it name a Python file."""
    return {
        "format": FORMAT,
        "reservoir": _reference(definition, folder),
        "task": definition.task,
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
    definition = define(_resolved(table["reservoir"], folder))
    definition = replace(definition, task=table.get("task", definition.task))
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


def _resolved(reference: Any, folder: Path | None) -> Any:
    """Replace each Python file in a reference by its class."""
    if isinstance(reference, dict):
        return {label: _resolved(part, folder) for label, part in reference.items()}
    if isinstance(reference, list):
        return [_resolved(part, folder) for part in reference]
    if not isinstance(reference, str):
        return reference
    file = PYTHON_FILE.fullmatch(reference)
    if file and folder is None:
        raise ValueError(f"{reference!r} is Python code, which is never run from stored data")
    if file and folder and ("+" not in reference or (folder / file[1]).is_file()):
        return read_class(folder / file[1], file[2] or "")
    parts = [part.strip() for part in reference.split("+")]
    return _resolved(parts, folder) if len(parts) > 1 else reference


def _reference(definition: Definition, folder: Path | None) -> str | dict[str, Any]:
    if isinstance(definition, JointDefinition):
        return {label: _reference(part, folder) for label, part in definition.parts.items()}
    kind = definition.kind
    if definition.name in RESERVOIRS and define(definition.name).kind is kind:
        return definition.name
    if not (folder and issubclass(kind, MesaReservoir)):
        raise ValueError(
            f"{definition.name} is not one of mesa-rc's reservoirs, so has no TOML form"
        )
    if not (file := source_file(kind)):
        raise ValueError(f"{kind.__name__} has no TOML form until it is in a .py file of its own")
    file, folder = file.resolve(), folder.resolve()
    if file.anchor == folder.anchor:
        file = file.relative_to(folder, walk_up=True)
    return f"{file.as_posix()}:{kind.__name__}"


def _flattened(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in table.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value
