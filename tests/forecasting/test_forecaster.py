import numpy as np
import pandas as pd
import pytest
from statsmodels.datasets import co2

import mesa_rc
from mesa_rc import Forecaster
from mesa_rc.forecasting import backtest, history

T = np.arange(400)
CLEAN = 50 + 0.3 * T + 8 * np.sin(2 * np.pi * T / 12)
NOISY = CLEAN + np.random.default_rng(0).normal(size=400)
MONTHS = pd.date_range("2001-01-01", periods=400, freq="MS")


@pytest.fixture(autouse=True)
def short_backtest(monkeypatch):
    monkeypatch.setattr(backtest, "MOST_ORIGINS", 4)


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


def test_four_years_of_months_beat_last_years_values():
    forecaster, truth = Forecaster().fit(pd.Series(NOISY, MONTHS)[:48]), CLEAN[48:60]
    assert forecaster.season_ == 12
    assert error(forecaster.predict(12), truth) < 0.6 * error(NOISY[36:48], truth)


def test_twelve_rows_are_enough():
    forecast = Forecaster().fit(10 + 2.0 * T[:12] + (NOISY - CLEAN)[:12] / 4).forecast(4).table
    assert error(forecast["forecast"], 10 + 2 * T[12:16]) < 1.5
    assert (forecast["lower"] < 10 + 2 * T[12:16]).all()
    assert (forecast["upper"] > 10 + 2 * T[12:16]).all()


@pytest.mark.slow
def test_any_short_series_with_gaps_gets_an_ordered_forecast(monkeypatch):
    monkeypatch.undo()  # The earliest origins have the fewest rows.
    rng = np.random.default_rng(0)
    for n in rng.integers(12, 20, 20):
        y = [rng.poisson(0.3, n), rng.normal(size=n).cumsum(), np.exp(rng.normal(0, 3, n))][n % 3]
        y = y.astype(float)
        y[rng.choice(np.arange(1, n, 2), n // 3, replace=False)] = np.nan
        table = Forecaster("none").fit(y).forecast(int(rng.integers(1, 30))).table
        assert np.isfinite(table.to_numpy()).all()
        assert (np.diff(table[["lower", "forecast", "upper"]]) >= 0).all()


def test_a_given_season_overrides_the_one_that_is_found():
    y = NOISY[:72]
    assert Forecaster(season=24).fit(y).forecast(2).seasons == [24]
    assert Forecaster(season=[5, 12]).fit(y).pipelines_[0].seasons == [12, 5]
    assert Forecaster(season=1).fit(y).season_ is None
    assert error(Forecaster(season=12).fit(y[:24]).predict(12), CLEAN[24:36]) < 2


@pytest.mark.parametrize("season", [0, 1.5, -12, np.nan, "12", True, [12, None], 37, np.inf])
def test_a_bad_season_is_refused(season):
    with pytest.raises(ValueError, match=r"season must be|needs two whole cycles"):
        Forecaster(season=season).fit(NOISY[:72])


@pytest.mark.slow
def test_falling_counts_stop_at_zero_unless_they_may_be_negative():
    counts = np.random.default_rng(0).poisson(np.linspace(900, 25, 80))
    forecaster = Forecaster().fit(counts)
    assert forecaster.predict(24).min() == 0
    assert forecaster.forecast(24).table["lower"].min() == 0
    assert forecaster.generate(24).min() >= 0
    assert Forecaster(allow_negative=True).fit(counts).predict(24)[-1] < -100
    assert Forecaster().fit(counts - 100).predict(24)[-1] < -200


@pytest.mark.slow
def test_a_gap_at_the_end_is_forecast_across():
    y = np.random.default_rng(0).normal(size=100).cumsum()
    gappy, cut = Forecaster().fit(np.where(T[:100] < 82, y, np.nan)), Forecaster().fit(y[:82])
    pd.testing.assert_frame_equal(gappy.forecast(3).table, cut.forecast(21).table[18:])
    np.testing.assert_array_equal(gappy.generate(3), cut.generate(21)[18:])
    pd.testing.assert_frame_equal(
        gappy.forecast_in_loop(3)[0].table, cut.forecast_in_loop(21)[0].table[18:]
    )


def test_reservoir_params_are_set_on_the_reservoir():
    given = Forecaster("esn", reservoir_params={"n_units": 7}).fit(NOISY[:60])
    defined = Forecaster(mesa_rc.make_reservoir("esn", n_units=7, rng=0)).fit(NOISY[:60])
    np.testing.assert_array_equal(given.predict(5), defined.predict(5))


@pytest.mark.slow
def test_a_saved_forecaster_keeps_its_parameters_and_its_final_gap(tmp_path):
    forecaster = Forecaster("esn", reservoir_params={"n_units": 7}, season=6, allow_negative=True)
    mesa_rc.save(forecaster, tmp_path / "new")
    y = np.r_[NOISY[:30], np.nan]
    mesa_rc.save(forecaster.fit(y), tmp_path / "fitted")
    for same in (mesa_rc.load(tmp_path / "new").fit(y), mesa_rc.load(tmp_path / "fitted")):
        assert repr(same) == repr(forecaster)
        pd.testing.assert_frame_equal(same.forecast(2).table, forecaster.forecast(2).table)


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
    own = Forecaster().fit(y).forecast(2).backtest["mae"]
    plain = Forecaster("none").fit(y).forecast(2).backtest["mae"]
    assert own["without reservoir"] == plain["with reservoir"] != own["with reservoir"]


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
@pytest.mark.slow
def test_any_reservoir_serves(name):
    assert error(Forecaster(name).fit(NOISY[:100]).predict(12), CLEAN[100:112]) < 1


@pytest.mark.slow
def test_a_far_horizon_stays_finite():
    assert np.isfinite(Forecaster().fit(np.exp(T[:200] / 10)).predict(100_000)).all()


def test_old_rows_are_left_out(monkeypatch):
    monkeypatch.setattr(history, "MOST_ROWS", 70)
    forecast = Forecaster().fit(pd.Series(NOISY, MONTHS)[:-1]).forecast(1).table
    assert list(forecast.index) == [MONTHS[-1]]
    assert forecast["forecast"].iloc[0] == Forecaster().fit(NOISY[-71:-1]).predict(1)[0]


def test_noise_has_no_valid_time():
    assert Forecaster().fit(NOISY - CLEAN).valid_time() <= 2


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (NOISY[:11], "11 rows of values; a forecast needs at least 12"),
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
    with pytest.raises(ValueError, match="closed loop needs at least 48 rows"):
        Forecaster().fit(NOISY[:47]).generate(3)
