"""The k nearest of each agent in a block, by one walk through the tree of `runtime/tree.py`:

best = [infinity] * k                       # for each lane, in order
stack = [root]
while stack:
    node = stack.pop()
    if any lane is no further from the node's box than from its best[-1]:
        if node is a leaf:
            for other in node: insert it into best, in the lanes that it belongs in
        else:
            push its children, the nearer one last
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from mesa_rc.engine.codegen.builder import DOUBLE, WORD, Value
from mesa_rc.engine.codegen.kernel import Kernel, Memory
from mesa_rc.engine.codegen.neighbors import Other, Search, is_self, other_at, read, squared
from mesa_rc.engine.runtime.space import as_point, gaps
from mesa_rc.engine.runtime.state import ID, PLACES, X
from mesa_rc.engine.runtime.tree import AXIS, CENTRE, HALF, LEAF, NODE_SIZE, SPLIT

_STACK_SIZE = 32  # the walk keeps at most one node for each level


class Nearest(Search):
    """The k nearest agents, nearest first.

    Each has its squared distance and a *key*: its `unique_id`, which settles a tie, and then its
    place, as the low bits.
    """

    def __init__(self, kernel: Kernel, k: Value, mask: Value) -> None:
        super().__init__(kernel)
        b, self._others = kernel.b, kernel.pointer("others")
        kernel.uses.add("uses_nearest")
        self._n_others = kernel.entry("n", self._others) * kernel.entry("interact")
        k = b.intrinsic("minnum", k, self._n_others.cast("sitofp", DOUBLE))
        self._k = kernel.variable(k).load()  # where `only_adds_up` sees what it depends on
        self._size = b.greatest(b.select(mask, self._k, 0.0)).cast("fptosi", WORD)
        self._squares, self._keys = kernel.growing(), kernel.growing()
        with kernel.counting(self._size) as i:
            self._squares.store(math.inf, i)
            self._keys.store(0.0, i)
        with b.when(self._size > 0):
            self._walk(mask)
        self._sum_here(mask)

    def _walk(self, mask: Value) -> None:
        kernel, b = self.kernel, self.kernel.b
        stack, height = Memory(kernel, WORD, _STACK_SIZE, is_vector=False), kernel.counter(1)
        stack.store(1)
        bound = kernel.variable(b.select(mask, math.inf, -1.0))  # best[-1]; idle lanes want nothing
        n_leaves, axes = kernel.entry("n_leaves", self._others), range(kernel.dimensions)
        with b.loop() as go_on_if:
            go_on_if(height.load() > 0)
            height.store(top := height.load() - 1)
            node = stack.load(top)
            record = b.offset(kernel.pointer("nodes", self._others), node * NODE_SIZE)
            centre, half = (
                as_point(b.splat(b.load(b.offset(record, start + axis))) for axis in axes)
                for start in (CENTRE, HALF)
            )
            gap = squared(gaps(kernel.space, kernel.start_point, centre, half)[: len(axes)])
            with b.when((gap <= bound.load()).any()):
                with b.when(node >= n_leaves):
                    first = (node - n_leaves) * LEAF
                    last = b.intrinsic("smin", first + LEAF, self._n_others)
                    with kernel.counting(last, first) as place:
                        self._consider(other_at(kernel, "by_leaf", place), bound, mask)
                with b.when(node < n_leaves):
                    axis = b.load(b.offset(record, AXIS)).cast("fptosi", WORD)
                    own = kernel.entry("stride") * (axis + X) + kernel.entry("first")
                    side = b.load(b.offset(kernel.pointer("own"), own)) >= b.load(
                        b.offset(record, SPLIT)
                    )
                    nearer = node * 2 + side.cast("zext", WORD)
                    stack.store(nearer ^ 1, top)
                    stack.store(nearer, top + 1)
                    height.store(top + 2)

    def _consider(self, other: Other, bound: Memory, mask: Value) -> None:
        """Insert an agent: each of the best stays, gives way to it, or to the one before."""
        kernel, b = self.kernel, self.kernel.b
        square = b.select(is_self(kernel, other), math.nan, squared(other.offset))
        with b.when((square <= bound.load()).any()):
            key = read(kernel, "by_leaf", ID, other.place) * PLACES + other.place.cast(
                "sitofp", DOUBLE
            )
            moved = kernel.variable(square), kernel.variable(key)
            with kernel.counting(self._size) as i:
                held = self._squares.load(i), self._keys.load(i)
                is_better = (square < held[0]) | ((square == held[0]) & (key < held[1]))
                for best, incoming, old, new in zip(
                    (self._squares, self._keys), moved, held, (square, key), strict=True
                ):
                    best.store(b.select(is_better, incoming.load(), old), i)
                    incoming.store(b.select(is_better, old, new))
            bound.store(self._squares.load(self._size - 1), mask=mask)

    @contextmanager
    def each(self, mask: Value) -> Iterator[tuple[Other, Value]]:
        with self.kernel.counting(self._size) as i:
            key = self._keys.load(i)
            place = key - np.floor(key * (1 / PLACES)) * PLACES
            is_found = (self._squares.load(i) < math.inf) & (self._k > i.cast("sitofp", DOUBLE))
            yield other_at(self.kernel, "by_leaf", place), mask & is_found
