"""The compiled forms of `neighbors`, `ahead`, sums, fields and `random`."""

import functools
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from mesa_rc.compiled import inlined, kernel
from mesa_rc.swarms.engine.draws import draw
from mesa_rc.swarms.engine.edges import FLIPPED, OPEN, TORUS, way
from mesa_rc.swarms.engine.fields import FIELD, cell_of
from mesa_rc.swarms.engine.memory import F64, I32, I64, load, peek, poke, store
from mesa_rc.swarms.engine.state import CHANNEL, CONTEXT, LANES, ORDER, RANK, Slot, X, Y
from mesa_rc.swarms.engine.views import (
    Neighbor,
    Neighborhood,
    entry_of,
    frame_of,
    pack,
    place_of,
    way_at,
)

VECTOR = ir.VectorType(F64, LANES)
WAY = ("dx", "dy", "squared_distance")


def _pointer(kind: types.Type, view: Any, offset: int) -> Any:
    def emit(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> Any:
        return builder.bitcast(frame_of(builder, args[0], offset), context.get_value_type(kind))

    return kind(view), emit


@intrinsic
def context_of(_: Any, view: Any) -> Any:
    return _pointer(numba.from_dtype(CONTEXT), view, 0)


@intrinsic
def field_of(_: Any, view: Any) -> Any:
    return _pointer(numba.from_dtype(FIELD), view, len(CONTEXT) + view.number * len(FIELD))


@intrinsic
def own_columns(_: Any, view: Any) -> Any:
    return _pointer(types.CPointer(types.float64), view, view.program.n_given)


@inlined
def _measure(
    seen: int, ways: int, stride: int, count: int, k: int, edges: int, width: float, height: float
) -> None:
    x, y = peek(seen, X * stride + k, "state"), peek(seen, Y * stride + k, "state")
    for j in range((count + LANES - 1) // LANES * LANES):
        there_x, there_y = peek(seen, X * stride + j, "state"), peek(seen, Y * stride + j, "state")
        dx, dy = way(x, y, there_x, there_y, edges, width, height)
        poke(ways, j, "way0", dx)
        poke(ways, stride + j, "way1", dy)
        poke(ways, 2 * stride + j, "way2", dx * dx + dy * dy if (j != k) & (j < count) else np.inf)


@kernel
def measure(
    seen: int, ways: int, stride: int, count: int, k: int, edges: int, width: float, height: float
) -> None:
    """Find the ways from candidate k to all others. Itself and the padding are infinitely far."""
    if edges == TORUS:  # a loop for each kind, so that none has a branch
        _measure(seen, ways, stride, count, k, TORUS, width, height)
    elif edges == FLIPPED:
        _measure(seen, ways, stride, count, k, FLIPPED, width, height)
    else:
        _measure(seen, ways, stride, count, k, OPEN, width, height)


def _function(builder: ir.IRBuilder, name: str, result: ir.Type, *args: Any) -> Any:
    kind = ir.FunctionType(result, [arg.type for arg in args])
    function = cgutils.get_or_insert_function(builder.module, kind, name)
    return builder.call(function, args, fastmath=("reassoc", "nsz"))


def column_at(
    builder: ir.IRBuilder, view: Any, address: Any, row: int, index: Any, *kind: Any
) -> Any:
    start = builder.mul(entry_of(builder, view, "stride"), I64(row))
    return load(builder, address, builder.add(start, index), "state", *kind)


@intrinsic
def neighbors(_: Any, self: Any, radius: Any) -> Any:
    """Count the neighbours, and add up all that the rule names, in one loop without a branch.

    LLVM drops each sum that is not used, and the loop itself if none is.
    """
    program, near = self.program, Neighborhood(self.program)

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> Any:
        view, radius = args
        with cgutils.if_unlikely(
            builder, builder.fcmp_ordered(">", radius, entry_of(builder, view, "reach"))
        ):
            place = entry_of(builder, view, "own_address"), I64(place_of("asked")), "asked"
            largest = _function(builder, "llvm.maxnum.f64", F64, radius, load(builder, *place))
            store(builder, *place, largest)
        limit = builder.fmul(radius, _function(builder, "llvm.fabs.f64", F64, radius))
        limits = builder.insert_element(VECTOR(ir.Undefined), limit, I32(0))
        limits = builder.shuffle_vector(limits, limits, ir.VectorType(I32, LANES)(None))
        totals = [cgutils.alloca_once_value(builder, VECTOR(None)) for _ in [0, *program.summed]]
        n_vectors = builder.udiv(
            builder.add(entry_of(builder, view, "count"), I64(LANES - 1)), I64(LANES)
        )
        with cgutils.for_range(builder, n_vectors) as loop:
            index = builder.mul(loop.index, I64(LANES))
            terms = dict(zip(WAY, way_at(builder, view, index, VECTOR), strict=True))
            squares, seen = terms["squared_distance"], entry_of(builder, view, "seen")
            terms["distance"] = _function(builder, f"llvm.sqrt.v{LANES}f64", VECTOR, squares)
            for name in set(program.summed) - set(terms):
                row = program.layout[name].row
                terms[name] = column_at(builder, view, seen, row, index, VECTOR)
            within = builder.fcmp_ordered("<", squares, limits)
            addends = [VECTOR([1.0] * LANES), *(terms[name] for name in program.summed)]
            for total, addend in zip(totals, addends, strict=True):
                before = builder.load(total)
                builder.store(builder.select(within, builder.fadd(before, addend), before), total)
        reduce = f"llvm.vector.reduce.fadd.v{LANES}f64"
        sums = [_function(builder, reduce, F64, F64(0), builder.load(total)) for total in totals]
        frame = builder.extract_value(view, 0)
        return pack(context, builder, near, frame, limit, cgutils.pack_array(builder, sums))

    if isinstance(radius, types.Number):
        return near(self, types.float64), emit


def _sum_by_loop(near: Any, name: str) -> float:
    total = 0.0
    for other in near:
        total += getattr(other, name)
    return total


def _total(near: Any, name: Any, divided: bool) -> Any:
    if not isinstance(name, types.StringLiteral):
        return None
    program, key = near.program, name.literal_value
    looped = key not in program.summed and program.call(_sum_by_loop, None, near, name)

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> Any:
        if looped:
            total = looped.emit(context, builder, args)
        else:
            total = builder.extract_value(args[0], [2, 1 + program.summed.index(key)])
        count = _function(
            builder, "llvm.maxnum.f64", F64, builder.extract_value(args[0], [2, 0]), F64(1)
        )
        return builder.fmul(total, builder.fdiv(F64(1), count)) if divided else total

    return types.float64(near, name), emit


@intrinsic(prefer_literal=True)
def total(_: Any, self: Any, name: Any) -> Any:
    return _total(self, name, divided=False)


@intrinsic(prefer_literal=True)
def mean(_: Any, self: Any, name: Any) -> Any:
    return _total(self, name, divided=True)


@intrinsic
def _neighbor(_: Any, view: Any, address: Any, index: Any, dx: Any, dy: Any, square: Any) -> Any:
    other = Neighbor(view.program)

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> Any:
        frame = builder.extract_value(args[0], 0)
        return pack(context, builder, other, frame, *args[1:], cgutils.true_bit)

    return other(view, address, index, dx, dy, square), emit


def ahead(self: Any, radius: float) -> Any:
    c = context_of(self)
    state, stride, own = c.state, c.stride, c.index
    x, y = peek(state, X * stride + own, "state"), peek(state, Y * stride + own, "state")
    for rank in range(int(peek(state, RANK * stride + own, "state")) * c.interact - 1, -1, -1):
        j = int(peek(state, ORDER * stride + rank, "state"))
        dx, dy = peek(state, X * stride + j, "state") - x, peek(state, Y * stride + j, "state") - y
        if dx * dx + dy * dy < radius * abs(radius):
            return _neighbor(self, state, j, dx, dy, dx * dx + dy * dy)
        if dx >= radius:
            break
    return None


def own_input(self: Any) -> float:
    c = context_of(self)
    return peek(c.input, min(int(own_columns(self)[CHANNEL]), c.n_columns - 1), "input")


def first_input(self: Any) -> float:
    return peek(context_of(self).input, 0, "input")


@functools.cache
def setter_for(slot: Slot) -> Callable[..., None]:
    row, size, whole, two_valued = slot.row, slot.size, slot.type is int, slot.type is bool

    def set_number(self: Any, value: Any) -> None:
        if (whole and value != int(value)) or (two_valued and value != bool(value)):
            raise ValueError
        own_columns(self)[row] = 1.0 * value

    def set_vector(self: Any, value: Any) -> None:
        if len(value) != size:
            raise ValueError
        for i in range(size):
            own_columns(self)[row + i] = value[i]

    return set_number if size is None else set_vector


def random_for(stage: int) -> Callable[..., float]:
    def random(self: Any) -> float:
        c = context_of(self)
        c.draws += 1
        return draw(c.key, c.clock, stage, c.index, c.draws - 1)

    return random


def field_methods(row: int, private: bool, edges: int) -> dict[str, Callable[..., Any]]:
    def at(self: Any, x: float, y: float) -> float:
        c, f = context_of(self), field_of(self)
        layer = c.index if private else 0
        cell = cell_of(float(x), float(y), f.nx, f.ny, f.per_length, edges, c.width, c.height)
        level = peek(f.levels, layer * (f.nx * f.ny) + cell, "field")
        return max(level - peek(f.ground, layer, "field"), 0.0)

    def add(self: Any, amount: float) -> None:
        own_columns(self)[row] += amount

    def clear(self: Any) -> None:
        own_columns(self)[row + 1] = 1.0

    return {"at": at, "add": add, "clear": clear}
