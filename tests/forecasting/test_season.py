import numpy as np
import pytest

from mesa_rc.forecasting.season import find_periods, fit_seasons, seasonal_part


def wave(n, period):
    return np.sin(2 * np.pi * np.arange(n) / period)


@pytest.mark.parametrize("period", [2, 3, 7, 12, 24, 29, 53, 100, 168, 365])
def test_a_season_of_any_shape_is_found_on_a_wandering_trend(period):
    rng, n = np.random.default_rng(period), max(4 * period, 100)
    shape = rng.normal(size=period)
    season = np.resize((shape - shape.mean()) / shape.std(), n)
    y = season + 0.02 * np.arange(n) + 0.02 * rng.normal(size=n).cumsum() + rng.normal(0, 0.2, n)
    assert find_periods(y) == [period]
    found = seasonal_part(fit_seasons(y, [period]), np.arange(n))
    assert np.std(found - season) < 0.2


def test_a_week_and_a_year_are_both_found():
    y = 5 * wave(1100, 365) + wave(1100, 7) + np.random.default_rng(0).normal(size=1100)
    assert np.round(find_periods(y)).tolist() == [7, 365]


def test_a_period_need_not_be_whole():
    assert find_periods(wave(400, 4 * np.pi)) == pytest.approx([4 * np.pi], abs=0.005)


@pytest.mark.parametrize("make", [np.asarray, np.cumsum])
def test_noise_seldom_has_a_season(make):
    series = np.random.default_rng(0).normal(size=(40, 300))
    assert sum(bool(find_periods(make(y))) for y in series) <= 4
