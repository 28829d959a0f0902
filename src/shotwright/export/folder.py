"""An output folder: who owns it, and changing it without losing anything."""

import filecmp
import json
import os
import re
import shutil
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import Any

from shotwright.cache.directory import find_cache_root, mark_cache_root
from shotwright.engine.shares import Shard
from shotwright.errors import Refused
from shotwright.export.card import read_card
from shotwright.export.presence import LOCK_FILE, WHOLE, gate, present_in
from shotwright.export.retired import RetiredFiles
from shotwright.export.rows import MEDIA_FOLDER, Listing, Row, media_named_in
from shotwright.files import PARTIAL_SUFFIX, absolute, get_partial_path, is_within, replacing, write_text
from shotwright.goku_edit.card import CHECKPOINT_FOLDER
from shotwright.graph.workflow import Workflow
from shotwright.local_paths import RUNS_FOLDER, extract_widget_paths
from shotwright.records.review import REVIEW_FILE
from shotwright.source_registry import SourceRegistry

FORMAT_VERSION = 1
LISTED_SOURCES = 10
RUN_FILE, MANIFEST_FILE, DROPPED_FILE, REPORT_FILE = ("run.json", "manifest.jsonl", "dropped.jsonl", "report.html")
DOCUMENTS = ("summary.json", "leaderboard.csv", "leaderboard.md", "benchmark.json", "train.jsonl")
PENDING_FILE = f"{RUNS_FOLDER}/pending_media.json"  # the media that an unfinished export may have left behind
STORE_FOLDER, WORK_FOLDER = ".store", "training"
COPIERS, COPY_BATCH = 8, 64  # a shared file system is slow for each file, but takes many at once
_MEDIA_NAME = re.compile(f"({MEDIA_FOLDER}|{CHECKPOINT_FOLDER})/.+")
LITTER = {LOCK_FILE, RUNS_FOLDER, f".{RUN_FILE}{PARTIAL_SUFFIX}", ".DS_Store", "Thumbs.db", "desktop.ini"}


class OutputFolder:
    def __init__(self, path: Path, workflow: Workflow, store_root: Path | None = None) -> None:
        self.path, self.workflow = path, workflow
        self._cache_directory = absolute(store_root or path / STORE_FOLDER)
        self.store_root = find_cache_root(self._cache_directory)

    def check(self) -> None:
        """Refuse a folder that is not this workflow's to change. Writes nothing."""
        for folder in (self.path, self.store_root):
            if blocker := next((p for p in (folder, *folder.parents) if p.is_file()), None):
                raise Refused(f'"{blocker}" is a file, not a folder.')
        if self._cache_directory == self.path:
            raise Refused("The cache must be a folder of its own, not the output folder.")
        held = sorted(self.path.iterdir()) if self.path.is_dir() else []  # first: a shard may be claiming it now
        earlier = self.read_run()
        if earlier is None:
            if others := [
                path.name for path in held if path.name not in {*LITTER, REVIEW_FILE} and path != self._cache_directory
            ]:
                raise Refused(f'"{self.path}" holds other files, such as "{others[0]}". Choose a new or empty folder.')
        elif earlier["format_version"] != FORMAT_VERSION:
            raise Refused(f'"{self.path}" was written by a newer Shotwright (format {earlier["format_version"]}).')
        elif not self._is_same_workflow(earlier):
            name = earlier["workflow"]["name"]
            raise Refused(f'"{self.path}" belongs to another workflow, "{name}". Choose another output folder.')
        read_card(self.path)

    def read_source_registry(self) -> SourceRegistry:
        return SourceRegistry.read(self.path, lambda: (self.read_run() or {}).get("sources", []))

    def describe_missing_sources(self, registry: SourceRegistry, sources: list[tuple[str, Path]]) -> str | None:
        """Return a message if a run on these names and paths would take rows out of the manifest."""
        if not (names := registry.find_missing(sources)):
            return None
        # Deleting a file that gave nothing shrinks no dataset. A benchmark's or a training's rows don't say which did.
        exported = {row.get("source") for row in self.read_rows(MANIFEST_FILE)}
        if exported <= {entry.name for entry in registry.entries}:
            names = [name for name in names if name in exported]
        if not names:
            return None
        listed = ", ".join(f'"{name}"' for name in names[:LISTED_SOURCES])
        others = f" and {len(names) - LISTED_SOURCES:,} more" if names[LISTED_SOURCES:] else ""
        return (
            f'This run would shrink the finished build in "{self.path}", since it lacks all or part of these '
            f"sources: {listed}{others}. Check the inputs, drives, links and limit. To take them out, add --prune or "
            "set Export.prune; to keep the build, choose another output directory."
        )

    @contextmanager
    def claim(self, shard: Shard | None = None) -> Iterator[None]:
        self.check()
        if not is_within(self.store_root, self.path):
            mark_cache_root(self.store_root)  # first, since the output directory may lie inside it
        with present_in(self.path, str(shard or WHOLE)):
            if not (self.path / RUN_FILE).exists():
                with gate(self.path):
                    self.check()  # another workflow's shard may have come first
                    self.write_run({})
            mark_cache_root(self.store_root)
            yield

    def write_run(self, details: dict[str, Any]) -> None:
        owner = {"name": self.workflow.name, "id": self.workflow.id}
        graph = extract_widget_paths(self.workflow.as_prompt(), self.path / RUN_FILE)
        run = {"format_version": FORMAT_VERSION, "workflow": owner, **details, "graph": graph}
        write_text(self.path / RUN_FILE, json.dumps(run, indent=1, ensure_ascii=False) + "\n")

    def publish(
        self,
        listings: list[Listing],
        dropped: list[Row],
        documents: dict[str, str],
        retired: RetiredFiles,
        registry: SourceRegistry,
    ) -> None:
        """Media first, so that the manifest never names a file that is half written."""
        files = {name: stored for listing in listings for name, stored in listing.files.items()}
        pending = self._read_pending_media() | (self._listed_media() ^ files.keys())
        write_text(self.path / PENDING_FILE, json.dumps(sorted(pending)))
        try:
            names = iter(files)
            with ThreadPoolExecutor(COPIERS) as pool:
                while batch := list(islice(names, COPY_BATCH)):
                    list(pool.map(lambda name: self._copy_media(files[name], name, retired), batch))
            write_text(self.path / DROPPED_FILE, _jsonl(dropped))
            registry.write(self.path)  # before the manifest shows any new name
            write_text(self.path / MANIFEST_FILE, _jsonl(listing.row for listing in listings))
        except BaseException:
            with suppress(OSError):  # the next run tries again
                self._retire_media(pending - self._listed_media(), retired)
            raise
        self._retire_media(pending - files.keys(), retired)
        earlier = (self.read_run() or {}).get("documents", [])
        for name in (name for name in DOCUMENTS if (name in earlier) != (name in documents)):
            if (self.path / name).is_file():  # one that is out of date, or the user's own under that name
                retired.retire(name)
        for name, text in documents.items():
            write_text(self.path / name, text)

    def read_rows(self, file_name: str) -> Iterator[Row]:
        """Yield the rows of the last run's manifest or drops, except for lines that an edit has broken."""
        with suppress(FileNotFoundError), (self.path / file_name).open("rb") as lines:
            for line in lines:
                with suppress(ValueError):
                    if isinstance(row := json.loads(line), dict):
                        yield row

    def _copy_media(self, stored: Path, name: str, retired: RetiredFiles) -> None:
        path = self.path / name
        if path.exists() and filecmp.cmp(stored, path):
            return
        with replacing(path) as partial:
            # A copy, not a hard link: saving over an export must not change the store, or the pair's reverse.
            shutil.copyfile(stored, partial)
            os.utime(partial, ns=(stored.stat().st_mtime_ns,) * 2)
            if path.exists():
                retired.retire(name, keeps_original=True)  # the manifest may name it until it is replaced

    def _retire_media(self, names: set[str], retired: RetiredFiles) -> None:
        for name in sorted(names):
            path = self.path / name
            get_partial_path(path).unlink(missing_ok=True)
            if path.is_file():
                retired.retire(name)
            with suppress(OSError):
                path.parent.rmdir()  # only if nothing of the user's is left in it
        (self.path / PENDING_FILE).unlink()

    def _read_pending_media(self) -> set[str]:
        with suppress(FileNotFoundError, ValueError):
            return _select_media_names(json.loads((self.path / PENDING_FILE).read_bytes()))
        return set()

    def read_run(self) -> dict[str, Any] | None:
        with suppress(OSError, ValueError):
            match json.loads((self.path / RUN_FILE).read_bytes()):
                case {"format_version": int(), "workflow": {"name": str()}, "graph": dict()} as run:
                    return run
        return None

    def _is_same_workflow(self, earlier: dict[str, Any]) -> bool:
        ours, theirs = (str(id or "").strip("0-") for id in (self.workflow.id, earlier["workflow"].get("id")))
        if ours and ours == theirs:
            return True
        # Newer editors give a template a new id each time that it is opened, so another id alone is not enough.
        if ours and theirs and self.workflow.name != earlier["workflow"]["name"]:
            return False
        # API files carry no id and some editor files only zeros, so those are known by the nodes they use.
        types = {node["class_type"] for node in earlier["graph"].values()}
        return types == {node.type for node in self.workflow.nodes.values()}

    def _listed_media(self) -> set[str]:
        names = set()
        for row in self.read_rows(MANIFEST_FILE):
            with suppress(AttributeError, TypeError):  # a line that was edited by hand
                names |= media_named_in(row)
        return _select_media_names(names)


def _select_media_names(names: Iterable[str]) -> set[str]:
    """Keep the names inside the media directories. A received manifest may name any path."""
    return {name for name in names if _MEDIA_NAME.fullmatch(name) and ".." not in re.split(r"[\\/]", name)}


def _jsonl(rows: Iterable[Row]) -> Iterator[str]:
    encoder = json.JSONEncoder(ensure_ascii=False)
    return (encoder.encode(row) + "\n" for row in rows)
