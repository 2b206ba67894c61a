from dataclasses import replace

import numpy as np
import pytest
from scipy.integrate import solve_ivp

from mesa_rc import tasks
from mesa_rc.tasks.suite import bits_trial, mackey_glass, narma


def test_the_suite_follows_the_protocol():
    trials = tasks.trials("suite", seed=0)
    assert sum(len(trial.targets) for trial in trials) == 27
    shapes = [(t.washout, t.n_train, len(t.inputs) - t.test_start, t.penalty) for t in trials]
    assert shapes == [(20, 1000, 500, 1e-4), (50, 1000, 500, 1e-4), *[(0, 1000, 200, 1e-4)] * 2]
    assert [trial.hold for trial in trials] == [16, 4, 2, 2]


def test_memory_and_parity_targets():
    trial = bits_trial(seed=1)
    u = trial.inputs[:, 0]
    for t in (20, 777):
        for k in range(1, 11):
            assert trial.targets[f"stm{k}"][t] == u[t - k]
            assert trial.targets[f"pc{k}"][t] == sum(u[t - k : t + 1]) % 2


def test_narma10_pairs_inputs_nine_rows_apart():
    u = np.zeros(30)
    quiet = narma(u, 10)
    u[[10, 19]] = 1
    difference = narma(u, 10) - quiet
    assert not difference[:19].any()
    assert difference[19] == pytest.approx(0.06)


def test_narma_by_hand():
    first = 0.6 * 0.2**3 + 0.1
    np.testing.assert_allclose(narma(np.array([1.0, 0.0]), 2), [first, 0.4 * first + 0.1])
    # At rest, y = 0.3 y + 0.05 n y² + 0.1.
    assert narma(np.zeros(500), 20)[-1] == pytest.approx(0.2)


def test_mackey_glass_against_a_known_value_and_scipy():
    series = mackey_glass(35, 17)
    assert series[10] == pytest.approx(0.65240, abs=1e-5)
    rest = 2 * 1.2 / (1 + 1.2**10)

    def slope(t, x):  # until t = 17 the solution is an exponential
        past = rest + (1.2 - rest) * np.exp(-0.1 * (t - 17))
        return 0.2 * past / (1 + past**10) - 0.1 * x

    solved = solve_ivp(slope, (17, 34), [series[17]], rtol=1e-9)
    assert series[34] == pytest.approx(solved.y[0, -1], abs=1e-4)


@pytest.mark.parametrize("signal", tasks.as_task("suite").signals)
@pytest.mark.parametrize("n", [1100, 2001])
def test_generators_give_the_rows_asked_for(signal, n):
    trial = signal.trial(0, n)
    assert {len(trial.inputs), *map(len, trial.targets.values())} == {n}


def test_task_names():
    assert [list(trial.targets) for trial in tasks.trials("NARMA10", 0)] == [["narma10"]]
    assert len(tasks.subtasks("pc")) == 10
    with pytest.raises(ValueError, match="did you mean 'narma'"):
        tasks.subtasks("narm")


def test_a_washout_longer_than_the_data_is_refused():
    with pytest.raises(ValueError, match="washout"):
        replace(bits_trial(0), washout=2000)
