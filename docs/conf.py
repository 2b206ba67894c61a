"""The manual as a site: uv run sphinx-build -W -c docs . site

The source is the whole checkout, so that the relative links that work in the repository work on
the site too. The pages are plain Markdown. What only a site needs is added to them here: the
navigation, which comes from the README's table of pages, and the docstrings.
"""

import inspect
import re
import shutil
from pathlib import Path

from sphinx.application import Sphinx

import mesa_rc

project, release = "mesa-rc", mesa_rc.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
root_doc = "README"
include_patterns = ["*.md", "docs", "docs/*.md", "benchmarks", "benchmarks/*.md"]
myst_heading_anchors = 4
default_role = "literal"  # in a docstring, `this` is code
autodoc_typehints = "none"  # the docstrings give the types, in words
autodoc_member_order = "bysource"
autodoc_inherit_docstrings = False
# Types stay text, or a word such as "path" would link to any attribute of that name.
napoleon_use_param = False
napoleon_custom_sections = [("Attributes", "params_style")]
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = f"mesa-rc {release}"
html_static_path = html_css_files = ["site.css"]
html_copy_source = html_show_copyright = False
html_show_search_summary = False  # excerpts are fetched, which a browser refuses to do from files


def directive(name: str, *lines: str) -> str:
    return "\n".join([f"\n```{{{name}}}", *lines, "```\n"])


def navigation(readme: str) -> str:
    """A table of contents for each section of the README's table, and one for the benchmarks."""
    sections: dict[str, list[str]] = {}
    for row in re.findall(r"^\|.*", readme.partition("\n## Manual\n")[2], re.MULTILINE):
        if title := re.match(r"\| \*\*(.+?)\*\*", row):
            pages = sections[title[1]] = []
        for text, page in re.findall(r"\[(.+?)\]\(([^)#]+)\.md\)", row):
            pages.append(f"{text[0].upper()}{text[1:]} <{page}>")
    sections["Benchmarks"] = ["benchmarks/*"]
    return "".join(
        directive("toctree", ":hidden:", ":glob:", f":caption: {title}", "", *pages)
        for title, pages in sections.items()
    )


def result_classes() -> list[type]:
    """The classes that users get from a public function or method, and need not import."""
    public = [getattr(mesa_rc, name) for name in mesa_rc.__all__]
    # A swarm's methods hand out parts of the engine, which are no results.
    owners = [k for k in public if isinstance(k, type) and not issubclass(k, mesa_rc.SwarmModel)]
    methods = [method for kind in owners for method in vars(kind).values()]
    calls = [f for f in public + methods if inspect.isfunction(f) and f.__name__[0] != "_"]
    kinds = {inspect.signature(call).return_annotation for call in calls}
    ours = [k for k in kinds if isinstance(k, type) and k.__module__.startswith("mesa_rc")]
    return sorted(set(ours) - set(public), key=lambda kind: kind.__name__)


def with_docstrings(page: str) -> str:
    """Link the public names in the API's page to their docstrings, and append those."""
    page = re.sub(f"`({'|'.join(mesa_rc.__all__)})`", r"{py:obj}`~mesa_rc.\1`", page)
    page += "\n## Functions and classes\n"
    page += directive("eval-rst", ".. automodule:: mesa_rc", "   :members:")
    page += "\n## What they return\n"
    for kind in result_classes():
        name = f"{kind.__module__}.{kind.__name__}"
        page += directive("eval-rst", f".. autoclass:: {name}()", "   :members:")
    return page


def complete(app: Sphinx, name: str, source: list[str]) -> None:
    source[0] = source[0].replace(" ± ", "\N{NO-BREAK SPACE}±\N{NO-BREAK SPACE}")
    if name == root_doc:
        source[0] += navigation(source[0])
    elif name == "docs/api":
        source[0] = with_docstrings(source[0])


def skip_member(
    app: Sphinx, what: str, name: str, member: object, skip: bool, options: object
) -> bool:
    """Leave out a class that another only names, as `Agent`, and what scikit-learn generates."""
    is_named = what == "class" and isinstance(member, type)
    return skip or is_named or bool(re.fullmatch(r"set_\w+_request", name))


def add_index(app: Sphinx, error: Exception | None) -> None:
    if error is None:
        shutil.copy(Path(app.outdir, f"{root_doc}.html"), Path(app.outdir, "index.html"))


def setup(app: Sphinx) -> None:
    app.connect("source-read", complete)
    app.connect("autodoc-skip-member", skip_member)
    app.connect("build-finished", add_index)
