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
