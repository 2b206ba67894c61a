"""A population's state: a matrix with a row for each attribute and a column for each agent."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from mesa_rc.checks import LARGEST_VALUE, Array
from mesa_rc.compiled import inlined

if TYPE_CHECKING:
    from mesa_rc.swarms.agent import SwarmAgent

#: The rows that every state has. KIND numbers the agent's class, and CHANNEL is the input column
#: that it follows. INDEX counts the agents. ORDER lists them from front to back, and RANK is each
#: one's place in that list.
X, Y, VX, VY, ID, KIND, CHANNEL, INDEX, ORDER, RANK, N_FIXED = range(11)
SIGN = Y + 1  # in single precision, the last of the extra rows
LANES = 16  # single-precision numbers in a vector; rows are padded to a whole number of vectors

#: The methods that the engine calls on each agent. Agents move between the last two.
STAGES = ("on_input", "step", "advance")
ON_INPUT, STEP, ADVANCE = range(3)

#: What compiled code is told: whole numbers and addresses, then real numbers.
_WHOLE = (
    *("state", "after", "own_address", "n", "stride", "edges", "interact", "key"),
    *("clock", "tick", "input", "n_columns"),
    *("nx", "ny", "outside"),  # the grid of cells; whether any agent is beyond an edge
    *("seen", "count", "wraps"),  # the matrix of candidates; whether ways may cross an edge
    *("singles", "singles_wrap"),  # the same in single precision, or 0: see `copy_as_singles`
    *("first", "last", "shift"),  # the candidates that step; from there to their place in `after`
    *("place", "index", "draws"),  # the stepping agent in `seen` and in the state
)
_REAL = (
    *("width", "height", "per_width", "per_height", "time_step"),
    *("reach", "asked"),  # the radius that the cells allow for, and any larger one that was met
    "origin_y",  # of the offsets in `singles`
)
CONTEXT = np.dtype([(name, "i8") for name in _WHOLE] + [(name, "f8") for name in _REAL], align=True)
CONTEXT_SIZE = CONTEXT.itemsize // 8


class Column:
    """Declare an attribute of which each agent has its own value, and which a rule can change.

    Parameters
    ----------
    default : bool, int, float or sequence of floats
        Each agent's first value. It also sets the type, so write ``0.0`` for a real number.

    Examples
    --------
    >>> import mesa_rc
    >>> class Fish(mesa_rc.SwarmAgent):
    ...     hunger = Column(0.0)
    ...     recent_inputs = Column([0.0, 0.0, 0.0])
    """

    def __init__(self, default: ArrayLike) -> None:
        self.default = np.asarray(default)
        if self.default.dtype.kind not in "biuf" or self.default.ndim > 1:
            raise ValueError(f"a Column holds a number or a flat list of them, not {default!r}")
        self.type = float if self.default.ndim else type(self.default.item())

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, agent: "SwarmAgent | None", owner: type) -> Any:
        if agent is None:
            return self
        space = agent.space
        return space.layout[self.name].read(space.state, agent.index)

    def __set__(self, agent: "SwarmAgent", value: ArrayLike) -> None:
        numbers = np.asarray(value, float)
        if not (np.abs(numbers) <= LARGEST_VALUE).all():
            raise ValueError(f"{self.name} must be finite, not {value!r}")
        if self.type is not float and self.type(numbers) != numbers:
            raise ValueError(
                f"{self.name} was declared as Column({self.default}), so it cannot hold {value!r}; "
                f"for real numbers, declare it as Column({float(self.default)})"
            )
        agent.space.state[agent.space.layout[self.name].rows, agent.index] = numbers


class Slot(NamedTuple):
    """Where a column is in the state. A single number has no `size`."""

    row: int
    size: int | None = None
    type: type = float

    @property
    def rows(self) -> int | slice:
        return self.row if self.size is None else slice(self.row, self.row + self.size)

    @property
    def span(self) -> range:
        return range(self.row, self.row + (1 if self.size is None else self.size))

    def read(self, state: Array, index: int) -> Any:
        """Give an agent's number, or a view on its vector."""
        value = state[self.rows, index]
        return self.type(value) if self.size is None else value


MOTION = {"x": Slot(X), "y": Slot(Y), "vx": Slot(VX), "vy": Slot(VY)}
MOTION |= {"position": Slot(X, 2), "pos": Slot(X, 2), "velocity": Slot(VX, 2)}


def declared[T](classes: Iterable[type], kind: type[T]) -> dict[str, T]:
    """Find the attributes of one kind that any of the classes have or inherit."""
    found: dict[str, Any] = {}
    for owner in classes:
        own = {name: value for base in owner.__mro__[::-1] for name, value in vars(base).items()}
        found |= {name: value for name, value in own.items() if isinstance(value, kind)}
    return found


@inlined
def whole_vectors(n: int) -> int:
    """Round up, so that a vectorised loop needs no slow remainder."""
    return (n + LANES - 1) // LANES * LANES


def new_matrix(n_rows: int, n_agents: int) -> Array:
    """Make zeros, with room for the agents in whole vectors that are aligned in memory."""
    stride = (n_agents // LANES + 1) * LANES
    buffer = np.zeros(n_rows * stride + 2 * LANES)  # a vector may be read from any place
    start = -buffer.ctypes.data // 8 % LANES
    return buffer[start : start + n_rows * stride].reshape(n_rows, stride)
