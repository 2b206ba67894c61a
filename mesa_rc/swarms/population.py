"""The agents of one species in their arena: a Mesa space whose state is one matrix."""

from __future__ import annotations

import difflib
import json
import zlib
from collections.abc import Iterable
from typing import TYPE_CHECKING

import numba
import numpy as np
from mesa.experimental.continuous_space import ContinuousSpace
from numpy.typing import ArrayLike, NDArray

from mesa_rc.checks import Array, Snapshot, State, require_memory, unknown
from mesa_rc.swarms.agent import SwarmAgent
from mesa_rc.swarms.engine import edges as edge
from mesa_rc.swarms.engine.draws import Draws
from mesa_rc.swarms.engine.fields import Field, Layers
from mesa_rc.swarms.engine.neighbors import Before
from mesa_rc.swarms.engine.plan import codes_of
from mesa_rc.swarms.engine.runner import Runner, Span
from mesa_rc.swarms.engine.state import (
    CHANNEL,
    ID,
    INDEX,
    KIND,
    MOTION,
    N_FIXED,
    Column,
    Slot,
    declared,
    new_matrix,
)
from mesa_rc.swarms.track import Arena, Track

if TYPE_CHECKING:
    from mesa_rc.swarms.model import SwarmModel


class Population(ContinuousSpace):
    """Agents that can see each other, which may be of several classes.

    The thesis's swarms subclass it for their own `start`. This is the one module that touches the
    private attributes of Mesa's space.
    """

    #: For a swarm of thousands. A run does not depend on their number.
    threads: int = min(numba.config.NUMBA_NUM_THREADS, 8)  # type: ignore[attr-defined]
    # These three are set only within a stage in plain Python.
    before: Before | None = None
    stepping: SwarmAgent | None = None
    draws: Draws | None = None

    def __init__(
        self,
        model: SwarmModel,
        agent_class: type[SwarmAgent],
        n_agents: int,
        *,
        edges: str | None = None,
        travels: bool | None = None,
        hold_name: str = "hold",
    ) -> None:
        if not (isinstance(agent_class, type) and issubclass(agent_class, SwarmAgent)):
            raise ValueError(
                f"{model.name} needs a line Agent = ..., with a subclass of SwarmAgent"
            )
        if (edges := edges or model.edges) not in edge.EDGES:
            raise unknown("kind of edges", edges, edge.EDGES)
        self.model, self.agent_class, self.hold_name = model, agent_class, hold_name
        self.edges = edge.EDGES.index(edges)
        size = model.width or 2.0, model.height or 2.0
        super().__init__(np.c_[[0.0, 0.0], size], self.edges >= edge.TORUS, model.random, 0)
        extent = (np.inf, np.inf) if edges == "open" else size
        self.arena = Arena(edges, *extent, model.travels if travels is None else travels)  # type: ignore[arg-type]
        # A stream for each species: the birds of one seed are the same with and without ants.
        stream = zlib.crc32(agent_class.species.encode())
        self.rng = np.random.Generator(np.random.PCG64(model.seed).jumped(stream))
        self.key = int(np.random.SeedSequence([model.seed, stream]).generate_state(1, "u8")[0] >> 1)
        self.clock, self.reach = 0, 0.0  # ticks so far; the largest radius that was asked for
        self.kinds: list[type[SwarmAgent]] = []
        self.layout: dict[str, Slot] = dict(MOTION)
        self.fields: dict[str, Layers] = {}
        self.loose: set[str] = set()  # attributes of agents that are not columns
        self._runner: Runner | None = None
        self._defaults = np.zeros(N_FIXED)
        self._defaults[:2] = self.center
        self.state = np.empty((N_FIXED, 0))
        self._resize(n_agents)
        if not model.populations:
            self._add_fields(declared([type(model)], Field))
        self._add_kind(agent_class)
        for name, values in self.start(n_agents).items():
            self.state[self.layout[name].rows, :n_agents] = np.transpose(values)
        model.populations[agent_class.species] = self
        self._n_placed = n_agents  # whose columns `start` has filled
        agent_class.create_agents(model, n_agents)
        self._n_placed = 0

    def start(self, n: int) -> dict[str, ArrayLike]:
        """Give the first values of some columns: anywhere, at speed 1, in any direction."""
        angle = self.rng.uniform(-np.pi, np.pi, n)
        velocity = np.c_[np.cos(angle), np.sin(angle)]
        return {"position": self.size * self.rng.random((n, 2)), "velocity": velocity}

    def channels(self) -> NDArray[np.integer]:
        """Number the agents that follow the input. Each takes the column of its number, in turn."""
        return np.arange(self.n)

    def check_width(self, n_columns: int) -> None:
        """Refuse inputs with a number of columns that these agents cannot take."""

    @property
    def n(self) -> int:
        return len(self.active_agents)

    @property
    def hold(self) -> int:
        ticks: int = getattr(self.model, self.hold_name)
        return ticks

    @property
    def sample_tick(self) -> int:
        """The tick of a hold after which the agents are observed."""
        return self.hold

    def move(self, inputs: Array, ticks: int, sample: int, first: int = 0) -> Track:
        """Run the ticks of each input's hold from `first` to `ticks`; observe after `sample`.

        `move(inputs, 1, 1)` shows single ticks.
        """
        runner, span = self.prepare(inputs.shape[1], first, ticks, sample)
        return self.track(*runner.run(inputs, span))

    def prepare(self, n_columns: int, first: int, last: int, sample: int) -> tuple[Runner, Span]:
        """Get ready for inputs with so many columns, and say which ticks to run."""
        if n_columns > 1:
            self.state[CHANNEL, : self.n] = self.channels() % n_columns
        return self.runner(n_columns == 1), (first, last, sample)

    def runner(self, one_column: bool) -> Runner:
        if not (self._runner and self._runner.plan.is_current(one_column)):
            self._runner = Runner(self, one_column)
        return self._runner

    def mentions(self, names: set[str]) -> bool:
        """Whether the agents' rules mention any of these attributes."""
        runner = self._runner  # which is checked against the code whenever it runs
        codes = runner.plan.codes if runner else codes_of(tuple(self.kinds), type(self.model))
        return any(names & code.names for code in codes)

    def replan(self) -> None:
        """Call after a change to anything that a `Plan` is made from."""
        self._runner = None

    def separate_fields(self) -> None:
        """Give each agent its own copy of the shared fields, so that it senses only itself."""
        for layers in self.fields.values():
            if not layers.private:
                layers.separate(self.state.shape[1])
        self.replan()

    def note_attribute(self, name: str) -> None:
        if name not in self.loose:
            own = [c for c in self.layout.keys() - MOTION.keys() if c not in name]
            close = difflib.get_close_matches(name, own, n=1, cutoff=0.85)
            if close and not self.mentions({name}):
                raise AttributeError(
                    f"no rule reads {name!r}; did you mean the column {close[0]!r}?"
                )
            self.loose.add(name)
            self.replan()

    def ids(self) -> Array:
        """View the agents' `unique_id`s, as a row of floats."""
        return self.state[ID, None, : self.n]

    def present(self) -> Track:
        """The agents as they are now, as a track of one row."""
        return self.track(*self.state[:4, None, : self.n].copy())

    def track(self, x: Array, y: Array, vx: Array, vy: Array) -> Track:
        return Track(x, y, vx, vy, self.agent_class.headings(vx, vy), arena=self.arena)

    def rows(self, name: str) -> Array:
        """View a column as floats, a row for each agent. Fetch it anew after adding agents."""
        return self.state[self.layout[name].rows, : self.n].T

    def snapshot(self) -> Snapshot:
        """Copy the agents' columns, the fields and the random streams."""
        stream = json.dumps(self.rng.bit_generator.state)
        others = {"rng": stream, "clock": self.clock, "reach": min(self.reach, 1e100)}
        return {name: np.array(value) for name, value in (self._arrays() | others).items()}

    def restore(self, snapshot: Snapshot) -> None:
        """Take over a snapshot, adding or removing agents to match it."""
        n = len(snapshot["position"])
        for agent in self.active_agents[n:][::-1]:
            agent.remove()
        self.agent_class.create_agents(self.model, n - self.n)
        for name, array in self._arrays().items():
            values = snapshot.get(name, array)  # what a later release added starts as it is
            if values.size != array.size or not np.isfinite(values).all():
                raise ValueError(f"the agents' {name} does not fit this swarm, or is not finite")
            array[...] = values.reshape(array.shape)
        self.rng.bit_generator.state = json.loads(str(snapshot["rng"]))
        self.clock, self.reach = int(snapshot.get("clock", 0)), abs(float(snapshot.get("reach", 0)))

    def _arrays(self) -> dict[str, Array]:
        arrays = {
            name: self.rows(name)
            for name in self.layout
            if name not in ("x", "y", "vx", "vy", "pos")
        }
        for name, f in self.fields.items():
            arrays |= {name: f.levels[: f.n_layers], f"{name}_ground": f.ground[: f.n_layers]}
        return arrays

    def _add_kind(self, kind: type[SwarmAgent]) -> None:
        self.kinds.append(kind)
        for name, column in declared([kind], Column).items():
            size = column.default.size if column.default.ndim else None
            slot = self.layout.get(name) or Slot(self._add_rows(column.default), size, column.type)
            if slot[1:] != (size, column.type):
                raise ValueError(
                    f"{kind.__name__}.{name} has another type than other agents' {name}"
                )
            self.layout = self.layout | {name: slot}
        own = {name: f for name, f in declared([kind], Field).items() if name not in self.fields}
        self._add_fields(own)
        for name in own:
            self.fields[name].separate(self.state.shape[1])
        self.replan()

    def _add_fields(self, fields: dict[str, Field]) -> None:
        for name, field in fields.items():
            self.fields[name] = Layers(field, self, self._add_rows(np.zeros(2)))

    def _add_rows(self, defaults: Array) -> int:
        self._defaults = np.append(self._defaults, defaults)
        self._resize(self.state.shape[1] - 1)
        return len(self._defaults) - defaults.size

    def _resize(self, n_agents: int) -> None:
        require_memory(24 * len(self._defaults) * n_agents, "the columns of so many agents")
        old, self.state = self.state, new_matrix(len(self._defaults), n_agents)
        self.state[:] = self._defaults[:, None]
        self.state[: len(old), : old.shape[1]] = old
        for layers in self.fields.values():
            if layers.private and len(layers.ground) < self.state.shape[1]:
                layers.separate(self.state.shape[1])
        self._link()
        self.replan()

    def _link(self) -> None:
        self._agent_positions, self._n_agents = self.state[:2].T, self.n
        self.agent_positions = self._agent_positions[: self.n]

    def _add_agent(self, agent: SwarmAgent) -> int:
        index, kind = self.n, type(agent)
        if kind not in self.kinds:
            self._add_kind(kind)
        if index + 1 == self.state.shape[1]:
            self._resize(index + index // 4 + 1)
        if index >= self._n_placed or kind is not self.agent_class:
            self.state[:, index] = self._defaults
            for name, column in (
                declared([kind], Column).items() - declared([SwarmAgent], Column).items()
            ):
                self.state[self.layout[name].rows, index] = column.default
        self.state[ID, index], self.state[KIND, index] = agent.unique_id, self.kinds.index(kind)
        self.state[INDEX, index] = index
        for name in vars(agent).keys() - {"model", "unique_id"}:
            self.note_attribute(name)
        agent._mesa_index = index
        self.active_agents.append(agent)
        self._link()
        return index

    def _remove_agent(self, agent: SwarmAgent) -> None:
        """The last agent takes the place of the one that leaves."""
        index, last = agent.index, self.n - 1
        self.active_agents[index] = self.active_agents[last]
        self.active_agents.pop()._mesa_index = index
        self.state[:, index] = self.state[:, last]
        for layers in self.fields.values():
            for array in (layers.levels, layers.ground) if layers.private else ():
                array[index], array[last] = array[last].copy(), 0
        self.state[INDEX, index] = index
        self._link()

    def __getstate__(self) -> State:
        return vars(self) | {"_runner": None, "_agent_positions": None, "agent_positions": None}

    def __setstate__(self, state: State) -> None:
        self.__dict__.update(state)
        self.state = new_matrix(len(self.state), self.state.shape[1] - 1)
        self.state[:] = state["state"]
        self._link()

    def in_bounds(self, point: ArrayLike) -> bool:
        if not np.isfinite(point).all():
            raise ValueError(f"position must be finite, not {point!r}")
        return self.edges == edge.OPEN or bool(super().in_bounds(point))

    def torus_correct(self, point: ArrayLike) -> Array:
        (x, y), (width, height) = np.asarray(point, float), self.size
        return np.array(edge.inside(x, y, self.edges, width, height))

    def calculate_difference_vector(
        self, point: ArrayLike, agents: Iterable[SwarmAgent] | None = None
    ) -> Array:
        """Find the shortest way from a point to each agent."""
        rows = slice(None) if agents is None else [agent.index for agent in agents]
        origin = self.torus_correct(point) if self.torus else np.asarray(point, float)
        return edge.ways(origin, self.agent_positions[rows], self.edges, self.size)

    def calculate_distances(
        self, point: ArrayLike, agents: Iterable[SwarmAgent] | None = None, **_: object
    ) -> tuple[Array, list[SwarmAgent]]:
        agents = list(self.active_agents if agents is None else agents)
        return np.linalg.norm(self.calculate_difference_vector(point, agents), axis=1), agents

    def _limit(self, axis: int, side: int) -> float:
        """Mesa draws by these. On the open plane they follow the agents."""
        middle, extent = self.center[axis], self.size[axis]
        if self.edges == edge.OPEN and self.n:
            low, high = self.agent_positions.min(axis=0), self.agent_positions.max(axis=0)
            middle, extent = (low + high)[axis] / 2, 1.1 * (high - low).max() or 2.0
        return float(middle + side * extent / 2)

    x_min = property(lambda self: self._limit(0, -1))
    x_max = property(lambda self: self._limit(0, 1))
    y_min = property(lambda self: self._limit(1, -1))
    y_max = property(lambda self: self._limit(1, 1))
    width = property(lambda self: self.x_max - self.x_min)
    height = property(lambda self: self.y_max - self.y_min)
