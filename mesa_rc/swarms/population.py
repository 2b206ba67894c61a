"""One species in its own space, held as arrays with a row for each agent."""

from __future__ import annotations

import json
import zlib
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from mesa.experimental.continuous_space import ContinuousSpace
from numpy.typing import ArrayLike, NDArray

from mesa_rc.checks import Array, Snapshot, require_memory
from mesa_rc.swarms.agent import Column, SwarmAgent
from mesa_rc.swarms.track import Arena, Track

if TYPE_CHECKING:
    from mesa_rc.swarms.model import SwarmModel

_NO_NOISE = np.empty((0, 0, 0))


class Population(ContinuousSpace):
    """A Mesa space that keeps its agents' columns in step with their positions.

    A subclass names its `agent_class`, fills the rows in its constructor, and supplies `rule`.
    """

    agent_class: ClassVar[type[SwarmAgent]]
    #: Whether the group as a whole moves on, so that an observer has to follow it.
    travels: ClassVar[bool] = True
    edges: ClassVar[Any] = "open"

    def __init__(
        self,
        model: SwarmModel,
        dimensions: ArrayLike,
        *,
        n_agents: int,
        hold: int,
        torus: bool = False,
    ) -> None:
        super().__init__(np.array(dimensions, float), torus, model.random, n_agents)
        self.model = model
        self.hold = hold
        self.sample_tick = hold
        self.heading_noise = model.parameters.heading_noise
        # A stream for each species: the birds of one seed are the same with and without ants.
        stream = zlib.crc32(self.agent_class.species.encode())
        self.rng = np.random.Generator(np.random.PCG64(model.seed).jumped(stream))
        self.columns: dict[str, NDArray[Any]] = {}
        #: Any state that belongs to no agent. The rule changes these arrays in place.
        self.shared: dict[str, NDArray[Any]] = {}
        self._defaults: dict[str, NDArray[Any]] = {}
        for name in dir(self.agent_class):
            if isinstance(column := getattr(self.agent_class, name), Column):
                self._defaults[name] = column.default
                self.columns[name] = np.repeat(column.default[None], n_agents, axis=0)
        self.agent_class.create_agents(model, n_agents, self)

    def rule(self, inputs: Array, ticks: int, sample: int, noise: Array, out: Array) -> None:
        """Hold each of the (T, D) inputs for `ticks` ticks.

        After tick number `sample` of input t, write x, y, vx and vy to `out[:, t]`. `noise` is
        (T, ticks, agents) turns in radians, or empty. No state may depend on where one call
        ends and the next begins.
        """
        raise NotImplementedError

    def check_width(self, n_columns: int) -> None:
        """Refuse inputs with a number of columns that these agents cannot take."""

    def move(self, inputs: Array, ticks: int, sample: int) -> Track:
        """Apply the rule with heading noise. `move(inputs, 1, 1)` shows single ticks."""
        n = len(self.active_agents)
        noise = _NO_NOISE
        if self.heading_noise:
            require_memory(8 * len(inputs) * ticks * n, "heading_noise at this hold and n_agents")
            noise = self.heading_noise * self.rng.standard_normal((len(inputs), ticks, n))
        out = np.empty((4, len(inputs), n))
        self.rule(inputs, ticks, sample, noise, out)
        return self._track(*out)

    def present(self) -> Track:
        """The agents as they are now, as a track of one row."""
        return self._track(*np.c_[self.agent_positions, self.rows("velocity")].T[:, None])

    def _track(self, x: Array, y: Array, vx: Array, vy: Array) -> Track:
        size = (np.inf, np.inf) if self.edges == "open" else self.size.tolist()
        arena = Arena(self.edges, size[0], size[1], self.travels)
        return Track(x, y, vx, vy, self.agent_class.headings(vx, vy), arena=arena)

    def rows(self, name: str) -> NDArray[Any]:
        """View a column's present rows. Fetch it anew after agents are added or removed."""
        return self.columns[name][: len(self.active_agents)]

    def snapshot(self) -> Snapshot:
        """Copy the agents' rows, the shared arrays and the random stream."""
        stream = np.array(json.dumps(self.rng.bit_generator.state))
        return {name: array.copy() for name, array in self._arrays().items()} | {"rng": stream}

    def restore(self, snapshot: Snapshot) -> None:
        """Take over a snapshot, adding or removing agents to match it."""
        n = len(snapshot["position"])
        for agent in self.active_agents[n:][::-1]:
            agent.remove()
        self.agent_class.create_agents(self.model, n - len(self.active_agents), self)
        for name, array in self._arrays().items():
            array[...] = snapshot[name]
        self.rng.bit_generator.state = json.loads(str(snapshot["rng"]))

    def _arrays(self) -> Snapshot:
        rows = {name: self.rows(name) for name in self.columns}
        return {"position": self.agent_positions, **rows, **self.shared}

    def _add_agent(self, agent: SwarmAgent) -> int:
        index: int = super()._add_agent(agent)
        self.agent_positions[index] = self.center
        for name, column in self.columns.items():
            if index == len(column):
                spare = np.empty((index // 4 + 1, *column.shape[1:]), column.dtype)
                spare[:] = self._defaults.get(name, 0)
                self.columns[name] = np.concatenate([column, spare])
        return index

    def _remove_agent(self, agent: SwarmAgent) -> None:
        last = len(self.active_agents) - 1
        for name, column in self.columns.items():  # as Mesa does with the positions
            column[agent._mesa_index] = column[last]
            column[last] = self._defaults.get(name, 0)
        super()._remove_agent(agent)


class OpenPlane(Population):
    """A population with no walls. Its limits, which Mesa draws by, follow the agents."""

    def __init__(self, model: SwarmModel, *, n_agents: int, hold: int) -> None:
        super().__init__(model, [[-1, 1], [-1, 1]], n_agents=n_agents, hold=hold)

    def in_bounds(self, point: ArrayLike) -> bool:
        return bool(np.isfinite(point).all())

    def _limit(self, axis: int, side: int) -> float:
        points = self.agent_positions if self.active_agents else self.dimensions.T
        middle = (points[:, axis].min() + points[:, axis].max()) / 2
        return float(middle + side * self.width / 2)

    @property
    def width(self) -> float:
        extent = np.ptp(self.agent_positions, axis=0).max() if self.active_agents else 0
        return float(1.1 * extent) or 2.0

    height = width
    x_min = property(lambda self: self._limit(0, -1))
    x_max = property(lambda self: self._limit(0, 1))
    y_min = property(lambda self: self._limit(1, -1))
    y_max = property(lambda self: self._limit(1, 1))
