import numpy as np
import pytest

from mesa_rc import Forecaster
from mesa_rc.forecasting import backtest

HORIZON, N_SERIES = 6, 5


def final_gap(rng):
    y = rng.normal(size=100 + HORIZON).cumsum()
    y[82:100] = np.nan
    return y


def outbreak(rng):
    return np.r_[np.zeros(70), 3, 20, rng.poisson(rng.uniform(0, 40), HORIZON)]


def new_level(rng):
    return np.r_[np.full(59, 100), np.full(1 + HORIZON, 300)] + rng.normal(0, 3, 60 + HORIZON)


def outlier(rng):
    return np.r_[np.full(59, 100), 300, np.full(HORIZON, 100)] + rng.normal(0, 3, 60 + HORIZON)


def new_volatility(rng):
    return np.r_[rng.normal(0, 1, 54), rng.normal(0, 10, 6 + HORIZON)].cumsum()


def falling_counts(rng):
    return rng.poisson(np.r_[np.linspace(900, 25, 60), 25 * 0.6 ** np.arange(1, HORIZON + 1)])


def four_years(rng):
    t = np.arange(48 + HORIZON)
    return 100 + t + 10 * np.sin(t * np.pi / 6) + rng.normal(0, 3, len(t))


def twelve_rows(rng):
    return rng.normal(size=12 + HORIZON).cumsum()


KINDS = [final_gap, outbreak, new_level, outlier, new_volatility]
KINDS += [falling_counts, four_years, twelve_rows]


def coverage(kind, n_series):
    rng, held = np.random.default_rng(0), []
    for _ in range(n_series):
        past, future = np.split(kind(rng), [-HORIZON])
        table = Forecaster("none").fit(past).forecast(HORIZON).table
        held.append((table["lower"] <= future) & (future <= table["upper"]))
    return np.mean(held)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.slow
def test_a_90_percent_interval_holds_80_percent(kind):
    assert coverage(kind, N_SERIES) >= 0.8


def test_a_random_walks_interval_grows_as_the_root_of_the_horizon():
    errors = np.random.default_rng(0).normal(size=(4000, 30)).cumsum(axis=1)
    expected = backtest.MARGIN * 1.645 * np.sqrt(np.arange(1, 61))
    assert backtest.half_widths(errors, 60, 0.9, errors[:, 0]) == pytest.approx(expected, rel=0.12)


def test_plain_noise_seldom_counts_as_a_shock():
    residuals = np.random.default_rng(0).normal(size=(1000, 100))
    assert np.count_nonzero([backtest.shock_size(row) for row in residuals]) < 20


def test_a_shock_is_forgotten():
    residuals = np.r_[np.ones(60), 200, np.ones(16)]
    assert backtest.shock_size(residuals[:61]) == pytest.approx(200, rel=0.01)
    assert backtest.shock_size(residuals) == 0
