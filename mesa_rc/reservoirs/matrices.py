"""The ESN's matrices: fast products with a vector, and the spectral radius.

The sparse product works on *slices* of 8 rows of like length, padded with zeros and stored
column by column, so that the 8 sums advance together in one vector.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, overload
from numpy.typing import NDArray
from scipy import sparse

from mesa_rc.checks import Array
from mesa_rc.compiled import clear, inlined, kernel, summing_kernel

HEIGHT = 8
SINGLES = ir.VectorType(ir.FloatType(), HEIGHT)
ALL_EIGENVALUES_UP_TO = 150  # rows


@kernel
def aligned_zeros(n: int) -> Array:
    """Zeros that fill whole cache lines, which doubles the speed of a small dense product."""
    size = -(-n // HEIGHT) * HEIGHT
    room = np.zeros(size + HEIGHT)
    start = HEIGHT - np.int64(room.ctypes.data // 8 % HEIGHT)
    return room[start : start + size]


def into_columns(matrix: sparse.csr_array) -> NDArray[np.float32]:
    """The dense transpose, padded with zeros to a multiple of 8. Singles take half the cache."""
    n = matrix.shape[0]
    side = -(-n // HEIGHT) * HEIGHT
    columns = aligned_zeros(side * side // 2).view(np.float32).reshape(side, side)
    columns[:n, :n] = matrix.T.toarray()
    return columns


@summing_kernel
def multiply_dense(columns: NDArray[np.float32], x: Array, out: Array) -> None:
    """out = matrix @ x, adding 8 columns at a time. Both vectors are padded."""
    clear(out)
    for j in range(0, len(columns), HEIGHT):
        w, (a, b, c, d, e, f, g, h) = columns[j : j + HEIGHT], x[j : j + HEIGHT]
        for i in range(columns.shape[1] // HEIGHT * HEIGHT):
            half = w[0, i] * a + w[1, i] * b + w[2, i] * c + w[3, i] * d
            out[i] += half + w[4, i] * e + w[5, i] * f + w[6, i] * g + w[7, i] * h


#: (starts, rows, sources, values). Slice s is `values[starts[s]:starts[s + 1]]`, of shape (k, 8),
#: with each value's column in `sources`. `rows` lists the matrix's rows, from the shortest on.
#: A plain tuple, since Numba takes a microsecond to recognise a named one.
type Slices = tuple[NDArray[np.int64], NDArray[np.uint16], NDArray[np.uint16], NDArray[np.float32]]


def into_slices(matrix: sparse.csr_array) -> Slices:
    rows = np.argsort(np.diff(matrix.indptr), kind="stable")
    ordered = matrix[rows]
    lengths = np.diff(ordered.indptr)
    starts = np.r_[0, np.maximum.reduceat(lengths, np.arange(0, len(rows), HEIGHT)).cumsum()]
    row = np.repeat(np.arange(len(rows)), lengths)
    place = starts[row // HEIGHT] + np.arange(len(row)) - ordered.indptr[row], row % HEIGHT
    sources, values = (np.zeros((starts[-1], HEIGHT), kind) for kind in (np.uint16, np.float32))
    sources[place], values[place] = ordered.indices, ordered.data
    return starts.astype(np.int64), rows.astype(np.uint16), sources, values


@inlined
def multiply_sparse(matrix: Slices, x: Array, out: Array) -> None:
    """out = matrix @ x."""
    starts, rows, sources, values = matrix
    for s in range(len(starts) - 1):
        sums = slice_sums(values, sources, x, starts[s], starts[s + 1])
        for lane in range(HEIGHT):
            if s * HEIGHT + lane < len(rows):
                out[rows[np.uint64(s * HEIGHT + lane)]] = sums[lane]


def slice_sums(values: Any, sources: Any, x: Any, start: Any, stop: Any) -> Any:
    """The 8 sums of one slice. Compiled code uses `_vector_sums` in its place."""
    return (values[start:stop] * x[sources[start:stop]]).sum(axis=0)


@overload(slice_sums)
def _compiled_sums(values: Any, sources: Any, x: Any, start: Any, stop: Any) -> Any:
    def sums(values: Any, sources: Any, x: Any, start: Any, stop: Any) -> Any:
        return _vector_sums(values, sources, x, start, stop)  # type: ignore[call-arg]

    return sums


@intrinsic
def _vector_sums(_: Any, values: Any, sources: Any, x: Any, start: Any, stop: Any) -> Any:
    """Fill a vector from x by single loads. Numba would use a gather, which is a third slower."""
    index, vector = ir.IntType(64), ir.VectorType(ir.DoubleType(), HEIGHT)

    def emit(context: Any, b: Any, signature: Any, arguments: Any) -> Any:
        values, sources, x = (
            context.make_array(kind)(context, b, array).data
            for kind, array in zip(signature.args[:3], arguments, strict=False)
        )
        total = cgutils.alloca_once_value(b, vector(None))
        with cgutils.for_range_slice(b, arguments[3], arguments[4], index(1)) as (k, _):
            first, states = b.mul(k, index(HEIGHT)), vector(None)
            for lane in map(index, range(HEIGHT)):
                source = b.zext(b.load(b.gep(sources, [b.add(first, lane)])), index)
                states = b.insert_element(states, b.load(b.gep(x, [source])), lane)
            singles = b.bitcast(b.gep(values, [first]), SINGLES.as_pointer())
            weights = b.fpext(b.load(singles, align=4), vector)
            product = b.fmul(weights, states, flags=["contract"])
            b.store(b.fadd(b.load(total), product, flags=["contract"]), total)
        sums = [b.extract_element(b.load(total), index(lane)) for lane in range(HEIGHT)]
        return context.make_tuple(b, signature.return_type, sums)

    return types.UniTuple(types.float64, HEIGHT)(values, sources, x, start, stop), emit


def spectral_radius(matrix: sparse.csr_array) -> float:
    """The largest modulus of a matrix's eigenvalues, to about 6 digits."""
    _, group = sparse.csgraph.connected_components(matrix, connection="strong")
    # Units on no cycle add only zero eigenvalues, on which an iterative solver would stall.
    cyclic = (np.bincount(group)[group] > 1) | (matrix.diagonal() != 0)
    core = matrix if cyclic.all() else matrix[cyclic][:, cyclic]
    if core.shape[0] <= ALL_EIGENVALUES_UP_TO or core.nnz < 2 * core.shape[0]:
        return float(np.abs(np.linalg.eigvals(core.toarray())).max(initial=0))
    # The largest eigenvalues crowd the rim of a disc, so that asking for one may miss it.
    start = np.ones(core.shape[0])
    largest = sparse.linalg.eigs(core, 6, v0=start, ncv=50, tol=1e-4, return_eigenvectors=False)
    return float(np.abs(largest).max())
