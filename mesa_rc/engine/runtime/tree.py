"""A k-d tree of the agents, in which kernels search for the k nearest.

Unlike cells, it follows the density, so clumps cost no more than an even spread. Each *leaf* is
`LEAF` agents that follow each other in `leaf_order`. The nodes are a heap: node i has the
`FAN` children from `FAN` * i on, and the leaves are the nodes from `n_leaves` on, a power of `FAN`.

A search is exact in any tree, and only slower in a poor one. So the order is kept from tick to
tick, with the boxes fitted anew, until the leaves have grown by `SLACK`.
"""

import numpy as np

from mesa_rc.checks import Array
from mesa_rc.compiled import part
from mesa_rc.engine.runtime.cells import bounds, copy_in_order
from mesa_rc.engine.runtime.context import (
    Indices,
    Record,
    array_at,
    context_at,
    indices_at,
    matrix_at,
    space_of,
    stage_of,
)
from mesa_rc.engine.runtime.space import displacement
from mesa_rc.engine.runtime.state import X, Y, Z

LEAF, FAN, SLACK = 8, 8, 1.15
#: A node is its box, as the centre and half the sides. An empty node's centre is NaN.
CENTRE, HALF, NODE_SIZE = 0, 3, 6


@part
def _select(keys: Array, order: Indices, low: int, high: int, k: int) -> None:
    """Quickselect: move the smallest keys of a range before place k, and the order with them."""
    while high - low > 1:
        a, b, c = keys[low], keys[(low + high) // 2], keys[high - 1]
        pivot, split = max(min(a, b), min(max(a, b), c)), low
        for or_equal in (False, True):  # the second pass is for a range of nothing smaller
            for j in range(low, high):  # without a branch, which would be mispredicted
                key, agent = keys[np.uint64(j)], order[np.uint64(j)]
                i = np.uint64(split)
                keys[np.uint64(j)], order[np.uint64(j)] = keys[i], order[i]
                keys[i], order[i] = key, agent
                split += (key < pivot) | (or_equal & (key == pivot))
            if split == k or (or_equal and split > k):
                return
            if split > low:
                break
        low, high = (low, split) if k < split else (split, high)


@part
def _build(p: Record) -> None:
    """Halve the agents along their longest side, and each half again, down to the leaves."""
    state, order = matrix_at(p.state, p), indices_at(p.leaf_order, p)
    keys, width = matrix_at(p.by_leaf, p), p.n_leaves * LEAF
    for a in range(p.n):
        order[a] = a
    while width > LEAF:
        for low in range(0, p.n - width // 2, width):
            high, along, longest = min(low + width, p.n), X, -1.0
            for axis in range(p.dimensions):
                for k in range(low, high):
                    keys[axis, np.uint64(k)] = state[axis, order[np.uint64(k)]]
                least, most = bounds(keys[axis, low:], high - low)
                if most - least > longest:
                    along, longest = axis, most - least
            _select(keys[along], order, low, high, low + width // 2)
        width //= 2


@part
def _enclose(p: Record, node: Array, centres: Array, halves: Array | None) -> None:
    """Fit a box round some others, or round points, which are the columns of these matrices.

    The box may reach across an edge, or one agent that crossed would stretch it over the arena.
    """
    space, origin = space_of(p), (centres[X, 0], centres[Y, 0], centres[Z, 0])
    low = high = 0.0, 0.0, 0.0
    for k in range(centres.shape[1]):
        x, y, z = centres[X, k], centres[Y, k], centres[Z, k]
        a = b = c = 1e-14 * (abs(x) + abs(y) + abs(z) + p.width + p.height + p.depth)  # rounding
        if halves is not None:
            a, b, c = a + halves[X, k], b + halves[Y, k], c + halves[Z, k]
        x, y, z = displacement(space, origin, (x, y, z))
        low = min(low[X], x - a), min(low[Y], y - b), min(low[Z], z - c)
        high = max(high[X], x + a), max(high[Y], y + b), max(high[Z], z + c)
    for axis in range(3):
        node[CENTRE + axis] = origin[axis] + 0.5 * (low[axis] + high[axis])
        node[HALF + axis] = 0.5 * (high[axis] - low[axis])


@part
def _fit(p: Record, nodes: Array) -> float:
    """Fit the boxes to the agents in `by_leaf`, and give the typical girth of a leaf.

    That is a geometric mean, in which the small leaves of a dense clump count as much as any.
    The bits of a double, read as an integer, serve as its logarithm.
    """
    points, first, total = matrix_at(p.by_leaf, p)[:, : p.n], p.n_leaves, 0.0
    n_leaves = count = (p.n + LEAF - 1) // LEAF
    for k in range(count):
        leaf = nodes[first + k]
        _enclose(p, leaf, points[:, LEAF * k : LEAF * (k + 1)], None)
        total += np.float64(leaf[HALF + X] + leaf[HALF + Y] + leaf[HALF + Z]).view(np.int64)
    while first > 1:  # the parents of a level's nodes
        level, n_parents = nodes[first : first + count], (count + FAN - 1) // FAN
        for k in range(count, FAN * n_parents):
            nodes[first + k, CENTRE] = np.nan
        first, count = first // FAN, n_parents
        for k in range(count):
            children = level[FAN * k : FAN * (k + 1)].T
            _enclose(p, nodes[first + k], children[CENTRE:], children[HALF:])
    return float(np.int64(total / max(n_leaves, 1)).view(np.float64))


def grow_tree(address: int) -> int:
    """Bring up to date the tree of a population, and of the others if it sees a twin's."""
    c = context_at(address)
    rows = array_at(stage_of(c).reads, (c.n_rows,), np.bool_)
    for k in range(1 + (c.others != address)):
        p = context_at(c.others if k else address)
        p.n_leaves = FAN
        while p.n_leaves * LEAF < p.n:
            p.n_leaves *= FAN
        nodes = array_at(p.nodes, (2 * p.n_leaves, NODE_SIZE), np.float64)
        for is_new in (p.n_in_tree != p.n, True):
            if is_new:
                _build(p)
            copy_in_order(p, rows, indices_at(p.leaf_order, p), p.by_leaf)
            girth = _fit(p, nodes)
            if is_new:
                p.n_in_tree, p.tree_girth = p.n, girth
            if girth <= SLACK * p.tree_girth:
                break
    return 0
