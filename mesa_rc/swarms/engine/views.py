"""The Numba types of what a rule handles: `self`, its model, a neighbourhood, a neighbour.

Each is a view on the *frame*, a block on the stack that holds the context, the model's numbers and
the stepping agent's columns. Once all methods are inlined, LLVM keeps the frame in registers.
A view's `program` (see `attributes.py`) says what its attributes mean.
"""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.imputils import RefType, impl_ret_borrowed, iternext_impl
from numba.core.typing import Context, Signature
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.extending import (
    lower_builtin,
    lower_getattr_generic,
    models,
    overload,
    register_model,
)

from mesa_rc.swarms.engine.memory import (
    F64,
    I64,
    Builder,
    Intrinsic,
    Target,
    Values,
    entry_of,
    intrinsic,
)
from mesa_rc.swarms.engine.sums import Emitter, for_edges, way_to

if TYPE_CHECKING:
    from mesa_rc.swarms.engine.attributes import Program

_FRAME = "frame", types.CPointer(types.float64)


class Member(NamedTuple):
    """An attribute's type, and a function of (context, builder, view) that emits its value."""

    type: types.Type
    emit: Callable[[Target, Builder, ir.Value], ir.Value]


class View(types.Type):
    """Shows the frame as an agent of a class, or as the model, a field or `self.random`."""

    def __init__(self, program: "Program", role: str, number: int = 0) -> None:
        self.program, self.role, self.number = program, role, number
        super().__init__(f"{role}{number}_{program.digest}")

    def members(self) -> list[tuple[str, types.Type]]:
        return [_FRAME]


class NeighborView(View):
    """Column `index` of the matrix at `address`, and the way to that agent."""

    def __init__(self, program: "Program") -> None:
        super().__init__(program, "neighbor")

    def members(self) -> list[tuple[str, types.Type]]:
        way = [(name, types.float64) for name in ("dx", "dy", "squared_distance")]
        place = [("address", types.int64), ("index", types.int64)]
        return [_FRAME, *place, *way, ("in_range", types.boolean)]


class NeighborhoodView(View, types.IterableType):
    """The candidates whose squared distance is under `limit`, with their count and their sums."""

    def __init__(self, program: "Program", unfiltered: bool = False) -> None:
        super().__init__(program, "neighborhood", unfiltered)

    def members(self) -> list[tuple[str, types.Type]]:
        sums = types.UniTuple(types.float64, 1 + len(self.program.summed))
        return [_FRAME, ("limit", types.float64), ("sums", sums)]

    @property
    def iterator_type(self) -> "Cursor":
        return Cursor(self)


class Cursor(types.SimpleIteratorType):
    def __init__(self, near: NeighborhoodView) -> None:
        self.near = near
        super().__init__(f"cursor({near})", NeighborView(near.program))

    def members(self) -> list[tuple[str, types.Type]]:
        places = ("next", types.EphemeralPointer(types.int64)), ("end", types.int64)
        return [_FRAME, ("limit", types.float64), *places]


@register_model(View)
@register_model(NeighborView)
@register_model(NeighborhoodView)
@register_model(Cursor)
class _Struct(models.StructModel):
    def __init__(self, manager: object, view: "View | Cursor") -> None:
        super().__init__(manager, view, view.members())


class Method(types.BoundFunction):
    """A Numba function whose first argument is a view."""

    def __init__(self, function: Any, this: View) -> None:
        self.function, self.this = function, this
        self.typing_key = function  # type: ignore[misc]
        types.Opaque.__init__(self, f"{function} of {this}")

    @property
    def key(self) -> Any:
        return self.function, self.this

    def get_call_type(self, context: object, args: Any, keywords: object) -> Signature:
        return self.function.get_call_type(context, (self.this, *args), keywords).as_method()

    def get_call_signatures(self) -> tuple[list[Signature], bool]:
        return [], True

    def get_impl_key(self, signature: Signature) -> Any:
        return self.function.get_impl_key(signature)


register_model(Method)(lambda manager, method: _Struct(manager, method.this))


@infer_getattr
class _Attributes(AttributeTemplate):
    key = View

    def generic_resolve(self, view: View, name: str) -> types.Type:  # type: ignore[override]
        return view.program.member(view, name).type


@lower_getattr_generic(View)
def _attribute(
    context: Target, builder: Builder, view: View, value: ir.Value, name: str
) -> ir.Value:
    return view.program.member(view, name).emit(context, builder, value)


@intrinsic(prefer_literal=True)
def assign(typing: Context, view: types.Type, name: types.Type, value: types.Type) -> Intrinsic:
    """Stands for ``view.name = value``. Numba's own would cast a float to an integer column."""
    if not isinstance(name, types.StringLiteral):
        return None
    if isinstance(view, View):
        value = types.unliteral(value)
        emit = view.program.setter(view, name.literal_value, value)
    else:
        usual = typing.resolve_setattr(view, name.literal_value, value)
        value = usual.args[1]

        def emit(context: Target, builder: Builder, args: Values) -> ir.Value:
            context.get_setattr(name.literal_value, usual)(builder, args)
            return context.get_dummy_value()

    return types.none(view, name, value), lambda c, builder, _, args: emit(c, builder, args[::2])


def pack(context: Target, builder: Builder, view: types.Type, *members: ir.Value) -> ir.Value:
    value = context.get_value_type(view)(ir.Undefined)
    for i, member in enumerate(members):
        value = builder.insert_value(value, member, i)
    return value


@lower_builtin("getiter", NeighborhoodView)
def _start(context: Target, builder: Builder, signature: Signature, args: Values) -> ir.Value:
    frame, limit = (builder.extract_value(args[0], i) for i in range(2))
    position = cgutils.alloca_once_value(builder, I64(0))
    end = builder.and_(builder.add(entry_of(builder, args[0], "count"), I64(7)), I64(-8))  # padded
    if signature.args[0].program.summed:  # the count then costs next to nothing
        some = builder.fcmp_ordered(">", builder.extract_value(args[0], [2, 0]), F64(0))
        end = builder.select(some, end, I64(0))
    return pack(context, builder, signature.return_type, frame, limit, position, end)


@lower_builtin("iternext", Cursor)
@iternext_impl(RefType.UNTRACKED)
def _next(
    context: Target, builder: Builder, signature: Signature, args: Values, result: Any
) -> None:
    (cursor,), (value,) = signature.args, args
    frame, limit, position, end = cgutils.unpack_tuple(builder, value, 4)
    search, found, done = (builder.append_basic_block() for _ in range(3))
    builder.branch(search)
    builder.position_at_end(search)
    index = builder.load(position)
    result.set_valid(left := builder.icmp_signed("<", index, end))
    builder.cbranch(left, found, done)
    builder.position_at_end(found)
    builder.store(builder.add(index, I64(1), flags=["nsw"]), position)
    places = [cgutils.alloca_once(builder, F64) for _ in range(3)]
    xp, own = Emitter(builder), entry_of(builder, value, "place")
    start, stop = partial(xp.row, value, own), partial(xp.row, value, index)
    for edges in for_edges(xp, value, cursor.near.program.plan.edges):
        for place, number in zip(places, way_to(xp, value, start, stop, edges), strict=True):
            builder.store(number.value, place)
    way = list(map(builder.load, places))
    other = builder.icmp_signed("!=", index, own)
    near = builder.and_(builder.fcmp_ordered("<", way[2], limit), other)
    members = frame, entry_of(builder, value, "seen"), index, *way, near
    result.yield_(pack(context, builder, cursor.yield_type, *members))
    builder.cbranch(cgutils.true_bit if cursor.near.number else near, done, search)
    builder.position_at_end(done)


@intrinsic
def candidates(_: object, iterable: types.Type) -> Intrinsic:
    """Make a neighbourhood yield those out of range too, and leave anything else as it is."""
    result = iterable
    if isinstance(iterable, NeighborhoodView):
        result = NeighborhoodView(iterable.program, unfiltered=True)
    return result(iterable), lambda c, builder, _, args: impl_ret_borrowed(
        c, builder, result, *args
    )


@intrinsic
def in_range(_: object, item: types.Type) -> Intrinsic:
    def emit(context: Target, builder: Builder, signature: Signature, args: Values) -> ir.Value:
        return (
            builder.extract_value(args[0], 6)
            if isinstance(item, NeighborView)
            else cgutils.true_bit
        )

    return types.boolean(item), emit


@intrinsic
def _count(_: object, near: types.Type) -> Intrinsic:
    def emit(context: Target, builder: Builder, signature: Signature, args: Values) -> ir.Value:
        return builder.fptosi(builder.extract_value(args[0], [2, 0]), I64)

    return types.int64(near), emit


@overload(len, strict=False, inline="always")
def _len(near: types.Type) -> Any:
    if isinstance(near, NeighborhoodView):
        return lambda near: _count(near)


@overload(bool, strict=False, inline="always")
def _bool(view: types.Type) -> Any:
    if isinstance(view, NeighborhoodView):
        return lambda view: _count(view) > 0
    if isinstance(view, NeighborView):
        return lambda view: True
