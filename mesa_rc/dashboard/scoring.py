"""What the views that score a swarm share: their task and seeds, and how a result is shown."""

import shlex
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import solara
import tomli_w

from mesa_rc import tasks
from mesa_rc.dashboard import widgets as ui
from mesa_rc.dashboard import words
from mesa_rc.files.definitions import to_table
from mesa_rc.reservoirs.definition import Definition
from mesa_rc.tasks.catalogue import named_task

NOTHING = "nothing"  # in place of a second parameter
MOST_SEEDS = 1000

type Adopt = Callable[[Definition], None]


class Outcome(NamedTuple):
    """A result, in words and as a figure. The `winner` was last scored on `seeds`."""

    text: str
    png: bytes
    csv: str = ""
    winner: Definition | None = None
    seeds: range = range(1)


def on_task(definition: Definition, name: str) -> Definition:
    """Apply the choice of a task. Only by name: text from a browser must never name a file."""
    return definition.for_task(named_task(name) if name in tasks.TASKS else None)


def task_field(definition: Definition, chosen: Definition) -> ui.FormField:
    """Offer the definition's own task, which may be a user's, and those that have a name."""
    return ui.choice("task", "Score on", str(chosen.task), [str(definition.task), *tasks.TASKS])


def seeds_field(text: str) -> ui.FormField:
    return ui.FormField("seeds", "Seeds", text, "Number of seeds, counted up from the sidebar's.")


def read_seeds(first: int, text: str) -> range:
    return range(first, first + ui.number("Seeds", text, int, 1, MOST_SEEDS))


def Explanation(text: str, definition: Definition | None = None, nrmse: bool = False) -> None:
    """Say what a view does and, for a definition, what its task and score are."""
    with solara.Div(classes=["rc-explanation"]):
        solara.Text(text)
        if definition:
            task = f"On {definition.task}, readouts have to {words.aim(str(definition.task))}."
            solara.Text(f" {task} {words.SCORE} {words.NRMSE * nrmse}", classes=["rc-aside"])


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
    task = ["--task", str(table["task"])] if name == "bench" and "task" in table else []
    return f"{shlex.join(['mesa-rc', name, str(table['reservoir']), *settings, *task])} {options}"


def seed_options(seeds: range) -> str:
    return f"--seed {seeds[0]} --seeds {len(seeds)}"


def DownloadToml(label: str, filename: str, definition: Definition, options: str) -> None:
    """A definition has no seeds, so a comment gives the command that repeats its score."""
    comment = f"# mesa-rc bench {shlex.quote(filename)} {options}\n"
    ui.Download(label, filename, comment + tomli_w.dumps(_table(definition)))


def Result(outcome: Outcome | None, empty: str, adopt: Adopt | None, tall: bool = False) -> None:
    with solara.Div(classes=["rc-toolbar" if outcome else "rc-hidden"]):
        if outcome:
            solara.Text(outcome.text, classes=["rc-outcome"])
            if winner := outcome.winner:
                if adopt:
                    ui.Button("Use this setting", lambda: adopt(winner), "primary")
                DownloadToml("Download winner", "winner.toml", winner, seed_options(outcome.seeds))
            if outcome.csv:
                ui.Download("Download CSV", "runs.csv", outcome.csv)
    ui.Picture(outcome.png if outcome else None, empty, tall)
