"""Definitions: everything about a reservoir but its seed.

Benchmarks, sweeps, searches and estimators all take whatever `define` takes.
"""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from mesa_rc import tasks
from mesa_rc.checks import Seed, as_seed, unknown
from mesa_rc.copying import duplicate
from mesa_rc.parameters import Declaration
from mesa_rc.reservoirs.base import Reservoir
from mesa_rc.reservoirs.composite import Foreign, SideBySide, labelled
from mesa_rc.reservoirs.modelled import ModelReservoir
from mesa_rc.reservoirs.registry import (
    Kind,
    as_kind,
    class_of,
    is_built_in,
    is_swarm,
    kind_of,
    reservoir_class,
    resolved,
)
from mesa_rc.tasks import Task, TaskLike, as_task
from mesa_rc.tasks.trial import Trial


@dataclass(frozen=True)
class Definition:
    """A reservoir without its seed. `define` makes one.

    Attributes
    ----------
    kind : type or SwarmKind
        The reservoir's class or, for a swarm, what holds its model's class as `kind.Model`.
    settings : dict
        The parameters that the user has set, validated.
    task : str or Task
        The task that it is meant for: a name, or a user's own.
    parts : dict of Definition
        Reservoirs side by side. A parameter is named after its part, as in `ants.n_agents`.
    original : object or None
        An edited model, or an object with `run` and `reset`. Each reservoir starts from a copy
        of it, whatever the seed.

    Examples
    --------
    >>> small = define("esn", n_units=5).updated(leak_rate="0.5")
    >>> small.settings
    {'n_units': 5, 'leak_rate': 0.5}
    >>> small.build(rng=0).run([0.1, 0.7]).shape
    (2, 5)
    """

    kind: Kind
    settings: Mapping[str, Any] = field(default_factory=dict)
    task: str | Task = "suite"
    parts: Mapping[str, "Definition"] = field(default_factory=dict)
    original: object = None

    def __post_init__(self) -> None:
        task = as_task(self.task)
        object.__setattr__(self, "task", task.name if task.source == task.name else task)

    @property
    def name(self) -> str:
        """What tables and figures call it."""
        return "+".join(self.parts) or self.kind.name

    @property
    def compiled(self) -> bool:
        """Whether it runs without the GIL, so that threads can run several at once."""
        own = self.kind.compiled and self.settings.get("compiled", True)
        return own and all(part.compiled for part in self.parts.values())

    @property
    def declared(self) -> dict[str, Declaration]:
        """Every parameter that can be set."""
        joint = {f"{k}.{n}": d for k, part in self.parts.items() for n, d in part.declared.items()}
        return joint or self.kind.Parameters.declared()

    @property
    def values(self) -> dict[str, Any]:
        """The value of every parameter, whether set or default."""
        return {name: self.settings.get(name, d.default) for name, d in self.declared.items()}

    def values_for(self, trial: Trial) -> dict[str, Any]:
        """The value of every parameter in a trial, which may bring defaults of its own."""
        parts = self.parts.items()
        joint = {f"{k}.{n}": v for k, part in parts for n, v in part.values_for(trial).items()}
        return joint or {**self.values, **self._suited(trial), **self.settings}

    @property
    def unused(self) -> set[str]:
        """The parameters that have no effect under the chosen observation."""
        joint = {f"{k}.{name}" for k, part in self.parts.items() for name in part.unused}
        return joint | self.kind.Parameters.unused(self.values)

    @property
    def set_by_task(self) -> set[str]:
        """The parameters whose default depends on which of the suite's signals is run."""
        return set(self._suited(tasks.trials("stm1", 0)[0]))

    def updated(self, /, **settings: object) -> Self:
        """Return a copy with more settings, which are validated and may be given as text."""
        if self.parts:
            routed: dict[str, dict[str, object]] = {label: {} for label in self.parts}
            for name, value in settings.items():
                if name not in self.declared:
                    raise unknown("parameter", name, self.declared)
                label, own_name = name.split(".", 1)
                routed[label][own_name] = value
            parts = {k: part.updated(**routed[k]) for k, part in self.parts.items()}
            return replace(self, settings=_joint(parts).settings, parts=parts)
        merged = {**self.settings, **settings}
        checked = self.kind.Parameters.check(merged)
        new = replace(self, settings={name: getattr(checked, name) for name in merged})
        for name in settings if self.original is not None else ():
            if name in self.kind.model_parameters() and new.values[name] != self.values[name]:
                raise ValueError(
                    f"cannot set {name} on a model that has been edited or stepped, since a new "
                    "one would lack your changes; make them in a subclass (in a swarm's place()), "
                    "and pass that class"
                )
        return new

    def for_task(self, task: TaskLike | None) -> Self:
        """Return a copy that is meant for this task or, with None, for the same one."""
        return self if task is None else replace(self, task=as_task(task))

    def build(self, rng: Seed = None, trial: Trial | None = None) -> Reservoir:
        """Make a reservoir. What suits a trial fills in what the user has not set."""
        seed = as_seed(rng)
        if self.parts:
            seeds = np.random.SeedSequence(seed).spawn(len(self.parts))
            pairs = zip(self.parts.items(), seeds, strict=True)
            return SideBySide({k: part.build(own, trial) for (k, part), own in pairs}, rng=seed)
        if self.kind is Foreign:
            return Foreign(self.original, rng=seed)
        reservoir = self.kind(rng=seed, **{**self._suited(trial), **self.settings})
        if self.original is not None and isinstance(reservoir, ModelReservoir):
            reservoir.start_from(self.original)
        return reservoir

    def __repr__(self) -> str:
        """The call that makes it."""
        settings = "".join(f", {name}={value!r}" for name, value in self.settings.items())
        if self.parts:
            source, settings = repr(dict(self.parts)), ""
        elif self.original is not None:
            source = repr(self.original)
        else:
            source = repr(self.name) if is_built_in(self.kind) else class_of(self.kind).__name__
        task = "" if self.task == self.kind.task else f".for_task({self.task!r})"
        return f"define({source}{settings}){task}"

    def _suited(self, trial: Trial | None) -> Mapping[str, object]:
        return self.kind.defaults_for(trial) if trial and self.original is None else {}


def define(reservoir: object, /, **settings: object) -> Definition:
    """Describe a reservoir, with any further settings.

    Parameters
    ----------
    reservoir : str, path, class, instance, Definition, list or dict
        A name; "FILE.py" or "FILE.py:Name", which is run; a `SwarmModel` or a `Reservoir`, as a
        class or an instance; any object with `run` and `reset`; or several of these to run side
        by side, in a list, in a dict, or joined by "+". An instance gives its parameters or, if
        its agents were edited, itself as it is now.
    **settings
        Parameters of the reservoir and of its observation.

    Returns
    -------
    Definition

    Examples
    --------
    >>> define("esn+none", **{"esn.n_units": 5}).parts["esn"].settings
    {'n_units': 5}
    """
    match reservoir:
        case Definition():
            definition = reservoir
        case str() | os.PathLike():
            found = resolved(os.fspath(reservoir), Path())
            definition = define(reservoir_class(found) if isinstance(found, str) else found)
        case type() if is_swarm(reservoir) or issubclass(reservoir, Reservoir):
            kind = as_kind(reservoir)
            definition = Definition(kind, task=kind.task)
        case list() | tuple():
            definition = _joint(labelled([define(part) for part in reservoir]))
        case dict():
            definition = _joint({label: define(part) for label, part in reservoir.items()})
        case SideBySide():
            definition = define(reservoir.parts)
        case Foreign():
            definition = define(reservoir.inner)
        case Reservoir():
            kind = kind_of(reservoir)
            edited = reservoir.edited_model() if isinstance(reservoir, ModelReservoir) else None
            definition = Definition(kind, dict(reservoir.settings), kind.task, original=edited)
            _refuse_lost_weights(reservoir, lambda network: definition.build(network.seed))
        case _ if is_swarm(type(reservoir)):
            from mesa_rc.swarms.snapshots import is_pristine  # networks do without Mesa

            model: Any = reservoir
            kind, values = as_kind(type(model)), model.parameters
            given = {name: value for name, value in values if name in values.model_fields_set}
            edited = None if is_pristine(model) else duplicate(model)
            definition = Definition(kind, given, kind.task, original=edited)
        case _ if hasattr(reservoir, "run") and hasattr(reservoir, "reset"):
            definition = Definition(Foreign, original=reservoir)
        case _:
            raise ValueError(
                "a reservoir is a name, a Python file, a SwarmModel, a MesaReservoir, or has "
                f"run() and reset(); not {reservoir!r}"
            )
    return definition.updated(**settings) if settings else definition


def _refuse_lost_weights(given: Reservoir, remake: Callable[[Reservoir], Reservoir]) -> None:
    """Refuse an ESN, alone or beside others, whose weights `remake` would not reproduce."""
    for part in given.parts.values() if isinstance(given, SideBySide) else ():
        _refuse_lost_weights(part, remake)
    if not hasattr(given, "recurrent"):
        return
    remade = remake(given)
    if given.n_inputs:
        remade.run(np.empty((0, given.n_inputs)))  # draws the input weights
    own, drawn = given.snapshot(), remade.snapshot()
    for name in own.keys() & {"values", "sources", "starts", "bias", "input"}:
        if own[name].shape != drawn[name].shape or not np.allclose(own[name], drawn[name], atol=0):
            raise ValueError(
                f"the weights of this {given.name} were edited, and a copy would draw new ones "
                "from a seed; make your changes in a subclass of ESN, and pass that class"
            )


def _joint(parts: Mapping[str, Definition]) -> Definition:
    if not parts or any("." in label for label in parts):
        raise ValueError("give at least one reservoir, under names that have no dot")
    settings = {f"{k}.{n}": v for k, part in parts.items() for n, v in part.settings.items()}
    return Definition(SideBySide, settings, parts=parts)


def make_reservoir(name: object, *, rng: Seed = None, **parameters: object) -> Reservoir:
    """Make a reservoir.

    Parameters
    ----------
    name : str, class or instance
        A name such as "boids" or "wave+ants", or anything else that `define` takes.
    rng : int or Generator, optional
        The seed. By default that of an instance, and otherwise a random one.
    **parameters
        Parameters of the reservoir. For a swarm, `observe` is the name of an observation, or a
        function from a `Track` to (T, F) features.

    Returns
    -------
    Reservoir
        Its `run` maps (T,) or (T, D) inputs to (T, F) features.

    Examples
    --------
    >>> make_reservoir("esn", n_units=5, rng=0).run([0.1, 0.7]).shape
    (2, 5)
    """
    return define(name, **parameters).build(_own_seed(name) if rng is None else rng)


def private_copy(reservoir: object, rng: Seed = None, /, **settings: object) -> Reservoir:
    """Make a reservoir at its start from anything that `define` takes, which is left as it is.

    Without `rng`, an instance keeps its seed, and anything else gets the seed 0. Edits that were
    made by hand are kept, or else refused.
    """
    if rng is None and isinstance(reservoir, Reservoir) and not settings:
        _refuse_lost_weights(reservoir, lambda network: network.fresh())
        return reservoir.fresh()
    return define(reservoir, **settings).build((_own_seed(reservoir) or 0) if rng is None else rng)


def _own_seed(reservoir: Any) -> int | None:
    return reservoir.seed if isinstance(reservoir, Reservoir) or is_swarm(type(reservoir)) else None
