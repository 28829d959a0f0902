"""Soft, accurate edges from a mask that is a few pixels off."""

import cv2
import numpy as np

from shotwright.cancel import heed
from shotwright.media.arrays import Floats, Mask
from shotwright.media.levels import ramp
from shotwright.models.inpaint.regions import Window, distance_to, window_round

_TELLING = 18.0  # the RGB distance between subject and background at which colour counts as much as the mask


def blur(values: Floats, sigma: float) -> Floats:
    return cv2.GaussianBlur(values, (0, 0), sigma)


def depth_in(mask: Mask) -> Floats:
    """Pixels from the mask's outline; negative outside."""
    return np.where(mask, distance_to(~mask) - 0.5, 0.5 - distance_to(mask)).clip(-1e4, 1e4)


def edge_slack(mask: Mask) -> int:
    """How many pixels a tracker's outline may be off. It works at one size, so that grows with the subject."""
    return int(np.clip(round(np.sqrt(np.count_nonzero(mask)) / 45), 3, 8))


def matte_window(mask: Mask) -> Window:
    """What a matte needs of the picture."""
    return window_round(mask, 2 * edge_slack(mask))


def nearby_mean(values: Floats, weights: Floats, reach: int) -> Floats:
    """The weighted mean of (height, width, 3) values round each pixel, from further off where none are near."""
    both = cv2.merge([*cv2.split(values * weights[..., None]), weights])
    near = cv2.blur(both, (2 * reach + 1,) * 2)
    sums = cv2.blur(near, (3, 3)) + 0.01 * cv2.blur(near, (6 * reach + 1,) * 2)
    return sums[..., :3] / np.maximum(sums[..., 3:], 1e-6)


def soft_matte(image: Floats, mask: Mask, slack: int, plate: Floats | None = None) -> tuple[Floats, Floats]:
    """How much of each pixel is the subject's, and the subject's own colour there, unmixed from the background.

    Near the outline a pixel is placed between the colours inside and those outside, or the plate's.
    Where the two are alike, the mask decides.
    """
    heed()
    depth = depth_in(mask)
    # Thin parts have no deep pixels, so shallow ones count a little.
    inside = nearby_mean(image, ramp(depth, 0, slack) ** 3, slack)
    outside = nearby_mean(image, ramp(depth, 0, -slack) ** 3, slack) if plate is None else plate
    step = inside - outside
    contrast = _dot(step, step)
    measured = (_dot(image - outside, step) / (contrast + 1)).clip(0, 1)
    # A colour that is no mixture of the two says nothing.
    misfit = image - outside - measured[..., None] * step
    trust = contrast / (contrast + _TELLING**2 + 2 * _dot(misfit, misfit))
    alpha = ramp(blur(trust * measured + (1 - trust) * ramp(blur(depth, slack / 3), -1.8, 2.2), slack / 4), 0.1, 0.85)
    alpha = alpha.clip(ramp(depth, slack / 2, slack), ramp(depth, -slack, -slack / 2))
    share = alpha[..., None]
    unmixed = inside + share * (image - outside - share * step) / (share**2 + 0.2 * (1 - share))
    return alpha, unmixed.clip(0, 255)


def _dot(a: Floats, b: Floats) -> Floats:
    return np.einsum("ijk,ijk->ij", a, b)
