"""How near a picture comes to being a pixel copy of a subject, at any place and size."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from shotwright.media.arrays import Floats, Image, Mask
from shotwright.media.flow import to_grey
from shotwright.models.inpaint.regions import shrink, window_round
from shotwright.perception.matte import blur
from shotwright.perception.tracks import View

MAX_COPY = 0.55  # a cut-out scores 0.7 or more against its own frame, and under 0.5 against another pose
SIDE = 44  # subjects are compared at the area of a square of this many pixels
SCALE_STEP = 1.035
_PLAY = 12  # pixels by which a subject may overhang the picture


@dataclass(frozen=True)
class Pattern:
    """A subject's detail, without its outline: that depends on what is behind it."""

    detail: Floats
    inside: Floats


def scale_of(mask: Mask) -> float:
    return SIDE / float(np.sqrt(np.count_nonzero(mask)))


def pattern_of(image: Image, mask: Mask) -> Pattern:
    scale = scale_of(mask)
    window = window_round(mask, round(4 / scale))
    inside = _resized(mask[window].astype(np.float32), scale) > 0.5
    core = shrink(inside, 2.5)
    inside = core if core.any() else _resized(mask[window].astype(np.float32), scale) > 0
    tight = window_round(inside, 0)
    return Pattern((_detail(image[window], scale) * inside)[tight], inside[tight].astype(np.float32))


def details_of(picture: Image, least_scale: float, most_scale: float) -> list[Floats]:
    """The picture's detail at each scale in a range."""
    scales = np.exp(np.arange(np.log(least_scale), np.log(most_scale), np.log(SCALE_STEP)))
    return [np.pad(_detail(picture, scale), _PLAY) for scale in scales]


def copy_score(details: Sequence[Floats], pattern: Pattern) -> float:
    """The correlation at the best shift and scale: near 1 for a copy, even in other light."""
    best, energy = 0.0, float(np.square(pattern.detail).sum())
    floor = 0.02 * float(pattern.inside.sum())  # so that two blank patches don't match by their noise
    for detail in details:
        if np.greater_equal(detail.shape, pattern.detail.shape).all():
            shared = cv2.matchTemplate(detail, pattern.detail, cv2.TM_CCORR)
            own = cv2.matchTemplate(detail * detail, pattern.inside, cv2.TM_CCORR)
            best = max(best, float((shared / np.sqrt(np.maximum(own, floor) * max(energy, floor))).max()))
    return min(best, 1.0)


def nearest_copy(picture: Image, views: Sequence[View]) -> float:
    """The highest score of any view of the subject, which may fill from a sixth to all of the picture."""
    filling = SIDE / float(np.sqrt(picture.shape[0] * picture.shape[1]))
    details = details_of(picture, filling, 6 * filling)
    return max(copy_score(details, pattern_of(*view)) for view in views)


def _detail(image: Image, scale: float) -> Floats:
    grey = _resized(to_grey(image).astype(np.float32), scale)
    # Levelled, so that the step from subject to background can't drown the faint detail of a coat.
    return np.tanh((blur(grey, 0.9) - blur(grey, 1.5)) / 1.5)


def _resized(values: Floats, scale: float) -> Floats:
    # By a factor, since a rounded size would stretch the two sides differently.
    across, down = (max(scale, 1 / side) for side in values.shape[::-1])
    return cv2.resize(values, None, fx=across, fy=down, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR)
