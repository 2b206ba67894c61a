"""The parts of the library that are written in the subset itself, and translated like any rule.

Each stands for a function of Python's or NumPy's. Where the original would raise, or do something
unusual, it is enough to raise here: the stage then runs in plain Python, with the original.
"""

# ruff: noqa: SIM110 (the shorter spellings are what is being defined)

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

type Key = Callable[[Any], Any] | None

# Python


def counting(start: int, stop: int, step: int) -> Iterator[int]:
    while start < stop if step > 0 else start > stop:
        yield start
        start += step


def range_length(start: int, stop: int, step: int) -> int:
    return max(0, -((start - stop) // step))


def items_of(items: Sequence[Any]) -> Iterator[Any]:
    for k in range(len(items)):
        yield items[k]


def reversed_(items: Sequence[Any], /) -> Iterator[Any]:
    assert isinstance(items, list | tuple | range | np.ndarray)
    return (items[k] for k in range(len(items) - 1, -1, -1))


def _now(items: Iterable[Any]) -> Iterator[Any]:
    """Unlike a function that yields, this fails at once if the items are not iterable."""
    return (item for item in items)


def enumerate_(iterable: Iterable[Any], start: int = 0) -> Iterator[tuple[int, Any]]:
    _now(iterable)
    return _numbered(iterable, range(start, start + 1)[0])


def _numbered(items: Iterable[Any], k: int) -> Iterator[tuple[int, Any]]:
    for item in items:
        yield k, item
        k += 1


def zip_(first: Iterable[Any], /, *others: Sequence[Any], strict: bool = False) -> Iterator[Any]:
    """All but the first must have a length and indices."""
    for items in (first, *others):
        _now(items)
    return _zipped(first, others, bool(strict))


def _zipped(first: Iterable[Any], others: Sequence[Sequence[Any]], strict: bool) -> Iterator[Any]:
    k = 0
    for item in first:
        row = (item,)
        for other in others:
            if k >= len(other):
                assert not strict
                return
        yield row + tuple([other[k] for other in others])
        k += 1
    for other in others if strict else ():
        assert len(other) == k


def map_(function: Callable[[Any], Any], items: Iterable[Any], /) -> Iterator[Any]:
    return (function(item) for item in items)


def filter_(function: Key, items: Iterable[Any], /) -> Iterator[Any]:
    return (item for item in items if (item if function is None else function(item)))


def list_(items: Iterable[Any] = (), /) -> list[Any]:
    return [item for item in items]  # noqa: C416


def extend(items: list[Any], more: Iterable[Any], /) -> None:
    for item in list_(more) if isinstance(more, list) else more:  # it may be the same list
        items.append(item)


def joined(first: list[Any], second: list[Any]) -> list[Any]:
    result = list_(first)
    extend(result, second)
    return result


def part_of(items: list[Any], start: int | None, stop: int | None) -> list[Any]:
    start, stop, n = 0 if start is None else start, len(items) if stop is None else stop, len(items)
    places = range(max(start + n, 0) if start < 0 else start, stop + n if stop < 0 else stop)
    range(start, stop)  # refuses what is not whole
    return [items[k] for k in places if k < n]


def contains(items: Iterable[Any], value: Any) -> bool:
    for item in items:
        if (value,) == (item,):
            return True
    return False


def sum_(items: Iterable[Any], /, start: Any = 0) -> Any:
    assert not isinstance(start, str)
    for item in items:
        start = start + item
    return start


def any_(items: Iterable[Any], /) -> bool:
    for item in items:
        if item:
            return True
    return False


def all_(items: Iterable[Any], /) -> bool:
    for item in items:
        if not item:
            return False
    return True


def extreme(items: Iterable[Any], key: Key, is_least: bool, defaults: tuple[Any, ...]) -> Any:
    """`min` or `max`, which keep the first of equals."""
    is_found, best, best_key = False, None, None
    for item in items:
        own = item if key is None else key(item)
        if not is_found or (own < best_key if is_least else own > best_key):
            is_found, best, best_key = True, item, own
    return best if is_found else defaults[0]


def sorted_(items: Iterable[Any], /, *, key: Key = None, reverse: bool = False) -> list[Any]:
    """Count the items that come before each. Unlike a quicker sort, it keeps lanes in step."""
    items, reverse = list_(items), bool(reverse)
    keys, result = items if key is None else [key(item) for item in items], list_(items)
    for i, own in enumerate(keys):
        assert own == own  # NaN has no place in an order
        rank = 0
        for j, other in enumerate(keys):
            if j < i:
                rank += 0 if (other < own if reverse else own < other) else 1
            elif j > i:
                rank += 1 if (own < other if reverse else other < own) else 0
        result[rank] = items[i]
    return result


def sort(items: list[Any], key: Key, reverse: bool) -> None:
    for k, item in enumerate(sorted_(items, key=key, reverse=reverse)):
        items[k] = item


def divmod_(a: Any, b: Any, /) -> tuple[Any, Any]:
    return a // b, a % b


def pow_(base: Any, exp: Any) -> Any:
    return base**exp


def round_(number: Any, ndigits: int | None = None) -> Any:
    """Python rounds the exact decimal value, so a product that lands on a half is left to it."""
    assert isinstance(number, int | float | np.int64)
    if ndigits is None:
        return int(np.rint(float(number)))
    assert ndigits in range(16)
    assert isinstance(ndigits, int)
    if not isinstance(number, float):
        return +number
    scaled = number * 10**ndigits
    assert abs(scaled) < 2.0**50
    assert abs(scaled - np.rint(scaled)) != 0.5
    return type(number)(np.rint(scaled) / 10**ndigits)


def log(x: Any, base: Any, /) -> float:
    return math.log(x) / math.log(base)


def hypot(*sides: Any) -> float:
    total = 0.0
    for side in sides:
        total = math.hypot(total, side)
    return total


def dist(p: Sequence[Any], q: Sequence[Any], /) -> float:
    return hypot(*[float(a) - float(b) for a, b in zip(p, q, strict=True)])


LIST_METHODS = {"extend": extend, "copy": list_}

# NumPy


def _rows(a: Any, axis: int | None) -> Iterator[Any]:
    """What a reduction combines: all the numbers, or the rows along an axis."""
    assert isinstance(a, np.ndarray | list | tuple)
    assert len(a) > 0
    assert axis is None or type(axis) is int
    if axis is not None and axis != 0:
        assert np.asarray(a).ndim == 2 or (np.asarray(a).ndim == 1 and axis == -1)
        assert axis in (1, -1)
        a = np.asarray(a).T
    for row in a:
        assert np.shape(row) == np.shape(a[0])
        if not np.shape(row):
            yield np.asarray([row])[0]
        elif axis is not None:
            yield np.asarray(row)
        else:
            for number in np.asarray(row):
                assert not np.shape(number)
                yield number


def array_sum(a: Any, axis: int | None = None) -> Any:
    if isinstance(a, list) and not a and axis is None:
        return np.float64(0.0)
    total = None
    for row in _rows(a, axis):
        total = (np.int64(0) if total is None else total) + row
    return total


def array_mean(a: Any, axis: int | None = None) -> Any:
    total, count = None, 0
    for row in _rows(a, axis):
        total, count = (0.0 if total is None else total) + row, count + 1
    return total / count  # type: ignore[operator]


def array_var(a: Any, axis: int | None = None) -> Any:
    mean = array_mean(a, axis)
    return array_mean([(row - mean) ** 2 for row in _rows(a, axis)], None if axis is None else 0)


def array_std(a: Any, axis: int | None = None) -> Any:
    return np.sqrt(array_var(a, axis))


def array_max(a: Any, axis: int | None = None) -> Any:
    best = None
    for row in _rows(a, axis):
        best = np.maximum(row if best is None else best, row)
    return best


def array_min(a: Any, axis: int | None = None) -> Any:
    best = None
    for row in _rows(a, axis):
        best = np.minimum(row if best is None else best, row)
    return best


def _place_of(a: Any, best: Any) -> np.int64:
    for k, number in enumerate(_rows(a, None)):
        if number == best:
            return np.int64(k)
    raise ValueError  # a NaN


def argmax(a: Any) -> np.int64:
    return _place_of(a, array_max(a))


def argmin(a: Any) -> np.int64:
    return _place_of(a, array_min(a))


def array_any(a: Any) -> np.bool_:
    return np.bool_(any_(_rows(a, None)))


def array_all(a: Any) -> np.bool_:
    return np.bool_(all_(_rows(a, None)))


def norm(x: Any) -> np.float64:
    return np.sqrt(sum_((float(number) * float(number) for number in _rows(x, None)), 0.0))


def matrix_product(a: Any, b: Any, /) -> Any:
    """`@` and `np.dot`, for vectors and matrices."""
    a, b = np.asarray(a), np.asarray(b)
    assert a.ndim <= 2
    assert b.ndim <= 2
    if a.ndim == 2:
        return np.array([matrix_product(row, b) for row in a])
    assert len(a) == len(b)
    total = a[0] * b[0]
    for k in range(1, len(a)):
        total = total + a[k] * b[k]
    return total


def cross(a: Any, b: Any) -> np.ndarray:
    (ax, ay, az), (bx, by, bz) = np.asarray(a), np.asarray(b)
    assert np.shape(a) == np.shape(b) == (3,)
    return np.array([ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx])


#: Between two numbers, later versions of NumPy leave a zero its sign. Elsewhere a bound wins a tie.
_CLIP_KEEPS_SIGN = bool(np.signbit(np.clip(-0.0, 0.0, 1.0)))


def clip(a: Any, a_min: Any, a_max: Any) -> Any:
    assert a_min is not None or a_max is not None
    has_both = a_min is not None and a_max is not None
    if _CLIP_KEEPS_SIGN and has_both and not (np.shape(a_min) or np.shape(a_max)):
        return np.minimum(a_max, np.maximum(a_min, a))
    a = a if a_min is None else np.maximum(a, a_min)
    return a if a_max is None else np.minimum(a, a_max)


def clip_method(a: Any, /, min: Any = None, max: Any = None) -> Any:
    return clip(a, min, max)


def roll(a: Any, shift: int) -> np.ndarray:
    a = np.asarray(a)
    assert a.ndim == 1
    assert len(a) > 0
    result = a.copy()
    for k in range(len(a)):
        result[(k + shift) % len(a)] = a[k]
    return result


# Swarms. Plain Python runs these too.


def closest(near: Iterable[Any]) -> Any:
    """Give the nearest neighbour, or None if there is none. A tie goes to the lower `unique_id`."""
    found, least, lowest = None, math.inf, 0
    for other in near:
        square = other.squared_distance
        if square < least or (square == least and other.unique_id < lowest):
            found, least, lowest = other, square, other.unique_id
    return found


def sum_over(near: Iterable[Any], name: str) -> Any:
    total = 0.0
    for other in near:
        total = total + getattr(other, name)
    return total


def next_ahead(agent_id: int, n_ahead: int, ranked: Callable[[int], Any], radius: float) -> Any:
    """`ahead`: go forwards through the ranking, until one is in range or all are too far."""
    while n_ahead > 0:
        n_ahead -= 1
        other = ranked(n_ahead)
        if (other.squared_distance < radius * abs(radius)) & (other.unique_id != agent_id):
            return other
        if other.dx >= radius:
            break
    return None
