"""The training objective: flow matching in both branches, with the dropout that guidance needs."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from accelerate.utils import send_to_device
from torch import Tensor
from torch.nn.functional import mse_loss

from shotwright.goku_edit.model import Conditions, Latents
from shotwright.goku_edit.options import MASK, Objective


@dataclass(frozen=True)
class Batch:
    """Examples of one size, encoded. It has a target for each branch of the model."""

    targets: Latents
    conditions: Conditions
    text: Tensor
    no_text: Tensor  # for an empty instruction

    def to(self, device: torch.device) -> Batch:
        targets, source, reference = send_to_device(
            [self.targets, self.conditions.source, self.conditions.reference], device
        )
        return Batch(targets, Conditions(source, reference), self.text.to(device), self.no_text.to(device))


def losses_of(
    model: Callable[..., Latents], batch: Batch, objective: Objective, chances: Sequence[torch.Generator]
) -> Latents:
    """Each branch's, weighted; their sum is what is minimised. Each example has a generator, on the CPU."""
    targets, text = batch.targets, batch.text
    share, for_text, for_coupling = torch.stack([torch.rand(3, generator=c) for c in chances], 1).to(text.device)
    noises = {
        branch: torch.stack([torch.randn(clean.shape[1:], generator=c) for c in chances]).to(clean)
        for branch, clean in targets.items()
    }
    noise_level = objective.shift * share / (1 + (objective.shift - 1) * share)
    noisy = {b: torch.lerp(targets[b], noises[b], noise_level.view(-1, 1, 1, 1, 1).to(noises[b])) for b in targets}
    words = torch.where((for_text < objective.text_dropout)[:, None, None], batch.no_text, text)
    coupling = (for_coupling >= objective.coupling_dropout).float() if MASK in targets else None
    predicted = model(noisy, 1000 * noise_level, batch.conditions, words, coupling)
    errors = {b: mse_loss(predicted[b].float(), (noises[b] - targets[b]).float()) for b in targets}
    return {branch: error * (objective.mask_weight if branch == MASK else 1) for branch, error in errors.items()}
