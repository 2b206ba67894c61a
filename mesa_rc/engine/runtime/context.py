"""The *context*: one record through which Python, the loop over ticks and a kernel talk.

It holds addresses in place of arrays, so that the loop has one argument, compiles once, and can
stop for Python at any point and go on later. `workspace.py` owns the memory behind them.
"""

import ctypes
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core.compiler_lock import global_compiler_lock
from numba.np.arrayobj import populate_array
from numpy.typing import NDArray

from mesa_rc.checks import Array
from mesa_rc.compiled import bare, formula
from mesa_rc.engine.runtime.space import Space

type Record = Any  # of one of the three types below; an entry is an attribute
type Indices = NDArray[np.uint32]


def _record(integers: str, reals: str = "") -> np.dtype:
    """Make a type of record from lists of names, which may have comments."""

    def names(text: str) -> list[str]:
        return [name for line in text.splitlines() for name in line.partition("#")[0].split()]

    entries = [(name, "i8") for name in names(integers)] + [(name, "f8") for name in names(reals)]
    return np.dtype(entries, align=True)


CONTEXT = _record(
    """
    # The population
    address  others             # of this record, and of the one whose agents it sees
    state  n_rows  stride  n    # the matrix, its shape, and the number of agents
    edges  dimensions  interact
    key  clock  next_id         # the seed of self.random, the ticks so far, the next unique_id
    fields  n_fields            # a FIELD for each
    stages  lanes  data         # a STAGE for each; the agents in a block; the model's numbers
    all_rows                    # a byte for each row of the state, all 1
    on_threads

    # The work of this call
    inputs  n_inputs  n_columns
    first_tick  last_tick  sample_tick
    noise  noise_left           # the next random turns, and their number; -1 without noise
    samples  sample_room  n_samples  counts  # the agents so far, and their number for each input
    sampled_rows  n_sampled_rows

    # Where the loop stands
    row  tick  stage  phase  stages_done
    work                        # about the instructions since Python last had a turn
    failure                     # the number of the guard that a kernel failed, or 0
    watch_motion  earlier       # 1 while rules are watched for moving agents; their positions

    # The addresses of the functions of these names, where a swarm uses them
    shortlist  sort_into_cells  list_runs  sort_listed  copy_as_singles
    grow_tree  rank  update_fields  turn_by_noise  turn_over

    # Births and deaths
    nursery  nursery_room  n_born  n_born_before  has_turned_over

    # The arrangement of the agents for a stage
    has_cells  nx  ny  nz       # the grid of cells
    bounds  is_outside          # of all agents, along each axis; whether any is beyond an edge
    cells_in_reach              # along y
    by_cell  cell_order  cell_starts  agent_cells
    by_leaf  leaf_order  nodes  n_leaves  n_in_tree
    ranking  n_ranked           # the agents from front to back
    coarse_own  coarse_others   # their coordinates in 16 bits, if it `is_coarsened`
    is_coarsened
    turns  coarse_weights       # for each axis, the length that those span, and its share squared

    # The block that a kernel steps
    own  own_order              # the arranged state, and each place's index in the state, or 0
    first  last                 # the block's places
    after  after_stride         # the matrix for its results
    others_state  others_stride # the arranged state of the others
    runs  n_runs                # the ranges of places in that which hold the block's candidates
    candidates  n_candidates    # those places as a list, for single precision; their number
    everyone                    # the list 0, 1, 2 and so on
    listed  n_listed            # those that `shortlist` has found within `radius`
    is_sorted  marks            # whether they are put in the order of the state; room for that
    wraps                       # whether a displacement may cross an edge
    singles  own_singles  singles_wrap
    crowded                     # a bit for each pass over neighbours: whether most are in range
    scratch  list_room          # for a kernel's lists, each of up to so many items
    """,
    """
    width  height  depth  inverse_width  inverse_height  inverse_depth  time_step
    reach  largest_radius       # the radius that the cells allow for, and the largest in use
    radius  coarse_scale        # of a shortlist; the coarse steps in a unit of length
    tree_girth                  # that of a typical leaf when the tree was last built
    """,
)
STAGE = _record(
    """
    kernel                      # its address; or IDLE, or PLAIN
    half_kernel                 # for a block that is at most half full; often the same
    reads  writes               # a byte for each row of the state
    written  n_written          # the latter as a list
    writes_position
    uses_radius  uses_nearest  uses_ahead  uses_singles  uses_shortlist
    in_order                    # whether its result depends on the order of the neighbours
    """
)
FIELD = _record(
    """
    levels  ground  private  nx  ny  layer_size
    partner  number             # among undriven neighbours, the other context; its place in both
    row                         # of the state, for what an agent adds; the next row clears
    bordered                    # room for one layer and a cell on each side, if it diffuses
    """,
    "per_length  cap  resolution  per_resolution  evaporation  diffusion  decay",
)
IDLE, PLAIN = 0, -1
#: The phases of a stage. AFTER_PYTHON follows plain Python, and TICK_END follows `advance`.
#: Python sets NEW to start on new inputs.
START, VISIT, AFTER_PYTHON, TICK_END, NEW = range(5)
SLICES = 3  # cells along y for each width of a column


def array_at(address: int, shape: tuple[int, ...], dtype: Any) -> Any:
    """View memory as an array, in Python and in compiled code."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    array = np.frombuffer((ctypes.c_char * size).from_address(int(address)), dtype).reshape(shape)
    return array.view(np.recarray) if array.dtype.names else array


def call(function: int, context: int) -> int:
    """Call the machine code at an address: a kernel, or an `entry_point`."""
    return int(_FUNCTION(int(function))(int(context)))


def _array_at(_: object, address: Any, shape: Any, dtype: Any) -> Any:
    kind = types.Array(dtype.dtype, len(shape), "C")

    def emit(target: Any, builder: Any, signature: Any, args: Any) -> Any:
        array = target.make_array(kind)(target, builder)
        sides = [builder.extract_value(args[1], axis) for axis in range(kind.ndim)]
        strides = [_I64(target.get_abi_sizeof(target.get_data_type(kind.dtype)))]
        for side in sides[:0:-1]:
            strides.insert(0, builder.mul(side, strides[0]))
        start = builder.inttoptr(args[0], array.data.type)
        return populate_array(array, start, sides, strides, strides[-1], None)._getvalue()

    return kind(types.int64, types.UniTuple(types.int64, len(shape)), dtype), emit


def _call(_: object, function: Any, context: Any) -> Any:
    def emit(target: Any, builder: Any, signature: Any, args: Any) -> Any:
        pointer = builder.inttoptr(args[0], ir.FunctionType(_I64, [_I64]).as_pointer())
        return builder.call(pointer, [args[1]])

    return types.int64(types.int64, types.int64), emit


_I64, _FUNCTION = ir.IntType(64), ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int64)
COMPILING = not numba.config.DISABLE_JIT  # type: ignore[attr-defined]
if COMPILING:
    array_at, call = extending.intrinsic(_array_at), extending.intrinsic(_call)  # type: ignore[assignment]

_entry_points: dict[object, Any] = {}


def entry_point(function: Callable[[int], int]) -> int:
    """Compile a function of a context's address, and give the address to `call` it by.

    The loop reaches its rarer parts in this way, so that only swarms that use them wait for them.
    """
    with global_compiler_lock:
        if function not in _entry_points:
            compiled = bare(function, callback=True).ctypes if COMPILING else _FUNCTION(function)
            _entry_points[function] = compiled
    return ctypes.cast(_entry_points[function], ctypes.c_void_p).value or 0


@formula
def context_at(address: int) -> Record:
    return array_at(address, (1,), CONTEXT)[0]


@formula
def stage_of(c: Record) -> Record:
    return array_at(c.stages, (3,), STAGE)[c.stage]


@formula
def field_of(c: Record, number: int) -> Record:
    return array_at(c.fields, (c.n_fields,), FIELD)[number]


@formula
def matrix_at(address: int, c: Record) -> Array:
    """View a matrix of the same shape as the state."""
    return array_at(address, (c.n_rows, c.stride), np.float64)


@formula
def indices_at(address: int, c: Record) -> Indices:
    """View one of the arrays that have a number for each agent or cell."""
    return array_at(address, (SLICES * c.stride + 2,), np.uint32)


@formula
def space_of(c: Record) -> Space:
    inverse = c.inverse_width, c.inverse_height, c.inverse_depth
    return c.edges, (c.width, c.height, c.depth), inverse
