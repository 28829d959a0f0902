"""From transitions to shots, and from shots to clips of training length."""

from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import api_graph, build, pan, ranges, save, write_film, write_frames
from shotwright.curate.lengths import trim
from shotwright.curate.shots import shots_in
from shotwright.media.decode import read_video
from shotwright.media.footage import Footage
from shotwright.media.index import VideoIndex
from shotwright.media.picture import Display
from shotwright.perception.transitions import Scan, Transition, joined


def footage_of(ticks):
    index = VideoIndex(Display((64, 64)), np.cumsum([0, *ticks]).tolist(), 1 / 24)
    return Footage.open(Path("none.mp4"), index)


@pytest.mark.parametrize(
    ("frames", "limits", "parts"),
    [
        (71, (3, 10), []),
        (72, (3, 10), [(0, 72)]),
        (240, (3, 10), [(0, 240)]),
        (242, (3, 10), [(0, 121), (121, 242)]),
        (300, (5, 5), [(0, 120), (120, 240)]),
    ],
)
def test_trim(frames, limits, parts):
    assert trim(footage_of([1] * frames), *limits) == parts


@given(st.lists(st.integers(1, 4), min_size=1, max_size=400), st.floats(0, 5), st.floats(0.2, 5))
def test_trimmed_parts_keep_the_limits_and_never_overlap(ticks, shortest, extra):
    footage = footage_of(ticks)
    parts = trim(footage, shortest, shortest + extra)
    assert all(shortest - 2e-3 <= footage.cut(*part).seconds <= shortest + extra + 2e-3 for part in parts)
    assert all(a[1] <= b[0] for a, b in pairwise(parts))
    assert bool(parts) == (footage.seconds >= shortest - 1e-3)


@given(st.lists(st.tuples(st.integers(0, 100), st.integers(0, 12))), st.integers(0, 99), st.integers(1, 100))
def test_shots_cover_their_range_and_mark_every_frame_of_a_transition(spans, start, length):
    transitions = joined([Transition(first, min(100, first + frames)) for first, frames in spans])
    end = min(100, start + length)
    shots = shots_in(Scan(footage_of([1] * 100).index, transitions), start, end)
    assert [frame for shot in shots for frame in range(shot.start_frame, shot.end_frame)] == list(range(start, end))
    clear = {
        n for shot in shots for n in range(shot.start_frame + shot.transition_in, shot.end_frame - shot.transition_out)
    }
    blended = {frame for found in transitions for frame in range(found.start_frame, found.end_frame)}
    assert clear == set(range(start, end)) - blended


def test_fades_and_dissolves_are_listed_with_their_shots_but_kept_out_of_clips(tmp_path):
    first, second = pan(1, 84).astype(float), pan(2, 84).astype(float)
    rising = np.linspace(0, 1, 18)[1:-1, None, None, None]
    first[:16] *= rising
    film = np.concatenate([first[:68], first[68:] * (1 - rising) + second[:16] * rising, second[16:]]).astype(np.uint8)
    path = write_frames(tmp_path / "v.mp4", film)
    before, after = build("detect_shots", path, tmp_path / "shots").manifest
    assert (before["start_frame"], before["end_frame"], after["end_frame"]) == (0, after["start_frame"], 152)
    assert before["end_frame"] == pytest.approx(76, abs=2)

    graph = api_graph("LoadVideos", "SplitShots", ("TrimClips", {"min_seconds": 1}), "EncodeClips", "Export")
    outcome = build(save(tmp_path / "graph.json", graph), path, tmp_path / "clips")
    (a, b), (c, d) = ranges(outcome.manifest)
    assert (16 <= a <= 22, 62 <= b <= 68, 84 <= c <= 90, d) == (True, True, True, 152)
    assert min(map(cv2.PSNR, read_video(outcome.folder / outcome.manifest[1]["video"]), film[c:])) > 30


def test_long_shots_can_be_dropped_whole(tmp_path):
    widgets = {"min_seconds": 1, "max_seconds": 2, "long_clips": "drop"}
    graph = save(tmp_path / "graph.json", api_graph("LoadVideos", "SplitShots", ("TrimClips", widgets), "Export"))
    outcome = build(graph, write_film(tmp_path / "v.mp4", [48, 49]), tmp_path / "out")
    assert (ranges(outcome.manifest), ranges(outcome.dropped)) == ([(0, 48)], [(48, 97)])
