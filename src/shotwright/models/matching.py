"""What models of the CLIP family share: matching pictures to sentences."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from shotwright.media.arrays import Floats

MAX_LISTS = 1024

# The same prompts come with every clip and every run, so their vectors outlive the model that made them.
_vectors: dict[tuple[object, ...], Floats] = {}


class Matching(ABC):
    model: Any
    revision: str | None  # a commit on the hub; None for a folder, whose files may change

    @abstractmethod
    def _embed_new_texts(self, texts: Sequence[str]) -> Floats: ...

    @cached_property
    def _weights(self) -> object:
        return self.revision or object()

    def embed_texts(self, texts: Sequence[str]) -> Floats:
        key = type(self), self._weights, *texts
        _vectors[key] = vectors = _vectors.pop(key) if key in _vectors else self._embed_new_texts(texts)
        if len(_vectors) > MAX_LISTS:
            del _vectors[next(iter(_vectors))]
        return vectors

    def match(self, image_vectors: Floats, texts: Sequence[str]) -> Floats:
        bias = getattr(self.model, "logit_bias", None)  # SigLIP has one, CLIP none
        logits = image_vectors @ self.embed_texts(texts).T * self.model.logit_scale.exp().item()
        return logits if bias is None else logits + bias.item()
