"""Find a table's times, and read them in the usual spellings."""

import re

import pandas as pd
from pandas.api.types import is_datetime64_any_dtype, is_numeric_dtype

from mesa_rc.tables.columns import find_column, holds_numbers, is_value, numbers, refuse_cells
from mesa_rc.tables.timeline import place

TIME_NAME = re.compile(
    r"(date|time|date.?time|time.?stamp|datum|zeit|fecha|ds|t|year|quarter|month|week|day|hour"
    r"|period|step|tick|frame|index)([ _]*[\[(].*|[ _](s|ms|sec|utc))?",
    re.IGNORECASE,
)
CLOCK = r"\d{1,2}:\d\d(:\d\d(\.\d+)?)?"
OFFSET = r"(:\d\d(?:\.\d+)?) ?(?:Z|[-+]\d\d:?(?:\d\d)?)$"
DAY_AND_MONTH = r"^(\d{1,2})[-/. ]+(\d{1,2})[-/. ]+(\d{4})\b,?"
SHORT_YEAR = r"^(\d\d?[-/.]\d\d?[-/.]|(?:\d\d?[- ])?[A-Za-z]{3,9}[- ])(\d\d)(?= \d\d?:|$)"


def find_time_column(table: pd.DataFrame) -> str | None:
    """The column that holds dates, or else one whose name or values mark it as the time."""
    dated = [name for name, column in table.items() if _holds_dates(column)]
    named = [name for name in table.columns if TIME_NAME.fullmatch(name)]
    if dated:
        # A date comes before a time of day, and a telling name before any other.
        return min(dated, key=lambda name: (_holds_clock(table[name]), name not in named))
    if table.shape[1] == 1:
        return None
    for name in named:
        # "T" may as well be a temperature, and "day" a day of the week.
        column = table[name].dropna()
        in_order = column.is_monotonic_increasing or column.is_monotonic_decreasing
        if holds_numbers(column) and (in_order or name.lower().startswith(("date", "time"))):
            return name
    first = table.iloc[:, 0]
    if is_numeric_dtype(first) and len(first) > 2:
        steps = first.diff().iloc[1:]
        if steps.iloc[0] != 0 and (steps / steps.iloc[0]).between(0.999, 1.001).all():
            return table.columns[0]
    return None


def times(table: pd.DataFrame, name: str, *, day_first: bool | None = None) -> pd.Series:
    """A column as datetimes, or as floats if it counts time. Times may repeat, in any order.

    A column of dates takes in a column of clock times beside it, and a column of years takes in
    columns named month, day and hour. Clock times alone become seconds. `day_first` says
    whether 01/02/2024 is in February, for a file that does not show it.
    """
    column = table[find_column(table, name)]
    refuse_cells(column, column.isna(), "is not a time")
    if holds_numbers(column):
        return _from_numbers(table, column)
    if _holds_clock(column):
        return _clock(column).dt.total_seconds()
    if isinstance(column.dtype, pd.PeriodDtype):
        return column.dt.to_timestamp()
    if column.dtype.kind == "m":
        return column.dt.total_seconds()
    dates = column if is_datetime64_any_dtype(column) else _from_text(column, day_first)
    clocks = [other for other in table.columns if _holds_clock(table[other])]
    if len(clocks) == 1 and dates.duplicated().any() and (dates == dates.dt.normalize()).all():
        return dates + _clock(table[clocks[0]])
    return dates


def calendar_parts(table: pd.DataFrame, name: str) -> dict[str, str]:
    """The columns that spell a date together with a column of years, by their unit."""
    names = {column.lower(): column for column in table.columns}
    if name.lower() != "year" or not {"month", "quarter"} & set(names):
        return {}
    units = ("year", "quarter", "month", "day", "hour", "minute")
    return {unit: names[unit] for unit in units if unit in names}


def _holds_dates(column: pd.Series) -> bool:
    if column.dtype.kind in "Mm" or isinstance(column.dtype, pd.PeriodDtype):
        return True
    if is_numeric_dtype(column) or holds_numbers(column):
        return False
    top = column.head(100).dropna().astype(str)
    return len(top) > 0 and top.map(is_value).mean() > 0.5


def _holds_clock(column: pd.Series) -> bool:
    top = column.head(100).dropna().astype(str)
    return len(top) > 0 and top.str.fullmatch(CLOCK).mean() > 0.5


def _clock(column: pd.Series) -> pd.Series:
    text = column.astype(str).str.replace(r"^(\d+:\d\d)$", r"\1:00", regex=True)
    clock = pd.to_timedelta(text, errors="coerce")
    refuse_cells(column, clock.isna(), "is not a time of day")
    return clock


def _from_numbers(table: pd.DataFrame, column: pd.Series) -> pd.Series:
    name = str(column.name)
    values = numbers(table, name)
    refuse_cells(column, values.isna(), "is not a time")
    if parts := calendar_parts(table, name):
        return _from_parts(table, parts)
    if not re.search("dat|day|month|period", name, re.IGNORECASE):
        return values
    for low, high, spelling in ((1e7, 3e7, "%Y%m%d"), (1e5, 3e5, "%Y%m")):
        if values.between(low, high).all():
            dates = pd.to_datetime(values.astype(int).astype(str), format=spelling, errors="coerce")
            if dates.notna().all():
                return dates
    if "dat" in name.lower() and values.between(10_000, 80_000).all():  # A spreadsheet's days.
        return pd.to_datetime(values, unit="D", origin="1899-12-30").dt.round("s")
    return values


def _from_parts(table: pd.DataFrame, parts: dict[str, str]) -> pd.Series:
    fields: dict[str, pd.Series | int] = {"day": 1}
    for unit, name in parts.items():
        text = table[name].astype(str)
        if unit == "quarter":
            fields["month"] = 3 * text.str.extract("([1-4])")[0].astype(float) - 2
        elif unit == "month" and not holds_numbers(table[name]):
            fields[unit] = pd.to_datetime(text.str[:3], format="%b", errors="coerce").dt.month
        else:
            fields[unit] = numbers(table, name)
    dates = pd.to_datetime(pd.DataFrame(fields), errors="coerce")
    last = list(parts.values())[-1]
    refuse_cells(table[last], dates.isna(), "does not make a date with the columns beside it")
    return dates.rename(parts["year"])


def _from_text(column: pd.Series, day_first: bool | None) -> pd.Series:
    text = _with_centuries(column.astype(str).str.strip())
    unclear = text.str.match(DAY_AND_MONTH)
    if not unclear.any():
        readings = [_parse(text)]
    else:
        if day_first is None and text[unclear].str.match(r"\d+\.").all():
            day_first = True  # Nobody writes the month first between points.
        orders = {True: r"\3-\2-\1", False: r"\3-\1-\2"}
        readings = [
            _parse(text.str.replace(DAY_AND_MONTH, order, regex=True))
            for first, order in orders.items()
            if day_first in (None, first)
        ]
    readings.sort(key=lambda dates: dates.isna().sum())
    refuse_cells(column, readings[0].isna(), "is not a date")
    if len(readings) == 2 and readings[1].notna().all():
        even = [dates for dates in readings if _evenly_spaced(dates)]
        if len(even) == 1:
            return even[0]
        advice = "is ambiguous: say which comes first (--day-first or --month-first)"
        refuse_cells(column, readings[0] != readings[1], advice)
    return readings[0]


def _with_centuries(text: pd.Series) -> pd.Series:
    """Spell out years of two digits: from 1940 to 2039, unless the series runs through 1939."""
    if not text.head(100).str.match(SHORT_YEAR).any():
        return text
    years, first = set(text.str.extract(SHORT_YEAR)[1].dropna().astype(int)), 40
    while {first - 1, first} <= years:
        first -= 1
    return text.str.replace(
        SHORT_YEAR, lambda m: m[1] + ("19" if int(m[2]) >= first else "20") + m[2], regex=True
    )


def _parse(text: pd.Series) -> pd.Series:
    """Datetimes from text with no doubt about day and month; NaT for what is not a date."""
    dates = _parse_as_utc(text)
    if not text.str.contains(OFFSET.replace("(:", "(?::", 1)).all() or dates.isna().any():
        return dates.dt.tz_localize(None)
    # Offsets change with summer time. Days follow the wall clock, and shorter steps do not.
    wall = _parse_as_utc(text.str.replace(OFFSET, r"\1", regex=True)).dt.tz_localize(None)
    if wall.dt.time.nunique() == 1:
        return wall
    return dates.dt.tz_convert(pd.Timestamp(text[dates.idxmax()]).tz)


def _parse_as_utc(text: pd.Series) -> pd.Series:
    def read(cells: pd.Series, spelling: str) -> pd.Series:
        return pd.to_datetime(cells, format=spelling, errors="coerce", utc=True)

    dates = read(text, "ISO8601")
    rest = text[dates.isna()]
    if rest.empty:
        return dates
    for pattern, plain in (
        (r"^[Qq]([1-4])\W(\d{4})$", r"\2Q\1"),
        *((rf"^(\d{{4}})\W?[Qq]{q}$", rf"\1-{3 * q - 2}") for q in (1, 2, 3, 4)),
        (r"^(\d{4})\W?[Mm](\d\d?)$", r"\1-\2"),
        (r"^(\d\d?)[-/.](\d{4})$", r"\2-\1"),
    ):
        rest = rest.str.replace(pattern, plain, regex=True)
    dates = dates.fillna(read(rest + "-1", "%G-W%V-%u"))
    # Left to itself, the general parser makes up a missing year and swaps a month of 13.
    sound = rest.str.contains(r"\d{4}") & ~rest.str.match(r"\d{4}\W(1[3-9]|[2-9]\d)")
    rest = rest[sound & dates.isna()[rest.index]]
    return dates.fillna(read(rest, "mixed")) if len(rest) else dates


def _evenly_spaced(dates: pd.Series) -> bool:
    distinct = pd.DatetimeIndex(dates.unique()).sort_values()
    try:
        _, rows = place(distinct)
    except ValueError:
        return False
    return rows[-1] < 1.25 * len(distinct)
