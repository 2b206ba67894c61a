import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from mesa_rc import benchmark
from mesa_rc.observation.registry import make_observation
from mesa_rc.swarms.track import Arena, Track

FIXED = Arena(travels=False)
TRACK = Track(*np.random.default_rng(0).normal(size=(5, 4, 30)))


def placed(track=TRACK, n=11, **values):
    return make_observation("spatial", n_kernels=n, **values).fit(track, np.random.default_rng(0))


def by_the_equations(track, kernels):
    offsets = track.position[:, :, None] - kernels[:-2, :, None]
    psi = np.nan_to_num(np.exp(-(offsets**2).sum(axis=1) / (2 * kernels[-2, :, None])))
    summed = [np.ones_like(track.x), *track.velocity.swapaxes(0, 1), *track.columns.values()]
    weights = np.nan_to_num(np.stack(summed, axis=1))
    return np.einsum("tka,tca->tck", psi, weights).reshape(len(psi), -1)


@pytest.mark.slow
@pytest.mark.parametrize("n_fields", [5, 7])
@given(st.sampled_from([2, 7, 30, 600]), st.integers(1, 40), st.integers(0, 2))
def test_sums_follow_the_equations_and_skip_absent_agents(n_fields, n_agents, n_kernels, n_columns):
    fields = np.random.default_rng(n_kernels).normal(size=(n_fields + n_columns, 3, n_agents))
    fields[:, :, 1::7] = fields[:, 2] = np.nan
    track = Track(*fields[:n_fields])._replace(
        arena=FIXED, columns=dict(enumerate(fields[n_fields:]))
    )
    kernels = placed(track, n_kernels)
    assert_allclose(kernels(track), by_the_equations(track, kernels.kernels), rtol=1e-5, atol=2e-5)


def test_a_calm_swarm_is_observed_in_double_precision():
    calm = TRACK._replace(vx=1e-6 * TRACK.vx, vy=1e-6 * TRACK.vy, arena=FIXED)
    kernels = placed(calm)
    assert_allclose(kernels(calm), by_the_equations(calm, kernels.kernels), rtol=0, atol=1e-13)


def test_the_width_is_the_distance_to_the_fifth_neighbour():
    row = Track(np.arange(9.0)[None], *np.zeros((4, 1, 9)), arena=FIXED)
    x, _, variance, _ = placed(row, 50, kernel_unit="absolute").kernels
    assert dict(zip(x, variance, strict=True)) == dict(enumerate([5, 4, 3, 3, 3, 3, 3, 4, 5]))


@pytest.mark.parametrize("arena", [FIXED, Arena()])
def test_neither_order_nor_unit_nor_origin_matters(arena):
    track = TRACK._replace(arena=arena)
    other = track._replace(x=1e-3 * TRACK.x + 1e5, y=1e-3 * TRACK.y)
    shuffled = Track(*(field[:, ::-1].copy() for field in other[:5]))
    assert_allclose(placed(other)(shuffled), placed(track)(track), atol=1e-4)


def test_following_kernels_travel_with_the_swarm_and_fixed_ones_lose_it():
    gone = TRACK._replace(x=TRACK.x + 1e4)
    assert_allclose(placed()(gone), placed()(TRACK), atol=1e-4)
    assert not placed(TRACK._replace(arena=FIXED))(gone).any()


@pytest.mark.parametrize("edges", ["torus", "flipped"])
@pytest.mark.parametrize(("x", "y"), [(1, 10), (39, 10), (20, 0.5), (1, 29.5)])
def test_kernels_follow_a_flock_across_the_edges(edges, x, y):
    def flock_at(x, y):
        crossed = (edges == "flipped") & ((TRACK.x + x) // 40 != 0)
        ys = np.where(crossed, 30 - (TRACK.y + y), TRACK.y + y)
        return TRACK._replace(x=(TRACK.x + x) % 40, y=ys % 30, arena=Arena(edges, 40, 30))

    expected = placed()(TRACK)
    assert_allclose(placed(flock_at(20, 15))(flock_at(x, y)), expected, atol=1e-4)
    assert_allclose(placed(flock_at(x, y))(flock_at(20, 15)), expected, atol=1e-4)


@pytest.mark.parametrize("n_agents", [1, 3])
def test_agents_on_one_spot_give_their_count(n_agents):
    still = Track(*np.zeros((5, 2, n_agents)))
    assert placed(still, 1)(still).tolist() == [[n_agents, 0, 0]] * 2


@pytest.mark.slow
@pytest.mark.parametrize("swarm", ["boids", "ants", "combined", "wave"])
def test_every_swarm_remembers_through_it(swarm):
    scores = benchmark(swarm, "stm1", seeds=1, observe="spatial", n_kernels=30)
    assert scores["score"].item() > 0.4


@pytest.mark.parametrize("axis", range(3))
def test_kernels_follow_a_flock_across_each_face_of_a_box(axis):
    fields, size = np.random.default_rng(0).normal(size=(7, 4, 30)), (40.0, 30.0, 20.0)
    fields[[0, 1, 5]] += 10
    track = Track(*fields, Arena("torus", 40.0, 30.0, depth=20.0))
    across = track._replace(**{"xyz"[axis]: (track.position[:, axis] - 10) % size[axis]})
    kernels = placed(track)
    assert_allclose(kernels(across), kernels(track), atol=1e-5)
    assert_allclose(placed(across).kernels, kernels.kernels, atol=1e-9)


@pytest.mark.slow
@pytest.mark.parametrize("n_axes", [2, 3])
def test_the_kernel_of_closed_loops_takes_any_axes_and_columns(n_axes):
    sample = np.random.default_rng(0).normal(size=(2 * n_axes + 1, 1, 30))
    (x, y, *z), (vx, vy, *vz) = sample[:n_axes], sample[n_axes:-1]
    track = Track(x, y, vx, vy, x, *z, *vz)._replace(columns={"energy": 1e60 * sample[-1]})
    sample[-1] *= 1e60
    kernels = placed(track)
    (row, arguments), out = kernels.row_kernel(), np.ones((1, 11 * (2 + n_axes)))
    row(*arguments, sample, x, out)
    assert np.isfinite(out).all()
    assert_allclose(out, kernels(track))
