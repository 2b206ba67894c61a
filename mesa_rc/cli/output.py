"""Results on standard output or in files, and progress on standard error."""

from __future__ import annotations

import functools
import json
import math
import os
import sys
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn
from rich.table import Table

import mesa_rc
from mesa_rc.atomic import CSV_FILE, MODEL_FILE, writable

if TYPE_CHECKING:
    import pandas as pd

    from mesa_rc.reservoirs.definition import Definition
    from mesa_rc.tasks import TaskLike

_invocation: ContextVar[dict[str, object]] = ContextVar("invocation")


def check_outputs(
    *inputs: str | Path | None,
    csv: Path | None = None,
    figure: Path | None = None,
    model: Path | None = None,
) -> None:
    """Refuse, before the work starts, outputs that would destroy something or cannot be written.

    `inputs` are the command's arguments that may name a file which it reads.
    """
    outputs = [path for path in (csv, figure, model) if path]
    if len(set(map(os.path.realpath, outputs))) < len(outputs):
        raise ValueError(f"two outputs would be one file: {', '.join(map(str, outputs))}")
    files = [path for path in inputs if path and os.path.isfile(path)]  # noqa: PTH113 (any text)
    for path in outputs:
        if path.exists() and any(map(path.samefile, files)):
            raise ValueError(
                f"cannot write {path}: it is the input itself; choose another name for the result"
            )
    if csv:
        writable(csv, CSV_FILE)
    if model:
        writable(model, MODEL_FILE)
    if figure:
        from mesa_rc.plots.figures import figure_path  # matplotlib is slow to import

        figure_path(figure)


def note(text: str) -> None:
    """Say what is going on, apart from the results."""
    print(text, file=sys.stderr, flush=True)


def note_failures(errors: pd.Series, what: str) -> None:
    """Say how many runs failed, if any did. A run that worked has no text for its error."""
    if failed := [error for error in errors if isinstance(error, str)]:
        note(f"{len(failed):,} of {len(errors):,} {what} failed; the first with {failed[0]}")


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[int, int], None]]:
    """Yield `report(done, total)`. Without a terminal it prints a line at each quarter."""
    console = Console(stderr=True, markup=False, highlight=False, emoji=False)
    columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn()
    bar = Progress(
        *columns,
        TimeRemainingColumn(),
        console=console,
        transient=True,
        disable=not console.is_terminal,
        redirect_stdout=False,
    )
    task, shown = bar.add_task(label, total=None), 0

    def report(done: int, total: int) -> None:
        nonlocal shown
        bar.update(task, completed=done, total=total)
        if bar.disable and (quarter := 4 * done // max(total, 1)) > shown:
            shown = quarter
            console.print(f"{label}: {done}/{total}")

    with bar:
        yield report


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a table whose first column holds labels. No text is read as markup, or cut off."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for i, name in enumerate(header):
        table.add_column(name, justify="right" if i else "left")
    for row in rows:
        table.add_row(*map(str, row))
    Console(markup=False, highlight=False, emoji=False, width=10_000).print(table)


def print_intervals(title: str, found: pd.DataFrame) -> None:
    """Print what `over_seeds` gives. Figures may be of any size, and some seeds may lack one."""
    rows = (
        [name, figure_of(mean), figure_of(margin, 2), n]
        for name, mean, margin, n in found.itertuples()
    )
    print()
    print_table([title, "mean", "± 95% interval", "seeds that have it"], rows)


def figure_of(value: float, digits: int = 3) -> str:
    """Write a number to so many significant digits, and NaN as a dash."""
    return "-" if math.isnan(value) else f"{value:#.{digits}g}".rstrip(".")


def remembering(name: str, command: Callable[..., None]) -> Callable[..., None]:
    """Make a command leave its name and the values of all its options for `print_json`."""

    @functools.wraps(command)
    def remembered(**options: object) -> None:
        _invocation.set({"command": name, "options": options})
        command(**options)

    return remembered


def print_json(
    result: Mapping[str, object],
    definition: Definition | None = None,
    task: TaskLike | None = None,
    varied: Collection[str] = (),
) -> None:
    """Print a result with all that it takes to repeat it, defaults too.

    That is the version, the command's options and, where there is a reservoir, its parameters as
    they were on the task, but for those that were `varied`. It is strict JSON, in which a value
    that is not finite is null.
    """
    record = {"version": mesa_rc.__version__, **_invocation.get(), **result}
    if definition is not None:
        record |= _parameters(definition, task, varied)
    strict = json.loads(json.dumps(record, default=_plain), parse_constant=lambda _: None)
    print(json.dumps(strict, indent=2))


def _parameters(
    definition: Definition, task: TaskLike | None, varied: Collection[str]
) -> dict[str, object]:
    """A default that differs among a task's signals, as `hold` may, is given for each subtask."""
    trials = [] if task is None else mesa_rc.as_task(task).trials(0)
    by_subtask = {name: definition.values_for(t) for t in trials for name in t.targets}
    first, *rest = by_subtask.values() or [definition.values]
    common, differing = {}, {}
    for name in (name for name in first if name not in varied):
        if all(other[name] == first[name] for other in rest):
            common[name] = first[name]
        else:
            differing[name] = {subtask: values[name] for subtask, values in by_subtask.items()}
    return {"parameters": common} | ({"parameters_by_subtask": differing} if differing else {})


def _plain(value: object) -> object:
    """What stands in JSON for an array, a path, or a user's function or object."""
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, Path):
        return str(value)
    return getattr(value, "__name__", type(value).__name__)
