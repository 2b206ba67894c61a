"""Fields that diffuse and decay, against SciPy's convolution."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.signal import convolve2d

from mesa_rc import Column, Field, SwarmAgent
from tests.engine.swarms import swarm

pytestmark = [pytest.mark.filterwarnings("error::mesa_rc.NotCompiledWarning"), pytest.mark.slow]


class Dropper(SwarmAgent):
    def step(self):
        self.model.scent.add(1.0)


def spread(values, edges, diffusion, decay):
    padded = np.pad(values, 1, "edge" if edges == "walls" else "wrap")
    if edges == "flipped":
        padded[[0, -1]] = padded[[0, -1], ::-1]
    weights = np.full((3, 3), diffusion / 8)
    weights[1, 1] = 1 - diffusion
    return (1 - decay) * convolve2d(padded, weights, "valid")


@pytest.mark.parametrize("edges", ["torus", "walls", "flipped"])
@pytest.mark.parametrize(
    ("diffusion", "decay", "evaporation"), [(0.4, 0, 0), (0, 0.1, 0), (1, 0.2, 0.05)]
)
@pytest.mark.parametrize("compiled", [True, False])
def test_a_field_spreads_and_fades(edges, diffusion, decay, evaporation, compiled):
    scent = Field(1.0, evaporation, diffusion="spreading", decay=decay)
    model = swarm(Dropper, edges, scent=scent, spreading=0.0)(
        spreading=diffusion, compiled=compiled, rng=0
    )
    model.scent.data = expected = model.rng.random((10, 8))
    total = expected.sum()
    for _ in range(4):
        cells = np.minimum(model.space.agent_positions.astype(int), [9, 7])
        np.add.at(expected, tuple(cells.T), 1)
        expected = np.maximum(spread(expected, edges, diffusion, decay) - evaporation, 0)
        model.advance(np.zeros((1, 1)))
    assert_allclose(model.scent.data, expected, atol=1e-12)
    if not decay:
        assert model.scent.data.sum() == pytest.approx(total + 4 * 20)


def test_without_interaction_each_agents_copy_spreads():
    model = swarm(Dropper, scent=Field(diffusion=0.8))(n_agents=3, interact=False)
    model.step()
    assert_allclose(
        np.sort(model.scent.data.reshape(80, 3), axis=0)[-10:].T, [[0, *[0.1] * 8, 0.2]] * 3
    )


def test_a_share_over_1_is_refused():
    with pytest.raises(ValueError, match="diffusion of scent must be from 0 to 1"):
        swarm(Dropper, scent=Field(diffusion=1.5))().step()


@pytest.mark.parametrize("search", ["neighbors", "nearest"])
def test_agents_read_their_own_layers_when_a_search_has_reordered_them(search):
    class Snail(SwarmAgent):
        trail, smelt = Field(2.0, 0.25, 8.0, 2.0**-8), Column(0.0)

        def step(self):
            near = self.nearest(3) if search == "nearest" else self.neighbors(0.4)
            self.smelt += self.trail.at(self.x, self.y) * (1 + len(near))
            self.trail.add(self.unique_id % 4)
            if self.random.random() < 0.3:  # so that the layers' grounds differ
                self.trail.clear()

    models = [swarm(Snail)(n_agents=150, compiled=compiled, rng=0) for compiled in (True, False)]
    for model in models:
        model.advance(np.zeros((5, 1)))
    assert models[0].space.runner.c.own_order
    compiled, plain = (model.agents.get("smelt") for model in models)
    assert compiled == plain
    assert any(plain)


def test_a_colony_that_explodes_on_its_own_diffusing_layers_is_stopped_at_their_limit(monkeypatch):
    class Breeder(Dropper):
        def step(self):
            self.spawn()

    monkeypatch.setattr("mesa_rc.swarms.fields._MOST_SWEPT", 1_000_000)
    model = swarm(Breeder, scent=Field(diffusion=0.5))(n_agents=4, interact=False)
    with pytest.raises(ValueError, match="limit of 1,000,000 cells that diffuse or decay"):
        model.advance(np.zeros((30, 1)))
    assert len(model.agents) > 4
