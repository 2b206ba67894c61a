"""What every reservoir promises."""

import random

import numpy as np
import pytest

from mesa_rc import define, make_reservoir, side_by_side
from mesa_rc.tasks.suite import narma_trial

U = np.random.default_rng(0).random(40)
NOISY = {"heading_noise": 0.02, "n_agents": 10}
SETTINGS = dict.fromkeys(["boids", "ants", "combined", "wave", "predator", "shoal"], NOISY)
SETTINGS |= {"starlings": NOISY, "esn": {"connectivity": 10}, "esn+boids": {}}


@pytest.fixture(params=SETTINGS)
def make(request):
    return lambda rng=0: make_reservoir(request.param, rng=rng, **SETTINGS[request.param])


@pytest.mark.slow
def test_chunks_give_the_whole_and_reset_replays_it(make):
    reservoir = make(None)
    whole = reservoir.run(U)
    reservoir.reset()
    chunks = [reservoir.run(chunk) for chunk in np.split(U, [1, 1, 18])]
    np.testing.assert_array_equal(np.vstack(chunks), whole)


def test_a_long_signal_is_chunked_without_a_trace():
    u = np.random.default_rng(0).random(2500)
    first, second = (make_reservoir("boids", hold=1, rng=0, **NOISY) for _ in range(2))
    parts = [second.run(part) for part in np.split(u, 5)]
    np.testing.assert_array_equal(first.run(u), np.vstack(parts))


def test_seeds(make):
    python_state, numpy_state = random.getstate(), np.random.get_state()[1].copy()  # noqa: NPY002
    features = make(7).run(U)
    np.testing.assert_array_equal(make(np.int64(7)).run(U), features)
    np.testing.assert_array_equal(make("7").run(U), features)
    assert not np.array_equal(make(8).run(U), features)
    first, second = (make(np.random.default_rng(1)).run(U) for _ in range(2))
    np.testing.assert_array_equal(first, second)
    assert random.getstate() == python_state
    assert (np.random.get_state()[1] == numpy_state).all()  # noqa: NPY002


def test_the_future_does_not_leak(make):
    plain, changed = make().run(U), make().run(np.r_[U[:20], 1 - U[20:]])
    np.testing.assert_array_equal(plain[:20], changed[:20])
    assert not np.array_equal(plain[20:], changed[20:])


def test_bad_input_is_named_and_changes_nothing(make):
    reservoir, twin = make(), make()
    reservoir.run(U), twin.run(U)
    for bad, message in [
        ([0.1, np.nan], "NaN at row 1"),
        ([0.1, 0.2, -np.inf], "infinite at row 2"),
        ([1e200], "too large"),
        (np.zeros((2, 2, 2)), "shape"),
        (0.5, "shape"),
        (np.zeros((3, 2)), "2 columns"),
        (["a"], "real numbers"),
        ([1j], "real numbers"),
    ]:
        with pytest.raises(ValueError, match=message):
            reservoir.run(bad)
    np.testing.assert_array_equal(reservoir.run(U), twin.run(U))


def test_extreme_inputs_give_finite_features(make):
    assert np.isfinite(make().run([1e100, -1e100, 0, 1e-300, 40])).all()


@pytest.mark.parametrize("name", ["boids", "ants", "combined", "esn"])
@pytest.mark.slow
def test_every_input_column_is_heard(name):
    u = np.random.default_rng(0).random((10, 2))
    runs = [make_reservoir(name, rng=0).run(u * scale) for scale in ([1, 1], [0, 1], [1, 0])]
    assert len({run.tobytes() for run in runs}) == 3


@pytest.mark.parametrize("name", ["boids", "ants"])
def test_more_columns_than_listeners_are_refused(name):
    with pytest.raises(ValueError, match="5 columns and each needs"):
        make_reservoir(name, n_agents=4).run(np.zeros((3, 5)))


@pytest.mark.parametrize("name", ["combined", "wave", "predator", "esn"])
def test_a_snapshot_carries_the_run_to_another_seed(name):
    source, target = (make_reservoir(name, rng=seed, **SETTINGS[name]) for seed in (0, 1))
    source.run(U)
    if name != "esn":
        source.model.agents[1].remove()
    target.restore(source.snapshot())
    np.testing.assert_array_equal(target.run(U), source.run(U))


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("bods", {}, "did you mean 'boids'.*ants, combined"),
        ("boids", {"n_agent": 3}, "did you mean 'n_agents'.*hold"),
        ("boids", {"separation_radius": -1}, "separation_radius must be a number from 0"),
        ("boids", {"n_agents": 2.5}, "n_agents must be a whole number from 1"),
        ("boids", {"n_agents": 10**9}, "n_agents must be a whole number from 1 to 1,000,000"),
        ("boids", {"max_speed": np.nan}, "max_speed"),
        ("boids", {"observe": "pdf"}, "observe must be one of kde, raw"),
        ("boids", {"rng": -1}, "seed"),
        ("ants", {"n_agents": 10**6, "width": 1e5}, "GB of memory"),
        ("esn", {"leak_rate": 2}, "leak_rate must be a number from .* to 1"),
        ("esn+ants", {"n_agents": 2}, "ants.n_agents"),
    ],
)
def test_bad_parameters_are_named(name, settings, message):
    with pytest.raises(ValueError, match=message):
        make_reservoir(name, **settings)


def test_side_by_side_joins_features():
    def parts():
        return make_reservoir("ants", rng=1), make_reservoir("esn", n_units=5, rng=2)

    expected = np.hstack([part.run(U) for part in parts()])
    np.testing.assert_array_equal(side_by_side(*parts()).run(U), expected)
    twins = make_reservoir("esn+esn", rng=0, **{"esn.n_units": 3, "esn2.n_units": 3}).run(U)
    assert not np.allclose(twins[:, :3], twins[:, 3:])


def test_a_task_suggests_the_hold_unless_the_user_set_one():
    assert define("boids").build(0, narma_trial(0)).parameters.hold == 4
    assert define("boids", hold=16).build(0, narma_trial(0)).parameters.hold == 16
    assert define("ants").build(0, narma_trial(0)).parameters.hold == 300
    again = define(make_reservoir("boids", n_agents=5)).build(0, narma_trial(0))
    assert (again.parameters.hold, again.parameters.n_agents) == (4, 5)
