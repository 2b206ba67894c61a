"""The ways from the stepping agent to its candidates, and the sums over them, as LLVM vectors.

Each call of `neighbors` in a rule is a *site*. Agents nearly always ask for the same radius at a
site, so before an agent steps, one pass over its candidates finds the sums of all sites, for the
radii that the agent before it asked for. Only a site whose radius has changed makes its own pass.
LLVM drops every sum that the rule does not use.
"""

from collections.abc import Sequence
from itertools import product
from typing import TYPE_CHECKING, Any, Self

from llvmlite import ir
from numba.core import cgutils

from mesa_rc.swarms.engine.edges import OPEN, TORUS, way
from mesa_rc.swarms.engine.memory import F32, F64, I32, I64, column_at, entry_of, frame_of, place_of
from mesa_rc.swarms.engine.state import LANES, N_LIMITS, X, Y

if TYPE_CHECKING:
    from mesa_rc.swarms.engine.attributes import Program

DOUBLES, SINGLES = ir.VectorType(F64, LANES // 2), ir.VectorType(F32, LANES)
WAY = ("dx", "dy", "squared_distance")


class Emitter:
    """Stands in for NumPy, so that a formula written for arrays emits instructions."""

    def __init__(self, builder: ir.IRBuilder, kind: ir.Type = F64) -> None:
        self.builder, self.kind = builder, kind
        self.suffix = "f64" if kind == F64 else f"v{kind.count}{kind.element.intrinsic_name}"

    def __call__(self, value: Any) -> "Number":
        """Wrap an LLVM value, repeating a single one in every lane."""
        builder, kind = self.builder, self.kind
        if value.type != kind:
            value = builder.fptrunc(value, F32) if kind == SINGLES else value
            lanes = builder.insert_element(kind(ir.Undefined), value, I32(0))
            value = builder.shuffle_vector(lanes, lanes, ir.VectorType(I32, kind.count)(None))
        return Number(builder, value)

    def __getattr__(self, name: str) -> Any:
        """Call one of LLVM's own functions, such as rint or copysign."""
        return lambda *args: self(self._call(name, self.kind, *(a.value for a in args)))

    def where(self, condition: "Number", a: "Number", b: "Number") -> "Number":
        return self(self.builder.select(condition.value, a.value, b.value))

    def sum(self, lanes: Any) -> Any:
        total = self._call("vector.reduce.fadd", self.kind.element, self.kind.element(0), lanes)
        return self.builder.fpext(total, F64) if self.kind == SINGLES else total

    def row(self, view: Any, row: int, index: Any) -> "Number":
        """Load from the candidates."""
        matrix = entry_of(self.builder, view, "singles" if self.kind == SINGLES else "seen")
        return self(column_at(self.builder, view, matrix, row, index, self.kind))

    def _call(self, name: str, result: ir.Type, *args: Any) -> Any:
        kind, module = ir.FunctionType(result, [arg.type for arg in args]), self.builder.module
        function = cgutils.get_or_insert_function(module, kind, f"llvm.{name}.{self.suffix}")
        return self.builder.call(function, args)


class Number:
    def __init__(self, builder: ir.IRBuilder, value: Any) -> None:
        self.builder, self.value = builder, value

    def __add__(self, other: Self) -> "Number":
        return Number(self.builder, self.builder.fadd(self.value, other.value))

    def __sub__(self, other: Self) -> "Number":
        return Number(self.builder, self.builder.fsub(self.value, other.value))

    def __mul__(self, other: Self) -> "Number":
        return Number(self.builder, self.builder.fmul(self.value, other.value))

    def __lt__(self, other: Self) -> "Number":
        return Number(self.builder, self.builder.fcmp_ordered("<", self.value, other.value))


def limit_place(site_number: int) -> int:
    """Find where the context keeps a site's squared radius. Sharing a place only costs time."""
    return place_of(f"limit{site_number % N_LIMITS}")


def way_to(xp: Emitter, view: Any, index: Any, edges: int) -> list[Number]:
    """Emit dx, dy and the squared distance of the candidate, or vector of them, at an index."""
    names = "x", "y", "origin_x", "origin_y", "width", "height", "per_width", "per_height"
    x, y, x0, y0, *sizes = (Number(xp.builder, entry_of(xp.builder, view, name)) for name in names)
    start = (x - x0, y - y0, sizes[1] - y - y0) if xp.kind == SINGLES else (x, y, sizes[1] - y)
    end = [xp.row(view, row, index) for row in (X, Y)]
    dx, dy = way(xp, edges, [xp(n.value) for n in start], end, [xp(n.value) for n in sizes])
    return [dx, dy, dx * dx + dy * dy]


def for_edges(builder: ir.IRBuilder, view: Any, edges: int) -> Any:
    """Yield the edges to emit code for: where no way crosses one, the open plane's will do."""
    if edges < TORUS:
        yield OPEN
        return
    wraps = builder.icmp_signed("!=", entry_of(builder, view, "wraps"), I64(0))
    with builder.if_else(wraps) as branches:
        for branch, kind in zip(branches, (edges, OPEN), strict=True):
            with branch:
                yield kind


def add_up(program: "Program", builder: ir.IRBuilder, view: Any, sites: Sequence[int]) -> None:
    """Emit one pass without a branch. A site in the frame holds its limit, count and sums."""
    kind = SINGLES if program.plan.single else DOUBLES
    xp, one, lanes = Emitter(builder, kind), Emitter(builder), kind.count
    limits = {site: xp(builder.load(frame_of(builder, view, site))) for site in sites}
    counts = {site: cgutils.alloca_once_value(builder, I64(0)) for site in sites}
    pairs = product(sites, program.summed)
    totals = {pair: cgutils.alloca_once_value(builder, kind(None)) for pair in pairs}
    columns = {name: program.layout[name].row for name in program.summed if name in program.layout}
    count = entry_of(builder, view, "count")
    n_vectors = builder.udiv(builder.add(count, I64(lanes - 1)), I64(lanes))
    for edges in for_edges(builder, view, program.plan.edges):
        with cgutils.for_range(builder, n_vectors) as loop:
            index = builder.mul(loop.index, I64(lanes))
            terms = dict(zip(WAY, way_to(xp, view, index, edges), strict=True))
            terms["distance"] = xp.sqrt(terms["squared_distance"])
            terms |= {name: xp.row(view, row, index) for name, row in columns.items()}
            for site in sites:
                near = terms["squared_distance"] < limits[site]
                bits = builder.zext(builder.bitcast(near.value, ir.IntType(lanes)), I64)
                count = builder.add(builder.load(counts[site]), builder.ctpop(bits))
                builder.store(count, counts[site])
                for name in program.summed:
                    total = xp(builder.load(totals[site, name]))
                    total = xp.where(near, total + terms[name], total)
                    builder.store(total.value, totals[site, name])
    zero, own = one(F64(0)), entry_of(builder, view, "place")
    for site in sites:  # the agent is among its own candidates, and has to be taken out
        found = one(builder.sitofp(builder.load(counts[site]), F64))
        results = [(found, one(F64(1)))]
        for name in program.summed:
            total = one(xp.sum(builder.load(totals[site, name])))
            itself = one.row(view, columns[name], own) if name in columns else zero
            if kind == SINGLES and name in ("x", "y"):
                total = total + found * one(entry_of(builder, view, f"origin_{name}"))
            results.append((total, itself))
        for i, (total, itself) in enumerate(results, 1):
            others = one.where(one(F64(1)) < found, total - itself, zero)
            builder.store(others.value, frame_of(builder, view, site + i))
