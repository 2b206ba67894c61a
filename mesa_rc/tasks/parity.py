"""Parity at several delays and in several codings, so that no one set of features fits it."""

from functools import partial

import numpy as np

from mesa_rc.tasks.trial import LONG_ROWS, Signal, Trial, long_trial, past, signal_rng

#: The inputs that stand for the bits 0 and 1.
CODINGS = {"parity_binary": (0.0, 1.0), "parity_signed": (-1.0, 1.0), "parity_uneven": (-0.3, 0.5)}
DELAYS = (0, 1, 2, 4, 8)
WIDTHS = (2, 3, 4)


def trial(seed: int, *, name: str) -> Trial:
    """For each delay and then each width: the parity of that many bits, ending so long ago."""
    bits = signal_rng(seed, "parity").integers(0, 2, LONG_ROWS)
    count = past(bits.cumsum(dtype=float), max(DELAYS) + max(WIDTHS))
    parities = [(count[:, d] - count[:, d + width]) % 2 for d in DELAYS for width in WIDTHS]
    return long_trial(np.take(CODINGS[name], bits)[:, None], {name: np.column_stack(parities)})


SIGNALS = [Signal((name,), partial(trial, name=name), family="parity") for name in CODINGS]
