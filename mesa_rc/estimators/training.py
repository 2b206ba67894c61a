"""Which rows of a reservoir's response are trained on, and the choice of its input scale."""

from collections.abc import Iterator
from dataclasses import dataclass
from numbers import Integral

import numpy as np

from mesa_rc.checks import Array
from mesa_rc.estimators.driver import Driver
from mesa_rc.estimators.scaling import OUTLIER_SHARE, Scale
from mesa_rc.estimators.sequences import Sequences
from mesa_rc.readout.moments import Moments
from mesa_rc.readout.regression import Ridge
from mesa_rc.reservoirs.base import Reservoir

LONGEST_WASHOUT = 100
NEGLIGIBLE = 1e-3  # of the targets' variance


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

    @property
    def outgrown(self) -> bool:
        """Whether too many rows are outside the scale to be outliers."""
        return self.n_outside > 2 * OUTLIER_SHARE * self.n_rows + 2

    def rows(
        self, driver: Driver, sequences: Sequences, targets: list[Array], washout: int | None
    ) -> Iterator[tuple[Array, Array, Array]]:
        """Run on, and give the scaled inputs, features and targets to train on, in chunks."""
        outside = [np.flatnonzero(driver.scale.outside(rows)) for rows in sequences.arrays]
        self.n_rows += sum(map(len, sequences.arrays))
        self.n_outside += sum(map(len, outside))
        # An outlier gets a washout of its own, but all together take a fifth of the rows at most.
        recovery = washout_of(None, self.n_rows // max(self.n_outside, 1))
        forks = driver.forks(driver.at_rest)
        for sequence, wanted, outliers in zip(sequences.arrays, targets, outside, strict=True):
            if sequences.several:
                driver, self.to_skip = next(forks), washout_of(washout, len(sequence))
            kept = ~np.isnan(wanted).any(axis=1)
            kept[: self.to_skip] = False
            for row in () if self.outgrown else outliers:
                kept[row : row + recovery] = False
                self.to_skip = max(self.to_skip, int(row) + recovery)
            self.to_skip = max(self.to_skip - len(sequence), 0)
            for rows, inputs, features in driver.chunks(sequence):
                keep = slice(None) if kept[rows].all() else kept[rows]
                yield inputs[keep], features[keep], wanted[rows][keep]


def choose_scale(
    reservoir: Reservoir,
    sequences: Sequences,
    targets: list[Array],
    input_range: tuple[float, float] | None,
) -> Scale:
    """Leave outliers out of the scale, unless they recur and validation finds them the signal."""

    def unexplained(scale: Scale) -> float:
        driver, ridge = Driver.settle(reservoir, scale, sequences.arrays, stream=True), Ridge()
        washout = washout_of(None, len(rows))
        for chunk in RowFilter(washout, washout).rows(driver, sequences, targets, None):
            ridge.add(*chunk)
        if not ridge.n_rows:
            return np.inf
        deviation = Moments.pooled(ridge.blocks).units()[ridge.n_columns :]
        # A target that is constant but for the outliers cannot be learned without them.
        return float(np.where(deviation < np.inf, ridge.solve().error / deviation**2, 1).mean())

    rows = np.concatenate(sequences.arrays)
    robust = Scale.fit(rows, input_range, OUTLIER_SHARE)
    if np.count_nonzero(robust.outside(rows)) < 2:
        return robust
    full = Scale.fit(rows, input_range, 0)
    return full if unexplained(full) < unexplained(robust) + NEGLIGIBLE else robust
