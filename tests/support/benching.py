"""Cases made from frames, and the small profile's models, for calling metrics as a script would."""

from fractions import Fraction
from itertools import count, pairwise

import numpy as np

from shotwright.api import model
from shotwright.bench.cases import open_case
from shotwright.demo import demo_footage
from shotwright.media.encode import write_video
from shotwright.media.footage import Footage
from shotwright.media.stills import write_image
from shotwright.records import Case, Entry, Roster

ROLES = "embedder", "text embedder", "flow", "detector", "tracker"
DINO, SIGLIP, FLOW, DETECTOR, TRACKER = map(model, ROLES)


def case_maker(tmp_path):
    numbers = count()

    def saved(name, value):
        if not name.endswith(("video", "image")):
            return value
        path = tmp_path / f"{next(numbers)}.{'mp4' if name.endswith('video') else 'png'}"
        write_video(path, value, Fraction(24)) if name.endswith("video") else write_image(path, value)
        return path

    def make(video, real_cuts=(), **fields):
        entry = Entry(
            id="case", method="m", **{name: saved(name, v) for name, v in (fields | {"video": video}).items()}
        )
        cuts = tuple(tuple(saved("image", still) for still in cut) for cut in real_cuts)
        return open_case(Case(id="case", source="case", entry=entry, roster=Roster((entry,), {}, cuts)))

    return make


def demo_frames(name, start, length=12):
    """Of "bikes" or "bigbuckbunny", at 320x176."""
    footage = Footage.open(next(path for path in demo_footage() if name in path))
    return Footage(footage.path, start, start + length, (320, 176), footage.index).frames()


def held(image, length=8):
    return np.repeat(image[None], length, axis=0)


def blend(a, b, share):
    return (a * (1 - share) + b * share).round().astype(np.uint8)


def noisy(frames, levels):
    return (frames + np.random.default_rng(0).normal(0, levels, frames.shape)).clip(0, 255).astype(np.uint8)


def assert_falls(scores):
    values = [getattr(score, "value", score) for score in scores]
    assert all(a > b for a, b in pairwise(values)), values
    return values
