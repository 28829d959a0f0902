"""From what a user names (videos, folders, globs, lists) to sources."""

import glob
import hashlib
import logging
import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from shotwright.cache.directory import is_cache_subdirectory
from shotwright.curate.lists import LIST_SUFFIXES, Entry, read_list
from shotwright.errors import Refused
from shotwright.files import absolute, is_within
from shotwright.playlists import list_source_files
from shotwright.records import Source, source_id
from shotwright.source_registry import SourceRegistry

log = logging.getLogger(__name__)

VIDEO_SUFFIXES = {
    *(".3g2", ".3gp", ".asf", ".avi", ".divx", ".dv", ".f4v", ".flv", ".gif", ".m2t", ".m2ts", ".m2v", ".m4v"),
    *(".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".mts", ".mxf", ".ogv", ".qt", ".rmvb", ".ts", ".vob", ".webm"),
    *(".wmv", ".y4m"),
}
WORKBOOK_SUFFIXES = {".numbers", ".ods", ".xls", ".xlsx"}
# Deleted videos, and the previews that network drives make.
SYSTEM_FOLDERS = {"$RECYCLE.BIN", "#recycle", "@eaDir", "System Volume Information", "lost+found"}


class Notes(NamedTuple):
    """What a list says of a range."""

    caption: str | None = None
    instruction: str | None = None
    mask_video: Path | None = None

    def told_apart(self) -> list[object]:
        mask = self.mask_video and self.mask_video.parts[-2:]
        return [self.caption, *filter(None, [self.instruction, mask])]


def find_sources(
    inputs: Iterable[Path | str], skip: Sequence[Path] = (), registry: SourceRegistry | None = None
) -> list[Source]:
    """Sources in order of name. Folders are searched to any depth, except for `skip`, caches and hidden ones.

    registry: The sources of earlier runs, which keep their names.
    """
    registry = registry or SourceRegistry()
    entries: list[tuple[Path, Entry]] = []
    relative_paths: dict[Path, str] = {}
    for given in inputs:
        found = list(_expand(absolute(Path(given).expanduser()), skip))
        if not found:
            raise Refused(f'No videos were found in "{given}".')
        for relative_path, entry in found:
            entries.append((path := absolute(entry.path), entry))
            relative_paths.setdefault(path, relative_path)
    originals = _resolve_linked_duplicates(relative_paths, registry)
    notes: dict[tuple[Path, float | None, float | None], dict[Notes, None]] = defaultdict(dict)
    for path, entry in entries:
        note = Notes(entry.caption, entry.instruction, entry.mask_video and absolute(entry.mask_video))
        notes[originals.get(path, path), entry.start_seconds, entry.end_seconds].update(
            {note: None} if any(note) else {}
        )
    names = _assign_names({path: name for path, name in relative_paths.items() if path not in originals}, registry)
    # A range that is listed again with other notes is another item.
    sources = [
        Source(
            id=source_id(names[path], start, end, *(note.told_apart() if number else [])),
            source=names[path],
            path=path,
            relative_path=relative_paths[path],
            start_seconds=start,
            end_seconds=end,
            **note._asdict(),
        )
        for (path, start, end), listed in notes.items()
        for number, note in enumerate(list(listed) or [Notes()])
    ]
    return sorted(sources, key=lambda source: (source.source, source.start_seconds or 0, source.id))


def _expand(given: Path, skip: Sequence[Path]) -> Iterator[tuple[str, Entry]]:
    if given.is_dir():
        root, entries = given, [Entry(path=path) for path in _videos_under(given, skip)]
    elif given.suffix.lower() in WORKBOOK_SUFFIXES:
        raise Refused(f'"{given}" is a workbook. Save it as CSV, in UTF-8.')
    elif given.is_file():
        root, entries = (
            given.parent,
            read_list(given) if given.suffix.lower() in LIST_SUFFIXES else [Entry(path=given)],
        )
    elif glob.has_magic(str(given)):
        root = Path(*takewhile(lambda part: not glob.has_magic(part), given.parts))
        matches = (path for path in root.glob(str(given.relative_to(root))) if _is_video(path) and path.is_file())
        entries = [Entry(path=path) for path in matches if _is_visible(path, root, skip)]
    else:
        raise Refused(f'The input "{given}" does not exist.')
    for entry in entries:
        path = absolute(entry.path)
        yield "/".join(path.parts[len(root.parts) :]) if is_within(path, root) else path.name, entry


def _videos_under(root: Path, skip: Sequence[Path]) -> Iterator[Path]:
    def refuse(error: OSError) -> None:
        raise Refused(f'The folder "{error.filename}" can\'t be read: {error.strerror}.')

    # A directory is entered once, by its real path if that is under `root`, so that links can neither loop nor repeat.
    visited, linked_directories = set(), [root]
    for start in linked_directories:
        for directory, subdirectories, files in os.walk(start, onerror=refuse):
            if (real_path := Path(directory).resolve()) in visited:
                subdirectories.clear()
                continue
            visited.add(real_path)
            visible = [p for name in sorted(subdirectories) if _is_visible(p := Path(directory, name), root, skip)]
            subdirectories[:] = [path.name for path in visible]
            linked_directories += filter(Path.is_symlink, visible)
            for path in map(Path(directory).joinpath, files):
                if _is_video(path):
                    yield path
                elif not path.name.startswith(".") and path.is_symlink() and not path.exists():
                    log.warning('The link "%s" is skipped: its target "%s" does not exist.', path, path.readlink())


def _is_video(path: Path) -> bool:
    # macOS leaves a hidden "._name.mp4" beside each video on other systems' disks.
    return path.suffix.lower() in VIDEO_SUFFIXES and not path.name.startswith(".")


def _is_visible(path: Path, root: Path, skip: Sequence[Path]) -> bool:
    hidden = any(part.startswith(".") or part in SYSTEM_FOLDERS for part in path.relative_to(root).parts)
    in_cache = any(map(is_cache_subdirectory, (path, *path.parents[: len(path.parts) - len(root.parts) - 1])))
    return not (hidden or in_cache or any(map(path.is_relative_to, skip)))


def _resolve_linked_duplicates(paths: Iterable[Path], registry: SourceRegistry) -> dict[Path, Path]:
    """Map each further symbolic or hard link to a file onto the one path that stands for that file."""
    paths_by_file = defaultdict(list)
    for path in paths:
        with suppress(OSError):
            # Size and time too, since some network file systems repeat inode numbers.
            statuses = map(Path.stat, list_source_files(path))
            identity = tuple((s.st_dev, s.st_ino or path.resolve(), s.st_size, s.st_mtime_ns) for s in statuses)
            paths_by_file[identity].append(path)
    groups = [group for group in paths_by_file.values() if len(group) > 1]
    registered = {entry.path for entry in registry.entries if entry.item_count} if groups else set()
    originals: dict[Path, Path] = {}
    for group in groups:
        original = min(group, key=lambda path: (str(path) not in registered, path.resolve() != path, path))
        originals |= {path: original for path in group if path != original}
    return originals


def _assign_names(relative_paths: dict[Path, str], registry: SourceRegistry) -> dict[Path, str]:
    """A registered file keeps its name. A new file takes parent directories into its name until that is unique."""
    registered = {path: entry.name for path, entry in registry.match_paths(relative_paths).items()}
    reserved = {entry.name for entry in registry.entries}
    names = {path: name for path, name in relative_paths.items() if path not in registered}
    while True:
        counts = Counter(names.values())
        if not (clashing := [path for path, name in names.items() if counts[name] > 1 or name in reserved]):
            return registered | names
        for path in clashing:
            depth, parts = names[path].count("/") + 2, path.parts[1:]
            names[path] = "/".join(parts[-depth:]) if depth <= len(parts) else f"{_hash_path(path)}/{names[path]}"


def _hash_path(path: Path) -> str:
    return hashlib.sha256(os.fsencode(path)).hexdigest()[:8]
