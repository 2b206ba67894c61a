"""Files that a reader could get wrong without a sign: each is read rightly, or refused."""

import re
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest

from mesa_rc import read_series, read_table
from mesa_rc.forecasting.history import History

DAYS = pd.date_range("2024-01-01 09:00", periods=40)
SALES = np.random.default_rng(0).integers(10, 99, 200).astype(float)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.csv"


@pytest.fixture
def read(path):
    def read(*lines, **options):
        path.write_text("\n".join(lines) + "\n", "utf-8")
        return read_series(path, **options)

    return read


def rows(labels):
    return [f"{label},{value:g}" for label, value in zip(labels, SALES, strict=False)]


def assert_sales(series, n_rows):
    np.testing.assert_array_equal(series, SALES[:n_rows, None])


@pytest.mark.parametrize(
    "spelling",
    [
        *("%Y-%m-%d %H:%M CET", "%Y-%m-%d %H:%M GMT+0100", "%d%b%Y", "%d%b%y", "%Y%m%d%H"),
        *("%a %b %d %Y %H:%M:%S GMT+0100 (Central European Time)", "%a %b %d %H:%M:%S CET %Y"),
        *("%y-%m-%d", "%y/%m/%d", "%Y%m%d%H%M", "%Y%m%d"),
    ],
)
def test_dates_that_come_newest_first_are_turned_round(read, spelling):
    series = read("when,sales", *rows(DAYS.strftime(spelling).str.upper())[::-1])
    assert_sales(series, 40)
    assert list(series.index.date) == list(DAYS.date)


@pytest.mark.parametrize("spelling", ["%Y.%m", "%m.%Y"])
def test_months_that_look_like_decimals(read, spelling):
    months = pd.date_range("2018-01", periods=40, freq="MS")
    assert list(read("ds,y", *rows(months.strftime(spelling))).index) == list(months)


@pytest.mark.parametrize(
    "labels",
    [
        [f"FY{2000 + i // 4} Q{i % 4 + 1}" for i in range(20)],
        [f"{day} févr. 2024" for day in range(1, 21)],
        [f"Jan {day}" for day in range(1, 21)],
        [f"2024-01-{day:02} 09:00 {'CET' if day % 2 else 'PST'}" for day in range(1, 21)],
    ],
)
def test_times_that_cannot_be_read_are_not_ignored(read, labels):
    with pytest.raises(ValueError, match=r"column 'when', row \d+: .* .*--time none"):
        read("when,sales", *rows(labels)[::-1])
    assert_sales(read("when,sales", *rows(labels), time=False), 20)


def test_labels_and_years_that_count_down_are_times(read):
    assert_sales(read("week,sales", *rows(f"W{i}" for i in range(1, 21))[::-1]), 20)
    assert_sales(read("Jahr,sales", *rows(range(2001, 2021))[::-1]), 20)
    with pytest.raises(ValueError, match=r"column 'week', row 3: .* counts down"):
        read("week,sales", *rows([*range(35, 53), *range(1, 6)])[::-1])


@pytest.mark.parametrize(
    ("name", "labels"),
    [
        ("wk", [f"W{i}" for i in range(20)]),
        ("when", DAYS.strftime("%d/%m")),
        ("date", DAYS.strftime("%d%m%Y")),
        ("q", [f"{i % 4 + 1}Q{20 + i // 4}" for i in range(20)]),
        ("Jahr,Monat", [f"{2020 + i // 12},{i % 12 + 1}" for i in range(20)]),
    ],
)
def test_what_may_be_times_is_not_forecast_backwards(read, name, labels):
    with pytest.raises(ValueError, match=r"row \d+: .*--time none"):
        read(f"{name},sales", *rows(labels)[::-1])


@pytest.mark.parametrize("name", ["week", "label"])
@pytest.mark.parametrize(
    ("ending", "reported"),
    [(["Total sales,33"], "row 22"), (["Total,33", "Source: ERP"], "rows 22, 23")],
)
def test_a_total_is_left_out_and_reported(read, name, ending, reported):
    series = read(f"{name},sales", *rows(f"W{i}" for i in range(1, 21)), *ending)
    assert_sales(series, 20)
    assert reported in series.attrs["summary"]


@pytest.mark.parametrize("name", ["week", "label"])
@pytest.mark.parametrize("last", [",33", "Yhteensä,33"])
def test_a_last_row_with_an_odd_label_is_refused(read, name, last):
    with pytest.raises(ValueError, match=f"column '{name}', row 22: "):
        read(f"{name},sales", *rows(f"W{i}" for i in range(1, 21)), last)


def test_a_bare_sum_is_refused(read):
    with pytest.raises(ValueError, match=r"row 22: .* may mark a total"):
        read("sales", *map(str, SALES[:20]), str(SALES[:20].sum()))


def test_a_remark_is_no_total(read):
    *lines, last = rows(DAYS.date)
    assert_sales(read("date,sales,note", *lines, last + ",total eclipse"), 40)


def workbook(path, *sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for cells in sheets:
        sheet = book.create_sheet()
        for row in cells:
            sheet.append(row)
    book.worksheets[0].sheet_state = "hidden" if len(sheets) > 1 else "visible"
    book.active = len(sheets) - 1
    book.save(path := path.with_suffix(".xlsx"))
    return path


def test_the_numbers_of_a_workbook_never_pass_through_text(path):
    cells = [["a", "b", "c"], [1.609, "12,5", 1.609], [1.781, "13,5", "2,5"], [1.5, "1", "#N/A"]]
    expected = [[1.609, 12.5, 1.609], [1.781, 13.5, 2.5], [1.5, 1, np.nan]]
    np.testing.assert_array_equal(read_series(workbook(path, cells)), expected)


def test_a_hidden_sheet_is_passed_over(path):
    assert list(read_table(workbook(path, [["old"], [1]], [["new"], [2]]))) == ["new"]


def test_a_formula_with_no_value_is_refused(path):
    with pytest.raises(ValueError, match="formula in cell A3 has no stored value"):
        read_table(workbook(path, [["y"], [1], ["=A2+1"], [3]]))


@pytest.mark.parametrize("part", ["sheet1.xml", "workbook.xml", "styles.xml"])
def test_broken_xml_is_refused(path, part):
    broken = path.with_name("broken.xlsx")
    with zipfile.ZipFile(workbook(path, [["y"], [1]])) as old, zipfile.ZipFile(broken, "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name)[: -30 if name.endswith(part) else None])
    with pytest.raises(ValueError, match="cannot read"):
        read_table(broken)


@pytest.mark.parametrize("spelling", ["0{}.01.2024", "0{}.2024"])
def test_points_between_semicolons_are_ambiguous(read, spelling):
    lines = "Datum;Umsatz", spelling.format(1) + ";1.780", spelling.format(2) + ";1.609"
    with pytest.raises(ValueError, match=r"'Umsatz', row 2: '1\.780' could hold .*--decimal"):
        read(*lines)
    assert list(read(*lines, decimal=",").Umsatz) == [1780, 1609]
    assert list(read(*lines, decimal=".").Umsatz) == [1.78, 1.609]


@pytest.mark.parametrize(
    "lines",
    [
        ["t;a;b", "1;1,5;919.600", "2;2,5;920.704"],
        ["t\ta\tb", "1\t1,5\t919.600", "2\t2,5\t920.704"],
        ["t;b", "1;919.600", "2;2,5"],
    ],
)
def test_a_decimal_comma_does_not_make_points_mark_thousands(read, lines):
    with pytest.raises(ValueError, match=r"'b', row 2: '919\.600' could hold .*--decimal"):
        read(*lines)
    assert read(*lines, decimal=",").b.iloc[0] == 919_600


def test_a_number_with_both_marks_shows_what_marks_thousands(read):
    assert list(read("t;a;b", "1;1.204,5;919.600", "2;2,5;920.704").b) == [919_600, 920_704]


@pytest.mark.parametrize(
    ("other", "separator", "point", "comma"),
    [
        *(("1,5", separator, None, 1.234) for separator in ";,\t"),
        ("1.5", ";", 1.234, None),
        ("1.5", "\t", 1.234, 1234),
        ("1", ";", None, 1.234),
        ("1", ",", 1.234, 1234),
        ("1", "\t", 1.234, None),
    ],
)
def test_the_manuals_table_of_decimal_marks(read, other, separator, point, comma):
    for cell, expected in (("1.234", point), ("1,234", comma)):
        rows = [["t", "a", "b"], *([str(t), f'"{other}"', f'"{cell}"'] for t in (1, 2))]
        if expected:
            assert read(*map(separator.join, rows)).b.iloc[0] == expected
        else:
            with pytest.raises(ValueError, match="could hold"):
                read(*map(separator.join, rows))


def test_labels_above_tell_repeated_names_apart(path):
    path.write_text(
        "Take,3,Rate,25\n\n,A,,B,\n,7,7,8,8\nt,X,Y,X,Y\ns,m,m,m,m\n" + "0,1,2,3,4\n" * 3
    )
    assert read_table(path).iloc[0].to_dict() == {"t": 0, "A X": 1, "A Y": 2, "B X": 3, "B Y": 4}


@pytest.mark.parametrize(
    "kind", ["timestamp[ns]", "timestamp[s, tz=Europe/Berlin]", "date32[day]", "duration[s]"]
)
def test_times_of_pyarrow_serve_as_those_of_numpy(kind):
    days = DAYS.normalize().tz_localize("Europe/Berlin" if "tz" in kind else None)
    plain = pd.Series(SALES[:40], days - days[0] if "duration" in kind else days)
    arrow = plain.set_axis(plain.index.astype(f"{kind}[pyarrow]"))
    expected = History.of(plain).times(42).tolist()
    for given in (arrow, arrow.rename_axis("when").reset_index(name="y")):
        assert History.of(given).times(42).tolist() == expected


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8-sig", "utf-16"])
def test_encodings(path, encoding):
    path.write_text("date;Größe;Grüße\n2024-01-01;5,50 €;1\n2024-01-02;6,50 €;2\n", encoding)
    assert read_series(path).to_dict("list") == {"Größe": [5.5, 6.5], "Grüße": [1, 2]}
    path.write_text("Größe,Grüße\n5,1\n3,2\n", encoding)
    assert list(read_table(path)) == ["Größe", "Grüße"]


def test_numbers_with_a_unit_do_not_vanish(read):
    with pytest.raises(ValueError, match="column 'sales', row 2: '5 kg' is not a number"):
        read("date;sales;units", "2024-01-01;5 kg;1", "2024-01-02;6 kg;2")


@pytest.mark.parametrize("later", ['3" pipe', 'pipe 3"'])
@pytest.mark.parametrize("distance", [1, 5])
def test_a_stray_quotation_mark_is_refused(read, later, distance):
    notes = ["ok"] * 10 + ['"big'] + ["ok"] * (distance - 1) + [later] + ["ok"] * 10
    with pytest.raises(ValueError, match="row 12: a quotation mark"):
        read("date,sales,note", *map(",".join, zip(rows(DAYS.date), notes, strict=False)))


def test_a_note_may_run_over_lines(read):
    first, *lines = rows(DAYS.date)
    assert_sales(read("date,sales,note", first + ',"shut,\nfor 2 hours"', *lines), 40)


@pytest.mark.parametrize("order", [1, -1])
def test_clock_times_run_on_past_midnight(read, order):
    assert list(read("time,kw", *["23:00,1", "23:30,2", "00:00,3"][::order]).kw) == [1, 2, 3]


def test_a_falling_temperature_is_not_the_time(read):
    series = read("T,pressure", *(f"{90 - i},{i + 1}" for i in range(20)))
    assert series.to_dict("list") == {"T": [*range(90, 70, -1)], "pressure": [*range(1, 21)]}


@pytest.mark.parametrize(
    "times",
    [range(20), 1.7e9 + 3600 * np.arange(20), [d for d in range(45000, 45030) if d % 7 > 1]],
)
@pytest.mark.parametrize("before", ["", "A,"])
def test_a_falling_column_under_an_unknown_name_is_refused(read, times, before):
    lines = f"{before}czas,sales", *rows(f"{before}{time}" for time in times)[::-1]
    with pytest.raises(ValueError, match=r"column 'czas', row 3: .* counts down"):
        read(*lines)
    assert_sales(read(*lines, time="czas"), len(times))


@pytest.mark.parametrize(
    "labels",
    [
        [*(f"W{i % 7}" for i in range(20)), "All"],
        [*(f"W{i}" for i in range(20)), "YTD 2024"],
        [*"A" * 20, "All"],
        [*"A" * 10, *"B" * 10],
        [f"{month}-{year}" for year in (22, 21) for month in ("дек", "ноя", "окт")],
        DAYS.strftime("%a"),
    ],
)
def test_with_no_times_labels_that_are_not_understood_are_refused(read, labels):
    with pytest.raises(ValueError, match=r"column 'label', row \d+: .* may mark a total"):
        read("label,sales", *rows(labels))
    assert_sales(read("label,sales", *rows(labels), time=False), len(labels))


def test_labels_that_count_up_keep_the_order_of_the_file(read):
    assert_sales(
        read("m,sales", *rows(pd.date_range("2020", periods=30, freq="MS").month_name())), 30
    )


def test_a_foreign_month_is_not_taken_for_an_english_one(read):
    with pytest.raises(ValueError, match="'1 marraskuuta 2024' is not a date"):  # November
        read("date,sales", *rows(f"{day} marraskuuta 2024" for day in range(1, 21)))


def test_series_one_below_another_are_not_joined(read):
    lines = rows(f"{shop},{year}" for shop in (7, 8) for year in range(2001, 2021))
    with pytest.raises(ValueError, match="'step' repeats for each 'shop'; use --time step"):
        read("shop,step,sales", *lines)
    for series in read("shop,step,sales", *lines, time="step"), read("shop,Jahr,sales", *lines):
        np.testing.assert_array_equal(series, SALES[:40].reshape(2, 20).T)


@pytest.mark.parametrize(
    ("encoding", "header"),
    [
        ("cp1252", "Päivä;Määrä"),
        ("cp1252", "Città;Quantità"),
        ("cp1251", "Дата;Продажи"),
        ("cp932", "年月日;平均気温"),
    ],
)
def test_code_pages(path, encoding, header):
    names = header.split(";")
    path.write_text(header + f"\n{';'.join('5' * len(names))}" * 300, encoding)
    assert list(read_table(path)) == names


@pytest.mark.parametrize("spelling", ["R$ {}", "US${}", "₩{}", "{} ₽"])
def test_currency_signs(read, spelling):
    assert list(read("t,y", "0," + spelling.format(5), "1," + spelling.format(3)).y) == [5, 3]


@pytest.mark.parametrize("cell", ["CHF 5", "<5", "5 pieces", "5 kWh/m2"])
def test_other_quantities_do_not_vanish(read, cell):
    with pytest.raises(ValueError, match=f"'{cell}' is not a number"):
        read("t,y,z", f"0,{cell},1", f"1,{cell},2")


def test_a_date_in_parts_within_one_year(read):
    hours = pd.date_range("2024-01-31 12:00", periods=40, freq="h")
    series = read("Year,Month,Day,Hour,y", *rows(hours.strftime("%Y,%m,%d,%H"))[::-1])
    assert_sales(series, 40)
    assert list(series.index) == list(hours)


def test_a_series_may_be_called_total(read):
    series = read("shop,date,y", *rows(f"{shop},{d}" for d in DAYS.date for shop in ("a", "Total")))
    np.testing.assert_array_equal(series, SALES[:80].reshape(40, 2))


def test_points_between_tabs_are_ambiguous_beside_dates_with_points(read):
    with pytest.raises(ValueError, match=r"'1\.780' could hold"):
        read("Datum\tUmsatz", "13.01.2024\t1.780", "14.01.2024\t987")
    assert list(read("date\ty", "2024-01-13\t1.780", "2024-01-14\t1.609").y) == [1.78, 1.609]


@pytest.mark.parametrize("cell", [pd.Timestamp("2024-01-01"), pd.Timedelta("1h"), [1, 2], "Oslo"])
def test_a_column_that_never_changes_is_left_out(path, cell):
    path = path.with_suffix(".parquet")
    pd.DataFrame({"made": [cell] * 20, "year": 2024, "y": SALES[:20]}).to_parquet(path)
    assert_sales(read_series(path), 20)


def test_a_header_of_years(read, path):
    with pytest.raises(ValueError, match="the times run along the header"):
        read("region,2020,2021", "north,5,6", "south,7,8")
    assert read_table(path).to_dict("list") == {
        "region": ["north", "south"],
        "2020": [5, 7],
        "2021": [6, 8],
    }


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("step", ["h", "15min"])
@pytest.mark.parametrize(
    ("zone", "day"),
    [("Europe/Berlin", "2023-10-28 12:00"), ("America/Chicago", "2023-11-04 12:00")],
)
def test_local_times_across_the_autumn_clock_change(read, zone, day, step, order):
    local = pd.date_range(day, periods=100, freq=step, tz=zone).tz_localize(None)
    series = read("time,kw", *rows(local)[::order])
    assert_sales(series, 100)
    assert list(series.index) == list(pd.date_range(end=local[-1], periods=100, freq=step))


@pytest.mark.parametrize("first_hour", [0, 1])
def test_a_date_with_a_column_of_hours(read, first_hour):
    hours = pd.date_range("2024-01-01", periods=72, freq="h")
    series = read("date,hour,kw", *rows(f"{t.date()},{t.hour + first_hour}" for t in hours))
    assert_sales(series, 72)
    assert list(series.index) == list(hours + pd.Timedelta(hours=first_hour))
    assert "left out" not in series.attrs["summary"]


@pytest.mark.parametrize("key", ["unique_id", "store"])
@pytest.mark.parametrize("ids", [["a", "b", "c"], ["1", "2", "3"]])
def test_a_long_table_gives_a_column_for_each_series(read, key, ids):
    lines = f"{key},ds,y", *rows(f"{name},{day}" for name in ids for day in DAYS.date)
    series = read(*lines)
    assert list(series) == ids
    np.testing.assert_array_equal(series, SALES[:120].reshape(3, 40).T)
    assert list(read(*lines, columns=ids[1])) == [ids[1]]
    with pytest.raises(ValueError, match=r"row 122: .* is repeated"):
        read(*lines, lines[5])


def test_a_long_table_with_two_keys_and_two_values(read):
    lines = [
        f"{d},{shop},{item},{i},{-i}" for i, d in enumerate(DAYS) for shop in "AB" for item in "xy"
    ]
    series = read("date,shop,item,in,out", *lines)
    assert list(series)[:3] == ["A x in", "A x out", "A y in"]
    assert series.shape == (40, 8)


def test_gaps_as_pandas_and_c_write_them(read):
    assert list(read("t,y", "0,1.5", "1,<NA>", "2,-nan", "3,2").y.isna()) == [0, 1, 1, 0]


def test_a_row_of_spelt_out_units(read):
    series = read("time,signal,angle,load", "sec,volt,degrees,microstrain", "0,1,2,3", "1,4,5,6")
    assert list(series) == ["signal", "angle", "load"]
    assert series.attrs["summary"].endswith("left out row 2.")


def test_the_summary(read):
    series = read("Shop 3", "date,sales,note", *(row + ",ok" for row in rows(DAYS.date)), "Total,1")
    assert series.attrs["summary"].splitlines() == [
        "Read 40 rows, timed by 'date' from 2024-01-01 to 2024-02-09, every day.",
        "Used 'sales'; left out column 'note' and rows 1, 43.",
    ]


@pytest.mark.parametrize(("name", "cell"), [("hour", "{}"), ("duration", "{}:30")])
def test_hours_that_are_no_part_of_the_times_are_reported(read, name, cell):
    lines = (f"{row},{cell.format(i % 9)}" for i, row in enumerate(rows(DAYS.date)))
    assert read(f"date,sales,{name}", *lines).attrs["summary"].endswith(f"column '{name}'.")


def test_identities_can_stay_text(path):
    path.write_text("frame,id,x\n0,1,1.5\n0,01,inf\n0,123456789012345678,2\n")
    table = read_table(path, text=re.compile("id").fullmatch)
    assert list(table["id"]) == ["1", "01", "123456789012345678"]
    assert list(table["x"]) == [1.5, np.inf, 2]


@pytest.mark.parametrize("late", ["n/a", '"1,234.5"', "1e3"])
def test_a_spelling_may_first_appear_far_down(read, late):
    series = read("t,y", *(f"{i},{i % 7}" for i in range(500)), f"500,{late}")
    expected = {"n/a": np.nan, "1e3": 1000}.get(late, 1234.5)
    np.testing.assert_array_equal(series.y, [*np.arange(500) % 7, expected])


def test_names_that_begin_like_months_are_not_dates(read):
    assert list(read("mark1,mark2", "5,1", "3,2", "4,7")) == ["mark1", "mark2"]
    series = read("frame,part,y", *rows(f"{i},marker{i}" for i in range(20))[::-1])
    assert_sales(series, 20)


def test_the_times_are_found_when_the_only_other_column_is_chosen(read):
    assert_sales(read("t,y", *rows(range(20))[::-1], columns="y"), 20)


def test_utf_8_is_preferred_to_a_code_page_that_also_fits(read):
    series = read("t\tGröße", *(f"{i}\t−{i}916%" for i in range(1, 13)))
    assert series["Größe"].iloc[0] == -1916
