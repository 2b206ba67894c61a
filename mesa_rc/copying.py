"""Copies of users' objects that share nothing with the original but code."""

import io
import pickle
import weakref
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle


def duplicate[T](value: T) -> T:
    """Copy deeply. `copy.deepcopy` would leave weak references and closures on the original."""
    data, shared = pickled(value)
    unpickler: Any = type("Unpickler", (pickle.Unpickler,), {"persistent_load": shared.get})
    copied: T = unpickler(io.BytesIO(data)).load()
    return copied


def pickled(value: object) -> tuple[bytes, dict[int, object]]:
    """Give an object's state as bytes, and the classes, functions and modules that they name."""
    pickler = _Pickler(file := io.BytesIO())
    try:
        pickler.dump(value)
    except (TypeError, pickle.PicklingError) as error:
        raise ValueError(
            f"cannot copy the model or function ({error}); "
            "keep open files, locks and generators out of it"
        ) from error
    return file.getvalue(), pickler.shared


class _Pickler(cloudpickle.Pickler):
    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.shared: dict[int, object] = {}

    def persistent_id(self, value: Any) -> int | None:
        kind = type(value)  # `isinstance` would look through a weak proxy
        code = issubclass(kind, type | ModuleType | CodeType)  # a pickled one would lose its file
        plain = kind is FunctionType and "<" not in value.__code__.co_qualname
        if code or plain or (issubclass(kind, weakref.ref) and value() is None):
            self.shared[id(value)] = value
            return id(value)
        return None

    def reducer_override(self, value: Any) -> object:
        kind = type(value)
        if kind in weakref.ProxyTypes:
            return weakref.proxy, (value.__repr__.__self__,)
        if issubclass(kind, weakref.ref):
            return kind, (value(),)
        if kind in (weakref.WeakKeyDictionary, weakref.WeakValueDictionary):
            return kind, (), None, None, iter(list(value.items()))
        return super().reducer_override(value)
