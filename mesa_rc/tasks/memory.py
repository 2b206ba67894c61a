"""Linear and quadratic memory of one stream of independent values, U(-1, 1)."""

import numpy as np

from mesa_rc.tasks.trial import LONG_ROWS, Signal, Trial, long_trial, past, signal_rng

#: The number of delays in each memory capacity. The longest lies within the washout.
DELAYS = {"memory": 100, "long_memory": 500}
PRODUCT_DELAYS = np.triu_indices(5)


def trial(seed: int) -> Trial:
    """Ask for u(t - k) from k = 1, and for u(t - i) u(t - j) with 0 <= i <= j <= 4."""
    u = signal_rng(seed, "memory").uniform(-1, 1, LONG_ROWS)
    earlier, (i, j) = past(u, max(DELAYS.values())), PRODUCT_DELAYS
    targets = {name: earlier[:, 1 : n + 1] for name, n in DELAYS.items()}
    targets["products"] = earlier[:, i] * earlier[:, j]
    return long_trial(
        u[:, None], targets, scoring="capacity", scoring_of={"products": "correlation"}
    )


SIGNAL = Signal((*DELAYS, "products"), trial)
