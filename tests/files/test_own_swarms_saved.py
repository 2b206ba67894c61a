"""A user's swarm is saved without its code, and loaded with its class."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import mesa_rc
from mesa_rc import Column, SwarmAgent, SwarmModel, define, load, make_reservoir, save

pytestmark = pytest.mark.slow
U = np.random.default_rng(0).random((120, 1))


class Walker(SwarmAgent):
    pace = Column(1.0)

    def step(self):
        self.heading += self.pace * self.model.gains[self.model.steps % 2] * self.input


class Runner(Walker):
    pace = Column(2.0)


class Park(SwarmModel):
    """Has a step, attributes, a second class and ordinary attributes of its own."""

    Agent = Walker

    def place(self):
        self.gains, self.log = self.rng.random(2), []
        Runner(self, velocity=(1, 0)).nickname = "quick"

    def step(self):
        self.gains = self.gains + 0.01 * self.rng.random() + 0.01 * self.random.random()
        self.log.append(self.time)
        super().step()


@pytest.mark.parametrize(
    ("name", "settings"),
    [("models/midges.py", {"k": 4, "tracking_error": 0.01}), ("models/colony.py", {}), (Park, {})],
)
def test_it_goes_on_exactly(name, settings, tmp_path):
    reservoir = make_reservoir(name, n_agents=30, heading_noise=0.01, rng=0, **settings)
    reservoir.run(U[:80])
    save(reservoir, tmp_path / "own.mrc")
    loaded = load(tmp_path / "own.mrc", define(name).kind.Model)
    assert_array_equal(loaded.run(U[80:]), reservoir.run(U[80:]))
    assert sorted(loaded.model.agents.get("unique_id")) == sorted(
        reservoir.model.agents.get("unique_id")
    )
    if name is Park:
        assert (loaded.model.log, loaded.model.agents[-1].nickname) == (
            reservoir.model.log,
            "quick",
        )


@pytest.mark.parametrize(
    "reservoir", ["models/vicsek.py", Park, [Park, "esn"], define(Park, n_agents=5)]
)
def test_an_estimator_may_hold_one(reservoir, tmp_path):
    model = mesa_rc.ReservoirRegressor(reservoir=reservoir).fit(U[1:100], U[:99])
    save(model, tmp_path / "own.mrc")
    loaded = load(tmp_path / "own.mrc", Park, define("models/vicsek.py").kind.Model)
    assert_array_equal(loaded.predict(U[100:]), model.predict(U[100:]))


def test_the_class_must_be_given_and_must_fit(tmp_path):
    save(make_reservoir(Park), path := tmp_path / "own.mrc")
    with pytest.raises(
        ValueError, match=r"holds the swarm Park, but not its code: call load\(path, Park\)"
    ):
        load(path)
    Edited = type("Walker", (Walker,), {"mood": Column(0)})
    with pytest.raises(ValueError, match="another Park: only one of them has walker/mood"):
        load(path, type("Park", (Park,), {"Agent": Edited}))
    with pytest.raises(ValueError, match="takes the classes"):
        load(path, "park.py")


def test_what_a_file_cannot_hold_is_refused(tmp_path):
    reservoir = make_reservoir(Park)
    reservoir.model.leader = reservoir.model.agents[0]
    with pytest.raises(ValueError, match="cannot save a model that holds a Walker"):
        save(reservoir, tmp_path / "own.mrc")
    reservoir.model.schedule_event(reservoir.model.place, at=5)
    with pytest.raises(ValueError, match="scheduled events"):
        save(reservoir, tmp_path / "own.mrc")
    assert not list(tmp_path.iterdir())
