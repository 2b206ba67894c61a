import copy

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from mesa_rc.swarms.wave.agents import Goose
from mesa_rc.swarms.wave.model import WaveModel
from tests.naive_wave import skein_tick

U = np.random.default_rng(0).uniform(-1, 1, (200, 1))


def front_to_back(track, field):
    return getattr(track, field)[-1, np.argsort(-track.x[-1])]


def assert_in_file(track, u):
    """Goose k is k places behind the front, and flies as the leader did k inputs ago."""
    x = front_to_back(track, "x")
    assert_allclose(x[0] - x, np.arange(len(x)), atol=1e-9)
    assert_allclose(front_to_back(track, "vy"), u[::-1][: len(x)].ravel(), atol=1e-9)


@given(
    seed=st.integers(0, 1000),
    n_agents=st.integers(1, 15),
    n_columns=st.integers(1, 3),
    hold=st.integers(1, 2),
    steering=st.sampled_from([1.0, 0.6]),
    vision=st.sampled_from([0.0, 1.7, 10.0]),
    max_speed=st.sampled_from([1.3, 4.0]),
    noise=st.sampled_from([0.0, 0.02, 1.5]),
)
def test_the_rule_agrees_with_the_oracle(seed, n_columns, noise, **settings):
    model = WaveModel(rng=seed, input_gain=1.5, heading_noise=noise, **settings)
    rng = np.random.default_rng(seed)
    skein, ticks = model.space, n_columns * settings["hold"]
    inputs = rng.normal(size=(6, n_columns))
    turns = noise * copy.deepcopy(skein.rng).standard_normal((6, ticks, settings["n_agents"]))
    positions, out = skein.agent_positions @ [1, 1j], np.array(model.advance(inputs)["goose"][:4])
    for t, row in enumerate(inputs):
        for u, turn in zip(np.tile(row, settings["hold"]), turns[t], strict=True):
            velocities = skein_tick(positions, u, model.parameters, turn)
            positions = positions + velocities
        assert_allclose(out[0, t] + 1j * out[1, t], positions, atol=1e-9)
        assert_allclose(out[2, t] + 1j * out[3, t], velocities, atol=1e-9)


@pytest.mark.parametrize("seed", range(5))
def test_a_random_start_falls_into_single_file(seed):
    assert_in_file(WaveModel(rng=seed).space.move(U, 1, 1), U)


def test_geese_on_one_spot_fall_into_single_file():
    skein = WaveModel(n_agents=20, rng=0).space
    skein.agent_positions[:] = 0
    assert_in_file(skein.move(U, 1, 1), U)


def test_the_file_closes_ranks_and_takes_in_newcomers():
    model = WaveModel(n_agents=30, rng=0)
    model.space.move(U, 1, 1)
    file = list(model.agents.sort(lambda goose: goose.position[0]))
    for goose in file[0], file[5], file[6], file[7], file[20]:
        goose.remove()
    Goose(model, position=file[10].position + np.array([0.3, 2]))
    Goose(model, position=file[12].position)
    track = model.space.move(U, 1, 1)
    assert track.x.shape[1] == 27
    assert_in_file(track, U)


def test_a_goose_out_of_sight_has_no_effect():
    alone, joined = WaveModel(n_agents=10, rng=0), WaveModel(n_agents=10, rng=0)
    Goose(joined, position=(0, 500))
    assert_array_equal(joined.space.move(U, 1, 1).y[:, :10], alone.space.move(U, 1, 1).y)


def test_columns_pass_down_the_file_in_turn():
    track = WaveModel(n_agents=12, rng=0).space.move(U.reshape(-1, 4), 1, 1)
    assert_in_file(track, U)


def test_a_hold_in_pieces_equals_the_whole():
    whole, pieces, row = WaveModel(rng=0).space, WaveModel(rng=0).space, np.array([[0.3, -0.8]])
    whole.move(row, 3, 3)
    for _ in range(3):
        pieces.move(row, 1, 1)
    assert_array_equal(pieces.agent_positions, whole.agent_positions)


def test_no_input_breaks_the_file_or_the_speed_limit():
    track = WaveModel(n_agents=20, rng=0).space.move(1e100 * U, 1, 1)
    assert np.hypot(track.vx, track.vy).max() == pytest.approx(4)
    assert_in_file(track, np.sign(U) * np.sqrt(15))
