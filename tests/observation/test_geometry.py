import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose

from mesa_rc import Arena
from mesa_rc.observation.geometry import nearest

SIZE = np.array([7.0, 4.0, 5.0])


def all_distances(points, edges):
    """The least distance over every image of the arena."""
    size, found = SIZE[: points.shape[1]], []
    for shift in itertools.product((-1, 0, 1) if edges != "walls" else (0,), repeat=len(size)):
        images = points.copy()
        if edges == "flipped" and shift[0]:
            images[:, 1] = size[1] - images[:, 1]
        found.append(np.linalg.norm(points[:, None] - (images + shift * size), axis=2))
    return np.min(found, axis=0) + np.diag(np.full(len(points), np.inf))


@pytest.mark.parametrize("n", [1, 2, 5, 40])
@pytest.mark.parametrize("n_axes", [2, 3])
@pytest.mark.parametrize("edges", ["walls", "torus", "flipped"])
def test_the_nearest_are_those_of_all_pairs(edges, n_axes, n):
    points = np.random.default_rng(n).random((n, n_axes)) * SIZE[:n_axes]
    expected = all_distances(points, edges)
    distance, index = nearest(points.T, Arena(edges, 7.0, 4.0, depth=5.0), 6)
    assert_allclose(distance, np.sort(expected)[:, : min(6, n - 1)])
    assert_allclose(np.take_along_axis(expected, index, 1), distance)
