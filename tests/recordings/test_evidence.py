"""Chance, trials, delays and held stimuli."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.ndimage import gaussian_filter1d
from sklearn.neighbors import KNeighborsRegressor

from mesa_rc import read_recording, save, score_recording
from mesa_rc.recordings.scoring.chance import Surrogates
from mesa_rc.recordings.scoring.readout import fit_ridge
from mesa_rc.tasks.suite import narma
from mesa_rc.tasks.trial import delayed

U = np.random.default_rng(0).random(400)


def smooth(rng, shape, width):
    return gaussian_filter1d(rng.normal(size=shape), width, axis=0)


@pytest.mark.slow
def test_smooth_sensors_seldom_recall_a_stimulus_that_they_never_saw():
    p_values, ratios = [], []
    for seed in range(60):
        rng = np.random.default_rng(seed)
        walks = rng.normal(size=(400, 6)).cumsum(axis=0)
        recording = read_recording(walks, inputs=smooth(rng, 400, 2 + seed % 12))
        scored = score_recording(recording.recall([1, 5, 20]), n_surrogates=39)
        p_values.append(scored.p_value)
        plain = score_recording(scored.recording, observe="none", n_surrogates=20)
        ratios.append(scored.scores["nrmse"].mean() / plain.scores["nrmse"].mean())
    assert np.mean(np.array(p_values) < 0.05) <= 0.1 and 0.35 < np.mean(p_values) < 0.65
    assert max(ratios) < 1.15


def test_slow_sensors_that_detrend_a_random_walk_show_no_memory():
    found = 0
    for rng in map(np.random.default_rng, range(20)):
        walks = rng.normal(size=(300, 21)).cumsum(axis=0)
        recording = read_recording(walks[:, 1:], inputs=walks[:, 0]).recall([5, 20])
        found += score_recording(recording, n_surrogates=39).evidence
    assert found <= 2


def test_a_very_smooth_stimulus_is_found():
    u = smooth(np.random.default_rng(0), 600, 25)
    noise = np.random.default_rng(1).normal(0, 0.3 * u.std(), (600, 4))
    assert score_recording(read_recording(np.roll(u, 10)[:, None] + noise, inputs=u)).evidence


def test_a_curved_response_to_the_present_input_is_no_memory():
    u = np.cumsum(np.random.default_rng(0).random(400) < 0.7) % 3  # 0 mostly follows 2
    assert not score_recording(read_recording(np.c_[u**2, np.cos(u)], inputs=u)).evidence


def test_any_regressor_can_be_the_readout(tmp_path):
    past = delayed(U, 1)
    recording = read_recording(np.c_[np.cos(6 * past), np.sin(6 * past)], inputs=U).recall([1])
    ridge, near = (score_recording(recording, readout=r) for r in (None, KNeighborsRegressor(1)))
    assert ridge.scores["score"].item() < 0.75 < 0.85 < near.scores["score"].item()
    live = near.readout.step(U[350], recording.frames[350])
    assert live == pytest.approx(near.readout.predict(recording).iloc[350, 0])
    with pytest.raises(ValueError, match="your own readout"):
        save(near.readout, tmp_path / "near.mrc")


def test_a_long_memory_is_found_in_seconds():
    u = smooth(np.random.default_rng(0), 3000, 3)
    sensors = np.column_stack([delayed(u, k) for k in range(1, 121, 2)])
    scored = score_recording(read_recording(sensors, inputs=u, frame_rate=60), n_surrogates=39)
    assert scored.delays.max() == 5 and 1.6 < scored.memory < 2.2
    assert f"above chance to {scored.memory:.3g} s" in scored.verdict


def test_a_response_to_the_present_input_is_no_memory():
    rng = np.random.default_rng(0)
    u = smooth(rng, 400, 4)
    scored = score_recording(read_recording(np.c_[u, 3 * u + rng.normal(0, 0.01, 400)], inputs=u))
    assert scored.scores["score"].iloc[0] > 0.9 and not scored.evidence


@pytest.mark.parametrize("u", [np.sin(np.arange(400) / 3), np.arange(400) // 11 % 2])
def test_a_periodic_stimulus_shows_no_memory(u):
    scored = score_recording(read_recording(np.c_[np.roll(u, 3), np.roll(u, 5)], inputs=u))
    assert scored.p_value == 1 and "cannot be told from phase" in scored.verdict


def test_a_prediction_of_the_wrong_sign_is_plainly_bad():
    sign = np.where(np.arange(400) < 300, 1, -1)
    scored = score_recording(read_recording(np.c_[sign * delayed(U - 0.5, 1), U], inputs=U))
    assert scored.scores["score"].iloc[0] == 0
    assert scored.scores["nrmse"].iloc[0] == pytest.approx(2, abs=0.05)


def test_a_sensor_that_bursts_out_later_does_little_harm():
    sensors = np.c_[delayed(U, 1), delayed(U, 2)]
    sensors[350, 0] = 1e6
    assert score_recording(read_recording(sensors, inputs=U)).scores["score"].iloc[0] > 0.7


def test_the_ridge_leaves_the_input_unpenalised():
    rng = np.random.default_rng(0)
    base, x, y = np.c_[np.ones(70), U[:70]], rng.normal(3, 1, (70, 25)), rng.normal(size=(70, 2))
    whole = np.c_[base, x]
    weights = np.linalg.solve(whole.T @ whole + np.diag([0, 0] + [4] * 25), whole.T @ y)
    _, fitted, _ = fit_ridge(base, x, y, [np.arange(25)], 4.0)
    np.testing.assert_allclose(fitted, weights, atol=1e-9)


@pytest.mark.parametrize("method", ["swapped trials", "reordered stretches", "random phases"])
def test_surrogates_keep_the_covariances_of_the_columns(method):
    signal = smooth(np.random.default_rng(0), (42, 3), 2)
    real, *others = Surrogates(method, np.repeat(range(6), 7), 3, 0).of(signal)
    for other in others:
        np.testing.assert_allclose(other.T @ other / 41, np.cov(signal.T))
        assert not np.allclose(other, real)


def test_swapped_trials_keep_the_time_within_a_trial():
    trials, frame = np.divmod(np.arange(42), 7)
    for other in Surrogates("swapped trials", trials, 5, 0).of(frame[:, None]):
        assert (other[:, 0] == frame - 3).all()


def in_trials(n_trials):
    trial, frame = np.divmod(np.arange(400), 400 // n_trials)
    return pd.DataFrame({"trial": trial + 1, "frame": frame, "input": U, "bend": delayed(U, 1)})


def test_trials_are_held_out_whole_and_no_delay_crosses_them():
    scored = score_recording(read_recording(in_trials(10).sample(frac=1, random_state=0)))
    assert scored.n_train % 40 == 0 and (scored.method, scored.memory) == ("swapped trials", 1)
    past = scored.recording.targets["input(t-3)"].to_numpy().reshape(10, 40)
    assert np.isnan(past[:, :3]).all() and (past[:, 3:] == U.reshape(10, 40)[:, :-3]).all()


def test_a_course_that_all_trials_share_is_no_memory():
    rng, table = np.random.default_rng(0), in_trials(10)
    table["input"] = np.sin(table["frame"] / 5) + rng.normal(0, 0.3, 400)
    table["bend"] = np.cos(table["frame"] / 5)
    scored = score_recording(read_recording(table))
    assert (scored.scores["score"] - scored.scores["input only"]).max() > 0.3
    assert not scored.evidence


def test_two_trials_of_five_agents_are_not_ten_agents():
    trial, frame, _ = np.indices((2, 50, 5)).reshape(3, -1)
    table = pd.DataFrame({"trial": trial, "frame": frame, "heading": 0.0, "input": U[frame]})
    recording = read_recording(table)
    assert (len(recording), recording.frames.width, recording.starts.tolist()) == (100, 5, [0, 50])


def test_each_trial_may_have_a_file_and_a_log():
    runs = [run.drop(columns="trial") for _, run in in_trials(4).groupby("trial")]
    logs = [run.pop("input").to_frame().assign(frame=run["frame"]) for run in runs]
    apart, whole = read_recording(runs, log=logs, trials=True), read_recording(in_trials(4))
    pd.testing.assert_frame_equal(score_recording(apart).scores, score_recording(whole).scores)


def test_no_velocity_crosses_trials():
    runs = [np.arange(8.0).reshape(4, 1, 2), np.arange(16.0).reshape(4, 2, 2)]
    recording = read_recording(runs, trials=True)
    vx = recording.frames.track(np.arange(8), recording.elapsed).vx
    np.testing.assert_array_equal(vx[:, 0], [np.nan, 2, 2, 2, np.nan, 4, 4, 4])


@pytest.mark.parametrize("hold", [1, 8, 7.5])
def test_a_step_of_a_task_is_a_held_value(hold):
    bits = np.random.default_rng(0).integers(0, 2, 60)
    u = bits[(np.arange(60 * hold) // hold).astype(int)]
    recording = read_recording(np.c_[u, np.cos(range(len(u)))], inputs=u)
    assert recording.with_task("stm2").targets["stm2"].dropna().tolist() == [0, 0, *bits[:-2]]
    ((inputs, features),) = recording.responses()
    assert inputs.ravel().tolist() == bits.tolist() and features.shape == (60, 2)


def test_narma2_is_scored_where_higher_orders_diverge():
    u = np.tile([0.9, 1.0], 200)
    recording = read_recording(np.c_[U, delayed(u, 1)], inputs=u).with_task("narma2")
    assert recording.targets["narma2"].tolist() == narma(u, 2).tolist()
    assert score_recording(recording).scores.loc["narma2", "score"] == pytest.approx(1, abs=1e-3)


def test_many_dropped_frames_leave_fewer_delays():
    table = in_trials(1)[np.random.default_rng(1).random(400) > 0.15]
    assert score_recording(read_recording(table)).scores["score"].iloc[0] == pytest.approx(1)


def test_60_rows_of_8000_sensors_take_the_memory_of_60_rows():
    recording = read_recording(np.random.default_rng(0).random((60, 2)), inputs=U[:60])
    readings, names = np.random.default_rng(0).random((60, 8000)), tuple(map(str, range(8000)))
    tracemalloc.start()
    score_recording(replace(recording, frames=readings, sensors=names))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100e6  # one matrix of 8,000 by 8,000 has 512 MB
