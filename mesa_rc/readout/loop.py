"""The closed loop: a reservoir driven by its own readout."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from mesa_rc.checks import LARGEST_VALUE, Array, as_signal
from mesa_rc.compiled import specialised
from mesa_rc.readout.ridge import Readout, Regressor, RegressorReadout
from mesa_rc.reservoirs.base import Reservoir


def close_loop(
    reservoir: Reservoir,
    readout: Readout | RegressorReadout | Regressor,
    first: ArrayLike,
    n_steps: int,
    *,
    external: ArrayLike | None = None,
    bounds: tuple[float, float] = (-np.inf, np.inf),
) -> Array:
    """Feed each output back as the next input, and return the n_steps outputs.

    Parameters
    ----------
    reservoir : Reservoir
        It goes on from its present state, and is left at the end of the loop.
    readout : Readout, or a scikit-learn regressor fitted to the columns [inputs, features]
    first : float or (K,) array
        The value that is fed at the first step.
    n_steps : int
    external : (n_steps, D) array, optional
        Inputs that stand before the fed-back columns.
    bounds : (low, high)
        Outputs are clipped to these.

    Returns
    -------
    (n_steps,) or (n_steps, K) array, shaped like the readout's targets

    Examples
    --------
    >>> from mesa_rc import make_reservoir
    >>> close_loop(make_reservoir("none"), Readout(np.array([0.0, 2.0])), 1.0, 3).tolist()
    [2.0, 4.0, 8.0]
    """
    if n_steps < 0:
        raise ValueError(f"n_steps must be 0 or more, not {n_steps}")
    fed = as_signal(np.ravel(first), "the first value").ravel()
    given = np.empty((n_steps, 0)) if external is None else as_signal(external)
    outputs = np.empty((n_steps, len(fed)))
    if len(given) != n_steps:
        raise ValueError(f"expected {n_steps} external rows, not {len(given)}")
    limits = max(float(bounds[0]), -LARGEST_VALUE), min(float(bounds[1]), LARGEST_VALUE)
    if not isinstance(readout, Readout):
        if not isinstance(readout, RegressorReadout):
            readout = RegressorReadout(readout)
        steps = []
        for row in given:
            u = np.r_[row, fed][None]
            steps.append(np.clip(readout.predict(u, reservoir.run(u))[0], *limits))
            fed = np.ravel(steps[-1])
        return np.array(steps)
    if len(fed) != readout.weights[0].size:
        raise ValueError(f"expected {readout.weights[0].size} first values, not {len(fed)}")
    weights = np.ascontiguousarray(readout.weights.T).reshape(len(fed), -1)
    loop = Loop(given, fed, weights, readout.tanh_output, *limits)
    u = np.empty((0, given.shape[1] + len(fed)))
    with reservoir.compiled_form(u.shape[1]) as form:
        if form:
            readout.check_columns(u.shape[1] + reservoir.advance(u).shape[1])
            specialised(_feed_back, _step=form.kernel)(form.arguments, loop, outputs)
        else:
            _feed_back((reservoir,), loop, outputs)
    return outputs.reshape(n_steps, *readout.weights.shape[1:])


class Loop(NamedTuple):
    given: Array  # (T, D)
    first: Array  # (K,)
    weights: Array  # (K, 1 + D + K + F)
    tanh_output: bool
    low: float
    high: float


def _feed_back(system: Any, loop: Loop, outputs: Array) -> None:
    n_given, end = loop.given.shape[1], 1 + loop.given.shape[1] + len(loop.first)
    design = np.ones(loop.weights.shape[1])
    u, features, output = design[1:end].reshape(1, -1), design[end:].reshape(1, -1), loop.first
    for t in range(len(outputs)):
        if n_given:
            u[0, :n_given] = loop.given[t]
        u[0, n_given:] = output
        _step(*system, u, features)  # type: ignore[call-arg]
        output = np.dot(loop.weights, design)
        if loop.tanh_output:
            output = np.tanh(output)
        # fmax also replaces the NaN of products that have overflowed.
        output = outputs[t] = np.minimum(np.fmax(output, loop.low), loop.high)


def _step(reservoir: Reservoir, u: Array, features: Array) -> None:
    """Advance a reservoir by one row. In compiled code, the reservoir's own kernel stands here."""
    row = reservoir.run(u)
    if row.shape != features.shape:
        raise ValueError(f"the readout was trained on {features.size} features, not {row.size}")
    features[:] = row
