"""The k nearest of each agent in a block, by one walk through the tree of `runtime/tree.py`:

best = [infinity] * k                       # for each lane, in order
stack = [root]
while stack:
    node = stack.pop()
    if any lane is no further from the node's box than from its best[-1]:
        if node is a leaf:
            for other in node: insert it into best, in each lane
        else:
            push its children, the nearest one last
"""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from mesa_rc.engine.codegen.builder import BIT, DOUBLE, WORD, Value
from mesa_rc.engine.codegen.kernel import Kernel, Memory
from mesa_rc.engine.codegen.neighbors import Other, Search, is_self, or_nan, other_at, read, squared
from mesa_rc.engine.runtime.space import as_point, gaps
from mesa_rc.engine.runtime.state import ID, PLACES
from mesa_rc.engine.runtime.tree import CENTRE, FAN, HALF, LEAF, NODE_SIZE

type Insert = Callable[[Value, Value], None]  # takes a place, and the squared distances to it

_STACK_SIZE = 8 * FAN  # the children of one node on each level
_ROUNDING = 1 + 2.0**-30  # more than the low bits of a squared distance are worth


def _place_in(entry: Value) -> Value:
    """Read the low bits of a double as a whole number."""
    bits = entry.cast("bitcast", WORD) & (PLACES - 1) | entry.b.constant(2.0**52).cast(
        "bitcast", WORD
    )
    return bits.cast("bitcast", DOUBLE) - 2.0**52


def _with_place(value: Value, place: Value | int) -> Value:
    return (value.cast("bitcast", WORD) & -PLACES | place).cast("bitcast", DOUBLE)


class _Stack:
    """The nodes that a walk has yet to visit, each with its squared distance from every lane."""

    def __init__(self, kernel: Kernel, bound: Memory) -> None:
        self.kernel, self.bound, self.height = kernel, bound, kernel.counter(1)
        self.nodes = Memory(kernel, WORD, _STACK_SIZE, is_vector=False)
        self.squares = Memory(kernel, size=_STACK_SIZE)
        self.nodes.store(1)
        self.squares.store(0.0)

    def _is_wanted(self, square: Value) -> Value:
        return (square <= self.bound.load()).any()

    @contextmanager
    def each_node(self) -> Iterator[Value]:
        b = self.kernel.b
        with b.loop() as go_on_if:
            go_on_if(self.height.load() > 0)
            self.height.store(top := self.height.load() - 1)
            with b.when(self._is_wanted(self.squares.load(top))):
                yield self.nodes.load(top)

    def push_children(self, node: Value) -> None:
        """Push those that some lane wants, without a branch, and the first lane's nearest on top.

        A child's number differs from its neighbours' in few bits, so they lie next on the stack.
        Of overlapping boxes, the one that holds the block itself counts as the nearest.
        """
        kernel, b, first = self.kernel, self.kernel.b, node * FAN
        own, squares = _own_node(kernel, first), Memory(kernel, size=FAN)
        least = kernel.counter(2**63 - 1)  # a squared distance, with a child in its low bits
        with kernel.counting(FAN) as k:
            squares.store(square := _squared_gap(kernel, first + k), k)
            key = square.lane(0).cast("bitcast", WORD) & (2**63 - FAN) | (k ^ own) & FAN - 1
            least.store(b.intrinsic("smin", least.load(), key))
        with kernel.counting(FAN) as i:
            k, top = (least.load() ^ own ^ ~i) & FAN - 1, self.height.load()
            self.nodes.store(first + k, top)
            self.squares.store(square := squares.load(k), top)
            self.height.store(top + self._is_wanted(square).cast("zext", WORD))


def _own_node(kernel: Kernel, node: Value) -> Value:
    """Of the nodes on a level with this one, that which holds the block's first place."""
    b, n_leaves = kernel.b, kernel.entry("n_leaves", kernel.pointer("others"))
    leaf = n_leaves + (kernel.entry("first") >> LEAF.bit_length() - 1)
    zeros = [b.call("llvm.ctlz.i64", WORD, v, b.constant(False, BIT, False)) for v in (node, leaf)]
    return leaf >> zeros[0] - zeros[1]


def _squared_gap(kernel: Kernel, node: Value) -> Value:
    """From each lane to a node's box; NaN if it is empty."""
    b, axes = kernel.b, range(kernel.dimensions)
    record = b.offset(kernel.pointer("nodes", kernel.pointer("others")), node * NODE_SIZE)
    centre, half = (
        as_point(b.splat(b.load(b.offset(record, start + axis))) for axis in axes)
        for start in (CENTRE, HALF)
    )
    with b.fusing():
        return squared(gaps(kernel.space, kernel.start_point, centre, half)[: len(axes)])


class Nearest(Search):
    """The k nearest agents, nearest first.

    An entry of `best` is a squared distance whose low bits are replaced by the agent's place, so
    that inserting one takes only a minimum and a maximum at each rank. If two entries then differ
    in those bits alone, they may be tied, and a second walk ranks by exact distance and by id.
    """

    def __init__(self, kernel: Kernel, k: Value, mask: Value) -> None:
        super().__init__(kernel)
        b, self._others = kernel.b, kernel.pointer("others")
        kernel.uses.add("uses_nearest")
        self._n_others = kernel.entry("n", self._others) * kernel.entry("interact")
        k = b.intrinsic("minnum", k, self._n_others.cast("sitofp", DOUBLE))
        self._k = kernel.variable(k).load()  # where `only_adds_up` sees what it depends on
        self._size = b.greatest(b.select(mask, self._k, 0.0)).cast("fptosi", WORD)
        self._best, self._squares, self._ids = (kernel.growing() for _ in range(3))
        with b.when(self._size > 0):
            self._walk(mask, self._insert, self._best)
            with b.when((self._near_ties() & mask).any()):
                self._walk(mask, self._insert_exactly, self._best, self._squares, self._ids)
        self._sum_here(mask)

    def _walk(self, mask: Value, insert: Insert, *lists: Memory) -> None:
        kernel, b = self.kernel, self.kernel.b
        with kernel.counting(self._size + 1) as i:  # one more, to see a tie for the last rank
            for items in lists:
                items.store(math.inf, i)
        bound = kernel.variable(b.select(mask, math.inf, -1.0))  # best[-1]; idle lanes want nothing
        stack, n_leaves = _Stack(kernel, bound), kernel.entry("n_leaves", self._others)
        with stack.each_node() as node:
            with b.when(node < n_leaves):
                stack.push_children(node)
            with b.when(node >= n_leaves):
                first = (node - n_leaves) * LEAF
                last = b.intrinsic("smin", first + LEAF, self._n_others)
                self._search_leaf(first, last, bound, insert)
                bound.store(self._best.load(self._size - 1) * _ROUNDING + 1e-300, mask=mask)

    def _search_leaf(self, first: Value, last: Value, bound: Memory, insert: Insert) -> None:
        """Mark those that some lane wants, without a branch to mispredict, and insert them."""
        kernel, wanted, squares = self.kernel, self.kernel.counter(), Memory(self.kernel, size=LEAF)
        with kernel.counting(last - first) as k:
            other = other_at(kernel, "by_leaf", first + k)
            squares.store(square := or_nan(squared(other.offset), is_self(kernel, other)), k)
            wanted.store(wanted.load() | (square <= bound.load()).any().cast("zext", WORD) << k)
        with kernel.each_bit(wanted.load()) as k:
            insert(first + k, squares.load(k))

    def _insert(self, place: Value, square: Value) -> None:
        """Each rank keeps the lesser entry, and passes on the greater. NaN passes through."""
        b, passing = self.kernel.b, self.kernel.variable(_with_place(square, place))
        with self.kernel.counting(self._size + 1) as i:
            new, old = passing.load(), self._best.load(i)
            self._best.store(b.select(new < old, new, old), i)
            passing.store(b.select(old > new, old, new))

    def _near_ties(self) -> Value:
        found = self.kernel.variable(self.kernel.b.false, BIT)
        with self.kernel.counting(self._size) as i:
            first, second = (_with_place(self._best.load(rank), 0) for rank in (i, i + 1))
            found.store(found.load() | ((first == second) & (first < math.inf)))
        return found.load()

    def _insert_exactly(self, place: Value, square: Value) -> None:
        kernel, b, lists = self.kernel, self.kernel.b, (self._best, self._squares, self._ids)
        unique_id = read(kernel, "by_leaf", ID, place)
        passing = [kernel.variable(v) for v in (_with_place(square, place), square, unique_id)]
        with kernel.counting(self._size) as i:
            new, old = [v.load() for v in passing], [items.load(i) for items in lists]
            is_better = (new[1] < old[1]) | ((new[1] == old[1]) & (new[2] < old[2]))
            for items, variable, better, held in zip(lists, passing, new, old, strict=True):
                items.store(b.select(is_better, better, held), i)
                variable.store(b.select(is_better, held, better))

    @contextmanager
    def each(self, mask: Value) -> Iterator[tuple[Other, Value]]:
        with self.kernel.counting(self._size) as i:
            entry = self._best.load(i)
            is_found = (entry < math.inf) & (self._k > i.cast("sitofp", DOUBLE))
            yield other_at(self.kernel, "by_leaf", _place_in(entry)), mask & is_found
