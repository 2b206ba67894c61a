"""The default reservoir, which is chosen by validation."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.pipeline import make_pipeline

from mesa_rc import ReservoirClassifier, ReservoirRegressor, ReservoirTransformer, define
from mesa_rc.estimators import training
from mesa_rc.estimators.scaling import Scale
from mesa_rc.estimators.sequences import Sequences
from mesa_rc.reservoirs.base import Reservoir

U = np.random.default_rng(0).random((2000, 40))


def held_out(model, x, y):
    return model.fit(x[:-500], y[:-500]).score(x[-500:], y[-500:])


@pytest.mark.parametrize(("n_columns", "lag"), [(13, 1), (1, 40), (40, 1), (40, 4)])
def test_many_columns_and_long_lags_are_remembered(n_columns, lag):
    x, y = U[:, :n_columns], np.roll(U[:, 0], lag)
    assert held_out(ReservoirRegressor(), x, y) > 0.9999
    assert held_out(make_pipeline(ReservoirTransformer(), Ridge(1e-3)), x, y) > 0.99
    features = ReservoirTransformer().fit_transform(x)  # with no y to choose by
    assert held_out(Ridge(1e-3), features[100:], y[100:]) > 0.99


def test_a_product_among_13_columns_is_found():
    x = U[:, :13] - 0.5
    assert held_out(ReservoirRegressor(), x, np.roll(x[:, 0], 1) * x[:, 5]) > 0.9999


@pytest.mark.parametrize(("n_channels", "n_phases"), [(1, 1), (3, 3), (40, 1)])
@pytest.mark.slow
def test_noisy_tones_are_told_apart_on_any_number_of_channels(n_channels, n_phases):
    rng, labels = np.random.default_rng(1), np.arange(150) % 5
    phases = np.multiply.outer(0.2 + 0.1 * labels, np.arange(128))[:, :, None]
    x = np.sin(phases + rng.uniform(0, 7, (150, 1, n_phases)))
    x = x + 0.3 * rng.normal(size=(150, 128, n_channels))
    assert ReservoirClassifier().fit(x[:100], labels[:100]).score(x[100:], labels[100:]) >= 0.95


@pytest.mark.slow
def test_the_customary_narma10_has_an_nrmse_under_0_2_and_the_pick_repeats_the_fit():
    u, y = np.random.default_rng(2).uniform(0, 0.5, 4000), np.zeros(4000)
    for t in range(9, 3999):
        y[t + 1] = y[t] * (0.3 + 0.05 * y[t - 9 : t + 1].sum()) + 1.5 * u[t - 9] * u[t] + 0.1
    x, y, model = u[:-1, None], y[1:], ReservoirRegressor(rng=3)
    assert 1 - held_out(model, x, y) < 0.2**2
    assert {"delay", "nvar", "esn"} <= {one.definition.name for one in model.candidates_}
    assert model.definition_ == min(model.candidates_, key=lambda one: one.error).definition
    named = ReservoirRegressor(eval(repr(model.definition_)), rng=3).fit(x[:-500], y[:-500])
    np.testing.assert_array_equal(named.predict(x[-500:]), model.predict(x[-500:]))
    assert named.candidates_ == []


def test_a_named_reservoir_is_used_as_given_and_says_if_it_remembers_too_little():
    x, y = U[:300, :13], U[:300, 0]
    for model in ReservoirRegressor("wave"), ReservoirTransformer("wave"):
        with pytest.warns(UserWarning, match="at most 25 input values.*13 columns"):
            assert model.fit(x, y).definition_ == define("wave")
    with pytest.warns(UserWarning, match="at most 25 input values"):
        ReservoirClassifier("wave").fit(np.split(x, 10), np.arange(10) % 2)
    with pytest.warns(UserWarning, match="at most 18 input values.*13 columns"):
        ReservoirRegressor(define("esn", n_units=5)).fit(x, y)


def test_the_rows_that_the_choice_runs_stop_growing(monkeypatch):
    counts, run = [], Reservoir.run
    monkeypatch.setattr(training, "MOST_ROWS", 400)
    monkeypatch.setattr(Reservoir, "run", lambda r, u: counts.append(len(u)) or run(r, u))
    u = U.reshape(-1, 1)
    model = ReservoirRegressor().fit(u, np.roll(u, 1) * np.roll(u, 2))
    assert len(u) < sum(counts) < len(u) + 1000 * len(model.candidates_)


def test_the_choice_finds_the_few_rows_that_have_targets():
    u = U.reshape(-1, 1)
    y = np.full(len(u), np.nan)
    y[50_000:50_400] = np.roll(u[:, 0], 70)[50_000:50_400]
    assert ReservoirRegressor().fit(u, y).definition_.name == "delay"


def test_a_stream_chooses_again_as_its_opening_doubles_and_fit_settles_the_choice():
    x, y, stream = U[:, :1], np.roll(U[:, 0], 70), ReservoirRegressor()
    for start in range(0, 1500, 20):
        stream.partial_fit(x[start : start + 20], y[start : start + 20])
    assert stream.score(x[1500:], y[1500:]) > 0.9999
    first = stream.fit(x[:60], y[:60]).definition_
    assert stream.partial_fit(x[60:], y[60:]).definition_ == first


def test_the_transformer_chooses_by_labels_and_does_without_a_y_that_is_not_by_row():
    x, labels = U[:, :1], np.where(np.roll(U[:, 0], 70) > 0.5, "high", "low")
    assert held_out(make_pipeline(ReservoirTransformer(), LogisticRegression()), x, labels) > 0.9
    model = ReservoirTransformer().fit(np.split(x, 10), np.arange(10))
    assert model.definition_ == ReservoirTransformer().fit(x).definition_


def test_no_training_feature_of_the_chosen_reservoir_holds_a_later_row():
    x, model = U[:600, :1], ReservoirTransformer()
    features = model.fit_transform(x, np.roll(x, 1) * np.roll(x, 2))
    changed = np.vstack([x[:200], x[:199:-1]])
    np.testing.assert_allclose(
        ReservoirTransformer(model.definition_).fit_transform(changed)[:200], features[:200]
    )
    np.testing.assert_array_equal(model.transform(x), features)


def test_the_error_is_that_of_scikit_learns_ridge_on_four_folds():
    x, y = U[:300, :5], U[:300, :2] + U[:300, 10:12]
    sample = training.Sample.of(Scale.fit(x, None, 0), Sequences([x]), [y], washout=0)
    errors = [
        np.mean((cross_val_predict(Ridge(alpha), x, y, cv=KFold(4)) - y) ** 2, axis=0) / y.var(0)
        for alpha in (0.1, 30)
    ]
    error = sample.error(define("none").build(0), [0.1, 30])
    assert error == pytest.approx(np.min(errors, axis=0).mean())
