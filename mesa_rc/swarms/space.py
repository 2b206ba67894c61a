"""A Mesa space whose agents are the columns of a matrix.

This is the one module that touches the private attributes of Mesa's space and agents.
"""

from __future__ import annotations

from collections.abc import Iterable
from random import Random
from typing import Any

import mesa
import numpy as np
from mesa.experimental.continuous_space import ContinuousSpace
from numpy.typing import ArrayLike

from mesa_rc.checks import Array, State
from mesa_rc.engine.frontend.assumptions import as_state
from mesa_rc.engine.runtime.space import OPEN, as_point, displacement, joins, shift, space_with
from mesa_rc.engine.runtime.state import ID, INDEX, KIND, X, new_matrix
from mesa_rc.swarms.agent import SwarmAgent
from mesa_rc.swarms.fields import Layers

_MOVE = "set self.velocity, by which the agent then moves, or self.position"
#: The methods of Mesa's older `ContinuousSpace`, and what to write in their place.
_HABITS = dict.fromkeys(("move_agent", "place_agent", "torus_adj", "out_of_bounds"), _MOVE)
_HABITS |= {"get_neighbors": "write self.neighbors(radius)", "remove_agent": "write self.remove()"}
_HABITS |= {"get_heading": "a neighbour has dx and dy", "get_distance": "a neighbour has distance"}


class MatrixSpace(ContinuousSpace):
    """Compiled births and deaths change only the matrix. Mesa's agents follow when they are used.

    Attributes
    ----------
    state : ndarray
        The matrix, whose first `n` columns are agents.
    kinds : list of type
        The classes that the row KIND numbers.
    inheritances : list of dict
        The ordinary attributes of the children that are to come, in order.
    """

    state: Array
    model: Any

    def __init__(self, sides: list[float], edges: int, random: Random) -> None:
        self.n, self.edges, self.geometry = 0, edges, space_with(edges, sides)
        self.kinds: list[type[SwarmAgent]] = []
        self.inheritances: list[State] = []
        self.fields: dict[str, Layers] = {}
        self._is_behind = False
        super().__init__(np.c_[np.zeros(len(sides)), sides], joins(edges), random, 0)

    @property
    def active_agents(self) -> list[SwarmAgent]:
        self.follow_births()
        return self._agents

    @active_agents.setter
    def active_agents(self, agents: list[SwarmAgent]) -> None:
        self._agents = agents

    def ids(self) -> Array:
        """View each agent's `unique_id`, as a row of floats."""
        return self.state[ID, None, : self.n]

    def note_births(self, n: int) -> None:
        """Call when agents have come or gone in the matrix."""
        self.n, self._is_behind = n, True
        self._link()

    def follow_births(self) -> None:
        """Make Mesa's agents those of the matrix: add, move and remove where they differ."""
        if not self._is_behind:
            return
        self._is_behind, agents, ids = False, self._agents, self.state[ID, : self.n].astype(int)
        n_kept = min(len(agents), self.n)
        changed = np.flatnonzero([a.unique_id for a in agents[:n_kept]] != ids[:n_kept]).tolist()
        left = {a.unique_id: a for a in [*(agents[k] for k in changed), *agents[n_kept:]]}
        agents[n_kept:] = [None] * (self.n - n_kept)  # type: ignore[list-item]
        for place in sorted([*changed, *range(n_kept, self.n)], key=ids.__getitem__):
            unique_id = int(ids[place])
            agents[place] = left.pop(unique_id) if unique_id in left else self._new_agent(place)
            object.__setattr__(agents[place], "_mesa_index", place)
        for agent in left.values():
            mesa.Agent.remove(agent)
            agent._mesa_index = agent.space = None

    def _new_agent(self, place: int) -> SwarmAgent:
        """A child has its parent's values, so its class's own `__init__` does not run."""
        model, agent = self.model, object.__new__(self.kinds[int(self.state[KIND, place])])
        next_id, model.agent_id_counter = model.agent_id_counter, int(self.state[ID, place])
        mesa.Agent.__init__(agent, model)
        model.agent_id_counter = next_id
        if self.inheritances:
            agent.__dict__.update(self.inheritances.pop(0) | vars(agent))
        agent.space = self
        return agent

    def _remove_agent(self, agent: SwarmAgent) -> None:
        """The last agent takes the place of the one that leaves."""
        index, last = agent.index, self.n - 1
        self.active_agents[index] = self.active_agents[last]
        self.active_agents.pop()._mesa_index = index
        self.state[:, index] = self.state[:, last]
        for layers in self.fields.values():
            layers.move(last, index)
        self.state[INDEX, index], self.n = index, last
        self._link()

    def _allocate(self, n_rows: int, n_agents: int) -> None:
        self.state = as_state(new_matrix(n_rows, n_agents))

    def _link(self) -> None:
        self._agent_positions, self._n_agents = self.state[X : X + self.ndims].T, self.n
        self.agent_positions = self._agent_positions[: self.n]

    def __getstate__(self) -> State:
        return vars(self) | {"_agent_positions": None, "agent_positions": None}

    def __setstate__(self, state: State) -> None:
        self.__dict__.update(state)
        self._allocate(len(self.state), self.state.shape[1] - 1)
        self.state[:] = state["state"]
        self._link()

    def __getattr__(self, name: str) -> Any:
        if name in _HABITS:
            raise AttributeError(f"a swarm's space has no {name}; {_HABITS[name]}")
        return super().__getattribute__(name)  # which raises

    def displacements(self, start: Array, ends: Array) -> Array:
        """Find the shortest vector from a point to each of (n, dimensions) others."""
        offsets = displacement(self.geometry, as_point(start), as_point(ends.T))
        return np.column_stack(offsets[: self.ndims])

    def in_bounds(self, point: ArrayLike) -> bool:
        if not np.isfinite(point).all():
            raise ValueError(f"position must be finite, not {point!r}")
        return self.edges == OPEN or bool(super().in_bounds(point))

    def torus_correct(self, point: ArrayLike) -> Array:
        return np.array(shift(self.geometry, as_point(np.asarray(point, float)))[: self.ndims])

    def calculate_difference_vector(
        self, point: ArrayLike, agents: Iterable[SwarmAgent] | None = None
    ) -> Array:
        """Find the shortest vector from a point to each agent."""
        rows = slice(None) if agents is None else [agent.index for agent in agents]
        origin = self.torus_correct(point) if self.torus else np.asarray(point, float)
        return self.displacements(origin, self.agent_positions[rows])

    def calculate_distances(
        self, point: ArrayLike, agents: Iterable[SwarmAgent] | None = None, **_: object
    ) -> tuple[Array, list[SwarmAgent]]:
        agents = list(self.active_agents if agents is None else agents)
        return np.linalg.norm(self.calculate_difference_vector(point, agents), axis=1), agents

    def _limit(self, axis: int, side: int) -> float:
        """Mesa draws by these. On the open plane they follow the agents."""
        middle, extent = self.center[axis], self.size[axis]
        if self.edges == OPEN and self.n:
            low, high = self.agent_positions.min(axis=0), self.agent_positions.max(axis=0)
            middle, extent = (low + high)[axis] / 2, 1.1 * (high - low).max() or 2.0
        return float(middle + side * extent / 2)

    x_min = property(lambda self: self._limit(0, -1))
    x_max = property(lambda self: self._limit(0, 1))
    y_min = property(lambda self: self._limit(1, -1))
    y_max = property(lambda self: self._limit(1, 1))
    width = property(lambda self: self.x_max - self.x_min)
    height = property(lambda self: self.y_max - self.y_min)
