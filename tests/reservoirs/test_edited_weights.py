"""Weights that were edited by hand take effect, or are refused: no copy draws them anew."""

import numpy as np
import pytest

from mesa_rc import (
    Forecaster,
    ReservoirTransformer,
    benchmark,
    define,
    diagnose,
    make_reservoir,
    side_by_side,
)
from mesa_rc.reservoirs.definition import private_copy

U = np.random.default_rng(0).random((80, 1))


@pytest.fixture
def network():
    network = make_reservoir("esn", n_units=5, rng=0)
    network.run([0.1, 0.7])
    return network


@pytest.mark.parametrize(
    "weights", [lambda n: n.recurrent.data, lambda n: n.bias, lambda n: n.weights.input]
)
def test_a_definition_refuses_edited_weights(network, weights):
    assert define(network) == define("esn", n_units=5)
    weights(network)[0] *= 0.5
    with pytest.raises(ValueError, match="were edited"):
        benchmark(network, "narma2", seeds=1)
    assert side_by_side(network, make_reservoir("none")).run([0.1]).shape == (1, 5)


@pytest.mark.parametrize(
    "use",
    [
        diagnose,
        lambda network: diagnose(side_by_side(make_reservoir("none"), network)),
        lambda network: ReservoirTransformer(network).fit(U),
        lambda network: Forecaster(network).fit(U[:, 0]),
    ],
)
def test_a_private_copy_refuses_edited_input_weights(network, use):
    network.weights.input[0] *= 0.5
    with pytest.raises(ValueError, match="were edited"):
        use(network)


def test_a_private_copy_keeps_edits_to_the_other_weights(network):
    network.recurrent.data[:], network.bias[:] = 0, 0
    assert private_copy(network).run([1, 0])[1] == pytest.approx(
        0.7 * 0.3 * np.tanh(network.weights.input[0])
    )
