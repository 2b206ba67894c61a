"""Every public name has a NumPy-style docstring, and the examples in all docstrings run."""

import doctest
import importlib
import inspect
import re
from pathlib import Path

import pytest

import mesa_rc

PACKAGE = Path(mesa_rc.__file__).parent
WITH_EXAMPLES = [
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__")
    for path in sorted(PACKAGE.rglob("*.py"))
    if ">>> " in path.read_text(encoding="utf-8")
]


def sections(docstring):
    _, *parts = re.split(r"^(\w[\w ]*)\n-{3,}\n", inspect.cleandoc(docstring), flags=re.MULTILINE)
    return dict(zip(parts[::2], parts[1::2], strict=True))


def arguments(public):
    """Those of the call. A swarm's are its declared parameters, and only a swarm makes agents."""
    without_any = mesa_rc.SwarmAgent | mesa_rc.SwarmModel | Warning
    if isinstance(public, type) and issubclass(public, without_any):
        return set()
    return set(inspect.signature(public).parameters)


@pytest.mark.parametrize("name", mesa_rc.__all__)
def test_a_public_name_has_its_parameters_and_an_example(name):
    public = getattr(mesa_rc, name)
    found = sections(public.__doc__ or "")
    assert ">>> " in found.get("Examples", "")
    listed = found.get("Parameters", "") + found.get("Attributes", "")
    entries = re.findall(r"^\S[^:\n]*", listed, flags=re.MULTILINE)
    assert arguments(public) - set(re.findall(r"\w+", " ".join(entries))) == set()


def test_the_reference_lists_every_public_name():
    table = (Path(__file__).parents[1] / "docs/api.md").read_text(encoding="utf-8")
    assert [name for name in mesa_rc.__all__ if f"`{name}`" not in table] == []


@pytest.mark.slow
@pytest.mark.parametrize("module", WITH_EXAMPLES)
def test_examples_run(module, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    failed, tried = doctest.testmod(importlib.import_module(module))
    assert tried and not failed
