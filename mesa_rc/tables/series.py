"""The series in a table: its columns of numbers, in the order of its times.

A long table holds several series one below another.
"""

import re
from collections.abc import Sequence
from itertools import combinations
from pathlib import Path

import pandas as pd

from mesa_rc.checks import require_memory
from mesa_rc.tables.columns import find_column, folded, holds_numbers, numbers, refuse_cells
from mesa_rc.tables.reading import read_table
from mesa_rc.tables.summary import describe
from mesa_rc.tables.timeline import UnevenTimesError, place, undo_clock_changes
from mesa_rc.tables.times import (
    IGNORE,
    SAMPLE_COLUMNS,
    TIME_NAME,
    find_time_column,
    refuse_hidden_times,
    time_parts,
    times,
)

ID_NAME = re.compile(r"(.*[ _])?id|series", re.IGNORECASE)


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
        Names of columns, or of a long table's series, in any letter case. By default, all.
    time : str or bool
        The name of the column of times; True to find it; False to take the rows as they come.
    day_first : bool, optional
        Whether 01/02/2024 is in February, for a file that does not show it.
    decimal : "." or ",", optional
        The decimal mark, for a file that does not show it.

    Returns
    -------
    DataFrame of shape (rows, series)
        Floats, oldest first, NaN where a cell is missing. The index holds the times or, if
        there are none, counts the rows from 1. `attrs["summary"]` says what was read.

    Examples
    --------
    >>> _ = Path("shop.csv").write_text("Year;Sales\\n2024;12,5\\n2023;11,0\\n")
    >>> read_series("shop.csv")["Sales"].tolist()
    [11.0, 12.5]
    """
    names = [columns] if isinstance(columns, str) else list(columns or [])
    asked = {*map(folded, names), folded(str(time))}
    table = read_table(
        path, decimal=decimal, text=lambda n: ID_NAME.fullmatch(n) and folded(n) not in asked
    )
    return series_in(table, names, time, day_first)


def series_in(
    table: pd.DataFrame, names: Sequence[str], time: str | bool, day_first: bool | None = None
) -> pd.DataFrame:
    """`read_series` for a table in memory."""
    known = set(map(folded, table))
    used = list(dict.fromkeys(find_column(table, name) for name in names if folded(name) in known))
    others = table.drop(columns=used)
    time_name = find_column(table, time) if isinstance(time, str) else None
    if not time_name and (time or not used):
        time_name = find_time_column(table)
        time_name = find_time_column(others) if time_name in used else time_name
    timing = {time_name, *time_parts(table, time_name).values()} if time_name else set()
    when = times(table, time_name, day_first=day_first) if time and time_name else None
    keys = [] if when is None else find_keys(others.drop(columns=[*timing], errors="ignore"), when)
    used = used or [n for n in table if n not in {*timing, *keys} and _is_series(table, n)]
    if not used:
        listed = ", ".join(map(repr, table.columns[:30]))
        raise ValueError(f"there is no column of numbers to forecast among {listed}")
    series = pd.DataFrame({name: numbers(table, name) for name in used})
    if when is None:
        if time:
            _refuse_doubtful_rows(others, series)
        series.index = pd.RangeIndex(1, len(series) + 1, name="step")
    elif keys:
        series = widened(series, table[keys], when.rename(time_name))
    else:
        when = undo_clock_changes(when).sort_values(kind="stable")
        series = series.loc[when.index].set_axis(pd.Index(when, name=time_name))
    if chosen := [name for name in names if folded(name) not in known]:
        chosen = [find_column(series if keys else table, name) for name in chosen]
        series = series[list(dict.fromkeys(chosen))].dropna(how="all")
    if when is not None and len(series) > 1:
        try:
            place(series.index)
        except UnevenTimesError as error:
            near = series.index[max(error.position - 1, 0) : error.position + 1]
            rows = when.index[when.isin(near)]
            fault = f"column {time_name!r}, row {rows[-1]}: {error} (see row {rows[0]})"
            raise ValueError(f"{fault}; correct it, {IGNORE}") from error
    index = None if when is None else series.index
    unused = list(table.columns.difference([*used, *keys, *timing], sort=False))
    series.attrs = {"summary": describe(table, used, index, keys), "unused": unused}
    return series


def _is_series(table: pd.DataFrame, name: str) -> bool:
    """Whether a column holds numbers, and does not only count rows, as pandas' and R's index do."""
    column = table[name]
    counter = name.lower() in ("column 1", "unnamed: 0", "row", "no") or TIME_NAME.fullmatch(name)
    if counter and table.shape[1] > 1:
        steps = pd.to_numeric(column, errors="coerce").diff().abs()
        return holds_numbers(column) and bool(steps.iloc[1:].isin([0, 1]).mean() < 0.75)
    return holds_numbers(column) and (table.shape[1] == 1 or not ID_NAME.fullmatch(name))


def _refuse_doubtful_rows(table: pd.DataFrame, series: pd.DataFrame) -> None:
    """With no times to check, a total would pass, or rows that run backwards, sideways or twice."""
    if sum(bool(re.match(r"(19|20)\d\d\b", name)) for name in series) > 1:
        raise ValueError(f"the times run along the header; turn them into a column, {IGNORE}")
    table = table.iloc[:, :SAMPLE_COLUMNS]
    for name, column in table.items():
        is_counter = TIME_NAME.fullmatch(name) and column.nunique() > 1
        if is_counter and (keys := find_keys(table, column)):
            raise ValueError(f"{name!r} repeats for each {keys[0]!r}; use --time {name}, {IGNORE}")
        if list(series) != [name]:  # The only series cannot be its own times.
            refuse_hidden_times(column, not holds_numbers(column) or bool(ID_NAME.fullmatch(name)))
    above, last = series.iloc[:-1, :SAMPLE_COLUMNS], series.iloc[-1, :SAMPLE_COLUMNS]
    summed = ((above.sum() - last).abs() < 1e-4 * last) & ((above > 0).mean() > 0.9)
    if len(above) > 7 and summed.any():
        advice = f"may mark a total; remove the row, {IGNORE}"
        refuse_cells(series[summed.idxmax()], pd.Series(True, series.index[-1:]), advice)


def find_keys(table: pd.DataFrame, when: pd.Series) -> list[str]:
    """The fewest columns that tell a long table's series apart; none if it is not long."""
    if named := [name for name in table if name.lower() == "unique_id"]:
        return named
    if len(when) < 1.25 * when.nunique():
        return []
    labels = [n for n in table if not TIME_NAME.fullmatch(n) and table[n].nunique() < len(when) / 2]
    labels.sort(key=lambda name: table[name].dtype.kind != "O")
    for keys in (list(keys) for n in (1, 2, 3) for keys in combinations(labels[:8], n)):
        group = table.groupby(keys, dropna=False, observed=True).ngroup()
        # Small counts could tell rows apart by chance, so numbers must label nearly whole series.
        whole = (group.max() + 1) * when.nunique() < 1.25 * len(when)
        labelled = whole or all(table[key].dtype.kind == "O" for key in keys)
        if labelled and pd.DataFrame({0: group, 1: when}).duplicated().mean() < 0.01:
            return keys
    return []


def widened(values: pd.DataFrame, keys: pd.DataFrame, when: pd.Series) -> pd.DataFrame:
    """A column for each series, oldest first."""
    for _, column in keys.items():
        refuse_cells(column, column.isna(), "names no series; correct the row")
    first, *rest = (keys[key].astype(str).str.removesuffix(".0") for key in keys)
    labels = (first.str.cat(rest, sep=" ") if rest else first).str.normalize("NFC")
    require_memory(8 * labels.nunique() * when.nunique() * values.shape[1], "this table's series")
    series = {}
    for label, rows in values.groupby(labels, sort=False):
        own = undo_clock_changes(when[rows.index])
        refuse_cells(own, own.duplicated(), f"is repeated in the series {label!r}; correct it")
        for name, column in rows.set_axis(own).items():
            series[label if values.shape[1] == 1 else f"{label} {name}"] = column
    return pd.DataFrame(series).sort_index()
