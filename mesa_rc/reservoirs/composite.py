"""Reservoirs that are made of others."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from mesa_rc.checks import Array, as_signal
from mesa_rc.reservoirs.base import Reservoir
from mesa_rc.reservoirs.copying import duplicate


class SideBySide(Reservoir):
    """Several reservoirs under one input, with their features joined in order (Eq. 3.7)."""

    name = "side by side"

    def __init__(self, parts: Mapping[str, Reservoir], *, rng: int) -> None:
        self.parts = dict(parts)
        self.parameters, self.settings, self.seed = self.Parameters(), {}, rng
        self.n_inputs = None

    def start(self) -> None:
        for part in self.parts.values():
            part.reset()

    def fresh(self) -> Self:
        return type(self)({k: part.fresh() for k, part in self.parts.items()}, rng=self.seed)

    def connect(self, n_inputs: int) -> None:
        for part in self.parts.values():
            part.accept(n_inputs)

    def advance(self, inputs: Array) -> Array:
        return np.hstack([part.run(inputs) for part in self.parts.values()])

    def __repr__(self) -> str:
        return " beside ".join(map(repr, self.parts.values()))


class Foreign(Reservoir):
    """A private copy of any object that has `run` and `reset`."""

    name = "custom"

    def __init__(self, original: Any, *, rng: int) -> None:
        self.inner = duplicate(original)
        super().__init__(rng=rng)

    def start(self) -> None:
        self.inner.reset()

    def __deepcopy__(self, memo: dict[int, object]) -> Self:
        return duplicate(self)

    def advance(self, inputs: Array) -> Array:
        features = as_signal(self.inner.run(inputs), "the result of run()")
        if len(features) != len(inputs):
            raise ValueError(f"run() gave {len(features)} rows for {len(inputs)} inputs")
        return features
