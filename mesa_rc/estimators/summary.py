"""A few numbers for each input and feature that sum up a whole sequence, whatever its length."""

import numpy as np

from mesa_rc.checks import Array
from mesa_rc.compiled import kernel
from mesa_rc.estimators.driver import Driver

#: Saved readouts depend on this order. A step is the change from one row to the next, and a bend
#: the change from one step to the next.
MEAN, DEVIATION, LAST, HIGHEST, LOWEST, STEP_SIZE, BEND_SIZE = range(7)
RISING, CONVEX, TURNING = range(7, 10)  # shares of steps above 0, of bends above 0, and of turns
N_SUMMARIES = 10
FIRST, LAST_STEP = 10, 11  # rows that are needed only on the way
ROUNDING = 1e-9  # A smaller change has no sign.


def summary_of(driver: Driver, sequence: Array) -> Array:
    """Run on, and give the (N_SUMMARIES, inputs + features) summaries."""
    for rows, inputs, features in driver.chunks(sequence):
        if rows.start == 0:
            of_inputs, of_features = (np.zeros((12, x.shape[1])) for x in (inputs, features))
        _accumulate(inputs, rows.start, len(sequence), of_inputs)
        _accumulate(np.ascontiguousarray(features), rows.start, len(sequence), of_features)
    return np.hstack([of_inputs[:N_SUMMARIES], of_features[:N_SUMMARIES]])


@kernel
def _accumulate(x: Array, start: int, length: int, s: Array) -> None:
    """Add rows from `start` on to the sums s, and finish them at the sequence's end."""
    n = x.shape[1]
    for summary in (FIRST, LAST, HIGHEST, LOWEST):
        for i in range(n if start == 0 else 0):
            s[summary, i] = x[0, i]
    for t in range(len(x)):
        for i in range(n):
            moved = x[t, i] - s[FIRST, i]  # so that a large mean costs the deviation no digits
            s[MEAN, i] += moved
            s[DEVIATION, i] += moved * moved
            s[HIGHEST, i] = max(s[HIGHEST, i], x[t, i])
            s[LOWEST, i] = min(s[LOWEST, i], x[t, i])
        for i in range(n):
            step = x[t, i] - s[LAST, i]
            bend = step - s[LAST_STEP, i]
            s[STEP_SIZE, i] += abs(step)
            s[BEND_SIZE, i] += abs(bend)
            s[RISING, i] += step > ROUNDING
            s[CONVEX, i] += bend > ROUNDING
            s[TURNING, i] += step * s[LAST_STEP, i] < -(ROUNDING**2)
            s[LAST, i], s[LAST_STEP, i] = x[t, i], step
    for i in range(n if start + len(x) == length else 0):
        for summary in (MEAN, DEVIATION, STEP_SIZE, BEND_SIZE, RISING, CONVEX, TURNING):
            s[summary, i] /= length
        s[DEVIATION, i] = np.sqrt(max(s[DEVIATION, i] - s[MEAN, i] ** 2, 0))
        s[MEAN, i] += s[FIRST, i]
        for summary in (STEP_SIZE, BEND_SIZE):  # sizes may differ by decades among sequences
            s[summary, i] = np.log(s[summary, i] + ROUNDING)
