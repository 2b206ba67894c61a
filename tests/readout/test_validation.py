import numpy as np
import pytest

from mesa_rc.readout.solvers import Regression
from mesa_rc.readout.validation import Fold, cross_validation, leave_out_blocks, validation_errors

N_ROWS, N_COLUMNS = 900, 60
BLOCKS = np.split(np.arange(N_ROWS), 6)
PENALTIES = np.logspace(4, -16, 11)


def problem(decades):
    """Columns whose singular values span some decades, a noisy target and an exact one."""
    rng = np.random.default_rng(0)
    causes = rng.normal(size=(N_ROWS, N_COLUMNS))
    mix = np.linalg.qr(rng.normal(size=(N_COLUMNS, N_COLUMNS)))[0]
    x = causes * np.logspace(0, -decades, N_COLUMNS) @ mix
    y = np.c_[causes[:, :30].sum(axis=1) + 3 * rng.normal(size=N_ROWS), x[:, 0]]
    return x, y


def folds_of(x, y):
    design = np.c_[np.ones(len(x)), x]
    return list(cross_validation(Regression.of(design, y, n_free=1), design, y, len(BLOCKS)))


def residuals(x, y, test, penalty):
    """By least squares on the other rows, with rows for the penalty below them."""
    design = np.c_[np.ones(len(x)), x]
    rows = np.vstack([np.delete(design, test, 0), penalty**0.5 * np.eye(1 + N_COLUMNS)[1:]])
    wanted = np.vstack([np.delete(y, test, 0), np.zeros((N_COLUMNS, y.shape[1]))])
    return y[test] - design[test] @ np.linalg.lstsq(rows, wanted)[0]


@pytest.mark.parametrize("decades", [0, 2, 8])
def test_typical_blocks_give_nearly_the_errors_of_separate_fits(decades):
    x, y = problem(decades)
    folds = folds_of(x, y)
    assert all(fold.gram is not None for fold in folds)
    exact = np.array([[residuals(x, y, b, p) ** 2 for p in PENALTIES] for b in BLOCKS])
    found, exact = validation_errors(folds, PENALTIES).sum(axis=0), exact.sum(axis=(0, 2))
    np.testing.assert_allclose(found[:, 0], exact[:, 0], rtol=0.01)
    # Without noise, only the penalty's bias is left, which falls by orders of magnitude.
    np.testing.assert_allclose(found[:, 1], exact[:, 1], rtol=0.2, atol=1e-18)


def test_a_block_with_a_burst_is_predicted_exactly():
    x, y = problem(3)
    x[200:205] *= 1e3
    exact = [np.square(residuals(x, y, BLOCKS[1], p)).sum(axis=0) for p in PENALTIES]
    found = validation_errors(folds_of(x, y), PENALTIES)[1]
    np.testing.assert_allclose(found, exact, rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("decades", [0, 8])
def test_partial_fractions_give_the_sums_of_the_squared_residuals(decades):
    assert_quick_errors_are_plain_ones(folds_of(*problem(decades))[0])


def test_equal_singular_values_do_not_upset_the_partial_fractions():
    rng = np.random.default_rng(0)
    x = np.linalg.qr(rng.normal(size=(100, N_COLUMNS)))[0] / 2  # four such blocks are orthonormal
    blocks = [(x, rng.normal(size=(100, 2))) for _ in range(4)]
    assert_quick_errors_are_plain_ones(next(leave_out_blocks(blocks, np.ones(N_COLUMNS))))


def assert_quick_errors_are_plain_ones(fold):
    assert fold.gram is not None
    plain = fold.errors(PENALTIES, lambda rows: np.square(rows).sum(axis=0))
    np.testing.assert_allclose(fold.errors(PENALTIES, None), plain, rtol=1e-5, atol=1e-18)


def test_any_split_and_loss():
    x, y = problem(1)
    fold = Fold(Regression.of(x[:500], y[:500]), x[500:], y[500:])
    found = validation_errors([fold], np.array([7.0]), lambda rows: np.abs(rows).max(axis=0))
    weights = np.linalg.solve(x[:500].T @ x[:500] + 7 * np.eye(N_COLUMNS), x[:500].T @ y[:500])
    np.testing.assert_allclose(found[0, 0], np.abs(y[500:] - x[500:] @ weights).max(axis=0))


def test_free_columns_get_no_penalty_and_standardised_ones_have_no_unit():
    x, y = problem(1)
    x = np.c_[np.ones(N_ROWS), x[:, :9] + 3]
    left = x[:, 2:] - x[:, :2] @ np.linalg.lstsq(x[:, :2], x[:, 2:])[0]
    expected = np.linalg.solve(x.T @ x + 50 * np.diag(np.r_[0, 0, left.var(axis=0)]), x.T @ y)
    scaled = np.c_[x * np.logspace(0, 9, 10), np.full(N_ROWS, 0.1)]
    weights = Regression.of(scaled, y, n_free=2, standardise=True).weights(50.0)
    np.testing.assert_allclose(scaled @ weights, x @ expected, atol=1e-9)
    assert not weights[-1].any()


@pytest.mark.parametrize("standardise", [False, True])
@pytest.mark.parametrize("n_rows", [12, 400])
def test_constants_and_offset_copies_add_nothing_and_break_nothing(standardise, n_rows):
    def error(x):
        x = np.c_[np.ones(n_rows), x]
        folds = cross_validation(Regression.of(x, y, 1, standardise=standardise), x, y, 4)
        return validation_errors(folds, np.array([1e-4])).sum()

    for rng in map(np.random.default_rng, range(5)):
        sound, offsets = rng.normal(size=(n_rows, 2)), 10.0 ** rng.integers(-3, 7, 70)
        y = sound[:, :1] + rng.normal(size=(n_rows, 1))
        copies = sound @ rng.normal(size=(2, 70)) + offsets
        assert error(np.c_[copies, 0 * copies + offsets]) == pytest.approx(error(sound), rel=1e-3)


def test_a_nearly_constant_column_does_not_hide_the_faint_axes_of_others():
    x, _ = problem(10)
    faint = np.linalg.svd(x, full_matrices=False)[0][:, -1:]
    x = np.c_[np.ones(N_ROWS), x, 1 + 1e-11 * np.random.default_rng(1).normal(size=N_ROWS)]
    weights = Regression.of(x, faint, n_free=1, standardise=True).weights(0.0)
    assert np.linalg.norm(x @ weights - faint) < 0.01
