"""A definition draws its weights from a seed, so it must not stand for an edited network."""

import pytest

from mesa_rc import benchmark, define, make_reservoir, side_by_side


@pytest.mark.parametrize(
    "weights", [lambda n: n.recurrent.data, lambda n: n.bias, lambda n: n.weights.input]
)
def test_edited_weights_are_refused(weights):
    network = make_reservoir("esn", n_units=5, rng=0)
    network.run([0.1, 0.7])
    assert define(network) == define("esn", n_units=5)
    weights(network)[0] *= 0.5
    with pytest.raises(ValueError, match="were edited"):
        benchmark(network, "narma2", seeds=1)
    assert side_by_side(network, make_reservoir("none")).run([0.1]).shape == (1, 5)
