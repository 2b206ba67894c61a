"""The agents of one species in their arena: their columns, their fields, and running them."""

from __future__ import annotations

import difflib
import zlib
from typing import Any

import numba
import numpy as np
from numpy.typing import ArrayLike, NDArray

from mesa_rc.checks import Array, State, require_memory, unknown
from mesa_rc.engine.frontend.translation import Schema
from mesa_rc.engine.runtime.draws import Draws
from mesa_rc.engine.runtime.space import EDGES
from mesa_rc.engine.runtime.state import (
    CHANNEL,
    DYING,
    ID,
    INDEX,
    KIND,
    N_FIXED,
    PLACES,
    STAGES,
    Slot,
    X,
    motion,
)
from mesa_rc.engine.runtime.trigonometry import angles
from mesa_rc.swarms.agent import SwarmAgent
from mesa_rc.swarms.columns import Column, declared
from mesa_rc.swarms.fields import Field, Layers
from mesa_rc.swarms.mentions import mentions_in, require_sound_rule
from mesa_rc.swarms.neighbors import Before
from mesa_rc.swarms.runner import Runner, Span, require_within_limit
from mesa_rc.swarms.space import MatrixSpace
from mesa_rc.swarms.track import Arena, Track


class Population(MatrixSpace):
    """Agents that can see each other, which may be of several classes.

    The thesis's swarms subclass it for their own `start`.

    Attributes
    ----------
    others : Population
        The one whose agents they see: this, or an undriven twin's.
    sampled : dict
        The rows of the state that a track shows, by name.
    is_mortal : bool
        Whether a rule may bring births or deaths.
    """

    #: For a swarm of thousands. A run does not depend on their number.
    threads: int = min(numba.config.NUMBA_NUM_THREADS, 8)  # type: ignore[attr-defined]
    # These three are set only within a stage in plain Python.
    before: Before | None = None
    stepping: SwarmAgent | None = None
    draws: Draws | None = None

    def __init__(
        self,
        model: Any,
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
        if (edges := edges or model.edges) not in EDGES:
            raise unknown("kind of edges", edges, EDGES)
        if model.dimensions not in (2, 3) or (model.dimensions, edges) == (3, "flipped"):
            raise ValueError(
                f"{model.name}.dimensions must be 2 or, unless its edges are flipped, 3"
            )
        self.model, self.agent_class, self.hold_name = model, agent_class, hold_name
        names = ("width", "height", "depth")[: model.dimensions]
        sides = {name: getattr(model, name) or 2.0 for name in names}
        super().__init__(list(sides.values()), EDGES.index(edges), model.random)
        travels = model.travels if travels is None else travels
        self.arena = Arena(edges, travels=travels, **{} if edges == "open" else sides)  # type: ignore[arg-type]
        # A stream for each species: the birds of one seed are the same with and without ants.
        stream = zlib.crc32(agent_class.species.encode())
        self.rng = np.random.Generator(np.random.PCG64(model.seed).jumped(stream))
        self.key = int(np.random.SeedSequence([model.seed, stream]).generate_state(1, "u8")[0] >> 1)
        self.clock, self.reach = 0, 0.0  # ticks so far; the largest radius that was asked for
        self.others, self.layout, self.is_mortal = self, motion(self.ndims), False
        self.sampled: dict[str, int] = {}
        self.loose: set[str] = set()  # attributes of agents that are not columns
        self._runner: Runner | None = None
        self._defaults = np.zeros(N_FIXED)  # a new agent's rows
        self._defaults[X : X + self.ndims] = self.center
        self.state = np.empty((N_FIXED, 0))
        self.resize(n_agents)
        if not model.populations:
            self._add_fields(declared([type(model)], Field))
        self.add_kind(agent_class)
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
        if self.ndims == 3:  # a sphere's area is even along its axis
            rise = self.rng.uniform(-1, 1, (n, 1))
            velocity = np.c_[np.sqrt(1 - rise**2) * velocity, rise]
        return {"position": self.size * self.rng.random((n, self.ndims)), "velocity": velocity}

    def channels(self) -> NDArray[np.integer]:
        """Number the agents that follow the input. Each takes the column of its number, in turn."""
        return self.ids()[0].astype(int) - 1 if self.is_mortal else np.arange(self.n)

    def check_width(self, n_columns: int) -> None:
        """Refuse inputs with a number of columns that these agents cannot take."""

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
        span = self.prepare(inputs.shape[1], first, ticks, sample)
        return self.track(*self.runner.run(inputs, span))

    def prepare(self, n_columns: int, first: int, last: int, sample: int) -> Span:
        """Get ready for inputs with so many columns, and say which ticks to run."""
        for space in (self, self.others) if n_columns > 1 else ():
            space.state[CHANNEL, : space.n] = space.channels() % n_columns
        return first, last, sample

    @property
    def runner(self) -> Runner:
        self._runner = self._runner or Runner(self)
        return self._runner

    def schema(self) -> Schema:
        model, cells = self.model, [f.field.cell for f in self.fields.values()]
        fields = {k: (f.row, f.private, cells.index(f.field.cell)) for k, f in self.fields.items()}
        layout = self.layout, len(self.state), fields, frozenset(self.loose)
        space = self.edges, self.ndims, model.single_precision_sums
        return Schema(tuple(self.kinds), type(model), *layout, *space)

    @property
    def columns(self) -> dict[str, Slot]:
        """The layout of the agents' own columns, which leaves out position and velocity."""
        usual = motion(self.ndims)
        return {name: slot for name, slot in self.layout.items() if name not in usual}

    def mentions(self, names: set[str]) -> set[str]:
        """Give those of these attributes that the agents' rules mention."""
        return names & self._mentioned

    def _read_rule(self) -> None:
        self._mentioned = mentions_in(STAGES, (*self.kinds,), (type(self.model),)).names
        self.is_mortal |= bool(self.mentions({"spawn", "remove"}))

    def check_rule(self) -> None:
        """Look at the rule as it now is, and refuse one that would not do what its author means."""
        self._read_rule()
        require_sound_rule(self)

    def replan(self) -> None:
        """Call after a change to anything that a `Schema` is made from."""
        if self._runner:
            self._runner.replan()

    def separate_fields(self) -> None:
        """Give each agent its own copy of the shared fields, so that it senses no other."""
        for layers in self.fields.values():
            if not layers.private:
                layers.separate(self.state.shape[1])
        self.replan()

    def note_attribute(self, name: str) -> None:
        if name not in self.loose:
            own = [column for column in self.columns if column not in name]
            close = difflib.get_close_matches(name, own, n=1, cutoff=0.85)
            if close and not self.mentions({name}):
                raise AttributeError(
                    f"no rule reads {name!r}; did you mean the column {close[0]!r}?"
                )
            self.loose.add(name)
            self.replan()

    def present(self) -> Track:
        """The agents as they are now, as a track of one row."""
        return self.track(*self.state[list(self.sampled.values()), None, : self.n])

    def track(self, *samples: Array) -> Track:
        """Make a track of (T, agents) samples of the rows in `sampled`, or of the first few."""
        if self.ndims == 2:
            (x, y, vx, vy, *rest), z, vz = samples, None, None
        else:
            x, y, z, vx, vy, vz, *rest = samples
        headings = self.agent_class.headings
        is_usual = headings is SwarmAgent.headings and vx.flags.carray and vy.flags.carray
        heading = angles(vy, vx) if is_usual else headings(vx, vy)
        ids = rest.pop() if len(samples) == len(self.sampled) else None
        columns = dict(zip([*self.sampled][2 * self.ndims :], rest, strict=False)) if rest else {}
        return Track(x, y, vx, vy, heading, z, vz, self.arena, columns, ids)

    def rows(self, name: str) -> Array:
        """View a column as floats, a row for each agent. Fetch it anew after adding agents."""
        return self.state[self.layout[name].rows, : self.n].T

    def add_kind(self, kind: type[SwarmAgent]) -> None:
        if taken := [name for name in ("z", "vz") if self.ndims == 3 and hasattr(kind, name)]:
            raise ValueError(
                f"{kind.__name__} cannot define {taken[0]}: in three dimensions every agent has it"
            )
        self.kinds.append(kind)
        for name, column in _own_columns(kind).items():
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
        self._read_rule()
        if not self.sampled:
            axes = [prefix + axis for prefix in ("", "v") for axis in "xyz"[: self.ndims]]
            self.sampled = {name: self.layout[name].row for name in axes}
            self.sampled |= self._tracked() | {"": ID}  # no column can have that name
        self.replan()

    def _tracked(self) -> dict[str, int]:
        """A vector is tracked number by number, as "name[0]" and so on."""
        slots = self.columns
        return {
            name if slots[name].size is None else f"{name}[{k}]": row
            for name in self.model.tracked
            for k, row in enumerate(slots[name].span if name in slots else ())
        }

    def _add_fields(self, fields: dict[str, Field]) -> None:
        for name, field in fields.items():
            self.fields[name] = Layers(field, self, self._add_rows(np.zeros(2)))

    def _add_rows(self, defaults: Array) -> int:
        self._defaults = np.append(self._defaults, defaults)
        self.resize(self.state.shape[1] - 1)
        self.replan()
        return len(self._defaults) - defaults.size

    def resize(self, n_agents: int) -> None:
        require_memory(24 * len(self._defaults) * n_agents, "the columns of so many agents")
        old = self.state
        self._allocate(len(self._defaults), n_agents)
        self.state[:] = self._defaults[:, None]
        self.state[: len(old), : old.shape[1]] = old
        for layers in self.fields.values():
            if layers.private and len(layers.ground) < self.state.shape[1]:
                layers.separate(self.state.shape[1])
        self._link()

    def set_size(self, n: int) -> None:
        """Drop the last agents, or add some with default values, for a snapshot to fill."""
        model, n_now = self.model, self.n
        if n >= self.state.shape[1]:
            self.resize(n)
        self.state[:, n_now:n] = self._defaults[:, None]  # what a later release added starts so
        self.state[ID, n_now:n] = model.agent_id_counter + np.arange(n - n_now)
        self.state[INDEX, :n] = np.arange(n)
        model.agent_id_counter += max(n - n_now, 0)
        for layers in self.fields.values():
            for place in range(n, n_now):
                layers.move(place, place)  # which empties it
        self.note_births(n)

    def add_child(self, rows: Array, attributes: State) -> None:
        """Add an agent with these values: at once or, within a tick, when that ends."""
        self.follow_births()
        for layers in self.fields.values():
            rows[layers.row : layers.row + 2] = 0
        rows[DYING] = 0
        self.inheritances += [attributes] * bool(self.loose)
        if self.stepping:
            self.is_mortal = True
            rows[INDEX] += PLACES * self.runner.c.stage
            return self.runner.add_child(rows)
        self._make_room()
        rows[ID], rows[INDEX] = self.model.agent_id_counter, self.n
        self.state[:, self.n] = rows
        self.model.agent_id_counter += 1
        self.note_births(self.n + 1)
        return self.follow_births()

    def _make_room(self) -> None:
        """Get the next place ready for an agent."""
        require_within_limit(self.n + 1)
        if self.n + 1 == self.state.shape[1]:
            self.resize(self.n + self.n // 4 + 1)
        for layers in self.fields.values():
            layers.start(self.n)

    def _add_agent(self, agent: SwarmAgent) -> int:
        index, kind = self.n, type(agent)
        if kind not in self.kinds:
            self.add_kind(kind)
        if index >= self._n_placed or kind is not self.agent_class:
            self._make_room()
            self.state[:, index] = self._defaults
            for name, column in _own_columns(kind).items():
                self.state[self.layout[name].rows, index] = column.default
        self.state[ID, index], self.state[KIND, index] = agent.unique_id, self.kinds.index(kind)
        self.state[INDEX, index] = index
        for name in vars(agent).keys() - {"model", "unique_id"}:
            self.note_attribute(name)
        agent._mesa_index = index
        self.active_agents.append(agent)
        self.n += 1
        self._link()
        return index

    def __getstate__(self) -> State:
        return super().__getstate__() | {"_runner": None}


def _own_columns(kind: type[SwarmAgent]) -> dict[str, Column]:
    usual = motion(2)
    return {name: c for name, c in declared([kind], Column).items() if name not in usual}
