"""Frames that camera shake has blurred: they make poor donors, and a sharp fill stands out in them."""

import cv2
import numpy as np

from shotwright.media.arrays import Frames, Masks
from shotwright.models.inpaint.camera import Grey
from shotwright.models.inpaint.motion import Motion
from shotwright.models.inpaint.regions import window_round

_NEIGHBOURS = 10  # frames each way that a frame's sharpness is judged against
_SHARP = 0.7  # share of their best detail below which a frame counts as shaken
_SHUTTER = 0.5  # share of a frame's motion that happens while the shutter is open


def rate_sharpness(greys: list[Grey], objects: Masks) -> list[float]:
    """1 for each frame about as sharp as its neighbours, and less for one that camera shake has blurred."""
    detail = np.array(
        [
            cv2.mean(cv2.absdiff(grey, cv2.GaussianBlur(grey, (0, 0), 1.2)), (~mask).astype(np.uint8))[0] + 0.1
            for grey, mask in zip(greys, objects, strict=True)
        ]
    )
    best = [detail[max(0, i - _NEIGHBOURS) : i + _NEIGHBOURS + 1].max() for i in range(len(detail))]
    return np.minimum(detail / best / _SHARP, 1).tolist()


def shake_fills(frames: Frames, holes: Masks, sharpness: list[float], motion: Motion) -> None:
    """Streak the fill of each shaken frame along the camera's motion, in place."""
    for index, hole in enumerate(holes):
        if sharpness[index] == 1 or not hole.any():
            continue
        window = window_round(hole, 0)
        flow = motion.between(index, index - 1 if index else 1).within(window, hole.shape)
        streak = flow.mean(axis=(0, 1)) * _SHUTTER * (1 - sharpness[index] ** 2)
        radius = int(np.abs(streak).max() / 2) + 1
        columns, rows = np.linspace(radius - streak / 2, radius + streak / 2, 8 * radius).round().astype(int).T
        kernel = np.zeros((2 * radius + 1, 2 * radius + 1), np.float32)
        np.add.at(kernel, (rows, columns), 1 / len(rows))
        window = window_round(hole, radius)
        image = frames[index][window]
        np.copyto(image, cv2.filter2D(image, -1, kernel), where=hole[window][..., None])
