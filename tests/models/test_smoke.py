"""The one test with real weights in the quick run: detect, track, remove and verify."""

import json

import cv2
import numpy as np
import pytest

from helpers import build
from shotwright.demo import demo_footage
from shotwright.media.decode import read_video


def edit(folder, *entries, text=""):
    (folder / "list.jsonl").write_text("\n".join(map(json.dumps, entries)))
    return build("edit_video", folder / "list.jsonl", folder / "out", f"Instruction.text={text}", profile="small")


def test_a_sentence_finds_removes_and_zooms_with_the_real_models(tmp_path):
    street = {"path": demo_footage()[0], "start_seconds": 1.2, "end_seconds": 2.0}
    sentences = "Remove the man, then zoom in", "remove the elephant"
    outcome = edit(tmp_path, *(street | {"instruction": sentence} for sentence in sentences))
    (row,), (missing,) = outcome.manifest, outcome.dropped
    assert (row["task"], row["instruction"]) == ("multi_task", sentences[0])
    assert [step["action"] for step in row["steps"]] == ["remove", "camera"]
    source, edited = (read_video(outcome.folder / row[name]) for name in ("source_video", "edited_video"))
    truths = np.array(json.loads((outcome.folder / row["camera_path"]).read_bytes())["source_to_edited"])
    assert truths[-1, 0, 0] == pytest.approx(1.35)
    changed = (
        cv2.absdiff(cv2.warpPerspective(source[10], truths[10], source.shape[2:0:-1]), edited[10]).max(axis=2) > 40
    )
    assert 0.02 < changed.mean() < 0.25  # the man, and nothing else
    assert missing["reason"].startswith("no elephant was found; the detector saw") and "person" in missing["reason"]
