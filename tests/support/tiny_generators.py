"""Tiny generators with random weights, of the real classes, saved as their publishers save the real ones."""

import json
import math
import string
from pathlib import Path

import diffusers
import torch
import transformers
from safetensors.torch import save_file
from tokenizers.pre_tokenizers import ByteLevel

from shotwright.models.generators.rules import SETTINGS_FILE

VIDEO_SETTINGS = {"width": 96, "height": 64, "window": 17, "overlap": 5, "steps": 2}
IMAGE_SETTINGS = {"width": 128, "height": 128, "steps": 2}
WIDTH, TEXT_WIDTH = 24, 16
WAN = {"num_attention_heads": 2, "attention_head_dim": WIDTH // 2, "freq_dim": 16, "ffn_dim": 32, "num_layers": 2}
T5 = {"vocab_size": 128, "d_model": TEXT_WIDTH, "d_kv": 8, "d_ff": 16, "num_layers": 1, "num_heads": 2}
FLUX = {"num_layers": 1, "num_single_layers": 1, "attention_head_dim": 16, "num_attention_heads": 2, "in_channels": 16}
FLUX_VAE = {
    "down_block_types": ("DownEncoderBlock2D",) * 4,
    "up_block_types": ("UpDecoderBlock2D",) * 4,
    "block_out_channels": (8,) * 4,
    "layers_per_block": 1,
    "latent_channels": 4,
    "norm_num_groups": 2,
}
# As `comfy_weights` makes it.
COMFY_VACE = {"num_attention_heads": 1, "ffn_dim": 32, "num_layers": 2, "vace_layers": [0, 1]}
WAN_FILES = {"diffusion_model": "vace.safetensors", "text_encoder": "umt5.safetensors", "vae": "wan2.1.safetensors"}
WAN_FILES |= {"configs": "vace-configs"}


def save_vace_configs(models) -> None:
    """Beside ComfyUI's files: a text encoder as it takes one, and a pipeline's folder with no weights."""
    text_encoder = transformers.UMT5EncoderModel(transformers.UMT5Config(**T5 | {"d_model": 4096}))
    parts = {"text_encoder": text_encoder, "vae": diffusers.AutoencoderKLWan(base_dim=8)}
    network = diffusers.WanVACETransformer3DModel(**COMFY_VACE)
    folder = _save(
        diffusers.WanVACEPipeline(**_wan_parts() | parts, transformer=network), models / "vace-configs", VIDEO_SETTINGS
    )
    tensors = {name: tensor.clone() for name, tensor in text_encoder.state_dict().items() if "embed_tokens" not in name}
    (models / "text_encoders").mkdir()
    save_file(tensors | {"spiece_model": torch.zeros(9, dtype=torch.uint8)}, models / "text_encoders/umt5.safetensors")
    for weights in folder.rglob("*.safetensors"):
        weights.unlink()


def save_vace(folder) -> Path:
    torch.manual_seed(0)
    network = diffusers.WanVACETransformer3DModel(**WAN, text_dim=TEXT_WIDTH, vace_layers=[0, 1])
    return _save(diffusers.WanVACEPipeline(**_wan_parts(), transformer=network), folder, VIDEO_SETTINGS)


def save_wan22_ti2v(folder, kind=diffusers.WanPipeline, in_channels=48) -> Path:
    torch.manual_seed(0)
    vae = _wan_vae(48, is_residual=True, in_channels=12, out_channels=12, patch_size=2, scale_factor_spatial=16)
    network = diffusers.WanTransformer3DModel(**WAN, text_dim=TEXT_WIDTH, in_channels=in_channels, out_channels=48)
    pipeline = kind(**_wan_parts() | {"vae": vae}, transformer=network, expand_timesteps=True)
    return _save(pipeline, folder, VIDEO_SETTINGS | {"overlap": 1})


def save_lucy(folder) -> Path:
    return save_wan22_ti2v(folder, diffusers.LucyEditPipeline, in_channels=96)


def save_wan22_a14b(folder) -> Path:
    torch.manual_seed(0)
    early, late = (diffusers.WanTransformer3DModel(**WAN, text_dim=TEXT_WIDTH, in_channels=36) for _ in range(2))
    pipeline = diffusers.WanImageToVideoPipeline(
        **_wan_parts(), transformer=early, transformer_2=late, boundary_ratio=0.9
    )
    return _save(pipeline, folder, VIDEO_SETTINGS | {"overlap": 1})


def save_klein(folder) -> Path:
    torch.manual_seed(0)
    tokenizer = transformers.Qwen2Tokenizer(vocab=_numbered([*_bytes(), "<|endoftext|>"]), merges=[])
    tokenizer.chat_template = "{{ messages[0].content }}"
    heads = {"num_attention_heads": 1, "num_key_value_heads": 1, "head_dim": 8}
    # The pipeline reads layers 9, 18 and 27.
    text = transformers.Qwen3Config(vocab_size=260, hidden_size=8, intermediate_size=8, num_hidden_layers=28, **heads)
    pipeline = diffusers.Flux2KleinPipeline(
        scheduler=diffusers.FlowMatchEulerDiscreteScheduler(use_dynamic_shifting=True),
        vae=diffusers.AutoencoderKLFlux2(**FLUX_VAE),
        text_encoder=transformers.Qwen3ForCausalLM(text),
        tokenizer=tokenizer,
        transformer=diffusers.Flux2Transformer2DModel(
            **FLUX, joint_attention_dim=24, axes_dims_rope=(4, 4, 4, 4), guidance_embeds=False
        ),
        is_distilled=True,
    )
    return _save(pipeline, folder, IMAGE_SETTINGS)


def save_kontext(folder) -> Path:
    torch.manual_seed(0)
    words = ["<|startoftext|>", "<|endoftext|>", *_bytes(), *(f"{byte}</w>" for byte in _bytes())]
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
    clip = transformers.CLIPTextConfig(
        vocab_size=len(words), max_position_embeddings=512, bos_token_id=0, eos_token_id=1, **sizes
    )
    pipeline = diffusers.FluxKontextPipeline(
        scheduler=diffusers.FlowMatchEulerDiscreteScheduler(use_dynamic_shifting=True),
        vae=diffusers.AutoencoderKL(**FLUX_VAE, scaling_factor=1.0, shift_factor=0.1),
        text_encoder=transformers.CLIPTextModel(clip),
        tokenizer=transformers.CLIPTokenizer(vocab=_numbered(words), merges=[], model_max_length=512),
        text_encoder_2=transformers.T5EncoderModel(transformers.T5Config(**T5)),
        tokenizer_2=_t5_tokenizer(),
        transformer=diffusers.FluxTransformer2DModel(
            **FLUX,
            joint_attention_dim=TEXT_WIDTH,
            pooled_projection_dim=8,
            axes_dims_rope=(4, 4, 8),
            guidance_embeds=True,
        ),
    )
    return _save(pipeline, folder, IMAGE_SETTINGS)


def save_minimax(folder) -> Path:
    torch.manual_seed(0)
    folder = Path(folder)
    _loud(_wan_vae()).save_pretrained(folder / "vae")
    _unipc().save_pretrained(folder / "scheduler")
    (folder / "transformer").mkdir()
    config = {"_class_name": "Transformer3DModel", **WAN, "in_channels": 48, "out_channels": 16}
    (folder / "transformer/config.json").write_text(json.dumps(config))
    save_file(_random(minimax_shapes()), folder / "transformer/diffusion_pytorch_model.safetensors")
    return change_settings(folder, **VIDEO_SETTINGS)


def save_recammaster(folder) -> Path:
    torch.manual_seed(0)
    network = diffusers.WanTransformer3DModel(**WAN, text_dim=TEXT_WIDTH)
    folder = _save(diffusers.WanPipeline(**_wan_parts(), transformer=network), folder, VIDEO_SETTINGS)
    torch.save(_random(recammaster_shapes()), folder / "step20000.ckpt")
    return folder


def change_settings(folder, **settings) -> Path:
    path = Path(folder) / SETTINGS_FILE
    path.write_text(json.dumps((json.loads(path.read_text()) if path.exists() else {}) | settings))
    return Path(folder)


def minimax_shapes():
    """The tensors of its authors' network, at this size."""
    block = {"ffn.net.0.proj": (WAN["ffn_dim"], WIDTH), "ffn.net.2": (WIDTH, WAN["ffn_dim"])}
    block |= {f"attn1.to_{name}": (WIDTH, WIDTH) for name in ("q", "k", "v", "out.0")}
    layers = {
        "patch_embedding": (WIDTH, 48, 1, 2, 2),
        "condition_embedder.time_embedder.linear_1": (WIDTH, WAN["freq_dim"]),
        "condition_embedder.time_embedder.linear_2": (WIDTH, WIDTH),
        "condition_embedder.time_proj": (6 * WIDTH, WIDTH),
        "proj_out": (64, WIDTH),
    }
    bare = {"attn1.norm_q.weight": (WIDTH,), "attn1.norm_k.weight": (WIDTH,), "scale_shift_table": (1, 6, WIDTH)}
    return _with_biases(layers | _in_blocks(block)) | _in_blocks(bare) | {"scale_shift_table": (1, 2, WIDTH)}


def recammaster_shapes():
    """The tensors of its authors' network, at this size."""
    attentions = "self_attn", "cross_attn"
    block = {"ffn.0": (WAN["ffn_dim"], WIDTH), "ffn.2": (WIDTH, WAN["ffn_dim"]), "norm3": (WIDTH,)}
    block |= {f"{attention}.{name}": (WIDTH, WIDTH) for attention in attentions for name in "qkvo"}
    block |= {"cam_encoder": (WIDTH, 12), "projector": (WIDTH, WIDTH)}
    layers = {
        "patch_embedding": (WIDTH, 16, 1, 2, 2),
        "text_embedding.0": (WIDTH, TEXT_WIDTH),
        "text_embedding.2": (WIDTH, WIDTH),
        "time_embedding.0": (WIDTH, WAN["freq_dim"]),
        "time_embedding.2": (WIDTH, WIDTH),
        "time_projection.1": (6 * WIDTH, WIDTH),
        "head.head": (64, WIDTH),
    }
    bare = {f"{attention}.norm_{name}.weight": (WIDTH,) for attention in attentions for name in "qk"}
    bare["modulation"] = 1, 6, WIDTH
    return _with_biases(layers | _in_blocks(block)) | _in_blocks(bare) | {"head.modulation": (1, 2, WIDTH)}


def _in_blocks(shapes):
    return {f"blocks.{n}.{name}": shape for n in range(WAN["num_layers"]) for name, shape in shapes.items()}


def _with_biases(layers):
    weights = {f"{name}.weight": shape for name, shape in layers.items()}
    return weights | {f"{name}.bias": shape[:1] for name, shape in layers.items()}


def _random(shapes):
    return {
        name: torch.randn(shape) / math.sqrt(math.prod(shape[1:]) if name.endswith("weight") else 16)
        for name, shape in shapes.items()
    }


def _loud(network):
    """Layers that keep a signal's strength. As initialised, they fade an input to less than a level in 255."""
    for name, layer in network.named_modules():
        if isinstance(layer, torch.nn.Linear | torch.nn.Conv2d | torch.nn.Conv3d):
            torch.nn.init.kaiming_normal_(layer.weight, nonlinearity="linear")
        elif isinstance(layer, torch.nn.Embedding):
            torch.nn.init.normal_(layer.weight)
        elif name.endswith("attn.norm_q"):  # FLUX sees its picture through attention, which would else average it away
            torch.nn.init.constant_(layer.weight, 4)
    return network


def _bytes():
    return sorted(ByteLevel.alphabet())


def _numbered(words):
    return {word: number for number, word in enumerate(words)}


def _t5_tokenizer():
    pieces = ["<pad>", "</s>", "<unk>", "▁", *string.ascii_letters, *string.digits, *string.punctuation]
    return transformers.T5Tokenizer(vocab=[(piece, -1.0) for piece in pieces], extra_ids=0)


def _wan_vae(channels=16, **options):
    statistics = {"latents_mean": [0.05] * channels, "latents_std": [0.5] * channels}
    return diffusers.AutoencoderKLWan(
        base_dim=4, z_dim=channels, dim_mult=[1, 1, 1, 1], num_res_blocks=1, **statistics, **options
    )


def _unipc():
    return diffusers.UniPCMultistepScheduler(prediction_type="flow_prediction", use_flow_sigmas=True, flow_shift=3.0)


def _wan_parts():
    text_encoder = transformers.UMT5EncoderModel(transformers.UMT5Config(**T5))
    return {"tokenizer": _t5_tokenizer(), "text_encoder": text_encoder, "vae": _wan_vae(), "scheduler": _unipc()}


def _save(pipeline, folder, settings):
    for part in pipeline.components.values():
        if isinstance(part, torch.nn.Module):
            _loud(part)
    pipeline.save_pretrained(folder)
    return change_settings(folder, **settings)
