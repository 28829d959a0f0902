"""Loading a transformers model with its processor."""

from typing import Any

import torch
from transformers import AutoProcessor
from transformers.utils import logging

from shotwright.cancel import waiting_for
from shotwright.models.device import best_device, placement

# Without use_kernels=False, a model that is loaded onto a GPU downloads and runs kernel code from the hub.
NO_REMOTE_CODE = {"use_safetensors": True, "trust_remote_code": False, "use_kernels": False}


class Pretrained:
    architecture: Any
    dtype = torch.float32
    offloads = False  # whether it may be too large for the GPU

    def __init__(self, name: str, revision: str | None = None) -> None:
        logging.disable_progress_bar()  # its bars would tear through ours
        self.device, self.revision = best_device(), revision
        self.processor = waiting_for(
            lambda: AutoProcessor.from_pretrained(name, revision=revision, trust_remote_code=False)
        )
        where = placement(self.device) if self.offloads else {"device_map": self.device}
        self.model = self.architecture.from_pretrained(
            name, revision=revision, dtype=self.dtype, **NO_REMOTE_CODE, **where
        ).eval()

    def prepare(self, **inputs: Any) -> Any:
        if "images" in inputs:
            inputs["input_data_format"] = "channels_last"  # a crop three pixels high would be misread
        return self.processor(**inputs, return_tensors="pt").to(self.device)
