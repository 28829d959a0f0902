"""Edit pairs, finished and on their way."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from shotwright.records.base import Drop, Record
from shotwright.records.clips import Clip
from shotwright.records.plans import Change, Task


@dataclass(frozen=True, kw_only=True)
class Edit(Record):
    """A finished pair. One that was loaded, not made here, has no change, and perhaps no clip or mask."""

    socket = "EDITS"

    clip: Clip | None
    task: Task
    instruction: str
    source_video: Path
    edited_video: Path
    mask_video: Path | None
    predicted_mask_video: Path | None = None  # where the model that made it says that it edited
    unfitted_video: Path | None = None  # the edited one, before Fit Pairs
    reference_image: Path | None = None
    camera_path: Path | None = None
    change: Change | None = None  # what was done; for an add or a reference task, what is undone
    steps: tuple[Edit, ...] = ()  # of a chain, each as a pair of its own
    faults: tuple[str, ...] = ()  # that checks found, and were told not to drop it for
    request_digest: str | None = None  # of a one-off edit; see `EditIds`

    @property
    def planned_task(self) -> Task | None:
        return self.task

    @property
    def origin(self) -> str:
        return self.clip.origin if self.clip else self.source

    @property
    def path(self) -> Path:
        """The file that it was made from."""
        return self.clip.path if self.clip else self.source_video


@dataclass(frozen=True, kw_only=True)
class Draft(Record):
    """An edit on its way through the recipes."""

    socket = "EDITS"

    clip: Clip
    steps: tuple[Edit, ...] = ()

    @property
    def planned_task(self) -> Task | None:
        return self.clip.planned_task

    @property
    def next_change(self) -> Change | None:
        return next(iter(self.clip.changes[len(self.steps) :]), None)

    @property
    def origin(self) -> str:
        return self.clip.origin

    def look_ahead(self) -> None:
        self.clip.look_ahead()

    def unfinished(self) -> Drop:
        change = self.next_change
        missing = f'makes its "{change.action}" step' if change else f"finishes a {self.planned_task} pair"
        return Drop(self, f"no node before this one {missing}", "skipped")
