"""What a look draws from: one frame, and what it drew for the frame before, moved to where that is now."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from shotwright.edits.looks.exposure import expose, meter
from shotwright.edits.looks.fields import resize, scaled
from shotwright.edits.looks.motion import Motion, find_motion
from shotwright.media.arrays import Image, Level
from shotwright.media.picture import size_of

# Every picture is studied at about 640x360, so a look's lengths are in those pixels at any size of frame.
_SKETCH_SIDE = 480
_LONGEST_SIDE = 1440
_SOFT_UNIT = 1.5
_EXPOSURE_RATE = 0.05


class Scene:
    def __init__(self, frame: Image, before: Scene | None, fine: bool, soft: bool) -> None:
        self.frame, self.frame_size = frame, size_of(frame)
        width, height = self.frame_size
        scale = min(_SKETCH_SIDE / (width * height) ** 0.5, _LONGEST_SIDE / max(width, height))
        self.sketch_size = scaled(self.frame_size, scale)
        self.unit = max(1, min(1 / scale, _SOFT_UNIT) if soft else 1 / scale)  # canvas pixels in one of the sketch
        self.size = scaled(self.frame_size, scale * self.unit)  # of the canvas
        self.small = resize(frame, self.sketch_size)
        self.exposure = meter(self.small)
        self.motion: Motion | None = None
        self.age = 0  # frames since the cut
        self.past: dict[str, Any] = {}
        self.kept: dict[str, Any] = {}
        if before and before.frame_size == self.frame_size:
            self._continue_from(before, fine)
        self.sketch = expose(self.small, self.exposure)

    def _continue_from(self, before: Scene, fine: bool) -> None:
        self.motion = find_motion(expose(self.small, before.exposure), before.sketch, fine)
        if self.motion:
            self.exposure = before.exposure + _EXPOSURE_RATE * (self.exposure - before.exposure)
            self.past, self.age = before.kept, before.age + 1

    @cached_property
    def photograph(self) -> Image:
        """The frame, well exposed, at the size of the canvas."""
        return expose(resize(self.frame, self.size), self.exposure)

    def enlarge[Pixel: Level](self, field: NDArray[Pixel]) -> NDArray[Pixel]:
        """From the sketch to the canvas. Thresholds come after this, so that they are crisp at any size."""
        return resize(field, self.size)

    def steady[Pixel: Level](self, name: str, field: NDArray[Pixel], slack: float, hold: float = 0.9) -> NDArray[Pixel]:
        """A field of the sketch's size, averaged with its own past, so that decisions made from it don't waver."""
        if self.motion:
            field = _ease(field, self.past[name], self.motion, hold, 1, slack)
        self.kept[name] = field
        return field

    def settle(self, picture: Image, hold: float = 0.9) -> Image:
        """A finished canvas, eased towards the one before."""
        if self.motion:
            picture = _ease(picture, self.past["canvas"], self.motion.resized(self.size), hold, round(self.unit), 4)
        self.kept["canvas"] = picture.copy()  # the caller may draw on what it is given
        return picture


def _ease[Pixel: Level](
    now: NDArray[Pixel], past: NDArray[Pixel], motion: Motion, hold: float, reach: int, slack: float
) -> NDArray[Pixel]:
    """The past is held to within `slack` of the values that the present has within reach, so it leaves no trail."""
    near = np.ones((2 * reach + 1,) * 2, np.uint8)
    low, high = cv2.subtract(cv2.erode(now, near), (slack,) * 4), cv2.add(cv2.dilate(now, near), (slack,) * 4)
    weight = motion.trust * hold
    return cv2.blendLinear(cv2.min(cv2.max(motion.carry(past), low), high), now, weight, 1 - weight)


def follow(frames: Iterable[Image], fine: bool, soft: bool) -> Iterator[Scene]:
    """Fine motion is matched at the size of the sketch, not half. A soft canvas is at most about 960x540."""
    scene = None
    for frame in frames:
        scene = Scene(frame, scene, fine, soft)
        yield scene
