"""The steps of `plain.py` in Triton, for sampling: a program reads one token once, and writes it once."""

from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor

from shotwright.kernels import EPSILON


def modulate(tokens: Tensor, shift: Tensor, scale: Tensor) -> Tensor:
    return _launch(_modulate, tokens, _per_example(shift, tokens), _per_example(scale, tokens), epsilon=EPSILON)


def add_gated(tokens: Tensor, change: Tensor, gate: Tensor) -> Tensor:
    return _launch(_add_gated, tokens, change, _per_example(gate, tokens))


def norm_and_rotate(tokens: Tensor, weight: Tensor, angles: Tensor | None) -> Tensor:
    turns = 0 if angles is None else angles.shape[1]
    return _launch(_norm_and_rotate, tokens, weight, weight if angles is None else angles, turns=turns, epsilon=EPSILON)


def _per_example(values: Tensor, tokens: Tensor) -> Tensor:
    return values.expand(len(tokens), 1, tokens.shape[2])


def _launch(kernel: Any, tokens: Tensor, *others: Tensor, **constants: float) -> Tensor:
    if torch.is_grad_enabled() and any(tensor.requires_grad for tensor in (tokens, *others)):
        raise RuntimeError("The fused kernels have no backward pass.")
    batch, count, width = tokens.shape
    result, block = tokens.new_empty(tokens.shape), triton.next_power_of_2(width)
    inputs = [tensor.contiguous() for tensor in (tokens, *others)]
    kernel[count, batch](result, *inputs, width=width, block=block, num_warps=8 if block > 2048 else 4, **constants)
    return result


@triton.jit
def _places(width: tl.constexpr, block: tl.constexpr) -> "tl.tuple":  # absent from Triton 3.2
    """Of this program's values among the tokens, and among its example's one row; and which of them exist."""
    columns, example = tl.arange(0, block), tl.program_id(1).to(tl.int64)
    row = example * tl.num_programs(0) + tl.program_id(0)
    return row * width + columns, example * width + columns, columns < width


@triton.jit
def _read(start: tl.tensor, places: tl.tensor, exists: tl.tensor) -> tl.tensor:
    return tl.load(start + places, mask=exists, other=0).to(tl.float32)


@triton.jit
def _modulate(
    result: tl.tensor,
    tokens: tl.tensor,
    shift: tl.tensor,
    scale: tl.tensor,
    width: tl.constexpr,
    block: tl.constexpr,
    epsilon: tl.constexpr,
) -> None:
    own, shared, exists = _places(width, block)
    values = _read(tokens, own, exists)
    centred = tl.where(exists, values - tl.sum(values) / width, 0)
    normed = centred * tl.rsqrt(tl.sum(centred * centred) / width + epsilon)
    tl.store(result + own, normed * (1 + _read(scale, shared, exists)) + _read(shift, shared, exists), mask=exists)


@triton.jit
def _add_gated(
    result: tl.tensor, tokens: tl.tensor, change: tl.tensor, gate: tl.tensor, width: tl.constexpr, block: tl.constexpr
) -> None:
    own, shared, exists = _places(width, block)
    gated = _read(change, own, exists) * _read(gate, shared, exists)
    tl.store(result + own, _read(tokens, own, exists) + gated, mask=exists)


@triton.jit
def _norm_and_rotate(
    result: tl.tensor,
    tokens: tl.tensor,
    weight: tl.tensor,
    angles: tl.tensor,
    width: tl.constexpr,
    block: tl.constexpr,
    turns: tl.constexpr,
    epsilon: tl.constexpr,
) -> None:
    own, _, exists = _places(width, block)
    values = _read(tokens, own, exists)
    normed = values * tl.rsqrt(tl.sum(values * values) / width + epsilon) * _read(weight, tl.arange(0, block), exists)
    if turns > 0:
        angle = tl.load(angles + tl.program_id(0) * turns + tl.arange(0, block // 2) % turns)
        cos, sin = tl.cos(angle), tl.sin(angle)
        real, imaginary = tl.split(tl.reshape(normed, (block // 2, 2)))
        normed = tl.interleave(real * cos - imaginary * sin, real * sin + imaginary * cos)
    tl.store(result + own, normed, mask=exists)
