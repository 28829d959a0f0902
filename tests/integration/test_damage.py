"""Files that are cut short, damaged, or no video at all."""

import random

import av
import cv2
import pytest

from helpers import cut_shots, ranges, shots, write_numbered, write_source
from shotwright.errors import BadVideo
from shotwright.media.index import index_video

FILM = shots([36, 36, 36, 36])


def spoil(path, first, last=None):
    """Overwrite the packets of these frames, and whatever lies between them."""
    with av.open(path) as container:
        packets = sorted((p.pts, p.pos, p.size) for p in container.demux(video=0) if p.size)[first : last or first + 1]
    start, end = min(pos for _, pos, _ in packets), max(pos + size for _, pos, size in packets)
    content = bytearray(path.read_bytes())
    content[start:end] = random.Random(0).randbytes(end - start)
    path.write_bytes(content)
    return path


def whole_shots(clips):
    """Which shots of the film came out whole. No clip may hold a spoilt frame, or frames of two shots."""
    found = []
    for clip in clips:
        start = max(range(len(FILM)), key=lambda number: cv2.PSNR(clip[0], FILM[number]))
        assert start // 36 == (start + len(clip) - 1) // 36
        assert min(map(cv2.PSNR, clip, FILM[start:])) > 28
        found += [start // 36] * (len(clip) == 36)
    return found


@pytest.mark.parametrize("frame", [36, 41, 50, 71])
def test_one_damaged_frame_costs_its_shot_and_no_other(tmp_path, frame):
    outcome, clips = cut_shots(spoil(write_source(tmp_path / "v.mp4", FILM), frame))
    assert whole_shots(clips) == [0, 2, 3]
    assert outcome.failed
    assert all("damaged from frame" in row["reason"] for row in outcome.failed)


def test_a_lost_first_keyframe_is_reported(tmp_path):
    outcome, clips = cut_shots(spoil(write_source(tmp_path / "v.mp4", FILM), 0))
    assert whole_shots(clips) == [1, 2, 3]
    assert ["at its start" in row["reason"] for row in outcome.failed] == [True]


@pytest.mark.parametrize("name", ["v.mp4", "v.mkv", "v.ts"])
def test_a_hole_in_the_middle_is_reported_and_hides_nothing_later(tmp_path, name):
    path = write_source(
        tmp_path / name, FILM, container_options={"cluster_size_limit": "1000"} if "mkv" in name else {}
    )
    outcome, clips = cut_shots(spoil(path, 44, 54))
    assert whole_shots(clips) == [0, 2, 3]
    assert outcome.failed


@pytest.mark.parametrize(("name", "options"), [("v.mp4", {"movflags": "+faststart"}), ("v.mkv", {}), ("v.flv", {})])
def test_a_file_cut_short_gives_its_whole_shots(tmp_path, name, options):
    path = write_source(tmp_path / name, FILM, container_options=options)
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * 0.63)])
    outcome, clips = cut_shots(path)
    assert whole_shots(clips) == [0, 1]
    assert [("truncated" in row["reason"], row["start_frame"]) for row in outcome.failed] == [(True, 72)]


def test_a_recording_that_starts_between_keyframes_is_not_damaged(tmp_path):
    path = write_numbered(tmp_path / "v.ts", 100)
    path.write_bytes(path.read_bytes()[188 * 12 :])
    index = index_video(path)
    assert (70 < index.frame_count < 100, index.damage) == (True, [])


@pytest.mark.parametrize("name", ["v.mp4", "v.mkv", "v.ts", "v.avi"])
def test_random_damage_never_crashes_and_every_frame_is_accounted_for(tmp_path, name):
    content, chance = write_source(tmp_path / name, FILM).read_bytes(), random.Random(name)
    for trial in range(6):
        start, length = chance.randrange(len(content)), chance.choice([1, 100, 5000])
        path = tmp_path / f"{trial}{name}"
        path.write_bytes(content[:start] + chance.randbytes(length) + content[start + length :])
        outcome, clips = cut_shots(path)
        assert [len(clip) for clip in clips] == [row["frame_count"] for row in outcome.manifest]
        assert all("Error" not in row["reason"] for row in outcome.failed)
        covered = sorted(ranges(row for row in outcome.manifest + outcome.dropped if "start_frame" in row))
        assert [start for start, _ in covered] == [0, *(end for _, end in covered)][:-1]
        assert outcome.manifest or outcome.failed


@pytest.mark.parametrize(("content", "cause"), [(b"", "empty"), (b"my notes\n" * 50, "not a video")])
def test_what_is_no_video_says_so(tmp_path, content, cause):
    (tmp_path / "v.mp4").write_bytes(content)
    with pytest.raises(BadVideo, match=cause):
        index_video(tmp_path / "v.mp4")
