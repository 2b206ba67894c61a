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
from mesa_rc.dashboard.page import State, read
from mesa_rc.dashboard.setting import LIVE_TASKS, Origin, Setting, on_task, swarms
from mesa_rc.dashboard.sidebar import parameter_fields
from mesa_rc.observation.registry import OBSERVATIONS
from mesa_rc.parameters import parameter
from mesa_rc.reservoirs.definition import define
from mesa_rc.reservoirs.registry import RESERVOIRS
from tests.dashboard.harness import ROOT, wait_until
from tests.dashboard.page import MINE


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


@pytest.mark.slow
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


@pytest.mark.slow
def test_the_notebook_view_trains_the_swarm_it_is_given():
    _, context = solara.render(LiveView("boids", task="PC1", rng=7, n_agents=9), handle_error=False)
    try:
        player = context.find(Player).widget
        run = wait_until(lambda: player.camera).run
    finally:
        context.close()
    assert (run.task, run.reservoir.seed, len(run.reservoir.model.agents)) == ("pc1", 7, 9)


@pytest.mark.parametrize("form", ["class", "file"])
@pytest.mark.slow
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
        define(name, n_agents=7, interact=False, heading_noise=1 / 3), "memory", 42, 5, "pc"
    )
    assert Setting.of(define("wave", hold=3)).restored(setting.query, swarms()) == (
        setting,
        [],
    )


def test_an_address_never_names_a_file(tmp_path):
    (file := tmp_path / "swarm.py").write_text("raise SystemExit('it was run')")
    query = {"swarm": str(file), "task": str(file), "set.observe": str(file), "set.n_agents": "3"}
    query["score_on"] = str(file)
    setting, refusals = Setting.of(define("boids")).restored(query, swarms())
    assert setting == Setting.of(define("boids", n_agents=3))
    assert ["swarm.py" in refusal for refusal in refusals] == [True] * 4
    assert on_task(setting.definition, str(file)) == setting.definition


def test_an_address_names_all_that_was_not_applied():
    query = {"sead": "42", "n_agents": "5", "view": "benchmarks", "target": "", "set.hold": "2"}
    _, setting, message = read("boids", query, State({}, None))
    assert setting == Setting.of(define("boids", hold=2))
    for part in ("mean 'seed'", "write set.n_agents", "view 'benchmarks'", "Target must be"):
        assert part in message
    assert read("boids", {"view": "benchmark"}, State({}, None)).message == ""


def test_a_swarm_with_a_built_in_name_stands_beside_that_one(tmp_path):
    (file := tmp_path / "own.py").write_text(MINE.replace("class Mine", "class wave"))
    known, setting, message = read(str(file), {}, State({}, None))
    assert known["wave"] == define("wave") != known["your wave"] == setting.definition
    assert '"your wave"' in message
    assert Setting.of(define("boids")).restored(setting.query, known) == (setting, [])


def test_a_result_says_how_the_sidebar_differs():
    made = Origin(define("boids", n_agents=5, hold=2), 0)
    assert made.difference(Origin(define("boids", hold=2, n_agents=5, interact=True), 0)) == ""
    assert made.difference(Origin(define("boids", n_agents=6), 1)) == (
        "The sidebar differs from this result: "
        "n_agents=6 (was 5), hold=by task (was 2), seed 1 (was 0)."
    )


def test_a_winner_brings_its_task_to_every_view():
    start = Setting.of(define("boids")).edited("score_on", "pc", {})
    setting, _ = start.adopted(define("wave", n_agents=7).for_task("stm3"), swarms())
    assert (setting.task, setting.origin.definition.task) == ("stm3", "stm3")


def test_every_choice_is_explained():
    assert words.SWARMS.keys() >= swarms().keys()
    assert words.OBSERVATIONS.keys() == OBSERVATIONS.keys()
    assert not [name for name in tasks.TASKS if words.aim(name) == words.aim("mine")]
    assert "3 steps ago" in words.aim("stm3") and "stm3" in LIVE_TASKS
    assert "20 states" in words.aim("switch")


def test_only_the_chosen_observation_has_controls():
    names = {field.label for field in parameter_fields(define("wave", observe="spatial"))}
    assert names & {"n_agents", "n_kernels", "n_slopes", "n_channels"} == {"n_agents", "n_kernels"}


@pytest.mark.slow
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


@pytest.mark.parametrize(("name", "column"), [("wave", "speed"), ("starlings", "measured_speed")])
def test_a_phase_diagram_sets_the_chosen_measure_beside_the_score(name, column):
    grid = {"n_agents": [5, 9], "hold": [1, 2]}
    frame = pd.DataFrame({"n_agents": [5, 9], "hold": 1, "score": [0.1, 0.2], column: [3.0, 4.0]})
    scores, measures = sweep.plot(define(name), grid, frame, "speed").axes[:2]
    assert scores.images[0].get_array().tolist() == [[0.1, 0.2], [None, None]]
    assert measures.images[0].get_array().tolist() == [[3, 4], [None, None]]
