"""Goku-Edit as one would write it on diffusers' Wan: a timestep for each token, and four whole passes at every step.

It shares only the weights with Shotwright's network, so the tests also hold that against it.
"""

import torch
from diffusers.models.transformers.transformer_wan import WanRotaryPosEmbed, WanTransformerBlock
from torch import Tensor, nn
from torch.nn.functional import layer_norm, scaled_dot_product_attention

from shotwright.goku_edit.model import Conditions, GokuEdit, Latents
from shotwright.goku_edit.options import MASK, PATCH, VIDEO, Guidance, Sampling
from shotwright.goku_edit.sampling import solver

Rotation = tuple[Tensor, Tensor]  # cosines and sines


class FourPasses:
    def __init__(self, model: GokuEdit, conditions: Conditions, text: Tensor, no_text: Tensor) -> None:
        self.model, self.texts = model, (no_text, text)
        reference = [] if conditions.reference is None else [conditions.reference]
        self.given = {VIDEO: torch.cat([*reference, conditions.source[VIDEO]], dim=2), MASK: conditions.source[MASK]}
        self.rope = WanRotaryPosEmbed(model.config.head_width, (1, PATCH, PATCH), 1024).to(text.device)
        self.skipped = {VIDEO: 0, MASK: len(reference)}  # frames, so that a moment has one position in both

    def velocities(self, latents: Latents, timestep: Tensor, guidance: Guidance) -> Latents:
        passes = [self.one_pass(latents, timestep, text, couples) for text in self.texts for couples in (False, True)]
        velocities = {}
        for branch, scale in ((VIDEO, guidance.s_e), (MASK, guidance.s_m)):
            bare_alone, bare_coupled, told_alone, told_coupled = (each[branch].float() for each in passes)
            bare = bare_alone + scale * (bare_coupled - bare_alone)
            told = told_alone + scale * (told_coupled - told_alone)
            velocities[branch] = bare + guidance.s_text * (told - bare)
        return velocities

    def one_pass(self, latents: Latents, timestep: Tensor, text: Tensor, couples: bool) -> Latents:
        model, tokens, inputs, times, aligned, grids = self.model, {}, {}, {}, {}, {}
        for branch, ends in model.ends.items():
            video = torch.cat([self.given[branch], latents[branch]], dim=2).type_as(ends.proj_out.weight)
            patches = ends.patch_embedding(video)
            tokens[branch], grids[branch] = patches.flatten(2).transpose(1, 2).contiguous(), patches.shape[2:]
            each = torch.zeros_like(patches[:, 0], dtype=torch.float32)
            each[:, self.given[branch].shape[2] :] = timestep
            times[branch], six, words, _ = ends.condition_embedder(
                each.flatten(), model.text_projection(text.type_as(video)), None, each[0].numel()
            )
            inputs[branch] = words, six.unflatten(2, (6, -1)), self.rope(video)
            aligned[branch] = self._aligned(branch, grids[branch])
        for layer in model.layers:
            tokens = {b: WanTransformerBlock.forward(layer.blocks[b], tokens[b], *inputs[b]) for b in tokens}
            if couples:
                tokens = {
                    b: tokens[b] + _couple(layer.couplings[b], tokens[b], aligned[b], tokens[other], aligned[other])
                    for b, other in ((VIDEO, MASK), (MASK, VIDEO))
                }
        results = {}
        for branch, ends in model.ends.items():
            shift, scale = (ends.scale_shift_table + times[branch][:, :, None]).unbind(2)
            patches = ends.proj_out((_normed(tokens[branch]) * (1 + scale) + shift).type_as(tokens[branch]))
            video = patches.reshape(len(text), *grids[branch], PATCH, PATCH, -1).permute(0, 6, 1, 2, 4, 3, 5)
            results[branch] = video.flatten(5, 6).flatten(3, 4)[:, :, self.given[branch].shape[2] :]
        return results

    def _aligned(self, branch: str, grid: torch.Size) -> Rotation:
        """Picked from the rotations of a grid of the video's fineness."""
        stride, skipped = self.model.config.mask_scale if branch == MASK else 1, self.skipped[branch]
        frames, rows, columns = grid[0] + skipped, grid[1] * stride, grid[2] * stride
        fine = self.rope(torch.empty(0, 0, frames, rows * PATCH, columns * PATCH))
        cos, sin = (part.view(frames, rows, columns, 1, -1)[skipped:, ::stride, ::stride] for part in fine)
        return cos.flatten(0, 2), sin.flatten(0, 2)


def _normed(tokens: Tensor) -> Tensor:
    return layer_norm(tokens.float(), tokens.shape[-1:], eps=1e-6)


def _couple(attention: nn.Module, own: Tensor, rotation: Rotation, other: Tensor, other_rotation: Rotation) -> Tensor:
    def turned(tokens: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
        heads = tokens.unflatten(2, (attention.heads, -1))
        swapped = torch.stack([-heads[..., 1::2], heads[..., ::2]], dim=-1).flatten(-2)
        return (heads * cos + swapped * sin).type_as(tokens).transpose(1, 2)

    own, other = _normed(own).type_as(own), _normed(other).type_as(other)
    queries = turned(attention.norm_q(attention.to_q(own)), *rotation)
    keys = turned(attention.norm_k(attention.to_k(other)), *other_rotation)
    values = attention.to_v(other).unflatten(2, (attention.heads, -1)).transpose(1, 2)
    return attention.to_out[0](scaled_dot_product_attention(queries, keys, values).transpose(1, 2).flatten(2))


@torch.no_grad()
def sample_plainly(
    model: GokuEdit, conditions: Conditions, text: Tensor, no_text: Tensor, sampling: Sampling
) -> Latents:
    chance, passes = torch.Generator().manual_seed(0), FourPasses(model, conditions, text, no_text)
    latents = {b: torch.randn(conditions.source[b].shape, generator=chance).to(text.device) for b in (VIDEO, MASK)}
    solvers = {branch: solver(sampling) for branch in latents}
    for timestep in solvers[VIDEO].timesteps:
        velocities = passes.velocities(latents, timestep, sampling.guidance)
        latents = {b: solvers[b].step(velocities[b], timestep, latents[b]).prev_sample for b in latents}
    return latents
