"""Matching two videos frame to frame, when they may differ in size, shape, length and rate."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import cv2
import numpy as np

from shotwright.cache.decorator import cached
from shotwright.media.arrays import Frames, Image
from shotwright.media.footage import Footage
from shotwright.media.index import VideoIndex
from shotwright.media.picture import Size, even_size

MOMENTS = 13
PIXELS = 640 * 360  # every picture is measured at this area, so that a score means the same at any size
THUMBNAIL = (48, 48)


@dataclass(frozen=True)
class Overlap:
    """The part of a source that its edit shows, in shares of the whole: its start, and the middle of its picture."""

    length: float = 1.0
    width: float = 1.0
    height: float = 1.0
    edited_length: float = 1.0  # an edit may also run on past its source

    def of_source(self, footage: Footage) -> Footage:
        """Or of a mask, which goes with the source."""
        width, height = footage.size
        left, top = round(width * (1 - self.width) / 2), round(height * (1 - self.height) / 2)
        return _start(footage, self.length).cropped((left, top, width - left, height - top))

    def of_edit(self, footage: Footage) -> Footage:
        return _start(footage, self.edited_length)


def _start(footage: Footage, share: float) -> Footage:
    return footage.first(max(1, round(share * footage.frame_count)))


@cached(id="find-overlap", version=1)
def find_overlap(source: Footage, edited: Footage) -> Overlap:
    """An editor squeezes a video into its own length and shape, or cuts off the rest. The closest fit shows which."""
    ratios = (1.0, edited.seconds / source.seconds, edited.frame_count / source.frame_count)
    lengths = dict.fromkeys(round(ratio, 3) for ratio in ratios)
    wider = edited.size[0] / edited.size[1] * source.size[1] / source.size[0]
    shapes = [(1.0, 1.0), *([(min(wider, 1), min(1 / wider, 1))] if abs(wider - 1) > 0.01 else [])]
    fits = [Overlap(min(ratio, 1), *shape, 1 / max(ratio, 1)) for ratio in lengths for shape in shapes]
    if len(fits) == 1:
        return fits[0]
    return min(fits, key=lambda fit: np.abs(_outline(fit.of_source(source)) - _outline(fit.of_edit(edited))).mean())


def _outline(footage: Footage) -> np.ndarray:
    """Coarse brightness with its level and contrast taken out, as an edit may change those."""
    grey = np.stack([resized(image, THUMBNAIL) for image in moments(footage, working_size(footage))]).mean(axis=3)
    return (grey - grey.mean()) / (grey.std() + 1)


def working_size(footage: Footage) -> Size:
    scale = np.sqrt(PIXELS / np.prod(footage.size))
    return even_size(footage.size[0] * scale, footage.size[1] * scale)


def matched_moments(source: Footage, edited: Footage) -> tuple[Frames, Frames]:
    """The same moments of both, at one size."""
    return moments(source, size := working_size(source)), moments(edited, size)


def moments(footage: Footage, size: Size) -> Frames:
    """Frames evenly spaced from its first to its last. They are shared, and so can't be written to."""
    return _moments(replace(footage, size=size), footage.index)


@lru_cache(maxsize=4)
def _moments(footage: Footage, index: VideoIndex) -> Frames:
    """The index tells a file from another that has since taken its path."""
    offsets = np.linspace(0, footage.frame_count - 1, MOMENTS).round().astype(int).tolist()
    frames = frames_at(footage, offsets)
    frames.flags.writeable = False
    return frames


def resized(image: Image, size: Size) -> Image:
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA)


def reduced(image: Image, times: int) -> Image:
    return resized(image, (max(1, image.shape[1] // times), max(1, image.shape[0] // times)))


def frames_at(footage: Footage, offsets: Sequence[int]) -> Frames:
    """Unlike `Footage.pick` this holds no frame at the file's own size, so a 4K pair takes no more memory."""
    numbers = footage.numbers
    images: dict[int, Image] = {}
    wanted = sorted({numbers[offset] for offset in offsets})
    for run in np.split(wanted, np.flatnonzero(np.diff(wanted) > 1) + 1):
        part = replace(footage.cut(int(run[0]), int(run[-1]) + 1), rate=None)
        images.update(zip(part.numbers, part.stream(), strict=True))
    return np.stack([images[numbers[offset]] for offset in offsets])
