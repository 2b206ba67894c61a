"""Writing a file so that it is either whole or untouched, and replaces only its own kind."""

import os
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, NamedTuple


class FileKind(NamedTuple):
    """What is being written, and how to tell that an existing file is of the same kind."""

    name: str
    matches: Callable[[Path], bool]


def named_like(name: str, *suffixes: str) -> FileKind:
    """A kind of file that is told by its suffix, such as `.csv`."""
    return FileKind(name, lambda path: path.suffix.lower() in suffixes)


def _is_saved_model(path: Path) -> bool:
    # A zip's first entry has its name at byte 30. So a model that was cut off is still told.
    with path.open("rb") as file:
        return file.read(40)[30:] == b"model.json"


CSV_FILE = named_like("a .csv file", ".csv")
TOML_FILE = named_like("a .toml file", ".toml")
MODEL_FILE = FileKind("a saved model", _is_saved_model)


def writable(path: str | os.PathLike[str], kind: FileKind | None = None) -> Path:
    """Check, before long work, that writing at `path` would succeed and destroy nothing else.

    What is there already must be an ordinary file that is not write-protected, and either empty
    or of the `kind` that is to be written. A link counts as the file that it leads to.
    """
    path = Path(path)
    target = Path(os.path.realpath(path))
    if path.is_dir():
        raise ValueError(f"cannot write {path}: it is a folder")
    if path.exists() and not path.is_file():
        raise ValueError(f"cannot write {path}: it is a device, pipe or socket; name a file")
    if not target.parent.is_dir():
        folder = target.parent if path.is_symlink() else path.parent
        raise ValueError(f"cannot write {path}: there is no folder {folder}")
    if not os.access(target.parent, os.W_OK):
        raise ValueError(f"cannot write {path}: the folder is read-only")
    if target.exists() and not os.access(target, os.W_OK):
        raise ValueError(f"cannot write {path}: the file is read-only")
    if kind and target.exists() and target.stat().st_size and not kind.matches(target):
        raise ValueError(
            f"cannot write {path}: it exists and is not {kind.name}; "
            "choose another name, or delete it first"
        )
    return path


@contextmanager
def write_atomically(
    path: str | os.PathLike[str], kind: FileKind | None = None
) -> Iterator[BinaryIO]:
    """Open a hidden binary file, which replaces `path` when the block ends without an error."""
    target = writable(path, kind).resolve()
    draft = target.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            draft.chmod(target.stat().st_mode)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
