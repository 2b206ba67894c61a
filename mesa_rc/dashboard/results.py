"""How every view but Live shows its results: a table of runs, and the chosen one in full.

With each come the command and the definition file that repeat it outside the page.
"""

import io
import shlex
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import solara
import tomli_w
from matplotlib.figure import Figure

from mesa_rc import tasks
from mesa_rc.dashboard import widgets as ui
from mesa_rc.dashboard.jobs import Job, Result, Status, use_job
from mesa_rc.dashboard.setting import Origin, Setting, label
from mesa_rc.files.definitions import to_table
from mesa_rc.reservoirs.definition import Definition
from mesa_rc.reservoirs.swarm import SwarmKind

type Cells = Mapping[str, str]  # by the heading of their column

PIXELS_PER_INCH = 80  # the least at which a figure is shown, so that its text can be read
_DRAWING = threading.Lock()  # matplotlib's text layout is not safe in several threads


@dataclass(frozen=True, eq=False)
class Outcome:
    """What a run has found.

    Attributes
    ----------
    text, warning : str
        The finding in words, and what to know before relying on it.
    draw : callable
        Makes its figure, from the options that the view gives to `Results`.
    cells, details : mapping
        Its row in the table. The columns of `details` are shown only while it is chosen.
    beside : mapping
        Further rows by their label, such as its controls.
    rows : DataFrame or None
        What its CSV holds.
    winner : Definition or None
        The setting that a search has found, which the `options` of `mesa-rc bench` score again.
    command : str
        The line that does the same in a terminal.
    """

    text: str
    draw: Callable[..., Figure]
    cells: Cells
    details: Cells = field(default_factory=dict)
    beside: Mapping[str, Cells] = field(default_factory=dict)
    rows: pd.DataFrame | None = None
    winner: Definition | None = None
    options: str = ""
    command: str = ""
    warning: str = ""


class View(NamedTuple):
    """What the page hands to a view. `edit` and `adopt` change the setting that all views share."""

    setting: Setting
    job: Job[Outcome]
    edit: ui.OnEdit
    adopt: Callable[[Definition], None]


def names(results: Sequence[Result[Outcome]]) -> dict[int, str]:
    """Name each run's swarm, by the run's number. Each version of a reloaded file is told apart."""
    versions: dict[str, list[object]] = {}
    for result in reversed(results):
        kinds = versions.setdefault(result.origin.name, [])
        if result.origin.definition.kind not in kinds:
            kinds.append(result.origin.definition.kind)
    found = {}
    for result in results:
        name, kinds = result.origin.name, versions[result.origin.name]
        version = f" (version {kinds.index(result.origin.definition.kind) + 1})"
        found[result.number] = name + version * (len(kinds) > 1)
    return found


@solara.component_vue("table.vue")
def _Table(
    header: list[str],
    rows: list[dict[str, object]],
    beside: list[list[str]],
    chosen: int,
    event_choose: Callable[[int], None],
    event_remove: Callable[[int], None],
) -> None:
    pass


def Table(job: Job[Outcome], results: Sequence[Result[Outcome]], chosen: Result[Outcome]) -> None:
    """List the runs, each under its whole setting."""
    columns = [*dict.fromkeys(name for r in reversed(results) for name in r.value.cells)]
    columns += chosen.value.details

    def row(name: str, cells: Cells) -> list[str]:
        return [name, *(cells.get(column, "") for column in columns)]

    swarm, rows = names(results), list[dict[str, object]]()
    for r in results:
        name = f"{r.number}. {label(r.origin.definition, name=swarm[r.number])}"
        rows.append({"number": r.number, "cells": row(name, {**r.value.cells, **r.value.details})})
    _Table(
        header=["Setting", *columns],
        rows=rows,
        beside=[row(name, cells) for name, cells in chosen.value.beside.items()],
        chosen=chosen.number,
        event_choose=job.choose,
        event_remove=job.remove,
    )


def Difference(origin: Origin, sidebar: Origin) -> None:
    """Say how the sidebar differs from the setting of the result on show, if it does."""
    text = origin.difference(sidebar)
    solara.Text(text, classes=["rc-differs" if text else "rc-hidden"])


class Drawing(NamedTuple):
    of: tuple[Result[Outcome], tuple[object, ...]]
    png: bytes
    inches: float  # its height


def drawing(result: Result[Outcome], options: tuple[object, ...]) -> Drawing:
    with _DRAWING, io.BytesIO() as buffer:
        figure = result.value.draw(*options)
        figure.savefig(buffer, format="png", dpi=150)
        return Drawing((result, options), buffer.getvalue(), figure.get_figheight())


@solara.component
def Picture(result: Result[Outcome], options: tuple[object, ...]) -> None:
    """Draw a figure in the background. Previews that come faster than that are skipped."""
    job: Job[Drawing] = use_job()
    status, wanted = job.status, (result, options)
    asked = solara.use_ref(tuple[object, ...]())

    def catch_up() -> None:
        if not job.status.running and asked.current != wanted:
            asked.current = wanted
            job.start("", result.origin, partial(drawing, *wanted))

    solara.use_effect(catch_up, [result, options, status])
    drawn = status.chosen.value if status.chosen else None
    look = ["rc-card", "rc-picture", "rc-drawn" * bool(drawn and drawn.of == wanted)]
    height = f"flex-basis: {PIXELS_PER_INCH * drawn.inches:.0f}px" if drawn else ""
    with solara.Div(classes=look, style_=height):
        if status.error:
            ui.Message(f"The figure could not be drawn: {status.error}")
        elif drawn and drawn.of[0].origin is result.origin:  # never the figure of another run
            solara.Image(drawn.png)
        else:
            solara.Text("Drawing…", classes=["rc-empty"])


def Results(
    view: View,
    status: Status[Outcome],
    empty: str,
    *options: object,
    buttons: Callable[[], None] | None = None,
) -> None:
    """Show a view's results. `options` go to the figure, and `buttons` replace the usual ones."""
    with solara.Div(classes=["rc-results"]).key("results"):
        if not (chosen := status.chosen):
            with solara.Div(classes=["rc-card", "rc-picture"]):
                solara.Text(empty, classes=["rc-empty"])
            return
        outcome = chosen.value
        Table(view.job, status.results, chosen)
        Difference(chosen.origin, view.setting.origin)
        with solara.Div(classes=["rc-toolbar"]):
            solara.Text(outcome.text, classes=["rc-outcome"])
            (buttons or partial(_Buttons, outcome, view))()
        solara.Text(outcome.warning, classes=["rc-warning" if outcome.warning else "rc-hidden"])
        Picture(chosen, options).key("picture")
        solara.Text(outcome.command, classes=["rc-command"])


def _Buttons(outcome: Outcome, view: View) -> None:
    if winner := outcome.winner:
        if isinstance(winner.kind, SwarmKind):
            ui.Button("Use this setting", partial(view.adopt, winner), "primary")
        toml = partial(as_toml, winner, "winner.toml", outcome.options)
        ui.Download("Download winner", "winner.toml", toml)
    if outcome.rows is not None:
        ui.Download("Download CSV", "runs.csv", partial(outcome.rows.to_csv, index=False))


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
