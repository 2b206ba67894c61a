"""The thesis's boids with one force changed: a bird in a crowd turns away from its middle.

mesa-rc bench models/shy_birds.py
"""

import mesa_rc
from mesa_rc import parameter


class Shy(mesa_rc.Bird):
    def cohesion(self):
        x, y = super().cohesion()
        crowded = len(self.neighbors(self.model.separation_radius)) > self.model.crowd
        return (-x, -y) if crowded else (x, y)


class ShyFlock(mesa_rc.BoidsModel):
    Agent = Shy
    crowd = parameter(5, "More close neighbours than this make a crowd.", 0, 1000, (0, 20))
