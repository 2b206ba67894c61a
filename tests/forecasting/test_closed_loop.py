import numpy as np
import pytest

import mesa_rc
from mesa_rc import Forecaster, Readout, close_loop, make_reservoir
from mesa_rc.forecasting.loop import Generator, loop_candidates, valid_steps
from mesa_rc.tasks.lorenz import lorenz

PAST, FUTURE = np.split(lorenz(3000, np.array([1.0, 1, 20]))[500:], [1000])
LYAPUNOV_ROWS = 55


def lyapunov_times(generated, truth):
    return valid_steps((generated - truth)[None], truth.std(axis=0))[0] / LYAPUNOV_ROWS


@pytest.fixture(scope="module")
def forecaster():
    return Forecaster().fit(PAST)


@pytest.mark.slow
def test_the_default_follows_lorenz_and_then_stays_on_its_attractor(forecaster):
    generated = forecaster.generate(1500)
    assert lyapunov_times(generated, FUTURE) > 12
    np.testing.assert_allclose(generated.std(axis=0), FUTURE.std(axis=0), rtol=0.2)


@pytest.mark.slow
def test_the_choice_can_be_kept_and_is_saved(forecaster, tmp_path):
    assert forecaster.definition_ == forecaster.candidates_[0].definition
    named = Forecaster(forecaster.definition_).fit(PAST)
    assert named.candidates_ == []
    np.testing.assert_array_equal(named.generate(50), forecaster.generate(50))
    short = Forecaster().fit(PAST[:60, 0])
    mesa_rc.save(short, tmp_path / "model")
    loaded = mesa_rc.load(tmp_path / "model")
    assert (loaded.definition_, loaded.candidates_) == (short.definition_, short.candidates_)


def test_a_second_fit_forgets_the_first_and_learns_the_logistic_map():
    y = [0.3]
    for _ in range(219):
        y.append(3.9 * y[-1] * (1 - y[-1]))
    forecaster = Forecaster().fit(PAST[:50, 0])
    forecaster.generate(1), forecaster.predict(1)
    np.testing.assert_allclose(forecaster.fit(y[:200]).generate(20), y[200:], atol=1e-6)
    assert 0 < forecaster.predict(1)[0] < 1


def test_the_rows_before_a_column_starts_are_not_invented_and_learnt_from():
    late, nvar = PAST[:300].copy(), mesa_rc.define("nvar", n_lags=1, degree=3)
    late[:100, 1] = np.nan
    padded, cut = (Forecaster(nvar).fit(y).forecast_in_loop(5)[1] for y in (late, PAST[100:300]))
    np.testing.assert_array_equal(padded.table["forecast"], cut.table["forecast"])
    np.testing.assert_array_equal(padded.backtest.iloc[:3], cut.backtest.iloc[:3])


@pytest.mark.slow
def test_a_swarm_follows_lorenz():
    forecaster = Forecaster("wave", reservoir_params={"input_gain": 0.3}).fit(PAST)
    assert lyapunov_times(forecaster.generate(200), FUTURE[:200]) > 2


def test_a_loop_that_spirals_out_is_restarted_on_the_attractor():
    angles = 0.3 * np.arange(300)
    circle = np.column_stack([np.cos(angles), np.sin(angles)])
    turn = 1.01 * np.array([[0, 0], [np.cos(0.3), np.sin(0.3)], [-np.sin(0.3), np.cos(0.3)]])
    generator = Generator(make_reservoir("none"), Readout(turn), np.zeros(2), np.ones(2), (-9, 9))
    run, restarts = generator.run(circle, 500)
    radii = np.hypot(*run.T)
    np.testing.assert_allclose(radii[: restarts[0]], 1.01 ** np.arange(1, restarts[0] + 1))
    np.testing.assert_allclose(radii[restarts], 1)
    assert radii.max() < 1.25
    np.testing.assert_array_equal(generator.run(circle, 77)[0], run[:77])


@pytest.mark.parametrize("shape", [(48, 1), (48, 100), (5000, 3), (20_000, 40)])
def test_every_candidate_takes_the_columns_and_is_of_bounded_size(shape):
    for definition in loop_candidates(*shape):
        assert definition.build(0).run(np.zeros((1, shape[1]))).shape[1] <= 500


def test_a_constant_stays_constant():
    np.testing.assert_allclose(Forecaster().fit(np.full(60, 7.0)).generate(9), 7)


def test_the_compiled_loop_of_an_nvar_follows_a_driven_rule():
    drive, state = np.random.default_rng(0).uniform(-1, 1, 90), np.zeros(91)
    for t in range(1, 90):
        state[t + 1] = 0.5 * state[t] * state[t - 1] + 0.4 * drive[t]
    inputs, nvar = np.column_stack([drive, state[:-1]])[:70], make_reservoir("nvar", n_lags=2)
    readout = Readout.fit(inputs, nvar.run(inputs), state[1:71], washout=2, penalty=1e-16)
    run = close_loop(nvar, readout, state[70], 20, external=drive[70:])
    np.testing.assert_allclose(run, state[71:], atol=1e-9)


def test_auto_takes_no_parameters():
    with pytest.raises(ValueError, match="name the reservoir"):
        Forecaster(reservoir_params={"n_units": 5}).fit(PAST)
