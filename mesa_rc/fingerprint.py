"""Fingerprints of users' code, which tell whether machine code or a stored score still holds."""

from __future__ import annotations

import dataclasses
import functools
import pickle
import sys
from collections.abc import Iterator
from pathlib import Path
from types import CellType, CodeType, FunctionType, MappingProxyType, ModuleType
from typing import TYPE_CHECKING, NamedTuple

from joblib.hashing import NumpyHasher

from mesa_rc.operands import operands
from mesa_rc.source import helpers_of, is_library, own_modules

if TYPE_CHECKING:
    from _typeshed import DataclassInstance


class _File(NamedTuple):
    """Counts by its text, where a plain path counts by its name."""

    path: Path


def fingerprint(value: object) -> str:
    """Sixteen hexadecimal digits that stand for any object, and are the same in every process.

    A library's function or class counts by its name. A user's counts by its compiled code, the
    values that it refers to, its file (unless that is the running script or a notebook), and the
    files of the user's own modules that it imports.
    """
    return _Hasher().hash(value)[:16]


def own_files(value: object) -> dict[Path, bytes]:
    """The text of each of the user's files that an object's fingerprint depends on."""
    (hasher := _Hasher()).hash(value)
    return hasher.files


class _Hasher(NumpyHasher):
    """joblib's hash, which knows arrays, sets and dicts, but takes all code by its name."""

    def __init__(self) -> None:
        super().__init__("sha256")
        self.files: dict[Path, bytes] = {}
        self._seen: dict[int, tuple[int, object]] = {}  # holds the objects, so that ids last

    def save(self, value: object) -> None:
        value = _unwrapped(value)
        if isinstance(value, FunctionType | type | ModuleType) or dataclasses.is_dataclass(value):
            first = id(value) not in self._seen
            number, _ = self._seen.setdefault(id(value), (len(self._seen), value))
            value = [*_describe(value)] if first else f"object {number}"
        elif isinstance(value, CodeType):  # without the file's name and the numbers of its lines
            value = [value.co_code.hex(), value.co_consts, value.co_names]
        elif isinstance(value, _File):
            value = self.files.setdefault(value.path, value.path.read_bytes()).hex()
        elif isinstance(value, MappingProxyType):
            value = dict(value)
        elif isinstance(value, frozenset):  # joblib sorts only sets
            value = set(value)
        elif type(value) is tuple:  # pickle notes which tuples are one object, and that varies
            value = [*value]
        try:
            super().save(value)
        except (TypeError, pickle.PicklingError):  # such as a lock, which has no value to go by
            super().save(type(value).__qualname__)


def _unwrapped(value: object) -> object:
    """The function behind a descriptor, a cache or a Numba kernel."""
    match value:
        case property():
            return value.fget
        case functools.cached_property():
            return value.func
        case FunctionType() | type() | ModuleType():
            return value
    wraps = callable(value) or isinstance(value, classmethod)
    return _unwrapped(value.__wrapped__) if wraps and hasattr(value, "__wrapped__") else value


def _describe(code: FunctionType | type | ModuleType | DataclassInstance) -> Iterator[object]:
    if not isinstance(code, FunctionType | type | ModuleType):  # a dataclass, less its caches
        yield [type(code), *(getattr(code, field.name) for field in dataclasses.fields(code))]
        return
    if isinstance(code, ModuleType):
        yield _files(code) or code.__name__
        return
    module = sys.modules.get(code.__module__)
    yield code.__qualname__
    named = module
    for name in code.__qualname__.split("."):
        named = getattr(named, name, None)
    if (
        module
        and not _is_users(module)
        and (_unwrapped(named) is code or module.__name__ == "builtins")
    ):
        yield module.__name__
        return
    yield _files(module)
    if isinstance(code, type):
        yield code.__bases__
        yield {
            name: value
            for name, value in vars(code).items()
            if not name.startswith("_") or _is_users_function(value)
            if not name.startswith("__annotat")  # Python 3.14 keeps these as a function
        }
        return
    yield code.__code__, code.__defaults__, code.__kwdefaults__
    yield [cell.cell_contents for cell in code.__closure__ or () if cell != CellType()]
    if _is_users_function(code):
        names = operands(code.__code__, "LOAD_GLOBAL", "LOAD_NAME")
        yield {name: code.__globals__[name] for name in names if name in code.__globals__}
        for name, file in own_modules(operands(code.__code__, "IMPORT_NAME")):
            yield _with_helpers(file, name if file.stem == "__init__" else name.rpartition(".")[0])


def _is_users(module: ModuleType) -> bool:
    file = getattr(module, "__file__", None)
    return module.__name__ == "__main__" or bool(file and not is_library(file))


def _is_users_function(value: object) -> bool:
    value = _unwrapped(value)
    return isinstance(value, FunctionType) and not is_library(value.__code__.co_filename)


def _files(module: ModuleType | None) -> list[_File]:
    if module is None or module.__name__ == "__main__" or not _is_users(module):
        return []
    return _with_helpers(Path(module.__file__ or ""), module.__package__ or "")


def _with_helpers(path: Path, package: str) -> list[_File]:
    files = [path, *helpers_of(path, package).values()] if path.is_file() else []
    return [*map(_File, files)]
