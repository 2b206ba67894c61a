"""The goose. Its unit of length, a *place*, is the ground that a leader gains in one tick."""

import math

from mesa_rc.swarms.agent import SwarmAgent, Vector


class Goose(SwarmAgent):
    """A bird that makes for the next one ahead or, if it sees none, steers by the input.

    All geese are alike, and a position and a velocity are all that one has.

    Parameters
    ----------
    model : SwarmModel
        The model that it joins.
    **values
        Other first values, as for `SwarmAgent`.

    Examples
    --------
    >>> class Steady(Goose):
    ...     def lead(self):
    ...         return 1.0, 0.0
    """

    def step(self) -> None:
        other = self.ahead(self.model.vision)
        self.vx, self.vy = self.lead() if other is None else self.follow(other.dx, other.dy)

    def lead(self) -> Vector:
        """Keep pace along x, and veer by the input as far as the top speed allows.

        The input's columns take turns, a tick each.
        """
        model = self.model
        u = model.input_row[model.tick % len(model.input_row)]
        limit = math.sqrt(model.max_speed**2 - 1)
        return 1.0, min(max(model.input_gain * u, -limit), limit)

    def follow(self, dx: float, dy: float) -> Vector:
        """Make for the point where the goose ahead now is."""
        vx, vy, top = dx, self.model.steering * dy, self.model.max_speed
        if vx * vx + vy * vy > top * top:
            scale = top / math.sqrt(vx * vx + vy * vy)
            return scale * vx, scale * vy
        return vx, vy
