import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

from mesa_rc.search.runs.journal import open_journal, read_runs
from mesa_rc.search.sweep import sweep

RELEASED = Path(__file__).parents[1] / "files" / "format-1-folders"


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize(("name", "n_rows"), [("sweep", 8), ("sweep-killed", 5)])
def test_a_sweep_of_format_1_gives_up_its_rows(tmp_path, name, n_rows):
    folder = shutil.copytree(RELEASED / name, tmp_path / name)
    expected = pd.read_parquet(RELEASED / "sweep" / "results.parquet").drop(columns="error")
    pd.testing.assert_frame_equal(read_runs(folder).drop(columns="error"), expected.head(n_rows))
    assert contents(folder) == contents(RELEASED / name)
    grid = {"n_units": [3, 6], "leak_rate": [0.5, 1]}
    with pytest.raises(ValueError, match="read_runs"):  # other code made those scores
        sweep("esn", grid, task="narma2", seeds=2, folder=folder)
    assert read_runs(folder).score.tolist() == expected.score.head(n_rows).tolist()


def test_a_worm_of_format_1_gives_up_its_rows(tmp_path, cli):
    folder = shutil.copytree(RELEASED / "worm", tmp_path / "worm")
    assert cli("worm", "--out", folder).status == 1
    assert contents(folder) == contents(RELEASED / "worm")
    stored = json.loads((folder / "evaluations.json").read_text())["evaluations"]
    rows = read_runs(folder)
    assert rows.n_units.tolist() == [10, 1, 4, 2]
    assert rows.error.tolist() == [row["error"] for row in stored]
    assert rows.confirmed_error[2] == pytest.approx(0.2651, abs=1e-4)


def test_a_file_that_is_edited_during_the_work_is_kept(tmp_path):
    with open_journal(tmp_path, {}, ["best.toml"]) as journal:
        for text in b"first", b"second":
            with journal.write("best.toml") as file:
                file.write(text)
        (tmp_path / "best.toml").write_text("edited")
        with pytest.raises(ValueError, match="was edited"), journal.write("best.toml") as file:
            file.write(b"third")
    assert (tmp_path / "best.toml").read_text() == "edited"


def test_a_newer_format_and_a_damaged_journal_are_refused(tmp_path):
    with open_journal(tmp_path, {"format": 99}):
        pass
    with pytest.raises(ValueError, match="upgrade"):
        read_runs(tmp_path)
    (tmp_path / "_journal.sqlite").write_text("not a database, but long enough to be read as one")
    with pytest.raises(ValueError, match="cannot use"):
        read_runs(tmp_path)


READER = """
from pathlib import Path

import numpy as np

import mesa_rc
from mesa_rc.parameters import Parameters


class Reader(mesa_rc.Reservoir):
    name = "reader"

    class Parameters(Parameters):
        size: int = mesa_rc.parameter(1, "", 1, 9)

    def advance(self, inputs):
        gain = float(Path("gain.txt").read_text())
        return gain * np.roll(inputs, 1) + 0.1 * np.roll(inputs, 2)


def task(rng):
    u = rng.uniform(-1, 1, 100)
    return u, np.roll(u, 1)
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    "command",
    [
        "tune --vary size=1:3 --budget 2",
        "sweep --vary size=1,2 --seeds 1",
        "worm --vary size=1:3 --budget 2 --seeds 1 --metric score --target 0.5",
    ],
)
def test_a_folder_is_refused_once_a_file_that_the_model_reads_has_changed(
    command, cli, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    Path("reader.py").write_text(READER)
    arguments = (
        *command.split(),
        "reader.py",
        "--task",
        "reader.py",
        "--workers",
        1,
        "--out",
        "runs",
    )
    Path("gain.txt").write_text("1")
    assert cli(*arguments).status == 0
    stored = read_runs("runs")
    for gain, now in ("0.9", "which now has 0.9"), ("none", "which now fails with"):
        Path("gain.txt").write_text(gain)
        refused = cli(*arguments)
        assert refused.status == 1 and now in refused.err
    Path("gain.txt").write_text("1")
    assert cli(*arguments).status == 0
    pd.testing.assert_frame_equal(read_runs("runs"), stored)


def test_on_another_kind_of_processor_only_a_large_difference_is_refused(tmp_path):
    with open_journal(tmp_path, {}) as journal:
        journal.note_processor("one")
        with pytest.raises(ValueError, match=r"now has 0\.51"):
            journal.check_repeats("score", 0.5, 0.51)
        journal.note_processor("another")
        journal.check_repeats("score", 0.5, 0.51)
        with pytest.raises(ValueError, match=r"now has 0\.003"):
            journal.check_repeats("score", 0.98, 0.003)


@pytest.mark.parametrize(("name", "n_rows"), [("sweep", 2), ("worm", 2), ("tuning", 13)])
def test_a_folder_of_format_2_gives_up_its_rows(name, n_rows):
    folder = RELEASED.with_name("format-2-folders") / name
    before, rows = contents(folder), read_runs(folder)
    assert len(rows) == n_rows and rows.n_units.between(1, 1000).all()
    assert contents(folder) == before
