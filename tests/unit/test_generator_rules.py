"""What the generators share: sizes, windows, retiming, pasting and the choice of offloading."""

import json
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import pan
from shotwright.models.generators.holes import erase, fill_holes
from shotwright.models.generators.offload import choose_offload
from shotwright.models.generators.pictures import match_opening, to_bytes
from shotwright.models.generators.retiming import fill_between, frames_at, pick_frames, positions_at_rate
from shotwright.models.generators.rules import SETTINGS_FILE, Rules
from shotwright.models.generators.windows import make_in_windows, plan_windows

SMALL = Rules(width=160, height=96, window=9, overlap=5)
counts = st.integers(1, 250)
rates = st.sampled_from([8, 12, 15, 16, 24000 / 1001, 24, 25, 30, 50, 60, 120])


@st.composite
def window_rules(draw):
    latents = draw(st.integers(1, 30))
    return 4 * latents + 1, 4 * draw(st.integers(0, latents - 1)) + 1


def numbered(indices):
    return np.tile(np.uint8(indices)[:, None, None, None], (1, 2, 2, 3))


def error(a, b):
    return np.abs(a.astype(int) - b).mean()


def moving_box(count):
    masks = np.zeros((count, 96, 160), bool)
    for n, mask in enumerate(masks):
        mask[30:60, 20 + 2 * n : 60 + 2 * n] = True
    return masks


@given(counts, window_rules(), st.booleans())
def test_the_fewest_windows_of_a_legal_length_cover_a_clip(count, rules, always_full):
    longest, overlap = rules
    windows = plan_windows(count, longest, overlap, always_full=always_full)
    assert windows[0].start == 0 and windows[-1].stop >= count
    for window in windows:
        assert len(window) % 4 == 1 and len(window) <= longest
        assert len(window) == longest or not always_full
    for before, after in pairwise(windows):
        assert before.stop - after.start == overlap and before.stop < count
    assert len(windows) == 1 or (len(windows) - 1) * (longest - overlap) + overlap < count


@given(counts, window_rules(), st.booleans())
def test_each_window_is_shown_what_was_made_and_every_frame_lands_in_its_place(count, rules, always_full):
    shown = []

    def make(indices, known):
        shown.append(len(known))
        assert not len(known) or np.array_equal(known, numbered(indices[: len(known)]))
        return numbered(indices)

    clip = make_in_windows(count, plan_windows(count, *rules, always_full=always_full), make)
    assert np.array_equal(clip, numbered(range(count)))
    assert shown == [0] + [rules[1]] * (len(shown) - 1)


def test_windows_that_disagree_fade_into_each_other():
    levels = iter([0, 100])
    clip = make_in_windows(25, plan_windows(25, 17, 9), lambda indices, _: numbered([next(levels)] * len(indices)))
    steps = np.diff(clip[:, 0, 0, 0].astype(int))
    assert steps.min() == 0 and steps.max() == 10 and steps.sum() == 100


def test_a_cast_that_each_window_adds_does_not_build_up():
    still = pan(0, 1)

    def tinted(indices, known):
        return to_bytes(np.repeat(known[:1], len(indices), axis=0) * 0.95 + [12, 4, 0])

    windows = plan_windows(81, 9, 1)
    assert error(make_in_windows(81, windows, tinted, still)[-1], still[0]) > 20
    corrected = make_in_windows(81, windows, lambda indices, known: match_opening(tinted(indices, known), known), still)
    assert error(corrected[-1], still[0]) < 1.5


@given(st.integers(1, 60), st.integers(1, 8))
def test_skipped_frames_come_back_at_their_own_times(count, stride):
    picks = pick_frames(count, stride)
    assert picks[0] == 0 and picks[-1] == count - 1
    assert all(0 < step <= stride for step in np.diff(picks))
    assert np.array_equal(fill_between(numbered(4 * picks), picks), numbered(4 * np.arange(count)))


@given(st.integers(1, 30), rates, st.sampled_from([16, 24]))
def test_another_rate_keeps_real_time_and_wastes_no_frame(count, fps, model_fps):
    positions, needed = positions_at_rate(count, fps, model_fps)
    assert needed - 2 < (count - 1) / fps * model_fps < needed - 0.99
    clock = frames_at(numbered(2 * np.arange(needed)), positions)[:, 0, 0, 0]
    assert clock == pytest.approx(2 * np.arange(count) / fps * model_fps, abs=0.51)


def test_frames_in_between_move_and_do_not_ghost():
    frames, picks = pan(0, 7, speed=2), pick_frames(7, 3)
    filled, middle = fill_between(frames[picks], picks), np.s_[8:-8, 8:-8]
    assert np.array_equal(filled[picks], frames[picks])
    assert (
        error(filled[1][middle], frames[1][middle])
        < error((frames[0] / 1.5 + frames[3] / 3)[middle], frames[1][middle]) / 5
    )


@given(st.integers(1, 5000), st.integers(1, 5000), st.sampled_from([16, 32]))
def test_any_picture_gets_a_legal_size_near_the_trained_area(height, width, multiple):
    columns, rows = Rules().size_for(height, width, multiple)
    assert columns % multiple == rows % multiple == 0
    assert 0.85 < columns * rows / (832 * 480) <= 1
    assert columns / rows == pytest.approx(np.clip(width / height, 1 / 4, 4), rel=0.12)


def test_usual_video_gets_the_trained_size():
    assert Rules().size_for(1080, 1920, 16) == Rules().size_for(480, 854, 16) == (832, 480)
    assert Rules().size_for(832, 480, 16) == (480, 832)


@pytest.mark.parametrize("fps", [24, 60])
def test_a_shift_seen_round_the_mask_is_taken_out_of_it(fps):
    frames, masks = pan(0, 22), moving_box(22)
    casts = iter(np.random.default_rng(0).integers(5, 12, (9, 3)))
    result = fill_holes(frames, masks, fps, SMALL, 16, lambda shown, _: to_bytes(shown + next(casts)))
    assert error(result[masks], frames[masks]) < (0.2 if fps == 24 else 2)
    assert np.array_equal(result[~masks], frames[~masks])


@pytest.mark.parametrize("fps", [24, 120])
@pytest.mark.parametrize("rules", [SMALL, Rules(width=64, height=48), Rules(width=320, height=192)])
def test_nothing_of_a_removed_object_shows_through(rules, fps):
    masks = moving_box(7)
    masks[2, 80:84, 130:133] = True  # on one frame only, which the faster rate skips
    frames = np.where(masks[..., None], np.uint8(255), np.full((7, 96, 160, 3), 40, np.uint8))
    removal = erase(frames, masks, fps, rules, 16, lambda shown, holes: np.where(holes[..., None], np.uint8(40), shown))
    assert (removal.frames == 40).all()
    assert removal.changed[masks].all() and removal.changed.sum() < 1.5 * masks.sum()


def test_paint_fades_in_inside_the_mask_but_not_from_the_edge_of_the_frame():
    frames, masks = np.zeros((1, 96, 160, 3), np.uint8), np.zeros((1, 96, 160), bool)
    masks[:, :, :50] = True
    row = fill_holes(frames, masks, 24, SMALL, 16, lambda shown, holes: shown + holes[..., None] * np.uint8(200))[
        0, 0, :, 0
    ]
    assert (row[:48] == 200).all() and 0 < row[49] < 200 and not row[50:].any()


def test_a_window_with_no_mask_costs_no_generation():
    masks, calls = moving_box(21), []
    masks[3:] = False
    fill_holes(pan(0, 21), masks, 24, SMALL, 16, lambda shown, _: calls.append(1) or shown)
    assert len(calls) == 1


@pytest.mark.parametrize(
    ("parts", "on_24", "on_80"),
    [
        ([2.3, 0.5], "none", "none"),
        ([11.4, 10, 2.8], "model", "none"),
        ([11.4, 34.7, 0.5], "group", "none"),
        ([11.4, 28.6, 28.6, 0.5], "group", "model"),
    ],
)
def test_offloading_follows_the_card(parts, on_24, on_80):
    assert (choose_offload(parts, 24), choose_offload(parts, 78)) == (on_24, on_80)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"step": 4}, "step"),
        ({"window": 80}, r"4n\+1"),
        ({"window": 9}, "less than"),
        ({"steps": 0}, "steps"),
        ([], "object"),
    ],
)
def test_wrong_settings_are_explained(tmp_path, settings, message):
    (tmp_path / SETTINGS_FILE).write_text(json.dumps(settings))
    with pytest.raises(ValueError, match=f"{SETTINGS_FILE}: .*{message}"):
        Rules().with_settings(str(tmp_path))
