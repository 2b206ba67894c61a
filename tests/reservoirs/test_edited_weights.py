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


@pytest.mark.parametrize("connectivity", [100, 20])
@pytest.mark.parametrize(
    "edit",
    [
        lambda network, held: held.data.fill(0),
        lambda network, held: held.indices.fill(3),
        lambda network, held: setattr(network, "recurrent", np.eye(10)),
        lambda network, held: setattr(network, "bias", np.ones(10)),
    ],
)
def test_an_edit_after_a_run_takes_effect(connectivity, edit):
    network = make_reservoir("esn", n_units=10, connectivity=connectivity, leak_rate=1, rng=0)
    held = network.recurrent
    state = network.run([0.1, 0.7])[-1]
    edit(network, held)
    expected = np.tanh(network.recurrent @ state + network.bias + network.weights.input[0])
    assert network.run([1])[0] == pytest.approx(expected)


def test_weights_of_another_shape_are_refused(network):
    network.recurrent = np.eye(6)
    with pytest.raises(ValueError, match=r"recurrent must have the shape \(5, 5\)"):
        network.run([1])
