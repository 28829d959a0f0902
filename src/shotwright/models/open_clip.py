"""Any model of the open_clip library as a text embedder."""

from collections.abc import Sequence
from pathlib import Path

import open_clip
import torch
from huggingface_hub import snapshot_download
from PIL.Image import fromarray

from shotwright.media.arrays import Floats, Image
from shotwright.models.device import best_device
from shotwright.models.matching import Matching
from shotwright.models.memory import halving

WEIGHTS_FILE = "open_clip_model.safetensors"


class OpenClip(Matching):
    def __init__(self, name: str, revision: str | None = None) -> None:
        # Left to itself the library would also take a pickle.
        wanted = [WEIGHTS_FILE, "*.json", "*.txt", "*.model"]
        folder = snapshot_download(name, revision=revision, allow_patterns=wanted) if revision else name
        if not Path(folder, WEIGHTS_FILE).is_file():
            raise ValueError(f"it has no {WEIGHTS_FILE}")
        self.device, self.revision = best_device(), revision
        self.model, _, self._prepare = open_clip.create_model_and_transforms(f"local-dir:{folder}", device=self.device)
        self.model.eval()
        self._tokenize = open_clip.get_tokenizer(f"local-dir:{folder}")

    @halving
    @torch.inference_mode()
    def embed_images(self, images: Sequence[Image]) -> Floats:
        pixels = torch.stack([self._prepare(fromarray(image)) for image in images])
        return self.model.encode_image(pixels.to(self.device), normalize=True).cpu().numpy()

    @torch.inference_mode()
    def _embed_new_texts(self, texts: Sequence[str]) -> Floats:
        return self.model.encode_text(self._tokenize(list(texts)).to(self.device), normalize=True).cpu().numpy()
