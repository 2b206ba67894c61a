"""The reservoirs that have a name."""

import pkgutil

from mesa_rc.checks import unknown
from mesa_rc.reservoirs.base import Reservoir

# Imported on demand, so that a network does not wait for Mesa to load.
RESERVOIRS = {
    "boids": "mesa_rc.reservoirs.thesis:Boids",
    "ants": "mesa_rc.reservoirs.thesis:Ants",
    "combined": "mesa_rc.reservoirs.thesis:Combined",
    "wave": "mesa_rc.reservoirs.wave:Wave",
    "predator": "mesa_rc.reservoirs.predator:Predator",
    "esn": "mesa_rc.reservoirs.esn:ESN",
    "none": "mesa_rc.reservoirs.base:NoReservoir",
}


def reservoir_class(name: str) -> type[Reservoir]:
    if name.lower() not in RESERVOIRS:
        raise unknown("reservoir", name, RESERVOIRS)
    kind: type[Reservoir] = pkgutil.resolve_name(RESERVOIRS[name.lower()])
    return kind
