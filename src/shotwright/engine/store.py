"""The result store: values in segment files, and a folder for each result that is files.

A segment has one writer, which only appends whole lines of `key json`. So any number of processes may
share a store with no lock, and a kill loses only the result that was being written.
"""

import shutil
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, Self

from pydantic import TypeAdapter

from shotwright.cache.digests import compute_file_digest, get_content_digest, remember_digest
from shotwright.cache.directory import MEDIA, PARTIAL, VALUES, delete_cache_entry, mark_cache_root
from shotwright.engine.places import ENTRY, KEY_LENGTH, Places, Segment, mark_of
from shotwright.files import settle

INDEX_FILE, RESULT_FILE = "files.json", "result.json"
SEGMENT_BYTES = 2**40  # more than any has
OPEN_SEGMENTS = 32
_DIGESTS_BY_NAME = TypeAdapter(dict[str, str])


class Store(ExitStack):
    def __init__(self, root: Path) -> None:
        super().__init__()
        self.root = root
        self.asked_for: set[str] = set()  # the keys of folders
        self._segments: list[Segment] = []
        self._places = Places()  # each is a segment's number and an offset, as one
        self._readers: dict[int, BinaryIO] = {}
        self._own: tuple[int, BinaryIO, BinaryIO] | None = None

    def __enter__(self) -> Self:
        mark_cache_root(self.root)
        (self.root / VALUES).mkdir(exist_ok=True)
        self.callback(self._close_readers)
        self.catch_up()
        return self

    def catch_up(self) -> None:
        """Learn of what other processes have stored."""
        numbers = {segment.path: number for number, segment in enumerate(self._segments)}
        found = [(path.stat(), path) for path in (self.root / VALUES).glob("*.jsonl")]
        marks, places = [], []
        # Oldest first, so that a result made again replaces the one that could not be used.
        for status, path in sorted(found, key=lambda each: each[0].st_mtime_ns):
            if (number := numbers.get(path, len(self._segments))) == len(self._segments):
                self._segments.append(Segment(path))
            if status.st_size > self._segments[number].size:
                own, offsets = self._segments[number].read_on(status.st_size)
                marks.append(own)
                places.append(offsets + number * SEGMENT_BYTES)
        if marks:
            self._places.extend(marks, places)

    def get(self, key: str) -> bytes | None:
        if (place := self._places.get(mark_of(key))) is None:
            return None
        number, offset = divmod(place, SEGMENT_BYTES)
        if not (reader := self._readers.get(number)):
            if len(self._readers) == OPEN_SEGMENTS:
                self._close_readers()
            try:
                reader = self._readers[number] = self._segments[number].path.open("rb")
            except FileNotFoundError:  # purged during the run
                return None
        reader.seek(offset)
        line = reader.readline()
        return line[KEY_LENGTH + 1 :] if line.startswith(key.encode()) and line.endswith(b"\n") else None

    def put(self, key: str, value: bytes) -> None:
        number, values, listing = self._own or self._start_segment()
        segment, line, mark = self._segments[number], b"%s %s\n" % (key.encode(), value), mark_of(key)
        values.write(line)
        values.flush()
        self._places.add(mark, number * SEGMENT_BYTES + segment.size)
        segment.lines += 1
        segment.size += len(line)
        listing.write(ENTRY.pack(mark, segment.size))
        listing.flush()

    def _start_segment(self) -> tuple[int, BinaryIO, BinaryIO]:
        segment = Segment(self.root / VALUES / f"{uuid.uuid4().hex}.jsonl")
        values, listing = (self.enter_context(path.open("xb")) for path in (segment.path, segment.listing))
        self._own = len(self._segments), values, listing
        self._segments.append(segment)
        return self._own

    def _close_readers(self) -> None:
        while self._readers:
            self._readers.popitem()[1].close()

    def folder(self, key: str) -> Path:
        self.asked_for.add(key)
        return self.root / MEDIA / key[:2] / key

    def is_intact(self, key: str) -> bool:
        """Return whether `folder(key)` still has every file as it was written. A purge leaves directories behind."""
        directory = self.folder(key)
        try:
            digests = _DIGESTS_BY_NAME.validate_json((directory / INDEX_FILE).read_bytes())
            return all(get_content_digest(directory / name) == digest for name, digest in digests.items())
        except (OSError, ValueError):
            return False

    @contextmanager
    def making(self, key: str) -> Iterator[Path]:
        """An empty folder, which becomes `folder(key)` in one step if the block ends well."""
        scratch = self.root / PARTIAL / uuid.uuid4().hex
        scratch.mkdir(parents=True)
        try:
            yield scratch
            files = sorted(filter(Path.is_file, scratch.rglob("*")))
            digests = {file.relative_to(scratch).as_posix(): compute_file_digest(file) for file in files}
            (scratch / INDEX_FILE).write_bytes(_DIGESTS_BY_NAME.dump_json(digests))
            for path in (*files, scratch / INDEX_FILE):
                settle(path)
            final = self.folder(key)
            final.parent.mkdir(parents=True, exist_ok=True)
            if final.exists() and not self.is_intact(key):
                self.discard(key)
            try:
                scratch.rename(final)
            except OSError:
                if not final.is_dir():  # otherwise another writer made the same result first
                    raise
            else:
                for name, digest in digests.items():
                    remember_digest(final / name, digest)
        finally:
            shutil.rmtree(scratch, ignore_errors=True)

    def discard(self, key: str) -> None:
        with suppress(FileNotFoundError):  # another process discarded it first
            delete_cache_entry(self.root, self.folder(key))
