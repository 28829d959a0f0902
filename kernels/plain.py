"""The steps between a block's matrix products, in torch. Tokens are (batch, token, width)."""

import torch
from torch import Tensor
from torch.nn.functional import layer_norm, rms_norm

from shotwright.kernels import EPSILON


def modulate(tokens: Tensor, shift: Tensor, scale: Tensor) -> Tensor:
    normed = layer_norm(tokens.float(), tokens.shape[-1:], eps=EPSILON)
    return torch.addcmul(shift, normed, 1 + scale.float()).type_as(tokens)


def add_gated(tokens: Tensor, change: Tensor, gate: Tensor) -> Tensor:
    return torch.addcmul(tokens, change, gate.float()).type_as(tokens)


def norm_and_rotate(tokens: Tensor, weight: Tensor, angles: Tensor | None) -> Tensor:
    normed = rms_norm(tokens, tokens.shape[-1:], weight.type_as(tokens), EPSILON)
    if angles is None:
        return normed.type_as(tokens)  # which autocast may not have kept
    pairs = torch.view_as_complex(normed.float().unflatten(-1, (-1, angles.shape[1], 2)))
    return torch.view_as_real(pairs * torch.polar(torch.ones_like(angles), angles)[:, None]).flatten(2).type_as(tokens)
