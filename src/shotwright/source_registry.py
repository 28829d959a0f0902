"""The sources of an output directory, so that each keeps its name, and with it its id, split and review decisions."""

import json
import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from typing import Any, NamedTuple, Self

from shotwright.cache.digests import compute_sampled_digest
from shotwright.files import is_within, write_text
from shotwright.local_paths import RUNS_FOLDER
from shotwright.playlists import list_source_files

REGISTRY_FILE = f"{RUNS_FOLDER}/sources.jsonl"
FINGERPRINT_SAMPLES = 3


class RegisteredSource(NamedTuple):
    name: str
    path: str  # where it was last seen
    item_count: int  # in the last finished run: a list may take several ranges of it, and a pruned source has none
    stamp: str = ""  # its size and modification time, when `fingerprint` was taken
    fingerprint: str = ""  # recognises it after a move


class SourceRegistry:
    def __init__(self, entries: Iterable[RegisteredSource] = ()) -> None:
        self.entries = list(entries)

    @classmethod
    def read(cls, output_directory: Path, read_run_sources: Callable[[], list[dict[str, Any]]]) -> Self:
        """read_run_sources: Returns those in `run.json`, for a build of 0.4.0 or a copy without `.runs/`."""
        with suppress(OSError, ValueError, KeyError), (output_directory / REGISTRY_FILE).open("rb") as lines:
            rows = map(json.loads, lines)
            return cls(
                RegisteredSource(row["source"], row["path"], row["items"], row["stamp"], row["fingerprint"])
                for row in rows
            )
        # A name that ends in the relative path also holds the directories that tell two such paths apart.
        pairs = ((row["source"], row["path"]) for row in read_run_sources())
        counts = Counter((name, name if name.endswith(f"/{path}") else path) for name, path in pairs)
        return cls(RegisteredSource(name, path, count) for (name, path), count in counts.items())

    def write(self, output_directory: Path) -> None:
        keys = "source", "path", "items", "stamp", "fingerprint"
        lines = (json.dumps(dict(zip(keys, entry, strict=True))) + "\n" for entry in self.entries)
        write_text(output_directory / REGISTRY_FILE, lines)

    def match_paths(self, paths: Iterable[Path]) -> dict[Path, RegisteredSource]:
        """Return the entry of each known file: the one at its path, or else one that was moved or copied there."""
        unmatched_entries = {entry.path: entry for entry in self.entries}
        matches, new_paths = {}, []
        for path in paths:
            if entry := unmatched_entries.pop(str(path), None):
                matches[path] = entry
            else:
                new_paths.append(path)
        if new_paths and unmatched_entries:
            matches |= _match_moved_files(new_paths, unmatched_entries.values())
        return matches

    def find_missing(self, sources: Iterable[tuple[str, Path]]) -> list[str]:
        """Return the names of registered sources that are absent, or have fewer items, among these names and paths."""
        if not self.entries:
            return []
        counts = Counter(path for _, path in sources)
        present = {entry: counts[path] for path, entry in self.match_paths(counts).items() if os.path.exists(path)}  # noqa: PTH110
        return sorted({entry.name for entry in self.entries if present.get(entry, 0) < entry.item_count})

    def with_sources(self, sources: list[tuple[str, Path]]) -> Self:
        """Return the registry after a run on these names and paths. An absent source's name stays reserved."""
        counts, names = Counter(path for _, path in sources), {path: name for name, path in sources}
        matches = self.match_paths(counts)
        updated = {entry: _describe_file(names[path], path, counts[path], entry) for path, entry in matches.items()}
        earlier = (updated.get(entry) or entry._replace(item_count=0) for entry in self.entries)
        added = (_describe_file(names[path], path, counts[path]) for path in counts if path not in matches)
        return type(self)([*earlier, *added])

    def sort_inputs(self, inputs: list[Path]) -> list[Path]:
        """Order directories and lists by their first registered source, with new ones last."""

        def get_rank(path: Path) -> int:
            root = path if path.is_dir() else path.parent
            indices = (index for index, entry in enumerate(self.entries) if is_within(Path(entry.path), root))
            return next(indices, len(self.entries))

        return sorted(inputs, key=get_rank) if len(inputs) > 1 else inputs


def _match_moved_files(paths: list[Path], entries: Iterable[RegisteredSource]) -> Mapping[Path, RegisteredSource]:
    # An entry with no fingerprint, whose file is gone, can be recognised only by its name.
    by_fingerprint, by_name = defaultdict(list), {}
    for entry in entries:
        is_local = Path(entry.path).is_absolute()
        if fingerprint := entry.fingerprint or (is_local and _compute_fingerprint(Path(entry.path))):
            by_fingerprint[fingerprint].append(entry)
        else:
            by_name[Path(entry.name if is_local else entry.path).parts] = entry
    matches = {}
    fingerprints = {path: _compute_fingerprint(path) for path in paths} if by_fingerprint else {}
    for must_share_name in (True, False):  # copies of one file have one fingerprint, so names decide first
        for path, fingerprint in fingerprints.items():
            candidates = by_fingerprint.get(fingerprint, []) if path not in matches else []
            best = max(candidates, key=lambda entry: _count_common_parts(entry.path, path), default=None)
            if best and (not must_share_name or _count_common_parts(best.path, path)):
                matches[path] = best
                candidates.remove(best)
    for path in (path for path in paths if by_name and path not in matches):
        suffixes = (path.parts[start:] for start in range(len(path.parts)))
        if suffix := next(filter(by_name.__contains__, suffixes), None):
            matches[path] = by_name.pop(suffix)
    return matches


def _count_common_parts(first: str, second: Path) -> int:
    """Return how many trailing components two paths share."""
    return sum(takewhile(bool, map(str.__eq__, Path(first).parts[::-1], second.parts[::-1])))


def _describe_file(name: str, path: Path, item_count: int, earlier: RegisteredSource | None = None) -> RegisteredSource:
    try:
        status = path.stat()
    except OSError:
        return (earlier or RegisteredSource(name, str(path), 0))._replace(item_count=0)
    stamp = f"{status.st_size} {status.st_mtime_ns}"
    fingerprint = earlier.fingerprint if earlier and earlier.stamp == stamp else _compute_fingerprint(path)
    return RegisteredSource(name, str(path), item_count, stamp, fingerprint)


def _compute_fingerprint(path: Path) -> str:
    """Return an empty string for what is no readable file. Playlists often have the same text, so use a segment."""
    with suppress(OSError):
        if path.is_file():
            return compute_sampled_digest(list_source_files(path)[-1], FINGERPRINT_SAMPLES)
    return ""
