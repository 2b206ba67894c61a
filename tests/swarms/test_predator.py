import numpy as np
import pytest

from mesa_rc import PredatorModel, benchmark, make_reservoir, read_definition
from tests import naive_predator

PUBLISHED = read_definition("models/predator-published.toml")
RULES = {k: v for k, v in PUBLISHED.settings.items() if k in PredatorModel.Parameters.declared()}


@pytest.mark.parametrize("settings", [{}, RULES, RULES | {"alignment_radius": 2, "input_gain": 2}])
@pytest.mark.parametrize(("n_agents", "spread"), [(1, 1), (37, 1), (600, 1), (600, 4)])
def test_ticks_follow_the_oracle(settings, n_agents, spread):
    """600 agents use the grid, and at four times the spread they reach round its tile."""
    model = PredatorModel(rng=0, **settings | {"n_agents": n_agents})
    prey, p = model.space, model.parameters
    prey.agent_positions[:] *= spread
    for model.input in ([0.5, -1], [0.7, 0.2]):
        predator = p.input_gain * np.array(model.input)
        expected = naive_predator.tick(prey.agent_positions, prey.rows("velocity"), [predator], p)
        model.step()
        np.testing.assert_allclose(
            [prey.agent_positions, prey.rows("velocity")], expected, atol=1e-9
        )


@pytest.mark.parametrize(
    ("u", "predators"),
    [(0.5, [[0.5, 0]]), ([1, 2], [[1, 2]]), ([0.1, 0.2, 0.3], [[2.1, 0.2], [-1.7, 0]])],
)
def test_columns_place_the_predators(u, predators):
    model = PredatorModel(n_agents=50, inputs=[u], rng=0)
    state = model.space.agent_positions, model.space.rows("velocity")
    expected = naive_predator.tick(*state, np.array(predators), model.parameters)
    model.step()
    np.testing.assert_allclose(model.predators, predators, atol=1e-12)
    np.testing.assert_allclose(state, expected, atol=1e-4)


def test_prey_at_rest_on_the_predator_feel_no_force():
    model = PredatorModel(rng=0, **RULES | {"n_agents": 2})
    for prey in model.agents:
        prey.position = prey.velocity = (0, 0)
    model.step()
    assert np.abs(model.space.rows("velocity")).max() < 1e-12


def test_a_lone_prey_reaches_its_cruise_speed():
    model = PredatorModel(n_agents=1, homing_factor=0, predator_factor=0, cruise_speed=3, hold=200)
    model.step()
    assert np.linalg.norm(model.agents[0].velocity) == pytest.approx(3)


def test_kernels_do_not_depend_on_the_input():
    reservoir = make_reservoir("predator", n_agents=20, rng=0)
    reservoir.run([0.0])
    before = reservoir.observations["prey"].kernels.copy()
    reservoir.reset()
    assert reservoir.run(np.full((5, 2), 9.0)).shape == (5, 600)
    np.testing.assert_array_equal(reservoir.observations["prey"].kernels, before)


@pytest.mark.slow
def test_lorenz_prediction():
    assert benchmark(PUBLISHED, seeds=3)["correlation"].mean() == pytest.approx(0.74, abs=0.04)
    assert benchmark("predator", seeds=1)["correlation"].item() > 0.95


def test_one_column_is_remembered():
    assert benchmark("predator", "stm1", seeds=4, n_agents=50, n_kernels=40)["score"].mean() > 0.7
