"""Tell an object's shadow from other dark things round it. Lengths are in pixels of the reduced frames."""

from itertools import pairwise

import cv2
import numpy as np

from shotwright.media.arrays import Image, Mask, Masks
from shotwright.media.flow import to_grey
from shotwright.models.inpaint.compare import Comparison
from shotwright.models.inpaint.regions import grow, height_of, patches_with, shrink, without_specks

TOUCH = 3
_TIP = 10
_DIM = 0.6  # brightness, against the ground in front, of the shadow at an object's foot


def ground_round(mask: Mask, reach: float) -> Mask:
    """Beside and below the lower part of the object, up to `reach` times its height away."""
    _, top, _, height = cv2.boundingRect(mask.astype(np.uint8))
    lower = np.zeros(mask.shape, bool)
    lower[top + height * 3 // 5 :] = True
    return lower & grow(mask & lower, reach * height)


def dim_ground(image: Image, mask: Mask) -> Mask:
    """What is level with the object's foot and much darker than the ground in front of it.

    Under a car, the same ground stays in shadow for so long that other frames can't show it up.
    """
    grey, dim = to_grey(image), np.zeros(mask.shape, bool)
    left, top, width, height = cv2.boundingRect(mask.astype(np.uint8))
    bottom, depth = top + height, max(1, height // 10)
    in_front = grey[bottom : bottom + 2 * depth, left : left + width]
    if in_front.size:
        band = slice(bottom - height // 4, bottom + depth)
        dim[band] = ~mask[band] & (grey[band] < _DIM * np.median(in_front))
    return dim


def find_shadow(comparison: Comparison, mask: Mask, ground: Mask, contact: Mask) -> tuple[Mask, Mask]:
    """The sure shadow in one frame, and patches that are shadow too if they carry on one next in time."""
    shade = without_specks(comparison.shaded & ground & ~mask)
    # Shadows lie flat. The dark strip that parallax leaves beside a post stands upright.
    flat = without_specks(shade | mask | contact, width=height_of(mask) // 12, height=1)
    # A dark passer-by goes on up past the top of the ground.
    top = int(ground.any(axis=1).argmax())
    rising = np.zeros(shade.shape, bool)
    rising[top] = (shade & ~grow(mask, 2 * TOUCH))[top]
    cast = patches_with(shade, comparison.dark & flat, 0.2) & ~patches_with(shade, rising)

    contact = patches_with(contact, ~comparison.usual, 0.5)
    sure = patches_with(cast | patches_with(contact, comparison.dark, 0.1), grow(mask, TOUCH))
    return sure, contact | _substantial(cast, mask)


def follow_shadows(shadows: Masks, possible: Masks, dim: Masks, objects: Masks) -> None:
    """Extend shadows, in place, from the frames where they are sure to those where not, as in a jump."""
    order = range(len(objects))
    for previous, index in (*pairwise(order), *pairwise(order[::-1])):
        if shadows[previous].any() and objects[index].any():
            shadows[index] |= patches_with(possible[index], grow(shadows[previous], 4), 0.25)
            expected = dim[index] & _moved_along(shadows[previous], objects[previous], objects[index])
            shadows[index] |= patches_with(expected, grow(objects[index] | shadows[index], TOUCH))
    # The thin tip of a shadow is lost to any comparison, but is as dim as the rest.
    for shadow, dark in zip(shadows, dim, strict=True):
        shadow |= patches_with(dark & grow(shadow, _TIP), shadow)


def _substantial(patches: Mask, mask: Mask) -> Mask:
    """Patches large and thick enough to be the whole shadow of the object."""
    thick = patches_with(patches, shrink(patches, 2), 0.3)
    _, labels, stats, _ = cv2.connectedComponentsWithStats(thick.astype(np.uint8))
    return thick & (stats[:, cv2.CC_STAT_AREA] > 0.1 * np.count_nonzero(mask))[labels]


def _moved_along(shadow: Mask, before: Mask, after: Mask) -> Mask:
    """A shadow shifted as far as the object's foot moved between two masks."""
    (x0, y0, w0, h0), (x1, y1, w1, h1) = (cv2.boundingRect(mask.astype(np.uint8)) for mask in (before, after))
    shift = np.array([[1.0, 0, x1 + w1 // 2 - x0 - w0 // 2], [0, 1, y1 + h1 - y0 - h0]])
    return cv2.warpAffine(shadow.astype(np.uint8), shift, shadow.shape[::-1], flags=cv2.INTER_NEAREST) > 0
