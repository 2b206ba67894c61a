from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from dateutil import tz

from mesa_rc.tables.timeline import UnevenTimesError, count_steps, place

LAST_THURSDAY = pd.offsets.LastWeekOfMonth(weekday=3)
KEPT = np.delete(np.arange(150), [1, 40, 41, 42, 97])


@pytest.mark.parametrize("zone", [None, "Europe/Berlin"])
@pytest.mark.parametrize(
    "step",
    [
        *("20ms", "15min", "h", "bh", "D", "B", "W", "2W", "4W", "MS", "ME", "QS", "QE", "YS"),
        *("YE", "SMS", "SME", "BME", "BMS", "BQE", "BYE", "WOM-1FRI", "WOM-3WED", LAST_THURSDAY),
    ],
)
def test_gaps_are_found_and_dates_continue_as_pandas_would(step, zone):
    dates = pd.date_range("2021-03-24", periods=190, freq=step, tz=None if step == "bh" else zone)
    timeline, rows = place(dates[KEPT])
    np.testing.assert_array_equal(rows, KEPT)
    assert list(timeline.at(np.arange(190))) == list(dates)


@pytest.mark.parametrize("values", [1900 + np.arange(190), 0.02 * np.arange(190)])
def test_numbers_continue(values):
    timeline, rows = place(pd.Index(values[KEPT]))
    np.testing.assert_array_equal(rows, KEPT)
    np.testing.assert_allclose(timeline.at(np.arange(190)), values)


def test_a_wandering_clock_keeps_its_rows():
    dates = pd.date_range("2021-03-24", periods=190, freq="min")
    late = pd.to_timedelta(np.random.default_rng(0).integers(0, 5, 190), unit="s")
    timeline, rows = place((dates + late)[KEPT])
    np.testing.assert_array_equal(rows, KEPT)
    assert abs(timeline.at(np.arange(190)) - dates).max() < pd.Timedelta("6s")


def test_the_first_and_fifteenth_continue_after_the_last_row():
    timeline, rows = place(pd.date_range(end="2017-06-15", periods=60, freq="SMS"))
    assert list(timeline.at(rows[-1] + np.array([1, 2])).astype(str)) == [
        "2017-07-01",
        "2017-07-15",
    ]


def test_last_business_days_continue_past_a_holiday():
    dates = pd.date_range("2020-01-01", periods=80, freq="BME")
    traded = dates[:60].where(dates[:60] != "2021-05-31", pd.Timestamp("2021-05-28"))
    assert list(place(traded)[0].at(np.arange(60, 80))) == list(dates[60:])


def test_twelve_business_days_skip_their_weekends():
    dates = pd.bdate_range("2024-01-01", periods=20)
    assert list(place(dates[:12])[0].at(np.arange(20))) == list(dates)


@pytest.mark.parametrize("step", ["h", "D"])
@pytest.mark.parametrize("zone", [tz.gettz("Europe/Berlin"), tz.tzutc(), tz.tzoffset(None, 3600)])
def test_zones_of_dateutil(zone, step):
    try:
        dates = pd.date_range("2021-03-24", periods=190, freq=step, tz=zone)
    except AttributeError:
        pytest.skip("pandas 2.2 cannot make dates in a zone of dateutil 4")
    continued = place(dates[:60])[0].at(np.arange(190))
    assert list(map(str, continued)) == list(map(str, dates))


def test_steps_that_change_their_length_are_refused():
    with pytest.raises(UnevenTimesError, match="off the even steps"):
        place(pd.Index(np.cumsum([60] * 50 + [72] * 50)))


def test_uneven_dates_are_refused_or_continue_after_the_last():
    rng, placed = np.random.default_rng(0), 0
    for _ in range(100):
        usual = rng.choice([7, 10, 14, 15, 30, 91])
        days = np.cumsum(usual + rng.integers(0, 4, 40) * (rng.random(40) < rng.random()))
        dates = pd.Timestamp("2020-01-01") + pd.to_timedelta(days, unit="D")
        with suppress(UnevenTimesError):
            timeline, rows = place(dates)
            assert timeline.at(rows[-1:] + 1)[0] > dates[-1]
            placed += 1
    assert placed > 50


def test_frames_are_counted_through_jitter_and_drops():
    seconds = KEPT / 30 + np.random.default_rng(0).uniform(0, 0.014, len(KEPT))
    np.testing.assert_array_equal(count_steps(pd.Index(seconds)), KEPT)
