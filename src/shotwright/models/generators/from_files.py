"""A pipeline's parts from the single files that ComfyUI uses, which have their authors' names for the tensors."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import diffusers
import torch
import transformers
from accelerate import init_empty_weights
from diffusers.loaders import single_file_utils as converters
from safetensors.torch import load_file
from torch import Tensor

from shotwright.models.single_files import PREFIX

Tensors = dict[str, Tensor]

SCALES = ("weight_scale", "scale_weight")  # ComfyUI's name, and its older one
EXTRAS = (*SCALES, "input_scale", "scale_input", "comfy_quant", "scaled_fp8", "spiece_model")
RESIDUAL = {"residual.0": "norm1", "residual.2": "conv1", "residual.3": "norm2", "residual.6": "conv2"}
RESIDUAL |= {"shortcut": "conv_shortcut"}


def load_parts(
    files: Mapping[str, Path], index: dict[str, Any], configs: str, dtypes: dict[str, torch.dtype]
) -> dict[str, Any]:
    """`index` is the pipeline's, and `configs` its hub id or folder."""
    parts = {}
    for part, path in files.items():
        (library, name), dtype = index[part], dtypes.get(part, dtypes["default"])
        try:
            if library == "transformers":
                parts[part] = _text_encoder(
                    getattr(transformers, name), configs, part, read_tensors(path, dtype), dtype
                )
            else:
                kind = getattr(diffusers, name)
                parts[part] = network_of(
                    kind, kind.load_config(configs, subfolder=part), read_tensors(path, dtype), dtype
                )
        except (KeyError, RuntimeError, ValueError) as error:
            raise ValueError(f'"{path.name}" does not fit the {part} of {configs}: {str(error)[:300]}') from error
    return parts


def read_tensors(path: Path, dtype: torch.dtype) -> Tensors:
    """Weights in eight bits are widened to this type, with their scales."""
    saved = load_file(path)
    if any(name.startswith(PREFIX) for name in saved):
        saved = {name.removeprefix(PREFIX): tensor for name, tensor in saved.items() if name.startswith(PREFIX)}
    tensors = {}
    for name, tensor in saved.items():
        layer, _, last = name.rpartition(".")
        if last in EXTRAS:
            continue
        scale = next((saved[key] for own in SCALES if (key := f"{layer}.{own}") in saved), None)
        if last == "weight" and (not tensor.is_floating_point() or (scale is not None and scale.numel() > 1)):
            raise ValueError("it is quantised in a way that is not read; take a bf16, fp16 or fp8 file")
        tensors[name] = (tensor.float() * scale.float()).to(dtype) if last == "weight" and scale is not None else tensor
    return tensors


def network_of(kind: Any, config: dict[str, Any], tensors: Tensors, dtype: torch.dtype) -> Any:
    with init_empty_weights():
        network = kind.from_config(config)
    if tensors.keys() != network.state_dict().keys():
        tensors = _renamed(kind.__name__, network.config, tensors)
    return fill_weights(network, tensors, dtype)


def fill_weights(network: Any, tensors: Tensors, dtype: torch.dtype) -> Any:
    """Give an empty network its weights, all and only those that it has a place for."""
    precise = set(network._keep_in_fp32_modules or ())
    cast = {
        name: tensor.to(torch.float32 if precise & set(name.split(".")) else dtype)
        if tensor.is_floating_point()
        else tensor
        for name, tensor in tensors.items()
    }
    network.load_state_dict(cast, strict=True, assign=True)
    return network.eval()


def _renamed(kind: str, config: Any, tensors: Tensors) -> Tensors:
    if kind.startswith("Wan"):
        return converters.convert_wan_transformer_to_diffusers(tensors)
    if kind.startswith("Flux"):
        tensors = {re.sub(r"(query|key)_norm\.weight$", r"\1_norm.scale", name): t for name, t in tensors.items()}
        if kind.startswith("Flux2"):
            return converters.convert_flux2_transformer_checkpoint_to_diffusers(tensors)
        return converters.convert_flux_transformer_checkpoint_to_diffusers(tensors)
    if kind == "AutoencoderKLWan":
        nested = {name: own for name in tensors if (own := _wan22_name(name))}
        others = {name: tensor for name, tensor in tensors.items() if name not in nested}
        return converters.convert_wan_vae_to_diffusers(others) | {own: tensors[name] for name, own in nested.items()}
    tensors = {re.sub(r"^(en|de)coder\.(?=(post_)?quant_conv)", "", name): tensor for name, tensor in tensors.items()}
    statistics = {name: tensor for name, tensor in tensors.items() if name.startswith("bn.")}  # FLUX.2's
    return converters.convert_ldm_vae_checkpoint(tensors, config) | statistics


def _wan22_name(name: str) -> str | None:
    """Wan2.2's VAE nests its blocks, which diffusers' converter does not know."""
    if not (found := re.fullmatch(r"(\w+)\.(down|up)samples\.(\d+)\.\2samples\.(\d+)\.(.+)\.(\w+)", name)):
        return None
    side, way, block, number, layer, last = found.groups()
    inner = f"resnets.{number}.{RESIDUAL[layer]}" if layer in RESIDUAL else f"{way}sampler.{layer}"
    return f"{side}.{way}_blocks.{block}.{inner}.{last}"


def _text_encoder(kind: Any, configs: str, part: str, tensors: Tensors, dtype: torch.dtype) -> Any:
    config = kind.config_class.from_pretrained(configs, subfolder=part)
    model, found = kind.from_pretrained(None, config=config, state_dict=tensors, dtype=dtype, output_loading_info=True)
    if missing := sorted(name for name in found["missing_keys"] if not name.startswith("lm_head")):  # which is unused
        raise ValueError(f"it has no {missing[0]}")
    return model.eval()
