import copy

import numpy as np
import pytest

from mesa_rc import BoidsModel, make_reservoir
from tests import naive


@pytest.mark.parametrize(
    "settings",
    [
        {"n_agents": 1},
        {"n_agents": 30},
        {"n_agents": 30, "start_spread": 2000, "heading_noise": 0.1},
        {"n_agents": 50, "start_spread": 40, "alignment_factor": 0.25},
        {"n_agents": 20, "separation_radius": 0, "alignment_radius": 0, "cohesion_radius": 0},
        {"n_agents": 40, "width": 130, "height": 120, "cohesion_radius": 60},
        {"n_agents": 300, "start_spread": 2000, "cohesion_radius": 90},  # a grid of cells
        {"n_agents": 300, "start_spread": 2000, "cohesion_radius": 400},
    ],
)
@pytest.mark.parametrize("u", [[0.7], [0.2, -2.5, 1.0]])
def test_each_tick_agrees_with_the_oracle(settings, u):
    model = BoidsModel(rng=3, **settings)
    flock, n, rng = model.space, settings["n_agents"], np.random.default_rng(0)
    flock.rows("velocity")[:] = rng.normal(0, 6, (n, 2))
    for _ in range(2 if n > 100 else 12):
        noise = model.heading_noise * copy.deepcopy(flock.rng).standard_normal(n)
        state = flock.agent_positions, flock.rows("velocity"), flock.rows("senses_input") > 0
        position, velocity = naive.boids_tick(*state, u, model.parameters, noise)
        track = flock.move(np.array([u]), 1, 1)
        np.testing.assert_allclose(np.vstack(track[:4]).T, np.c_[position, velocity], atol=1e-4)


@pytest.mark.slow
def test_threads_do_not_change_a_large_flock(monkeypatch):
    monkeypatch.setattr("mesa_rc.swarms.runner.THREADS_FROM", 100)

    def run(threads):
        arena = {"width": 3000, "height": 2000, "start_spread": 3000, "cohesion_radius": 80}
        flock = make_reservoir("boids", n_agents=5000, hold=3, observe="raw", rng=0, **arena)
        flock.model.space.threads = threads
        return flock.run([0.2, 0.9])

    np.testing.assert_array_equal(run(3), run(1))


def test_birds_start_at_rest_and_half_sense_the_input():
    birds = BoidsModel(n_agents=40, rng=0).agents
    assert not np.any(birds.get("velocity"))
    assert set(birds.get("heading")) == {0}
    assert sum(birds.get("senses_input")) == 20


def test_distance_across_the_flipped_edge_is_eq_3_5():
    model = BoidsModel(n_agents=2, rng=0)
    first, third = model.agents
    first.position, third.position = (5, 700), (1190, 110)
    expected = np.linalg.norm(np.add((5, -700), (1200, 800)) - (1190, 110))
    neighbours, distances = first.get_neighbors_in_radius(30)
    assert neighbours == [third]
    assert distances == pytest.approx([expected])
    first.position = (1203, 100)
    assert first.position == pytest.approx([3, 700])


@pytest.mark.parametrize("n_agents", [20, 400])
def test_a_flock_follows_the_input_and_stays_whole_across_edges(n_agents):
    model = BoidsModel(n_agents=n_agents, inputs=[0.4] * 40, rng=1)
    model.run_model()
    headings = model.datacollector.get_agent_vars_dataframe()["heading"]
    assert headings.loc[10:].median() == pytest.approx(0.4, abs=0.05)
    assert model.space.calculate_distances(model.agents[0].position)[0].max() < 300


def test_coincident_birds_at_rest_stay_finite():
    reservoir = make_reservoir("boids", start_spread=0, input_ratio=0, observe="raw", rng=0)
    assert not reservoir.run([0.0, 1.0]).any()


def test_a_radius_that_would_wrap_onto_itself_is_refused():
    with pytest.raises(ValueError, match="cohesion_radius must be from 0 to 400"):
        BoidsModel(cohesion_radius=401)
