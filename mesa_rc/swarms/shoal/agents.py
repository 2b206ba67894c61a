"""The fish. Lengths are in units of the distance at which two fish touch, and times in ticks."""

import math

from mesa_rc.swarms.agent import SwarmAgent, Vector
from mesa_rc.swarms.columns import Column

TOUCHING = 1e-20  # a squared distance under this has no direction


class Fish(SwarmAgent):
    """A fish that keeps near its home, pushes off those it touches, and steers by the input.

    Examples
    --------
    >>> class Aloof(Fish):
    ...     def crowding(self):
    ...         return 0.0, 0.0
    """

    home_x, home_y, mass = Column(0.0), Column(0.0), Column(1.0)
    separation, homing, drag = Column(0.0), Column(0.0), Column(0.0)
    bearing, sensitivity = Column(0.0), Column(0.0)  # rad; rad for an input of 1
    blend = Column(0.0)  # it weighs the input's column k by cos(k blend)
    thrust_x, thrust_y = Column(0.0), Column(0.0)

    def on_input(self) -> None:
        """Turn the thrust away from the fish's own bearing, in proportion to the input."""
        row, stimulus = self.model.input_row, 0.0
        for k in range(len(row)):
            stimulus += math.cos(k * self.blend) * row[k]
        angle = self.bearing + self.sensitivity * stimulus / math.sqrt(len(row))
        self.thrust_x = self.model.thrust * math.cos(angle)
        self.thrust_y = self.model.thrust * math.sin(angle)

    def step(self) -> None:
        x, y = self.crowding()
        x += self.homing * (self.home_x - self.x) + self.thrust_x
        y += self.homing * (self.home_y - self.y) + self.thrust_y
        self.vx += x / self.mass - self.drag * self.vx
        self.vy += y / self.mass - self.drag * self.vy

    def crowding(self) -> Vector:
        """Each neighbour at a distance d under 1 pushes with a force of separation × (1 − d)."""
        x = y = 0.0
        for other in self.neighbors(1.0):
            weight = 1 / math.sqrt(other.squared_distance + TOUCHING) - 1
            x, y = x - weight * other.dx, y - weight * other.dy
        return self.separation * x, self.separation * y
