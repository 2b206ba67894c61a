"""Which rows are trained on, and a quick validation on some of them, which chooses the scale."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from mesa_rc.checks import Array
from mesa_rc.estimators.driver import SETTLING_ROWS, Driver
from mesa_rc.estimators.scaling import OUTLIER_SHARE, Scale
from mesa_rc.estimators.sequences import Sequences
from mesa_rc.readout.moments import Moments
from mesa_rc.readout.ridge import design_matrix
from mesa_rc.readout.solvers import Regression
from mesa_rc.readout.validation import cross_validation, validation_errors
from mesa_rc.reservoirs.base import Reservoir

LONGEST_WASHOUT = 100
NEGLIGIBLE = 1e-3  # of the targets' variance
MOST_ROWS = 4000  # with a target
N_FOLDS = 4
SHARES = np.logspace(1, -12, 9)  # penalties on standardised columns, for each row
# For a readout that is unknown: features must be of use as they are, under an ordinary ridge.
USUAL_PENALTIES = (1e-3, 0.1, 10.0, 1000.0)


def washout_of(given: int | None, n_rows: int) -> int:
    if given is None:
        return min(n_rows // 5, LONGEST_WASHOUT)
    if not isinstance(given, Integral) or given < 0:
        raise ValueError(f"washout must be a whole number from 0 up, or None, not {given!r}")
    return int(given)


@dataclass
class RowFilter:
    """Leaves out the washout, rows with a NaN target, and rows that remember an outlier."""

    washout: int
    to_skip: int
    n_rows: int = 0
    n_outside: int = 0  # rows far outside the input scale

    def outgrows(self, n_rows: int = 0, n_outside: int = 0) -> bool:
        """Whether too many rows are outside the scale to be outliers, with so many more."""
        return self.n_outside + n_outside > 2 * OUTLIER_SHARE * (self.n_rows + n_rows) + 2

    def kept(
        self, scale: Scale, sequences: Sequences, targets: list[Array], washout: int | None
    ) -> list[NDArray[np.bool_]]:
        """Take the next rows, and tell for each sequence which of them to train on."""
        outside = [np.flatnonzero(scale.outside(rows)) for rows in sequences.arrays]
        self.n_rows += sum(map(len, sequences.arrays))
        self.n_outside += sum(map(len, outside))
        # An outlier gets a washout of its own, but all together take a fifth of the rows at most.
        recovery = washout_of(None, self.n_rows // max(self.n_outside, 1))
        masks = [~np.isnan(wanted).any(axis=1) for wanted in targets]
        for kept, outliers in zip(masks, outside, strict=True):
            if sequences.several:
                self.to_skip = washout_of(washout, len(kept))
            kept[: self.to_skip] = False
            for row in () if self.outgrows() else outliers:
                kept[row : row + recovery] = False
                self.to_skip = max(self.to_skip, int(row) + recovery)
            self.to_skip = max(self.to_skip - len(kept), 0)
        return masks


def choose_scale(
    reservoir: Reservoir,
    sequences: Sequences,
    targets: list[Array],
    input_range: tuple[float, float] | None,
) -> Scale:
    """Leave outliers out of the scale, unless they recur and validation finds them the signal."""

    def unexplained(scale: Scale) -> float:
        rows = Sample.of(scale, sequences, targets)
        # A target that is constant but for the outliers cannot be learned without them.
        constant = np.mean(~rows.targets.any(axis=0))
        return rows.error(reservoir) + constant if len(rows.targets) >= N_FOLDS else np.inf

    rows = np.concatenate(sequences.arrays)
    robust = Scale.fit(rows, input_range, OUTLIER_SHARE)
    if np.count_nonzero(robust.outside(rows)) < 2:
        return robust
    full = Scale.fit(rows, input_range, 0)
    return full if unexplained(full) < unexplained(robust) + NEGLIGIBLE else robust


class Sample(NamedTuple):
    """Stretches of input rows, which of their rows count, and the standardised targets of those."""

    scale: Scale
    stretches: list[Array]
    kept: list[NDArray[np.bool_]]
    targets: Array

    @classmethod
    def of(
        cls, scale: Scale, sequences: Sequences, targets: list[Array], washout: int | None = None
    ) -> Self:
        """Take some of the rows that would be trained on.

        Stretches in which the input moves and the targets are known come first, from all over.
        """
        first = washout_of(washout, len(targets[0]))
        kept = RowFilter(first, first).kept(scale, sequences, targets, washout)
        n_rows, n_kept = sum(map(len, kept)), sum(map(np.count_nonzero, kept))
        # Where targets are rare, up to ten times as many rows are run.
        most = MOST_ROWS * min(n_rows // max(n_kept, 1), 10)
        pieces = []
        for x, y, keep in zip(sequences.arrays, targets, kept, strict=True):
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
        forks, parts = driver.forks(driver.reservoir), []
        for stretch, keep in zip(self.stretches, self.kept, strict=True):
            for rows, inputs, features in next(forks).chunks(stretch):
                design = design_matrix(inputs if with_inputs else inputs[:, :0], features)
                parts.append(design[keep[rows]])
        x, y = np.vstack(parts), self.targets
        whole = Regression.of(x, y, n_free=1, standardise=not penalties)
        folds = cross_validation(whole, x, y, N_FOLDS)
        tried = np.array(penalties) if penalties else len(x) * SHARES
        return float(validation_errors(folds, tried).sum(axis=0).min(axis=0).mean() / len(x))


def _standardised(rows: Array) -> Array:
    mean = rows.mean(axis=0)
    centred = rows - mean
    return centred / Moments(len(rows), mean, centred).units()
