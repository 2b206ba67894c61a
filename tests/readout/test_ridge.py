import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.svm import SVC, SVR

from mesa_rc import Readout, close_loop, make_reservoir
from mesa_rc.readout.ridge import fit_readout

RNG = np.random.default_rng(0)
U, X, Y = RNG.random(60), RNG.normal(size=(60, 8)), RNG.normal(size=(60, 3))


@pytest.mark.parametrize("penalty", [1e-12, 1e-4, 30])
def test_agrees_with_scikit_learn(penalty):
    design = np.c_[np.ones(60), U, X][10:]
    expected = Ridge(penalty, fit_intercept=False).fit(design, Y[10:]).coef_.T
    readout = Readout.fit(U, X, Y, washout=10, penalty=penalty)
    np.testing.assert_allclose(readout.weights, expected, atol=1e-9)


@pytest.mark.parametrize("penalty", [0, 1e-20, 1e-9])
def test_duplicate_and_constant_columns_fit_as_well_as_least_squares(penalty):
    features = np.c_[X, X, np.full(60, 3.0), np.zeros(60)]
    design = np.c_[np.ones(60), U, features]
    found = Readout.fit(U, features, Y[:, 0], penalty=penalty).predict(U, features)
    np.testing.assert_allclose(found, design @ np.linalg.lstsq(design, Y[:, 0])[0], atol=1e-5)


def test_tanh_outputs_are_learnt_exactly():
    target = np.tanh(0.3 * X[:, 0] - U)
    readout = Readout.fit(U, X, target, penalty=0, tanh_output=True)
    np.testing.assert_allclose(readout.predict(U, X), target, atol=1e-12)


def test_mismatches_are_named():
    with pytest.raises(ValueError, match="washout must be from 0 to 59"):
        Readout.fit(U, X, Y, washout=60)
    with pytest.raises(ValueError, match="60 rows of inputs but 59 of targets"):
        Readout.fit(U, X, Y[1:])
    with pytest.raises(ValueError, match="trained on 9 columns"):
        Readout.fit(U, X, Y).predict(U, X[:, 1:])


def trained(name):
    wave = 0.5 + 0.3 * np.sin(np.arange(501) / 4)
    reservoir = make_reservoir(name, rng=0)
    return (
        reservoir,
        Readout.fit(wave[:400], reservoir.run(wave[:400]), wave[1:401], washout=100, penalty=1e-4),
        wave,
    )


def test_a_closed_loop_continues_a_sine():
    reservoir, readout, wave = trained("esn")
    np.testing.assert_allclose(
        close_loop(reservoir, readout, wave[400], 100), wave[401:], atol=0.02
    )


@pytest.mark.parametrize("name", ["esn", "boids"])
@pytest.mark.slow
def test_a_closed_loop_at_once_equals_single_steps(name):
    reservoir, readout, wave = trained(name)
    at_once = close_loop(reservoir, readout, wave[400], 200, bounds=(0.3, 1))
    reservoir, steps = trained(name)[0], [wave[400]]
    for _ in range(200):
        steps.append(close_loop(reservoir, readout, steps[-1], 1, bounds=(0.3, 1))[0])
    assert at_once.tolist() == steps[1:]
    assert at_once.min() >= 0.3


def test_external_inputs_stand_before_the_fed_back_ones():
    total = Readout(np.array([0.0, 2.0, 1.0]))
    found = close_loop(make_reservoir("none"), total, 10, 3, external=[1, 2, 3])
    assert found.tolist() == [12, 16, 22]


@pytest.mark.parametrize("name", ["esn", "boids"])
def test_a_readout_of_another_reservoir_is_refused(name):
    with pytest.raises(ValueError, match="the readout was trained on"):
        close_loop(make_reservoir(name, rng=0), Readout.fit(U, X, U), 0.5, 3)


def test_by_default_features_may_move_little_about_a_large_mean():
    features, target = 50 + 1e-8 * X, X[:, 0] - X[:, 1]
    readout = Readout.fit(U[:50], features[:50], target[:50])
    np.testing.assert_allclose(readout.predict(U[50:], features[50:]), target[50:], atol=1e-3)


@pytest.mark.parametrize("targets", [Y, Y[:, 0], Y[:, :1]])
def test_any_regressor_reads_out_any_number_of_targets(targets):
    given, columns = SVR(), np.c_[U, X]
    outputs = fit_readout(U, X, targets, readout=given, washout=10).predict(U, X)
    assert outputs.shape == targets.shape and not hasattr(given, "support_")
    expected = SVR().fit(columns[10:], Y[10:, 0]).predict(columns)
    np.testing.assert_allclose(outputs.reshape(60, -1)[:, 0], expected)


@pytest.mark.parametrize("readout", [SVR, SVC(), "ridge"])
def test_what_is_no_regressor_is_refused(readout):
    with pytest.raises(ValueError, match="readout must be a scikit-learn regressor"):
        fit_readout(U, X, Y, readout=readout)


def test_a_scikit_learn_regressor_closes_the_loop_as_its_weights_do():
    regressor = Ridge().fit(np.c_[U, X[:, 0]], Y[:, 0])
    same = Readout(np.r_[regressor.intercept_, regressor.coef_])
    found, expected = (
        close_loop(make_reservoir("none"), readout, 0.5, 9, external=U[:9], bounds=(-1, 0.1))
        for readout in (regressor, same)
    )
    np.testing.assert_allclose(found, expected)


@pytest.mark.parametrize("penalty", [None, "gcv"])
def test_a_feature_that_is_all_but_silent_in_training_cannot_swamp_the_output(penalty):
    rng = np.random.default_rng(1)
    u, x, noise = rng.normal(size=(3, 500))
    tail = np.exp(8 * rng.normal(size=500) - 50)
    readout = Readout.fit(u, np.c_[x, tail], x + 0.1 * noise, penalty=penalty)
    assert readout.predict([0], [[1, 0.5]]) == pytest.approx(1, abs=0.05)
