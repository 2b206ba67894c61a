"""Find a table's columns by name, and read their numbers however they are spelt."""

import re
import unicodedata

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

MISSING = frozenset(
    ["", "-", "--", "–", "—", ".", "..", "?", "na", "n/a", "n.a.", "#n/a", "nan", "null", "none"]
)
# What is left of a number or a date once its words (months, weekdays, "PM") are taken out.
DATE_WORDS = re.compile(
    r"\b(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|mon|tue|wed|thu|fri|sat|sun)[a-z]*\b"
    r"|(?<=[\d ])([ap]m|utc|gmt|z)$|(?<=\d)(st|nd|rd|th)\b|(?<=\d)[- ]?[etqmw](?=[-+\d])"
    r"|^q[1-4](?=\W\d{4})",
    re.IGNORECASE,
)
DIGITS = re.compile(r"[-+−(\s$€£.,]*\d[-+−\d\s.,:/'’)%$€£]*")
NUMBER = {
    ".": r"[-+]?((\d+|[1-9]\d{0,2}([, ']\d{3})+)(\.\d*)?|\.\d+)([eE][-+]?\d+)?",
    ",": r"[-+]?((\d+|[1-9]\d{0,2}([. ']\d{3})+)(,\d*)?|,\d+)([eE][-+]?\d+)?",
}


def is_value(cell: str) -> bool:
    """Whether a cell looks like a number or a date, and not like a name."""
    return bool(DIGITS.fullmatch(cell) or DIGITS.fullmatch(DATE_WORDS.sub("", cell)))


def find_column(table: pd.DataFrame, name: str) -> str:
    """The table's own spelling of a column's name, whatever its letter case and spaces."""
    if name in table.columns:
        return name
    matches = [column for column in table.columns if _folded(column) == _folded(name)]
    if len(matches) == 1:
        return matches[0]
    listed = ", ".join(map(repr, (matches or list(table.columns))[:30]))
    raise ValueError(f"no column is named {name!r}; choose from {listed}")


def numbers(table: pd.DataFrame, name: str) -> pd.Series:
    """A column as floats, NaN where a cell is missing. Text or infinity is a ValueError."""
    column = table[find_column(table, name)]
    if is_numeric_dtype(column):
        values = column.astype(float)
        refuse_cells(column, np.isinf(values), "is not a finite number")
        return values
    text = _tidy(column)
    fits = {mark: text.str.fullmatch(NUMBER[mark], na=True) for mark in NUMBER}
    refuse_cells(column, ~max(fits.values(), key=np.count_nonzero), "is not a number")
    refuse_cells(
        column,
        text.str.contains("[.,]", na=False),
        "could hold a decimal mark or a thousands mark; give the decimal mark (--decimal)",
    )
    return _to_float(text, ".")


def holds_numbers(column: pd.Series) -> bool:
    """Whether a column is meant to hold numbers, though some of its cells may be faulty."""
    if is_numeric_dtype(column):
        return bool(column.notna().any())
    text = _tidy(column.head(1000)).dropna()
    return len(text) > 0 and text.str.fullmatch("|".join(NUMBER.values())).mean() > 0.5


def refuse_cells(column: pd.Series, faulty: pd.Series, reason: str) -> None:
    """Raise a ValueError that names the first faulty cell of a column, if there is one."""
    if faulty.any():
        row = faulty.idxmax()
        cell = "an empty cell" if pd.isna(column[row]) else repr(str(column[row])[:60])
        raise ValueError(f"column {column.name!r}, row {row}: {cell} {reason}")


def convert_numbers(
    table: pd.DataFrame, decimal: str | None, separator: str | None
) -> pd.DataFrame:
    """Make floats of each column of text that holds numbers only.

    A column such as "1,234" fits both decimal marks. It follows the other columns, then the
    separator's convention, and failing that stays text.
    """
    table = table.replace("", np.nan)
    texts = {
        name: _tidy(column)
        for name, column in table.items()
        if not is_numeric_dtype(column) and holds_numbers(column)
    }
    marks = {
        name: [mark for mark in NUMBER if text.str.fullmatch(NUMBER[mark], na=True).all()]
        for name, text in texts.items()
    }
    shown = {fitting[0] for fitting in marks.values() if len(fitting) == 1}
    usual = decimal or (shown.pop() if len(shown) == 1 else None)
    converted = {}
    for name, text in texts.items():
        fitting = marks[name]
        mark = (usual or _customary(text, separator)) if len(fitting) == 2 else "".join(fitting)
        if mark:
            converted[name] = _to_float(text, mark)
    return pd.DataFrame({name: converted.get(name, column) for name, column in table.items()})


def _customary(text: pd.Series, separator: str | None) -> str | None:
    if text.str.contains(",", na=False).any():
        return {",": ".", ";": ","}.get(separator or "")
    pointed = text.dropna().str.contains(".", regex=False)
    # Between semicolons, 987 beside 1.234 suggests thousands.
    return None if separator == ";" and pointed.any() and not pointed.all() else "."


def _tidy(column: pd.Series) -> pd.Series:
    """Text with plain signs and spaces and no currency or percent sign; NA where missing."""
    text = column.astype("string").str.strip()
    text = text.mask(text.str.lower().isin(MISSING))
    if text.str.contains(r"[^-+\d.,eE]", na=False).any():
        text = text.str.normalize("NFKC").str.replace("−", "-").str.replace("’", "'")
        text = text.str.replace(r" ?[$€£%] ?", "", regex=True)
        text = text.str.replace(r"^\((.*)\)$", r"-\1", regex=True)
    return text


def _to_float(text: pd.Series, decimal: str) -> pd.Series:
    thousands = "[, ']" if decimal == "." else "[. ']"
    plain = text.str.replace(thousands, "", regex=True).str.replace(",", ".")
    return plain.fillna("nan").astype(float)


def _folded(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())
