"""The prey."""

from mesa_rc.swarms.agent import SwarmAgent


class Prey(SwarmAgent):
    """A boid that keeps its distance, aligns, makes for home and flees from the predator."""

    species = "prey"
