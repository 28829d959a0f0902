"""Procedural edit pairs for training Goku-Edit from scratch, with stand-ins for its VAE and its text encoder."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pixel_shuffle, pixel_unshuffle

from shotwright.goku_edit.loss import Batch
from shotwright.goku_edit.masks import shrink_for_mask
from shotwright.goku_edit.model import Conditions
from shotwright.goku_edit.options import MASK, PATCH, VIDEO

FOLD = 2  # pixels on a latent's side, so a token has 48 values
CHANNELS, TEXT_WIDTH = 3 * FOLD**2, 32
COLOURS = torch.tensor([[1.0, -1, -1], [-1, 1, -1], [-1, -1, 1], [1, 1, -1]])
REMOVE = len(COLOURS)  # in place of a new colour
# Two words: which shape, by its colour, and what is to become of it.
WORDS = torch.randn(2, REMOVE + 1, TEXT_WIDTH, generator=torch.Generator().manual_seed(0))


def encode(video: Tensor) -> Tensor:
    """Without loss, from pixels (batch, 3, time, height, width) between -1 and 1."""
    return pixel_unshuffle(video.transpose(1, 2), FOLD).transpose(1, 2)


def decode(latents: Tensor) -> Tensor:
    return pixel_shuffle(latents.transpose(1, 2), FOLD).transpose(1, 2)


@dataclass(frozen=True)
class Pairs:
    source: Tensor
    edited: Tensor
    mask: Tensor  # as a video: 1 on the shape and -1 elsewhere
    text: Tensor

    def as_batch(self, mask_scale: int, has_mask_branch: bool = True) -> Batch:
        def small(videos: Tensor) -> Tensor:
            frames = shrink_for_mask(videos.movedim(1, -1).flatten(0, 1).numpy(), mask_scale, FOLD * PATCH)
            return encode(torch.from_numpy(frames).unflatten(0, (len(videos), -1)).movedim(-1, 1))

        targets = {VIDEO: encode(self.edited)} | ({MASK: small(self.mask)} if has_mask_branch else {})
        sources = {VIDEO: encode(self.source), MASK: small(self.source)}
        return Batch(targets, Conditions(sources), self.text, torch.zeros_like(self.text))


def draw_pairs(seeds: list[tuple[int, ...]], frames: int, side: int, which: int = 0) -> Pairs:
    """A disc and a square of two colours, moving over a gradient. `which` chooses the one that is edited."""
    return Pairs(*map(torch.stack, zip(*(_draw(seed, frames, side, which) for seed in seeds), strict=True)))


def _draw(seed: tuple[int, ...], frames: int, side: int, which: int) -> tuple[Tensor, ...]:
    chance = np.random.default_rng(seed)
    time, y, x = np.meshgrid(np.arange(frames), *[(np.arange(side) + 0.5) / side] * 2, indexing="ij")
    base, across, down = chance.uniform(-0.3, 0.3, (3, 3, 1, 1, 1))
    ground = torch.tensor(base + across * (2 * x - 1) + down * (2 * y - 1)).float()
    if chance.random() < 0.5:
        x, y = y, x
    shapes = []
    for middle, order in zip(chance.permutation([0.25, 0.75]), chance.permutation([2, np.inf]), strict=True):
        start, speed = chance.uniform(0.3, 0.7), chance.uniform(-0.1, 0.1)
        distance = np.linalg.norm([x - middle - chance.uniform(-0.04, 0.04), y - start - speed * time], order, axis=0)
        shapes.append(torch.tensor(distance < chance.uniform(0.14, 0.21))[None])
    colours = chance.permutation(len(COLOURS))[:2].tolist()
    fate = int(chance.choice([other for other in range(REMOVE + 1) if other != colours[which]]))
    source = ground
    for shape, colour in zip(shapes, colours, strict=True):
        source = torch.where(shape, COLOURS[colour].view(3, 1, 1, 1), source)
    edited = torch.where(shapes[which], ground if fate == REMOVE else COLOURS[fate].view(3, 1, 1, 1), source)
    return source, edited, shapes[which].expand_as(source) * 2.0 - 1, WORDS[[0, 1], [colours[which], fate]]
