"""What a stored score depends on, so that scores of different things are never mixed."""

import functools
import hashlib
import inspect
import json
import marshal
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import joblib

import mesa_rc
from mesa_rc.reservoirs.definition import Definition, ForeignDefinition, JointDefinition

SCORING_PARTS = ("tasks", "swarms", "observation", "reservoirs", "readout", "evaluation")


def digest(plain: Any) -> str:
    """Eight hexadecimal digits that stand for plain values."""
    return hashlib.sha256(json.dumps(plain, sort_keys=True).encode()).hexdigest()[:8]


@functools.cache
def release() -> Mapping[str, str]:
    """The version, and the code: people edit a checkout without raising its version."""
    root = Path(mesa_rc.__file__).parent
    files = sorted(path for part in SCORING_PARTS for path in (root / part).rglob("*.py"))
    code = digest([path.read_text("utf-8") for path in files])
    return {"version": mesa_rc.__version__, "the digest of mesa-rc's code": code}


def identity(definition: Definition) -> dict[str, Any]:
    """Describe a definition in plain values."""
    return {
        "reservoir": definition.name,
        "task": definition.task,
        **{f"parameter {name}": value for name, value in definition.settings.items()},
        **release(),
        "the digest of the model's code": digest(list(_code(definition))),
    }


def _code(definition: Definition) -> Iterator[str]:
    if isinstance(definition, JointDefinition):
        for part in definition.parts.values():
            yield from _code(part)
        return
    kinds = [definition.kind, getattr(definition.kind, "Model", object)]
    if isinstance(definition, ForeignDefinition):
        kinds.append(type(definition.original))
        yield joblib.hash(definition.original)
    yield repr(definition.values)
    yield definition.kind.__qualname__
    for kind in kinds:
        yield from _source(kind)


def _source(kind: type) -> Iterator[str]:
    """The file in which a user's class is written; in a notebook, its compiled methods."""
    for base in kind.__mro__:
        if base.__module__.partition(".")[0] not in ("mesa_rc", "mesa", "builtins"):
            for method in filter(inspect.isfunction, vars(base).values()):
                code = inspect.unwrap(method).__code__
                file = Path(code.co_filename)
                plain = code.replace(co_filename="")
                yield (file.read_bytes() if file.is_file() else marshal.dumps(plain, 2)).hex()
