"""The function that drops the candidates which are near none of a block's agents:

    for begin, end in runs:
        for place in range(begin, end):             # 16 at a time
            if min(squared distance of place to agent for agent in block) < radius**2:
                listed.append(place)

It works on the 16-bit coordinates of `runtime/coarse.py`, so a vector holds four times as many as
of doubles, and edges cost nothing. Every rounding is downwards: it may keep an agent that is out of
range, which the kernel then ignores, but it never drops a neighbour.
"""

import functools

import numpy as np

from mesa_rc.engine.codegen import machine
from mesa_rc.engine.codegen.builder import HALF_WORD, WORD, Value
from mesa_rc.engine.codegen.kernel import Kernel
from mesa_rc.engine.runtime.space import OPEN

SHORT = "i16"
#: The places that are tested at once. A run seldom has more, so with AVX-512 a vector holds them
#: twice, to meet two agents.
STEP = 16
_EIGHT = f"<8 x {HALF_WORD}>"
#: For each byte, the numbers of its bits that are set, and then of the others.
_SET_BITS = np.argsort(np.arange(256)[:, None] >> np.arange(8) & 1 == 0, kind="stable")


@functools.cache
def shortlist_for(lanes: int, dimensions: int) -> int:
    """Give the address of the function, for blocks of so many agents."""
    kernel = Kernel(max(4 * machine.vector_width(), STEP), OPEN, dimensions)
    b, n_listed = kernel.b, kernel.counter()
    b.declarations.add(f'@set_bits = private constant [2048 x i8] c"{_as_text(_SET_BITS)}"')
    limit = _limit(kernel)
    with kernel.counting(kernel.entry("n_runs")) as run:
        begin, end = (b.load(b.offset(kernel.pointer("runs"), run * 2 + k), WORD) for k in (0, 1))
        place = kernel.counter(begin)
        with b.loop() as go_on_if:
            go_on_if((first := place.load()) < end)
            in_run = (b.word(1) << b.intrinsic("smin", end - first, STEP)) - 1
            bits = (_least_square(kernel, lanes, first) < limit).bits()
            bits = (bits | bits >> STEP) & in_run
            for k in range(0, STEP, 8):
                n_listed.store(_append(kernel, n_listed.load(), first + k, bits >> k & 255))
            place.store(first + STEP)
    b.store(n_listed.load(), kernel.entry_at("n_listed"))
    with b.when(kernel.entry("is_sorted") != 0):
        kernel.call("sort_listed")
    texts = {"shortlist": kernel.finish("shortlist")}
    return machine.link(texts, b.declarations, machine.vector_width())["shortlist"]


def _as_text(table: np.ndarray) -> str:
    return "".join(f"\\{byte:02x}" for byte in table.flat)


def _limit(kernel: Kernel) -> Value:
    """The radius squared, in the units of `_least_square`. Coordinates add an error under 2."""
    steps = kernel.entry("radius") * kernel.entry("coarse_scale") + 2.0
    square = steps * steps / 2.0**17 + 1.0
    return kernel.b.select(square < 32767.0, square, 32767.0).cast("fptosi", SHORT)


def _least_square(kernel: Kernel, lanes: int, first: Value) -> Value:
    """For each place from `first` on, its least squared distance to the block, over 2¹⁷."""
    b, squares, n_copies = kernel.b, [], kernel.b.lanes // STEP
    own, others = kernel.pointer("coarse_own"), kernel.pointer("coarse_others")
    picks = ", ".join(f"{HALF_WORD} {k % STEP}" for k in range(b.lanes))
    repeat = f"shufflevector {{0}}, {{0}}, {b.type_of(HALF_WORD)} <{picks}>"
    for lane in range(0, lanes, n_copies):  # idle lanes repeat the last agent
        agents = [
            b.intrinsic("smin", kernel.entry("first") + k, kernel.entry("last") - 1)
            for k in (lane, lane + n_copies - 1)
        ]
        terms = []
        for axis in range(kernel.dimensions):
            row = kernel.entry("after_stride") * axis
            starts = (b.load(b.offset(own, row + agent, SHORT), SHORT) for agent in agents)
            ends = b.load(b.offset(others, row + first, SHORT), SHORT, is_vector=True)
            offset = b.emit(repeat, ends) - b.select(kernel.lane_numbers < STEP, *starts)
            weight = b.load(b.offset(kernel.pointer("coarse_weights"), axis, SHORT), SHORT)
            terms.append(_high_half(_high_half(offset, offset), b.splat(weight)))
        squares.append(sum(terms[1:], terms[0]))
    return functools.reduce(functools.partial(b.intrinsic, "smin"), squares)


def _high_half(x: Value, y: Value) -> Value:
    """x y / 2¹⁶, which is one instruction."""
    return (x.cast("sext", HALF_WORD) * y.cast("sext", HALF_WORD) >> 16).cast("trunc", SHORT)


def _append(kernel: Kernel, count: Value, first: Value, byte: Value) -> Value:
    """List those of eight places whose bits are set, without a branch, and give the new count.

    All eight are written, with the unwanted ones last, where they are overwritten next.
    """
    b = kernel.b
    row = b.load(b.emit("getelementptr i64, ptr @set_bits, {0}", byte, element="ptr"), "<8 x i8>")
    start = first.cast("trunc", HALF_WORD)
    start = b.emit(f"insertelement {_EIGHT} poison, {{0}}, i32 0", start, element=_EIGHT)
    start = b.emit(f"shufflevector {{0}}, {{0}}, {_EIGHT} zeroinitializer", start)
    b.store(row.cast("zext", _EIGHT) + start, b.offset(kernel.pointer("listed"), count, HALF_WORD))
    return count + b.intrinsic("ctpop", byte)
