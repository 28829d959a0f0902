"""The dual-branch network. Latents are (batch, channel, time, height, width), and it predicts their velocity."""

from dataclasses import dataclass
from typing import Any

import torch
from diffusers.configuration_utils import ConfigMixin, register_to_config
from diffusers.models.modeling_utils import ModelMixin
from diffusers.models.transformers.transformer_wan import WanTimeTextImageEmbedding
from torch import Tensor, nn

from shotwright.goku_edit.layers import BranchBlock, Context, Coupling, Layer, Tokens
from shotwright.goku_edit.memories import Memories, remembered
from shotwright.goku_edit.options import MASK, PATCH, VIDEO
from shotwright.goku_edit.positions import Grid, Turns
from shotwright.kernels import kernels

Latents = dict[str, Tensor]  # by branch


@dataclass(frozen=True)
class Conditions:
    source: Latents  # for the mask branch, of the source after `shrink_for_mask`
    reference: Tensor | None = None  # one frame, of any size


class Ends(nn.Module):
    """All of one branch but its blocks."""

    def __init__(self, channels: int, width: int, time_width: int, text_width: int) -> None:
        super().__init__()
        self.patch_embedding = nn.Conv3d(channels, width, (1, PATCH, PATCH), (1, PATCH, PATCH))
        self.condition_embedder = WanTimeTextImageEmbedding(width, time_width, 6 * width, text_width)
        self.proj_out = nn.Linear(width, channels * PATCH**2)
        self.scale_shift_table = nn.Parameter(torch.randn(1, 2, width) / width**0.5)

    def tokens_of(self, latents: Tensor) -> Tensor:
        return (
            self.patch_embedding(latents.type_as(self.patch_embedding.weight)).flatten(2).transpose(1, 2).contiguous()
        )

    def embed_time(self, timestep: Tensor) -> tuple[Tensor, Tensor]:
        """For the last norm, and for the blocks."""
        parts = self.condition_embedder
        embedded = parts.time_embedder(parts.timesteps_proj(timestep).type_as(parts.time_embedder.linear_1.weight))
        return embedded, parts.time_proj(parts.act_fn(embedded).type_as(parts.time_proj.weight)).unflatten(1, (6, -1))

    def latents_of(self, tokens: Tensor, time: Tensor, grid: Grid) -> Tensor:
        normed = kernels().modulate(tokens, *(self.scale_shift_table + time[:, None]).chunk(2, dim=1))
        patches = self.proj_out(normed).reshape(len(tokens), *grid, PATCH, PATCH, -1)
        return patches.permute(0, 6, 1, 2, 4, 3, 5).flatten(5, 6).flatten(3, 4)


class GokuEdit(ModelMixin, ConfigMixin):
    """The default sizes are Wan2.2-TI2V-5B's."""

    _supports_gradient_checkpointing = True
    _keep_in_fp32_modules = ("time_embedder", "scale_shift_table", "norm2")  # as Wan does

    @register_to_config
    def __init__(
        self,
        channels: int = 48,
        heads: int = 24,
        head_width: int = 128,
        ffn_width: int = 14336,
        depth: int = 30,
        time_width: int = 256,
        text_width: int = 4096,
        encoder_width: int | None = None,  # of a text encoder other than Wan's own, which is projected
        mask_scale: int = 4,  # this and the rest are a `Design`
        has_mask_branch: bool = True,
        aligns_rope: bool = True,
        isolates_conditions: bool = False,
    ) -> None:
        super().__init__()
        width, branches = heads * head_width, (VIDEO, MASK) if has_mask_branch else (VIDEO,)
        # With no bias, the zeros that pad a text stay as Wan knows them.
        self.text_projection = nn.Linear(encoder_width, text_width, bias=False) if encoder_width else nn.Identity()
        self.ends: Any = nn.ModuleDict({branch: Ends(channels, width, time_width, text_width) for branch in branches})
        self.layers: Any = nn.ModuleList(
            Layer(
                {b: BranchBlock(width, heads, ffn_width, isolates_conditions, number == 0) for b in branches},
                {b: Coupling(width, heads) for b in branches if has_mask_branch},
                is_last=number == depth - 1,
            )
            for number in range(depth)
        )
        self.gradient_checkpointing = False

    def forward(
        self,
        noisy: Latents,
        timestep: Tensor,
        conditions: Conditions,
        text: Tensor,
        coupling: Tensor | None = None,
        memories: Memories | None = None,
    ) -> Latents:
        """The velocity of each branch that is given a noisy latent.

        timestep: (batch,), from 0, clean, to 1000.
        coupling: (batch,), 1 where the branches see each other and 0 where each is alone. None skips that work.
        """
        if coupling is not None and len(noisy) < 2:
            raise ValueError("Coupling takes both branches.")
        tokens, contexts, times, memories = {}, {}, {}, memories or Memories()
        for branch, latents in noisy.items():
            ends, source = self.ends[branch], conditions.source[branch]
            if latents.shape != source.shape or any(side % PATCH for side in latents.shape[-2:]):
                raise ValueError(f"The {branch} latent must have its source's shape, with even sides: {latents.shape}.")
            given = [source] if branch == MASK or conditions.reference is None else [conditions.reference, source]
            is_known = self.config.isolates_conditions and self.layers[-1].blocks[branch] in (memories.video or ())
            known = None if is_known else torch.cat([ends.tokens_of(part) for part in given], dim=1)
            tokens[branch] = Tokens(known, ends.tokens_of(latents))
            times[branch], noisy_time = ends.embed_time(timestep)
            contexts[branch] = self._context(branch, given, noisy_time, text, memories)
        is_checkpointed = self.gradient_checkpointing and torch.is_grad_enabled()
        for layer in self.layers:
            inputs = tokens, contexts, coupling
            tokens = self._gradient_checkpointing_func(layer, *inputs) if is_checkpointed else layer(*inputs)
        return {b: self.ends[b].latents_of(tokens[b].target, times[b], _grid(noisy[b])) for b in noisy}

    def _context(
        self, branch: str, given: list[Tensor], noisy_time: Tensor, text: Tensor, memories: Memories
    ) -> Context:
        ends, config = self.ends[branch], self.config
        reference, video = _grid(given[0]) if given[1:] else None, _grid(given[-1])
        strides = 1, config.mask_scale if branch == MASK and config.aligns_rope else 1

        def constants() -> tuple[Tensor, Turns, Turns]:
            own, aligned = (Turns.of(reference, video, config.head_width, stride, text.device) for stride in strides)
            return ends.embed_time(text.new_zeros(1))[1], own, aligned

        def words() -> Tensor:
            return ends.condition_embedder.text_embedder(
                self.text_projection(text.type_as(ends.patch_embedding.weight))
            )

        clean_time, turns, aligned_turns = remembered(memories.video, ends, constants)
        return Context(clean_time, noisy_time, remembered(memories.text, ends, words), turns, aligned_turns, memories)


def _grid(latents: Tensor) -> Grid:
    return latents.shape[2], latents.shape[3] // PATCH, latents.shape[4] // PATCH
