import io

import numpy as np
import pandas as pd
import pytest

from mesa_rc.plots.sweep import plot_sweep
from mesa_rc.search.sweep import Sweep


def table(**columns):
    return pd.DataFrame(columns).assign(reservoir="own $^$", task="suite")


def test_a_curve_is_the_mean_with_students_interval():
    figure = plot_sweep(table(x=[2, 2, 1, 1], score=[0.5, 0.7, 0.1, 0.1]), ["x"])
    (axes,) = figure.axes
    assert axes.lines[0].get_xydata() == pytest.approx(np.array([[1, 0.1], [2, 0.6]]))
    top = axes.collections[0].get_paths()[0].vertices[:, 1].max()
    assert top == pytest.approx(0.6 + 12.706 * 0.1, abs=1e-3)
    figure.savefig(io.BytesIO())


def test_a_partial_heat_map_has_the_whole_grid_with_gaps():
    grid = {"x": range(6), "y": range(5)}
    figure = plot_sweep(table(x=[4, 4], y=[1, 1], score=[0.2, 0.4]), grid)
    cells = figure.axes[0].images[0].get_array()
    assert (cells.shape, cells.count(), cells[1, 4]) == ((5, 6), 1, pytest.approx(0.3))


def test_a_function_in_the_grid_and_a_repeated_value_are_drawn_from_their_own_rows():
    def speeds(track):
        return track.vx

    frame = table(observe=["raw", "raw", "speeds", "speeds"], score=[0.5, 0.7, 0.1, 0.1])
    (axes,) = plot_sweep(frame, {"observe": ["raw", speeds, "raw"]}).axes
    assert axes.lines[0].get_ydata().tolist() == pytest.approx([0.6, 0.1])
    assert axes.collections[0].get_segments()[0][1, 1] == pytest.approx(0.6 + 1.2706, abs=1e-3)


@pytest.mark.parametrize("n", [0, 3])
def test_every_swept_parameter_is_shown_from_the_first_row_on(n):
    grid = {"n_agents": [2, 3, 4], "observe": ["raw", "kde"], "hold": [1, 2]}
    plan = Sweep("boids", grid, task="stm1", seeds=1, workers=1)
    rows = plan.rows()
    figure = plot_sweep(plan.frame(next(rows) for _ in range(n)), plan.grid)
    assert [axes.get_title() for axes in figure.axes] == ["hold = 1", "hold = 2"]
    drawn = [np.isfinite(line.get_ydata()).sum() for axes in figure.axes for line in axes.lines]
    assert sum(drawn) == n
    figure.savefig(io.BytesIO())


def test_a_sweep_of_one_point_says_why_it_has_no_curve():
    frame = pd.DataFrame({"reservoir": "esn", "task": "stm", "n_units": 5, "score": [0.1, 0.2]})
    figure = plot_sweep(frame, {"n_units": [5]})
    assert "give n_units several values" in figure.get_suptitle()
    assert [tick.get_text() for tick in figure.axes[0].get_xticklabels()] == ["5"]
