"""The virtual camera, against what a viewer sees and against its own ground truth."""

import json

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import scenery, write_frames
from shotwright.edits.camera import PATH_FILE, camera_poses, move_virtual_camera, virtual_views
from shotwright.edits.pairs import EDITED_FILE, SOURCE_FILE, Scene
from shotwright.media.decode import read_video
from shotwright.media.footage import Footage
from shotwright.perception.camera_moves import MOVES

IN_PLACE = [name for name, move in MOVES.items() if move.stays_in_place]
SIZE = 320, 180


@pytest.mark.parametrize(
    ("move", "point", "way"),
    [
        ("pan right", (160, 90), (-1, 0)),
        ("pan left", (160, 90), (1, 0)),
        ("tilt up", (160, 90), (0, 1)),
        ("pan down left", (160, 90), (1, -1)),
        ("zoom in", (260, 90), (1, 0)),
        ("zoom out", (260, 90), (-1, 0)),
        ("roll clockwise", (260, 90), (0, -1)),
    ],
)
def test_the_picture_goes_the_other_way_than_the_camera(move, point, way):
    first, last = virtual_views(move, 2, SIZE, 1)
    shift = cv2.perspectiveTransform(np.float64([[point]]), np.linalg.inv(last) @ first)[0, 0] - point
    assert tuple(np.sign(shift) * (abs(shift) > 8)) == way


@given(
    st.lists(st.sampled_from(IN_PLACE), min_size=1, max_size=4),
    st.sampled_from([SIZE, (90, 160), (1280, 536)]),
    st.floats(0.25, 2),
)
def test_no_view_leaves_the_picture(moves, size, strength):
    corners = np.float64([[[0, 0], [1, 0], [0, 1], [1, 1]]]) * np.subtract(size, 1)
    for view in virtual_views(", then ".join(moves), 9, size, strength):
        seen = cv2.perspectiveTransform(corners, view)
        assert (seen > -1e-6).all() and (seen < np.subtract(size, 1) + 1e-6).all()


def test_the_ground_truth_turns_the_source_into_the_edit(tmp_path):
    still = cv2.GaussianBlur(scenery(0, *SIZE), (0, 0), 1)
    footage = Footage.open(write_frames(tmp_path / "v.mp4", np.stack([still] * 12)))
    move_virtual_camera(tmp_path, Scene(footage), "pan right, then roll clockwise", 1)
    source, edited = (read_video(tmp_path / name) for name in (SOURCE_FILE, EDITED_FILE))
    truths = np.array(json.loads((tmp_path / PATH_FILE).read_bytes())["source_to_edited"])
    for before, after, truth in zip(source, edited, truths, strict=True):
        shown = cv2.warpPerspective(np.full_like(before, 255), truth, SIZE) == 255
        assert cv2.PSNR(cv2.warpPerspective(before, truth, SIZE)[shown], after[shown]) > 35
    assert cv2.PSNR(source[-1], edited[-1]) < 25


@pytest.mark.parametrize("move", MOVES)
def test_poses_are_rigid_and_start_at_rest(move):
    poses = camera_poses(move, 5, 1)
    assert np.allclose(poses[0], np.eye(4)) and not np.allclose(poses[-1], np.eye(4), atol=0.1)
    assert np.allclose(poses[:, :3, :3] @ poses[:, :3, :3].transpose(0, 2, 1), np.eye(3), atol=1e-5)


@pytest.mark.parametrize(("move", "axis", "sign"), [("arc right", 0, 1), ("crane up", 1, -1)])
def test_an_arc_keeps_looking_at_its_subject(move, axis, sign):
    pose = camera_poses(move, 5, 1)[-1]
    assert sign * pose[axis, 3] > 0.9
    assert np.linalg.inv(pose) @ (0, 0, 4, 1) == pytest.approx((0, 0, 4, 1), abs=1e-4)
