"""Motion, neighbours within a radius and the k nearest, against brute force in NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import mesa_rc
from mesa_rc import Column, Field, SwarmAgent
from tests.engine.swarms import SIZE, SPACES, shortest, swarm

pytestmark = [pytest.mark.filterwarnings("error::mesa_rc.NotCompiledWarning"), pytest.mark.slow]
ZERO = np.zeros((1, 1))


class Drifter(SwarmAgent):
    def step(self):
        pass


@pytest.mark.parametrize(("edges", "d"), SPACES)
def test_agents_move_by_their_velocity_and_meet_the_edges(edges, d):
    model, size = swarm(Drifter, edges, d)(n_agents=50, rng=0), SIZE[:d]
    model.space.rows("velocity")[:] = model.rng.normal(0, 9, (50, d))
    expected = model.space.agent_positions + model.space.rows("velocity")
    if edges == "flipped":
        odd = expected[:, 0] // size[0] % 2 == 1
        expected[odd, 1] = size[1] - expected[odd, 1]
    if edges != "open":
        expected = expected.clip(0, size) if edges == "walls" else expected % size
    assert_allclose(model.advance(ZERO)["drifter"].position[0].T, expected, atol=1e-12)


def test_in_three_dimensions_agents_start_anywhere_at_speed_1_in_any_direction():
    model = swarm(Drifter, "walls", 3)(n_agents=4000, depth=3, rng=0)
    track = model.space.present()
    assert track.arena == mesa_rc.Arena("walls", 10, 8, True, 3)
    assert_allclose(track.position[0].mean(axis=1), [5, 4, 1.5], rtol=0.03)
    assert_allclose(np.linalg.norm(track.velocity[0], axis=0), 1)
    assert_allclose(np.cov(track.velocity[0]), np.eye(3) / 3, atol=0.02)
    agent = model.agents[0]
    agent.z, agent.vz, agent.heading = 1, 2, 0
    assert (agent.position[2], *agent.velocity[1:]) == (1, 0, 2)


class Diver(SwarmAgent):
    z = Column(5.0)

    def step(self):
        self.z += self.model.depth


def test_a_flat_swarm_may_use_z_and_depth_as_it_likes():
    model = swarm(Diver, depth=-2)(n_agents=1)
    assert model.advance(ZERO)["diver"].z is None
    assert model.agents[0].z == 3


@pytest.mark.parametrize(
    ("Model", "message"),
    [
        (swarm(Diver, dimensions=3), "cannot define z"),
        (swarm(Drifter, "flipped", 3), "dimensions must be 2"),
        (swarm(Drifter, dimensions=4), "dimensions must be 2"),
        (swarm(Drifter, dimensions=3, trail=Field()), "needs dimensions = 2"),
    ],
)
def test_what_three_dimensions_cannot_have_is_refused(Model, message):
    with pytest.raises(ValueError, match=message):
        Model()


class Counter(SwarmAgent):
    """Looks as far as its own radius, and as far as one that all share."""

    radius, looped, last = Column(1.0), Column(0), Column(0)
    own, shared = Column([0.0] * 4), Column([0.0] * 4)

    def step(self):
        near = self.neighbors(self.radius)
        self.own = self.summary(near)
        self.shared = self.summary(self.neighbors(2 * self.model.half))
        self.looped = self.last = 0
        for other in near:
            self.looped += other.unique_id
            self.last = other.unique_id
        self.velocity = 0

    def summary(self, near):
        return len(near), near.sum("dx"), near.mean("dy"), near.mean("position")[-1]


def scatter(model, spread):
    """Put the agents around the corners."""
    n, d = model.space.agent_positions.shape
    points = (model.rng.random((n, d)) - 0.5) * np.resize(spread, d) % 1 * SIZE[:d]
    model.space.rows("position")[:] = points
    return points


@pytest.mark.parametrize(
    ("edges", "d", "single"),
    [(*space, False) for space in SPACES]
    + [("open", 2, True), ("flipped", 2, True), ("torus", 3, True)],
)
@pytest.mark.parametrize(
    ("n", "radius"), [(9, 3), (9, 1e99), (150, 0.1), (150, 1), (600, 0.4), (600, 2.6), (600, 6)]
)
def test_neighbours_are_those_that_brute_force_finds(edges, d, single, n, radius):
    Model = swarm(Counter, edges, d, single_precision_sums=single, half=1.0)
    for spread in (1, 1), (0.3, 0.3), (1, 0.01), (0.01, 1):
        model = Model(n_agents=n, half=0.4 * radius, rng=0)
        points, radii = scatter(model, spread), radius * model.rng.uniform(0.5, 1, n)
        model.space.rows("radius")[:] = radii
        model.advance(ZERO)
        for i in range(0, n, 1 + n // 20):
            offsets, agent = shortest(points[i], points, edges), model.agents[i]
            for found, reach in (agent.shared, 0.8 * radius), (agent.own, radii[i]):
                near = (np.linalg.norm(offsets, axis=1) < reach) & (np.arange(n) != i)
                means = np.c_[offsets[:, 1], points[:, -1]][near].sum(axis=0) / max(near.sum(), 1)
                expected = [near.sum(), offsets[near, 0].sum(), *means]
                assert found == pytest.approx(expected, abs=2e-3 if single else 1e-9)
            ids = 1 + np.flatnonzero(near)
            assert (agent.looped, agent.last) == (ids.sum(), ids.max(initial=0))


class Tally(SwarmAgent):
    seen = Column(0)

    def step(self):
        self.seen, self.velocity = len(self.neighbors(self.model.sight)), 0


@pytest.mark.parametrize(("edges", "d"), SPACES)
def test_a_neighbour_at_the_very_edge_of_sight_is_found_at_any_scale(edges, d):
    """Coarse coordinates rule most agents out, and their rounding must never lose one."""
    Model, rng = swarm(Tally, edges, d, sight=1.0), np.random.default_rng(0)
    for _ in range(40):
        n, sight = 2 * rng.choice([10, 25, 150]), 10 ** rng.uniform(-4, 0.3)
        model = Model(n_agents=n, sight=sight, rng=0)
        points = rng.random((n // 2, d)) ** rng.choice([1, 9]) * SIZE[:d]
        way = rng.normal(size=points.shape) ** rng.choice([1, 9])
        way *= sight * (1 - 1e-7) / np.linalg.norm(way, axis=1, keepdims=True)
        points = np.r_[points, points + way] + (edges == "open") * 10 ** rng.uniform(0, 4)
        model.space.rows("position")[:] = points
        model.advance(ZERO)
        distances = [np.linalg.norm(shortest(p, points, edges), axis=1) for p in points]
        assert_array_equal(model.space.rows("seen").ravel(), np.less(distances, sight).sum(1) - 1)


class Ranker(SwarmAgent):
    k, ids, mean_dy, closest = Column(7), Column([0.0] * 9), Column(0.0), Column(0)

    def step(self):
        near, self.ids = self.nearest(self.k), 0
        for rank, other in enumerate(near):
            self.ids[rank] = other.unique_id
        self.mean_dy = near.mean("dy")
        other = self.neighbors(1.6).nearest()
        self.closest = 0 if other is None else other.unique_id


@pytest.mark.parametrize(("edges", "d"), SPACES)
@pytest.mark.parametrize(
    ("n", "compiled"), [(1, True), (5, True), (300, True), (5, False), (40, False)]
)
@pytest.mark.parametrize("layout", ["even", "clumps", "lattice"])
def test_the_nearest_are_those_that_a_sort_finds(edges, d, n, compiled, layout):
    model = swarm(Ranker, edges, d)(n_agents=n + 1, compiled=compiled, rng=0)
    model.agents[0].remove()  # so that the places are not in the order of the ids
    space, points = model.space, scatter(model, 0.05 if layout == "clumps" else 1)
    if layout == "lattice":  # with ties, and agents on top of each other
        space.rows("position")[:], space.rows("velocity")[:] = (
            np.floor(points),
            np.sign(space.rows("velocity")),
        )
    space.rows("k")[:], ids = model.rng.integers(0, 10, n), space.ids()[0]
    for _ in range(3):  # the tree is kept, and fitted anew
        points = space.agent_positions.copy()
        model.advance(ZERO)
        for i, agent in list(enumerate(space.active_agents))[:: 1 + n // 30]:
            offsets = shortest(points[i], points, edges)
            squares = (offsets**2).sum(axis=1)
            order = [j for j in np.lexsort((ids, squares)) if j != i]
            assert_array_equal(agent.ids, np.r_[ids[order[: agent.k]], [0] * 9][:9])
            assert agent.closest == (ids[order[0]] if order and squares[order[0]] < 1.6**2 else 0)
            if layout != "lattice":  # where a way round the torus is as short as the direct one
                assert agent.mean_dy == pytest.approx(
                    offsets[order[: agent.k], 1].sum() / max(min(agent.k, n - 1), 1)
                )


@pytest.mark.parametrize(("edges", "d"), SPACES)
def test_the_nearest_stay_right_in_a_deep_tree_while_agents_cross_the_edges(edges, d):
    model = swarm(Ranker, edges, d)(n_agents=5000, rng=0)
    space, rng = model.space, model.rng
    space.rows("position")[:] = rng.normal(0, 0.5, (5000, d)) % SIZE[:d]  # round the corners
    space.rows("velocity")[:] = rng.normal(0, 0.002, (5000, d))  # too slow to spoil the tree
    ids = space.ids()[0]
    for _ in range(6):
        points = space.agent_positions.copy()
        model.advance(ZERO)
        beside_an_edge = np.argsort(np.minimum(points, SIZE[:d] - points).min(axis=1))[:15]
        for i in beside_an_edge:
            squares = (shortest(points[i], points, edges) ** 2).sum(axis=1)
            order = [j for j in np.lexsort((ids, squares))[:8] if j != i]
            assert_array_equal(space.rows("ids")[i, :7], ids[order[:7]])


def test_without_interaction_nobody_is_nearest():
    model = swarm(Ranker)(interact=False)
    model.advance(ZERO)
    assert not model.space.rows("ids").any()


class Follower(SwarmAgent):
    def step(self):
        self.velocity += 0.1 * (self.nearest(5).mean("velocity") + self.neighbors(0.5).mean("dz"))


def test_threads_change_nothing(monkeypatch):
    monkeypatch.setattr("mesa_rc.swarms.runner.THREADS_FROM", 100)

    def run(threads):
        model = swarm(Follower, dimensions=3)(n_agents=3001, rng=0)
        model.space.threads = threads
        return model.advance(np.zeros((3, 1)))["follower"].position

    assert_array_equal(run(3), run(1))
