"""Tiny random-weight models on CUDA, against the same weights on the CPU."""

import runpy
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pytest
import torch
from torch.testing import assert_close

import tiny_experts
from helpers import ROOT, pan
from shotwright.goku_edit.options import Guidance, Sampling
from shotwright.goku_edit.sampling import sample
from shotwright.models import device
from shotwright.models.depth_anything import DepthAnything
from shotwright.models.embedders import Dinov2, Siglip
from shotwright.models.generators.offload import place_network
from shotwright.models.grounding_dino import GroundingDino
from shotwright.models.qwen_vl import QwenVl
from shotwright.models.raft import Raft
from shotwright.models.sam2 import Sam2FullTracker, Sam2Tracker
from shotwright.models.supplied import VideoNetwork
from shotwright.models.vitpose import VitPose

pytestmark = [pytest.mark.gpu, pytest.mark.skipif(not torch.cuda.is_available(), reason="requires a CUDA device")]

FRAMES, BOX = pan(0, 5), (20, 10, 70, 60)
TINY_GOKU_EDIT = runpy.run_path(ROOT / "benchmarks/full_size.py")["TINY"]


@contextmanager
def hide_cuda():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(torch.cuda, "is_available", lambda: False)
        yield


def get_relative_error(actual, expected):
    actual, expected = np.float64(actual), np.float64(expected)
    assert actual.shape == expected.shape
    return np.linalg.norm(actual - expected) / np.linalg.norm(expected)


# The tolerance is 0.01 for float32, whose convolutions use TF32 on CUDA, and larger for bfloat16.
@pytest.mark.parametrize(
    ("model_class", "checkpoint", "infer", "tolerance"),
    [
        (Dinov2, "dinov2", lambda model: model.embed_patches(FRAMES), 0.01),
        (Siglip, "clip", lambda model: model.match(model.embed_images(FRAMES), ["a dog", "grass"]), 0.01),
        (VideoNetwork, "videomae", lambda model: model.embed_video(FRAMES), 0.01),
        (DepthAnything, "depth_anything", lambda model: model.depth(FRAMES), 0.01),
        (VitPose, "vitpose", lambda model: model.find_pose(FRAMES[0], BOX)[:, 2], 0.01),
        (GroundingDino, "grounding_dino", lambda model: model.detect(FRAMES[0], ["dog"])[0].confidence, 0.01),
        (Raft, "raft", lambda model: model.flow(FRAMES[0], FRAMES[4]), 0.01),
        (QwenVl, "qwen_vl", lambda model: model.encode_text("Remove the dog."), 0.05),
    ],
)
def test_expert_output_matches_cpu(tmp_path, model_class, checkpoint, infer, tolerance):
    directory = getattr(tiny_experts, f"save_{checkpoint}")(tmp_path)
    source = directory / "model.safetensors" if model_class is Raft else str(directory)
    with hide_cuda():
        expected = infer(model_class(source))
    model = model_class(source)
    assert next(model.model.parameters()).is_cuda
    assert get_relative_error(infer(model), expected) < tolerance


@pytest.mark.parametrize("tracker_class", [Sam2Tracker, Sam2FullTracker])
def test_tracker_masks_match_cpu(tmp_path, tracker_class):
    directory = str(tiny_experts.save_sam2(tmp_path))
    with hide_cuda():
        expected = tracker_class(directory).track(FRAMES, 2, [BOX])
    actual = tracker_class(directory).track(FRAMES, 2, [BOX])
    assert 0 < expected.mean() < 1 and (actual == expected).mean() > 0.9


@pytest.mark.parametrize("is_mixture", [False, True])
@pytest.mark.parametrize("gpu_bytes", [0, 150_000])
def test_qwen_reply_is_unchanged_by_cpu_offload(tmp_path, monkeypatch, is_mixture, gpu_bytes):
    directory = str(tiny_experts.save_qwen_vl(tmp_path, mixture=is_mixture))
    expected = QwenVl(directory).ask([FRAMES[0]], "Why?", 8)
    monkeypatch.setattr("accelerate.utils.get_max_memory", lambda: {0: device.WORKING_BYTES + gpu_bytes, "cpu": 10**9})
    model = QwenVl(directory)
    assert not all(weights.is_cuda for weights in model.model.parameters())
    assert model.ask([FRAMES[0]], "Why?", 8) == expected


@pytest.mark.parametrize("is_isolated", [False, True])
@pytest.mark.parametrize("kernels", ["plain", "fused"])
@pytest.mark.parametrize("offload", ["none", "group"])
def test_goku_edit_sample_matches_cpu(is_isolated, kernels, offload):
    torch.manual_seed(0)
    sizes, sampling = replace(TINY_GOKU_EDIT, video=(3, 8, 8), mask=(3, 2, 2)), Sampling(Guidance().fast(), steps=4)
    model = sizes.model(isolates_conditions=is_isolated)
    batch = sizes.batch(model)
    expected = sample(model, batch.conditions, batch.text, batch.no_text, sampling)
    model, batch = place_network(model, offload, 0), batch.to(torch.device("cuda"))
    with torch.inference_mode():  # as in ComfyUI
        actual = sample(model, batch.conditions, batch.text, batch.no_text, replace(sampling, kernels=kernels))
    assert_close(actual, expected, atol=0.01, rtol=0, check_device=False)
    assert next(model.layers.parameters()).is_cuda == (offload == "none")
