"""Observations, measures, sweeps and diagnoses of swarms in three dimensions, and with births."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import mesa_rc
from mesa_rc import Column, Readout, benchmark, close_loop, make_reservoir

pytestmark = pytest.mark.slow
U = np.random.default_rng(0).random(60)
ERRORS = {"tracking_error": 0.02, "missed": 0.1}


class Riser(mesa_rc.SwarmAgent):
    """Only its z and its column know the input."""

    charge = Column(0.0)

    def step(self):
        self.charge = self.vz
        self.vx, self.vy, self.vz = 0.0, 0.0, self.input


class Risers(mesa_rc.SwarmModel):
    Agent, dimensions, tracked = Riser, 3, ("charge",)
    width = height = depth = 10.0
    observation = {"observe": "spatial", "n_kernels": 3}  # noqa: RUF012

    def place(self):
        for k, agent in enumerate(self.agents):
            agent.position = 5.0, 5.0, 4 + 0.1 * k


class Cell(mesa_rc.SwarmAgent):
    def step(self):
        self.vx, self.vy = self.input, 0.1
        if self.random.random() < self.model.deaths:
            self.remove()
        elif self.random.random() < self.model.births / (1 + len(self.neighbors(100))):
            self.spawn(x=self.random.uniform(0, 10), y=self.random.uniform(0, 10))


class Colony(mesa_rc.SwarmModel):
    Agent, births, deaths = Cell, 1.0, 0.05
    width = height = 10.0


@pytest.mark.parametrize("edges", ["torus", "open"])
def test_the_kernels_see_the_third_dimension_and_the_column_of_a_travelling_flock(edges):
    features = make_reservoir(type("Risers", (Risers,), {"edges": edges}), rng=0).run(U)
    count, vx, vy, vz, charge = features.reshape(len(U), 5, 3).swapaxes(0, 1)
    assert count.min() > 1 and not vx.any() and not vy.any()
    assert_allclose(count, count[[0] * len(U)], rtol=1e-6)
    assert_allclose(vz / count, np.tile(U[:, None], 3), rtol=1e-6)
    assert_allclose((charge / count)[1:], np.tile(U[:-1, None], 3), rtol=1e-6)


@pytest.mark.parametrize(
    ("swarm", "observe"),
    [(Risers, "spatial"), (Colony, "spatial"), (Colony, "kde")],
)
def test_an_imperfect_observer_sees_the_same_in_pieces_and_in_a_closed_loop(swarm, observe):
    whole, cut = (make_reservoir(swarm, observe=observe, rng=0, **ERRORS) for _ in range(2))
    features = whole.run(U)
    assert_allclose(np.vstack([cut.run(u) for u in np.split(U, [1, 8, 30])]), features, atol=1e-5)
    readout, by_hand = Readout.fit(U, features, U, penalty=10.0), [0.5]
    for _ in range(20):
        by_hand.append(readout.predict(by_hand[-1:], cut.run(by_hand[-1:])).item())
    assert_allclose(close_loop(whole, readout, 0.5, 20), by_hand[1:], atol=1e-5)


def test_a_flock_in_three_dimensions_is_measured_and_diagnosed():
    row = benchmark(Risers, "narma2", seeds=1, workers=1, measures=True).iloc[0]
    assert_allclose(row[["polarization", "rotation", "spacing"]].tolist(), [1, 0, 0.1], atol=1e-9)
    found = mesa_rc.diagnose(Risers, n_rows=400, max_delay=4, max_degree=1)
    assert_allclose(found.capacity.memory_curve, [1, 1, 0, 0, 0], atol=1e-3)


def test_births_refuse_raw_and_renew_the_neighbours_and_a_dead_swarm_scores_nothing():
    with pytest.raises(ValueError, match="agents cannot come and go"):
        make_reservoir(Colony, observe="raw", rng=0).run(U)
    assert_array_equal(make_reservoir(Colony, deaths=1, rng=0).run(U), 0)
    given = {"task": "narma2", "seeds": 1, "workers": 1, "measures": True, "observe": "spatial"}
    swept = mesa_rc.sweep(Colony, {"deaths": [0.0, 0.01, 0.5], "births": [0.0]}, **given)
    assert swept["error"].isna().all()
    assert swept["turnover"][0] == 0 and swept.loc[2, ["speed", "turnover"]].isna().all()
    # A neighbour outlives 100 inputs with a chance of 0.99 ** 100, and may still be displaced.
    renewed = benchmark(Colony, **given, deaths=0.01, births=0.3)
    assert 1 - 0.99**100 < renewed["turnover"].item() < 0.85
