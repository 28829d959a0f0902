"""One pair from the steps of a chain."""

from itertools import repeat
from pathlib import Path

import cv2
import numpy as np

from shotwright.cache.decorator import cached
from shotwright.edits.camera import look_through, resting_view
from shotwright.edits.pairs import MASK_FILE, SOURCE_FILE, Scene
from shotwright.media.encode import stream_mask_video, write_mask_video


@cached(id="write-mask-union", version=1)
def write_union(folder: Path, scene: Scene) -> None:
    write_mask_video(folder / MASK_FILE, scene.changed(), scene.footage.fps)


@cached(id="write-static-camera-source", version=1)
def write_resting_source(folder: Path, scene: Scene, camera_path: Path) -> None:
    """The untouched footage, framed as the camera starts."""
    footage = scene.footage
    still = repeat(resting_view(camera_path))
    scene.write(folder / SOURCE_FILE, look_through(footage.stream(), still, footage.size))


@cached(id="measure-visible-fraction", version=1)
def share_in_view(mask_video: Path, camera_path: Path) -> float:
    """How much of an edit the camera still sees, once it has left itself room to move."""
    often = sum(mask.astype(np.float32) for mask in stream_mask_video(mask_video))
    assert isinstance(often, np.ndarray)
    seen = cv2.warpPerspective(np.ones_like(often), resting_view(camera_path), often.shape[::-1])
    return float((often * seen).sum() / max(often.sum(), 1))
