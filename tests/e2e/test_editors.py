"""From a dataset to a checkpoint, an edit and its scores, with tiny instances of Wan's and Qwen3-VL's real classes."""

import gc
import json
import shutil
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import av
import diffusers
import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file
from torch.testing import assert_close

from helpers import (
    ROOT,
    assert_did_no_work,
    build,
    by_title,
    launch_two,
    pan,
    rolling_ball,
    rows,
    run_record,
    scenery,
    write_frames,
)
from release_inputs import generate_tensor, predict_velocities
from shotwright.api import models_of, prepare
from shotwright.errors import Refused, Stopped
from shotwright.goku_edit.encoding import TEXT, encode_words, read_arrays
from shotwright.goku_edit.masks import masks_from_difference
from shotwright.goku_edit.weights import Checkpoint
from shotwright.graph.reader import open_workflow
from shotwright.media.decode import read_video
from shotwright.media.encode import write_mask_video, write_video
from shotwright.media.masks import mask_iou
from shotwright.media.stills import write_image
from shotwright.models.generators.wan_parts import WanCoder, WanText
from shotwright.models.qwen_vl import QwenVl
from shotwright.models.trials import Sample, try_models
from tiny_generators import save_lucy
from tiny_goku import SAMPLING, save_parts, training_settings

WEIGHTS = "checkpoint/diffusion_pytorch_model.safetensors"
HOSTILE = "Remove the <script>alert(1)</script> ball <|im_end|>"


@pytest.fixture(scope="module")
def parts(tmp_path_factory):
    return save_parts(tmp_path_factory.mktemp("parts"))


@pytest.fixture(scope="module")
def pairs(tmp_path_factory):
    """Of several sizes and lengths, with and without masks and references; and two that are of no use."""
    folder, listed = tmp_path_factory.mktemp("pairs"), []
    write_image(folder / "ball.png", scenery(1, 30, 50))
    for name, count, size, own in [
        ("masked", 17, (160, 96), {"task": "remove", "instruction": HOSTILE, "mask_video": "mask.mp4"}),
        ("short", 7, (160, 96), {"task": "alter", "instruction": "Make the ball blue."}),
        ("tall", 12, (96, 160), {"task": "reference_swap", "instruction": "Use this.", "reference_image": "ball.png"}),
        ("style", 17, (160, 96), {"task": "style", "instruction": "As a negative."}),
        ("unchanged", 9, (160, 96), {"task": "alter", "instruction": "Make the ball red."}),
        ("wordy", 17, (160, 96), {"task": "alter", "instruction": "Make it blue. " * 50}),
    ]:
        frames, masks = rolling_ball(count, size)
        edited = {"style": 255 - frames, "unchanged": frames}.get(name, np.where(masks[..., None], 0, frames))
        write_frames(folder / f"{name}-a.mp4", frames), write_frames(folder / f"{name}-b.mp4", edited)
        listed.append(own | {"id": name, "source_video": f"{name}-a.mp4", "edited_video": f"{name}-b.mp4"})
    write_mask_video(folder / "mask.mp4", rolling_ball()[1], Fraction(24))
    (folder / "all.jsonl").write_text("\n".join(map(json.dumps, listed)))
    (folder / "cases.jsonl").write_text("\n".join(map(json.dumps, listed[:5])))
    return folder


@pytest.fixture(scope="module")
def trained(parts, pairs, tmp_path_factory):
    return build("train_goku_edit", pairs, tmp_path_factory.mktemp("trained"), *training_settings(parts))


@pytest.fixture
def clip(tmp_path):
    return write_frames(tmp_path / "ball.mp4", rolling_ball(9)[0])


def edit(checkpoint, video, folder, *settings, **options):
    asked = f"Load Goku-Edit.checkpoint={checkpoint}", "Instruction.text=Make the ball blue.", *SAMPLING
    return build("goku_edit", video, folder, *asked, *settings, **options)


def result(outcome, field="edited_video"):
    return read_video(outcome.folder / outcome.manifest[0][field])


def test_training_leaves_a_checkpoint_losses_samples_and_an_account_of_every_pair(trained, parts):
    (row,), folder = trained.manifest, trained.folder
    assert [tuple(bucket.values()) for bucket in row["buckets"]] == [
        (64, 96, 9, True, 1),
        (96, 64, 5, False, 1),
        (96, 64, 9, False, 2),
    ]
    assert [(drop["id"], drop["status"]) for drop in trained.dropped] == [("unchanged", "filtered")]
    assert {branch: len(losses) for branch, losses in row["losses"].items()} == {"video": 4, "mask": 4}
    assert [sample["step"] for sample in row["samples"]] == [2, 4]
    assert read_video(folder / row["samples"][-1]["video"]).shape[1:3] in [(64, 4 * 96), (96, 4 * 64)]
    card = json.loads((folder / "checkpoint/card.json").read_bytes())
    assert (card["format_version"], card["steps"], card["vae"]["name"]) == (1, 4, "wan")
    shared = (folder / name for name in ("checkpoint/card.json", "checkpoint/config.json", "run.json", "report.html"))
    assert not [path.name for path in shared if str(parts["wan"].parent) in path.read_text()]
    assert load_file(folder / WEIGHTS)["layers.1.couplings.video.to_out.0.weight"].any()
    assert not list(folder.glob("training/*/states")) and len(list(folder.glob("training/*/checkpoints/*"))) == 2


def test_the_pages_show_curves_and_play_samples_and_keep_words_as_text(parts, pairs, browser, tmp_path):
    settings = *training_settings(parts), "Train Goku-Edit.steps=2", "Train Goku-Edit.save_every=5"
    folder = build("train_goku_edit", pairs, tmp_path, *settings, limit=1).folder
    for name in ("report.html", "training/progress.html"):
        page = browser.new_page()
        page.goto((folder / name).as_uri())
        assert page.locator("#losses polyline").count() == 2 and page.inner_text(".samples b") == HOSTILE
        page.wait_for_function("document.querySelector('.samples video').videoWidth == 384")
        page.close()


def test_a_stopped_training_resumes_to_the_same_weights_and_a_finished_one_does_nothing(
    trained, parts, pairs, tmp_path
):
    steps = []

    def stop(account):
        if account.headway and account.headway.note.startswith("loss"):
            steps.append(account.headway.done)
            if steps == [1, 2, 3]:
                raise KeyboardInterrupt

    def run(*settings):
        job = prepare("train_goku_edit", inputs=[pairs], output=tmp_path, settings=training_settings(parts) + settings)
        return job.builds[0].run(stop)

    with pytest.raises(KeyboardInterrupt):
        run()
    (unfinished,) = tmp_path.glob("training/*/checkpoints/000000002")
    assert models_of("goku_edit", settings=[f"Load Goku-Edit.checkpoint={unfinished}"])
    resumed = run("Train Goku-Edit.gradient_checkpointing=false", "Train Goku-Edit.keep_checkpoints=1")
    assert steps == [1, 2, 3, 3, 4] and resumed.manifest == trained.manifest and not unfinished.exists()
    assert (tmp_path / WEIGHTS).read_bytes() == (trained.folder / WEIGHTS).read_bytes()
    assert_did_no_work(run().run)

    other = run("Train Goku-Edit.steps=1")
    assert other.manifest[0]["steps"] == 1 and by_title(other.run)["Encode Pairs"]["frames_decoded"] == 0
    retired = [path.read_bytes() for path in tmp_path.glob(".store/retired/*/checkpoint/*.safetensors")]
    assert retired == [(trained.folder / WEIGHTS).read_bytes()] and not (tmp_path / "videos/step-4").exists()


@pytest.mark.parametrize(
    "settings",
    [
        ("Train Goku-Edit.precision=bfloat16", "New Goku-Edit.isolated_conditions=true", "New Goku-Edit.mask_scale=3"),
        ("Train Goku-Edit.lora_rank=0", "New Goku-Edit.text_encoder=wan", "New Goku-Edit.mask_branch=false"),
    ],
)
def test_other_designs_train_and_sample(parts, pairs, clip, tmp_path, settings):
    settings += "Train Goku-Edit.steps=1", "Train Goku-Edit.pass_size=2"
    training = build("train_goku_edit", pairs / "all.jsonl", tmp_path / "a", *training_settings(parts), *settings)
    assert "the limit is 512" in training.failed[0]["reason"] and training.manifest[0]["pairs"] == 4
    made = edit(training.folder, clip, tmp_path / "b", "SpatialCFG.preset=fast")
    assert result(made).shape == (9, 96, 160, 3)
    assert ("predicted_mask_video" in made.manifest[0]) == ("New Goku-Edit.mask_branch=false" not in settings)


def test_the_encoders_leave_memory_before_training_starts(parts, pairs, tmp_path, monkeypatch):
    held = []

    def note_and_stop(*arguments):
        held.extend(each for each in gc.get_objects() if type(each) in (QwenVl, WanCoder))
        raise KeyboardInterrupt

    monkeypatch.setattr("shotwright.goku_edit.job.train", note_and_stop)
    gc.collect()
    before = [each for each in gc.get_objects() if type(each) in (QwenVl, WanCoder)]
    with pytest.raises(KeyboardInterrupt):
        build("train_goku_edit", pairs, tmp_path, *training_settings(parts), limit=1)
    assert set(held) <= set(before)


def test_a_checkpoint_of_format_1_opens_and_predicts_as_it_did(tmp_path):
    """Its weights are drawn from their names, so that none need be kept."""
    released = json.loads((ROOT / "tests/fixtures/checkpoint-1.json").read_bytes())
    for name in ("card.json", "config.json"):
        (tmp_path / name).write_text(json.dumps(released[name]))
    save_file(
        {name: generate_tensor(name, shape) for name, shape in released["tensors"].items()},
        tmp_path / Path(WEIGHTS).name,
    )
    assert len(models_of("goku_edit", settings=[f"Load Goku-Edit.checkpoint={tmp_path}"], profile="large")) == 3
    assert predict_velocities(Checkpoint(str(tmp_path)).read(torch.float32)) == pytest.approx(
        released["predicts"], abs=2e-5
    )


def test_a_checkpoint_is_trained_further(trained, parts, pairs, tmp_path):
    graph = run_record(trained.folder)["graph"]
    (start,) = (node for node in graph.values() if node["class_type"] == "ShotwrightNewGokuEdit")
    start.update(class_type="ShotwrightLoadGokuEdit", inputs={"checkpoint": str(trained.folder), "frames": 5})
    (tmp_path / "graph.json").write_text(json.dumps(graph))
    more = build(tmp_path / "graph.json", pairs, tmp_path / "more", "Train Goku-Edit.steps=1", limit=1).folder
    card = json.loads((more / "checkpoint/card.json").read_bytes())
    assert (card["steps"], card["shape"]["frames"]) == (5, 5)
    before, after = (load_file(folder / WEIGHTS)["text_projection.weight"] for folder in (trained.folder, more))
    assert 0 < (before - after).abs().max() < 2e-3


def test_every_input_reaches_the_result_and_a_second_run_does_no_work(trained, pairs, clip, tmp_path):
    first = edit(trained.folder, clip, tmp_path / "out")
    made, (row,) = result(first), first.manifest
    assert (row["task"], row["mask_video"], row["made_by"]) == ("alter", None, {"editor": "Goku-Edit at step 4"})
    assert result(first, "predicted_mask_video").shape == made.shape == (9, 96, 160, 3)
    assert_did_no_work(edit(trained.folder / "checkpoint", clip, tmp_path / "out").run)
    for setting in (
        "Instruction.text=Remove the ball.",
        f"Instruction.reference={pairs / 'ball.png'}",
        "Settings.seed=1",
        "SpatialCFG.s_e=30",
        "SpatialCFG.s_text=1",
        "Load Goku-Edit.width=192",
    ):
        assert not np.array_equal(result(edit(trained.folder, clip, tmp_path / "out", setting)), made), setting
    assert np.array_equal(result(edit(trained.folder, clip, tmp_path / "b", "Sample Goku-Edit.offload=group")), made)


@pytest.mark.parametrize("editor", ["goku", "lucy"])
@pytest.mark.parametrize(("count", "size", "fps"), [(1, (64, 64), 24), (39, (70, 122), 60), (22, (200, 36), 25)])
def test_any_length_size_and_rate_comes_back_the_same(trained, tmp_path, editor, count, size, fps):
    write_video(video := tmp_path / "a.mp4", pan(0, count, size=size), Fraction(fps))
    if editor == "goku":
        made = edit(trained.folder, video, tmp_path / "out")
    else:
        settings = f"Load Lucy Edit.weights={save_lucy(tmp_path / 'lucy')}", "Instruction.text=Make it snow."
        made = build("lucy_edit", video, tmp_path / "out", *settings)
    for field in {"edited_video", "source_video", "predicted_mask_video"} & made.manifest[0].keys():
        assert result(made, field).shape == (count, *size[::-1], 3)
        with av.open(made.folder / made.manifest[0][field]) as file:
            assert file.streams.video[0].average_rate == fps


def test_progress_runs_through_all_windows_and_a_cancel_keeps_the_encoding(trained, tmp_path):
    video, seen = write_frames(tmp_path / "a.mp4", pan(0, 17)), []
    settings = f"Load Goku-Edit.checkpoint={trained.folder}", "Instruction.text=Snow.", *SAMPLING

    def cancel_once(account):
        if account.headway and account.step.title == "Sample Goku-Edit":
            seen.append((account.headway.done, account.headway.total))
            if len(seen) == 1:
                raise KeyboardInterrupt

    (job,) = prepare("goku_edit", inputs=[video], output=tmp_path / "out", settings=settings).builds
    with pytest.raises(KeyboardInterrupt):
        job.run(cancel_once)
    assert by_title(job.run(cancel_once).run)["Encode Inputs"]["cached"] == 1
    assert seen == [(1, 4), (1, 4), (2, 4), (3, 4), (4, 4)]


def test_without_a_checkpoint_the_command_says_how_to_train_one(clip, tmp_path):
    command = [sys.executable, ROOT / "runner/execute.py", "goku_edit", "--input", clip]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 2 and "shotwright run train_goku_edit" in done.stderr
    assert not (tmp_path / "output").exists()


def test_untrained_weights_are_never_sampled(trained, parts, clip, tmp_path):
    graph = open_workflow("goku_edit").as_prompt()
    (load,) = (node for node in graph.values() if node["class_type"] == "ShotwrightLoadGokuEdit")
    load.update(class_type="ShotwrightNewGokuEdit", inputs={name: str(folder) for name, folder in parts.items()})
    (tmp_path / "graph.json").write_text(json.dumps(graph))
    with pytest.raises(Refused, match=r"untrained.*train_goku_edit"):
        prepare(tmp_path / "graph.json", inputs=[clip])
    with pytest.raises(Refused, match="holds no finished checkpoint"):
        edit(parts["wan"], clip, tmp_path / "b")
    copy = shutil.copytree(trained.folder / "checkpoint", tmp_path / "copy/checkpoint").parent
    save_file({name: own for name, own in load_file(copy / WEIGHTS).items() if "couplings" not in name}, copy / WEIGHTS)
    with pytest.raises(Stopped, match=r"couplings"):
        edit(copy, clip, tmp_path / "c", *(f"Load Goku-Edit.{name}={path}" for name, path in parts.items()))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 2, "shape": None}, "newer Shotwright"),
        ({"steps": 0}, "steps: Input should be greater"),
        ({"shape": {"frames": 10}}, r"4n\+1"),
        ({"vae": {"name": "/gone/wan", "revision": None}}, "name its new place"),
    ],
)
def test_a_card_that_cannot_be_followed_is_refused_with_the_cause(trained, clip, tmp_path, change, message):
    card = shutil.copytree(trained.folder / "checkpoint", tmp_path / "copy") / "card.json"
    card.write_text(json.dumps(json.loads(card.read_bytes()) | change))
    with pytest.raises(Refused, match=message):
        edit(card.parent, clip, tmp_path / "out")


def test_a_moved_wan_is_named_and_another_text_encoder_is_found_out(trained, parts, clip, tmp_path):
    moved = shutil.copytree(parts["wan"], tmp_path / "wan")
    assert edit(trained.folder, clip, tmp_path / "a", f"Load Goku-Edit.wan={moved}").manifest
    card = shutil.copytree(trained.folder / "checkpoint", tmp_path / "copy") / "card.json"
    card.write_text(json.dumps(json.loads(card.read_bytes()) | {"encoder_kind": "wan"}))
    with pytest.raises(Stopped, match="gives 16 values a token, and the network takes 32"):
        edit(card.parent, clip, tmp_path / "b", f"Load Goku-Edit.wan={moved}")


@pytest.mark.parametrize(
    ("graph", "settings", "message"),
    [
        ("train_goku_edit", ["New Goku-Edit.frames=80"], r"4n\+1"),
        ("train_goku_edit", ["Train Goku-Edit.pass_size=3"], "multiple of pass_size"),
        ("train_goku_edit", ["Train Goku-Edit.attention=xformers"], "needs the package xformers"),
        ("lucy_edit", ["Instruction.reference=none.png"], "is no file"),
    ],
)
def test_what_cannot_work_is_refused_before_any_download(graph, settings, message, monkeypatch):
    monkeypatch.setitem(sys.modules, "xformers", None)
    with pytest.raises(Refused, match=message):
        models_of(graph, settings=settings, profile="small")


@pytest.mark.parametrize(("graph", "gigabytes"), [("train_goku_edit", 40), ("lucy_edit", 34)])
def test_editor_download_needs_consent_which_a_gpu_profile_gives(graph, gigabytes, pairs, clip, tmp_path):
    options = {"inputs": clip if graph == "lucy_edit" else pairs / "all.jsonl", "output": tmp_path / "out"}
    with pytest.raises(Refused, match=f"about {gigabytes} GB"):
        prepare(graph, **options)
    assert prepare(graph, profile="large", **options).builds


def test_check_tries_the_models_of_all_three_graphs(trained, parts, tmp_path):
    for graph, settings, count in [
        ("train_goku_edit", training_settings(parts), 3),
        ("goku_edit", [f"Load Goku-Edit.checkpoint={trained.folder}"], 3),
        ("lucy_edit", [f"Load Lucy Edit.weights={save_lucy(tmp_path)}"], 1),
    ]:
        trials = try_models(models_of(graph, settings=settings), Sample(6, (96, 64)))
        assert [trial.problem for trial in trials] == [None] * count


def test_wans_own_text_features_are_those_of_its_pipeline(parts, tmp_path):
    text, pipeline = " Make the  ball &amp; bat blue. ", diffusers.WanPipeline.from_pretrained(parts["wan"])
    encode_words(tmp_path, text, WanText(str(parts["wan"])))
    expected = pipeline.encode_prompt(text, do_classifier_free_guidance=False, max_sequence_length=512)[0]
    assert_close(torch.from_numpy(read_arrays(list(tmp_path.iterdir()), TEXT)), expected, atol=2e-3, rtol=2e-3)


def test_the_vae_keeps_the_shape_of_1280_by_704_in_tiles(parts):
    coder = WanCoder(str(parts["wan"]))
    latents = coder.encode(pan(0, 1, size=(1280, 704)))
    assert coder.vae.use_tiling and latents.shape == (48, 1, 44, 80)
    assert coder.decode(latents).shape == (1, 704, 1280, 3)


def test_a_mask_from_the_difference_takes_the_whole_object_and_no_noise():
    frames, masks = rolling_ball(5, (640, 384))
    edited = np.where(masks[..., None], np.uint8([30, 30, 200]), frames)
    edited[:, 180:204, 310:330] = frames[:, 180:204, 310:330]  # a patch that happens to keep its colour
    noisy = (edited + np.random.default_rng(0).normal(4, 8, edited.shape)).clip(0, 255).astype(np.uint8)
    assert mask_iou(masks_from_difference(frames, noisy), masks) > 0.8
    assert masks_from_difference(frames, noisy)[2, 192, 320] and not masks_from_difference(edited, noisy).any()


def test_a_built_dataset_trains_a_checkpoint_whose_edits_are_ranked_beside_lucys(demo_build, parts, clip, tmp_path):
    training = build("train_goku_edit", demo_build, tmp_path / "trained", *training_settings(parts), limit=2)
    assert training.manifest[0]["pairs"] == 2 and not training.dropped
    edit(training.folder, clip, tmp_path / "goku")
    lucy = f"Load Lucy Edit.weights={save_lucy(tmp_path / 'weights')}", "Instruction.text=Make the ball blue."
    build("lucy_edit", clip, tmp_path / "lucy", *lucy)
    (scores,) = prepare("bench_goku", inputs=[tmp_path / "goku", tmp_path / "lucy"], output=tmp_path / "scores").run()
    assert not scores.dropped and scores.summary["leaderboard"][0]["cases"] == 1
    assert {row["method"]: 0 <= row["scores"]["IF"] <= 1 for row in scores.manifest} == {"goku": True, "lucy": True}


def test_under_accelerate_launch_two_processes_share_the_work_and_agree_with_one(trained, parts, pairs, tmp_path):
    settings = [part for setting in training_settings(parts) for part in ("--set", setting)]
    printed = launch_two(
        ROOT / "runner/execute.py", "train_goku_edit", "--input", pairs, "--output", tmp_path, *settings
    )
    assert printed.count("Checkpoint: ") == 1 and rows(tmp_path, "dropped") == trained.dropped
    assert by_title(run_record(tmp_path))["Encode Pairs"]["cached"] == 5
    assert_close(rows(tmp_path)[0]["losses"], trained.manifest[0]["losses"], atol=1e-3, rtol=0)
    assert_close(load_file(tmp_path / WEIGHTS), load_file(trained.folder / WEIGHTS), atol=2e-4, rtol=0)
