"""What the models of the Wan family share."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from shotwright.media.arrays import Frames
from shotwright.media.picture import Size
from shotwright.models.device import best_device
from shotwright.models.generators.loading import load_pipeline
from shotwright.models.generators.pictures import to_bytes
from shotwright.models.generators.rules import Rules
from shotwright.progress import report

VAE_DTYPE = torch.float32  # as diffusers advises for Wan


def load_wan(kind: Any, name: str, revision: str | None, rules: Rules, **parts: Any) -> Any:
    return load_pipeline(kind, name, revision, rules, VAE_DTYPE, **parts)


def token_pixels(pipeline: Any) -> int:
    """What the sides of a frame must be multiples of."""
    return int(pipeline.vae_scale_factor_spatial * pipeline.transformer.config.patch_size[1])


def generate(pipeline: Any, rules: Rules, size: Size, count: int, **inputs: Any) -> Frames:
    """One window from one of diffusers' own pipelines."""

    def after_step(pipeline: Any, step: int, timestep: Tensor, tensors: dict[str, Tensor]) -> dict[str, Tensor]:
        report(step + 1, rules.steps)
        return tensors

    video = pipeline(
        callback_on_step_end=after_step,
        width=size[0],
        height=size[1],
        num_frames=count,
        num_inference_steps=rules.steps,
        guidance_scale=rules.guidance,
        negative_prompt=rules.negative_prompt,
        **inputs,
    ).frames[0]
    return np.stack([to_bytes(frame * 255) for frame in video])


def to_video(frames: Frames) -> Tensor:
    """(1, 3, time, height, width), from -1 to 1."""
    return torch.tensor(frames, device=best_device()).permute(3, 0, 1, 2)[None] / 127.5 - 1


def encode(vae: Any, video: Tensor) -> Tensor:
    latents = vae.encode(video).latent_dist.mode()
    mean, spread = _latent_statistics(vae, latents)
    return (latents - mean) / spread


def decode(vae: Any, latents: Tensor) -> Frames:
    mean, spread = _latent_statistics(vae, latents)
    video = vae.decode(latents * spread + mean).sample[0].permute(1, 2, 3, 0)
    return ((video + 1) * 127.5).round().to(torch.uint8).contiguous().cpu().numpy()


def noise_like(latents: Tensor, generator: torch.Generator) -> Tensor:
    return torch.randn(latents.shape, generator=generator).to(latents.device)


def denoise(scheduler: Any, noise: Tensor, velocity: Callable[[Tensor, Tensor], Tensor]) -> Tensor:
    """Step through the scheduler's timesteps. `velocity` is given the latents and the timestep."""
    latents = noise
    for done, timestep in enumerate(scheduler.timesteps, 1):
        latents = scheduler.step(velocity(latents, timestep[None]).float(), timestep, latents).prev_sample
        report(done, len(scheduler.timesteps))
    return latents


def _latent_statistics(vae: Any, like: Tensor) -> Tensor:
    return like.new_tensor([vae.config.latents_mean, vae.config.latents_std])[..., None, None, None]
