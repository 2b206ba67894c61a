"""Compiling a stage of a rule into a C function that loops over some of the agents."""

from collections.abc import Callable
from types import FunctionType
from typing import TYPE_CHECKING, Any

import numba
from llvmlite import ir
from numba import types
from numba.core import cgutils

from mesa_rc.checks import LARGEST_VALUE
from mesa_rc.compiled import cached
from mesa_rc.swarms.engine.attributes import Program
from mesa_rc.swarms.engine.code import Obstacle, definitions, own_function
from mesa_rc.swarms.engine.memory import (
    F64,
    I64,
    column_at,
    entry_of,
    intrinsic,
    keep_apart,
    own_columns_of,
    peek,
    store,
)
from mesa_rc.swarms.engine.primitives import context_of
from mesa_rc.swarms.engine.rewriting import OPTIONS
from mesa_rc.swarms.engine.state import INDEX, KIND, STAGES, X, Y
from mesa_rc.swarms.engine.sums import add_up, limit_place
from mesa_rc.swarms.engine.views import View, pack

if TYPE_CHECKING:
    from mesa_rc.swarms.engine.plan import Plan


def compile_stage(plan: "Plan", stage: int) -> Any | Obstacle:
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


def _entry(address: int) -> Any:
    try:
        return _loop(address)  # type: ignore[call-arg, arg-type]
    except Exception:  # the stage is then run again in Python, where it raises with its line
        return False


def _loop(program: Program, stage: int) -> Any:
    """Make the function that steps the agents from `c.first` to `c.last`."""
    sees, view = program.plan.sees(stage), View(program, "frame")

    @intrinsic
    def new_frame(_: Any, address: Any) -> Any:
        def emit(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> Any:
            frame = cgutils.alloca_once(builder, F64, program.frame_size)
            given = builder.inttoptr(args[0], frame.type)
            cgutils.raw_memcpy(builder, frame, given, I64(program.n_given), 8, align=8)
            own = cgutils.alloca_once(builder, F64, program.plan.n_rows)
            place = builder.gep(frame, [I64(program.n_given)])
            builder.store(own, builder.bitcast(place, own.type.as_pointer()))
            for number, site in enumerate(program.sites):
                usual = builder.gep(frame, [I64(limit_place(number))])
                builder.store(builder.load(usual), builder.gep(frame, [I64(site)]))
            return pack(context, builder, view, frame)

        return view(address), emit

    @intrinsic
    def step_agent(_: Any, frame: Any) -> Any:
        return types.boolean(frame), _agent_step(program, stage)

    def step_agents(address: int) -> bool:
        frame = new_frame(address)
        c, valid = context_of(frame), True
        for k in range(c.first, c.last):
            c.index, c.draws = k, 0
            if sees:
                c.place, c.index = k, int(peek(c.seen, INDEX * c.stride + k, "state"))
                c.x = peek(c.seen, X * c.stride + k, "state")
                c.y = peek(c.seen, Y * c.stride + k, "state")
            valid &= step_agent(frame)
        return valid

    return step_agents


def _agent_step(program: Program, stage: int) -> Callable[..., Any]:
    """Copy an agent to the frame, call its class's method, and store and check what it wrote."""
    plan, calls = program.plan, {}
    for number, kind in enumerate(plan.kinds):
        if found := next(definitions(kind.__mro__, STAGES[stage]), None):
            agent = View(program, "agent", number)
            calls[number] = program.call(own_function(found[1]), kind, agent)

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> Any:
        (view,) = args
        state, after, stride, index = (
            entry_of(builder, view, name) for name in ("state", "after", "stride", "index")
        )
        own = [own_columns_of(builder, view, program.n_given, row) for row in range(plan.n_rows)]
        for row, place in enumerate(own):
            builder.store(column_at(builder, view, state, row, index), place)
        if program.sites:
            add_up(program, builder, view, program.sites)
        for number, call in calls.items():
            matches = builder.fcmp_ordered("==", builder.load(own[KIND]), F64(number))
            with builder.if_then(matches if len(plan.kinds) > 1 else cgutils.true_bit):
                call.emit(context, builder, args)
        valid, fabs = cgutils.true_bit, builder.module.declare_intrinsic("llvm.fabs", [F64])
        stores = []
        for row in plan.writes(stage):
            value, start = builder.load(own[row]), builder.mul(stride, I64(row))
            stores.append(store(builder, after, builder.add(start, index), f"after{row}", value))
            finite = builder.fcmp_ordered("<=", builder.call(fabs, [value]), F64(LARGEST_VALUE))
            valid = builder.and_(valid, finite)
        if not program.sites:  # the loop over the agents may then be vectorised
            keep_apart(builder, stores)
        return valid

    return emit
