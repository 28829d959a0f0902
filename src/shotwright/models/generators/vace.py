"""Wan2.1 VACE: repainting, removing, and following depth."""

from functools import partial

import numpy as np
import PIL.Image
import torch
from diffusers import WanVACEPipeline

from shotwright.media.arrays import Floats, Frames, Image, Masks
from shotwright.media.picture import Size, size_of
from shotwright.models.generators.holes import erase, fill_holes
from shotwright.models.generators.loading import Files, read_index, seeded
from shotwright.models.generators.pictures import match_opening, resize, resize_all, to_bytes
from shotwright.models.generators.retiming import fill_between, following_stride, pick_frames
from shotwright.models.generators.rules import Rules
from shotwright.models.generators.wan import generate, load_wan, token_pixels
from shotwright.models.generators.windows import Indices, make_in_windows, plan_windows
from shotwright.models.roles import Removal

BACKGROUND_PROMPT = "An empty stretch of background that continues its surroundings, with nothing in front of it."
_MISSING = 128  # the grey that means "make this up". Anything else under a mask is a guide, and would be copied.


class Vace:
    def __init__(self, name: str, revision: str | None = None, files: Files | None = None) -> None:
        read_index(name, revision, "WanVACEPipeline")
        self.rules = Rules().with_settings(name)
        self.pipeline = load_wan(WanVACEPipeline, name, revision, self.rules, files=files)
        self.multiple = token_pixels(self.pipeline)

    def repaint(
        self, frames: Frames, masks: Masks, prompt: str, reference: Image | None, fps: float, seed: int
    ) -> Frames:
        paint = partial(self._paint, prompt, reference, seeded(seed))
        return fill_holes(frames, masks, fps, self.rules, self.multiple, paint)

    def remove(self, frames: Frames, masks: Masks, fps: float = 24.0, seed: int = 0) -> Removal:
        paint = partial(self._paint, BACKGROUND_PROMPT, None, seeded(seed))
        return erase(frames, masks, fps, self.rules, self.multiple, paint)

    def follow_depth(self, depth: Floats, first_frame: Image, prompt: str, fps: float, seed: int) -> Frames:
        rules, generator = self.rules, seeded(seed)
        size = rules.size_for(first_frame.shape[0], first_frame.shape[1], self.multiple)
        picks = pick_frames(len(depth), following_stride(fps, rules.fps))
        greys = resize_all((to_bytes(depth[pick] * 255) for pick in picks), size)

        def make(indices: Indices, known: Frames) -> Frames:
            guide = np.repeat(greys[indices][..., None], 3, axis=3)
            unknown = np.ones(guide.shape[:3], bool)
            guide[: len(known)], unknown[: len(known)] = known, False
            # As the reference, the first frame also holds the look of the windows that don't contain it.
            return match_opening(self._window(prompt, first_frame, generator, guide, unknown), known)

        windows = plan_windows(len(picks), rules.window, rules.overlap)
        made = make_in_windows(len(picks), windows, make, resize(first_frame, size)[None])
        return resize_all(fill_between(made, picks), size_of(first_frame))

    def _paint(
        self, prompt: str, reference: Image | None, generator: torch.Generator, frames: Frames, holes: Masks
    ) -> Frames:
        return self._window(prompt, reference, generator, np.where(holes[..., None], np.uint8(_MISSING), frames), holes)

    def _window(
        self, prompt: str, reference: Image | None, generator: torch.Generator, guide: Frames, unknown: Masks
    ) -> Frames:
        size = size_of(guide[0])
        return generate(
            self.pipeline,
            self.rules,
            size,
            len(guide),
            prompt=prompt,
            video=[PIL.Image.fromarray(frame) for frame in guide],
            mask=[PIL.Image.fromarray(mask * np.uint8(255)) for mask in unknown],
            reference_images=None if reference is None else [PIL.Image.fromarray(self._fitted(reference, size))],
            generator=generator,
        )

    def _fitted(self, reference: Image, size: Size) -> Image:
        """The pipeline centres a reference on white, but would alias a large one and lose a thin one."""
        height, width = reference.shape[:2]
        scale = min(size[0] / width, size[1] / height)
        return resize(reference, (max(self.multiple, round(width * scale)), max(self.multiple, round(height * scale))))
