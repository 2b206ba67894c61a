"""A quick validation of any reservoir, on a sample of the training rows whose size is bounded."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import lapack

from mesa_rc.checks import Array
from mesa_rc.estimators.driver import SETTLING_ROWS, Driver
from mesa_rc.estimators.scaling import Scale
from mesa_rc.readout.moments import Moments
from mesa_rc.reservoirs.base import Reservoir

MOST_ROWS = 4000  # with a target
N_FOLDS = 3
SHARES = np.logspace(1, -12, 9)  # penalties on standardised columns, for each row
# For a readout that is unknown: features must be of use as they are, under an ordinary ridge.
USUAL_PENALTIES = (1e-3, 0.1, 10.0, 1000.0)


class Sample(NamedTuple):
    """Stretches of input rows, which of their rows count, and the standardised targets of those."""

    scale: Scale
    stretches: list[Array]
    kept: list[NDArray[np.bool_]]
    targets: Array

    @classmethod
    def of(
        cls, scale: Scale, inputs: list[Array], targets: list[Array], kept: list[NDArray[np.bool_]]
    ) -> Self:
        """Prefer stretches in which the input moves and the targets are known, from all over."""
        n_rows, n_kept = sum(map(len, kept)), sum(map(np.count_nonzero, kept))
        # Where targets are rare, up to ten times as many rows are run.
        most = MOST_ROWS * min(n_rows // max(n_kept, 1), 10)
        pieces = []
        for x, y, keep in zip(inputs, targets, kept, strict=True):
            step = len(x) if n_rows <= most else most // 2
            for start in range(0, len(x), step):
                rows = slice(max(start - SETTLING_ROWS, 0), start + step)
                counts = keep[rows].copy()
                counts[: start - rows.start] = False
                pieces.append((x[rows], counts, y[rows]))
        worth = [round(k.mean(), 1) * np.ptp(x, axis=0).any() for x, k, _ in pieces]
        order = np.lexsort([np.random.default_rng(0).random(len(worth)), np.negative(worth)])
        n_pieces = np.searchsorted(np.cumsum([len(pieces[i][0]) for i in order]), most) + 1
        pieces = [pieces[i] for i in sorted(order[:n_pieces])]
        wanted = np.vstack([y[keep] for _, keep, y in pieces])
        stretches, masks = [piece[0] for piece in pieces], [piece[1] for piece in pieces]
        return cls(scale, stretches, masks, _standardised(wanted) if len(wanted) else wanted)

    def error(
        self, reservoir: Reservoir, penalties: Sequence[float] = (), *, with_inputs: bool = True
    ) -> float:
        """The share of the targets' variance that a ridge leaves, on blocks that it has not seen.

        Given `penalties` apply to the columns as they are.
        """
        driver = Driver.settle(reservoir, self.scale, self.stretches, stream=True)
        forks, columns = driver.forks(driver.reservoir), []
        for stretch, keep in zip(self.stretches, self.kept, strict=True):
            for rows, inputs, features in next(forks).chunks(stretch):
                columns.append(
                    (np.hstack([inputs, features]) if with_inputs else features)[keep[rows]]
                )
        x = np.vstack(columns)
        if penalties:
            return _fold_error(x - x.mean(axis=0), self.targets, np.array(penalties))
        return _fold_error(_standardised(x), self.targets, len(x) * SHARES)


def _standardised(rows: Array) -> Array:
    mean = rows.mean(axis=0)
    centred = rows - mean
    return centred / Moments(len(rows), mean, centred).units()


def _fold_error(x: Array, y: Array, penalties: Array) -> float:
    """Coarser than `Ridge`, at a fraction of its work: few folds, and plain normal equations."""
    folds = list(zip(np.array_split(x, N_FOLDS), np.array_split(y, N_FOLDS), strict=True))
    products = np.array([np.hstack([a.T @ a, a.T @ b]) for a, b in folds])
    errors, p = np.zeros((len(penalties), y.shape[1])), x.shape[1]
    for (a, b), others in zip(folds, products.sum(axis=0) - products, strict=True):
        # All rows sum to 0, so the other folds' means follow from this one's sums.
        n = max(len(x) - len(a), 1)
        x_mean, y_mean = -a.sum(axis=0) / n, -b.sum(axis=0) / n
        gram, cross = np.hsplit(others - n * np.outer(x_mean, np.r_[x_mean, y_mean]), [p])
        solved = [lapack.dposv(gram + penalty * np.eye(p), cross)[1:] for penalty in penalties]
        weights = np.hstack([w for w, _ in solved])
        outputs = (a @ weights - x_mean @ weights).reshape(len(a), len(solved), y.shape[1]) + y_mean
        errors += np.square(outputs - b[:, None]).sum(axis=0)
        errors[[failed > 0 for _, failed in solved]] = np.inf
    return float(errors.min(axis=0).mean() / len(x))
