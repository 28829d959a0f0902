"""Writing a file atomically, and comparing paths."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

PARTIAL_SUFFIX = ".shotwright-partial"


def settle(path: Path) -> None:
    """Onto the disk. Otherwise a machine that dies may leave an empty file under a name that promises a whole one."""
    with path.open("rb+") as file:
        os.fsync(file.fileno())


def get_partial_path(path: Path) -> Path:
    return path.with_name(f".{path.name}{PARTIAL_SUFFIX}")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A path to write to, which becomes `path` in one step if the block ends well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = get_partial_path(path)
    partial.unlink(missing_ok=True)
    try:
        yield partial
        settle(partial)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_text(path: Path, text: str | Iterable[str]) -> None:
    # File names need not be valid Unicode; escaping such bytes keeps the file valid UTF-8 and JSON.
    with (
        replacing(path) as partial,
        partial.open("w", encoding="utf-8", errors="backslashreplace", newline="\n") as file,
    ):
        file.writelines([text] if isinstance(text, str) else text)


def absolute(path: Path | str) -> Path:
    """Without `..`, but with symbolic links kept, since users link footage into their input folder."""
    if isinstance(path, Path) and path.is_absolute() and ".." not in path.parts:
        return path
    return Path(os.path.normpath(Path(path).absolute()))


def is_within(path: Path, folder: Path) -> bool:
    """As `is_relative_to`, which takes ten times as long to say no; a list may have a million paths."""
    return os.path.normcase(f"{path}{os.sep}").startswith(os.path.normcase(f"{folder}".rstrip(os.sep) + os.sep))
