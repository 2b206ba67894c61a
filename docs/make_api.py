"""Write the API reference from the docstrings: uv run python docs/make_api.py [FOLDER]"""

import inspect
import sys
import warnings
from pathlib import Path

import pdoc

import mesa_rc


def returned_classes() -> dict[str, type]:
    """The package's classes that users get from a public function or method."""
    public = [getattr(mesa_rc, name) for name in mesa_rc.__all__]
    methods = [m for kind in public if isinstance(kind, type) for m in vars(kind).values()]
    calls = [f for f in public + methods if inspect.isfunction(f) and f.__name__[0] != "_"]
    kinds = [inspect.signature(call).return_annotation for call in calls]
    return {k.__name__: k for k in kinds if isinstance(k, type) and "mesa_rc" in k.__module__}


def tidy(kind: pdoc.doc.Class) -> None:
    """Show the real bases, not Mesa's generic ones, and only attributes with text of their own."""
    bases = [base for base in kind.obj.__bases__ if base is not object]
    kind.bases = [(base.__module__, base.__name__, base.__name__) for base in bases]
    for name, member in list(kind.members.items()):
        borrowed = inspect.getdoc(type(inspect.getattr_static(kind.obj, name, None)))
        text = inspect.cleandoc(member.docstring)
        if member.kind == "variable" and (text in ("", borrowed) or text.startswith("Alias for")):
            del kind.members[name]


def write(folder: Path) -> None:
    returned = returned_classes()
    vars(mesa_rc).update(returned)
    mesa_rc.__all__ = sorted({*mesa_rc.__all__, *returned}, key=str.lower)
    package = pdoc.doc.Module(mesa_rc)
    for kind in package.classes:
        tidy(kind)
    pdoc.render.configure(docformat="numpy", search=False)
    folder.mkdir(parents=True, exist_ok=True)
    page = pdoc.render.html_module(package, {"mesa_rc": package})
    (folder / "index.html").write_text(page, encoding="utf-8")


if __name__ == "__main__":
    warnings.filterwarnings("ignore", "Error parsing type annotation")  # Mesa's type parameters
    write(Path(sys.argv[1] if sys.argv[1:] else "site"))
