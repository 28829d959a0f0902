"""Each fill score answers to its own fault, on a generated clip whose true background is known."""

import cv2
import numpy as np
import pytest

from shotwright.metrics.fill import measure_fill

COUNT, HEIGHT, WIDTH = 6, 120, 160


def panning_texture(seed):
    noise = np.random.default_rng(seed).normal(size=(HEIGHT, 2 * WIDTH)).astype(np.float32)
    grey = (120 + 60 * cv2.GaussianBlur(noise, (0, 0), 1.2)).astype(np.uint8)
    return np.stack([np.dstack([grey[:, 2 * index : 2 * index + WIDTH]] * 3) for index in range(COUNT)])


BACKGROUND = panning_texture(0)
HOLE = np.zeros((COUNT, HEIGHT, WIDTH), bool)
HOLE[:, 30:90, 50:110] = True


def filled_with(fill):
    return np.where(HOLE[..., None], fill, BACKGROUND).astype(np.uint8)


SOURCE = filled_with(panning_texture(1))


def scores(fill):
    return measure_fill(SOURCE, filled_with(fill), HOLE)


def test_the_true_background_is_neutral():
    neutral = {"fill_texture": 1, "fill_flicker": 1, "fill_seam": 1, "fill_ghost": 0}
    assert scores(BACKGROUND) == pytest.approx(neutral, abs=0.15)


def test_a_smear_lacks_texture():
    assert scores([cv2.GaussianBlur(frame, (0, 0), 4) for frame in BACKGROUND])["fill_texture"] < 0.3


def test_new_texture_in_every_frame_flickers():
    found = scores([panning_texture(seed)[0] for seed in range(2, 2 + COUNT)])
    assert found["fill_flicker"] > 3
    assert found["fill_texture"] == pytest.approx(1, abs=0.15)


def test_a_fill_of_the_wrong_brightness_has_a_seam():
    assert scores(BACKGROUND + 50)["fill_seam"] > 2


def test_an_object_left_faintly_in_place_is_a_ghost():
    assert scores(SOURCE // 2 + BACKGROUND // 2)["fill_ghost"] > 0.6


def test_a_flat_fill_of_a_flat_wall_is_fine():
    wall = np.full_like(BACKGROUND, 90)
    assert measure_fill(SOURCE, wall, HOLE)["fill_texture"] == pytest.approx(1, abs=0.01)


def test_frames_without_a_fill_do_not_count():
    hole = HOLE.copy()
    hole[:3] = False
    assert measure_fill(SOURCE, filled_with(120), hole)["fill_texture"] < 0.2


@pytest.mark.parametrize(
    "changed",
    [np.zeros_like(HOLE), np.ones_like(HOLE), HOLE & (np.arange(WIDTH) == 60), HOLE[:1]],
    ids=["no fill", "no surroundings", "a hairline", "one frame"],
)
def test_refuses_what_it_cannot_measure(changed):
    with pytest.raises(ValueError, match="Can't measure"):
        measure_fill(SOURCE[: len(changed)], BACKGROUND[: len(changed)], changed)


def test_refuses_clips_of_different_sizes():
    with pytest.raises(ValueError, match="differ in size"):
        measure_fill(SOURCE, BACKGROUND[:-1], HOLE)
