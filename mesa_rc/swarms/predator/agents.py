"""The prey: the thesis's section 2.3.2, after Lymburn et al. (2021)."""

import math

from mesa_rc.swarms.agent import SwarmAgent, Vector

MAX_ACCELERATION, SOFTNESS = 200.0, 0.1
TOUCHING = 1e-20  # a squared distance under this has no direction


class Prey(SwarmAgent):
    """A boid that keeps its distance, aligns, makes for home and flees from the predator.

    Parameters
    ----------
    model : SwarmModel
        The model that it joins.
    **values
        Other first values, as for `SwarmAgent`.

    Examples
    --------
    >>> class Homeless(Prey):
    ...     def homing(self):
    ...         return 0.0, 0.0
    """

    def step(self) -> None:
        """Accelerate by 200 tanh(0.1 F) in each component."""
        (x, y), scale = self.force(), self.model.time_step * MAX_ACCELERATION
        self.vx += scale * math.tanh(SOFTNESS * x)
        self.vy += scale * math.tanh(SOFTNESS * y)

    def force(self) -> Vector:
        a, b, c = self.separation(), self.alignment(), self.homing()
        d, e = self.friction(), self.flight()
        return a[0] + b[0] + c[0] + d[0] + e[0], a[1] + b[1] + c[1] + d[1] + e[1]

    def separation(self) -> Vector:
        """Σ (xi - xj) / d²."""
        x = y = 0.0
        for other in self.neighbors(self.model.separation_radius):
            weight = 1 / (other.squared_distance + TOUCHING)
            x, y = x - weight * other.dx, y - weight * other.dy
        return self.model.separation_factor * x, self.model.separation_factor * y

    def alignment(self) -> Vector:
        """Σ (vj - vi)."""
        near, k = self.neighbors(self.model.alignment_radius), self.model.alignment_factor
        return k * (near.sum("vx") - len(near) * self.vx), k * (
            near.sum("vy") - len(near) * self.vy
        )

    def homing(self) -> Vector:
        """-x."""
        return -self.model.homing_factor * self.x, -self.model.homing_factor * self.y

    def friction(self) -> Vector:
        """`-(|v| - s) v / |v|`, for the cruise speed s."""
        speed = math.sqrt(self.vx * self.vx + self.vy * self.vy + TOUCHING)
        drag = self.model.friction * (1 - self.model.cruise_speed / speed)
        return -drag * self.vx, -drag * self.vy

    def flight(self) -> Vector:
        """(x - xp) / d², from each predator in range."""
        model, x, y = self.model, 0.0, 0.0
        for k in range(model.n_predators()):
            predator_x, predator_y = model.predator(k)
            dx, dy = self.x - predator_x, self.y - predator_y
            squared = dx * dx + dy * dy
            strength = model.predator_factor if squared < model.predator_radius**2 else 0.0
            weight = strength / (squared + TOUCHING)
            x, y = x + weight * dx, y + weight * dy
        return x, y
