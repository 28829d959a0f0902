"""Goku's subject position task without a generator: lift the subject, fill its place, and set it down elsewhere."""

import cv2
import numpy as np

from shotwright.edits.room import Offset
from shotwright.media.arrays import Floats, Frames, Image, Mask, Masks
from shotwright.media.levels import ramp
from shotwright.models.inpaint.regions import Window, window_round
from shotwright.perception.matte import blur, depth_in, edge_slack, nearby_mean, soft_matte

_EDGE_FADE = 24  # pixels over which a shadow fades, where the picture's edge had cut it off


def shift_subject(frames: Frames, masks: Masks, plate: Frames, hole: Masks, offset: Offset) -> tuple[Frames, Masks]:
    """The subject at its new place on the clean plate, and the old and new place as one mask.

    `plate` and `hole` are a removal's frames and changed pixels.
    """
    edited, changed = plate.copy(), hole.copy()
    for frame, mask, canvas, old, touched in zip(frames, masks, edited, hole, changed, strict=True):
        if not mask.any():
            continue
        slack = edge_slack(mask)
        window = window_round(old | mask, 2 * slack)
        image, behind = frame[window].astype(np.float32), canvas[window].astype(np.float32)
        alpha, colours = soft_matte(image, mask[window], slack, behind)
        shadow = _shadow(image, behind, mask[window], old[window], slack)
        columns = np.arange(mask.shape[1], dtype=np.float32)[window[1]]
        if offset[0]:
            shadow *= ramp(columns if offset[0] > 0 else mask.shape[1] - 1 - columns, 0, _EDGE_FADE)
        # A shadow stays on the ground when its owner rises.
        _paint(canvas, touched, window, (offset[0], 0), shadow, np.zeros_like(image))
        _paint(canvas, touched, window, offset, alpha, colours)
    return edited, changed


def _shadow(image: Floats, plate: Floats, mask: Mask, hole: Mask, slack: int) -> Floats:
    """The share of the light that the subject takes from the ground."""
    depth = depth_in(mask)
    ground = ramp(depth, -0.5, -slack / 2) ** 2
    lit, shaded = (nearby_mean(picture, ground, 1).sum(axis=2) for picture in (plate, image))
    loss = (1 - (shaded + 10) / (lit + 10)).clip(0, 1)
    _, top, _, height = cv2.boundingRect(mask.view(np.uint8))
    low = ramp(np.arange(len(mask), dtype=np.float32), top + 0.55 * height, top + 0.75 * height)[:, None]
    # Slight differences are the plate's errors.
    return blur(loss * ramp(loss, 0.06, 0.2) * low * (depth < 2 * slack), 0.6) * ramp(depth_in(hole), 0, 3)


def _paint(canvas: Image, touched: Mask, window: Window, offset: Offset, alpha: Floats, colours: Floats) -> None:
    """Lay a window's colours on the canvas at an offset, as far as they are within it."""
    new, old = [], []
    for span, step, side in zip(window, offset[::-1], touched.shape, strict=True):
        start, stop = np.clip((span.start + step, span.stop + step), 0, side)
        if start == stop:
            return
        new.append(slice(start, stop))
        old.append(slice(start - step - span.start, stop - step - span.start))
    before, share = canvas[*new], alpha[*old][..., None]
    touched[*new] |= share[..., 0] > 1 / 512
    canvas[*new] = np.rint(before + share * (colours[*old] - before))
