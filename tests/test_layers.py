"""Imports run one way."""

import ast
import graphlib
from pathlib import Path

import pytest

import mesa_rc

PACKAGE = Path(mesa_rc.__file__).parent
ORDER = ["checks", "atomic", "copying", "source", "operands", "fingerprint", "parallel"]
ORDER += ["compiled", "parameters", "labels", "engine", "tables", "tasks"]
ORDER += ["swarms", "observation", "reservoirs", "readout", "evaluation", "search", "estimators"]
ORDER += ["forecasting", "recordings", "files", "plots", "experiments", "dashboard", "cli"]
ORDER += ["__main__"]


def imported_parts(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            assert not getattr(node, "level", 0), f"{path} has a relative import"
            for alias in node.names:
                dotted = f"{getattr(node, 'module', '')}.{alias.name}".strip(".").split(".")
                if dotted[0] == "mesa_rc" and dotted[1:] not in ([], ["__version__"]):
                    yield dotted[1]


def test_a_part_imports_only_from_the_parts_before_it():
    for path in set(PACKAGE.rglob("*.py")) - {PACKAGE / "__init__.py"}:
        part = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        assert set(imported_parts(path)) <= set(ORDER[: ORDER.index(part) + 1]), path


@pytest.mark.parametrize("name", mesa_rc.__all__)
def test_each_public_name_loads(name):
    assert callable(getattr(mesa_rc, name))


def test_the_engine_has_no_circle_of_imports():
    modules = {
        ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts): ast.parse(
            path.read_text()
        )
        for path in PACKAGE.glob("engine/**/*.py")
    }
    imports = {
        module: {
            name
            for node in ast.walk(tree)
            if isinstance(node, ast.ImportFrom)
            for name in (node.module, *(f"{node.module}.{alias.name}" for alias in node.names))
            if name in modules
        }
        for module, tree in modules.items()
    }
    graphlib.TopologicalSorter(imports).prepare()  # raises at a circle
    layer = ["runtime", "codegen", "frontend", "program", "__init__"].index
    for module, others in imports.items():
        assert all(layer(other.split(".")[2]) <= layer(module.split(".")[2]) for other in others)
