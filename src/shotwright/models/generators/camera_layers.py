"""ReCamMaster's network: Wan2.1's transformer, with a layer before and a layer after each self-attention."""

import re
from pathlib import Path
from typing import Any

import torch
from accelerate import init_empty_weights
from diffusers import WanTransformer3DModel
from diffusers.loaders.single_file_utils import convert_wan_transformer_to_diffusers
from diffusers.models.transformers.transformer_wan import WanAttnProcessor
from torch import Tensor, nn

from shotwright.media.arrays import Floats
from shotwright.models.generators.from_files import fill_weights
from shotwright.models.generators.loading import working_dtype
from shotwright.models.generators.rules import LATENT_STEP


def camera_rows(poses: Floats) -> Floats:
    """For each latent frame, the top three rows of its pose, row by row. The authors' axes and units are ours."""
    return poses[::LATENT_STEP, :3].reshape(-1, 12)


class CameraAttention(WanAttnProcessor):
    """Self-attention over the new video and then the source. A frame of either gets the new camera's pose."""

    camera: Tensor  # (latent frames, 12)

    def __call__(self, attention: Any, tokens: Tensor, *others: Any) -> Tensor:
        poses = attention.cam_encoder(self.camera).repeat(2, 1)
        tokens = (tokens.unflatten(1, (len(poses), -1)) + poses[:, None]).flatten(1, 2)
        return attention.projector(super().__call__(attention, tokens, *others))


def load_network(config: dict[str, Any], checkpoint: Path, attention: CameraAttention) -> Any:
    """The checkpoint holds the whole transformer, under the names of Wan's own code."""
    with init_empty_weights():
        network = WanTransformer3DModel.from_config(config)
        for block in network.blocks:
            width = block.attn1.inner_dim
            block.attn1.cam_encoder, block.attn1.projector = nn.Linear(12, width), nn.Linear(width, width)
            block.attn1.set_processor(attention)
    try:
        tensors = torch.load(checkpoint, map_location="cpu", weights_only=True)  # else a pickle can run code
    except Exception as error:  # torch's own message advises turning that off
        raise ValueError(f"{checkpoint} can't be read as a file of plain tensors") from error
    renamed = convert_wan_transformer_to_diffusers(tensors).items()
    return fill_weights(
        network, {re.sub("(?=cam_encoder|projector)", "attn1.", name): t for name, t in renamed}, working_dtype()
    )
