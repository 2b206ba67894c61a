"""Ordinary data on which an estimator could be wrong without a sign."""

import warnings

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter
from sklearn.decomposition import PCA
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.model_selection import KFold, TimeSeriesSplit, cross_val_score, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVR

from mesa_rc import ReservoirClassifier, ReservoirRegressor, ReservoirTransformer, define

ESN = define("esn", n_units=30, leak_rate=1, spectral_radius=0.7)
U = np.random.default_rng(0).random((1500, 1))
WALK = np.cumsum(0.1 + np.random.default_rng(1).normal(size=(1205, 1)), axis=0)


def product(u):
    return (np.roll(u, 1) * np.roll(u, 2)).ravel()


@pytest.mark.parametrize("walk", [WALK, 500 + WALK, WALK.max() - WALK])
def test_a_pipeline_does_not_take_the_last_training_rows_for_the_past_of_the_first(walk):
    past = np.r_[np.repeat(walk[0], 5), walk[:-5, 0]]
    model = make_pipeline(ReservoirTransformer(), Ridge(1e-3)).fit(walk[:1000], past[:1000])
    errors = model.predict(walk[:1000]) - past[:1000]
    assert np.sqrt(np.mean(errors**2)) < 0.02


@pytest.mark.filterwarnings("ignore:X begins with the training rows")
@pytest.mark.parametrize("u", [U[:300], U[:300].round(), np.tile([[0.0], [1], [1]], (100, 1))])
def test_no_feature_of_the_training_rows_depends_on_a_later_row(u):
    changed = np.vstack([u[:200], u[:199:-1]])  # the same range and mean
    model = ReservoirTransformer(ESN)
    features = model.fit_transform(u)
    np.testing.assert_array_equal(model.transform(u), features)
    np.testing.assert_allclose(model.transform(np.vstack([u, u]))[:300], features)
    np.testing.assert_allclose(model.fit(changed).transform(changed)[:200], features[:200])


@pytest.mark.parametrize("u", [np.tile([0.0, 1, 1], 130), np.sin(np.pi * np.arange(390) / 15)])
def test_the_next_periods_of_a_signal_are_not_taken_for_the_training_rows(u):
    model = ReservoirTransformer(ESN).fit(u[:300, None])
    np.testing.assert_array_equal(model.transform(u[300:, None]), model.run(u[300:, None]))


def test_whole_periods_that_may_be_either_get_a_warning_unless_their_index_tells():
    frame = pd.DataFrame(np.sin(np.pi * np.arange(600) / 15))
    model = ReservoirTransformer(ESN).fit(frame[:300])
    with pytest.warns(UserWarning, match="whole periods"):
        model.transform(frame[300:].to_numpy())
    np.testing.assert_array_equal(model.transform(frame[300:]), model.run(frame[300:]))


@pytest.mark.parametrize("u", [U, U.round(), WALK, np.hstack([U, U[::-1]]).round(1)])
@pytest.mark.parametrize("rows", [slice(400, 500), slice(900, 1100)])
def test_a_slice_of_the_training_rows_does_not_get_their_end_for_its_past(u, rows):
    model = ReservoirTransformer(ESN).fit(u[:1000])
    with pytest.warns(UserWarning, match=f"from its row {rows.start},"):
        features = model.transform(u[rows])
    np.testing.assert_array_equal(features, model.transform([u[rows]])[0])


def test_the_first_few_training_rows_are_known_again():
    model = ReservoirTransformer(ESN)
    np.testing.assert_array_equal(model.fit_transform(U)[:5], model.transform(U[:5]))


@pytest.mark.parametrize("levels", [2, 3, 10, 1000])
@pytest.mark.parametrize("hold", [1, 7])
def test_new_rows_do_not_pass_for_training_rows_by_chance(levels, hold):
    u = np.random.default_rng(levels).integers(0, levels, (6000, 1)).repeat(hold, axis=0)
    driver = ReservoirTransformer("none").fit(u[:2000]).driver_
    for start in range(2000, 5900, 13):
        assert all(driver.state_before(u[start : start + n]) is None for n in (1, 4, 9, 30, 100))


def test_a_stream_of_equal_batches_goes_on():
    model, batch = ReservoirRegressor(ESN), U[:600]
    model.partial_fit(batch, product(batch)).partial_fit(batch, product(batch))
    np.testing.assert_array_equal(model.predict(batch), model.run(batch))


@pytest.mark.parametrize("u", [U[:600], WALK])
def test_the_training_rows_of_an_exact_task_score_1(u):
    y = np.roll(u, 5).ravel()
    assert ReservoirRegressor().fit(u, y).score(u, y) > 0.9999
    wide = np.hstack([u, U[-len(u) :]])
    assert make_pipeline(PCA(), ReservoirRegressor()).fit(wide, y).score(wide, y) > 0.9999
    stream = ReservoirRegressor().partial_fit(u[:550], y[:550]).partial_fit(u[550:600], y[550:600])
    assert stream.score(u[550:600], y[550:600]) > 0.9999


@pytest.mark.parametrize("index", [None, pd.date_range("2020", periods=300, freq="B")])
def test_shuffled_rows_get_a_warning_and_ordered_ones_none(index):
    frame, y, model = pd.DataFrame(U[:300], index), product(U[:300]), ReservoirRegressor(ESN)
    with pytest.warns(UserWarning, match="not in order"):
        model.fit(*train_test_split(frame, y, random_state=0)[::2])
    with pytest.warns(UserWarning, match="begins before the end"):
        cross_val_score(model, frame, y, cv=KFold(3, shuffle=True, random_state=0))
    with warnings.catch_warnings(action="error"):
        cross_val_score(model, frame, y, cv=TimeSeriesSplit(2), error_score="raise")
        model.fit(frame[:200], y[:200]).predict(frame[:200])
        if index is None:
            model.predict(frame[200:].reset_index(drop=True))


@pytest.mark.parametrize("rows", [[20], [500], [150, 420, 700, 701]])
@pytest.mark.parametrize("in_target", [False, True])
@pytest.mark.parametrize("batch", [1000, 100])
@pytest.mark.slow
def test_outliers_do_not_switch_the_reservoir_off(rows, in_target, batch):
    u = U.copy()
    u[rows] = 100
    y, model = product(u if in_target else U), ReservoirRegressor()
    for start in range(0, 1000, batch):
        model.partial_fit(u[start : start + batch], y[start : start + batch])
    assert model.score(u[1000:], y[1000:]) > 0.99


def test_an_outlier_after_the_scale_is_fixed_is_not_trained_on():
    u, y = U.copy(), product(U)
    u[799] = 100
    model = ReservoirRegressor().fit(u[:600], y[:600]).partial_fit(u[600:800], y[600:800])
    assert model.partial_fit(u[800:1000], y[800:1000]).score(u[1000:], y[1000:]) > 0.99


def test_an_outlier_leaves_the_scale_of_the_transformer_alone():
    u = U.copy()
    u[500] = 100
    features = [ReservoirTransformer().fit_transform(x)[600:] for x in (u, U)]
    np.testing.assert_allclose(*features, atol=1e-9)


def test_rare_spikes_that_are_the_signal_are_no_outliers():
    u = 0.01 * U
    u[75::150] = 1 + U[:10]
    y = lfilter([0, 0.5, 0.3], [1], u[:, 0])
    assert ReservoirRegressor().fit(u[:1000], y[:1000]).score(u[1000:], y[1000:]) > 0.99


@pytest.mark.parametrize(
    ("idle", "batch"),
    [(np.zeros((600, 1)), 600), (1e-3 * U[:600], 150), (np.full((6000, 1), 3.0), 1000)],
)
def test_a_stream_may_start_idle(idle, batch):
    u = np.vstack([idle, 100 * U])
    y, model, end = product(u), ReservoirRegressor(), len(u) - 300
    for rows in np.array_split(np.arange(end), range(batch, end, batch)):
        model.partial_fit(u[rows], y[rows])
    assert model.score(u[end:], y[end:]) > 0.99


@pytest.mark.parametrize("begin", ["fit", "partial_fit"])
@pytest.mark.parametrize("batch", [500, 1])
def test_a_faulty_sensor_is_refused_and_nothing_is_lost(begin, batch):
    y, model = product(U), ReservoirRegressor(define("nvar", n_lags=4))
    getattr(model, begin)(U[:600], y[:600])
    with pytest.raises(ValueError, match=r"far outside.*reset\(\).*start anew"):
        for t in range(600, 1100, batch):
            before = model.predict(U[1100:])
            model.partial_fit(1000 * U[t : t + batch], y[t : t + batch])
    np.testing.assert_array_equal(model.predict(U[1100:]), before)
    model.reset()
    assert model.partial_fit(U[1100:1300], y[1100:1300]).score(U[1300:], y[1300:]) > 0.9999
    assert model.ridge_.n_rows == 600


def test_faulty_rows_that_are_only_run_do_not_stretch_the_scale():
    y, model = product(U), ReservoirRegressor(ESN).partial_fit(U[:600], product(U)[:600])
    model.run(1000 * U[600:700])
    model.partial_fit(1.5 * U[700:], y[700:])  # a little growth, for which the scale is fitted anew
    assert model.driver_.scale.gain == pytest.approx(1 / 1.5, rel=0.01)


def test_a_scale_that_appears_late_is_refused_and_fit_takes_it_up():
    model, u = ReservoirRegressor(), 100 * U
    model.partial_fit(early := 1e-3 * np.random.default_rng(5).random((5001, 1)), product(early))
    with pytest.raises(ValueError, match="call fit"):
        model.partial_fit([u[:600], u[600:]], [product(u[:600]), product(u[600:])])
    with pytest.raises(ValueError, match="call fit"):
        model.partial_fit(u, product(u))
    assert model.fit(u[:1000], product(u)[:1000]).score(u[1000:], product(u)[1000:]) > 0.99


def test_rows_without_a_target_drive_the_reservoir_but_are_not_trained_on():
    y = np.roll(U[:, 0], 2)
    y[::3] = np.nan
    model = ReservoirRegressor().fit(U[:1000], y[:1000])
    assert model.ridge_.n_rows == 600 and model.score(U[1000:], y[1000:]) > 0.9999
    with pytest.raises(ValueError, match="no row after the washout has a target"):
        model.fit(U, np.full(len(U), np.nan))


def test_the_units_of_the_features_do_not_matter():
    class Faint:
        def reset(self):
            self.last = 0.0

        def run(self, u):
            before, self.last = np.vstack([self.last, u[:-1]]), u[-1, 0]
            return 40 + 1e-9 * before

    y = np.roll(U, 1)
    assert ReservoirRegressor(Faint()).fit(U[:200], y[:200]).score(U[200:], y[200:]) > 0.9999


def test_pandas_output_holds_for_run_and_for_several_sequences():
    frame = pd.DataFrame(U[:90], pd.date_range("2020", periods=90))
    model = ReservoirTransformer(ESN).set_output(transform="pandas")
    assert model.fit_transform(frame[:50]).index.equals(frame.index[:50])
    pd.testing.assert_frame_equal(model.transform(frame[50:]), model.run(frame[50:]))
    first, second = model.transform([frame[:20], frame[20:]])
    assert second.index.equals(frame.index[20:]) and first.shape == (20, 30)
    assert [type(part) for part in model.fit_transform(np.ones((2, 5, 1)))] == [pd.DataFrame] * 2


def test_a_random_state_seeds_the_reservoir():
    a, b, c = (
        ReservoirTransformer(ESN, rng=np.random.RandomState(seed)).fit_transform(U[:9])
        for seed in (0, 0, 1)
    )
    assert np.array_equal(a, b) and not np.allclose(a, c)


def test_a_scikit_learn_regressor_takes_the_ridges_place():
    y = np.hstack([U, np.roll(U, 1)])
    model = ReservoirRegressor(ESN, readout=SVR(), input_range=None).fit(U[:600], y[:600])
    features = ReservoirTransformer(ESN, input_range=None).fit(U[:600]).transform(U[:700])
    columns = np.hstack([U[:700], features])
    expected = SVR().fit(columns[100:600], y[100:600, 1]).predict(columns[600:])
    np.testing.assert_allclose(model.predict(U[600:700])[:, 1], expected)
    assert "readout__C" in model.get_params() and not hasattr(model, "partial_fit")
    with pytest.raises(ValueError, match="not both"):
        model.set_params(penalty=1).fit(U, y)
    pieces, labels = np.split(U, 300), U[4::5, 0] > 0.5
    classifier = ReservoirClassifier("none", readout=LinearRegression()).fit(pieces, labels)
    assert classifier.score(pieces, labels) > 0.9
