"""The linear algebra of ridge regression: w minimises |x w - y|² + penalty |w|²."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.linalg import cho_solve, lapack, solve_triangular

from mesa_rc.checks import Array, require_memory
from mesa_rc.parallel import one_blas_thread

type Indices = NDArray[np.integer]

EPSILON = np.finfo(float).eps
# Forming x'x squares the condition number. Up to this bound on it, a solution keeps 5 digits.
SAFE_CONDITION = 1e11
# Columns are independent enough for x'x if the others leave this share of each one's variance.
LEAST_PIVOT = 1e-7
SAMPLED_FROM = 128  # columns; with fewer, x'x costs too little


@one_blas_thread()
def ridge(x: Array, y: Array, penalty: ArrayLike) -> Array:
    """Eq. 3.10: the weights (P, K) for columns x (T, P) and targets y (T, K), all penalised.

    L penalties give weights (L, P, K), from one decomposition.
    """
    penalties, (n_rows, p) = np.asarray(penalty, float), x.shape
    require_memory(40 * p * min(n_rows, p), f"a readout of {p:,} weights")
    single = not penalties.ndim and 0 < p <= 2 * n_rows
    if single and (gram := x.T @ x).trace() < SAFE_CONDITION * penalties:
        gram.flat[:: p + 1] += penalties
        return np.asarray(lapack.dposv(gram.T, x.T @ y, lower=1, overwrite_a=1)[1], order="C")
    return Regression.of(x, y).weights(penalties[..., None, None])


def compressed(rows: Array, *, may_square: bool = False) -> Array:
    """Give at most C rows with the same x'x as the rows (T, C), and so the same ridge solutions.

    A Cholesky factor of x'x is the quick way. It loses half of the digits, so unless a large
    penalty hides that (`may_square`), nearly dependent columns go through QR instead.
    """
    if len(rows) <= rows.shape[1]:
        return rows
    n_columns = rows.shape[1]
    if may_square:
        return _cholesky(rows.T @ rows, -1)[0]
    # A sample of a large matrix shows at little cost whether its x'x would be formed in vain.
    step = len(rows) // (n_columns + n_columns // 4 + 1) if n_columns > SAMPLED_FROM else 0
    for some in (rows[::step], rows) if step > 2 else (rows,):
        root, free, rest = _cholesky(some.T @ some, LEAST_PIVOT)
        if 8 * len(rest) > n_columns:
            return _triangle(rows)
    if not len(rest):
        return root
    # Only a few columns follow from the others. What these leave of them is found from the rows.
    weights, lower = np.zeros((n_columns, len(rest))), root[:, free].T
    weights[free] = solve_triangular(lower, root[:, rest], lower=True, trans="T")
    residue = rows[:, rest] - rows @ weights
    weights[free] = cho_solve((lower, True), (rows.T @ residue)[free])  # the first fit's rounding
    root[:, rest] += root @ weights
    below = np.zeros((len(rest), n_columns))
    below[:, rest] = _triangle(residue - rows @ weights)
    return np.vstack([root, below])


def _cholesky(gram: Array, least_pivot: float) -> tuple[Array, Indices, Indices]:
    """Give a root of x'x, its independent columns in order, and the others that are not all 0."""
    length = np.sqrt(gram.diagonal())
    unit = np.where(length > 0, length, 1)
    gram /= np.outer(unit, unit)
    factor, order, rank, _ = lapack.dpstrf(gram.T, tol=least_pivot, lower=1, overwrite_a=1)
    root, rest = np.tril(factor[:, :rank])[order.argsort()].T * length, order[rank:] - 1
    return root, order[:rank] - 1, rest[length[rest] > 0]


def _triangle(rows: Array) -> Array:
    """The R of a QR decomposition."""
    return np.triu(lapack.dgeqrt(min(32, rows.shape[1]), rows)[0][: rows.shape[1]])


class Decomposition:
    """The SVD of columns x (T, P), which serves any targets and penalties."""

    def __init__(self, x: Array, size: float = 0.0) -> None:
        """If x is what is left of larger columns, their `size` tells how much of it is rounding."""
        left, singular, right = np.linalg.svd(x, full_matrices=False)
        real = singular > 2 * EPSILON * np.sqrt(max(x.shape)) * singular.max(initial=size)
        self.left, self.singular = left[:, real], singular[real]
        self.axes = right[real].T / self.singular  # (P, R): x @ axes is `left`

    def regression(self, y: Array) -> "Regression":
        return Regression(self.axes, self.singular, self.left.T @ y)


class Regression(NamedTuple):
    """A ridge regression whose penalty is still to be chosen.

    Along its `axes`, the training rows are orthonormal. There a penalty only shrinks each
    coefficient of least squares, by the factor s² / (s² + penalty).
    """

    axes: Array  # (P, R)
    singular: Array  # (R,) the s of each axis, from the largest; infinite where there is no penalty
    coefficients: Array  # (R, K)

    @classmethod
    def of(cls, x: Array, y: Array, n_free: int = 0, *, standardise: bool = False) -> Self:
        """Fit targets y (T, K) to columns x (T, P), of which the `n_free` first get no penalty.

        The others are fitted to what those leave of y (Frisch, Waugh and Lovell). With
        `standardise`, each is penalised in units of the deviation that the free ones leave it.
        """
        free, p = Decomposition(x[:, :n_free]), x.shape[1] - n_free
        rest = np.hstack([x[:, n_free:], y])
        explained = free.left.T @ rest
        rest -= free.left @ explained
        x, y = np.hsplit(compressed(rest), [p])
        length, removed = np.linalg.norm(x, axis=0), np.linalg.norm(explained[:, :p], axis=0)
        units, size = np.ones(p), float(removed.max(initial=0))
        if standardise:  # a column that is only rounding is not magnified
            units, size = np.where(length > 1e-12 * removed, length / len(rest) ** 0.5, np.inf), 0
        svd = Decomposition(x / units, size)
        slopes = svd.axes / units[:, None]
        offsets = -free.axes @ explained[:, :p] @ slopes
        axes = np.block([[free.axes, offsets], [np.zeros((p, len(explained))), slopes]])
        singular = np.r_[np.full(len(explained), np.inf), svd.singular]
        return cls(axes, singular, np.vstack([explained[:, p:], svd.left.T @ y]))

    @property
    def largest_eigenvalue(self) -> float:
        """Of the penalised columns' scatter, or 1 if they have none."""
        return float(self.singular[np.isfinite(self.singular)].max(initial=0)) ** 2 or 1.0

    def shrunk(self, penalty: Array | float) -> Array:
        """The coefficients under one penalty, one for each target, or several (L, 1, 1)."""
        return self.coefficients / (1 + penalty / self.singular[:, None] ** 2)

    def weights(self, penalty: Array | float) -> Array:
        """The weights (P, K) or (L, P, K), for a penalty as in `shrunk`."""
        return self.axes @ self.shrunk(penalty)
