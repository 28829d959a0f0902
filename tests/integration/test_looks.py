"""The looks, the list of styles, and the measures of flicker."""

from itertools import combinations, count, islice, starmap

import cv2
import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from helpers import pan, scenery
from shotwright.edits.looks import LOOKS, restyle, restyle_alone
from shotwright.media.decode import read_video
from shotwright.metrics.flicker import Step, detail, lag, trace_motion, warped_flicker
from shotwright.perception.colours import COLOUR_NAMES
from shotwright.perception.styles import STYLE_NAMES, STYLES
from shotwright.perception.word_lists import mentions

STEADY = ("oil_paint", "watercolour", "pencil", "cartoon")
SIZE = 640, 360


def styled(frames, look):
    return np.stack(list(restyle(frames, look)))


def styled_alone(frames, look):
    return np.stack([restyle_alone(frame, look) for frame in frames])


def discs(seed, width=SIZE[0]):
    picture, chance = scenery(seed, width, SIZE[1]), np.random.default_rng(seed)
    for x, y, radius, *colour in chance.integers(8, (width, SIZE[1], 40, 256, 256, 256), (40, 6)).tolist():
        cv2.circle(picture, (x, y), radius, colour, -1, cv2.LINE_AA)
    return picture


def gap(a, b):
    return cv2.absdiff(a, b).mean()


def exact_steps(frames, speed):
    flow = np.full((*frames.shape[1:3], 2), (-speed, 0), np.float32)
    seen = np.broadcast_to(np.arange(frames.shape[2]) >= speed, flow.shape[:2])
    return [Step(flow, seen)] * (len(frames) - 1)


def test_there_are_over_a_hundred_styles_and_each_look_is_one_of_them():
    assert len({style.description for style in STYLES.values()}) == len(STYLES) >= 100
    assert sorted(style.look for style in STYLES.values() if style.look) == sorted(LOOKS)
    assert len(LOOKS) >= 10


def test_every_name_finds_its_own_style_and_is_no_colour():
    for style in STYLES.values():
        for name in (style.name, *style.also_called):
            assert [found for _, found in mentions(f"in {name} style", STYLE_NAMES)] == [style]
    assert not STYLE_NAMES.keys() & COLOUR_NAMES.keys()


def test_looks_differ_from_the_source_and_from_each_other():
    pictures = {"source": discs(1)} | {look: restyle_alone(discs(1), look) for look in LOOKS}
    assert [(a, b) for a, b in combinations(pictures, 2) if gap(pictures[a], pictures[b]) < 8] == []


@pytest.mark.parametrize("style", [s for s in STYLES.values() if s.look and s.keeps_colours], ids=lambda s: s.look)
def test_a_style_that_claims_to_keep_colours_does(style):
    picture = np.repeat(np.repeat((40 + 150 * np.eye(3, dtype=np.uint8))[None], 90, axis=0), 60, axis=1)
    thirds = np.split(restyle_alone(picture, style.look), 3, axis=1)
    assert [third.mean(axis=(0, 1)).argmax() for third in thirds] == [0, 1, 2]


@pytest.mark.parametrize("look", LOOKS)
def test_a_look_takes_blank_frames_motion_and_a_change_of_size(look):
    black = np.zeros((97, 161, 3), np.uint8)
    frames = [black, black, *pan(1, 2), np.full((9, 5, 3), 255, np.uint8)]
    before = [frame.copy() for frame in frames]
    with np.errstate(divide="raise", invalid="raise"):
        results = list(restyle(frames, look))
    assert [(result.shape, result.dtype) for result in results] == [(frame.shape, frame.dtype) for frame in frames]
    assert all(starmap(np.array_equal, zip(frames, before, strict=True)))


@settings(max_examples=15)
@given(st.sampled_from(sorted(LOOKS)), st.integers(1, 900), st.integers(1, 900))
@example("oil_paint", 1, 1)
@example("pencil", 2, 2000)
@example("mosaic", 2000, 68)
def test_any_size_comes_back_unchanged(look, width, height):
    picture = cv2.resize(scenery(2, 64, 64), (width, height))
    assert styled([picture, picture], look).shape == (2, height, width, 3)


def test_an_unknown_look_is_refused_at_once_with_the_choices():
    with pytest.raises(ValueError, match=r"no look called 'oils'.*oil_paint"):
        restyle([], "oils")


def test_frames_are_read_one_at_a_time():
    numbers = count()
    endless = (scenery(0, 64, 48) for _ in numbers)
    assert len(list(islice(restyle(endless, "sepia"), 3))) == next(numbers) == 3


def test_a_run_is_repeatable_whatever_the_caller_does_to_its_frames():
    frames = pan(3, 3)
    for expected, result in zip(styled(frames, "oil_paint"), restyle(frames, "oil_paint"), strict=True):
        assert np.array_equal(result, expected)
        result[:] = 0


@pytest.mark.parametrize("look", STEADY)
def test_carrying_a_look_halves_flicker_along_known_motion_without_blur_or_lag(look):
    wide = discs(4, SIZE[0] + 24)
    frames = np.stack([wide[:, 3 * n : 3 * n + SIZE[0]] for n in range(8)])
    frames = (frames + np.random.default_rng(0).normal(0, 3, frames.shape)).clip(0, 255).astype(np.uint8)
    carried, alone, steps = styled(frames, look), styled_alone(frames, look), exact_steps(frames, 3)
    assert warped_flicker(carried, steps)[0] < 0.5 * warped_flicker(alone, steps)[0]
    assert detail(carried) > 0.9 * detail(alone)
    assert abs(lag(carried, alone)) < 0.25


def test_the_baseline_is_not_handicapped_by_fresh_randomness():
    assert all(np.array_equal(*styled_alone([discs(5)] * 2, look)) for look in STEADY)


@pytest.mark.parametrize("look", STEADY)
def test_nothing_crosses_a_cut(look):
    assert np.array_equal(styled([discs(6), discs(7)], look)[1], restyle_alone(discs(7), look))


@pytest.mark.parametrize("look", STEADY)
def test_a_fast_object_leaves_no_trail(look):
    ground = discs(8) // 2 + 100
    frames = [cv2.circle(ground.copy(), (100 + 70 * n, 180), 25, (0, 0, 0), -1) for n in range(4)]
    just_left = np.s_[165:195, 225:255]
    assert abs(styled(frames, look)[-1][just_left].mean() - restyle_alone(frames[-1], look)[just_left].mean()) < 10


def test_flicker_ignores_motion_and_counts_changes_of_light():
    frames = pan(9, 4, speed=3) // 2
    steps = trace_motion(frames)
    assert warped_flicker(frames, steps)[0] < 0.3
    assert not steps[0].seen[:, :2].any()  # these pixels leave the picture
    frames[::2] += 10
    assert warped_flicker(frames, steps) == pytest.approx((10, 100), rel=0.05)


def test_blur_and_delay_are_caught():
    frames = pan(10, 9, speed=2)
    assert detail(np.stack([cv2.GaussianBlur(frame, None, 1) for frame in frames])) < 0.8 * detail(frames)
    assert lag(frames[:-1], frames[1:]) == pytest.approx(1, abs=0.1)
    assert lag(frames[:-1] // 2 + frames[1:] // 2, frames[1:]) == pytest.approx(0.5, abs=0.1)


@pytest.mark.slow
@pytest.mark.parametrize("look", STEADY)
def test_carrying_a_look_halves_flicker_on_real_footage(footage_folder, look):
    frames = read_video(footage_folder / "objects/dog.mp4", 0, 12)
    steps = trace_motion(frames)
    assert warped_flicker(styled(frames, look), steps)[0] < 0.5 * warped_flicker(styled_alone(frames, look), steps)[0]


def test_strokes_in_black_bars_stay_still_while_the_picture_moves():
    wide = discs(11, SIZE[0] + 8)
    wide[:80] = 0
    first, _, last = styled([wide[:, 4 * n : 4 * n + SIZE[0]] for n in range(3)], "coloured_pencil")
    assert first[:30].std() > 20
    assert gap(first[:30], last[:30]) < 1
