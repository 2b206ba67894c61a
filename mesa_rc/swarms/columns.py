"""Columns: the attributes of agents that live in their population's state."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mesa_rc.checks import LARGEST_VALUE
from mesa_rc.engine.runtime.state import Stored

LARGEST_EXACT = 2**53  # whole number


class Column(Stored):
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

    def __get__(self, agent: Any, owner: type) -> Any:
        if agent is None:
            return self
        index, space = agent.index, agent.space
        return space.layout[self.name].read(space.state, index)

    def __set__(self, agent: Any, value: ArrayLike) -> None:
        numbers = np.asarray(value, float)
        if not (np.abs(numbers) <= LARGEST_VALUE).all():
            raise ValueError(f"{self.name} must be finite, not {value!r}")
        if numbers.ndim > self.default.ndim:
            holds = "a flat list of numbers" if self.default.ndim else "one number"
            raise ValueError(f"{self.name} holds {holds}, not {value!r}")
        if self.type is not float and self.type(numbers) != numbers:
            raise ValueError(
                f"{self.name} was declared as Column({self.default}), so it cannot hold {value!r}; "
                f"for real numbers, declare it as Column({float(self.default)})"
            )
        if self.type is int and abs(value) > LARGEST_EXACT:  # type: ignore[arg-type]
            raise ValueError(f"{self.name} holds whole numbers up to 2**53, not {value!r}")
        index, space = agent.index, agent.space
        space.state[space.layout[self.name].rows, index] = numbers


def declared[T](classes: Iterable[type], kind: type[T]) -> dict[str, T]:
    """Find the attributes of one kind that any of the classes have or inherit."""
    found: dict[str, Any] = {}
    for owner in classes:
        own = {name: value for base in owner.__mro__[::-1] for name, value in vars(base).items()}
        found |= {name: value for name, value in own.items() if isinstance(value, kind)}
    return found
