"""Raw memory for compiled rules, which get addresses in place of arrays.

Each access names its region. LLVM may then assume that accesses to different regions never
overlap, which is what lets it vectorise a rule.
"""

from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core.base import BaseContext
from numba.core.typing import Signature
from numba.np.arrayobj import populate_array

from mesa_rc.swarms.engine.state import CONTEXT, LANES

type Builder = ir.IRBuilder
type Target = BaseContext
type Values = Sequence[ir.Value]
#: What an intrinsic gives for its arguments' types, if they fit: a signature and an emitter.
type Intrinsic = tuple[Signature, Callable[..., ir.Value]] | None

intrinsic: Any = extending.intrinsic  # its stubs count the typing context as an argument
F64, F32, I64, I32 = ir.DoubleType(), ir.FloatType(), ir.IntType(64), ir.IntType(32)
DOUBLES, SINGLES = ir.VectorType(F64, LANES // 2), ir.VectorType(F32, LANES)


def _element(builder: Builder, address: ir.Value, index: ir.Value, kind: ir.Type) -> ir.Value:
    start = builder.inttoptr(address, getattr(kind, "element", kind).as_pointer())
    pointer = builder.gep(start, [index], inbounds=True)
    return builder.bitcast(pointer, kind.as_pointer())


def _within(region: str, builder: Builder, access: ir.Value) -> ir.Value:
    add = builder.module.add_metadata
    kind = add([region, add(["mesa_rc"]), I64(0)])
    access.set_metadata("tbaa", add([kind, kind, I64(0)]))
    return access


def keep_apart(builder: Builder, stores: list[ir.StoreInstr]) -> None:
    """Promise that nothing else in the function, or in what it calls, touches what these write.

    LLVM forgets the region of a load under a condition, but not this.
    """
    add = builder.module.add_metadata
    scope = add([add(["stores", add(["mesa_rc stores"])])])
    for block in builder.function.blocks:
        for instruction in block.instructions:
            if isinstance(instruction, ir.LoadInstr | ir.CallInstr):
                instruction.set_metadata("noalias", scope)
    for instruction in stores:
        instruction.set_metadata("alias.scope", scope)


def load(
    builder: Builder, address: ir.Value, index: ir.Value, region: str, kind: ir.Type = F64
) -> ir.Value:
    """Emit a load of the float, or vector of floats, at an index from an address."""
    return _within(region, builder, builder.load(_element(builder, address, index, kind), align=4))


def store(
    builder: Builder, address: ir.Value, index: ir.Value, region: str, value: ir.Value
) -> ir.Value:
    pointer = _element(builder, address, index, value.type)
    return _within(region, builder, builder.store(value, pointer, align=8))


@intrinsic(prefer_literal=True)
def peek(_: object, address: types.Type, index: types.Type, region: types.Literal) -> Intrinsic:
    """`load`, for compiled Python."""

    def emit(context: Target, builder: Builder, signature: Signature, args: Values) -> ir.Value:
        return load(builder, args[0], args[1], region.literal_value)

    signature = types.float64(types.int64, types.int64, region)
    return (signature, emit) if isinstance(region, types.StringLiteral) else None


@intrinsic
def copy_vector(
    _: object, source: types.Type, i: types.Type, target: types.Type, j: types.Type
) -> Intrinsic:
    """Copy a vector of doubles, from an index at one address to an index at another."""

    def emit(context: Target, builder: Builder, signature: Signature, args: Values) -> ir.Value:
        values = builder.load(_element(builder, args[0], args[1], DOUBLES), align=8)
        builder.store(values, _element(builder, args[2], args[3], DOUBLES), align=8)
        return context.get_dummy_value()

    return types.none(*[types.int64] * 4), emit


def view_of(
    context: Target,
    builder: Builder,
    kind: types.Array,
    start: ir.Value,
    shape: Values,
    strides: Values,
) -> ir.Value:
    """Emit an array of a type, shape and strides on memory that it does not own."""
    array = context.make_array(kind)(context, builder)
    cast = builder.inttoptr if start.type == I64 else builder.bitcast
    size = context.get_abi_sizeof(context.get_data_type(kind.dtype))
    return populate_array(
        array, cast(start, array.data.type), shape, strides, size, None
    )._getvalue()


@intrinsic
def floats_at(_: object, address: types.Type, length: types.Type) -> Intrinsic:
    def emit(context: Target, builder: Builder, signature: Signature, args: Values) -> ir.Value:
        return view_of(context, builder, signature.return_type, args[0], [args[1]], [I64(8)])

    return types.float64[::1](types.int64, types.int64), emit


@intrinsic
def singles_at(_: object, address: types.Type, n_rows: types.Type, stride: types.Type) -> Intrinsic:
    def emit(context: Target, builder: Builder, signature: Signature, args: Values) -> ir.Value:
        strides = [builder.mul(args[2], I64(4)), I64(4)]
        return view_of(context, builder, signature.return_type, args[0], args[1:], strides)

    return types.float32[:, ::1](types.int64, types.int64, types.int64), emit


@intrinsic
def call(_: object, function: types.Type, argument: types.Type) -> Intrinsic:
    """Call the C function at an address, which takes and returns an integer."""

    def emit(context: Target, builder: Builder, signature: Signature, args: Values) -> ir.Value:
        pointer = builder.inttoptr(args[0], ir.FunctionType(I64, [I64]).as_pointer())
        return builder.call(pointer, [args[1]])

    return types.int64(types.int64, types.int64), emit


def frame_of(builder: Builder, view: ir.Value, offset: int = 0) -> ir.Value:
    """Point to a place in the frame."""
    return builder.gep(builder.extract_value(view, 0), [I64(offset)], inbounds=True)


def place_of(name: str) -> int:
    """Find an entry of the context in the frame."""
    return CONTEXT.names.index(name)  # type: ignore[union-attr]


def entry_at(builder: Builder, view: ir.Value, name: str) -> ir.Value:
    pointer = frame_of(builder, view, place_of(name))
    return builder.bitcast(pointer, I64.as_pointer()) if CONTEXT[name].kind == "i" else pointer


def entry_of(builder: Builder, view: ir.Value, name: str) -> ir.Value:
    return builder.load(entry_at(builder, view, name))


def column_at(
    builder: Builder,
    view: ir.Value,
    address: ir.Value,
    row: int,
    index: ir.Value,
    kind: ir.Type = F64,
) -> ir.Value:
    """Load from a row of the state, or of the candidates' copy of it."""
    start = builder.mul(entry_of(builder, view, "stride"), I64(row))
    return load(builder, address, builder.add(start, index), "state", kind)


def own_columns_of(builder: Builder, view: ir.Value, n_given: int, row: int = 0) -> ir.Value:
    """Point to a column of the stepping agent. The frame holds their address after what is given.

    They are apart from the frame, as an index into a vector column would keep it out of registers.
    """
    place = builder.bitcast(frame_of(builder, view, n_given), F64.as_pointer().as_pointer())
    return builder.gep(builder.load(place), [I64(row)], inbounds=True)
