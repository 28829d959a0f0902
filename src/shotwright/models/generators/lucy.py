"""Lucy Edit: a released editor that follows an instruction."""

import PIL.Image
from diffusers import LucyEditPipeline

from shotwright.media.arrays import Frames
from shotwright.media.picture import size_of
from shotwright.models.generators.loading import read_index, seeded
from shotwright.models.generators.pictures import match_opening, resize_all
from shotwright.models.generators.retiming import fill_between, following_stride, pick_frames
from shotwright.models.generators.rules import Rules
from shotwright.models.generators.wan import generate, load_wan, token_pixels
from shotwright.models.generators.windows import Indices, make_in_windows, plan_windows

RULES = Rules(fps=24, negative_prompt="")


class Lucy:
    def __init__(self, name: str, revision: str | None = None) -> None:
        read_index(name, revision, "LucyEditPipeline")
        self.rules = RULES.with_settings(name)
        self.pipeline = load_wan(LucyEditPipeline, name, revision, self.rules)

    def follow(self, frames: Frames, instruction: str, fps: float, seed: int) -> Frames:
        rules = self.rules
        size = rules.size_for(frames.shape[1], frames.shape[2], token_pixels(self.pipeline))
        picks = pick_frames(len(frames), following_stride(fps, rules.fps))
        source = resize_all((frames[pick] for pick in picks), size)

        def make(indices: Indices, known: Frames) -> Frames:
            # It has no input for frames that are already made. The same noise brings the windows nearest each other.
            inputs = {"video": [PIL.Image.fromarray(frame) for frame in source[indices]], "generator": seeded(seed)}
            made = generate(self.pipeline, rules, size, len(indices), prompt=instruction, **inputs)
            return match_opening(made, known) if len(known) else made

        made = make_in_windows(len(picks), plan_windows(len(picks), rules.window, rules.overlap), make)
        return resize_all(fill_between(made, picks), size_of(frames[0]))
