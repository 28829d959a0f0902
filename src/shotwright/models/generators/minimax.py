"""MiniMax-Remover: a Wan2.1 transformer without text, which is shown the masked video and the mask."""

from functools import partial
from pathlib import Path
from typing import Any

import torch
from accelerate import init_empty_weights
from diffusers import AutoencoderKLWan, UniPCMultistepScheduler, WanPipeline, WanTransformer3DModel
from huggingface_hub import snapshot_download
from safetensors.torch import load_file
from torch import Tensor, nn

from shotwright.media.arrays import Frames, Masks
from shotwright.models.generators import wan
from shotwright.models.generators.from_files import fill_weights
from shotwright.models.generators.holes import erase
from shotwright.models.generators.loading import made_ready, seeded, working_dtype
from shotwright.models.generators.rules import Rules
from shotwright.models.roles import Removal

RULES = Rules(steps=12, guidance=1)
_FILES = ["scheduler/*.json", "transformer/*.json", "transformer/*.safetensors", "vae/*.json", "vae/*.safetensors"]


class MiniMaxRemover:
    def __init__(self, name: str, revision: str | None = None) -> None:
        self.rules = RULES.with_settings(name)
        folder = Path(
            name if Path(name).is_dir() else snapshot_download(name, revision=revision, allow_patterns=_FILES)
        )
        # The pipeline only holds the parts, so that they are offloaded as any other's are.
        parts = WanPipeline(
            tokenizer=None,
            text_encoder=None,
            vae=AutoencoderKLWan.from_pretrained(folder, subfolder="vae", dtype=wan.VAE_DTYPE, use_safetensors=True),
            scheduler=UniPCMultistepScheduler.from_pretrained(folder, subfolder="scheduler"),
            transformer=load_network(folder / "transformer"),
        )
        self.pipeline = made_ready(parts, self.rules)

    def remove(self, frames: Frames, masks: Masks, fps: float = 24.0, seed: int = 0) -> Removal:
        paint = partial(self._paint, seeded(seed))
        return erase(frames, masks, fps, self.rules, wan.token_pixels(self.pipeline), paint)

    @torch.no_grad()
    def _paint(self, generator: torch.Generator, frames: Frames, holes: Masks) -> Frames:
        pipeline, dtype = self.pipeline, working_dtype()
        video = wan.to_video(frames)
        mask = torch.tensor(holes, device=video.device).float().expand_as(video)
        masked, mask = (wan.encode(pipeline.vae, pixels) for pixels in (video * (1 - mask), 2 * mask - 1))

        def velocity(latents: Tensor, timestep: Tensor) -> Tensor:
            inputs = torch.cat([latents, masked, mask], dim=1).to(dtype)
            return pipeline.transformer(inputs, timestep, encoder_hidden_states=inputs.new_empty(0)).sample

        pipeline.scheduler.set_timesteps(self.rules.steps, device=video.device)
        made = wan.decode(pipeline.vae, wan.denoise(pipeline.scheduler, wan.noise_like(masked, generator), velocity))
        pipeline.maybe_free_model_hooks()
        return made


class _NoAttention(nn.Module):
    def forward(self, *_: Any) -> int:
        return 0


def load_network(folder: Path) -> Any:
    """Wan's transformer less its text layers has just the authors' tensors, under the same names."""
    with init_empty_weights():
        network = WanTransformer3DModel.from_config(WanTransformer3DModel.load_config(folder))
    if network.config.in_channels != 3 * network.config.out_channels:
        raise ValueError("its transformer does not take noise, a masked video and a mask, as MiniMax-Remover's does")
    network.condition_embedder.text_embedder = nn.Identity()
    for block in network.blocks:
        block.norm2, block.attn2 = nn.Identity(), _NoAttention()
    if not (files := sorted(folder.glob("*.safetensors"))):
        raise ValueError(f"{folder} holds no .safetensors file")
    wanted = set(network.state_dict())  # the authors' loader passes over any others too
    return fill_weights(
        network, {name: t for file in files for name, t in load_file(file).items() if name in wanted}, working_dtype()
    )
