"""Judge Edits in the bundled graph, against a scripted server."""

import json

import numpy as np
import pytest

from helpers import api_graph, build, by_title, save, write_frames
from scripted_server import images_of, in_turn, prompt_of, scripted_server
from shotwright.media.stills import write_image

GOOD = {"reason": "The box is red.", "instruction_followed": 5, "rest_preserved": 4, "artefact_free": 3}
INSTRUCTION = "Add the {referenced} box."


@pytest.fixture
def judged(tmp_path, monkeypatch):
    """Builds one pair whose source is dark, whose edit is grey and whose reference is white."""
    for name, level, count in (("source", 20, 9), ("edited", 120, 5)):
        write_frames(tmp_path / f"{name}.mp4", np.full((count, 64, 96, 3), level, np.uint8))
    write_image(tmp_path / "r.png", np.full((40, 40, 3), 250, np.uint8))
    files = {"source_video": "source.mp4", "edited_video": "edited.mp4", "reference_image": "r.png"}
    (tmp_path / "l.jsonl").write_text(json.dumps(files | {"instruction": INSTRUCTION}))
    graph = api_graph("Settings", ("UseEndpoint", {"model": "m"}), "LoadEdits", "JudgeEdits", "Export")
    path = save(tmp_path / "graph.json", graph)

    with scripted_server(None) as server:
        monkeypatch.setenv("SHOTWRIGHT_ENDPOINT_LOCAL_URL", server.url)

        def run(replies, *settings):
            server.script = in_turn(*replies)
            return build(path, tmp_path / "l.jsonl", tmp_path / "out", *settings, profile="small"), server.requests

        yield run


def test_the_judge_sees_both_videos_the_reference_and_the_instruction(judged):
    outcome, (request,) = judged([GOOD])
    assert [image.mean() for image in images_of(request.body)] == pytest.approx([20] * 4 + [120] * 4 + [250], abs=4)
    assert all(words in prompt_of(request.body) for words in (INSTRUCTION, "reference add", "last image"))
    (row,) = outcome.manifest
    assert row["scores"] == {"instruction_followed": 1, "rest_preserved": 0.75, "artefact_free": 0.5}
    assert row["made_by"] == {"judge": "m at local"}


@pytest.mark.parametrize("mark", ["instruction_followed", "rest_preserved", "artefact_free"])
def test_a_low_mark_drops_the_pair_and_another_limit_asks_nothing_again(judged, mark):
    outcome, _ = judged([GOOD | {mark: 2, "reason": "It is blue."}])
    assert outcome.dropped[0]["reason"].startswith(f"the judge says: It is blue: {mark} 0.25 is under")
    for setting in (f"Judge Edits.min_{mark}=0.25", "Judge Edits.drop=false"):
        outcome, requests = judged([GOOD], setting)
        assert (outcome.manifest[0]["scores"][mark], len(requests)) == (0.25, 1)
        assert by_title(outcome.run)["Judge Edits"]["cached"] == 1


def test_a_mark_off_the_scale_is_a_failure_not_a_score(judged):
    outcome, _ = judged([GOOD | {"artefact_free": 9}])
    assert [(row["status"], row["scores"]) for row in outcome.dropped] == [("failed", {})]


def test_without_a_judge_pairs_pass(judged):
    outcome, requests = judged([GOOD], "Use Endpoint.judge=false")
    assert ([row["scores"] for row in outcome.manifest], requests) == ([{}], [])
