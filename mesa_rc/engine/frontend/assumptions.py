"""All that a translation has read from Python, so that it is known when that changes.

The front end reads globals, closures, class attributes and functions' code only through this
record. So the record is complete by construction, and nothing has to predict what will be read.
The model's numbers and arrays are not built in: they travel as *data*, and only their form is
assumed.
"""

import enum
from collections.abc import Iterator, Mapping
from itertools import repeat
from operator import call, getitem, is_
from types import BuiltinFunctionType, FunctionType, ModuleType
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

MISSING: Any = type("Missing", (), {"__repr__": lambda self: "nothing"})()
NUMBER_TYPES = (bool, int, float, np.bool_, np.int64, np.float64)
#: Compiled whole numbers are doubles. Up to this they are exact, with room to count on.
LARGEST_WHOLE = 2**52
#: Values that cannot change, or whose parts are read through the record.
CONSTANT_TYPES: tuple[type, ...] = (str, type(None), enum.Enum, type, ModuleType, FunctionType)
CONSTANT_TYPES += (BuiltinFunctionType, np.ufunc)

_states = WeakValueDictionary[int, Any]()  # the arrays that own populations' numbers, by identity


def as_state(matrix: np.ndarray) -> np.ndarray:
    """Note a population's matrix. A kernel sees it change later than plain Python does."""
    _states[id(matrix.base)] = matrix.base
    return matrix


def is_state(array: object) -> bool:
    """Whether an array is a view on such a matrix."""
    while array is not None and id(array) not in _states:
        array = getattr(array, "base", None)
    return array is not None


def is_data(value: object) -> bool:
    is_huge = isinstance(value, int | np.integer) and abs(int(value)) > LARGEST_WHOLE
    return type(value) in NUMBER_TYPES and not is_huge


def is_supported(value: object) -> bool:
    """Whether `form_of` and `data_of` together hold all that there is to a value."""
    if isinstance(value, tuple):
        return all(map(is_supported, value))
    return is_data(value) or type(value) is np.ndarray or isinstance(value, CONSTANT_TYPES)


def form_of(value: Any) -> object:
    """What of a value is built into machine code."""
    if is_data(value):
        return type(value)
    if type(value) is np.ndarray:
        return value.dtype, value.shape, value.strides, is_state(value)
    if isinstance(value, tuple):
        return type(value), *map(form_of, value)
    if isinstance(value, CONSTANT_TYPES):
        return "constant", type(value), value
    return "other", type(value)


def data_of(value: Any) -> Iterator[float]:
    """What of a value is passed at each call: its numbers, and the addresses of its arrays."""
    if is_data(value):
        yield value
    elif type(value) is np.ndarray:
        yield value.__array_interface__["data"][0]
    elif isinstance(value, tuple):
        for item in value:
            yield from data_of(item)


class Assumptions:
    """The record. `n_columns` is that of the input, if the translation has asked for it."""

    def __init__(self, model: object, n_columns: int) -> None:
        self.n_data = 0
        self.n_columns: int | None = None
        self._present = model, n_columns
        self._attributes: dict[tuple[int, str], tuple[object, str, object]] = {}
        self._items: dict[tuple[int, str], tuple[Mapping[str, Any], str, object]] = {}
        self._places: dict[str | int, int] = {}  # in the data, by name or by an array's identity
        self._arrays: dict[int, np.ndarray] = {}
        self._forms: list[object] = []
        self._not_set: set[str] = set()

    def attribute(self, holder: object, name: str) -> Any:
        value = _attribute(holder, name)
        self._attributes[id(holder), name] = holder, name, value
        return value

    def item(self, mapping: Mapping[str, Any], name: str, owner: object = None) -> Any:
        """Read from a namespace. That of a class is a new view each time, so name its `owner`."""
        value = mapping.get(name, MISSING)
        self._items[id(mapping if owner is None else owner), name] = mapping, name, value
        return value

    def columns(self) -> int:
        self.n_columns = self._present[1]
        return self.n_columns

    def is_set_on_model(self, name: str) -> bool:
        """Whether the model itself has an attribute, which then hides its class's method."""
        if not (is_set := name in vars(self._present[0])):
            self._not_set.add(name)
        return is_set

    def of_model(self, name: str) -> tuple[Any, int]:
        """Give an attribute of the model, and the place of its data."""
        value = getattr(self._present[0], name, MISSING)
        return value, self._place(name, value)

    def of_array(self, array: np.ndarray) -> int:
        """Give the place of the address of an array that is a global, or a class's attribute."""
        self._arrays[id(array)] = array
        return self._place(id(array), array)

    def _place(self, key: str | int, value: object) -> int:
        if key not in self._places:
            self._places[key] = self.n_data
            self._forms.append(form_of(value))
            self.n_data += len(list(data_of(value)))
        return self._places[key]

    def close(self) -> None:
        """Let go of the model, and arrange the record so that it is quick to check."""
        del self._present
        self._by_attribute = [*zip(*self._attributes.values(), strict=True)] or [(), (), ()]
        items, absent = [], dict[int, tuple[Any, set[str]]]()
        for (owner, name), (mapping, _, value) in self._items.items():
            if value is MISSING:  # most are, and these are checked a namespace at a time
                absent.setdefault(owner, (mapping.keys().isdisjoint, set()))[1].add(name)
            else:
                items.append((mapping, name, value))
        self._by_item = [*zip(*items, strict=True)] or [(), (), ()]
        self._absent = [*zip(*absent.values(), strict=True)] or [(), ()]

    def code_holds(self, model: object, n_columns: int) -> bool:
        """Whether every function, global and class attribute is still the same object."""
        (holders, names, values), (mappings, keys, items) = self._by_attribute, self._by_item
        try:
            found = all(map(is_, map(getattr, holders, names, repeat(MISSING)), values))
        except ValueError:  # an empty cell of a closure
            found = all(map(is_, map(_attribute, holders, names), values))
        try:
            found = found and all(map(is_, map(getitem, mappings, keys), items))
        except KeyError:
            return False
        return (
            found
            and all(map(call, *self._absent))
            and self.n_columns in (None, n_columns)
            and vars(model).keys().isdisjoint(self._not_set)
        )

    def values(self, model: object) -> list[Any]:
        """The present values of all that travels as data."""
        arrays = self._arrays
        return [getattr(model, k, MISSING) if type(k) is str else arrays[k] for k in self._places]  # type: ignore[index]

    def forms_hold(self, values: list[Any]) -> bool:
        return list(map(form_of, values)) == self._forms


def _attribute(holder: object, name: str) -> Any:
    try:
        return getattr(holder, name, MISSING)
    except ValueError:  # an empty cell of a closure
        return MISSING
