"""Models as JSON values and arrays, and back.

A JSON object is always a tagged value, `{"type": tag, ...}`. Tags and attribute names are the
file format: a class may move, and its line in `CLASSES` with it, but they must stay.
"""

import dataclasses
import inspect
import math
import pkgutil
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mesa_rc.reservoirs.base import Reservoir
from mesa_rc.reservoirs.composite import SideBySide
from mesa_rc.reservoirs.definition import Definition, define
from mesa_rc.reservoirs.registry import RESERVOIRS, as_kind, is_swarm, resolved
from mesa_rc.tasks.catalogue import named_task

type Arrays = dict[str, NDArray[Any]]

#: The only classes, beside reservoirs, that a file can name. Each is imported when it is met.
CLASSES = {
    "transformer": "mesa_rc.estimators.transformer:ReservoirTransformer",
    "regressor": "mesa_rc.estimators.regressor:ReservoirRegressor",
    "classifier": "mesa_rc.estimators.classifier:ReservoirClassifier",
    "driver": "mesa_rc.estimators.driver:Driver",
    "readout": "mesa_rc.readout.ridge:Readout",
    "guarded ridge": "mesa_rc.readout.guarded:GuardedRidge",
    "guard": "mesa_rc.readout.guarded:Guard",
    "moments": "mesa_rc.readout.validated:Moments",
    "ridge solution": "mesa_rc.readout.validated:Solution",
    "forecaster": "mesa_rc.forecasting.forecaster:Forecaster",
    "history": "mesa_rc.forecasting.history:History",
    "timeline": "mesa_rc.tables.timeline:Timeline",
    "forecast pipeline": "mesa_rc.forecasting.pipeline:Pipeline",
    "forecast branch": "mesa_rc.forecasting.pipeline:Branch",
    "season": "mesa_rc.forecasting.season:Season",
    "smoother": "mesa_rc.forecasting.smoothing:Smoother",
    "recorded readout": "mesa_rc.recordings.readout:RecordedReadout",
    "agent view": "mesa_rc.recordings.views:AgentView",
    "sensor view": "mesa_rc.recordings.views:SensorView",
    "kde parameters": "mesa_rc.observation.kde:KDEParameters",
}
_TAGS = {place: tag for tag, place in CLASSES.items()}


def is_model(value: Any) -> bool:
    return isinstance(value, Reservoir) or _place(type(value)) in _TAGS


def encode(value: Any, arrays: Arrays) -> Any:
    """Give a value's JSON form, and add its arrays to `arrays`."""

    def each(items: Any) -> list[Any]:
        return [encode(item, arrays) for item in items]

    def named(items: Any) -> dict[str, Any]:
        return dict(zip(items, each(items.values()), strict=True))

    if (tag := _TAGS.get(_place(type(value)))) and hasattr(value, "to_state"):
        return {"type": tag, "state": named(value.to_state())}
    if tag:
        return {"type": tag, "attributes": named(_attributes(value))}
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
        case dict():
            return {"type": "dict", "keys": each(value), "values": each(value.values())}
        case np.random.Generator() if type(value.bit_generator) is np.random.PCG64:
            return {"type": "generator", "state": named(value.bit_generator.state)}
        case np.random.SeedSequence():
            return {"type": "seed sequence", "state": named(value.state)}
        case SideBySide():
            state = {"seed": value.seed, "n_inputs": value.n_inputs}
            return {"type": "side by side", "parts": named(value.parts), **state}
        case Reservoir():
            own = getattr(value, "_kind", type(value))
            kind = _described(own, dict(value.parameters), value.settings)
            snapshot = named(value.snapshot())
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


def decode(node: Any, arrays: Arrays, upgrading: bool = False) -> Any:
    """Rebuild a value from its JSON form. While `upgrading`, private objects come as dicts."""

    def each(items: Any) -> list[Any]:
        return [decode(item, arrays, upgrading) for item in items]

    def named(items: Any) -> dict[str, Any]:
        return _without_code(dict(zip(items, each(items.values()), strict=True)))

    if not isinstance(node, dict):
        return each(node) if isinstance(node, list) else node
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
        case "seed sequence":
            return np.random.SeedSequence(**named(node["state"]))
        case "side by side":
            joint = SideBySide(named(node["parts"]), rng=node["seed"])
            joint.n_inputs = node["n_inputs"]
            return joint
        case "reservoir":
            reservoir = _definition(node).build(node["seed"])
            reservoir.restore(named(node["state"]))
            return reservoir
        case "joint definition":
            return define(resolved(named(node["parts"]), None)).for_task(named_task(node["task"]))
        case "definition":
            return _definition(node).for_task(named_task(node["task"]))
        case tag if tag in CLASSES and upgrading and tag != "readout":
            return named(node["attributes"])
        case tag if tag in CLASSES and hasattr(pkgutil.resolve_name(CLASSES[tag]), "from_state"):
            if "attributes" in node:  # format 1
                upgrade = pkgutil.resolve_name(f"mesa_rc.files.format1.{tag.split()[0]}:upgrade")
                state = upgrade({k: decode(v, arrays, True) for k, v in node["attributes"].items()})
            else:
                state = named(node["state"])
            return pkgutil.resolve_name(CLASSES[tag]).from_state(state)
        case tag if tag in CLASSES:
            return _instance(pkgutil.resolve_name(CLASSES[tag]), named(node["attributes"]))
    raise ValueError(f"it holds an unknown type, {node['type']!r}")


def _without_code(values: dict[Any, Any]) -> dict[Any, Any]:
    """Refuse an estimator whose `reservoir` is a Python file, which `define` would run."""
    resolved(values.get("reservoir"), None)
    return values


def _place(kind: type) -> str:
    return f"{kind.__module__}:{kind.__qualname__}"


def _attributes(value: Any) -> dict[str, Any]:
    if isinstance(value, tuple):
        return dict(value._asdict())  # type: ignore[attr-defined]
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return vars(value)


def _instance(kind: type, attributes: dict[str, Any]) -> Any:
    """Pass the constructor the attributes that it takes, and set the others afterwards."""
    takes = inspect.signature(kind).parameters
    instance = kind(**{name: value for name, value in attributes.items() if name in takes})
    if rest := {name: value for name, value in attributes.items() if name not in takes}:
        if hidden := [name for name in rest if hasattr(kind, name)]:
            raise ValueError(f"{hidden[0]!r} is not part of the state of a {kind.__name__}")
        vars(instance).update(rest)
    return instance


def _described(kind: Any, values: Any, settings: Any) -> dict[str, Any]:
    if any(map(callable, values.values())):
        raise ValueError("cannot save your own observation: loading would have to run its code")
    return {"name": _registered(kind), "parameters": values, "set": list(settings)}


def _definition(node: dict[str, Any]) -> Definition:
    """Set what the user had set, and whatever had another default when it was saved."""
    if node["name"] not in RESERVOIRS:
        raise ValueError(f"it holds an unknown reservoir, {node['name']!r}")
    plain = define(node["name"])
    defaults, values = plain.values, node["parameters"]
    changed = [name for name in values if name not in defaults or values[name] != defaults[name]]
    return plain.updated(**{name: values[name] for name in [*node["set"], *changed]})


def _registered(kind: Any) -> str:
    name = getattr(kind, "name", "")
    if name not in RESERVOIRS or define(name).kind != kind:
        raise _refusal(kind if isinstance(kind, type) else kind.Model)
    return name


def _refusal(kind: type) -> ValueError:
    if issubclass(kind, Reservoir) or is_swarm(kind) or hasattr(kind, "run"):
        return ValueError(
            f"cannot save your own model or reservoir ({getattr(kind, 'name', kind.__name__)}): "
            f"loading would have to run its code. Those that can be saved: {', '.join(RESERVOIRS)}"
        )
    return ValueError(f"cannot save a model that holds a {kind.__name__}")
