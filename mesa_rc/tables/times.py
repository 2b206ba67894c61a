"""Find a table's times, and read them in the usual spellings."""

import re
from datetime import timezone

import numpy as np
import pandas as pd
import pyarrow as pa

from mesa_rc.tables.columns import DATE, MONTH, find_column, holds_numbers, numbers, refuse_cells
from mesa_rc.tables.timeline import is_even

SAMPLE_COLUMNS = 50
TIME_NAME = re.compile(
    r"(?!T\b)(?i:(date|time|date.?time|time.?stamp|datum|zeit|fecha|ds|ts?|year|quarter|month|week|day"
    r"|hour|minute|seconds?|period|step|tick|frame|index)([ _]*[\[(].*|[ _](s|ms|sec|utc|ending))?)"
)
DATE_NAME = re.compile(r"dat|^(ds|fecha|month|quarter)$", re.IGNORECASE)
CLOCK = r"\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[AaPp][Mm])?"
OFFSET = r" ?[-+][01]\d(?::?[0-5]\d)?"
STAMP = rf"(?P<clock>{CLOCK}) ?(?P<zone>[A-Z]{{2,3}}T|UTC|Z)?(?P<offset>{OFFSET})?(?: \(.*\))?"
COMPACT = (  # Numbers such as 20240131, 2019030100, 2018.01 and 01.2018.
    r"(1[89]|20)\d\d((0[1-9]|1[0-2])([0-3]\d(([01]\d|2[0-3])([0-5]\d){0,2})?)?|\.(0[1-9]|1[0-2]?))"
    r"|([1-9]|1[0-2])\.(19\d\d?|2|20\d\d?)"
)
# A whole column must follow one of these, whatever stands between the fields.
SPELLINGS = ["%Y %m %d", "%d %m %Y", "%m %d %Y", "%d %m %y", "%m %d %y", "%y %m %d", "%G w %V %u"]
SPELLINGS += ["%Y %b %d", "%d %b %Y", "%b %d %Y", "%d %b %y", "%b %d %y", "%Y %m", "%m %Y", "%Y %b"]
SPELLINGS += ["%b %Y", "%b %y", "%Y %m %d %H", "%Y %m %d %H %M", "%Y %m %d %H %M %S"]
FIELDS = {  # Replacements that leave only those fields, with a space between them.
    r"^\d{4}\.1$": r"\g<0>0",  # As numbers, 2018.10 and 01.2020 lost their last zeros.
    r"^\d\d?\.\d{1,3}$": lambda month: f"{float(month[0]):.4f}",
    r"^([a-z]+) (\d\d)$": r"\1 \2 ?",  # "Jan 24" may be a day or a year, so it is refused.
    r"(?<=\d{4})(\d\d)|(?<=\d)(?=[a-z])|(?<=[a-z])(?=\d)": r" \1",
    r"\b((mon|tue|wed|thu|fri|sat|sun)[a-z]*|st|nd|rd|th|m|t)\b": "",
    rf"\b{MONTH}\b": lambda month: month[0][:3],
    r"[-/.,' ]+": " ",
    r"\bw \d+ ?$": r"\g<0> 1",
    **{rf"\bq {i + 1}\b": month for i, month in enumerate(["jan", "apr", "jul", "oct"])},
}
TEMPERATURE = re.compile(r"(T|(?i:temp(erat[a-z]*)?))(?![a-z])")
IGNORE = "or take the rows as they come (--time none)"


def find_time_column(table: pd.DataFrame) -> str | None:
    """The column that holds dates, or else one whose name or values mark it as the time."""
    named = [name for name in table if TIME_NAME.fullmatch(name)]
    # Beyond the first columns of a wide table, numbers with no telling name are measurements.
    likely = dict.fromkeys([*table.columns[:SAMPLE_COLUMNS], *named, *_not_numeric(table)])
    dated = [n for n in likely if looks_dated(table[n]) and (n in named or table[n].nunique() > 1)]
    dated = dated or [n for n in named if {"month", "quarter"} & set(time_parts(table, n))]
    if dated:  # A date comes before a time of day, and a telling name before any other.
        return min(dated, key=lambda name: (_mostly(table[name], CLOCK), name not in named))
    years = [name for name in likely if _mostly(table[name], r"(1[89]|20)\d\d")]
    for name in [*named, *years, table.columns[0]] if table.shape[1] > 1 else []:
        steps = _counted(table[name]).dropna().diff().dropna()
        in_order = steps.any() and ((steps >= 0).all() or (steps <= 0).all())
        if name in named:
            found = in_order or (steps.any() and re.match("(?i)dat|time|ds|year", name))
        elif name in years:
            found = (in_order and steps.abs().max() == 1) or _usual_step(steps) in (1, -1)
        else:  # A falling first column may be any quantity, unless it is pandas' index.
            found = in_order and len(steps) > 1 and np.allclose(steps, steps.mean(), 1e-3, 0)
            found = found and holds_numbers(table[name]) and (steps.max() > 0 or name == "column 1")
        if found:
            return name
    return None


def refuse_hidden_times(column: pd.Series, is_label: bool) -> None:
    """Refuse a column that counts down, or labels that neither count up nor stay the same."""
    counts, labels = _counted(column), _text(column)
    steps = counts.diff()
    # A temperature falls evenly in a cooling run.
    if _usual_step(steps.dropna()) < 0 and not TEMPERATURE.match(str(column.name)):
        refuse_cells(column, steps < 0, f"counts down; if it is a time, use --time NAME, {IGNORE}")
    if is_label and labels.nunique() > 1 and column.iloc[1:-1].notna().all():
        odd = counts.isna() & ~labels.duplicated(keep=False)
        advice = f"may mark a total, a time or a series; give each row a date or number, {IGNORE}"
        refuse_cells(column, odd if odd.any() else counts.isna() | (steps == 0), advice)


def _usual_step(steps: pd.Series) -> float:
    """The step that most rows take, give or take a month's length; 0 if there is none."""
    usual = steps.median() if steps.size else 0
    return usual if np.isclose(steps, usual, 0.15).sum() > 0.7 * steps.size else 0


def looks_dated(column: pd.Series) -> bool:
    """Whether a column holds dates or durations, or text or numbers that are meant as such."""
    if column.dtype.kind in "Mm" or isinstance(column.dtype, pd.PeriodDtype):
        return True
    if _mostly(column, COMPACT, 0.8):  # An exchange rate near 1.2 does not run through the months.
        top = pd.to_numeric(column.head(100), errors="coerce")
        return bool(top.min() > 13 or top.max() - top.min() > 5)
    return _mostly(column, f".*{DATE}.*") and not holds_numbers(column)


def times(table: pd.DataFrame, name: str, *, day_first: bool | None = None) -> pd.Series:
    """A column with its `time_parts`: datetimes, or floats if it counts time (a clock, seconds).

    Times may repeat, in any order. `day_first` says whether 01/02/2024 is in February.
    """
    name = find_column(table, name)
    when, parts = table[name], time_parts(table, name)
    refuse_cells(when, when.isna(), f"is not a time; correct the row, {IGNORE}")
    if isinstance(when.dtype, pd.ArrowDtype):  # which pandas makes no DatetimeIndex of
        when = pa.array(when).to_pandas(date_as_object=False).set_axis(when.index).rename(name)
    if "month" in parts:
        fields = [_text(table[parts[unit]]) for unit in ("month", "day") if unit in parts]
        when = _dates(_text(when).str.cat(fields, sep=" "), None)
    elif "quarter" in parts:
        when = _dates(_text(when).str.cat(_text(_counted(table[parts["quarter"]])), " Q"), None)
    elif isinstance(when.dtype, pd.PeriodDtype):
        when = when.dt.to_timestamp()
    elif when.dtype.kind == "m":
        return when.dt.total_seconds()
    elif _mostly(when, CLOCK):
        seconds = _clock(when).dt.total_seconds()
        run_on = pd.Series(np.unwrap(seconds, period=86_400), when.index, name=name)  # At midnight.
        in_order = run_on.is_monotonic_increasing or run_on.is_monotonic_decreasing
        return run_on if in_order and seconds.max() < 86_400 else seconds
    elif when.dtype.kind != "M" and looks_dated(when):
        when = _dates(_text(when), day_first)
    elif when.dtype.kind != "M":
        when = numbers(table, name) if holds_numbers(when) else _counted(when)
        refuse_cells(table[name], when.isna(), f"is not a time; correct the row, {IGNORE}")
        if not (DATE_NAME.search(name) and when.between(10_000, 1e8).all()):
            return when
        refuse_cells(when, when > 80_000, f"is not a date; write all as 2024-01-31, {IGNORE}")
        when = pd.to_datetime(when, unit="D", origin="1899-12-30").dt.round("s")  # Spreadsheets.
    if when.duplicated().any() and when.dt.normalize().equals(when):
        for unit in {"clock", "hour", "minute"} & set(parts):
            part = table[parts[unit]]
            when = when + _clock(part if unit == "clock" else _text(part) + unit)
    return when.rename(name)


def time_parts(table: pd.DataFrame, name: str) -> dict[str, str]:
    """By their unit, the columns that complete a column of years or of dates."""
    names = {m[1].lower(): m[0] for m in map(TIME_NAME.fullmatch, table) if m and m[0] != name}
    clocks = [n for n in _not_numeric(table) if n != name and _mostly(table[n], CLOCK)]
    units = [] if clocks else ["hour", "minute"]
    if name.lower() == "year" and {"month", "quarter"} & set(names):
        units += ["quarter", "month", "day"]
    return {u: names[u] for u in units if u in names} | ({"clock": clocks[0]} if clocks else {})


def _not_numeric(table: pd.DataFrame) -> list[str]:
    return [name for name, dtype in table.dtypes.items() if dtype.kind not in "fiu"]


def _text(column: pd.Series) -> pd.Series:
    return column.astype(str).fillna("").str.strip().str.replace(r"^(\d+)\.0$", r"\1", regex=True)


def _mostly(column: pd.Series, pattern: str, share: float = 0.5) -> bool:
    top = [str(cell).removesuffix(".0") for cell in column.head(100).dropna()]
    return sum(bool(re.fullmatch(pattern, cell)) for cell in top) > share * len(top)


def _counted(column: pd.Series) -> pd.Series:
    """Numbers, also from labels such as "W12" and "March"; NaN for any other cell."""
    if column.dtype.kind in "fiub":
        return column.astype(float)
    text = _text(column).str.lower()
    prefix = "".join(re.findall(r"^[^\W\d]\D*", text.iloc[len(text) // 2]))
    months = pd.to_datetime(text.where(text.str.fullmatch(MONTH)).str[:3], format="%b").dt.month
    counts = pd.to_numeric(text.str.removeprefix(prefix), errors="coerce")
    return counts.astype(float).fillna(months)


def _clock(column: pd.Series) -> pd.Series:
    text = _text(column).str.lower().str.replace(",", ".")
    text = text.str.replace(r"^(\d+:\d\d) ?([ap]m)?$", r"\1:00\2", regex=True)
    clock = pd.to_timedelta(text.str.replace(" ?[ap]m$", "", regex=True), errors="coerce")
    refuse_cells(column, clock.isna(), f"is not a time of day; correct it, {IGNORE}")
    noon = pd.Timedelta(hours=12)
    clock = clock.mask(text.str.endswith("m"), clock % noon)
    return clock.mask(text.str.endswith("pm"), clock + noon)


def _dates(text: pd.Series, day_first: bool | None) -> pd.Series:
    """Dates, perhaps with a time of day and a zone, from text."""
    if text.str.fullmatch(r"\d{4}-\d\d-\d\d([ T][\d:.]+)?").all():  # The usual form, at speed.
        dates = pd.to_datetime(text, format="ISO8601", errors="coerce")
        if dates.notna().all():
            return dates
    stamp = text.str.extract(STAMP)
    clock = _clock(stamp["clock"].fillna("0:00").rename(text.name))
    wall = _wall_times(text, clock, day_first)
    offsets = stamp["offset"].str.strip().mask(stamp["zone"] == "Z", "+00")
    # Days follow the wall clock through summer time, and so do times in a zone such as CET or CEST.
    if offsets.isna().all() or clock.nunique() == 1:
        place = stamp["zone"].fillna("-").replace("BST", "GMT").str[0]
        refuse_cells(text, place != place.iloc[0], f"is in another zone; use one, {IGNORE}")
        return wall
    refuse_cells(text, offsets.isna(), f"lacks the others' offset from UTC; add it, {IGNORE}")
    offsets = offsets.map({o: pd.Timestamp(f"2000-01-01 00:00{o}").utcoffset() for o in {*offsets}})
    utc = (wall - offsets).dt.tz_localize("UTC")
    return utc.dt.tz_convert(timezone(offsets[utc.idxmax()]))


def _wall_times(text: pd.Series, clock: pd.Series, day_first: bool | None) -> pd.Series:
    """Try every spelling on the whole column. Where several fit, even steps must single one out."""
    codes, days = pd.factorize(text.str.replace(STAMP, "", regex=True))
    if day_first is None and days.str.match(r"\d\d?\.").all():
        day_first = True  # Nobody writes the month first between points.
    fields = pd.Series(days.str.lower(), dtype=object)
    for pattern, plain in FIELDS.items():
        fields = fields.str.replace(pattern, plain, regex=True).str.strip()
    barred = {None: (), True: ("%m %d", "%y"), False: ("%d %m", "%y")}[day_first]
    readings = [_days(fields, s) for s in SPELLINGS if not s.startswith(barred)]
    most = max(map(pd.Series.count, readings))
    readings = [clock + days.to_numpy()[codes] for days in readings if days.count() == most]
    refuse_cells(text, readings[0].isna(), f"is not a date; write all as 2024-01-31, {IGNORE}")
    best, *others = (len(readings) > 1 and list(filter(is_even, readings))) or readings
    for other in others:
        refuse_cells(text, best != other, "is ambiguous: use --day-first or --month-first")
    return best


def _days(fields: pd.Series, spelling: str) -> pd.Series:
    """Years of two digits lie from 1940 to 2039, unless the series runs through 1939."""
    dates = pd.to_datetime(fields, format=spelling, errors="coerce")
    if "%y" not in spelling or dates.isna().all():
        return dates
    first, years = 40, set(dates.dt.year % 100)
    while {first - 1, first} <= years:
        first -= 1
    return dates.mask(dates.dt.year >= 2000 + first, dates - pd.DateOffset(years=100))
