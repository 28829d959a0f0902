"""A stretch of thumbnails, and the ways of comparing them that the searches for cuts, fades and dissolves share."""

import cv2
import numpy as np
from numpy.typing import NDArray

from shotwright.perception.thumbnails import Thumbnail

Span = tuple[int, int]  # positions in a reel: the last clean picture before a transition, and the first after it

SIZE = 64, 36
MIN_SIDE = 16  # optical flow needs this much
BAR_LEVEL = 24  # a bar is never brighter
BLANK_CONTRAST = 6.0  # generous, as a quick fade may have no frame that is quite blank
WHITE_LEVEL = 200
GRAIN = 2.0  # levels of 255; contrast below this says nothing about what a picture shows


class Reel:
    def __init__(self, thumbnails: list[Thumbnail], seconds: list[float]) -> None:
        self.pictures = _without_bars(np.stack(thumbnails))
        self.seconds = np.array(seconds)
        # steps[n] is the change on arriving at picture n.
        self.steps = np.array([0.0, *map(change, self.pictures, self.pictures[1:])])
        self.contrast = np.array([cv2.meanStdDev(luma)[1].item() for luma in self.pictures[:, 0]])
        self.blank = self.contrast <= BLANK_CONTRAST
        self._flow = cv2.DISOpticalFlow_create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
        self._flow.setFinestScale(0)
        height, width = self.pictures.shape[2:]
        self._grid = np.dstack(np.meshgrid(np.arange(width), np.arange(height))).astype(np.float32)

    def __len__(self) -> int:
        return len(self.pictures)

    def around(self, position: int, seconds: float) -> range:
        """The positions no further than this from a picture."""
        now = self.seconds[position]
        return range(*np.searchsorted(self.seconds, [now - seconds, now + seconds]))

    def duration(self, first: int, last: int) -> float:
        return float(self.seconds[last] - self.seconds[first])

    def is_white(self, position: int) -> bool:
        return bool(self.blank[position] and self.pictures[position, 0].mean() >= WHITE_LEVEL)

    def change(self, first: int, second: int) -> float:
        return change(self.pictures[first], self.pictures[second])

    def mismatch(self, first: int, second: int) -> float:
        """What motion and exposure can't explain: 0 for the same scene, and about 1 for unrelated ones."""
        a, b = _standardised(self.pictures[first]), _standardised(self.pictures[second])
        flow = self._flow.calc(_grey(a), _grey(b), None)
        moved = cv2.remap(b, self._grid + flow, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        left = min(cv2.norm(a, moved, cv2.NORM_L1), cv2.norm(a, b, cv2.NORM_L1))
        return 2 * left / (cv2.norm(a, cv2.NORM_L1) + cv2.norm(b, cv2.NORM_L1) + a.size * 0.05)


def change(a: Thumbnail, b: Thumbnail) -> float:
    """The mean difference of a pixel in levels of 255, with its three planes added up."""
    return 3 * cv2.norm(a.ravel(), b.ravel(), cv2.NORM_L1) / a.size


def _standardised(picture: Thumbnail) -> NDArray[np.float32]:
    """As [row][column][plane], with the brightness, tint and contrast of any other."""
    planes = picture - picture.mean(axis=(1, 2), keepdims=True, dtype=np.float32)
    return cv2.merge(list(planes / (planes[0].std() + GRAIN)))


def _grey(standardised: NDArray[np.float32]) -> NDArray[np.uint8]:
    return (standardised[..., 0] * 48 + 128).clip(0, 255).astype(np.uint8)


def _without_bars(pictures: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Black bars would make unrelated pictures look alike, and a white one look detailed."""
    lit = pictures[:, 0].max(axis=0) > BAR_LEVEL
    return np.ascontiguousarray(pictures[:, :, _lit_part(lit.any(axis=1)), _lit_part(lit.any(axis=0))])


def _lit_part(lit: NDArray) -> slice:
    # Bars come in pairs, and the line at a bar's edge is part bar.
    bar = int(min(lit.argmax(), lit[::-1].argmax()))
    margin = min(bar + 1, (len(lit) - MIN_SIDE) // 2) if bar else 0
    return slice(margin, len(lit) - margin)
