"""Fields, such as pheromones: a value in each cell of a grid, which evaporates lazily.

Evaporation is at a constant rate, so no tick sweeps the grid. A layer stores *levels* above a
*ground* that rises by the evaporation at each tick, and a cell's value is whatever stands above the
ground. Raising the ground by the cap wipes a layer clean.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from mesa.discrete_space import PropertyLayer
from numpy.typing import ArrayLike, DTypeLike, NDArray

from mesa_rc.checks import Array, free_spent_models, require_memory
from mesa_rc.compiled import inlined, part
from mesa_rc.swarms.engine.edges import OPEN, TORUS, inside
from mesa_rc.swarms.engine.state import STEP, X, Y, whole_vectors

if TYPE_CHECKING:
    from mesa_rc.swarms.agent import SwarmAgent
    from mesa_rc.swarms.population import Population

#: What compiled code is told about a field. `levels` and `ground` are addresses. What an agent
#: adds waits in the state's row `row`, and its wish to clear the field in the row after that.
FIELD = np.dtype(
    [(name, np.int64) for name in ("levels", "ground", "n_layers", "private", "row", "nx", "ny")]
    + [(name, np.float64) for name in ("per_length", "cap", "resolution", "evaporation")],
    align=True,
)
FIELD_SIZE = FIELD.itemsize // 8


@dataclass(eq=False)
class Field:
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

    def __init__(self, field: Field, space: Population, row: int) -> None:
        if space.edges == OPEN:
            raise ValueError(f"the field {field.name} needs an arena with edges, not an open plane")
        self.field, self.space, self.row, self.private = field, space, row, False
        self.shape = tuple(math.ceil(side / field.cell) for side in space.size)
        self.levels, self.ground = self._new(1)

    def _new(self, n_layers: int) -> tuple[Array, Array]:
        what = f"the field {self.field.name}, at this width, height and n_agents,"
        require_memory(8 * n_layers * math.prod(self.shape), what)
        free_spent_models()
        return np.zeros((n_layers, *self.shape)), np.zeros(n_layers)

    def separate(self, n_layers: int) -> None:
        """Make room for so many agents' own layers. A shared layer is copied to each."""
        levels, ground = self._new(n_layers)
        kept = slice(len(self.ground) if self.private else None)
        if self.levels.any():  # untouched zeros take no memory
            levels[kept] = self.levels
        ground[kept] = self.ground
        self.levels, self.ground, self.private = levels, ground, True

    @property
    def n_layers(self) -> int:
        return self.space.n if self.private else 1

    def record(self) -> tuple[float, ...]:
        """Give the values of a `FIELD`."""
        field, rate = self.field, self.field.evaporation
        rate = getattr(self.space.model, rate) if isinstance(rate, str) else rate
        if not 0 <= rate < math.inf:
            raise ValueError(f"the evaporation of {field.name} must be from 0 up, not {rate}")
        addresses = self.levels.ctypes.data, self.ground.ctypes.data
        grid = self.n_layers, self.private, self.row, *self.shape, 1 / field.cell
        return *addresses, *grid, field.cap, field.resolution, rate


class Layer(PropertyLayer):
    """A field as its model or its agent shows it."""

    def __init__(self, layers: Layers, agent: SwarmAgent | None) -> None:
        self.name, self.dimensions = layers.field.name, layers.shape
        self._layers, self._agent = layers, agent

    @property
    def data(self) -> Array:
        """The present values by cell (x, y), which can be written. Fetch it anew after each step.

        With ``interact=False`` a model's field has a third axis: each agent senses its own copy.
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
        (nx, ny), (width, height), per_length = layers.shape, space.size, 1 / layers.field.cell
        cell = cell_of(float(x), float(y), nx, ny, per_length, space.edges, width, height)
        layer = (self._agent or self._stepping()).index if layers.private else 0
        return max(float(layers.levels[layer].flat[cell] - layers.ground[layer]), 0.0)

    def add(self, amount: float) -> None:
        """Add to the cell under the agent that is stepping, once all have stepped."""
        if not math.isfinite(amount):
            raise ValueError(f"the amount added to {self.name} must be finite, not {amount}")
        self._layers.space.state[self._layers.row, self._stepping().index] += amount

    def clear(self) -> None:
        """Set every cell to 0, once all have stepped."""
        self._layers.space.state[self._layers.row + 1, self._stepping().index] = 1

    def _stepping(self) -> SwarmAgent:
        if (agent := self._layers.space.stepping) is None:
            raise RuntimeError(f"only an agent's rule can do that; here, use {self.name}.data")
        return agent


@inlined
def cell_of(
    x: float, y: float, nx: int, ny: int, per_length: float, edges: int, width: float, height: float
) -> int:
    """Number the cell at a point; beyond a wall, the nearest. NaN gives a valid cell too."""
    if edges >= TORUS:
        x, y = inside(x, y, edges, width, height)
    i, j = x * per_length, y * per_length
    i, j = i if i > 0 else 0.0, j if j > 0 else 0.0
    i, j = i if i < nx - 1.0 else nx - 1.0, j if j < ny - 1.0 else ny - 1.0
    return int(np.floor(i) * ny + np.floor(j))


@part
def _rounded(amount: float, resolution: float) -> float:
    return np.floor(amount * (1 / resolution) + 0.5) * resolution


@part
def _deposit(
    c: np.record,
    f: np.record,
    state: Array,
    levels: Array,
    ground: Array,
    places: NDArray[np.uint32],
) -> None:
    """Add what the agents have left in the state to the flattened levels. `places` is scratch."""
    amounts, nx, ny, per_length, cap = state[f.row], f.nx, f.ny, f.per_length, f.cap
    edges, width, height, private = c.edges, c.width, c.height, np.uint64(f.private)
    x, y, size, resolution = state[X], state[Y], np.uint64(nx * ny), f.resolution
    for a in range(whole_vectors(c.n)):  # apart, so that it is vectorised
        places[a] = cell_of(x[a], y[a], nx, ny, per_length, edges, width, height)
    for a in range(whole_vectors(c.n) if resolution else 0):
        amounts[a] = _rounded(amounts[a], resolution)
    for a in range(np.uint64(c.n)):
        if amounts[a] != 0:
            floor, here = ground[a * private], a * private * size + places[a]
            levels[here] = min(max(levels[here], floor) + amounts[a], floor + cap)
            amounts[a] = 0.0


@part
def _clear(c: np.record, f: np.record, state: Array, levels: Array, ground: Array) -> None:
    wishes, n_wishes = state[f.row + 1], 0
    for a in range(c.n):
        n_wishes += wishes[a] != 0
    for a in range(c.n if n_wishes else 0):
        if wishes[a] != 0:
            layer, wishes[a] = a * f.private, 0.0
            if f.cap < 2**32 * f.resolution:  # the ground can then rise by the cap without a loss
                ground[layer] += f.cap
            else:
                for cell in range(f.nx * f.ny):
                    levels[layer * f.nx * f.ny + cell] = 0.0


@part
def update(
    c: np.record,
    f: np.record,
    stage: int,
    written: NDArray[np.bool_],
    state: Array,
    levels: Array,
    ground: Array,
    places: NDArray[np.uint32],
) -> None:
    """Bring a field up to date after a stage, which may have `written` some rows of the state."""
    if written[f.row]:
        _deposit(c, f, state, levels, ground, places)
    if written[f.row + 1]:
        _clear(c, f, state, levels, ground)
    rate = _rounded(f.evaporation, f.resolution) if f.resolution else f.evaporation
    for layer in range(len(ground) if stage == STEP else 0):
        ground[layer] += rate
