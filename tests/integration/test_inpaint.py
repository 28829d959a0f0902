"""The flow remover and its flow, on generated clips whose background is known."""

from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise, starmap

import cv2
import numpy as np
import pytest

from shotwright.media.flow import dense_flow, warp
from shotwright.models.inpaint import FlowRemover

COUNT, HEIGHT, WIDTH = 20, 120, 200
RED = (255, 0, 0)


def texture(height, width, seed=0):
    noise = np.random.default_rng(seed).normal(size=(height, width)).astype(np.float32)
    grey = 140 + 55 * cv2.GaussianBlur(noise, (0, 0), 1.2) + 120 * cv2.GaussianBlur(noise, (0, 0), 5)
    return np.dstack([grey - 10, grey, grey + 5]).clip(0, 255).astype(np.uint8)


def scenery(pan=0.0, seed=0):
    """A textured wall, moving left by `pan` pixels a frame."""
    wall = texture(HEIGHT, 2 * WIDTH, seed)
    shifts = (np.array([[1.0, 0, -pan * index], [0, 1, 0]]) for index in range(COUNT))
    return np.stack([cv2.warpAffine(wall, shift, (WIDTH, HEIGHT), flags=cv2.INTER_CUBIC) for shift in shifts])


def box(left=20, top=30, width=24, height=50, speed=6):
    masks = np.zeros((COUNT, HEIGHT, WIDTH), bool)
    for index, mask in enumerate(masks):
        mask[top : top + height, left + speed * index : left + speed * index + width] = True
    return masks


def painted(background, masks, colour=RED):
    frames = background.copy()
    frames[masks] = colour
    return frames


def error(frames, truth, masks):
    return np.abs(frames[masks].astype(float) - truth[masks]).mean()


def within(masks, pixels):
    kernel = np.ones((2 * pixels + 1, 2 * pixels + 1), np.uint8)
    return np.stack([cv2.dilate(mask.astype(np.uint8), kernel) > 0 for mask in masks])


def test_flow_points_to_where_a_pixel_went_and_warp_brings_it_back():
    before, after = scenery(pan=3)[:2]
    flow = dense_flow(before, after)
    assert np.median(flow, axis=(0, 1)) == pytest.approx([-3, 0], abs=0.1)
    assert error(warp(after, flow), before, np.s_[10:-10, 10:-10]) < 1


@pytest.mark.parametrize("shape", [(1, 1), (5, 300), (300, 5, 3), (47, 49, 3)])
def test_flow_takes_any_size(shape):
    image = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    assert dense_flow(image, image).shape == (*shape[:2], 2)


def test_flow_is_the_same_from_many_threads():
    frames = scenery(pan=2)[:9]
    with ThreadPoolExecutor(4) as pool:
        threaded = list(pool.map(dense_flow, frames[:-1], frames[1:]))
    assert np.array_equal(threaded, list(starmap(dense_flow, pairwise(frames))))


@pytest.mark.parametrize(("pan", "speed"), [(0, 6), (2.5, 4), (4.3, 0)])
def test_recovers_the_background_and_touches_nothing_else(pan, speed):
    background, masks = scenery(pan), box(left=60, speed=speed)
    frames = painted(background, masks)
    removal = FlowRemover().remove(frames, masks)
    assert error(removal.frames, background, masks) < 2
    assert removal.unseen_share < 0.01
    assert removal.changed[masks].all()
    assert not removal.changed[~within(masks, 4)].any()
    assert np.array_equal(removal.frames[~removal.changed], frames[~removal.changed])
    assert np.array_equal(frames, painted(background, masks))


def test_follows_two_depths():
    background, masks = scenery(pan=1), box(left=40, top=25, height=70)
    background[:, 60:] = scenery(pan=3, seed=1)[:, 60:]
    removal = FlowRemover().remove(painted(background, masks), masks)
    masks[:, 45:75] = False  # the flow is smooth, so it is wrong where the depths meet
    assert error(removal.frames, background, masks) < 4


def test_matches_a_changing_exposure():
    background = (scenery() * np.linspace(0.6, 1.1, COUNT)[:, None, None, None]).astype(np.uint8)
    masks = box(speed=3)
    assert error(FlowRemover().remove(painted(background, masks), masks).frames, background, masks) < 2


def test_copies_from_sharp_frames_rather_than_shaken_ones():
    background, masks = scenery(), box(left=40)
    background[11:14] = [cv2.blur(frame, (9, 9)) for frame in background[11:14]]
    removal = FlowRemover().remove(painted(background, masks), masks)
    assert error(removal.frames[10], background[10], masks[10]) < 2


def test_blurs_the_fill_of_a_shaken_frame_to_match():
    sharp, masks = scenery(pan=10), box(left=80, speed=0)
    background = sharp.copy()
    background[10] = cv2.blur(sharp[10], (9, 3))
    removal = FlowRemover().remove(painted(background, masks), masks)
    ours, unblurred = (error(clip[10], background[10], masks[10]) for clip in (removal.frames, sharp))
    assert ours < 0.9 * unblurred


def test_erases_an_attached_shadow():
    background, masks, shadow = scenery(pan=1), box(), box(left=30, top=78, width=40, height=12)
    frames = painted(np.where(shadow[..., None], background // 2, background), masks)
    removal = FlowRemover().remove(frames, masks)
    assert error(removal.frames, background, shadow) < 3
    assert not removal.changed[~within(masks | shadow, 5)].any()


def test_erases_a_part_that_the_tracker_missed():
    background, masks, bag = scenery(), box(height=70), box(left=44, top=40, width=15, height=22)
    removal = FlowRemover().remove(painted(background, masks | bag), masks)
    assert error(removal.frames, background, masks | bag) < 2


def test_leaves_a_dark_companion():
    masks, companion = box(), box(left=44)
    frames = painted(painted(scenery(), companion, (20, 20, 20)), masks)
    removal = FlowRemover().remove(frames, masks)
    assert not removal.changed[companion & ~within(masks, 10)].any()


def test_does_not_copy_the_object_from_a_frame_where_the_tracker_lost_it():
    background, masks = scenery(), box()
    frames = painted(background, masks)
    masks[10] = False
    assert error(FlowRemover().remove(frames, masks).frames, background, masks) < 2


def test_makes_up_steady_texture_for_what_is_never_seen():
    background, masks = scenery(), box(left=80, width=40, speed=0)
    frames = painted(background, masks)
    removal = FlowRemover().remove(frames, masks)
    assert removal.unseen_share > 0.95
    assert error(removal.frames[0], removal.frames[-1], masks[0]) < 1
    made_up, true = (cv2.Laplacian(clip[0], cv2.CV_32F)[masks[0]].std() for clip in (removal.frames, background))
    assert 0.7 < made_up / true < 1.5
    assert np.array_equal(FlowRemover().remove(frames, masks).frames, removal.frames)


def test_empty_masks_change_nothing():
    frames, masks = scenery(), box()
    masks[5:] = False
    removal = FlowRemover().remove(painted(frames, masks), masks)
    assert not removal.changed[5:].any()

    removal = FlowRemover().remove(frames, np.zeros_like(masks))
    assert np.array_equal(removal.frames, frames)
    assert not removal.changed.any()
    assert removal.unseen_share == 0


@pytest.mark.parametrize("shape", [(1, 60, 80), (3, 1, 1), (3, 7, 9), (3, 4, 300), (4, 300, 18), (4, 61, 83)])
@pytest.mark.parametrize("covered", [0.02, 0.5, 1])
def test_takes_any_clip_and_any_mask(shape, covered):
    random = np.random.default_rng(0)
    frames, masks = random.integers(0, 256, (*shape, 3), np.uint8), random.random(shape) < covered
    removal = FlowRemover().remove(frames, masks)
    assert np.array_equal(removal.frames[~removal.changed], frames[~removal.changed])
    assert 0 <= removal.unseen_share <= 1


def test_refuses_masks_of_another_size():
    with pytest.raises(ValueError, match="don't fit"):
        FlowRemover().remove(scenery(), box()[:-1])
