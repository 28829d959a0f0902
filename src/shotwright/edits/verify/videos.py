"""A pair's files, opened and matched frame to frame."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from shotwright.errors import BadVideo
from shotwright.keeper import Once
from shotwright.media.footage import Footage
from shotwright.media.index import VideoIndex, index_video
from shotwright.metrics.overlap import find_overlap
from shotwright.records import Clip, Edit


@dataclass(frozen=True)
class Videos:
    source: Footage
    edited: Footage
    mask: Footage | None

    @property
    def pair(self) -> tuple[Footage, Footage]:
        return self.source, self.edited

    def held(self) -> Videos:
        """In memory once they are read, for work that reads them many times."""
        source, edited = (replace(footage, is_held=True) for footage in self.pair)
        return replace(self, source=source, edited=edited)


def open_videos(edit: Edit, once: Once) -> Videos:
    source, edited = _open(edit.source_video, once), _open(edit.edited_video, once)
    overlap = once(find_overlap, source, edited)
    mask = overlap.of_source(_open(edit.mask_video, once)) if edit.mask_video else None
    return Videos(overlap.of_source(source), overlap.of_edit(edited), mask)


def with_clip(edit: Edit, once: Once) -> Edit:
    """A loaded pair's clip is the whole of its source video."""
    if edit.clip:
        return edit
    return replace(edit, clip=Clip(id=edit.id, source=edit.source, footage=_open(edit.source_video, once)))


def _open(path: Path, once: Once) -> Footage:
    with blaming(path):
        return undamaged(path, once(index_video, path))


@contextmanager
def blaming(path: Path) -> Iterator[None]:
    """An item has several videos, so a fault must say which it is in."""
    try:
        yield
    except BadVideo as error:
        raise BadVideo(f"{path.name}: {error}") from error


def undamaged(path: Path, index: VideoIndex) -> Footage:
    if index.damage:
        raise BadVideo(index.damage[0].cause)
    return Footage.open(path, index)
