"""Series in files: a table's columns of numbers in the order of its times, and their forecasts."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from mesa_rc.atomic import write_atomically
from mesa_rc.tables.columns import find_column, holds_numbers, numbers
from mesa_rc.tables.reading import read_table
from mesa_rc.tables.timeline import UnevenTimesError, place
from mesa_rc.tables.times import calendar_parts, find_time_column, times

if TYPE_CHECKING:
    from mesa_rc.forecasting.forecaster import Forecast


def read_series(
    path: str | Path,
    columns: str | Sequence[str] | None = None,
    *,
    time: str | bool = True,
    day_first: bool | None = None,
    decimal: str | None = None,
) -> pd.DataFrame:
    """Read series from a CSV, TSV, Parquet or xlsx file, ready for a `Forecaster`.

    Parameters
    ----------
    path : str or Path
    columns : str or list of str, optional
        Names, in any letter case. By default, every column of numbers.
    time : str or bool
        The name of the column of times; True to find it; False to take the rows as they come.
    day_first : bool, optional
        Whether 01/02/2024 is in February, for a file that does not show it.
    decimal : "." or ",", optional
        The decimal mark, for a file that does not show it.

    Returns
    -------
    DataFrame of shape (rows, columns)
        Floats, oldest first, NaN where a cell is missing. The index holds the times or, if
        there are none, counts the rows from 1.
    """
    table = read_table(path, decimal=decimal)
    names = [columns] if isinstance(columns, str) else list(columns or [])
    names = list(dict.fromkeys(find_column(table, name) for name in names))
    if isinstance(time, str):
        time_name: str | None = find_column(table, time)
    else:
        time_name = find_time_column(table)
        if time_name in names:
            time_name = None
    if not names:
        skipped = {time_name, *calendar_parts(table, time_name or "").values()}
        names = [
            name
            for name, column in table.items()
            if name not in skipped and holds_numbers(column) and not _counts_rows(table, name)
        ]
    if not names:
        listed = ", ".join(map(repr, table.columns[:30]))
        raise ValueError(f"{path} has no column of numbers to forecast among {listed}")
    series = pd.DataFrame({name: numbers(table, name) for name in names})
    if time_name is None or time is False:
        return series.set_axis(pd.RangeIndex(1, len(series) + 1, name="step"))

    when = times(table, time_name, day_first=day_first).sort_values(kind="stable")
    index = pd.Index(when, name=time_name)
    try:
        if len(index) > 1:
            place(index)
    except UnevenTimesError as error:
        row, previous = when.index[error.position], when.index[error.position - 1]
        raise ValueError(
            f"column {time_name!r}, row {row}: {error} (see row {previous})"
        ) from error
    return series.loc[when.index].set_axis(index)


def _counts_rows(table: pd.DataFrame, name: str) -> bool:
    """Whether this column only numbers the rows, as the index that pandas and R write does."""
    return (
        name.lower() in ("column 1", "unnamed: 0", "id", "index", "row", "no")
        and table.shape[1] > 1
        and table[name].dtype == float
        and (table[name].diff().iloc[1:].abs().eq(1).all())
    )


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
