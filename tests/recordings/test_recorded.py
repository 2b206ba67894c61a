"""Recorded swarms and bodies, from the table to the live readout."""

import numpy as np
import pandas as pd
import pytest

import mesa_rc
from mesa_rc.recordings.observers import KernelShares
from mesa_rc.recordings.reading.sources import read_recording
from mesa_rc.recordings.scoring.readout import RecordedReadout
from mesa_rc.recordings.scoring.score import score_recording
from mesa_rc.tasks.suite import narma
from mesa_rc.tasks.trial import delayed

U = np.random.default_rng(0).random(300).round(3)


def body(u=U):
    """Sensors, in unlike units, that read the input of one and of two steps ago."""
    readings = {"near": 1e6 * delayed(u, 1), "far": 5 + 1e-3 * delayed(u, 2)}
    return pd.DataFrame({"time": np.arange(len(u)) / 10, "input": u} | readings)


def swarm(kept=0.85):
    """Agents that head at π + u(t - 1) - 0.5, across the circle's seam; some go unseen."""
    rng = np.random.default_rng(1)
    heading = np.pi + delayed(U, 1)[:, None] - 0.5 + rng.normal(0, 0.02, (len(U), 12))
    place = np.exp(1j * heading).cumsum(axis=0) + rng.normal(0, 3, 12)
    frame, agent = np.indices(heading.shape).reshape(2, -1)
    columns = {"frame": frame, "id": agent, "x": place.real.ravel(), "y": place.imag.ravel()}
    columns |= {"heading": np.angle(np.exp(1j * heading)).ravel(), "input": U[frame]}
    return pd.DataFrame(columns)[rng.random(len(frame)) < kept]


def scores(table, **options):
    recording = read_recording(table, **options)
    return score_recording(recording, n_surrogates=20).scores["score"].to_numpy()


def test_sensors_recall_what_they_hold_and_no_more():
    found = score_recording(read_recording(body())).scores
    assert found["score"].iloc[:2].tolist() == pytest.approx([1, 1])
    assert found["score"].iloc[2:].max() < 0.12 and found["input only"].max() < 0.12


@pytest.mark.parametrize("columns", [["heading"], ["id", "x", "y"], ["id", "x", "y", "heading"]])
def test_agents_recall_through_headings_or_tracks(columns):
    found = scores(swarm()[["frame", "input", *columns]])
    assert found[0] > 0.95 and found[3:].max() < 0.15


@pytest.mark.parametrize(("unit", "origin"), [(1, 0), (1e-3, 0), (1e3, 5e9)])
def test_anonymous_positions_serve_in_any_unit(unit, origin):
    table, noise = swarm(), np.random.default_rng(2).normal
    table["x"] = origin + unit * (4 * delayed(U, 1)[table["frame"]] + noise(0, 0.3, len(table)))
    table["y"] = origin + unit * noise(0, 0.3, len(table))
    assert scores(table[["frame", "input", "x", "y"]])[0] > 0.95


@pytest.mark.parametrize("table", [body(), swarm().drop(columns="heading")], ids=["body", "swarm"])
def test_live_steps_equal_the_batch_also_after_saving(table, tmp_path):
    recording = read_recording(table[~table.iloc[:, 0].isin([2, 25])]).with_task("recall")
    readout = RecordedReadout().fit(recording[:200])
    live = []
    for t, (u, elapsed) in enumerate(
        zip(recording.inputs["input"], recording.elapsed, strict=True)
    ):
        live.append(readout.step(u, recording.frames[t], elapsed=elapsed))
        if t == 100:
            batch = readout.predict(recording)
            mesa_rc.save(readout, tmp_path / "live.mrc")
            readout = mesa_rc.load(tmp_path / "live.mrc")
    np.testing.assert_allclose(live, batch, atol=1e-7)


def test_held_out_frames_do_not_reach_the_training():
    table, changed = swarm(), swarm()
    changed.loc[changed["frame"] >= 225, ["x", "heading", "input"]] *= 0.5
    first, second = (
        score_recording(read_recording(t), n_surrogates=20).readout for t in (table, changed)
    )
    np.testing.assert_array_equal(first.readout_.weights, second.readout_.weights)


def test_odd_live_frames():
    readout = RecordedReadout().fit(
        read_recording(swarm()[["frame", "input", "heading"]]).ahead(-1)
    )
    assert readout.step(0.5, {"heading": [np.pi + 0.2] * 500}) == pytest.approx(0.7, abs=0.05)
    assert np.isfinite(readout.step(0.5, {"heading": []}))
    for u, frame, message in [
        (0.5, {"x": [1]}, "no 'heading'"),
        (0.5, {"heading": [np.inf]}, "finite"),
        ([1, 2], {"heading": [1]}, "expected the inputs input"),
    ]:
        with pytest.raises(ValueError, match=message):
            readout.step(u, frame)


def test_a_missing_reading_keeps_its_last_value():
    readout = RecordedReadout().fit(read_recording(body()).ahead(-1))
    assert readout.step(0, {"far": 5, "near": 3e5}) == pytest.approx(0.3, abs=1e-4)
    assert readout.step(0, [np.nan, 5]) == pytest.approx(0.3, abs=1e-4)


def test_dropped_frames_do_not_shift_the_delays():
    assert scores(body().drop(index=range(30, 300, 27)))[:2] == pytest.approx(1)


def test_targets():
    recording = read_recording(body(), targets="FAR")
    assert recording.sensors == ("near",)
    assert recording.ahead(2).targets.iloc[:-2, 0].tolist() == pytest.approx(5 + 1e-3 * U[:-2])
    assert recording.with_task("narma5").targets["narma5"].tolist() == narma(U, 5).tolist()
    with pytest.raises(ValueError, match="0 or 1"):
        recording.with_task("pc")


def test_a_log_gives_each_frame_the_latest_input():
    log = pd.DataFrame({"Time": [0.3, 0, 0.1 + 0.2 + 0.3], "u": [2, 1, 3]})
    recording = read_recording(body()[:8].drop(columns="input"), log=log)
    assert recording.inputs["u"].tolist() == [1, 1, 1, 2, 2, 2, 3, 3]
    with pytest.raises(ValueError, match="does not cover"):
        read_recording(body(), log=log)


def test_a_recording_and_its_log_may_be_timed_by_seconds():
    table = body().rename(columns={"time": "seconds"})
    recording = read_recording(table.drop(columns="input"), log=table[["seconds", "input"]])
    assert recording.inputs["input"].tolist() == U.tolist()
    assert (recording.sensors, recording.frame_rate) == (("near", "far"), pytest.approx(10))


@pytest.mark.parametrize("rows", ["empty", "left out"])
def test_a_target_that_the_log_lacks_is_skipped(rows):
    log = body()[["time", "input"]].assign(aim=np.where(U > 0.5, delayed(U, 1), np.nan))
    if rows == "left out":
        log = log[(U > 0.5) | (log.index == 0)]
    assert scores(body().drop(columns="input"), log=log, targets="aim") == pytest.approx([1])


@pytest.mark.slow
def test_the_third_dimension_is_used_also_live():
    table = swarm()[["frame", "id", "input"]].assign(
        x=lambda t: t["id"] % 3, y=lambda t: t["id"] // 3
    )
    table["z"] = 2 * delayed(U, 1)[table["frame"]]
    recording = read_recording(table).recall([1])
    readout = RecordedReadout().fit(recording[:200])
    assert np.corrcoef(readout.predict(recording).iloc[200:, 0], U[199:-1])[0, 1] > 0.95
    live = [readout.step(U[t], recording.frames[t]) for t in range(5)]
    np.testing.assert_allclose(live, readout.predict(recording).iloc[:5, 0], atol=1e-7)


def test_your_own_observation_serves_in_any_unit(tmp_path):
    def turn(track):
        return 1e-9 * np.nanmean(track.heading % (2 * np.pi), axis=1, keepdims=True)

    scored = score_recording(read_recording(swarm()), observe=turn, n_surrogates=20)
    assert scored.scores["score"].iloc[0] > 0.99
    frame = {"id": [0], "x": [0], "y": [0], "heading": [np.pi + 0.2]}
    assert scored.readout.step(0.5, frame)[0] == pytest.approx(0.7, abs=0.01)
    with pytest.raises(ValueError, match="your own observation"):
        mesa_rc.save(scored.readout, tmp_path / "own.mrc")


@pytest.mark.filterwarnings("error")
def test_your_own_observation_sees_an_unknown_velocity_as_nan():
    def drift(mean):
        return lambda track: mean(track.vy, axis=1)

    whole, gappy = (read_recording(swarm(kept).drop(columns="heading")) for kept in (1, 0.85))
    for recording, mean in [(whole, np.mean), (gappy, np.nanmean)]:
        scored = score_recording(recording.recall([1]), observe=drift(mean), n_surrogates=20)
        assert scored.scores["score"].iloc[0] > 0.99
        # No velocity is known in a first frame, and the input says nothing of its past.
        first = scored.readout.step(U[0], recording.frames[0])
        assert first == pytest.approx(U.mean(), abs=0.06)
        assert first == pytest.approx(scored.readout.predict(recording).iloc[0, 0])
    with pytest.raises(ValueError, match=r"is NaN in .*np\.nanmean"):
        score_recording(gappy, observe=drift(np.mean))
    with pytest.raises(ValueError, match="reads later rows"):
        score_recording(whole, observe=lambda track: np.roll(track.vy, -1, axis=0))


@pytest.mark.parametrize("lost", [1, 0.4])
def test_positions_stand_in_for_velocities_and_headings_that_were_lost(lost):
    table = swarm(1).assign(vx=7.0, vy=7.0, heading=np.inf)
    table.loc[table["frame"] % 10 < 10 * lost, ["vx", "vy"]] = np.inf
    recording = read_recording(table)
    assert "(x, y;" in repr(recording) and "left out columns 'heading', 'vx'" in recording.summary
    np.testing.assert_array_equal(scores(table), scores(table[["frame", "id", "x", "y", "input"]]))


def test_an_unknown_velocity_does_not_slow_the_flow():
    place = np.tile(np.arange(8.0), (2, 1))
    known = mesa_rc.Track(place, 0 * place, 1 + 0 * place, 0 * place, 0 * place)
    kernels = KernelShares.fit(known, False, np.random.default_rng(0))
    # Each agent gets a twin in the same place, whose velocity is not known.
    x, y, vx, vy, heading = (np.hstack([a, a]) for a in known[:5])
    vx[:, 8:] = vy[:, 8:] = np.nan
    twins = mesa_rc.Track(x, y, vx, vy, heading)
    np.testing.assert_allclose(kernels(twins), kernels(known), atol=1e-6)
    # A readout that was saved before goes on with the features that it learnt from.
    older = KernelShares(kernels.speed, kernels.kernels)
    np.testing.assert_allclose(older(twins)[:, 50:], kernels(known)[:, 50:] / 2, atol=1e-6)


@pytest.mark.slow
def test_the_vertical_axis_may_be_y(tmp_path):
    flat = swarm(1).drop(columns="heading")
    upright = flat.assign(y=0.1, z=-flat["y"])
    found, expected = (score_recording(read_recording(t), observe="kde") for t in (upright, flat))
    pd.testing.assert_frame_equal(found.scores, expected.scores)
    assert mesa_rc.plot_recorded(found).axes[0].get_ylabel() == "z"
    mesa_rc.save(found.readout, tmp_path / "r.mrc")
    outputs = mesa_rc.load(tmp_path / "r.mrc").predict(found.recording)
    pd.testing.assert_frame_equal(outputs, expected.readout.predict(expected.recording))


def test_a_log_that_counts_frames_must_count_all_to_join_seconds():
    table, log = body().drop(columns="input"), pd.DataFrame({"frame": range(300), "u": U})
    assert read_recording(table, log=log).inputs["u"].tolist() == U.tolist()
    with pytest.raises(ValueError, match="needs a column 'time'"):
        read_recording(table[::2], log=log)


@pytest.mark.parametrize(
    "names",
    [
        ("ax", "ay"),
        ("gyroX", "gyroY"),
        ("acc1_x", "acc1_y"),
        ("acc_x", "acc_y"),
        ("angle1", "angle2"),
    ],
)
def test_sensors_with_axes_and_numbered_rows_are_no_agents(names):
    table = body().rename(columns=dict(zip(("near", "far"), names, strict=True)))
    assert read_recording(table.assign(id=range(300))).sensors == names


def test_dates_serve_as_times_in_the_table_and_in_the_log():
    table = body().assign(time=pd.date_range("2024-03-01", periods=len(U), freq="40ms", tz="UTC"))
    log = table[["time", "input"]].astype({"time": str})
    assert scores(table.drop(columns="input")[::-1], log=log)[:2] == pytest.approx(1)


def test_a_table_as_a_tracker_saves_it(tmp_path):
    clean = swarm()
    saved = clean.assign(heading=np.degrees(clean["heading"]), id="fish " + clean["id"].astype(str))
    saved.columns = ["FRAME", "Track ID", "X (px)", "Y (px)", "Angle [deg]", "Stimulus"]
    text = saved.sort_values("Track ID").to_csv(sep=";", decimal=",", index=False)
    (tmp_path / "fish.csv").write_text("Tank 3\n\n" + text, encoding="utf-8-sig")
    assert scores(tmp_path / "fish.csv")[0] == pytest.approx(scores(clean)[0], abs=1e-3)


def test_a_row_of_dashes_under_the_header_is_no_frame(tmp_path):
    (tmp_path / "t.csv").write_text(body().to_csv(index=False).replace("\n", "\n-,-,-,-\n", 1))
    assert len(read_recording(tmp_path / "t.csv")) == len(U)


@pytest.mark.slow
def test_a_data_collector_is_a_recording():
    model = mesa_rc.BoidsModel(n_agents=5, inputs=U[:30], rng=0)
    model.run_model()
    recording = read_recording(model.datacollector.get_agent_vars_dataframe())
    assert recording.inputs["input"].tolist() == U[:30].tolist()
    headings = recording.frames[-1]["heading"].tolist()  # by our atan2, and the agents' by NumPy's
    assert headings == pytest.approx(model.agents.get("heading"), abs=1e-15)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (body().drop(columns="input"), "which column is the input"),
        (body().assign(input=np.where(U > 0.99, np.nan, U)), "'input' has no value at time"),
        (body().assign(input=1), "must vary"),
        (body().assign(far=["0.5-", "0.2-", "0.1"] * 100), "'far', row 2: .* not a number"),
        (body()[:25], "training needs 20 frames"),
        (body()[["time", "input"]], "no column of numbers besides"),
        (pd.concat([body(), body()[5:6]]), "row 302: '0.5' is a repeated time"),
        (swarm().assign(input=lambda t: t["x"]), "'input', row 3: .* differs from another row"),
        (swarm().assign(id=1), "appears twice"),
        (swarm().assign(heading=lambda t: 57 * t["heading"]), "--degrees or --radians"),
        (swarm().rename(columns={"id": "critter"}), "--column id=critter"),
        (swarm().drop(columns="y"), "--column y=NAME"),
        (swarm().rename(columns={"frame": "when"}), "--column time=when"),
        (swarm()[["frame", "id", "input"]], "no column is a position or a heading"),
    ],
)
def test_faulty_tables_are_named(table, message, tmp_path):
    table.to_csv(tmp_path / "t.csv", index=False)
    with pytest.raises(ValueError, match=message):
        scores(tmp_path / "t.csv")


@pytest.mark.slow
def test_the_command(cli, tmp_path):
    file, plot, saved = (tmp_path / name for name in ("t.csv", "p.png", "r.mrc"))
    body().assign(**{"$y^$": U - delayed(U, 2)}).to_csv(file, index=False)
    result = cli("recorded", file, "--target", "$y^$", "--json", "--plot", plot, "--save", saved)
    assert (result.json["score"], result.json["sensors"]) == (pytest.approx(1), ["near", "far"])
    assert result.json["input_only"] == pytest.approx(0.5, abs=0.15)
    assert mesa_rc.load(saved).step(0.9, [0, 5.0002]) == pytest.approx(0.7, abs=1e-4)
    assert plot.exists() and result.json["p_value"] < 0.05
    said = cli("recorded", file, "--sensor", "near", "--plot", plot).out
    assert "300 rows" in said and "left out" in said.lower() and "input(t-30)" in said
    assert "There is evidence of memory" in said and "above chance to 0.1 s" in said
    assert "No evidence" in cli("recorded", file, "--input", "near", "--sensor", "input").out
    assert "it is the input itself" in cli("recorded", file, "--save", file).err
