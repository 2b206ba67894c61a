import copy
import gc

import numpy as np
import psutil
import pytest
from mesa.discrete_space import PropertyLayer
from numpy.random import default_rng

from mesa_rc import Ant, AntsModel
from tests import naive

# Rates that floats hold exactly, so that ties between sensors fall alike in both versions.
SMALL = {"width": 300, "height": 200, "food_distance": 80, "walking_speed": 2, "max_factor": 3}
SMALL |= {"exploration_deposit": 100, "exploration_evaporation": 0.25}
SMALL |= {"forage_deposit": 80, "forage_evaporation": 1.5}


@pytest.mark.parametrize(("columns", "deviation"), [(1, 0), (2, 0.05)])
def test_a_long_walk_agrees_with_the_oracle(columns, deviation):
    model, rng = AntsModel(n_agents=7, heading_noise=deviation, rng=2, **SMALL), default_rng(0)
    model.space.agent_positions[:] = rng.uniform(0, [300, 200], (7, 2))
    oracle = naive.Colony(model)
    for u in rng.random((4, columns)):
        noise = deviation * copy.deepcopy(model.space.rng).standard_normal((1, 90, 7))
        out = np.array(model.space.move(u[None], 90, 30)[:4])
        for tick in range(90):
            oracle.tick(u, noise[0, tick])
            if tick + 1 == 30:
                expected = np.c_[oracle.position, oracle.velocity]
                np.testing.assert_allclose(out[:, 0].T, expected, atol=1e-6)
        assert model.agents.get("carrying") == oracle.carrying
        np.testing.assert_array_equal(model.pheromone.data, oracle.forage)
        np.testing.assert_array_equal(model.agents.get("trail"), oracle.trails)
    assert oracle.arrivals > 20


def test_ants_shuttle_along_the_line_to_the_food():
    model = AntsModel(n_agents=20, rng=0)
    track = model.space.move(np.full((3000, 1), 0.8), 1, 1)
    reach = np.hypot(track.x - 600, track.y - 400)[1000:]
    shuttling = (reach.min(axis=0) < 30) & (reach.max(axis=0) > model.parameters.food_distance - 30)
    assert shuttling.mean() >= 0.8
    assert np.median(track.heading[1000:]) == pytest.approx(0.8, abs=0.05)


def test_folding_keeps_headings_near_zero_together():
    angles = np.array([-0.1, 0.1, np.pi - 0.1, np.pi + 0.1, 1.4 - np.pi])
    folded = Ant.headings(np.cos(angles), np.sin(angles))
    assert folded == pytest.approx([-0.1, 0.1, -0.1, 0.1, 1.4])


def test_the_trail_lies_under_the_ant_in_an_arena_that_is_not_square():
    model = AntsModel(n_agents=1, hold=1, rng=0, **SMALL)
    ant = model.agents[0]
    ant.position, ant.carrying = (281, 12), True
    model.step()
    assert isinstance(model.pheromone, PropertyLayer)
    assert model.pheromone.data.shape == (60, 40)
    assert model.pheromone.data[56, 2] == model.pheromone.data.sum() == 80 - 1.5


def test_reading_the_pheromone_changes_nothing_and_writing_it_does():
    plain, read, wiped = (AntsModel(inputs=np.linspace(0, 1, 12) % 0.4, rng=0) for _ in range(3))
    while plain.running:
        assert read.pheromone.data.max() <= 255
        wiped.pheromone.data = 0
        for model in (plain, read, wiped):
            model.step()
    assert plain.agents.get("heading") == read.agents.get("heading") != wiped.agents.get("heading")


def test_an_ant_exactly_on_the_food_stays_finite():
    model = AntsModel(n_agents=1, food_distance=0, rng=0)
    model.step()
    assert model.agents[0].position == pytest.approx([600, 400])


@pytest.mark.slow
def test_dropped_colonies_do_not_pile_up():
    process, growth = psutil.Process(), []
    before = process.memory_info().rss
    gc.disable()  # as good as what happens when few objects are made
    try:
        for seed in range(25):
            AntsModel(n_agents=100, rng=seed).space.fields["trail"].levels[:] = 1  # 31 MB
            growth.append(process.memory_info().rss - before)
    finally:
        gc.enable()
    assert max(growth) < 300e6
