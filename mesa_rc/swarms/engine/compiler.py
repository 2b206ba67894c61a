"""Compiling a stage of a rule into a C function that loops over some of the agents."""

from collections.abc import Iterator
from contextlib import contextmanager
from types import FunctionType
from typing import TYPE_CHECKING, Any

import numba
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.ccallback import CFunc
from numba.core.typing import Signature

from mesa_rc.checks import LARGEST_VALUE
from mesa_rc.compiled import cached
from mesa_rc.swarms.engine.attributes import Program
from mesa_rc.swarms.engine.code import Obstacle, definitions, own_function
from mesa_rc.swarms.engine.memory import (
    F64,
    I64,
    Builder,
    Intrinsic,
    Target,
    Values,
    column_at,
    entry_at,
    entry_of,
    frame_of,
    intrinsic,
    keep_apart,
    load,
    own_columns_of,
    store,
)
from mesa_rc.swarms.engine.rewriting import OPTIONS
from mesa_rc.swarms.engine.shared import evaluate
from mesa_rc.swarms.engine.state import INDEX, KIND, STAGES
from mesa_rc.swarms.engine.sums import Emitter, add_up, limit_of
from mesa_rc.swarms.engine.views import Member, View, pack

if TYPE_CHECKING:
    from mesa_rc.swarms.engine.plan import Plan


def compile_stage(plan: "Plan", stage: int) -> CFunc | Obstacle:
    """Give a Numba C function, from the cache if it is there, or else say what is in the way."""
    program = Program(plan, stage)
    loop = program.translator.jit(_loop(program, stage))
    entry = FunctionType(_entry.__code__, {"__name__": __name__, "_loop": loop})
    entry.__qualname__ = f"rule_{program.digest}"
    try:
        return cached(numba.cfunc, types.int64(types.int64), **OPTIONS)(entry)
    except Exception:  # Numba raises many kinds
        if program.translator.obstacle is None:
            raise
        return program.translator.obstacle


def _entry(address: int) -> bool:
    try:
        return _loop(address)  # type: ignore[call-arg, arg-type]
    except Exception:  # the stage is then run again in Python, where it raises with its line
        return False


def _loop(program: Program, stage: int) -> Any:
    """Make the function that steps the agents from `c.first` to `c.last`."""

    @intrinsic
    def step_all(_: object, address: types.Type) -> Intrinsic:
        methods = {
            number: program.call(own_function(found[1]), kind, View(program, "agent", number))
            for number, kind in enumerate(program.plan.kinds)
            if (found := next(definitions(kind.__mro__, STAGES[stage]), None))
        }

        def emit(context: Target, builder: Builder, signature: Signature, args: Values) -> ir.Value:
            view = pack(context, builder, View(program, "frame"), _frame(program, builder, *args))
            valid = cgutils.alloca_once_value(builder, cgutils.true_bit)
            with _agents(program, builder, view, program.plan.sees(stage)):
                finite = _step(program, stage, methods, context, builder, view)
                builder.store(builder.and_(builder.load(valid), finite), valid)
            return builder.load(valid)

        return types.boolean(address), emit

    def step_agents(address: int) -> bool:
        return step_all(address)

    return step_agents


def _frame(program: Program, builder: Builder, address: ir.Value) -> ir.Value:
    """Emit a copy of what the rule is given, and room for the rest."""
    frame = cgutils.alloca_once(builder, F64, program.frame_size)
    for place in range(program.n_given):
        builder.store(load(builder, address, I64(place), "asked"), builder.gep(frame, [I64(place)]))
    own = cgutils.alloca_once(builder, F64, program.plan.n_rows)
    place = builder.gep(frame, [I64(program.n_given)])
    builder.store(own, builder.bitcast(place, own.type.as_pointer()))
    return frame


@contextmanager
def _agents(program: Program, builder: Builder, view: ir.Value, sees: bool) -> Iterator[None]:
    """Emit the loop over the agents. Its body finds in the frame who steps, and the shared sums."""
    first, last = entry_of(builder, view, "first"), entry_of(builder, view, "last")
    sites = program.sites
    limits = [limit_of(builder, view, evaluate(radius, builder, view)) for radius in sites]
    block = I64(program.lanes.count if limits else 2**31)
    with cgutils.for_range_slice(builder, first, last, block) as (start, _):
        builder.store(start, entry_at(builder, view, "place"))
        sums = add_up(program, builder, view, limits, block=True) if limits else []
        buffers = {}
        for (site, *places), limit, vectors in zip(sites.values(), limits, sums, strict=True):
            builder.store(limit, frame_of(builder, view, site))
            for place, vector in zip(places, vectors, strict=True):
                buffers[place] = cgutils.alloca_once(builder, F64, program.lanes.count)
                builder.store(vector, builder.bitcast(buffers[place], vector.type.as_pointer()), 8)
        left = builder.sub(last, start)
        n_agents = builder.select(builder.icmp_signed("<", left, block), left, block)
        with cgutils.for_range(builder, n_agents) as lane:
            for place, buffer in buffers.items():
                value = builder.load(builder.gep(buffer, [lane.index], inbounds=True))
                builder.store(value, frame_of(builder, view, place))
            k = builder.add(start, lane.index, flags=["nsw"])
            index = column_at(builder, view, entry_of(builder, view, "seen"), INDEX, k)
            entries = {
                "place": k,
                "index": builder.fptosi(index, I64) if sees else k,
                "draws": I64(0),
            }
            for name, value in entries.items():
                builder.store(value, entry_at(builder, view, name))
            yield


def _step(
    program: Program,
    stage: int,
    methods: dict[int, Member],
    context: Target,
    builder: Builder,
    view: ir.Value,
) -> ir.Value:
    """Copy an agent to the frame, call its class's method, and store and check what it wrote."""
    plan, xp = program.plan, Emitter(builder)
    after, stride, place, shift = (
        entry_of(builder, view, name) for name in ("after", "stride", "place", "shift")
    )
    own = [own_columns_of(builder, view, program.n_given, row) for row in range(plan.n_rows)]
    for row, pointer in enumerate(own):
        builder.store(xp.row(view, place, row).value, pointer)
    for number, method in methods.items():
        matches = builder.fcmp_ordered("==", builder.load(own[KIND]), F64(number))
        with builder.if_then(matches if len(plan.kinds) > 1 else cgutils.true_bit):
            method.emit(context, builder, [view])
    valid, stores = cgutils.true_bit, []
    for row in plan.writes(stage):
        value, start = builder.load(own[row]), builder.add(builder.mul(stride, I64(row)), shift)
        stores.append(store(builder, after, builder.add(start, place), f"after{row}", value))
        size = xp.fabs(xp(value)).value
        valid = builder.and_(valid, builder.fcmp_ordered("<=", size, F64(LARGEST_VALUE)))
    keep_apart(builder, stores)  # so that the loop over the agents may be vectorised
    return valid
