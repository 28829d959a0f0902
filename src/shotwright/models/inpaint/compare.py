"""Compare a frame with the same place at other times, to see what is only passing through."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from shotwright.media.arrays import Image, Mask, Masks
from shotwright.models.inpaint.camera import Homography
from shotwright.models.inpaint.regions import Window

_OFFSETS = frozenset((2, 4, 7, 10, 14, 19, 25, 32, 42))  # frames away, each way

# In log brightness a shadow is one step on any ground. The lift keeps noise in the dark from counting.
_LIFT, _STEPS = 12, 80
_TO_LOG = np.round(_STEPS * np.log1p(np.arange(256) / _LIFT)).astype(np.uint8)
_SHADED, _DARK, _DIFFERENT, _ALIGNED = (_STEPS * np.log(ratio) for ratio in (1.16, 1.43, 1.2, 1.13))


@dataclass(frozen=True)
class Comparison:
    """What the other frames say of each pixel of a window."""

    shaded: Mask  # darker than at other times, in much the same colour
    dark: Mask  # plainly so
    foreign: Mask  # unlike nearly all of them
    usual: Mask  # the same as in most of them


class Timeline:
    """Small frames, the homography from each to the next, and where they don't show the background."""

    def __init__(self, images: list[Image], steps: list[Homography], covered: Masks) -> None:
        self._steps = steps
        # The fourth channel marks background, so that one warp moves both.
        self._layers = [
            np.dstack([cv2.LUT(cv2.blur(image, (3, 3)), _TO_LOG), ~hidden * np.uint8(255)])
            for image, hidden in zip(images, covered, strict=True)
        ]

    def cover(self, index: int, mask: Mask) -> None:
        """Stop taking part of a frame for background."""
        self._layers[index][mask, 3] = 0

    def compare(self, index: int, window: Window) -> Comparison:
        here = self._layers[index][window]
        views, shaded, dark, foreign, usual = np.zeros((5, *here.shape[:2]), np.uint8)
        for offset, there in self._views(index, window):
            shown = there[..., 3] == 255
            exposure, misfit = _agreement(here, there)
            if misfit > _ALIGNED:
                continue
            relit = cv2.add(here, (exposure, exposure, exposure, 0))
            # Against the extremes nearby, an edge that has drifted a little is not taken for a change.
            nearby = np.ones((3, 3) if offset < 12 else (5, 5), np.uint8)
            red, green, blue, _ = cv2.split(cv2.subtract(cv2.erode(there, nearby), relit))
            gain = cv2.split(cv2.subtract(relit, cv2.dilate(there, nearby)))[:3]
            # Skylight fills a shadow, so it never loses much more blue than red.
            same_colour = shown & (cv2.subtract(blue, red) < _DIFFERENT)
            noticeable = np.clip(5 * misfit, _DIFFERENT / 2, _DIFFERENT)
            views += shown
            usual += shown & (cv2.absdiff(there, relit)[..., 1] < int(_DIFFERENT))
            shaded += same_colour & (green > int(_SHADED))
            dark += same_colour & (green > int(_DARK))
            foreign += shown & (np.maximum.reduce([red, green, blue, *gain]) > int(noticeable))
        # A shadow lingers, so it may lie on the same ground in over half of the views.
        return Comparison(
            shaded=(views >= 2) & (shaded * 5 >= views * 2),
            dark=(views >= 2) & (dark * 5 >= views * 2),
            foreign=(views >= 3) & (foreign * 4 >= views * 3),
            usual=(views >= 6) & (usual * 5 >= views * 3),
        )

    def _views(self, index: int, window: Window) -> Iterator[tuple[int, Image]]:
        """The window as other frames show it, each with how many frames away it is."""
        rows, columns = window
        size = columns.stop - columns.start, rows.stop - rows.start
        for direction in (-1, 1):
            homography = np.array([[1.0, 0, columns.start], [0, 1, rows.start], [0, 0, 1]])
            for offset in range(1, max(_OFFSETS) + 1):
                other = index + direction * offset
                if not 0 <= other < len(self._layers):
                    break
                step = self._steps[other - 1] if direction > 0 else np.linalg.inv(self._steps[other])
                homography = step @ homography
                if offset in _OFFSETS:
                    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
                    yield offset, cv2.warpPerspective(self._layers[other], homography, size, flags=flags)


def _agreement(here: Image, there: Image) -> tuple[float, float]:
    """How much lighter a view is, and how much it typically differs apart from that."""
    here, there = here[::5, ::5], there[::5, ::5]
    shared = (here[..., 3] == 255) & (there[..., 3] == 255)
    if shared.mean() < 0.1:
        return 0, np.inf
    differences = there[..., 1][shared].astype(np.float32) - here[..., 1][shared]
    change = float(np.median(differences))
    return change, float(np.median(np.abs(differences - change)))
