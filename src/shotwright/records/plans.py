"""An edit as it is planned."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from shotwright.media.arrays import Box

LOST_PLAN = "it was cut, resized or retimed after its edit was planned or its subject found; put those nodes earlier"

Task = Literal[
    "add",
    "remove",
    "swap",
    "alter",
    "style",
    "camera",
    "subject_movement",
    "reference_add",
    "reference_swap",
    "multi_task",
]
# In the order of a chain: structure before appearance, and objects before the camera leaves their masks behind.
Action = Literal["remove", "swap", "move", "act", "alter", "camera", "style"]


@dataclass(frozen=True)
class Target:
    """An object to edit, as words ask for it. What is empty is left open."""

    label: str = ""  # its class: "person"
    words: str = ""  # all that was said of it, without an article: "man in a black coat on the left"


@dataclass(frozen=True)
class Subject:
    """An object to edit, as seen on one frame of a clip."""

    label: str  # its class: "person"
    description: str  # without an article: "man in a black coat"
    mount: str | None  # what it rides
    place: str  # "on the left"; empty if nothing of the kind holds
    frame_offset: int
    boxes: tuple[Box, ...]  # itself, then what it rides or carries


@dataclass(frozen=True)
class Change:
    """One step of an edit: first as it is asked for, and then with what later nodes find for it."""

    action: Action
    # The replacement, direction, deed, colour, camera moves or style. Empty until it is chosen.
    value: str = ""
    before: str = ""  # the deed in the source video, where that is generated too
    target: Target | None = None  # None if it is the whole picture
    part: str = ""  # the garment that is recoloured on a person
    subject: Subject | None = None
    masks: Path | None = None  # the subject's track
    picture: Path | None = None  # what a generator is shown: the replacement, or the first frame
    depth: Path | None = None

    @property
    def track(self) -> Path:
        if not self.masks:
            raise ValueError("its subject has no masks; put Find Objects and Track Masks before this node")
        return self.masks

    @property
    def label(self) -> str:
        return self.subject.label if self.subject else ""


@dataclass(frozen=True)
class EditPlan:
    task: Task | None  # None where no planner came before Find Objects, which then plans a removal
    changes: tuple[Change, ...]
    variant: int = 0  # among the clip's plans for one task, which must choose differently
    instruction: str | None = None  # the user's own words
    reference: Path | None = None
    reference_frame: int | None = None  # the source's frame that it was cut from
    reference_from: Literal["same shot", "other shot", "redrawn"] | None = None
    stretch: tuple[int, int] | None = None  # the offsets that the pair keeps, where its reference is from the rest
    audio: bool = False
