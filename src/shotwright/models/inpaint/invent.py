"""Make up the background that no frame shows: once, and then carry it through the clip."""

import cv2
import numpy as np

from shotwright.cancel import heed
from shotwright.media.arrays import Frames, Image, Mask, Masks
from shotwright.models.inpaint.donors import Donors
from shotwright.models.inpaint.motion import Motion
from shotwright.models.inpaint.regions import distance_to, spread, window_round

_SEAM = 3
_PATCHES_ACROSS = 14  # a large gap gets larger patches, which bounds the work
_MATCH_SIDE = 16  # patches are compared at this size


def invent_background(frames: Frames, unseen: Masks, motion: Motion) -> None:
    """Fill the unseen pixels in place, outwards from the frame that has most of them."""
    areas = [np.count_nonzero(mask) for mask in unseen]
    first = int(np.argmax(areas))
    for order in (range(first, len(frames)), range(first, -1, -1)):
        donors = None
        for index in order:
            if not areas[index]:
                donors = None
                continue
            window = window_round(unseen[index], _SEAM)
            gap = unseen[index].copy()
            if donors is None:
                donors = Donors.none(index, window)
            else:
                flow = motion.between(index, donors.index).within(window, gap.shape)
                donors = donors.followed(index, window, flow, gap.shape)
                carried = gap[window] & (donors.rating > 0)
                frames[index][window][carried] = donors.fetch(frames, motion.exposures, carried)[carried]
                gap[window] &= ~carried
            if gap.any() and (index != first or order.step > 0):
                paint(frames[index], gap)
            donors = donors.renewed((gap | ~unseen[index])[window].astype(np.float32))


def paint(image: Image, gap: Mask) -> None:
    """Fill a gap in place with patches from round it, working inwards from its edge."""
    _, _, width, height = cv2.boundingRect(gap.astype(np.uint8))
    window = window_round(gap, max(2 * _MATCH_SIDE, min(width, height) // 2))
    image, gap = image[window], gap[window]
    smooth = spread(image.astype(np.float32), ~gap)
    image[gap] = np.clip(smooth[gap] + 0.5, 0, 255)
    depth = distance_to(~gap)
    if gap.all() or depth.max() <= _SEAM:
        return

    step = max(1, round(2 * np.sqrt(gap.sum()) / _PATCHES_ACROSS / _MATCH_SIDE + 0.3))
    side = step * _MATCH_SIDE
    if min(gap.shape) < side:
        return
    library = cv2.blur(image, (step, step))[::step, ::step].astype(np.float32)
    touches_gap = cv2.dilate(gap.astype(np.uint8), np.ones((side, side), np.uint8), anchor=(0, 0), borderValue=1)
    barred = touches_gap[::step, ::step][: 1 - _MATCH_SIDE, : 1 - _MATCH_SIDE] > 0
    if barred.all():
        return

    ramp = np.minimum(np.arange(side) + 1, side - np.arange(side)) / (side / 4)
    feather = np.minimum(np.minimum.outer(ramp, ramp), 1).astype(np.float32)
    todo = gap.copy()
    rows, columns = np.nonzero(gap)
    order = np.argsort(depth[gap], kind="stable")
    rows, columns = rows[order], columns[order]
    while len(rows):
        heed()
        top = int(np.clip(rows[0] - side // 2, 0, gap.shape[0] - side))
        left = int(np.clip(columns[0] - side // 2, 0, gap.shape[1] - side))
        target = slice(top, top + side), slice(left, left + side)
        template = cv2.resize(image[target], (_MATCH_SIDE, _MATCH_SIDE), interpolation=cv2.INTER_AREA)
        # The smooth fill counts a little, which keeps the colours of the whole in place.
        weights = np.where(todo[target][::step, ::step], np.float32(0.25), np.float32(1))
        cost = cv2.matchTemplate(library, template.astype(np.float32), cv2.TM_SQDIFF, mask=weights)
        cost[barred] = np.inf
        y, x = (step * int(i) for i in np.unravel_index(cost.argmin(), cost.shape))
        share = np.where(todo[target], np.float32(1), feather * gap[target] * np.float32(0.5))
        image[target] = cv2.blendLinear(image[y : y + side, x : x + side], image[target], share, 1 - share)
        todo[target] = False
        left_over = todo[rows, columns]
        rows, columns = rows[left_over], columns[left_over]
