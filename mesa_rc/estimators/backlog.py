"""The rows of a stream that are kept while its scale is in doubt, to be trained on anew."""

from typing import NamedTuple, Self

import numpy as np

from mesa_rc.checks import Array
from mesa_rc.estimators.scaling import Scale

SHORT, LONG = 500, 5000  # rows
GROWTH = 0.25  # in widths of the range
MOVED = 0.25  # With this share of its rows far outside the scale, a stream has changed.


class Backlog(NamedTuple):
    inputs: Array
    targets: Array
    #: Whether these are all the rows of training so far, or else those since an outlier.
    is_opening: bool

    def extended(self, inputs: Array, targets: Array) -> Self:
        return self._replace(
            inputs=np.vstack([self.inputs, inputs]), targets=np.vstack([self.targets, targets])
        )

    def has_doubled(self, n_new: int) -> bool:
        """Whether the last rows took its length past a power of two."""
        return len(self.inputs).bit_length() > (len(self.inputs) - n_new).bit_length()

    def needs_new_scale(self, scale: Scale, n_new: int) -> bool:
        if not self.is_opening:
            share = float(scale.outside(self.inputs[-SHORT:]).mean())
            return len(self.inputs) >= SHORT and share > MOVED
        before, new = self.inputs[:-n_new], self.inputs[-n_new:]
        woken = (np.ptp(before, axis=0) == 0) & (new != before[0]).any(axis=0)
        return bool(len(before) < SHORT or woken.any() or scale.outside(new, GROWTH).any())

    def trimmed(self) -> Self | None:
        """What is still worth keeping."""
        if len(self.inputs) <= (LONG if self.is_opening else SHORT):
            return self
        if self.is_opening and not np.ptp(self.inputs, axis=0).any():  # its scale is still to come
            return self._replace(inputs=self.inputs[-SHORT:], targets=self.targets[-SHORT:])
        return None
