import numpy as np
import pytest
from scipy.integrate import solve_ivp

from mesa_rc.tasks import lorenz


def test_the_path_follows_scipys_solver():
    def slope(t, point):
        x, y, z = point
        return 10 * (y - x), x * (28 - z) - y, x * y - 8 * z / 3

    start, times = np.array([1.0, 2, 20]), 0.02 * np.arange(100)
    exact = solve_ivp(slope, (0, 2), start, t_eval=times, rtol=1e-11, atol=1e-11).y.T
    np.testing.assert_allclose(lorenz.lorenz(100, start), exact, atol=2e-3)


def test_both_columns_have_a_deviation_of_two():
    assert lorenz.positions(200_000, 0).std(axis=0) == pytest.approx(2, abs=0.005)


def test_the_target_is_x_25_rows_ahead():
    trial = lorenz.trial(0)
    assert (trial.inputs.shape, trial.washout, trial.test_start) == ((8500, 2), 500, 6500)
    np.testing.assert_array_equal(trial.targets["lorenz"][:-25], trial.inputs[25:, 0])
    assert len(trial.targets["lorenz"]) == 8500
    assert not np.allclose(lorenz.trial(1).inputs, trial.inputs)
