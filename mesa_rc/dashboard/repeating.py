"""The commands and definition files that repeat a result outside the page."""

import shlex
from pathlib import Path

import tomli_w

from mesa_rc import tasks
from mesa_rc.files.definitions import to_table
from mesa_rc.reservoirs.definition import Definition


def _table(definition: Definition) -> dict[str, object]:
    """Name a user's files by their whole paths, since a download may be put anywhere."""
    root, named = Path(Path.cwd().anchor), tasks.as_task(definition.task).source
    table = to_table(definition.for_task(None if named else "suite"), root)
    if not named:  # it is the default of the swarm's class, and so comes with that
        del table["task"]
    files = [key for key in ("reservoir", "task") if "." in table.get(key, "")]
    return table | {key: (root / table[key]).as_posix() for key in files}


def command(name: str, definition: Definition, options: str) -> str:
    """The line that does the same in a terminal."""
    table = _table(definition)
    settings = [word for k, v in definition.settings.items() for word in ("--set", f"{k}={v}")]
    task = ["--task", str(table["task"])] if name != "diagnose" and "task" in table else []
    return f"{shlex.join(['mesa-rc', name, str(table['reservoir']), *settings, *task])} {options}"


def seed_options(seeds: range) -> str:
    return f"--seed {seeds[0]} --seeds {len(seeds)}"


def as_toml(definition: Definition, filename: str, options: str) -> str:
    """A definition has no seeds, so a comment gives the command that repeats its score."""
    comment = f"# mesa-rc bench {shlex.quote(filename)} {options}\n"
    return comment + tomli_w.dumps(_table(definition))
