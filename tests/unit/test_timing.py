"""Time in exports: frame rates, edit lists, retiming and sound."""

from fractions import Fraction
from itertools import pairwise, starmap
from pathlib import Path

import av
import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import api_graph, build, cut_shots, numbers_on, ranges, save, shots, write_numbered, write_source
from shotwright.media.clock import repair
from shotwright.media.decode import read_video
from shotwright.media.footage import Footage
from shotwright.media.index import VideoIndex
from shotwright.media.picture import Display

NTSC = Fraction(24000, 1001)
SLOWING = [*range(30), *range(30, 90, 2)]  # 24 fps, then 12


@pytest.mark.parametrize("name", ["v.mp4", "v.mkv", "v.ts", "v.avi", "v.flv"])
def test_no_clip_holds_a_frame_of_its_neighbour(tmp_path, name):
    film = shots([31, 17, 25, 14])
    outcome, clips = cut_shots(write_source(tmp_path / name, film, rate=NTSC, options={"sc_threshold": "0"}))
    assert ranges(outcome.manifest) == list(pairwise([0, 31, 48, 73, 87]))
    assert min(starmap(cv2.PSNR, zip(np.concatenate(clips), film, strict=True))) > 28
    assert [row["fps"] for row in outcome.manifest] == pytest.approx([float(NTSC)] * 4, abs=1e-3)


def test_a_variable_rate_keeps_each_frame_at_its_time(tmp_path):
    path = write_numbered(tmp_path / "v.mkv", 60, ticks=SLOWING)
    outcome, (clip,) = cut_shots(path, "Split Shots.detector=none")
    assert numbers_on(clip) == list(range(60))
    written = Footage.open(outcome.folder / outcome.manifest[0]["video"])
    assert written.times == pytest.approx(np.array([*SLOWING, 89]) / 24, abs=2e-3)


def test_a_variable_rate_is_made_constant_by_repeating_frames(tmp_path):
    path = write_numbered(tmp_path / "v.mkv", 60, ticks=SLOWING)
    outcome, (clip,) = cut_shots(path, "Split Shots.detector=none", "Encode Clips.constant_rate=true")
    assert numbers_on(clip) == [*range(30), *np.repeat(range(30, 59), 2), 59]
    assert [(row["fps"], row["frame_count"], row["end_frame"]) for row in outcome.manifest] == [(24, 89, 60)]


def test_frames_that_an_edit_list_hides_stay_hidden(tmp_path):
    path = write_numbered(tmp_path / "v.mp4", 40, ticks=list(range(-5, 35)))
    with av.open(path) as container:
        assert container.streams.video[0].frames == 40
    outcome, (clip,) = cut_shots(path, "Split Shots.detector=none")
    assert (numbers_on(clip), outcome.failed) == (list(range(5, 40)), [])
    assert numbers_on(Footage.open(path).cut(20, 22).frames()) == [25, 26]


@pytest.mark.parametrize("claimed", [0, 7])
def test_a_wrong_frame_count_in_the_header_is_not_believed(tmp_path, claimed):
    path = write_numbered(tmp_path / "v.avi", 40, codec="mpeg4")
    content = bytearray(path.read_bytes())
    for chunk, offset in ((b"avih", 24), (b"strh", 40)):
        place = content.index(chunk) + offset
        content[place : place + 4] = claimed.to_bytes(4, "little")
    path.write_bytes(content)
    _, (clip,) = cut_shots(path, "Split Shots.detector=none")
    assert numbers_on(clip) == list(range(40))


@given(st.lists(st.none() | st.integers(-(10**6), 10**6), min_size=1), st.booleans())
def test_any_timestamps_are_repaired_to_rising_ones(stamps, may_leap):
    ticks, _ = repair(stamps, 40, 1e-3, may_leap)
    assert len(ticks) == len(stamps)
    assert all(a < b for a, b in pairwise(ticks))


def retime(tmp_path, count, **widgets):
    chain = "LoadVideos", ("SplitShots", {"detector": "none"}), ("RetimeClips", widgets), "EncodeClips", "Export"
    source = write_numbered(tmp_path / "v.mp4", count)
    return build(save(tmp_path / "graph.json", api_graph(*chain)), source, tmp_path / "out")


@pytest.mark.parametrize(
    ("widgets", "numbers"),
    [
        ({"fps": 12}, list(range(0, 48, 2))),
        ({"fps": 48, "frames": 5}, [0, 0, 1, 1, 2]),
        ({"fps": 16, "frame_step": 4}, [n * 3 // 2 for n in range(29)]),
        ({"frame_step": 4}, list(range(45))),
    ],
)
def test_retiming_gives_exact_counts(tmp_path, widgets, numbers):
    outcome = retime(tmp_path, 48, **widgets)
    (row,) = outcome.manifest
    assert numbers_on(read_video(outcome.folder / row["video"])) == numbers
    assert Footage.open(outcome.folder / row["video"]).fps == row["fps"] == widgets.get("fps", 24)
    assert row["frame_count"] == len(numbers)
    assert row["id"].endswith(f"-{row['end_frame']:06}")


def test_a_clip_that_retiming_leaves_short_gets_a_reason(tmp_path):
    outcome = retime(tmp_path, 100, fps=16, frames=81)
    assert [row["reason"] for row in outcome.dropped] == ["has 67 frames at 16 fps; 81 are wanted"]


@given(st.lists(st.integers(1, 5), min_size=1, max_size=200), st.integers(1, 120), st.data())
def test_retimed_frames_stay_in_range_in_order_and_on_time(ticks, fps, data):
    index = VideoIndex(Display((64, 64)), np.cumsum([0, 3, *ticks, 3]).tolist(), 1 / 48)
    clip = Footage.open(Path("none.mp4"), index).cut(1, len(ticks) + 1).retimed(Fraction(fps))
    numbers = list(clip.numbers)
    assert numbers == sorted(numbers)
    assert 1 <= numbers[0] <= numbers[-1] <= len(ticks)
    for offset, number in enumerate(numbers):
        start, end = (index.seconds_at(n) - clip.start_seconds for n in (number, number + 1))
        assert start - 0.51 / fps <= offset / fps <= end + 0.01 / fps
    count = data.draw(st.integers(1, len(numbers)))
    assert clip.first(count).frame_count == len(clip.first(count).numbers) == count


def with_beeps(beeps, seconds, codec="aac", rate=48_000, layout="stereo", start=0.0):
    """A sound track for `write_source`: 50 ms tones at these times of the file, from `start` on."""

    def prepare(container, _):
        stream = container.add_stream(codec, rate, layout=layout)
        times = np.arange(round(start * rate), round(seconds * rate)) / rate
        wave = sum((times >= beep) & (times < beep + 0.05) for beep in beeps) * np.sin(times * 2000 * np.pi) / 2
        frame = av.AudioFrame.from_ndarray(
            np.tile(wave, (stream.codec_context.channels, 1)).astype(np.float32), "fltp", layout
        )
        frame.sample_rate, frame.pts, frame.time_base = rate, round(start * rate), Fraction(1, rate)
        return [*stream.encode(frame), *stream.encode()]

    return prepare


def heard(outcome):
    """When each clip's beeps start. Its sound must last as long as its picture."""
    onsets = []
    for row in outcome.manifest:
        with av.open(outcome.folder / row["video"]) as container:
            picture, sound = (float(stream.duration * stream.time_base) for stream in container.streams)
            frames = list(container.decode(audio=0))
        assert sound == pytest.approx(picture, abs=2e-3)
        wave = np.concatenate([frame.to_ndarray()[0] for frame in frames])
        loud = frames[0].time + np.flatnonzero(np.abs(wave) > 0.15) / frames[0].rate
        onsets.append(loud[np.diff(loud, prepend=-1) > 0.1].tolist())
    return onsets


def near(*clips, within=0.003):
    return [pytest.approx(onsets, abs=within) for onsets in clips]


@pytest.mark.parametrize(
    ("name", "sound", "within"),
    [
        ("v.mp4", {}, 0.002),
        ("v.mp4", {"rate": 22_050, "layout": "mono", "start": 0.3}, 0.05),
        ("v.mov", {"codec": "pcm_s24le", "rate": 96_000}, 0.002),
        ("v.mkv", {"codec": "libopus"}, 0.002),
        ("v.mkv", {"codec": "flac", "rate": 44_100, "start": 0.3}, 0.002),
        ("v.ts", {"codec": "ac3", "layout": "5.1"}, 0.002),
    ],
)
def test_sound_stays_with_its_picture(tmp_path, name, sound, within):
    path = write_source(tmp_path / name, shots([36, 48, 36]), prepare=with_beeps([0.5, 2, 3, 4.25], 5, **sound))
    assert heard(cut_shots(path)[0]) == near([0.5], [0.5, 1.5], [0.75], within=within)


def test_sound_that_ends_early_is_followed_by_silence(tmp_path):
    path = write_source(tmp_path / "v.mp4", shots([36, 48, 36]), prepare=with_beeps([1.75], 2))
    assert heard(cut_shots(path)[0]) == near([], [0.25], [])


def test_recordings_joined_end_to_end_play_on_in_sync(tmp_path):
    parts = [
        write_source(tmp_path / f"{seed}.ts", shots([48], seed), prepare=with_beeps([beep], 2))
        for seed, beep in enumerate([0.5, 1.25])
    ]
    (tmp_path / "v.ts").write_bytes(b"".join(part.read_bytes() for part in parts))
    outcome, _ = cut_shots(tmp_path / "v.ts")
    assert [(row["start_seconds"], row["end_seconds"]) for row in outcome.manifest] == [(0, 2), (2, 4)]
    assert heard(outcome) == near([0.5], [1.25])


def test_a_widget_leaves_the_sound_out(tmp_path):
    path = write_source(tmp_path / "v.mp4", shots([24]), prepare=with_beeps([0.5], 1))
    outcome, _ = cut_shots(path, "Encode Clips.audio=false")
    with av.open(outcome.folder / outcome.manifest[0]["video"]) as container:
        assert [stream.type for stream in container.streams] == ["video"]
