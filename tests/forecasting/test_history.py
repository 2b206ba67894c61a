import numpy as np
import pandas as pd
import pytest

from mesa_rc.files import format1
from mesa_rc.forecasting.history import History

DAYS = pd.date_range("2024-01-05", periods=20)
VALUES = np.random.default_rng(0).normal(size=(20, 3))
WIDE = pd.DataFrame(VALUES, DAYS.rename("ds"), pd.Index(["a", "b", "c"], name="unique_id"))
LONG = WIDE.stack().rename("y").reset_index()


@pytest.mark.parametrize(
    "index",
    [DAYS, DAYS - DAYS[0], DAYS.to_period(), DAYS.date, DAYS.strftime("%d/%m/%Y")],
    ids=["dates", "durations", "periods", "date objects", "text"],
)
def test_a_series_that_comes_newest_first_is_turned_round(index):
    history = History.of(pd.Series(VALUES[:, 0], index)[::-1])
    np.testing.assert_array_equal(history.values, VALUES[:, :1])


def test_an_index_of_labels_must_count_up():
    weeks = pd.Series(VALUES[:, 0], [f"W{i}" for i in range(20)])
    np.testing.assert_array_equal(History.of(weeks).values, VALUES[:, :1])
    for series in weeks[::-1], weeks.rename({"W19": "All"}):
        with pytest.raises(ValueError, match=r"reset_index\(drop=True\)"):
            History.of(series)


def test_an_index_of_times_that_cannot_be_read_is_refused():
    with pytest.raises(ValueError, match="'FY2000 Q1' is not a date"):
        History.of(pd.Series(VALUES[:, 0], [f"FY{2000 + i} Q1" for i in range(20)]))


@pytest.mark.parametrize(
    "long",
    [
        LONG,
        LONG.sort_values(["unique_id", "ds"], ascending=[True, False]),
        LONG.set_index("ds"),
        LONG.set_index(["unique_id", "ds"])["y"],
        LONG.set_index(["unique_id", "ds"]).rename_axis([None, None]),
        LONG.set_axis(["date", "shop", "sales"], axis=1).astype({"shop": "category"}),
        WIDE.reset_index(),
    ],
)
def test_a_long_frame_gives_a_column_for_each_series(long):
    history = History.of(long)
    assert (history.names, history.flat) == (["a", "b", "c"], False)
    np.testing.assert_array_equal(history.values, VALUES)
    assert list(history.times(20)) == list(DAYS)


def test_a_column_of_text_is_not_dropped_in_silence():
    with pytest.raises(ValueError, match="column 'note' holds no numbers"):
        History.of(WIDE.assign(note="open"))


def test_numbers_as_text_are_read_in_a_long_frame_too():
    np.testing.assert_array_equal(History.of(LONG.astype({"y": str})).values, VALUES)


def test_twelve_rows_are_enough():
    assert len(History.of(VALUES[:12]).values) == 12
    with pytest.raises(ValueError, match="has 11 rows of values; a forecast needs at least 12"):
        History.of(VALUES[:11])


def test_times_that_skip_are_blamed_and_not_the_values():
    hours = pd.Index([100 * day + hour for day in range(4) for hour in range(24)], name="t")
    with pytest.raises(ValueError, match=r"the times skip .* from 23\.0 to 100"):
        History.of(pd.Series(1.0, hours))


@pytest.mark.parametrize("step", ["B", "SMS", "BME"])
def test_the_state_keeps_the_times(step):
    dates = pd.date_range("2020-01-01", periods=40, freq=step, tz="Europe/Berlin")
    history = History.of(pd.Series(VALUES[:, 0], dates[:20]))
    assert list(History.from_state(history.to_state()).times(40)) == list(dates)


def test_format_1_with_a_zone_of_dateutil():
    timeline = {"unit": "month", "origin": "2020-01-31T00:00:00", "step": 1, "day": 31, "cycle": 1}
    timeline |= {"slots": (0,), "zone": "tzfile('/usr/share/zoneinfo/Europe/Berlin')", "name": None}
    old = {"values": VALUES, "names": list("abc"), "flat": False, "first_row": 0}
    times = History.from_state(format1._history(old | {"timeline": timeline})).times(2)
    assert str(times[1]) == "2020-02-29 00:00:00+01:00"
