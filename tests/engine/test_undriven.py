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


def test_fields_and_ahead_are_the_twins():
    def run(compiled):
        Model = swarm(Marker, "walls", trail=Field(10.0), tracked=("sensed", "gap"))
        model = Model(compiled=compiled, rng=0)
        model.surround_with_undriven(0.25)
        return model.advance(U)["marker"].columns

    assert_allclose(run(True)["sensed"], np.tile(20 * 0.25 * np.arange(4), (20, 1)).T)
    assert_allclose(run(True)["gap"], run(False)["gap"])
    assert_allclose(run(False)["sensed"], run(True)["sensed"])
