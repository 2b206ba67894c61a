import numpy as np
import pandas as pd
import pytest

from mesa_rc.tables import reading
from mesa_rc.tables.columns import numbers
from mesa_rc.tables.reading import read_table
from mesa_rc.tables.times import find_time_column, times


def test_tracks_keep_their_order_repeated_times_and_row_numbers(tmp_path):
    path = tmp_path / "tracks.txt"
    path.write_text("Tank 3\nTime (s);ID;x\n0,5;a;1,25\n0,5;b;n/a\n\n0,0;a;-3\n")
    table = read_table(path)
    assert list(table.index) == [3, 4, 6]
    assert list(table["ID"]) == ["a", "b", "a"]
    assert list(times(table, find_time_column(table))) == [0.5, 0.5, 0]
    np.testing.assert_array_equal(numbers(table, " X"), [1.25, np.nan, -3])


@pytest.mark.parametrize("names", [["a", "b"], ["0", "1"], ["time", "1"]])
def test_numbers_are_read_to_the_last_digit(tmp_path, names):
    values = np.random.default_rng(0).lognormal(0, 30, (300, 2))
    pd.DataFrame(values, columns=names).to_csv(tmp_path / "a.csv", index=False)
    table = read_table(tmp_path / "a.csv")
    assert list(table) == names
    np.testing.assert_array_equal(table, values)


def test_columns_with_no_name_or_the_same_name(tmp_path):
    np.savetxt(tmp_path / "a.txt", [[1.5, 2], [3, 4]])
    assert read_table(tmp_path / "a.txt").to_dict("list") == {
        "column 1": [1.5, 3],
        "column 2": [2, 4],
    }
    (tmp_path / "b.csv").write_text("x,x\n1,2\n")
    assert list(read_table(tmp_path / "b.csv")) == ["x", "x (2)"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", b"", "no rows of data"),
        ("a.csv", b"x,y\n", "no rows of data"),
        ("a.csv", b"MATLAB\0\0\x81\x8d\1", "not text"),
        ("a.xlsx", b"x,y\n1,2\n", "cannot read"),
        ("a.parquet", b"PAR1", "cannot read"),
        ("a.xls", b"", "save it as xlsx or CSV"),
    ],
)
def test_what_is_not_a_table_is_refused(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ValueError, match=message):
        read_table(tmp_path / name)


def test_a_file_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "MAX_BYTES", 5)
    (tmp_path / "a.csv").write_text("x,y\n1,2\n")
    with pytest.raises(ValueError, match="larger than the limit"):
        read_table(tmp_path / "a.csv")
