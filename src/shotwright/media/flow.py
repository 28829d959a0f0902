"""Dense optical flow on the CPU, and sampling along it."""

import cv2
import numpy as np
from numpy.typing import NDArray

from shotwright.cancel import heed
from shotwright.media.arrays import Floats, Level

# DIS refuses, or crashes on, images with too few patches for its pyramid.
_MIN_SIDE = 48


def dense_flow(a: NDArray[np.uint8], b: NDArray[np.uint8], *, fine: bool = False) -> Floats:
    """How far each pixel of `a` has moved in `b`, as (height, width, 2) in x, y. Grey or RGB.

    Matching stops at half size unless `fine`, which costs about four times as much.
    """
    if a.shape[:2] != b.shape[:2]:
        raise ValueError(f"Flow needs two images of one size, not {a.shape[:2]} and {b.shape[:2]}.")
    heed()
    height, width = a.shape[:2]
    padding = ((0, max(0, _MIN_SIDE - height)), (0, max(0, _MIN_SIDE - width)))
    first, second = (np.ascontiguousarray(np.pad(to_grey(image), padding, mode="edge")) for image in (a, b))
    # A DIS object keeps buffers between calls, so threads can't share one.
    estimator = cv2.DISOpticalFlow_create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    if fine:
        estimator.setFinestScale(0)
    return np.ascontiguousarray(estimator.calc(first, second, None)[:height, :width])


def warp[Pixel: Level](image: NDArray[Pixel], flow: Floats) -> NDArray[Pixel]:
    """Sample `image` at pixel + flow, so that `warp(b, dense_flow(a, b))` looks like `a`."""
    heed()
    positions = pixel_grid(*flow.shape[:2]) + flow.astype(np.float32, copy=False)
    return cv2.remap(image, positions, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def pixel_grid(height: int, width: int) -> Floats:
    """The x, y position of every pixel, as (height, width, 2)."""
    grid = np.empty((height, width, 2), np.float32)
    grid[..., 0] = np.arange(width)
    grid[..., 1] = np.arange(height)[:, None]
    return grid


def to_grey(image: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """The brightness of an RGB image; a grey one as it is."""
    return image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
