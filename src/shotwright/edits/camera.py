"""Camera moves: as poses for a generator, or made exactly by a virtual camera that looks at part of the picture."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import astuple
from itertools import repeat
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from shotwright.cache.decorator import cached
from shotwright.edits.pairs import SOURCE_FILE, Scene, write_edit
from shotwright.media.arrays import Floats, Image
from shotwright.media.picture import Size
from shotwright.models.roles import Reshooter
from shotwright.perception.camera_moves import Amounts, find_moves

PATH_FILE = "camera.json"
FOCAL_LENGTH = 1.2  # of the virtual camera, in the picture's longer sides
# A full move of the virtual camera. Larger ones would leave it too little of the picture.
PAN_SHARE, ROLL_DEGREES, ZOOM = 0.2, 9.0, 1.35
# And of one that a generator follows, about as far as ReCamMaster's own examples go.
TURN_DEGREES, ARC_DEGREES, TRAVEL_METRES, SUBJECT_METRES = (18.0, 10.0, 18.0), (25.0, 14.0, 0.0), 1.0, 4.0

Matrices = NDArray[np.float64]


def progress(moves: str, count: int, strength: float) -> list[Amounts]:
    """How far the camera has come on each frame. The moves share the time, and each eases in and out."""
    amounts = strength * np.array([astuple(move.amounts) for move in find_moves(moves)])
    done = (np.linspace(0, len(amounts), count)[:, None] - np.arange(len(amounts))).clip(0, 1)
    return [Amounts(*row) for row in (done**2 * (3 - 2 * done)) @ amounts]


def _rotation(right: float, up: float, clockwise: float) -> Matrices:
    """Camera to world, from radians. X is right, y down and z forward."""
    yaw, pitch, roll = (cv2.Rodrigues(axis)[0] for axis in np.diag([up, right, clockwise])[[1, 0, 2]])
    return yaw @ pitch @ roll


def camera_poses(moves: str, count: int, strength: float) -> Floats:
    poses = np.tile(np.eye(4, dtype=np.float32), (count, 1, 1))
    subject = np.array([0, 0, SUBJECT_METRES])
    for pose, at in zip(poses, progress(moves, count, strength), strict=True):
        arc = _rotation(*np.radians(ARC_DEGREES) * np.array([-at.arc_right, -at.arc_up, 0]))
        pose[:3, :3] = arc @ _rotation(*np.radians(TURN_DEGREES) * np.array([at.pan, at.tilt, at.roll]))
        # A pose has no focal length, so a zoom is a step forward.
        travel = TRAVEL_METRES * np.array([at.right, -at.up, at.forward + at.zoom])
        pose[:3, 3] = subject - arc @ subject + travel
    return poses


def virtual_views(moves: str, count: int, size: Size, strength: float) -> Matrices:
    """For each frame, the homography from the camera's pixels to the footage's. No view leaves the picture."""
    focal, middle = FOCAL_LENGTH * max(size), (np.array(size) - 1) / 2

    def lens(zoom: float) -> Matrices:
        return np.array([[focal * zoom, 0, middle[0]], [0, focal * zoom, middle[1]], [0, 0, 1]])

    turn = *np.arctan(PAN_SHARE * np.array(size) / focal), np.radians(ROLL_DEGREES)
    views = np.stack(
        [
            lens(1) @ _rotation(*np.multiply(turn, (at.pan, at.tilt, at.roll))) @ np.linalg.inv(lens(ZOOM**at.zoom))
            for at in progress(moves, count, strength)
        ]
    )
    corners = np.array([[[0, 0], [2, 0], [0, 2], [2, 2]]]) * middle
    seen = np.concatenate([cv2.perspectiveTransform(corners, view)[0] for view in views])
    low, high = seen.min(axis=0), seen.max(axis=0)
    scale = min(2 * middle / (high - low))
    x, y = middle - scale * (low + high) / 2
    return np.array([[scale, 0, x], [0, scale, y], [0, 0, 1]]) @ views


def look_through(images: Iterable[Image], views: Iterable[Matrices], size: Size) -> Iterator[Image]:
    flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    for image, view in zip(images, views, strict=False):
        yield cv2.warpPerspective(image, view, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)


@cached(id="move-virtual-camera", version=1)
def move_virtual_camera(folder: Path, scene: Scene, moves: str, strength: float) -> None:
    """The pair's source is the same camera at rest, so that both videos start alike."""
    size = scene.footage.size
    views = virtual_views(moves, scene.footage.frame_count, size, strength)
    if not np.allclose(views[0], np.eye(3), atol=1e-6):
        scene.write(folder / SOURCE_FILE, look_through(scene.stream(), repeat(views[0]), size))
    write_edit(folder, scene, look_through(scene.stream(), views, size))
    forward = np.linalg.inv(views) @ views[0]
    truth = {"source_to_footage": views[0].tolist(), "source_to_edited": (forward / forward[:, 2:, 2:]).tolist()}
    (folder / PATH_FILE).write_text(json.dumps(truth))


def resting_view(path_file: Path) -> Matrices:
    return np.array(json.loads(path_file.read_bytes()).get("source_to_footage", np.eye(3)))


@cached(id="generate-novel-view", version=1)
def reshoot(folder: Path, scene: Scene, moves: str, strength: float, prompt: str, seed: int, model: Reshooter) -> None:
    poses = camera_poses(moves, scene.footage.frame_count, strength)
    write_edit(folder, scene, model.reshoot(scene.frames(), poses, prompt, scene.fps, seed))
    (folder / PATH_FILE).write_text(json.dumps({"camera_to_world": poses.tolist()}))
