"""A random series in a random mix of forms is read as that series, or refused."""

import csv
import io
import random

import numpy as np
import pandas as pd
import pytest

from mesa_rc import read_series

DAYS = ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%m/%d/%y", "%y-%m-%d", "%d %b %Y"]
DAYS += ["%B %d, %Y", "%d%b%Y", "%Y%m%d", "%Y/%m/%d", "Tag %j/%Y"]
MONTHS = [*DAYS, "%Y-%m", "%b-%y", "%YM%m", "%Y.%m", "%m.%Y", "%Y%m", "FY%Y P%m"]
HOURS = [f"{day} {clock}" for day in DAYS[:7] for clock in ("%H:%M", "%I:%M %p", "%H:%M:%S CET")]
SPELLINGS = {"D": DAYS, "B": DAYS, "W": DAYS, "ME": DAYS, "MS": MONTHS, "QS": MONTHS, "h": HOURS}


def random_file(rng):
    """The bytes of a file, and the series that it holds."""
    pick, step = rng.choice, rng.choice(list(SPELLINGS))
    start = pd.Timestamp(rng.randint(1990, 2020), rng.randint(1, 12), rng.randint(1, 28))
    times = pd.date_range(start, periods=pick([12, 13, 25, 60]), freq=step)
    size, digits = pick([9, 900, 9000, 9e6]), pick([0, 1, 2, 3])
    values = [round(rng.uniform(pick([0, -size]), size), digits) for _ in times]
    separator, point = pick(",;\t|"), pick(".,")
    thousands = pick(["", "", " ", "'", "," if point == "." else "."])
    if digits == 0 or (digits, separator) == (3, ","):
        point, thousands = ".", ""  # Otherwise, the file's own convention says something else.
    marks = str.maketrans({".": point, ",": thousands, "-": pick("--−")})
    unit = pick(["{}", "{}", "{} €", "${}", "{}%", "{} kg"])
    cells = [unit.format(f"{value:,.{digits}f}".translate(marks)) for value in values]
    if rng.random() < 0.3:
        gap = rng.randrange(len(times))
        values[gap], cells[gap] = np.nan, pick(["", "NA", "n/a", "-", "<NA>", "-nan", "null"])

    notes = [pick(["ok", "", "shut, for 2 hours", '3" pipe']) for _ in times]
    rows = list(zip(times.strftime(pick(SPELLINGS[step])), cells, notes, strict=True))
    rows = pick([rows, rows[::-1], rng.sample(rows, len(rows))])
    header = [(pick(["date", "Datum", "ds", "when", "Période"]), "Größe", "note")]
    header += pick([[], [], [("", "EUR", "")], [("[-]", "[kg]", "")]])
    rows += pick([[], [], [("Total", "1", "")], [("", "1", "")], [("Sum of all", "1", "")]])
    order = pick([[0, 1], [1, 0], [0, 1, 2], [2, 1, 0]])
    rows = [[row[i] for i in order] for row in header + rows]
    rows = pick([[], [], [["Shop 3"], []], [["# made in 2024"]]]) + rows
    rows += pick([[], [], [[]], [["Source: ERP"]]])
    text = io.StringIO()
    quoting, ending = pick([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]), pick(["\n", "\r\n", "\r"])
    csv.writer(text, delimiter=separator, quoting=quoting, lineterminator=ending).writerows(rows)
    encodings = ["utf-8", "utf-8-sig", "utf-16"] + ["cp1252"] * ("−" not in text.getvalue())
    return text.getvalue().encode(pick(encodings)), pd.Series(values, times)


def is_read(seed, path):
    content, expected = random_file(random.Random(seed))
    path.write_bytes(content)
    try:
        series = read_series(path)
    except ValueError as error:
        assert "row" in str(error), seed
        return False
    assert list(series) == ["Größe"], seed
    assert list(series.index) == list(expected.index), seed
    np.testing.assert_array_equal(series["Größe"], expected, str(seed))
    return True


@pytest.mark.slow
def test_a_random_file_gives_its_series_or_a_refusal(tmp_path):
    assert sum(is_read(seed, tmp_path / "a.csv") for seed in range(50)) > 25
