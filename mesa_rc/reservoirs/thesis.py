"""The three swarm reservoirs of the thesis."""

import numpy as np

from mesa_rc.checks import Array
from mesa_rc.observation.kde import kde
from mesa_rc.parameters import parameter
from mesa_rc.reservoirs.swarm import Observing, SwarmReservoir
from mesa_rc.swarms.ants.model import AntsModel, AntsParameters
from mesa_rc.swarms.boids.model import BoidsModel, BoidsParameters
from mesa_rc.swarms.combined.model import CombinedModel, CombinedParameters
from mesa_rc.swarms.track import Tracks


class Boids(SwarmReservoir):
    """A flock in which some birds are pushed in the direction of the input."""

    Model = BoidsModel
    name = Model.name

    class Parameters(Observing, BoidsParameters):
        pass


class Ants(SwarmReservoir):
    """A colony whose food lies in the direction of the input."""

    Model = AntsModel
    name = Model.name

    class Parameters(Observing, AntsParameters):
        pass


class Combined(SwarmReservoir):
    """Ants and birds under one input, without interaction."""

    Model = CombinedModel
    name = Model.name

    class Parameters(Observing, CombinedParameters):
        pool_species: bool = parameter(False, "One KDE of all agents, not one for each species.")

    def observe(self, tracks: Tracks) -> Array:
        if self.parameters.observe == "kde" and self.parameters.pool_species:
            return kde(np.hstack([track.heading for track in tracks.values()]), self.parameters)
        return super().observe(tracks)
