"""One layer of both branches. The weights are laid out as diffusers' Wan has them."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from diffusers.models.attention_dispatch import dispatch_attention_fn
from diffusers.models.transformers.transformer_wan import WanAttention, WanAttnProcessor, WanTransformerBlock
from torch import Tensor, nn

from shotwright.goku_edit.memories import Memories, remembered
from shotwright.goku_edit.positions import Turns
from shotwright.kernels import EPSILON, kernels

Seen = tuple[Tensor, Tensor]  # keys and values


class Tokens(NamedTuple):
    """Each (batch, token, width). They are kept apart since each has one timestep, and so one modulation."""

    conditions: Tensor | None  # the reference and the source; None once nothing more is needed of them
    target: Tensor


@dataclass(frozen=True)
class Context:
    """What all layers of one branch are given in one pass."""

    clean_time: Tensor  # (batch, 6, width)
    noisy_time: Tensor
    text: Tensor
    turns: Turns
    aligned_turns: Turns  # on the video's grid
    memories: Memories


def keys_and_values(attention: Any, tokens: Tensor, angles: Tensor | None = None) -> Seen:
    return kernels().norm_and_rotate(attention.to_k(tokens), attention.norm_k.weight, angles), attention.to_v(tokens)


def joined(*parts: Seen) -> Seen:
    keys, values = (torch.cat(each, dim=1) if each[1:] else each[0] for each in zip(*parts, strict=True))
    return keys, values


def attend(attention: Any, tokens: Tensor, angles: Tensor | None, seen: Seen) -> Tensor:
    queries = kernels().norm_and_rotate(attention.to_q(tokens), attention.norm_q.weight, angles)
    heads = (part.unflatten(2, (attention.heads, -1)) for part in (queries, *seen))
    return attention.to_out[0](dispatch_attention_fn(*heads).flatten(2).type_as(queries))


class BranchBlock(WanTransformerBlock):
    def __init__(self, width: int, heads: int, ffn_width: int, is_isolated: bool, is_first: bool) -> None:
        super().__init__(width, ffn_width, heads, cross_attn_norm=True)
        self.is_isolated, self.is_first = is_isolated, is_first

    def forward(self, tokens: Tokens, context: Context, keeps_conditions: bool) -> Tokens:
        # The passes of a step part only where the first block reads the text, and again at the first coupling.
        shared = context.memories if self.is_first else Memories()
        key = self, keeps_conditions and tokens.conditions is not None

        def whole() -> Tokens:
            return self._finish(remembered(shared.step, key, lambda: self._attend(tokens, context, key[1])), context)

        return remembered(shared.step_and_text, key, whole)

    def _attend(self, tokens: Tokens, context: Context, keeps_conditions: bool) -> Tokens:
        (clean, _), (noisy, _) = self._modulation(context.clean_time), self._modulation(context.noisy_time)
        (conditions, target), turns, own = tokens, context.turns, self.attn1
        known: Any = None if conditions is None else kernels().modulate(conditions, *clean[:2])
        # Unless they are isolated, the conditions change with the target, and can't be remembered.
        memory = context.memories.video if self.is_isolated else None
        given = remembered(memory, self, lambda: keys_and_values(own, known, turns.conditions))
        normed = kernels().modulate(target, *noisy[:2])
        everything = joined(given, keys_and_values(own, normed, turns.target))
        target = kernels().add_gated(target, attend(own, normed, turns.target, everything), noisy[2])
        if conditions is None or not keeps_conditions:
            return Tokens(None, target)
        attended = attend(own, known, turns.conditions, given if self.is_isolated else everything)
        return Tokens(kernels().add_gated(conditions, attended, clean[2]), target)

    def _finish(self, tokens: Tokens, context: Context) -> Tokens:
        text = remembered(context.memories.text, self, lambda: keys_and_values(self.attn2, context.text))

        def finished(part: Tensor, time: Tensor, reads_text: bool) -> Tensor:
            if reads_text:
                normed = kernels().modulate(part, self.norm2.bias, self.norm2.weight.float() - 1)
                part = part + attend(self.attn2, normed, None, text)
            _, (shift, scale, gate) = self._modulation(time)
            return kernels().add_gated(part, self.ffn(kernels().modulate(part, shift, scale)), gate)

        conditions, target = tokens
        conditions = None if conditions is None else finished(conditions, context.clean_time, not self.is_isolated)
        return Tokens(conditions, finished(target, context.noisy_time, True))

    def _modulation(self, time: Tensor) -> tuple[tuple[Tensor, ...], tuple[Tensor, ...]]:
        """Shift, scale and gate for attention, and the same for the feed-forward network."""
        six = (self.scale_shift_table + time.float()).chunk(6, dim=1)
        return six[:3], six[3:]


class Coupling(WanAttention):
    """Residual cross-attention to the other branch. It starts at zero, so training starts from Wan as it is."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__(width, heads, width // heads, EPSILON, processor=WanAttnProcessor())
        for weights in self.to_out[0].parameters():
            nn.init.zeros_(weights)

    def forward(self, own: Tokens, turns: Turns, other: Tokens, other_turns: Turns, gate: Tensor) -> Tokens:
        zero = gate.new_zeros((), dtype=torch.float32)

        def normed(tokens: Tensor) -> Tensor:
            return kernels().modulate(tokens, zero, zero)

        parts = zip(other, (other_turns.conditions, other_turns.target), strict=True)
        seen = joined(*(keys_and_values(self, normed(part), angles) for part, angles in parts if part is not None))

        def coupled(tokens: Tensor, angles: Tensor) -> Tensor:
            return kernels().add_gated(tokens, attend(self, normed(tokens), angles, seen), gate[:, None, None])

        conditions = None if own.conditions is None else coupled(own.conditions, turns.conditions)
        return Tokens(conditions, coupled(own.target, turns.target))


class Layer(nn.Module):
    def __init__(self, blocks: dict[str, BranchBlock], couplings: dict[str, Coupling], is_last: bool) -> None:
        super().__init__()
        self.blocks: Any = nn.ModuleDict(blocks)
        self.couplings = nn.ModuleDict(couplings)
        self.is_last = is_last

    def forward(
        self, tokens: dict[str, Tokens], contexts: dict[str, Context], gate: Tensor | None
    ) -> dict[str, Tokens]:
        couples_conditions = gate is not None and not any(block.is_isolated for block in self.blocks.values())
        keeps_conditions = couples_conditions or not self.is_last
        tokens = {b: self.blocks[b](own, contexts[b], keeps_conditions) for b, own in tokens.items()}
        if gate is None:
            return tokens
        # Both ways read the other branch as its block left it.
        shown = {b: own if couples_conditions else Tokens(None, own.target) for b, own in tokens.items()}
        coupled = {}
        for branch, other in zip(tokens, reversed(tokens), strict=True):
            own = Tokens(None, tokens[branch].target) if self.is_last else shown[branch]
            turns, other_turns = contexts[branch].aligned_turns, contexts[other].aligned_turns
            result = self.couplings[branch](own, turns, shown[other], other_turns, gate)
            coupled[branch] = result if couples_conditions else Tokens(tokens[branch].conditions, result.target)
        return coupled
