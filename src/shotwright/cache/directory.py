"""The cache directory: its layout, its ownership marker, and which paths in it Shotwright created."""

import re
import shutil
import uuid
from collections.abc import Iterator
from pathlib import Path

MARKER_FILE = ".shotwright-cache"
NESTED_DIRECTORY = ".shotwright-store"
VALUES, MEDIA, PARTIAL, RETIRED = "results-2", "media", "partial", "retired"
SHARES, BUILDS, WORK = "shares", "builds", "work"
OBSOLETE_VALUES = "results-1"  # of 0.4.0, whose keys nothing produces now

_KEY = "[0-9a-f]{32}"
_SEGMENT = rf"{_KEY}\.(jsonl|places)"
# For each subdirectory, a pattern for the names that Shotwright gives at each level down to an entry.
_ENTRY_PATTERNS = {
    VALUES: [_SEGMENT],
    OBSOLETE_VALUES: [_SEGMENT],
    MEDIA: ["[0-9a-f]{2}", _KEY],
    PARTIAL: [_KEY],
    RETIRED: [rf"{_KEY}|\d{{4}}-\d\d-\d\d_\d{{6}}_[0-9a-f]{{8}}"],
    SHARES: ["[0-9a-f]{16}"],
    BUILDS: ["[0-9a-f]{16}"],
    WORK: ["[0-9a-f]{12}"],
}


def find_cache_root(directory: Path) -> Path:
    """Return `directory` if Shotwright may own it, or a hidden subdirectory if it holds anyone else's files."""
    nested = directory / NESTED_DIRECTORY
    if (directory / MARKER_FILE).is_file():
        return directory
    return nested if nested.is_dir() or (any(_list_visible(directory)) and not is_cache_root(directory)) else directory


def mark_cache_root(root: Path) -> None:
    root.mkdir(parents=True, exist_ok=True)
    if not (root / MARKER_FILE).exists():
        (root / MARKER_FILE).write_text("This directory is a Shotwright cache. See `shotwright store --help`.\n")


def is_cache_root(directory: Path) -> bool:
    """Return whether `directory` is marked, or is an unmarked cache: one of 0.4.0, or one that a purge has emptied."""
    has_values = any((directory / name).is_dir() for name in (VALUES, OBSOLETE_VALUES))
    return (directory / MARKER_FILE).is_file() or (has_values and _has_only_cache_entries(directory))


def list_cache_entries(root: Path, subdirectory: str) -> list[Path]:
    """Return the entries of `subdirectory` that have Shotwright's names. Nothing else may be deleted."""
    paths = [root / subdirectory]
    for pattern in _ENTRY_PATTERNS[subdirectory]:
        paths = [path for parent in paths for path in _list_visible(parent) if _is_entry(path, pattern)]
    return paths


def delete_cache_entry(root: Path, entry: Path) -> None:
    """Delete `entry`, which is moved first so that no reader sees part of it."""
    (root / PARTIAL).mkdir(exist_ok=True)
    moved = entry.rename(root / PARTIAL / uuid.uuid4().hex)
    shutil.rmtree(moved) if moved.is_dir() else moved.unlink()


def is_cache_subdirectory(path: Path) -> bool:
    """Return whether Shotwright created the directory `path` in some cache, so that it holds no input."""
    patterns = _ENTRY_PATTERNS.get(path.parent.name)
    return bool(patterns and re.fullmatch(patterns[0], path.name) and is_cache_root(path.parent.parent))


def _has_only_cache_entries(directory: Path) -> bool:
    return all(
        path.name in _ENTRY_PATTERNS and path.is_dir() and _matches_patterns(path, _ENTRY_PATTERNS[path.name])
        for path in _list_visible(directory)
    )


def _matches_patterns(directory: Path, patterns: list[str]) -> bool:
    return not patterns or all(
        _is_entry(path, patterns[0]) and _matches_patterns(path, patterns[1:]) for path in _list_visible(directory)
    )


def _is_entry(path: Path, pattern: str) -> bool:
    return bool(re.fullmatch(pattern, path.name)) and not path.is_symlink()


def _list_visible(directory: Path) -> Iterator[Path]:
    """File managers leave hidden files everywhere."""
    return directory.glob("[!.]*")
