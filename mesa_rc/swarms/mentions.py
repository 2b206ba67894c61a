"""The attributes that a method mentions, in itself or in what it calls.

This serves rules that run as plain Python too. It errs towards too many, and only decides between
ways of running and which mistakes to point out. What is compiled never depends on it.
"""

from collections.abc import Iterable
from contextlib import suppress
from types import FunctionType, ModuleType
from typing import Any

from mesa_rc.engine.frontend.reflection import is_built_in, python_function
from mesa_rc.engine.runtime.state import STAGES
from mesa_rc.operands import operands
from mesa_rc.swarms.agent import SwarmAgent

#: What reaches other agents past `neighbors`, where no control can stand in between.
_WAYS_TO_OTHERS = {"agents", "agents_by_type", "active_agents", "agent_positions", "tracks"}
_WAYS_TO_OTHERS |= {"get_neighbors_in_radius", "get_nearest_neighbors", "get_agents_in_radius"}


class Mentions:
    """What some methods of the `owners` reach, by name, in them and in the `others` classes.

    Attributes
    ----------
    names, stored : set of str
        The attributes that are mentioned, and those of them that are assigned.
    """

    def __init__(
        self, methods: Iterable[str], owners: Iterable[type], others: Iterable[type] = ()
    ) -> None:
        self.names, self.stored = set[str](), set[str]()
        own = _namespaces(owners)
        self._spaces, self._seen = own + _namespaces(others), set[FunctionType]()
        for namespace in own:
            for name in namespace.keys() & methods:
                self._follow(namespace[name])

    def _follow(self, value: Any) -> None:
        is_function = type(value) is FunctionType
        if hasattr(value, "__stage__") if is_function else hasattr(type(value), "__get__"):
            for part in ("__stage__", "fget", "fset", "__func__"):
                if inner := getattr(value, part, None):
                    self._follow(inner)
        elif python_function(value) and value not in self._seen:
            self._read(value)

    def _read(self, function: FunctionType) -> None:
        self._seen.add(function)
        code = function.__code__
        new = (names := set(operands(code, "_ATTR"))) - self.names
        self.names |= names
        self.stored.update(operands(code, "STORE_ATTR"))
        reached = [space[name] for space in self._spaces for name in new if name in space]
        reached += [function.__globals__.get(name) for name in set(operands(code, "LOAD_GLOBAL"))]
        for cell in function.__closure__ or ():
            with suppress(ValueError):  # it is empty
                reached.append(cell.cell_contents)
        for item in reached:
            is_holder = isinstance(item, ModuleType | type)
            for inner in [vars(item).get(name) for name in names] if is_holder else [item]:
                self._follow(inner)


def _namespaces(classes: Iterable[type]) -> list[Any]:
    return [vars(base) for kind in classes for base in kind.__mro__ if not is_built_in(base)]


def require_sound_rule(space: Any) -> None:
    """Refuse a population that has no rule, or one that a control could not cut off."""
    model, name = space.model, space.kinds[0].__name__
    own_step = Mentions(["step"], [type(model)])
    methods = (
        getattr(k, stage) is not getattr(SwarmAgent, stage) for k in space.kinds for stage in STAGES
    )
    if not (any(methods) or own_step.names or space.loose & set(STAGES)):
        raise ValueError(f"{name} has no rule: give it a method step(self)")
    found = space.mentions(_WAYS_TO_OTHERS)
    found |= own_step.names & _WAYS_TO_OTHERS if space.mentions(own_step.stored) else set()
    if found and (not model.interact or space.others is not space):
        control = "undriven neighbours" if model.interact else "interact=False"
        raise ValueError(
            f"{control} cannot make {name} blind to the others, since it reaches them "
            f"through {min(found)}; use self.neighbors(), whose radius may be math.inf"
        )
