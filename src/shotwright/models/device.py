"""Where models run."""

from typing import Any

import torch

from shotwright.team import place_in_team

WORKING_BYTES = 4 * 10**9  # of each GPU, kept free of weights for activations and the key-value cache


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def mixed_precision(device: torch.device) -> torch.autocast:
    """bfloat16 arithmetic where the hardware has it. Emulated, it is slower than float32."""
    is_native = torch.cuda.is_bf16_supported(False) if device.type == "cuda" else torch.cpu._is_avx512_bf16_supported()
    return torch.autocast(device.type, torch.bfloat16, enabled=is_native)


def placement(device: torch.device) -> dict[str, Any]:
    """Options for `from_pretrained` that fill the GPUs in turn, and leave the other layers in main memory."""
    if device.type != "cuda":
        return {"device_map": device}
    if place_in_team()[1] > 1:  # the other GPUs are the other processes'
        return {"device_map": torch.cuda.current_device()}
    from accelerate.utils import get_max_memory

    room = {place: free if place == "cpu" else max(0, free - WORKING_BYTES) for place, free in get_max_memory().items()}
    return {"device_map": "sequential", "max_memory": room}
