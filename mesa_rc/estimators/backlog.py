"""The first rows of a stream, which are kept to be trained on anew while its scale may grow."""

from typing import NamedTuple, Self

import numpy as np

from mesa_rc.checks import Array
from mesa_rc.estimators.scaling import OUTLIER_SHARE, Scale

SHORT, LONG = 500, 5000  # rows
GROWTH = 0.25  # in widths of the range


class Backlog(NamedTuple):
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
