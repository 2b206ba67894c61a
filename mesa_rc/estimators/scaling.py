"""The map from the units of a user's columns to a reservoir's range, and its growth in a stream."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from mesa_rc.checks import Array, as_signal

FENCE = 2.0  # An outlier lies this many widths of a range outside it.
OUTLIER_SHARE = 0.01  # More values than this are no outliers, however far out.
FEW_OUTLIERS = 0.0005  # The share where no validation checks that they are not the signal.

SHORT, LONG = 500, 5000  # rows
GROWTH = 0.25  # in widths of the range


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


class Backlog(NamedTuple):
    """The first rows of a stream, kept to be trained on anew while its scale may still grow."""

    inputs: Array
    targets: Array

    def extended(self, inputs: Array, targets: Array) -> Self:
        return type(self)(np.vstack([self.inputs, inputs]), np.vstack([self.targets, targets]))

    def has_doubled(self, n_new: int) -> bool:
        """Whether the last rows took its length past a power of two."""
        return len(self.inputs).bit_length() > (len(self.inputs) - n_new).bit_length()

    def needs_new_scale(self, scale: Scale, n_new: int) -> bool:
        return self._is_unsettled(n_new) or bool(scale.outside(self.inputs[-n_new:], GROWTH).any())

    def looks_faulty(self, scale: Scale, n_new: int) -> bool:
        """Whether too many inputs are far outside the scale, while the targets are as they were.

        A system that comes to life takes its targets along, and a faulty sensor does not.
        """
        before, new = np.split(self.targets, [-n_new])
        known = before[~np.isnan(before).any(axis=1)]
        if self._is_unsettled(n_new) or not len(known):
            return False
        followed = Scale.fit(known, (0, 1), OUTLIER_SHARE).outside(new).any()
        return bool(scale.outside(self.inputs).mean() > OUTLIER_SHARE and not followed)

    def trimmed(self) -> Self | None:
        """What is still worth keeping."""
        if len(self.inputs) <= LONG:
            return self
        if not np.ptp(self.inputs, axis=0).any():  # its scale is still to come
            return type(self)(self.inputs[-SHORT:], self.targets[-SHORT:])
        return None

    def _is_unsettled(self, n_new: int) -> bool:
        """Whether few rows came before the new ones, or a constant column has begun to move."""
        before, new = np.split(self.inputs, [-n_new])
        woken = (np.ptp(before, axis=0) == 0) & (new != before[0]).any(axis=0)
        return bool(len(before) < SHORT or woken.any())
