"""Small operations on masks and on the windows round them."""

import cv2
import numpy as np

from shotwright.cancel import heed
from shotwright.media.arrays import Floats, Mask
from shotwright.media.flow import pixel_grid

Window = tuple[slice, slice]  # rows, columns


def window_round(mask: Mask, padding: int) -> Window:
    """The padded bounding box of a mask that is not empty."""
    heed()
    left, top, width, height = cv2.boundingRect(mask.astype(np.uint8))
    return (
        slice(max(0, top - padding), min(mask.shape[0], top + height + padding)),
        slice(max(0, left - padding), min(mask.shape[1], left + width + padding)),
    )


def corner(window: Window) -> Floats:
    """The x, y of a window's first pixel."""
    return np.array([window[1].start, window[0].start], np.float32)


def positions_in(window: Window) -> Floats:
    """The x, y in the frame of each pixel of a window."""
    rows, columns = window
    grid = pixel_grid(rows.stop - rows.start, columns.stop - columns.start)
    grid[..., 0] += columns.start
    grid[..., 1] += rows.start
    return grid


def distance_to(mask: Mask) -> Floats:
    """Pixels from the mask; 0 inside it, and huge everywhere if it is empty."""
    return cv2.distanceTransform((~mask).astype(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_5)


def grow(mask: Mask, radius: float) -> Mask:
    grown = np.zeros(mask.shape, bool)
    if mask.any():
        window = window_round(mask, int(radius) + 1)
        grown[window] = distance_to(mask[window]) <= radius
    return grown


def shrink(mask: Mask, radius: float) -> Mask:
    return ~grow(~mask, radius)


def without_specks(mask: Mask, width: int = 3, height: int = 3) -> Mask:
    """The mask less whatever a rectangle of this size does not fit into."""
    kernel = np.ones((height | 1, width | 1), np.uint8)
    return cv2.morphologyEx(mask.astype(np.uint8), cv2.MORPH_OPEN, kernel) > 0


def patches_with(mask: Mask, marked: Mask, share: float = 0) -> Mask:
    """The connected parts of a mask of which more than `share` is marked."""
    if not (mask & marked).any():
        return np.zeros(mask.shape, bool)
    count, labels = cv2.connectedComponents(mask.astype(np.uint8))
    area, hits = (np.bincount(labels[where], minlength=count) for where in (mask, mask & marked))
    return (hits > share * area)[labels]


def height_of(mask: Mask) -> int:
    return cv2.boundingRect(mask.astype(np.uint8))[3]


def resize_mask(mask: Mask, size: tuple[int, int]) -> Mask:
    """The mask at another width and height, keeping its thin parts."""
    return cv2.resize(mask.astype(np.uint8) * 255, size, interpolation=cv2.INTER_AREA) > 0


def spread(values: Floats, known: Mask) -> Floats:
    """Continue (height, width, channels) values smoothly from where they are known; zeros if nowhere."""
    weights = known.astype(np.float32)
    return _push_pull(cv2.copyTo(values, known.astype(np.uint8)), weights).reshape(values.shape)


def _push_pull(weighted: Floats, weights: Floats) -> Floats:
    """Average down a pyramid until every cell has data, then fill each level's gaps from the one above."""
    height, width = weights.shape
    weighted = weighted.reshape(height, width, -1)
    if max(height, width) == 1:
        return weighted / np.float32(max(weights.item(), 1e-12))
    coarse = _push_pull(cv2.pyrDown(weighted) * 2, cv2.pyrDown(weights) * 2)
    guess = cv2.resize(coarse, (width, height)).reshape(weighted.shape)
    weights = weights[..., None]
    guess *= np.maximum(1 - weights, 0)
    guess += weighted / np.maximum(weights, 1)
    return guess
