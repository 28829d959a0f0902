"""What each filter measures, on clips whose answer is known."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import pan, scenery, write_frames
from shotwright.curate.duplicates import find_duplicates
from shotwright.curate.framing import clear_of
from shotwright.media.footage import Footage
from shotwright.metrics.motion import measure_motion
from shotwright.metrics.quality import measure_exposure, measure_sharpness

PIXEL_A_FRAME = 100 * 24 / np.hypot(160, 96)


@pytest.fixture
def clip(tmp_path_factory):
    return lambda frames: Footage.open(write_frames(tmp_path_factory.mktemp("clip") / "v.mp4", frames))


def test_sharpness_falls_with_blur_but_not_with_darkness(clip):
    frames = pan(0, 5)
    assert measure_sharpness(clip([cv2.GaussianBlur(frame, (0, 0), 4) for frame in frames])) < 0.3
    assert measure_sharpness(clip(frames // 2)) == pytest.approx(measure_sharpness(clip(frames)), abs=0.06)
    assert measure_sharpness(clip(frames * 0)) == 0


def test_exposure_reads_the_highlights_and_the_blown_share(clip):
    frames = np.full((3, 96, 160, 3), 51, np.uint8)
    frames[:, :, :40] = 255
    assert measure_exposure(clip(frames)) == pytest.approx({"highlights": 1, "contrast": 0.8, "blown": 0.25}, abs=0.02)


@pytest.mark.parametrize("speed", [0, 1, 3])
def test_a_pan_is_all_camera(clip, speed):
    scores = measure_motion(clip(pan(0, 24, speed)))
    assert [scores["motion"], scores["camera_motion"]] == pytest.approx([speed * PIXEL_A_FRAME] * 2, rel=0.1, abs=0.3)
    assert max(scores["subject_motion"], scores["shake"]) <= 0.3 + 0.15 * scores["camera_motion"]


@pytest.mark.parametrize("camera", [0, 2])
def test_a_subject_is_measured_against_the_background(clip, camera):
    """It moves two pixels a frame: across a fixed camera, or followed by a panning one."""
    frames = pan(0, 24, camera)
    for number, frame in enumerate(frames):
        left = 30 + number * (2 - camera)
        frame[28:68, left : left + 40] = scenery(1, 40, 40)
    scores = measure_motion(clip(frames))
    assert scores["camera_motion"] == pytest.approx(camera * PIXEL_A_FRAME, rel=0.1, abs=1)
    assert scores["subject_motion"] == pytest.approx(2 * PIXEL_A_FRAME, rel=0.2)


def test_shake_is_motion_that_turns_back_and_not_motion_that_stutters(clip):
    still = pan(0, 1)[0]
    shaken = [np.roll(still, 2 * (number // 2 % 2), axis=1) for number in range(24)]
    assert measure_motion(clip(shaken))["shake"] == pytest.approx(PIXEL_A_FRAME, rel=0.15)
    assert measure_motion(clip(pan(0, 8, 3).repeat(3, axis=0)))["shake"] < 0.5


@pytest.mark.parametrize("count", [1, 2, 3])
def test_the_shortest_clips_can_be_measured(clip, count):
    assert (measure_motion(clip(pan(0, count)))["motion"] > 0) == (count == 3)


def test_a_duplicate_repeats_a_kept_clip_of_another_source():
    angles = np.radians([0, 1, 15, 30, 90])
    vectors = np.stack([np.cos(angles), np.sin(angles)], axis=1)
    found = find_duplicates(vectors, ["a", "a", "b", "c", "d"], 0.95)
    assert {clip: original for clip, (original, _) in found.items()} == {2: 1}
    assert not find_duplicates([np.float32([0.6, 0.8000001])] * 2, ["a", "b"], 1)


def test_the_index_finds_what_all_pairs_would():
    chance = np.random.default_rng(0)
    vectors = chance.normal(size=(30, 256))[chance.integers(0, 30, 2000)] + chance.normal(size=(2000, 256))
    vectors[-200:] = vectors[:200] + 0.5 * chance.normal(size=(200, 256))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    later, earlier = np.nonzero(np.tril(vectors @ vectors.T, -1) > 0.87)
    found = find_duplicates(vectors, [str(number // 4) for number in range(2000)], 0.87)
    assert len(found) == 200
    assert {clip: original for clip, (original, _) in found.items()} == dict(zip(later, earlier, strict=True))


@given(st.lists(st.tuples(st.floats(0, 0.9), st.floats(0, 0.9)), max_size=3))
def test_the_region_clear_of_marks_touches_none(corners):
    marks = [(x, y, x + 0.1, y + 0.1) for x, y in corners]
    (left, top, right, bottom), loss = clear_of(marks, (1000, 1000))
    assert (right - left) * (bottom - top) / 1e6 == pytest.approx(1 - loss, abs=0.005)
    assert all(a >= right or c <= left or b >= bottom or d <= top for a, b, c, d in np.multiply(marks, 1000))


def test_a_corner_logo_costs_the_thinner_strip():
    assert clear_of([(0.8, 0.04, 0.95, 0.09)], (1000, 500)) == ((0, 50, 1000, 500), pytest.approx(0.1))
