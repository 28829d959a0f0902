"""Colour words, and whether pixels bear one out."""

import cv2
import numpy as np
from numpy.typing import NDArray

from shotwright.media.arrays import Floats

# Hue in degrees, saturation and value in per cent. They overlap widely, as light shifts every colour:
# this only rules words out.
RANGES = {
    "black": ((0, 360), (0, 100), (0, 27)),
    "white": ((0, 360), (0, 25), (55, 100)),
    "grey": ((0, 360), (0, 25), (20, 80)),
    "brown": ((5, 50), (20, 100), (15, 70)),
    "golden": ((10, 55), (12, 80), (55, 100)),
    "red": ((335, 375), (45, 100), (25, 100)),
    "orange": ((10, 42), (50, 100), (55, 100)),
    "yellow": ((38, 70), (35, 100), (50, 100)),
    "green": ((65, 175), (20, 100), (15, 100)),
    "blue": ((180, 255), (18, 100), (18, 100)),
    "purple": ((250, 315), (25, 100), (20, 100)),
    "pink": ((295, 370), (15, 70), (60, 100)),
}
COLOURS = tuple(RANGES)
COLOUR_NAMES = {colour: colour for colour in COLOURS} | {"gray": "grey", "gold": "golden", "violet": "purple"}


def to_lab(rgb: Floats) -> Floats:
    """From RGB of 0 to 255, (height, width, 3)."""
    return cv2.cvtColor(rgb * np.float32(1 / 255), cv2.COLOR_RGB2Lab)


def colour_share(pixels: NDArray[np.uint8], colour: str) -> float:
    """The share of RGB pixels, (count, 3), that could be called this colour."""
    if not len(pixels):
        return 0.0
    hue, saturation, value = cv2.cvtColor(pixels[None] / np.float32(255), cv2.COLOR_RGB2HSV)[0].T
    (first, last), *limits = RANGES[colour]
    fits = (hue - first) % 360 <= last - first
    for channel, (low, high) in zip((saturation, value), limits, strict=True):
        fits &= (low <= 100 * channel) & (100 * channel <= high)
    return float(fits.mean())
