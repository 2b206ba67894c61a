"""Loops over the other agents, and sums over them.

A block's agents meet its candidates together: one candidate at a time, repeated in every lane.
Each agent thus adds up its neighbours in order, as plain Python does, and no lanes are summed.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from mesa_rc.engine.codegen.builder import DOUBLE, HALF_WORD, POINTER, SINGLE, WORD, Lines, Value
from mesa_rc.engine.codegen.kernel import Kernel, Memory
from mesa_rc.engine.codegen.machine import vector_width
from mesa_rc.engine.runtime.singles import SIGN
from mesa_rc.engine.runtime.space import OPEN, TORUS, Point, Space, as_point, displacement, joins
from mesa_rc.engine.runtime.state import ID, X

#: What can be summed: a row of the state, or one of these.
type Term = int | str
#: Takes a squared radius, and gives the lanes of which a candidate is a neighbour.
type Test = Callable[[Value], Value]
#: A candidate: the offset to it, its test, and a function that reads its rows.
type Met = tuple[Sequence[Value], Test, Callable[[int], Value]]
OFFSETS = ("dx", "dy", "dz")
COUNT, SQUARE, DISTANCE = "count", "squared_distance", "distance"
_BITS = {DOUBLE: WORD, SINGLE: HALF_WORD}  # the integer of the same size


class Other(NamedTuple):
    """Another agent for each lane: its place in one of the others' matrices, and the offset to it.

    `matrix` is "others_state", "by_leaf" or "state". The place is an integer that all lanes share,
    or a vector of doubles.
    """

    matrix: str
    place: Value
    offset: Sequence[Value]


def squared(offset: Sequence[Any]) -> Value:
    total = offset[0] * offset[0]
    for d in offset[1:]:
        total = total + d * d
    return total


def read(kernel: Kernel, matrix: str, row: Value | int, place: Value) -> Value:
    """Read a row of the others at a place, which must be valid in all lanes."""
    b, others = kernel.b, None if matrix == "others_state" else kernel.pointer("others")
    if isinstance(row, int):
        kernel.reads.add(row)
    start = kernel.entry("others_stride") * row
    if place.is_vector or start.is_vector:
        index = (place.as_word() if place.is_vector else place) + start
        return b.load(b.offset(kernel.pointer(matrix, others), index))
    return b.splat(b.load(b.offset(b.offset(kernel.pointer(matrix, others), start), place)))


def _offset(kernel: Kernel, space: Space, wraps: Value, start: Point, end: Point) -> list[Value]:
    """Emit the displacement. A branch spares the work of the edges where nothing crosses one."""
    direct = displacement((OPEN, *space[1:]), start, end)[: kernel.dimensions]
    if not joins(space[0]):
        return list(direct)
    results = [kernel.variable(d, d.element) for d in direct]
    # On a torus the products are whole laps, which are exact whether or not they fuse.
    with kernel.b.when(wraps != 0), kernel.b.fusing(space[0] == TORUS):
        for result, d in zip(results, displacement(space, start, end), strict=False):
            result.store(d)
    return [result.load() for result in results]


def other_at(kernel: Kernel, matrix: str, place: Value) -> Other:
    end = as_point(read(kernel, matrix, X + axis, place) for axis in range(kernel.dimensions))
    wraps = kernel.entry("wraps") if matrix == "others_state" else kernel.b.word(1)
    return Other(matrix, place, _offset(kernel, kernel.space, wraps, kernel.start_point, end))


def is_self(kernel: Kernel, other: Other) -> Value:
    """By `unique_id`, so that an agent does not see its own undriven twin either."""
    return read(kernel, other.matrix, ID, other.place) == kernel.start(ID)


def or_nan(value: Value, condition: Value) -> Value:
    """Turn some lanes into NaN, for which every comparison is false, by setting all their bits."""
    bits = _BITS[value.element]
    return (value.cast("bitcast", bits) | condition.cast("sext", bits)).cast(
        "bitcast", value.element
    )


def _is_within(square: Value, is_same: Value, limit: Value) -> Value:
    """AVX-512 compares under a mask in one step. Elsewhere one NaN serves all the radii."""
    if vector_width() == 8:
        return (square < limit) & ~is_same
    return or_nan(square, is_same) < limit


class Search:
    """A neighbourhood for each lane.

    Its sums are asked for one by one as the rule is read, and all found by one pass at the end.
    """

    def __init__(self, kernel: Kernel) -> None:
        self.kernel, self.sums = kernel, dict[Term, Memory]()

    def each(self, mask: Value) -> AbstractContextManager[tuple[Other, Value]]:
        """Emit a loop. Its body gets an agent, and the lanes of which it is a neighbour."""
        raise NotImplementedError

    def sum(self, term: Term) -> Value:
        if term not in self.sums:
            self.sums[term] = Memory(self.kernel)
        return self.sums[term].load()

    def _sum_here(self, mask: Value) -> None:
        """Reserve the present place for the pass."""
        kernel, place = self.kernel, self.kernel.b.reserve()

        def add_up() -> None:
            with kernel.b.at(place):
                totals = _Totals(kernel, self.sums)
                with self.each(mask) as (other, near):
                    row = partial(read, kernel, other.matrix, place=other.place)
                    totals.add(near, other.offset, row)
                for term, memory in self.sums.items():
                    memory.store(totals.result(term))

        kernel.epilogues.append(lambda: add_up() if self.sums else None)


class _Totals:
    """The running sums of one pass. The count is an integer, which spares the adders of reals."""

    def __init__(self, kernel: Kernel, terms: Iterable[Term], element: str = DOUBLE) -> None:
        self.b, self.element, self.bits = kernel.b, element, _BITS[element]
        # This is 1 wherever there are neighbours. LLVM would add a constant 1 in two steps.
        one = kernel.entry("interact")
        self.one = one if self.bits == WORD else one.cast("trunc", self.bits)
        self.totals = {t: kernel.variable(0, self.bits if t == COUNT else element) for t in terms}

    def add(self, near: Value, offset: Sequence[Value], row: Callable[[int], Value]) -> None:
        """AVX-512 adds under a mask in one step. Elsewhere a weight of 0 or 1 does, as exactly."""
        b = self.b
        for term, total in self.totals.items():
            if term == COUNT:
                value: Any = self.one
            elif isinstance(term, int):
                value = row(term)
            elif term in OFFSETS:
                value = offset[OFFSETS.index(term)]
            else:
                value = squared(offset) if term == SQUARE else np.sqrt(squared(offset))
            if vector_width() == 8:
                total.store(total.load() + value, mask=near)
            elif term == COUNT:
                total.store(total.load() - near.cast("sext", self.bits))
            else:
                weight = b.select(near, b.constant(1.0, self.element), 0.0)
                total.store(b.intrinsic("fmuladd", weight, value, total.load()))

    def result(self, term: Term) -> Value:
        total = self.totals[term].load()
        if term == COUNT:
            count = total if self.bits == HALF_WORD else total.cast("trunc", HALF_WORD)
            return count.cast("sitofp", DOUBLE)
        return total if self.element == DOUBLE else total.cast("fpext", DOUBLE)


class Within(Search):
    """The agents closer than a radius."""

    def __init__(self, kernel: Kernel, radius: Value, mask: Value, is_shared: bool = False) -> None:
        super().__init__(kernel)
        b, self.radius = kernel.b, radius
        kernel.uses.add("uses_radius")
        kernel.reads.update(range(X, X + kernel.dimensions))
        # Tell the loop the largest radius in use, so that it can widen the cells and start again.
        largest = kernel.entry_at("largest_radius")
        with b.when((wider := mask & (radius > b.load(largest, fixed=False))).any()):
            b.store(b.greatest(b.select(wider, radius, 0.0)), largest)
        if not is_shared:  # by way of a variable, where `only_adds_up` sees what it depends on
            self.radius = kernel.variable(radius).load()
            self._sum_here(mask)

    @property
    def limit(self) -> Value:
        return self.radius * abs(self.radius)

    @contextmanager
    def each(self, mask: Value) -> Iterator[tuple[Other, Value]]:
        b = self.kernel.b
        limit = b.select(mask, self.limit, -1.0)
        with _candidates(self.kernel, b.select(limit > 0.0, self.radius, 0.0)) as (other, test):
            yield other, test(limit)


@contextmanager
def _candidates(kernel: Kernel, radius: Value) -> Iterator[tuple[Other, Test]]:
    """Emit a loop over the agents that may be within a radius of some lane."""
    b, (places, n_places) = kernel.b, _shortlist(kernel, radius)
    with kernel.counting(n_places) as k:
        place = b.load(b.offset(places, k, HALF_WORD), HALF_WORD, fixed=False).cast("zext", WORD)
        other = other_at(kernel, "others_state", place)
        yield other, partial(_is_within, squared(other.offset), is_self(kernel, other))


def _shortlist(kernel: Kernel, radius: Value) -> tuple[Value, Value]:
    """Call the function of `shortlist.py`, and give its list and the length.

    In a crowd that drops few. The context then notes so and, unless there are cells, all but every
    sixteenth block take the list of all agents. The result is the same either way.
    """
    b, n_all = kernel.b, kernel.entry("n_candidates")
    kernel.uses.add("uses_shortlist")
    own = kernel.growing(HALF_WORD, is_vector=False).pointer
    places = kernel.variable(kernel.pointer("everyone"), POINTER, is_vector=False)
    n_places, bit = kernel.counter(n_all), 1 << kernel.n_lists % 63
    crowded = b.load(kernel.entry_at("crowded"), WORD, fixed=False)
    is_due = (kernel.entry("first") + kernel.entry("clock") * b.lanes) & 15 * b.lanes == 0
    may_pay = (crowded & bit == 0) | is_due | (kernel.entry("has_cells") != 0)
    with b.when(may_pay & (kernel.entry("is_coarsened") != 0)):
        b.store(b.greatest(radius), kernel.entry_at("radius"))
        b.store(own, kernel.entry_at("listed"))
        kernel.call("shortlist")
        places.store(own)
        n_places.store(n_listed := b.load(kernel.entry_at("n_listed"), WORD, fixed=False))
        is_crowded = n_listed * 2 > n_all
        b.store(b.select(is_crowded, crowded | bit, crowded & ~bit), kernel.entry_at("crowded"))
        kernel.work.update(lambda work: work + n_all * 4)
    return places.load(), n_places.load()


class SharedRadii:
    """The neighbourhoods whose radius follows from constants and the model's numbers alone.

    One pass before the rule finds the sums of all of them, so that each distance is found once.
    """

    def __init__(self, kernel: Kernel, n_rows: int, in_single_precision: bool) -> None:
        self.kernel, self.n_rows, self.is_single = kernel, n_rows, in_single_precision
        self.searches: dict[Value, Within] = {}
        self._place: Lines = kernel.b.reserve()
        kernel.epilogues.append(self._add_up)

    def within(self, radius: Value) -> Within:
        if radius not in self.searches:
            with self.kernel.b.at(self._place):
                self.searches[radius] = Within(self.kernel, radius, self.kernel.agents, True)
        return self.searches[radius]

    def _add_up(self) -> None:
        kernel, element = self.kernel, SINGLE if self.is_single else DOUBLE
        if not (searches := [search for search in self.searches.values() if search.sums]):
            return
        with kernel.b.at(self._place):
            totals = [_Totals(kernel, search.sums, element) for search in searches]
            limits = [
                s.limit.cast("fptrunc", SINGLE) if self.is_single else s.limit for s in searches
            ]
            with self._singles() if self.is_single else self._doubles(searches) as met:
                offset, test, row = met
                for limit, sums in zip(limits, totals, strict=True):
                    sums.add(test(limit), offset, row)
            for search, sums in zip(searches, totals, strict=True):
                for term, memory in search.sums.items():
                    value = sums.result(term)
                    if self.is_single and term == "dy":  # mirrored beyond a flipped edge
                        value = value * self._own_single(SIGN).cast("fpext", DOUBLE)
                    memory.store(value)

    @contextmanager
    def _doubles(self, searches: list[Within]) -> Iterator[Met]:
        b = self.kernel.b
        widest = b.constant(0.0)
        for search in searches:
            widest = b.select(search.radius > widest, search.radius, widest)
        with _candidates(self.kernel, widest) as (other, test):
            yield other.offset, test, partial(read, self.kernel, other.matrix, place=other.place)

    def _own_single(self, row: int) -> Value:
        kernel, b = self.kernel, self.kernel.b
        index = kernel.entry("stride") * row + kernel.entry("first")
        return b.load(b.offset(kernel.pointer("own_singles"), index, SINGLE), SINGLE, True)

    @contextmanager
    def _singles(self) -> Iterator[Met]:
        """Meet the candidates in the matrices that `copy_as_singles` has filled."""
        kernel, b, axes = self.kernel, self.kernel.b, range(self.kernel.dimensions)
        kernel.uses.add("uses_singles")
        space = kernel.space_in(kernel.space[0], lambda side: b.splat(side.cast("fptrunc", SINGLE)))
        start = as_point(map(self._own_single, axes))

        def row(number: int, element: str = SINGLE) -> Value:
            kernel.reads.update([number] * (number < self.n_rows))
            first = kernel.entry("others_stride") * number
            values = b.offset(kernel.pointer("singles"), first, SINGLE)
            return b.splat(b.load(b.offset(values, k, SINGLE), element))

        with kernel.counting(kernel.entry("n_candidates")) as k:
            end = as_point(row(self.n_rows + axis) for axis in axes)
            offset = _offset(kernel, space, kernel.entry("singles_wrap"), start, end)
            is_same = row(ID, HALF_WORD) == kernel.start(ID).as_word().cast("trunc", HALF_WORD)
            with b.fusing():
                square = squared(offset)
            yield offset, partial(_is_within, square, is_same), row
