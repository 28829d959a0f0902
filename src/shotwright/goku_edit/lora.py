"""Low-rank training. A checkpoint holds the merged weights, so sampling knows nothing of it."""

from peft import LoraConfig, inject_adapter_in_model
from torch import Tensor

from shotwright.goku_edit.model import GokuEdit

TARGETS = r".*\.(to_[qkv]|to_out\.0|net\.0\.proj|net\.2|text_embedder\.linear_\d|proj_out)"
BASE = ".base_layer."


def add_lora(model: GokuEdit, rank: int) -> None:
    """To both branches and the couplings. The text projection is new, and so is trained whole."""
    inject_adapter_in_model(LoraConfig(r=rank, lora_alpha=rank, target_modules=TARGETS), model)
    model.text_projection.requires_grad_(True)


def merged(weights: dict[str, Tensor]) -> dict[str, Tensor]:
    """Under the names that the model has without LoRA."""

    def whole(name: str, base: Tensor) -> Tensor:
        if not name.endswith(f"{BASE}weight"):
            return base
        down, up = (weights[name.replace(BASE, f".lora_{part}.default.")].float() for part in "AB")
        return base.float().addmm(up, down).type_as(base)

    return {name.replace(BASE, "."): whole(name, tensor) for name, tensor in weights.items() if ".lora_" not in name}
