"""What an agent sees of the others, in plain Python. This defines what a compiled rule sees."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Iterator
from typing import Any

import numpy as np

from mesa_rc.checks import Array
from mesa_rc.engine.frontend.prelude import closest
from mesa_rc.engine.runtime.state import ID, X

#: An agent of the same class, as it was when the stage began. It can be read but not changed, and
#: also has the displacement to it: `dx`, `dy`, `dz` in three dimensions, `distance` and
#: `squared_distance`.
type Neighbor = Any

_OWN_NAMES = ("dx", "dy", "dz", "distance", "squared_distance")


class Before:
    """A population, and the one that it sees, as they were when the stage began.

    It is the `space` of the neighbours, so their columns are read from its copy of the state.
    """

    stepping = before = None

    def __init__(self, space: Any) -> None:
        self.observers, seen = space, space.others
        self.layout, self.ndims, self.agents = seen.layout, seen.ndims, list(seen.active_agents)
        self.state = seen.state[:, : seen.n].copy()
        self.state.flags.writeable = False
        self.attributes = [dict(vars(agent)) for agent in self.agents]
        self.starts = dict(zip(space.active_agents, space.agent_positions.copy(), strict=True))
        self._observer: object = None
        self._met: dict[int, Neighbor] = {}  # by it, so that `is` tells them apart

    def follow_births(self) -> None:
        """Nobody comes or goes here."""

    def within(self, agent: Any, radius: float) -> Neighborhood:
        if math.isnan(radius):
            raise ValueError("a radius cannot be NaN")
        offsets, squares = self._from(agent)
        return self._neighborhood(agent, offsets, np.flatnonzero(squares < radius * abs(radius)))

    def nearest(self, agent: Any, k: int) -> Neighborhood:
        if not hasattr(k, "__index__") or operator.index(k) < 0:
            raise ValueError(f"nearest() needs a whole number from 0 up, not {k!r}")
        offsets, squares = self._from(agent)
        order = np.lexsort((self.state[ID], squares))
        return self._neighborhood(agent, offsets, order[squares[order] < math.inf][: int(k)])

    def ahead(self, agent: Any, radius: float) -> Neighbor | None:
        """Of two abreast, the one with the earlier place is ahead."""
        in_front = [o for o in self.within(agent, radius) if (o.dx, -o.index) > (0, -agent.index)]
        return min(in_front, key=lambda other: (other.x, -other.index), default=None)

    def _from(self, agent: Any) -> tuple[Array, Array]:
        """Give the displacement to everybody, and its square; infinite for those out of sight."""
        space, start = self.observers, self.starts.get(agent, agent.position)
        offsets = space.displacements(start, self.state[X : X + self.ndims].T)
        is_seen = (self.state[ID] != agent.unique_id) & space.model.interact
        return offsets, np.where(is_seen, (offsets**2).sum(axis=1), math.inf)

    def _neighborhood(self, agent: Any, offsets: Array, places: np.ndarray) -> Neighborhood:
        if agent is not self._observer:
            self._observer, self._met = agent, {}
        for place in places.tolist():
            if place not in self._met:
                self._met[place] = self._neighbor(place, offsets[place].tolist())
        return Neighborhood([self._met[place] for place in places.tolist()], self)

    def _neighbor(self, place: int, offset: list[float]) -> Neighbor:
        other: Any = object.__new__(_showing_offsets(self.agents[place].__class__))
        square = functools.reduce(operator.add, (d * d for d in offset))
        vars(other).update(self.attributes[place], model=self.observers.model)
        vars(other).update(zip(_OWN_NAMES, offset, strict=False))
        vars(other).update(squared_distance=square, distance=math.sqrt(square))
        object.__setattr__(other, "space", self)
        object.__setattr__(other, "_mesa_index", place)
        return other


@functools.lru_cache(64)
def _showing_offsets(kind: type) -> type:
    """The class itself, unless a column or a property of it would hide `distance` or the like."""
    hidden = [name for name in _OWN_NAMES if hasattr(getattr(kind, name, None), "__set__")]
    return type(kind.__name__, (kind,), dict.fromkeys(hidden)) if hidden else kind


class Neighborhood:
    """Some of the other agents, to loop over, count, sum or average."""

    def __init__(self, members: list[Neighbor], before: Before) -> None:
        self._members, self._layout = members, before.layout

    def __iter__(self) -> Iterator[Neighbor]:
        return iter(self._members)

    def __len__(self) -> int:
        return len(self._members)

    def sum(self, name: str) -> float | Array:
        """Add up an attribute of the neighbours, such as "vx", "dx" or a column's name."""
        size = self._layout[name].size if name in self._layout and name not in _OWN_NAMES else None
        total: Any = 0.0 if size is None else np.zeros(size)
        for other in self._members:
            total = total + getattr(other, name)
        return total

    def mean(self, name: str) -> float | Array:
        """Average an attribute of the neighbours. The mean of nobody is 0."""
        return self.sum(name) / max(len(self), 1)

    def nearest(self) -> Neighbor | None:
        """Give the nearest neighbour, or None. A tie goes to the lower `unique_id`."""
        return closest(self)
