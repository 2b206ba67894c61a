import shutil
from pathlib import Path

import pytest
from matplotlib.figure import Figure

from mesa_rc.search.worm.reservoir import ReservoirSearch

SMALL = ["worm", "esn", "--task", "narma10", "--set", "leak_rate=1", "--seeds", 1]
SMALL += ["--set", "spectral_radius=0.9", "--vary", "n_units=1:100", "--target", 0.6]


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def calls(monkeypatch):
    """Puts a formula for the reservoir. A call whose number is in `failures` raises."""

    class Calls(list):
        failures = None

    made = Calls()
    made.failures = {}

    def error(self, task, point, seeds):
        if failure := made.failures.pop(len(made), None):
            raise failure
        made.append((*point.values(), *seeds))
        return 12 / point["n_units"]

    monkeypatch.setattr(ReservoirSearch, "_error_on", error)
    monkeypatch.setattr("mesa_rc.cli.commands.worm._check_stored", lambda *_: None)
    monkeypatch.setattr("mesa_rc.plots.worm.plot_worm", lambda *_, **__: Figure((1, 1)))
    return made


@pytest.mark.slow
def test_bench_reproduces_the_winner_on_the_fresh_seeds(cli):
    result = cli(*SMALL, "--seeds", 2, "--json").json  # four fresh ones have a median of their own
    assert result["found"] and max(result["nrmse"], result["confirmed"]) <= 0.6
    assert result["fresh_seeds"] == [2, 3, 4, 5]
    bench = cli("bench", result["definition"], "--seed", 2, "--seeds", 4, "--json").json
    assert bench["parameters"]["n_units"] == result["best"]["n_units"]
    assert bench["nrmse"] == pytest.approx(result["confirmed"])
    assert Path(result["plot"]).read_bytes().startswith(b"\x89PNG")


@pytest.mark.slow
def test_no_arguments_give_the_papers_example_and_a_miss_is_said(cli):
    result = cli("worm", "--budget", 1, "--seeds", 1)
    assert "Target NOT met: mse at most 1e-06 on switch" in result.out
    assert "spectral_radius=0.9, n_units=10, connectivity=5" in result.out
    assert "1  n_units=10, connectivity=5: mse" in result.err


@pytest.mark.parametrize(
    ("failure", "message"),
    [(KeyboardInterrupt(), "the same command resumes"), (MemoryError("full"), "MemoryError: full")],
)
def test_it_resumes_without_repeating_an_evaluation(cli, calls, failure, message):
    whole = cli(*SMALL, "--budget", 5, "--out", "whole", "--json").json
    expected = calls.copy()
    calls.clear()
    calls.failures[3] = failure
    broken = cli(*SMALL)
    assert broken.status != 0 and message in broken.err and len(calls) == 3
    assert cli(*SMALL, "--budget", 2).status == 0  # a shorter replay drops nothing
    assert cli(*SMALL, "--budget", 5, "--json").json["evaluations"] == whole["evaluations"]
    assert sorted(set(calls)) == sorted(calls) and set(expected) <= set(calls)


@pytest.mark.parametrize(
    ("change", "named"),
    [
        (["--seed", 1], "seeds"),
        (["--set", "input_scaling=2"], "input_scaling"),
        (["--task", "narma5"], "task"),
        (["--metric", "mse"], "metric"),
    ],
)
def test_searches_are_never_mixed(cli, calls, change, named):
    cli(*SMALL, "--budget", 1, "--out", "mine")
    before = {path: path.read_bytes() for path in Path("mine").iterdir()}
    refused = cli(*SMALL, *change, "--out", "mine")
    assert refused.status == 1 and "other settings" in refused.err and named in refused.err
    assert before == {path: path.read_bytes() for path in Path("mine").iterdir()}


def test_by_default_each_search_has_its_own_folder(cli, calls):
    for seed in (0, 1, 0):
        cli(*SMALL, "--budget", 1, "--seed", seed)
    assert len(list(Path("results").iterdir())) == len(calls) == 2


@pytest.mark.parametrize("name", ["best.toml", "path.png", "evaluations.json"])
@pytest.mark.parametrize("searched_before", [False, True])
def test_a_file_that_is_edited_or_not_the_searchs_is_left_alone(cli, calls, name, searched_before):
    if searched_before:
        assert cli(*SMALL, "--budget", 1, "--out", ".").status == 0
    Path(name).write_text("mine")
    calls.clear()
    assert f"{name} was edited, or is not from" in cli(*SMALL, "--out", ".").err
    assert Path(name).read_text() == "mine" and not calls


def test_a_second_worm_cannot_share_the_folder(cli, calls, monkeypatch):
    second = []

    def error(self, point, seeds):
        second.append(cli(*SMALL, "--seed", 5, "--out", "shared"))
        return 1.0

    monkeypatch.setattr(ReservoirSearch, "error", error)
    assert cli(*SMALL, "--budget", 1, "--out", "shared").status == 0
    assert [(result.status, "in use" in result.err) for result in second] == [(1, True)]


@pytest.mark.slow
def test_a_size_too_small_for_the_task_is_forbidden(cli):
    search = "--task lorenz --metric score --target 0.3 --seeds 1 --vary n_agents=2:3 --budget 2"
    result = cli("worm", "wave", *search.split())
    assert result.status == 0 and ": forbidden: " in result.err


@pytest.mark.slow
def test_a_users_own_model(cli):
    shutil.copy(Path(__file__).parents[2] / "models/springs.py", ".")
    search = ["--task", "stm1", "--target", 2, "--vary", "n_segments=1:3", "--seeds", 1]
    result = cli("worm", "springs.py", *search, "--budget", 1, "--workers", 1, "--json").json
    assert result["best"] == {"n_segments": 3}
    assert "../../springs.py:Arm" in Path(result["definition"]).read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["boids"], "give a target for the nrmse on suite"),
        (["--vary", "radius"], "unknown parameter 'radius'"),
        (["--vary", "leak_rate=0.1-1"], "KEY=LOW:HIGH"),
        (["--vary", "leak_rate=0.1:2"], "leak_rate must be a number from"),
        (["--vary", "input_weights"], "numbers only"),
        (["--vary", "n_units=1:9", "--vary", "n_units=20:30"], "varied twice"),
        (["--metric", "score", "--target", 20], "from 0 to 1"),
        (["--target", -1], "above 0"),
        (["--method", "snail"], "adaptive, paper"),
        (["--method", "paper", "--vary", "leak_rate"], "two dimensions"),
        (["none", "--target", 1], "has no size"),
    ],
)
def test_a_mistake_is_one_line_and_leaves_nothing(cli, arguments, message):
    result = cli("worm", *arguments)
    assert result.status == 1 and message in result.err and result.err.count("\n") == 1
    assert not list(Path().iterdir())
