"""Forecasts in files."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from mesa_rc.atomic import write_atomically
from mesa_rc.tables.series import read_series  # noqa: F401

if TYPE_CHECKING:
    from mesa_rc.forecasting.forecaster import Forecast


def write_forecasts(forecasts: Sequence[Forecast], path: str | Path) -> None:
    """Write times, forecasts and intervals as CSV, with a prefix for each of several columns."""
    tables = [
        f.table.add_prefix(f"{f.history.name} ") if len(forecasts) > 1 else f.table
        for f in forecasts
    ]
    table = pd.concat(tables, axis=1)
    table = table.rename(columns=_inert).rename_axis(_inert(str(table.index.name or "row")))
    with write_atomically(path) as file:
        table.to_csv(file, float_format="%.15g")


def _inert(name: str) -> str:
    """Keep a spreadsheet from running a name as a formula."""
    return f"'{name}" if name.startswith(("=", "+", "-", "@")) else name
