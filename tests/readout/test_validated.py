import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold, cross_val_predict

from mesa_rc.readout.validated import ValidatedRidge


def problem(n_rows=160, noise=(0.01, 1.0)):
    rng = np.random.default_rng(0)
    x = rng.random((n_rows, 30))
    return x, x @ rng.normal(size=(30, 2)) / 5 + 3 + noise * rng.normal(size=(n_rows, 2))


def solved(x, y, **options):
    ridge = ValidatedRidge(**options)
    ridge.add(x, y)
    return ridge.solve()


def test_a_given_penalty_is_scikit_learns_ridge():
    x, y = problem()
    peer, weights = Ridge(alpha=0.3).fit(x, y), solved(x, y, penalty=0.3).weights
    np.testing.assert_allclose(weights, np.vstack([peer.intercept_, peer.coef_.T]), atol=1e-10)


@pytest.mark.parametrize("penalty", [0, 1e-9, 1e-3, 50])
def test_a_given_penalty_counts_in_deviations_however_the_rows_arrive(penalty):
    x, y = problem()
    x = np.column_stack([x, x[:, 0]]) * np.geomspace(1, 1e4, 31)
    unit = np.maximum(x.std(axis=0), 1)
    ridge = ValidatedRidge(penalty)
    for rows in np.split(np.arange(160), [0, 1, 3, 64, 65]):
        ridge.add(x[rows, :2], x[rows, 2:], y[rows])
    peer = Ridge(alpha=max(penalty, 1e-9), solver="svd").fit(x / unit, y)
    weights = ridge.solve().weights
    np.testing.assert_allclose(weights[0] + x @ weights[1:], peer.predict(x / unit), atol=1e-8)


def test_each_target_gets_the_penalty_that_is_best_on_left_out_blocks():
    x, y = problem(128)  # eight blocks of 16
    solution = solved(x, y)

    def error(k, alpha):
        outputs = cross_val_predict(Ridge(alpha=alpha), x, y[:, k], cv=KFold(8))
        return np.mean((outputs - y[:, k]) ** 2)

    for k, penalty in enumerate(solution.penalty):
        assert solution.error[k] == pytest.approx(error(k, penalty))
        assert error(k, penalty) < 1.02 * min(error(k, a) for a in np.logspace(-4, 4, 5))
    assert solution.penalty[1] > 100 * solution.penalty[0]
    assert np.ptp(solved(x, y, shared_penalty=True).penalty) == 0


@given(st.lists(st.integers(0, 160), max_size=12))
def test_batches_change_nothing(cuts):
    x, y = problem()
    ridge = ValidatedRidge()
    for rows in np.split(np.arange(len(x)), sorted(cuts)):
        ridge.add(x[rows], y[rows])
    for streamed, whole in zip(ridge.solve(), solved(x, y), strict=True):
        np.testing.assert_allclose(streamed, whole, rtol=1e-7, atol=1e-10)
    assert [block.n_rows for block in ridge.blocks] == [32] * 5


@pytest.mark.parametrize("penalty", [None, 0, 1e-20])
@pytest.mark.parametrize("floor", [0, 1])
def test_duplicate_constant_and_offset_columns_fit_exactly(penalty, floor):
    a, b = np.random.default_rng(1).random((2, 100))
    x = np.column_stack([a, a, np.full(100, 0.1), 1e6 + b, 1e9 * a])
    weights = solved(x, (a - b)[:, None], penalty=penalty, floor=floor).weights[:, 0]
    np.testing.assert_allclose(weights[0] + x @ weights[1:], a - b, atol=1e-6)


def test_a_span_wins_only_for_the_target_that_needs_no_other_column():
    x, y = problem()
    y[:, 1] = 2 * x[:, 3] + 0.1 * np.random.default_rng(2).normal(size=len(x))
    weights = solved(x, y, spans=((3, 4),)).weights
    assert np.count_nonzero(weights, axis=0).tolist() == [31, 2]
    assert weights[4, 1] == pytest.approx(2, abs=0.1)


def test_one_row_gives_its_target_and_none_is_refused():
    assert solved(np.ones((1, 2)), np.array([[7.0]])).weights.ravel().tolist() == [7, 0, 0]
    with pytest.raises(ValueError, match="no rows"):
        ValidatedRidge().solve()
