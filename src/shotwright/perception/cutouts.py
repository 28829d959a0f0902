"""A subject on white, and whether a frame shows it well enough for that."""

from pathlib import Path

import cv2
import numpy as np
from PIL import Image as Pillow

from shotwright.media.arrays import Image, Mask, Masks
from shotwright.media.flow import to_grey
from shotwright.media.levels import ramp
from shotwright.media.stills import write_image
from shotwright.models.inpaint.regions import shrink, window_round
from shotwright.perception.matte import blur, depth_in, matte_window, soft_matte
from shotwright.perception.outlines import EDGE, MIN_PIECE, faint_share, hole_share, jitter, largest_piece
from shotwright.perception.tracks import View

MARGIN = 0.08  # of the subject's longer side
FAULTS = {  # the range that each score must be in
    "too small": ("reference_size", 48, np.inf),
    "cut by the picture's edge": ("reference_cut", 0, 0.25),
    "partly hidden": ("reference_whole", 0.75, 1),
    "in pieces": ("reference_piece", MIN_PIECE, 1),
    "tracked unsteadily": ("reference_jitter", 0, 0.08),
    "hard to tell from its background": ("reference_faint", 0, 0.35),
    "blurred": ("reference_sharpness", 0.2, 1),
}
# Where there is no track to compare with. A film often frames a person from the chest up, but seldom cuts off the head.
STILL_FAULTS = {
    "too small": ("reference_size", 64, np.inf),
    "cut by the picture's edge": ("reference_cut", 0, 0.35),
    "cut off at the top": ("reference_cut_top", 0, 0.06),
    "partly hidden": ("reference_holes", 0, 0.04),
    **{fault: FAULTS[fault] for fault in ("in pieces", "hard to tell from its background", "blurred")},
}
_NEAR = 8  # frames


def cut_out(image: Image, mask: Mask) -> Image:
    """The subject at its own size, in the middle of a white square."""
    if not mask.any():
        raise ValueError("An empty mask has nothing to cut out.")
    window = matte_window(mask)
    _, colours = soft_matte(image[window].astype(np.float32), mask[window], 2)
    # On white every speck of old background shows, so the outline is the mask's own, smoothed and drawn in a little.
    alpha = ramp(blur(depth_in(mask[window]), 1), -0.5, 1.2)
    return _squared(np.rint(255 + alpha[..., None] * (colours - 255)).astype(np.uint8), 255)


def _squared(array: np.ndarray, blank: int) -> np.ndarray:
    side = round(max(array.shape[:2]) * (1 + 2 * MARGIN))
    padding = [((side - length) // 2, (side - length + 1) // 2) for length in array.shape[:2]]
    return np.pad(array, (*padding, *[(0, 0)] * (array.ndim - 2)), constant_values=blank)


def masked_cut_out(image: Image, mask: Mask, max_side: int) -> View:
    """A cut-out of about this size at most, and where the subject is on it."""
    window = matte_window(mask)
    image, mask = image[window], mask[window]
    if (scale := max_side / max(mask.shape)) < 1:
        size = [max(1, round(side * scale)) for side in mask.shape[::-1]]
        image, shares = (cv2.resize(a, size, interpolation=cv2.INTER_AREA) for a in (image, mask.astype(np.float32)))
        mask = shares >= shares.max() / 2
    return cut_out(image, mask), _squared(mask[matte_window(mask)], False)


def write_masked(path: Path, image: Image, mask: Mask) -> None:
    write_image(path, np.dstack([image, mask * np.uint8(255)]))


def read_masked(path: Path) -> View:
    with Pillow.open(path) as file:
        pixels = np.array(file)
    return np.ascontiguousarray(pixels[..., :3]), pixels[..., 3] > 0


def rate_view(image: Image, masks: Masks, offset: int) -> dict[str, float]:
    """Scores of the subject on one frame of its track, which must show it: those of a still, and two more.

    whole: its area against that on frames nearby. jitter is that of `outlines`.
    """
    areas = np.count_nonzero(masks[max(0, offset - _NEAR) : offset + _NEAR + 1], axis=(1, 2))
    return rate_still(image, masks[offset]) | {
        "reference_whole": min(1.0, float(np.count_nonzero(masks[offset]) / np.median(areas[areas > 0]))),
        "reference_jitter": float(jitter(areas[areas > 0]).sum() / max(1, int(np.count_nonzero(areas)) - 2)),
    }


def rate_still(image: Image, mask: Mask) -> dict[str, float]:
    """Scores of the subject on one picture.

    size: the side, in pixels, of a square of its area. cut: the share of its outline on the picture's edge.
    sharpness: the share of its detail that a slight blur destroys. piece, holes and faint are those of `outlines`.
    """
    contours, _ = cv2.findContours(mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    outline = np.concatenate(contours)[:, 0]
    on_edge = ((outline < EDGE) | (outline >= np.subtract(mask.shape[::-1], EDGE))).any(axis=1)
    window = window_round(mask, 4)
    grey, core = to_grey(image[window]).astype(np.float32), shrink(mask[window], 3)
    fine, coarse = (np.square(np.gradient(picture))[:, core].sum() + 1 for picture in (grey, blur(grey, 1.5)))
    return {
        "reference_size": float(np.sqrt(np.count_nonzero(mask))),
        "reference_cut": float(on_edge.mean()),
        "reference_cut_top": float(np.mean(outline[:, 1] < EDGE)),
        "reference_piece": largest_piece(mask),
        "reference_holes": hole_share(mask),
        "reference_faint": faint_share(image, mask),
        "reference_sharpness": max(0.0, float(1 - coarse / fine)),
    }


def find_fault(scores: dict[str, float], faults: dict[str, tuple[str, float, float]] = FAULTS) -> str | None:
    return next((fault for fault, (name, low, high) in faults.items() if not low <= scores[name] <= high), None)
