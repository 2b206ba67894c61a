"""A table that speaks of agents is read as agents, or refused with the options that read it."""

import ast
import re
import shlex

import numpy as np
import pandas as pd
import pytest

from mesa_rc import read_recording

T, N = 90, 4
RNG = np.random.default_rng(0)
U = RNG.random(T).round(3)
XY = RNG.normal(size=(T, N, 2)).cumsum(axis=0).round(4)
FRAME, FISH = np.indices((T, N)).reshape(2, -1)
LONG = pd.DataFrame({"frame": FRAME, "id": FISH, "x": XY[..., 0].ravel(), "y": XY[..., 1].ravel()})
START = pd.Timestamp("2024-05-01 10:00")


def renamed(*names):
    return LONG.set_axis(names, axis=1)


def wide(pattern, labels):
    names = [pattern.format(label=label, axis=axis) for label in labels for axis in "xy"]
    return pd.DataFrame(XY[:, : len(labels)].reshape(T, -1), columns=names)


def advised(source, choice=0):
    """Read a source with the keywords that its refusal offers."""
    with pytest.raises(ValueError, match="If ") as refusal:
        read_recording(source)
    offered = refusal.value.__notes__[0].partition(": ")[2].split("; ")
    keyword, _, value = offered[choice].partition("=")
    return read_recording(source, **{keyword: ast.literal_eval(value)})


UNCLEAR = {
    "no header": renamed(0, 1, 2, 3).assign(width=20, height=20, confidence=1),
    "no header, by agent": renamed(0, 1, 2, 3).sort_values([1, 0]),
    "no header, shuffled": renamed(0, 1, 2, 3).sample(frac=1, random_state=0),
    "an array": LONG.to_numpy(),
    "unknown time": renamed("bild", "id", "x", "y"),
    "unknown identity": renamed("frame", "tier", "x", "y"),
    "unknown positions": renamed("frame", "id", "east", "north"),
    "unknown identity and positions": renamed("frame", "tier", "east", "north"),
    "all unknown": renamed("bild", "tier", "east", "north"),
    "named points": wide("{label}_{axis}", ["ann", "bob", "cy", "di"]).assign(ann_error=U),
    "axes within a word": wide("p{axis}{label}", range(N)),
    "named points with units": wide("{axis} {label} (cm)", ["ann", "bob", "cy", "di"]),
    "numbered points among others": wide("fish{label}_head_{axis}", range(N)).assign(
        fish0_tail_x=U, fish0_tail_y=U, lamp_x=U, lamp_y=U
    ),
}


@pytest.mark.parametrize("name", UNCLEAR)
def test_the_advice_of_a_refusal_gives_the_agents(name):
    agents = advised(UNCLEAR[name]).frames
    assert len(agents.names) == N
    np.testing.assert_array_equal(np.dstack([agents.measures["x"], agents.measures["y"]]), XY)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["no header", "named points"])
def test_the_advice_can_be_pasted_into_a_shell(name, cli, tmp_path):
    UNCLEAR[name].to_csv(tmp_path / "t.csv", index=False, header=name != "no header")
    pd.DataFrame({"input": U}).to_csv(tmp_path / "log.csv", index=False)
    command = "recorded", tmp_path / "t.csv", "--log", tmp_path / "log.csv"
    first, *_, last = map(shlex.split, re.findall(r", use ([^;\n]*)", cli(*command).err))
    assert f"{T} frames of {N} agents" in cli(*command, *first).out
    assert last == ["--sensor", "*"]


@pytest.mark.slow
def test_diagnose_takes_the_advice_too(cli, tmp_path):
    u = np.random.default_rng(0).random(600)
    pd.DataFrame({"u": u, "x": np.roll(u, 1), "y": np.roll(u, 2)}).to_csv(tmp_path / "t.csv")
    assert "--sensor '*'" in cli("diagnose", tmp_path / "t.csv").err
    assert cli("diagnose", tmp_path / "t.csv", "--sensor", "*").status == 0


def test_detections_without_identities_or_a_named_time_are_no_sensors():
    agents = advised(renamed(0, 1, 2, 3).assign(**{"1": -1}).drop(columns=1)).frames
    np.testing.assert_array_equal(agents.measures["x"], XY[..., 0])


def test_points_with_names_may_be_one_body_or_sensors():
    table = wide("{label}_{axis}", ["nose", "tail"]).assign(time=np.arange(T) / 10)
    body = advised(table, 1).frames
    np.testing.assert_allclose(body.measures["x"][:, 0], XY[:, :2, 0].mean(axis=1))
    assert body.names == ("0",)
    assert advised(table, 2).sensors == ("nose_x", "nose_y", "tail_x", "tail_y")
    assert read_recording(table, sensors=["*_Y", "nose_x"]).sensors == (
        "nose_x",
        "nose_y",
        "tail_y",
    )
    with pytest.raises(ValueError, match=r"no column of numbers like 'fin\*'"):
        read_recording(table, sensors="fin*")
    with pytest.raises(ValueError, match=r"no agent has the columns 'x\*' and 'y\*'"):
        read_recording(table, columns={"x": "x*", "y": "y*"})


def test_a_bare_x_and_y_need_a_unit_or_a_word_to_be_a_position(tmp_path):
    table = pd.DataFrame({"frame": range(T), "x": XY[:, 0, 0], "y": XY[:, 0, 1]})
    assert (advised(table).frames.width, advised(table, 1).sensors) == (1, ("x", "y"))
    (tmp_path / "t.csv").write_text(table.to_csv(index=False).replace("\n", "\n,cm,cm\n", 1))
    for source in (tmp_path / "t.csv", table.rename(columns={"x": "x (cm)", "y": "y (cm)"})):
        assert read_recording(source).frames.measures["x"].tolist() == XY[:, :1, 0].tolist()


@pytest.mark.parametrize("seed", range(10))
def test_sensors_of_few_values_are_not_taken_for_agents(seed):
    rng = np.random.default_rng(seed)
    readings = [rng.integers(n, size=T) for n in rng.choice([2, 5, 20, 50], 5)]
    warming = np.arange(T) // 3 + 20
    assert len(read_recording(np.column_stack([*readings, warming])).sensors) == 6


def test_numbered_agents_may_have_a_label_of_the_whole_run():
    assert read_recording(wide("{axis}{label}", range(N)).assign(subject="tank")).frames.width == N


def test_a_row_of_units_says_that_headings_are_in_degrees(tmp_path):
    text = LONG.assign(heading=90 * U[FRAME]).to_csv(index=False)
    (tmp_path / "t.csv").write_text(text.replace("\n", "\n,,cm,cm,deg\n", 1))
    heading = read_recording(tmp_path / "t.csv").frames.measures["heading"]
    np.testing.assert_allclose(heading[:, 0], np.pi / 2 * U)


def collars(late=0.0):
    """Fixes every 300 s, each of which is `late` by some seconds."""
    when = START + pd.to_timedelta(300 * FRAME + late, "s")
    place = {"location-long": 10 + LONG["x"] / 1e4, "location-lat": 50 + LONG["y"] / 1e4}
    return pd.DataFrame({"timestamp": when, "individual-local-identifier": FISH} | place)


@pytest.mark.parametrize(
    "late",
    [
        RNG.integers(0, 3, T * N),
        RNG.uniform(0, 5, T * N),
        RNG.uniform(-20, 20, T * N),
        30 * FISH + FRAME / 10,
    ],
    ids=["whole seconds", "fractions", "early too", "drifting"],
)
def test_collars_with_clocks_of_their_own_share_their_frames(late):
    log = pd.DataFrame({"timestamp": pd.date_range(START, periods=T, freq="300s"), "input": U})
    kept = np.random.default_rng(1).random(T * N) < 0.9
    found, expected = (read_recording(collars(by)[kept], log=log) for by in (late, 0))
    assert found.steps.tolist() == list(range(T))
    assert found.inputs["input"].tolist() == U.tolist()
    np.testing.assert_array_equal(*(r.frames.measures["latitude"] for r in (found, expected)))


def test_collars_that_share_no_frames_or_have_no_names_are_refused():
    with pytest.raises(ValueError, match=r"every 300 s .* interpolate"):
        read_recording(collars(75 * FISH))
    unnamed = collars(FISH).rename(columns={"individual-local-identifier": "tier"})
    assert len(advised(unnamed)) == T
    with pytest.raises(ValueError, match=r"short bursts.*--column id=NAME"):
        read_recording(unnamed.drop(columns="tier"))


def test_a_spreadsheets_days_are_not_taken_for_seconds():
    recording = read_recording(collars().assign(timestamp=45_425 + FRAME / 288))
    assert (len(recording), recording.frame_rate) == (T, None)


def test_a_longitude_may_have_a_label():
    table = collars().rename(columns={"location-long": "fix_lon", "location-lat": "fix_lat"})
    assert list(read_recording(table).frames.measures) == ["longitude", "latitude"]


def test_a_fix_that_is_not_visible_is_absent():
    table = collars().assign(visible=np.where(FRAME + FISH == T + N - 2, "false", "true"))
    double = table[:1].assign(visible="false", **{"location-lat": 0})
    agents = read_recording(pd.concat([table, double])).frames
    assert np.argwhere(~agents.present).tolist() == [[T - 1, N - 1]]
    assert read_recording(table, columns={"visible": ""}).frames.present.all()


def test_a_heading_beside_longitude_is_a_compass_bearing():
    north_east_south = collars().assign(heading=np.array([0, 90, 180, 225])[FISH])
    heading = read_recording(north_east_south).frames.measures["heading"][0]
    np.testing.assert_allclose(heading, np.radians([90, 0, -90, -135]), atol=1e-12)
