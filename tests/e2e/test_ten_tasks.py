"""build_goku on the large and paper profiles: their backends with tiny weights, a scripted judge, and given boxes."""

import json
from collections import defaultdict
from dataclasses import dataclass
from functools import partial, partialmethod, wraps
from typing import get_args

import cv2
import diffusers
import numpy as np
import pytest
from torchvision.models.optical_flow import RAFT
from typer.testing import CliRunner

import tiny_experts
import tiny_generators
from helpers import assert_did_no_work, build, by_title, rolling_ball, save, write_frames
from scripted_server import form_of, scripted_server
from shotwright.cli import app
from shotwright.graph.reader import open_workflow
from shotwright.media.decode import read_video
from shotwright.media.encode import read_mask_video
from shotwright.media.masks import mask_box
from shotwright.media.stills import read_image
from shotwright.models import roles, trials
from shotwright.models.generators.minimax import MiniMaxRemover
from shotwright.models.generators.recammaster import ReCamMaster
from shotwright.models.generators.vace import Vace
from shotwright.models.grounding_dino import GroundingDino
from shotwright.models.profiles import PROFILES, roles_with
from shotwright.records import Task

FRAMES, MASKS = rolling_ball()
CAPTION = "A red ball rolls along."
IDEA = {"label": "ball", "words": "red ball", "replacement": "a pumpkin", "attribute": "wooden"}
IDEA["actions"] = ["bounce", "spin"]
SHARED = {
    roles.Detector: tiny_experts.save_grounding_dino,
    roles.Embedder: tiny_experts.save_dinov2,
    roles.TextEmbedder: tiny_experts.save_clip,
    roles.Tracker: tiny_experts.save_shrunk_sam2,
    roles.FlowEstimator: tiny_experts.save_raft,
    roles.DepthEstimator: tiny_experts.save_depth_anything,
    roles.VideoEditor: tiny_generators.save_vace,
    roles.Reshooter: tiny_generators.save_recammaster,
}
OWN = {
    "large": {roles.ImageEditor: tiny_generators.save_klein, roles.Animator: tiny_generators.save_wan22_ti2v},
    "paper": {
        roles.ImageEditor: tiny_generators.save_kontext,
        roles.Animator: tiny_generators.save_wan22_a14b,
        roles.Remover: tiny_generators.save_minimax,
    },
}
# The ball is no film, and random weights make noise.
SETTINGS = [
    *("Trim Clips.min_seconds=0.5", "Filter Size.min_short_side=0", "Filter Motion.min_motion=0"),
    *("Filter Aesthetics.min_aesthetics=0", "Filter Alignment.min_alignment=-1"),
    *("Plan Edits.style=1", "Plan Edits.camera=1", "Plan Edits.multi_task=1"),
    *("Check References.min_likeness=-1", "Verify Edits.drop=false", "Judge Edits.drop=false"),
]
WATCHED = {
    "vace": (diffusers.WanVACEPipeline, "__call__"),
    "wan": (diffusers.WanImageToVideoPipeline, "__call__"),
    "klein": (diffusers.Flux2KleinPipeline, "__call__"),
    "kontext": (diffusers.FluxKontextPipeline, "__call__"),
    "minimax": (MiniMaxRemover, "_paint"),
    "recammaster": (ReCamMaster, "reshoot"),
    "repaint": (Vace, "repaint"),
}


def judge_that_rates(clip=5, plan=5):
    def script(body):
        match form_of(body):
            case None:
                return CAPTION
            case "Ideas":
                return {"objects": [IDEA]}
            case "Opinion":
                return {"reason": "scripted", "rating": clip if "good footage" in json.dumps(body) else plan}
        fields = body["response_format"]["json_schema"]["schema"]["properties"]
        return {name: "scripted" if field.get("type") == "string" else 1 for name, field in fields.items()}

    return script


@dataclass
class Studio:
    profile: str
    folder: object
    server: object
    calls: dict  # what each watched model was given: (positional, named)

    def run(self, name, *settings, judge=None):
        self.calls.clear()
        self.server.script = judge or judge_that_rates()
        video, graph = self.folder / "ball.mp4", self.folder / "graph.json"
        return build(graph, video, self.folder / name, *SETTINGS, *settings, profile=self.profile)


def graph_with_a_judge():
    graph = open_workflow("build_goku").as_prompt()
    (loader,) = [node for node in graph.values() if node["class_type"] == "ShotwrightLoadVideos"]
    endpoint = {"settings": loader["inputs"]["settings"], "model": "scripted"}
    graph["90"] = {"class_type": "ShotwrightUseEndpoint", "inputs": endpoint}
    loader["inputs"]["settings"] = ["90", 0]
    return graph


def watch(patch, calls, name, owner, method):
    real = getattr(owner, method)

    @wraps(real)
    def spy(self, *positional, **named):
        calls[name].append((positional, named))
        return real(self, *positional, **named)

    patch.setattr(owner, method, spy)


@pytest.fixture(scope="module")
def shared_weights(tmp_path_factory):
    return {role: make(tmp_path_factory.mktemp("weights")) for role, make in SHARED.items()}


@pytest.fixture(scope="module", params=OWN)
def studio(request, shared_weights, tmp_path_factory):
    profile, folder, calls = request.param, tmp_path_factory.mktemp(request.param), defaultdict(list)
    weights = shared_weights | {role: make(folder / role.__name__) for role, make in OWN[profile].items()}
    write_frames(folder / "ball.mp4", FRAMES)
    save(folder / "graph.json", graph_with_a_judge())
    real_detect = GroundingDino.detect

    def detect(self, image, labels=()):
        real_detect(self, image, labels)
        likeness = [cv2.PSNR(image, frame) for frame in FRAMES]
        return [roles.Detection(labels[0], 0.99, mask_box(MASKS[np.argmax(likeness)]))] if max(likeness) > 30 else []

    with pytest.MonkeyPatch.context() as patch, scripted_server(None) as server:
        cast = dict(PROFILES[profile])
        for role, path in weights.items():
            cast |= dict.fromkeys(roles_with(role, cast), cast[role].named(str(path), folder))
        patch.setitem(PROFILES, profile, cast)
        patch.setenv("SHOTWRIGHT_ENDPOINT_LOCAL_URL", server.url)
        patch.setattr(GroundingDino, "detect", detect)
        patch.setattr(RAFT, "forward", partialmethod(RAFT.forward, num_flow_updates=1))  # of twelve, to save a minute
        for name, (owner, method) in WATCHED.items():
            watch(patch, calls, name, owner, method)
        yield Studio(profile, folder, server, calls)


@pytest.fixture(scope="module")
def built(studio):
    outcome = studio.run("out")
    assert not outcome.dropped
    return outcome, dict(studio.calls)


def row_of(built, task, action=None):
    return next(r for r in built[0].manifest if r["task"] == task and action in (None, r["steps"][0]["action"]))


def media(built, row):
    folder = built[0].folder
    source, edited = (read_video(folder / row[name]) for name in ("source_video", "edited_video"))
    return source, edited, read_mask_video(folder / row["mask_video"])


def given(built, model, words):
    return [named for _, named in built[1][model] if words in named["prompt"]]


def covers_the_ball(masks):
    masks = np.stack([cv2.resize(np.asarray(mask, np.uint8), (160, 96)) > 0 for mask in masks])
    return masks[MASKS].mean() > 0.98 and masks.mean() < 0.3


def test_all_ten_tasks_come_out_aligned_scored_and_credited(built, studio):
    outcome, _ = built
    assert {row["task"] for row in outcome.manifest} == set(get_args(Task))
    for row in outcome.manifest:
        source, edited, masks = media(built, row)
        assert source.shape == edited.shape == FRAMES.shape == (*masks.shape, 3)
        assert cv2.PSNR(source[masks], edited[masks]) < 35, row["id"]
        assert masks.all() or cv2.PSNR(source[~masks], edited[~masks]) > 30, row["id"]
        assert {"clip_rating", "instruction_followed"} <= set(row["scores"])
        assert bool(row["reference_image"]) == row["task"].startswith("reference")
    assert {row["task"]: row["planned"] - row["kept"] for row in outcome.run["tasks"]} == dict.fromkeys(
        get_args(Task), 0
    )
    assert_did_no_work(studio.run("out").run)


def test_the_remover_is_given_the_mask_once_for_three_tasks(built, studio):
    if studio.profile == "paper":
        masks = [positional[2] for positional, _ in built[1]["minimax"]]
    else:
        masks = [named["mask"] for named in given(built, "vace", "background")]
    assert len(masks) == 1 and covers_the_ball(masks[0])
    assert np.array_equal(media(built, row_of(built, "remove"))[1], media(built, row_of(built, "add"))[0])


@pytest.mark.parametrize(("task", "words"), [("swap", "pumpkin"), ("alter", "wooden")])
def test_a_drawn_replacement_reaches_the_video_editor_with_mask_and_prompt(built, studio, task, words):
    assert words in row_of(built, task)["instruction"]
    assert given(built, "klein" if studio.profile == "large" else "kontext", words)
    call = given(built, "vace", words)[0]
    assert covers_the_ball(call["mask"]) and len(call["reference_images"]) == 1
    drawn = [read_image(path) for path in (built[0].folder / ".store").rglob("picture.png")]
    reference = next(positional[3] for positional, _ in built[1]["repaint"] if words in positional[2])
    assert any(np.array_equal(reference, picture) for picture in drawn)


def test_a_style_reaches_the_video_editor_as_first_frame_depth_and_prompt(built):
    style = row_of(built, "style")["steps"][0]["value"]
    call = given(built, "vace", f"In {style} style")[0]
    video, masks = np.stack(call["video"]), np.stack(call["mask"])
    assert not masks[0].any() and masks[1:].all()
    assert (video[0, ..., 0] != video[0, ..., 1]).any() and call["reference_images"]
    depths = [np.load(path)["depth"][8] for path in (built[0].folder / ".store").rglob("depth.npz")]
    guide = video[8, ..., 0]
    assert (video[1:] == video[1:, ..., :1]).all()
    assert (
        max(
            np.corrcoef(cv2.resize(d, guide.shape[::-1], interpolation=cv2.INTER_AREA).ravel(), guide.ravel())[0, 1]
            for d in depths
        )
        > 0.9
    )


def test_two_actions_start_from_one_frame_and_a_move_from_a_drawn_one(built):
    (before,), (after,), (moved,) = (given(built, "wan", words) for words in ("bounce", "spin", "moves naturally"))
    assert before["image"] == after["image"] != moved["image"]
    assert row_of(built, "subject_movement", "act")["instruction"].endswith("the red ball spin.")
    assert "animator" in row_of(built, "subject_movement", "move")["made_by"]


def test_the_camera_path_in_the_dataset_is_the_one_the_reshooter_followed(built):
    path = json.loads((built[0].folder / row_of(built, "camera")["camera_path"]).read_bytes())["camera_to_world"]
    assert any(np.allclose(poses, path) and prompt == CAPTION for (_, poses, prompt, *_), _ in built[1]["recammaster"])


@pytest.mark.parametrize("task", ["reference_add", "reference_swap"])
def test_a_reference_pair_ends_in_real_footage_and_its_reference_is_redrawn(built, task):
    row = row_of(built, task)
    assert cv2.PSNR(media(built, row)[1], FRAMES) > 30
    assert "image_editor" in row["made_by"] and row["scores"]["reference_copy"] < 0.55


@pytest.mark.parametrize(("ratings", "node"), [({"clip": 1}, "Judge Clips"), ({"plan": 1}, "Check Plans")])
def test_what_tier_1_or_2_refuses_costs_no_generation(studio, ratings, node):
    only_objects = "Plan Edits.style=0", "Plan Edits.camera=0", "Plan Edits.multi_task=0"
    outcome = studio.run(node, *only_objects, judge=judge_that_rates(**ratings))
    assert not outcome.manifest and {row["node"] for row in outcome.dropped} == {node}
    assert not studio.calls and by_title(outcome.run)["Remove Object"]["in"] == 0


def test_check_tries_every_model_and_names_the_one_that_fails(studio, monkeypatch):
    studio.server.script = lambda body: {"colour_of_ball": "red"} if form_of(body) else CAPTION
    monkeypatch.setattr(Vace, "repaint", lambda self, frames, *_: np.zeros_like(frames))
    monkeypatch.setattr(trials, "Sample", partial(trials.Sample, size=(160, 96)))
    arguments = ["check", str(studio.folder / "graph.json"), "--profile", studio.profile, "--frames", "5"]
    done = CliRunner().invoke(app, arguments)
    results = [line for line in done.output.splitlines() if ": works" in line or ": failed" in line]
    failed = [line for line in results if ": failed" in line]
    assert [(line.partition(",")[0], "blank" in line) for line in failed] == [("video editor", True)], failed
    assert (done.exit_code, len(results)) == (1, 13)
