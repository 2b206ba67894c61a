"""The bird."""

from mesa_rc.swarms.agent import Column, SwarmAgent


class Bird(SwarmAgent):
    """A boid. One that `senses_input` is also pushed in the input's direction (Eq. 3.2)."""

    species = "bird"
    senses_input = Column(False)
