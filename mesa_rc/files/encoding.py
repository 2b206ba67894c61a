"""Models as JSON values and arrays, and back.

A JSON object with the key "type" is a tagged value. Tags and the keys of states are the
file format: a class may move, and its line in `MODELS` with it, but they must stay.
"""

import math
import pkgutil
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from mesa_rc.checks import Snapshot, State
from mesa_rc.files import format1
from mesa_rc.reservoirs.base import Reservoir
from mesa_rc.reservoirs.composite import SideBySide
from mesa_rc.reservoirs.definition import Definition, define
from mesa_rc.reservoirs.registry import (
    RESERVOIRS,
    Kind,
    as_kind,
    class_of,
    is_built_in,
    is_swarm,
    kind_of,
    resolved,
)
from mesa_rc.tasks.catalogue import named_task

type Arrays = dict[str, np.ndarray]

#: The only classes, beside reservoirs, that a file can name. Each has `to_state` and `from_state`,
#: and is imported when it is met.
MODELS = {
    "transformer": "mesa_rc.estimators.transformer:ReservoirTransformer",
    "regressor": "mesa_rc.estimators.regressor:ReservoirRegressor",
    "classifier": "mesa_rc.estimators.classifier:ReservoirClassifier",
    "readout": "mesa_rc.readout.ridge:Readout",
    "forecaster": "mesa_rc.forecasting.forecaster:Forecaster",
    "recorded readout": "mesa_rc.recordings.scoring.readout:RecordedReadout",
}
_TAGS = {place: tag for tag, place in MODELS.items()}


class WrongClass(ValueError):
    """A file holds a user's swarm, whose class was not given or does not fit."""


def is_model(value: object) -> bool:
    return isinstance(value, Reservoir) or _place(type(value)) in _TAGS


def encode(value: Any, arrays: Arrays) -> object:
    """Give a value's JSON form, and add its arrays to `arrays`."""

    def each(items: Iterable[object]) -> list[object]:
        return [encode(item, arrays) for item in items]

    def named(items: Mapping[str, object]) -> State:
        # An estimator's reservoir may name a Python file, for which its class stands.
        if "reservoir" in items:
            items = {**items, "reservoir": _without_files(items["reservoir"])}
        return dict(zip(items, each(items.values()), strict=True))

    if tag := _TAGS.get(_place(type(value))):
        return {"type": tag, "state": named(value.to_state())}
    match value:
        case np.ndarray() if value.dtype.kind in "OT":
            return {"type": "object array", "shape": value.shape, "items": each(value.flat)}
        case np.ndarray() | np.generic():
            name = f"arrays/{len(arrays)}.npy"
            arrays[name] = np.asarray(value)
            return {"type": "array" if isinstance(value, np.ndarray) else "scalar", "file": name}
        case float() if not math.isfinite(value):
            return {"type": "float", "value": str(value)}
        case None | bool() | int() | float() | str():
            return value
        case list():
            return each(value)
        case tuple() if type(value) is tuple:
            return {"type": "tuple", "items": each(value)}
        case dict() if "type" not in value and all(type(key) is str for key in value):
            return named(value)
        case dict():
            return {"type": "dict", "keys": each(value), "values": each(value.values())}
        case np.random.Generator() if type(value.bit_generator) is np.random.PCG64:
            return {"type": "generator", "state": named(value.bit_generator.state)}
        case np.random.RandomState():
            return {"type": "random state", "state": named(value.get_state(legacy=False))}
        case np.random.SeedSequence():
            return {"type": "seed sequence", "state": named(value.state)}
        case SideBySide():
            state = {"seed": value.seed, "n_inputs": value.n_inputs}
            return {"type": "side by side", "parts": named(value.parts), **state}
        case Reservoir():
            kind = _described(kind_of(value), dict(value.parameters), value.settings)
            snapshot = named(_snapshot(value))
            return {"type": "reservoir", **kind, "seed": value.seed, "state": snapshot}
        case Definition() if value.original is not None or not isinstance(value.task, str):
            raise ValueError("cannot save a definition that holds your own model, edits or task")
        case Definition() if value.parts:
            return {"type": "joint definition", "parts": named(value.parts), "task": value.task}
        case Definition():
            kind = _described(value.kind, value.values, value.settings)
            return {"type": "definition", **kind, "task": value.task}
        case type() if issubclass(value, Reservoir) or is_swarm(value):
            return _registered(as_kind(value))
    raise _refusal(type(value))


def decode(node: Any, arrays: Arrays, swarms: Iterable[type] = ()) -> Any:
    """Rebuild a value from its JSON form. `swarms` are the user's classes that it names."""

    def each(items: Iterable[object]) -> list[object]:
        return [decode(item, arrays, swarms) for item in items]

    def named(items: Mapping[str, object]) -> State:
        return _without_code(dict(zip(items, each(items.values()), strict=True)))

    if not isinstance(node, dict):
        return each(node) if isinstance(node, list) else node
    if "type" not in node:
        return named(node)
    match node["type"]:
        case "array":
            return arrays[node["file"]]
        case "scalar":
            return arrays[node["file"]][()]
        case "object array":
            return np.fromiter(each(node["items"]), object).reshape(node["shape"])
        case "float":
            return float(node["value"])
        case "tuple":
            return tuple(each(node["items"]))
        case "dict":
            return _without_code(dict(zip(each(node["keys"]), each(node["values"]), strict=True)))
        case "generator":
            generator = np.random.Generator(np.random.PCG64(0))
            generator.bit_generator.state = named(node["state"])
            return generator
        case "random state":
            legacy = np.random.RandomState(0)
            legacy.set_state(named(node["state"]))
            return legacy
        case "seed sequence":
            return np.random.SeedSequence(**named(node["state"]))
        case "side by side":
            joint = SideBySide(named(node["parts"]), rng=node["seed"])
            joint.n_inputs = node["n_inputs"]
            return joint
        case "reservoir":
            reservoir = _definition(node, swarms).build(node["seed"])
            reservoir.restore(snapshot := format1.snapshot(named(node["state"])))
            if isinstance(node["name"], dict):
                _require_same_columns(reservoir, snapshot)
            return reservoir
        case "joint definition":
            return define(resolved(named(node["parts"]), None)).for_task(named_task(node["task"]))
        case "definition":
            return _definition(node, swarms).for_task(named_task(node["task"]))
        case "swarm":
            return _own_swarm(node["name"], swarms)
        case tag if tag in MODELS:
            old = "attributes" in node
            state = format1.upgrade(tag, named(node["attributes"])) if old else named(node["state"])
            return pkgutil.resolve_name(MODELS[tag]).from_state(state)
        case tag if tag in format1.PARTS:
            return named(node["attributes"])
    raise ValueError(f"it holds an unknown type, {node['type']!r}")


def _without_code[D: dict](values: D) -> D:
    """Refuse an estimator whose `reservoir` is a Python file, which `define` would run."""
    resolved(values.get("reservoir"), None)
    return values


def _place(kind: type) -> str:
    return f"{kind.__module__}:{kind.__qualname__}"


def _described(kind: Kind, values: Mapping[str, object], settings: Iterable[str]) -> State:
    if any(map(callable, values.values())):
        raise ValueError("cannot save your own observation: loading would have to run its code")
    return {"name": _registered(kind), "parameters": values, "set": list(settings)}


def _definition(node: State, swarms: Iterable[type]) -> Definition:
    """Set what the user had set, and whatever had another default when it was saved."""
    if isinstance(node["name"], dict):
        plain = define(_own_swarm(node["name"]["name"], swarms))
    elif node["name"] in RESERVOIRS:
        plain = define(node["name"])
    else:
        raise ValueError(f"it holds an unknown reservoir, {node['name']!r}")
    defaults, values = plain.values, node["parameters"]
    changed = [name for name in values if name not in defaults or values[name] != defaults[name]]
    return plain.updated(**{name: values[name] for name in [*node["set"], *changed]})


def _registered(kind: Kind) -> str | State:
    """Name a built-in reservoir, or a user's swarm, whose class `load` must then be given."""
    if is_built_in(kind):
        return kind.name
    if not is_swarm(own := class_of(kind)):
        raise _refusal(own)
    return {"type": "swarm", "name": own.__name__}


def _own_swarm(name: str, swarms: Iterable[type]) -> type:
    found = [kind for kind in swarms if kind.__name__ == name]
    if len(found) != 1:
        raise WrongClass(f"holds the swarm {name}, but not its code: call load(path, {name})")
    return found[0]


def _snapshot(reservoir: Reservoir) -> Snapshot:
    if not is_swarm(class_of(kind_of(reservoir))):
        return reservoir.snapshot()
    from mesa_rc.swarms.snapshots import as_data  # Mesa takes a second to import

    return as_data(reservoir.snapshot())


def _require_same_columns(reservoir: Reservoir, saved: Snapshot) -> None:
    """A user's class may have been edited since. Nothing may then be lost, or made up."""
    keys = {key for key in saved.keys() ^ reservoir.snapshot().keys() if "/" in key}
    if keys:
        raise WrongClass(
            f"was saved from another {reservoir.name}: only one of them has {min(keys)}"
        )


def _without_files(reference: object) -> object:
    try:
        resolved(reference, None)
    except ValueError:
        return resolved(reference, Path.cwd())
    return reference


def _refusal(kind: type) -> ValueError:
    if issubclass(kind, Reservoir) or is_swarm(kind) or hasattr(kind, "run"):
        return ValueError(
            f"cannot save your own model or reservoir ({getattr(kind, 'name', kind.__name__)}): "
            "loading would have to run its code. Built-in reservoirs and swarms can be saved"
        )
    if hasattr(kind, "predict"):
        return ValueError(
            "cannot save a model with a scikit-learn readout: loading would have to run its code. "
            "Fit it without `readout=`, or use pickle, whose files only you should open"
        )
    if issubclass(kind, Callable):  # type: ignore[arg-type]
        return ValueError(
            "cannot save a model that holds a function of your own: loading would have to run its "
            "code. Use a built-in one, by its name"
        )
    return ValueError(f"cannot save a model that holds a {kind.__name__}")
