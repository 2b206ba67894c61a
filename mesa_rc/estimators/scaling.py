"""The map from the units of a user's columns to the range that a reservoir expects."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mesa_rc.checks import Array, as_signal

FENCE = 2.0  # An outlier lies this many widths of a range outside it.
OUTLIER_SHARE = 0.01  # More values than this are no outliers, however far out.
FEW_OUTLIERS = 0.0005  # The share where no validation checks that they are not the signal.


class Scale(NamedTuple):
    """Maps x to `(x - centre) * gain + middle`, which is within a range of `width` as a rule."""

    centre: Array  # (D,)
    gain: Array  # (D,)
    middle: float
    width: float

    @classmethod
    def fit(cls, rows: Array, input_range: tuple[float, float] | None, share: float) -> "Scale":
        """Map each column onto `input_range`, leaving out its outliers, up to a share of rows."""
        if input_range is None:
            return cls(np.zeros(rows.shape[1]), np.ones(rows.shape[1]), 0.0, np.inf)
        ends = as_signal(np.ravel(input_range), "input_range").ravel()
        if len(ends) != 2 or ends[0] >= ends[1]:
            raise ValueError(f"input_range must be (low, high) or None, not {input_range!r}")
        most = min(int(np.ceil(share * len(rows))), len(rows) // 20)
        low, high = np.partition(rows, [most, -1 - most], axis=0)[[most, -1 - most]]
        # Where the other rows are constant, the rare ones are all the signal that there is.
        reach = np.where(high > low, FENCE * (high - low), np.inf)
        usual = (rows >= low - reach) & (rows <= high + reach)
        low = rows.min(axis=0, where=usual, initial=np.inf)
        high = rows.max(axis=0, where=usual, initial=-np.inf)
        size = np.maximum(np.abs(low), np.abs(high))
        # A column that varies only by rounding is constant, and must not be magnified.
        span = np.where(high - low > 1e-14 * size, high - low, np.where(size > 0, size, 1))
        width = float(np.ptp(ends))
        return cls((low + high) / 2, width / span, float(ends.mean()), width)

    def apply(self, rows: Array) -> Array:
        return (rows - self.centre) * self.gain + self.middle

    def widths(self, sequences: list[Array]) -> Array:
        """The range (D,) of each scaled column."""
        spread = np.ptp(np.concatenate(sequences), axis=0)
        return np.minimum(spread * self.gain, self.width)

    def outside(self, rows: Array, margin: float = FENCE) -> NDArray[np.bool_]:
        """Which rows have a value more than `margin` widths outside the range."""
        return (np.abs(rows - self.centre) * self.gain > (0.5 + margin) * self.width).any(axis=1)

    def clip(self, rows: Array) -> Array:
        reach = 0.5 * self.width / self.gain
        return np.clip(rows, self.centre - reach, self.centre + reach)
