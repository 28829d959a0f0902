"""Pictures and sentences as unit vectors."""

from collections.abc import Sequence
from typing import Any

import torch
from torch.nn.functional import normalize
from transformers import AutoModel

from shotwright.media.arrays import Floats, Image
from shotwright.models.matching import Matching
from shotwright.models.memory import halving
from shotwright.models.pretrained import Pretrained

SIDE = 224


class Dinov2(Pretrained):
    architecture = AutoModel

    def __init__(self, name: str, revision: str | None = None) -> None:
        super().__init__(name, revision)
        if hasattr(self.model, "get_text_features"):
            raise ValueError("it is a text embedder; choose that role for it")

    @halving
    def embed_images(self, images: Sequence[Image]) -> Floats:
        return normalize(self._run(images).pooler_output).cpu().numpy()

    @halving
    def embed_patches(self, images: Sequence[Image]) -> Floats:
        count = SIDE // self.model.config.patch_size
        patches = self._run(images).last_hidden_state[:, -count * count :]  # after the class token and any registers
        return normalize(patches, dim=2).unflatten(1, (count, count)).cpu().numpy()

    @torch.inference_mode()
    def _run(self, images: Sequence[Image]) -> Any:
        # The whole picture: the usual centre crop would hide half of a wide frame.
        size = {"height": SIDE, "width": SIDE}
        return self.model(**self.prepare(images=list(images), size=size, do_center_crop=False))


class Siglip(Pretrained, Matching):
    """Or CLIP, which transformers gives the same methods."""

    architecture = AutoModel

    def __init__(self, name: str, revision: str | None = None) -> None:
        super().__init__(name, revision)
        if not hasattr(self.model, "get_text_features"):
            raise ValueError("it reads no text, so it can't be the text embedder")

    @halving
    @torch.inference_mode()
    def embed_images(self, images: Sequence[Image]) -> Floats:
        features = self.model.get_image_features(**self.prepare(images=list(images)))
        return normalize(features.pooler_output).cpu().numpy()

    @torch.inference_mode()
    def _embed_new_texts(self, texts: Sequence[str]) -> Floats:
        # SigLIP was trained on lower-case text padded to full length, and fails on anything else.
        padding = "longest" if self.model.config.model_type == "clip" else "max_length"
        length = self.model.config.text_config.max_position_embeddings
        inputs = self.prepare(text=[t.lower() for t in texts], padding=padding, max_length=length, truncation=True)
        return normalize(self.model.get_text_features(**inputs).pooler_output).cpu().numpy()
