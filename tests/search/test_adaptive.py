import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mesa_rc import worm_search
from mesa_rc.search.space import CONNECTIVITY, SIZE, Space
from mesa_rc.search.worm.adaptive import AdaptiveWorm, Fan
from mesa_rc.search.worm.evaluator import Evaluator
from mesa_rc.search.worm.surrogate import GaussianProcess

SPACE = Space([SIZE, CONNECTIVITY])


def crawl(objective, target, moves):
    evaluator = Evaluator(objective, SPACE, target, method="adaptive", budget=100)
    evaluator.paths = [[SPACE.start({})]]
    worm = AdaptiveWorm(evaluator, evaluator.paths[0], 0.01, np.random.default_rng(0))
    for _ in range(moves):
        worm.move()
    return worm


def test_the_step_shrinks_near_the_target():
    far, near = (crawl(lambda size, **_: 1 / size, target, 2) for target in (1e-4, 0.025))
    assert near.step < far.step / 2


def test_a_rough_surface_widens_the_fan_and_adds_points():
    noise = np.random.default_rng(0)
    smooth = crawl(lambda size, **_: 1 / size, 1e-3, 5)
    rough = crawl(lambda **_: noise.uniform(1, 2), 1e-3, 5)
    assert rough.sight > smooth.sight and rough.n_points > smooth.n_points


@pytest.mark.parametrize("n_dimensions", [2, 5])
def test_a_fan_keeps_within_its_step_and_sight(n_dimensions):
    head, heading = np.full(n_dimensions, 0.5), np.eye(n_dimensions)[0]
    fan = Fan(head, heading, 0.2, math.radians(72))
    offsets = fan.confine(np.random.default_rng(0).random((200, n_dimensions))) - head
    lengths = np.linalg.norm(offsets, axis=1)
    assert lengths.max() == pytest.approx(0.2)
    assert np.degrees(np.arccos(offsets[:, 0] / lengths)).max() == pytest.approx(36)


def test_the_surrogate_learns_a_plane():
    rng = np.random.default_rng(0)
    units, fresh = rng.uniform(0.3, 0.7, (2, 15, 2))
    surrogate = GaussianProcess(SPACE, rng)
    for _ in range(3):
        surrogate.fit(units, units @ [-2, 1] + 0.5, [False] * 15, np.full(2, 0.5))
    assert surrogate.predict(fresh)[0].mean(0) == pytest.approx(fresh @ [-2, 1] + 0.5, abs=0.05)
    assert surrogate.chance_of_target(np.array([[0.65, 0.4], [0.35, 0.6]])) == pytest.approx(
        [1, 0], abs=0.02
    )


EXTREMES = [math.nan, math.inf, -math.inf, 0.0, 5e-324, 1.0, -1.0, 1.7e308, -1.7e308]


@pytest.mark.slow
@pytest.mark.filterwarnings("error::RuntimeWarning")
@given(
    st.lists(st.sampled_from(EXTREMES), min_size=1, max_size=6),
    st.sampled_from([1e-6, 0.0, -1e308, 1e308]),
)
def test_no_error_however_extreme_derails_the_worm(errors, target):
    values = itertools.cycle(errors)
    result = worm_search(lambda **_: next(values), target=target, budget=6, rng=0)
    assert result.found == any(error <= target for error in errors[: result.n_evaluations])
    assert result.found or result.n_evaluations == 6
