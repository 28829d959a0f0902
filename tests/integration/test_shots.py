"""The fast shot detector, on generated films with known transitions and on real ones."""

import json
import runpy
import tracemalloc
from collections import Counter
from fractions import Fraction
from itertools import accumulate

import av
import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from helpers import ROOT, pan, scenery, write_frames
from shotwright.media.encode import write_video
from shotwright.perception import shots
from shotwright.perception.reel import SIZE
from shotwright.perception.shots import TransitionFinder, scan_video
from shotwright.perception.thumbnails import Thumbnailer
from shotwright.perception.transitions import Transition


@pytest.fixture
def scan(tmp_path):
    def transitions(*parts, fps=24):
        write_video(tmp_path / "film.mp4", np.concatenate(parts).clip(0, 255).astype(np.uint8), Fraction(fps), crf=23)
        return scan_video(tmp_path / "film.mp4").transitions

    return transitions


def cuts(*frames):
    return [Transition(frame, frame) for frame in frames]


def still(seed, count):
    return pan(seed, count, speed=0)


def blank(level, count):
    return np.full((count, 96, 160, 3), level, np.uint8)


def dissolve(a, b, start, end):
    """Frames `start` to `end` are blends."""
    share = np.interp(np.arange(len(a)), [start - 1, end], [0, 1]).astype(np.float32)[:, None, None, None]
    return a * (1 - share) + b * share


def with_bars(frames):
    return np.pad(frames, ((0, 0), (20, 20), (48, 48), (0, 0)))


def assert_covers(transitions, start, end):
    (found,) = transitions
    slack = 3 + (end - start) // 4
    assert start - slack <= found.start_frame <= start
    assert end <= found.end_frame <= end + slack


def find(thumbnails):
    finder = TransitionFinder()
    for number, thumbnail in enumerate(thumbnails):
        finder.add(thumbnail, number / 24)
    return finder.finish()


def thumbnails_of(frames):
    thumbnail = Thumbnailer(SIZE)
    return [thumbnail(av.VideoFrame.from_ndarray(frame.astype(np.uint8), format="rgb24")) for frame in frames]


@pytest.mark.parametrize("fps", [12, 24, 50, 120])
def test_cuts_are_exact_at_any_rate(scan, fps):
    assert scan(pan(1, 31), pan(2, 42), pan(3, 30), fps=fps) == cuts(31, 73)


@pytest.mark.parametrize(
    "look",
    [lambda film: film * 0.15, with_bars, lambda film: film.swapaxes(1, 2), lambda film: film[..., [1, 1, 1]]],
    ids=["dark", "bars", "portrait", "grey"],
)
def test_cuts_are_found_whatever_the_look(scan, look):
    assert scan(look(pan(1, 20)), look(pan(2, 20))) == cuts(20)


def test_a_cut_to_a_closer_view_of_the_same_scene(scan):
    closer = [cv2.resize(frame[20:74, 30:120], (160, 96)) for frame in pan(1, 40)[20:]]
    assert scan(pan(1, 40)[:20], closer) == cuts(20)


def test_a_cut_during_fast_motion(scan):
    assert scan(pan(1, 20, speed=14), pan(2, 20, speed=10)) == cuts(20)


def test_a_montage_of_very_short_shots(scan):
    assert scan(pan(0, 20), *(pan(seed, 4) for seed in range(1, 5)), pan(5, 20)) == cuts(20, 24, 28, 32, 36)


def test_cuts_to_and_from_black(scan):
    assert scan(pan(1, 20), blank(0, 12), pan(2, 20)) == cuts(20, 32)


@pytest.mark.parametrize(("repeats", "fps"), [([2], 24), ([3], 24), ([2, 3], 60)])
def test_repeated_frames_are_not_cuts(scan, repeats, fps):
    first, second = (pan(seed, 16, speed=8).repeat(np.resize(repeats, 16), axis=0) for seed in (1, 2))
    assert scan(first, second, fps=fps) == cuts(len(first))


@pytest.mark.parametrize(("held", "fps"), [(24, 24), (1, 1)])
def test_every_slide_is_a_shot(scan, held, fps):
    assert scan(*(still(seed, held) for seed in range(4)), fps=fps) == cuts(held, 2 * held, 3 * held)


@pytest.mark.parametrize("count", [1, 2])
def test_the_shortest_files(scan, count):
    assert scan(pan(1, count)) == scan(blank(0, count)) == []


@pytest.mark.parametrize(("length", "fps"), [(1, 24), (4, 24), (16, 24), (48, 24), (12, 12), (60, 60)])
def test_a_dissolve_between_moving_shots_is_covered(scan, length, fps):
    film = dissolve(pan(1, length + 60), pan(2, length + 60)[::-1], 30, 30 + length)
    assert_covers(scan(film, fps=fps), 30, 30 + length)


@pytest.mark.parametrize("level", [0, 255])
@pytest.mark.parametrize("look", [np.asarray, with_bars])
def test_a_fade_out_and_in_is_one_transition(scan, level, look):
    out, back = dissolve(pan(1, 50), blank(level, 50), 25, 40), dissolve(blank(level, 40), pan(2, 40), 5, 15)
    assert_covers(scan(look(out), look(back)), 25, 65)


def test_opening_and_closing_fades_reach_the_ends(scan):
    black = blank(0, 80)
    opening, closing = scan(dissolve(dissolve(black, pan(1, 80), 4, 16), black, 60, 74))
    assert_covers([opening], 0, 16)
    assert_covers([closing], 60, 80)
    assert closing.end_frame == 80


@pytest.mark.parametrize(
    "gains",
    [[3], [40, 40], [255, 20, 4, 2.5, 1.8, 1.4, 1.2], [0.6, 1.4, 0.9, 1.5, 0.5] * 4, [2] * 30, np.linspace(1, 0.4, 30)],
    ids=["flash", "whiteout", "dying flash", "flicker", "lights on", "exposure"],
)
def test_changing_light_is_no_transition(scan, gains):
    film = pan(1, 50).astype(np.float32)
    film[20 : 20 + len(gains)] *= np.reshape(gains, (-1, 1, 1, 1))
    assert scan(film) == []


@pytest.mark.parametrize(
    "speeds", [[1] * 120, [0] * 15 + [6, 14, 24, 30, 30, 24, 14, 6] + [0] * 15], ids=["slow", "whip"]
)
def test_a_pan_is_no_transition(scan, speeds):
    scene = scenery(1, 320, 96)
    assert scan([scene[:, left : left + 160] for left in accumulate(speeds)]) == []


def test_something_passing_the_lens_is_no_transition(scan):
    film = pan(1, 60)
    for number, frame in enumerate(film[15:]):
        frame[:, max(number * 16 - 180, 0) : number * 16] = 20
    assert scan(film) == []


@pytest.mark.parametrize("name", ["yuv420p", "yuvj422p", "yuv444p10le", "nv12", "gbrp", "bgra", "gray16le"])
def test_thumbnails_agree_across_formats_and_sizes(name):
    thumbnail, grey = Thumbnailer(SIZE), scenery(1, 322, 182)[..., [1, 1, 1]].copy()
    frame = av.VideoFrame.from_ndarray(grey, format="rgb24")
    expected = thumbnail(frame.reformat(format="yuv420p")).astype(int)
    for size in (322, 182), (161, 121):
        assert np.abs(thumbnail(frame.reformat(*size, name)) - expected).mean() < 3


def test_a_change_of_size_is_no_cut(tmp_path):
    path, film = tmp_path / "film.h264", pan(1, 40)
    with path.open("wb") as file:
        for frames, size in (film[:20], (160, 96)), (film[20:], (320, 180)):
            codec = av.CodecContext.create("libx264", "w")
            codec.width, codec.height, codec.pix_fmt, codec.time_base = *size, "yuv420p", Fraction(1, 24)
            for frame in [*(av.VideoFrame.from_ndarray(frame, format="rgb24") for frame in frames), None]:
                file.writelines(map(bytes, codec.encode(frame)))
    found = scan_video(path)
    assert (found.index.frame_count, found.transitions) == (40, [])


def test_missing_timestamps_are_made_up():
    finder = TransitionFinder()
    for thumbnail in thumbnails_of([*pan(1, 20), *pan(2, 20)]):
        finder.add(thumbnail, None)
    assert finder.finish() == cuts(20)


@settings(max_examples=20)
@given(st.lists(st.integers(8, 40), min_size=1, max_size=5), st.integers(0, 1000), st.integers(0, 4))
def test_any_edit_gives_back_its_cuts(lengths, seed, speed):
    film = np.concatenate([pan((seed, n), length, speed) for n, length in enumerate(lengths)])
    assert find(thumbnails_of(film)) == cuts(*accumulate(lengths[:-1]))


def test_a_long_film_is_searched_in_flat_memory_without_seams(monkeypatch):
    loop = thumbnails_of([*dissolve(pan(1, 70), pan(2, 70), 30, 46), *pan(3, 27)])
    whole = find(loop * 12)
    assert len(whole) == 3 * 12 - 1
    monkeypatch.setattr(shots, "REEL_PICTURES", 300)
    monkeypatch.setattr(shots, "CONTEXT_PICTURES", 70)
    peaks = []
    for loops in 4, 12:
        tracemalloc.start()
        found = find(thumbnail.copy() for thumbnail in loop * loops)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert found == whole
    assert peaks[1] < 1.2 * peaks[0]


def test_real_films(footage_folder):
    scoring = runpy.run_path(ROOT / "benchmarks/shot_scoring.py")
    counts = Counter()
    for path in sorted(footage_folder.glob("films/*.mp4")):
        truth = json.loads(path.with_suffix(".cuts.json").read_bytes())
        counts += scoring["score"]([transition.cut for transition in scan_video(path).transitions], truth)
    assert counts["hits"]
    assert scoring["f1"](counts) >= 0.95, counts


@pytest.mark.parametrize("labelled", [False, True])
def test_plain_cards_of_different_colours_are_different_shots(tmp_path, labelled):
    colours = [(200, 30, 30), (30, 30, 200), (120, 120, 120), (240, 240, 240), (0, 0, 0), (200, 200, 30)]
    frames = np.concatenate([np.full((24, 96, 160, 3), colour, np.uint8) for colour in colours])
    frames[:, 40:56, 60:100] |= np.uint8(255 * labelled)
    found = scan_video(write_frames(tmp_path / "v.mp4", frames)).transitions
    assert found == [Transition(cut, cut) for cut in range(24, 144, 24)]
