"""A user's own Python file: importing it, and pointing to the line where it fails.

Its module is named after its path and version, under this one. So any process can import it by
that name, and pickle can refer to its classes and functions.
"""

import ast
import functools
import hashlib
import importlib
import importlib.metadata
import inspect
import linecache
import os
import sys
import sysconfig
import threading
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import cache_from_source
from itertools import accumulate
from pathlib import Path
from types import FunctionType, ModuleType

import psutil

__path__: list[str] = []  # only a package has modules under it
PREFIX = f"{__name__}.file_"

_lock = threading.RLock()
_added_folders: list[str] = []  # to the end of sys.path, so that they hide no library
_loaded: dict[Path, bytes] = {}  # the text of each file when it was last imported


@functools.cache
def _library_paths() -> tuple[str, ...]:
    """Python's own folder, ours, and wherever an installer has put a package on the import path."""
    paths = {Path(sysconfig.get_path("stdlib")), Path(__file__).parent}
    for package in importlib.metadata.distributions():
        folder = Path(str(package.locate_file("")))
        if folder.name.endswith("-packages"):
            paths.add(folder)
        elif package.read_text("INSTALLER"):  # with --target, perhaps beside the user's own files
            paths.update(
                folder / file.parts[0] for file in package.files or () if file.parts[0] != ".."
            )
    return tuple(f"{os.path.realpath(path)}{os.sep}" for path in paths)


@functools.lru_cache(4096)
def is_library(file: str) -> bool:
    """Whether a file belongs to Python, to an installed package or to mesa-rc."""
    if not os.path.isabs(file):  # noqa: PTH117 (a name such as <stdin> is no path)
        return file.startswith("<frozen")
    return f"{os.path.realpath(file)}{os.sep}".startswith(_library_paths())


# From Python 3.14 annotations are evaluated when asked for, and may name what was never imported.
if sys.version_info >= (3, 14):
    from annotationlib import Format

    annotations_of = functools.partial(inspect.get_annotations, format=Format.FORWARDREF)
    signature_of = functools.partial(inspect.signature, annotation_format=Format.FORWARDREF)
else:
    annotations_of, signature_of = inspect.get_annotations, inspect.signature


@contextmanager
def users_code(name: str) -> Iterator[None]:
    """Turn a failure into a ValueError that names the user's own line, with the cause chained."""
    try:
        yield
    except (Exception, SystemExit) as error:  # a script's sys.exit() must not end a server
        frames = traceback.extract_tb(error.__traceback__)
        own = [frame for frame in frames if not is_library(frame.filename)]
        place = f"{Path(own[-1].filename).name}, line {own[-1].lineno}" if own else name
        raise ValueError(f"{place}: {type(error).__name__}: {error}") from error


def import_file(path: str | os.PathLike[str]) -> ModuleType:
    """Run a file as a module. It may import its neighbours.

    The same module is returned until the file is edited, or any of the user's own modules that
    it imports, however indirectly. Then all are read anew, and the module has a new `__name__`.
    """
    path = Path(path).absolute()
    if not path.is_file():
        raise ValueError(f"there is no file {path}")
    path = path.resolve()
    with _lock:
        _search_in(str(path.parent))
        source, helpers = path.read_bytes(), helpers_of(path)
        texts = {file: file.read_bytes() for file in helpers.values()}
        if any(_is_stale(name, file, texts[file]) for name, file in helpers.items()):
            _forget(helpers)
        _loaded.update(texts)
        version = hashlib.sha256(b"\0".join([source, *texts.values()]))
        name = f"{PREFIX}{bytes(path).hex()}_{version.hexdigest()[:16]}"
        if getattr(sys.modules.get(name), "__name__", None) != name:
            linecache.checkcache()
            module = sys.modules[name] = ModuleType(name)
            module.__file__ = str(path)
            try:
                with users_code(path.name):
                    exec(compile(source, path, "exec", dont_inherit=True), vars(module))
            except BaseException:
                del sys.modules[name]
                raise
        return sys.modules[name]


class _Importer(MetaPathFinder, Loader):
    """Finds a file by its module's name. If it has been edited since, the new version is given."""

    def find_spec(self, name: str, *_: object, **__: object) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name.startswith(PREFIX) else None

    def exec_module(self, module: ModuleType) -> None:
        path, _ = module.__name__.removeprefix(PREFIX).split("_")
        del sys.modules[module.__name__]
        sys.modules[module.__name__] = import_file(os.fsdecode(bytes.fromhex(path)))


sys.meta_path.append(_Importer())


def helpers_of(path: Path, package: str = "") -> dict[str, Path]:
    """The user's own modules that a file imports, directly or not, even within a function."""
    found: dict[str, Path] = {}
    unread = [(path, package)]
    while unread:
        for name, file in own_modules(_imported_names(*unread.pop())):
            if name not in found and file != path:
                found[name] = file
                unread.append((file, name if file.stem == "__init__" else name.rpartition(".")[0]))
    return found


def own_modules(names: Iterable[str]) -> Iterator[tuple[str, Path]]:
    """Find, without importing them, those of the modules and their parents that are the user's."""
    for name in names:
        folders, parts = sys.path, name.split(".")
        for depth, part in enumerate(parts, 1):
            spec = PathFinder.find_spec(part, folders)
            if spec is None or is_library(spec.origin or ""):
                break
            if spec.origin and spec.origin.endswith(".py"):
                yield ".".join(parts[:depth]), Path(spec.origin).resolve()
            folders = list(spec.submodule_search_locations or [])


def _imported_names(path: Path, package: str) -> Iterator[str]:
    try:
        tree = ast.parse(path.read_bytes())
    except (SyntaxError, ValueError):  # running the file reports that, with its line
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            parent = package.rsplit(".", node.level - 1)[0] if node.level else ""
            for alias in node.names:
                yield ".".join(filter(None, (parent, node.module, alias.name)))


def _search_in(folder: str) -> None:
    """Put a folder on the import path, ahead of those of the files that were read before."""
    if folder not in sys.path or folder in _added_folders:
        _added_folders[:] = dict.fromkeys([folder, *_added_folders])
        sys.path[:] = [entry for entry in sys.path if entry not in _added_folders] + _added_folders
    importlib.invalidate_caches()


def _is_stale(name: str, file: Path, text: bytes) -> bool:
    """Whether importing `name` could give anything but this text of this file."""
    imported = getattr(sys.modules.get(name), "__file__", None)
    if imported and Path(imported).resolve() != file:
        return not is_library(imported)  # a namesake, from the folder of another file
    if file in _loaded:
        return _loaded[file] != text
    return not imported or file.stat().st_mtime > psutil.Process().create_time()


def _forget(helpers: dict[str, Path]) -> None:
    for name, file in helpers.items():
        # A package keeps its modules as attributes, so it goes too, even if it is a bare folder.
        for package in accumulate(name.split("."), "{}.{}".format):
            sys.modules.pop(package, None)
        # Python's own cache misses an edit that keeps the size, within the same second.
        cached = Path(cache_from_source(str(file)))
        with suppress(OSError):
            if cached.stat().st_mtime < file.stat().st_mtime + 1:
                cached.unlink()


def source_file(kind: type | FunctionType) -> Path | None:
    """The file whose import defines a class or function; None in a notebook, script or package."""
    module = sys.modules.get(kind.__module__)
    alone = kind.__module__ != "__main__" and not getattr(module, "__package__", None)
    file = getattr(module, "__file__", None)
    return Path(file) if alone and file and getattr(module, kind.__name__, None) is kind else None
