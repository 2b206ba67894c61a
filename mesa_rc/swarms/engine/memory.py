"""Raw memory for compiled rules, which get addresses in place of arrays.

Each access names its region. LLVM may then assume that accesses to different regions never
overlap, which is what lets it vectorise a rule.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic
from numba.np.arrayobj import populate_array

F64, I64, I32 = ir.DoubleType(), ir.IntType(64), ir.IntType(32)


def _element(builder: ir.IRBuilder, address: Any, index: Any, kind: ir.Type) -> Any:
    pointer = builder.gep(builder.inttoptr(address, F64.as_pointer()), [index], inbounds=True)
    return builder.bitcast(pointer, kind.as_pointer())


def _within(region: str, builder: ir.IRBuilder, access: Any) -> Any:
    add = builder.module.add_metadata
    kind = add([region, add(["mesa_rc"]), I64(0)])
    access.set_metadata("tbaa", add([kind, kind, I64(0)]))
    return access


def load(builder: ir.IRBuilder, address: Any, index: Any, region: str, kind: ir.Type = F64) -> Any:
    """Emit a load of the float, or vector of floats, at an index from an address."""
    return _within(region, builder, builder.load(_element(builder, address, index, kind), align=8))


def store(builder: ir.IRBuilder, address: Any, index: Any, region: str, value: Any) -> None:
    pointer = _element(builder, address, index, value.type)
    _within(region, builder, builder.store(value, pointer, align=8))


@intrinsic(prefer_literal=True)
def peek(_: Any, address: Any, index: Any, region: Any) -> Any:
    """`load`, for compiled Python."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> Any:
        return load(builder, args[0], args[1], region.literal_value)

    if isinstance(region, types.StringLiteral):
        return types.float64(types.int64, types.int64, region), emit


@intrinsic(prefer_literal=True)
def poke(_: Any, address: Any, index: Any, region: Any, value: Any) -> Any:
    """`store`, for compiled Python."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> Any:
        store(builder, args[0], args[1], region.literal_value, args[3])
        return context.get_dummy_value()

    if isinstance(region, types.StringLiteral):
        return types.none(types.int64, types.int64, region, types.float64), emit


def view_of(context: Any, builder: ir.IRBuilder, kind: Any, start: Any, *form: Any) -> Any:
    """Emit an array of a type, shape and strides on memory that it does not own."""
    array = context.make_array(kind)(context, builder)
    cast = builder.inttoptr if start.type == I64 else builder.bitcast
    size = context.get_abi_sizeof(context.get_data_type(kind.dtype))
    return populate_array(array, cast(start, array.data.type), *form, size, None)._getvalue()


@intrinsic
def floats_at(_: Any, address: Any, length: Any) -> Any:
    def emit(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> Any:
        return view_of(context, builder, signature.return_type, args[0], [args[1]], [I64(8)])

    return types.float64[::1](types.int64, types.int64), emit


@intrinsic
def call(_: Any, function: Any, argument: Any) -> Any:
    """Call the C function at an address, which takes and returns an integer."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> Any:
        pointer = builder.inttoptr(args[0], ir.FunctionType(I64, [I64]).as_pointer())
        return builder.call(pointer, [args[1]])

    return types.int64(types.int64, types.int64), emit
