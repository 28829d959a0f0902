"""The FLUX image editors: FLUX.2 klein and FLUX.1 Kontext."""

import math
from typing import Any

import numpy as np
import PIL.Image
from diffusers import Flux2KleinPipeline, FluxKontextPipeline
from diffusers.pipelines.flux.pipeline_flux_kontext import PREFERRED_KONTEXT_RESOLUTIONS

from shotwright.media.arrays import Image
from shotwright.media.picture import Size, size_of
from shotwright.models.generators.loading import Files, load_pipeline, read_index, seeded
from shotwright.models.generators.pictures import resize
from shotwright.models.generators.rules import Rules

_SIDE = 1024
KLEIN = Rules(width=_SIDE, height=_SIDE, steps=4, guidance=1)
KLEIN_BASE = Rules(width=_SIDE, height=_SIDE, steps=50, guidance=4)
KONTEXT = Rules(width=_SIDE, height=_SIDE, steps=28, guidance=2.5)


class FluxEditor:
    """One class for both, so that a user can name either in any profile."""

    def __init__(self, name: str, revision: str | None = None, files: Files | None = None) -> None:
        index = read_index(name, revision, "Flux2KleinPipeline", "FluxKontextPipeline")
        self.is_kontext = index["_class_name"] == "FluxKontextPipeline"
        rules = KONTEXT if self.is_kontext else KLEIN if index.get("is_distilled") else KLEIN_BASE
        self.rules = rules.with_settings(name)
        kind = FluxKontextPipeline if self.is_kontext else Flux2KleinPipeline
        self.pipeline = load_pipeline(kind, name, revision, self.rules, files=files)

    def edit(self, image: Image, prompt: str, seed: int) -> Image:
        multiple = 2 * self.pipeline.vae_scale_factor
        options: dict[str, Any] = {}
        if self.is_kontext:
            width, height = kontext_size(image.shape[1] / image.shape[0], self.rules, multiple)
            # Left alone, it picks one size for the picture and another for the result, which then don't line up.
            options = {"max_area": width * height, "_auto_resize": False}
        else:
            width, height = self.rules.size_for(image.shape[0], image.shape[1], multiple)
        edited = self.pipeline(
            image=PIL.Image.fromarray(resize(image, (width, height))),
            prompt=prompt,
            width=width,
            height=height,
            num_inference_steps=self.rules.steps,
            guidance_scale=self.rules.guidance,
            generator=seeded(seed),
            **options,
        ).images[0]
        return resize(np.asarray(edited), size_of(image))


def kontext_size(aspect: float, rules: Rules, multiple: int) -> Size:
    """The nearest of the shapes that Kontext was trained on."""
    shape = min(PREFERRED_KONTEXT_RESOLUTIONS, key=lambda size: abs(math.log(size[0] / size[1] / aspect)))
    scale = math.sqrt(rules.width * rules.height) / _SIDE
    width, height = (round(side * scale / multiple) * multiple for side in shape)
    return width, height
