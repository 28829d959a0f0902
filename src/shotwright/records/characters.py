"""Who is seen in a shot, and who that is in the film."""

from dataclasses import dataclass, field
from pathlib import Path

from shotwright.media.arrays import Box, Floats
from shotwright.media.footage import Footage


@dataclass(frozen=True)
class Glimpse:
    """A subject on one frame."""

    frame_offset: int
    box: Box  # round its mask, in shares of the picture
    cut_out: Path  # on white
    promise: float  # from 0 to 1: how good a reference it would make


@dataclass(frozen=True)
class Character:
    """One identity in one film."""

    id: str
    name: str  # without an article: "woman with red hair"
    portrait: Path


@dataclass(frozen=True)
class Appearance:
    """One subject in one shot."""

    footage: Footage  # that its glimpses' offsets count in
    label: str
    glimpses: tuple[Glimpse, ...]
    look: Floats = field(compare=False, repr=False)  # a unit vector, near those of its other appearances
    is_sure: bool = True  # if not, it counts only where it matches a character who is known from elsewhere
    character: Character | None = None

    @property
    def best(self) -> Glimpse:
        return max(self.glimpses, key=lambda glimpse: glimpse.promise)
