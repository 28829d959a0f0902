"""Goku-Edit's two sources of weights: Wan, to start from, and a checkpoint. And writing one."""

import json
from dataclasses import asdict
from pathlib import Path

import torch
from diffusers import WanTransformer3DModel
from torch import Tensor

from shotwright.errors import Stopped
from shotwright.goku_edit.batches import read_inputs
from shotwright.goku_edit.from_wan import from_wan
from shotwright.goku_edit.model import GokuEdit
from shotwright.goku_edit.options import VIDEO, Design, Sampling
from shotwright.goku_edit.sampling import sample
from shotwright.media.arrays import Floats
from shotwright.models.device import best_device
from shotwright.models.generators.loading import load_weights, model_file, working_dtype
from shotwright.models.generators.offload import place_network
from shotwright.records import Inputs

KEPT_GIGABYTES = 11  # the keys and values of isolated conditions, at the 5B size and 121 frames of 1280x704


class WanStart:
    def __init__(self, name: str, revision: str | None = None) -> None:
        self.name, self.revision = name, revision
        config = json.loads(model_file(name, revision, "transformer/config.json").read_bytes())
        if (kind := config.get("_class_name")) != "WanTransformer3DModel":
            raise ValueError(f"its transformer is a {kind}, not Wan's text-to-video one")

    def to_train(self, design: Design, encoder_width: int | None, dtype: torch.dtype) -> GokuEdit:
        return from_wan(self.read(dtype), encoder_width=encoder_width, **asdict(design))

    def read(self, dtype: torch.dtype = torch.bfloat16) -> WanTransformer3DModel:
        return load_weights(WanTransformer3DModel, self.name, self.revision, dtype, subfolder="transformer")


class Checkpoint:
    def __init__(self, name: str, revision: str | None = None) -> None:
        self.folder = name
        self._placed: GokuEdit | None = None

    def to_train(self, design: Design, encoder_width: int | None, dtype: torch.dtype) -> GokuEdit:
        return self.read(dtype)

    def denoise(self, inputs: Inputs, sampling: Sampling, seed: int, opening: Floats | None) -> dict[str, Floats]:
        if self._placed is None:
            model = self.read(working_dtype())
            kept = KEPT_GIGABYTES if model.config.isolates_conditions else 0
            self._placed = place_network(model, sampling.offload, kept)
        return denoise(self._placed, inputs, sampling, seed, opening)

    def read(self, dtype: torch.dtype = torch.bfloat16) -> GokuEdit:
        try:
            model, found = load_weights(GokuEdit, self.folder, None, dtype, output_loading_info=True)
        except Exception as error:
            raise Stopped(f'the checkpoint in "{self.folder}" could not be loaded: {error}') from error
        if strays := [*found["missing_keys"], *found["unexpected_keys"]]:  # diffusers would only warn
            raise Stopped(f'the weights in "{self.folder}" don\'t fit its config.json, from {min(strays)} on')
        return model


def denoise(
    model: GokuEdit, inputs: Inputs, sampling: Sampling, seed: int, opening: Floats | None = None
) -> dict[str, Floats]:
    batch = read_inputs([inputs]).to(best_device())
    check_fit(model, batch.text.shape[-1], batch.conditions.source[VIDEO].shape[1])
    known = None if opening is None else torch.tensor(opening, device=batch.text.device)[None]
    made = sample(model, batch.conditions, batch.text, batch.no_text, sampling, seed, known)
    return {branch: latents[0].cpu().numpy() for branch, latents in made.items()}


def check_fit(model: GokuEdit, text_width: int, channels: int) -> None:
    config = model.config
    if text_width != (wanted := config.encoder_width or config.text_width):
        raise Stopped(f"the text encoder gives {text_width} values a token, and the network takes {wanted}")
    if channels != config.channels:
        raise Stopped(f"the VAE gives {channels} channels, and the network takes {config.channels}")


def save_weights(folder: Path, like: GokuEdit, weights: dict[str, Tensor], dtype: torch.dtype) -> None:
    with torch.device("meta"):
        model = GokuEdit.from_config({name: value for name, value in like.config.items() if name != "_name_or_path"})
    precise = set(GokuEdit._keep_in_fp32_modules)
    cast = {name: tensor if precise & set(name.split(".")) else tensor.to(dtype) for name, tensor in weights.items()}
    model.load_state_dict(cast, assign=True)
    model.save_pretrained(folder)
