"""Mesa's own BoidFlockers, unmodified, as a reservoir: mesa-rc bench models/flockers.py"""

import numpy as np
from mesa.examples.basic.boid_flockers.model import BoidFlockers, BoidsScenario

from mesa_rc import MesaReservoir


class Flockers(MesaReservoir):
    Model, Scenario = BoidFlockers, BoidsScenario
    # A few boids in a small sky, where each sees all the others.
    population_size, width, height, vision = 8, 20, 20, 15
    cohere, separate, match = 0.0, 0.015, 1.5
    n_leaders = 3

    def apply(self, model, u):
        for boid in model.agents.select(at_most=self.n_leaders):
            boid.direction = np.array([np.cos(u), np.sin(u)])

    def headings(self, model):
        return [np.arctan2(boid.direction[1], boid.direction[0]) for boid in model.agents]
