import numpy as np
import pandas as pd
import pytest
from statsmodels.datasets import co2

import mesa_rc
from mesa_rc import Forecaster
from mesa_rc.forecasting import history
from mesa_rc.tasks.lorenz import lorenz

T = np.arange(400)
CLEAN = 50 + 0.3 * T + 8 * np.sin(2 * np.pi * T / 12)
NOISY = CLEAN + np.random.default_rng(0).normal(size=400)
MONTHS = pd.date_range("2001-01-01", periods=400, freq="MS")


def error(forecast, truth):
    return np.abs(forecast - truth).mean()


def logistic_map(n):
    x = [0.3]
    while len(x) < n:
        x.append(3.9 * x[-1] * (1 - x[-1]))
    return np.array(x)


@pytest.mark.parametrize("n", [60, 300])
def test_trend_and_season_are_continued_to_within_the_noise(n):
    forecaster = Forecaster().fit(NOISY[:n])
    assert forecaster.season_ == 12
    assert error(forecaster.predict(12), CLEAN[n : n + 12]) < 1


@pytest.mark.parametrize(
    "y",
    [0 * T, 5 + 0 * T, 3 + T / 2, 90 - T, np.exp(T / 50), T % 2, T % 7 == 0, np.sin(T / 2)],
    ids=["zero", "constant", "line", "through zero", "growth", "zigzag", "spikes", "sine"],
)
def test_an_exact_rule_is_continued(y):
    y = y.astype(float)
    forecast = Forecaster(allow_negative=True).fit(y[:80]).predict(20)
    np.testing.assert_allclose(forecast, y[80:100], atol=0.02 * np.ptp(y[:80]) + 1e-9)


@pytest.mark.parametrize("scale", [1e-200, 1e-3, 1e90])
def test_the_unit_changes_nothing(scale):
    expected = Forecaster().fit(NOISY[:100]).predict(12)
    scaled = Forecaster().fit(scale * NOISY[:100]).predict(12)
    np.testing.assert_allclose(scaled / scale, expected, rtol=1e-6)


def test_carbon_dioxide_beats_last_years_values():
    weekly = co2.load_pandas().data["co2"]  # It has gaps of its own.
    forecaster = Forecaster().fit(weekly[:-52])
    assert forecaster.season_ == 52
    truth = weekly[-52:].to_numpy()
    assert error(forecaster.predict(52), truth) < 0.5 * error(weekly[-104:-52].to_numpy(), truth)


def test_the_reservoir_learns_a_rule_that_no_linear_model_can():
    y = logistic_map(503)
    assert error(Forecaster().fit(y[:500]).predict(3), y[500:]) < 0.01
    assert error(Forecaster("none").fit(y[:500]).predict(3), y[500:]) > 0.05


def test_without_reservoir_means_the_same_pipeline_on_none():
    y = logistic_map(80)
    backtest = Forecaster().fit(y).forecast(2).backtest["mae"]
    plain = Forecaster("none").fit(y).forecast(2).backtest["mae"]
    assert backtest["without reservoir"] == plain["with reservoir"] != backtest["with reservoir"]


def test_gaps_as_nan_and_as_absent_dates_are_the_same():
    y = pd.Series(NOISY, MONTHS)[:120]
    holes = y.index[[5, 50, 51, 52, 118]]
    forecast = Forecaster().fit(y.drop(holes)).predict(12)
    np.testing.assert_array_equal(
        Forecaster().fit(y.mask(y.index.isin(holes))).predict(12), forecast
    )
    assert error(forecast, CLEAN[120:132]) < 1


def test_the_index_orders_the_rows_only_if_it_holds_times():
    y = NOISY[:80]
    expected = Forecaster().fit(y).predict(3)
    for series in (
        pd.Series(y, MONTHS[:80])[::-1],
        pd.Series(y, MONTHS[:80].to_period())[::-1],
        pd.Series(y, MONTHS[:80].astype(str))[::-1],
        pd.Series(y, np.random.default_rng(0).permutation(500)[:80]),
        list(y),
    ):
        np.testing.assert_array_equal(Forecaster().fit(series).predict(3), expected)


def test_columns_are_forecast_each_on_its_own():
    table = pd.DataFrame({"a": NOISY[:90], "b": -NOISY[100:190]}, MONTHS[:90])
    table.iloc[:10, 1] = np.nan
    forecaster, alone = Forecaster().fit(table), Forecaster().fit(table["b"])
    np.testing.assert_array_equal(forecaster.predict(4)[:, 1], alone.predict(4))
    together = forecaster.forecast(4, column="b")
    pd.testing.assert_frame_equal(together.table, alone.forecast(4).table)
    assert list(together.table.index) == list(MONTHS[90:94])


def test_nothing_changes_a_fitted_forecaster_or_its_reservoir(tmp_path):
    reservoir = mesa_rc.make_reservoir("esn", n_units=20, rng=3)
    forecaster = Forecaster(reservoir).fit(NOISY[:70])
    first, generated = forecaster.predict(30), forecaster.generate(5)
    forecaster.forecast(2)
    mesa_rc.save(forecaster, tmp_path / "model")
    for same in (forecaster, mesa_rc.load(tmp_path / "model")):
        np.testing.assert_array_equal(same.predict(7), first[:7])
        np.testing.assert_array_equal(same.generate(5), generated)
    assert not reservoir.state.any()


@pytest.mark.parametrize("name", ["boids", "esn", "wave+esn"])
def test_any_reservoir_serves(name):
    assert error(Forecaster(name).fit(NOISY[:100]).predict(12), CLEAN[100:112]) < 1


def test_a_far_horizon_stays_finite():
    assert np.isfinite(Forecaster().fit(np.exp(T / 20)).predict(100_000)).all()


def test_old_rows_are_left_out(monkeypatch):
    monkeypatch.setattr(history, "MOST_ROWS", 70)
    forecast = Forecaster().fit(pd.Series(NOISY, MONTHS)[:-1]).forecast(1).table
    assert list(forecast.index) == [MONTHS[-1]]
    assert forecast["forecast"].iloc[0] == Forecaster().fit(NOISY[-71:-1]).predict(1)[0]


def test_the_closed_loop_follows_lorenz_for_several_lyapunov_times():
    path = lorenz(3100, np.array([1.0, 1, 20]))[500:]
    forecaster = Forecaster().fit(path[:2500])
    generated = forecaster.generate(1000)
    assert np.abs(generated[:100] - path[2500:]).max() < 1
    np.testing.assert_allclose(generated.std(axis=0), path.std(axis=0), rtol=0.2)
    assert forecaster.valid_time() > 3 * 55  # A Lyapunov time is 55 rows.


def test_noise_has_no_valid_time():
    assert Forecaster().fit(NOISY - CLEAN).valid_time() <= 2


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (NOISY[:59], "59 rows of values; a forecast needs at least 60"),
        ([], "0 rows"),
        (np.full(80, np.nan), "0 rows"),
        (np.where(T == 7, np.inf, NOISY), "infinite at row 7"),
        (["a"] * 80, "real numbers"),
        (np.ones((80, 2, 2)), "shape"),
        (np.where(abs(T - 200) < 50, np.nan, NOISY), "99 of them in a row from 151"),
        (pd.Series(NOISY[:80], MONTHS[:40].repeat(2)), "2001-01-01 00:00:00 is repeated"),
    ],
)
def test_bad_series_are_refused(y, message):
    with pytest.raises(ValueError, match=message):
        Forecaster().fit(y)


def test_bad_requests_are_refused():
    with pytest.raises(ValueError, match="call fit"):
        Forecaster().predict(3)
    forecaster = Forecaster().fit(NOISY[:60])
    for horizon in (0, 2.5, 10**9):
        with pytest.raises(ValueError, match="horizon must be"):
            forecaster.predict(horizon)
    with pytest.raises(ValueError, match="level must"):
        forecaster.forecast(3, level=90)
