"""Which rows of a reservoir's response are trained on, and the choice of its input scale."""

from dataclasses import dataclass
from numbers import Integral

import numpy as np
from numpy.typing import NDArray

from mesa_rc.checks import Array
from mesa_rc.estimators.scaling import OUTLIER_SHARE, Scale
from mesa_rc.estimators.sequences import Sequences
from mesa_rc.estimators.validation import N_FOLDS, Sample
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


def sample(
    scale: Scale, sequences: Sequences, targets: list[Array], washout: int | None = None
) -> Sample:
    """Some of the rows that would be trained on."""
    first = washout_of(washout, len(targets[0]))
    kept = RowFilter(first, first).kept(scale, sequences, targets, washout)
    return Sample.of(scale, sequences.arrays, targets, kept)


def choose_scale(
    reservoir: Reservoir,
    sequences: Sequences,
    targets: list[Array],
    input_range: tuple[float, float] | None,
) -> Scale:
    """Leave outliers out of the scale, unless they recur and validation finds them the signal."""

    def unexplained(scale: Scale) -> float:
        rows = sample(scale, sequences, targets)
        # A target that is constant but for the outliers cannot be learned without them.
        constant = np.mean(~rows.targets.any(axis=0))
        return rows.error(reservoir) + constant if len(rows.targets) >= N_FOLDS else np.inf

    rows = np.concatenate(sequences.arrays)
    robust = Scale.fit(rows, input_range, OUTLIER_SHARE)
    if np.count_nonzero(robust.outside(rows)) < 2:
        return robust
    full = Scale.fit(rows, input_range, 0)
    return full if unexplained(full) < unexplained(robust) + NEGLIGIBLE else robust
