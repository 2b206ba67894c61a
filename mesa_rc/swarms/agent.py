"""Mesa agents whose attributes live in their population's arrays."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from mesa.experimental.continuous_space import ContinuousSpaceAgent
from numpy.typing import ArrayLike

from mesa_rc.checks import Array, unknown

if TYPE_CHECKING:
    from mesa_rc.swarms.model import SwarmModel
    from mesa_rc.swarms.population import Population


class Column:
    """An attribute that is the agent's row of an array. The default sets its type and shape."""

    def __init__(self, default: ArrayLike) -> None:
        self.default = np.asarray(default)

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, agent: SwarmAgent | None, owner: type) -> Any:
        if agent is None:
            return self
        value = agent.space.rows(self.name)[agent._mesa_index]
        return value if value.ndim else value.item()

    def __set__(self, agent: SwarmAgent, value: ArrayLike) -> None:
        if not np.isfinite(value).all():
            raise ValueError(f"{self.name} must be finite, not {value!r}")
        agent.space.rows(self.name)[agent._mesa_index] = value


class SwarmAgent(ContinuousSpaceAgent):
    """An agent that its population's compiled rule moves.

    `Bird(model, position=(10, 20), velocity=(1, 0))` adds one to a running model. It starts
    at the centre, with each column's default, unless told otherwise.
    """

    species: ClassVar[str]
    velocity = Column((0.0, 0.0))

    def __init__(self, model: SwarmModel, space: Population | None = None, **values: Any) -> None:
        super().__init__(model.populations[self.species] if space is None else space, model)
        try:
            for name, value in values.items():
                if not hasattr(type(self), name):
                    raise unknown("attribute", name, ["position", "heading", *self.space.columns])
                setattr(self, name, value)
        except (TypeError, ValueError):
            self.remove()
            raise

    @staticmethod
    def headings(vx: Array, vy: Array) -> Array:
        """Turn velocities into the angles that an observer reports; at rest the angle is 0."""
        return np.arctan2(vy, vx)

    @property
    def heading(self) -> float:
        """The direction of travel in radians. Setting it keeps the speed, or gives a speed of 1."""
        return float(self.headings(*self.velocity))

    @heading.setter
    def heading(self, angle: float) -> None:
        speed = math.hypot(*self.velocity) or 1.0
        self.velocity = speed * math.cos(angle), speed * math.sin(angle)
