import numpy as np
import pandas as pd
import pytest

from mesa_rc.tables.timeline import place

KEPT = np.delete(np.arange(150), [1, 40, 41, 42, 97])


@pytest.mark.parametrize("zone", [None, "Europe/Berlin"])
@pytest.mark.parametrize(
    "step", ["20ms", "15min", "h", "bh", "D", "B", "W", "4W", "MS", "ME", "QS", "QE", "YS", "YE"]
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
