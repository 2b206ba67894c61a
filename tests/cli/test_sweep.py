import io
import sys
from pathlib import Path

import pandas as pd
import pytest

from mesa_rc.cli import main
from mesa_rc.evaluation.benchmark import benchmark
from mesa_rc.search.runs.scorer import Scorer

SMALL = "--task", "narma2", "--seeds", 2


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_json_has_each_points_mean_and_the_best(cli):
    result = cli("sweep", "esn", "--vary", "N-units=1,8", *SMALL, "--seed", 4, "--json").json
    scores = [benchmark("esn", "narma2", seeds=[4, 5], n_units=n).score.mean() for n in (1, 8)]
    assert [point["score"] for point in result["points"]] == pytest.approx(scores)
    assert result["best"]["parameters"] == {"n_units": 8}
    assert pd.read_parquet(result["file"]).seed.tolist() == [4, 5, 4, 5]


def test_ranges_include_their_end_exactly(cli):
    vary = "--vary", "leak_rate=0.1:0.3:0.1, 1", "--vary", "n_units=3:1:-2"
    assert cli("sweep", "esn", *vary, *SMALL, "--out", "kept", "--plot", "a.svg").status == 0
    frame = pd.read_parquet("kept")
    assert frame.leak_rate.unique().tolist() == [0.1, 0.2, 0.3, 1]
    assert frame.n_units.unique().tolist() == [3, 1]


def test_the_default_folder_follows_the_settings(cli):
    texts = "n_units=2", "n_units=3", "n_units=2"
    a, b, c = (cli("sweep", "esn", "--vary", text, *SMALL, "--json").json["file"] for text in texts)
    assert a == c != b


def test_a_point_is_not_best_by_the_seeds_that_survive(cli, monkeypatch):
    def predict(self, definition, seed):
        if (definition.settings["n_units"], seed) == (8, 0):
            raise ValueError("it blew up")
        return real(self, definition, seed)

    real = Scorer.predict
    monkeypatch.setattr(Scorer, "predict", predict)
    arguments = "sweep", "esn", "--vary", "n_units=8,1", *SMALL, "--workers", 1
    result = cli(*arguments, "--json").json
    assert result["points"][0]["score"] > result["points"][1]["score"]
    assert result["best"]["parameters"] == {"n_units": 1}


def test_failures_are_shown(cli):
    some = cli("sweep", "esn", "--vary", "n_feedback=0,5", *SMALL)
    assert some.status == 0
    assert "2 failed" in some.out
    assert "n_feedback is 5" in some.err
    every = cli("sweep", "esn", "--vary", "n_feedback=5", *SMALL)
    assert every.status == 1
    assert "every run failed" in every.err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "grid is empty"),
        ("--vary n_units=", "no values"),
        ("--vary n_unit=3", "did you mean"),
        ("--vary n_units=1:5", "FIRST:LAST:STEP"),
        ("--vary n_units=1:5:0", "FIRST:LAST:STEP"),
        ("--vary n_units=5:1:1", "FIRST:LAST:STEP"),
        ("--vary leak_rate=0.1:1:1e-12", "too many"),
        ("--vary n_units=1 --vary n_units=2", "twice"),
        ("--vary n_units=1 --plot a.doc", "extension"),
    ],
)
def test_a_mistake_is_one_line_and_leaves_nothing(cli, tmp_path, arguments, message):
    result = cli("sweep", "esn", *arguments.split())
    assert (result.status, result.err.count("\n")) == (1, 1)
    assert message in result.err
    assert not list(tmp_path.iterdir())


def test_output_that_is_redirected_as_cp1252_is_escaped(monkeypatch):
    Path("课.py").write_text("def task(rng): return (u := rng.random(100)), u**2")
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(out := io.BytesIO(), "cp1252"))
    with pytest.raises(SystemExit, match="0"):
        main(["sweep", "esn", "--task", "课.py", "--vary", "n_units=2", "--seeds", "2"])
    sys.stdout.flush()
    assert "esn on \\u8bfe.py" in (text := out.getvalue().decode("cp1252")) and "±" in text
