"""`curate_clips` with its real models and default thresholds, on sample footage with a fault in each copy."""

import json
import shutil

import cv2
import numpy as np
import pytest

from helpers import (
    ROOT,
    api_graph,
    assert_did_no_work,
    build,
    by_title,
    ranges,
    save,
    shots,
    write_frames,
)
from shotwright.demo import demo_footage
from shotwright.media.decode import read_video

SETTINGS = "Trim Clips.min_seconds=1", "Filter Size.min_short_side=200"
# Each faulty copy, the node that must drop it, and how the reason starts.
FAULTS = {
    "short": ("Trim Clips", "lasts"),
    "small": ("Filter Size", "too small"),
    "dark": ("Filter Exposure", "too dark"),
    "blown": ("Filter Exposure", "overexposed"),
    "foggy": ("Filter Exposure", "washed out"),
    "blurred": ("Filter Sharpness", "blurred"),
    "still": ("Filter Motion", "still"),
    "shaky": ("Filter Motion", "shaky"),
    "subtitled": ("Filter Text", "burnt-in text"),
    "miscaptioned": ("Filter Alignment", "the caption does not fit"),
    "smaller copy": ("Drop Duplicates", "duplicate"),
}


def resized(frames, size):
    return np.stack([cv2.resize(frame, size, interpolation=cv2.INTER_AREA) for frame in frames])


def lettered(frames, text, place, scale):
    frames = frames.copy()
    for frame in frames:
        for colour, thickness in (((0, 0, 0), 5), ((255, 255, 255), 2)):
            cv2.putText(frame, text, place, cv2.FONT_HERSHEY_SIMPLEX, scale, colour, thickness, cv2.LINE_AA)
    return frames


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cascade")
    bikes, bunny, _ = demo_footage()
    street, rabbit = read_video(bikes, 187, 217), resized(read_video(bunny, 30, 60), (640, 360))
    videos = {
        "rabbit": rabbit,
        "letterboxed": np.pad(street, ((0, 0), (44, 44), (0, 0), (0, 0))),
        "short": rabbit[:12],
        "small": resized(rabbit, (256, 144)),
        "dark": rabbit // 10,
        "blown": (rabbit * 8.0).clip(0, 255).astype(np.uint8),
        "foggy": rabbit // 12 + 150,
        "blurred": np.stack([cv2.GaussianBlur(frame, (0, 0), 5) for frame in rabbit]),
        "still": rabbit[[0] * 30],
        "shaky": np.stack([np.roll(frame, 6 * (n // 2 % 2), axis=1) for n, frame in enumerate(rabbit)]),
        "subtitled": lettered(rabbit, "What a fine morning it is today", (125, 325), 0.8),
        "miscaptioned": rabbit,
        "smaller copy": resized(rabbit[2:, 10:-10, 18:-18], (480, 270)),
    }
    captions = {"rabbit": "a fat cartoon rabbit on a grassy hill", "miscaptioned": "a chef chops onions in a kitchen"}
    captions["smaller copy"] = captions["rabbit"]
    for name, frames in videos.items():
        write_frames(folder / f"{name}.mp4", frames)
    (folder / "broken.mp4").write_text("no video")
    rows = ({"path": f"{name}.mp4", "caption": captions.get(name)} for name in [*videos, "broken"])
    (folder / "list.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return build("curate_clips", folder / "list.jsonl", folder / "out", *SETTINGS)


def again(first, tmp_path, *settings, graph="curate_clips"):
    folder = shutil.copytree(first.folder, tmp_path / "out")
    return build(graph, first.folder.parent / "list.jsonl", folder, *SETTINGS, *settings)


@pytest.mark.parametrize("name", FAULTS)
def test_each_fault_is_dropped_by_its_own_node(first, name):
    (row,) = [row for row in first.dropped if row["source"] == f"{name}.mp4"]
    assert (row["node"], row["reason"][: len(FAULTS[name][1])]) == FAULTS[name]


def test_good_clips_are_kept_without_their_bars(first):
    letterboxed, rabbit = first.manifest
    assert (letterboxed["crop"], rabbit["crop"]) == ([0, 44, 640, 316], None)
    clip = read_video(first.folder / letterboxed["video"])
    assert cv2.PSNR(clip, read_video(demo_footage()[0], 187, 217)) > 33
    assert {"visual_consistency", "semantic_consistency", "aesthetics", "alignment"} < rabbit["scores"].keys()


def test_the_counts_add_up_with_a_failure_among_them(first):
    nodes = first.run["nodes"]
    assert all(node["in"] == node["out"] + node["dropped"] for node in nodes)
    assert nodes[0]["out"] == len(first.manifest) + len(first.dropped) == 14
    assert [row["source"] for row in first.failed] == ["broken.mp4"]


def test_the_filters_share_one_decode_of_each_clip(first):
    decoding = [node["title"] for node in first.run["nodes"] if node["frames_decoded"]]
    assert decoding == ["Split Shots", "Crop Bars", "Crop Watermarks", "Encode Clips"]
    assert [model["loads"] for model in first.run["models"]] == [1, 1]


@pytest.mark.parametrize(
    ("setting", "node"),
    [
        ("Filter Motion.min_motion=99", "Filter Motion"),
        ("Filter Motion.min_subject_motion=99", "Filter Motion"),
        ("Filter Exposure.min_contrast=1", "Filter Exposure"),
        ("Filter Consistency.min_visual_consistency=1", "Filter Consistency"),
        ("Filter Consistency.min_semantic_consistency=1", "Filter Consistency"),
        ("Filter Aesthetics.min_aesthetics=1", "Filter Aesthetics"),
        ("Filter Alignment.min_alignment=1", "Filter Alignment"),
        ("Drop Duplicates.max_similarity=0", "Drop Duplicates"),
        ("Trim Clips.min_seconds=2", "Trim Clips"),
    ],
)
def test_tightening_a_threshold_decodes_nothing_and_loads_no_model(first, tmp_path, setting, node):
    tighter = again(first, tmp_path, setting)
    assert by_title(tighter.run)[node]["dropped"] > by_title(first.run)[node]["dropped"]
    assert_did_no_work(tighter.run)


def test_loosening_one_works_only_on_the_clip_that_it_admits(first, tmp_path):
    nodes = by_title(again(first, tmp_path, "Filter Motion.min_motion=0").run)
    fresh = {title: node["in"] - node["cached"] for title, node in nodes.items()}
    assert [fresh[f"Filter {name}"] for name in ("Motion", "Text", "Consistency", "Aesthetics")] == [0, 1, 1, 1]
    assert sum(node["frames_decoded"] for node in nodes.values()) <= 2 * 30


def test_a_graph_of_the_first_release_still_runs_in_its_folder(first, tmp_path):
    outcome = again(first, tmp_path, graph=ROOT / "tests/fixtures/curate_clips-0.1.0.json")
    assert "letterboxed.mp4" in [row["source"] for row in outcome.manifest]
    assert len(outcome.failed) == 1


def test_a_missed_cut_is_caught_by_consistency(first, tmp_path):
    street, rabbit = (read_video(first.folder / row["video"]) for row in first.manifest)
    path = write_frames(tmp_path / "v.mp4", np.concatenate([street, rabbit[:20, :272]]))
    outcome = build("curate_clips", path, tmp_path / "out", *SETTINGS, "Split Shots.detector=none")
    assert [row["node"] for row in outcome.dropped] == ["Filter Consistency"]


def test_a_watermark_is_cropped_off_or_its_clips_are_dropped(tmp_path):
    film = lettered(resized(shots([8] * 10), (640, 360)), "TV7", (540, 40), 1.0)
    path = write_frames(tmp_path / "v.mp4", film)
    settings = "Trim Clips.min_seconds=0", "Filter Size.min_short_side=999"
    cropped = build("curate_clips", path, tmp_path / "out", *settings).dropped
    assert len(cropped) == 10
    assert all(row["crop"][0::2] == [0, 640] and 42 <= row["crop"][1] <= 52 for row in cropped)
    strict = build("curate_clips", path, tmp_path / "out", *settings, "Crop Watermarks.max_loss=0").dropped
    assert {row["node"] for row in strict} == {"Crop Watermarks"}


@pytest.fixture
def graph(tmp_path):
    group = "GroupSequences", {"min_seconds": 0, "max_shots": 4, "stride": 1}
    chain = "LoadVideos", "SplitShots", ("FilterLength", {"min_seconds": 0.2}), group
    return save(tmp_path / "graph.json", api_graph(*chain, "RetimeSequences", "EncodeSequences", "Export"))


def test_filters_judge_a_shot_without_its_fades(tmp_path):
    light = np.r_[np.ones(16), np.linspace(1, 0, 12), np.zeros(60), np.linspace(0, 1, 12), np.ones(16)]
    source = write_frames(tmp_path / "v.mp4", (shots([58, 58]) * light[:, None, None, None]).astype(np.uint8))
    filters = "FilterExposure", "FilterSharpness", "FilterMotion", "FilterConsistency"
    graph = save(tmp_path / "graph.json", api_graph("LoadVideos", "SplitShots", *filters, "GroupSequences", "Export"))
    assert ranges(build(graph, source, tmp_path / "out").manifest) == [(0, 116)]
