"""A compiled rule gives what plain Python gives and raises where it raises, or it falls back."""

import math
import re
import textwrap
import warnings

import numba
import numpy as np
import pytest

import mesa_rc
from mesa_rc import Column, Field, NotCompiledWarning, SwarmAgent
from tests.engine import random_rules
from tests.engine.swarms import swarm

pytestmark = pytest.mark.slow
COMPILES, FALLS_BACK = [], [NotCompiledWarning]


def factorial(n):
    return 1 if n <= 1 else n * factorial(n - 1)


def run(body, compiled=True, **attributes):
    """Step four agents on a line, a unit apart. Give the first, and the warnings."""
    names = {"math": math, "np": np, "factorial": factorial, "BYTES": np.uint8([3, 200])}
    exec(compile("def step(self):\n" + textwrap.indent(body, "    "), "rule.py", "exec"), names)
    columns = {"out": Column(0.0), "past": Column([1.0, 2.0, 4.0])}
    names["Ant"] = Ant = type("Ant", (SwarmAgent,), columns | {"step": names["step"]})
    model = swarm(Ant, k=2, food=Field(), **attributes)(n_agents=4, compiled=compiled)
    for k, agent in enumerate(model.agents):
        agent.position, agent.velocity = (k, 0), (1, 2)
    with warnings.catch_warnings(record=True) as notices:
        warnings.simplefilter("always")
        model.advance(np.zeros((1, 1)))
    return model.agents[0], notices


@pytest.mark.parametrize(
    ("body", "expected", "warned"),
    [
        ("force = [0, 0]\nforce[0] += 0.75\nself.out = force[0]", 0.75, COMPILES),
        ("self.out = 10 ** -self.model.k", 0.01, COMPILES),
        ("try: v = 1.0 / len(self.neighbors(9))\nexcept: v = 0.0\nself.out = v", 1 / 3, COMPILES),
        (
            "try: v = 1.0 / len(self.neighbors(0))\nexcept: v = 0.0\nself.out = min(v, 5.0)",
            0,
            FALLS_BACK,
        ),
        (
            "near = self.neighbors(9)\nself.out = sum(o is not near.nearest() for o in near)",
            2,
            COMPILES,
        ),
        ("self.velocity = self.velocity[::-1]\nself.out = 10 * self.vx + self.vy", 21, COMPILES),
        ("self.past[1:] += self.past[:-1]\nself.out = self.past[2]", 6, COMPILES),
        ("g = (o.dx for o in self.neighbors(9))\nself.out = 10 * sum(g) + sum(g)", 60, FALLS_BACK),
        ("self.out = sum(o.dx * w for o in self.neighbors(9) for w in (1, 2))", 18, COMPILES),
        ("n = len(self.neighbors(0))\nself.out = 1 / n if n else 7", 7, COMPILES),
        ("self.out = int(BYTES[0]) + (BYTES[1] - BYTES[0])", 200, FALLS_BACK),
        ("self.out = factorial(3)", 6, COMPILES),
        ("self.out = factorial(self.model.k + 1)", 6, FALLS_BACK),
        ("self.out = (self.model.k**70 + 1) % 10", 5, FALLS_BACK),
        ("self.out = round(2.675, 2)", 2.67, COMPILES),
        ("self.out = round(2.675 * self.vx, 2)", 2.67, FALLS_BACK),
        ("self.out = sum(type(other) is Ant for other in self.neighbors(9))", 3, COMPILES),
        ("self.out = (self.past[0] > 0) + (self.past[1] > 0)", 1, COMPILES),
        (
            "x = 0\nfor o in self.neighbors(0): x += o.dx\nself.out = math.atan2(-x, -1)",
            math.pi,
            COMPILES,
        ),
        ("self.out = self.neighbors(9).mean('velocity')[1] + np.ones(2).sum()", 4, COMPILES),
        ("self.out = self.neighbors(0).mean('velocity')[1]", 0, COMPILES),
        ("self.position += (-3, 1)\nself.velocity = 0\nself.out = self.x", 7, COMPILES),
        (
            "v = self.past if self.vx else self.past * 2\nv /= 2\nself.out = self.past[2]",
            2,
            COMPILES,
        ),
        ("self.out = self.model.random.random() < 2", 1, FALLS_BACK),
        (
            "l = [self.vx, 2.0]\nl.sort(key=lambda v: v * (1 - len(l)))\nself.out = l[0]",
            1,
            FALLS_BACK,
        ),
        ("l = [self.vx, 2.0]\nl.sort(key=lambda v: -v)\nself.out = l[0]", 2, COMPILES),
        ("self.out = self.past.clip(max=3)[2]", 3, COMPILES),
    ],
)
def test_a_rule_means_what_its_python_means(body, expected, warned):
    assert run(body, compiled=False)[0].out == expected
    agent, notices = run(body)
    assert agent.out == pytest.approx(expected, rel=1e-15)
    assert [notice.category for notice in notices] == warned
    assert all(re.match(r"(rule|test_contract).py, line \d", str(n.message)) for n in notices)


@pytest.mark.parametrize("bounds", ["0.0, 1.0", "-1, 0", "0.0, None", "[0.0, 0.0, 0.0], 1.0"])
def test_a_clipped_zero_has_numpys_sign(bounds):
    body = f"self.past = np.copysign(1, np.clip(-self.x * self.past, {bounds}))"
    (compiled, notices), (plain, _) = run(body), run(body, compiled=False)
    assert (compiled.past.tolist(), notices) == (plain.past.tolist(), [])


def test_a_helper_of_numbas_keeps_numbas_meaning():
    names = {"GAIN": 2.0, "__name__": "notebook"}
    exec("def gain(): return GAIN", names)
    (gain := numba.njit(names["gain"]))()
    names["GAIN"] = 5.0  # too late for Numba
    agent, (notice,) = run("self.out = self.model.gain()", gain=staticmethod(gain))
    assert (agent.out, "remove its decorator" in str(notice.message)) == (2, True)


class Follower(SwarmAgent):
    def step(self):
        self.vx = self.model.lead[0] + 1


def test_a_view_on_the_state_shows_each_write_at_once():
    model = swarm(Follower, lead=np.zeros(2))(n_agents=3)
    model.step()
    model.lead = model.agents[0].velocity
    with pytest.warns(NotCompiledWarning, match="lead is a view on agents' columns"):
        model.step()
    assert model.agents.get("vx") == [2, 3, 3]


def test_any_stops_drawing_when_it_knows():
    body = "any(self.random.random() < 0.7 for _ in range(20))\nself.out = self.random.random()"
    (compiled, notices), (plain, _) = (run(body, c, __init__=seeded) for c in (True, False))
    assert (compiled.out, notices) == (plain.out, [])


def seeded(self, **parameters):
    mesa_rc.SwarmModel.__init__(self, rng=0, **parameters)


@pytest.mark.parametrize("compiled", [True, False])
@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("self.out = 10 // len(self.neighbors(0))", "ZeroDivisionError"),
        ("self.out = max(-1, min(1, self.vx / 0.0))", "ZeroDivisionError"),
        ("self.out = min(1.0, math.sqrt(-self.vx))", "ValueError"),
        ("self.out = min(1.0, math.exp(800 * self.vx))", "OverflowError"),
        ("self.out = self.model.food.at(math.nan, 1)", "must be finite"),
        ("self.out = len(self.neighbors(math.nan))", "cannot be NaN"),
        ("self.out = len(self.nearest(2.5))", "whole number"),
        ("self.out = self.neighbors(0).nearest().dx", "NoneType"),
        ("self.out = self.past[int(self.x) % self.model.width]", r"write int\(model.width\)"),
        ("self.model.space.get_neighbors(self.pos, 2)", r"write self.neighbors\(radius\)"),
        ("self.model.space.get_heading(self.pos, self.pos)", "has dx and dy"),
        ("self.model.space.move_agent(self, (0, 0))", "set self.velocity"),
        ("self.heading = self.velocity", "write self.velocity ="),
        ("self.neighbors(9).nearest().remove()", "a neighbour's remove"),
        ("self.spawn(ou=1)", "did you mean 'out'"),
        ("l = [self.x, 1.0]; l.sort(key=lambda v: l.append(v) or v)", "modified during sort"),
        ("self.out = len(range(self.model.k, None))", "TypeError"),
        ("self.out = len(list(zip([], self.x)))", "not iterable"),
        ("map(abs, self)", "not iterable"),
        ("self.out = len(list(enumerate(items=self.past)))", "TypeError"),
        ("self.past = self.past.clip(a_min=0, a_max=1)", "(Type|Value)Error"),  # by version
        ("self.past = np.zeros_like(self.past, ())", "TypeError"),
    ],
)
def test_it_raises_where_python_does_and_says_what_to_write(body, message, compiled):
    with pytest.raises(ValueError, match=f"^rule.py, line 2: .*{message}"):
        run(body, compiled)


def test_the_models_random_is_named_with_its_remedy():
    (notice,) = run("self.out = self.model.random.random()")[1]
    assert "draw from self.random" in str(notice.message)


@pytest.mark.parametrize("compiled", [True, False])
def test_a_rule_that_moves_its_own_agent_is_told_once(compiled):
    body = "self.pos = self.pos + 2 * self.velocity"
    agent, (notice,) = run(body, compiled)
    assert (agent.x, "time_step = 0" in str(notice.message)) == (3, True)
    agent, notices = run(body, compiled, time_step=0)
    assert (agent.x, notices) == (2, [])
    assert not run("if self.unique_id == 1: self.x = 5", compiled)[1]  # one jumps now and then


def test_on_an_unknown_python_a_rule_falls_back(monkeypatch):
    monkeypatch.setattr("mesa_rc.engine.frontend.bytecode.IS_KNOWN", False)
    agent, (notice,) = run("self.out = 2")
    assert (agent.out, "newer than the engine" in str(notice.message)) == (2, True)


def test_random_rules_run_the_same_compiled_and_plain():
    ways = []
    for seed in range(16):
        source, _, (how, _), differences = random_rules.compare(seed)
        assert not differences, source
        ways.append(how)
    assert ways.count("compiled") >= 11  # falling back is no way to pass


HELPERS = """
import enum, typing
import numpy as np
from mesa_rc import Column, SwarmAgent
class V(typing.NamedTuple):
    x: float
    def __add__(self, other): return V(self.x + other.x)
class Bits(enum.IntFlag): A = 1
class Clamped(Column):
    def __set__(self, agent, value): super().__set__(agent, min(value, 0.5))
def grown(n):
    for _ in range(n):
        a = np.zeros(2)
        yield a
        a += 1
def tidy(agent):
    try: yield 1
    finally: agent.out = 1
class Fish(SwarmAgent):
    out, k, pair, long = Column(0.0), Column(2), Column([0.0, 0.0]), Column([1.0] * 140)
    def step(self):
{body}
{more}
"""


@pytest.mark.filterwarnings("ignore::mesa_rc.NotCompiledWarning")
@pytest.mark.parametrize(
    ("body", "more", "compiles"),
    [
        ("l = [None] * 1000; l[self.k] = tuple(self.long); self.out = l[self.k][0]", "", False),
        ("self.out = self.neighbors(99).mean('k')", "class Rock(Fish): k = 7", False),
        ("self.out = (V(self.x) + V(1.0))[0]", "", False),
        ("self.out = (self.index & Bits.A) is Bits.A", "", False),
        ("self.top = self.x; self.out = self.top", "    top = Clamped(0.0)", False),
        ("fs = [lambda: j for j in (1, 2)]; j = 7; self.out = fs[0]()", "", False),
        ("for a in grown(self.k): last = a\nself.out = last[0]", "", False),
        ("any(tidy(self))", "", False),
        ("a = b = np.where(self.x > 0, 1.0, 2.0); a += 1; self.out = b", "", False),
        ("if self.x > 100: self.out = np.zeros((10**10, 10**10))[0, 0]", "", False),
        ("l = [1.0, self.x]; r = reversed(l); l.append(9.0); self.out = sum(r)", "", True),
        ("self.spawn(position=(3, 3), pair=self.position)", "", True),
        ("self.pair = np.array([[0, -self.x], [self.y, 1]]) @ self.velocity", "", True),
        ("self.out = len([self, *self.neighbors(4), *range(self.k)])", "", True),
        ("self.out = sum([sum(o.x * w for o in self.neighbors(4)) for w in (1, 2)])", "", True),
    ],
)
def test_the_corners_of_python(body, more, compiles):
    names, states = {}, []
    exec(HELPERS.format(body=textwrap.indent(body, " " * 8), more=more), names)
    for compiled in (False, True):
        model = swarm(names["Fish"])(n_agents=5, compiled=compiled, rng=0)
        names.get("Rock", names["Fish"])(model)
        model.step()
        states.append(np.c_[model.space.rows("out"), model.space.rows("pair")])
    np.testing.assert_allclose(*states)
    assert model.space.runner.program.is_compiled == compiles


class Fragile(SwarmAgent):
    def step(self):
        self.vx = 1 / (self.model.tick - self.model.bad)


def test_after_an_error_a_run_goes_on_as_in_python():
    def run(compiled):
        model = swarm(Fragile, bad=2)(hold=5, heading_noise=0.1, compiled=compiled, rng=0)
        with pytest.raises(ValueError, match="division by zero"):
            model.advance(np.zeros((3, 1)))
        model.bad = 9
        return model.advance(np.zeros((1, 1)))["fragile"].x

    np.testing.assert_allclose(run(True), run(False))
