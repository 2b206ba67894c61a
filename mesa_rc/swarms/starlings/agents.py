"""The starling. Lengths are in units of the distance at which two touch, and times in ticks."""

import math

from mesa_rc.swarms.agent import SwarmAgent, Vector
from mesa_rc.swarms.columns import Column

SIGHT = 1000.0  # within this distance a bird sees where the flock is
TOUCHING = 1e-9  # keeps a distance from being 0
#: What a bird's own motion counts for in the mean of its neighbours', so that a lone bird has one.
#: More would give birds with few neighbours a frequency, and so a memory, of their own.
OWN_WEIGHT = 0.001
#: The most that course (rad) and pace change in a tick. Only a far too strong input reaches it.
AGILITY = 0.5


class Starling(SwarmAgent):
    """A bird that matches its neighbours' course and speed with inertia (Attanasi et al. 2014).

    Inertia makes it overshoot, so that a change travels through the flock as a wave.

    Parameters
    ----------
    model : SwarmModel
        The model that it joins.
    **values
        Other first values, as for `SwarmAgent`.

    Examples
    --------
    >>> class Unmoved(Starling):
    ...     def stimulus(self):
    ...         return 0.0
    """

    course, spin = Column(0.0), Column(0.0)  # its direction of flight (rad), and the change a tick
    pace, surge = Column(0.0), Column(0.0)  # its share above cruising speed, and the change a tick
    sensitivity = Column(0.0)  # 1 or -1 if it senses the input

    def stimulus(self) -> float:
        """What this bird senses of the input."""
        return self.sensitivity * self.input

    def on_input(self) -> None:
        """Each input startles the bird once, into a turn and a change of speed."""
        startle = self.model.input_gain * self.stimulus()
        self.spin, self.surge = self.spin + startle, self.surge + startle

    def step(self) -> None:
        model = self.model
        total, turn, hurry, push_x, push_y = OWN_WEIGHT, 0.0, 0.0, 0.0, 0.0
        for other in self.neighbors(model.radius):
            weight = 1 - other.distance / model.radius
            total += weight
            turn += weight * math.sin(other.course - self.course)
            hurry += weight * (other.pace - self.pace)
            overlap = max(1 / (other.distance + TOUCHING) - 1, 0.0)
            push_x, push_y = push_x - overlap * other.dx, push_y - overlap * other.dy

        torque = model.alignment * turn / total - model.compass * math.sin(self.course)
        force = model.speed_matching * hurry / total - model.cruising * self.pace
        self.spin, self.surge = self.damped(self.spin + torque), self.damped(self.surge + force)
        self.course, self.pace = self.course + self.spin, self.pace + self.surge

        speed, (pull_x, pull_y) = model.speed * (1 + self.pace), self.cohesion()
        self.vx = speed * math.cos(self.course) + model.separation * push_x + pull_x
        self.vy = speed * math.sin(self.course) + model.separation * push_y + pull_y

    def damped(self, rate: float) -> float:
        return min(max((1 - self.model.drag) * rate, -AGILITY), AGILITY)

    def cohesion(self) -> Vector:
        """The drift to the flock's centre. Shared among the birds, it packs any number alike."""
        model, flock = self.model, self.neighbors(SIGHT)
        rate = model.cohesion / max(len(flock), 1)
        x, y = flock.mean("dx") / model.elongation, flock.mean("dy") * model.elongation
        return rate * x, rate * y
