"""The part of a frame that a tracker looks at, and how it follows an object."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from shotwright.media.arrays import Box, Mask
from shotwright.media.boxes import centre, enclosing

MARGIN = 0.25  # on each side, as a share of the object's longer side
MIN_SIDE = 128  # pixels; a tighter view is all blur and no context
MAX_SHRINK = 0.04  # a frame; slow, so that parts hidden for a moment come back inside the window
VELOCITY_SMOOTHING = 0.7  # a box's centre jumps as limbs swing and parts are hidden


@dataclass(frozen=True)
class Window:
    """A rectangle of whole pixels inside a frame."""

    left: int
    top: int
    right: int
    bottom: int

    @classmethod
    def around(cls, box: Box, frame_shape: tuple[int, ...], at_least: ArrayLike = 0) -> Window:
        """A view of the box with room for it to move, slid and cut to fit the frame."""
        frame_size = np.array([frame_shape[1], frame_shape[0]])
        box_size = np.subtract(box[2:], box[:2])
        size = np.maximum(box_size + 2 * MARGIN * box_size.max(), at_least).clip(min=MIN_SIDE)
        size = np.minimum(size, frame_size).round()
        corner = np.clip(np.subtract(centre(box), size / 2), 0, frame_size - size).round()
        return cls(*(int(edge) for edge in (*corner, *(corner + size))))

    @property
    def box(self) -> Box:
        return self.left, self.top, self.right, self.bottom

    @property
    def size(self) -> tuple[int, int]:
        """Width and height."""
        return self.right - self.left, self.bottom - self.top

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.top, self.bottom), slice(self.left, self.right)

    def cuts(self, mask: Mask) -> bool:
        """Whether a frame's mask runs into a side of the window that has more picture beyond it."""
        height, width = mask.shape
        inside = mask[self.slices]
        return bool(
            (self.left > 0 and inside[:, 0].any())
            or (self.top > 0 and inside[0].any())
            or (self.right < width and inside[:, -1].any())
            or (self.bottom < height and inside[-1].any())
        )


class Follower:
    """Where to look next, from where the object was and how it moved."""

    def __init__(self, box: Box, frame_shape: tuple[int, ...]) -> None:
        self.window = Window.around(box, frame_shape)
        self.frames_lost = 0
        self._frame_shape = frame_shape
        self._last_box = box
        self._last_window = self.window
        self._velocity = np.zeros(2)

    def found(self, box: Box) -> None:
        moved = np.subtract(centre(box), centre(self._last_box)) / (self.frames_lost + 1)
        self._velocity = VELOCITY_SMOOTHING * self._velocity + (1 - VELOCITY_SMOOTHING) * moved
        at_least = np.multiply(self._last_window.size, 1 - MAX_SHRINK)
        self.window = self._last_window = Window.around(self._ahead(box, 1), self._frame_shape, at_least)
        self._last_box = box
        self.frames_lost = 0

    def lost(self) -> None:
        """Search along the object's path. The whole frame would offer the model every look-alike in it."""
        self.frames_lost += 1
        last = self._last_window.box
        self.window = Window.around(enclosing(last, self._ahead(last, self.frames_lost)), self._frame_shape)

    def _ahead(self, box: Box, frames: int) -> Box:
        """The box moved on at the object's velocity, as far as the frame's edge."""
        height, width = self._frame_shape[:2]
        left, top, right, bottom = box
        x, y = np.clip(frames * self._velocity, (-left, -top), (width - right, height - bottom))
        return left + x, top + y, right + x, bottom + y
