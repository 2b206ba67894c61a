from pathlib import Path

import numpy as np
import pytest
from scipy.spatial import KDTree

from mesa_rc import StarlingsModel, benchmark, make_reservoir
from mesa_rc.swarms.starlings.agents import OWN_WEIGHT

pytestmark = pytest.mark.slow

U = np.random.default_rng(0).uniform(-1, 1, (300, 1))


@pytest.mark.parametrize("sign", [1, -1])
def test_two_birds_swing_at_the_frequencies_of_coupled_pendulums(sign):
    """A swing with the stiffness k follows a(t + 1) = (2 - k) a(t) - a(t - 1)."""
    still = {
        "speed": 0,
        "cohesion": 0,
        "drag": 0,
        "hold": 1,
        "input_gain": 1e-6,
        "informed_share": 0,
    }
    model = StarlingsModel(n_agents=2, radius=2, alignment=0.7, speed_matching=0.4, rng=0, **still)
    model.space.agent_positions[:] = [[0, 0], [0, 1.5]]
    model.space.rows("sensitivity")[:] = [1, sign]
    swings = []
    for u in [1.0] + 20 * [0.0]:
        model.advance(np.array([[u]]))
        swings.append([model.agents[0].course, model.agents[0].pace])
    swings, coupling = np.array(swings), (1 - sign) * 0.25 / (0.25 + OWN_WEIGHT)
    k = np.array([model.compass + 0.7 * coupling, model.cruising + 0.4 * coupling])
    assert np.abs(swings).max(axis=0).min() > 5e-7
    np.testing.assert_allclose(swings[2:], (2 - k) * swings[1:-1] - swings[:-2], atol=1e-12)


@pytest.mark.parametrize(("n_agents", "scale"), [(30, 1), (300, 1), (100, 5)])
def test_the_flock_travels_and_keeps_together_at_any_size_and_under_a_strong_input(n_agents, scale):
    model = StarlingsModel(n_agents=n_agents, rng=0)
    (track,) = model.advance(scale * U).values()
    last = track.position[-1].T
    gaps = KDTree(last).query(last, 2)[0][:, 1]
    assert 0.7 < np.median(gaps) < 1 and gaps.max() < model.radius
    assert track.vx.mean() > model.speed / 2


def test_the_flocks_memory_survives_a_cameras_error():
    assert make_reservoir("starlings", rng=0).run([0.0]).shape == (1, 300)
    assert benchmark("starlings", seeds=1, tracking_error=0.01)["capacity"].item() > 70


def test_restless_starlings_remember_while_they_change_neighbours():
    flock = Path(__file__).parents[2] / "models" / "restless_starlings.py"
    found = benchmark(flock, seeds=1, tracking_error=0.01, measures=["turnover"]).iloc[0]
    assert found["turnover"] > 0.5 and found["capacity"] > 24
