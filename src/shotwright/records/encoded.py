"""What learned editors are asked, what they take in, and what training gives."""

from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, NamedTuple

from shotwright.media.picture import Size
from shotwright.records.base import Record
from shotwright.records.clips import Clip
from shotwright.records.plans import Task


@dataclass(frozen=True)
class Request:
    """An instruction that goes to a model as it is written."""

    socket: ClassVar[str] = "SHOTWRIGHT_REQUEST"

    text: str = ""
    reference: Path | None = None
    task: Task | None = None
    audio: bool = True
    max_frames: int = 900


@dataclass(frozen=True)
class Inputs:
    """Stored latents and text features, for one window of a video."""

    source: Path
    text: Path
    no_text: Path
    reference: Path | None


@dataclass(frozen=True)
class Layout:
    """How a clip is fitted to a model."""

    size: Size
    picks: tuple[int, ...]  # the offsets of the frames that the model makes
    windows: tuple[tuple[int, int], ...]  # ranges of those


@dataclass(frozen=True, kw_only=True)
class Encoded(Record):
    """A clip that is ready for Goku-Edit."""

    socket = "ENCODED"

    clip: Clip
    request: Request
    layout: Layout
    inputs: tuple[Inputs, ...]  # for each window
    made_for: str  # the model's `encoding`


class Bucket(NamedTuple):
    """Examples of one bucket can go through the network together."""

    width: int
    height: int
    frames: int
    has_reference: bool


@dataclass(frozen=True, kw_only=True)
class Example(Record):
    """A pair that is ready to be trained on."""

    socket = "EXAMPLES"

    instruction: str
    inputs: Inputs
    target: Path
    mask: Path
    bucket: Bucket
    made_for: str

    @property
    def key(self) -> str:
        """Stored files lie in folders that are named for all that made them, so none need be read."""
        return " ".join(file.parent.name for file in (*vars(self.inputs).values(), self.target, self.mask) if file)


class Sample(NamedTuple):
    step: int
    instruction: str
    video: Path


@dataclass(frozen=True, kw_only=True)
class Trained(Record):
    """A training, as it stood when it was last saved."""

    socket = "TRAINED"

    checkpoint: Path
    steps: int  # that it is to take in all
    losses: list[dict[str, float]]  # of each step so far, by branch
    samples: list[Sample]
    buckets: dict[Bucket, int]
