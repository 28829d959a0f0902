from fractions import Fraction

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import numbers_on, pan, write_frames, write_numbered, write_source
from shotwright.media import filters
from shotwright.media.decode import read_video
from shotwright.media.encode import read_mask_video, write_mask_video
from shotwright.media.footage import Footage
from shotwright.media.picture import to_video
from shotwright.tally import tally

KINDS = {
    "plain.mp4": {},
    "ntsc.mkv": {"rate": Fraction(24000, 1001)},
    "open_gop.mp4": {"options": {"x264-params": "open-gop=1:scenecut=0"}},
    "stream.ts": {},
    "program.mpg": {"codec": "mpeg2video", "rate": 25},
    "old.avi": {"codec": "mpeg4"},
    "reordered.avi": {},
    "raw.h264": {},
    "flash.flv": {},
    "hevc.mp4": {"codec": "libx265", "options": {"x265-params": "log-level=none"}},
    "variable.mp4": {"ticks": [n + n // 3 * 2 for n in range(70)]},
}


@pytest.fixture(scope="module", params=KINDS)
def numbered(request, tmp_path_factory):
    return Footage.open(write_numbered(tmp_path_factory.mktemp("media") / request.param, 70, **KINDS[request.param]))


@given(st.integers(0, 69), st.integers(1, 30))
def test_any_range_is_exactly_its_frames(numbered, start, length):
    end = min(70, start + length)
    assert (numbered.frame_count, numbered.index.damage) == (70, [])
    assert numbers_on(numbered.cut(start, end).frames()) == list(range(start, end))


@given(st.lists(st.tuples(st.integers(0, 60), st.lists(st.integers(0, 9), min_size=1, max_size=4)), max_size=4))
def test_picks_are_exact_whatever_was_decoded_before(numbered, requests):
    for start, offsets in requests:
        assert numbers_on(numbered.cut(start, start + 10).pick(offsets)) == [start + offset for offset in offsets]


def test_two_streams_of_one_file_keep_their_own_places(numbered):
    pairs = list(zip(numbered.cut(5, 25).stream(), numbered.cut(30, 50).stream(), strict=True))
    assert [numbers_on(pair) for pair in pairs] == [[5 + n, 30 + n] for n in range(20)]


def test_a_file_with_one_keyframe_is_read_once_for_all_its_clips(tmp_path):
    whole = Footage.open(write_numbered(tmp_path / "v.mp4", 200, options={"x264-params": "keyint=999:scenecut=0"}))
    before = tally["frames_decoded"]
    for start in range(0, 200, 10):
        assert numbers_on(whole.cut(start, start + 10).frames()) == list(range(start, start + 10))
    assert tally["frames_decoded"] - before == 200


def test_two_stages_that_pass_over_such_a_file_each_keep_their_place(tmp_path):
    frames = pan(0, 2000, size=(32, 32))
    whole = Footage.open(write_source(tmp_path / "v.mp4", frames, options={"x264-params": "keyint=9999:scenecut=0"}))
    before = tally["frames_decoded"]
    for clip in (whole.cut(start, start + 50) for start in range(0, 2000, 50)):
        assert np.array_equal(clip.pick([25])[0], clip.frames()[25])
    assert tally["frames_decoded"] - before < 3 * 2000


def test_a_pick_is_the_frame_that_a_full_decode_gives(tmp_path):
    path = write_frames(tmp_path / "v.mp4", pan(0, 200))
    clip = Footage.open(path).cut(13, 190)
    before = tally["frames_decoded"]
    picked = clip.pick(clip.spread(9))
    assert tally["frames_decoded"] - before < 150
    assert np.array_equal(picked, read_video(path, 13, 190)[clip.spread(9)])


def test_a_crop_of_a_shrunk_crop_is_the_right_region(tmp_path):
    whole = Footage.open(write_frames(tmp_path / "v.mp4", pan(0, 2, size=(320, 200))))
    inner = whole.cropped((19, 20, 301, 180)).shrunk(80).cropped((10, 0, 140, 60))
    assert (inner.crop, inner.size) == ((40, 20, 300, 140), (130, 60))
    expected = cv2.resize(whole.frames()[0, 20:140, 40:300], inner.size, interpolation=cv2.INTER_AREA)
    assert cv2.PSNR(inner.frames()[0], expected) > 36


@pytest.mark.parametrize("short_side", [720, 270, 98])
def test_a_picture_is_the_same_on_any_number_of_threads(tmp_path, monkeypatch, short_side):
    noise = np.random.default_rng(0).integers(0, 256, (2, 720, 1282, 3), np.uint8)
    footage, seen = Footage.open(write_frames(tmp_path / "a.mp4", noise)).shrunk(short_side), []
    for count in 1, 2, 3, 4:
        monkeypatch.setattr(cv2, "getNumThreads", lambda count=count: count)
        filters._shared_graph.cache_clear()
        encoded = [*footage.stream_for_encoder(), *to_video(noise)]
        seen.append([footage.frames().tobytes(), *(frame.to_ndarray().tobytes() for frame in encoded)])
    assert all(each == seen[0] for each in seen)


def test_times_come_from_timestamps(tmp_path):
    clip = Footage.open(write_numbered(tmp_path / "v.mp4", 70, **KINDS["variable.mp4"])).cut(3, 9)
    assert (clip.start_seconds, clip.end_seconds) == pytest.approx((5 / 24, 15 / 24))
    assert clip.fps == Fraction(72, 5)


def test_a_rate_survives_millisecond_timestamps(tmp_path):
    clip = Footage.open(write_numbered(tmp_path / "v.mkv", 70, **KINDS["ntsc.mkv"])).cut(3, 64)
    assert clip.fps == Fraction(24000, 1001)


def test_a_mask_survives_encoding(tmp_path):
    masks = np.zeros((9, 96, 160), bool)
    for number, mask in enumerate(masks):
        mask[11 : 50 + number, 3 * number : 71] = True
    write_mask_video(tmp_path / "mask.mp4", masks, Fraction(24))
    assert np.array_equal(read_mask_video(tmp_path / "mask.mp4"), masks)


def test_ordinary_files_of_every_kind_open_undamaged_and_seek_exactly(footage_folder):
    sizes = {}
    for path in (footage_folder / "oddities").iterdir():
        whole = Footage.open(path)
        last = whole.frame_count - 1
        assert whole.index.damage == [], path.name
        assert np.array_equal(whole.cut(last - 1, last + 1).frames()[1:], read_video(path, last)), path.name
        sizes[path.name] = whole.size
    assert sizes["rotated_ios9.mov"] == (720, 1280)
    assert sizes["interlaced_avchd.mts"] == (1920, 1080)
    assert sizes["cover_art.webm"] == (640, 360)


def test_the_same_frames_give_the_same_file_whatever_fresh_memory_holds(tmp_path):
    chance, files = np.random.default_rng(0), set()
    frames = np.concatenate([pan(seed, 3, 5) for seed in range(4)])
    for _ in range(20):
        litter = [chance.bytes(count) for count in chance.integers(100, 90_000, 300)]
        del litter
        files.add(write_frames(tmp_path / "a.mp4", frames).read_bytes())
    assert len(files) == 1
