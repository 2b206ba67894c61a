"""The closed loop: a reservoir driven by its own readout."""

import numpy as np
from numpy.typing import ArrayLike

from mesa_rc.checks import LARGEST_VALUE, Array, as_signal
from mesa_rc.readout.ridge import Readout
from mesa_rc.reservoirs.base import Reservoir


def close_loop(
    reservoir: Reservoir,
    readout: Readout,
    first: ArrayLike,
    n_steps: int,
    *,
    external: ArrayLike | None = None,
    bounds: tuple[float, float] = (-np.inf, np.inf),
) -> Array:
    """Feed each output back as the next input, and return the n_steps outputs.

    `first` is the (K,) value that is fed at the first step. `external` is (n_steps, D) inputs
    that stand before the fed-back columns. Outputs are clipped to `bounds`.
    """
    if n_steps < 0:
        raise ValueError(f"n_steps must be 0 or more, not {n_steps}")
    fed = as_signal(np.ravel(first), "the first value").ravel()
    given = np.empty((n_steps, 0)) if external is None else as_signal(external)
    outputs = np.empty((n_steps, *readout.weights.shape[1:]))
    if len(given) != n_steps or len(fed) != readout.weights[0].size:
        raise ValueError(
            f"expected {readout.weights[0].size} first values and {n_steps} external rows, "
            f"not {len(fed)} and {len(given)}"
        )
    low, high = max(bounds[0], -LARGEST_VALUE), min(bounds[1], LARGEST_VALUE)
    design = np.ones(len(readout.weights))
    n_given, n_inputs = given.shape[1], given.shape[1] + len(fed)
    u, features = design[None, 1 : 1 + n_inputs], design[1 + n_inputs :]
    u[0, n_given:] = fed
    for t in range(n_steps):
        u[0, :n_given] = given[t]
        # After the first step, the row is known to be valid.
        features[:] = (reservoir.advance(u) if t else reservoir.run(u))[0]
        u[0, n_given:] = outputs[t] = np.minimum(np.maximum(readout.output(design), low), high)
    return outputs
