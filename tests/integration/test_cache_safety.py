"""The cache deletes only its own files, keys by whole contents, and treats any damage as a miss."""

import os
import shutil

import av
import numpy as np
import pytest

from helpers import assert_did_no_work, build, by_title, pan, rows, write_film
from release_inputs import write_raw_video
from shotwright.api import run
from shotwright.cache import digests
from shotwright.errors import Refused
from shotwright.export.space import Space
from shotwright.media.decode import read_video
from shotwright.models.backends import LazyModel
from shotwright.models.profiles import DINO

USER_FILES = "media/photos/2019/a.jpg", "media/ab/notes.txt", "partial/thesis.txt", "retired/x/old.txt", "shares/x/y"


def write_user_files(directory):
    for path in (paths := [directory / name for name in USER_FILES]):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("mine")
    return paths


@pytest.mark.parametrize("user_files_first", [True, False])
def test_reclaim_deletes_only_cache_entries(videos, tmp_path, user_files_first):
    disk, output = tmp_path / "disk", tmp_path / "out"
    if user_files_first:
        write_user_files(disk)
    for crf in 40, 30:
        build("cut_shots", videos, output, f"Encode Clips.crf={crf}", cache=disk)
    paths = write_user_files(disk)
    assert Space.of(disk).store == Space.of(output).store == (disk / ".shotwright-store" if user_files_first else disk)
    assert Space.of(output).reclaim(["unused", "retired"]) > 0
    assert all(path.read_text() == "mine" for path in paths)
    assert_did_no_work(build("cut_shots", videos, output, "Encode Clips.crf=30", cache=disk).run)


def test_directory_of_hash_named_user_files_is_not_adopted(videos, tmp_path):
    thumbnail = write_film(tmp_path / "disk/media/ab" / ("ab" * 16) / "thumbnail.mp4", [2])
    build("cut_shots", videos, tmp_path / "out", cache=tmp_path / "disk")
    assert Space.of(tmp_path / "out").reclaim(["unused"]) == 0 and thumbnail.exists()


def test_reclaim_refuses_unmarked_directory_with_foreign_files(tmp_path):
    write_user_files(tmp_path)
    (tmp_path / "results-1").mkdir()
    with pytest.raises(Refused, match="neither a cache directory that Shotwright owns"):
        Space.of(tmp_path)


@pytest.mark.parametrize("cache_exists", [True, False])
@pytest.mark.parametrize("input_name", ["footage", "", "**/*.mp4"])
def test_cache_above_input_hides_no_footage_and_adds_none(videos, tmp_path, input_name, cache_exists):
    scratch = tmp_path / "scratch"
    if cache_exists:
        build("cut_shots", videos, tmp_path / "other", cache=scratch)
    for seed, name in enumerate(["top.mp4", "day1/a.mp4", "media/b.mp4"]):
        write_film(scratch / "footage" / name, [8], seed)
    for _ in range(2):
        assert len(build("cut_shots", scratch / input_name, tmp_path / "out", cache=scratch).manifest) == 3


def overwrite_between_samples(path):
    """Change 1,000 bytes that a sampled digest does not see, and restore the modification time."""
    before, sampled = path.stat(), digests.compute_sampled_digest(path)
    with path.open("r+b") as file:
        file.seek(digests.SAMPLE_BYTES + 2000)
        file.write(b"\xeb" * 1000)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert digests.compute_sampled_digest(path) == sampled


def test_small_change_in_large_file_reaches_export(tmp_path):
    source = write_raw_video(tmp_path / "in/a.y4m", 0, 36, 256, 128)

    def export_first_frame():
        (row,) = build("cut_shots", source, tmp_path / "out", "Split Shots.detector=none").manifest
        return read_video(tmp_path / "out" / row["video"])[0]

    assert export_first_frame()[73].min() < 100
    overwrite_between_samples(source)
    assert export_first_frame()[73].min() > 200


def test_small_change_in_local_weights_changes_revision(tmp_path):
    (tmp_path / "config.json").write_text("{}")
    (tmp_path / "model.safetensors").write_bytes(bytes(2**21))
    before = LazyModel(DINO.named(".", tmp_path)).revision
    overwrite_between_samples(tmp_path / "model.safetensors")
    assert LazyModel(DINO.named(".", tmp_path)).revision != before


def test_each_file_is_hashed_once_across_processes_and_runs(videos, tmp_path):
    first = build("cut_shots", videos, tmp_path / "out", workers=2)
    assert by_title(first.run)["Split Shots"]["bytes_hashed"] == sum(path.stat().st_size for path in videos.iterdir())
    second = build("cut_shots", videos, tmp_path / "out", workers=1)
    assert sum(node["bytes_hashed"] for node in second.run["nodes"]) == 0


def write_hls(directory, frames, **options):
    directory.mkdir(parents=True)
    with av.open(directory / "index.m3u8", "w", options={"hls_time": "1", "hls_list_size": "0"} | options) as container:
        stream = container.add_stream("libx264", 24, width=frames.shape[2], height=frames.shape[1], options={"g": "24"})
        for frame in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, format="rgb24")))
        container.mux(stream.encode())
    return directory / "index.m3u8"


@pytest.mark.parametrize("options", [{}, {"hls_segment_type": "fmp4"}])
def test_playlists_with_equal_text_give_their_own_videos(tmp_path, options):
    playlists = [
        write_hls(tmp_path / str(level), np.full((48, 64, 96, 3), level, np.uint8), **options) for level in (50, 200)
    ]
    assert playlists[0].read_text() == playlists[1].read_text()
    outcome = run("cut_shots", playlists, tmp_path / "out")
    levels = {row["source"]: read_video(outcome.folder / row["video"]).mean() for row in outcome.manifest}
    assert levels == pytest.approx({"50/index.m3u8": 50, "200/index.m3u8": 200}, abs=3)


@pytest.mark.parametrize("has_master", [False, True])
def test_unfinished_playlist_fails_without_waiting(tmp_path, has_master):
    playlist = write_hls(tmp_path / "in", pan(0, 48), hls_flags="omit_endlist")
    if has_master:
        playlist = playlist.with_name("master.m3u8")
        playlist.write_text("#EXTM3U\r\n#EXT-X-STREAM-INF:BANDWIDTH=1\r\nindex.m3u8\r\n")
    (row,) = build("detect_shots", playlist, tmp_path / "out").failed
    assert '"index.m3u8" is live or unfinished' in row["reason"]
    with (tmp_path / "in/index.m3u8").open("a") as file:
        file.write("#EXT-X-ENDLIST\n")
    assert [row["frame_count"] for row in build("detect_shots", playlist, tmp_path / "out").manifest] == [48]


def test_concat_script_is_not_keyed_by_its_text(videos, tmp_path):
    (videos / "joined.mp4").write_text("ffconcat version 1.0\nfile a.mp4\n")
    (row,) = build("detect_shots", videos / "joined.mp4", tmp_path / "out").failed
    assert "ffconcat script" in row["reason"]


DAMAGE = {
    "deleted": lambda path: path.unlink(),
    "truncated": lambda path: path.write_bytes(path.read_bytes()[: path.stat().st_size // 2]),
    "zeroed": lambda path: path.write_bytes(bytes(path.stat().st_size)),
}


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("pattern", ["*.mp4", "*.json", "*.jsonl", "*"])
@pytest.mark.parametrize("shard", [None, "0/1"])
def test_damaged_cache_file_is_a_miss(videos, tmp_path, pattern, damage, shard):
    reference, output = build("cut_shots", videos, tmp_path / "reference"), tmp_path / "out"
    build("cut_shots", videos, output, cache=tmp_path / "cache", shard=shard)
    paths = [path for path in (tmp_path / "cache").rglob(pattern) if path.is_file()]
    assert paths
    for path in paths:
        DAMAGE[damage](path)
    build("cut_shots", videos, output, cache=tmp_path / "cache")
    assert rows(output) == reference.manifest
    for row in reference.manifest:
        assert (output / row["video"]).read_bytes() == (reference.folder / row["video"]).read_bytes()
    assert by_title(build("cut_shots", videos, output, cache=tmp_path / "cache").run)["Encode Clips"]["cached"] == 4
    assert Space.of(output).store == tmp_path / "cache"


def test_copied_cache_still_hits(videos, tmp_path):
    build("cut_shots", videos, tmp_path / "out")
    copy = shutil.copytree(tmp_path / "out", tmp_path / "copy", copy_function=shutil.copy)
    assert_did_no_work(build("cut_shots", videos, copy).run)
