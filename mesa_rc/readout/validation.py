"""The one way to compare ridge penalties: by their errors on rows that a fit has not seen.

Callers differ in how rows are split into folds (`Fold` for any split, `cross_validation` for blocks
that are left out in turn) and in how an error is measured (`loss`). A fold takes one decomposition,
which serves all penalties and targets.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import blas, cholesky, lapack

from mesa_rc.checks import Array
from mesa_rc.readout.solvers import EPSILON, Regression

#: Maps the residuals (T, K) of a fold's held-out rows to one error for each target.
type Loss = Callable[[Array], Array]

MOST_PENALTIES = 24
LEAST_EXPONENT = -26  # of a penalty over the largest eigenvalue; below it lies rounding error
# A block is typical if the other blocks hold at least this share of the variance along each axis.
TYPICAL_SHARE = 0.55
EXACT_UP_TO = 50  # axes; so few cost too little for an approximation to be of use


class Fold(NamedTuple):
    """A regression on some rows, and other rows to test it on."""

    trained: Regression
    x: Array  # (T, P)
    y: Array  # (T, K)
    #: (R, R) the sums of products of `x @ axes`, if they are of moderate size. The axes must then
    #: be an upper triangle, and no two finite singular values may be equal.
    gram: Array | None = None

    def errors(self, penalties: Array, loss: Loss | None = None) -> Array:
        """The errors (L, K), by default as sums of squares."""
        if self.gram is not None and loss is None:
            return self._sums_of_squares(penalties, self.gram)
        x = self.x @ self.trained.axes
        residuals = (self.y - x @ self.trained.shrunk(penalty) for penalty in penalties)
        return np.array(list(map(loss or _squares, residuals)))

    def _sums_of_squares(self, penalties: Array, gram: Array) -> Array:
        """The same errors without a matrix product for each penalty.

        With a = 1 / s², a penalty λ takes the share l = λa / (1 + λa) off each coefficient c, and
        so adds x @ axes @ (l c) to the residuals of least squares. The square of that is the sum
        of l_i l_j c_i gram_ij c_j. By partial fractions, l_i l_j = (a_j l_i - a_i l_j) / (a_j -
        a_i), so the sum over j is the same for all penalties.
        """
        axes, a, c = self.trained.axes, self.trained.singular**-2.0, self.trained.coefficients
        gaps = a - a[:, None]
        gaps[gaps == 0] = np.inf
        least = self.y - self.x @ blas.dtrmm(1, axes, c)
        along_axes = blas.dtrmm(1, axes, (least.T @ self.x).T, trans_a=1)
        linear = (along_axes + (gram * a / gaps) @ c) * c
        lost = penalties[:, None] * a / (1 + penalties[:, None] * a)
        errors = _squares(least) + 2 * lost @ linear + (lost**2 * gram.diagonal()) @ c**2
        return np.abs(errors)  # those of an exact fit are rounding, of either sign


def validation_errors(folds: Iterable[Fold], penalties: Array, loss: Loss | None = None) -> Array:
    """The errors (folds, penalties, targets) on held-out rows, by default as sums of squares."""
    return np.array([fold.errors(penalties, loss) for fold in folds])


def cross_validation(whole: Regression, x: Array, y: Array, n_blocks: int) -> Iterator[Fold]:
    """Cut the rows that `whole` was fitted to into consecutive blocks, and leave out each."""
    blocks = zip(*(np.array_split(rows, n_blocks) for rows in (x @ whole.axes, y)), strict=True)
    return leave_out_blocks(list(blocks), whole.singular[np.isfinite(whole.singular)])


def leave_out_blocks(blocks: Sequence[tuple[Array, Array]], singular: Array) -> Iterator[Fold]:
    """Give a fold for each block (x, y), trained on all the others.

    Over all blocks, the columns of x must be orthonormal: first any that are not penalised, such
    as a constant, then those along axes with these `singular` values. Any rows with the same sums
    of products may stand for a block's own.

    The other blocks' normal equations are then well conditioned however small the penalty, and a
    Cholesky factor makes their rows orthonormal. If the block is typical, their own singular
    vectors are nearly those of all rows, and no SVD is needed.
    """
    grams, crosses = [x.T @ x for x, _ in blocks], [x.T @ y for x, y in blocks]
    n_free = len(grams[0]) - len(singular)
    all_grams, all_crosses, identity = sum(grams), sum(crosses), np.eye(len(grams[0]))
    # Along the faintest axes, rounding may leave the columns far from orthonormal.
    may_borrow = len(singular) > EXACT_UP_TO and np.abs(all_grams - identity).max() < 0.05
    all_grams = all_grams * (1 + 1e-12 * identity)  # for axes that only the left-out block has
    for (x, y), gram, cross in zip(blocks, grams, crosses, strict=True):
        upper = cholesky((all_grams - gram).T, overwrite_a=True, check_finite=False)
        axes, factor = lapack.dtrtri(upper)[0], upper[n_free:, n_free:]
        if may_borrow and factor.diagonal().min() ** 2 >= TYPICAL_SHARE:
            own, held_out = factor.diagonal() * singular, axes.T @ axes - identity
            own *= 1 + 1e-8 * own.argsort().argsort()  # so that no two are equal
        else:
            rotation, own, _ = np.linalg.svd(factor * singular)
            axes[:, n_free:] = axes[:, n_free:] @ rotation
            own, held_out = np.maximum(own, 1e-6 * singular[-1:]), None  # never 0, by rounding
        own = np.concatenate([np.full(n_free, np.inf), own])
        yield Fold(Regression(axes, own, axes.T @ (all_crosses - cross)), x, y, held_out)


def gcv_errors(trained: Regression, y: Array, penalties: Array, n_rows: int) -> Array:
    """Mean squared errors (L, K) by generalised cross-validation, for centred x and y.

    It holds no rows out, and estimates what leaving out single ones would give.
    """
    total, kept = _squares(y), 1 / (1 + penalties[:, None] / trained.singular**2)
    residual = total - (kept * (2 - kept)) @ np.square(trained.coefficients)
    freedom = np.maximum(n_rows - 1 - kept.sum(axis=1, keepdims=True), 1e-9)
    return n_rows * np.maximum(residual, 100 * EPSILON * total) / freedom**2


def shares_to_try(singular: Array) -> Array:
    """Penalties, over the largest eigenvalue, from a nearly constant output to least squares."""
    decades = 2 * np.log10(singular[0] / singular[-1]) if len(singular) else 0
    # Well below the least eigenvalue, all penalties give nearly the same weights.
    low = max(np.floor(-decades - 1.5), LEAST_EXPONENT + 1)
    exponents = np.linspace(2, low, min(int(2 * (2 - low)) + 1, MOST_PENALTIES - 1))
    return np.asarray(10 ** np.r_[exponents, LEAST_EXPONENT])


def _squares(rows: Array) -> Array:
    sums: Array = np.einsum("tk,tk->k", rows, rows)
    return sums
