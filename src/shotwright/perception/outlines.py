"""Signs that a mask is not the whole subject and nothing else."""

import cv2
import numpy as np
from numpy.typing import NDArray

from shotwright.media.arrays import Image, Mask, Masks
from shotwright.models.inpaint.regions import grow, shrink, window_round
from shotwright.perception.colours import to_lab
from shotwright.perception.matte import depth_in, matte_window, nearby_mean

EDGE = 4  # a tracker stops this many pixels short of the picture's edge
MIN_PIECE = 0.9
SUDDEN, NEAR_FRAMES = 0.5, 6  # beside a gap, a mask with so much of its greatest area on so many frames
_FAINT = 6  # in Lab


def largest_piece(mask: Mask) -> float:
    """Its share of the mask. A rail or a post in front cuts a subject into several."""
    areas = cv2.connectedComponentsWithStats(mask.astype(np.uint8))[2][1:, cv2.CC_STAT_AREA]
    return float(areas.max() / areas.sum())


def hole_share(mask: Mask) -> float:
    """How much it grows when its holes and narrow bites are filled. Things in front leave those; limbs leave wider."""
    area = np.count_nonzero(mask)
    radius = np.sqrt(area) / 25
    own = np.pad(mask[window_round(mask, 0)], int(radius) + 2)
    return float(np.count_nonzero(shrink(grow(own, radius), radius) & ~own) / area)


def jitter(areas: NDArray[np.intp]) -> NDArray[np.float64]:
    """How far each inner frame's area is from the mean of its neighbours', as when limbs are lost and found."""
    return np.abs(np.diff(areas, 2)) / (2 * areas[1:-1].clip(1))


def faint_share(image: Image, mask: Mask) -> float:
    """The share of the outline that has the same colour on both sides, and so is a guess."""
    window = matte_window(mask)
    lab, depth = to_lab(image[window].astype(np.float32)), depth_in(mask[window])
    inside, outside = (nearby_mean(lab, ((side > 1) & (side < 4)).astype(np.float32), 3) for side in (depth, -depth))
    steps = np.linalg.norm(inside - outside, axis=2)[np.abs(depth) < 1]
    return float(np.count_nonzero(steps < _FAINT) / max(1, steps.size))


def solidity(mask: Mask) -> float:
    """The share of its convex hull that it fills: low for a mask with bites out of it."""
    hull = cv2.convexHull(cv2.findNonZero(mask.astype(np.uint8)))
    return min(1.0, np.count_nonzero(mask) / max(1.0, cv2.contourArea(hull)))


def breaks_off(masks: Masks) -> bool:
    """Whether a track begins, ends or has a gap away from the picture's edge. The subject may go on without it.

    A gap passes if the mask dwindles into it and grows out of it, as when the subject goes behind something.
    """
    areas = np.count_nonzero(masks, axis=(1, 2))
    shown = np.flatnonzero(areas)
    ends = [shown[end] for end, limit in ((0, 0), (-1, len(masks) - 1)) if shown[end] != limit]
    for gap in np.flatnonzero(np.diff(shown) > 1):
        sides = shown[gap::-1][:NEAR_FRAMES], shown[gap + 1 :][:NEAR_FRAMES]
        ends += [side[0] for side in sides if areas[side[0]] > SUDDEN * areas[side].max()]
    return any(np.count_nonzero(masks[end][EDGE:-EDGE, EDGE:-EDGE]) == areas[end] for end in ends)
