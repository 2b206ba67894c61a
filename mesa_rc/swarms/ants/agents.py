"""The ant."""

import numpy as np

from mesa_rc.checks import Array
from mesa_rc.swarms.agent import Column, SwarmAgent

# Half a turn centred on the KDE's channels, so that no heading near an input is torn apart.
FOLD_START = 0.5 - np.pi / 2


class Ant(SwarmAgent):
    """A forager that explores towards the food, or is `carrying` some back to the nest."""

    species = "ant"
    carrying = Column(False)
    food_factor = Column(1.0)
    nest_factor = Column(1.0)

    @staticmethod
    def headings(vx: Array, vy: Array) -> Array:
        """Fig. 3.6: both ways along a line have the same heading."""
        angle = np.arctan2(vy, vx)
        return angle - np.pi * np.floor((angle - FOLD_START) / np.pi)

    @property
    def trail(self) -> Array:
        """A copy of this ant's private exploration pheromone, by cell (x, y)."""
        levels, ground = (self.space.rows(name)[self._mesa_index] for name in ("trail", "ground"))
        return np.maximum(levels - ground, 0)
