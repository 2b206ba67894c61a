"""What least squares needs of some rows, in a size that does not grow with their number."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mesa_rc.checks import Array
from mesa_rc.readout.solvers import compressed


class Moments(NamedTuple):
    """The count, mean and scatter of rows. Centring keeps an offset from costing digits."""

    n_rows: int
    mean: Array  # (C,)
    #: (R, C): root' root is the scatter, the sums of products of deviations from the mean.
    #: The scatter itself would hold only half of the digits.
    root: Array

    @classmethod
    def of(cls, parts: Sequence[Array], *, may_square: bool = False) -> "Moments":
        """Take the rows of arrays that stand side by side."""
        centred = np.hstack(parts, dtype=float)
        first = centred[0].copy()
        centred -= first  # so that a constant column has exactly no scatter
        shift = centred.mean(axis=0)
        centred -= shift
        return cls(len(centred), first + shift, _bounded(centred, may_square))

    @classmethod
    def pooled(cls, some: Sequence["Moments"], *, may_square: bool = False) -> "Moments":
        """Join the moments of separate rows."""
        if len(some) == 1:
            return some[0]
        counts, means = np.array([m.n_rows for m in some]), np.array([m.mean for m in some])
        gaps = means - means[0]
        shift = counts @ gaps / counts.sum()
        root = np.vstack([*(m.root for m in some), np.sqrt(counts)[:, None] * (gaps - shift)])
        return cls(int(counts.sum()), means[0] + shift, _bounded(root, may_square))

    def units(self, floor: float | Array = 0.0) -> Array:
        """Each column's deviation, and at least `floor`.

        A column that varies only by rounding gets infinity, so that dividing by it gives 0.
        """
        deviation = np.linalg.norm(self.root, axis=0) / np.sqrt(self.n_rows)
        varies = deviation > np.maximum(1e-14 * np.abs(self.mean), 1e-150)
        return np.where(varies, np.maximum(deviation, floor), np.inf)

    def along(self, axes: Array, whole: "Moments") -> tuple[Array, Array]:
        """Few rows that stand for these in a regression: ([constant, x @ axes], y).

        The first P columns are x, for axes (P, R), and the rest y. Both are taken about the mean
        of the `whole`, over whose rows the constant has length 1.
        """
        p, first = len(axes), np.sqrt(self.n_rows) * (self.mean - whole.mean)
        x = np.zeros((1 + len(self.root), 1 + axes.shape[1]))
        x[0, 0], x[0, 1:] = np.sqrt(self.n_rows / whole.n_rows), first[:p] @ axes
        np.matmul(self.root[:, :p], axes, out=x[1:, 1:])
        return x, np.vstack([first[p:], self.root[:, p:]])


def _bounded(root: Array, may_square: bool) -> Array:
    """Compress a root once it is three times as long as it need be. Sooner would not pay."""
    return compressed(root, may_square=may_square) if len(root) > 3 * root.shape[1] else root
