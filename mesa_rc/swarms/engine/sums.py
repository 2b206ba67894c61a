"""The ways from agents to their candidates, and the sums over them, as LLVM vectors.

Most radii are *shared*: they follow from constants and the model's numbers alone. Before a block of
agents steps, one pass over the candidates then finds its sums for all such radii, with an agent in
each lane. For any other radius, the agent makes a pass of its own, with a candidate in each lane.
LLVM drops every sum that the rule does not use.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Self

from llvmlite import ir
from numba.core import cgutils

from mesa_rc.swarms.engine.edges import OPEN, TORUS, way
from mesa_rc.swarms.engine.memory import (
    F32,
    F64,
    I32,
    I64,
    SINGLES,
    Builder,
    column_at,
    entry_of,
    load,
    place_of,
    store,
)
from mesa_rc.swarms.engine.state import SIGN, X, Y

if TYPE_CHECKING:
    from mesa_rc.swarms.engine.attributes import Program

type Rows = Callable[[int], "Number"]  # loads a row of the state, for some agents

WAY = ("dx", "dy", "squared_distance")


class Emitter:
    """Stands in for NumPy, so that a formula written for arrays emits instructions."""

    def __init__(self, builder: Builder, kind: ir.Type = F64) -> None:
        self.builder, self.kind = builder, kind
        self.suffix = "f64" if kind == F64 else f"v{kind.count}{kind.element.intrinsic_name}"

    def __call__(self, value: ir.Value) -> "Number":
        """Wrap an LLVM value, repeating a single one in every lane."""
        builder, kind = self.builder, self.kind
        if value.type != kind:
            value = builder.fptrunc(value, F32) if kind == SINGLES else value
            lanes = builder.insert_element(kind(ir.Undefined), value, I32(0))
            value = builder.shuffle_vector(lanes, lanes, ir.VectorType(I32, kind.count)(None))
        return Number(builder, value)

    def __getattr__(self, name: str) -> Callable[..., "Number"]:
        """Call one of LLVM's own functions, such as rint or copysign."""
        return lambda *args: self(self._call(name, self.kind, *(a.value for a in args)))

    def where(self, condition: "Number", a: "Number", b: "Number") -> "Number":
        return self(self.builder.select(condition.value, a.value, b.value))

    def sum(self, lanes: ir.Value) -> ir.Value:
        return self._call("vector.reduce.fadd", self.kind.element, self.kind.element(0), lanes)

    def entry(self, view: ir.Value, name: str) -> "Number":
        return self(entry_of(self.builder, view, name))

    def row(self, view: ir.Value, index: ir.Value, row: int, repeat: bool = False) -> "Number":
        """Load the candidates from an index on, or `repeat` the one there in every lane."""
        matrix = entry_of(self.builder, view, "singles" if self.kind == SINGLES else "seen")
        kind = self.kind.element if repeat else self.kind
        return self(column_at(self.builder, view, matrix, row, index, kind))

    def _call(self, name: str, result: ir.Type, *args: ir.Value) -> ir.Value:
        kind, module = ir.FunctionType(result, [arg.type for arg in args]), self.builder.module
        function = cgutils.get_or_insert_function(module, kind, f"llvm.{name}.{self.suffix}")
        return self.builder.call(function, args)


class Number:
    def __init__(self, builder: Builder, value: ir.Value) -> None:
        self.builder, self.value = builder, value

    def __add__(self, other: Self) -> "Number":
        return Number(self.builder, self.builder.fadd(self.value, other.value))

    def __sub__(self, other: Self) -> "Number":
        return Number(self.builder, self.builder.fsub(self.value, other.value))

    def __mul__(self, other: Self) -> "Number":
        return Number(self.builder, self.builder.fmul(self.value, other.value))

    def __lt__(self, other: Self) -> "Number":
        return Number(self.builder, self.builder.fcmp_ordered("<", self.value, other.value))


def limit_of(builder: Builder, view: ir.Value, radius: ir.Value) -> ir.Value:
    """Emit the square that is compared with distances, and report a radius beyond the reach."""
    xp = Emitter(builder)
    with cgutils.if_unlikely(builder, (xp.entry(view, "reach") < xp(radius)).value):
        place = entry_of(builder, view, "own_address"), I64(place_of("asked")), "asked"
        store(builder, *place, xp.maxnum(xp(radius), xp(load(builder, *place))).value)
    return (xp(radius) * xp.fabs(xp(radius))).value


def way_to(xp: Emitter, view: ir.Value, own: Rows, other: Rows, edges: int) -> list[Number]:
    """Emit dx, dy and the squared distance from agents to others."""
    sizes = [xp.entry(view, name) for name in ("width", "height", "per_width", "per_height")]
    top, origin = sizes[1], xp.entry(view, "origin_y")
    if xp.kind == SINGLES:
        top = top - origin - origin
    dx, dy = way(xp, edges, (own(X), own(Y), top - own(Y)), (other(X), other(Y)), sizes)
    return [dx, dy, dx * dx + dy * dy]


def for_edges(xp: Emitter, view: ir.Value, edges: int) -> Iterator[int]:
    """Yield the edges to emit code for: where no way crosses one, the open plane's will do."""
    if edges < TORUS:
        yield OPEN
        return
    wraps = entry_of(xp.builder, view, "singles_wrap" if xp.kind == SINGLES else "wraps")
    with xp.builder.if_else(xp.builder.icmp_signed("!=", wraps, I64(0))) as branches:
        for branch, kind in zip(branches, (edges, OPEN), strict=True):
            with branch:
                yield kind


def add_up(
    program: "Program",
    builder: Builder,
    view: ir.Value,
    limits: Sequence[ir.Value],
    block: bool,
) -> list[list[ir.Value]]:
    """Emit one pass without a branch, and give the count and the sums within each limit.

    They are the stepping agent's or, as vectors, those of the `block` that it begins.
    """
    kind, place = program.lanes, entry_of(builder, view, "place")
    xp, whole = Emitter(builder, kind), ir.VectorType(I32 if kind == SINGLES else I64, kind.count)
    columns = {name: program.layout[name].row for name in program.summed if name in program.layout}
    counts = [cgutils.alloca_once_value(builder, whole(None)) for _ in limits]
    totals = [
        {name: cgutils.alloca_once_value(builder, kind(None)) for name in program.summed}
        for _ in limits
    ]
    end, step = entry_of(builder, view, "count"), I64(1 if block else kind.count)
    extra = program.plan.n_rows if kind == SINGLES else 0  # the rows of the positions

    def position(index: ir.Value, repeat: bool, row: int) -> Number:
        return xp.row(view, index, extra + row, repeat)

    own = partial(position, place, not block)
    for edges in for_edges(xp, view, program.plan.edges):
        with cgutils.for_range_slice(builder, I64(0), end, step) as (index, _):
            other = partial(position, index, block)
            terms = dict(zip(WAY, way_to(xp, view, own, other, edges), strict=True))
            terms["distance"] = xp.sqrt(terms["squared_distance"])
            terms |= {name: xp.row(view, index, row, block) for name, row in columns.items()}
            for limit, count, sums in zip(limits, counts, totals, strict=True):
                near, before = terms["squared_distance"] < xp(limit), builder.load(count)
                more = builder.add(before, whole([1] * kind.count))
                builder.store(builder.select(near.value, more, before), count)
                for name, pointer in sums.items():
                    total = xp(builder.load(pointer))
                    builder.store(xp.where(near, total + terms[name], total).value, pointer)

    out = Emitter(builder, ir.VectorType(F64, kind.count) if block else F64)
    zero, one = out(F64(0)), out(F64(1))

    def joined(lanes: ir.Value) -> Number:
        return out(builder.fpext(lanes if block else xp.sum(lanes), out.kind))

    def of_others(count: ir.Value, sums: dict[str, ir.Value]) -> Iterator[ir.Value]:
        """Each agent is among its own candidates, and has to be taken out."""
        found = joined(builder.sitofp(builder.load(count), kind))
        yield out.where(one < found, found - one, zero).value
        for name, pointer in sums.items():
            lanes = xp(builder.load(pointer))
            total = joined((lanes * own(SIGN) if extra and name == "dy" else lanes).value)
            itself = out.row(view, place, columns[name]) if name in columns else zero
            yield out.where(one < found, total - itself, zero).value

    return [list(of_others(*pair)) for pair in zip(counts, totals, strict=True)]
