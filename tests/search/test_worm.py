import math
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.worm_surfaces import table_1
from mesa_rc import Dimension, PaperRule, SearchError, worm_search
from mesa_rc.search.space import SIZE

both_methods = pytest.mark.parametrize("method", ["adaptive", "paper"])


def slope(size, connectivity):
    """Meets 1e-6 from size 80 at full connectivity: size + connectivity / 4 >= 100."""
    return 10 ** (-6 * (size + connectivity / 4 + 0.1) / 100)


def points(result):
    return [tuple(e.point.values()) for e in result.evaluations]


class Spy:
    def __init__(self, objective):
        self.objective, self.calls = objective, []

    def __call__(self, **point):
        self.calls.append(tuple(point.values()))
        return self.objective(**point)


def test_the_printed_worm_on_table_1():
    result = worm_search(table_1(), target=1e-6, method="paper")
    assert result.best == {"size": 81, "connectivity": 81}
    assert (result.n_evaluations, len(result.path) - 1) == (32, 18)


def test_the_first_fan_is_that_of_equations_4_to_6():
    # 4 sin and 10 cos of 81°, 63°, 45°, 27° and 9°
    shifts = [(4, 2), (4, 5), (3, 7), (2, 9), (1, 10)]
    result = worm_search(slope, target=0, method="paper", start=(50, 5), budget=5)
    assert points(result) == [(50 + a, 5 + b) for a, b in shifts]


def test_the_printed_worm_follows_its_rule_and_turns_when_all_is_forbidden():
    rule = PaperRule(steps=(10, 20), n_points=1, heading=0, turn=90, turn_threshold=-1)
    result = worm_search(slope, target=0, method="paper", rule=rule, budget=1)
    assert points(result) == [(20, 5)]  # (10, 25) is forbidden, so it turns to 90°


def test_the_printed_worm_stops_when_it_goes_in_circles():
    result = worm_search(
        lambda size, connectivity: 1 + (size - 30) ** 2 + (connectivity - 20) ** 2,
        target=0,
        method="paper",
    )
    assert (result.found, result.status) == (False, "stuck")


@pytest.mark.parametrize("seed", range(4))
def test_the_adaptive_worm_on_table_1(seed):
    result = worm_search(table_1(), target=1e-6, rng=seed)
    assert result.found and result.n_evaluations <= 13 and result.best["size"] <= 81
    assert result.path[0] == {"size": 10, "connectivity": 5} and result.path[-1] == result.best


@pytest.mark.parametrize("start", [(10, 5), (900, 50)])
def test_it_ends_at_the_smallest_size_from_either_side(start):
    assert 80 <= worm_search(slope, target=1e-6, rng=0, start=start).best["size"] <= 82


def test_it_sheds_connectivity_that_does_not_help():
    best = worm_search(lambda size, connectivity: 1 / size, target=1 / 60, rng=0).best
    assert 60 <= best["size"] <= 62 and best["connectivity"] <= 5


def test_it_crosses_a_plateau_that_slopes_the_wrong_way():
    result = worm_search(lambda size, **_: 1 + size / 1e4 if size < 300 else 0, target=0.1, rng=0)
    assert 300 <= result.best["size"] <= 330
    assert min(e.error for e in result.evaluations[:6]) == 0


@pytest.mark.parametrize(
    ("objective", "target"),
    [(lambda size: -size, -200), (lambda size: max(0, 200 - size), 0)],
    ids=["negative", "zero"],
)
def test_errors_need_not_be_positive(objective, target):
    assert 200 <= worm_search(objective, target=target, dimensions=[SIZE], rng=0).best["size"] < 210


@pytest.mark.slow
def test_real_and_logarithmic_dimensions():
    def objective(size, radius, scaling):
        return (1 + 4 * (radius - 1.1) ** 2 + math.log10(scaling / 0.05) ** 2) / size

    extra = Dimension("radius", 0.1, 1.5), Dimension("scaling", 0.001, 10, log=True)
    best = worm_search(objective, target=0.01, dimensions=[SIZE, *extra], rng=0).best
    assert 100 <= best["size"] <= 110


def test_a_cost_and_a_forbidden_region_of_the_users():
    # Under x y >= 100, x + 4 y is least at (20, 5); with x <= 10, at (10, 10).
    options = {
        "dimensions": [Dimension("x", 1, 50, start=2), Dimension("y", 1, 50, start=2)],
        "cost": lambda x, y: x + 4 * y,
        "target": 0.01,
        "rng": 0,
    }
    free = worm_search(lambda x, y: 1 / (x * y), **options).best
    assert 40 <= free["x"] + 4 * free["y"] < 42
    fenced = worm_search(lambda x, y: 1 / (x * y), forbidden=lambda x, y: x > 10, **options)
    assert max(x for x, _ in points(fenced)) <= 10
    assert 50 <= fenced.best["x"] + 4 * fenced.best["y"] < 52.5


@both_methods
@pytest.mark.slow
def test_several_worms_start_apart_and_share_their_evaluations(method):
    spy = Spy(slope)
    result = worm_search(spy, target=1e-6, method=method, n_worms=3, rng=0)
    assert len({tuple(path[0].values()) for path in result.paths}) == 3
    assert len(spy.calls) == len(set(spy.calls)) and result.found and result.best in result.path


@settings(max_examples=12)
@given(
    values=st.lists(st.floats(), min_size=1, max_size=7),
    target=st.sampled_from([-1.0, 0.0, 1e-6, 1.0]),
    method=st.sampled_from(["adaptive", "paper"]),
    budget=st.integers(1, 12),
)
@pytest.mark.filterwarnings("error")
def test_any_surface_keeps_the_promises(values, target, method, budget):
    spy = Spy(lambda size, connectivity: values[(size + 3 * connectivity) % len(values)])
    result = worm_search(spy, target=target, method=method, budget=budget, rng=0)
    assert len(set(spy.calls)) == len(spy.calls) == result.n_evaluations <= budget
    assert all(1 <= c <= min(s, 100) and s <= 1000 for s, c in spy.calls)
    assert all(type(value) is int for call in spy.calls for value in call)
    assert result.found == any(e.error <= target for e in result.evaluations)
    assert result.found == (result.error <= target)


@both_methods
def test_an_unreachable_target_gives_the_closest_point(method):
    result = worm_search(slope, target=-1, method=method, budget=8, rng=0)
    assert (result.found, result.status, result.n_evaluations) == (False, "budget", 8)
    assert result.error == min(e.error for e in result.evaluations)
    assert "not met" in str(result)


def test_a_small_space_is_exhausted():
    few = [Dimension("size", 1, 4, integer=True)]
    result = worm_search(lambda size: size, target=0, dimensions=few, rng=0)
    assert (result.status, sorted(points(result))) == ("stuck", [(1,), (2,), (3,), (4,)])


@both_methods
@pytest.mark.parametrize("call", [1, 2, 4])
def test_nan_is_the_worst_point(method, call):
    spy = Spy(lambda **point: math.nan if len(spy.calls) == call else slope(**point))
    result = worm_search(spy, target=1e-6, method=method, rng=0)
    assert result.found and result.error <= 1e-6
    assert result.best["size"] <= (84 if method == "adaptive" else 100)


@both_methods
def test_an_objective_that_raises_loses_nothing_and_the_search_resumes(method):
    spy = Spy(lambda **point: 1 / 0 if len(spy.calls) == 4 else slope(**point))
    options = {"target": 1e-6, "method": method, "rng": 0}
    with pytest.raises(SearchError, match=r"size=\d+, connectivity=\d+: ZeroDivision") as failure:
        worm_search(spy, **options)
    kept = pickle.loads(pickle.dumps(failure.value)).result
    assert points(kept) == spy.calls[:3]
    second = Spy(slope)
    resumed = worm_search(second, known=kept.evaluations, **options)
    assert points(resumed) == points(worm_search(slope, **options)) == spy.calls[:3] + second.calls


@both_methods
@pytest.mark.slow
def test_a_winner_that_fails_its_confirmation_is_replaced(method):
    def strict(size, connectivity):
        return slope(size, connectivity) * (1 if size >= 90 else 1e9)

    confirm = Spy(strict)
    result = worm_search(slope, target=1e-6, method=method, confirm=confirm, rng=0)
    assert result.found and 90 <= result.best["size"] <= 110
    assert result.winner.confirmed_error == strict(**result.best)
    assert 1 < len(confirm.calls) == len(set(confirm.calls))


def test_nothing_is_found_if_nothing_is_confirmed():
    result = worm_search(slope, target=1e-6, confirm=lambda **_: math.nan, budget=8, rng=0)
    assert not result.found and min(e.error for e in result.evaluations) <= 1e-6


def test_a_search_can_be_watched_and_cancelled():
    seen = []
    result = worm_search(
        slope, target=1e-6, rng=0, on_evaluation=seen.append, cancel=lambda: len(seen) == 3
    )
    assert [so_far.n_evaluations for so_far in seen] == [1, 2, 3]
    assert (result.status, len(result.to_frame())) == ("cancelled", 3)


def test_the_seed_fixes_the_search():
    first, again, other = (
        points(worm_search(slope, target=1e-6, rng=rng, budget=5)) for rng in (1, np.int64(1), 2)
    )
    assert first == again != other


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"start": (10, 50)}, "connectivity=50, is in the forbidden region"),
        ({"start": {"size": 5000}}, "size must be a whole number from 1 to 1000"),
        ({"start": {"sise": 5}}, "did you mean 'size'"),
        ({"start": (5,)}, "a value for each"),
        ({"method": "snail"}, "adaptive, paper"),
        ({"method": "paper", "dimensions": [SIZE]}, "two dimensions"),
        ({"rule": PaperRule()}, "method='paper'"),
        ({"target": math.nan}, "target"),
        ({"budget": 0}, "budget"),
        ({"n_worms": 1.5}, "n_worms"),
        ({"dimensions": []}, "1 to 50 dimensions"),
        ({"dimensions": [SIZE, SIZE]}, "twice"),
        ({"cost": lambda **_: math.nan}, "cost must be finite"),
    ],
)
def test_bad_options_are_refused_before_any_evaluation(options, message):
    spy = Spy(slope)
    with pytest.raises(ValueError, match=message):
        worm_search(spy, **{"target": 1e-6} | options)
    assert not spy.calls


@pytest.mark.parametrize(
    ("bounds", "kind", "message"),
    [
        ((2, 1), {}, "range"),
        ((0, 1), {"log": True}, "above 0"),
        ((0.5, 3), {"integer": True}, "whole"),
    ],
)
def test_bad_dimensions(bounds, kind, message):
    with pytest.raises(ValueError, match=message):
        Dimension("x", *bounds, **kind)
