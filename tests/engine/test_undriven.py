"""Undriven neighbours: agents see a twin on a constant input, and nothing of each other."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import mesa_rc
from mesa_rc import Column, Field, SwarmAgent
from tests.engine.swarms import shortest, swarm

pytestmark = [pytest.mark.filterwarnings("error::mesa_rc.NotCompiledWarning"), pytest.mark.slow]
U = np.random.default_rng(0).random((4, 1))


class Aligner(SwarmAgent):
    def step(self):
        near = self.nearest(3) if self.model.topological else self.neighbors(0.8)
        self.vx = 0.5 * near.mean("vx") + self.input


@pytest.mark.parametrize("topological", [False, True])
@pytest.mark.parametrize(("n", "d", "compiled"), [(30, 2, False), (30, 2, True), (250, 3, True)])
def test_each_agent_sees_the_twins_others(topological, n, d, compiled):
    model = swarm(Aligner, "torus", d, topological=topological)(
        n_agents=n, compiled=compiled, rng=0
    )
    driven = twin = model.space.agent_positions.copy(), model.space.rows("velocity").copy()
    model.surround_with_undriven(0.25)

    def tick(own, seen, u):
        velocity = own[1].copy()
        for i in range(n):
            distances = np.linalg.norm(shortest(own[0][i], seen[0], "torus"), axis=1)
            distances[i] = np.inf
            near = distances.argsort()[:3] if topological else np.flatnonzero(distances < 0.8)
            velocity[i, 0] = 0.5 * seen[1][near, 0].sum() / max(len(near), 1) + u
        return (own[0] + velocity) % model.space.size, velocity

    for (u,), vx in zip(U[:3], model.advance(U[:3])["aligner"].vx, strict=True):
        driven, twin = tick(driven, twin, u), tick(twin, twin, 0.25)
        assert_allclose(vx, driven[1][:, 0], atol=1e-12)


class Stirring(mesa_rc.AntsModel):
    def step(self):
        super().step()
        self.pheromone.data *= 0.5


@pytest.mark.parametrize(
    "name", ["boids", "combined", "wave", "predator", "models/colony.py", Stirring]
)
def test_on_the_twins_own_input_the_twin_makes_no_difference(name):
    def run(surrounded):
        model = mesa_rc.define(name).kind.Model(n_agents=12, rng=0)
        if surrounded:
            model.surround_with_undriven(0.5)
        return np.hstack([track.x for track in model.advance(np.full((12, 1), 0.5)).values()])

    assert_allclose(run(True), run(False), atol=1e-3)


class Marker(SwarmAgent):
    sensed, gap = Column(0.0), Column(0.0)

    def step(self):
        self.sensed, other = self.model.trail.at(self.x, self.y), self.ahead(9.0)
        self.gap = 0.0 if other is None else other.dx
        self.model.trail.add(self.input)
        self.vx = self.input * (self.unique_id % 3 - 1)


def test_other_marks_and_ahead_are_the_twins():
    def run(compiled):
        Model = swarm(Marker, "walls", trail=Field(10.0), tracked=("sensed", "gap"))
        model = Model(compiled=compiled, rng=0)
        model.surround_with_undriven(0.25)
        return model.advance(U)["marker"].columns

    marks = np.cumsum(np.r_[0, 19 * 0.25 + U[:3, 0]])  # of the twin's others, and its own
    assert_allclose(run(True)["sensed"], np.tile(marks, (20, 1)).T)
    assert_allclose(run(True)["gap"], run(False)["gap"])
    assert_allclose(run(False)["sensed"], run(True)["sensed"])


class Scribbler(SwarmAgent):
    """It does all that a rule can do to a field. What it senses changes nothing."""

    sensed, gain = Column(0.0), Column(1.0)

    def step(self):
        self.sensed = self.model.trail.at(self.x + 1, self.y)
        self.model.trail.add(self.gain * self.input)

    def advance(self):
        self.model.trail.add(0.1 * self.gain * self.input)
        luck = self.random.random()
        if luck < 0.02:
            self.model.trail.clear()
        elif luck < 0.07 and self.model.is_mortal:
            self.remove()
        elif luck < 0.2 and self.model.is_mortal:
            self.spawn(vx=-self.vx)


def scribblers(**parameters):
    trail = Field(2.0, evaporation=0.05, cap=1.5, diffusion=0.2, decay=0.1)
    Model = swarm(Scribbler, trail=trail, is_mortal=False, tracked=("sensed",))
    return Model(n_agents=6, rng=1, **parameters)


@pytest.mark.parametrize("compiled", [True, False])
def test_an_agent_senses_the_field_of_a_swarm_in_which_it_alone_is_driven(compiled):
    inputs = np.random.default_rng(0).random((30, 1))
    (model := scribblers(compiled=compiled)).surround_with_undriven(0.25)
    sensed = model.advance(inputs)["scribbler"].columns["sensed"]
    for k in (0, 5):
        oracle, expected = scribblers(), []
        for (u,) in inputs:
            oracle.agents[k].gain = u / 0.25
            expected.append(oracle.advance(np.array([[0.25]]))["scribbler"].columns["sensed"][0, k])
        assert np.std(expected) > 0.05
        assert_allclose(sensed[:, k], expected, atol=1e-12)


@pytest.mark.parametrize("compiled", [True, False])
def test_newcomers_sense_the_twins_field(compiled):
    def run(surrounded):
        model = scribblers(compiled=compiled, is_mortal=True)
        if surrounded:
            model.surround_with_undriven(0.9)
            model.surround_with_undriven(0.5)  # which only changes the input
        model.advance(np.full((20, 1), 0.5))
        for member in [model, model._undriven.twin] if surrounded else [model]:
            member.agents[0].spawn(), Scribbler(member), member.agents[1].remove()
        return model.advance(np.full((5, 1), 0.5))["scribbler"].columns["sensed"]

    assert_allclose(run(True), run(False), atol=1e-12)
