"""A run of consecutive shots as one record."""

from dataclasses import dataclass, field, replace
from itertools import accumulate
from pathlib import Path
from typing import Literal

from shotwright.media.footage import Footage
from shotwright.records.base import Record
from shotwright.records.characters import Character
from shotwright.records.clips import Clip


@dataclass(frozen=True, kw_only=True)
class Sequence(Record):
    """Its shots follow each other without a gap, and share one framing and one constant rate."""

    socket = "SEQUENCES"

    shots: tuple[Clip, ...]
    captions: tuple[str, ...] = ()  # one for each shot, written to be read together
    names: dict[str, str] = field(default_factory=dict)  # what those call each character, by its id
    subject: Character | None = None
    reference_image: Path | None = None
    reference_frame: int | None = None
    video: Path | None = None
    keyframes: tuple[Path, ...] = ()

    @property
    def track(self) -> Literal["narrative", "subject"]:
        return "subject" if self.subject else "narrative"

    @property
    def edges(self) -> list[int]:
        """The frame of its own video on which each shot starts, and then that video's length."""
        return list(accumulate((shot.footage.frame_count for shot in self.shots), initial=0))

    @property
    def footage(self) -> Footage:
        """Its whole range. Each shot is retimed on its own, so only theirs say which frames its video has."""
        first, last = self.shots[0].footage, self.shots[-1].footage
        whole = first.cut(first.start_frame, last.end_frame)
        return replace(whole, rate=first.fps, length=self.edges[-1])

    @property
    def cast(self) -> list[Character]:
        """In order of appearance."""
        return list(dict.fromkeys(character for shot in self.shots for character in shot.cast))
