import numpy as np
import pandas as pd
import pytest

from mesa_rc.tables.series import read_series

DATES = pd.date_range("2023-01-01", periods=70)
MONTHS = pd.date_range("2001-01-01", periods=70, freq="MS")
HOURS = pd.date_range("2023-03-10", periods=100, freq="h")
SALES = np.random.default_rng(0).normal(900, 900, 100).round(2)


def frame(times=DATES):
    return pd.DataFrame({"date": times, "sales": SALES[: len(times)]})


CLEAN = frame().to_csv(index=False, lineterminator="\n")


@pytest.fixture
def read(tmp_path):
    def read(text, *columns, **options):
        path = tmp_path / "sales.csv"
        path.write_bytes(text.encode())
        return read_series(path, *columns, **options)

    return read


def assert_series(series, times=DATES):
    assert list(series.index) == list(times)
    np.testing.assert_array_equal(series.to_numpy(), SALES[: len(times), None])


def spelt(spell):
    return frame().assign(sales=frame().sales.map(spell))


def swap_marks(text):
    return text.translate(str.maketrans(".,", ",."))


SAVED = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons": CLEAN.replace(",", ";"),
    "spaces": CLEAN.replace(",", "  "),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "decimal commas between tabs": CLEAN.replace(",", "\t").replace(".", ","),
    "quoted decimal commas": frame().to_csv(index=False, decimal=","),
    "thousands commas": spelt("{:,.2f}".format).to_csv(index=False),
    "thousands points": spelt(lambda x: swap_marks(f"{x:,.2f}")).to_csv(index=False, sep=";"),
    "currency": spelt("${:,.2f}".format).to_csv(index=False),
    "typographic minus": spelt(lambda x: str(x).replace("-", "−")).to_csv(index=False),
    "byte-order mark": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "spaces and capitals": CLEAN.replace("date,sales", " DATE , Sales "),
    "title": "Sales, by day\n\n" + CLEAN,
    "padded title": "Report 2023,\n,\n" + CLEAN,
    "export details": "Exported,2024-01-05\nShop,12\n" + CLEAN,
    "title over semicolons": "Sales, by day\n" + CLEAN.replace(",", ";"),
    "comments": "# a, b, c\n" + CLEAN + "# end\n",
    "units": CLEAN.replace("sales\n", "sales\n,EUR\n"),
    "no units": CLEAN.replace("sales\n", "sales\n,-\n"),
    "empty rows": CLEAN.replace("\n", "\n\n,\n", 5) + "\n\n",
    "total": CLEAN + "Total,123\n",
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "newest first": frame()[::-1].to_csv(index=False),
    "pandas' index": frame().to_csv(),
    "row numbers": frame().rename_axis("ID").to_csv(),
    "dates last": frame()[["sales", "date"]].to_csv(index=False),
    "notes": frame().assign(note="open, as usual").to_csv(index=False),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_file_as_people_save_it_gives_the_clean_result(read, way):
    assert_series(read(SAVED[way]))


@pytest.mark.parametrize("way", ["spaces and capitals", "pandas' index", "dates last", "units"])
def test_a_column_is_chosen_by_its_name_in_any_case(read, way):
    assert_series(read(SAVED[way], "SALES"))


def test_workbooks_and_parquet_give_the_clean_result(tmp_path):
    frame().to_excel(tmp_path / "a.XLSX", index=False, startrow=2, startcol=1, engine="openpyxl")
    frame().to_parquet(tmp_path / "b.parquet")
    frame().set_index("date").to_parquet(tmp_path / "c.parquet")
    frame(DATES.date).to_parquet(tmp_path / "d.parquet")
    for path in tmp_path.iterdir():
        assert_series(read_series(path))


@pytest.mark.parametrize(
    ("times", "spelling"),
    [(DATES, s) for s in ("%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d.%m.%y", "%m/%d/%y", "%Y/%m/%d")]
    + [(DATES, s) for s in ("%d %b %Y", "%B %d, %Y", "%d-%b-%y", "%Y%m%d", "%a, %d %B %Y")]
    + [(MONTHS, s) for s in ("%Y-%m", "%b %Y", "%b-%y", "%m/%Y", "%YM%m", "%Y %b", "%Y%m")]
    + [(MONTHS, s) for s in ("%d/%m/%Y", "%m/%d/%Y", "%B %Y")]
    + [(HOURS, s) for s in ("%Y-%m-%dT%H:%M", "%d.%m.%Y %H:%M", "%m/%d/%Y %I:%M %p")],
    ids=lambda value: value if isinstance(value, str) else value.freqstr,
)
def test_date_spellings(read, times, spelling):
    assert_series(read(frame(times.strftime(spelling)).to_csv(index=False)), times)


@pytest.mark.parametrize("spelling", ["%m/%d/%y", "%b-%y", "%d-%b-%y"])
@pytest.mark.parametrize("start", ["1937", "1949", "1966", "1997"])
def test_years_of_two_digits_run_on(read, spelling, start):
    months = pd.date_range(start, periods=70, freq="MS")
    assert_series(read(frame(months.strftime(spelling)).to_csv(index=False)), months)


def test_bare_decimal_commas_between_commas_are_refused(read):
    with pytest.raises(ValueError, match="row 2 has more cells than the header"):
        read(CLEAN.replace(".", ","))


def test_quarters_weeks_and_spreadsheet_days(read):
    quarters = pd.period_range("2001", periods=70, freq="Q")
    assert_series(read(frame(quarters.strftime("%Y Q%q")).to_csv()), quarters.to_timestamp())
    parts = pd.DataFrame({"year": quarters.year, "quarter": quarters.quarter, "y": SALES[:70]})
    assert_series(read(parts.to_csv(index=False)), quarters.to_timestamp())
    weeks = pd.date_range("2020-01-06", periods=70, freq="7D")
    assert_series(read(frame(weeks.strftime("%G-W%V")).to_csv()), weeks)
    assert_series(read(frame(44927 + np.arange(70)).to_csv(index=False)))


@pytest.mark.parametrize("name", ["ds", "Month"])
def test_months_as_a_spreadsheets_day_numbers(read, name):
    days = (MONTHS - pd.Timestamp("1899-12-30")).days
    assert_series(read(frame(days).to_csv(index=False, header=[name, "y"])), MONTHS)


def test_an_accent_spelt_in_two_ways_names_one_series(read):
    series = read("unique_id,ds,y\nsu\u0308d,2024-01,3\nsüd,2024-02,4\n")
    assert series.to_dict("list") == {"süd": [3, 4]}


def test_dates_spread_over_columns(read):
    table = pd.DataFrame({"Year": MONTHS.year, "Month": MONTHS.month_name(), "y": SALES[:70]})
    assert_series(read(table.to_csv(index=False)), MONTHS)
    table = pd.DataFrame({"Day": HOURS.date, "Time": HOURS.strftime("%H:%M"), "y": SALES})
    assert_series(read(table.to_csv(index=False)), HOURS)


def test_offsets_that_change_with_summer_time(read):
    hours = HOURS.tz_localize("UTC").tz_convert("America/New_York")
    assert_series(read(frame(hours).to_csv(index=False)), hours)
    days = pd.date_range("2023-03-01", periods=70)
    assert_series(read(frame(days.tz_localize("Europe/Rome")).to_csv(index=False)), days)


@pytest.mark.parametrize("header", ["", "sales\n", "0\n", "Sales report\n\nsales\n"])
@pytest.mark.parametrize("mark", ".,")
def test_a_single_column(read, header, mark):
    if mark == "," and header in ("", "0\n"):
        header = "y\n"  # With no name above it, 12,5 is two columns.
    text = header + "".join(f"{x}\n".replace(".", mark) for x in SALES)
    assert_series(read(text), range(1, 101))


def test_a_missing_cell_keeps_its_row(read):
    series = read(pd.Series([1.5, np.nan, 2.5], name="y").to_csv(index=False))
    np.testing.assert_array_equal(series.y, [1.5, np.nan, 2.5])


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("y\n1\n2\n\n4\n\n\n7\n", [1, 2, np.nan, 4, np.nan, np.nan, 7]),
        ("y\r\n1,5\r\n\r\n3,5\r\n4,5\r\n", [1.5, np.nan, 3.5, 4.5]),
        ("y\n\n1\n2\n3\n\n\n", [1, 2, 3]),
        ("y\n\n1\n\n2\n\n3\n\n", [1, 2, 3]),
        ("y\n1\n2\n\n# second day\n3\n4\n", [1, 2, 3, 4]),
    ],
)
def test_a_blank_line_between_the_numbers_of_a_lone_column_is_a_gap(read, text, values):
    np.testing.assert_array_equal(read(text).y, values)


def test_an_empty_cell_in_a_workbooks_lone_column_is_a_gap(tmp_path):
    pd.Series([1, 2, np.nan, 4], name="y").to_excel(tmp_path / "y.xlsx", index=False)
    np.testing.assert_array_equal(read_series(tmp_path / "y.xlsx").y, [1, 2, np.nan, 4])


def test_a_temperature_called_t_is_not_the_time(read):
    assert list(read("T,p\n3,1\n5,8\n4,2\n")) == ["T", "p"]
    assert list(read("t,p\n0.1,1\n0.2,8\n0.3,2\n")) == ["p"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("2023-01-04", "2023-01-03", "column 'date', row 5: .* is repeated .*row 4"),
        ("2023-01-04", "2023-01-04 11:00", "column 'date', row 5: .* off the even steps"),
        ("2023-01-04", "2023-13-04", "column 'date', row 5: '2023-13-04' is not a date"),
        ("2023-01-04", "", "column 'date', row 5: an empty cell is not a time"),
        (str(SALES[3]), "closed", "column 'sales', row 5: 'closed' is not a number"),
        (str(SALES[0]), "closed", "column 'sales', row 2: 'closed' is not a number"),
        (str(SALES[3]), "inf", "column 'sales', row 5: 'inf' is not a finite number"),
        (str(SALES[3]), "1,234.5", "row 5 has more cells than the header"),
    ],
)
def test_a_faulty_cell_is_named(read, old, new, message):
    with pytest.raises(ValueError, match=message):
        read(CLEAN.replace(old, new))


def test_an_ambiguous_date_is_refused_until_the_order_is_given(read):
    text = "date,y\n01/02/2024,1\n02/02/2024,2\n03/02/2024,3\n04/02/2024,4\n"
    with pytest.raises(ValueError, match="column 'date', row 2: '01/02/2024' is ambiguous"):
        read(text)
    assert read(text, day_first=True).index[0] == pd.Timestamp("2024-02-01")
    assert read(text, day_first=False).index[0] == pd.Timestamp("2024-01-02")


def test_an_ambiguous_number_is_refused_until_the_mark_is_given(read):
    text = "t\ty\n1\t1,234\n2\t2,500\n"
    with pytest.raises(ValueError, match="column 'y', row 2: '1,234' could hold"):
        read(text)
    assert list(read(text, decimal=",").y) == [1.234, 2.5]
    assert list(read(text, decimal=".").y) == [1234, 2500]


def test_times_can_be_ignored(read):
    assert_series(read(CLEAN.replace("2023-01-04", "2023-01-03"), time=False), range(1, 71))


def test_an_unknown_column_lists_the_known(read):
    with pytest.raises(ValueError, match="'price'; choose from 'date', 'sales'"):
        read(CLEAN, "price")
