"""Exports for trainers: layouts, splits, presets and the card."""

import json
import tomllib
from fractions import Fraction
from pathlib import Path

import datasets
import numpy as np
import pytest
import webdataset

from helpers import api_graph, build, pan, save, write_film, write_frames, write_numbered
from shotwright.api import prepare
from shotwright.errors import Refused
from shotwright.export.card import render_card
from shotwright.export.rows import Listing
from shotwright.media.decode import read_video
from shotwright.media.encode import write_mask_video
from shotwright.media.footage import Footage
from shotwright.media.stills import write_image
from shotwright.records import Clip

WORDS = ['Remove the café\'s "sign".', "Add a 猫.", "Make it pop art.", "Add the dog in the picture."]
TASKS = ["remove", "add", "style", "reference_add"]


@pytest.fixture
def export(tmp_path):
    """Four pairs, of which one has a reference."""
    listed = []
    for number, (words, task) in enumerate(zip(WORDS, TASKS, strict=True)):
        row = {"id": f"pair{number}", "instruction": words, "task": task}
        for side, name in enumerate(("source_video", "edited_video")):
            row[name] = str(write_frames(tmp_path / f"in/{number}/{name}.mp4", pan((number, side), 10 + 4 * number)))
        listed.append(row)
    write_image(tmp_path / "in/dog.png", pan(9, 1)[0])
    listed[-1]["reference_image"] = "dog.png"
    (tmp_path / "in/pairs.jsonl").write_text("".join(json.dumps(row) + "\n" for row in listed))
    graph = save(tmp_path / "graph.json", api_graph("LoadEdits", "Export"))

    def run(layout, share=0):
        settings = f"Export.layout={layout}", f"Export.validation_share={share}"
        return build(graph, tmp_path / "in/pairs.jsonl", tmp_path / "out", *settings).folder / layout

    return run


def lines(path):
    return [json.loads(line) for line in path.read_text(encoding="ascii").splitlines()]


def assert_is_pair(number, video, control, tmp_path):
    assert Path(video).read_bytes() == (tmp_path / f"in/{number}/edited_video.mp4").read_bytes()
    assert Path(control).read_bytes() == (tmp_path / f"in/{number}/source_video.mp4").read_bytes()


def test_musubi_tuner_gets_absolute_paths_a_control_on_every_row_and_names_that_differ(export, tmp_path):
    (dataset,) = tomllib.loads((export("musubi-tuner") / "train.toml").read_text())["datasets"]
    rows = lines(Path(dataset["video_jsonl_file"]))
    assert [row["caption"] for row in rows] == WORDS and len({Path(row["video_path"]).stem for row in rows}) == 4
    for number, row in enumerate(rows):
        assert_is_pair(number, row["video_path"], row["control_path"], tmp_path)
    assert (dataset["resolution"], dataset["frame_extraction"], dataset["max_frames"]) == ([160, 96], "full", 21)


def test_diffsynth_gets_lists_whose_rows_all_have_the_same_fields(export, tmp_path):
    home = export("diffsynth")
    plain, (referring,) = lines(home / "train.jsonl"), lines(home / "train_with_reference.jsonl")
    assert {tuple(row) for row in plain} == {("video", "vace_video", "prompt")}
    assert (home / referring["vace_reference_image"]).is_file()
    for number, row in enumerate([*plain, referring]):
        assert_is_pair(number, home / row["video"], home / row["vace_video"], tmp_path)


def test_diffusion_pipe_gets_a_bucket_that_every_clip_reaches_at_its_rate(export, tmp_path):
    config = tomllib.loads((export("diffusion-pipe") / "train.toml").read_text())
    (directory,) = config["directory"]
    for number, video in enumerate(sorted(Path(directory["path"]).glob("*.mp4"))):
        assert video.with_suffix(".txt").read_text(encoding="utf-8") == WORDS[number]
        assert_is_pair(number, video, Path(directory["control_path"], video.name), tmp_path)
    assert number == 3 and config["frame_buckets"] == [5, 9, 13, 17, 21]  # 10 frames at 24 fps are 6 at 16


def test_datasets_loads_a_videofolder_with_its_splits(export, tmp_path):
    loaded = datasets.load_dataset(
        "videofolder", data_dir=str(export("videofolder", 0.5)), cache_dir=str(tmp_path / "c")
    )
    assert set(loaded) == {"train", "validation"}
    for column in ("video", "source_video"):
        assert isinstance(loaded["train"].features[column], datasets.Video)
        loaded = loaded.cast_column(column, datasets.Video(decode=False))
    rows = sorted((row for split in loaded.values() for row in split), key=lambda row: row["id"])
    assert [row["text"] for row in rows] == WORDS
    for number, row in enumerate(rows):
        assert_is_pair(number, row["video"]["path"], row["source_video"]["path"], tmp_path)


def test_webdataset_loads_shards_whose_samples_have_the_same_fields(export, tmp_path):
    shards = sorted(export("webdataset").glob("*.tar"))
    assert [shard.name for shard in shards] == ["train-00000.tar", "train-reference-00000.tar"]
    plain, (referring,) = (list(webdataset.WebDataset(str(shard), shardshuffle=False)) for shard in shards)
    fields = {frozenset(name for name in sample if not name.startswith("__")) for sample in plain}
    assert fields == {frozenset({"json", "source.mp4", "edited.mp4"})} and "reference.png" in referring
    for number, sample in enumerate([*plain, referring]):
        assert json.loads(sample["json"])["instruction"] == WORDS[number]
        assert sample["edited.mp4"] == (tmp_path / f"in/{number}/edited_video.mp4").read_bytes()


def test_gokus_layout_loads_again_as_the_same_pairs(export, tmp_path):
    again = build(tmp_path / "graph.json", export("goku-2m") / "train", tmp_path / "again")
    assert [(row["task"], row["instruction"]) for row in sorted(again.manifest, key=lambda row: row["id"])] == list(
        zip(TASKS, WORDS, strict=True)
    )
    assert [row["reference_image"][-4:] for row in again.manifest if row["reference_image"]] == [".jpg"]


def test_a_change_leaves_nothing_in_the_wrong_split_and_loses_nothing_of_the_users(export, tmp_path):
    home = export("diffusion-pipe")
    untouched = (home / "train/control/pair0.mp4").stat().st_mtime_ns
    assert (export("diffusion-pipe") / "train/control/pair0.mp4").stat().st_mtime_ns == untouched
    (home / "train/video/pair1.txt").write_text("my own words")
    (home / "train/video/cache.db").write_text("the trainer's")
    export("diffusion-pipe", 1)
    assert [path.name for path in home.glob("train/*/*")] == ["cache.db"] and len([*home.glob("validation/*/*")]) == 12
    assert [path.read_text() for path in (tmp_path / "out/.store/retired").rglob("*.*")] == ["my own words"]
    export("none")
    assert [path.name for path in home.rglob("*") if path.is_file()] == ["cache.db"]


def test_a_source_is_on_one_side_and_stays_there_as_others_are_added(tmp_path):
    for number in range(12):
        write_film(tmp_path / f"videos/{number:02}.mp4", [6, 6], seed=number)
    few, all = (
        build(
            "detect_shots", tmp_path / "videos", tmp_path / "out", "Export.validation_share=0.4", limit=limit
        ).manifest
        for limit in (6, 12)
    )
    sides = {(row["source"], row["split"]) for row in all}
    assert len(sides) == 12 and {side for _, side in sides} == {"train", "validation"} and few == all[:12]


@pytest.mark.parametrize(
    ("graph", "layout", "message"),
    [("detect_shots", "webdataset", "Put Encode Clips before"), ("cut_shots", "goku-2m", "has no place for")],
)
def test_a_layout_that_the_items_cannot_fill_is_refused_before_any_work(videos, graph, layout, message):
    with pytest.raises(Refused, match=message):
        prepare(graph, inputs=[videos], settings=[f"Export.layout={layout}"])


def test_the_card_names_models_and_licences_and_keeps_text_as_text():
    item = Clip(id="a", source="a.mp4", footage=None)
    models = [{"name": "x/<b>|y", "revision": "abc", "licence": "CC BY-NC 4.0"}]
    details = {"models": models, "versions": {"shotwright": "1"}, "profile": "paper", "seed": 0}
    (card,) = render_card(Path("[set](x)"), [Listing({"source": "a.mp4"}, {}, item)], details, []).values()
    assert card.startswith("# \\[set\\](x)\n") and "| x/\\<b\\>\\|y | abc | CC BY-NC 4.0 |" in card
    assert "Non-commercial terms apply to x/" in card and "| train | clips | 1 |" in card


def test_a_preset_gives_clips_wans_size_rate_and_count_or_a_reason(tmp_path):
    write_frames(tmp_path / "videos/wide.mp4", pan(1, 60, size=(1000, 420)))
    write_frames(tmp_path / "videos/upright.mp4", pan(2, 130, size=(480, 854)))
    write_frames(tmp_path / "videos/short.mp4", pan(3, 30, size=(832, 480)))
    write_frames(tmp_path / "videos/small.mp4", pan(4, 60))
    chain = (
        "LoadVideos",
        ("SplitShots", {"detector": "none"}),
        ("FitClips", {"preset": "wan 14B"}),
        "EncodeClips",
        "Export",
    )
    outcome = build(save(tmp_path / "graph.json", api_graph(*chain)), tmp_path / "videos", tmp_path / "out")
    videos = [Footage.open(outcome.folder / row["video"]) for row in outcome.manifest]
    assert [(video.size, video.frame_count, video.fps) for video in videos] == [
        ((480, 832), 81, 16),
        ((832, 480), 37, 16),
    ]
    assert ["20 frames at 16 fps" in outcome.dropped[0]["reason"], "enlarged" in outcome.dropped[1]["reason"]] == [
        True
    ] * 2


def test_a_preset_keeps_a_pair_aligned_and_its_edit_in_the_picture(tmp_path):
    source = np.repeat(np.repeat(read_video(write_numbered(tmp_path / "n.mp4", 60)), 2, axis=1), 2, axis=2)
    source = np.concatenate([np.full_like(source, 90), source[:, :, :224]], axis=2)  # 480x128, numbered on the right
    masks = np.zeros(source.shape[:3], bool)
    masks[:, 90:120, 400:450] = True
    write_frames(tmp_path / "source.mp4", source)
    write_frames(tmp_path / "edited.mp4", np.where(masks[..., None], np.uint8([255, 0, 0]), source))
    write_mask_video(tmp_path / "mask.mp4", masks, Fraction(24))
    (tmp_path / "pairs.csv").write_text(
        "source_video,edited_video,mask_video,instruction\nsource.mp4,edited.mp4,mask.mp4,Add a box\n"
    )
    graph = api_graph("LoadEdits", ("FitPairs", {"preset": "wan 14B", "max_enlargement": 4}), "Export")
    outcome = build(save(tmp_path / "graph.json", graph), tmp_path / "pairs.csv", tmp_path / "out")
    before, after, mask = (
        read_video(outcome.folder / outcome.manifest[0][f"{n}_video"]) for n in ("source", "edited", "mask")
    )
    assert before.shape == after.shape == mask.shape == (37, 480, 832, 3)
    changed = np.abs(before.astype(int) - after).max(axis=3) > 60
    inside = mask[..., 0] > 127
    assert (changed & inside).sum() / (changed | inside).sum() > 0.9 and inside[0].sum() == pytest.approx(
        1500 * 3.75**2, rel=0.05
    )
    stripes = (np.arange(7) * 32 + 14) * 3.75  # the crop starts two pixels into the first
    shown = [2 * int("".join(str(int(frame[100, int(x), 1] > 120)) for x in stripes), 2) for frame in before]
    assert np.abs(np.array(shown) - np.arange(37) * 1.5).max() <= 1.5
