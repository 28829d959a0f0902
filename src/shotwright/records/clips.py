"""A source, a range of one, and what is known of it."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from shotwright.media.arrays import Floats
from shotwright.media.footage import Footage
from shotwright.media.picture import Region
from shotwright.records.base import Record, clip_id
from shotwright.records.cases import Case
from shotwright.records.characters import Appearance, Character
from shotwright.records.plans import Change, EditPlan, Subject, Task


@dataclass(frozen=True, kw_only=True)
class Source(Record):
    """A video file, or the part of one that a list asks for."""

    socket = "SOURCES"

    path: Path
    relative_path: str | None = None  # within its input directory now; `source` is the name that it first had
    start_seconds: float | None = None
    end_seconds: float | None = None
    crop: Region | None = None  # in the file's stored pixels, after rotation
    caption: str | None = None
    instruction: str | None = None
    mask_video: Path | None = None
    case: Case | None = None  # the benchmark's, that it is edited for


@dataclass(frozen=True, kw_only=True)
class Clip(Record):
    socket = "CLIPS"

    footage: Footage
    transitions: tuple[int, int] = (0, 0)  # how many of its first and last frames belong to a fade or dissolve
    caption: str | None = None
    video: Path | None = None
    embedding: Floats | None = field(default=None, compare=False, repr=False)
    plan: EditPlan | None = None
    instruction: str | None = None  # from a list
    mask_video: Path | None = None  # from a list; it has a frame for each of the file's
    drawn_masks: Path | None = None  # from Put Mask, in place of that; it has one for each of the clip's own
    case: Case | None = None
    shot_number: int = 0  # among all shots of its source, kept or not. The parts of one shot share it.
    tags: tuple[str, ...] = ()  # what a detector should look for
    appearances: tuple[Appearance, ...] = ()
    shot_size: str | None = None
    camera_moves: tuple[str, ...] | None = None  # none for a fixed camera; None if they are not known

    @property
    def planned_task(self) -> Task | None:
        return self.plan.task if self.plan else None

    @property
    def path(self) -> Path:
        return self.footage.path

    @property
    def source_id(self) -> str:
        """Two ranges that a list takes from one file are two sources."""
        return self.id.partition("_")[0]

    @property
    def clear_footage(self) -> Footage:
        """Without its fades and dissolves, which may leave no frame."""
        footage, (head, tail) = self.footage, self.transitions
        return footage.cut(footage.start_frame + head, footage.end_frame - tail) if head or tail else footage

    @property
    def own_footage(self) -> Footage:
        """What to look at to learn about it: the frames that show no other shot, if there are any."""
        clear = self.clear_footage
        return clear if clear.start_frame < clear.end_frame else self.footage

    @property
    def cast(self) -> list[Character]:
        return [seen.character for seen in self.appearances if seen.character]

    @property
    def origin(self) -> str:
        """Its id before it was planned. Chance drawn from this lets the plans of one clip share their work."""
        return "_".join(self.id.split("_")[:2])

    @property
    def changes(self) -> tuple[Change, ...]:
        return self.plan.changes if self.plan else ()

    @property
    def subject(self) -> Subject | None:
        return next((change.subject for change in self.changes if change.subject), None)

    def look_ahead(self) -> None:
        self.footage.look_ahead()

    def replanned(self, **fields: Any) -> Clip:
        assert self.plan
        return replace(self, plan=replace(self.plan, **fields))

    def revised(self, number: int, **fields: Any) -> Clip:
        """With more known of one of its changes."""
        changes = list(self.changes)
        changes[number] = replace(changes[number], **fields)
        return self.replanned(changes=tuple(changes))

    def cut(self, start_frame: int, end_frame: int) -> Clip:
        """Another range of the source. What was found in the old range may not hold, so it is left behind."""
        if (start_frame, end_frame) == (self.footage.start_frame, self.footage.end_frame):
            return self
        return Clip(
            id=clip_id(self.source_id, start_frame, end_frame),
            source=self.source,
            footage=self.footage.cut(start_frame, end_frame),
            transitions=self._transitions_within(start_frame, end_frame),
            caption=self.caption,
            instruction=self.instruction,
            mask_video=self.mask_video,
            drawn_masks=self.drawn_masks,
            case=self.case,
            shot_number=self.shot_number,
        )

    def reshaped(self, footage: Footage) -> Clip:
        """At another size or rate, which boxes, masks and videos made so far would not fit."""
        if footage == self.footage:
            return self
        start, end = footage.start_frame, footage.end_frame
        return replace(
            self,
            id=self.id.replace(clip_id("", self.footage.start_frame, self.footage.end_frame), clip_id("", start, end)),
            footage=footage,
            transitions=self._transitions_within(start, end),
            plan=None,
            video=None,
        )

    def _transitions_within(self, start_frame: int, end_frame: int) -> tuple[int, int]:
        head = self.footage.start_frame + self.transitions[0] - start_frame
        tail = end_frame - (self.footage.end_frame - self.transitions[1])
        return min(max(head, 0), end_frame - start_frame), min(max(tail, 0), end_frame - start_frame)
