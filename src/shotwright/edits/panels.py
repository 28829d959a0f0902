"""Where dark paint is. Wheels and windows have its colour too, but only paint lies in wide, smooth stretches."""

from dataclasses import replace

import cv2
import numpy as np

from shotwright.edits.materials import Material, tones_of
from shotwright.media.arrays import Floats, Frames, Image, Mask, Masks
from shotwright.media.levels import ramp
from shotwright.perception.matte import blur, matte_window

_GRID = (192, 128)
_REACH = 5  # cells: half the width of the narrowest panel
_STEADY = 4  # frames, either way, over which the finding is averaged
_STRICT = 4.5  # glass is only slightly bluer than paint


def find_panels(frames: Frames, masks: Masks, material: Material) -> Floats:
    """From 0 to 1, on a grid that is stretched over each frame's `matte_window`, and so moves with the object."""
    material = replace(material, spread=_STRICT)
    paint, inside = np.zeros((2, len(masks), *_GRID[::-1]), np.float32)
    for offset in np.flatnonzero(masks.any(axis=(1, 2))).tolist():
        paint[offset], inside[offset] = _smooth_paint(frames[offset], masks[offset], material)
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * _REACH + 1,) * 2)
    for offset, (found, whole) in enumerate(zip(_steadied(paint), _steadied(inside), strict=True)):
        density = blur(found, _REACH) / (blur(whole, _REACH) + 1e-3)
        paint[offset] = blur(cv2.dilate(ramp(density, 0.42, 0.58) * (whole > 0.3 * whole.max()), disc), 1)
    return paint


def _smooth_paint(image: Image, mask: Mask, material: Material) -> tuple[Floats, Floats]:
    window = matte_window(mask)
    picture, inside = (
        cv2.resize(values[window].astype(np.float32), _GRID, interpolation=cv2.INTER_AREA) for values in (image, mask)
    )
    tones = tones_of(picture)
    level = np.log(tones[..., 0] + 8)
    return inside * material.share_of(tones) * ramp(np.abs(level - blur(level, 1.5)), 0.18, 0.06), inside


def _steadied(grids: Floats) -> Floats:
    rows = grids.reshape(len(grids), -1)
    return cv2.GaussianBlur(rows, (1, 6 * _STEADY + 1), 0, sigmaY=_STEADY).reshape(grids.shape)
