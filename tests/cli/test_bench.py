import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread
from scipy import stats

import mesa_rc
from mesa_rc import benchmark


@pytest.mark.slow
def test_json_holds_the_score_of_the_seeds_asked_for(cli):
    result = cli("bench", "boids", "--set", "n_agents=6", "--seeds", 2, "--seed", 5, "--json").json
    expected = benchmark("boids", n_agents=6, seeds=[5, 6])
    assert result["score"] == pytest.approx(expected["score"].mean())
    assert result["spread"] == pytest.approx(expected.groupby("seed")["score"].mean().std())
    assert len(result["subtasks"]) == 27
    assert result["baselines"]["input only"]["score"] < result["score"]


@pytest.mark.slow
def test_a_definition_names_its_task_and_the_option_overrides_it(cli):
    def subtasks(*options):
        arguments = "models/ants.toml", "--set", "n_agents=2", "--seeds", 1, "--json"
        return list(cli("bench", *arguments, *options).json["subtasks"])

    assert subtasks() == [f"stm{k}" for k in range(1, 11)]
    assert subtasks("--task", "narma10") == ["narma10"]


@pytest.mark.parametrize("task", ["suite", "mg17"])
@pytest.mark.slow
def test_table_and_plot(cli, tmp_path, task):
    result = cli("bench", "esn", "--task", task, "--seeds", 1, "--plot", tmp_path / "plot.png")
    assert f"{benchmark('esn', task, seeds=1)['score'].mean():.3f}" in result.out
    assert "tuned ESN 80" in result.out
    assert imread(tmp_path / "plot.png").std() > 0.05


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["birds"], "unknown reservoir 'birds'"),
        (["missing.toml"], "missing.toml"),
        (["--set", "n_agents"], "KEY=VALUE"),
        (["--set", "n_agents=[red]"], "'[red]'"),
        (["--task", "narma3"], "narma3"),
        (["--seeds", "0"], "--seeds"),
        (["--plot", "nowhere/plot.png"], "no folder"),
        (["--plot", "plot.doc"], "png"),
        (["--blind", "boids"], "--controls"),
        (["--fast"], "--fast"),
    ],
)
def test_a_mistake_gets_one_line(cli, arguments, cause):
    result = cli("bench", *arguments)
    assert result.status != 0
    assert (result.out, result.err.count("\n")) == ("", 1)
    assert cause in result.err


@pytest.mark.slow
def test_help_and_bench_load_no_library_that_they_do_not_need():
    script = """
import atexit, sys, mesa_rc.cli
print({'numpy', 'numba', 'mesa'} & set(sys.modules))
unused = {'sklearn', 'matplotlib', 'optuna', 'solara', 'scipy.stats', 'dask', 'mesa_rc.search'}
atexit.register(lambda: print(unused & set(sys.modules)))
mesa_rc.cli.main("bench boids --task narma2 --seeds 1 --set n_agents=2".split())
"""
    lines = subprocess.check_output([sys.executable, "-c", script], text=True).splitlines()
    assert (lines[0], lines[-1]) == ("set()", "set()")


@pytest.mark.slow
def test_controls_on_a_table_say_what_was_read_and_what_follows(cli, tmp_path):
    u = np.random.default_rng(0).uniform(-1, 1, 300)
    pd.DataFrame({"y": np.roll(u, 2), "u": u}).to_csv(tmp_path / "Data.csv", index=False)
    arguments = "bench", "esn", "--set", "n_units=3", "--task", tmp_path / "Data.csv", "--controls"
    result = cli(*arguments, "--plot", tmp_path / "plot.png")
    assert "Inputs: u. Targets: y." in result.err
    assert "is behind a delay line (1.000)" in " ".join(result.out.split())
    assert cli(*arguments, "--json").json["controls"]["delay line"]["score"] == pytest.approx(1)


@pytest.mark.slow
def test_a_memory_has_one_unit_and_one_interval_in_the_tables_and_the_verdict(cli, tmp_path):
    (tmp_path / "rival.toml").write_text('reservoir = "esn"')
    arguments = "bench", "esn", "--set", "n_units=8", "--task", "memory", "--seeds", 3
    capacities = benchmark("esn", "memory", seeds=3, n_units=8)["capacity"]
    _, high = stats.ttest_1samp(capacities, 0).confidence_interval()
    expected = f"{capacities.mean():.1f} ± {high - capacities.mean():.1f}"
    assert expected in cli(*arguments).out
    table, *_, verdict = cli(
        *arguments, "--controls", "--rival", tmp_path / "rival.toml"
    ).out.split("\n\n")[1:]
    assert expected in table and f"memory capacity of {expected}" in " ".join(verdict.split())


@pytest.mark.slow
def test_the_memory_capacity_is_shown(cli):
    arguments = "bench", "wave", "--task", "memory", "--seeds", 1
    assert cli(*arguments, "--json").json["capacities"] == {"memory": pytest.approx(24)}
    assert re.search(r"memory capacity +24\.0", cli(*arguments).out)


@pytest.mark.slow
def test_json_holds_the_version_the_options_and_every_parameter_as_it_was_on_the_task(cli):
    record = cli(
        "bench", "boids", "--set=n_agents=3", "--task=stm1+narma2", "--seeds=1", "--json"
    ).json
    assert (record["version"], record["command"]) == (mesa_rc.__version__, "bench")
    assert record["options"].items() >= {"seed": 0, "seeds": 1, "controls": False}.items()
    assert record["parameters_by_subtask"] == {"hold": {"stm1": 16, "narma2": 4}}
    for subtask, score in record["subtasks"].items():
        own = {name: by[subtask] for name, by in record["parameters_by_subtask"].items()}
        values = record["parameters"] | own
        assert values.keys() == mesa_rc.define("boids").declared.keys()
        assert mesa_rc.benchmark("boids", subtask, seeds=1, **values)["score"].item() == score
