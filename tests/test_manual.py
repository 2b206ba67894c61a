"""Every example in the README, the docs and the notebooks runs.

A comment on the line above a block changes that: `<!-- reduced: COMMAND -->` runs a smaller
command in its place, and `<!-- not run: WHY -->` skips it.
"""

import os
import re
import runpy
import shlex
import shutil
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

from mesa_rc import read_definition

ROOT = Path(__file__).parents[1]
README, GUIDES = ROOT / "README.md", sorted(ROOT.glob("docs/*.md"))
PAGES = sorted([*ROOT.glob("*.md"), *GUIDES, *ROOT.glob("benchmarks/*.md")])
NOTEBOOKS = sorted(ROOT.glob("notebooks/*.ipynb"))
BLOCK = re.compile(r"((?:^<!--[^\n]*-->\n)*)^```(\w+)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def examples(page):
    for comments, language, code in BLOCK.findall(page.read_text()):
        if reduced := re.findall(r"<!-- reduced: (.*?) -->", comments):
            language, code = "sh", "\n".join(reduced)
        elif "not run:" in comments:
            continue
        if language == "sh":
            for line in code.replace("\\\n", " ").splitlines():
                if (line := line.removeprefix("uv run ")).startswith("mesa-rc "):
                    yield "command", shlex.split(line, comments=True)[1:]
        elif language == "python" or (language == "toml" and "reservoir =" in code):
            yield language, code


def label(path):
    return path.relative_to(ROOT).as_posix()


@pytest.mark.slow
@pytest.mark.parametrize("page", [p for p in (README, *GUIDES) if any(examples(p))], ids=label)
def test_examples_run(page, cli, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "models", tmp_path / "models")
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "example"}
    for kind, example in examples(page):
        if kind == "python":
            exec(compile(example, page.name, "exec"), names)
        elif kind == "toml":
            Path("example.toml").write_text(example)
            assert read_definition("example.toml").build(0)
        else:
            result = cli(*example)
            assert result.status == 0, (example, result.err)


@pytest.mark.parametrize("page", PAGES + NOTEBOOKS, ids=label)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]


def test_the_readme_lists_every_page():
    table = README.read_text().partition("## Manual")[2]
    assert [page.name for page in GUIDES if f"({label(page)})" not in table] == []


def test_the_manual_leads_to_every_page_of_figures():
    manual = "".join(page.read_text() for page in GUIDES)
    assert [p.name for p in ROOT.glob("benchmarks/*.md") if f"(../{label(p)}" not in manual] == []


def test_the_parameter_reference_is_current():
    written = runpy.run_path(str(ROOT / "docs/make_parameters.py"))["page"]()
    assert (ROOT / "docs/parameters.md").read_text() == written, "run docs/make_parameters.py"


@pytest.fixture(scope="module")
def jupyter():
    """One kernel for all notebooks: each new one would import Mesa and scikit-learn again."""
    client = NotebookClient(nbformat.v4.new_notebook(), timeout=300)
    with client.setup_kernel(env=os.environ | {"MPLBACKEND": ""}):  # so that figures are inline
        yield client


@pytest.mark.slow
@pytest.mark.parametrize("path", NOTEBOOKS, ids=label)
def test_notebooks_are_clean_and_draw_pictures(path, jupyter, tmp_path):
    shutil.copytree(ROOT / "models", tmp_path / "models")
    (folder := tmp_path / "notebooks").mkdir()
    jupyter.nb = notebook = nbformat.read(path, as_version=4)
    assert not any(cell.get("outputs") for cell in notebook.cells)
    start_afresh = f"import os\nos.chdir({str(folder)!r})\n%reset -f"
    notebook.cells.insert(0, nbformat.v4.new_code_cell(start_afresh))
    for index, cell in enumerate(notebook.cells):
        jupyter.execute_cell(cell, index)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert any("image/png" in output.get("data", {}) for output in outputs)
