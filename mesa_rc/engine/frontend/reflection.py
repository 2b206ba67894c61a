"""What a rule reaches outside itself: globals, modules, and the attributes of classes.

Each is read through the translation's `assumptions`, and follows Python's own order of look-up.
"""

import enum
import inspect
import random
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from types import FunctionType, MemberDescriptorType, ModuleType
from typing import Any

import numpy as np
from numba.extending import is_jitted

from mesa_rc.engine.codegen.builder import POINTER, WORD
from mesa_rc.engine.frontend.assumptions import MISSING, is_data, is_state
from mesa_rc.engine.frontend.lists import Method
from mesa_rc.engine.frontend.operations import python_type
from mesa_rc.engine.frontend.translation import Translation, Unsupported
from mesa_rc.engine.frontend.unions import distributed
from mesa_rc.engine.frontend.values import Number, Object, Union, described, is_number, reject
from mesa_rc.engine.frontend.vectors import table
from mesa_rc.engine.runtime.state import Stored
from mesa_rc.source import is_library

#: The engine either has its own form of these libraries' functions, or does not compile them.
LIBRARIES = {*sys.stdlib_module_names, "numpy", "scipy", "numba", "pandas", "mesa", "sklearn"}
#: What `lookup` gives for an attribute of which the engine has its own form.
BUILT_IN: Any = object()
#: The special methods that would change what the engine does with an agent or a model, and with a
#: tuple, a number or an enum.
_OF_AGENTS = [f"__{name}__" for name in ("getattribute", "eq", "ne", "bool", "len")]
_ARITHMETIC = "add sub mul truediv floordiv mod pow matmul and or xor lshift rshift"
_OTHERS = "lt le gt ge neg pos abs invert getitem iter contains reversed int float index round"
_OPERATIONS = [*_OF_AGENTS, *(f"__{name}__" for name in _OTHERS.split())]
_OPERATIONS += [f"__{form}{name}__" for name in _ARITHMETIC.split() for form in ("", "r", "i")]
_WRITTEN_IN_C = 1 << 8  # the flag of a type that cannot be changed
_ENGINE = str(Path(__file__).parents[1])
_BASE_AGENT = str(Path(__file__).parents[2] / "swarms" / "agent.py")


def is_engines(file: str) -> bool:
    """Whether a file is one whose lines would tell a user nothing."""
    return file.startswith((_ENGINE, _BASE_AGENT))


def python_function(value: Any) -> FunctionType | None:
    """The Python function behind a value, if it is one that is translated along with the rule."""
    if not isinstance(value, FunctionType):
        return None
    is_foreign = str(value.__module__).split(".")[0] in LIBRARIES
    return None if is_foreign and is_library(value.__code__.co_filename) else value


def is_built_in(base: type) -> bool:
    """Whether a class is Mesa's or Python's, or one of ours that is marked `_built_in`."""
    is_foreign = base in random.Random.__mro__ or base.__module__.startswith(("mesa.", "typing"))
    return is_foreign or "_built_in" in vars(base)


def lookup(t: Translation, owner: type, name: str, after: type | None = None) -> Any:
    """Find an attribute in a class or its bases, as it is stored there; or BUILT_IN, or MISSING."""
    bases = t.assumptions.attribute(owner, "__mro__")
    for base in bases[bases.index(after) + 1 if after else 0 :]:
        if is_built_in(base):
            if name in vars(base):
                return BUILT_IN
        elif (value := t.assumptions.item(vars(base), name, base)) is not MISSING:
            return BUILT_IN if Stored in type(value).__bases__ else value
    return MISSING


def is_own(found: object) -> bool:
    """Whether what `lookup` found is to be translated from its own Python."""
    return found is not BUILT_IN and found is not MISSING


def require_plain_class(t: Translation, owner: type, names: Sequence[str] = _OF_AGENTS) -> None:
    """Refuse a class that has its own Python for any of these special methods."""
    for base in owner.__mro__:
        if not (is_built_in(base) or base.__flags__ & _WRITTEN_IN_C):
            for name in names:
                method = t.assumptions.item(vars(base), name, base)
                if python_function(method) or is_jitted(method):
                    raise Unsupported(f"{owner.__name__} has its own {name}")


def bind(t: Translation, found: Any, name: str, instance: Any, owner: type) -> Any:
    """Give what a class's attribute is when it is read from an instance or, for None, the class."""
    if isinstance(found, staticmethod | classmethod):
        return (
            found.__func__ if isinstance(found, staticmethod) else Method(t, found.__func__, owner)
        )
    if instance is not None and type(found) is property:
        return t.call(found.fget, instance)
    if isinstance(found, FunctionType) or is_jitted(found):
        found = getattr(found, "__stage__", found)
        return found if instance is None else Method(t, found, instance)
    if hasattr(type(found), "__get__"):
        raise Unsupported(f"{name} is a {type(found).__name__}; make it a method or a property")
    return adopt(t, found, name)


def adopt(t: Translation, value: Any, name: str) -> Any:
    """Make a symbolic value of a global or the like. All but its arrays are built in."""
    if type(value) is np.ndarray:
        return from_data(t, value, name, iter([t.assumptions.of_array(value)]))
    if isinstance(value, enum.Flag):
        raise Unsupported(f"{name} is a Flag; use an IntEnum")
    if not isinstance(value, Object | Number | Union | type):
        is_operand = isinstance(value, tuple | int | float | str | enum.Enum)
        require_plain_class(t, type(value), _OPERATIONS if is_operand else ["__getattribute__"])
    if isinstance(value, tuple):
        return tuple.__new__(type(value), [adopt(t, item, name) for item in value])
    if isinstance(value, list | dict | set | np.ndarray):
        raise Unsupported(f"{name} is a {type(value).__name__}; make it a tuple or a NumPy array")
    return value


def from_data(t: Translation, value: Any, name: str, places: Iterator[int]) -> Any:
    """Make a symbolic value that is read from the kernel's data, at these places."""
    if isinstance(value, tuple):
        require_plain_class(t, type(value), _OPERATIONS)
        return tuple.__new__(type(value), [from_data(t, item, name, places) for item in value])
    if not (is_data(value) or type(value) is np.ndarray):
        return adopt(t, value, name)
    if is_state(value):
        raise Unsupported(
            f"{name} is a view on agents' columns, which change as they step; "
            "keep a .copy(), or use self.neighbors(r)"
        )
    number = t.b.load(t.b.offset(t.kernel.pointer("data"), next(places)))
    if is_data(value):
        return Number(t.b.splat(number), type(value))
    return table(t, value, number.cast("fptosi", WORD).cast("inttoptr", POINTER))


@distributed
def attribute(t: Translation, holder: Any, name: str) -> Any:
    if isinstance(holder, Object):
        return holder.attribute(name)
    if isinstance(holder, tuple) and name in getattr(holder, "_fields", ()):
        return holder[holder._fields.index(name)]  # type: ignore[attr-defined]
    if isinstance(holder, enum.Enum) and name in ("name", "value"):
        return adopt(t, getattr(holder, name), name)
    if isinstance(holder, enum.EnumType) and name in holder.__members__:
        return adopt(t, holder[name], name)
    if isinstance(holder, ModuleType):
        found = t.assumptions.attribute(holder, name)
    elif isinstance(holder, type):
        if is_own(found := lookup(t, holder, name)):
            return bind(t, found, name, None, holder)
    elif isinstance(holder, random.Random | np.random.Generator | np.random.RandomState):
        raise Unsupported("it draws numbers that do not follow the model's seed; use self.random")
    elif holder is None or isinstance(holder, str) or is_number(holder):
        reject(t, f"uses the {name} of", holder)
    else:  # an object that holds settings, or a named tuple
        t.assumptions.item(getattr(holder, "__dict__", {}), name, holder)
        stored = inspect.getattr_static(holder, name, MISSING)
        if stored is lookup(t, type(holder), name) and isinstance(stored, FunctionType | property):
            return bind(t, stored, name, holder, type(holder))
        is_plain = isinstance(stored, MemberDescriptorType) or not hasattr(type(stored), "__get__")
        found = (
            t.assumptions.attribute(holder, name) if is_plain and stored is not MISSING else MISSING
        )
    if found is MISSING or found is BUILT_IN:
        title = getattr(holder, "__name__", described(holder))
        raise Unsupported(f"a compiled rule cannot use the {name} of {title}")
    return adopt(t, found, name)


@distributed
def set_attribute(t: Translation, holder: Any, name: str, value: Any) -> None:
    if not isinstance(holder, Object):
        raise Unsupported(
            f"it sets the {name} of {described(holder)}; a rule changes only its agent"
        )
    holder.set_attribute(name, value)


@distributed
def inherited(t: Translation, function: Any, after: Any, instance: Any, name: str) -> Any:
    """Give ``super().name``."""
    owner = python_type(t, instance)
    if function is not super or not (isinstance(owner, type) and after in owner.__mro__):
        raise Unsupported("it uses super() for something other than an agent or its model")
    if (found := lookup(t, owner, name, after)) is MISSING:
        raise Unsupported(f"no base of {after.__name__} has {name}")
    return instance.built_in(name) if found is BUILT_IN else bind(t, found, name, instance, owner)


def is_named_tuple(kind: type) -> bool:
    return tuple in kind.__bases__ and hasattr(kind, "_field_defaults")


def named_tuple(
    t: Translation, kind: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]
) -> Any:
    """Its constructor only stores what it is given, so it can be given symbolic values."""
    t.assumptions.attribute(kind.__new__, "__defaults__")
    try:
        return adopt(t, kind(*arguments, **keywords), kind.__name__)
    except TypeError:
        raise Unsupported(f"it calls {kind.__name__} with the wrong arguments") from None
