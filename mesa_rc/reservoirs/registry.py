"""Reservoirs by their name, or by the Python file that defines them."""

import os
import pkgutil
import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mesa_rc.checks import unknown
from mesa_rc.reservoirs.base import Reservoir
from mesa_rc.source import import_file

if TYPE_CHECKING:
    from mesa_rc.reservoirs.swarm import SwarmKind

type Kind = type[Reservoir] | SwarmKind

#: Swarm models and reservoirs. Imported on demand, so that a network does not wait for Mesa.
RESERVOIRS = {
    "boids": "mesa_rc.swarms.boids.model:BoidsModel",
    "ants": "mesa_rc.swarms.ants.model:AntsModel",
    "combined": "mesa_rc.swarms.combined.model:CombinedModel",
    "wave": "mesa_rc.swarms.wave.model:WaveModel",
    "predator": "mesa_rc.swarms.predator.model:PredatorModel",
    "shoal": "mesa_rc.swarms.shoal.model:ShoalModel",
    "starlings": "mesa_rc.swarms.starlings.model:StarlingsModel",
    "esn": "mesa_rc.reservoirs.esn:ESN",
    "nvar": "mesa_rc.reservoirs.nvar:NVAR",
    "delay": "mesa_rc.reservoirs.delay:DelayLine",
    "none": "mesa_rc.reservoirs.base:NoReservoir",
}

PYTHON_FILE = re.compile(r"(.+\.py)(?::(\w+))?", re.IGNORECASE)  # with the name of a class


def reservoir_class(name: str) -> type:
    """Find the class of a reservoir, or of a swarm's model."""
    if name.lower() not in RESERVOIRS:
        raise unknown("reservoir", name, RESERVOIRS)
    kind: type = pkgutil.resolve_name(RESERVOIRS[name.lower()])
    return kind


def is_swarm(kind: object) -> bool:
    """Whether this is a swarm model's class. None exists until `SwarmModel` has been imported."""
    base = getattr(sys.modules.get("mesa_rc.swarms.model"), "SwarmModel", ())
    return isinstance(kind, type) and issubclass(kind, base)


def resolved(reference: object, folder: Path | None) -> object:
    """Split a reference at each `+`, and replace each Python file by its class.

    Files are found from `folder`. With None, they are refused, so that no code is run.
    """
    if isinstance(reference, dict):
        return {label: resolved(part, folder) for label, part in reference.items()}
    if isinstance(reference, list | tuple):
        return [resolved(part, folder) for part in reference]
    if not isinstance(reference, str):
        return reference
    file = PYTHON_FILE.fullmatch(reference)
    if file and folder is None:
        raise ValueError(f"{reference!r} is Python code, which is never run from stored data")
    if file and folder and ("+" not in reference or (folder / file[1]).is_file()):
        return read_class(folder / file[1], file[2] or "")
    parts = [part.strip() for part in reference.split("+")]
    return resolved(parts, folder) if len(parts) > 1 else reference


def read_class(path: str | os.PathLike[str], name: str = "") -> type:
    """Run a Python file, and return the swarm or reservoir that it defines, or the one so named."""
    module = import_file(path)
    found = {
        key: value
        for key, value in vars(module).items()
        if isinstance(value, type) and value.__module__ == module.__name__
        if is_swarm(value) or issubclass(value, Reservoir)
    }
    if not found:
        raise ValueError(
            f"{path} defines no subclass of mesa_rc.SwarmModel or of mesa_rc.MesaReservoir"
        )
    if name and name not in found:
        raise unknown("class", name, found)
    if not name and len(set(found.values())) > 1:
        raise ValueError(
            f"{path} defines {', '.join(found)}; choose one, as in {path}:{[*found][-1]}"
        )
    return found[name or next(iter(found))]


def as_kind(cls: Any) -> Kind:
    """What a definition holds for a class: a reservoir's as it is, a swarm's as a `SwarmKind`."""
    if not is_swarm(cls):
        return cls
    from mesa_rc.reservoirs.swarm import SwarmKind

    return SwarmKind(cls)


def kind_of(reservoir: Reservoir) -> Kind:
    return getattr(reservoir, "_kind", type(reservoir))


def class_of(kind: Kind) -> type:
    """The class of a reservoir or, for a swarm, of its model."""
    return kind if isinstance(kind, type) else kind.Model


def is_built_in(kind: Kind) -> bool:
    """Whether its name stands for it, as it does not for a subclass of a built-in one."""
    name = getattr(kind, "name", "")
    return name in RESERVOIRS and reservoir_class(name) is class_of(kind)
