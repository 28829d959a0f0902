"""What tells a row of glyphs from a fence, a row of windows or the light between leaves."""

from collections.abc import Iterator
from statistics import median

import cv2
import numpy as np
from numpy.typing import NDArray

from shotwright.media.arrays import Image

# For each cue, the value that rules writing out and the value from which it raises no doubt.
LENGTH = (1.2, 5.0)  # in heights
GLYPHS = (1, 6)
HEADROOM = (0.25, 0.4)  # in heights; the frame's edge lines up whatever it cuts
ALIGNED = (0.5, 0.85)  # the share of glyphs on the top line or the base line
STROKES = (0.6, 1.0)  # upright strokes for each height of length
CLUTTER = (0.8, 0.2)  # ink just above or below, whichever is clearer, against ink in the row
CONTRAST = (25, 110)  # grey levels
STACKED = (0.1, 0.25)  # the share of inked columns that cross several strokes; posts and panes cross one
UNEVEN = (0.2, 0.04)  # how far glyphs differ in brightness, against the contrast; print has one ink
SHARPNESS = (0.2, 0.45)  # the steepest steps, against the contrast
LEVEL_EDGES = (0.1, 0.3), (2.4, 1.3)  # their energy against that of upright edges: neither few nor many
REPEATS = (0.65, 0.35)  # the best match of the row with itself, shifted along
HOPELESS = 0.1  # a likeness under this counts as 0


def likeness_to_writing(picture: Image, ink: Image, glyphs: NDArray[np.int16], box: tuple[int, int, int, int]) -> float:
    """From 0 to 1, for bright glyphs on a darker ground. Doubts multiply: one is forgiven, and several are not."""
    likeness = 1.0
    for value, (never, surely) in _cues(picture, ink, glyphs, box):
        likeness *= min(1.0, (value - never) / (surely - never))
        if likeness < HOPELESS:
            return 0.0
    return float(likeness)


def _cues(
    picture: Image, ink: Image, glyphs: NDArray[np.int16], box: tuple[int, int, int, int]
) -> Iterator[tuple[float, tuple[float, float]]]:
    """The cheapest first, since most rows fail early."""
    left, top, right, bottom = box
    width, height, blots = right - left, bottom - top, glyphs.tolist()
    yield width / height, LENGTH
    yield len(blots), GLYPHS
    yield min(top, len(ink) - bottom) / height, HEADROOM
    slack = 0.15 * height + 0.5
    yield sum(min(abs(y - top), abs(y + h - bottom)) <= slack for _, y, _, h in blots) / len(blots), ALIGNED

    inked, row = ink[top:bottom, left:right], picture[top:bottom, left:right]
    near, far = max(1, height // 5), max(2, height // 2)
    bands = ink[max(top - far, 0) : top - near, left:right], ink[bottom + near : bottom + far, left:right]
    yield min(band.mean() for band in bands) / inked.mean(), CLUTTER
    yield np.count_nonzero(inked[:, 1:] > inked[:, :-1]) / width, STROKES

    peaks = [int(picture[y : y + h, x : x + w].max()) for x, y, w, h in blots]
    peak = median(peaks)
    contrast = peak - cv2.mean(row, 1 - inked)[0]
    yield contrast, CONTRAST
    # Cut afresh at half the contrast, since noise leaves holes in the ink of a solid pane.
    bright = (row > peak - contrast / 2) | (inked > 0)
    crossed = (bright[1:] > bright[:-1]).sum(axis=0) + bright[0]
    yield np.count_nonzero(crossed > 1) / np.count_nonzero(crossed), STACKED
    yield median(abs(other - peak) for other in peaks) / contrast, UNEVEN

    values = row.astype(np.float32)
    across, down = np.diff(values, axis=1), np.diff(values, axis=0)
    yield np.percentile(np.abs(across), 95) / contrast, SHARPNESS
    for limits in LEVEL_EDGES:
        yield float(np.square(down).mean() / np.square(across).mean()), limits
    yield _repeats(values), REPEATS


def _repeats(row: NDArray[np.float32]) -> float:
    height, width = row.shape
    spectrum = np.fft.rfft(row - row.mean(axis=1, keepdims=True), 2 * width)
    matches = np.fft.irfft(np.square(np.abs(spectrum)).sum(axis=0))
    return float(matches[max(3, height // 3) : width].max() / matches[0])
