import numpy as np
import pytest

from mesa_rc import benchmark
from mesa_rc.observation.spatial import place_kernels, spatial
from mesa_rc.swarms.track import Track
from tests.naive_predator import kernel_sums

TRACK = Track(*np.random.default_rng(0).normal(size=(5, 4, 30)))


def placed(track=TRACK, n=11, **options):
    return place_kernels(track, n, np.random.default_rng(0), **options)


def test_sums_follow_the_equations_and_skip_absent_agents():
    kernels = placed(unit=1, follow=False)
    track = TRACK._replace(x=np.where(np.arange(30) % 7, TRACK.x, np.nan))
    for features, frame in zip(spatial(track, kernels), np.stack(track[:5], 2), strict=True):
        seen = frame[~np.isnan(frame[:, 0])]
        expected = kernel_sums(seen[:, :2], seen[:, 2:4], kernels[:2].T, kernels[2])
        np.testing.assert_allclose(features, expected, atol=1e-5)


def test_the_width_is_the_distance_to_the_fifth_neighbour():
    row = Track(np.arange(9.0)[None], *np.zeros((4, 1, 9)))
    x, _, variance, _ = placed(row, 50, unit=1, follow=False)
    assert dict(zip(x, variance, strict=True)) == dict(enumerate([5, 4, 3, 3, 3, 3, 3, 4, 5]))


@pytest.mark.parametrize("follow", [False, True])
def test_neither_order_nor_unit_nor_origin_matters(follow):
    other = TRACK._replace(x=1e-3 * TRACK.x + 1e5, y=1e-3 * TRACK.y)
    shuffled = Track(*(field[:, ::-1].copy() for field in other[:5]))
    expected = spatial(TRACK, placed(follow=follow))
    np.testing.assert_allclose(spatial(shuffled, placed(other, follow=follow)), expected, atol=1e-4)


def test_following_kernels_travel_with_the_swarm_and_fixed_ones_lose_it():
    gone = TRACK._replace(x=TRACK.x + 1e4)
    np.testing.assert_allclose(spatial(gone, placed()), spatial(TRACK, placed()), atol=1e-4)
    assert not spatial(gone, placed(follow=False)).any()


@pytest.mark.parametrize("n_agents", [1, 3])
def test_agents_on_one_spot_give_their_count(n_agents):
    still = Track(*np.zeros((5, 2, n_agents)))
    assert spatial(still, placed(still, 1)).tolist() == [[n_agents, 0, 0]] * 2


@pytest.mark.parametrize("swarm", ["boids", "ants", "combined", "wave"])
def test_every_swarm_remembers_through_it(swarm):
    scores = benchmark(swarm, "stm1", seeds=1, observe="spatial", n_kernels=30)
    assert scores["score"].item() > 0.4
