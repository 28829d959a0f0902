"""Wan2.2: a video from its first frame."""

import PIL.Image
from diffusers import WanImageToVideoPipeline

from shotwright.media.arrays import Frames, Image
from shotwright.media.picture import size_of
from shotwright.models.generators.loading import Files, read_index, seeded
from shotwright.models.generators.pictures import match_opening, resize, resize_all
from shotwright.models.generators.retiming import frames_at, positions_at_rate
from shotwright.models.generators.rules import Rules
from shotwright.models.generators.wan import generate, load_wan, token_pixels
from shotwright.models.generators.windows import Indices, make_in_windows, plan_windows

_NEGATIVE = f"{Rules().negative_prompt}, still picture"
TI2V_5B = Rules(width=1280, height=704, window=121, overlap=1, fps=24, negative_prompt=_NEGATIVE)
I2V_A14B = Rules(overlap=1, steps=40, guidance=3.5, negative_prompt=_NEGATIVE)


class Wan22:
    def __init__(self, name: str, revision: str | None = None, files: Files | None = None) -> None:
        # TI2V-5B is published as a WanPipeline, which takes no image. Its parts work in the other class.
        index = read_index(name, revision, "WanImageToVideoPipeline", "WanPipeline")
        is_ti2v = index.get("expand_timesteps")
        if index["_class_name"] == "WanPipeline" and not is_ti2v:
            raise ValueError("it makes video from text alone, and can't start from a picture")
        self.rules = (TI2V_5B if is_ti2v else I2V_A14B).with_settings(name)
        if self.rules.overlap != 1:
            raise ValueError("it continues from one frame, so its overlap must be 1")
        self.pipeline = load_wan(WanImageToVideoPipeline, name, revision, self.rules, files=files)

    def animate(self, first_frame: Image, prompt: str, count: int, fps: float, seed: int) -> Frames:
        rules, generator = self.rules, seeded(seed)
        size = rules.size_for(first_frame.shape[0], first_frame.shape[1], token_pixels(self.pipeline))
        # Nothing else sets the pace of the action, so it is made at the model's own rate.
        positions, needed = positions_at_rate(count, fps, rules.fps)

        def make(indices: Indices, known: Frames) -> Frames:
            image = PIL.Image.fromarray(known[0])
            made = generate(self.pipeline, rules, size, len(indices), image=image, prompt=prompt, generator=generator)
            return match_opening(made, known)

        windows = plan_windows(needed, rules.window, rules.overlap)
        made = make_in_windows(needed, windows, make, resize(first_frame, size)[None])
        return resize_all(frames_at(made, positions), size_of(first_frame))
