"""How far an object reaches beyond its mask: its shadow, its blur, and parts that the tracker missed."""

import numpy as np

from shotwright.media.arrays import Image, Mask, Masks
from shotwright.models.inpaint.camera import Matches
from shotwright.models.inpaint.compare import Timeline
from shotwright.models.inpaint.regions import (
    distance_to,
    grow,
    height_of,
    patches_with,
    shrink,
    window_round,
    without_specks,
)
from shotwright.models.inpaint.shadow import TOUCH, dim_ground, find_shadow, follow_shadows, ground_round

_SHADOW_REACH, _PART_REACH = 1.0, 0.3  # in heights of the object
_MAX_CLUTTER = 0.02  # share of the object's surroundings that may differ from other frames
# In pixels of the reduced frames.
_BLUR = 6
_GAP = 14  # between the mask and a part, where the part happens to look like the background


def find_extent(images: list[Image], objects: Masks, matches: list[Matches]) -> tuple[Masks, Masks]:
    """What to erase along with the object, and what is too like its shadow or its parts to copy from."""
    underfoot = [ground_round(mask, _SHADOW_REACH / 2) for mask in objects]
    steps = [pair.homography(underfoot[i] | underfoot[i + 1]) for i, pair in enumerate(matches)]
    dim = np.stack([dim_ground(image, mask) for image, mask in zip(images, objects, strict=True)])
    contact = dim & np.maximum.accumulate(objects, axis=1)
    timeline = Timeline(images, steps, objects | contact)

    shadows, possible, parts, doubtful = np.zeros((4, *objects.shape), bool)
    clutter = {}
    for index, whole in enumerate(objects):
        if not whole.any():
            continue
        ground, surround = ground_round(whole, _SHADOW_REACH), grow(whole, _PART_REACH * height_of(whole))
        window = window_round(ground | surround, 1)
        at, mask, ground, surround = (index, *window), whole[window], ground[window], surround[window]
        comparison = timeline.compare(index, window)

        shadows[at], possible[at] = find_shadow(comparison, mask, ground, contact[at])
        timeline.cover(index, shadows[index])
        dim[at] &= ~comparison.usual

        foreign = comparison.foreign & ~mask & ~shadows[at]
        parts[at] = _missed_parts(foreign, mask, surround)
        rest = surround & ~parts[at] & ~grow(mask, _BLUR)
        clutter[index] = (without_specks(foreign) & rest).sum() / max(1, rest.sum())
        shade = without_specks(comparison.shaded & ground & ~mask)
        doubtful[at] = shade | contact[at] | patches_with(foreign & surround, grow(mask, _BLUR))

    follow_shadows(shadows, possible, dim, objects)
    # Amid parallax or traffic, parts can't be told; and one calm frame there is luck.
    for index in clutter:
        if np.median([clutter[near] for near in range(index - 5, index + 6) if near in clutter]) > _MAX_CLUTTER:
            parts[index] = False
    extras = shadows | parts
    extras[1:-1] |= extras[:-2] & extras[2:]
    for extra, mask in zip(extras, objects, strict=True):
        extra &= patches_with(extra, grow(mask, TOUCH) | without_specks(extra, 5, 5))
    return extras, doubtful


def _missed_parts(foreign: Mask, mask: Mask, surround: Mask) -> Mask:
    """Passing things joined to the object that end near it; what goes on further is another object."""
    distance = distance_to(mask)
    patches = without_specks(foreign & (distance > 2))
    # Parallax leaves only thin strips.
    thick = patches_with(patches, shrink(patches, 3), 0.2)
    parts = patches_with(thick, distance <= _GAP) & ~patches_with(patches, ~surround)
    if parts.sum() > 0.35 * mask.sum():
        parts[:] = False
    joins = shrink(grow(parts | mask, _GAP), _GAP) & grow(parts, _GAP) & ~mask
    blur = patches_with(foreign & (distance <= _BLUR), distance <= TOUCH / 2)
    return parts | joins | blur
