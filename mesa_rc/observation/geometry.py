"""Distances between the agents of one row of a track, in any arena."""

import numpy as np
from numpy.typing import NDArray

from mesa_rc.checks import Array
from mesa_rc.swarms.track import Arena


def periods(arena: Arena, n_axes: int) -> Array:
    """The length after which each axis joins up with itself, or 0 where it does not."""
    size = np.array([arena.width, arena.height, arena.depth][:n_axes], float)
    return np.where(np.isfinite(size) & (arena.edges in ("torus", "flipped")), size, 0.0)


def nearest(position: Array, arena: Arena, k: int) -> tuple[Array, NDArray[np.intp]]:
    """Find each agent's k nearest others, given (axes, agents) positions with none absent.

    Gives their distances and their indices, both as (agents, k), with the nearest first. With k
    agents or fewer, it gives all the others.
    """
    from scipy.spatial import cKDTree  # slow to import

    points, box = position.T.copy(), periods(arena, len(position))
    n, k = len(points), min(k, len(points) - 1)
    if k < 1:
        return np.empty((n, 0)), np.empty((n, 0), np.intp)
    if arena.edges == "flipped":  # the arena beside its mirror image is a plain torus
        mirrored = points.copy()
        mirrored[:, 0] += arena.width
        mirrored[:, 1] = arena.height - mirrored[:, 1]
        points, box[0] = np.vstack([points, mirrored]), 2 * arena.width
    # The second remainder is for a tiny negative value, which the first rounds up to the period.
    points[:, box > 0] = points[:, box > 0] % box[box > 0] % box[box > 0]
    n_images = len(points) // n
    distance, index = cKDTree(points, boxsize=box).query(points[:n], n_images * (k + 1))
    index %= n
    unwanted = index == np.arange(n)[:, None]
    if n_images > 1:  # of the two images of an agent, only the nearer counts
        unwanted |= np.tril(index[:, :, None] == index[:, None, :], -1).any(axis=2)
    kept = np.argsort(unwanted, axis=1, kind="stable")[:, :k]
    return np.take_along_axis(distance, kept, 1), np.take_along_axis(index, kept, 1)


def gaps(position: Array, arena: Arena) -> Array:
    """The distance from each agent that is present to its nearest neighbour, if it has one."""
    return nearest(position[:, ~np.isnan(position).any(axis=0)], arena, 1)[0].ravel()
