"""One school, saved as each tracker would save it, is one recording."""

import pickle
from types import SimpleNamespace

import h5py
import hdf5storage
import numpy as np
import pandas as pd
import pytest
import scipy.io
import sleap_io

from mesa_rc import read_recording, score_recording

pytestmark = pytest.mark.slow

T, N, RATE = 160, 3, 28
RNG = np.random.default_rng(0)
U = RNG.random(T).round(3)
HEADING = 2 * np.roll(U, 1)[:, None] + RNG.normal(0, 0.05, (T, N))
AXIS = np.stack([np.cos(HEADING), np.sin(HEADING)], axis=-1)
XY = (AXIS.cumsum(axis=0) + RNG.normal(0, 5, (N, 2))).round(3)
XY[RNG.random((T, N)) < 0.1 * np.arange(N)] = np.nan
FRAME, FISH = np.indices((T, N)).reshape(2, -1)
SECONDS = np.arange(T) / RATE
LOG = pd.DataFrame({"frame": range(T), "seconds": SECONDS, "stimulus": U})


def long(id_name="id", ids=(0, 1, 2)):
    columns = {"frame": FRAME, id_name: np.array(ids)[FISH]}
    return pd.DataFrame(columns | {"x": XY[..., 0].ravel(), "y": XY[..., 1].ravel()}).dropna()


def wide(pattern):
    names = [pattern.format(axis=a, AXIS=a.upper(), k=k + 1) for k in range(N) for a in "xy"]
    return pd.DataFrame(XY.reshape(T, -1), columns=names)


def poses(parts):
    """Points (T, N, parts, 2) and likelihoods. A lost fish has unlikely points in a corner."""
    along = np.array([{"snout": 1, "tailbase": -1}.get(part, 0) for part in parts])
    points = XY[:, :, None] + along[:, None] * AXIS[:, :, None]
    return np.nan_to_num(points), np.where(np.isnan(points[..., 0]), 0.01, 0.99)


def deeplabcut_table(parts=("centre",)):
    points, likelihood = poses(parts)
    levels = [["net"], ["a", "b", "c"], parts, ["x", "y", "likelihood"]]
    names = ["scorer", "individuals", "bodyparts", "coords"]
    values = np.concatenate([points, likelihood[..., None]], axis=-1).reshape(T, -1)
    return pd.DataFrame(values, columns=pd.MultiIndex.from_product(levels, names=names))


def sleap_labels(parts, fish=range(N), tracked=True):
    points, likelihood = poses(parts)
    skeleton, video = sleap_io.Skeleton(list(parts)), sleap_io.Video("v.mp4", open_backend=False)
    tracks = [sleap_io.Track(name) if tracked else None for name in "abc"]

    def instance(t, k):
        return sleap_io.PredictedInstance.from_numpy(
            points[t, k], skeleton, point_scores=likelihood[t, k], score=0.9, track=tracks[k]
        )

    frames = [sleap_io.LabeledFrame(video, t, [instance(t, k) for k in fish]) for t in range(T)]
    return sleap_io.Labels(frames)


def sleap(path, parts=("centroid",), **axes):
    sleap_io.save_analysis_h5(sleap_labels(parts), path / "f.h5", **axes)
    return path / "f.h5"


def older_sleap(path, parts=("centroid",)):
    with h5py.File(sleap(path, parts), "a") as file:
        del file["tracks"].attrs["dims"], file["point_scores"].attrs["dims"]
    return path / "f.h5"


def sleap_csv(path, parts=("centroid",), form="sleap", **animals):
    sleap_io.save_csv(sleap_labels(parts, **animals), path / "f.csv", format=form)
    return path / "f.csv"


def matlab(path, version, **variables):
    """Beside the tracks stands what else a workspace holds."""
    cell = np.array([np.ones((4, 4)), XY, "text"], object)
    variables |= {"note": "n" * T, "frames": np.zeros((0, 0)), "cell": cell, "input": "a lamp"}
    hdf5storage.savemat(str(path / "f.mat"), variables, format=version, store_python_metadata=False)
    return path / "f.mat"


def stacked(path, above, names, cells, units=""):
    """A motion capture's table, with the rows `above` its own, repeating `names`."""
    body = pd.DataFrame(np.c_[np.arange(T), SECONDS, cells.reshape(T, -1)])
    header = [*above, "Frame,Time (Seconds)" + f",{names}" * N, *[units] * bool(units)]
    (path / "f.csv").write_text("\n".join([*header, body.to_csv(index=False, header=False)]))
    return path / "f.csv"


def vicon(path):
    markers = ",," + "".join(f"tank:m{k},," for k in range(N))
    return stacked(path, ["Trajectories", str(RATE), markers], "X,Y", XY, "," + ",mm" * 2 * N)


def motive(path):
    above = ["Format Version,1.23,Take Name,fish,Length Units,Meters", ""]
    above += [",Type" + ",Rigid Body" * 5 * N, ",Name" + "".join(f",f{k}" * 5 for k in range(N))]
    above += ["," + "".join(f",{k}" * 5 for k in range(N))]
    above += ["," + (",Rotation" * 3 + ",Position" * 2) * N]
    return stacked(path, above, "X,Y,W,X,Y", np.dstack([AXIS, HEADING, XY]))


def ethovision(path):
    above = '"Number of header lines:";"5";\n"Experiment";"fish";\n" "\n'
    above += (
        '"Trial time";"Recording time";"X center";"Y center";"Area";\n"ms";"s";"cm";"cm";"cm²";\n'
    )
    for k in range(N):
        rows = pd.DataFrame(np.c_[1000 * SECONDS, SECONDS, XY[:, k], U])
        body = rows.to_csv(sep=";", na_rep="-", index=False, header=False, lineterminator=";\n")
        (path / f"subject {k}.txt").write_text(above + body, "utf-16")
    return sorted(path.iterdir())


class Labelled:
    """As much of xarray's DataArray as the reader uses."""

    def __init__(self, values, dims):
        self.values, self.dims, self.ndim = values, dims, len(dims)

    def transpose(self, *dims):
        return self.values.transpose([self.dims.index(name) for name in dims])


class Dataset(SimpleNamespace):
    def __getitem__(self, name):
        return (self.data_vars | self.coords)[name]


def movement(parts=("centroid",)):
    points, likelihood = poses(parts)
    variables = {
        "position": Labelled(
            points.transpose(0, 3, 2, 1), ("time", "space", "keypoints", "individuals")
        ),
        "confidence": Labelled(likelihood, ("time", "individuals", "keypoints")),
    }
    coords = {"time": SECONDS, "keypoints": parts, "individuals": ["a", "b", "c"]}
    return Dataset(data_vars=variables, coords=coords, attrs={"time_unit": "seconds", "fps": RATE})


def csv(path, table, **options):
    table.to_csv(path / "f.csv", **{"index": False} | options)
    return path / "f.csv"


def hdf5(path, **arrays):
    with h5py.File(path / "f.h5", "w") as file:
        for key, array in arrays.items():
            file[key] = array
        file.attrs["frames_per_second"] = RATE
    return path / "f.h5"


def trex(path, suffix):
    files = [path / f"video_fish{k}{suffix}" for k in range(N)]
    for k, file in enumerate(files):
        x, y = np.nan_to_num(XY[:, k].T, nan=np.inf)
        columns = {"frame": np.arange(T), "X": x + 1, "Y": y + 1, "time": SECONDS}
        columns |= {"X#wcentroid": x, "Y#wcentroid": y}
        if suffix == ".npz":
            np.savez(file, **columns, tracklets=[[0, 50], [60, 90]])
        else:
            pd.DataFrame(columns).iloc[:, [0, 1, 2, 4, 5, 0, 3]].to_csv(file, index=False)
    return files


def pedestrians(path):
    rows = (
        long()[["id", "frame", "x", "y"]]
        .sort_values("id")
        .to_csv(sep="\t", header=False, index=False)
    )
    (path / "f.txt").write_text(f"# framerate: {RATE}.00\n\n# PersID\tFrame\tX\tY\n{rows}")
    return path / "f.txt"


def saved(path, name, save):
    save(path / name)
    return path / name


LAYOUTS = {
    "long": lambda p: csv(p, long().sample(frac=1, random_state=0)),
    "individuals": lambda p: csv(p, long("individuals", ["c", "a", "b"])),
    "fish": lambda p: csv(p, long("fish")),
    "ids 1 and 01": lambda p: csv(p, long(ids=["1", "01", "001"])),
    "ids of 18 digits": lambda p: csv(p, long(ids=10**17 + np.arange(N))),
    "pedestrians": pedestrians,
    "idtracker.ai csv": lambda p: csv(p, wide("{axis}{k}").assign(seconds=SECONDS.round(3))),
    "idtracker.ai h5": lambda p: hdf5(p, trajectories=XY, id_probabilities=np.ones((T, N, 1))),
    "AnimalTA": lambda p: csv(p, wide("{AXIS}_Arena0_Ind{k}").assign(Frame=range(T)), sep=";"),
    "wide": lambda p: wide("fish{k}_{axis} (cm)"),
    "wide, with full-width brackets": lambda p: wide("fish{k}_{axis} （cm）"),
    "long, with full-width brackets": lambda p: long().rename(columns={"x": "x（cm）"}),
    "DeepLabCut csv": lambda p: csv(p, deeplabcut_table(), index=True),
    "DeepLabCut csv, saved again": lambda p: csv(
        p, deeplabcut_table(), index=True, sep=";", encoding="utf-8-sig", lineterminator=";\r\n"
    ),
    "DeepLabCut DataFrame": lambda p: deeplabcut_table(),
    "SLEAP h5": sleap,
    "SLEAP h5, standard": lambda p: sleap(p, preset="standard"),
    "SLEAP h5, in any order": lambda p: sleap(p, frame_dim=1, track_dim=3, node_dim=0, xy_dim=2),
    "SLEAP h5, older": older_sleap,
    "SLEAP csv": sleap_csv,
    "SLEAP csv of points": lambda p: sleap_csv(p, form="points"),
    "FastTrack": lambda p: long().set_axis(["imageNumber", "id", "xBody", "yBody"], axis=1),
    "Vicon": vicon,
    "Motive": motive,
    "EthoVision": ethovision,
    "TRex csv": lambda p: trex(p, ".csv"),
    "TRex npz": lambda p: trex(p, ".npz"),
    "npy": lambda p: saved(p, "f.npy", lambda f: np.save(f, XY)),
    "npz": lambda p: saved(p, "f.npz", lambda f: np.savez(f, positions=XY, sizes=[1, 2, 3])),
    "mat": lambda p: matlab(p, "5", s={"tracks": XY}),
    "mat of x and y": lambda p: saved(
        p, "f.mat", lambda f: scipy.io.savemat(f, {"X": XY[..., 0], "Y": XY[..., 1]})
    ),
    "mat 7.3": lambda p: matlab(p, "7.3", s={"tracks": XY}),
    "movement": lambda p: movement(),
}


def scores(source, **options):
    recording = read_recording(source, log=LOG, **options).recall([1, 2])
    return score_recording(recording, n_surrogates=20, observe="kde+relative").scores


@pytest.fixture(scope="module")
def expected():
    found = scores(XY)
    assert found["score"].iloc[0] > 0.8
    return found


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_one_result(layout, expected, tmp_path):
    pd.testing.assert_frame_equal(scores(LAYOUTS[layout](tmp_path)), expected, atol=1e-4)


def test_longitude_and_latitude_become_metres_also_across_the_date_line():
    table, metres = long(), np.radians(6_371_000)
    longitude = (table["x"] / metres / np.cos(np.radians(60)) + 360) % 360 - 180
    table = table[["frame", "id"]].assign(lon=longitude, lat=60 + table["y"] / metres)
    found = np.moveaxis(read_recording(table).frames.positions(np.arange(T)), 0, -1)
    np.testing.assert_allclose(found - found[0, 0], XY - XY[0, 0], atol=1e-3)


@pytest.mark.parametrize("parts", [("tailbase", "snout"), ("snout", "centre", "tailbase")])
@pytest.mark.parametrize(
    "make",
    [
        lambda path, parts: deeplabcut_table(parts),
        lambda path, parts: movement(parts),
        sleap,
        sleap_csv,
        lambda path, parts: sleap_csv(path, parts, "points"),
    ],
)
def test_body_parts_give_a_position_and_a_heading(make, parts, tmp_path):
    found = read_recording(make(tmp_path, parts)).frames.measures
    np.testing.assert_allclose(np.stack([found["x"], found["y"]], axis=-1), XY, atol=1e-9)
    np.testing.assert_allclose(found["heading"], HEADING + 0 * XY[..., 0], atol=1e-9)


@pytest.mark.parametrize("parts", [("snout", "spine1", "spine2", "tailbase"), ("spine1", "spine2")])
@pytest.mark.parametrize("form", ["sleap", "instances", "points"])
def test_sleap_without_tracks_has_one_animal_in_a_row(form, parts, tmp_path):
    lone = read_recording(sleap_csv(tmp_path, parts, form, fish=[0], tracked=False)).frames
    assert len(lone.names) == 1
    np.testing.assert_allclose(lone.measures["x"], XY[:, :1, 0])
    several = read_recording(sleap_csv(tmp_path, parts, form, tracked=False)).frames
    assert several.identity is None
    np.testing.assert_allclose(several.measures["x"], XY[..., 0])


def test_a_single_path_is_one_agent(tmp_path):
    table = pd.DataFrame(XY[:, 0], columns=["trajectories1", "trajectories2"])
    for source in (table, table.assign(seconds=SECONDS), hdf5(tmp_path, trajectories=XY[:, 0])):
        assert read_recording(source).frames.measures["y"].tolist() == XY[:, :1, 1].tolist()


@pytest.mark.parametrize("layout", ["long", "idtracker.ai csv", "idtracker.ai h5"])
def test_files_of_several_animals_are_not_taken_for_one_each(layout, tmp_path):
    files = [LAYOUTS[layout](tmp_path)] * 2
    with pytest.raises(ValueError, match=r"holds several animals.*--trials"):
        read_recording(files)
    assert read_recording(files, trials=True).frames.width == N


def test_deeplabcut_keeps_its_names_and_may_have_one_animal(tmp_path):
    table = deeplabcut_table()
    assert read_recording(csv(tmp_path, table, index=True)).frames.names == ("a", "b", "c")
    lone = read_recording(csv(tmp_path, table.xs("a", axis=1, level=1), index=True))
    assert lone.frames.measures["x"].tolist() == XY[:, :1, 0].tolist()


@pytest.mark.parametrize(
    "layout",
    ["idtracker.ai csv", "idtracker.ai h5", "pedestrians", "TRex csv", "Motive", "EthoVision"],
)
def test_a_file_that_knows_its_rate_joins_a_log_in_seconds(layout, tmp_path):
    log = pd.DataFrame({"time (ms)": 1000 * SECONDS, "u": U})
    recording = read_recording(LAYOUTS[layout](tmp_path), log=log)
    assert recording.frame_rate == pytest.approx(RATE, rel=1e-4)
    assert recording.inputs["u"].tolist() == U.tolist()


@pytest.mark.parametrize("columns", [slice(None, None, -1), slice(1, None)])
def test_deeplabcut_columns_may_be_reordered_or_added(columns, tmp_path):
    cells = pd.read_csv(csv(tmp_path, deeplabcut_table(), index=True), header=None, dtype=str)
    cells["added"] = ["input", "", "", "", *U]
    recording = read_recording(csv(tmp_path, cells.iloc[:, columns], header=False))
    order = np.argsort(recording.frames.names)
    np.testing.assert_allclose(recording.frames.measures["x"][:, order], XY[..., 0])
    np.testing.assert_allclose(recording.inputs["input"], U)


def test_masked_positions_are_absent():
    hidden = np.ma.masked_equal([[[1, 2], [-1, -1]], [[3, 4], [5, 6]]], -1)
    assert read_recording(hidden).frames.present.tolist() == [[True, False], [True, True]]


def test_a_log_needs_a_row_for_each_frame_or_times_in_a_clear_unit():
    log = pd.DataFrame({"u": U})
    assert read_recording(XY, log=log).inputs["u"].tolist() == U.tolist()
    with pytest.raises(ValueError, match="time_ms"):
        read_recording(XY, log=log.assign(time=1000 * SECONDS), frame_rate=RATE)


def test_a_crowd_takes_only_as_many_columns_as_are_present_at_once():
    table = long().assign(id=lambda t: t["id"] + N * (t["frame"] // 10))
    agents = read_recording(table).frames
    assert (len(agents.names), agents.width) == (T // 10 * N, N)
    rows = np.arange(10, T, 10)  # where newcomers take over
    assert np.isnan(agents.track(rows, np.ones(len(rows))).velocity).all()


def test_a_mat_file_may_hold_the_input_and_the_rate(tmp_path):
    scipy.io.savemat(tmp_path / "f.mat", {"xy": XY, "stimulus": U, "fps": RATE})
    recording = read_recording(tmp_path / "f.mat")
    assert recording.inputs["stimulus"].tolist() == U.tolist()
    assert recording.frame_rate == pytest.approx(RATE)


def test_headings_in_an_array_have_units_as_in_a_table(tmp_path):
    def read(degrees=None, **arrays):
        np.savez(tmp_path / "f.npz", **arrays)
        return read_recording(tmp_path / "f.npz", degrees=degrees).frames.measures["heading"]

    np.testing.assert_allclose(read(heading_deg=np.degrees(HEADING)), HEADING)
    np.testing.assert_allclose(read(heading=np.degrees(HEADING), degrees=True), HEADING)
    with pytest.raises(ValueError, match="--degrees or --radians"):
        read(heading=np.degrees(HEADING))
    with pytest.raises(ValueError, match="'x' needs its y"):
        read(heading=HEADING, x=XY[..., 0])


@pytest.mark.parametrize("rate", [0, -1, np.nan])
def test_a_rate_that_the_tracker_did_not_know_is_none(rate, tmp_path):
    np.savez(tmp_path / "f.npz", xy=XY, fps=rate)
    assert read_recording(tmp_path / "f.npz").frame_rate is None


def test_sensors_that_are_named_are_read_even_beside_tracks(tmp_path):
    np.savez(tmp_path / "f.npz", xy=XY, u=U, flow=U[::-1])
    recording = read_recording(tmp_path / "f.npz", sensors="flow")
    assert recording.frames[:, 0].tolist() == U[::-1].tolist()
    assert recording.summary.count("'flow'") == 1
    with pytest.raises(ValueError, match="no column is named 'depth'"):
        read_recording(tmp_path / "f.npz", sensors="depth")


def test_every_column_of_an_array_is_a_sensor_even_if_it_rises():
    assert len(read_recording(np.c_[SECONDS, U.cumsum(), U]).sensors) == 3


def test_several_candidates_are_listed(tmp_path):
    np.savez(tmp_path / "f.npz", raw=XY, smooth=XY[:, :2])
    with pytest.raises(ValueError, match=r"raw \(160, 3, 2\), smooth \(160, 2, 2\).*--variable"):
        read_recording(tmp_path / "f.npz")
    assert read_recording(tmp_path / "f.npz", variable="smooth").frames.width == 2


class Trap:
    def __reduce__(self):
        return pytest.fail, ("the file was unpickled",)


def test_no_file_is_unpickled(tmp_path):
    np.save(tmp_path / "f.npy", {"trajectories": Trap()})
    np.savez(tmp_path / "f.npz", tracks=np.array([Trap()]))
    (tmp_path / "f.pickle").write_bytes(pickle.dumps(Trap()))
    with h5py.File(tmp_path / "f.h5", "w") as file:
        file.create_group("df_with_missing").attrs["pandas_type"] = "frame_table"
    for path in tmp_path.iterdir():
        with pytest.raises(ValueError, match="pickle"):
            read_recording(path)


@pytest.mark.parametrize("layout", ["npy", "npz", "mat", "SLEAP h5"])
@pytest.mark.parametrize("kept", [0, 100, 1000])
def test_a_file_that_was_cut_off_is_refused(layout, kept, tmp_path):
    path = LAYOUTS[layout](tmp_path)
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(ValueError, match="cannot read"):
        read_recording(path)


def test_a_small_file_of_a_huge_array_is_refused_unread(tmp_path):
    with h5py.File(tmp_path / "f.h5", "w") as file:
        file.create_dataset("trajectories", (10**8, 100, 2), float, chunks=True)
    with pytest.raises(ValueError, match="over the limit"):
        read_recording(tmp_path / "f.h5")
