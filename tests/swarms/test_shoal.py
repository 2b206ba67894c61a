import numpy as np
import pytest
from scipy.spatial.distance import pdist

from mesa_rc import benchmark, make_reservoir
from mesa_rc.swarms.shoal.model import ShoalModel


def energy(position, fish, u, thrust):
    """The potential whose slope is the force on one fish, among the others' positions."""
    overlap = 1 - np.linalg.norm(np.delete(position, fish.index, 0) - position[fish.index], axis=1)
    stimulus = np.cos(np.arange(len(u)) * fish.blend) @ u / np.sqrt(len(u))
    x, y = position[fish.index]
    return (
        fish.separation / 2 * (overlap[overlap > 0] ** 2).sum()
        + fish.homing / 2 * ((x - fish.home_x) ** 2 + (y - fish.home_y) ** 2)
        - thrust * (complex(x, -y) * np.exp(1j * (fish.bearing + fish.sensitivity * stimulus))).real
    )


@pytest.mark.parametrize("u", [[0.7], [0.5, -1, 0.2], np.linspace(-1, 1, 50)], ids=len)
@pytest.mark.slow
def test_a_fish_accelerates_down_the_slope_of_its_energy(u):
    model, rng = ShoalModel(n_agents=20, hold=1, inputs=[u], rng=0), np.random.default_rng(0)
    model.space.agent_positions[:] += rng.normal(0, 0.2, (20, 2))
    model.space.rows("velocity")[:] = rng.normal(0, 0.1, (20, 2))
    position, expected = model.space.agent_positions.copy(), []
    for fish in model.agents:
        nudges = 1e-6 * np.eye(40).reshape(40, 20, 2)[2 * fish.index : 2 * fish.index + 2]
        ends = [[energy(position + s * d, fish, u, model.thrust) for d in nudges] for s in (-1, 1)]
        expected.append((1 - fish.drag) * fish.velocity + np.subtract(*ends) / 2e-6 / fish.mass)
    model.step()
    np.testing.assert_allclose(model.space.rows("velocity"), expected, atol=1e-8)
    np.testing.assert_allclose(model.space.agent_positions, position + expected, atol=1e-8)


@pytest.mark.parametrize("n_agents", [5, 30, 100, 300])
def test_the_groups_start_at_rest_and_out_of_each_others_reach(n_agents):
    fish = ShoalModel(n_agents=n_agents, rng=1).space
    calm, x = np.arange(n_agents) < round(0.55 * n_agents), fish.rows("x")
    assert np.abs(fish.rows("velocity")).max() < 1e-3
    assert x[~calm].min() - x[calm].max() > 1.5
    assert pdist(fish.agent_positions[calm]).min() < 1


@pytest.mark.slow
def test_contacts_make_the_memory():
    together, alone = (benchmark("shoal", seeds=1, interact=i) for i in (True, False))
    assert make_reservoir("shoal", rng=0).run([0.0]).shape == (1, 300)
    assert together["capacity"][0] > 85 and together["score"][1] > 0.9
    assert alone["capacity"][0] < together["capacity"][0] / 4
