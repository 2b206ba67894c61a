import os
import subprocess
import sys

import ipyvuetify
import pandas as pd
import pytest
import solara

from mesa_rc import BoidsModel, tasks
from mesa_rc.dashboard import LiveView, sweep, words
from mesa_rc.dashboard.live.view import Player
from mesa_rc.dashboard.scoring import on_task
from mesa_rc.dashboard.setting import LIVE_TASKS, Setting, swarms
from mesa_rc.dashboard.sidebar import parameter_fields
from mesa_rc.observation.registry import OBSERVATIONS
from mesa_rc.parameters import parameter
from mesa_rc.reservoirs.definition import define
from mesa_rc.reservoirs.registry import RESERVOIRS
from tests.dashboard.harness import ROOT, wait_until


class Rooks(BoidsModel):
    name = "rooks"

    class Parameters(BoidsModel.Parameters):
        boldness: float = parameter(0.2, "How bold.", 0, 100, (0, 0.5))


def test_a_registered_swarm_gets_its_controls(monkeypatch):
    monkeypatch.setitem(RESERVOIRS, "rooks", f"{__name__}:Rooks")
    assert [*swarms()][-1] == "rooks"
    (boldness,) = (f for f in parameter_fields(define("rooks")) if f.label == "boldness")
    assert (boldness.label, boldness.value) == ("boldness", 0.2)
    assert boldness.slider == {"min": 0, "max": 0.5, "step": 0.001}


def test_an_emptied_field_goes_back_to_its_default():
    setting = Setting.of(define("boids", n_agents=5, hold=3)).edited("set.hold", "", {})
    assert setting.definition.settings == {"n_agents": 5}


def test_another_swarm_keeps_the_seed_and_the_task_if_it_suits():
    setting = Setting.of(define("boids")).edited("seed", "42", {}).edited("task", "pc2", {})
    assert setting.edited("swarm", "ants", swarms()) == Setting(define("ants"), "pc2", 42)
    assert setting.edited("swarm", "predator", swarms()) == Setting(
        define("predator"), "lorenz", 42
    )


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"swarm": "esn"}, "unknown swarm 'esn'"),
        ({"task": "suite"}, "unknown subtask 'suite'"),
        ({"rng": -1}, "seed"),
        ({"n_agent": 3}, "did you mean 'n_agents'"),
    ],
)
def test_the_notebook_view_refuses_at_once(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        LiveView(**arguments)


def test_the_notebook_view_trains_the_swarm_it_is_given():
    _, context = solara.render(LiveView("boids", task="PC1", rng=7, n_agents=9), handle_error=False)
    try:
        player = context.find(Player).widget
        run = wait_until(lambda: player.camera).run
    finally:
        context.close()
    assert (run.task, run.reservoir.seed, len(run.reservoir.model.agents)) == ("pc1", 7, 9)


@pytest.mark.parametrize("form", ["class", "file"])
def test_the_notebook_view_takes_your_own_swarm(form):
    swarm = Rooks if form == "class" else ROOT / "models" / "vicsek.py"
    _, context = solara.render(LiveView(swarm, n_agents=9), handle_error=False)
    try:
        run = wait_until(lambda: context.find(Player).widget.camera).run
        reloads = len(context.find(ipyvuetify.Btn, children=["Reload vicsek.py"]))
    finally:
        context.close()
    assert (run.reservoir.name, reloads) == (("rooks", 0) if form == "class" else ("Vicsek", 1))


@pytest.mark.parametrize("name", swarms())
def test_a_setting_comes_back_from_its_address(name):
    setting = Setting(
        define(name, n_agents=7, interact=False, heading_noise=1 / 3), "memory", 42, 5
    )
    assert Setting.of(define("wave", hold=3)).restored(setting.query, swarms()) == (
        setting,
        "",
    )


def test_an_address_never_names_a_file(tmp_path):
    (file := tmp_path / "swarm.py").write_text("raise SystemExit('it was run')")
    query = {"swarm": str(file), "task": str(file), "set.observe": str(file), "set.n_agents": "3"}
    setting, message = Setting.of(define("boids")).restored(query, swarms())
    assert setting == Setting.of(define("boids", n_agents=3))
    assert message.count("swarm.py") == 3
    assert on_task(setting.definition, str(file)) == setting.definition


def test_every_choice_is_explained():
    assert words.SWARMS.keys() >= swarms().keys()
    assert words.OBSERVATIONS.keys() == OBSERVATIONS.keys()
    assert not [name for name in tasks.TASKS if words.aim(name) == words.aim("mine")]
    assert "3 steps ago" in words.aim("stm3") and "stm3" in LIVE_TASKS


def test_only_the_chosen_observation_has_controls():
    names = {field.label for field in parameter_fields(define("wave", observe="spatial"))}
    assert names & {"n_agents", "n_kernels", "n_slopes", "n_channels"} == {"n_agents", "n_kernels"}


def test_importing_the_dashboard_turns_telemetry_off():
    flag = "print(telemetry.mixpanel_enable)"
    code = f"from solara.server.settings import telemetry; {flag}; import mesa_rc.dashboard; {flag}"
    env = {name: value for name, value in os.environ.items() if not name.startswith("SOLARA")}
    output = subprocess.check_output([sys.executable, "-c", code], env=env, text=True)
    assert output.split() == ["True", "False"]


def test_a_sweep_of_nearly_perfect_scores_has_a_plain_axis():
    frame = pd.DataFrame({"input_gain": [0.5, 1.0], "score": [1 - 1e-9, 1.0]})
    figure = sweep.plot(define("wave"), {"input_gain": [0.5, 1.0]}, frame)
    figure.draw_without_rendering()
    axis = figure.axes[0].yaxis
    assert {"0.98", "1.00"} <= {label.get_text() for label in axis.get_ticklabels()}
    assert axis.get_offset_text().get_text() == ""
