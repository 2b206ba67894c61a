import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose

from mesa_rc import Arena
from mesa_rc.observation.geometry import distances, focal_agents, seams

SIZE = np.array([7.0, 4.0, 5.0])


@pytest.mark.parametrize("n_axes", [2, 3])
@pytest.mark.parametrize("edges", ["walls", "torus", "flipped"])
def test_a_distance_is_the_least_over_every_image_of_the_arena(edges, n_axes):
    size, found = SIZE[:n_axes], []
    points = np.random.default_rng(0).random((40, n_axes)) * size
    for shift in itertools.product((-1, 0, 1) if edges != "walls" else (0,), repeat=n_axes):
        images = points.copy()
        if edges == "flipped" and shift[0]:
            images[:, 1] = size[1] - images[:, 1]
        found.append(np.linalg.norm(points[:, None] - (images + shift * size), axis=2))
    arena = Arena(edges, 7.0, 4.0, depth=5.0 if n_axes == 3 else np.inf)
    expected = np.min(found, axis=0) + np.diag(np.full(40, np.inf))
    assert_allclose(distances(points.T.copy(), np.arange(40), seams(arena)), expected)


def test_all_agents_are_focal_up_to_two_thousand_and_then_pairs_grow_no_faster_than_the_swarm():
    assert focal_agents(2000).tolist() == list(range(2000))
    assert focal_agents(1_000_000).tolist() == list(range(0, 1_000_000, 50_000))
