"""Long tables, which hold several series one below another."""

from itertools import combinations

import pandas as pd

from mesa_rc.checks import require_memory
from mesa_rc.tables.columns import refuse_cells
from mesa_rc.tables.timeline import undo_clock_changes
from mesa_rc.tables.times import TIME_NAME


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
