"""Networks that a benchmark uses only if the user names their weights."""

import re
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file
from transformers import AutoModel, AutoVideoProcessor

from shotwright.errors import Stopped
from shotwright.media.arrays import Floats, Frames
from shotwright.models.device import best_device
from shotwright.models.pretrained import NO_REMOTE_CODE


class LinearHead:
    """Linear layers in the order of their names' numbers, with nothing between them, as LAION's predictors are."""

    def __init__(self, file: Path) -> None:
        tensors = {name: tensor.float().numpy() for name, tensor in load_file(file).items()}
        names = sorted((name for name in tensors if name.endswith("weight")), key=_numbers)
        self._layers = [(tensors[name], tensors.get(name.removesuffix("weight") + "bias", 0)) for name in names]
        if not names or any(weight.ndim != 2 for weight, _ in self._layers) or len(self._layers[-1][0]) != 1:
            raise ValueError("it must hold only linear layers, of which the last gives one number")

    def rate(self, vectors: Floats) -> Floats:
        if (width := self._layers[0][0].shape[1]) != vectors.shape[1]:
            raise Stopped(f"the head takes vectors of {width} numbers, but the text embedder's have {vectors.shape[1]}")
        for weight, bias in self._layers:
            vectors = vectors @ weight.T + bias
        return vectors[:, 0]


def _numbers(name: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", name)]


class VideoNetwork:
    """A video model of transformers, such as VideoMAE. Its last layer is averaged."""

    def __init__(self, name: str, revision: str | None = None) -> None:
        self.processor = AutoVideoProcessor.from_pretrained(name, revision=revision, trust_remote_code=False)
        self.model = AutoModel.from_pretrained(
            name, revision=revision, device_map=best_device(), **NO_REMOTE_CODE
        ).eval()

    @torch.inference_mode()
    def embed_video(self, frames: Frames) -> Floats:
        chosen = np.linspace(0, len(frames) - 1, getattr(self.model.config, "num_frames", len(frames))).round()
        inputs = self.processor(videos=[frames[chosen.astype(int)]], return_tensors="pt")
        tokens = self.model(**inputs.to(self.model.device, self.model.dtype)).last_hidden_state
        return tokens[0].float().mean(dim=0).cpu().numpy()
