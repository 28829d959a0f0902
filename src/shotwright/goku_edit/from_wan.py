"""Starting both branches from one Wan transformer."""

import re
from typing import Any

import torch
from diffusers import WanTransformer3DModel
from torch import Tensor

from shotwright.goku_edit.model import GokuEdit
from shotwright.goku_edit.options import PATCH, VIDEO
from shotwright.kernels import EPSILON

NEEDED = {
    "patch_size": [1, PATCH, PATCH],
    "cross_attn_norm": True,
    "eps": EPSILON,
    "image_dim": None,
    "added_kv_proj_dim": None,
}
FIRST_TEXT_STRENGTH = 0.1  # of projected features, so that words Wan has never seen disturb it little


def from_wan(wan: WanTransformer3DModel, **options: Any) -> GokuEdit:
    """The options are `GokuEdit`'s own. The same Wan always gives the same model."""
    config = dict(wan.config) | {"patch_size": list(wan.config.patch_size)}
    for name, value in (NEEDED | {"out_channels": config["in_channels"]}).items():
        if config[name] != value:
            raise ValueError(f"This Wan model has {name}={config[name]}; a text-to-video one has {value}.")
    with torch.device("meta"):
        model = GokuEdit(
            channels=config["in_channels"],
            heads=config["num_attention_heads"],
            head_width=config["attention_head_dim"],
            ffn_width=config["ffn_dim"],
            depth=config["num_layers"],
            time_width=config["freq_dim"],
            text_width=config["text_dim"],
            **options,
        )
    own = {_renamed(name, branch): tensor for name, tensor in wan.state_dict().items() for branch in model.ends}
    new = {name: _first_value(name, empty, own) for name, empty in model.state_dict().items() if name not in own}
    model.load_state_dict({name: tensor.clone() for name, tensor in own.items()} | new, assign=True)
    return model


def _renamed(name: str, branch: str) -> str:
    renamed, is_block = re.subn(r"^blocks\.(\d+)\.", rf"layers.\1.blocks.{branch}.", name)
    return renamed if is_block else f"ends.{branch}.{name}"


def _first_value(name: str, empty: Tensor, own: dict[str, Tensor]) -> Tensor:
    if name == "text_projection.weight":
        noise = torch.randn(empty.shape, generator=torch.Generator().manual_seed(0), device="cpu")
        return (noise * FIRST_TEXT_STRENGTH / empty.shape[1] ** 0.5).to(own[f"ends.{VIDEO}.proj_out.weight"])
    # A coupling starts as its block's self-attention, which has learnt to use the rotations, but adds nothing yet.
    twin = own[re.sub(r"couplings\.(\w+)", r"blocks.\1.attn1", name)]
    return torch.zeros_like(twin) if ".to_out." in name else twin.clone()
