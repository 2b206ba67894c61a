"""NumPy arrays of a fixed shape: an agent's vectors, the model's tables, and what is made of them.

As in NumPy, a `Vector` is a view on a `Buffer`, so a slice shares its numbers with the original. An
operation reads all its operands before it writes, and is written out element by element.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from mesa_rc.engine.codegen.builder import DOUBLE, WORD, Value
from mesa_rc.engine.codegen.kernel import Memory
from mesa_rc.engine.frontend import numbers, prelude
from mesa_rc.engine.frontend.lists import List, Method, is_constant_slice, is_short, unroll
from mesa_rc.engine.frontend.translation import Translation, Unsupported
from mesa_rc.engine.frontend.unions import Builtin, choose, distributed
from mesa_rc.engine.frontend.values import (
    Number,
    Object,
    Shape,
    Union,
    is_number,
    lanes,
    reject,
    type_of,
)
from mesa_rc.engine.frontend.variables import Variable

MOST_ELEMENTS = 1024  # of an operation
DTYPES = (np.bool_, np.int64, np.float64)


class Buffer(Object):
    """Numbers of one type, at indices from `low` to `high`. One without a `memory` is read-only."""

    def __init__(
        self, t: Translation, dtype: type, size: int, read: Callable[[Any], Value], low: int = 0
    ) -> None:
        super().__init__(t)
        self.dtype, self.low, self.size, self._read = dtype, low, size, read
        self.memory: Memory | None = None
        self.is_shared = False  # with a generator, which may change it after it has yielded
        self.why_fixed = "it changes an array, and a compiled rule changes only its agent"

    @classmethod
    def in_memory(cls, t: Translation, dtype: type, memory: Memory) -> Buffer:
        buffer = cls(t, dtype, memory.size, memory.load)
        buffer.memory = memory
        return buffer

    def _safe(self, index: Value | int) -> Value | int:
        return index - self.low if isinstance(index, int) else (index - self.low).clamped(self.size)

    def load(self, index: Value | int) -> Number:
        return Number(self._read(self._safe(index)), self.dtype)

    def store(self, number: Any, index: Value | int) -> None:
        if self.memory is None:
            raise Unsupported(self.why_fixed)
        value = lanes(self.t, numbers.convert(self.t, self.dtype, number))
        self.memory.store(value, self._safe(index), self.t.mask)


class Vector(Object):
    """A view. Its `offset` is a constant, or a vector of doubles."""

    description = "an array"

    def __init__(
        self, buffer: Buffer, shape: tuple[int, ...], strides: tuple[int, ...], offset: Any = 0
    ) -> None:
        super().__init__(buffer.t)
        self.buffer, self.shape, self.strides, self.offset = buffer, shape, strides, offset

    def python_type(self) -> type:
        return np.ndarray

    def length(self) -> int:
        return self.shape[0]

    def _places(self) -> np.ndarray:
        _require_small(self.shape)
        places = [self.offset + int(np.dot(i, self.strides)) for i in np.ndindex(self.shape)]
        return _objects(places, self.shape)

    def elements(self) -> np.ndarray:
        """Read all numbers, into a NumPy array of objects that does the broadcasting."""
        return _objects([self.buffer.load(place) for place in self._places().flat], self.shape)

    def assign(self, value: Any) -> None:
        """Emit ``self[...] = value``."""

        @distributed
        def store(t: Translation, source: Any) -> None:
            items = numbers.fold(t, np.broadcast_to, elements_of(source), self.shape)
            for place, item in zip(self._places().flat, items.flat, strict=True):
                self.buffer.store(item, place)

        store(self.t, as_operand(self.t, value))

    def _view(self, key: Any) -> Vector:
        """Apply whole numbers, slices and None, as NumPy's basic indexing does."""

        @distributed
        def view(t: Translation, *keys: Any) -> Vector:
            axes, offset = list(zip(self.shape, self.strides, strict=True)), self.offset
            kept: list[tuple[int, int]] = []
            for key in keys:
                if key is None:
                    kept.append((1, 0))
                    continue
                if not axes:
                    t.fail("an array has too many indices")
                length, stride = axes.pop(0)
                if isinstance(key, slice) and is_constant_slice(key):
                    chosen = numbers.fold(t, range(length).__getitem__, key)
                    offset = offset + chosen.start * stride
                    kept.append((len(chosen), chosen.step * stride))
                elif not length or (is_number(key) and numbers.is_boolean(type_of(key))):
                    raise Unsupported("an array's index must be a whole number; use int()")
                else:
                    offset = offset + numbers.as_index(t, key, length) * stride
            shape, strides = zip(*kept, *axes, strict=True) if kept or axes else ((), ())
            return Vector(self.buffer, shape, strides, offset)

        return view(self.t, *key if isinstance(key, tuple) else [key])

    def item(self, key: Any) -> Any:
        read = distributed(lambda t, view: view if view.shape else view.buffer.load(view.offset))
        return read(self.t, self._view(key))

    def set_item(self, key: Any, value: Any) -> None:
        distributed(lambda t, view: view.assign(value))(self.t, self._view(key))

    def each(self, body: Callable[[Any], None]) -> None:
        if is_short(self.t, len(places := range(self.shape[0]))):
            unroll(self.t, map(self.item, places), len(places), body)
        else:
            self.t.call(prelude.items_of, self).each(body)

    def attribute(self, name: str) -> Any:
        if name in ("shape", "size", "ndim"):
            return {"shape": self.shape, "size": math.prod(self.shape), "ndim": len(self.shape)}[
                name
            ]
        if name == "T":
            return Vector(self.buffer, self.shape[::-1], self.strides[::-1], self.offset)
        if name == "astype":
            return Builtin(self.t, lambda dtype: as_vector(self.t, self, dtype, True))
        if name in ("sum", "mean", "std", "var", "min", "max", "argmin", "argmax", "any", "all"):
            return Method(self.t, getattr(np, name), self)
        if name in ("dot", "clip", "copy"):
            return Method(
                self.t, prelude.clip_method if name == "clip" else getattr(np, name), self
            )
        return super().attribute(name)

    def take_apart(self, variable: Variable) -> tuple[Shape, Sequence[Any]]:
        """A buffer that a loop has made is made anew in its next turn, so its numbers are copied.

        That keeps the meaning as long as nothing else refers to it. A list's copies, which nothing
        keeps track of, become read-only along with their original.
        """
        buffer = self.buffer
        if variable.can_refer_to(buffer):
            is_constant = isinstance(self.offset, int)
            shape = _view, buffer, self.shape, self.strides, self.offset if is_constant else None
            return shape, [] if is_constant else [Number(self.offset, int)]
        if variable.copied is None or buffer.is_shared:
            buffer.memory, buffer.why_fixed = None, _SHARED
        elif buffer.memory:
            if buffer in variable.copied:
                raise Unsupported(_SHARED)
            variable.copied.add(buffer)
        return (_copy, self.shape, buffer.dtype, bool(buffer.memory)), list(self.elements().flat)


_SHARED = "an array that a loop makes is kept in two places, and may change; give one a .copy()"


def _view(
    t: Translation, parts: list[Number], buffer: Buffer, shape: Any, strides: Any, offset: Any
) -> Vector:
    return Vector(buffer, shape, strides, parts[0].value if parts else offset)


def _copy(
    t: Translation, parts: list[Any], shape: tuple[int, ...], dtype: type, is_writable: bool
) -> Vector:
    vector = new_vector(t, _objects(parts, shape), dtype)
    if not is_writable:
        vector.buffer.memory, vector.buffer.why_fixed = None, _SHARED
    return vector


def note_shared(value: Any) -> None:
    """Mark the buffers that a value holds."""
    if isinstance(value, Vector):
        value.buffer.is_shared = True
    elif isinstance(value, tuple | Union):
        for part in value if isinstance(value, tuple) else value.alternatives:
            note_shared(part)


def _objects(items: Sequence[Any], shape: tuple[int, ...]) -> np.ndarray:
    return np.fromiter(items, object, len(items)).reshape(shape)


def _require_small(shape: tuple[int, ...]) -> None:
    if math.prod(shape) > MOST_ELEMENTS:
        raise Unsupported(f"arithmetic on over {MOST_ELEMENTS} numbers at once needs a loop")


def new_vector(t: Translation, items: np.ndarray, dtype: type) -> Vector:
    _require_small(items.shape)
    memory = Memory(t.kernel, size=max(items.size, 1))
    convert = distributed(lambda t, item: numbers.convert(t, dtype, item))
    for k, item in enumerate(items.flat):
        memory.store(lanes(t, convert(t, item)), k)
    strides = tuple(math.prod(items.shape[axis + 1 :]) for axis in range(items.ndim))
    return Vector(Buffer.in_memory(t, dtype, memory), items.shape, strides)


def table(t: Translation, array: np.ndarray, address: Value) -> Vector:
    """View an array of Python's, which is read where it is."""
    b, dtype = t.b, array.dtype.type
    if dtype not in DTYPES or not (array.ndim and array.flags.aligned and array.dtype.isnative):
        raise Unsupported(f"an array of {array.dtype} does not compile; use .astype(float) or int")
    strides = tuple(stride // array.itemsize for stride in array.strides)
    reaches = [stride * max(side - 1, 0) for stride, side in zip(strides, array.shape, strict=True)]
    low, element = (
        sum(min(reach, 0) for reach in reaches),
        {np.bool_: "i8", np.int64: WORD}.get(dtype, DOUBLE),
    )

    def read(index: Value | int) -> Value:
        place = index + low if isinstance(index, int) else index.as_word() + low
        value = b.splat(b.load(b.offset(address, place, element), element))
        if dtype is np.bool_:
            return (value != 0).cast("uitofp", DOUBLE)
        return value if element == DOUBLE else numbers.whole(t, value.cast("sitofp", DOUBLE)).value

    buffer = Buffer(t, dtype, sum(map(abs, reaches)) + 1, read, low)
    buffer.loops = ()
    return Vector(buffer, array.shape, strides)


def elements_of(operand: Any) -> np.ndarray:
    return operand.elements() if isinstance(operand, Vector) else _objects([operand], ())


def as_dtype(dtype: Any) -> type:
    kind = np.dtype(dtype).type if isinstance(dtype, type | str) else None
    if kind not in DTYPES:
        raise Unsupported("a compiled array holds float, int or bool")
    return kind


@distributed
def as_operand(t: Translation, value: Any) -> Any:
    """Leave a number as it is, and make anything else an array."""
    return value if is_number(value) else as_vector(t, value)


def _nested(value: Any) -> np.ndarray:
    if not isinstance(value, tuple | List):
        return elements_of(value)
    rows = [
        _nested(item) for item in (value.constant_items() if isinstance(value, List) else value)
    ]
    if len({row.shape for row in rows}) > 1:
        raise Unsupported("the rows of an array must have one length")
    return _objects(
        [item for row in rows for item in row.flat], (len(rows), *(rows[0].shape if rows else ()))
    )


def as_vector(t: Translation, value: Any, dtype: Any = None, copy: bool = False) -> Any:
    """`np.asarray`. Unless it is given, the dtype is the widest among the numbers of each lane."""
    if isinstance(value, Vector):
        dtype = value.buffer.dtype if dtype is None else as_dtype(dtype)
        return (
            new_vector(t, value.elements(), dtype)
            if copy or dtype is not value.buffer.dtype
            else value
        )
    if not isinstance(value, tuple | List):
        reject(t, "makes an array of", value)
    items = _nested(value)
    if dtype is not None or not items.size:
        return new_vector(t, items, as_dtype(float if dtype is None else dtype))

    def all_are(test: Callable[[type], bool]) -> Value | bool:
        result = t.b.true
        for item in items.flat:
            found = t.b.false
            for condition, number in (
                item.alternatives if isinstance(item, Union) else [(t.b.true, item)]
            ):
                found = found | condition if is_number(number) and test(type_of(number)) else found
            result = result & found
        return result is t.b.true if result is t.b.true or result is t.b.false else result

    def of(kind: type) -> Callable[[], Vector]:
        return lambda: new_vector(t, items, kind)

    def wider() -> Any:
        return choose(t, all_are(numbers.is_whole), of(np.int64), of(np.float64))

    return choose(t, all_are(numbers.is_boolean), of(np.bool_), wider)


def elementwise(t: Translation, function: Callable[..., Any], *operands: Any) -> Any:
    """Apply a function of numbers as a ufunc does. It must give numbers of one NumPy type."""

    @distributed
    def on_all(t: Translation, *operands: Any) -> Any:
        if not any(isinstance(operand, Vector) for operand in operands):
            return function(*operands)
        arrays = numbers.fold(t, np.broadcast_arrays, *map(elements_of, operands))
        if not arrays[0].size:
            raise Unsupported("it computes with an empty array")
        results = [function(*items) for items in zip(*(a.flat for a in arrays), strict=True)]
        return new_vector(t, _objects(results, arrays[0].shape), type_of(results[0]))

    return on_all(t, *(as_operand(t, operand) for operand in operands))
