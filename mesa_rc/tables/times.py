"""Find a table's times, and read them in the usual spellings."""

import re

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from mesa_rc.tables.columns import DATE, find_column, holds_numbers, numbers, refuse_cells
from mesa_rc.tables.timeline import place

TIME_NAME = re.compile(
    r"(?!T\b)(?i:(date|time|date.?time|time.?stamp|datum|zeit|fecha|ds|t|year|quarter|month|week|day"
    r"|hour|minute|seconds?|period|step|tick|frame|index)([ _]*[\[(].*|[ _](s|ms|sec|utc|ending))?)"
)
CLOCK = r"(?i)\d{1,2}:\d\d(:\d\d(\.\d+)?)?( ?[ap]m)?"
OFFSET = r"(:\d\d(?:\.\d+)?) ?(?:Z|[-+]\d\d:?(?:\d\d)?)$"
DAY_AND_MONTH = r"^(\d{1,2})[-/. ]+(\d{1,2})[-/. ]+(\d{4})\b,?"
SHORT_YEAR = r"^(\d\d?[-/.]\d\d?[-/.]|(?:\d\d?[- ]?)?[A-Za-z]{3,9}[- ]?)(\d\d)(?= \d\d?:|$)"
IGNORE = "or take the rows as they come (--time none)"


def find_time_column(table: pd.DataFrame) -> str | None:
    """The column that holds dates, or else one whose name or values mark it as the time."""
    named = [name for name in table if TIME_NAME.fullmatch(name)]
    dated = [name for name in table if looks_dated(table[name])]
    dated = [name for name in dated if name in named or table[name].nunique() > 1]
    if dated:  # A date comes before a time of day, and a telling name before any other.
        return min(dated, key=lambda name: (_mostly(table[name], CLOCK), name not in named))
    if table.shape[1] == 1:
        return None
    for name in named:
        steps = _counted(table[name]).dropna().diff().dropna()
        in_order = (steps >= 0).all() or (steps <= 0).all()
        if len(steps) and (in_order or name.lower().startswith(("date", "time", "ds", "year"))):
            return name
        if (steps == -1).mean() > 0.75:  # Such as weeks 2, 1, 52, 51.
            refuse_cells(table[name], steps > 0, f"breaks the order; give whole dates, {IGNORE}")
    for name, column in table.select_dtypes("number").items():
        years = column.between(1800, 2100).all() and column.diff().abs().iloc[1:].eq(1).all()
        if len(column) > 5 and (years or _compact_dates(column.head(100)) is not None):
            return name
    name, first = next(table.items())
    if is_numeric_dtype(first) and len(first) > 2:
        steps = first.astype(float).diff().iloc[1:]
        rising = steps.iloc[0] > 0 or name == "column 1"
        if rising and (steps / steps.iloc[0]).between(0.999, 1.001).all():
            return name
    return None


def times(table: pd.DataFrame, name: str, *, day_first: bool | None = None) -> pd.Series:
    """A column as datetimes, or as floats if it counts time. Times may repeat, in any order.

    It takes in its `time_parts`. Clock times alone become seconds. `day_first` says whether
    01/02/2024 is in February, for a file that does not show it.
    """
    column = table[find_column(table, name)]
    parts = time_parts(table, str(column.name))
    refuse_cells(column, column.isna(), f"is not a time; correct the row, {IGNORE}")
    if "month" in parts or "quarter" in parts:
        return _from_calendar(table, column, parts)
    if isinstance(column.dtype, pd.PeriodDtype):
        return column.dt.to_timestamp()
    if column.dtype.kind == "m":
        return column.dt.total_seconds()
    if _mostly(column, CLOCK):
        seconds = _clock(column).dt.total_seconds()
        run_on = pd.Series(np.unwrap(seconds, period=86_400), seconds.index)  # Past midnight.
        in_order = run_on.is_monotonic_increasing or run_on.is_monotonic_decreasing
        return run_on if in_order and seconds.max() < 86_400 else seconds
    if column.dtype.kind == "M":
        dates = column
    elif looks_dated(column):
        dates = _from_text(column, day_first)
    else:
        dates = _from_numbers(numbers(table, name) if holds_numbers(column) else _counted(column))
        refuse_cells(column, dates.isna(), f"is not a time; correct the row, {IGNORE}")
    if dates.dtype.kind == "M" and dates.duplicated().any() and dates.dt.normalize().equals(dates):
        for unit, part in parts.items():
            clock = unit == "clock"
            dates = dates + (_clock(table[part]) if clock else _duration(table, part, unit))
    return dates.rename(column.name)


def time_parts(table: pd.DataFrame, name: str) -> dict[str, str]:
    """By their unit, the columns that complete a column of years or of dates."""
    names = {re.split(r"[ _(]", other.lower())[0]: other for other in table if other != name}
    names = {unit: other for unit, other in names.items() if TIME_NAME.fullmatch(other)}
    units = ["hour", "minute"]
    if name.lower() == "year" and {"month", "quarter"} & set(names):
        units += ["quarter", "month", "day"]
    elif clocks := [other for other in table if other != name and _mostly(table[other], CLOCK)]:
        return {"clock": clocks[0]}
    return {unit: names[unit] for unit in units if unit in names}


def _mostly(column: pd.Series, pattern: str) -> bool:
    top = column.head(100).dropna().astype(str) if column.dtype.kind == "O" else []
    return 2 * sum(bool(re.fullmatch(pattern, cell)) for cell in top) > len(top)


def looks_dated(column: pd.Series) -> bool:
    """Whether a column holds dates or durations, or text that is meant as such."""
    if column.dtype.kind in "Mm" or isinstance(column.dtype, pd.PeriodDtype):
        return True
    return _mostly(column, f".*{DATE}.*") and not holds_numbers(column)


def _counted(column: pd.Series) -> pd.Series:
    """Numbers, also from labels such as "W12" and "March"; NaN for any other cell."""
    if is_numeric_dtype(column):
        return column.astype(float)
    text = column.astype(str)
    months = pd.to_datetime(text.str[:3], format="%b", errors="coerce").dt.month
    return pd.to_numeric(text.str.extract(r"^\D*(\d+)$")[0]).astype(float).fillna(months)


def _clock(column: pd.Series) -> pd.Series:
    text = column.astype(str).str.replace(r"^(\d+:\d\d)\b(?:$| )", r"\1:00 ", regex=True)
    if text.str.contains("[aApP][mM]").any():
        text = pd.to_datetime(text, format="mixed", errors="coerce").dt.strftime("%H:%M:%S.%f")
    clock = pd.to_timedelta(text.str.strip(), errors="coerce")
    refuse_cells(column, clock.isna(), f"is not a time of day; correct it, {IGNORE}")
    return clock


def _duration(table: pd.DataFrame, name: str, unit: str) -> pd.Series:
    counts = _counted(table[name])
    refuse_cells(table[name], ~counts.between(0, 24 if unit == "hour" else 60), f"is no {unit}")
    return pd.to_timedelta(counts, unit=unit)


def _from_numbers(values: pd.Series) -> pd.Series:
    if (dates := _compact_dates(values)) is not None:
        return dates
    if "dat" in str(values.name).lower() and values.between(10_000, 80_000).all():
        return pd.to_datetime(values, unit="D", origin="1899-12-30").dt.round("s")  # Spreadsheets.
    return values


def _compact_dates(values: pd.Series) -> pd.Series | None:
    """Dates from numbers such as 20240131, 2019030100, 2018.01 and 01.2018, if all of them are."""
    spellings = {f"%Y%m{rest}": 1 for rest in ("", "%d", "%d%H", "%d%H%M", "%d%H%M%S")}
    for spelling, scale in [*spellings.items(), ("%Y%m", 100), ("%m%Y", 10_000)]:
        digits, scaled = len(spelling) + 2, values.astype(float) * scale
        year = scaled.round() % 10_000 if scale == 10_000 else scaled // 10 ** (digits - 4)
        if year.between(1800, 2100).all() and (scaled - scaled.round()).abs().max() < 1e-6:
            text = scaled.round().astype("int64").astype(str).str.zfill(digits)
            dates = pd.to_datetime(text, format=spelling, errors="coerce")
            if dates.notna().all() and dates.dt.strftime(spelling).eq(text).all():
                return dates
    return None


def _from_calendar(table: pd.DataFrame, years: pd.Series, parts: dict[str, str]) -> pd.Series:
    fields = {unit: _counted(table[name]) for unit, name in parts.items()}
    if (quarters := fields.pop("quarter", None)) is not None:
        fields.setdefault("month", 3 * quarters - 2)
    fields = {"year": _counted(years), "day": 1, **fields}
    dates = pd.to_datetime(pd.DataFrame(fields), errors="coerce")
    refuse_cells(
        years, dates.isna(), f"makes no date with the columns beside it; correct them, {IGNORE}"
    )
    return dates.rename(years.name)


def _from_text(column: pd.Series, day_first: bool | None) -> pd.Series:
    """Read each distinct cell in each order that it allows, and keep the one order that fits."""
    given = column.astype(str).str.strip().drop_duplicates()
    # Names of zones are ambiguous. Those of one place, such as CET and CEST, leave its wall clock.
    zone = r"(?<=[\dM]) ([A-Z]{2,3}T|UTC)\b(?=$| \d{4})"
    text = given.str.replace(r" ?(?:GMT|UTC)([-+][\d:]+)(?: \(.*\))?$", r"\1", regex=True)
    if text.str.extract(zone)[0].replace("BST", "GMT").str[:1].nunique() == 1:
        text = text.str.replace(zone, "", regex=True)
    short, text = text, _with_centuries(text)
    spellings = [text]
    if (unclear := text.str.match(DAY_AND_MONTH)).any():
        if day_first is None and text[unclear].str.match(r"\d+\.").all():
            day_first = True  # Nobody writes the month first between points.
        orders = [r"\3-\2-\1"] * (day_first is not False) + [r"\3-\1-\2"] * (not day_first)
        spellings = [text.str.replace(DAY_AND_MONTH, order, regex=True) for order in orders]
        if day_first is None and short.str.match(r"\d\d[-/]\d\d[-/]\d\d\b").all():
            moved = short.str.replace(r"^(\d\d).(\d\d).(\d\d)", r"\3-\2-\1", regex=True)
            moved = _with_centuries(moved)
            spellings.append(moved.str.replace(DAY_AND_MONTH, r"\3-\2-\1", regex=True))
    readings = sorted(map(_parse, spellings), key=lambda dates: dates.isna().sum())
    refuse_cells(column, readings[0].isna(), f"is not a date; write it as 2024-01-31, {IGNORE}")
    readings = [dates for dates in readings if dates.notna().all()]
    if len(readings) > 1:
        readings = list(filter(_evenly_spaced, readings)) or readings
    advice = (
        "is ambiguous: say which comes first (--day-first or --month-first), or write 2024-01-31"
    )
    for other in readings[1:]:
        refuse_cells(column, readings[0] != other, advice)
    cells = pd.Index(given).get_indexer(column.astype(str).str.strip())
    return readings[0].iloc[cells].set_axis(column.index)


def _with_centuries(text: pd.Series) -> pd.Series:
    """Spell out years of two digits: from 1940 to 2039, unless the series runs through 1939."""
    if not any(re.match(SHORT_YEAR, cell) for cell in text.head(100)):
        return text
    years, first = set(text.str.extract(SHORT_YEAR)[1].dropna().astype(int)), 40
    while {first - 1, first} <= years:
        first -= 1
    return text.str.replace(
        SHORT_YEAR, lambda m: m[1] + ("19" if int(m[2]) >= first else "20") + m[2], regex=True
    )


def _parse(text: pd.Series) -> pd.Series:
    """Datetimes from text with no doubt about day and month; NaT for what is not a date."""
    local = text.str.replace(OFFSET, r"\1", regex=True)
    wall = _parse_as_utc(local).dt.tz_localize(None)
    # Offsets change with summer time. Days follow the wall clock, and shorter steps do not.
    if (local == text).all() or wall.isna().any() or (wall - wall.dt.normalize()).nunique() == 1:
        return wall
    dates = _parse_as_utc(text).where(local != text)
    return dates.dt.tz_convert(pd.Timestamp(text[dates.idxmax()]).tz)


def _parse_as_utc(text: pd.Series) -> pd.Series:
    dates = pd.to_datetime(text, format="ISO8601", errors="coerce", utc=True)
    rest = text[dates.isna()]
    for pattern, plain in (
        (r"^[Qq]([1-4])\W?(\d{4})$", r"\2Q\1"),
        *((rf"^(\d{{4}})\W?[Qq]{q}$", rf"\1-{3 * q - 2}") for q in (1, 2, 3, 4)),
        (r"^(\d{4})\W?[Mm](\d\d?)$", r"\1-\2"),
        (r"^(\d\d?)[-/.](\d{4})$", r"\2-\1"),
    ):
        rest = rest.str.replace(pattern, plain, regex=True)
    weeks = pd.to_datetime(rest + "-1", format="%G-W%V-%u", errors="coerce", utc=True)
    # Left to itself, the general parser makes up a year, swaps a month of 13, and drops a zone.
    rest = rest[rest.str.contains(r"\d{4}") & ~rest.str.match(r"\d{4}\W(1[3-9]|[2-9]\d)")]
    rest = rest[~rest.str.contains(r":.* [A-Z]{3,}|W\d")]
    others = pd.to_datetime(rest, format="mixed", errors="coerce", utc=True)
    return dates.fillna(weeks).fillna(others)


def _evenly_spaced(dates: pd.Series) -> bool:
    try:
        _, rows = place(pd.DatetimeIndex(dates.unique()).sort_values())
    except ValueError:
        return False
    return rows[-1] < 1.25 * len(rows)
