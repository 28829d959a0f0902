"""What Goku-Edit is shown and what comes back, pixel by pixel: through a lossless VAE and a network that knows."""

from fractions import Fraction
from itertools import starmap

import numpy as np
import pytest

from helpers import rolling_ball
from shotwright.edits.verify.videos import open_videos
from shotwright.goku_edit.card import GokuModel, Shape
from shotwright.goku_edit.editing import edit_windows
from shotwright.goku_edit.encoding import Encoding, read_arrays
from shotwright.goku_edit.masks import enlarge_mask
from shotwright.goku_edit.options import MASK, VIDEO, Design, Sampling
from shotwright.keeper import UNKEPT
from shotwright.media.encode import write_mask_video, write_video
from shotwright.media.footage import Footage
from shotwright.media.masks import mask_iou
from shotwright.media.stills import write_image
from shotwright.models.generators.pictures import resize_all
from shotwright.records import Clip, Edit, Request

SIZE, SCALE = (320, 176), 4  # whose mask grid is not exact


class Lossless:
    latent_pixels = 8

    def encode(self, frames):
        assert len(frames) % 4 == 1 and not any(side % 16 for side in frames.shape[1:3])
        return np.moveaxis(frames, -1, 0).astype(np.float32)

    def decode(self, latents):
        return np.moveaxis(latents, 0, -1).astype(np.uint8)

    def encode_text(self, text):
        return np.ones((len(text) + 1, 2), np.float32)


class Model(GokuModel):
    encoding = "lossless"


class Recolourer:
    """Swaps red and blue, and marks what is red."""

    def denoise(self, inputs, sampling, seed, opening):
        (video,), (small,) = (read_arrays([inputs.source], branch) for branch in (VIDEO, MASK))
        assert opening is None or np.abs(opening - video[::-1, : opening.shape[1]]).mean() < 1
        return {VIDEO: video[::-1], MASK: np.stack([255 * (small[0] > small[1] + 60)] * 3)}


CODER = Lossless()
ENCODING = Encoding(Model({}, Design(SCALE), Shape(*SIZE, 21), "wan"), CODER, CODER, UNKEPT)


def stored(file, branch):
    return CODER.decode(read_arrays([file], branch)[0])


def apart(a, b):
    return np.abs(a.astype(int) - b).mean(axis=(1, 2, 3)).max()


def saved(path, frames, fps=24):
    write_video(path, frames, Fraction(fps))
    return path


@pytest.mark.parametrize("has_mask", [True, False])
def test_a_pair_is_matched_frame_to_frame_though_its_edit_has_another_size_and_rate(tmp_path, has_mask):
    frames, masks = rolling_ball(33, (640, 352))
    edited = np.where(masks[..., None], np.uint8([30, 30, 200]), frames)
    write_mask_video(tmp_path / "mask.mp4", masks, Fraction(24))
    write_image(tmp_path / "ball.png", np.zeros((40, 20, 3), np.uint8))
    edit = Edit(
        **{"id": "a", "source": "a", "clip": None, "task": "alter", "instruction": "Blue."},
        source_video=saved(tmp_path / "a.mp4", frames),
        edited_video=saved(tmp_path / "b.mp4", resize_all(edited.repeat(2, axis=0)[:-1], (480, 264)), 48),
        mask_video=tmp_path / "mask.mp4" if has_mask else None,
        reference_image=tmp_path / "ball.png",
    )
    videos = open_videos(edit, UNKEPT.once)
    example = ENCODING.of_pair(edit, videos.source, videos.edited, videos.mask)
    assert example.bucket == (*SIZE, 21, True)
    assert apart(stored(example.inputs.source, VIDEO), resize_all(frames[:21], SIZE)) < 2.5
    assert apart(stored(example.target, VIDEO), resize_all(edited[:21], SIZE)) < 2.5
    found = enlarge_mask(stored(example.mask, MASK), SCALE, SIZE) > 127
    assert min(starmap(mask_iou, zip(found, masks[:21, ::2, ::2], strict=True))) > (0.9 if has_mask else 0.65)
    assert stored(example.inputs.reference, VIDEO)[0, 88, [100, 120, 200, 220], 0].tolist() == [255, 0, 0, 255]


@pytest.mark.parametrize(("count", "fps", "windows"), [(7, 24, 1), (50, 24, 4), (70, 60, 3)])
def test_every_frame_and_its_mask_come_back_in_their_place(tmp_path, count, fps, windows):
    frames, masks = rolling_ball(count, (640, 352))
    footage = Footage.open(saved(tmp_path / "a.mp4", frames, fps))
    item = ENCODING.of_clip(Clip(id="a", source="a", footage=footage), Request("Blue."))
    made, found = edit_windows(item.layout, item.inputs, footage.size, SCALE, Sampling(), 0, Recolourer(), CODER)
    assert len(item.inputs) == windows and apart(np.stack(list(made)), frames[..., ::-1]) < 7
    assert min(mask_iou(*both) for both in zip(found, masks, strict=True)) > 0.88
