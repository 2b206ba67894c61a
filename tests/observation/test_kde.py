import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import gaussian_kde, norm
from sklearn.base import clone

from mesa_rc import KDELayer, make_reservoir

CHANNELS = np.linspace(-0.5, 1.5, 40)


@given(st.integers(0, 999), st.integers(2, 80), st.floats(-2, 3), st.floats(0.002, 3))
def test_agrees_with_scipy(seed, n, centre, deviation):
    headings = np.random.default_rng(seed).normal(centre, deviation, n)
    expected = gaussian_kde(headings, lambda kde: kde.silverman_factor() / 2)(CHANNELS)
    found = KDELayer(min_bandwidth=1e-9).transform([headings])[0]
    np.testing.assert_allclose(found, expected, rtol=1e-8, atol=1e-10)


@given(st.integers(0, 999))
def test_does_not_change_when_agents_are_permuted(seed):
    rng = np.random.default_rng(seed)
    headings, layer = rng.normal(0.5, 0.4, (5, 30)), KDELayer()
    shuffled = rng.permuted(headings, axis=1)
    np.testing.assert_allclose(layer.transform(shuffled), layer.transform(headings), atol=1e-12)


@pytest.mark.parametrize("n", [1, 9])
def test_equal_headings_get_the_least_bandwidth(n):
    expected = norm(0.3, KDELayer().min_bandwidth).pdf(CHANNELS)
    np.testing.assert_allclose(KDELayer().transform(np.full((1, n), 0.3))[0], expected, atol=1e-10)


def test_is_what_a_swarm_reservoir_applies():
    u = np.linspace(0, 1, 8)
    raw, dense = (make_reservoir("boids", observe=how, rng=0).run(u) for how in ("raw", "kde"))
    np.testing.assert_array_equal(KDELayer().fit_transform(raw), dense)


def test_works_as_a_transformer_of_frames():
    layer = clone(KDELayer(n_channels=5)).set_output(transform="pandas")
    result = layer.fit_transform(pd.DataFrame([[0.1, 0.2]], index=[7]))
    assert (result.index.tolist(), result.shape) == ([7], (1, 5))


def test_refuses_bad_headings_and_parameters():
    with pytest.raises(ValueError, match="NaN"):
        KDELayer().transform([[0.1, np.nan]])
    with pytest.raises(ValueError, match="n_channels must be a whole number from 2"):
        KDELayer(n_channels=1).fit([[0.1]])
