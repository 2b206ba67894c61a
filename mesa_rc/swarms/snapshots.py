"""A swarm model's state: copying it, restoring it, and telling whether it was edited."""

import copy
import zlib

import numpy as np

from mesa_rc.checks import Snapshot, State
from mesa_rc.swarms.model import SwarmModel


def is_pristine(model: SwarmModel) -> bool:
    """Whether the model is just as its class, parameters and seed make it."""
    return checksum(model) == checksum(model.twin())


def checksum(model: SwarmModel) -> int:
    """Reduce the state to a number that any edit changes."""
    total = zlib.crc32(repr((model.parameters, len(model._event_list))).encode())
    for array in _arrays(model).values():
        total = zlib.crc32(array.tobytes(), total)
    if has_objects(model):
        own = {k: v for k, v in vars(model).items() if k not in model._known}
        agents = [
            (type(a).__qualname__, {name: vars(a).get(name) for name in sorted(a.space.loose)})
            for a in model.agents
        ]
        with np.printoptions(threshold=2**62, floatmode="unique"):
            total = zlib.crc32(repr((own, agents)).encode(), total)
    return total


def take(model: SwarmModel) -> Snapshot:
    """Copy the state, as arrays under "species/name".

    What does not fit in arrays makes it a copy of the whole model; see `as_data`.
    """
    whole = {"model": np.array(copy.deepcopy(model), object)} if has_objects(model) else {}
    later = {f"parameters/{name}": np.array(getattr(model, name)) for name in model._set_later}
    return _arrays(model) | later | whole


def as_data(snapshot: Snapshot) -> Snapshot:
    """Replace a whole model by its and its agents' own attributes, its clock and its streams."""
    if "model" not in snapshot:
        return snapshot
    model = snapshot["model"].item()
    fresh, populations = model.twin(), model.populations
    if model._undriven or max(len(model._event_list), len(fresh._event_list)) > 1:
        raise ValueError(f"cannot save {model.name}: it has scheduled events, or an undriven twin")
    if any(p.kinds != fresh.populations[species].kinds for species, p in populations.items()):
        raise ValueError(
            f"cannot save {model.name}: add an agent of each of its classes in place()"
        )
    objects = {
        "attributes": {name: v for name, v in vars(model).items() if name not in model._known},
        "agents": {
            species: [{k: v for k, v in vars(a).items() if k in p.loose} for a in p.active_agents]
            for species, p in populations.items()
        },
        "steps": model.steps,
        "streams": (model.rng.bit_generator.state, model.random.getstate()),
    }
    return {name: v for name, v in snapshot.items() if name != "model"} | {
        "objects": np.array(objects)
    }


def _restore_objects(model: SwarmModel, objects: State) -> None:
    """Undo `as_data`, in a model that has not stepped."""
    for name, value in objects["attributes"].items():
        if name in model._known or name.startswith("__"):
            raise ValueError(f"it sets the model's {name}")
        setattr(model, name, value)
    for species, population in model.populations.items():
        for agent, attributes in zip(
            population.active_agents, objects["agents"][species], strict=True
        ):
            for name, value in attributes.items():
                setattr(agent, name, value)
    model.rng.bit_generator.state, state = objects["streams"]
    model.random.setstate(state)
    step, model._user_step = model._user_step, lambda: None  # Mesa's clock cannot be set, only run
    model.run_for(objects["steps"] - model.steps)
    model._user_step = step


def restore(model: SwarmModel, snapshot: Snapshot) -> None:
    """Take over the snapshot of a model with the same parameters. Other keys are ignored."""
    if "model" in snapshot and isinstance(saved := snapshot["model"].item(), type(model)):
        state = copy.deepcopy(vars(saved), {id(saved): model})
        model.__dict__.clear()
        model.__dict__.update(state)
        return
    for name in type(model.parameters).model_fields:
        if (value := snapshot.get(f"parameters/{name}")) is not None:
            setattr(model, name, value.item())
    for species, population in model.populations.items():
        own = [key for key in snapshot if key.startswith(f"{species}/")]
        population.restore({key.partition("/")[2]: snapshot[key] for key in own})
    if "objects" in snapshot:
        _restore_objects(model, snapshot["objects"].item())


def has_objects(model: SwarmModel) -> bool:
    """Whether there may be any state beside the populations' arrays."""
    if not vars(model).keys() <= model._known or model.needs_steps() or model._undriven:
        return True
    populations = model.populations.values()
    return any(p.loose or len(p.kinds) > 1 or p.mentions({"rng"}) for p in populations)


def _arrays(model: SwarmModel) -> Snapshot:
    return {
        f"{species}/{name}": array
        for species, population in model.populations.items()
        for name, array in population.snapshot().items()
    }
