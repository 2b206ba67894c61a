import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from mesa_rc.tasks import as_task

U = np.random.default_rng(0).uniform(-1, 1, 400)
FILE = """
import numpy as np

def task(rng):
    u = rng.uniform(-1, 1, 400)
    return u, {"late": np.roll(u, 3)}
"""


def echo(delay):
    return lambda rng: (u := rng.uniform(-1, 1, 400), np.roll(u, delay))


def only_trial(task, seed=0):
    (trial,) = task.trials(seed)
    return trial


@pytest.mark.parametrize(
    ("targets", "names"),
    [
        (U, ("target",)),
        (list(U), ("target",)),
        (np.c_[U, U], ("target1", "target2")),
        ({"a": U, "both": np.c_[U, U]}, ("a", "both")),
        (pd.DataFrame({"a": U, "b": U}), ("a", "b")),
    ],
)
def test_a_pair_holds_out_its_last_quarter(targets, names):
    task = as_task((np.c_[U, -U], targets))
    trial = only_trial(task)
    assert (task.subtasks, trial.test_start, trial.inputs.shape) == (names, 300, (400, 2))


def test_a_function_draws_a_signal_for_each_seed_and_survives_pickling():
    task = pickle.loads(pickle.dumps(as_task(echo(2))))
    assert not np.array_equal(only_trial(task, 0).inputs, only_trial(task, 1).inputs)
    np.testing.assert_array_equal(
        only_trial(task, 5).inputs, only_trial(as_task(echo(2)), 5).inputs
    )


def test_the_identity_follows_the_data_and_the_protocol():
    assert as_task(echo(2)) == as_task(echo(2))
    tasks = [as_task(echo(2)), as_task(echo(3)), as_task(echo(2), hold=3), as_task((U, U))]
    assert len({task.identity for task in tasks}) == 4


def test_a_task_keeps_its_own_copy():
    u, y = U.copy(), U.copy()
    task = as_task((u, y))
    u[:] = y[:] = 0
    np.testing.assert_array_equal(only_trial(task).inputs[:, 0], U)
    np.testing.assert_array_equal(only_trial(task).targets["target"], U)


@pytest.mark.slow
def test_a_python_file_reaches_another_process_unless_it_was_edited(tmp_path):
    (file := tmp_path / "mine.py").write_text(FILE)
    task = as_task(str(file))
    assert (task.name, task.subtasks, as_task(task.source)) == ("mine.py", ("late",), task)
    script = "import pickle, sys; print(pickle.load(sys.stdin.buffer).trials(4)[0].inputs.sum())"
    printed = subprocess.check_output([sys.executable, "-c", script], input=pickle.dumps(task))
    assert float(printed) == only_trial(task, 4).inputs.sum()
    file.write_text(FILE.replace("3", "4"))
    with pytest.raises(ValueError, match="has changed"):
        pickle.loads(pickle.dumps(task))


def test_a_failure_names_the_users_line(tmp_path):
    (file := tmp_path / "mine.py").write_text(FILE.replace("np.roll", "np.rol"))
    with pytest.raises(ValueError, match=r"mine\.py, line 6"):
        as_task(file)


@pytest.mark.parametrize(
    ("columns", "n_inputs", "target"), [("", 2, "target"), (":b", 2, "b"), (":B~a", 1, "b")]
)
def test_a_table_is_read_oldest_first(tmp_path, columns, n_inputs, target):
    dates = pd.date_range("2020-01-01", periods=400)
    table = pd.DataFrame({"date": dates, "a": U, "target": U / 2, "b": U**2})
    table[::-1].to_csv(tmp_path / "t.csv", index=False)
    task = as_task(f"{tmp_path / 't.csv'}{columns}")
    trial = only_trial(task)
    assert trial.inputs.shape == (400, n_inputs)
    np.testing.assert_allclose(trial.inputs[:, 0], U)
    np.testing.assert_allclose(trial.targets[target], table[target])
    assert f"Targets: {target}." in task.description


def test_first_rows_without_a_target_wash_out():
    assert only_trial(as_task((U, pd.Series(U).shift(70)))).washout == 70


def test_inputs_in_other_units_are_scaled_by_their_training_rows():
    pressure = np.r_[1000 + 20 * U[:300], np.full(100, 2000)]
    trial = only_trial(as_task((np.c_[U, pressure], U)))
    np.testing.assert_array_equal(trial.inputs[:, 0], U)
    assert trial.inputs[:300, 1].min() == pytest.approx(-1)
    assert trial.inputs[:300, 1].max() == pytest.approx(1)


def test_a_closed_loop_feeds_back_the_row_before():
    trial = only_trial(as_task((None, U), closed_loop=True))
    assert trial.n_feedback == 1
    np.testing.assert_array_equal(trial.inputs[1:, 0], U[:-1])


@pytest.mark.parametrize(
    ("task", "cause"),
    [
        ((U, U[1:]), "400 rows of inputs but 399"),
        ((U[:9], U[:9]), "at least 40 rows"),
        ((U, np.r_[U[1:], np.nan]), "NaN at row 399"),
        ((U, {}), "at least one target"),
        ((None, U), "closed_loop=True"),
        (lambda rng: U, "pair"),
        (lambda rng: (np.random.default_rng().random(400), U), "two signals for one seed"),
        (U, "not a ndarray"),
        (pd.DataFrame({"a": np.r_[U[1:], np.nan], "b": U}), "'a' is empty at step 400"),
        (pd.DataFrame({"a": U, "b": U}, pd.date_range("2020", periods=401).delete(9)), "missing"),
        ("missing.csv", "no file"),
        (pd.DataFrame({"a": U}), "another for the target"),
    ],
)
def test_a_faulty_task_is_refused(task, cause):
    with pytest.raises(ValueError, match=cause):
        as_task(task)


@pytest.mark.parametrize("option", [{"hold": 0}, {"washout": -5}, {"washout": 0.1}])
def test_an_option_out_of_range_is_refused(option):
    with pytest.raises(ValueError, match=f"{min(option)} must be a whole number"):
        as_task((U, U), **option)
