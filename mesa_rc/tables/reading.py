"""From a file to a table of named columns."""

import csv
import re
import zlib
from collections.abc import Callable
from contextlib import closing
from itertools import chain
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import charset_normalizer
import pandas as pd

from mesa_rc.checks import require_memory
from mesa_rc.tables.columns import BOTH_MARKS, convert_numbers, is_value, shown_marks
from mesa_rc.tables.layout import SAMPLE_ROWS, Header, find_header, trim

MAX_BYTES = 1_000_000_000
SAMPLE_BYTES = 4_000_000
# A header is little text to judge by, so each encoding's chaos is raised by how unlikely it is.
ENCODINGS = {"utf_8": -99, "utf_16": -50, "cp1252": 0, "cp1250": 0.4, "cp1251": 0.41, "cp932": 0.3}
ONE_COLUMN = "\x1f"  # A separator that no line holds.
# What the libraries raise for a damaged file. Broken XML is a SyntaxError.
DAMAGE = ValueError, TypeError, OSError, LookupError, SyntaxError, BadZipFile, zlib.error, csv.Error
# From pandas 3.1 on, every number is read to its last digit, and the option is deprecated.
EXACT = {"float_precision": "round_trip"} if re.match(r"2\.|3\.0", pd.__version__) else {}


def read_table(
    path: str | Path, *, decimal: str | None = None, text: Callable[[str], object] | None = None
) -> pd.DataFrame:
    """Read a CSV, TSV, Parquet or xlsx file (its first visible sheet).

    Parameters
    ----------
    path : str or Path
        Any extension but those of Parquet and Excel is read as text.
    decimal : "." or ",", optional
        The decimal mark, for a file whose numbers could be read both ways.
    text : function of a column's name, optional
        True for the columns that stay text, such as identities.

    Returns
    -------
    DataFrame
        In the file's order, and indexed by the file's row numbers. A column of numbers is numeric,
        and any other is text. Titles, units, comments and totals are left out, and listed in
        `attrs["left_out"]`. Columns with no header are called "column 1", "column 2" and so on.

    Examples
    --------
    >>> _ = Path("shop.csv").write_text("Item;Price\\ntea;2,5\\ncake;3,0\\n")
    >>> read_table("shop.csv")["Price"].tolist()
    [2.5, 3.0]
    """
    return read_with_header(Path(path), decimal, text or (lambda name: False))[0]


def read_with_header(
    path: Path, decimal: str | None, is_text: Callable[[str], object]
) -> tuple[pd.DataFrame, Header]:
    """`read_table`, and what else the file says of its columns."""
    suffix = path.suffix.lower()
    if decimal not in (None, ".", ","):
        raise ValueError(f"decimal must be '.' or ',', not {decimal!r}")
    require_file(path)
    if suffix in (".xls", ".ods", ".numbers"):
        raise ValueError(f"{path}: {suffix} files are not read; save it as xlsx or CSV")
    known, usual = BOTH_MARKS[decimal] if decimal else "", "."
    try:
        if suffix in (".parquet", ".pq"):
            table = as_table(pd.read_parquet(path))
            table = table.dropna(how="all") if table.shape[1] > 1 else table
            header = Header(list(table), {}, 1, [])
        elif suffix in (".xlsx", ".xlsm"):
            table, header = _read_workbook(path)
        else:
            table, header, known, usual = _read_text(path, known, is_text)
    except DAMAGE as error:
        raise ValueError(f"cannot read {path}: {str(error).strip()}") from error
    if table.empty:
        where = " on its first visible sheet, the only one read" * suffix.startswith(".xls")
        raise ValueError(f"{path} has no rows of data{where}")
    convert_numbers(table, [name for name in table if not is_text(name)], known, usual)
    return table.rename_axis("row"), header


def require_file(path: Path) -> None:
    """Refuse a file of data that is missing, or too large to read."""
    if not path.is_file():
        raise ValueError(f"there is no file {path}")
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"{path} is larger than the limit of {MAX_BYTES:,} bytes")


def as_table(frame: pd.DataFrame) -> pd.DataFrame:
    """A DataFrame with its rows counted from 1. An index with a name or dates becomes columns."""
    if any(frame.index.names) or isinstance(frame.index, pd.DatetimeIndex | pd.PeriodIndex):
        frame = frame.reset_index([n for n in frame.index.names if n not in frame.columns])
    return frame.rename(columns=lambda name: str(name).strip()).set_axis(range(1, len(frame) + 1))


def _read_workbook(path: Path) -> tuple[pd.DataFrame, Header]:
    import openpyxl

    def cells(computed: bool) -> list[tuple[Any, ...]]:
        with closing(openpyxl.load_workbook(path, read_only=True, data_only=computed)) as book:
            sheet = min(book.worksheets, key=lambda sheet: sheet.sheet_state != "visible")
            sheet.reset_dimensions()  # Some programs state them wrongly.
            return list(sheet.rows)

    rows = cells(computed=True)
    for cell, formula in zip(chain(*rows), chain(*cells(computed=False)), strict=True):
        if formula.data_type == "f" and cell.value is None and cell.data_type == "n":
            remedy = "open the file in a spreadsheet program and save it again"
            raise ValueError(f"the formula in cell {cell.coordinate} has no stored value; {remedy}")
    grid = _grid([["NA" if cell.data_type == "e" else cell.value for cell in row] for row in rows])
    header = find_header(grid.head(SAMPLE_ROWS))
    return trim(grid.loc[header.start :].copy(), header).infer_objects(), header


def _read_text(
    path: Path, known: str, is_text: Callable[[str], object]
) -> tuple[pd.DataFrame, Header, str, str]:
    """Also give the marks that its numbers are `known` to have, and those usual in such a file."""
    with path.open("rb") as file:
        head = file.read(SAMPLE_BYTES)
    head = head.rsplit(b"\n", 1)[0] if len(head) == SAMPLE_BYTES else head
    encoding, text = _decode(head)
    lines = [line + "\n" for line in re.split("\r\n?|\n", text, maxsplit=2 * SAMPLE_ROWS)]
    separator = _find_separator(lines[:SAMPLE_ROWS])
    top = _grid(_split(lines[: 2 * SAMPLE_ROWS], separator)[:SAMPLE_ROWS])
    header = find_header(top)
    names, start = header.names, header.start
    known = known or shown_marks(top.loc[start:])
    # Those who write 31.01.2024 write decimal commas too, as do those who use semicolons.
    dotted = separator == "\t" and any(re.search(r"\d\.\d\d\.\d{4}", line) for line in lines[:20])
    usual = "," if dotted or separator == ";" else ".," if separator == "," else "."
    mark = (known or usual)[0]

    def parse(numeric: list[int]) -> pd.DataFrame:
        with path.open(encoding=encoding) as file:
            return pd.read_csv(
                file,
                sep=separator,
                skiprows=start - 1,
                names=list(top),
                dtype=dict.fromkeys(top, str) | dict.fromkeys(numeric, float),
                decimal=mark,
                keep_default_na=False,
                na_values=dict.fromkeys(numeric, ("", "NA", "NaN", "nan")),
                skip_blank_lines=False,
                skipinitialspace=True,
                **EXACT,
            )

    # Plain numbers go straight through the C parser. If a later row is not plain, all is text.
    plain = re.compile(rf"[-+]?\d*(\{mark}\d*)?([eE][-+]?\d+)?|NA|NaN|nan|-?inf").fullmatch
    columns = enumerate(top.loc[start:].to_numpy().T)
    numeric = [i for i, cells in columns if all(map(plain, cells)) and not is_text(names[i])]
    try:
        body = parse(numeric if separator != ONE_COLUMN else [])
    except ValueError:
        body = parse([])
    body.index += start
    if separator == ONE_COLUMN:  # Writers quote an empty cell to tell it from an empty row.
        rows = enumerate(path.read_text(encoding).split("\n"), 1)
        body.loc[[row for row, line in rows if line == '""' and row >= start], 0] = "NA"
    _refuse_open_quotes(body, separator)
    return trim(body, header), header, known, usual


def _decode(head: bytes) -> tuple[str, str]:
    """The encoding and the text. The first words decide, since rows of numbers tell nothing."""
    fitting = charset_normalizer.from_bytes(
        head, steps=1, chunk_size=32, threshold=50, cp_isolation=list(ENCODINGS)
    )
    ranked = [(m.chaos + ENCODINGS[e], e, str(m)) for m in fitting for e in m.could_be_from_charset]
    _, encoding, text = min(ranked, default=(0, "", "\0"))
    if "\0" in text[:100]:
        raise ValueError("it is not text in a known encoding, or holds NULs; save it as CSV UTF-8")
    return encoding.replace("utf_8", "utf_8_sig"), text


def _grid(rows: list[list[Any]]) -> pd.DataFrame:
    """Rows numbered from 1, with a column to spare for a stray separator further down."""
    width = max(map(len, rows), default=0) + 1
    require_memory(16 * width * len(rows), "its cells")
    padded = [row + [""] * (width - len(row)) for row in rows]
    return pd.DataFrame(padded, range(1, len(rows) + 1), dtype=object)


def _split(lines: list[str], separator: str) -> list[list[str]]:
    return list(csv.reader(lines, delimiter=separator, skipinitialspace=True))


def _find_separator(lines: list[str]) -> str:
    """The first separator that cuts most lines."""
    lines = [line[:2000].strip(" \n") for line in lines if line.strip() and line[0] != "#"]
    for separator in "\t;|, ":
        rows = [_split([line], separator)[0] for line in lines]
        width = sorted(map(len, rows))[len(rows) // 2] if rows else 0
        # Under a header of one cell, "12,5" is a number.
        header = max((len(row) for row in rows if not any(map(is_value, row))), default=0)
        if width > 1 and not (separator in ", " and (header, width) == (1, 2)):
            return separator
    return ONE_COLUMN


def _refuse_open_quotes(body: pd.DataFrame, separator: str) -> None:
    """A note may run over lines, but a stray quotation mark swallows whole rows."""
    mark = re.escape(separator)
    for _, column in body.select_dtypes(exclude="number").items():
        broken = column[column.str.contains("\n", regex=False, na=False)]
        for row in broken.index[broken.str.contains(rf"\d{mark}\S|{mark}[-\d]|\n[-\d.,]+\n")]:
            raise ValueError(f"row {row}: a quotation mark runs on over the next rows; remove it")
