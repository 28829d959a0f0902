"""Handing a clip to other packs' nodes, and taking back what they made of it."""

from pathlib import Path

import cv2
import numpy as np

from shotwright.cache.decorator import cached
from shotwright.edits.pairs import Scene, write_pair
from shotwright.media.arrays import Frames, Masks
from shotwright.media.footage import Footage
from shotwright.perception.tracks import read_masks
from shotwright.records import Clip

Greys = np.ndarray  # (frame, height, width), from 0 to 255


def mask_file(clip: Clip) -> Path | None:
    return next((change.masks for change in clip.changes if change.masks), clip.drawn_masks)


def masks_in(file: Path | None, footage: Footage) -> Masks:
    """With no subject, the whole picture."""
    return read_masks(file) if file else np.ones((footage.frame_count, *footage.size[::-1]), bool)


def words_for(clip: Clip) -> str:
    return (clip.plan and clip.plan.instruction) or clip.instruction or clip.caption or ""


def fitted_masks(masks: Greys, footage: Footage) -> Greys:
    """One mask, or one for each frame, at the clip's size."""
    (width, height), count = footage.size, footage.frame_count
    if len(masks) not in (1, count):
        raise ValueError(f"The clip has {count} frames, and takes one mask or as many, not {len(masks)}.")
    if abs(masks.shape[2] * height / (masks.shape[1] * width) - 1) > 0.03:
        raise ValueError(
            f"The mask is {masks.shape[2]}x{masks.shape[1]}, another shape than the clip's {width}x{height}."
        )
    if not masks.any():
        raise ValueError("The mask is empty. Paint over what is to change, and run again.")
    return np.stack([cv2.resize(mask, footage.size) for mask in masks])


@cached(id="write-external-edit", version=1)
def write_returned(folder: Path, footage: Footage, frames: Frames, masks: Greys | None) -> None:
    """Outside its mask an edit is the source itself, whatever a sampler did there."""
    (width, height), count = footage.size, footage.frame_count
    if frames.shape[:3] != (count, height, width):
        raise ValueError(
            f"The clip has {count} frames of {width}x{height}, but {len(frames)} of {frames.shape[2]}x"
            f"{frames.shape[1]} came back. The videos of a pair must agree."
        )
    if masks is None:
        return write_pair(folder, Scene(footage), frames)
    masks = np.broadcast_to(fitted_masks(masks, footage), frames.shape[:3])
    shares = (mask.astype(np.float32) / 255 for mask in masks)
    layers = zip(frames, footage.stream(), shares, strict=True)
    blended = (cv2.blendLinear(new, old, share, 1 - share) for new, old, share in layers)
    return write_pair(folder, Scene(footage), blended, masks > 0)
