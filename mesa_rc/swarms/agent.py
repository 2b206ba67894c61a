"""The Mesa agent that every swarm's agents build on."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from random import Random
from typing import Any, ClassVar

import numpy as np
from mesa.experimental.continuous_space import ContinuousSpaceAgent
from numpy.typing import ArrayLike

from mesa_rc.checks import Array, unknown
from mesa_rc.engine.runtime.space import joins
from mesa_rc.engine.runtime.state import CHANNEL, DYING, STAGES, motion
from mesa_rc.swarms.columns import Column
from mesa_rc.swarms.neighbors import Before, Neighbor, Neighborhood

type Vector = tuple[float, float]

_MESAS_OWN = frozenset(("model", "unique_id", "pos", "space", "_mesa_index", "_removed"))
#: Agents have these only in three dimensions, so that a flat swarm may use the names as it likes.
_THIRD_AXIS = {"z": Column(0.0), "vz": Column(0.0)}
for _name, _column in _THIRD_AXIS.items():
    _column.name = _name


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
        """The angle of travel in the xy plane. Setting it keeps the speed, or gives one of 1."""
        return float(self.headings(self.vx, self.vy))

    @heading.setter
    def heading(self, angle: float) -> None:
        if isinstance(angle, (tuple, list, np.ndarray)):
            raise TypeError("heading is an angle; to set a vector, write self.velocity = ...")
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
    z, vz : float
        In three dimensions.
    position, velocity : ndarray of shape (2,) or (3,)
        Views on the same numbers.

    Examples
    --------
    >>> class Follower(SwarmAgent):
    ...     def step(self):
    ...         near = self.neighbors(5.0)
    ...         self.vx = (near.mean("vx") + math.cos(self.model.input)) / 2
    ...         self.vy = (near.mean("vy") + math.sin(self.model.input)) / 2
    """

    _built_in = True  # the engine has its own compiled form of what this class defines
    #: Names the agents in collected data. By default, the name of the first subclass.
    species: ClassVar[str]
    x, y, vx, vy = Column(0.0), Column(0.0), Column(0.0), Column(0.0)
    velocity = Column((0.0, 0.0))

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        cls.species = getattr(cls, "species", cls.__name__.lower())
        reserved = [
            *motion(2),
            *_MESAS_OWN,
            "index",
            "input",
            "random",
            "rng",
            "neighbors",
            "ahead",
        ]
        if taken := vars(cls).keys() & reserved:
            raise ValueError(f"{cls.__name__} cannot define {min(taken)}: every agent has it")
        for name in vars(cls).keys() & STAGES:
            setattr(cls, name, _only_in_a_tick(vars(cls)[name]))

    def __init__(self, model: Any, **values: object) -> None:
        super().__init__(model.population_for(type(self)), model)
        try:
            for name, value in values.items():
                if not (hasattr(type(self), name) or name in self.space.layout):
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
        return self._sight("neighbors").within(self, radius)

    def nearest(self, k: int) -> Neighborhood:
        """Find the k nearest other agents, nearest first, or all if there are fewer.

        A tie goes to the lower `unique_id`.
        """
        return self._sight("nearest").nearest(self, k)

    def ahead(self, radius: float) -> Neighbor | None:
        """Of the agents within a radius that are further along x, find the least far along."""
        if joins(self._own_space("ahead").edges):
            raise ValueError("ahead() needs an arena whose edges do not join")
        return self._sight("ahead").ahead(self, radius)

    def spawn(self, **values: object) -> None:
        """Add an agent of this class, with this agent's present values but for those given.

        Within a tick, the child joins when the tick ends, and first steps in the next.
        """
        index, space = self.index, self._own_space("spawn")
        rows, attributes = space.state[:, index].copy(), dict(vars(self))
        values = {k: v.copy() if isinstance(v, np.ndarray) else v for k, v in values.items()}
        try:
            for name, value in values.items():  # set on the parent for a moment, to be checked
                if not (name in space.layout or name in ("heading", *space.loose)):
                    raise unknown("column", name, ["heading", *space.layout])
                setattr(self, name, value)
            child = space.state[:, index].copy(), dict(vars(self))
        finally:
            space.state[:, index] = rows
            self.__dict__.update(attributes)
        space.add_child(*child)

    def remove(self) -> None:
        """Remove the agent. Within a tick, it leaves when the tick ends."""
        index, space = self.index, self._own_space("remove")
        if space.stepping:
            space.state[DYING, index], space.is_mortal = 1.0, True
        else:
            super().remove()

    @property
    def position(self) -> Array:
        index, space = self.index, self.space
        return space.layout["position"].read(space.state, index)

    @position.setter
    def position(self, value: ArrayLike) -> None:
        """Mesa wraps a point that is beyond an edge, and refuses one beyond a wall."""
        self.space.follow_births()
        ContinuousSpaceAgent.position.fset(self, value)

    @property
    def input(self) -> float:
        """The input column that this agent follows. With several, the agents take them in turn."""
        row, space = self.model.input_row, self._own_space("input")
        return float(row[min(int(space.state[CHANNEL, self.index]), len(row) - 1)])

    @property
    def random(self) -> Random:
        """Random numbers that follow from the model's seed."""
        space = self._own_space("random")
        return space.draws if space and space.stepping is self else self.model.random

    @property
    def index(self) -> int:
        """The agent's place in its population's arrays and tracks."""
        if self.space:
            self.space.follow_births()
        return self._mesa_index

    def _own_space(self, name: str) -> Any:
        if isinstance(self.space, Before):
            raise RuntimeError(f"a rule cannot use a neighbour's {name}, only its own")
        return self.space

    def _sight(self, name: str) -> Before:
        space = self._own_space(name)
        return space.before or Before(space)

    def __getattr__(self, name: str) -> Any:
        """A neighbour shows the columns of all the swarm's classes."""
        space = None if name in _MESAS_OWN else getattr(self, "space", None)
        if space and name in space.layout and (name in _THIRD_AXIS or isinstance(space, Before)):
            index = self.index
            return space.layout[name].read(space.state, index)
        return super().__getattribute__(name)  # which raises

    def __setattr__(self, name: str, value: object) -> None:
        """Note ordinary attributes, which a compiled rule could not see."""
        name = "position" if name == "pos" and value is not None else name  # Mesa would drop it
        if name in _MESAS_OWN:
            return super().__setattr__(name, value)
        if isinstance(space := getattr(self, "space", None), Before):
            raise AttributeError(
                f"a rule cannot set a neighbour's {name}, since all agents step at once; "
                "let each agent read its neighbours and change itself"
            )
        if name == "__class__":
            raise AttributeError("an agent cannot change its class; keep its role in a Column")
        if space and name in _THIRD_AXIS and space.ndims == 3:
            return _THIRD_AXIS[name].__set__(self, value)  # type: ignore[arg-type]
        is_loose = not hasattr(getattr(type(self), name, None), "__set__")
        if space and is_loose:
            if space.stepping is self and not hasattr(self, name):
                hint = unknown("attribute", name, [*space.layout, "heading"])
                raise AttributeError(f"{hint}. To add one, give the class {name} = Column(0.0)")
            space.note_attribute(name)
        return super().__setattr__(name, value)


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
