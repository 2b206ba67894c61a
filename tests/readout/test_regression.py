from decimal import Decimal, localcontext

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import linear_model
from sklearn.model_selection import KFold, cross_val_predict

from mesa_rc.readout.regression import Ridge
from mesa_rc.readout.solvers import compressed
from mesa_rc.readout.solvers import ridge as solve_ridge


def problem(n_rows=160, noise=(0.01, 1.0)):
    rng = np.random.default_rng(0)
    x = rng.random((n_rows, 30))
    return x, x @ rng.normal(size=(30, 2)) / 5 + 3 + noise * rng.normal(size=(n_rows, 2))


def solved(x, y, **options):
    return Ridge(**options).add(x, y).solve()


def test_a_given_penalty_is_scikit_learns_ridge():
    x, y = problem()
    peer, weights = (
        linear_model.Ridge(alpha=0.3).fit(x, y),
        solved(x, y, penalty=0.3, floor=1).weights,
    )
    np.testing.assert_allclose(weights, np.vstack([peer.intercept_, peer.coef_.T]), atol=1e-10)


@pytest.mark.parametrize("penalty", [0, 1e-9, 1e-3, 50])
def test_a_given_penalty_counts_in_deviations_however_the_rows_arrive(penalty):
    x, y = problem()
    x = np.column_stack([x, x[:, 0]]) * np.geomspace(1, 1e4, 31)
    unit = np.maximum(x.std(axis=0), 1)
    ridge = Ridge(penalty, floor=1)
    for rows in np.split(np.arange(160), [0, 1, 3, 64, 65]):
        ridge.add(x[rows, :2], x[rows, 2:], y[rows])
    peer = linear_model.Ridge(alpha=max(penalty, 1e-9), solver="svd").fit(x / unit, y)
    weights = ridge.solve().weights
    np.testing.assert_allclose(weights[0] + x @ weights[1:], peer.predict(x / unit), atol=1e-8)


def test_each_target_gets_the_penalty_that_is_best_on_left_out_blocks():
    x, y = problem(128)  # eight blocks of 16
    solution = solved(x, y)

    def error(k, alpha):
        outputs = cross_val_predict(
            linear_model.Ridge(alpha=alpha), x / x.std(0), y[:, k], cv=KFold(8)
        )
        return np.mean((outputs - y[:, k]) ** 2)

    for k, penalty in enumerate(solution.penalty):
        assert solution.error[k] == pytest.approx(error(k, penalty))
        assert error(k, penalty) < 1.02 * min(error(k, a) for a in np.logspace(-4, 4, 5))
    assert solution.penalty[1] > 100 * solution.penalty[0]
    assert np.ptp(solved(x, y, shared_penalty=True).penalty) == 0


@given(st.lists(st.integers(0, 160), max_size=12))
def test_batches_change_nothing(cuts):
    x, y = problem()
    ridge = Ridge()
    for rows in np.split(np.arange(len(x)), sorted(cuts)):
        ridge.add(x[rows], y[rows])
    for streamed, whole in zip(ridge.solve(), solved(x, y), strict=True):
        np.testing.assert_allclose(streamed, whole, rtol=1e-7, atol=1e-10)
    assert [block.n_rows for block in ridge.blocks] == [32] * 5


@pytest.mark.parametrize("penalty", [None, "gcv", 0, 1e-20])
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
        Ridge().solve()


def exact_ridge(x, y, penalty, standardise):
    """Fitted values, by Gauss-Jordan elimination of the normal equations in 80 digits."""
    with localcontext(prec=80):
        x, y = (np.frompyfunc(Decimal, 1, 1)(a) for a in (x, y))
        mean = y.sum(axis=0) / len(y) * standardise
        if standardise:
            x = x - x.sum(axis=0) / len(x)
            x = x / np.sqrt((x * x).sum(axis=0) / len(x))
        p = x.shape[1]
        system = np.hstack([x.T @ x + Decimal(penalty) * np.eye(p, dtype=object), x.T @ y])
        for i in range(p):
            pivot = system[i] / system[i, i]
            system = system - np.outer(system[:, i], pivot)
            system[i] = pivot
        return (mean + x @ system[:, p:]).astype(float)


def powers(n_rows=200):
    """Columns whose singular values span 13 decades, and a target that needs the small ones."""
    t = np.random.default_rng(3).random((n_rows, 1))
    return t ** np.arange(1, 19), np.sin(25 * t)


@pytest.mark.parametrize("penalty", [1e-4, 1e-8, 1e-12, 1e-16, 1e-20])
def test_tiny_penalties_agree_with_extended_precision(penalty):
    x, y = powers()
    raw = exact_ridge(x, y, penalty, False)
    np.testing.assert_allclose(x @ solve_ridge(x, y, penalty), raw, atol=2e-5)
    np.testing.assert_allclose(x @ solve_ridge(x, y, [1, penalty])[1], raw, atol=2e-5)
    assert np.abs(raw - exact_ridge(x, y, 10 * penalty, False)).max() > 1e-2
    streamed = Ridge(penalty)
    for rows in np.array_split(np.arange(len(x)), 7):
        weights = streamed.add(x[rows], y[rows]).solve().weights
    expected = exact_ridge(x, y, penalty, True)
    np.testing.assert_allclose(weights[0] + x @ weights[1:], expected, atol=2e-5)


@pytest.mark.parametrize("way", [None, "gcv"])
def test_validation_reaches_penalties_that_normal_equations_lose(way):
    x, y = powers(600)
    solution = solved(x[:400], y[:400], penalty=way)
    outputs = solution.weights[0] + x[400:] @ solution.weights[1:]
    assert solution.penalty[0] < 1e-17 and np.std(outputs - y[400:]) < 1e-2


@pytest.mark.parametrize("way", [None, "gcv"])
def test_units_and_offsets_change_nothing(way):
    x, y = problem()
    moved = np.geomspace(1e-40, 1e40, 30) * (x + 1e6)
    a, b = solved(x, y, penalty=way).weights, solved(moved, y, penalty=way).weights
    np.testing.assert_allclose(a[0] + x @ a[1:], b[0] + moved @ b[1:], atol=1e-7)


def test_gcv_is_the_residual_over_the_squared_share_of_freedom():
    x, y = problem()
    solution = solved(x, y[:, 1:], penalty="gcv")
    z = (x - x.mean(axis=0)) / x.std(axis=0)
    hat = 1 / 160 + z @ np.linalg.solve(z.T @ z + solution.penalty * np.eye(30), z.T)
    expected = np.mean((y[:, 1] - hat @ y[:, 1]) ** 2) / (1 - hat.trace() / 160) ** 2
    assert solution.error[0] == pytest.approx(expected)


@pytest.mark.parametrize("penalty", [None, "gcv", 1.0])
def test_few_rows_of_very_many_columns_cost_what_the_rows_do(penalty):
    rng = np.random.default_rng(4)
    cause = rng.normal(size=(40, 1))
    x = cause * rng.normal(size=50_000) + rng.normal(size=(40, 50_000))
    weights = solved(x[:30], cause[:30], penalty=penalty).weights
    np.testing.assert_allclose(weights[0] + x[30:] @ weights[1:], cause[30:], atol=0.1)


@pytest.mark.parametrize("n_free, n_dependent", [(40, 1), (40, 4), (40, 20), (130, 4), (130, 40)])
def test_compressed_rows_keep_what_little_sets_dependent_columns_apart(n_free, n_dependent):
    rng = np.random.default_rng(0)
    x, mix = rng.normal(size=(800, n_free)), rng.normal(size=(n_free, n_dependent))
    apart = rng.normal(size=(800, n_dependent)) * np.geomspace(1e-12, 1e-5, n_dependent)
    rows = np.c_[x @ mix + apart, np.zeros(800), x]
    rank = n_free + n_dependent
    singular = [np.linalg.svd(m, compute_uv=False)[:rank] for m in (compressed(rows), rows)]
    np.testing.assert_allclose(*singular, rtol=0.01)
