"""Tell a table's header and rows of data from the titles, units and totals around them."""

import re
from typing import NamedTuple

import pandas as pd

from mesa_rc.tables.columns import MISSING, holds_numbers, is_value
from mesa_rc.tables.times import SAMPLE_COLUMNS, TIME_NAME

SAMPLE_ROWS = 200  # The layout is judged from the file's top left corner.
UNIT = re.compile(
    r"[\[(].*|.*[/°%].*|([kmµunc]|kilo|milli|micro)?(m|s|g|w|wh|v|hz|pa|(sec|second|volt|amp|watt"
    r"|meter|metre|gram|strain|newton)s?)|rad(ians)?|deg(rees)?|eur|usd|[$€£]"
    r"|rpm|bar|celsius|kelvin|percent|dollars|euros",
    re.IGNORECASE,
)
TOTAL = re.compile(r"\b((sub)?totals?|sum|mean|average|summe|gesamt)\b", re.IGNORECASE)


class Header(NamedTuple):
    """What stands above a table's data."""

    names: list[str]  # of all columns, the empty ones too
    units: dict[str, str]  # by name, from a row under the names
    start: int  # the number of the first row of data
    left_out: list[int]  # the other rows above that


def find_header(grid: pd.DataFrame) -> Header:
    """Read the first rows of a file, whose cells are text or a workbook's values."""
    top = grid.iloc[:, :SAMPLE_COLUMNS].map(_as_text)
    top = top[(top != "").any(axis=1)]
    if top.empty:
        raise ValueError("it has no rows of data")
    filled, value = top != "", top.map(is_value)
    word = ~value & ~top.map(str.lower).isin(MISSING)
    lower = top.index[len(top) // 2 :]
    holds_values = value.loc[lower].sum() > word.loc[lower].sum()
    is_data = value.any(axis=1) & ~word.loc[:, holds_values].any(axis=1)
    is_data &= 2 * filled.sum(axis=1) > filled.loc[lower].sum(axis=1).median()
    first, header = is_data.idxmax(), None
    # A row such as X, Y, Z, X, Y, Z is the header, whatever names and numbers stand above it.
    x, y = ((top.map(str.lower) == axis).sum(axis=1) for axis in "xy")
    if (axes := (x > 1) & (y > 1) & ~value.any(axis=1)).any():
        header = axes.idxmax()
        first = (is_data & (top.index > header)).idxmax()
    elif not is_data.any() or _is_numbered_header(top.loc[first:]):
        header = first
    elif word.loc[: first - 1].any(axis=None):
        above = top.loc[: first - 1, filled.loc[first:].any()]
        header = max(above.index[::-1], key=lambda row: _likeness(list(above.loc[row])))
    if header is None:
        return Header([""] * grid.shape[1], {}, top.index[0], [])
    # Text right under the header gives units. A row with any value is data, however faulty.
    start = header + 1
    for row in top.loc[start : first - 1].index:
        if value.loc[row].any() or (filled.at[row, 0] and not word.loc[row].any()):
            break
        start = row + 1
    left_out = [row for row in top.loc[: start - 1].index if row != header]
    names = _qualified([_as_text(name).lstrip("# ") for name in grid.loc[header]], grid, header)
    below = map(_as_text, grid.loc[start - 1] if start > header + 1 else ())
    units = {name: unit.strip("[]()") for name, unit in zip(names, below, strict=False) if unit}
    return Header(names, units, start, left_out)


def _qualified(names: list[str], grid: pd.DataFrame, header: int) -> list[str]:
    """Tell repeating groups of names apart by the labels right above them, as in "fish 2 X".

    A label reaches to the next one, as a merged cell does. A row that tells nothing is skipped.
    """
    own = pd.Series(names)
    repeated = own.duplicated(keep=False) & (own != "")
    if own[repeated].nunique() < 2:
        return names
    above = grid.loc[: header - 1].map(_as_text)
    blank = above.index[(above == "").all(axis=1)]
    labels = pd.Series("", own.index)
    for _, row in above.loc[max(blank, default=0) + 1 :].iterrows():
        longer = labels + row.mask(row == "").ffill().fillna("") + " "
        if (longer + own)[repeated].nunique() > (labels + own)[repeated].nunique():
            labels = longer
    return list(own.mask(repeated, (labels + own).str.strip()))


def _as_text(cell: object) -> str:
    return "" if pd.isna(cell) else " ".join(str(cell).split())


def _likeness(cells: list[str]) -> float:
    """A header fills the most columns with distinct names, one of them a time's and none a unit."""
    names = {cell for cell in cells if cell and not is_value(cell)}
    hints = sum(bool(TIME_NAME.fullmatch(name)) - bool(UNIT.fullmatch(name)) for name in names)
    return sum(map(bool, cells)) + len(names) + hints / 2


def _is_numbered_header(top: pd.DataFrame) -> bool:
    """Whether the first row counts its columns from 0, as pandas does, or names them by time."""
    cells, below = ([c for c in row if is_value(c)] for row in top.iloc[[0, 1 % len(top)]].values)
    if cells == [str(i) for i in range(len(cells))] and len(top) > 1:
        return top.iloc[0, 0] == "" or (top.iloc[0, 0] == "0" and not "".join(below).isdigit())
    dated = re.compile(r"(19|20)\d\d([-QM ].+)?").fullmatch
    rising = len(cells) > 1 and all(map(dated, cells)) and cells == sorted(set(cells))
    return rising and not is_value(top.iloc[0, 0]) and not all(map(dated, below))


def trim(body: pd.DataFrame, header: Header) -> pd.DataFrame:
    """Name the columns. Leave out what is empty, comments, and closing totals and notes."""
    for i in body.select_dtypes(exclude="number"):
        column = body[i]
        if pd.api.types.is_string_dtype(column):
            column = column.str.strip()
        body[i] = column.mask(column == "")
    filled = body.notna().copy()  # In one block, which is quicker for a wide table.
    kept = filled.any(axis=1)
    if body.iloc[:, 0].dtype.kind != "f":
        kept &= ~body.iloc[:, 0].astype("string").str.match(r"#(\s|$)|```", na=False)
    kept[_closing_rows(body.iloc[:, :SAMPLE_COLUMNS].loc[kept.index[kept][-20:]])] = False
    names, left_out = header.names, header.left_out + list(body.index[filled.any(axis=1) & ~kept])
    used = body.columns[filled[kept].any()]
    if len(used) == 1 and holds_numbers(body[used[0]][kept]):
        kept |= _gaps(kept, filled.any(axis=1))
    table = pd.DataFrame({i: body[i] if kept.all() else body[i][kept] for i in used}, copy=False)
    # A comma inside a number spills the row over the header's end, and shifts its cells.
    for i in used[used > max((i for i, name in enumerate(names) if name), default=len(names))]:
        if is_value(str(table.at[row := table[i].first_valid_index(), i])):
            raise ValueError(f"row {row} has more cells than the header")
    given = pd.Series([name or f"column {i + 1}" for i, name in enumerate(names)])
    repeats = given.groupby(given).cumcount()
    table.columns = list(given.mask(repeats > 0, given + (repeats + 1).map(" ({})".format))[used])
    table.attrs["left_out"] = tuple(map(int, left_out))
    return table


def _gaps(kept: pd.Series, filled: pd.Series) -> pd.Series:
    """The blank lines between a lone column's numbers, as which spreadsheets save empty cells.

    Where no two numbers are on adjacent lines, the file is only double-spaced.
    """
    around = kept.astype(float).where(filled)
    is_single_spaced = (kept & kept.shift(fill_value=False)).any()
    return ~filled & (around.ffill() + around.bfill() == 2) & is_single_spaced


def _closing_rows(end: pd.DataFrame) -> list[int]:
    """The last rows, if they are totals, or lone notes such as "Source: ERP"."""
    closing: list[int] = []
    rows = {row: [str(cell) for cell in cells.dropna()] for row, cells in end.iterrows()}
    usual = max(rows.values(), key=lambda cells: sum(map(is_value, cells)), default=[])
    for row, cells in reversed(rows.items()):
        words = [cell for cell in cells if not is_value(cell) and cell.lower() not in MISSING]
        # In a row that keeps its time, "total" is a series' name or a word in a remark.
        is_total = any(map(TOTAL.search, words)) and not any(map(TOTAL.search, usual))
        is_total &= cells[0] in words or sum(map(is_value, cells)) < sum(map(is_value, usual))
        is_total &= not any(re.match(r"\d+[-/.]\w+[-/.]\d\d(\d\d)?\b", cell) for cell in cells)
        is_note = cells == words[:1] and bool(re.search(r"\w: |\w \w+ \w", cells[0]))
        if not (is_total or is_note):
            break
        closing.append(row)
    return closing
