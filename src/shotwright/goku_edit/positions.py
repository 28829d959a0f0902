"""Where each token is, and the rotation that tells attention so."""

from __future__ import annotations

from dataclasses import dataclass

import torch
from torch import Tensor

THETA = 10_000

Grid = tuple[int, int, int]  # of tokens: frames, rows, columns


@dataclass(frozen=True)
class Turns:
    """For one branch: the angles of its conditions' tokens and of its target's, each (token, head width / 2)."""

    conditions: Tensor
    target: Tensor

    @classmethod
    def of(cls, reference: Grid | None, video: Grid, head_width: int, stride: int, device: torch.device) -> Turns:
        """The reference, the source and the target follow each other in time.

        The reference comes before time 0, so a moment has one position in both branches, with it or without.
        """
        before = [_places(reference, -reference[0], stride)] if reference else []
        source, target = (_places(video, start, stride) for start in (0, video[0]))
        return cls(*(_angles(places, head_width).to(device) for places in (torch.cat([*before, source]), target)))


def _places(grid: Grid, start: int, stride: int) -> Tensor:
    frames, rows, columns = (torch.arange(count, dtype=torch.float64, device="cpu") for count in grid)
    return torch.cartesian_prod(frames + start, rows * stride, columns * stride)


def _angles(places: Tensor, head_width: int) -> Tensor:
    """As Wan shares a head out: a third each for rows and columns, and the rest for time."""
    side = 2 * (head_width // 6)
    widths = head_width - 2 * side, side, side
    paces = [THETA ** -(places.new_tensor(range(0, width, 2)) / width) for width in widths]
    angles = torch.cat([places[:, axis, None] * pace for axis, pace in enumerate(paces)], dim=1)
    return angles.remainder(2 * torch.pi).float()
