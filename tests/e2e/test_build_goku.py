"""The main job, with the real small models on the demo footage."""

import subprocess
import sys
import sysconfig
from pathlib import Path

import cv2
import numpy as np
import pytest

from helpers import ROOT, assert_did_no_work, assert_same_manifest, build, by_title, rows, run_record
from shotwright.api import prepare
from shotwright.media.decode import read_video
from shotwright.media.encode import read_mask_video
from shotwright.media.masks import mask_iou


def removals(folder):
    return [row for row in rows(folder) if row["task"] == "remove"]


def assert_pair_is_sound(folder, row):
    source, edited = (read_video(folder / row[name]) for name in ("source_video", "edited_video"))
    masks = read_mask_video(folder / row["mask_video"])
    assert source.shape == edited.shape == (*masks.shape, 3)
    assert len(source) == row["end_frame"] - row["start_frame"]
    assert 0 < masks.mean() < 0.3
    assert cv2.PSNR(source[~masks], edited[~masks]) >= 35
    assert cv2.PSNR(source[masks], edited[masks]) < 25
    return masks


def test_the_demo_makes_sound_remove_and_add_pairs(demo_build):
    adds = {row["id"].removesuffix("_add"): row for row in rows(demo_build) if row["task"] == "add"}
    assert len(adds) == len(removals(demo_build)) == 1
    for row in removals(demo_build):
        assert_pair_is_sound(demo_build, row)
        add = adds[row["id"].removesuffix("_remove")]
        for ours, theirs in (("source_video", "edited_video"), ("edited_video", "source_video")):
            assert (demo_build / add[ours]).read_bytes() == (demo_build / row[theirs]).read_bytes()


def test_instruction_names_the_subject(demo_build):
    (suit,) = [row for row in removals(demo_build) if row["start_frame"] == 30]
    assert "the man in the black suit" in suit["instruction"]


def test_every_item_is_accounted_for_and_each_model_loaded_once(demo_build):
    run = run_record(demo_build)
    assert sum(node["dropped"] for node in run["nodes"]) == len(rows(demo_build, "dropped"))
    for title, node in by_title(run).items():
        assert node["in"] == node["out"] + node["dropped"] or title in ("Split Shots", "Plan Edits")
    for task in run["tasks"]:
        mine = [
            row for name in ("manifest", "dropped") for row in rows(demo_build, name) if row.get("task") == task["task"]
        ]
        assert len(mine) == task["planned"] == task["kept"] + task["skipped"] + sum(task["dropped"].values())
    assert [model["loads"] for model in run["models"]] == [1] * 6
    assert sum(bool(model["revision"]) for model in run["models"]) == 5


@pytest.mark.slow
def test_whole_demo_keeps_sound_pairs_and_drops_wrong_label_and_lost_track(tmp_path):
    subprocess.run([sys.executable, ROOT / "runner/execute.py", "build_goku", "--demo"], cwd=tmp_path, check=True)
    output = tmp_path / "output/build_goku"
    assert len(removals(output)) >= 2
    assert [model["loads"] for model in run_record(output)["models"]] == [1] * 7
    assert {row["task"] for row in rows(output)} >= {"remove", "add", "style", "camera"}
    for row in removals(output):
        assert_pair_is_sound(output, row)
    (bunny,) = [r for r in rows(output, "dropped") if (r["source"], r.get("task")) == ("bigbuckbunny.mp4", "remove")]
    assert (bunny["node"], "rabbit" in bunny["reason"]) == ("Find Objects", True)
    reasons = {row["id"].partition("_")[2]: row["reason"] for row in rows(output, "dropped")}
    assert "breaks off" in reasons["000137-000187_alter"]  # the tracker loses this car behind a post


def test_what_needs_a_generator_is_skipped_with_the_reason(demo_build):
    swaps = [row for row in rows(demo_build, "dropped") if row.get("task") in ("swap", "reference_swap")]
    assert swaps and all(row["status"] == "skipped" and "large profile" in row["reason"] for row in swaps)


def test_the_report_shows_each_task_s_yield(demo_build, browser):
    page = browser.new_page()
    page.goto((demo_build / "report.html").as_uri())
    cells = [row.split("\t") for row in page.locator("#tasks tr").all_inner_texts()[2:]]
    page.close()
    tasks = run_record(demo_build)["tasks"]
    assert [(row[0], int(row[1]), int(row[6])) for row in cells] == [
        (t["task"], t["planned"], t["kept"]) for t in tasks
    ]


def test_the_graph_of_the_first_release_still_makes_its_remove_and_add_pairs(demo_build, demo_list, tmp_path):
    graph = ROOT / "tests/fixtures/build_goku-0.1.0.json"
    (outcome,) = prepare(graph, inputs=demo_list, demo=True, output=tmp_path, cache=demo_build / ".store").run()
    assert not outcome.failed and {row["task"] for row in outcome.manifest} == {"remove", "add"}
    assert any(row["id"].endswith("_000030-000076_1_remove") for row in outcome.manifest)
    for row in removals(tmp_path):
        assert_pair_is_sound(tmp_path, row)


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_installed_away_from_the_checkout_it_runs_the_demo(demo_build, demo_list, tmp_path, origin):
    def run(*command):
        subprocess.run(command, cwd=tmp_path, check=True)

    if origin == "wheel":
        run(sys.executable, "-m", "build", "--outdir", tmp_path, ROOT)
    package = next(tmp_path.glob("*.whl")) if origin == "wheel" else f"git+{ROOT.as_uri()}"
    run(sys.executable, "-m", "venv", "env")
    scripts, libraries = (
        Path(sysconfig.get_path(name, "venv", {"base": tmp_path / "env"})) for name in ("scripts", "purelib")
    )
    run(scripts / "python", "-m", "pip", "install", "-q", "--no-deps", package)
    # The dependencies are borrowed from this environment, to spare gigabytes.
    (libraries / "borrowed.pth").write_text(sysconfig.get_path("purelib"))

    run(scripts / "shotwright", "run", "build_goku", "--demo", "--input", demo_list, "--cache", demo_build / ".store")
    out = tmp_path / "output/build_goku"
    assert_same_manifest(rows(out), rows(demo_build))
    assert_did_no_work(run_record(out))


@pytest.mark.slow
def test_real_footage_gives_pairs_whose_masks_hug_the_object(footage_folder, tmp_path):
    outcome = build("build_goku", footage_folder / "objects", tmp_path, "Trim Clips.min_seconds=2")
    assert not outcome.failed
    assert len({row["task"] for row in outcome.manifest}) >= 7
    assert len({row["source"] for row in removals(tmp_path)}) >= 3
    for row in removals(tmp_path):
        masks = assert_pair_is_sound(tmp_path, row)
        pictures = sorted((footage_folder / "objects" / row["source"].replace(".mp4", "_masks")).iterdir())
        truth = np.stack([cv2.imread(str(path), cv2.IMREAD_GRAYSCALE) > 0 for path in pictures])
        assert masks[truth].mean() > 0.9
        assert mask_iou(masks, truth) > 0.45
