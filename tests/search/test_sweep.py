import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from sklearn.linear_model import Ridge

import mesa_rc
from mesa_rc.evaluation.benchmark import benchmark
from mesa_rc.files.definitions import find_definition
from mesa_rc.parameters import Parameters, parameter
from mesa_rc.reservoirs.base import Reservoir
from mesa_rc.search.sweep import Sweep, sweep
from mesa_rc.source import import_file

GRID = {"n_units": [3, 6], "leak_rate": [0.5, 1]}
SMALL = {"task": "narma", "seeds": 2}


def delay_line(calls=None):
    """A local class, which is pickled whole. It fails with 3 taps."""

    class DelayLine(Reservoir):
        name = "delay line"

        class Parameters(Parameters):
            taps: int = parameter(1, "Number of delays.", 1, 10)

        def advance(self, inputs):
            taps = self.parameters.taps
            if calls is not None:
                calls.append((taps, self.seed))
            if taps == 3:
                raise ZeroDivisionError("three")
            return np.hstack([np.roll(inputs, k + 1, axis=0) for k in range(taps)])

    return DelayLine


def stop_at(n):
    def progress(done, total):
        if done == n:
            raise KeyboardInterrupt

    return progress


def test_rows_are_the_benchmark_at_each_point_and_seed():
    frame = sweep("esn", GRID, seeds=[7, 3], spectral_radius=0.8)
    assert frame[["n_units", "leak_rate", "seed"]].to_numpy().tolist() == [
        [n, leak, seed] for n in (3, 6) for leak in (0.5, 1) for seed in (7, 3)
    ]
    row = frame.iloc[5]
    expected = benchmark("esn", seeds=[3], n_units=6, leak_rate=0.5, spectral_radius=0.8)
    assert row.score == pytest.approx(expected.score.mean())
    assert row.pc == pytest.approx(expected.query("family == 'pc'").score.mean())
    assert row[expected.subtask].tolist() == expected.score.tolist()
    assert (row.spectral_radius, row.version) == (0.8, mesa_rc.__version__)
    assert frame.error.isna().all()


def test_workers_and_folders_do_not_change_the_rows(tmp_path):
    serial = sweep("esn", GRID, workers=1, **SMALL)
    assert_frame_equal(sweep("esn", GRID, workers=2, folder=tmp_path, **SMALL), serial)
    assert_frame_equal(pd.read_parquet(tmp_path), serial)
    plan = Sweep("esn", GRID, **SMALL)
    assert_frame_equal(plan.frame(plan.rows()), serial)


def test_parts_side_by_side_are_swept_by_their_dotted_names():
    frame = sweep("esn+esn", {"esn2.n_units": np.array([2, 4])}, task="stm3", seeds=1)
    expected = benchmark("esn+esn", "stm3", seeds=1, **{"esn2.n_units": 4})
    assert frame["esn2.n_units"].tolist() == [2, 4]
    assert frame.score[1] == expected.score[0]


def test_a_failing_point_is_recorded_and_the_rest_go_on():
    frame = sweep(delay_line(), {"taps": [2, 3, 5]}, task="stm", seeds=1)
    assert frame.error.fillna("").tolist() == ["", "ZeroDivisionError: three", ""]
    assert frame.score.tolist() == pytest.approx([0.2, np.nan, 0.5], abs=0.01, nan_ok=True)


@pytest.mark.slow
def test_a_users_mesa_model_is_swept_in_processes_and_its_edits_are_noticed(tmp_path):
    path = Path(shutil.copy(Path(__file__).parents[2] / "models/springs.py", tmp_path))
    options = {"task": "stm1", "seeds": 1, "hold": 1}
    arguments = {"grid": {"damping": [0.2, 0.4]}, "folder": tmp_path, "workers": 2, **options}
    frame = sweep(find_definition(str(path)), **arguments)
    assert (
        frame.score[1]
        == benchmark(find_definition(str(path)), damping=0.4, workers=1, **options).score[0]
    )
    path.write_text(path.read_text() + "\nEDITED = True\n")
    with pytest.raises(ValueError, match="model's code"):
        sweep(find_definition(str(path)), **arguments)


def test_an_edit_to_a_helper_gives_new_scores_and_the_old_folder_is_refused(tmp_path):
    (tmp_path / "lag_of_echo.py").write_text("LAG = 1")
    (path := tmp_path / "echo.py").write_text(
        "import numpy as np, mesa_rc, lag_of_echo\n"
        "class Echo(mesa_rc.Reservoir):\n"
        "    name = 'echo'\n"
        "    class Parameters(mesa_rc.Reservoir.Parameters):\n"
        "        gain: float = 1.0\n"
        "    def advance(self, inputs): return np.roll(inputs, lag_of_echo.LAG, axis=0)\n"
    )

    def edit(done, total):
        if done:
            (tmp_path / "lag_of_echo.py").write_text("LAG = 3")

    def run(folder, progress=None):
        options = {
            "progress": progress,
            "task": "stm1",
            "seeds": 1,
            "workers": 1,
            "folder": tmp_path / folder,
        }
        return sweep(import_file(path).Echo, {"gain": [1, 2]}, **options).score[0]

    assert run("first") == run("first") == pytest.approx(1)
    (tmp_path / "lag_of_echo.py").write_text("LAG = 2")
    with pytest.raises(ValueError, match="model's code"):
        run("first")
    assert run("second") < 0.1
    with pytest.raises(ValueError, match=r"lag_of_echo\.py was edited during"):
        run("third", edit)
    assert len(pd.read_parquet(tmp_path / "third")) == 1


@pytest.mark.slow
def test_a_users_task_observation_and_readout_are_scored_and_never_mixed(tmp_path):
    def task(lag):
        return lambda rng: ((u := rng.uniform(-1, 1, 200)), {"a": np.roll(u, lag), "b": u**2})

    def observation(power):
        def speeds(track):
            return track.vx**power

        return speeds

    def run(lag=1, power=1, alpha=1.0):
        options = {"seeds": 1, "readout": Ridge(alpha), "folder": tmp_path, "n_agents": 3}
        return sweep("wave", {"observe": ["raw", observation(power)]}, task=task(lag), **options)

    frame = run()
    expected = benchmark(
        "wave", task(1), seeds=1, readout=Ridge(1.0), n_agents=3, observe=observation(1)
    )
    assert frame.observe.tolist() == ["raw", "speeds"]
    assert frame.loc[1, ["a", "b", "mse"]].tolist() == [*expected.score, expected.mse.mean()]
    assert_frame_equal(run(), frame)
    for change, named in ({"lag": 2}, "task"), ({"power": 2}, "grid"), ({"alpha": 2.0}, "readout"):
        with pytest.raises(ValueError, match=f"other settings: .*{named}"):
            run(**change)


@pytest.mark.slow
def test_resuming_runs_only_what_is_missing_or_failed(tmp_path):
    calls = []
    arguments = delay_line(calls), {"taps": [1, 3, 2]}
    options = {"task": "stm", "seeds": 2, "workers": 1}
    with pytest.raises(KeyboardInterrupt):
        sweep(*arguments, folder=tmp_path, progress=stop_at(3), **options)
    assert pd.read_parquet(tmp_path).taps.tolist() == [1, 1, 3]
    calls.clear()
    resumed = sweep(*arguments, folder=tmp_path, **options)
    assert calls == [(1, 1), (3, 0), (3, 1), (2, 0), (2, 1)]  # the first checks a stored run
    assert_frame_equal(resumed, sweep(*arguments, **options))


@pytest.mark.slow
def test_a_killed_sweep_resumes_with_no_row_lost_or_doubled(tmp_path):
    script = f"""
import os, mesa_rc
def die(done, total):
    if done == 5:
        os.kill(os.getpid(), 9)
mesa_rc.sweep("esn", {GRID}, folder={str(tmp_path)!r}, progress=die, **{SMALL})
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == -signal.SIGKILL
    counts = []
    frame = sweep("esn", GRID, folder=tmp_path, progress=lambda n, _: counts.append(n), **SMALL)
    assert counts == [5, 6, 7, 8]
    assert_frame_equal(frame, sweep("esn", GRID, **SMALL))


def test_closing_the_rows_cancels_the_rest(recwarn):
    calls = []
    rows = Sweep(delay_line(calls), {"taps": [1]}, task="stm", seeds=150, workers=1).rows()
    assert next(rows)["seed"] == 0
    rows.close()
    assert calls == [(1, 0)]
    assert not recwarn


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"seeds": 3}, "seeds"),
        ({"task": "stm"}, "task"),
        ({"grid": {"n_units": [3, 7]}}, "grid"),
        ({"spectral_radius": 0.5}, "spectral_radius"),
    ],
)
def test_a_folder_refuses_other_settings(tmp_path, change, named):
    arguments = {"grid": {"n_units": [3]}, "folder": tmp_path, **SMALL}
    first = sweep("esn", **arguments)
    with pytest.raises(ValueError, match=f"other settings: .*{named}"):
        sweep("esn", **arguments | change)
    assert_frame_equal(pd.read_parquet(tmp_path), first)


def test_a_folder_refuses_a_model_whose_code_was_edited(tmp_path):
    def model(power):
        source = "class Own(Reservoir):\n name = 'own'\n Parameters = P\n"
        names = {"Reservoir": Reservoir, "P": delay_line().Parameters, "__name__": "cell"}
        exec(source + f" def advance(self, inputs): return inputs ** {power}", names)
        return names["Own"]

    arguments = {"grid": {"taps": [1]}, "folder": tmp_path, **SMALL}
    assert_frame_equal(sweep(model(2), **arguments), sweep(model(2), **arguments))
    with pytest.raises(ValueError, match="model's code"):
        sweep(model(3), **arguments)


def test_a_folder_is_not_shared_or_overwritten(tmp_path):
    def again(done, total):
        sweep("esn", GRID, folder=tmp_path / "busy", **SMALL)

    with pytest.raises(ValueError, match="in use"):
        sweep("esn", GRID, folder=tmp_path / "busy", progress=again, **SMALL)
    (tmp_path / "results.parquet").write_text("mine")
    with pytest.raises(ValueError, match="not from this run"):
        sweep("esn", GRID, folder=tmp_path, **SMALL)
    (tmp_path / "_journal.sqlite").touch()
    with pytest.raises(ValueError, match="not from this run"):
        sweep("esn", GRID, folder=tmp_path, **SMALL)
    assert (tmp_path / "results.parquet").read_text() == "mine"


@pytest.mark.parametrize(
    ("grid", "message"),
    [
        ({}, "grid is empty"),
        ({"n_units": []}, "n_units has no values"),
        ({"n_unit": [3]}, "did you mean 'n_units'"),
        ({"leak_rate": [0.5, 2]}, "leak_rate must be a number from 1e-06 to 1, not 2"),
        ({"n_units": [2.5]}, "whole number"),
        ({"n_units": range(1, 10**12)}, "limit is 100,000"),
        ({"n_units": range(1, 5000), "input_scaling": range(5000)}, "limit is 10,000,000"),
    ],
)
def test_a_bad_grid_is_refused_before_any_work(tmp_path, grid, message):
    with pytest.raises(ValueError, match=message):
        sweep("esn", grid, folder=tmp_path / "new")
    assert not list(tmp_path.iterdir())


def test_values_are_typed_and_not_repeated():
    plan = Sweep("esn", {"n_units": ["3", 3.0, np.int8(4)], "leak_rate": 1}, seeds=[5, 5])
    assert (plan.grid, len(plan)) == ({"n_units": [3, 4], "leak_rate": [1.0]}, 2)


@pytest.mark.slow
def test_a_cluster_that_loses_a_worker_gives_the_serial_rows(tmp_path):
    distributed = pytest.importorskip("distributed")
    cluster = distributed.LocalCluster(
        n_workers=1,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0", "dashboard": False},
        local_directory=str(tmp_path),
    )
    with cluster:
        victim, options = cluster.workers[0].pid, {"task": "narma", "seeds": 4}

        def kill(done, total):
            if done == 2:  # some runs are not yet queued, so only a new worker can finish
                os.kill(victim, signal.SIGKILL)

        address = cluster.scheduler_address
        frame = sweep("esn", GRID, scheduler=address, folder=tmp_path, progress=kill, **options)
        assert cluster.workers[0].pid != victim
    assert_frame_equal(frame, sweep("esn", GRID, workers=1, **options))
