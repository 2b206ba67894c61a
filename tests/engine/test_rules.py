"""Users' rules: compiled and plain runs agree, and both mean what the manual says."""

import enum
import math
import random
import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import mesa_rc
from mesa_rc import Column, Field, SwarmAgent, SwarmModel, define, parameter
from mesa_rc.engine.runtime import trigonometry
from mesa_rc.swarms import snapshots
from mesa_rc.swarms.plain import NotCompiledWarning
from tests.engine.swarms import swarm

pytestmark = [pytest.mark.filterwarnings("error::mesa_rc.NotCompiledWarning"), pytest.mark.slow]
U = np.random.default_rng(0).random((4, 1))
EXAMPLES = [f"models/{name}.py" for name in ("vicsek", "couzin", "two_states", "shy_birds")]
EXAMPLES += ["models/midges.py", "models/colony.py"]
WEIGHTS = np.array([0.5, 0.3, 0.2])


def state_after(Model, inputs=U, **settings):
    model = Model(rng=1, **settings)
    model.advance(inputs)
    return snapshots.take(model)


def assert_compiled_as_plain(Model, inputs=U, **settings):
    compiled, plain = (state_after(Model, inputs, compiled=c, **settings) for c in (True, False))
    tolerance = 1e-3 if Model.single_precision_sums else 1e-8
    for name, values in plain.items():
        if values.dtype == float and not name.endswith("reach"):
            assert_allclose(compiled[name], values, atol=tolerance, err_msg=name)


@pytest.mark.parametrize("interact", [True, False])
@pytest.mark.parametrize(
    "name", ["boids", "ants", "combined", "wave", "predator", "shoal", "starlings", *EXAMPLES]
)
def test_every_swarm_and_example_runs_the_same_compiled_and_plain(name, interact):
    Model = define(name).kind.Model
    holds = {k: 6 for k in ("hold", "ant_hold", "bird_hold") if k in Model.Parameters.declared()}
    settings = {"n_agents": 14, "heading_noise": 0.02, "interact": interact} | holds
    settings |= {"settling": 5} if name in ("shoal", "starlings") else {}
    assert_compiled_as_plain(Model, np.c_[U, -U][:3], **settings)


@pytest.mark.parametrize("name", ["boids", "ants", "wave", "predator", EXAMPLES[1]])
def test_without_interaction_an_agent_moves_as_if_alone(name):
    def first_agent(alone, interact):
        model = define(name).kind.Model(n_agents=12, interact=interact, rng=0)
        for agent in list(model.agents)[1:] if alone else ():
            agent.remove()
        (track,) = model.advance(np.tile(U, (3, 1))).values()
        return track.x[:, 0]

    assert_allclose(first_agent(False, False), first_agent(True, True), atol=1e-8)
    assert np.abs(first_agent(False, True) - first_agent(True, True)).max() > 1e-3


class Mood(enum.IntEnum):
    CALM, BOLD = 0, 1


def squash(x):
    return x / (1 + abs(x))


def blend(a, b, share=0.25):
    return (1 - share) * a + share * squash(b)


class Base(SwarmAgent):
    inertia = 0.5
    memory = Column([0.0, 0.0, 0.0])
    mood = Column(0)

    @property
    def recalled(self):
        return (WEIGHTS * self.memory).sum()

    def turn(self, gain=1.0):
        return gain * self.recalled

    def step(self):
        self.memory[1:] = self.memory[:-1].copy()
        self.memory[0] = self.model.input
        self.heading += self.turn(gain=0.2)


class Busy(Base):
    """Uses as much of Python, and of the engine, as one rule can."""

    trace = Field(2.0, 0.1, cap=3.0)

    def turn(self, gain=1.0):
        return super().turn(gain) * self.inertia + self.model.bias(2)

    def step(self):
        super().step()
        near, model = self.neighbors(3), self.model
        closest = near.nearest()
        if closest is not None:
            self.velocity = self.velocity + 0.1 * closest.velocity * closest.memory[1]
        if near and model.style == "social":
            distances = [other.distance for other in near]
            self.vx = blend(self.vx, min(distances) * near.mean("heading"), share=0.1)
        self.vx += 0.01 * sum(other.vy * w for other in near if other.dx > 0 for w in (1, 2))
        if any(other.distance < self.inertia for other in near) and not all(o.mood for o in near):
            self.vy += 0.1 * max(other.dy for other in near)
        if near:
            self.vy += 0.1 * min(near, key=lambda other: other.vx).dy * self.random.choice(near).vx
            self.vx += np.clip(np.mean([other.vy for other in near]), -0.1, 0.1)
            self.pos = self.x, self.y + 0.01
        for k, other in enumerate(near):
            if other.mood == Mood.BOLD:
                continue
            self.vy += 0.01 * other.recalled + 0 * k
        self.mood = self.random.randint(0, 1) * self.random.choice((1, 1, 0))
        self.vx += 0.1 * self.random.gauss() + 0.1 * model.food.at(self.x + 1, self.y)
        self.vy -= 0.1 * self.trace.at(self.x, self.y) + model.posts[self.mood, 1]
        self.trace.add(2.0)
        model.food.add(-0.3)

    def advance(self):
        if self.random.random() < 0.2 + len(self.neighbors(1)):
            self.trace.clear()


class Busyness(swarm(Busy)):
    food = Field(0.7, "decay")
    decay = 0.01
    style = "social"

    def place(self):
        self.food.data = self.rng.random(self.food.data.shape)
        self.posts = self.rng.random((2, 2))

    def bias(self, k):
        return k * self.decay


@pytest.mark.filterwarnings("ignore:.*Busy moves itself")
@pytest.mark.parametrize("interact", [True, False])
def test_a_rule_may_use_much_of_python(interact):
    assert_compiled_as_plain(Busyness, hold=3, interact=interact)


class Relay(SwarmAgent):
    token = Column(0.0)

    def step(self):
        self.token = self.neighbors(1.5).sum("token")
        self.vx, self.vy = self.token, 0.0


@pytest.mark.parametrize("compiled", [True, False])
def test_a_tick_is_simultaneous_and_then_agents_move(compiled):
    model = swarm(Relay, edges="open")(n_agents=3, compiled=compiled)
    for k, agent in enumerate(model.agents):
        agent.position, agent.token = (k, 0), [1, 10, 100][k]
    model.step()
    assert model.agents.get("token") == [10, 101, 10]
    assert model.agents.get("x") == [10, 102, 12]


class Dice(SwarmAgent):
    def step(self):
        self.vx, self.vy = self.random.random(), self.random.gauss(1, 2)


def test_draws_have_their_distributions_and_follow_the_seed():
    runs = [swarm(Dice)(n_agents=200, rng=seed).advance(np.zeros((200, 1))) for seed in (0, 0, 1)]
    same, again, other = (run["dice"] for run in runs)
    assert_array_equal(same.vx, again.vx)
    assert (same.vx.mean(), same.vx.var()) == pytest.approx((1 / 2, 1 / 12), abs=0.005)
    assert (same.vy.mean(), same.vy.std()) == pytest.approx((1, 2), abs=0.03)
    pairs = [(same.vx[1:], same.vx[:-1]), (same.vx[:, 1:], same.vx[:, :-1]), (same.vx, other.vx)]
    assert max(abs(np.corrcoef(a.ravel(), b.ravel())[0, 1]) for a, b in pairs) < 0.02


def line_with(marker):
    with open(__file__) as file:  # noqa: PTH123
        return next(n for n, text in enumerate(file, 1) if text.rstrip().endswith(f"# {marker}"))


class Misspelt(SwarmAgent):
    def step(self):
        self.vx = self.model.hieght  # Misspelt


class MisspeltWrite(SwarmAgent):
    def step(self):
        self.vxx = 1.0  # MisspeltWrite


class Meddler(SwarmAgent):
    def step(self):
        for other in self.neighbors(9):
            other.vx = 0.0  # Meddler


class NotANumber(SwarmAgent):
    def step(self):
        self.vx = 0.0 if self.model.input < 0.5 else math.inf - math.inf  # NotANumber


class Divider(SwarmAgent):
    def step(self):
        self.vx = 1 / len(self.neighbors(0))  # Divider


class Overreach(SwarmAgent):
    memory = Column([0.0, 0.0])

    def step(self):
        self.memory[int(1e7 * self.model.input)] = 1.0  # Overreach


class Unbound(SwarmAgent):
    def step(self):
        for other in self.neighbors(0):
            last = other
        self.vx = last.vx  # Unbound


class Fraction(SwarmAgent):
    energy = Column(1)

    def step(self):
        self.energy -= 0.25  # Fraction


@pytest.mark.parametrize(
    ("Agent", "message"),
    [
        (Misspelt, "no attribute 'hieght'"),
        (MisspeltWrite, "did you mean 'vx'"),
        (Meddler, "cannot set a neighbour's vx"),
        (NotANumber, "vx must be finite"),
        (Divider, "division by zero"),
        (Overreach, "out of bounds"),
        (Unbound, "UnboundLocalError"),
        (Fraction, r"declare it as Column\(1.0\)"),
    ],
)
def test_a_mistake_is_reported_at_its_line(Agent, message):
    place = f"test_rules.py, line {line_with(Agent.__name__)}: "
    with pytest.raises(ValueError, match=f"^{place}.*{message}") as error:
        swarm(Agent)(rng=0).advance(np.array([[0.0], [0.9]]))
    assert len(str(error.value)) < 300


LOOKUP = {"gain": 2.0}


class Dictionary(SwarmAgent):
    def step(self):
        self.vx = LOOKUP["gain"] * self.model.input  # Dictionary


class Unsupported(SwarmAgent):
    def helper(self):
        return float(format(self.model.input, ".17g"))  # Unsupported

    def step(self):
        self.vx = 2 * self.helper()


class Unseeded(SwarmAgent):
    def step(self):
        self.vx = 2 * self.model.input + 0 * random.random()  # Unseeded


class Ordinary(SwarmAgent):
    def __init__(self, model):
        super().__init__(model)
        self.gain = 2.0

    def step(self):
        self.vx = self.gain * self.model.input  # Ordinary


@pytest.mark.parametrize("Agent", [Dictionary, Unsupported, Unseeded, Ordinary])
def test_what_cannot_be_compiled_runs_as_python_after_one_notice(Agent):
    with warnings.catch_warnings(record=True) as notices:
        warnings.simplefilter("always")
        for _ in range(2):
            (track,) = swarm(Agent)(n_agents=2).advance(U).values()
    assert_allclose(track.vx, np.c_[2 * U, 2 * U])
    (notice,) = [str(n.message) for n in notices if n.category is NotCompiledWarning]
    assert notice.startswith(f"test_rules.py, line {line_with(Agent.__name__)}: ")
    assert "times slower" in notice


class Mortal(SwarmAgent):
    def step(self):
        if self.model.input > 0.5 and self.unique_id == 1:
            self.remove()
        elif self.model.input < 0:
            Mortal(self.model, velocity=(0, 1))


def test_agents_may_die_and_be_born_in_a_plain_rule():
    model = swarm(Mortal)(n_agents=3, compiled=False)
    track = model.advance(np.array([[0.0], [1.0], [-1.0]]))["mortal"]
    assert np.isfinite(track.x).sum(axis=1).tolist() == [3, 2, 4]


GAIN = 1.0


class Tunable(SwarmAgent):
    factor = 1.0

    def step(self):
        self.vx = GAIN * self.factor * WEIGHTS[0] * self.model.speed


def test_an_edit_between_steps_takes_effect(monkeypatch):
    model = swarm(Tunable, speed=parameter(2.0, "Speed.", 0, 10))(n_agents=1)

    def speed():
        model.step()
        return model.agents[0].vx

    assert speed() == 1
    model.speed = 4
    assert speed() == 2
    monkeypatch.setitem(globals(), "GAIN", 3.0)
    assert speed() == 6
    monkeypatch.setattr(Tunable, "factor", 0.5)
    assert speed() == 3
    with pytest.raises(ValueError, match="speed must be a number from 0 to 10"):
        model.speed = 11


def test_a_subclass_changes_one_force():
    class Loner(mesa_rc.Bird):
        def cohesion(self):
            return 0.0, 0.0

    class Loners(mesa_rc.BoidsModel):
        Agent = Loner

    expected = mesa_rc.BoidsModel(cohesion_factor=0, rng=0).advance(U)["bird"]
    assert_allclose(Loners(rng=0).advance(U)["bird"].x, expected.x, atol=1e-8)


@given(st.floats(allow_infinity=False, allow_nan=False), st.floats(-1e5, 1e5), st.floats(-7, 7))
def test_trigonometry_agrees_with_libm(large, medium, small):
    for x in large, medium, small, -0.0:
        expected = math.sin(x), math.cos(x)
        assert trigonometry.sine_and_cosine(x) == pytest.approx(expected, abs=1e-15)
        for y in large, small + 1, 0.0, -0.0:
            assert trigonometry.atan2(y, x) == pytest.approx(math.atan2(y, x), abs=1e-15)


def test_a_rule_without_a_module_or_a_source_runs():
    names = {"SwarmAgent": SwarmAgent}
    exec("class A(SwarmAgent):\n    def step(self): self.vx = 3.0", names)
    assert swarm(names["A"])().advance(U)["a"].vx.min() == 3


class Pair(SwarmAgent):
    def step(self):
        self.vx, self.vy = self.model.input


def test_spatial_kernels_are_placed_with_as_many_columns_as_the_rule_gets():
    reservoir = mesa_rc.make_reservoir(swarm(Pair), observe="spatial", n_kernels=2, rng=0)
    assert reservoir.run(np.c_[U, U]).shape == (4, 6)
    with pytest.raises(ValueError, match="The input has one column"):
        mesa_rc.make_reservoir(swarm(Pair)).run(U)


class Follower(SwarmAgent):
    agility = Column(1.0)

    def step(self):
        self.vx = self.model.agents[0].vx


def misspell(model):
    model.agents[0].agilty = 2.0


@pytest.mark.parametrize(
    ("attributes", "message"),
    [
        ({"interact": False}, "cannot make Follower blind to the others"),
        ({"torus": False}, "set edges"),
        ({"num_agents": 5}, "set n_agents"),
        ({"place": misspell}, "did you mean the column 'agility'"),
        ({"Agent": type("Idle", (SwarmAgent,), {})}, "Idle has no rule"),
        ({"Agent": None}, "needs a line Agent ="),
        ({"__init__": lambda self, n=3: None}, r"must take \*\*kwargs"),
    ],
)
def test_a_swarm_that_would_not_do_what_it_says_is_refused(attributes, message):
    with pytest.raises(ValueError, match=message):
        Model = type("Swarm", (SwarmModel,), {"Agent": Follower} | attributes)
        mesa_rc.make_reservoir(Model).run(U)
