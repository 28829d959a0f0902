"""One video and one sentence, on the small profile."""

import json

import av
import cv2
import numpy as np
import pytest
from typer.testing import CliRunner

from helpers import build, by_title, pan, rolling_ball, rows, write_frames, write_source
from scripted_server import scripted_server
from shotwright.api import prepare
from shotwright.cli import app
from shotwright.demo import demo_footage
from shotwright.edits.pairs import EDITED_FILE, MASK_FILE, Scene, write_edit
from shotwright.edits.requests import reword
from shotwright.edits.sentences import NotUnderstood
from shotwright.errors import Refused
from shotwright.media.decode import read_video
from shotwright.media.encode import read_mask_video
from shotwright.media.footage import Footage
from shotwright.models.backends import Backend, LazyModel
from shotwright.models.endpoint_settings import Endpoint
from shotwright.perception.colours import colour_share
from shotwright.terminal import why_empty

FRAMES, MASKS = rolling_ball(24, (320, 192))


def edit(folder, *entries, text=""):
    (folder / "list.jsonl").write_text("\n".join(map(json.dumps, entries)))
    return build("edit_video", folder / "list.jsonl", folder / "out", f"Instruction.text={text}", profile="small")


def test_a_mask_video_stands_in_for_detector_and_tracker(tmp_path):
    write_frames(tmp_path / "ball.mp4", FRAMES)
    write_frames(tmp_path / "mask.mp4", np.repeat(MASKS[..., None] * np.uint8(255), 3, axis=3))
    write_frames(tmp_path / "short.mp4", FRAMES[:9])
    ball = {"path": "ball.mp4", "mask_video": "mask.mp4"}
    outcome = edit(
        tmp_path,
        ball | {"instruction": "make the ball blue"},
        ball | {"instruction": "move the ball to the left"},
        ball | {"instruction": "replace the ball with a fox"},
        ball | {"instruction": "remove the ball", "mask_video": "short.mp4"},
    )
    made = {row["task"]: read_video(outcome.folder / row["edited_video"]) for row in outcome.manifest}
    assert colour_share(made["alter"][MASKS], "blue") > 0.9
    assert cv2.PSNR(made["alter"][~MASKS], FRAMES[~MASKS]) > 30
    red = (abs(made["subject_movement"].astype(int) - (200, 30, 30)) < 30).all(axis=3)
    assert np.nonzero(MASKS)[2].mean() - np.nonzero(red)[2].mean() == pytest.approx(0.2 * 320, abs=4)
    reasons = {row["status"]: row["reason"] for row in outcome.dropped}
    assert "as the large profile has" in reasons["skipped"]
    assert reasons["failed"] == "the mask video has 9 frames, but the video has 24"
    assert by_title(outcome.run)["Find Objects"]["frames_decoded"] == 0


def test_the_edit_keeps_the_sound(tmp_path):
    outcome = edit(tmp_path, {"path": demo_footage()[1], "end_seconds": 0.3}, text="pan left")
    with av.open(outcome.folder / outcome.manifest[0]["edited_video"]) as video:
        assert len(video.streams.audio) == 1


@pytest.mark.parametrize(
    ("text", "cause"), [("replace the dog with a fox", "as the large profile has"), ("play it backwards", "examples")]
)
def test_what_can_t_be_done_is_refused_before_any_work(videos, tmp_path, text, cause):
    with pytest.raises(Refused, match=cause):
        prepare("edit_video", inputs=[videos], output=tmp_path / "out", settings=[f"Instruction.text={text}"])
    assert not (tmp_path / "out").exists()


def test_a_run_that_keeps_nothing_says_why(videos, tmp_path):
    settings = "Instruction.text=remove the dog", "Instruction.max_frames=10"
    outcome = build("edit_video", videos / "b.mp4", tmp_path / "out", *settings)
    assert why_empty(outcome) == [
        "Not kept: b.mp4 at Instruction: has 36 frames, and max_frames is 10; give a range in a list"
    ]


def test_a_judge_rewords_a_free_sentence_or_names_what_is_impossible(monkeypatch):
    replies = [{"steps": ["remove the dog", "zoom in"], "impossible": ""}, {"steps": [], "impossible": "add music"}]
    with scripted_server(lambda body: replies.pop(0)) as server:
        monkeypatch.setenv("SHOTWRIGHT_ENDPOINT_LOCAL_URL", server.url)
        judge = LazyModel(Backend.served_by(Endpoint("local", "scripted")))
        assert reword("lose the pooch and get closer", judge) == "remove the dog; zoom in"
        with pytest.raises(NotUnderstood, match='"add music" can\'t be done'):
            reword("add music", judge)


def test_what_no_step_touches_does_not_drift_along_a_chain(tmp_path):
    scene = Scene(Footage.open(write_frames(tmp_path / "v.mp4", pan(0, 8))))
    original, errors = scene.frames(), []
    for step in range(5):
        masks = np.zeros(original.shape[:3], bool)
        masks[:, :16, 16 * step : 16 * step + 16] = True
        (folder := tmp_path / str(step)).mkdir()
        write_edit(folder, scene, np.where(masks[..., None], np.uint8([200, 60, 20]), scene.frames()), masks)
        scene = scene.after(folder / EDITED_FILE, folder / MASK_FILE)
        edited = read_video(folder / EDITED_FILE).astype(float)
        assert np.array_equal(read_mask_video(folder / MASK_FILE), masks)
        errors.append(np.abs(edited - original)[:, 32:].mean())
        assert edited[:, 4:12, 4:12].mean(axis=(0, 1, 2)) == pytest.approx((200, 60, 20), abs=3)
    assert errors[-1] <= errors[0]


def test_the_command_names_the_result_and_what_the_checks_found(tmp_path):
    video = write_source(tmp_path / "phone.mp4", pan(0, 12), ticks=[0, 1, 2, 3, 4, 5, 8, 11, 12, 13, 14, 15])
    settings = ["--set", "Instruction.text=zoom in", "--set", "Verify Edits.min_travel=0.9"]
    done = CliRunner().invoke(
        app, ["run", "edit_video", "--input", str(video), "--output", str(tmp_path / "out"), *settings]
    )
    (row,) = rows(tmp_path / "out")
    assert done.exit_code == 0 and f"Edited: {tmp_path / 'out' / row['edited_video']}" in done.output
    assert "Look closely: the camera does not move as asked" in done.output and len(row["faults"]) == 1
    assert len(read_video(tmp_path / "out" / row["edited_video"])) == 16  # so that it keeps pace with its sound
