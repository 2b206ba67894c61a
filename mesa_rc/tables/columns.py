"""Find a table's columns by name, and read their numbers however they are spelt."""

import re
import unicodedata
from contextlib import suppress

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

MISSING = {"", "-", "--", "–", "—", ".", "..", "?", "na", "n/a", "n.a.", "#n/a", "<na>", "null"}
MISSING |= {"nan", "-nan", "none"}
NUMBER = {
    ".": r"[-+]?(((\d+|[1-9]\d{0,2}([, ']\d{3})+)(\.\d*)?|\.\d+)([eE][-+]?\d+)?|[iI]nf(inity)?)",
    ",": r"[-+]?(((\d+|[1-9]\d{0,2}([. ']\d{3})+)(,\d*)?|,\d+)([eE][-+]?\d+)?|[iI]nf(inity)?)",
}
BOTH_MARKS = {".": ".,", ",": ",."}  # The decimal mark, then the thousands'.
# A number, perhaps with a currency, a bound or a unit.
QUANTITY = rf"([A-Z]{{3}} |[<>~] ?)?({'|'.join(NUMBER.values())})( ?[^\d\s]{{1,9}}| \D+/m\d)?"
MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|(?:nov|dec)(?:ember)?)"
)
DATE = (  # Wider than what can be read, so that no column of times goes unnoticed.
    rf"(?i:\d[-/.]\d\d?[-/.]\d|\d:\d\d|\d[-. ]*{MONTH}(?![a-z])|\b{MONTH}[-. ']*\d|^\d\d/\d\d$"
    r"|\b(?:19|20)\d\d(?!\d)|\b(?:q[1-4]|fy)\W*\d\d|\dq\d|\d{8}t\d)"
)


def is_value(cell: str) -> bool:
    """Whether a cell looks like a number, perhaps with a unit, or a date, and not like a name."""
    value = r"[\W\d]*\d([eE][-+]?\d)?[\W\d]*|\d[\d.,]* [^\W\d]{1,3}"
    if not re.fullmatch(value, cell) and re.search(DATE, cell):
        words = rf"(?i){MONTH}|(mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?-i:[A-Z]{{2,3}}T)|utc|[ap]m|fy"
        cell = re.sub(rf"{words}|st|nd|rd|th|[qmwtz]", "", cell)
    return bool(re.fullmatch(value, cell))


def find_column(table: pd.DataFrame, name: str) -> str:
    """The table's own spelling of a column's name, whatever its letter case and spaces."""
    matches = [name] if name in table else [c for c in table if folded(c) == folded(name)]
    if len(matches) == 1:
        return matches[0]
    listed = ", ".join(map(repr, (matches or list(table.columns))[:30]))
    raise ValueError(f"no column is named {name!r}; choose from {listed}")


def folded(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def numbers(table: pd.DataFrame, name: str) -> pd.Series:
    """A column as floats, NaN where a cell is missing. Text or infinity is a ValueError."""
    column = table[find_column(table, name)]
    values = column.astype(float) if is_numeric_dtype(column) else _parsed(column, "")
    if np.isinf(values.to_numpy()).any():  # Quicker than pandas, for thousands of columns.
        refuse_cells(column, np.isinf(values), "is not a finite number; correct or empty the cell")
    return values


def holds_numbers(column: pd.Series) -> bool:
    """Whether a column is meant to hold numbers, though some of its cells may be faulty."""
    if column.dtype.kind in "Mm":
        return False
    if is_numeric_dtype(column):
        return bool(pd.notna(column.to_numpy()).any())
    text = _spelt(column.dropna().head(1000).astype(str)).dropna()
    numeric = text.str.fullmatch(QUANTITY) & ~text.str.contains(MONTH, case=False)
    return bool(2 * numeric.sum() > len(text))


def refuse_cells(column: pd.Series, faulty: pd.Series, reason: str) -> None:
    """Raise a ValueError that names the first faulty cell of a column, if there is one."""
    if faulty.any():
        row = faulty.idxmax()
        cell = "an empty cell" if pd.isna(column[row]) else repr(str(column[row])[:60])
        raise ValueError(f"column {column.name!r}, row {row}: {cell} {reason}")


def shown_marks(table: pd.DataFrame) -> str:
    """The marks that cells show beyond doubt: the decimal mark, and then any mark of thousands.

    A decimal mark shows if some cells can be read with it alone, and none with the other alone.
    """
    text = _spelt(pd.Series(table.to_numpy(dtype=object).ravel()[:100_000])).dropna()
    text = text[~text.str.fullmatch(r"(19|20)\d\d\.[01]\d|[01]\d\.(19|20)\d\d")]  # Months.
    point, comma = (text.str.fullmatch(NUMBER[mark]) for mark in ".,")
    if (point & ~comma).any() == (comma & ~point).any():
        return ""
    decimal, thousands = (".", ",") if (point & ~comma).any() else (",", ".")
    grouped = text[point ^ comma].str.contains(thousands, regex=False).any()
    return decimal + thousands * bool(grouped)


def convert_numbers(table: pd.DataFrame, names: list[str], known: str, usual: str) -> None:
    """Make floats of those of the named columns that hold numbers only.

    A column such as "1,234" fits both decimal marks. It follows the marks that are `known`, then
    the other columns, then the marks that are `usual` in such a file, and failing that stays text.
    """
    names = [name for name in names if table[name].dtype.kind == "O" and holds_numbers(table[name])]
    marks = known or shown_marks(table[names])
    # Where decimal commas are at home, files mix the marks: 919.600 beside 1,5 may be either.
    marks = ".," if marks == "." and usual != "," else marks or usual
    for name in names:
        with suppress(ValueError):  # `numbers` names the fault, if the column is used.
            table[name] = _parsed(table[name], marks)


def _spelt(column: pd.Series) -> pd.Series:
    """The text cells, with plain signs and spaces and no currency or percent sign; others NA."""
    if column.dtype == object:  # A workbook's numbers never pass through text.
        column = column.mask(column.map(type).isin([int, float]))
    text = column.astype("string").str.strip()
    text = text.mask(text.str.lower().isin(MISSING))
    if text.str.contains(r"[^-+0-9.,eE]", na=False).any():
        text = text.str.normalize("NFKC").str.replace("−", "-").str.replace("’", "'")
        text = text.str.replace(r" ?([A-Z]{0,2}\$|[£¥₠-₿%]) ?", "", regex=True)
        text = text.str.replace(r"^\((.*)\)$", r"-\1", regex=True)
    return text


def _parsed(column: pd.Series, marks: str) -> pd.Series:
    """Text as floats. A mark that no cell shows the meaning of must be among `marks`."""
    text = _spelt(column)
    fits = {mark: text.str.fullmatch(NUMBER[mark], na=True) for mark in NUMBER}
    decimal = max(fits, key=lambda mark: (fits[mark].sum(), marks.startswith(mark)))
    refuse_cells(column, ~fits[decimal], "is not a number; correct or empty the cell")
    shown = text[fits["."] != fits[","]]
    for mark in sorted({*NUMBER} - {*marks}):
        if shown.empty or (mark != decimal and not shown.str.contains(mark, regex=False).any()):
            advice = "could hold a decimal mark or a thousands mark; correct it, or give the"
            unclear = text.str.contains(mark, regex=False, na=False)
            refuse_cells(column, unclear, f"{advice} decimal mark of all columns (--decimal)")
    plain = text.str.replace("[, ']" if decimal == "." else "[. ']", "", regex=True)
    values = plain.str.replace(",", ".").fillna("nan").astype(float)
    if column.dtype == object:
        values = values.fillna(pd.to_numeric(column.where(text.isna()), errors="coerce"))
    return values
