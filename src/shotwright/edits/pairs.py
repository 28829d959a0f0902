"""The files of an edit pair, and the picture that each step of an edit starts from."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import repeat
from pathlib import Path

import numpy as np

from shotwright.cache.decorator import cached
from shotwright.media.arrays import Frames, Image, Mask
from shotwright.media.decode import stream_video
from shotwright.media.encode import stream_mask_video, write_mask_video, write_video
from shotwright.media.footage import Footage
from shotwright.media.sound import read_sound

SOURCE_FILE, EDITED_FILE, MASK_FILE = "source.mp4", "edited.mp4", "mask.mp4"


@dataclass(frozen=True)
class Scene:
    """Footage, with the edits that have been made to it so far."""

    footage: Footage
    edited: Path | None = None  # the latest of them
    masks: tuple[Path, ...] = ()  # of each
    audio: bool = False

    def after(self, edited: Path, mask_video: Path) -> Scene:
        return replace(self, edited=edited, masks=(*self.masks, mask_video))

    @property
    def fps(self) -> float:
        return float(self.footage.fps)

    def changed(self) -> Iterator[Mask]:
        return (np.logical_or.reduce(masks) for masks in zip(*map(stream_mask_video, self.masks), strict=True))

    def stream(self) -> Iterator[Image]:
        """What no edit has touched comes from the footage again, so it can't drift from step to step."""
        if not self.edited:
            return self.footage.stream()
        layers = zip(self.changed(), stream_video(self.edited), self.footage.stream(), strict=True)
        return (np.where(mask[..., None], edited, original) for mask, edited, original in layers)

    def frames(self) -> Frames:
        return np.stack(list(self.stream())) if self.edited else self.footage.frames()

    def write(self, path: Path, images: Iterable[Image]) -> None:
        """Both videos of a pair take this one road from RGB, so that they differ only by the edit."""
        footage = self.footage
        seconds = footage.frame_count / self.fps
        sound = read_sound(footage.path, footage.index, footage.start_frame, seconds) if self.audio else None
        write_video(path, images, footage.fps, sound=sound)


@cached(id="write-source", version=1)
def write_source(folder: Path, scene: Scene) -> None:
    scene.write(folder / SOURCE_FILE, scene.stream())


def write_edit(folder: Path, scene: Scene, edited: Iterable[Image], changed: Iterable[Mask] | None = None) -> None:
    """Without masks, every pixel may have changed."""
    footage = scene.footage
    scene.write(folder / EDITED_FILE, edited)
    everywhere = repeat(np.ones(footage.size[::-1], bool), footage.frame_count)
    write_mask_video(folder / MASK_FILE, everywhere if changed is None else changed, footage.fps)


def write_pair(folder: Path, scene: Scene, edited: Iterable[Image], changed: Iterable[Mask] | None = None) -> None:
    write_source(folder, scene)
    write_edit(folder, scene, edited, changed)
