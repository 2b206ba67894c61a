"""The bird: the thesis's Eqs. 2.9 to 2.16, and 3.2."""

import math

from mesa_rc.swarms.agent import SwarmAgent, Vector
from mesa_rc.swarms.columns import Column

INPUT_GAIN = 2.0  # Eq. 3.2


class Bird(SwarmAgent):
    """A boid. One that `senses_input` is also pushed in the input's direction.

    Parameters
    ----------
    model : SwarmModel
        The model that it joins.
    senses_input : bool
        Whether it is one of the input birds.
    **values
        Other first values, as for `SwarmAgent`.

    Examples
    --------
    Override a force, and name the class in a subclass of `BoidsModel`:

    >>> class Loner(Bird):
    ...     def cohesion(self):
    ...         return 0.0, 0.0
    """

    senses_input = Column(False)
    push_x, push_y = Column(0.0), Column(0.0)

    def on_input(self) -> None:
        self.push_x, self.push_y = self.push()

    def step(self) -> None:
        """Eqs. 2.15 and 2.16: accelerate, up to the top speed."""
        ax, ay = self.acceleration()
        vx, vy, top = self.vx + ax, self.vy + ay, self.model.max_speed
        scale = top / max(math.sqrt(vx * vx + vy * vy), top)
        self.vx, self.vy = scale * vx, scale * vy

    def acceleration(self) -> Vector:
        """Eqs. 2.9 and 3.2: the sum of the forces."""
        (sx, sy), (lx, ly), (cx, cy) = self.separation(), self.alignment(), self.cohesion()
        return sx + lx + cx + self.push_x, sy + ly + cy + self.push_y

    def separation(self) -> Vector:
        """Eqs. 2.10 and 2.11: away from the middle of the birds that are too close."""
        near, k = self.neighbors(self.model.separation_radius), self.model.separation_factor
        return -k * near.mean("dx"), -k * near.mean("dy")

    def alignment(self) -> Vector:
        """Eq. 2.12: k Σ (vj - vi). At most, a bird takes on its neighbours' mean velocity."""
        near = self.neighbors(self.model.alignment_radius)
        k = min(self.model.alignment_factor * len(near), 1.0)
        return k * (near.mean("vx") - self.vx), k * (near.mean("vy") - self.vy)

    def cohesion(self) -> Vector:
        """Eqs. 2.13 and 2.14: towards the middle of the birds in sight."""
        near, k = self.neighbors(self.model.cohesion_radius), self.model.cohesion_factor
        return k * near.mean("dx"), k * near.mean("dy")

    def push(self) -> Vector:
        """Eq. 3.2: at the input's angle. It is found once for each input."""
        if not self.senses_input:
            return 0.0, 0.0
        return INPUT_GAIN * math.cos(self.input), INPUT_GAIN * math.sin(self.input)
