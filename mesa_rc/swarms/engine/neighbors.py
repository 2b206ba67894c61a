"""What an agent sees of the others, in plain Python. The compiled form is in `primitives`."""

import inspect
import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from mesa_rc.checks import Array
from mesa_rc.swarms.engine.edges import ways
from mesa_rc.swarms.engine.state import X, Y

if TYPE_CHECKING:
    from mesa_rc.swarms.agent import SwarmAgent
    from mesa_rc.swarms.population import Population


class Before:
    """A population as it was when the stage began."""

    def __init__(self, space: "Population") -> None:
        self.space, self.layout, self.agents = space, space.layout, list(space.active_agents)
        self.places = {agent: place for place, agent in enumerate(self.agents)}
        self.state = space.state[:, : space.n].copy()
        self.state.flags.writeable = False
        self.points = self.state[[X, Y]].T.copy()
        self.attributes = [dict(vars(agent)) for agent in self.agents]

    def around(self, agent: "SwarmAgent", radius: float) -> "Neighborhood":
        space, own = self.space, self.places.get(agent)
        point = agent.position if own is None else self.points[own]
        offsets = ways(point, self.points, space.edges, space.size)
        near = (offsets**2).sum(axis=1) < radius * abs(radius)
        near &= (np.arange(len(near)) != own) & space.model.interact
        return Neighborhood(
            [Neighbor(self, int(j), *offsets[j].tolist()) for j in near.nonzero()[0]]
        )

    def ahead(self, agent: "SwarmAgent", radius: float) -> "Neighbor | None":
        own = self.places.get(agent, len(self.agents))
        in_front = [o for o in self.around(agent, radius) if (o.dx, -o._place) > (0, -own)]
        return min(in_front, key=lambda other: (other.x, -other._place), default=None)


class Neighbor:
    """Another agent as it was when the tick began. It can be read, but not changed.

    It has that agent's attributes and methods, and the shortest way to it: `dx`, `dy`, `distance`
    and `squared_distance`.
    """

    _before: Before
    _place: int
    dx: float
    dy: float

    def __init__(self, before: Before, place: int, dx: float, dy: float) -> None:
        vars(self).update(_before=before, _place=place, dx=dx, dy=dy)

    @property
    def squared_distance(self) -> float:
        return self.dx * self.dx + self.dy * self.dy

    @property
    def distance(self) -> float:
        return math.sqrt(self.squared_distance)

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """Make `isinstance(other, Shark)` true of a shark."""
        return type(self._before.agents[self._place])

    def __getattr__(self, name: str) -> Any:
        before, place = self._before, self._place
        if name in before.layout:
            return before.layout[name].read(before.state, place)
        if name in before.attributes[place]:
            return before.attributes[place][name]
        if name in ("space", "index", "remove", "neighbors", "ahead", "random", "input"):
            raise AttributeError(f"a rule cannot use a neighbour's {name}, only its own")
        value = inspect.getattr_static(self.__class__, name, self)
        if value is self:
            raise AttributeError(f"a neighbouring {self.__class__.__name__} has no {name!r}")
        return value.__get__(self, self.__class__) if hasattr(value, "__get__") else value

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(
            f"a rule cannot set a neighbour's {name}, since all agents step at once; "
            "let each agent read its neighbours and change itself"
        )


class Queries:
    """The methods of a neighbourhood that build on looping over it, and compile as they are."""

    def __iter__(self) -> Iterator[Neighbor]:
        raise NotImplementedError

    def nearest(self) -> Neighbor | None:
        """Give the nearest neighbour, or None if there is none."""
        found, least = None, math.inf
        for other in self:
            if other.squared_distance < least:
                found, least = other, other.squared_distance
        return found


class Neighborhood(Queries):
    """The other agents within a radius, in no particular order."""

    _opaque = True

    def __init__(self, members: list[Neighbor]) -> None:
        self._members = members

    def __iter__(self) -> Iterator[Neighbor]:
        return iter(self._members)

    def __len__(self) -> int:
        return len(self._members)

    def sum(self, name: str) -> float | Array:
        """Add up an attribute of the neighbours, such as "vx", "dx" or a column's name."""
        return sum((getattr(other, name) for other in self._members), 0.0)

    def mean(self, name: str) -> float | Array:
        """Average an attribute of the neighbours. The mean of nobody is 0."""
        return self.sum(name) / max(len(self), 1)
