import os
import zipfile
from pathlib import Path

import pytest

from mesa_rc.atomic import write_atomically
from mesa_rc.cli.output import check_outputs


def test_a_failed_write_leaves_the_old_file_and_no_litter(tmp_path):
    path = tmp_path / "result"
    path.write_bytes(b"old")
    with pytest.raises(KeyboardInterrupt), write_atomically(path) as file:
        file.write(b"new")
        raise KeyboardInterrupt
    assert path.read_bytes() == b"old"
    assert list(tmp_path.iterdir()) == [path]


def test_a_private_file_stays_private(tmp_path):
    path = tmp_path / "result"
    path.touch(0o600)
    with write_atomically(path) as file:
        file.write(b"new")
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (b"new", 0o600)


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(ValueError, match="no folder"), write_atomically(tmp_path / "a" / "b"):
        pass


@pytest.mark.parametrize("link", [None, os.symlink, os.link])
def test_an_input_is_refused_under_any_name(tmp_path, link):
    data = out = tmp_path / "data.csv"
    data.write_text("y\n1\n")
    if link:
        link(data, out := tmp_path / "out.csv")
    with pytest.raises(ValueError, match="input itself"):
        check_outputs("wave", None, data, csv=out)


@pytest.mark.parametrize(
    ("role", "name"), [("csv", "d.toml"), ("model", "b.csv"), ("model", "book.xlsx")]
)
def test_a_file_of_another_kind_is_refused(tmp_path, role, name):
    with zipfile.ZipFile(tmp_path / name, "w") as archive:
        archive.writestr("xl/workbook.xml", "precious")
    with pytest.raises(ValueError, match="exists and is not"):
        check_outputs(**{role: tmp_path / name})


def test_a_link_counts_as_the_file_that_it_leads_to(tmp_path):
    (tmp_path / "model.py").write_text("precious")
    (tmp_path / "plot.png").symlink_to(tmp_path / "model.py")
    with pytest.raises(ValueError, match="not an image"):
        check_outputs(figure=tmp_path / "plot.png")


def test_earlier_outputs_may_be_replaced(tmp_path):
    saved = next(
        filter(zipfile.is_zipfile, (Path(__file__).parent / "files" / "format-1").iterdir())
    )
    outputs = {"csv": tmp_path / "a.CSV", "figure": tmp_path / "a.png", "model": tmp_path / "a"}
    for path in outputs.values():
        path.write_bytes(saved.read_bytes()[:100])
    check_outputs(**outputs)
    with pytest.raises(ValueError, match="one file"):
        check_outputs(figure=outputs["figure"], model=outputs["figure"])


def test_a_special_file_is_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with pytest.raises(ValueError, match="pipe or socket"), write_atomically(pipe):
        pass
    assert pipe.is_fifo()
