"""The folder in which a long command keeps its runs and results."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from mesa_rc.cli.output import note

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from mesa_rc.reservoirs.definition import Definition
    from mesa_rc.search.runs.journal import Journal

WINNER = "best.toml"


def default_folder(command: str, identity: object) -> Path:
    """A folder that is named after all that its runs depend on."""
    from mesa_rc.search.runs.identity import digest

    return Path("results", f"{command}-{digest(identity)}")


@contextmanager
def resumable(folder: Path) -> Iterator[None]:
    """After Ctrl-C, say that the work is not lost."""
    try:
        yield
    except KeyboardInterrupt:
        note(f"Stopped. What has finished is in {folder}; the same command resumes.")
        raise


@contextmanager
def open_search(
    folder: Path, identity: dict[str, object], definition: Definition, *outputs: str
) -> Iterator[Journal]:
    """Open the journal of a worm or a tuning, unless its results could not be written."""
    from mesa_rc.files.definitions import to_toml
    from mesa_rc.search.runs.journal import open_journal

    to_toml(definition, folder)
    with open_journal(folder, identity, [WINNER, *outputs]) as journal, resumable(folder):
        yield journal


def write_results(journal: Journal, winner: Definition, figure: Figure, figure_name: str) -> None:
    from mesa_rc.files.definitions import to_toml

    with journal.write(WINNER) as file:
        file.write(to_toml(winner, journal.folder).encode())
    with journal.write(figure_name) as file:
        figure.savefig(file, format="png")
