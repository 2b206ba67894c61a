"""A k-d tree of the agents, in which kernels search for the k nearest.

Unlike cells, it follows the density, so clumps cost no more than an even spread. Each *leaf* is
`LEAF` agents that follow each other in `leaf_order`. The nodes are a binary heap: node i has the
children 2i and 2i + 1, and the leaves are the nodes from `n_leaves` on, a power of 2.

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
    stage_of,
)
from mesa_rc.engine.runtime.state import X

LEAF, SLACK = 8, 1.15
#: A node is its box, as the centre and half the sides, and the axis and the coordinate that
#: part its children. An empty node's centre is NaN.
CENTRE, HALF, AXIS, SPLIT, NODE_SIZE = 0, 3, 6, 7, 8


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
def _build(p: Record, nodes: Array) -> None:
    """Halve each node's leaves along its longest side."""
    state, order = matrix_at(p.state, p), indices_at(p.leaf_order, p)
    keys, width = matrix_at(p.by_leaf, p), p.n_leaves * LEAF
    for a in range(p.n):
        order[a] = a
    first = 1
    while first < p.n_leaves:
        for node in range(first, 2 * first):
            low = (node - first) * width
            middle, high = low + width // 2, min(low + width, p.n)
            nodes[node, AXIS], nodes[node, SPLIT], longest = X, np.inf, -1.0
            for axis in range(p.dimensions if middle < high else 0):
                for k in range(low, high):
                    keys[axis, k] = state[axis, order[k]]
                least, most = bounds(keys[axis, low:], high - low)
                if most - least > longest:
                    nodes[node, AXIS], longest = axis, most - least
            if middle < high:
                along = keys[int(nodes[node, AXIS])]
                _select(along, order, low, high, middle)
                nodes[node, SPLIT] = bounds(along[middle:], high - middle)[0]
        first, width = 2 * first, width // 2


@part
def _fit(p: Record, nodes: Array) -> float:
    """Fit the boxes to the agents in `by_leaf`, and give the summed sides of the leaves."""
    points, girth = matrix_at(p.by_leaf, p), 0.0
    for node in range(2 * p.n_leaves - 1, 0, -1):  # for now, with the low and the high corner
        start = (node - p.n_leaves) * LEAF
        for axis in range(p.dimensions):
            low, high = np.inf, -np.inf
            if start < 0:
                low = min(nodes[2 * node, axis], nodes[2 * node + 1, axis])
                high = max(nodes[2 * node, HALF + axis], nodes[2 * node + 1, HALF + axis])
            elif start < p.n:
                low, high = bounds(points[axis, start:], min(LEAF, p.n - start))
                girth += high - low
            nodes[node, axis], nodes[node, HALF + axis] = low, high
    size = p.width, p.height, p.depth
    for node in range(1, 2 * p.n_leaves):
        for axis in range(p.dimensions):
            low, high = nodes[node, axis], nodes[node, HALF + axis]
            rounding = 1e-14 * (abs(low) + abs(high) + size[axis])
            nodes[node, CENTRE + axis] = 0.5 * (low + high) if low <= high else np.nan
            nodes[node, HALF + axis] = 0.5 * (high - low) + rounding
    return girth


def grow_tree(address: int) -> int:
    """Bring up to date the tree of a population, and of the others if it sees a twin's."""
    c = context_at(address)
    rows = array_at(stage_of(c).reads, (c.n_rows,), np.bool_)
    for k in range(1 + (c.others != address)):
        p = context_at(c.others if k else address)
        p.n_leaves = 1
        while p.n_leaves * LEAF < p.n:
            p.n_leaves *= 2
        nodes = array_at(p.nodes, (2 * p.n_leaves, NODE_SIZE), np.float64)
        for is_new in (p.n_in_tree != p.n, True):
            if is_new:
                _build(p, nodes)
            copy_in_order(p, rows, indices_at(p.leaf_order, p), p.by_leaf)
            girth = _fit(p, nodes)
            if is_new:
                p.n_in_tree, p.tree_girth = p.n, girth
            if girth <= SLACK * p.tree_girth:
                break
    return 0
