import sys

import pytest

from mesa_rc.source import import_file


def write(folder, **texts):
    for name, text in texts.items():
        path = folder / f"{name.replace('__', '/')}.py"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    return folder / "main.py"


@pytest.fixture(autouse=True)
def _own_import_path(monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())


@pytest.mark.parametrize(
    "main",
    [
        "from middle import X\ndef value(): return X",
        "def value():\n    import middle\n    return middle.X",
        "from kit import relay\ndef value(): return relay.X",
    ],
)
def test_an_edit_to_a_helper_is_read_and_renames_the_module(tmp_path, main):
    helpers = {"middle": "from kit.deep import X", "kit__relay": "from .deep import X"}
    path = write(tmp_path, main=main, kit__deep="X = 1", **helpers)
    first = import_file(path)
    assert first.value() == 1 and import_file(path) is first
    write(tmp_path, kit__deep="X = 2")
    second = import_file(path)
    assert second.value() == 2 and second.__name__ != first.__name__
    write(tmp_path, kit__deep="X = 1")
    assert import_file(path).value() == 1


def test_each_file_gets_the_helper_beside_it(tmp_path):
    for n in (1, 2):
        path = write(tmp_path / str(n), main="from namesake import X", namesake=f"X = {n}")
        assert n == import_file(path).X


def test_a_fault_in_a_helper_names_its_line(tmp_path):
    with pytest.raises(ValueError, match=r"faulty\.py, line 2: ZeroDivisionError"):
        import_file(write(tmp_path, main="import faulty", faulty="\n1 / 0"))
