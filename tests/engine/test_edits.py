"""No stale code, whatever is edited; a damaged cache; and Ctrl-C."""

# ruff: noqa: E501 (it holds Python as text)

import os
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

from mesa_rc.compiled import cache_folder
from mesa_rc.engine.codegen import machine

pytestmark = [pytest.mark.filterwarnings("error::mesa_rc.NotCompiledWarning"), pytest.mark.slow]

NOTEBOOK = """
import numpy as np, types, mesa_rc
def factory(value): return lambda: value
def helper(x=1.0, *, y=1.0): return x * y
def other(x=1.0, *, y=1.0): return 5.0
k, k2, TABLE, module, settings = factory(1.0), factory(5.0), np.ones(2), types.ModuleType("m"), types.SimpleNamespace(gain=1.0)
module.value = 1.0
class Base(mesa_rc.SwarmAgent):
    factor = 1.0
    def part(self): return 1.0
class Agent(Base):
    def step(self):
        m = self.model
        of_model = m.wind[0] * m.grid[0] * (1 if m.mode == "attract" else 5) * m.bias()
        self.vx = of_model * k() * helper() * TABLE[0] * module.value * settings.gain * self.factor * self.part() * abs(1)
class Model(mesa_rc.SwarmModel):
    wind, grid, mode = (1.0, 0.0), np.ones(2), "attract"
    def bias(self): return 1
Model.Agent = Agent
model = Model(n_agents=1)
"""


@pytest.mark.parametrize(
    "edit",
    [
        "Model.wind = (5.0, 0.0)",
        "model.wind = (5, 0, 0)",
        "Model.grid = np.full(3, 5)",
        "Model.grid[0] = 5",
        "Model.mode = 'repel'",
        "model.bias = lambda: 5",
        "Model.bias = lambda self: 5",
        "k = k2",
        "k.__closure__[0].cell_contents = 5.0",
        "helper.__code__ = other.__code__",
        "helper.__defaults__ = (5.0,)",
        "helper.__kwdefaults__['y'] = 5.0",
        "TABLE[0] = 5",
        "module.value = 5",
        "settings.gain = 5",
        "Base.factor = 5",
        "Agent.factor = 5",
        "Agent.part = lambda self: 5",
        "Agent.advance = set_speed",
        "abs = lambda x: 5",
    ],
)
def test_an_edit_takes_effect(edit):
    names = {}
    exec(NOTEBOOK + "def set_speed(self): self.vx = 5", names)
    speeds = []
    for cell in ("", edit):
        exec(cell, names)
        names["model"].step()
        speeds.append(names["model"].agents[0].vx)
    assert speeds == [1, 5]


SCRIPT = """
import mesa_rc, helper
class A(mesa_rc.SwarmAgent):
    def step(self): self.vx = helper.value() + self.model.wind[0]
class M(mesa_rc.SwarmModel): Agent, wind = A, ({wind}, 0)
m = M(); m.step(); print(m.agents[0].vx)
"""


def test_another_process_uses_the_cache_and_never_stale_code(tmp_path):
    def run(value, wind):
        (tmp_path / "helper.py").write_text(f"def value(): return {value}")
        (tmp_path / "rule.py").write_text(SCRIPT.format(wind=wind))
        done = subprocess.run([sys.executable, "-B", tmp_path / "rule.py"], capture_output=True)
        return float(done.stdout), b"compiling" in done.stderr

    first, second = np.random.default_rng().random(2)  # unseeded, as the cache outlives the test
    runs = [run(first, 0.0), run(first, 5.0), run(second, 0.0)]
    assert runs == [(first, True), (first + 5, False), (second, True)]


@pytest.mark.parametrize("damage", [lambda data: data[:-9], lambda data: b"", None])
def test_a_rules_damaged_or_unwritable_cache_costs_a_compilation(damage, tmp_path, monkeypatch):
    assert cache_folder()
    monkeypatch.setattr(machine, "cache_folder", lambda: tmp_path if damage else tmp_path / "none")
    text = "define i64 @seven() { ret i64 7 }"
    code = machine._machine_code(text, "key")
    for file in tmp_path.iterdir():
        file.write_bytes(damage(file.read_bytes()))
    assert machine._machine_code(text, "key") == code


@pytest.mark.parametrize(("pattern", "size"), [("*.nbc", 100), ("*.nbi", 0)])
def test_numbas_damaged_cache_costs_one_compilation(pattern, size, tmp_path):
    def run():
        script = "from mesa_rc.compiled import exp; print(exp(0.0))"
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
        done = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True)
        return float(done.stdout), b"compiling" in done.stderr

    run()
    (file,) = tmp_path.rglob(pattern)
    file.write_bytes(file.read_bytes()[:size])
    assert [run(), run()] == [(1, True), (1, False)]


@pytest.mark.skipif(os.name != "posix", reason="sends a signal")
@pytest.mark.parametrize(
    "rule",
    [
        "while self.vx < self.model.input: pass",
        "for k in range(10**6): self.vx = math.sin(self.vx)",  # each tick ends, but not the run
    ],
)
def test_ctrl_c_stops_a_rule(rule):
    script = f"""
import math, signal, numpy, mesa_rc
signal.signal(signal.SIGINT, signal.default_int_handler)
class A(mesa_rc.SwarmAgent):
    def step(self):
        {rule}
class M(mesa_rc.SwarmModel): Agent, n_agents = A, 4
m = M(); m.advance(numpy.full((1, 1), -9.0)); print(flush=True)
m.advance(numpy.full((10**6, 1), 9.0))
"""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as process:
        try:
            process.stdout.readline()
            time.sleep(0.3)  # to be within the kernel
            process.send_signal(signal.SIGINT)
            assert b"KeyboardInterrupt" in process.communicate(timeout=60)[1]
        finally:
            process.kill()


ANNOTATED = """
import sys, typing, mesa_rc
from mesa_rc.fingerprint import fingerprint
if typing.TYPE_CHECKING: from numpy.typing import NDArray
class A(mesa_rc.SwarmAgent):
    def step(self) -> None: self.vx = self.model.gain
class M(mesa_rc.SwarmModel):
    Agent = A
    gain: float = 0.2
    weights: {lazy}
    def __init__(self, weights: {lazy} = None, **parameters): super().__init__(**parameters)
before = fingerprint(M)
mesa_rc.make_reservoir(M, observe="raw").run([0.0])
print(before, fingerprint(M))
"""


def test_annotations_change_neither_a_run_nor_a_fingerprint():
    script = ANNOTATED.format(lazy="NDArray" if sys.version_info >= (3, 14) else "'NDArray'")
    printed = [subprocess.check_output([sys.executable, "-c", script]).split() for _ in range(2)]
    assert len({*printed[0], *printed[1]}) == 1


def test_a_helper_that_comes_to_read_the_clock_is_noticed_by_the_next_model():
    names = {}
    exec(NOTEBOOK + "Base.part = lambda self: clock(self.model)\nclock = lambda m: 1", names)
    assert not names["Model"]().needs_steps()
    exec("clock = lambda m: m.steps", names)
    (track,) = names["Model"](n_agents=1).advance(np.zeros((3, 1))).values()
    assert track.vx.ravel().tolist() == [1, 2, 3]
