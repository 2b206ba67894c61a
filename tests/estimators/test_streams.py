"""The regressor and the transformer: what they learn, and what becomes of their state."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter
from sklearn.linear_model import Ridge

from mesa_rc import ReservoirRegressor, ReservoirTransformer, define

ESN = define("esn", n_units=30, leak_rate=1, spectral_radius=0.7)
U = np.random.default_rng(0).random((900, 2))
Y = np.roll(U[:, 0], 2) + np.roll(U[:, 1], 1)


class Delay:
    """A user's own reservoir: the last two inputs."""

    def reset(self):
        self.past = None

    def run(self, u):
        rows = np.vstack([np.zeros((2, u.shape[1])) if self.past is None else self.past, u])
        self.past = rows[-2:]
        return np.hstack([rows[1:-1], rows[:-2]])


def test_it_is_ridge_on_the_scaled_inputs_and_their_features():
    x = U * [1000, 0.001] + [5e4, -3]
    model = ReservoirRegressor(Delay(), washout=7, penalty=0.5).fit(x[:600], Y[:600])
    scaled = (x - x[:600].min(axis=0)) / np.ptp(x[:600], axis=0)
    design = np.hstack([scaled, np.roll(scaled, 1, axis=0), np.roll(scaled, 2, axis=0)])
    expected = Ridge(0.5).fit(design[7:600], Y[7:600]).predict(design[600:])
    np.testing.assert_allclose(model.predict(x[600:]), expected, atol=1e-9)


def test_the_default_is_right_from_the_first_row_after_training():
    targets = np.column_stack([Y, 1e6 * np.roll(U[:, 0], 5)])
    model = ReservoirRegressor().fit(U[:600], targets[:600])
    np.testing.assert_allclose(
        model.predict(U[600:]) / [1, 1e6], targets[600:] / [1, 1e6], atol=1e-3
    )
    assert model.penalty_.shape == model.validation_mse_.shape == (2,)


@pytest.mark.parametrize(
    "reservoir",
    [
        ESN,
        Delay(),
        define("wave+boids", **{"boids.hold": 2, "boids.heading_noise": 0.1}),
        define("combined", n_agents=5, ant_hold=100),
    ],
)
def test_predict_changes_nothing_and_run_moves_on(reservoir):
    u = U[:, :1]
    model = ReservoirRegressor(reservoir, penalty=1e-3).fit(u[:100], Y[:100])
    whole = model.predict(u[100:140])
    np.testing.assert_array_equal(model.predict(u[100:140]), whole)
    chunks = [model.run(part) for part in np.split(u[100:140], [1, 18])]
    np.testing.assert_allclose(np.concatenate(chunks), whole, atol=1e-9)


def test_later_rows_change_neither_earlier_outputs_nor_the_estimator():
    model = ReservoirRegressor(ESN).fit(U[:600], Y[:600])
    before, changed = pickle.dumps(model), U[600:].copy()
    changed[50:] *= 100
    np.testing.assert_array_equal(model.predict(changed)[:50], model.predict(U[600:])[:50])
    assert pickle.dumps(model) == before


def test_the_transformer_goes_on_from_training_until_it_is_reset():
    model = ReservoirTransformer(Delay(), input_range=None).fit([[0], [2], [3]])
    assert model.transform([[4], [5]]).tolist() == [[3, 2], [4, 3]]
    assert model.run([[4]]).tolist() == [[3, 2]]
    assert model.transform([[5]]).tolist() == [[4, 3]]
    assert model.transform(np.array([[[7], [8]]])).tolist() == [[[0, 0], [7, 0]]]
    model.reset()
    assert model.transform([[5]]).tolist() == [[0, 0]]


def test_validation_keeps_a_useless_reservoir_from_doing_harm():
    noisy = U[:, 0] + 0.3 * np.random.default_rng(1).normal(size=len(U))

    def score(reservoir, **options):
        model = ReservoirRegressor(reservoir, **options).fit(U[:120], noisy[:120])
        return model.score(U[120:], noisy[120:])

    assert score("wave", penalty=1e-4) < 0 < score("none") - 0.05 < score("wave")


@pytest.mark.parametrize("reservoir", ["wave", "esn"])
def test_a_series_that_leaves_its_training_range_is_still_followed(reservoir):
    walk = np.cumsum(0.1 + np.random.default_rng(4).normal(size=3001))[:, None]
    model = ReservoirRegressor(reservoir).fit(walk[:1000], walk[1:1001])
    errors = model.predict(walk[1000:-1]) - walk[1001:]
    assert np.sqrt(np.mean(errors**2)) < 2  # the noise is 1, and the walk rises by 200


def test_an_outlier_does_not_throw_the_output_far_off():
    rng = np.random.default_rng(5)
    u = rng.normal(size=(700, 1))
    u[600] = 40
    y = np.tanh(np.roll(u, 2)) + 0.05 * rng.normal(size=u.shape)
    model = ReservoirRegressor(ESN).fit(u[:500], y[:500])
    guarded, scaled = model.predict(u[500:]), model.driver_.scale.apply(u[500:])
    unguarded = model.readout_.predict(scaled, model.reservoir_.run(scaled))
    assert np.abs(guarded).max() < 3 and np.abs(unguarded).max() > 10
    assert np.mean(np.isclose(guarded, unguarded)[:100]) > 0.9


@pytest.mark.parametrize("cuts", [[1, 2, 19, 400], [500, 501, 517]])
def test_a_stream_trains_as_one_fit_does(cuts):
    u = 1000 * U[:700]
    u[498:500] = [[0, 0], [1000, 1000]]  # the opening shows the whole range
    streamed = ReservoirRegressor(ESN)
    for rows in np.split(np.arange(700), cuts):
        streamed.partial_fit(u[rows], Y[rows])
    whole = ReservoirRegressor(ESN).fit(u, Y[:700])
    np.testing.assert_allclose(streamed.predict(u[:99]), whole.predict(u[:99]), atol=1e-6)
    assert streamed.ridge_.n_rows == 600


def test_a_washout_may_span_batches_and_starts_again_after_reset():
    model = ReservoirRegressor(ESN, washout=600).partial_fit(U[:550], Y[:550])
    with pytest.raises(ValueError, match="50 rows of washout remain"):
        model.predict(U)
    assert model.partial_fit(U[550:], Y[550:]).ridge_.n_rows == 300
    model.reset()
    assert model.partial_fit(U[:610], Y[:610]).ridge_.n_rows == 310


def test_a_bad_batch_loses_nothing():
    model = ReservoirRegressor(ESN).fit(U[:600], Y[:600])
    before = pickle.dumps(model)
    for x, y in (U[:2], [1, np.inf]), (U[:2], U[:2]), (U[:2, :1], Y[:2]), (U[:2] * 1e200, Y[:2]):
        with pytest.raises(ValueError):
            model.partial_fit(x, y)
    assert pickle.dumps(model) == before


@pytest.mark.parametrize(("reservoir", "low"), [("wave", 0), (ESN, -1)])
def test_several_sequences_are_right_from_their_first_rows(reservoir, low):
    rng = np.random.default_rng(2)
    inputs = [rng.uniform(low, 1, n) for n in rng.integers(30, 80, 30)]
    targets = [lfilter([0, 0.5, 0.3], [1, -0.4], u) for u in inputs]
    model = ReservoirRegressor(reservoir).fit(inputs[:20], targets[:20])
    for output, target in zip(model.predict(inputs[20:]), targets[20:], strict=True):
        np.testing.assert_allclose(output, target, atol=0.05)
    assert model.score(inputs[20:], targets[20:]) > 0.999
    np.testing.assert_array_equal(model.predict(inputs[-1][:, None]), output)


@pytest.mark.slow
def test_memory_does_not_grow_with_the_features_of_all_rows():
    u = np.random.default_rng(3).random((100_000, 1))
    model = ReservoirRegressor(define("esn", connectivity=2)).fit(u[:50], u[:50])
    tracemalloc.start()
    model.fit(u, u).predict(u)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 100 * len(u) / 3


@pytest.mark.parametrize(
    ("options", "x", "y", "message"),
    [
        ({"washout": 900}, U, Y, "washout must be a whole number from 0 to 899"),
        ({"washout": 1.5}, U, Y, "washout must be a whole number"),
        ({"penalty": -1}, U, Y, "penalty must be"),
        ({"input_range": (1, 0)}, U, Y, "input_range must be"),
        ({"reservoir": "wav"}, U, Y, "did you mean 'wave'"),
        ({"reservoir_params": 3}, U, Y, "reservoir_params must be a dict"),
        (
            {},
            pd.DataFrame({"day": pd.date_range("2020", periods=900)}),
            Y,
            "'day' of X holds times",
        ),
        ({}, U, Y[1:], "must have 900 rows"),
        ({"reservoir": "wave"}, U.reshape(9, 200), Y[:9], "200 columns"),
        ({"reservoir_params": {"n_agents": 9}}, U, Y, "name the reservoir"),
        ({}, [U, U], Y[:2], "as many sequences of targets"),
        ({}, [U, U], 3, "as many sequences of targets"),
        ({}, [U, U[:, :1]], [Y, Y], "sequence 1: X has 1 features"),
        ({}, [U, U], [Y, Y[1:]], r"y\[1\] has shape"),
    ],
)
def test_mistakes_are_named(options, x, y, message):
    with pytest.raises(ValueError, match=message):
        ReservoirRegressor(**options).fit(x, y)
