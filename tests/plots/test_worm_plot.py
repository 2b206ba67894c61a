import math

import pytest

from mesa_rc import Dimension, worm_search
from mesa_rc.plots.worm import plot_worm
from mesa_rc.search.space import CONNECTIVITY, SIZE

pytestmark = pytest.mark.filterwarnings("error")


def test_the_path_and_the_winner_are_drawn_where_they_are():
    result = worm_search(lambda size, connectivity: 1 / size, target=0.03, method="paper")
    lines = [line.get_xydata().tolist() for line in plot_worm(result).axes[0].lines]
    assert [list(point.values()) for point in result.path] in lines
    assert lines[-1] == [list(result.best.values())]


@pytest.mark.parametrize(
    ("error", "dimensions", "n", "n_axes"),
    [
        (1, [SIZE, CONNECTIVITY], 0, 3),
        (1, [SIZE, CONNECTIVITY], 1, 3),
        (math.nan, [SIZE, CONNECTIVITY], 3, 3),
        (0, [CONNECTIVITY, SIZE], 3, 3),
        (-1, [SIZE], 2, 2),
        (1, [SIZE, CONNECTIVITY, Dimension(r"$\nonsense$", 0, 1)], 3, 4),
    ],
)
def test_any_search_so_far_can_be_drawn(error, dimensions, n, n_axes):
    seen = []
    result = worm_search(
        lambda **point: error,
        target=0,
        dimensions=dimensions,
        rng=0,
        on_evaluation=seen.append,
        cancel=lambda: len(seen) == n,
    )
    figure = plot_worm(result)
    figure.draw_without_rendering()
    assert len(figure.axes) == n_axes and figure.axes[0].get_xlabel() == "size"
