import io
import json
import pickle
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.svm import SVR

import mesa_rc
from mesa_rc import ReservoirRegressor, define, load, make_reservoir, save, side_by_side
from mesa_rc.files import format1
from mesa_rc.files.encoding import decode, encode
from mesa_rc.reservoirs.esn import ESN
from mesa_rc.reservoirs.registry import RESERVOIRS
from tests.files import samples

U = samples.U


def rewritten(path, edit=lambda manifest: None, **replaced):
    """Change a saved file, and keep its checksums right."""
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    manifest = json.loads(members["model.json"])
    edit(manifest)
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in (members | {"model.json": json.dumps(manifest)} | replaced).items():
            archive.writestr(name, data)
    return path


@pytest.fixture
def path(tmp_path):
    save(make_reservoir("esn", n_units=5, rng=0), tmp_path / "model.mrc")
    return tmp_path / "model.mrc"


@pytest.mark.slow
def test_every_model_goes_on_exactly_in_a_new_process(tmp_path):
    models = samples.models()
    for name in RESERVOIRS:
        noise = {"heading_noise": 0.05} if "heading_noise" in define(name).declared else {}
        models[name] = make_reservoir(name, rng=1, **noise)
        models[name].run(U[:10])
    models["default regressor"] = ReservoirRegressor().fit(U[:99], U[1:100])
    models["unused"] = make_reservoir("esn+wave", rng=2)
    for name, model in models.items():
        save(model, tmp_path / f"{name}.mrc")
    script = (
        "import sys, pathlib, numpy, mesa_rc; from tests.files.samples import continued\n"
        "for p in pathlib.Path(sys.argv[1]).glob('*.mrc'):\n"
        "    numpy.save(p.with_suffix('.npy'), continued(mesa_rc.load(p)))"
    )
    subprocess.run([sys.executable, "-c", script, tmp_path], check=True, cwd=samples.ROOT)
    for name, model in models.items():
        theirs = np.load(tmp_path / f"{name}.npy")
        np.testing.assert_array_equal(theirs, samples.continued(model), err_msg=name)


STORED = sorted(samples.ROOT.glob("tests/files/format-?/*.mrc"))


@pytest.mark.parametrize("path", STORED, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_file_of_every_format_still_opens_and_goes_on(path):
    expected = json.loads(path.with_name("continued.json").read_text())[path.stem]
    outputs = samples.continued(load(path))
    np.testing.assert_allclose(outputs, expected, rtol=1e-6, atol=1e-6)


def test_a_stored_model_keeps_its_reservoir_and_the_record_of_its_choice(path):
    model = ReservoirRegressor().fit(U[:99], U[1:100])
    save(model, path)
    assert load(path).definition_ == model.definition_
    assert len(model.candidates_) > 5 and load(path).candidates_ == model.candidates_


def test_parts_keep_their_seeds_and_reset_replays_them(path):
    joint = side_by_side(make_reservoir("esn", rng=8), make_reservoir("boids", hold=2, rng=9))
    first = joint.run(U[:9])
    save(joint, path)
    loaded = load(path)
    assert repr(loaded) == repr(joint)
    with pytest.raises(ValueError, match="has been running on 1"):
        loaded.run(np.ones((1, 2)))
    loaded.reset()
    np.testing.assert_array_equal(loaded.run(U[:9]), first)


def test_a_default_that_has_changed_since_keeps_its_saved_value(path):
    def as_if_older(manifest):
        assert manifest["model"]["parameters"].keys() == define("esn").declared.keys()
        manifest["model"]["parameters"]["leak_rate"] = 0.77

    assert load(rewritten(path, as_if_older)).settings == {"n_units": 5, "leak_rate": 0.77}


@pytest.mark.parametrize(
    "reservoir", ["esn", ESN, ["esn", "none"], {"a": define("esn", n_units=3)}, define("esn+none")]
)
@pytest.mark.parametrize(
    "seed",
    [np.int64(3), np.random.default_rng(3), np.random.SeedSequence(3), np.random.RandomState(3)],
)
def test_an_unfitted_estimator_keeps_its_parameters(path, reservoir, seed):
    model = ReservoirRegressor(reservoir, washout=3, input_range=(-1, 1), rng=seed)
    save(model, path)
    outputs = [m.fit(U[:40], U[1:41]).predict(U[40:50]) for m in (model, load(path))]
    np.testing.assert_array_equal(*outputs)


def test_column_names_are_kept(path):
    save(ReservoirRegressor("none").fit(pd.DataFrame({"débit": U[:, 0]}), U), path)
    with pytest.raises(ValueError, match="débit"):
        load(path).predict(pd.DataFrame({"other": U[:, 0]}))


@given(
    st.recursive(
        st.none() | st.booleans() | st.integers() | st.floats() | st.text(),
        lambda inner: (
            st.lists(inner)
            | st.tuples(inner, inner)
            | st.dictionaries(st.integers() | st.just("type"), inner)
        ),
        max_leaves=8,
    )
)
def test_plain_values_come_back_as_they_were(value):
    assert repr(decode(json.loads(json.dumps(encode(value, {}), allow_nan=False)), {})) == repr(
        value
    )


def test_own_code_is_refused_and_the_old_file_is_kept(path):
    class Tweaked(ESN):
        pass

    class Mine(mesa_rc.MesaReservoir):
        Model = mesa_rc.BoidsModel

        def apply(self, model, u):
            model.input = u

        def observe(self, model):
            return model.agents.get("heading")

    before = path.read_bytes()
    for model in Tweaked(), Mine(), make_reservoir(["esn", Mine]), ReservoirRegressor(Mine):
        with pytest.raises(ValueError, match="your own model"):
            save(model, path)
    with pytest.raises(ValueError, match="cannot save a BoidsModel"):
        save(mesa_rc.BoidsModel(), path)
    with pytest.raises(ValueError, match=r"save\(model, path\)"):
        save(path, ESN())
    assert path.read_bytes() == before and list(path.parent.iterdir()) == [path]


def test_a_scikit_learn_readout_and_a_function_are_refused(path):
    labels = np.arange(12) % 2
    classifier = mesa_rc.ReservoirClassifier("none", readout=SVR()).fit(np.split(U, 12), labels)
    regressor = ReservoirRegressor("none", readout=SVR()).fit(U, U)
    for model in classifier, regressor, ReservoirRegressor(readout=SVR()):
        with pytest.raises(ValueError, match="scikit-learn readout"):
            save(model, path)
    with pytest.raises(ValueError, match="a function of your own"):
        save(ReservoirRegressor("boids", reservoir_params={"observe": lambda track: track}), path)


def test_a_file_names_no_private_class(path):
    def tags(node):
        children = (
            node.values() if isinstance(node, dict) else node if isinstance(node, list) else ()
        )
        return {node.get("type") if isinstance(node, dict) else None}.union(*map(tags, children))

    for file in samples.FOLDER.glob("*.mrc"):
        save(load(file), path)
        with zipfile.ZipFile(path) as archive:
            assert not tags(json.loads(archive.read("model.json"))) & format1.PARTS
        np.testing.assert_array_equal(samples.continued(load(path)), samples.continued(load(file)))


def test_what_an_estimator_knows_of_its_training_rows_is_kept(path):
    frame = pd.DataFrame({"u": U[:, 0]}, pd.date_range("2020", periods=len(U)))
    model = mesa_rc.ReservoirTransformer(samples.SMALL).set_output(transform="pandas")
    features = model.fit_transform(frame)
    save(model, path)
    pd.testing.assert_frame_equal(load(path).transform(frame), features)
    with pytest.warns(UserWarning, match="from its row 50"):
        load(path).transform(frame[50:])
    with pytest.warns(UserWarning, match="begins before"):
        load(path).transform(2 * frame[50:])
    steps = mesa_rc.ReservoirClassifier(samples.SMALL, per_step=True).fit(U, U[:, 0] > 0.5)
    save(steps, path)
    np.testing.assert_array_equal(load(path).decision_function(U), steps.decision_function(U))


def test_a_file_cut_anywhere_is_refused(path):
    whole = path.read_bytes()
    for length in [*range(0, len(whole), 37), len(whole) - 1]:
        path.write_bytes(whole[:length])
        with pytest.raises(ValueError, match="cut off"):
            load(path)


def test_a_changed_byte_is_refused_or_harmless(path):
    whole, expected, refused = path.read_bytes(), load(path).run(U), 0
    places = range(0, len(whole), 5)
    for at in places:
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 0x55]) + whole[at + 1 :])
        try:
            loaded = load(path)
        except ValueError:
            refused += 1
        else:
            np.testing.assert_array_equal(loaded.run(U), expected)
    assert refused > len(places) / 2


def test_foreign_files_are_refused(path):
    arrays, other = io.BytesIO(), io.BytesIO()
    np.savez(arrays, u=U)
    with zipfile.ZipFile(other, "w") as archive:
        archive.writestr("model.json", '{"format": "layers-model"}')
    for content in b"t,u\n1,2\n", pickle.dumps(U), arrays.getvalue(), other.getvalue():
        path.write_bytes(content)
        with pytest.raises(ValueError, match="is not a model saved by mesa-rc"):
            load(path)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (
            lambda m: m.update({"format": 3, "mesa-rc": "9.0"}),
            "format 3, from mesa-rc 9.0.*upgrade",
        ),
        (lambda m: m["model"].update(type="builtins:print"), "unknown type"),
        (lambda m: m["model"].update(name="models/springs.py"), "unknown reservoir"),
        (lambda m: m["model"]["parameters"].update(novel=1), "newer mesa-rc.*'novel'"),
        (lambda m: m["model"]["state"].pop("bias"), "damaged.*bias"),
        (lambda m: m.update(model=3), "no model"),
    ],
)
def test_newer_and_unknown_contents_are_refused(path, edit, message):
    with pytest.raises(ValueError, match=message):
        load(rewritten(path, edit))


def test_a_pickled_array_is_not_opened(path):
    pickled = io.BytesIO()
    np.save(pickled, np.array([Path("x")], object), allow_pickle=True)
    with pytest.raises(ValueError, match="allow_pickle=False"):
        load(rewritten(path, **{"arrays/0.npy": pickled.getvalue()}))
