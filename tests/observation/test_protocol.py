"""What holds for every observation, a user's own included."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from mesa_rc import ReservoirRegressor, define, make_reservoir, save
from mesa_rc.observation.registry import OBSERVATIONS, make_observation
from mesa_rc.swarms.track import Arena, Track

U = np.random.default_rng(0).random(60)
FIELDS = np.random.default_rng(0).normal(size=(5, 3, 9))
KERNELS = [name for name in OBSERVATIONS if name != "raw"]


def fitted(name, arena=None):
    track = Track(*FIELDS, arena=arena or Arena())
    return make_observation(name).fit(track, np.random.default_rng(0))


class Smoothed:
    """The headings less their mean in the warm-up, summed over time."""

    def fit(self, track, rng):
        self.mean, self.total = track.heading.mean(), 0

    def __call__(self, track):
        sums = self.total + (track.heading - self.mean).cumsum(axis=0)
        self.total = sums[-1]
        return sums


@pytest.mark.parametrize("swarm", ["boids", "combined", "wave", "predator", "shoal"])
def test_a_function_sees_each_species_as_the_named_observations_do(swarm):
    own, raw = (make_reservoir(swarm, observe=o, rng=0) for o in (lambda t: t.heading, "raw"))
    assert_array_equal(own.run(U[:5]), raw.run(U[:5]))


def test_an_object_is_copied_fitted_and_reset():
    observer = Smoothed()
    reservoir = make_reservoir("boids", observe=observer, rng=0)
    whole = reservoir.run(U)
    reservoir.reset()
    reservoir.run(U[:20])
    for _, twin in zip(range(2), reservoir.copies(), strict=False):
        assert_allclose(twin.run(U[20:]), whole[20:])
    assert vars(observer) == {}


@pytest.mark.parametrize(
    ("observe", "message"),
    [
        (lambda track: track.x[:1], r"gave shape \(1, 20\), not \(3, 20\)"),
        (lambda track: track.x * np.nan, "observation <lambda> is NaN at row 0"),
        (lambda track: track.speed, r"test_protocol.py, line \d+: AttributeError"),
        (3, "observe must be one of kde, raw"),
    ],
)
def test_mistakes_in_an_observation_are_named(observe, message):
    with pytest.raises(ValueError, match=message):
        make_reservoir("boids", observe=observe).run(U[:3])


def test_a_model_with_a_users_observation_is_not_saved(tmp_path):
    model = ReservoirRegressor(define("boids", observe=lambda track: track.vx)).fit(U[:, None], U)
    with pytest.raises(ValueError, match="cannot save your own observation"):
        save(model, tmp_path / "model.zip")


def test_a_definition_knows_which_parameters_its_observation_ignores():
    probe = {"n_agents", "n_channels", "pool_species", "n_kernels", "n_slopes"}
    assert probe - define("combined").unused == {"n_agents", "n_channels", "pool_species"}
    assert probe - define("combined", observe="spatial").unused == {"n_agents", "n_kernels"}
    assert probe - define("combined", observe=len).unused == {"n_agents"}
    assert "wave.n_channels" in define("wave+esn").unused


@pytest.mark.parametrize("name", KERNELS)
def test_an_absent_agent_counts_for_nothing_and_an_infinite_one_is_refused(name):
    observation, fields = fitted(name), FIELDS.copy()
    fields[:, :, 0] = np.nan
    expected = observation(Track(*FIELDS[:, :, 1:].copy()))
    assert_allclose(observation(Track(*fields)), expected, atol=1e-5)
    for value in (np.inf, -np.inf, 1e308):
        fields[:, :, 0] = value
        with pytest.raises(ValueError, match="must be finite"):
            observation(Track(*fields))


@pytest.mark.parametrize("name", KERNELS)
@given(st.lists(st.tuples(st.integers(0, FIELDS.size - 1), st.floats()), max_size=40))
def test_any_values_give_finite_features_or_a_refusal(name, changes):
    fields = FIELDS.copy()
    for place, value in changes:
        fields.flat[place] = value
    try:
        features = fitted(name, Arena("flipped", 3, 2))(Track(*fields))
    except ValueError as error:
        assert "must be finite" in str(error) and np.nanmax(np.abs(fields)) > 1e100
    else:
        assert np.isfinite(features).all()


def test_channels_too_close_to_tell_apart_are_refused():
    with pytest.raises(ValueError, match="first_channel must be less"):
        make_observation("kde", first_channel=0, last_channel=5e-324)


def test_kernels_saved_without_edges_follow_the_plain_mean():
    on_torus, as_saved = fitted("spatial", Arena("torus", 3, 2)), fitted("spatial")
    on_torus.restore({"kernels": as_saved.kernels})
    assert_array_equal(on_torus(Track(*FIELDS)), as_saved(Track(*FIELDS)))


@pytest.mark.parametrize(
    "observe",
    [
        lambda track: np.roll(track.vy, -1, axis=0),
        lambda track: track.vy - track.vy.mean(axis=0),
        lambda track: np.gradient(track.y, axis=0),
        lambda track: np.vstack([track.vy[45:], 0 * track.vy[:45]]),
        lambda track: track.vy.reshape(-1, 2, 9).mean(axis=1).repeat(2, axis=0),
    ],
)
def test_an_observation_that_reads_later_rows_is_refused(observe):
    with pytest.raises(ValueError, match="reads later rows"):
        make_reservoir("wave", n_agents=9, observe=observe, rng=0).run(U)


def test_a_short_first_piece_does_not_excuse_an_observation_from_the_check():
    observation = make_observation(lambda track: np.r_[track.x[5:], 0 * track.x[:5]])
    observation(Track(*FIELDS))
    with pytest.raises(ValueError, match="reads later rows"):
        observation(Track(*np.tile(FIELDS, (1, 4, 1)).cumsum(axis=1)))


def test_an_observation_that_does_not_repeat_is_told_so_and_not_accused():
    unseeded = make_observation(lambda track: track.x + np.random.default_rng().random())
    with pytest.warns(UserWarning, match="a seed will not repeat"):
        unseeded(Track(*FIELDS))


def test_each_reservoir_has_its_own_state_of_a_closure():
    total = 0

    def summed(track):
        nonlocal total
        sums = total + track.vy.cumsum(axis=0)
        total = sums[-1]
        return sums

    first, second = (make_reservoir("wave", observe=summed, rng=0) for _ in range(2))
    expected = make_reservoir("wave", observe=lambda track: track.vy, rng=0).run(U).cumsum(axis=0)
    for rows in (slice(20), slice(20, 60)):
        for reservoir in (next(first.copies()), first, second):
            assert_allclose(reservoir.run(U[rows]), expected[rows], atol=1e-12)
    first.reset()
    assert_allclose(first.run(U), expected, atol=1e-12)
    assert total == 0


@pytest.mark.parametrize("name", KERNELS)
@pytest.mark.parametrize("n_places", [0, 9])
def test_a_swarm_that_has_died_out_gives_the_same_finite_features_in_every_row(name, n_places):
    features = fitted(name)(Track(*np.full((5, 3, n_places), np.nan)))
    assert np.isfinite(features).all() and (features == features[0]).all()


def test_raw_names_births_and_deaths_as_the_cause():
    born, replaced = FIELDS.copy(), np.arange(9.0) + np.eye(3, 9, 6)
    born[:, 0, -1] = np.nan
    for track in (Track(*born), Track(*FIELDS, ids=replaced)):
        with pytest.raises(ValueError, match="agents cannot come and go"):
            make_observation("raw")(track)
