"""Each order parameter against algebra."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import brentq
from scipy.spatial.transform import Rotation
from scipy.special import j0

from mesa_rc import Arena, Track, order_parameters, read_recording
from mesa_rc.observation.order import turnover

ANGLE = np.linspace(0, 2 * np.pi, 24, endpoint=False)
RING = np.array([np.cos(ANGLE), np.sin(ANGLE)])
TANGENT = np.array([-np.sin(ANGLE), np.cos(ANGLE)])


def state(position, velocity, arena=None):
    (x, y, *z), (vx, vy, *vz) = (np.array(a, float)[:, None] for a in (position, velocity))
    track = Track(x, y, vx, vy, 0 * x, *z, *vz)._replace(arena=arena or Arena())
    return order_parameters(track).iloc[0]


def test_a_mill_a_burst_and_a_march():
    first = ["polarization", "rotation", "speed", "spacing"]
    chord = 2 * 5 * np.sin(np.pi / 24)
    assert_allclose(state(5 * RING + 9, -3 * TANGENT)[first], [0, 1, 3, chord], atol=1e-12)
    assert_allclose(state(5 * RING, 2 * RING)[first], [0, 0, 2, chord], atol=1e-12)
    march = state(5 * RING, np.outer([0.3, 0.4], np.ones(24)))
    assert_allclose(march[first], [1, 0, 0.5, chord], atol=1e-12)
    assert march[["correlation_length", "susceptibility"]].isna().all()  # nothing fluctuates


def test_directions_count_alike_whatever_the_speed_and_agents_at_rest_have_none():
    found = state([[0, 1, 2], [0, 0, 0]], [[9, 0, 0], [0, 1, 0]])
    assert (found.polarization, found.speed) == pytest.approx((0.5**0.5, 10 / 3))
    assert np.isnan(state(RING, 0 * RING).polarization)
    spiral = state(RING, np.cos(0.3) * RING + np.sin(0.3) * TANGENT)
    assert spiral.rotation == pytest.approx(np.sin(0.3))


def test_two_groups_that_move_apart_are_correlated_within_each():
    x = np.r_[np.arange(5), 100 + np.arange(5)]
    found = state([x, 0 * x], [7 + np.sign(x - 50), 0 * x])
    # From 1 at distance 4 to -1 at distance 96; and each agent agrees with four others.
    assert (found.correlation_length, found.susceptibility) == pytest.approx((50, 4))


def test_a_wave_on_a_torus_has_the_correlation_of_a_bessel_function():
    """For v = cos(kx), the mean of cos(k dx) over directions is J0(kr)."""
    x, y = np.mgrid[:40, :40].reshape(2, -1) + 0.5
    k = 2 * np.pi / 20
    found = state([x, y], [0 * x, np.cos(k * x)], Arena("torus", 40, 40))
    length = brentq(j0, 2, 3) / k
    r = np.linspace(0, length, 2000)
    assert found.correlation_length == pytest.approx(length, rel=0.01)
    others = np.trapezoid(j0(k * r) * 2 * np.pi * r, r) - 1
    assert found.susceptibility == pytest.approx(others, rel=0.02)


def test_a_swarm_too_large_for_all_pairs_gives_the_values_of_theory():
    x, y = 100 * np.random.default_rng(0).random((2, 10_000))
    found = state([x, y], [0 * x, np.cos(2 * np.pi * x / 50)], Arena("torus", 100, 100))
    assert found.spacing == pytest.approx(np.sqrt(np.log(2) / np.pi), rel=0.1)  # Poisson's median
    assert found.correlation_length == pytest.approx(2.405 * 50 / (2 * np.pi), rel=0.05)


@pytest.mark.parametrize("seed", range(3))
def test_nothing_changes_with_a_tilt_an_edge_through_the_swarm_or_absent_agents(seed):
    rng = np.random.default_rng(seed)
    position = rng.random((2, 60))
    velocity = np.sin(3 * position[::-1]) + rng.normal(0, 0.2, (2, 60))
    expected, tilt = state(position, velocity), Rotation.random(random_state=seed).as_matrix()
    assert expected.notna().all()
    position, velocity = tilt[:, :2] @ position, tilt[:, :2] @ velocity
    assert_allclose(state(position, velocity), expected)
    wrapped = (position - position.mean(axis=1, keepdims=True)) % [[7], [8], [9]]
    assert_allclose(state(wrapped, velocity, Arena("torus", 7, 8, depth=9)), expected)
    assert_allclose(
        state(*(np.insert(a, [0, 9], np.nan, 1) for a in (position, velocity))), expected
    )


@pytest.mark.parametrize("n", [0, 1])
def test_a_swarm_that_has_died_out_has_no_distances(n):
    found = state(np.ones((2, n)), np.ones((2, n)))
    assert list(found.dropna().index) == ["polarization", "speed"] * n


def test_turnover_of_a_rigid_motion_a_shuffle_and_a_death():
    def between(before, after):
        x, y, *z = np.stack([before, after], axis=1)
        return turnover(Track(x, y, x, x, x, *z))

    rng = np.random.default_rng(0)
    position = rng.random((3, 61))
    assert between(position, 2 * position[::-1] + 5) == 0
    shuffled = [between(position, rng.permutation(position, axis=1)) for _ in range(40)]
    assert np.mean(shuffled) == pytest.approx(1 - 6 / 60, abs=0.01)
    later = RING.copy()
    later[:, 0] = np.nan  # six of the 23 others lose one of their six
    assert between(RING, later) == pytest.approx(1 / 23)


def test_a_recording_is_measured_frame_by_frame(tmp_path):
    frames = [
        pd.DataFrame({"frame": 10 + t, "id": range(24), "x": x + 3 * t, "y": y + 4 * t})
        for t, (x, y) in enumerate([RING] * 5)
    ]
    pd.concat(frames).to_csv(tmp_path / "ring.csv", index=False)
    found = order_parameters(read_recording(tmp_path / "ring.csv"))
    assert found.index.tolist() == [10, 11, 12, 13, 14]
    assert_allclose(found.loc[11:, ["polarization", "speed"]], [[1, 5]] * 4)
    assert found.loc[10, ["polarization", "speed"]].isna().all()
    pd.concat(frames)[["frame", "id"]].assign(heading=0.3).to_csv(
        tmp_path / "angles.csv", index=False
    )
    found = order_parameters(read_recording(tmp_path / "angles.csv")).dropna(axis=1)
    assert list(found) == ["polarization"] and np.allclose(found, 1)
    with pytest.raises(ValueError, match="takes a Track or a recording, not a dict"):
        order_parameters({})
