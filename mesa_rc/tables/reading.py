"""Read a table as people save it: find its separator, its header and its rows of data."""

import csv
import io
import re
from collections import Counter
from itertools import islice
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
import pandas as pd

from mesa_rc.tables.columns import MISSING, convert_numbers, is_value

MAX_BYTES = 1_000_000_000
SAMPLE_ROWS = 200  # The layout is judged from the top of the file.
UNIT = re.compile(r"[\[(].*|.*[/°%].*|[kmµnc]?(m|s|g|w|wh|v|hz|pa)|rad|deg|eur|usd", re.IGNORECASE)
SUMMARY = re.compile(r"(grand )?(totals?|sum|mean|average):?", re.IGNORECASE)


def read_table(path: str | Path, *, decimal: str | None = None) -> pd.DataFrame:
    """Read a CSV, TSV, Parquet or xlsx file (its first sheet).

    Titles and comments, a row of units, empty rows and columns, and a closing total are left
    out. Columns with no header are called "column 1", "column 2" and so on.

    Parameters
    ----------
    path : str or Path
        Any extension but those of Parquet and Excel is read as UTF-8 text.
    decimal : "." or ",", optional
        The decimal mark, for a file whose numbers could be read both ways.

    Returns
    -------
    DataFrame
        In the file's order, and indexed by the file's row numbers, for messages. A column of
        numbers is numeric, and any other is text: take them out with `columns.numbers` and
        `times.times`, which name the cell that they cannot read.
    """
    path = Path(path)
    if decimal not in (None, ".", ","):
        raise ValueError(f"decimal must be '.' or ',', not {decimal!r}")
    if not path.is_file():
        raise ValueError(f"there is no file {path}")
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"{path} is larger than the limit of {MAX_BYTES:,} bytes")
    suffix, separator = path.suffix.lower(), None
    if suffix in (".xls", ".ods", ".numbers"):
        raise ValueError(f"{path}: {suffix} files are not read; save it as xlsx or CSV")
    try:
        if suffix in (".parquet", ".pq"):
            table = _read_parquet(path)
        elif suffix in (".xlsx", ".xlsm"):
            cells = pd.read_excel(path, engine="openpyxl", header=None, dtype=str, na_filter=False)
            table = _below_header(cells)
        else:
            text = path.read_text(encoding="utf-8-sig", errors="replace")
            separator = _find_separator(text)
            table = _below_header(_split(text, separator))
    except (ValueError, OSError, KeyError, BadZipFile, csv.Error) as error:
        raise ValueError(f"cannot read {path}: {str(error).strip()}") from error
    if table.empty:
        raise ValueError(f"{path} has no rows of data")
    table.columns = _distinct(list(table.columns))
    return convert_numbers(table.rename_axis("row"), decimal, separator)


def _read_parquet(path: Path) -> pd.DataFrame:
    table = pd.read_parquet(path)
    if any(table.index.names) or isinstance(table.index, pd.DatetimeIndex | pd.PeriodIndex):
        table = table.reset_index(allow_duplicates=True)
    table.columns = [str(name).strip() for name in table.columns]
    table.index = pd.RangeIndex(1, len(table) + 1)
    return table.dropna(how="all") if table.shape[1] > 1 else table


def _top_rows(text: str, separator: str) -> list[list[str]]:
    lines = (line.strip(" ") for line in text[:2_000_000].split("\n", SAMPLE_ROWS)[:SAMPLE_ROWS])
    return list(islice(csv.reader(lines, delimiter=separator, skipinitialspace=True), SAMPLE_ROWS))


def _find_separator(text: str) -> str:
    """The first separator that cuts most lines alike. A single column gets a tab."""
    for separator in "\t;|, ":
        rows = [row for row in _top_rows(text, separator) if any(row) and row[0][:1] != "#"]
        if 2 * sum(len(row) > 1 for row in rows) <= len(rows):
            continue
        # Under a header of one cell, "12,5" is a number and "5 Jan 2024" is a date.
        headers = [row for row in rows if not any(map(is_value, row))]
        width = Counter(map(len, rows)).most_common(1)[0][0]
        if separator in ", " and headers and max(map(len, headers)) == 1 and width == 2:
            continue
        return separator
    return "\t"


def _split(text: str, separator: str) -> pd.DataFrame:
    if "\0" in text[:20]:
        raise ValueError("it is not UTF-8 text; save it as CSV UTF-8 or xlsx")
    width = max(map(len, _top_rows(text, separator)), default=0)
    if width == 0:
        return pd.DataFrame()
    if width == 1:  # Writers quote an empty cell to tell it from an empty row.
        text = re.sub(r'(?m)^""$', "NA", text)
    return pd.read_csv(
        io.StringIO(text),
        sep=separator,
        names=range(width + 1),  # One to spare, for a stray separator.
        dtype=str,
        na_filter=False,
        skip_blank_lines=False,
        skipinitialspace=True,
    )


def _below_header(cells: pd.DataFrame) -> pd.DataFrame:
    """Turn a grid of text into named columns, indexed by row number."""
    if cells.empty:
        return cells
    cells = cells.fillna("").apply(lambda column: column.str.strip())
    cells.index = pd.RangeIndex(1, len(cells) + 1)
    cells = cells[(cells != "").any(axis=1)]
    if cells.empty:
        return cells
    header, start = _find_header(cells.head(SAMPLE_ROWS).to_numpy(dtype=object))
    names = [""] * cells.shape[1] if header is None else list(cells.iloc[header])
    body = cells.iloc[start:]
    body = body[~body.iloc[:, 0].str.match(r"#(\s|$)")]
    if len(body) and SUMMARY.fullmatch(next(cell for cell in body.iloc[-1] if cell)):
        body = body.iloc[:-1]

    filled = (body != "").to_numpy(dtype=bool)
    for i in np.flatnonzero(filled.any(axis=0)):
        # A comma inside a number spills the row over the header's end, and shifts its cells.
        if any(names) and not any(names[i:]):
            spilt = body.iloc[:, i][filled[:, i]]
            if is_value(spilt.iloc[0]):
                raise ValueError(f"row {spilt.index[0]} has more cells than the header")
    body.columns = [
        " ".join(name.lstrip("# ").split()) or f"column {i + 1}" for i, name in enumerate(names)
    ]
    return body.loc[:, filled.any(axis=0)]


def _find_header(top: np.ndarray) -> tuple[int | None, int]:
    """The position of the header, if there is one, and of the first row of data."""
    filled = top != ""
    value = np.vectorize(is_value, otypes=[bool])(top)
    missing = np.vectorize(lambda cell: cell.lower() in MISSING, otypes=[bool])(top)
    words = ~value & ~missing
    lower = slice(len(top) // 2, None)
    holds_values = value[lower].sum(axis=0) > words[lower].sum(axis=0)
    is_data = (
        value.any(axis=1)
        & ~words[:, holds_values].any(axis=1)
        & (2 * filled.sum(axis=1) > np.median(filled[lower].sum(axis=1)))
    )
    if not is_data.any():
        return 0, 1
    start = int(is_data.argmax())
    if start == 0:
        return (0, 1) if _is_numbered_header(top) else (None, 0)

    used = filled[start:].any(axis=0)

    def likeness(row: int) -> tuple[float, int]:
        names = top[row, words[row] & used]
        units = sum(bool(UNIT.fullmatch(name)) for name in names)
        return filled[row, used].sum() + len(names) - units / 2, row

    header = max(range(start), key=likeness)
    if not words[header].any():
        return None, 0
    # Text right under the header gives units. A row with any value is data, however faulty.
    after = header + 1
    while after < start and not value[after].any() and words[after].any() | ~filled[after, 0]:
        after += 1
    return header, after


def _is_numbered_header(top: np.ndarray) -> bool:
    """Whether the first row is the 0, 1, 2, ... that pandas writes for unnamed columns."""
    cells = [cell for cell in top[0] if cell]
    if len(top) < 2 or cells != [str(i) for i in range(len(cells))]:
        return False
    return top[0, 0] == "" or not all(cell.isdigit() for cell in top[1] if cell)


def _distinct(names: list[str]) -> list[str]:
    seen: Counter[str] = Counter()
    distinct = []
    for name in names:
        seen[name] += 1
        distinct.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return distinct
