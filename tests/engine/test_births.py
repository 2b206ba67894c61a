"""Births and deaths, tracked columns, and Mesa's view of them."""

import mesa
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import mesa_rc
from mesa_rc import Column, Field, SwarmAgent
from tests.engine.swarms import SPACES, swarm

pytestmark = [pytest.mark.filterwarnings("error::mesa_rc.NotCompiledWarning"), pytest.mark.slow]
BOTH = pytest.mark.parametrize("compiled", [True, False])


class Cell(SwarmAgent):
    energy, age, parent = Column(1.0), Column(0), Column(0)

    def step(self):
        self.age += 1
        self.energy += (
            self.model.input + 0.125 * (self.unique_id % 3) + 0 * len(self.neighbors(0.3))
        )
        if self.energy > 2:
            self.energy = 1.0
            for share in (0.5, 0.25):
                self.spawn(energy=share, age=0, parent=self.unique_id)
        if self.energy < 0 or self.age > 5:
            self.remove()


def by_hand(n, inputs):
    """Give {id: (energy, age, parent)} after each input. The last takes a dead one's place."""
    cells, next_id, rows = [[i + 1, 1.0, 0, 0] for i in range(n)], n + 1, []
    for u in inputs:
        children = []
        for cell in cells:
            cell[1:3] = cell[1] + u + 0.125 * (cell[0] % 3), cell[2] + 1
            if cell[1] > 2:
                cell[1] = 1.0
                children += [
                    [next_id + len(children) + k, e, 0, cell[0]] for k, e in enumerate((0.5, 0.25))
                ]
        for place in reversed(range(len(cells))):
            if cells[place][1] < 0 or cells[place][2] > 5:
                cells[place] = cells[-1]
                cells.pop()
        cells, next_id = cells + children, next_id + len(children)
        rows.append({cell[0]: tuple(cell[1:]) for cell in cells})
    return rows


U = [0.5, 0.75, 0.5, 1.0, -0.25, 0.25, -0.5, 0.0, -0.75, -3.0, 0.5]


@pytest.mark.parametrize(
    ("edges", "d", "n", "compiled"),
    [(*space, 120, True) for space in SPACES] + [("torus", 3, 6, False)],
)
def test_a_population_grows_and_dies_out_as_by_hand(edges, d, n, compiled):
    model = swarm(Cell, edges, d, tracked=("energy", "age", "parent"))(
        n_agents=n, compiled=compiled
    )
    track, expected = model.advance(np.c_[U])["cell"], by_hand(n, U)
    assert max(map(len, expected)) > 4 * n and not expected[-1]
    for t, row in enumerate(expected):
        living = np.isfinite(track.x[t])
        values = zip(*(column[t, living] for column in track.columns.values()), strict=True)
        assert dict(zip(track.ids[t, living], values, strict=True)) == row
    assert not model.agents


@BOTH
def test_mesas_agents_follow(compiled):
    model = swarm(Cell, tracked=("energy",))(n_agents=5, inputs=U[:7], compiled=compiled)
    first, agents, expected = model.agents[0], model.agents, by_hand(5, U[:7])
    for row in expected:
        model.step()
        assert {a.unique_id: (a.energy, a.age, a.parent) for a in agents} == row
        assert [a.index for a in model.space.agents] == list(range(len(row)))
    assert first not in agents
    assert Cell(model).unique_id > max(expected[-1])
    collected = model.datacollector.get_agent_vars_dataframe()["energy"]
    assert collected.loc[4].to_dict() == {i: values[0] for i, values in expected[3].items()}


def test_a_run_is_the_same_in_pieces_and_with_noise():
    def run(*pieces):
        model = swarm(Cell)(n_agents=9, heading_noise=0.1, rng=0)
        for piece in pieces:
            model.advance(np.c_[piece])
        return {agent.unique_id: agent.position.tolist() for agent in model.agents}

    assert run(U[:6]) == run(U[:1], U[1:4], U[4:6])


class Budding(SwarmAgent):
    mark, memory = Column(0.0), Field(2.0)

    def step(self):
        self.mark = self.memory.at(self.x, self.y)
        self.memory.add(self.unique_id)
        if self.model.input == self.unique_id:
            self.spawn(vx=0)
            self.remove()
            self.vy = 0.0


@BOTH
def test_a_child_has_its_parents_values_at_the_call_and_a_field_of_its_own(compiled):
    model = swarm(Budding, time_step=0)(n_agents=3, compiled=compiled, rng=0)
    position, vy = model.agents[0].position.copy(), model.agents[0].vy
    model.advance(np.array([[0.0], [1.0]]))
    child = model.agents[-1]
    assert (*child.position, *child.velocity, child.mark) == (*position, 0, vy, 1)
    model.advance(np.zeros((1, 1)))
    assert {a.unique_id: a.mark for a in model.agents} == {2: 4, 3: 6, 4: 0}


class Named(Cell):
    def __init__(self, model):
        super().__init__(model)
        self.family = f"family {self.unique_id}"


def test_in_plain_python_a_child_inherits_ordinary_attributes():
    model = swarm(Named)(n_agents=2, compiled=False)
    model.advance(np.array([[2.0]]))
    model.agents[1].spawn(family="new")  # outside a tick, at once
    assert [a.family[-1] for a in model.agents] == ["1", "2", "1", "1", "2", "2", "w"]


class Queue(SwarmAgent):
    gap = Column(0.0)

    def step(self):
        other = self.ahead(4.0)
        self.gap = 0.0 if other is None else other.dx
        if self.random.random() < 0.2:
            self.spawn(x=self.x + self.random.random())
        if self.random.random() < 0.2:
            self.remove()


def test_ahead_keeps_its_ranking_through_births():
    Model = swarm(Queue, "open", tracked=("gap",))
    one, other = (
        Model(rng=0, compiled=c).advance(np.zeros((12, 1)))["queue"] for c in (True, False)
    )
    assert_allclose(one.columns["gap"], other.columns["gap"])


class Doubling(SwarmAgent):
    def step(self):
        self.spawn()


class Endless(SwarmAgent):
    def step(self):
        while True:
            self.spawn()


@pytest.mark.parametrize("Agent", [Doubling, Endless])
def test_an_explosion_meets_the_limit(Agent):
    with pytest.raises(ValueError, match="past the limit of 1,000,000 agents"):
        swarm(Agent)(n_agents=1).advance(np.zeros((5000, 1)))


@pytest.mark.parametrize(
    ("tracked", "message"), [(("enrgy",), "did you mean 'energy'"), ("energy", "is a tuple")]
)
def test_a_mistake_in_tracked_is_named(tracked, message):
    with pytest.raises(ValueError, match=message):
        swarm(Cell, tracked=tracked)()


def test_batch_run_collects_a_changing_swarm_in_three_dimensions():
    Model = swarm(Cell, dimensions=3, tracked=("age",))
    rows = mesa.batch_run(
        Model,
        {"n_agents": 4, "inputs": [U[:5]]},
        rng=[0],
        data_collection_period=1,
        display_progress=False,
    )
    found = {row["AgentID"]: row["age"] for row in rows if row["Step"] == 5}
    assert found == {i: values[1] for i, values in by_hand(4, U[:5])[-1].items()}
    assert all(0 <= row["z"] <= 6 for row in rows)


def test_a_reservoir_and_its_copies_go_on_alike():
    reservoir = mesa_rc.make_reservoir("models/colony.py", n_agents=40, rng=0)
    u = np.random.default_rng(0).random(60)
    reservoir.run(u)
    copies = reservoir.copies()
    results = [next(copies).run(u), next(copies).run(u), reservoir.run(u)]
    assert_array_equal(results[0], results[1])
    assert_array_equal(results[0], results[2])
    assert max(reservoir.model.agents.get("unique_id")) > 60


@pytest.mark.parametrize("control", [None, "blind", "undriven"])
def test_the_example_colony_grows_and_shrinks_within_bounds(control):
    model = mesa_rc.define("models/colony.py").kind.Model(interact=control != "blind", rng=0)
    if control == "undriven":
        model.surround_with_undriven(0.5)
    (track,) = model.advance(np.repeat([[0.0], [1.0], [0.0]], 40, axis=0)).values()
    lean, fat, lean_again = np.isfinite(track.x).sum(axis=1)[39::40]
    # 20 queens each bear at most one worker in 4 ticks, and a worker lives for 51.
    assert 20 <= max(lean, lean_again) < fat / 1.5 < fat <= 20 + 20 * 13
