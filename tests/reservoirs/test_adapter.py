"""Users' own Mesa models, as classes and as files."""

import copy
import gc
import math
import pickle
import random
import shutil
import warnings
import weakref
from functools import partial
from types import SimpleNamespace

import mesa
import numpy as np
import pytest
from scipy.signal import lfilter

from mesa_rc import (
    KDELayer,
    MesaReservoir,
    ReservoirRegressor,
    benchmark,
    define,
    make_reservoir,
    read_definition,
    write_definition,
)
from mesa_rc.files.definitions import find_definition, from_table, to_table
from mesa_rc.parameters import parameter

U = np.random.default_rng(0).random(30)
EXAMPLES = ["models/flockers.py", "models/delayed_particles.py", "models/springs.py"]
HEAD = """
import mesa
from mesa_rc import MesaReservoir

class Mine(MesaReservoir):
    Model = mesa.Model
    def apply(self, model, u):
        model.u = u
"""


class Tank(mesa.Model):
    def __init__(self, size, keep: float = 1, shape=(1, 2), label="a", rng=None):
        super().__init__(rng=rng)
        self.size, self.keep, self.shape, self.level = size, keep, shape, 0.0

    def step(self):
        self.level *= self.keep


class Leaky(MesaReservoir):
    Model = Tank
    size = 3
    shape = (3, 4)
    gain = parameter(2.0, "Multiplies the input.", 0, 10)

    def apply(self, model, u):
        model.level += self.gain * u

    def observe(self, model):
        return model.level


def variant(**attributes):
    return type("Variant", (Leaky,), attributes)


def test_each_input_is_applied_before_each_of_its_steps():
    features = make_reservoir(Leaky, keep="0.5", gain=3, hold=2).run(U)
    assert features[:, 0] == pytest.approx(lfilter([1.5], [1, -0.5], np.repeat(U, 2))[1::2])


def test_parameters_come_from_the_model_and_the_class():
    assert define(Leaky).values == {"hold": 1, "size": 3, "keep": 1, "label": "a", "gain": 2}
    assert (Leaky(size=5).model.size, Leaky().model.shape) == (5, (3, 4))
    assert define(variant(hold=4, keep=0.2)).updated(keep=1).values["hold"] == 4
    for settings, message in [({"gain": 11}, "0 to 10"), ({"kep": 1}, "did you mean 'keep'")]:
        with pytest.raises(ValueError, match=message):
            define(Leaky, **settings)


def test_a_function_that_takes_seed_can_make_the_model():
    made = variant(Model=lambda size, seed=None: Tank(size, rng=seed))(rng=4).model
    assert (made.size, made.rng.random()) == (3, np.random.default_rng(4).random())


def test_headings_go_through_the_kde_however_many_there_are():
    def headings(self, model):
        return (0.1 * k for k in range(1 + int(model.level)))

    features = variant(headings=headings, n_channels=7)(gain=1).run([0, 2])
    expected = [KDELayer(n_channels=7).transform([h])[0] for h in ([0], [0, 0.1, 0.2])]
    np.testing.assert_allclose(features, np.c_[[0, 2], expected])


def test_several_columns_are_refused_unless_the_class_takes_them():
    with pytest.raises(ValueError, match="input_columns = 2"):
        Leaky().run(np.ones((3, 2)))
    assert variant(input_columns=2)().run([[1, 2], [1, 2]]).tolist() == [[2, 4], [4, 8]]


@pytest.mark.parametrize(
    ("attributes", "message"),
    [
        ({"observe": lambda self, m: [0] * int(m.level)}, "4 numbers at row 1, and 2 before"),
        ({"observe": lambda self, m: math.nan}, "no finite features at row 0"),
        ({"observe": lambda self, m: None}, "must return numbers"),
        ({"observe": lambda self, m: m.levle}, r"test_adapter.py, line \d+: AttributeError"),
        ({"observe": MesaReservoir.observe}, "needs observe"),
        ({"apply": MesaReservoir.apply}, "needs a method apply"),
        ({"Model": lambda n, rng: None}, "needs n: give Variant a line n = "),
        ({"Model": lambda size: None}, "takes no seed"),
        ({"Model": None}, "Model = MyModel"),
        ({"seed": 1}, "cannot set seed"),
        ({"hold": 0}, "hold must be"),
    ],
)
def test_mistakes_in_a_class_are_named(attributes, message):
    with pytest.raises(ValueError, match=message):
        variant(**attributes)().run([1, 1])


@pytest.mark.parametrize("path", EXAMPLES)
def test_examples_keep_the_protocol(path):
    definition = read_definition(path)
    reservoir = definition.build(1)
    whole = reservoir.run(U)
    reservoir.reset()
    chunks = [reservoir.run(chunk) for chunk in np.split(U[:20], [1, 1, 18])]
    twins = [copy.deepcopy(reservoir), pickle.loads(pickle.dumps(reservoir)), definition.build(2)]
    twins[2].restore(reservoir.snapshot())
    for twin in [*twins, reservoir]:
        np.testing.assert_array_equal(np.vstack([*chunks, twin.run(U[20:])]), whole)
    assert not np.array_equal(definition.build(2).run(U), whole)


@pytest.mark.parametrize("path", EXAMPLES)
@pytest.mark.slow
def test_examples_beat_the_input_alone(cli, path):
    result = cli("bench", path, "--task", "narma", "--seeds", 1, "--workers", 1, "--json").json
    assert result["score"] > result["baselines"]["input only"]["score"] + 0.05


def test_a_particle_settles_where_its_equation_says():
    reservoir = read_definition(EXAMPLES[1]).build(0)
    lags = reservoir.run(np.full(400, 0.7))[-1]
    offsets = np.array([0.7 * p.sensitivity + p.bias for p in reservoir.model.agents])
    assert lags == pytest.approx(0.6 * np.sin(lags + offsets))


@pytest.mark.slow
def test_workers_take_a_file_and_a_class_that_has_no_file():
    local = type("Local", (read_definition(EXAMPLES[2]).kind,), {"n_segments": 3, "hold": 1})
    for model in (local, read_definition(EXAMPLES[2]).updated(n_segments=3, hold=1)):
        serial, parallel = (benchmark(model, "stm1", seeds=2, workers=n) for n in (1, 2))
        assert parallel["score"].tolist() == pytest.approx(serial["score"].tolist())


def test_a_definition_finds_its_file_after_their_folder_has_moved(tmp_path):
    (tmp_path / "a+b" / "out").mkdir(parents=True)
    file = shutil.copy(EXAMPLES[2], tmp_path / "a+b" / "my arm.py")
    joint = define([find_definition(str(file)).updated(damping=0.7), "esn"])
    write_definition(joint, tmp_path / "a+b" / "out" / "best.toml")
    (tmp_path / "a+b").rename(tmp_path / "moved")
    again = find_definition(str(tmp_path / "moved" / "out" / "best.toml"))
    np.testing.assert_array_equal(again.build(0).run(U), joint.build(0).run(U))
    assert find_definition(f"esn+{EXAMPLES[2]}").name == "esn+Arm"


def test_stored_data_never_names_or_runs_code(tmp_path):
    file = tmp_path / "mark.py"
    file.write_text(f"open({str(tmp_path / 'ran')!r}, 'w').close()")
    for reference in (str(file), [str(file)], {"a": f"{file}:X"}, f"{file}+esn"):
        with pytest.raises(ValueError, match="never run"):
            from_table({"reservoir": reference})
    assert not (tmp_path / "ran").exists()
    with pytest.raises(ValueError, match="not one of mesa-rc's"):
        to_table(read_definition(EXAMPLES[2]))


def test_a_file_may_import_its_neighbour_and_is_read_anew_after_an_edit(tmp_path):
    (tmp_path / "neighbour_of_mine.py").write_text("FACTOR = 3")
    for sign in (1, -1):
        body = f"    def observe(self, m): return {sign} * FACTOR * m.u\n"
        (tmp_path / "m.py").write_text(f"from neighbour_of_mine import FACTOR{HEAD}{body}")
        assert read_definition(tmp_path / "m.py").build(0).run([2]).item() == sign * 6


@pytest.mark.parametrize(
    ("text", "suffix", "message"),
    [
        ("x = 1", "", "defines no subclass"),
        ("x = (", "", "SyntaxError"),
        ("\nimport no_such_thing", "", "m.py, line 2: ModuleNotFoundError"),
        (HEAD + "class Other(Mine): pass", "", "choose one, as in"),
        (HEAD, ":Mien", "valid: Mine"),
        (HEAD + "    def observe(self, m): return 1 / 0", "", "m.py, line 9: ZeroDivisionError"),
    ],
)
def test_mistakes_in_a_file_take_one_line(cli, tmp_path, text, suffix, message):
    (tmp_path / "m.py").write_text(text)
    result = cli("bench", f"{tmp_path / 'm.py'}{suffix}", "--workers", 1)
    assert result.status == 1 and message in result.err.splitlines()[-1]


@pytest.mark.slow
def test_spent_models_do_not_pile_up(monkeypatch):
    class Heavy(MesaReservoir):
        def make_model(self, rng):
            return mesa.Model(rng=rng)

        def apply(self, model, u):
            pass

        def observe(self, model):
            return [0]

    def with_garbage(process):  # the real size also depends on what else the process has freed
        return SimpleNamespace(rss=1e9 + 200e6 * sum(model() is not None for model in models))

    monkeypatch.setattr("psutil.Process.memory_info", with_garbage)
    monkeypatch.setattr("mesa_rc.checks._resident_when_clean", 0)
    models = []
    gc.disable()
    try:
        for seed in range(3):
            models.append(weakref.ref(Heavy(rng=seed).model))
        assert [model() for model in models[:2]] == [None, None]
    finally:
        gc.enable()


@pytest.mark.parametrize(
    "link",
    [
        weakref.ref,
        lambda agent: partial(getattr, weakref.proxy(agent), "itself"),
        lambda agent: lambda: agent,
        lambda agent: partial(weakref.WeakValueDictionary(a=agent).__getitem__, "a"),
        lambda agent: partial(lambda keys: next(iter(keys)), weakref.WeakKeyDictionary({agent: 1})),
    ],
)
def test_a_copy_reaches_its_own_agent_however_the_model_refers_to_it(link):
    class Linked(MesaReservoir):
        def make_model(self, rng):
            model = mesa.Model(rng=rng)
            agent = mesa.Agent(model)
            agent.itself, agent.past, model.find = agent, [0, 0, 0], link(agent)
            return model

        def apply(self, model, u):
            model.find().past = [u, *model.find().past[:2]]

        def observe(self, model):
            return model.agents[0].past

    u = np.random.default_rng(0).random((300, 1))
    target = np.roll(u[:, 0], 2)
    regressor = ReservoirRegressor(Linked).fit(u[:200], target[:200])
    for _ in range(2):
        np.testing.assert_allclose(regressor.predict(u[200:]), target[200:], atol=1e-3)


@pytest.mark.parametrize("angle", [math.inf, -math.inf, 1e308])
def test_an_infinite_heading_is_refused(angle):
    with pytest.raises(ValueError, match="headings gave an infinite angle at row 0"):
        variant(headings=lambda self, model: [0, angle, angle])().run([1])


def test_edits_to_a_plain_model_are_kept_and_mere_runs_are_not():
    reservoir = Leaky(rng=0)
    model = reservoir.model
    reservoir.run([1])
    assert define(reservoir).build(0).run([0]).item() == 0
    model.level = 7
    assert define(reservoir, gain=1).build(0).run([1]).item() == 8
    with pytest.raises(ValueError, match="cannot set keep"):
        define(reservoir, keep=0.5)


def test_a_model_that_cannot_be_copied_still_runs():
    reservoir = Leaky(rng=0)
    reservoir.model.numbers = (k for k in range(3))
    assert reservoir.run([1]).item() == reservoir.model.level == 2
    with pytest.raises(ValueError, match="cannot copy the model"):
        define(reservoir)


@pytest.mark.slow
def test_a_plain_model_goes_through_any_observation():
    flockers = read_definition(EXAMPLES[0])
    seen = flockers.updated(observe=lambda track: np.c_[track.x, track.arena.width]).build(0)
    row = seen.run(U[:3])[-1]
    assert row.tolist() == [*(boid.position[0] for boid in seen.model.agents), 20]
    assert define(seen).original is None
    spatial = flockers.updated(observe="spatial", n_kernels=5, kernel_scale=1e6).build(0)
    assert spatial.run(U[:3])[:, :5] == pytest.approx(8, abs=0.01)  # each kernel holds all 8
    with pytest.raises(ValueError, match="placed on agents' positions, and there are none"):
        variant(headings=lambda self, model: [0])(observe="spatial")


class Dice(mesa.Model):
    def __init__(self, rng=None):
        super().__init__(rng=rng)
        self.level = np.random.rand()  # noqa: NPY002

    def step(self):
        self.level += np.random.normal() + random.random()  # noqa: NPY002


class Thrown(MesaReservoir):
    Model = Dice

    def apply(self, model, u):
        model.level *= u

    def observe(self, model):
        return [model.level]


def test_a_model_that_draws_from_the_global_generators_repeats_and_leaves_them_alone():
    before = random.getstate(), np.random.get_state()[1].tolist()  # noqa: NPY002
    with warnings.catch_warnings(action="error"):
        whole, pieces, other = Thrown(rng=0).run(U), Thrown(rng=0), Thrown(rng=1)
    assert (random.getstate(), np.random.get_state()[1].tolist()) == before  # noqa: NPY002
    start = pieces.run(U[:7])
    assert not np.isin(other.run(U), whole).any()
    for going_on in copy.deepcopy(pieces), pieces:
        np.testing.assert_array_equal(np.vstack([start, going_on.run(U[7:])]), whole)


def test_a_model_that_no_seed_reaches_says_so():
    class Unseeded(Thrown):
        def apply(self, model, u):
            model.level = np.random.default_rng().random()

    with pytest.warns(UserWarning, match="Unseeded gives other features each time for one seed"):
        Unseeded(rng=0).run(U)
