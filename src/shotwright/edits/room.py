"""How far a subject can be moved across the picture and still look at home."""

from collections.abc import Iterable
from itertools import pairwise

import cv2
import numpy as np
from numpy.typing import NDArray

from shotwright.media.arrays import Floats, Image, Mask, Masks
from shotwright.perception.colours import to_lab
from shotwright.perception.outlines import EDGE, MIN_PIECE, breaks_off, jitter, largest_piece

Offset = tuple[int, int]  # pixels to the right, and down

STEPS = {"left": (-1, 0), "right": (1, 0), "up": (0, -1), "down": (0, 1)}
# Shares of the picture's width or height. A shorter move is hard to see; a longer one belies the perspective.
MIN_MOVE, MAX_MOVE = 0.08, 0.2
MAX_LOST = 0.02  # of the subject, past the picture's edge, on a usual frame
MAX_LOST_AT_WORST = 0.3
MIN_SHOWN = 0.6  # of its area on the frames before and after
MAX_JITTER = 0.06  # of its area, against the mean of the frames either side
MAX_LEAP = 0.6  # of its height, that its lowest point may rise or fall in `_NEAR` frames
MAX_GROUND_CHANGE = 10  # in Lab, between the ground at its old and its new place
MAX_OFF_GROUND = 0.03  # the share of frames that may pass that
_NEAR = 8  # frames
_PATCHES = 6  # of ground, across the subject's width
_TRIES = 4  # distances, from the shortest that shows to the longest that fits


def room_to_move(masks: Masks, flies: bool = False, images: Iterable[Image] = ()) -> dict[str, Offset]:
    """The longest good move in each direction that has one. Only what flies may go up or down.

    Given the clip's `images`, what does not fly must also keep the same kind of ground under it.
    """
    if not masks.any() or _is_ever_hidden(masks) or (not flies and _leaps(masks)):
        return {}
    columns, rows = masks.sum(axis=1), masks.sum(axis=2)
    ahead = {"left": columns, "right": columns[:, ::-1]} | ({"up": rows, "down": rows[:, ::-1]} if flies else {})
    moves = [(way, (STEPS[way][0] * far, STEPS[way][1] * far)) for way in ahead for far in _distances(ahead[way])]
    misses = np.zeros(len(moves), int)
    for image, mask in zip(images if moves and not flies else (), masks, strict=False):
        if mask.any():
            misses += [_ground_change(image, mask, across) > MAX_GROUND_CHANGE for _, (across, _) in moves]
    # Of a direction's moves the last stays, which is the longest.
    return dict(move for move, count in zip(moves, misses, strict=True) if count <= MAX_OFF_GROUND * len(masks))


def _is_ever_hidden(masks: Masks) -> bool:
    """Whether it passes behind something, or the tracker loses it. Moved, it would vanish in the open."""
    if breaks_off(masks):
        return True
    areas = np.array([np.count_nonzero(mask) for mask in masks])
    shown = np.flatnonzero(areas)
    broken = sum(largest_piece(mask) < MIN_PIECE for mask in masks[shown])
    if broken > 0.1 * len(shown) or np.count_nonzero(jitter(areas) > MAX_JITTER) > 0.1 * len(shown):
        return True
    return any(
        areas[n] < MIN_SHOWN * min(areas[max(0, n - _NEAR) : n].max(), areas[n + 1 : n + 1 + _NEAR].max())
        or not areas[n]
        for n in range(shown[0] + 1, shown[-1])
    )


def _leaps(masks: Masks) -> bool:
    """Whether it climbs or vaults. Moved, it would do so over thin air."""
    boxes = np.array([cv2.boundingRect(mask.astype(np.uint8)) for mask in masks if mask.any()])
    foot = boxes[:, 1] + boxes[:, 3]
    return bool((np.abs(foot[_NEAR:] - foot[:-_NEAR]) > MAX_LEAP * np.median(boxes[:, 3])).any())


def _distances(counts: NDArray[np.intp]) -> list[int]:
    """`counts` is the subject's pixels in each line of each frame, starting at the edge that it moves towards."""
    if counts[:, -EDGE:].any():
        return []  # the edge behind it cuts it off, and the cut would come into view
    counts, side = counts[counts.any(axis=1)], counts.shape[1]
    lost = counts.cumsum(axis=1) / counts.sum(axis=1, keepdims=True)
    fits = (np.median(lost, axis=0) <= MAX_LOST) & (np.percentile(lost, 90, axis=0) <= MAX_LOST_AT_WORST)
    longest, shortest = min(int(fits.sum()), round(MAX_MOVE * side)), MIN_MOVE * side
    return [round(far) for far in np.linspace(shortest, longest, _TRIES).tolist()] if longest >= shortest else []


def _ground_change(image: Image, mask: Mask, across: int) -> float:
    """How unlike the ground at the subject's foot the oddest patch at its new place is; 0 if either is out of sight.

    Whatever is nearer the camera reaches below that foot, so this also finds what the subject would wrongly cover.
    """
    left, top, width, height = cv2.boundingRect(mask.astype(np.uint8))
    rows = slice(top + height - 1 - height // 16, top + height + height // 6)
    old, new = (
        _patch_colours(image[rows], mask[rows], np.linspace(start, start + width, _PATCHES + 1).astype(int).clip(0))
        for start in (left, left + across)
    )
    if not (old and new):
        return 0.0
    before, after = (
        to_lab(np.array([colours], np.float32))[0] * (0.5, 1, 1) for colours in (old, new)
    )  # shade matters less
    return float(np.linalg.norm(after[:, None] - before, axis=2).min(axis=1).max())


def _patch_colours(strip: Image, mask: Mask, bounds: NDArray[np.intp]) -> list[Floats]:
    patches = (strip[:, start:end][~mask[:, start:end]] for start, end in pairwise(bounds))
    return [np.median(patch, axis=0).astype(np.float32) for patch in patches if patch.size]
