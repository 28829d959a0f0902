"""How an edit's camera moves against its source's, however that one moves itself."""

from collections.abc import Sequence

import cv2
import numpy as np

from shotwright.cache.decorator import cached
from shotwright.media.arrays import Floats, Image
from shotwright.media.flow import pixel_grid
from shotwright.media.footage import Footage
from shotwright.media.levels import rise
from shotwright.media.vectors import unit
from shotwright.metrics.overlap import matched_moments, reduced
from shotwright.models.roles import FlowEstimator
from shotwright.perception.camera_moves import CameraMove
from shotwright.perception.cinematography import camera_place

ROUNDS = 2
FIRST_ROUNDS = 5  # the first frames have no earlier fit to start from
GRID_STEP = 6
FULL_TRAVEL = 0.15


@cached(id="measure-camera-path", version=1)
def measure_camera_path(source: Footage, edited: Footage, estimator: FlowEstimator) -> list[list[float]]:
    """Where the edit looks within the source's picture, at each of a few moments: pan, tilt, roll and zoom.

    Pan and tilt are in widths and heights, roll is in radians, and zoom is the logarithm of the enlargement.
    Frames of the same moment are compared, so whatever moves in both videos cancels out.
    """
    view = np.eye(3)  # from a pixel of the edit to the same thing in the source
    path = []
    for number, pair in enumerate(zip(*matched_moments(source, edited), strict=True)):
        before, after = (reduced(image, 2) for image in pair)
        for _ in range(ROUNDS if number else FIRST_ROUNDS):
            view = _refined(view, before, after, estimator)
        path.append(camera_place(view, after.shape[1::-1]))
    return np.array(path).tolist()


def _refined(view: np.ndarray, before: Image, after: Image, estimator: FlowEstimator) -> np.ndarray:
    """Flow reaches only so far, so it is taken against the source as the last fit saw it."""
    height, width = after.shape[:2]
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    seen = cv2.warpAffine(before, view[:2], (width, height), flags=flags, borderMode=cv2.BORDER_REPLICATE)
    points = np.ascontiguousarray(pixel_grid(height, width)[::GRID_STEP, ::GRID_STEP])
    targets = points + estimator.flow(after, seen)[::GRID_STEP, ::GRID_STEP]
    places = cv2.transform(targets, view[:2])
    shared = ((places >= 0) & (places < (width, height))).all(axis=2)
    if np.count_nonzero(shared) < shared.size / 20:
        return view  # it has left the source's picture behind
    step = cv2.estimateAffinePartial2D(points[shared], targets[shared], method=cv2.LMEDS)[0]
    return view if step is None or not 0.5 < np.hypot(*step[:, 0]) < 2 else view @ np.vstack([step, [0, 0, 1]])


def camera_travel(path: Sequence[Sequence[float]], moves: Sequence[CameraMove]) -> float:
    """How far the camera goes the asked way, in the least of the moves. Negative if it goes the opposite way.

    The moves take turns, and are given the times that suit them best. With none, any direction counts.
    """
    places = np.array(path)
    if not moves:
        return float(np.linalg.norm(places - places[0], axis=1).max())
    later = np.triu(np.ones((len(places),) * 2, bool))
    least = np.array([np.inf] + [-np.inf] * (len(places) - 1))  # of the moves so far, if they end at each moment
    for move in moves:
        along = places @ _direction(move)
        least = np.where(later, np.minimum(least[:, None], along - along[:, None]), -np.inf).max(axis=0)
    return float(least[-1])


def _direction(move: CameraMove) -> Floats:
    """What it looks like in the picture. An arc turns against its travel, and the background shows the turn."""
    does = move.amounts
    pan, tilt = does.pan + does.right - does.arc_right, does.tilt + does.up - does.arc_up
    direction = np.array([pan, tilt, does.roll, does.zoom + does.forward], np.float32)
    return unit(direction)


def camera_agreement(path: Sequence[Sequence[float]], moves: Sequence[CameraMove]) -> float:
    """From 0 to 1: whether the camera goes far enough the asked way, and how much of its way is spent on that."""
    places = np.array(path)[::3]  # few, so that a fit's jitter adds little to the way
    travel, way = camera_travel(path, moves), np.linalg.norm(np.diff(places, axis=0), axis=1).sum()
    return rise(travel, 0, FULL_TRAVEL) * min(1.0, float(travel * len(moves) / way)) if travel > 0 and way else 0.0
