"""The Mesa agent that every swarm's agents build on."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from random import Random
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from mesa.experimental.continuous_space import ContinuousSpaceAgent

from mesa_rc.checks import Array, unknown
from mesa_rc.swarms.engine.edges import TORUS
from mesa_rc.swarms.engine.neighbors import Before, Neighbor, Neighborhood
from mesa_rc.swarms.engine.state import CHANNEL, MOTION, STAGES, Column

if TYPE_CHECKING:
    from mesa_rc.swarms.model import SwarmModel
    from mesa_rc.swarms.population import Population

type Vector = tuple[float, float]

_MESAS_OWN = frozenset(("model", "unique_id", "pos", "space", "_mesa_index", "_removed"))


class Motion:
    """What follows from an agent's velocity. A rule that uses these compiles them too."""

    vx: Any
    vy: Any

    @staticmethod
    def headings(vx: Array, vy: Array) -> Array:
        """Turn velocities into the angles that an observer reports; at rest the angle is 0."""
        return np.arctan2(vy, vx)

    @property
    def heading(self) -> float:
        """The direction of travel in radians. Setting it keeps the speed, or gives a speed of 1."""
        return float(self.headings(self.vx, self.vy))

    @heading.setter
    def heading(self, angle: float) -> None:
        speed = math.sqrt(self.vx * self.vx + self.vy * self.vy)
        speed = speed if speed > 0 else 1.0
        self.vx, self.vy = speed * math.cos(angle), speed * math.sin(angle)


class SwarmAgent(Motion, ContinuousSpaceAgent):
    """A Mesa agent whose `step` is compiled. Subclass it, and write the rule in plain Python.

    All agents step at once: a neighbour shows itself as it was when the tick began, while `self`
    shows its own writes. When all have stepped, each moves by its velocity.

    Parameters
    ----------
    model : SwarmModel
        The model that the agent joins, also in the middle of a run.
    **values
        First values, such as ``position=(10, 20)``. Otherwise an agent that is added starts at
        rest in the centre, with each column's default.

    Attributes
    ----------
    x, y, vx, vy, heading : float
    position, velocity : ndarray of shape (2,)
        Views on the same numbers.

    Examples
    --------
    >>> class Follower(SwarmAgent):
    ...     def step(self):
    ...         near = self.neighbors(5.0)
    ...         self.vx = (near.mean("vx") + math.cos(self.model.input)) / 2
    ...         self.vy = (near.mean("vy") + math.sin(self.model.input)) / 2
    """

    _opaque = True  # the engine has its own compiled form of what this class defines
    #: Names the agents in collected data. By default, the name of the first subclass.
    species: ClassVar[str]
    x, y, vx, vy = Column(0.0), Column(0.0), Column(0.0), Column(0.0)
    velocity = Column((0.0, 0.0))

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        cls.species = getattr(cls, "species", cls.__name__.lower())
        reserved = [*MOTION, *_MESAS_OWN, "index", "input", "random", "rng", "neighbors", "ahead"]
        if taken := vars(cls).keys() & reserved:
            raise ValueError(f"{cls.__name__} cannot define {min(taken)}: every agent has it")
        for name in vars(cls).keys() & STAGES:
            setattr(cls, name, _only_in_a_tick(vars(cls)[name]))

    def __init__(self, model: SwarmModel, **values: object) -> None:
        super().__init__(model.population_for(type(self)), model)
        try:
            for name, value in values.items():
                if not hasattr(type(self), name):
                    raise unknown("attribute", name, ["heading", *self.space.layout])
                setattr(self, name, value)
        except (TypeError, ValueError):
            self.remove()
            raise

    def on_input(self) -> None:
        """Override this to do something once for each input, before the first `step` under it."""

    def step(self) -> None:
        """Override this with the rule. It usually sets `vx` and `vy`."""

    def advance(self) -> None:
        """Override this to do something at the end of each tick, when all agents have moved."""

    def neighbors(self, radius: float) -> Neighborhood:
        """Find the other agents within a radius, to loop over, count, sum or average."""
        return (self.space.before or Before(self.space)).around(self, radius)

    def ahead(self, radius: float) -> Neighbor | None:
        """Of the agents within a radius that are further along x, find the least far along."""
        if self.space.edges >= TORUS:
            raise ValueError("ahead() needs an arena whose edges do not join")
        return (self.space.before or Before(self.space)).ahead(self, radius)

    @property
    def input(self) -> float:
        """The input column that this agent follows. With several, the agents take them in turn."""
        row = self.model.input_row
        return float(row[min(int(self.space.state[CHANNEL, self.index]), len(row) - 1)])

    @property
    def random(self) -> Random:
        """Random numbers that follow from the model's seed."""
        space: Population = self.space
        return (
            space.draws if space and space.draws and space.stepping is self else self.model.random
        )

    @property
    def index(self) -> int:
        """The agent's place in its population's arrays and tracks."""
        return self._mesa_index

    def __setattr__(self, name: str, value: object) -> None:
        """Note ordinary attributes, which a compiled rule could not see."""
        name = "position" if name == "pos" and value is not None else name  # Mesa would drop it
        if name not in _MESAS_OWN and not hasattr(getattr(type(self), name, None), "__set__"):
            space = getattr(self, "space", None)
            if space and space.stepping is self and not hasattr(self, name):
                hint = unknown("attribute", name, [*space.layout, "heading"])
                raise AttributeError(f"{hint}. To add one, give the class {name} = Column(0.0)")
            if space:
                space.note_attribute(name)
        super().__setattr__(name, value)


def _only_in_a_tick(method: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(method)
    def guarded(self: SwarmAgent) -> None:
        if self.space.stepping is not self:
            raise RuntimeError(
                f"a swarm's agents {method.__name__} all at once, and then move: call model.step() "
                "for that or, in a step of your own model, super().step()"
            )
        return method(self)

    guarded.__stage__ = method  # type: ignore[attr-defined]
    return guarded
