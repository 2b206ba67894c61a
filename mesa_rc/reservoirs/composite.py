"""Reservoirs that are made of others."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol, Self

import numpy as np

from mesa_rc.checks import Array, as_signal
from mesa_rc.copying import duplicate
from mesa_rc.reservoirs.base import Reservoir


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


def side_by_side(*reservoirs: Reservoir) -> Reservoir:
    """Join reservoirs that exist already, each with its own seed and present state.

    Parameters
    ----------
    *reservoirs : Reservoir

    Returns
    -------
    Reservoir
        It gives each the same input, and joins their features in order, as (T, F1 + F2 + ...).

    Examples
    --------
    >>> from mesa_rc import make_reservoir
    >>> fast = make_reservoir("esn", n_units=5, leak_rate=1, rng=0)
    >>> slow = make_reservoir("esn", n_units=3, leak_rate=0.1, rng=1)
    >>> side_by_side(fast, slow).run([0.1, 0.7]).shape
    (2, 8)
    """
    if not reservoirs or not all(isinstance(part, Reservoir) for part in reservoirs):
        raise ValueError("side_by_side takes reservoirs; for names, use make_reservoir('a+b')")
    if len(set(map(id, reservoirs))) < len(reservoirs):
        raise ValueError("one reservoir cannot stand beside itself; make a second one")
    return SideBySide(labelled(reservoirs), rng=reservoirs[0].seed)


def swarms_in(reservoir: Reservoir) -> list[Any]:
    """Find the `SwarmReservoir`s. To import their class would make a network wait for Mesa."""
    if isinstance(reservoir, SideBySide):
        return [swarm for part in reservoir.parts.values() for swarm in swarms_in(part)]
    return [reservoir] if hasattr(reservoir, "lose_agents") else []


class Named(Protocol):
    @property
    def name(self) -> str: ...


def labelled[T: Named](parts: Sequence[T]) -> dict[str, T]:
    """Name parts after their kind: esn, esn2, esn3."""
    names = [part.name for part in parts]
    repeats = [names[:i].count(name) for i, name in enumerate(names)]
    return {p.name + (str(k + 1) if k else ""): p for p, k in zip(parts, repeats, strict=True)}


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
