"""SmolVLM2: rough captions on a CPU. It is too small to judge anything."""

from collections.abc import Sequence

import torch
from transformers import AutoModelForImageTextToText

from shotwright.media.arrays import Image
from shotwright.models.pretrained import Pretrained


class SmolVlm(Pretrained):
    architecture = AutoModelForImageTextToText

    def ask(self, images: Sequence[Image], prompt: str, max_tokens: int) -> str:
        return self.ask_each([images], prompt, max_tokens)[0]

    @torch.inference_mode()
    def ask_each(self, sets: Sequence[Sequence[Image]], prompt: str, max_tokens: int) -> list[str]:
        contents = [[*({"type": "image"} for _ in images), {"type": "text", "text": prompt}] for images in sets]
        chats = [[{"role": "user", "content": content}] for content in contents]
        texts = [self.processor.apply_chat_template(chat, add_generation_prompt=True) for chat in chats]
        # One tile for each picture; by default it would be cut into as many as 17.
        inputs = self.prepare(
            text=texts, images=list(map(list, sets)), do_image_splitting=False, padding=True, padding_side="left"
        )
        tokens = self.model.generate(**inputs, max_new_tokens=max_tokens, do_sample=False)
        replies = self.processor.batch_decode(tokens[:, inputs["input_ids"].shape[1] :], skip_special_tokens=True)
        return [reply.strip() for reply in replies]
