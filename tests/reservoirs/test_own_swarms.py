"""Users' swarms as classes, instances and files, and their edits."""

import copy

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from mesa_rc import (
    BoidsModel,
    ReservoirRegressor,
    benchmark,
    define,
    load,
    make_reservoir,
    read_definition,
    save,
    side_by_side,
    write_definition,
)
from mesa_rc.evaluation.benchmark import run_trial
from mesa_rc.files.definitions import from_table
from mesa_rc.files.encoding import decode
from mesa_rc.reservoirs.definition import private_copy
from mesa_rc.tasks import trials

U = np.random.default_rng(0).random(40)
SWARM = """
import mesa_rc

class Few(mesa_rc.BoidsModel):
    name = "few"
    observation = {"observe": lambda track: track.vy}

    @classmethod
    def runs_in_threads(cls):
        return False
"""


def raw_boids():
    return make_reservoir("boids", observe="raw", n_agents=6, rng=3)


def test_a_class_and_an_untouched_instance_are_the_swarm_of_that_name():
    assert define(BoidsModel) == define("boids")
    assert define(BoidsModel(n_agents=6, rng=3)) == define("boids", n_agents=6)
    own = private_copy(BoidsModel(n_agents=6, rng=3), observe="raw")
    assert_array_equal(own.run(U), raw_boids().run(U))


def test_a_reservoir_that_was_only_run_and_looked_at_starts_afresh():
    reservoir = raw_boids()
    model, first = reservoir.model, reservoir.run(U)
    reservoir.run(U)
    assert len(model.agents) == 6 and define(reservoir).original is None
    assert_array_equal(private_copy(reservoir).run(U), first)


@pytest.mark.parametrize("rows_before", [0, 5])
@pytest.mark.parametrize(
    "take",
    [
        private_copy,
        lambda reservoir: private_copy(reservoir, 8),
        lambda reservoir: private_copy(reservoir.model, observe="raw"),
        lambda reservoir: private_copy(side_by_side(reservoir)),
        lambda reservoir: define(side_by_side(reservoir)).build(1),
    ],
)
def test_a_copy_keeps_edits_to_the_agents(take, rows_before):
    reservoir = raw_boids()
    agents = reservoir.model.agents
    reservoir.run(U[:rows_before])
    agents[0].heading = 2.0
    reservoir.run(U[:rows_before])
    own = take(reservoir)
    own.run(U)
    own.reset()
    assert_array_equal(own.run(U), reservoir.run(U))


def test_an_edited_swarm_is_what_gets_scored_fitted_and_saved(tmp_path):
    reservoir = make_reservoir("boids", observe="raw", n_agents=6, hold=2, rng=3)
    reservoir.model.agents[0].remove()
    score = benchmark(reservoir.model, "stm1", seeds=1, observe="raw")["score"].item()
    assert len(ReservoirRegressor(reservoir).fit(U[:, None], U).reservoir_.model.agents) == 5
    save(reservoir, tmp_path / "r.zip")
    assert private_copy(load(tmp_path / "r.zip")).run(U).shape == (40, 5)
    assert score == pytest.approx(run_trial(reservoir, trials("stm1", 0)[0])["stm1"].score)


def test_what_would_drop_the_edits_is_refused(tmp_path):
    model = BoidsModel(rng=0)
    model.agents[0].remove()
    with pytest.raises(ValueError, match="cannot set n_agents on a model that has been edited"):
        define(model, n_agents=30)
    with pytest.raises(ValueError, match="no TOML form"):
        write_definition(define(model), tmp_path / "d.toml")


@pytest.mark.slow
def test_a_swarm_in_a_file_goes_through_toml_and_worker_processes(tmp_path):
    (tmp_path / "few.py").write_text(SWARM)
    (tmp_path / "task.py").write_text("def task(rng):\n    u = rng.random(200)\n    return u, u**2")
    definition = define(tmp_path / "few.py", n_agents=4).for_task(tmp_path / "task.py")
    write_definition(definition, tmp_path / "d.toml")
    assert 'task = "task.py"' in (tmp_path / "d.toml").read_text()
    assert read_definition(tmp_path / "d.toml") == definition
    assert make_reservoir(f"{tmp_path}/few.py:Few", n_agents=4).run(U).shape == (40, 4)
    in_notebook = type("Local", (BoidsModel,), {"runs_in_threads": classmethod(lambda cls: False)})
    for swarm in (definition, define(in_notebook, n_agents=4).for_task("stm1")):
        serial, parallel = (benchmark(swarm, seeds=2, workers=n)["score"] for n in (1, 2))
        assert_allclose(parallel, serial)


def test_a_copy_keeps_its_class_when_the_file_is_edited(tmp_path):
    (tmp_path / "few.py").write_text(SWARM)
    reservoir = make_reservoir(tmp_path / "few.py", n_agents=4, rng=0)
    (tmp_path / "few.py").write_text("half an edit")
    assert_array_equal(copy.deepcopy(reservoir).run(U), reservoir.run(U))


def test_a_model_that_holds_objects_is_copied_once_for_each_copy():
    copied = []

    class Counted:
        def __reduce__(self):
            copied.append(self)
            return Counted, ()

    class Holding(BoidsModel):
        def place(self):
            self.held = Counted()

    next(make_reservoir(Holding, n_agents=2).copies())
    assert len(copied) == 1


def test_stored_data_cannot_name_code():
    with pytest.raises(ValueError, match="unknown task"):
        from_table({"reservoir": "esn", "task": "task.py"})
    for reservoir in ("few.py", ["esn", "esn+few.py:Few"]):
        with pytest.raises(ValueError, match="never run"):
            decode({"type": "dict", "keys": ["reservoir"], "values": [reservoir]}, {})


@pytest.mark.parametrize(
    ("name", "key", "damage"),
    [
        ("predator", "kernels/prey", lambda a: a * np.nan),
        ("predator", "kernels/prey", lambda a: a[:2]),
        ("predator", "kernels/prey", lambda a: a[:, :3]),
        ("predator", "kernels/prey", lambda a: -a),
        ("predator", "edges/prey", lambda a: a[:1]),
        ("predator", "edges/prey", lambda a: a + np.inf),
        ("esn", "sources", lambda a: a + 1000),
        ("esn", "starts", lambda a: a[::-1]),
        ("esn", "values", lambda a: a * np.nan),
        ("esn", "state", lambda a: a[:1]),
        ("esn", "state", lambda a: a + np.inf),
        ("esn", "input", lambda a: a[:, :3]),
        ("esn", "n_inputs", lambda a: a + 1),
    ],
)
def test_a_damaged_snapshot_is_refused(name, key, damage):
    reservoir = make_reservoir(name, rng=0, **{"n_agents": 9} if name == "predator" else {})
    reservoir.run(U[:2])
    snapshot = reservoir.snapshot()
    with pytest.raises(ValueError):
        reservoir.restore(snapshot | {key: damage(snapshot[key])})


def test_a_definition_prints_as_the_call_that_makes_it():
    joint = define([define("esn", n_units=3), "predator"]).for_task("narma")
    assert repr(joint) == (
        "define({'esn': define('esn', n_units=3), 'predator': define('predator')})"
        ".for_task('narma')"
    )
    assert repr(define(type("Shy", (BoidsModel,), {}), hold=2)) == "define(Shy, hold=2)"
