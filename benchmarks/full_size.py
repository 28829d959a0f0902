"""Goku-Edit with random weights, and random inputs, by default at the size of Wan2.2-TI2V-5B and its videos."""

from dataclasses import dataclass, field

import torch

from shotwright.goku_edit.loss import Batch
from shotwright.goku_edit.model import Conditions, GokuEdit
from shotwright.goku_edit.options import MASK, VIDEO


@dataclass(frozen=True)
class Sizes:
    network: dict[str, int] = field(default_factory=dict)
    video: tuple[int, int, int] = (31, 44, 80)  # the latents of 121 frames of 1280x704
    mask: tuple[int, int, int] = (31, 12, 20)
    text_tokens: int = 512
    dtype: torch.dtype = torch.bfloat16

    def model(self, **design: bool) -> GokuEdit:
        """On the default device. The couplings do something, as trained ones would."""
        torch.set_default_dtype(self.dtype)
        model = GokuEdit(**self.network, **design).eval()
        torch.set_default_dtype(torch.float32)
        for layer in model.layers:
            for coupling in layer.couplings.values():
                coupling.to_out[0].reset_parameters()
        return model

    def batch(self, model: GokuEdit) -> Batch:
        config = model.config
        targets, source = (
            {VIDEO: torch.randn(1, config.channels, *self.video), MASK: torch.randn(1, config.channels, *self.mask)}
            for _ in range(2)
        )
        return Batch(targets, Conditions(source), *torch.randn(2, 1, self.text_tokens, config.text_width))


TINY = Sizes(
    {"channels": 4, "heads": 2, "head_width": 12, "ffn_width": 16, "depth": 2, "text_width": 8},
    (1, 4, 4),
    (1, 2, 2),
    2,
    torch.float32,
)
