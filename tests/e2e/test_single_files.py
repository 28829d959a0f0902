"""Wan and FLUX weights as ComfyUI keeps them. The files and the right answers come from ComfyUI's own networks."""

import json
from pathlib import Path

import diffusers
import pytest
import torch
from safetensors.torch import load_file, save_file
from torch.testing import assert_close

import tiny_generators
from helpers import rolling_ball
from shotwright.errors import Refused, Stopped
from shotwright.graph.registry import all_nodes
from shotwright.graph.settings import Host
from shotwright.models.backends import LazyModel
from shotwright.models.generators.from_files import network_of, read_tensors
from shotwright.models.profiles import LARGE
from shotwright.models.roles import ImageEditor, Remover, VideoEditor
from shotwright.models.single_files import Family
from tiny_generators import COMFY_VACE, WAN_FILES

pytestmark = pytest.mark.usefixtures("no_gradients")
WAN22_VAE = {"z_dim": 48, "is_residual": True, "in_channels": 12, "out_channels": 12, "patch_size": 2}


@pytest.fixture
def no_gradients():
    with torch.no_grad():
        yield


@pytest.fixture(scope="module")
def cases(comfy_models):
    return torch.load(comfy_models / "cases.pt")


def loaded(kind, config, path):
    return network_of(kind, config, read_tensors(path, torch.float32), torch.float32)


def cast_of(models, node, **widgets):
    host = Host(model_root=models, model_folders={folder.name: (folder,) for folder in models.iterdir()})
    return all_nodes()[f"ShotwrightUse{node}Files"].function(host, **widgets).cast("small", host)


def in_fp8(tensors, scale_name):
    for name in [name for name, tensor in tensors.items() if name.endswith(".weight") and tensor.ndim == 2]:
        scale = tensors[name].abs().max() / 448
        tensors |= {name: (tensors[name] / scale).to(torch.float8_e4m3fn), name[:-6] + scale_name: scale}
    return tensors | {"scaled_fp8": torch.zeros(0)}


@pytest.mark.parametrize(
    ("resave", "error"),
    [
        (lambda tensors: tensors, 1e-4),
        (
            lambda tensors: {f"model.diffusion_model.{n}": t for n, t in tensors.items()} | {"vae.x": torch.ones(1)},
            1e-4,
        ),
        (lambda tensors: in_fp8(tensors, "scale_weight"), 0.15),
        (lambda tensors: in_fp8(tensors, "weight_scale"), 0.15),
    ],
)
def test_vace_computes_what_it_does_in_comfyui(comfy_models, cases, tmp_path, resave, error):
    save_file(resave(load_file(comfy_models / "diffusion_models/vace.safetensors")), tmp_path / "file")
    latents, text, control, expected = cases["vace"]
    network = loaded(diffusers.WanVACETransformer3DModel, COMFY_VACE, tmp_path / "file")
    made = network(latents, torch.tensor([700.0]), text, control_hidden_states=control).sample
    assert (made - expected).norm() / expected.norm() < error


@pytest.mark.parametrize(("name", "config"), [("wan2.1", {}), ("wan2.2", WAN22_VAE)])
def test_wans_vaes_compute_what_they_do_in_comfyui(comfy_models, cases, name, config):
    vae = loaded(diffusers.AutoencoderKLWan, {"base_dim": 8} | config, comfy_models / f"vae/{name}.safetensors")
    video, latents, decoded = cases[name]
    assert_close(vae.encode(video).latent_dist.mode(), latents, atol=1e-3, rtol=1e-3)
    assert_close(vae.decode(latents).sample, decoded, atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize("kind", [diffusers.AutoencoderKL, diffusers.AutoencoderKLFlux2])
def test_so_do_fluxs(comfy_models, cases, kind):
    config = {"down_block_types": ["DownEncoderBlock2D"] * 2, "up_block_types": ["UpDecoderBlock2D"] * 2}
    config |= {"block_out_channels": [32, 32], "layers_per_block": 1, "latent_channels": 4}
    tensors = read_tensors(comfy_models / "vae/flux.safetensors", torch.float32)
    if kind is diffusers.AutoencoderKLFlux2:
        homes = {"quant_conv": "encoder.", "post_quant_conv": "decoder."}
        tensors = {homes.get(name.partition(".")[0], "") + name: tensor for name, tensor in tensors.items()}
        tensors |= {f"bn.{name}": t for name, t in torch.nn.BatchNorm2d(16, affine=False).state_dict().items()}
    latents, decoded = cases["flux"]
    assert_close(network_of(kind, config, tensors, torch.float32).decode(latents).sample, decoded, atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize(
    ("name", "kind", "config"),
    [
        ("kontext", diffusers.FluxTransformer2DModel, {"guidance_embeds": True}),
        (
            "klein",
            diffusers.Flux2Transformer2DModel,
            {"guidance_embeds": False, "num_attention_heads": 24, "joint_attention_dim": 7680},
        ),
    ],
)
def test_every_tensor_of_a_flux_has_its_place_at_the_real_width(comfy_models, name, kind, config):
    shapes = json.loads((comfy_models / f"{name}.json").read_bytes())
    tensors = {key: torch.empty(shape, device="meta") for key, shape in shapes.items()}
    count = sum(tensor.numel() for tensor in tensors.values())
    network = network_of(kind, config | {"num_layers": 1, "num_single_layers": 1}, tensors, torch.bfloat16)
    assert network.num_parameters() == count


def test_the_node_fills_vaces_roles_with_no_other_weights_at_hand(comfy_models):
    assert not list((comfy_models / "vace-configs").rglob("*.safetensors"))
    cast = cast_of(comfy_models, "Wan", **WAN_FILES)
    assert cast[VideoEditor] == cast[Remover] and cast[Remover].name == "vace" and cast[Remover].is_downloaded()
    frames, masks = rolling_ball(5)
    made = LazyModel(cast[VideoEditor]).repaint(frames, masks, "a hat", None, 16, 0)
    assert made.shape == frames.shape and (made != frames)[masks].mean() > 0.9

    wrong = cast_of(comfy_models, "Wan", **WAN_FILES | {"vae": "wan2.2.safetensors"})[Remover]
    assert LazyModel(wrong).identity() != LazyModel(cast[Remover]).identity()
    with pytest.raises(Stopped, match=r'"wan2\.2\.safetensors" does not fit the vae'):
        LazyModel(wrong).remove(frames, masks)
    wrong = cast_of(comfy_models, "Wan", **WAN_FILES | {"text_encoder": "../vae/flux.safetensors"})[Remover]
    with pytest.raises(Stopped, match="does not fit the text_encoder"):
        LazyModel(wrong).remove(frames, masks)


@pytest.mark.parametrize("save", [tiny_generators.save_klein, tiny_generators.save_kontext])
def test_a_flux_from_files_draws_what_its_folder_does(tmp_path, save):
    folder, image = save(tmp_path / "flux"), rolling_ball(1)[0][0]
    whole = Host().find_model(LARGE[ImageEditor], str(folder))
    files = {
        part.name: next(part.glob("*.safetensors")) for part in folder.iterdir() if any(part.glob("*.safetensors"))
    }
    apart = Family("", LARGE[ImageEditor], ()).of(files, str(folder))
    assert (LazyModel(apart).edit(image, "a hat", 0) == LazyModel(whole).edit(image, "a hat", 0)).all()


def header_only(path, shapes):
    path.parent.mkdir(exist_ok=True)
    save_file({name: torch.zeros(shape, dtype=torch.uint8) for name, shape in shapes.items()}, path)
    return path.name


VACE = {"vace_patch_embedding.weight": (1,)}
GUIDED = {"guidance_in.in_layer.weight": (1,)}


@pytest.mark.parametrize(
    ("node", "name", "shapes", "more", "configs"),
    [
        ("Wan", "a", {"patch_embedding.weight": (1536, 16)} | VACE, "", "Wan2.1-VACE-1.3B-diffusers"),
        ("Wan", "a", {"patch_embedding.weight": (5120, 16)} | VACE, "", "Wan2.1-VACE-14B-diffusers"),
        ("Wan", "a", {"patch_embedding.weight": (3072, 48)}, "", "Wan2.2-TI2V-5B-Diffusers"),
        ("Wan", "a", {"patch_embedding.weight": (5120, 36)}, "low_noise_model", "Wan2.2-I2V-A14B-Diffusers"),
        ("Flux", "a", {"img_in.weight": (3072, 64)} | GUIDED, "t5xxl", "FLUX.1-Kontext-dev"),
        ("Flux", "a", {"img_in.weight": (3072, 128)}, "", "FLUX.2-klein-4B"),
        ("Flux", "klein-base", {"img_in.weight": (4096, 128)}, "", "FLUX.2-klein-base-9B"),
    ],
)
def test_a_file_is_known_by_its_tensors(tmp_path, node, name, shapes, more, configs):
    for folder in "diffusion_models", "text_encoders", "vae":
        file = header_only(tmp_path / folder / f"{name}.safetensors", shapes)
    widgets = dict.fromkeys(["diffusion_model", "text_encoder", "vae"], file)
    cast = cast_of(tmp_path, node, **widgets | ({more: file} if more else {}))
    assert {Path(backend.configs).name for backend in cast.values() if backend.single_files} == {configs}
    with pytest.raises(Refused, match=f"also needs a {more or 'vae'}"):
        cast_of(tmp_path, node, **widgets | ({} if more else {"vae": ""}))


def test_other_files_are_refused_by_name(tmp_path):
    text_to_video = header_only(tmp_path / "diffusion_models/t2v.safetensors", {"patch_embedding.weight": (8, 16)})
    (tmp_path / "diffusion_models/q4.gguf").write_bytes(b"GGUF" + bytes(100))
    for name, message in {text_to_video: "none of Wan", "q4.gguf": "GGUF", "gone": "is no file", "": "choose"}.items():
        with pytest.raises(Refused, match=message):
            cast_of(tmp_path, "Wan", diffusion_model=name)
    with pytest.raises(ValueError, match="quantised"):
        read_tensors(tmp_path / "diffusion_models" / text_to_video, torch.float32)
