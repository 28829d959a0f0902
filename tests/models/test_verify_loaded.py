"""Verification of pairs that were made elsewhere."""

import json
import subprocess
import sys
from dataclasses import replace
from fractions import Fraction
from typing import get_args

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import ROOT, build, pan, scenery, write_frames
from shotwright.curate.pairs import find_pairs
from shotwright.edits.verify.claims import NOTHING, PHOTOGRAPH, claim_of_order, orders_in, task_of
from shotwright.edits.verify.videos import open_videos
from shotwright.media.encode import write_mask_video, write_video
from shotwright.records import Edit, Task
from verifying import MODELS, NO_MODELS, verify

COUNT = 25
SOURCE = pan(1, COUNT)
BOX = np.s_[:, 30:66, 40:70]
EDITED = SOURCE.copy()
EDITED[BOX] = (220, 20, 20)
NUMBERS = np.arange(COUNT)
# An order that no picture can bear out, so that only the checks without weights run.
UNSEEN = "Move the box forward."


def pair(folder, edited, task="alter", source=SOURCE, **files):
    videos = write_frames(folder / "source.mp4", source), write_frames(folder / "edited.mp4", edited)
    fields = {"source_video": videos[0], "edited_video": videos[1], "mask_video": None} | files
    return Edit(id="p", source="source.mp4", clip=None, task=task, instruction=UNSEEN, **fields)


def lit(frames, gains):
    return (frames * gains[:, None, None, None]).clip(0, 255).astype(np.uint8)


@pytest.mark.parametrize(
    ("edited", "reason"),
    [
        (EDITED, None),
        (lit(EDITED, np.linspace(1, 0.9, COUNT)), None),
        (SOURCE, "nothing changed"),
        (pan(2, COUNT), "the videos are unrelated"),
        (255 - EDITED, "the rest of the picture changed"),
        (EDITED[NUMBERS.clip(max=14)], "the edit is frozen"),
        (lit(EDITED, 1 + 0.04 * (-1.0) ** NUMBERS), "the edit flickers"),
        (lit(EDITED, np.where(NUMBERS == 9, 0.6, 1)), "the edit flickers"),
        (np.where(NUMBERS[:, None, None, None] % 2, SOURCE, EDITED), "the edit flickers"),
        (EDITED[:2], "Can't measure"),
    ],
    ids=["good", "fading", "same", "other", "negative", "stalls", "pulses", "blinks", "alternates", "short"],
)
def test_each_fault_is_named(tmp_path, edited, reason):
    verdict = verify(pair(tmp_path, edited, source=SOURCE[: len(edited)]), tmp_path, NO_MODELS)
    assert verdict.reason.startswith(reason) if reason else isinstance(verdict, Edit)


def test_a_still_source_may_have_a_still_edit(tmp_path):
    edit = pair(tmp_path, EDITED[[0] * COUNT], source=SOURCE[[0] * COUNT])
    assert verify(edit, tmp_path, NO_MODELS).scores["motion_kept"] > 0.5


@pytest.mark.parametrize(("box", "is_kept"), [(BOX, True), (np.s_[:, 30:66, 110:140], False)])
def test_with_a_mask_only_that_may_change(tmp_path, box, is_kept):
    masks = np.zeros(SOURCE.shape[:3], bool)
    masks[box] = True
    write_mask_video(tmp_path / "mask.mp4", masks, Fraction(24))
    verdict = verify(pair(tmp_path, EDITED, mask_video=tmp_path / "mask.mp4"), tmp_path, NO_MODELS)
    assert isinstance(verdict, Edit) if is_kept else "changed_outside" in verdict.reason


@pytest.mark.parametrize(
    ("frames", "rate", "size", "shown"),
    [
        (EDITED[::2], 12, (320, 192), (COUNT, (160, 96))),
        (EDITED[:13], 24, (160, 96), (13, (160, 96))),
        (EDITED, 8, (96, 96), (COUNT, (160, 96))),
        (EDITED[:13, :, 32:128], 8, (64, 64), (13, (96, 96))),
    ],
    ids=["half the rate", "cut short", "slowed and squeezed", "first frames, cropped"],
)
def test_videos_may_differ_in_size_rate_and_length(tmp_path, frames, rate, size, shown):
    edit = replace(pair(tmp_path, EDITED), edited_video=tmp_path / "other.mp4")
    write_video(edit.edited_video, [cv2.resize(frame, size) for frame in frames], Fraction(rate))
    source = open_videos(edit, lambda function, *arguments: function(*arguments)).source
    assert (source.frame_count, source.size) == shown
    assert verify(edit, tmp_path, NO_MODELS).scores["changed_area"] < 0.2


def test_a_chain_with_a_camera_move_must_go_its_way(tmp_path):
    scene = scenery(1, 160 + 2 * COUNT, 96)
    edit = pair(tmp_path, [scene[:, 2 * n : 2 * n + 160] for n in NUMBERS], "multi_task", [scene[:, :160]] * COUNT)
    right, left = (replace(edit, instruction=f"Move the box left, then pan {way}.") for way in ("right", "left"))
    assert verify(right, tmp_path, NO_MODELS).scores["camera_travel"] == pytest.approx(0.3, abs=0.02)
    assert verify(left, tmp_path, NO_MODELS).reason.startswith("the camera does not move as asked")


@pytest.mark.parametrize(
    ("task", "instruction", "claims"),
    [
        ("remove", "Remove the red cap from the man, while keeping the rest.", [("the red cap", NOTHING)]),
        ("add", "Please add a lamp on the table.", [(NOTHING, "a lamp")]),
        ("swap", "Replace the cup next to the plate with a glass.", [("the cup next to the plate", "a glass")]),
        ("alter", "Change the man with a hat to a robot.", [("the man with a hat", "a robot")]),
        ("alter", "Change the car from red to blue.", [("the car red", "the car blue")]),
        (
            "multi_task",
            "Remove the dog, then zoom in, and turn the video into ink style.",
            [("the dog", NOTHING), (PHOTOGRAPH, "ink style")],
        ),
    ],
)
def test_an_instruction_says_what_was_and_what_is(task, instruction, claims):
    found = (claim_of_order(*order) for order in orders_in(task, instruction))
    assert [(claim.before, claim.after) for claim in found if claim] == claims


WORDS = st.sampled_from(
    ["remove", "add", "replace", "make", "camera", "dog", "with", "to", "from", "then", ",", ".", "keep", "pan left"]
)


@given(st.sampled_from(get_args(Task)), st.lists(WORDS).map(" ".join) | st.text())
def test_any_instruction_can_be_read(task, instruction):
    assert task_of(instruction) in (None, *get_args(Task))
    claims = filter(None, (claim_of_order(*order) for order in orders_in(task, instruction)))
    assert all(claim.before or claim.after for claim in claims)


@pytest.mark.parametrize("case", ["camera_4", "remove_2", "reference_add_3"])
def test_a_real_pair_is_kept_and_its_reverse_dropped(footage_folder, tmp_path, case):
    edit = next(edit for edit in find_pairs([footage_folder / "edits"]) if edit.id == case)
    assert isinstance(verify(edit, tmp_path, MODELS), Edit)
    reverse = replace(edit, source_video=edit.edited_video, edited_video=edit.source_video)
    assert "asked" in verify(reverse, tmp_path, MODELS).reason


@pytest.mark.slow
def test_the_benchmark_meets_its_targets(footage_folder):
    command = [sys.executable, ROOT / "benchmarks/verification.py"]
    figures = json.loads(subprocess.run(command, capture_output=True, check=True).stdout.splitlines()[-1])
    assert figures["real_kept"] >= 13
    assert figures["spoilt_dropped"] >= 0.85


def test_the_graph_accounts_for_every_row_and_exports_the_good(tmp_path):
    folder = tmp_path / "pairs"
    pair(folder, EDITED)
    (folder / "broken.mp4").write_bytes(b"no video")
    listed = {"good": "edited.mp4", "same": "source.mp4", "broken": "broken.mp4", "gone": "gone.mp4", "bad": ""}
    lines = [f"{name},alter,source.mp4,{video},{UNSEEN}" for name, video in listed.items()]
    (folder / "l.csv").write_text("\n".join(["id,task,source_video,edited_video,instruction", *lines]))

    outcome = build("verify_edits", folder / "l.csv", tmp_path / "out", profile="small")
    (row,) = outcome.manifest
    assert (row["id"], row["task"], row["frame_count"], row["mask_video"]) == ("good", "alter", COUNT, None)
    assert (outcome.folder / row["edited_video"]).read_bytes() == (folder / "edited.mp4").read_bytes()
    assert {(row["id"][:6], row["node"], row["status"]) for row in outcome.dropped} == {
        ("same", "Verify Edits", "filtered"),
        ("broken", "Verify Edits", "failed"),
        ("gone", "Load Edits", "failed"),
        ("line-6", "Load Edits", "failed"),
    }
    assert "nothing changed" in (outcome.folder / "report.html").read_text(encoding="utf-8")
    again = build("verify_edits", outcome.folder, tmp_path / "again", profile="small")
    assert [row["scores"] for row in again.manifest] == [row["scores"]]
