"""What scikit-learn expects of the estimators."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, TimeSeriesSplit
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from mesa_rc import (
    ReservoirClassifier,
    ReservoirRegressor,
    ReservoirTransformer,
    define,
    make_reservoir,
    side_by_side,
)

ROWS_ARE_TIMES = {
    "check_methods_sample_order_invariance": "shuffling the rows changes each row's past",
    "check_methods_subset_invariance": "a row on its own has lost the rows before it",
}
SMALL = define("esn", n_units=10)
U = np.random.default_rng(0).random((400, 1))


@parametrize_with_checks([ReservoirTransformer(), ReservoirRegressor(), ReservoirClassifier(SMALL)])
@pytest.mark.slow
def test_scikit_learns_checks(estimator, check, request):
    reason = ROWS_ARE_TIMES.get(check.func.__name__)
    if reason and not isinstance(estimator, ReservoirClassifier):
        request.applymarker(pytest.mark.xfail(reason=reason, raises=AssertionError, strict=True))
    if reason and isinstance(estimator, ReservoirRegressor):
        # Their targets need no memory, so validation would give the features no weight.
        estimator = clone(estimator).set_params(penalty=1e-3)
    check(estimator)


@pytest.mark.parametrize(
    ("model", "name"),
    [
        (ReservoirRegressor(SMALL), "reservoir__spectral_radius"),
        (ReservoirRegressor("esn+none"), "reservoir__esn.spectral_radius"),
        (
            make_pipeline(ReservoirTransformer(make_reservoir("esn", rng=3)), Ridge(1e-6)),
            "reservoirtransformer__reservoir__spectral_radius",
        ),
    ],
)
def test_a_search_finds_that_memory_needs_recurrence(model, name):
    model = clone(model).set_params(**{name.replace("spectral_radius", "leak_rate"): 1})
    search = GridSearchCV(model, {name: np.array([0, 0.5])}, cv=TimeSeriesSplit(2))
    scores = search.fit(U, np.roll(U[:, 0], 1)).cv_results_["mean_test_score"]
    assert scores[0] < 0.1 and scores[1] > 0.95
    assert search.best_estimator_.get_params()[name] == 0.5


def test_nested_parameters_leave_the_users_objects_alone():
    given, reservoir = {"n_units": 7}, make_reservoir("esn", leak_rate=0.5, rng=4)
    model = ReservoirTransformer(reservoir, reservoir_params=given)
    own = model.set_params(reservoir__n_units=9).fit(U).reservoir_
    assert (own.seed, own.settings) == (4, {"leak_rate": 0.5, "n_units": 9})
    assert given == {"n_units": 7} and reservoir.n_inputs is None
    with pytest.raises(ValueError, match="did you mean 'n_units'"):
        model.set_params(reservoir__n_unit=9).fit(U)


def test_seeds():
    def features(reservoir, rng=None):
        return ReservoirTransformer(reservoir, rng=rng).fit_transform(U)

    np.testing.assert_array_equal(features(SMALL), features(SMALL, np.int64(0)))
    assert not np.allclose(features(SMALL), features(SMALL, 1))
    used = SMALL.build(5)
    used.run(np.ones((3, 4)))
    apart = np.hstack([features(SMALL, 5), features(SMALL, 6)])
    np.testing.assert_array_equal(features(side_by_side(used, SMALL.build(6))), apart)


def test_frames_keep_their_index_and_their_columns_are_checked():
    frame = pd.DataFrame({"a": U[:, 0], "b": U[::-1, 0]}, pd.date_range("2020", periods=len(U)))
    model = ReservoirTransformer(SMALL).set_output(transform="pandas").fit(frame)
    features = model.transform(frame)
    assert features.index.equals(frame.index) and features.shape == (400, 10)
    with pytest.raises(ValueError, match="same order"):
        model.transform(frame[["b", "a"]])
    with pytest.raises(ValueError, match=r"(?s)sequence 1.*same order"):
        ReservoirTransformer(SMALL).fit([frame, frame[["b", "a"]]])
