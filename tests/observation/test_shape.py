import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from mesa_rc.observation.shape import Shape, ShapeParameters, place_probes
from mesa_rc.swarms.track import Track
from tests import naive_wave

SHAPE = Shape(ShapeParameters())
PROBES = SHAPE.probes


def observe(x, y, shape=SHAPE):
    x, y = np.array([x], float), np.array([y], float)
    return shape(Track(x, y, x, x, x))[0]


@given(st.integers(0, 1000), st.integers(1, 60), st.sampled_from([0.1, 10, 100]))
def test_it_agrees_with_the_oracle_in_any_order_and_anywhere(seed, n_agents, length):
    rng = np.random.default_rng(seed)
    x, y = length * rng.random(n_agents), rng.normal(size=n_agents)
    wanted, order = naive_wave.shape(x, y, PROBES), rng.permutation(n_agents)
    assert_allclose(observe(x, y), wanted, atol=1e-11)
    assert_allclose(observe(x[order] + 300, y[order] - 70), wanted, atol=1e-8)


def test_density_does_not_matter():
    x, y = -np.arange(30), np.sin(np.arange(30))
    counts = np.random.default_rng(0).integers(1, 4, 30)
    assert_allclose(observe(x.repeat(counts), y.repeat(counts)), observe(x, y), atol=1e-12)


def test_an_empty_place_continues_the_one_before():
    assert_allclose(observe([0, -1, -3], [5, 3, 4])[:5], [2, 0, -1, 0, 0])


def test_no_agents_look_like_a_straight_file():
    assert_array_equal(observe([], []), observe(-np.arange(30), np.zeros(30)))


def test_the_layout_that_saved_readouts_depend_on():
    counts = {"n_slopes": 9, "pair_places": 2, "n_bends": 2, "bend_span": 3, "n_fringes": 3}
    waves = {"pair_wavenumber": 0.5, "bend_wavenumber": 2, "min_wavenumber": 1, "max_wavenumber": 2}
    p = place_probes(ShapeParameters(**counts, **waves, fringe_places=6, fringe_weight=0.1))
    table = [
        (0, 1, 0.5, 1.571, 1),
        (0, 2, 0.5, 1.571, 1),
        (1, 2, 0.5, 1.571, 1),
        (2, 5, 2, 0, 1),
        (6, 9, 2, 3.883, 1),
        (0, 3, 1, 0, 0.1),
        (0, 5, 1.618, 1.571, 0.1),
        (0, 6, 1.236, 3.142, 0.1),
    ]
    assert_allclose(
        np.transpose([p.near, p.far, p.wavenumber, p.phase, p.weight]), table, atol=1e-3
    )


def test_every_kind_of_feature_can_be_left_out():
    none = ShapeParameters(n_slopes=0, pair_places=0, n_bends=0, n_fringes=0)
    assert observe([0, 1], [0, 1], Shape(none)).shape == (0,)


def test_a_band_that_is_upside_down_is_refused():
    with pytest.raises(ValueError, match="min_wavenumber must be from 0 to max_wavenumber"):
        ShapeParameters.check({"min_wavenumber": 3, "max_wavenumber": 2})
