import numpy as np
import pytest

from mesa_rc import make_reservoir
from tests import naive


@pytest.mark.parametrize("connectivity", [100, 10])
@pytest.mark.parametrize(("n_units", "columns"), [(1, 1), (37, 3), (130, 1)])
def test_agrees_with_the_oracle(n_units, columns, connectivity):
    u = np.random.default_rng(0).normal(size=(30, columns))
    esn = make_reservoir("esn", n_units=n_units, connectivity=connectivity, rng=0)
    found = esn.run(u)
    expected = naive.esn(u, esn.weights.input, esn.bias, esn.recurrent.toarray(), 0.3)
    np.testing.assert_allclose(found, expected, atol=1e-12)


@pytest.mark.parametrize(("n_units", "connectivity"), [(50, 100), (100, 3), (700, 2)])
def test_has_the_radius_and_connectivity_asked_for(n_units, connectivity):
    esn = make_reservoir("esn", n_units=n_units, connectivity=connectivity, rng=1)
    w = esn.recurrent.toarray()
    assert np.abs(np.linalg.eigvals(w)).max() == pytest.approx(1.25, rel=1e-6)
    assert 100 * (w != 0).mean() == pytest.approx(connectivity)


@pytest.mark.parametrize(
    "settings",
    [
        {"spectral_radius": 0},
        {"connectivity": 0},
        {"n_units": 10, "connectivity": 3},
        {"n_units": 3000, "connectivity": 0.01},
    ],
)
def test_degenerate_networks_still_respond(settings):
    for seed in range(5):
        features = make_reservoir("esn", rng=seed, **settings).run([0.0, 1.0, 0.5])
        assert (np.abs(features) <= 1).all()
        assert features.std(axis=0).all()


def test_a_network_too_large_for_memory_is_refused():
    with pytest.raises(ValueError, match=r"n_units=50,000.*GB of memory"):
        make_reservoir("esn", n_units=50_000)
