"""A linear delay line: perfect memory, and no computation."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from mesa_rc import parameters
from mesa_rc.checks import Array, Snapshot
from mesa_rc.parameters import parameter
from mesa_rc.reservoirs.base import Reservoir, allocate_features


class DelayLine(Reservoir):
    """Its features are the inputs of earlier rows, the latest first, and 0 before the start.

    Examples
    --------
    >>> DelayLine(n_features=2).run([1, 2, 3]).tolist()
    [[0.0, 0.0], [1.0, 0.0], [2.0, 1.0]]
    """

    name = "delay"

    class Parameters(parameters.Parameters):
        n_features: int = parameter(
            100, "Number of past values, shared among the input's columns.", 1, 50_000, (1, 1000)
        )

    def start(self) -> None:
        self.past = np.zeros(self.parameters.n_features)

    def advance(self, inputs: Array) -> Array:
        n = len(self.past)
        features = allocate_features(len(inputs), n)
        latest_first = np.concatenate([inputs[::-1].ravel(), self.past])
        features[:] = sliding_window_view(latest_first, n)[: 0 : -inputs.shape[1]]
        self.past = latest_first[:n].copy()
        return features

    def snapshot(self) -> Snapshot:
        return super().snapshot() | {"past": self.past.copy()}

    def restore(self, snapshot: Snapshot) -> None:
        super().restore(snapshot)
        self.past[:] = snapshot["past"]
