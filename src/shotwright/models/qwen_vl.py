"""Qwen3-VL, dense or mixture of experts, as both the vision-language model and the judge."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from pydantic import BaseModel
from transformers import AutoModelForImageTextToText

from shotwright.media.arrays import Floats, Image
from shotwright.models.chat import Chat, Completion, as_messages
from shotwright.models.pretrained import Pretrained
from shotwright.tally import tally

# The checkpoint would spend up to 16,384 on each image.
MIN_IMAGE_TOKENS = 64
MAX_IMAGE_TOKENS = 1024
ALL_IMAGE_TOKENS = 6144
CONTROL_TOKEN = re.compile(r"<\|(\w+)\|>")


class QwenVl(Pretrained, Chat):
    architecture = AutoModelForImageTextToText
    dtype = torch.bfloat16
    offloads = True

    def __init__(self, name: str, revision: str | None = None) -> None:
        super().__init__(name, revision)
        if not hasattr(self.processor.image_processor, "merge_size"):
            raise ValueError("it is not a Qwen-VL model")

    def complete(
        self, images: Sequence[Image], turns: Sequence[str], max_tokens: int, form: type[BaseModel] | None = None
    ) -> Completion:
        return self.complete_each([images], turns, max_tokens)[0]

    @torch.inference_mode()
    def complete_each(self, sets: Sequence[Sequence[Image]], turns: Sequence[str], max_tokens: int) -> list[Completion]:
        turns = list(map(_harmless, turns))
        chats = [as_messages([{"type": "image"}] * len(images), turns) for images in sets]
        texts = [self.processor.apply_chat_template(chat, add_generation_prompt=True) for chat in chats]
        inputs = self.prepare(text=texts, padding=True, padding_side="left", **self._pictures(sets))
        padding = self.processor.tokenizer.pad_token_id
        output = self.model.generate(**inputs, max_new_tokens=max_tokens, do_sample=False, pad_token_id=padding)
        replies = [tokens[tokens != padding] for tokens in output[:, inputs["input_ids"].shape[1] :]]
        tally.update(prompt_tokens=int(inputs["attention_mask"].sum()), reply_tokens=sum(map(len, replies)))
        return [
            Completion(self.processor.decode(tokens, skip_special_tokens=True), len(tokens) >= max_tokens)
            for tokens in replies
        ]

    @torch.inference_mode()
    def encode_text(self, text: str) -> Floats:
        """The last layer for a user's turn, with each token at a strength of 1."""
        turn = self.processor.apply_chat_template(as_messages([], [_harmless(text)]), add_generation_prompt=True)
        features = self.model.model(**self.prepare(text=[turn]), use_cache=False).last_hidden_state[0].float()
        return torch.nn.functional.rms_norm(features, features.shape[-1:]).cpu().numpy()

    def _pictures(self, sets: Sequence[Sequence[Image]]) -> dict[str, Any]:
        if not (images := [image for images in sets for image in images]):
            return {}
        cutter = self.processor.image_processor
        token_pixels = (cutter.patch_size * cutter.merge_size) ** 2
        most = min(MAX_IMAGE_TOKENS, max(1, ALL_IMAGE_TOKENS // max(map(len, sets))))
        # Despite their names, these are areas.
        size = {"shortest_edge": min(MIN_IMAGE_TOKENS, most) * token_pixels, "longest_edge": most * token_pixels}
        return {"images": [np.ascontiguousarray(image) for image in images], "size": size}


def _harmless(words: str) -> str:
    """A user's words must not open a turn or stand for a picture."""
    return CONTROL_TOKEN.sub(r"<\1>", words)
