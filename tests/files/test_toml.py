import importlib
import sys
from pathlib import Path

import pytest
from numpy.random import default_rng

from mesa_rc import define, read_definition, write_definition


@pytest.mark.parametrize("path", sorted(Path("models").glob("*.toml")), ids=str)
def test_shipped_definitions_survive_a_round_trip(path, tmp_path):
    definition = read_definition(path)
    write_definition(definition, tmp_path / "copy.toml")
    assert read_definition(tmp_path / "copy.toml") == definition


def test_a_file_as_people_save_it(tmp_path):
    path = tmp_path / "mine.toml"
    path.write_bytes(
        b'\xef\xbb\xbf\r\nReservoir = "Boids"\r\n\r\n[Parameters]\r\nN-Agents = "7"\r\n'
    )
    assert read_definition(path) == define("boids", n_agents=7)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "not named"),
        ("reservoir = boids", "not a TOML file.*line 1"),
        ('reservoir = "boids"\nn_agents = 3', r"under \[parameters\]"),
        ('reservoir = "boids"\n[parameters]\nhold = 0', "hold must be"),
        ('reservoir = "boids"\ntask = "x"', "unknown task"),
        ('reservoir = "boids"\nformat = 2', "upgrade"),
        ("reservoir = 3", "a reservoir is a name"),
    ],
)
def test_mistakes_are_named(tmp_path, text, message):
    (tmp_path / "mine.toml").write_text(text)
    with pytest.raises(ValueError, match=f"mine.toml.*{message}"):
        read_definition(tmp_path / "mine.toml")


OWN = """
import numpy as np

import mesa_rc


class Drifter(mesa_rc.SwarmAgent):
    def step(self):
        self.vx = self.input


class Drift(mesa_rc.SwarmModel):
    Agent = Drifter


DELAY = 2


def draw(rng):
    u = rng.random(100)
    return u, np.roll(u, DELAY)


arrays = draw(np.random.default_rng(0))
patient = mesa_rc.as_task(draw, washout=30)
"""


@pytest.fixture
def own(tmp_path, monkeypatch):
    (tmp_path / "own_drift.py").write_text(OWN)
    monkeypatch.syspath_prepend(tmp_path)
    yield importlib.import_module("own_drift")
    del sys.modules["own_drift"]


@pytest.mark.parametrize("name", ["draw", "arrays", "patient"])
def test_a_task_that_is_imported_from_the_swarms_file_is_written(own, name, tmp_path):
    definition = define(own.Drift, n_agents=3).for_task(getattr(own, name))
    write_definition(definition, tmp_path / "best.toml")
    assert f'task = "own_drift.py:{name}"' in (tmp_path / "best.toml").read_text()
    assert read_definition(tmp_path / "best.toml").task.identity == definition.task.identity


def test_a_task_that_its_file_would_not_give_again_is_refused(own, tmp_path):
    own.DELAY = 5
    for task, message in (own.draw, "now gives another"), (own.draw(default_rng(1)), "until it is"):
        with pytest.raises(ValueError, match=message):
            write_definition(define(own.Drift).for_task(task), tmp_path / "best.toml")
