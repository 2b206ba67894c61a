import copy
import os
import shutil
import subprocess

import numpy as np
import pytest
from PIL import Image

import mesa_rc
from mesa_rc.evaluation.metrics import Prediction
from mesa_rc.plots import animation
from mesa_rc.plots.animation import animate, scenes
from mesa_rc.plots.frame import Frames
from mesa_rc.reservoirs.registry import RESERVOIRS, is_swarm, reservoir_class

pytestmark = pytest.mark.slow

SMALL = {"seconds": 0.2, "pixels": 322}
U = np.random.default_rng(0).random(80)


class Vane(mesa_rc.SwarmAgent):
    def step(self):
        self.heading = 0.5 * self.heading + self.input + self.random.uniform(0, 0.1)


class Vanes(mesa_rc.SwarmModel):
    Agent, n_agents, hold, compiled = Vane, 3, 2, False


class Gusts(Vanes):
    def step(self):
        self.agents[0].heading = 2.0
        super().step()


@pytest.fixture
def filmed(monkeypatch):
    """What the charts were given, and each frame's scene."""
    seen = {"scenes": []}

    class Spy(Frames):
        def __init__(self, size, inputs, shown, title, caption):
            seen.update(inputs=inputs, shown=shown, caption=caption)
            super().__init__(size, inputs, shown, title, caption)

        def draw(self, scene, time):
            seen["scenes"].append(copy.deepcopy(scene))
            return super().draw(scene, time)

    monkeypatch.setattr(animation, "Frames", Spy)
    return seen


@pytest.mark.parametrize("name", [n for n in RESERVOIRS if is_swarm(reservoir_class(n))])
def test_every_swarm_moves_in_its_film(name, tmp_path):
    animate(name, U, tmp_path / "a.gif", rows=4, n_agents=6, **SMALL)
    with Image.open(tmp_path / "a.gif") as gif:
        assert (gif.n_frames, gif.size, gif.info["duration"]) == (4, (322, 180), 50)
        first = np.array(gif.convert("RGB"))
        gif.seek(3)
        assert (first != np.array(gif.convert("RGB")))[:, :160].any()
    assert first[0, 0].tolist() == [255, 255, 255]


@pytest.mark.parametrize("Model", [Vanes, Gusts])
def test_the_film_is_the_benchmarks_run_on_held_out_rows(Model, filmed, tmp_path):
    task = U, np.roll(U, 1)
    score = animate(Model, task, tmp_path / "a.gif", rows=6, rng=3, title="$x^$", **SMALL)
    assert score == pytest.approx(mesa_rc.benchmark(Model, task, seeds=[3], workers=1)["score"][0])
    assert filmed["inputs"][:, 0].tolist() == U[60:66].tolist()
    assert filmed["shown"].target.tolist() == U[59:65].tolist()
    model = Model(inputs=U[:66], rng=3)
    model.run_model()
    assert filmed["scenes"][-1].layers[-1]["x"] == pytest.approx(model.agents.get("x"))


def test_a_closed_loop_is_driven_by_its_own_outputs(filmed, tmp_path):
    task = mesa_rc.as_task((None, np.sin(np.arange(80) / 3)), closed_loop=True)
    animate(Vanes, task, tmp_path / "a.gif", rows=5, **SMALL)
    assert filmed["inputs"][1:, 0].tolist() == filmed["shown"].output[:-1].tolist()


def test_one_output_of_a_target_can_be_chosen(filmed, tmp_path):
    task = U, {"same": U, "past": np.column_stack([np.roll(U, 1), np.roll(U, 9)])}
    assert animate(Vanes, task, tmp_path / "a.gif", target="past:2", rows=2, **SMALL) < 0.3
    assert filmed["shown"].target.tolist() == U[51:53].tolist()


def test_a_calm_swarm_is_magnified(tmp_path):
    class Buoy(mesa_rc.SwarmAgent):
        def step(self):
            self.vx, self.vy = 1e-4 * (self.input - 0.5), 0.0

    class Buoys(Vanes):
        Agent = Buoy

    (scene,) = scenes(mesa_rc.make_reservoir(Buoys, rng=0), U[:, None], [2.5])
    assert "lines" in [layer["kind"] for layer in scene.layers]
    animate(Buoys, U, tmp_path / "a.gif", **SMALL)


@pytest.mark.parametrize("suffix", ["gif", "mp4"])
def test_a_film_that_is_cancelled_leaves_the_old_one(suffix, tmp_path):
    if suffix == "mp4" and not shutil.which("ffmpeg"):
        pytest.skip("needs ffmpeg")

    def cancel(done, total):
        if done == 2:
            raise KeyboardInterrupt

    (path := tmp_path / f"a.{suffix}").write_text("old")
    with pytest.raises(KeyboardInterrupt):
        animate(Vanes, U, path, progress=cancel, **SMALL)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


@pytest.mark.skipif(not shutil.which("ffmpeg"), reason="needs ffmpeg")
def test_an_mp4_holds_every_frame(tmp_path):
    animate(Vanes, U, path := tmp_path / "a b.mp4", **SMALL)
    decode = ["ffmpeg", "-i", path, "-f", "rawvideo", "-pix_fmt", "gray", "-"]
    assert len(subprocess.run(decode, capture_output=True, check=True).stdout) == 6 * 322 * 180


@pytest.mark.skipif(os.name == "nt", reason="the stand-in is a shell script")
def test_a_failure_of_ffmpeg_is_reported(tmp_path, monkeypatch):
    (program := tmp_path / "ffmpeg").write_text("#!/bin/sh\necho no libx264 >&2\nexit 1\n")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(ValueError, match="no libx264"):
        animate(Vanes, U, tmp_path / "a.mp4", **SMALL)
    assert list(tmp_path.iterdir()) == [program]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("boids --out a.mp4", "needs the program ffmpeg"),
        ("boids --out a.py", "unknown extension"),
        ("boids --out absent/a.gif", "no folder"),
        ("boids --seconds 100", "can last 30 seconds"),
        ("boids --seconds nan", "above 0"),
        ("boids --pixels 9999", "320 to 1920"),
        ("boids --rows 501", "the 500 held out"),
        ("boids --target stm11", "unknown target"),
        ("boids --target stm1:2", "from 1 to 1"),
        ("boids --set n_agents=20001", "up to 20,000 agents"),
        ("esn", "one swarm"),
    ],
)
def test_the_command_refuses_before_it_writes(arguments, message, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(tmp_path))
    result = cli("animate", *arguments.split())
    assert (result.status, list(tmp_path.iterdir())) == (1, [])
    assert message in result.err


def test_rows_are_ticked_at_whole_numbers():
    rows = np.arange(9.0)
    frames = Frames((320, 180), rows[:, None], Prediction(rows, rows), "", "")
    assert not any((chart.get_xticks() % 1).any() for chart in frames.figure.axes[1:])
