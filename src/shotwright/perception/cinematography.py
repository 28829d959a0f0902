"""How a shot is framed, and how its camera moves."""

from collections.abc import Sequence
from statistics import median_low

import cv2
import numpy as np

from shotwright.cache.decorator import cached
from shotwright.media.arrays import Box, Floats, Mask
from shotwright.media.boxes import area, crop
from shotwright.media.flow import to_grey
from shotwright.media.footage import Footage
from shotwright.media.picture import Size
from shotwright.models.roles import TextEmbedder
from shotwright.perception.naming import chances_of

SIZES = ("wide shot", "full shot", "medium shot", "close-up")
SCENES = {"a wide shot of a place, seen from afar": "wide shot", "a close-up of an object": "close-up"}
SURE_OF_SCENE = 0.8

SHORT_SIDE = 270
MIN_POINTS = 12
# For each of pan, tilt, roll and zoom: what going either way is called, and how far it must go over the shot.
AXES = (
    ("pan left", "pan right", 0.06),
    ("tilt down", "tilt up", 0.08),
    ("roll counterclockwise", "roll clockwise", 0.12),
    ("zoom out", "zoom in", 0.07),
)
MIN_STEADINESS = 0.6  # of the way that it went to and fro, the share that it got anywhere


def size_by_subject(boxes: Sequence[Box], size: Size) -> str:
    """From the main subject's box, in shares of the picture, on a few frames."""
    ranks = []
    for box in boxes:
        filled = area(box) * size[0] * size[1] / min(size) / size[1]  # of a square picture, or all of a tall one
        if box[3] - box[1] < 0.4 and filled < 0.2:
            ranks.append(0)
        elif box[3] < 0.97 and box[1] > 0.01:
            ranks.append(1)
        else:
            ranks.append(3 if filled > 0.8 else 2)
    return SIZES[median_low(ranks)]


@cached(id="classify-shot-size", version=1)
def size_by_scene(frames: Floats, embedder: TextEmbedder) -> str | None:
    """For a shot with no subject, from its embedded frames. None unless it is plain."""
    chances = chances_of(embedder, frames.sum(axis=0), tuple(SCENES))
    return list(SCENES.values())[int(chances.argmax())] if chances.max() >= SURE_OF_SCENE else None


@cached(id="measure-camera", version=1)
def measure_camera(footage: Footage, subjects: Sequence[Box]) -> list[list[float]]:
    """Pan, tilt, roll and zoom a second, at each moment that shows enough background to tell.

    The units are those of `metrics.camera`. Subjects' boxes are in shares of the picture, and are left out.
    """
    small, numbers = footage.shrunk(SHORT_SIDE), footage.numbers
    background = np.ones(small.size[::-1], bool)
    for box in subjects:
        crop(background, tuple(np.multiply(box, small.size * 2)))[:] = False
    speeds = []
    for first, _, last in footage.bursts():
        seconds = footage.index.seconds_at(numbers[last]) - footage.index.seconds_at(numbers[first])
        before, after = map(to_grey, small.pick([first, last]))
        if seconds > 0 and (step := _camera_step(before, after, background)) is not None:
            speeds.append((step / seconds).tolist())
    return speeds


def _camera_step(before: np.ndarray, after: np.ndarray, background: Mask) -> np.ndarray | None:
    """Corners, since dense flow would take a blank sky for one that stands still."""
    points = cv2.goodFeaturesToTrack(before, 300, 0.005, 10, mask=background.astype(np.uint8))
    if points is None:
        return None
    moved, found, _ = cv2.calcOpticalFlowPyrLK(before, after, points, None, maxLevel=4)
    if found.sum() < MIN_POINTS:
        return None
    view, agree = cv2.estimateAffinePartial2D(moved[found > 0], points[found > 0], ransacReprojThreshold=1.5)
    if view is None or agree.sum() < max(MIN_POINTS, found.sum() / 4):
        return None
    return camera_place(view, before.shape[::-1])


def camera_place(view: np.ndarray, size: Sequence[int]) -> np.ndarray:
    """Pan, tilt, roll and zoom, from the map of a new picture's pixels to the same things in the old one."""
    right, down = view[:2] @ [size[0] / 2, size[1] / 2, 1] / size - 0.5
    return np.array([right, -down, np.arctan2(view[1, 0], view[0, 0]), -np.log(np.hypot(*view[:2, 0]))])


def name_moves(speeds: list[list[float]], seconds: float) -> tuple[str, ...] | None:
    """The two plainest moves at most. None if too little background was seen."""
    if len(speeds) < 2:
        return None
    travels, ways = np.mean(speeds, axis=0) * seconds, np.abs(speeds).mean(axis=0) * seconds
    strengths = {
        (less, more)[bool(travel > 0)]: abs(travel) / least
        for travel, way, (less, more, least) in zip(travels, ways, AXES, strict=True)
        if abs(travel) >= max(least, MIN_STEADINESS * way)
    }
    if not strengths and any(way >= 2 * least for way, (*_, least) in zip(ways, AXES, strict=True)):
        return ("move back and forth",)
    return tuple(sorted(strengths, key=lambda name: -strengths[name])[:2])
