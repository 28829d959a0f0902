"""Wan's VAE and its text encoder, each loaded without the rest of the pipeline."""

import torch
from diffusers import AutoencoderKLWan
from diffusers.pipelines.wan.pipeline_wan import prompt_clean
from transformers import AutoTokenizer, UMT5EncoderModel

from shotwright.media.arrays import Floats, Frames
from shotwright.models.device import best_device
from shotwright.models.generators import wan
from shotwright.models.generators.loading import load_weights, working_dtype
from shotwright.models.generators.offload import UNTILED_PIXELS


class WanCoder:
    def __init__(self, name: str, revision: str | None = None) -> None:
        self.vae = load_weights(AutoencoderKLWan, name, revision, wan.VAE_DTYPE, subfolder="vae").to(best_device())
        self.latent_pixels = int(self.vae.config.scale_factor_spatial)

    @torch.no_grad()
    def encode(self, frames: Frames) -> Floats:
        self.vae.use_tiling = frames[0, ..., 0].size > UNTILED_PIXELS
        return wan.encode(self.vae, wan.to_video(frames))[0].cpu().numpy()

    @torch.no_grad()
    def decode(self, latents: Floats) -> Frames:
        self.vae.use_tiling = latents[0, 0].size * self.latent_pixels**2 > UNTILED_PIXELS
        return wan.decode(self.vae, torch.tensor(latents, dtype=wan.VAE_DTYPE, device=self.vae.device)[None])


class WanText:
    def __init__(self, name: str, revision: str | None = None) -> None:
        self.tokenizer = AutoTokenizer.from_pretrained(
            name, subfolder="tokenizer", revision=revision, trust_remote_code=False
        )
        self.model = load_weights(UMT5EncoderModel, name, revision, working_dtype(), subfolder="text_encoder")
        self.model.to(best_device())

    @torch.no_grad()
    def encode_text(self, text: str) -> Floats:
        tokens = self.tokenizer(prompt_clean(text), return_tensors="pt").input_ids
        return self.model(tokens.to(self.model.device)).last_hidden_state[0].float().cpu().numpy()
