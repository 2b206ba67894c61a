"""Fields, such as pheromones: declaring one, its storage, and how Python sees it.

`engine/runtime/fields.py` says what a tick does to it.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from mesa.discrete_space import PropertyLayer
from numpy.typing import ArrayLike, DTypeLike

from mesa_rc.checks import Array, free_spent_models, require_memory
from mesa_rc.engine.runtime.fields import cell_at
from mesa_rc.engine.runtime.space import OPEN
from mesa_rc.engine.runtime.state import Stored

_MOST_CELLS = 2**31  # of a layer
_MOST_SWEPT = 2**28  # of all the layers of a field that each tick must sweep


@dataclass(eq=False)
class Field(Stored):
    """Declare a grid of values that agents can read and add to, such as a pheromone.

    On a model's class it is shared by all agents. On an agent's class, each has its own.
    A rule calls ``at(x, y)``, ``add(amount)`` and ``clear()``; other code uses ``data``.

    Parameters
    ----------
    cell : float
        The side of a cell.
    evaporation : float or str
        What each cell loses in a tick, down to 0; or the name of the parameter that holds it.
    cap : float
        The most that a cell can hold.
    resolution : float
        If it is a power of 2, amounts are rounded to its multiples, so that all sums are exact.
    diffusion : float or str
        The share of each cell that goes to the eight around it in a tick; or a parameter's name.
    decay : float or str
        The share that each cell loses in a tick; or a parameter's name.

    Examples
    --------
    >>> import mesa_rc
    >>> class Snail(mesa_rc.SwarmAgent):
    ...     def step(self):
    ...         self.model.slime.add(1.0)
    >>> class Garden(mesa_rc.SwarmModel):
    ...     Agent, n_agents = Snail, 1
    ...     slime = Field(cell=5.0, evaporation=0.25)
    >>> garden = Garden(compiled=False)
    >>> garden.step()
    >>> float(garden.slime.data.sum())
    0.75
    """

    cell: float = 1.0
    evaporation: float | str = 0.0
    cap: float = math.inf
    resolution: float = 0.0
    diffusion: float | str = 0.0
    decay: float | str = 0.0

    def __post_init__(self) -> None:
        if not (0 < self.cell < math.inf and self.cap > 0 and 0 <= self.resolution < math.inf):
            raise ValueError("a Field needs a cell and a cap above 0, and a resolution from 0 up")

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, holder: Any, owner: type) -> Any:
        if holder is None:
            return self
        if hasattr(holder, "populations"):
            return Layer(next(iter(holder.populations.values())).fields[self.name], None)
        return Layer(holder.space.fields[self.name], holder)

    def __set__(self, holder: object, value: object) -> None:
        raise AttributeError(f"{self.name} is a Field: set {self.name}.data, or call its add()")


class Layers:
    """The storage of a field: one layer or, if it is private, a layer for each agent."""

    def __init__(self, field: Field, space: Any, row: int) -> None:
        if space.edges == OPEN:
            raise ValueError(f"the field {field.name} needs an arena with edges, not an open plane")
        if space.ndims != 2:
            raise ValueError(f"the field {field.name} is a flat grid, so it needs dimensions = 2")
        self.field, self.space, self.row, self.private = field, space, row, False
        self.shape = tuple(math.ceil(side / field.cell) for side in space.size)
        # An odd number of cache lines, or the same cell of all layers would compete for one set.
        self._layer_size = math.prod(self.shape) + 7 & -8 | 8
        #: The levels by layer and cell, and the ground of each layer.
        self.flat, self.ground = self._new(1)
        if math.prod(self.shape) >= _MOST_CELLS:
            raise ValueError(f"the field {field.name} would have over 2**31 cells; raise its cell")
        self._bordered = np.empty(np.add(self.shape, 2) if field.diffusion or field.decay else 0)

    def _new(self, n_layers: int) -> tuple[Array, Array]:
        what = f"the field {self.field.name}, at this width, height and n_agents,"
        if (self.field.diffusion or self.field.decay) and n_layers * self._layer_size > _MOST_SWEPT:
            raise ValueError(
                f"{what} would pass the limit of {_MOST_SWEPT:,} cells that diffuse or decay, "
                "counting each agent's own copy"
            )
        require_memory(8 * n_layers * self._layer_size, what)
        free_spent_models()
        return np.zeros((n_layers, self._layer_size)), np.zeros(n_layers)

    @property
    def levels(self) -> Array:
        """A view by layer, x and y."""
        return self.flat[:, : math.prod(self.shape)].reshape(-1, *self.shape)

    def separate(self, n_layers: int) -> None:
        """Make room for so many agents' own layers. A shared layer is copied to each."""
        levels, ground = self._new(n_layers)
        kept = slice(len(self.ground) if self.private else None)
        if self.levels.any():  # untouched zeros take no memory
            levels[kept] = self.flat
        ground[kept] = self.ground
        self.flat, self.ground, self.private = levels, ground, True

    @property
    def n_layers(self) -> int:
        return self.space.n if self.private else 1

    def start(self, place: int) -> None:
        """A newcomer's layer is empty or, among undriven neighbours, the twin's shared one."""
        shared = self.space.others.fields.get(self.field.name, self)
        if self.private and not shared.private:
            self.levels[place], self.ground[place] = shared.levels[0], shared.ground[0]

    def move(self, source: int, place: int) -> None:
        """Let an agent's layer follow it to a new place."""
        for array in (self.levels, self.ground) if self.private else ():
            array[place], array[source] = array[source], 0

    def record(self, partner: int, number: int) -> tuple[float, ...]:
        """Give the values of a `FIELD`."""
        field, arrays = self.field, (self.flat, self.ground, self._bordered)
        *own, bordered = (array.__array_interface__["data"][0] for array in arrays)
        rates = (
            self._rate("evaporation", math.inf),
            self._rate("diffusion", 1),
            self._rate("decay", 1),
        )
        layout = self.private, *self.shape, self._layer_size
        grid = 1 / field.cell, field.cap, field.resolution, 1 / (field.resolution or 1)
        return *own, *layout, partner, number, self.row, bordered, *grid, *rates

    def _rate(self, name: str, most: float) -> float:
        rate = getattr(self.field, name)
        rate = getattr(self.space.model, rate) if isinstance(rate, str) else rate
        if not (0 <= rate <= most and rate < math.inf):
            valid = "up" if most == math.inf else f"to {most}"
            raise ValueError(f"the {name} of {self.field.name} must be from 0 {valid}, not {rate}")
        return float(rate)


class Layer(PropertyLayer):
    """A field as its model or its agent shows it."""

    def __init__(self, layers: Layers, agent: Any) -> None:
        self.name, self.dimensions = layers.field.name, layers.shape
        self._layers, self._agent = layers, agent

    @property
    def data(self) -> Array:
        """The present values by cell (x, y), which can be written. Fetch it anew after each step.

        Under a control a model's field has a third axis, since each agent senses its own copy.
        """
        layers, agent = self._layers, self._agent
        own = slice(agent.index, agent.index + 1) if agent else slice(layers.n_layers)
        levels, ground = layers.levels[own], layers.ground[own]
        np.maximum(levels - ground[:, None, None], 0, out=levels)
        ground[:] = 0
        return np.moveaxis(levels, 0, -1) if layers.private and not agent else levels[0]

    @data.setter
    def data(self, value: ArrayLike) -> None:
        self.data.T[...] = np.transpose(value)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        return np.array(self.data, dtype)

    def at(self, x: float, y: float) -> float:
        """Read the cell at a point, as it was when the tick began."""
        layers, space = self._layers, self._layers.space
        if not math.isfinite(abs(x) + abs(y)):
            raise ValueError(f"{self.name} cannot be read at ({x}, {y}): a point must be finite")
        cell = int(
            cell_at(space.geometry, float(x), float(y), 1 / layers.field.cell, *layers.shape)
        )
        layer = (self._agent or self._stepping()).index if layers.private else 0
        return max(float(layers.flat[layer, cell] - layers.ground[layer]), 0.0)

    def add(self, amount: float) -> None:
        """Add to the cell under the agent that is stepping, once all have stepped."""
        if not math.isfinite(amount):
            raise ValueError(f"the amount added to {self.name} must be finite, not {amount}")
        self._layers.space.state[self._layers.row, self._stepping().index] += amount

    def clear(self) -> None:
        """Set every cell to 0, once all have stepped."""
        self._layers.space.state[self._layers.row + 1, self._stepping().index] = 1

    def _stepping(self) -> Any:
        if (agent := self._layers.space.stepping) is None:
            raise RuntimeError(f"only an agent's rule can do that; here, use {self.name}.data")
        return agent
