"""The experts of the large and paper profiles, as tiny instances of their real classes."""

import itertools
import os
import pickle
from pathlib import Path

import numpy as np
import pytest
import torch
from pydantic import BaseModel
from safetensors.torch import load_file
from torchvision.models.optical_flow import raft_large

import tiny_experts as tiny
from helpers import pan, scenery
from shotwright.errors import Stopped
from shotwright.models import device, pretrained, sam2, sam2_session
from shotwright.models.backends import Backend, LazyModel
from shotwright.models.steady_depth import steady
from shotwright.models.tracking_window import Window
from shotwright.tally import tally

CLIP = pan(0, 17)
IMAGE, OTHER = CLIP[0], scenery(1, 160, 96)
BOXES = [(20, 10, 70, 60), (100, 40, 150, 90)]


def load(loader, path, files=("config.json",)):
    return LazyModel(Backend("some/expert", loader, "MIT", files=files).named(str(path), Path()))


@pytest.fixture
def watch():
    """The inputs of each call of a module; `answer` may replace its output."""
    hooks = []

    def start(module, answer=lambda output: None):
        calls = []

        def hook(module, args, kwargs, output):
            calls.append(kwargs | dict(enumerate(args)))
            return answer(output)

        hooks.append(module.register_forward_hook(hook, with_kwargs=True))
        return calls

    yield start
    for hook in hooks:
        hook.remove()


@pytest.fixture(scope="module")
def detector(tmp_path_factory):
    return load("grounding_dino.GroundingDino", tiny.save_grounding_dino(tmp_path_factory.mktemp("dino")))


def phrases_in(detector, call):
    text = detector.processor.decode(call["input_ids"][0], skip_special_tokens=True)
    return [phrase.strip() for phrase in text.split(".")[:-1]]


def test_every_label_of_hundreds_reaches_the_detector_once(detector, watch):
    labels = ["".join(letters) for letters in itertools.product("abcdef", repeat=3)]
    calls = watch(detector.model)
    found = detector.detect(IMAGE, labels)
    assert [call["input_ids"].shape[1] for call in calls] == [254, 254, 254, 110]
    assert [phrase for call in calls for phrase in phrases_in(detector, call)] == labels
    assert found and {find.label for find in found} <= set(labels)
    assert [find.confidence for find in found] == sorted((find.confidence for find in found), reverse=True)
    assert all(0 <= f.box[0] < f.box[2] <= 160 and 0 <= f.box[1] < f.box[3] <= 96 for f in found)
    assert found != detector.detect(OTHER, labels)


def test_the_detector_is_asked_as_its_own_processor_would_ask(detector, watch):
    calls = watch(detector.model)
    detector.detect(IMAGE, ["A cat", "St. Bernard?", "", "A cat"])
    expected = detector.processor(images=[IMAGE], text=["a cat", "st bernard"], return_tensors="pt").to(detector.device)
    assert all(torch.equal(calls[0][name], expected[name]) for name in ("input_ids", "pixel_values", "attention_mask"))
    detector.detect(IMAGE, ["very " * 100, "dog"])
    assert [call["input_ids"].shape[1] for call in calls[1:]] == [256, 6]
    with pytest.raises(ValueError, match="at least one label"):
        detector.detect(IMAGE, [" . "])


def test_boxes_are_named_rescored_and_counted_once(detector, watch):
    labels = ["d", "h d", "M in c"]  # tokens: 1, then 3 and 4, then 6 to 9
    queries = [
        ((0.25, 0.5, 0.25, 0.5), {1: 0.4, 4: 0.45}),  # fits only half of the second label
        ((0.26, 0.5, 0.25, 0.5), {1: 0.35}),  # the same again
        ((0.25, 0.5, 0.25, 0.49), {3: 0.33, 4: 0.33}),  # and under another name
        ((0.75, 0.5, 0.25, 1.5), {6: 0.3}),
        ((0.75, 0.5, 0.10, 0.2), {9: 0.9}),  # what the third one wears
        ((0.50, 0.1, 0.10, 0.1), {1: 0.19}),
    ]

    def answer(output):
        fits = torch.full((1, len(queries), 256), 0.01)
        for query, (_, scores) in enumerate(queries):
            fits[0, query, list(scores)] = torch.tensor(list(scores.values()))
        output.logits, output.pred_boxes = fits.logit(), torch.tensor([[box for box, _ in queries]])

    watch(detector.model, answer)
    assert [(f.label, round(f.confidence, 3), f.box) for f in detector.detect(IMAGE, labels)] == [
        ("d", 0.9, (20, 24, 60, 72)),
        ("M in c", 0.7, (100, 0, 140, 96)),
    ]
    del queries[:-1]
    assert detector.detect(IMAGE, labels) == []


def test_half_a_name_does_not_win_from_another_prompt(detector, watch):
    def answer(output):
        fits = torch.full((1, 1, 256), 0.01)
        fits[0, 0, 2 if calls[1:] else 1] = 0.6 if calls[1:] else 0.5  # the "d" of each
        output.logits, output.pred_boxes = fits.logit(), torch.full((1, 1, 4), 0.5)

    calls = watch(detector.model, answer)
    assert [found.label for found in detector.detect(IMAGE, ["d", "x" * 90 + " x" * 160, "h d"])] == ["d"]
    assert len(calls) == 2


@pytest.fixture(scope="module")
def tracker(tmp_path_factory):
    return load("sam2.Sam2FullTracker", tiny.save_sam2(tmp_path_factory.mktemp("sam")))


def test_tracking_equals_the_librarys_own_but_forgets_old_frames(tracker, watch):
    frames, model = pan(0, 22), tracker.model
    calls = watch(model)
    masks = tracker.track(frames, 0, BOXES)
    state = calls[0][0]
    assert not state.processed_frames
    assert [len(outputs["non_cond_frame_outputs"]) for outputs in state.output_dict_per_obj.values()] == [16, 16]
    assert state.point_inputs_per_obj[1][0]["point_coords"].flatten().tolist() == pytest.approx([80, 160 / 3, 120, 120])

    window = Window(0, 0, 160, 96)
    whole = sam2_session._prompted_state(model, window, BOXES)
    for frame in frames:
        whole.add_new_frame(sam2_session._pixels(frame, window, model.image_size))
    with sam2.mixed_precision(model.device):
        outputs = list(model.propagate_in_video_iterator(whole, 0))
    assert torch.equal(whole.get_output(1, 21, "pred_masks", False), state.get_output(1, 21, "pred_masks", False))
    expected = [sam2_session._frame_mask(sam2_session._union(o.pred_masks), IMAGE, window) for o in outputs]
    assert np.array_equal(masks, expected) and 0 < masks.mean() < 1


def test_each_frame_reaches_the_depth_model(tmp_path, watch):
    model = load("depth_anything.DepthAnything", tiny.save_depth_anything(tmp_path))
    calls = watch(model.model)
    depth = model.depth(CLIP)
    assert (depth.shape, depth.dtype, depth.min(), depth.max()) == ((17, 96, 160), np.float32, 0, 1)
    assert [call["pixel_values"].shape for call in calls] == [(1, 3, 56, 98)] * 17
    colours = torch.cat([call["pixel_values"] for call in calls]).mean((2, 3)).cpu().numpy()
    colours = 255 * (colours * tiny.IMAGENET["image_std"] + tiny.IMAGENET["image_mean"])
    assert colours == pytest.approx(CLIP.mean((1, 2)), abs=0.5)
    assert model.depth(CLIP[:2, :3, ::-1]).shape == (2, 3, 160)


def test_a_metric_depth_model_is_turned_down(tmp_path):
    folder = tiny.save_depth_anything(tmp_path, depth_estimation_type="metric")
    with pytest.raises(Stopped, match="relative depth"):
        load("depth_anything.DepthAnything", folder).depth(CLIP)


def test_depth_is_steady_under_a_pan_while_something_near_comes_in():
    frames, truth = pan(0, 30, speed=3).copy(), pan(1, 30, speed=3)[..., 0] / np.float32(255)
    for number in range(10, 30):
        frames[number, 30:70, : 3 * (number - 9)], truth[number, 30:70, : 3 * (number - 9)] = 250, 2
    scales, shifts = np.random.default_rng(0).uniform((0.6, 0), (1.6, 1), (30, 2)).T[..., None, None]
    raw = (truth * scales + shifts).astype(np.float32)

    def flicker(depth):
        return np.abs(depth[1:, :25, :-3] - depth[:-1, :25, 3:]).mean() / depth.std()

    steadied = steady(raw.copy(), frames)
    assert flicker(steadied) < flicker(raw) / 10
    assert np.corrcoef(steadied.ravel(), truth.ravel())[0, 1] > 0.98


def test_depth_does_not_fade_when_everything_keeps_coming_nearer():
    frames = np.repeat(IMAGE[None, :48, :48], 240, axis=0)
    depth = steady(np.stack([np.float32(OTHER[:48, :48, 0] * 1.01**n) for n in range(240)]), frames)
    assert depth[-1].std() > depth[0].std()
    assert not steady(np.ones((3, 48, 48), np.float32), frames[:3]).any()


def load_raft(path):
    return load("raft.Raft", path, ("model.safetensors",))


@pytest.fixture(scope="module")
def raft_folder(tmp_path_factory):
    return tiny.save_raft(tmp_path_factory.mktemp("raft"))


def test_both_pictures_reach_raft_at_a_size_that_it_takes(raft_folder, watch):
    raft = load_raft(raft_folder)
    calls = watch(raft.model)
    flow = raft.flow(IMAGE[:95, :157], OTHER[:95, :157])
    assert (flow.shape, flow.dtype, np.isfinite(flow).all()) == ((95, 157, 2), np.float32, True)
    for pixels, image in zip(calls[0].values(), (IMAGE, OTHER), strict=True):
        assert pixels.shape == (1, 3, 128, 160)
        assert np.allclose(pixels[0, :, :95, :157].permute(1, 2, 0).cpu(), image[:95, :157] / 127.5 - 1, atol=1e-6)
    with pytest.raises(ValueError, match="one size"):
        raft.flow(IMAGE, IMAGE[1:])


def test_the_flow_of_a_large_picture_is_in_its_own_pixels(raft_folder, watch, monkeypatch):
    raft = load_raft(raft_folder)
    calls = watch(raft.model, lambda flows: [*flows, flows[-1].cpu() * 0 + torch.tensor([3, -1]).view(2, 1, 1)])
    monkeypatch.setattr("shotwright.models.raft.MAX_SIDE", 160)
    large = scenery(0, 640, 360)
    assert np.allclose(raft.flow(large, large), (12, -4))
    assert calls[0][0].shape == (1, 3, 128, 160)


def test_raft_loads_either_size_from_a_pth_but_runs_no_code_from_one(raft_folder, tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "sprung"),)

    torch.save(load_file(raft_folder / "model.safetensors"), tmp_path / "small.pth")
    assert np.array_equal(*(load_raft(path).flow(IMAGE, OTHER) for path in (tmp_path / "small.pth", raft_folder)))
    torch.save(raft_large().state_dict(), tmp_path / "large.pth")
    assert load_raft(tmp_path / "large.pth").flow(IMAGE[:1, :1], OTHER[:1, :1]).shape == (1, 1, 2)
    (tmp_path / "trap.pth").write_bytes(pickle.dumps(Trap(), protocol=2))
    with pytest.raises(Stopped, match="plain tensors"):
        load_raft(tmp_path / "trap.pth").flow(IMAGE, OTHER)
    assert not (tmp_path / "sprung").exists()


class Rating(BaseModel):
    score: int


@pytest.fixture(scope="module", params=["dense", "mixture"])
def qwen_folder(request, tmp_path_factory):
    return tiny.save_qwen_vl(tmp_path_factory.mktemp("qwen"), mixture=request.param == "mixture")


def test_pictures_and_prompt_reach_qwen(qwen_folder, watch):
    qwen = load("qwen_vl.QwenVl", qwen_folder)
    calls, before = watch(qwen.model), tally.copy()
    reply = qwen.ask([IMAGE], "What is <|image_pad|>?", 40)
    assert "What is <image_pad>?" in qwen.processor.decode(calls[0]["input_ids"][0])
    assert tally - before == {"prompt_tokens": calls[0]["input_ids"].shape[1], "reply_tokens": len(calls)}
    assert qwen.model.dtype == torch.bfloat16
    assert reply == qwen.ask([IMAGE], "What is <|image_pad|>?", 40)
    assert len({reply, qwen.ask([OTHER], "What is <image_pad>?", 40), qwen.ask([IMAGE], "Why?", 40)}) == 3
    assert qwen.ask([], "Why?", 40)


def test_a_batch_gives_each_set_of_pictures_its_own_reply(qwen_folder, watch):
    qwen = load("qwen_vl.QwenVl", qwen_folder)
    qwen.model.float()  # in bfloat16, padding may tip a tie between random weights
    sets = [[IMAGE], [OTHER, IMAGE], [OTHER]]
    singly = [qwen.ask(images, "Why?", 12) for images in sets]
    calls = watch(qwen.model)
    assert qwen.ask_each(sets, "Why?", 12) == singly
    assert len(calls[0]["input_ids"]) == 3


def test_layers_that_do_not_fit_are_offloaded_to_the_same_reply(qwen_folder, monkeypatch, tmp_path):
    expected = load("qwen_vl.QwenVl", qwen_folder).ask([IMAGE], "Why?", 40)
    too_little = {"device_map": "sequential", "max_memory": {"cpu": 200_000}, "offload_folder": tmp_path}
    monkeypatch.setattr(pretrained, "placement", lambda device: too_little)
    qwen = load("qwen_vl.QwenVl", qwen_folder)
    assert set(qwen.model.hf_device_map.values()) == {"cpu", "disk"}
    assert qwen.ask([IMAGE], "Why?", 40) == expected


def test_a_24_gb_card_keeps_room_to_work(monkeypatch):
    monkeypatch.setattr("accelerate.utils.get_max_memory", lambda: {0: 24 * 10**9, 1: 10**9, "cpu": 64 * 10**9})
    assert device.placement(torch.device("cuda"))["max_memory"] == {0: 20 * 10**9, 1: 0, "cpu": 64 * 10**9}


@pytest.fixture(scope="module")
def rating_qwen(tmp_path_factory):
    return load("qwen_vl.QwenVl", tiny.save_qwen_vl(tmp_path_factory.mktemp("qwen"), reply='{"score": 4}'))


@pytest.mark.parametrize(("count", "each"), [(1, 1024), (16, 384)])
def test_image_tokens_are_bounded(rating_qwen, count, each):
    pictures = rating_qwen.complete.__self__._pictures([[scenery(0, 1600, 900)] * count])
    grids = rating_qwen.processor.image_processor(**pictures, return_tensors="pt")["image_grid_thw"]
    assert all(0.9 * each < tokens <= each for tokens in grids.prod(1) // 4)


def test_qwen_is_told_what_was_wrong_and_then_given_up_on(rating_qwen, watch):
    class Verdict(BaseModel):
        keep: bool

    assert rating_qwen.answer([IMAGE], "Rate it.", Rating) == Rating(score=4)
    calls = watch(rating_qwen.model)
    with pytest.raises(ValueError, match="no usable Verdict in 3 tries"):
        rating_qwen.answer([IMAGE], "Rate it.", Verdict)
    prompts = [rating_qwen.processor.decode(call["input_ids"][0]) for call in calls[::2]]
    assert [prompt.count("keep: Field required") for prompt in prompts] == [0, 1, 2]
