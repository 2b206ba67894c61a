"""Definitions as TOML files.

reservoir = "boids"    # or "wave+ants", or { fast = "esn", slow = "esn" }
task = "narma"         # optional

[parameters]           # for reservoirs side by side: [parameters.ants]
n_agents = 40
"""

import os
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import tomli_w

from mesa_rc.atomic import write_atomically
from mesa_rc.checks import unknown
from mesa_rc.reservoirs.definition import Definition, JointDefinition, define
from mesa_rc.reservoirs.registry import RESERVOIRS

FORMAT = 1
KEYS = ("format", "reservoir", "task", "parameters")


def find_definition(name_or_path: str) -> Definition:
    """Resolve what a user typed: a reservoir's name, or the path of a definition."""
    path = Path(name_or_path)
    return read_definition(path) if path.suffix or len(path.parts) > 1 else define(name_or_path)


def read_definition(path: str | os.PathLike[str]) -> Definition:
    """Read a TOML definition."""
    try:
        return from_table(tomllib.loads(Path(path).read_text(encoding="utf-8-sig")))
    except (tomllib.TOMLDecodeError, UnicodeError) as error:
        raise ValueError(f"{path} is not a TOML file in UTF-8: {error}") from None
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def write_definition(definition: Definition, path: str | os.PathLike[str]) -> None:
    """Write a definition that `read_definition` and every command can read."""
    with write_atomically(path) as file:
        file.write(to_toml(definition).encode())


def to_toml(definition: Definition) -> str:
    return tomli_w.dumps(to_table(definition))


def to_table(definition: Definition) -> dict[str, Any]:
    """Express a definition in plain values."""
    return {
        "format": FORMAT,
        "reservoir": _reference(definition),
        "task": definition.task,
        "parameters": dict(definition.settings),
    }


def from_table(table: Mapping[str, Any]) -> Definition:
    table = {key.lower(): value for key, value in table.items()}
    if table.get("format", FORMAT) != FORMAT:
        raise ValueError(f"format {table['format']!r} is not {FORMAT}; upgrade mesa-rc to read it")
    if stray := [key for key in table if key not in KEYS]:
        raise ValueError(f"{unknown('key', stray[0], KEYS)}; settings go under [parameters]")
    if "reservoir" not in table:
        raise ValueError('the reservoir is not named; add a line such as reservoir = "boids"')
    if not isinstance(table.get("parameters", {}), dict):
        raise ValueError("parameters must be a table, begun by the line [parameters]")
    definition = define(table["reservoir"])
    definition = replace(definition, task=table.get("task", definition.task))
    settings = _flattened(table.get("parameters", {}))
    return definition.updated(**{spelling(definition, name): value for name, value in settings})


def spelling(definition: Definition, typed: str) -> str:
    """Find the parameter that a name stands for, whatever its letter case or dashes."""
    names = {name.lower(): name for name in definition.declared}
    loose = typed.strip().lower().replace("-", "_")
    return typed if typed in definition.declared else names.get(loose, typed)


def _reference(definition: Definition) -> str | dict[str, Any]:
    if isinstance(definition, JointDefinition):
        return {label: _reference(part) for label, part in definition.parts.items()}
    if definition.name not in RESERVOIRS or define(definition.name).kind is not definition.kind:
        raise ValueError(
            f"{definition.name} is not one of mesa-rc's reservoirs, so has no TOML form"
        )
    return definition.name


def _flattened(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in table.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value
