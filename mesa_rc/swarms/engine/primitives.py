"""The compiled forms of `neighbors`, `ahead`, sums, fields and `random`."""

import functools
from collections.abc import Callable, Iterable, Sequence

import numba
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing import Signature

from mesa_rc.swarms.engine.draws import draw
from mesa_rc.swarms.engine.fields import FIELD, FIELD_SIZE, cell_of
from mesa_rc.swarms.engine.memory import (
    F64,
    Builder,
    Intrinsic,
    Target,
    Values,
    frame_of,
    intrinsic,
    own_columns_of,
    peek,
)
from mesa_rc.swarms.engine.neighbors import Neighbor
from mesa_rc.swarms.engine.shared import shared_formula
from mesa_rc.swarms.engine.state import CHANNEL, CONTEXT, CONTEXT_SIZE, ORDER, RANK, Slot, X, Y
from mesa_rc.swarms.engine.sums import Emitter, add_up, limit_of
from mesa_rc.swarms.engine.views import NeighborhoodView, NeighborView, View, pack


def _pointer(kind: types.Type, view: View, offset: int) -> Intrinsic:
    def emit(context: Target, builder: Builder, signature: Signature, args: Values) -> ir.Value:
        return builder.bitcast(frame_of(builder, args[0], offset), context.get_value_type(kind))

    return kind(view), emit


@intrinsic
def context_of(_: object, view: View) -> Intrinsic:
    return _pointer(numba.from_dtype(CONTEXT), view, 0)


@intrinsic
def field_of(_: object, view: View) -> Intrinsic:
    return _pointer(numba.from_dtype(FIELD), view, CONTEXT_SIZE + view.number * FIELD_SIZE)


@intrinsic
def own_columns(_: object, view: View) -> Intrinsic:
    def emit(context: Target, builder: Builder, signature: Signature, args: Values) -> ir.Value:
        return own_columns_of(builder, args[0], view.program.n_given)

    return types.CPointer(types.float64)(view), emit


@intrinsic
def neighbors(_: object, self: View, radius: types.Type) -> Intrinsic:
    program, near = self.program, NeighborhoodView(self.program)

    def emit(context: Target, builder: Builder, signature: Signature, args: Values) -> ir.Value:
        view, radius = args
        if formula := shared_formula(radius):
            limit, *sums = (builder.load(frame_of(builder, view, i)) for i in program.site(formula))
        else:
            limit = limit_of(builder, view, radius)
            (sums,) = add_up(program, builder, view, [limit], block=False)
        frame = builder.extract_value(view, 0)
        return pack(context, builder, near, frame, limit, cgutils.pack_array(builder, sums))

    return (near(self, types.float64), emit) if isinstance(radius, types.Number) else None


def _sum_by_loop(near: Iterable[Neighbor], name: str) -> float:
    total = 0.0
    for other in near:
        total += getattr(other, name)
    return total


def _total(near: View, name: types.Type, divided: bool) -> Intrinsic:
    if not isinstance(name, types.StringLiteral):
        return None
    program, key = near.program, name.literal_value
    looped = key not in program.summed and program.call(_sum_by_loop, None, near, name)

    def emit(context: Target, builder: Builder, signature: Signature, args: Values) -> ir.Value:
        if looped:
            total = looped.emit(context, builder, args)
        else:
            total = builder.extract_value(args[0], [2, 1 + program.summed.index(key)])
        xp = Emitter(builder)
        count = xp.maxnum(xp(builder.extract_value(args[0], [2, 0])), xp(F64(1))).value
        return builder.fmul(total, builder.fdiv(F64(1), count)) if divided else total

    return types.float64(near, name), emit


@intrinsic(prefer_literal=True)
def total(_: object, self: View, name: types.Type) -> Intrinsic:
    return _total(self, name, divided=False)


@intrinsic(prefer_literal=True)
def mean(_: object, self: View, name: types.Type) -> Intrinsic:
    return _total(self, name, divided=True)


@intrinsic
def _neighbor(
    _: object,
    view: View,
    address: types.Type,
    index: types.Type,
    dx: types.Type,
    dy: types.Type,
    square: types.Type,
) -> Intrinsic:
    other = NeighborView(view.program)

    def emit(context: Target, builder: Builder, signature: Signature, args: Values) -> ir.Value:
        frame = builder.extract_value(args[0], 0)
        return pack(context, builder, other, frame, *args[1:], cgutils.true_bit)

    return other(view, address, index, dx, dy, square), emit


def ahead(self: View, radius: float) -> Neighbor | None:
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


def own_input(self: View) -> float:
    c = context_of(self)
    return peek(c.input, min(int(own_columns(self)[CHANNEL]), c.n_columns - 1), "input")


def first_input(self: View) -> float:
    return peek(context_of(self).input, 0, "input")


@functools.cache
def setter_for(slot: Slot) -> Callable[..., None]:
    row, size, whole, two_valued = slot.row, slot.size, slot.type is int, slot.type is bool

    def set_number(self: View, value: float) -> None:
        if (whole and value != int(value)) or (two_valued and value != bool(value)):
            raise ValueError
        own_columns(self)[row] = 1.0 * value

    def set_vector(self: View, value: Sequence[float]) -> None:
        if len(value) != size:
            raise ValueError
        for i in range(len(value)):
            own_columns(self)[row + i] = value[i]

    return set_number if size is None else set_vector


def random_for(stage: int) -> Callable[..., float]:
    def random(self: View) -> float:
        c = context_of(self)
        c.draws += 1
        return draw(c.key, c.clock, stage, c.index, c.draws - 1)

    return random


def field_methods(row: int, private: bool, edges: int) -> dict[str, Callable[..., float | None]]:
    def at(self: View, x: float, y: float) -> float:
        c, f = context_of(self), field_of(self)
        layer = c.index if private else 0
        cell = cell_of(float(x), float(y), f.nx, f.ny, f.per_length, edges, c.width, c.height)
        level = peek(f.levels, layer * (f.nx * f.ny) + cell, "field")
        return max(level - peek(f.ground, layer, "field"), 0.0)

    def add(self: View, amount: float) -> None:
        own_columns(self)[row] += amount

    def clear(self: View) -> None:
        own_columns(self)[row + 1] = 1.0

    return {"at": at, "add": add, "clear": clear}
