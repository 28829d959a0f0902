"""What the mask branch is shown, and what it is taught."""

import cv2
import numpy as np

from shotwright.media.arrays import Frames, Masks
from shotwright.media.picture import Size
from shotwright.metrics.pairs import VISIBLE, differences

SPECK, GAP = 0.006, 0.03  # shares of the diagonal: what is smaller is noise, and a gap that is narrower is closed


def shrink_for_mask(frames: np.ndarray, scale: int, token_pixels: int) -> np.ndarray:
    """Frames at 1/scale, as the mask branch takes them before the VAE.

    The bottom and the right are padded to whole tokens. Stretching would move each token off its place in the video.
    """
    below, beside = (-side % (scale * token_pixels) for side in frames.shape[1:3])
    padded = (cv2.copyMakeBorder(frame, 0, below, 0, beside, cv2.BORDER_REPLICATE) for frame in frames)
    return np.stack([cv2.resize(one, None, fx=1 / scale, fy=1 / scale, interpolation=cv2.INTER_AREA) for one in padded])


def enlarge_mask(small: Frames, scale: int, size: Size) -> np.ndarray:
    """What the mask branch made, as grey levels on a video of this size."""
    greys = (cv2.resize(cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY), None, fx=scale, fy=scale) for frame in small)
    return np.stack([grey[: size[1], : size[0]] for grey in greys])


def masks_from_difference(source: Frames, edited: Frames) -> Masks:
    """Where the two differ visibly, with what that encloses: an object is in parts the colour of its ground."""
    apart = differences(source, edited)
    speck, gap = (_disc(share * np.hypot(*apart.shape[1:])) for share in (SPECK, GAP))
    masks = []
    for levels in apart:
        changed = cv2.morphologyEx((levels > VISIBLE).view(np.uint8), cv2.MORPH_OPEN, speck)
        changed = cv2.morphologyEx(changed, cv2.MORPH_CLOSE, gap) * 255
        outlines, _ = cv2.findContours(changed, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        masks.append(cv2.resize(cv2.drawContours(changed, outlines, -1, 255, cv2.FILLED), source.shape[2:0:-1]) > 127)
    return np.stack(masks)


def _disc(width: float) -> np.ndarray:
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (int(width) | 1,) * 2)
