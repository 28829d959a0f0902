"""What takes up room in a store, and giving back what no build needs.

A store lists the output folders that have used it. Each of those lists the stored folders that its last finished run
used, and says since when it has been unfinished.
"""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import dataclass
from math import inf
from pathlib import Path

from shotwright.cache.directory import (
    BUILDS,
    MEDIA,
    OBSOLETE_VALUES,
    PARTIAL,
    RETIRED,
    SHARES,
    VALUES,
    delete_cache_entry,
    find_cache_root,
    is_cache_root,
    list_cache_entries,
)
from shotwright.errors import Refused
from shotwright.export.folder import MANIFEST_FILE, RUN_FILE, STORE_FOLDER
from shotwright.export.presence import present_in
from shotwright.files import absolute, write_text
from shotwright.local_paths import RUNS_FOLDER

USED_FILE, UNFINISHED_FILE, STORE_FILE = "used.txt", "unfinished", "store.txt"


def name_in_store(folder: Path, store: Path) -> str:
    return hashlib.sha256(os.fsencode(_way(store, folder))).hexdigest()[:16]


def _way(start: Path, end: Path) -> str:
    """Relative where one holds the other, so that they may be moved together."""
    return os.path.relpath(end, start) if start.is_relative_to(end) or end.is_relative_to(start) else str(end)


def note_start(folder: Path, store: Path) -> None:
    """Other shards may be doing the same, so no file is replaced that is already right."""
    entry = store / BUILDS / name_in_store(folder, store)
    entry.parent.mkdir(parents=True, exist_ok=True)
    for path, way in (entry, _way(store, folder)), (folder / RUNS_FOLDER / STORE_FILE, _way(folder, store)):
        if not path.is_file() or path.read_bytes() != os.fsencode(way):
            path.write_bytes(os.fsencode(way))
    if not (marker := folder / RUNS_FOLDER / UNFINISHED_FILE).exists():
        marker.touch()


def note_finish(folder: Path, used: Iterable[str]) -> None:
    write_text(folder / RUNS_FOLDER / USED_FILE, "\n".join(sorted(used)))
    (folder / RUNS_FOLDER / UNFINISHED_FILE).unlink()


def size_of(path: Path) -> int:
    if path.is_file():
        return path.stat().st_size
    return sum(os.lstat(Path(folder, name)).st_size for folder, _, names in os.walk(path) for name in names)


@dataclass(frozen=True)
class Space:
    store: Path
    builds: list[Path]

    @classmethod
    def of(cls, path: Path) -> Space:
        """From an output folder or from a store."""
        path = absolute(path)
        own = [path] if (path / RUN_FILE).is_file() else []
        pointer = path / RUNS_FOLDER / STORE_FILE
        store = absolute(
            path / (os.fsdecode(pointer.read_bytes()) if pointer.is_file() else STORE_FOLDER if own else "")
        )
        if not is_cache_root(store := find_cache_root(store)):
            raise Refused(
                f'"{path}" is neither a cache directory that Shotwright owns nor an output directory with one.'
            )
        listed = [absolute(store / os.fsdecode(entry.read_bytes())) for entry in list_cache_entries(store, BUILDS)]
        return cls(store, [folder for folder in dict.fromkeys([*own, *listed, store.parent]) if _is_build(folder)])

    def parts(self) -> dict[str, list[Path]]:
        used, since = set[str](), inf
        for runs in (folder / RUNS_FOLDER for folder in self.builds):
            if (runs / USED_FILE).is_file():
                used.update((runs / USED_FILE).read_text().split())
            elif (runs.parent / MANIFEST_FILE).is_file():  # of an earlier release: it may use anything
                since = -inf
            if (runs / UNFINISHED_FILE).is_file():
                since = min(since, (runs / UNFINISHED_FILE).stat().st_mtime)
        parts: dict[str, list[Path]] = {"values": self._list_entries(VALUES, SHARES), "in use": []}
        parts |= {"unused": self._list_entries(PARTIAL, OBSOLETE_VALUES), "retired": self._list_entries(RETIRED)}
        for folder in self._list_entries(MEDIA):
            is_used = not self.builds or folder.name in used or folder.stat().st_mtime >= since
            parts["in use" if is_used else "unused"].append(folder)
        return parts

    def sizes(self) -> dict[str, int]:
        return {name: sum(map(size_of, paths)) for name, paths in self.parts().items()}

    def reclaim(self, kinds: Iterable[str]) -> int:
        """Delete the parts "unused" or "retired", and return their bytes. Refused while any of its builds runs."""
        with ExitStack() as stack:
            for folder in self.builds:
                stack.enter_context(present_in(folder))
            parts = self.parts()
            paths = [path for kind in dict.fromkeys(kinds) for path in parts[kind]]
            freed_bytes = sum(map(size_of, paths))
            for path in paths:
                delete_cache_entry(self.store, path)
            return freed_bytes

    def _list_entries(self, *subdirectories: str) -> list[Path]:
        return [path for subdirectory in subdirectories for path in list_cache_entries(self.store, subdirectory)]


def _is_build(folder: Path) -> bool:
    return (folder / RUN_FILE).is_file()
