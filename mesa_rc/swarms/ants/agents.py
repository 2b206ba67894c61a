"""The ant: the thesis's Eqs. 2.17 to 2.21."""

import math

import numpy as np

from mesa_rc.checks import Array
from mesa_rc.swarms.agent import SwarmAgent, Vector
from mesa_rc.swarms.columns import Column
from mesa_rc.swarms.fields import Field, Layer

CELL, CAP, RESOLUTION = 5.0, 255.0, 2.0**-16  # of both pheromones
ARRIVAL_RADIUS = 24.0
# In the ant's own frame: where the front and side sensors sit, and Eq. 2.18 for a side.
FRONT, SIDE_AHEAD, SIDE_ACROSS = 20.0, 18.0, 8.0
TURN_AHEAD, TURN_ACROSS = 0.33, 0.67
# Half a turn centred on the KDE's channels, so that no heading near an input is torn apart.
FOLD_START = 0.5 - np.pi / 2


def unit(x: float, y: float) -> Vector:
    """Normalise a vector; a zero vector stays zero."""
    scale = 1 / math.sqrt(x * x + y * y + 1e-300)
    return x * scale, y * scale


class Ant(SwarmAgent):
    """A forager that explores towards the food, or is `carrying` some back to the nest.

    Parameters
    ----------
    model : SwarmModel
        The model that it joins.
    carrying : bool
    food_factor, nest_factor : float
        The weights of the pulls of the food and of the nest.
    **values
        Other first values, as for `SwarmAgent`.

    Examples
    --------
    Override an equation, and name the class in a subclass of `AntsModel`:

    >>> class Anosmic(Ant):
    ...     def follow(self, pheromone):
    ...         return 0.0, 0.0
    """

    carrying = Column(False)
    food_factor, nest_factor = Column(1.0), Column(1.0)
    food_x, food_y = Column(0.0), Column(0.0)
    #: The exploration pheromone, which only this ant smells.
    trail = Field(CELL, "exploration_evaporation", CAP, RESOLUTION)

    def on_input(self) -> None:
        """The food lies at the input's angle from the nest."""
        model = self.model
        self.food_x = model.width / 2 + model.food_distance * math.cos(self.input)
        self.food_y = model.height / 2 + model.food_distance * math.sin(self.input)

    def step(self) -> None:
        """Eqs. 2.19 and 2.21: walk along the sum of the pulls, and lay pheromone."""
        model = self.model
        x, y = self.pull()
        shared_x, shared_y = self.follow(model.pheromone)
        x, y = x + model.forage_factor * shared_x, y + model.forage_factor * shared_y
        if self.carrying:
            own_x, own_y = self.follow(self.trail)
            x, y = x + model.exploration_factor * own_x, y + model.exploration_factor * own_y
            model.pheromone.add(model.forage_deposit)
        else:
            self.trail.add(model.exploration_deposit)
        x, y = unit(x, y)
        self.vx, self.vy = model.walking_speed * x, model.walking_speed * y

    def advance(self) -> None:
        """An ant that has arrived turns round. At the nest, its own trail is spent."""
        x, y = self.way_to_goal()
        if x * x + y * y < ARRIVAL_RADIUS**2:
            if self.carrying:
                self.trail.clear()
            self.carrying = not self.carrying
            self.vx, self.vy = -self.vx, -self.vy

    def way_to_goal(self) -> Vector:
        if self.carrying:
            return self.model.width / 2 - self.x, self.model.height / 2 - self.y
        return self.food_x - self.x, self.food_y - self.y

    def pull(self) -> Vector:
        """Eqs. 2.17 and 2.20: towards the food or the nest."""
        x, y = self.way_to_goal()
        x, y = unit(x, y)
        factor = self.nest_factor if self.carrying else self.food_factor
        return factor * x, factor * y

    def follow(self, pheromone: Layer) -> Vector:
        """Eq. 2.18: towards the strongest of three sensors.

        The front wins a tie, and a tie between the sides is no reason to turn.
        """
        cos, sin = unit(self.vx + 1e-100, self.vy)  # at rest, an ant faces along x
        x, y = self.x + SIDE_AHEAD * cos, self.y + SIDE_AHEAD * sin
        front = pheromone.at(self.x + FRONT * cos, self.y + FRONT * sin)
        left = pheromone.at(x - SIDE_ACROSS * sin, y + SIDE_ACROSS * cos)
        right = pheromone.at(x + SIDE_ACROSS * sin, y - SIDE_ACROSS * cos)
        ahead, across = 1.0 if max(front, left, right) > 0 else 0.0, 0.0
        if (max(left, right) > front) & (left != right):
            ahead, across = TURN_AHEAD, TURN_ACROSS if left > right else -TURN_ACROSS
        return ahead * cos - across * sin, ahead * sin + across * cos

    @staticmethod
    def headings(vx: Array, vy: Array) -> Array:
        """Fig. 3.6: both ways along a line have the same heading."""
        angle = np.arctan2(vy, vx)
        return angle - np.pi * np.floor((angle - FOLD_START) / np.pi)
