import os
import subprocess
import sys

import pytest
import solara

from mesa_rc import BoidsModel
from mesa_rc.dashboard import LiveView, Page
from mesa_rc.dashboard.live.view import Player
from mesa_rc.dashboard.setting import Setting, parameter_fields, swarms
from mesa_rc.parameters import parameter
from mesa_rc.reservoirs.definition import define
from mesa_rc.reservoirs.registry import RESERVOIRS
from tests.dashboard.harness import wait_until


class Starlings(BoidsModel):
    name = "starlings"

    class Parameters(BoidsModel.Parameters):
        boldness: float = parameter(0.2, "How bold.", 0, 100, (0, 0.5))


def test_a_registered_swarm_gets_its_controls(monkeypatch):
    monkeypatch.setitem(RESERVOIRS, "starlings", f"{__name__}:Starlings")
    assert swarms()[-1] == "starlings"
    (boldness,) = (f for f in parameter_fields(define("starlings")) if f.name == "boldness")
    assert (boldness.name, boldness.value) == ("boldness", 0.2)
    assert boldness.slider == {"min": 0, "max": 0.5, "step": 0.001}


def test_an_emptied_field_goes_back_to_its_default():
    setting = Setting.of(define("boids", n_agents=5, hold=3)).edited("hold", "")
    assert setting.definition.settings == {"n_agents": 5}


def test_another_swarm_keeps_the_seed_and_the_task_if_it_suits():
    setting = Setting.of(define("boids")).edited("seed", "42").edited("task", "pc2")
    assert setting.edited("swarm", "ants") == Setting(define("ants"), "pc2", 42)
    assert setting.edited("swarm", "predator") == Setting(define("predator"), "lorenz", 42)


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


def test_the_whole_page_renders():
    _, context = solara.render(Page(), handle_error=False)
    try:
        assert wait_until(lambda: context.find(Player).widget.camera).run.task == "stm3"
    finally:
        context.close()


def test_only_the_chosen_observation_has_controls():
    names = {field.name for field in parameter_fields(define("wave", observe="spatial"))}
    assert names & {"n_agents", "n_kernels", "n_slopes", "n_channels"} == {"n_agents", "n_kernels"}


def test_importing_the_dashboard_turns_telemetry_off():
    flag = "print(telemetry.mixpanel_enable)"
    code = f"from solara.server.settings import telemetry; {flag}; import mesa_rc.dashboard; {flag}"
    env = {name: value for name, value in os.environ.items() if not name.startswith("SOLARA")}
    output = subprocess.check_output([sys.executable, "-c", code], env=env, text=True)
    assert output.split() == ["True", "False"]
