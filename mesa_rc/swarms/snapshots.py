"""A swarm model's state: copying it, restoring it, and telling whether it was edited."""

import copy
import json
import zlib

import numpy as np

from mesa_rc.checks import Array, Snapshot, State
from mesa_rc.engine.runtime.state import ID, KIND, MOST_AGENTS
from mesa_rc.swarms.model import SwarmModel
from mesa_rc.swarms.population import Population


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
        restore_population(population, {key.partition("/")[2]: snapshot[key] for key in own})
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
        for name, array in take_population(population).items()
    }


def take_population(p: Population) -> Snapshot:
    """Copy the agents' columns, the fields and the random streams."""
    others = {"rng": json.dumps(p.rng.bit_generator.state), "clock": p.clock}
    others |= {"reach": min(p.reach, 1e100), "next_id": p.model.agent_id_counter}
    return {name: np.array(value) for name, value in (_views(p) | others).items()}


def restore_population(p: Population, snapshot: Snapshot) -> None:
    """Add or remove agents to match a snapshot, and take it over."""
    if (n := len(snapshot["position"])) > MOST_AGENTS:
        raise ValueError(f"it has over {MOST_AGENTS:,} agents")
    p.set_size(n)
    for name, array in _views(p).items():
        values = snapshot.get(name, array)
        if values.size != array.size or not np.isfinite(values).all():
            raise ValueError(f"the agents' {name} does not fit this swarm, or is not finite")
        array[...] = values.reshape(array.shape)
    ids, kinds = p.state[[ID, KIND], :n]
    if len(np.unique(ids.astype(int))) < n or not np.isin(kinds, range(len(p.kinds))).all():
        raise ValueError("the agents' ids or classes do not fit this swarm")
    p.model.agent_id_counter = int(snapshot.get("next_id", p.model.agent_id_counter))
    p.rng.bit_generator.state = json.loads(str(snapshot["rng"]))
    p.clock, p.reach = int(snapshot.get("clock", 0)), abs(float(snapshot.get("reach", 0)))


def _views(p: Population) -> dict[str, Array]:
    views = {name: p.rows(name) for name in ("position", "velocity", *p.columns)}
    views |= {"unique_id": p.state[ID, : p.n], "__class__": p.state[KIND, : p.n]}
    for name, f in p.fields.items():
        views |= {name: f.levels[: f.n_layers], f"{name}_ground": f.ground[: f.n_layers]}
    return views
