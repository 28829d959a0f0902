"""Fitting a pipeline on the card."""

from collections.abc import Iterable, Sequence
from typing import Any

import torch
from diffusers import AutoencoderKLWan

from shotwright.models.device import best_device
from shotwright.models.generators.rules import Offload, Rules

WORKING_GIGABYTES = 10  # left for activations: an estimate, for a 14B transformer at 480p and the 5B one at 720p
UNTILED_PIXELS = 832 * 480  # on larger frames, the VAE is not expected to fit in that room


def choose_offload(part_gigabytes: Sequence[float], free_gigabytes: float) -> Offload:
    """The fastest way that fits: every part on the card, one part at a time, or one layer at a time."""
    room = free_gigabytes - WORKING_GIGABYTES
    return "none" if sum(part_gigabytes) <= room else "model" if max(part_gigabytes) <= room else "group"


def place(pipeline: Any, rules: Rules) -> None:
    device, offload = best_device(), _settled(rules.offload, pipeline.components.values())
    if offload == "none":
        pipeline.to(device)
    elif offload == "model":
        pipeline.enable_model_cpu_offload(device=device)
    else:
        pipeline.enable_group_offload(device, offload_type="leaf_level", exclude_modules="vae")
    is_tight = offload != "none" or rules.width * rules.height > UNTILED_PIXELS
    if is_tight and isinstance(pipeline.vae, AutoencoderKLWan):  # one picture needs no tiles
        pipeline.vae.enable_tiling()


def place_network(network: Any, offload: Offload, kept_gigabytes: float) -> Any:
    """A transformer with no pipeline round it, which keeps so much on the card besides its weights and activations."""
    if _settled(offload, [network], kept_gigabytes) == "none":
        return network.to(best_device())
    network.enable_group_offload(best_device(), offload_type="block_level", num_blocks_per_group=1)
    return network


def _settled(offload: Offload, parts: Iterable[Any], kept_gigabytes: float = 0) -> Offload:
    if offload != "auto":
        return offload
    if best_device().type != "cuda":
        return "none"
    return choose_offload(_part_gigabytes(parts), _free_gigabytes() - kept_gigabytes)


def _part_gigabytes(parts: Iterable[Any]) -> list[float]:
    networks = (part for part in parts if isinstance(part, torch.nn.Module))
    return [sum(weights.nbytes for weights in network.parameters()) / 1e9 for network in networks]


def _free_gigabytes() -> float:
    torch.cuda.empty_cache()  # torch still holds the memory of a model that was released
    return torch.cuda.mem_get_info()[0] / 1e9
