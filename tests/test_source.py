import pickle
import subprocess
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


def test_another_process_unpickles_a_files_classes_and_functions(tmp_path):
    text = "class Box:\n    def get(self): return 6\ndef seventh(n): return 7 * n\n"
    module = import_file(write(tmp_path / "my models.v2", main=text))
    script = "import pickle, sys; box, f = pickle.load(sys.stdin.buffer); print(f(box.get()))"
    sent = pickle.dumps((module.Box(), module.seventh))
    assert int(subprocess.check_output([sys.executable, "-c", script], input=sent)) == 42


def test_a_pickle_outlives_an_edit_and_its_undoing(tmp_path):
    first = import_file(write(tmp_path, main="def value(): return 1"))
    sent = pickle.dumps(first.value)
    write(tmp_path, main="def value(): return 2")
    assert pickle.loads(sent)() == 1
    del sys.modules[first.__name__]  # as in a new process
    assert pickle.loads(sent)() == 2
    assert import_file(write(tmp_path, main="def value(): return 1")).value() == 1


@pytest.mark.slow
def test_what_is_installed_is_a_library_wherever_it_is(tmp_path):
    """As under `uv run --with`, which puts another folder first, and with a path that has `..`."""
    for folder in ("overlay/site-packages", "target"):
        (about := tmp_path / folder / "extra-1.dist-info").mkdir(parents=True)
        for name, text in {
            "METADATA": "Name: extra",
            "INSTALLER": "uv",
            "RECORD": "extra.py,,",
        }.items():
            (about / name).write_text(text)
        (about.parent / "extra.py").touch()
    files = ["overlay/site-packages/extra.py", "target/extra.py", "target/own.py", "own.py"]
    script = f"""
import site, sys, numpy
site.getsitepackages = lambda: []
sys.path[:0] = [r"{tmp_path}/target/../overlay/site-packages", r"{tmp_path}/target"]
from mesa_rc.source import is_library
print(*(is_library(r"{tmp_path}/" + file) for file in {files}), is_library(numpy.__file__))
"""
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert printed.split() == ["True", "True", "False", "False", "True"]
