"""Definitions: everything about a reservoir but its seed.

Benchmarks, sweeps, searches and estimators all take whatever `define` takes.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from mesa_rc import tasks
from mesa_rc.checks import Seed, as_seed, unknown
from mesa_rc.parameters import Declaration
from mesa_rc.reservoirs.base import Reservoir
from mesa_rc.reservoirs.composite import Foreign, SideBySide
from mesa_rc.reservoirs.registry import reservoir_class
from mesa_rc.tasks.trial import Trial


@dataclass(frozen=True)
class Definition:
    """A kind of reservoir, the parameters that the user has set, and the task it is meant for."""

    kind: type[Reservoir]
    settings: Mapping[str, Any] = field(default_factory=dict)
    task: str = "suite"

    def __post_init__(self) -> None:
        tasks.subtasks(self.task)

    @property
    def name(self) -> str:
        return self.kind.name

    @property
    def compiled(self) -> bool:
        return self.kind.compiled

    @property
    def declared(self) -> dict[str, Declaration]:
        """Every parameter that can be set."""
        return self.kind.Parameters.declared()

    @property
    def values(self) -> dict[str, Any]:
        """The value of every parameter, whether set or default."""
        return {name: self.settings.get(name, d.default) for name, d in self.declared.items()}

    @property
    def set_by_task(self) -> set[str]:
        """The parameters whose default depends on which of the suite's signals is run."""
        return set(self.kind.defaults_for(tasks.trials("stm1", 0)[0]))

    def updated(self, /, **settings: Any) -> Self:
        """Return a copy with more settings, which are validated and may be given as text."""
        merged = {**self.settings, **settings}
        checked = self.kind.Parameters.check(merged)
        return replace(self, settings={name: getattr(checked, name) for name in merged})

    def for_task(self, task: str | None) -> Self:
        """Return a copy that is meant for this task or, with None, for the same one."""
        return replace(self, task=(task or self.task).lower())

    def build(self, rng: Seed = None, trial: Trial | None = None) -> Reservoir:
        """Make a reservoir. What suits a trial fills in what the user has not set."""
        suited = self.kind.defaults_for(trial) if trial else {}
        return self.kind(rng=rng, **{**suited, **self.settings})


@dataclass(frozen=True)
class JointDefinition(Definition):
    """Reservoirs side by side. A parameter is named after its part, as in `ants.n_agents`."""

    parts: Mapping[str, Definition] = field(default_factory=dict)

    @classmethod
    def of(cls, parts: Mapping[str, Definition], task: str = "suite") -> Self:
        if not parts or any("." in label for label in parts):
            raise ValueError("give at least one reservoir, under names that have no dot")
        settings = {f"{k}.{n}": v for k, part in parts.items() for n, v in part.settings.items()}
        return cls(SideBySide, settings, task, parts)

    @property
    def name(self) -> str:
        return "+".join(self.parts)

    @property
    def compiled(self) -> bool:
        return all(part.compiled for part in self.parts.values())

    @property
    def declared(self) -> dict[str, Declaration]:
        return {f"{k}.{n}": d for k, part in self.parts.items() for n, d in part.declared.items()}

    def updated(self, /, **settings: Any) -> Self:
        routed: dict[str, dict[str, Any]] = {label: {} for label in self.parts}
        for name, value in settings.items():
            if name not in self.declared:
                raise unknown("parameter", name, self.declared)
            label, own_name = name.split(".", 1)
            routed[label][own_name] = value
        return self.of({k: part.updated(**routed[k]) for k, part in self.parts.items()}, self.task)

    def build(self, rng: Seed = None, trial: Trial | None = None) -> Reservoir:
        seed = as_seed(rng)
        seeds = np.random.SeedSequence(seed).spawn(len(self.parts))
        pairs = zip(self.parts.items(), seeds, strict=True)
        return SideBySide({k: part.build(own, trial) for (k, part), own in pairs}, rng=seed)


@dataclass(frozen=True)
class ForeignDefinition(Definition):
    """An object with `run` and `reset`. It has no parameters, and ignores the seed."""

    original: Any = None

    def build(self, rng: Seed = None, trial: Trial | None = None) -> Reservoir:
        return Foreign(self.original, rng=as_seed(rng))


def define(reservoir: Any, /, **settings: Any) -> Definition:
    """Describe a reservoir, with any further settings.

    `reservoir` is a name, names joined by `+`, a definition, a `Reservoir` or its class, any
    object with `run` and `reset`, or a list or dict of these to run side by side.
    """
    definition: Definition
    match reservoir:
        case Definition():
            definition = reservoir
        case str() if "+" in reservoir:
            definition = define([name.strip() for name in reservoir.split("+")])
        case str():
            definition = define(reservoir_class(reservoir))
        case type() if issubclass(reservoir, Reservoir):
            definition = Definition(reservoir, task=reservoir.task)
        case list() | tuple():
            definition = define(_labelled([define(part) for part in reservoir]))
        case dict():
            definition = JointDefinition.of({k: define(part) for k, part in reservoir.items()})
        case SideBySide():
            definition = define(reservoir.parts)
        case Foreign():
            definition = define(reservoir.inner)
        case Reservoir():
            definition = define(type(reservoir), **reservoir.settings)
        case _ if hasattr(reservoir, "run") and hasattr(reservoir, "reset"):
            definition = ForeignDefinition(Foreign, original=reservoir)
        case _:
            raise ValueError(f"a reservoir is a name, or has run() and reset(); not {reservoir!r}")
    return definition.updated(**settings) if settings else definition


def _labelled(parts: list[Definition]) -> dict[str, Definition]:
    """Name parts after their kind: esn, esn2, esn3."""
    names = [part.name for part in parts]
    repeats = [names[:i].count(name) for i, name in enumerate(names)]
    return {p.name + (str(k + 1) if k else ""): p for p, k in zip(parts, repeats, strict=True)}


def make_reservoir(name: Any, *, rng: Seed = None, **parameters: Any) -> Reservoir:
    """Make a reservoir: `boids`, `ants`, `combined`, `wave`, `predator` or `esn`.

    `name` may also be anything else that `define` takes, such as `"wave+ants"`.
    """
    return define(name, **parameters).build(rng)


def side_by_side(*reservoirs: Reservoir) -> Reservoir:
    """Join reservoirs that exist already, each with its own seed and present state."""
    if not all(isinstance(part, Reservoir) for part in reservoirs):
        raise ValueError("side_by_side takes reservoirs; for names, use make_reservoir('a+b')")
    if len(set(map(id, reservoirs))) < len(reservoirs):
        raise ValueError("one reservoir cannot stand beside itself; make a second one")
    joint = define(reservoirs)
    assert isinstance(joint, JointDefinition)
    return SideBySide(dict(zip(joint.parts, reservoirs, strict=True)), rng=reservoirs[0].seed)
