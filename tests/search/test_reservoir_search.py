import pickle

import numpy as np
import pytest

import mesa_rc
from mesa_rc import Dimension, ReservoirSearch, benchmark, define


def starts(reservoir, **options):
    return {d.name: d.start for d in ReservoirSearch(reservoir, target=1, **options).dimensions}


def test_what_is_searched():
    assert starts("esn") == {"n_units": 10, "connectivity": 5}
    assert starts(define("esn", n_units=50, connectivity=10)) == {"n_units": 50}
    assert starts(define("boids", n_agents=30, hold=4), vary=["hold"]) == {"hold": 4}
    assert list(starts("esn+boids")) == ["esn.n_units", "boids.n_agents", "esn.connectivity"]


@pytest.mark.parametrize(
    ("reservoir", "vary", "start"),
    [
        ("esn", [Dimension("connectivity", 50, 100)], {"n_units": 50, "connectivity": 50}),
        ("esn", [Dimension("n_units", 1, 3)], {"n_units": 3, "connectivity": 3}),
        (define("esn", n_units=2), [], {"n_units": 2, "connectivity": 2}),
    ],
)
def test_a_narrow_range_still_has_an_allowed_start(reservoir, vary, start):
    assert starts(reservoir, vary=vary) == start


@pytest.mark.slow
def test_the_score_is_a_mean_over_seeds_and_the_winner_meets_fresh_ones():
    search = ReservoirSearch("boids", "stm1", target=0.01, metric="score", seeds=[5, 7])
    result = search.run(budget=1)
    own, fresh = (
        benchmark("boids", "stm1", seeds=seeds, n_agents=10)["score"].mean()
        for seeds in ([5, 7], [8, 9, 10, 11])
    )
    assert result.error == pytest.approx(1 - own)
    assert result.winner.confirmed_error == pytest.approx(1 - fresh)
    assert pickle.loads(pickle.dumps(result)).best == {"n_agents": 10}


def test_parts_side_by_side_cost_their_sum_and_keep_their_own_forbidden_region():
    space = ReservoirSearch("esn+boids", target=1).run(cancel=lambda: True).space
    point = {"esn.n_units": 10, "boids.n_agents": 3, "esn.connectivity": 8}
    assert space.cost(point) == (13, 8)
    assert not space.forbids(point) and space.forbids(point | {"esn.connectivity": 11})


def test_only_the_confirmation_meets_the_test_rows_of_fixed_data():
    u = np.random.default_rng(0).random(400)
    spoilt = np.r_[u[:300], 1 - u[300:]]
    a, b = (ReservoirSearch("esn", (u, y), target=0.1, seeds=1) for y in (u, spoilt))
    point = {"n_units": 10, "connectivity": 5}
    assert a.error(point, a.seeds) == b.error(point, b.seeds) < 0.1
    assert a.confirm(point) < 0.1 < 1 < b.confirm(point)


@pytest.mark.parametrize(
    ("errors", "expected"), [([1, 2, 6], 2), ([1, 2, 60], 21), ([1, 7, 70], 7)]
)
def test_a_median_cannot_hide_seeds_that_fail(errors, expected, monkeypatch):
    search = ReservoirSearch("esn", "narma2", target=5)
    scores = mesa_rc.benchmark("esn", "narma2", seeds=3, n_units=2).assign(nrmse=errors)
    monkeypatch.setattr("mesa_rc.search.worm.reservoir.benchmark", lambda *_, **__: scores)
    assert search.error({"n_units": 2}, search.seeds) == expected
