"""All that a population's machine code depends on, and that code itself."""

from __future__ import annotations

import functools
import hashlib
import multiprocessing
import threading
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numba
import numpy as np
from numpy.typing import NDArray

from mesa_rc.compiled import engine_source
from mesa_rc.parameters import as_python
from mesa_rc.swarms.engine.code import CONSTANTS, MISSING, Code, Obstacle, definitions, own_function
from mesa_rc.swarms.engine.compiler import compile_stage
from mesa_rc.swarms.engine.draws import Draws
from mesa_rc.swarms.engine.fields import FIELD_SIZE
from mesa_rc.swarms.engine.neighbors import Neighborhood
from mesa_rc.swarms.engine.state import CHANNEL, CONTEXT_SIZE, ID, INDEX, KIND, ORDER, STAGES, X, Y
from mesa_rc.swarms.engine.ticks import READS, WRITES

if TYPE_CHECKING:
    from mesa_rc.swarms.model import SwarmModel
    from mesa_rc.swarms.population import Population

_lock = threading.RLock()
_compiled: dict[str, list[Any] | Obstacle] = {}  # by digest
_announced: set[tuple[type, str, int]] = set()
_WAYS_TO_OTHERS = {"agents", "agents_by_type", "active_agents", "agent_positions", "tracks"}
_WAYS_TO_OTHERS |= {"get_neighbors_in_radius", "get_nearest_neighbors", "get_agents_in_radius"}


class NotCompiledWarning(UserWarning):
    """A rule runs as plain Python, because Numba cannot compile it."""


class Plan:
    """How to run a population, as long as its code, its classes and its model's types stay.

    Attributes
    ----------
    given : dict
        The model's numbers and arrays that the rule mentions: the type of each, or its dtype and
        shape. Their values are passed at each call, so changing them compiles nothing.
    constants : dict
        Its other attributes that the rule mentions, which are built in; MISSING if they cannot be.
    rules : ndarray or None
        The address of each stage's machine code, 0 for an idle stage. None if it runs as Python.
    """

    def __init__(self, space: Population, one_column: bool) -> None:
        model = space.model
        self.kinds, self.model_class, self.edges = tuple(space.kinds), type(model), space.edges
        self.single = model.single_precision_sums
        self.layout, self.n_rows = space.layout, len(space.state)
        self.fields: dict[str, tuple[int, bool]] = {
            name: (f.row, f.private) for name, f in space.fields.items()
        }
        self.codes: list[Code] = codes_of(self.kinds, self.model_class)
        self.names = set().union(*(code.names for code in self.codes))
        self.loose = space.loose & (self.names | set(STAGES))
        self.one_column = one_column and "input" in self.names
        self.active = [
            name in self.loose or any(any(definitions(k.__mro__, name)) for k in self.kinds)
            for name in STAGES
        ]
        self._check(model)
        self.given: dict[str, Any] = {}
        self.constants: dict[str, object] = {}
        for name in sorted(self.names - {"input", "input_row", "tick"}):
            if name in vars(model) or name in ("time", "time_step"):
                self._classify(name, getattr(model, name))
        self.n_given: int = CONTEXT_SIZE + FIELD_SIZE * len(self.fields) + len(self.given)
        self.uses = np.zeros((len(STAGES), 2, self.n_rows), bool)
        for stage in range(len(STAGES)):
            self.uses[stage, READS, self.reads(stage)] = True
            self.uses[stage, WRITES, self.writes(stage)] = True
        self.digest: str = self._digest()
        self.obstacle: Obstacle | None = None
        switched_off = numba.config.DISABLE_JIT  # type: ignore[attr-defined]
        self.rules: Any = self._compile() if model.compiled and not switched_off else None

    def is_current(self, one_column: bool) -> bool:
        if "input" in self.names and one_column != self.one_column:
            return False
        return all(map(Code.is_current, self.codes))

    def sees(self, stage: int) -> bool:
        return "neighbors" in self.codes[stage].names

    def reads(self, stage: int) -> list[int]:
        """The rows of the state that a stage needs of the candidates, itself among them."""
        names = self.codes[stage].names
        rows = [row for name in names & self.layout.keys() for row in self.layout[name].span]
        rows += [X, Y, *self.writes(stage), *[KIND] * (len(self.kinds) > 1)]
        rows += [ID] * ("unique_id" in names) + [CHANNEL] * ("input" in names)
        rows += [INDEX] * bool(names & {"random", "ahead", *self.fields})
        return (rows if self.sees(stage) else []) + [ORDER] * ("ahead" in names)

    def writes(self, stage: int) -> list[int]:
        """The rows that a stage may change. A vector can be changed without an assignment."""
        code, rows = self.codes[stage], set[int]()
        for name, slot in self.layout.items():
            if name in (code.stored if slot.size is None else code.names):
                rows.update(slot.span)
        for name, (row, _) in self.fields.items():
            if name in code.names:
                rows.update(row + i for i, act in enumerate(("add", "clear")) if act in code.names)
        return sorted(rows)

    def announce(self) -> None:
        """Say, once, why the rule is not compiled. Our workers leave that to their parent."""
        in_worker = multiprocessing.current_process().name.startswith(("Loky", "Dask"))
        if self.obstacle and (key := (self.kinds[0], *self.obstacle[:2])) not in _announced:
            _announced.add(key)
            file, line, reason = self.obstacle
            place = f"{Path(file).name}, line {line}: " if line else ""
            cost = f"{self.kinds[0].__name__} runs as plain Python, some hundred times slower"
            if not in_worker:
                warnings.warn_explicit(
                    f"{place}{reason}. So {cost}", NotCompiledWarning, file, line
                )

    def _check(self, model: SwarmModel) -> None:
        """Refuse a swarm that would not do what its author means."""
        name, own_step = self.kinds[0].__name__, Code("step", [self.model_class])
        if not (any(self.active) or own_step.names):
            raise ValueError(f"{name} has no rule: give it a method step(self)")
        reaching = self.names | (own_step.names if own_step.stored & self.names else set())
        if not model.interact and (found := reaching & _WAYS_TO_OTHERS):
            raise ValueError(
                f"interact=False cannot make {name} blind to the others, since it reaches them "
                f"through {min(found)}; use self.neighbors(), whose radius may be math.inf"
            )

    def _classify(self, name: str, value: object) -> None:
        value = as_python(value)
        if type(value) in (bool, int, float):
            self.given[name] = type(value)
        elif type(value) is np.ndarray and value.dtype.kind in "biuf" and value.ndim:
            self.given[name] = value.dtype, value.shape
        else:
            self.constants[name] = value if _is_plain(value) else MISSING

    def _digest(self) -> str:
        constants = [(k, v is MISSING or repr(v)) for k, v in self.constants.items()]
        form = (
            len(self.kinds),
            self.edges,
            self.single,
            self.layout,
            self.fields,
            self.one_column,
            self.given,
        )
        parts = (
            engine_source(),
            [code.digest for code in self.codes],
            form,
            constants,
            sorted(self.loose),
        )
        return hashlib.sha256(repr(parts).encode()).hexdigest()[:20]

    def _compile(self) -> NDArray[np.int64] | None:
        found = next((code.obstacle for code in self.codes if code.obstacle), None)
        if found := found or self._odd_stage():
            self.obstacle = found
            return None
        with _lock:
            if self.digest not in _compiled:
                stages = [on and compile_stage(self, i) for i, on in enumerate(self.active)]
                _compiled[self.digest] = next((s for s in stages if type(s) is Obstacle), stages)
        if isinstance(result := _compiled[self.digest], Obstacle):
            self.obstacle = result
            return None
        return np.array([stage and stage.address for stage in result], np.int64)

    def _odd_stage(self) -> Obstacle | None:
        for name in STAGES:
            methods = [value for k in self.kinds for _, value in definitions(k.__mro__, name)]
            if name in self.loose or not all(map(own_function, methods)):
                return Obstacle("<rule>", 0, f"{name} is not an ordinary method of the class")
        return None


def _is_plain(value: object) -> bool:
    if isinstance(value, tuple):
        return all(map(_is_plain, value))
    return isinstance(value, CONSTANTS) and not isinstance(value, np.ndarray)


@functools.lru_cache(maxsize=64)
def _known_codes(kinds: tuple[type, ...], model_class: type) -> list[Code]:
    return []


def codes_of(kinds: tuple[type, ...], model_class: type) -> list[Code]:
    """Find what each stage of these agents reaches, or reuse what was found if it still holds."""
    with _lock:
        known = _known_codes(kinds, model_class)
        if not (known and all(code.is_current() for code in known)):
            known[:] = [Code(name, kinds, (model_class, Draws, Neighborhood)) for name in STAGES]
        return list(known)
