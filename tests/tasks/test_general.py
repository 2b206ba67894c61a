import numpy as np
import pytest
from scipy.integrate import solve_ivp

from mesa_rc import tasks
from mesa_rc.tasks import general

ROW = 700


def test_memory_and_products_share_one_run():
    (trial,) = tasks.trials("memory+products", 0)
    u = trial.inputs[:, 0]
    assert (trial.washout, trial.n_train, len(u) - trial.test_start) == (600, 3000, 1000)
    assert trial.targets["memory"][ROW].tolist() == [u[ROW - k] for k in range(1, 101)]
    products = [u[ROW - i] * u[ROW - j] for i in range(5) for j in range(i, 5)]
    assert trial.targets["products"][ROW].tolist() == products


@pytest.mark.parametrize("name", general.CODINGS)
def test_parity_counts_the_ones_in_a_delayed_window(name):
    (trial,) = tasks.trials(name, 0)
    ones = trial.inputs[:, 0] == trial.inputs.max()
    for t in range(ROW, ROW + 20):
        windows = [ones[t - d - w + 1 : t - d + 1] for d in (0, 1, 2, 4, 8) for w in (2, 3, 4)]
        assert trial.targets[name][t].tolist() == [window.sum() % 2 for window in windows]


def test_the_standard_narma10_obeys_its_equation_and_never_diverges():
    for seed in range(60):
        (trial,) = tasks.trials("narma10_standard", seed)
        u, y, t = trial.inputs[:, 0], trial.targets["narma10_standard"], ROW
        wanted = 0.3 * y[t - 1] + 0.05 * y[t - 1] * y[t - 10 : t].sum() + 1.5 * u[t - 9] * u[t]
        assert y[t] == pytest.approx(wanted + 0.1)
        assert 0.49 < u.max() < 0.5
        assert y.max() < 1.5


def test_rossler_matches_scipy():
    def slope(_, p):
        return [-p[1] - p[2], p[0] + 0.2 * p[1], 0.2 + p[2] * (p[0] - 5.7)]

    start, times = np.array([5.0, 1, 0]), 0.25 * np.arange(80)
    expected = solve_ivp(slope, (0, 20), start, t_eval=times, rtol=1e-9, atol=1e-9).y.T
    np.testing.assert_allclose(general.rossler_path(80, start), expected, atol=0.01)


def test_general_joins_every_family_with_finite_targets():
    task = tasks.as_task("general")
    families = {"memory", "products", "narma10_standard", "parity", "dynamics"}
    assert set(task.families.values()) == families
    for trial in task.trials(3):
        assert np.abs(trial.inputs).max() < 1.5
        assert all(len(y) == 4600 and y.std() > 0.05 for y in trial.targets.values())
