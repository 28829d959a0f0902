"""Each generator, as a tiny instance of its real classes that is loaded as a user's own folder would be."""

import functools
import shutil
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file

import tiny_generators
from helpers import pan, scenery
from shotwright.errors import Stopped
from shotwright.models.backends import Backend, LazyModel
from shotwright.models.generators import flux, loading, recammaster, wan, wan22
from shotwright.models.generators.retiming import pick_frames

INDEX = "model_index.json"
LOADERS = {
    "vace": ("vace.Vace", INDEX),
    "wan22_ti2v": ("wan22.Wan22", INDEX),
    "wan22_a14b": ("wan22.Wan22", INDEX),
    "klein": ("flux.FluxEditor", INDEX),
    "kontext": ("flux.FluxEditor", INDEX),
    "minimax": ("minimax.MiniMaxRemover", "transformer/config.json"),
    "recammaster": ("recammaster.ReCamMaster", "step20000.ckpt"),
}
JOBS = [
    ("vace", "repaint"),
    ("vace", "remove"),
    ("vace", "follow_depth"),
    ("minimax", "remove"),
    ("wan22_ti2v", "animate"),
    ("wan22_a14b", "animate"),
    ("recammaster", "reshoot"),
    ("klein", "edit"),
    ("kontext", "edit"),
]
ARGUMENTS = {
    "repaint": "frames masks prompt reference fps seed",
    "remove": "frames masks fps seed",
    "follow_depth": "depth first_frame prompt fps seed",
    "animate": "first_frame prompt count fps seed",
    "reshoot": "frames poses prompt fps seed",
    "edit": "image prompt seed",
}


def load(kind, folder):
    loader, marker = LOADERS[kind]
    return LazyModel(Backend(kind, f"generators.{loader}", "", files=(marker,)).named(str(folder), Path()))


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    return functools.cache(lambda kind: getattr(tiny_generators, f"save_{kind}")(tmp_path_factory.mktemp(kind)))


@pytest.fixture(scope="module")
def models(saved):
    return functools.cache(lambda kind: load(kind, saved(kind)))


@pytest.fixture
def copy_of(saved, tmp_path):
    return lambda kind: shutil.copytree(saved(kind), tmp_path / kind)


def inputs(count=5, size=(96, 64), fps=16, variant=0):
    width, height = size
    frames, masks = pan(variant, count, size=size), np.zeros((count, height, width), bool)
    masks[:, 16:48, 24 : 56 + 16 * variant] = True
    poses = np.tile(np.eye(4, dtype=np.float32), (count, 1, 1))
    poses[:, variant, 3] = np.linspace(0, 2, count)
    return {
        "frames": frames,
        "first_frame": frames[0],
        "image": frames[0],
        "masks": masks,
        "depth": frames[..., 0] / np.float32(255),
        "poses": poses,
        "reference": scenery(5 + variant, 41, 30),
        "prompt": ["a red fox", "the blue whale that swims by a very old lighthouse at dawn"][variant],
        "count": count,
        "fps": fps,
        "seed": variant,
    }


def call(model, method, given):
    return getattr(model, method)(**{name: given[name] for name in ARGUMENTS[method].split()})


def pixels(model, method, given):
    result = call(model, method, given)
    return getattr(result, "frames", result)


@contextmanager
def watching(owner, method):
    """The arguments of each call, which goes ahead as usual."""
    calls, original = [], getattr(owner, method)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(owner, method, lambda *given, **named: calls.append((given, named)) or original(*given, **named))
        yield calls


@pytest.mark.parametrize(("kind", "method"), JOBS)
def test_every_input_reaches_the_model(models, kind, method):
    model, usual, other = models(kind), inputs(), inputs(variant=1)
    # Deep inside both masks, only the model can have made a difference.
    inside = np.s_[..., 24:40, 32:48, :]

    def shapes(given):
        """Less its colour, since the correction of colours also looks at the inputs."""
        part = pixels(model, method, given)[inside].astype(float)
        return np.sign(np.diff(part, axis=-2))

    before = shapes(usual)
    assert np.array_equal(shapes(usual), before)
    for name in sorted(set(ARGUMENTS[method].split()) - {"fps", "count"}):
        assert (shapes(usual | {name: other[name]}) * before < 0).any(), name


@pytest.mark.parametrize(("kind", "method"), JOBS)
@pytest.mark.parametrize(("count", "size", "fps"), [(1, (67, 131), 8), (43, (131, 75), 50)])
def test_any_size_length_and_rate_comes_back(models, kind, method, count, size, fps):
    given = inputs(count, size, fps)
    source = given["frames"].copy()
    result = call(models(kind), method, given)
    made = getattr(result, "frames", result)
    assert made.dtype == np.uint8 and made.shape == (source[0] if method == "edit" else source).shape
    assert np.array_equal(given["frames"], source)
    if method in ("repaint", "remove"):
        changed = getattr(result, "changed", given["masks"])
        assert changed[given["masks"]].all() and changed.mean() < 0.2
        assert np.array_equal(made[~changed], source[~changed])
        assert all((a != b).any(axis=-1)[mask].mean() > 0.9 for a, b, mask in zip(made, source, changed, strict=True))


@pytest.mark.parametrize("kind", ["vace", "minimax"])
def test_a_remover_never_sees_the_object(models, kind):
    given = inputs()
    disguised = np.where(given["masks"][..., None], 255 - given["frames"], given["frames"])
    results = (pixels(models(kind), "remove", given | {"frames": frames}) for frames in (given["frames"], disguised))
    assert np.array_equal(*results)


def test_vace_is_shown_finished_frames_unmasked_and_depth_masked(models):
    given = inputs(29)
    first_window = call(models("vace"), "follow_depth", given | {"depth": given["depth"][:17]})
    with watching(type(models("vace").pipeline), "__call__") as calls:
        made = call(models("vace"), "follow_depth", given)
    (video, mask), (later_video, later_mask) = ((np.stack(c["video"]), np.stack(c["mask"])) for _, c in calls)
    assert np.array_equal(video[0], given["first_frame"]) and not mask[0].any() and (mask[1:] == 255).all()
    assert np.array_equal(video[1:, ..., 2], given["frames"][1:17, ..., 0])
    assert np.array_equal(later_video[5:, ..., 2], given["frames"][17:, ..., 0])
    assert not later_mask[:5].any() and (later_mask[5:] == 255).all()
    assert np.array_equal(later_video[:5], first_window[12:]) and np.array_equal(made[:12], first_window[:12])


@pytest.mark.parametrize(("kind", "lengths"), [("wan22_ti2v", [13, 13]), ("wan22_a14b", [17])])
def test_a_second_of_action_is_made_at_the_model_s_own_rate(models, kind, lengths):
    with watching(type(models(kind).pipeline), "__call__") as calls:
        call(models(kind), "animate", inputs(31, fps=30))
    assert [named["num_frames"] for _, named in calls] == lengths


def test_recammaster_gets_every_fourth_pose_of_a_full_window_and_keeps_its_opening(models):
    model, given = models("recammaster"), inputs(22, fps=8)
    with watching(wan, "encode") as encoded, watching(wan, "decode") as decoded:
        call(model, "reshoot", given)
    travelled = given["poses"][[12, 16, 20, 21, 21], 0, 3]
    assert model.attention.camera.tolist() == [[1, 0, 0, x, 0, 1, 0, 0, 0, 0, 1, 0] for x in travelled]
    assert [video.shape[2] for (_, video), _ in encoded] == [17, 17, 5]
    with torch.no_grad():
        assert torch.allclose(decoded[1][0][1][:, :, :2], wan.encode(*encoded[2][0]), atol=1e-4)
    assert model.pipeline.scheduler.sigmas.tolist() == pytest.approx([1, 5 / 6, 0])


@pytest.mark.parametrize("fps", [15, 24000 / 1001, 24, 25, 30, 50, 60])
def test_recammaster_takes_ten_seconds_in_one_window(fps):
    assert recammaster.one_window_stride(81, fps, recammaster.RULES) == 1
    count = round(10 * fps)
    assert len(pick_frames(count, recammaster.one_window_stride(count, fps, recammaster.RULES))) <= 81
    assert fps / recammaster.one_window_stride(10 * count, fps, recammaster.RULES) >= 6


def test_published_models_get_their_trained_sizes():
    assert flux.kontext_size(16 / 9, flux.KONTEXT, 16) == (1392, 752)
    assert flux.KLEIN.size_for(512, 512, 16) == (1024, 1024)
    assert wan22.TI2V_5B.size_for(704, 1280, 32) == (1280, 704)


@pytest.mark.parametrize(("kind", "method"), dict(JOBS).items())
@pytest.mark.parametrize("offload", ["model", "group"])
def test_bfloat16_with_offloading_gives_nearly_the_same(models, copy_of, monkeypatch, kind, method, offload):
    expected, reseeded = (pixels(models(kind), method, inputs() | {"seed": seed}).astype(int) for seed in (0, 1))
    monkeypatch.setitem(loading.DTYPES, "cpu", torch.bfloat16)
    model = load(kind, tiny_generators.change_settings(copy_of(kind), offload=offload))
    made = pixels(model, method, inputs())
    assert model.pipeline.transformer.proj_out.weight.dtype == torch.bfloat16
    assert model.pipeline.vae.dtype == (torch.bfloat16 if method == "edit" else torch.float32)
    assert np.abs(made - expected).mean() < np.abs(reseeded - expected).mean() / 3


@pytest.mark.parametrize(("kind", "method"), [("vace", "repaint"), ("wan22_ti2v", "animate")])
def test_an_offloaded_vae_works_in_tiles(copy_of, kind, method):
    model = load(kind, tiny_generators.change_settings(copy_of(kind), width=544, height=160, steps=1, offload="model"))
    with watching(model.pipeline.vae, "tiled_encode") as encoded, watching(model.pipeline.vae, "tiled_decode") as made:
        assert pixels(model, method, inputs(2, (544, 160), 24)).shape == (2, 160, 544, 3)
    assert encoded and made


@pytest.mark.parametrize("kind", ["vace", "minimax"])
def test_a_remover_takes_an_empty_mask_or_a_full_one_but_not_one_of_another_shape(models, kind):
    frames, masks = inputs()["frames"], inputs()["masks"]
    assert np.array_equal(models(kind).remove(frames, masks & False).frames, frames)
    assert (models(kind).remove(frames, masks | True).frames != frames).mean() > 0.9
    with pytest.raises(ValueError, match="don't fit"):
        models(kind).remove(frames, masks[1:])


def test_minimax_is_shown_noise_then_the_masked_video_then_the_mask(models):
    pipeline, given = models("minimax").pipeline, inputs()
    with watching(wan, "encode") as encoded, watching(pipeline.transformer, "forward") as steps:
        call(models("minimax"), "remove", given)
    video, mask = (arguments[1] for arguments, _ in encoded)
    assert mask.unique().tolist() == [-1, 1] and (mask[0, :, given["masks"]] == 1).all()
    assert torch.equal(video, torch.where(mask == 1, 0, wan.to_video(given["frames"])))
    with torch.no_grad():
        conditions = torch.cat([wan.encode(pipeline.vae, part) for part in (video, mask)], dim=1)
    assert len(steps) == 2 and all(torch.equal(arguments[0][:, 16:], conditions) for arguments, _ in steps)


def test_minimax_passes_over_a_spare_tensor_and_stops_at_a_missing_one(copy_of):
    file = copy_of("minimax") / "transformer/diffusion_pytorch_model.safetensors"
    tensors = {name: tensor.clone() for name, tensor in load_file(file).items()} | {"spare": torch.zeros(1)}
    save_file(tensors, file)
    assert torch.equal(
        load("minimax", file.parents[1]).pipeline.transformer.proj_out.bias, tensors.pop("proj_out.bias")
    )
    save_file(tensors, file)
    with pytest.raises(Stopped, match=r"proj_out\.bias"):
        _ = load("minimax", file.parents[1]).pipeline


def test_a_folder_s_settings_reach_the_sampler(copy_of):
    model = load("vace", tiny_generators.change_settings(copy_of("vace"), steps=3, guidance=1, shift=8))
    with watching(model.pipeline.transformer, "forward") as steps:
        call(model, "repaint", inputs())
    assert [named["timestep"].item() for _, named in steps] == pytest.approx([1000, 941, 800], abs=2)


@pytest.mark.parametrize(
    ("kind", "other", "message"),
    [
        ("vace", "klein", "not a WanVACEPipeline"),
        ("klein", "vace", "not a Flux2"),
        ("wan22_ti2v", "recammaster", "text alone"),
        ("minimax", "vace", "as MiniMax-Remover's does"),
    ],
)
def test_a_model_of_another_kind_stops_the_run(saved, kind, other, message):
    with pytest.raises(Stopped, match=message):
        _ = load(kind, saved(other)).pipeline


class Touches:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_a_checkpoint_runs_no_code(copy_of):
    folder = copy_of("recammaster")
    torch.save({"weight": Touches(folder / "touched")}, folder / recammaster.CHECKPOINT)
    with pytest.raises(Stopped, match="plain tensors"):
        _ = load("recammaster", folder).pipeline
    assert not (folder / "touched").exists()


def test_a_checkpoint_without_its_base_downloads_nothing(copy_of):
    folder = copy_of("recammaster")
    (folder / INDEX).unlink()
    with pytest.raises(Stopped, match="must hold the files of Wan-AI"):
        _ = load("recammaster", folder).pipeline


def test_pickled_weights_are_refused(copy_of, models):
    folder = copy_of("vace")
    shutil.rmtree(folder / "vae")
    models("vace").pipeline.vae.save_pretrained(folder / "vae", safe_serialization=False)
    with pytest.raises(Stopped, match="safetensors"):
        _ = load("vace", folder).pipeline
