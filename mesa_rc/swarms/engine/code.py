"""All the code and constants that a method can reach, found from its bytecode.

Bytecode is there even where the source is not, as in a worker process. What is found keys the
cache of machine code, so an edit to a helper or to a constant never meets stale code.
"""

import dis
import enum
import hashlib
import inspect
import random
import sys
from collections.abc import Iterable, Iterator
from itertools import repeat
from operator import is_
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

import numpy as np
from numba.extending import is_jitted

from mesa_rc.source import is_library

#: Numba either has its own version of these libraries' functions, or cannot compile them.
LIBRARIES = {*sys.stdlib_module_names, "numpy", "scipy", "numba", "pandas", "mesa", "sklearn"}
CONSTANTS = (int, float, complex, str, type(None), np.generic, np.ndarray, tuple, enum.Enum)
MISSING = object()


class Obstacle(NamedTuple):
    """Why a rule cannot be compiled."""

    file: str
    line: int
    reason: str


class Reference(NamedTuple):
    """A dotted name that a function reads from outside itself, and the value of each part."""

    path: list[str]
    values: list[Any]
    line: int


def library_of(value: object) -> str | None:
    module = "numpy" if isinstance(value, np.ufunc) else getattr(value, "__module__", None)
    return module if isinstance(module, str) and module.split(".")[0] in LIBRARIES else None


def own_function(value: Any) -> FunctionType | None:
    """The Python function behind a value, if it is one that is compiled along with the rule."""
    if is_jitted(value) and value.py_func.__module__ != "mesa_rc.compiled":
        value = value.py_func
    value = getattr(value, "__stage__", value) if isinstance(value, FunctionType) else value
    if not isinstance(value, FunctionType):
        return None
    return None if library_of(value) and is_library(value.__code__.co_filename) else value


def definitions(classes: Iterable[type], name: str) -> Iterator[tuple[type, Any]]:
    """Find a name in those of the classes whose code can be compiled: not Mesa's, nor ours."""
    for base in classes:
        foreign = base in random.Random.__mro__ or base.__module__.startswith("mesa.")
        if name in vars(base) and not foreign and "_opaque" not in vars(base):
            yield base, vars(base)[name]


def closure(function: FunctionType) -> dict[str, CellType]:
    return dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))


def references(function: FunctionType) -> Iterator[Reference]:
    cells = closure(function)
    for code in _with_inner(function.__code__):
        operations = [op for op in dis.get_instructions(code) if op.opname != "EXTENDED_ARG"]
        for i, op in enumerate(operations):
            if op.opname == "LOAD_GLOBAL" and op.argval in function.__globals__:
                values = [function.__globals__[op.argval]]
            elif op.opname == "LOAD_DEREF" and op.argval in cells and op.argval != "__class__":
                values = [cells[op.argval].cell_contents]
            else:
                continue
            path = [op.argval]
            for later in operations[i + 1 :]:
                if later.opname != "LOAD_ATTR" or isinstance(values[-1], CONSTANTS):
                    break
                path.append(later.argval)
                values.append(getattr(values[-1], later.argval, MISSING))
            yield Reference(path, values, line_of(op))


def line_of(operation: dis.Instruction) -> int:
    return (operation.positions and operation.positions.lineno) or 0


def _with_inner(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _with_inner(constant)


class Code:
    """What a method reaches, through its own names, in some classes and their helpers.

    Attributes
    ----------
    names, stored, strings : set of str
        The attributes that it mentions, those that it assigns, and its literal strings.
    digest : str
        Changes whenever its meaning does.
    obstacle : Obstacle or None
        The first thing found that Numba would not compile, or would compile to another meaning.
    """

    def __init__(self, method: str, owners: Iterable[type], others: Iterable[type] = ()) -> None:
        self.names: set[str] = set()
        self.stored: set[str] = set()
        self.strings: set[str] = set()
        self._parts: list[object] = []
        self.obstacle: Obstacle | None = None
        self._functions: set[FunctionType] = set()
        self._attributes: list[tuple[object, str, object]] = []
        self._globals: list[tuple[dict[str, object], str, object]] = []
        self._arrays: list[tuple[np.ndarray, bytes]] = []
        self._owners, self._others = list(owners), list(others)
        self._follow(method, self._owners)
        self.digest = hashlib.sha256(repr(self._parts).encode()).hexdigest()
        self._watched: list[Any] = [
            (get, *zip(*watched, strict=True))
            for get, watched in ((getattr, self._attributes), (dict.get, self._globals))
            if watched
        ]

    def is_current(self) -> bool:
        """Whether every method and constant is still what it was when this was made."""
        for get, holders, names, values in self._watched:
            if not all(map(is_, map(get, holders, names, repeat(MISSING)), values)):
                return False
        return not self._arrays or all(array.tobytes() == saved for array, saved in self._arrays)

    def _follow(self, name: str, classes: list[type]) -> None:
        for place, owner in enumerate(classes):
            if owner in self._owners and hasattr(owner, name):
                self._watch(owner, name)
            for base, value in definitions(owner.__mro__, name):
                self._parts.append((name, place, owner.__mro__.index(base)))
                parts = [getattr(value, part, None) for part in ("fget", "fset", "__func__")]
                functions = [own for part in (value, *parts) if (own := own_function(part))]
                if functions:
                    self._watch(base, name)
                    self._parts.append(type(value).__name__)
                elif owner in self._owners and isinstance(value, CONSTANTS):
                    self._constant(value)
                for function in functions:
                    self._function(function)

    def _watch(self, holder: object, name: str) -> None:
        if not inspect.ismethod(value := getattr(holder, name, MISSING)):  # those are made anew
            self._attributes.append((holder, name, value))

    def _function(self, function: FunctionType) -> None:
        self._parts.append(function.__qualname__)
        if function in self._functions:
            return
        self._functions.add(function)
        self._constant((function.__defaults__, tuple((function.__kwdefaults__ or {}).items())))
        for reference in references(function):
            self._reference(function, reference)
        for code in _with_inner(function.__code__):
            constants = [c for c in code.co_consts if not isinstance(c, CodeType)]
            self._parts += [code.co_code, code.co_exceptiontable, code.co_names, repr(constants)]
            self._parts += [code.co_varnames, code.co_argcount]
            for op in dis.get_instructions(code):
                self._operation(op, code)

    def _operation(self, op: dis.Instruction, code: CodeType) -> None:
        if op.opname == "LOAD_GLOBAL" and op.argval in ("print", "breakpoint"):
            self._refuse(code, line_of(op), f"it calls {op.argval}()")
        if op.opname == "STORE_ATTR":
            self.stored.add(op.argval)
        if op.opname == "LOAD_CONST":  # a string may name an attribute, as in sum("heading")
            values = op.argval if isinstance(op.argval, tuple) else [op.argval]
            names = [value for value in values if isinstance(value, str)]
            self.strings.update(names)
        else:
            names = [op.argval] if op.opname.endswith("_ATTR") else []
        for name in names:
            if name not in self.names:
                self.names.add(name)
                self._follow(name, self._owners + self._others)

    def _reference(self, function: FunctionType, reference: Reference) -> None:
        (root, *rest), values = reference.path, reference.values
        if root in (cells := closure(function)):
            self._watch(cells[root], "cell_contents")
        else:
            self._globals.append((function.__globals__, root, values[0]))
        for holder, name in zip(values, rest, strict=False):
            self._watch(holder, name)
        value, name = values[-1], ".".join(reference.path)
        bound = not isinstance(getattr(value, "__self__", None), ModuleType | None)
        if helper := own_function(value):
            self._function(helper)
        elif "random" in f"{library_of(value) or library_of(getattr(value, '__self__', None))}":
            reason = f"{name} ignores the model's seed, so runs do not repeat; use self.random"
            self._refuse(function.__code__, reference.line, reason)
        elif isinstance(value, CONSTANTS):
            self._constant(value)
        elif callable(value) and not bound and (library_of(value) or is_jitted(value)):
            self._parts.append((library_of(value), getattr(value, "__name__", name)))
        elif isinstance(value, type) and issubclass(value, tuple):
            self._parts.append(getattr(value, "_fields", ()))
        else:
            reason = f"{name} is a {type(value).__name__}, not a number, tuple, array or function"
            self._refuse(function.__code__, reference.line, reason)

    def _constant(self, value: object) -> None:
        if isinstance(value, np.ndarray):
            self._arrays.append((value, value.tobytes()))
            self._parts += [value.dtype.str, value.shape, value.tobytes()]
        elif isinstance(value, tuple):
            self._parts.append((len(value), getattr(value, "_fields", ())))
            for item in value:
                self._constant(item)
        else:
            self._parts.append(repr(value))

    def _refuse(self, code: CodeType, line: int, reason: str) -> None:
        self.obstacle = self.obstacle or Obstacle(code.co_filename, line, reason)
