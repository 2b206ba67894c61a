"""The closed loop: a reservoir driven by its own readout."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from mesa_rc.checks import LARGEST_VALUE, Array, as_signal
from mesa_rc.compiled import specialised, summing_kernel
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
    if len(given) != n_steps:
        raise ValueError(f"expected {n_steps} external rows, not {len(given)}")
    low, high = max(float(bounds[0]), -LARGEST_VALUE), min(float(bounds[1]), LARGEST_VALUE)
    if not isinstance(readout, Readout):
        wrapped = readout if isinstance(readout, RegressorReadout) else RegressorReadout(readout)
        return _in_python(reservoir, wrapped, given, fed, low, high)
    if len(fed) != readout.weights[0].size:
        raise ValueError(f"expected {readout.weights[0].size} first values, not {len(fed)}")
    outputs, u = np.empty((n_steps, len(fed))), np.r_[np.zeros(given.shape[1]), fed][None]
    with reservoir.compiled_form(u.size) as form:
        if form:
            features = np.empty((1, reservoir.advance(u[:0]).shape[1]))
            readout.check_columns(u.size + features.size)
            weights = np.ascontiguousarray(readout.weights.T).reshape(len(fed), -1)
            loop = Loop(given, weights, readout.tanh_output, low, high)
            specialised(_feed_back, _step=form.kernel)(form.arguments, loop, u, features, outputs)
        else:
            outputs = _in_python(reservoir, readout, given, fed, low, high)
    return outputs.reshape(n_steps, *readout.weights.shape[1:])


def _in_python(
    reservoir: Reservoir,
    readout: Readout | RegressorReadout,
    given: Array,
    fed: Array,
    low: float,
    high: float,
) -> Array:
    """The loop for any reservoir and readout."""
    steps = []
    for row in given:
        u = np.r_[row, fed][None]
        steps.append(np.minimum(np.fmax(readout.predict(u, reservoir.run(u))[0], low), high))
        fed = np.ravel(steps[-1])
    return np.array(steps)


class Loop(NamedTuple):
    given: Array  # (T, D)
    weights: Array  # (K, 1 + D + K + F)
    tanh_output: bool
    low: float
    high: float


_step: Any = None  # `specialised` puts a reservoir's kernel here


def _feed_back(
    system: tuple[object, ...], loop: Loop, u: Array, features: Array, outputs: Array
) -> None:
    """The loop in compiled code. The (1, D + K) inputs `u` hold the first values."""
    n_given, n_inputs = loop.given.shape[1], u.shape[1]
    for t in range(len(outputs)):
        for column in range(n_given):
            u[0, column] = loop.given[t, column]
        _step(*system, u, features)
        for k in range(len(loop.weights)):
            w = loop.weights[k]
            value = w[0] + _dot(w[1:], u[0]) + _dot(w[1 + n_inputs :], features[0])
            value = math.tanh(value) if loop.tanh_output else value
            # Products that have overflowed leave NaN, which becomes the lower bound.
            outputs[t, k] = min(value, loop.high) if value > loop.low else loop.low
        for k in range(len(loop.weights)):
            u[0, n_given + k] = outputs[t, k]


@summing_kernel
def _dot(weights: Array, values: Array) -> float:
    total = 0.0
    for i in range(len(values)):
        total += weights[i] * values[i]
    return total
