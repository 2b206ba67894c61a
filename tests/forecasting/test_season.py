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


@pytest.mark.parametrize("noise", [0, 0.01, 0.02])
def test_a_sharp_season_is_not_split_into_its_harmonics(noise):
    shape = [0.9, 0.89, 1, 0.99, 1.04, 1.01, 1.01, 1.03, 0.96, 0.99, 1.01, 1.17]
    for steps, errors in np.random.default_rng(0).normal(size=(5, 2, 240)):
        y = np.exp(0.01 * steps.cumsum()) * np.resize(shape, 240) * (1 + noise * errors)
        assert find_periods(y) == [12]


@pytest.mark.parametrize("period", [4, 6, 7, 12, 24])
def test_random_shapes_keep_their_whole_period(period):
    rng, n = np.random.default_rng(1), 20 * period
    for shape in rng.normal(size=(10, period)):
        drift, noise = rng.normal(0, 0.1, (2, n))
        assert find_periods(np.resize(shape / shape.std(), n) + drift.cumsum() + noise) == [period]


def test_a_week_and_a_year_are_both_found():
    y = 5 * wave(1100, 365) + wave(1100, 7) + np.random.default_rng(0).normal(size=1100)
    assert np.round(find_periods(y)).tolist() == [7, 365]


def test_a_period_need_not_be_whole():
    assert find_periods(wave(400, 4 * np.pi)) == pytest.approx([4 * np.pi], abs=0.005)


@pytest.mark.parametrize("make", [np.asarray, np.cumsum])
def test_noise_seldom_has_a_season(make):
    series = np.random.default_rng(0).normal(size=(40, 300))
    assert sum(bool(find_periods(make(y))) for y in series) <= 4
