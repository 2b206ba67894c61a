"""A population's state: a matrix with a row for each attribute and a column for each agent."""

from typing import Any, NamedTuple

import numpy as np

from mesa_rc.checks import Array
from mesa_rc.compiled import formula

#: The rows that every state has; in two dimensions, Z and VZ stay 0. KIND numbers the agent's
#: class, CHANNEL is the input column that it follows, and INDEX is its place in the state. RANK
#: counts the agents ahead of it, and DYING is 1 once it has asked to be removed.
X, Y, Z, VX, VY, VZ, ID, KIND, CHANNEL, INDEX, RANK, DYING, N_FIXED = range(13)

#: The methods that the engine calls on each agent. Agents move between the last two.
STAGES = ("on_input", "step", "advance")
ON_INPUT, STEP, ADVANCE = range(3)

MOST_AGENTS = 1_000_000
PLACES = 2**20  # above any place in the state, so that a number can hold a place in its low bits
PADDING = 16  # rows are padded to a multiple of this, so that whole vectors can be read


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


class Stored:
    """The base of the class attributes whose values the engine holds: columns and fields."""


def motion(dimensions: int) -> dict[str, Slot]:
    """The attributes that every agent has in a space of so many dimensions."""
    layout = {"position": Slot(X, dimensions), "velocity": Slot(VX, dimensions)}
    for k, axis in enumerate("xyz"[:dimensions]):
        layout |= {axis: Slot(X + k), f"v{axis}": Slot(VX + k)}
    return layout | {"pos": layout["position"]}


@formula
def padded(n: int) -> int:
    """Round up, so that a vectorised loop needs no slow remainder."""
    return (n + PADDING - 1) // PADDING * PADDING


def new_matrix(n_rows: int, n_agents: int) -> Array:
    """Make zeros, with room for more than so many agents, in rows that are aligned in memory."""
    stride = padded(n_agents + 1)
    buffer = np.zeros(n_rows * stride + 2 * PADDING)  # a vector may be read from any place
    start = -buffer.ctypes.data // 8 % PADDING
    return buffer[start : start + n_rows * stride].reshape(n_rows, stride)
