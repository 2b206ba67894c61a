"""Options that several commands share."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from mesa_rc.reservoirs.definition import Definition
    from mesa_rc.search.space import Dimension

Reservoir = Annotated[
    str,
    typer.Argument(
        metavar="[NAME or FILE]",
        help="starlings, boids, ants, combined, wave, predator, shoal, esn, nvar, several joined "
        "by +, a TOML definition, or a Python file with your own model.",
    ),
]
Task = Annotated[
    str | None,
    typer.Option(
        metavar="NAME or FILE",
        help="suite, general, a family or subtask such as memory or narma10, a Python file, or a "
        "table (FILE.csv:TARGET). By default the definition's own.",
    ),
]
Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Set a parameter. Repeatable."),
]
Seeds = Annotated[int, typer.Option(metavar="N", min=1, max=1_000_000, help="Number of seeds.")]
Seed = Annotated[int, typer.Option(metavar="FIRST", min=0, help="The first seed.")]
Workers = Annotated[
    int | None, typer.Option(metavar="N", min=1, help="Cores to use. By default all.")
]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Run on the Dask cluster at this address.")
]
Folder = Annotated[
    Path | None,
    typer.Option(
        metavar="FOLDER",
        help="For the runs and results. By default in results/, named after the settings.",
    ),
]
DayFirst = Annotated[
    bool | None,
    typer.Option("--day-first/--month-first", help="How to read 01/02/2024.", show_default=False),
]
Decimal = Annotated[
    str | None, typer.Option(metavar="MARK", help="The decimal mark, if the file leaves doubt.")
]
Plot = Annotated[Path | None, typer.Option(metavar="FILE", help="Draw the result (png, svg, pdf).")]
Measures = Annotated[
    bool, typer.Option("--measures", help="Also measure the swarm's state: polarization and so on.")
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON in place of a table.")]


def split_setting(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise ValueError(f"expected KEY=VALUE, such as n_agents=40, not {text!r}")
    return name.strip(), value.strip()


def definition_from(reservoir: str, settings: list[str] | None, task: str | None) -> Definition:
    """Combine the reservoir argument with --set and --task."""
    from mesa_rc.files.definitions import find_definition, spelling

    definition = find_definition(reservoir)
    pairs = map(split_setting, settings or [])
    definition = definition.updated(**{spelling(definition, name): value for name, value in pairs})
    return definition.for_task(task)


def dimension_from(definition: Definition, text: str) -> str | Dimension:
    """Read KEY, KEY=LOW:HIGH or KEY=LOW:HIGH:log."""
    from mesa_rc.files.definitions import spelling
    from mesa_rc.search.space import SIZE_NAMES, Dimension, named

    typed, equals, bounds = text.partition("=")
    name = spelling(definition, typed)
    if not equals:
        return name
    numbers = bounds.lower().removesuffix(":log")
    try:
        low, high = map(float, numbers.split(":"))
    except ValueError:
        raise ValueError(
            f"--vary takes KEY, KEY=LOW:HIGH or KEY=LOW:HIGH:log, such as hold=1:20, not {text!r}"
        ) from None
    is_size = bool(named(SIZE_NAMES, [name])) and low > 0
    return Dimension(name, low, high, log=is_size or numbers != bounds.lower())
