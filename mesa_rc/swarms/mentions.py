"""The attributes that a method mentions, in itself or in what it calls.

This serves rules that run as plain Python too. It errs towards too many, and only decides between
ways of running and which mistakes to point out. What is compiled never depends on it.
"""

import functools
import itertools
from collections.abc import Collection, Iterable, Sequence
from types import FunctionType, ModuleType
from typing import Any

from mesa_rc.engine.frontend.assumptions import Assumptions
from mesa_rc.engine.frontend.reflection import is_built_in, python_function
from mesa_rc.engine.runtime.state import STAGES
from mesa_rc.operands import operands
from mesa_rc.swarms.agent import SwarmAgent

type Classes = tuple[type, ...]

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

    def __init__(self, methods: Sequence[str], owners: Classes, others: Classes) -> None:
        self.names, self.stored, self._seen = set[str](), set[str](), set[FunctionType]()
        self._record = record = Assumptions(self, 0)
        own, other = (
            [b for kind in kinds for b in record.attribute(kind, "__mro__") if not is_built_in(b)]
            for kinds in (owners, others)
        )
        self._classes = own + other
        self._follow_in(own, methods)
        record.close()

    def is_current(self) -> bool:
        """Whether nothing that was read has been edited since."""
        return self._record.code_holds(self, 0)

    def _follow_in(self, holders: Iterable[object], names: Collection[str]) -> None:
        for holder, name in itertools.product(holders, names):
            self._follow(self._record.item(vars(holder), name, holder))

    def _follow(self, value: Any) -> None:
        is_function = type(value) is FunctionType
        if hasattr(value, "__stage__") if is_function else hasattr(type(value), "__get__"):
            for part in ("__stage__", "fget", "fset", "__func__"):
                self._follow(getattr(value, part, None))
        elif python_function(value) and value not in self._seen:
            self._read(value)

    def _read(self, function: FunctionType) -> None:
        self._seen.add(function)
        record = self._record
        code = record.attribute(function, "__code__")
        new = (names := set(operands(code, "_ATTR"))) - self.names
        self.names |= names
        self.stored.update(operands(code, "STORE_ATTR"))
        self._follow_in(self._classes, new)
        outer = [record.item(function.__globals__, name) for name in operands(code, "LOAD_GLOBAL")]
        outer += [record.attribute(cell, "cell_contents") for cell in function.__closure__ or ()]
        for value in outer:
            if isinstance(value, ModuleType | type):
                self._follow_in([value], names)
            else:
                self._follow(value)


def mentions_in(methods: tuple[str, ...], owners: Classes, others: Classes = ()) -> Mentions:
    """Give the `Mentions`, which are found anew only after an edit."""
    latest = _latest(methods, owners, others)
    if not (latest and latest[0].is_current()):
        latest[:] = [Mentions(methods, owners, others)]
    return latest[0]


@functools.lru_cache(64)
def _latest(*key: object) -> list[Mentions]:
    return []


def require_sound_rule(space: Any) -> None:
    """Refuse a population that has no rule, or one that a control could not cut off."""
    model, name = space.model, space.kinds[0].__name__
    own_step = mentions_in(("step",), (type(model),))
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
