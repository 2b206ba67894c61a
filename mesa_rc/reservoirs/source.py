"""A user's own Python file: importing it, and pointing to the line where it fails."""

import hashlib
import os
import sys
import sysconfig
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType

PREFIX = "mesa_rc_source_"
_LIBRARIES = (
    *(sysconfig.get_path(part) for part in ("stdlib", "purelib")),
    f"{Path(__file__).parents[1]}{os.sep}",
    "<frozen",
)


@contextmanager
def users_code(name: str) -> Iterator[None]:
    """Turn a failure into a ValueError that names the user's own line, with the cause chained."""
    try:
        yield
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        own = [frame for frame in frames if not frame.filename.startswith(_LIBRARIES)]
        place = f"{Path(own[-1].filename).name}, line {own[-1].lineno}" if own else name
        raise ValueError(f"{place}: {type(error).__name__}: {error}") from error


def import_file(path: str | os.PathLike[str]) -> ModuleType:
    """Run a file as a module, once for each version of its text. It may import its neighbours."""
    path = Path(path).absolute()
    if not path.is_file():
        raise ValueError(f"there is no file {path}")
    path, source = path.resolve(), path.read_bytes()
    name = PREFIX + hashlib.sha256(bytes(path) + source).hexdigest()[:16]
    if name not in sys.modules:
        if str(path.parent) not in sys.path:
            sys.path.append(str(path.parent))
        module = sys.modules[name] = ModuleType(name)
        module.__file__ = str(path)
        try:
            with users_code(path.name):
                exec(compile(source, path, "exec", dont_inherit=True), vars(module))
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


def source_file(kind: type) -> Path | None:
    """The file whose import defines a class; None for a notebook, a script or a package."""
    module = sys.modules.get(kind.__module__)
    alone = kind.__module__ != "__main__" and not getattr(module, "__package__", None)
    file = getattr(module, "__file__", None)
    return Path(file) if alone and file and getattr(module, kind.__name__, None) is kind else None
