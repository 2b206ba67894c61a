import numpy as np
import pytest
from numpy.testing import assert_allclose

from mesa_rc import make_reservoir, tasks
from mesa_rc.evaluation.benchmark import benchmark, by_subtask, open_loop, train
from mesa_rc.readout.ridge import Readout
from mesa_rc.tasks.trial import delayed

U = np.random.default_rng(0).uniform(-1, 1, 600)


def test_it_keeps_to_80_agents_and_80_features():
    wave = make_reservoir("wave", rng=0)
    assert (len(wave.model.agents), wave.run(U).shape[1]) == (80, 80)


def test_the_slopes_are_a_delay_line():
    wave = make_reservoir("wave", rng=0)
    lags = np.column_stack([delayed(U, k) for k in range(wave.parameters.n_slopes)])
    assert_allclose(wave.run(U)[50:, : lags.shape[1]], lags[50:], atol=1e-12)


def test_the_pairs_span_products_of_past_inputs():
    features, product = make_reservoir("wave", rng=0).run(U), delayed(U, 2) * delayed(U, 5)
    readout = Readout.fit(U[:400], features[:400], product[:400], washout=50)
    assert np.corrcoef(readout.predict(U[400:], features[400:]), product[400:])[0, 1] > 0.99


def test_the_memory_is_in_the_geese_alone():
    first, second = make_reservoir("wave", rng=0), make_reservoir("wave", rng=1)
    first.run(U)
    second.model.space.agent_positions[:] = first.model.space.agent_positions[::-1]
    assert_allclose(second.run(U[:5]), first.run(U[:5]), atol=1e-12)


def test_a_billion_places_from_the_start_it_keeps_five_digits():
    near, far = make_reservoir("wave", rng=0), make_reservoir("wave", rng=0)
    far.model.space.agent_positions[:] += 1e9
    assert_allclose(far.run(U)[50:], near.run(U)[50:], atol=1e-5)


@pytest.mark.slow
def test_it_reaches_its_goal_and_withstands_noise():
    quiet, noisy = (benchmark("wave", seeds=3, heading_noise=n)["score"].mean() for n in (0, 0.01))
    assert quiet > 0.81
    assert 0.9 * quiet < noisy < quiet


def test_a_readout_serves_another_swarm_that_loses_a_quarter_in_flight():
    (trial,) = tasks.trials("pc4", 0)
    features = make_reservoir("wave", rng=0).run(trial.inputs)
    other, test = make_reservoir("wave", rng=1), trial.inputs[trial.test_start :]
    other.run(trial.inputs[:900])
    for goose in list(other.model.agents.shuffle())[:20]:
        goose.remove()
    other.run(trial.inputs[900 : trial.test_start])
    outputs = train(trial, features).predict(test, other.run(test))
    assert_allclose(outputs, open_loop(trial, features)["pc4"].output[:, None], atol=1e-6)
    assert by_subtask(trial, outputs)["pc4"].score > 0.9


@pytest.mark.filterwarnings("ignore:the shape shows")
def test_too_many_columns_are_refused_with_a_remedy_that_works():
    wide = np.random.default_rng(0).random((5, 100))
    with pytest.raises(ValueError, match="raise n_agents to 101 or more"):
        make_reservoir("wave", rng=0).run(wide)
    with pytest.raises(ValueError, match="raise n_slopes to 100 or more"):
        make_reservoir("wave", n_agents=101, rng=0).run(wide)
    features = make_reservoir("wave", n_agents=101, n_slopes=100, rng=0).run(wide)
    assert_allclose(features[-1, :100], wide[-1, ::-1], atol=1e-12)
