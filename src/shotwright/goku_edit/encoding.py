"""From videos and words to stored latents and text features. Each is stored alone, so pairs share what they can."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import PIL.Image
from PIL import ImageOps
from safetensors.numpy import load_file, save_file

from shotwright.cache.decorator import cached
from shotwright.goku_edit.card import GokuModel
from shotwright.goku_edit.masks import masks_from_difference, shrink_for_mask
from shotwright.goku_edit.options import MASK, PATCH, VIDEO
from shotwright.keeper import Keeper
from shotwright.media.arrays import Floats, Masks
from shotwright.media.footage import Footage
from shotwright.media.picture import Size
from shotwright.media.stills import read_image
from shotwright.metrics.overlap import frames_at
from shotwright.models.generators.retiming import following_stride, pick_frames
from shotwright.models.generators.rules import LATENT_STEP
from shotwright.models.generators.windows import plan_windows
from shotwright.models.roles import InstructionEncoder, VideoCoder
from shotwright.progress import report
from shotwright.records import Bucket, Clip, Drop, Edit, Encoded, Example, Inputs, Layout, Request

ARRAYS_FILE = "arrays.safetensors"
TEXT = "text"
TEXT_TOKENS = 512  # Wan pads every text to so many, with zeros
WHOLE_PICTURE = ("style", "camera")


class Encoding:
    def __init__(self, model: GokuModel, coder: VideoCoder, encoder: InstructionEncoder, keeper: Keeper) -> None:
        self.model, self.coder, self.encoder, self.keeper = model, coder, encoder, keeper

    def of_clip(self, clip: Clip, request: Request) -> Encoded:
        rules, (size, picks) = self.model.shape.rules, self._fitted(clip.footage)
        windows, inputs = plan_windows(len(picks), rules.window, rules.overlap), []
        for window in windows:
            offsets = [picks[min(number, len(picks) - 1)] for number in window]  # past the end, the last frame is held
            inputs.append(self._inputs(replace(clip.footage, size=size), offsets, request.text, request.reference))
            report(len(inputs), len(windows))
        layout = Layout(size, tuple(picks), tuple((window.start, window.stop) for window in windows))
        return Encoded(
            id=clip.id,
            source=clip.source,
            clip=clip,
            request=request,
            layout=layout,
            inputs=tuple(inputs),
            made_for=self.model.encoding,
        )

    def of_pair(self, edit: Edit, source: Footage, edited: Footage, mask: Footage | None) -> Example | Drop:
        """Its first window. The footage must show the same stretch, but may differ in size and rate."""
        size, picks = self._fitted(source)
        picks = picks[: (min(len(picks), self.model.shape.frames) - 1) // LATENT_STEP * LATENT_STEP + 1]

        def matched(footage: Footage) -> tuple[Footage, list[int]]:
            pace = (footage.frame_count - 1) / max(1, source.frame_count - 1)
            return replace(footage, size=size), [round(pick * pace) for pick in picks]

        scale, files = self.model.design.mask_scale, self.keeper.files
        if mask:
            folder, area = files(encode_given_mask, *matched(mask), scale, self.coder)
        elif edit.task in WHOLE_PICTURE:
            folder, area = files(encode_white_mask, size, len(picks), scale, self.coder)
        else:
            folder, area = files(encode_found_mask, *matched(source), *matched(edited), scale, self.coder)
        if not area:  # it would teach that this instruction changes nothing
            return Drop(edit, f"nothing is edited in its first {picks[-1] + 1} frames, which are all that is used")
        return Example(
            id=edit.id,
            source=edit.source,
            instruction=edit.instruction,
            inputs=self._inputs(*matched(source), edit.instruction, edit.reference_image),
            target=files(encode_frames, *matched(edited), scale, self.coder)[0] / ARRAYS_FILE,
            mask=folder / ARRAYS_FILE,
            bucket=Bucket(*size, len(picks), bool(edit.reference_image)),
            made_for=self.model.encoding,
        )

    def _fitted(self, footage: Footage) -> tuple[Size, list[int]]:
        rules, multiple = self.model.shape.rules, self.keeper.once(token_pixels, self.coder)
        picks = pick_frames(footage.frame_count, following_stride(float(footage.fps), rules.fps))
        return rules.size_for(footage.size[1], footage.size[0], multiple), picks.tolist()

    def _inputs(self, footage: Footage, offsets: list[int], instruction: str, reference: Path | None) -> Inputs:
        files = self.keeper.files
        text, no_text = (files(encode_words, words, self.encoder)[0] / ARRAYS_FILE for words in (instruction, ""))
        picture = files(encode_reference, reference, footage.size, self.coder)[0] / ARRAYS_FILE if reference else None
        source = files(encode_frames, footage, offsets, self.model.design.mask_scale, self.coder)[0] / ARRAYS_FILE
        return Inputs(source, text, no_text, picture)


@cached(id="get-token-size", version=1)
def token_pixels(coder: VideoCoder) -> int:
    return coder.latent_pixels * PATCH


@cached(id="encode-frames", version=1)
def encode_frames(folder: Path, footage: Footage, offsets: list[int], scale: int, coder: VideoCoder) -> None:
    """For both branches even if it is a target, which a reversed pair then takes as its source."""
    frames = frames_at(footage, offsets)
    small = shrink_for_mask(frames, scale, token_pixels(coder))
    _save(folder, {VIDEO: coder.encode(frames), MASK: coder.encode(small)})


@cached(id="encode-mask", version=1)
def encode_given_mask(folder: Path, mask: Footage, offsets: list[int], scale: int, coder: VideoCoder) -> float:
    return _encode_mask(folder, frames_at(mask, offsets)[..., 1] > 127, scale, coder)


@cached(id="encode-white-mask", version=1)
def encode_white_mask(folder: Path, size: Size, count: int, scale: int, coder: VideoCoder) -> float:
    return _encode_mask(folder, np.ones((count, *size[::-1]), bool), scale, coder)


@cached(id="encode-difference-mask", version=1)
def encode_found_mask(
    folder: Path, source: Footage, before: list[int], edited: Footage, after: list[int], scale: int, coder: VideoCoder
) -> float:
    masks = masks_from_difference(frames_at(source, before), frames_at(edited, after))
    return _encode_mask(folder, masks, scale, coder)


def _encode_mask(folder: Path, masks: Masks, scale: int, coder: VideoCoder) -> float:
    """Gives its share of the picture."""
    small = shrink_for_mask(masks * np.uint8(255), scale, token_pixels(coder))
    _save(folder, {MASK: coder.encode(np.repeat(small[..., None], 3, axis=3))})
    return float(masks.mean())


@cached(id="encode-reference", version=1)
def encode_reference(folder: Path, picture: Path, size: Size, coder: VideoCoder) -> None:
    """Centred on white, at the video's size."""
    fitted = ImageOps.pad(PIL.Image.fromarray(read_image(picture)), size, color="white")
    _save(folder, {VIDEO: coder.encode(np.array(fitted)[None])})


@cached(id="encode-text", version=1)
def encode_words(folder: Path, text: str, encoder: InstructionEncoder) -> None:
    if len(features := encoder.encode_text(text)) > TEXT_TOKENS:
        raise ValueError(f"the instruction takes {len(features)} tokens; the limit is {TEXT_TOKENS}")
    _save(folder, {TEXT: features})


def _save(folder: Path, arrays: dict[str, Floats]) -> None:
    halved = {name: np.ascontiguousarray(array, np.float16) for name, array in arrays.items()}
    if not all(np.isfinite(array).all() for array in halved.values()):
        raise ValueError("the encoder gave values that are not numbers")
    save_file(halved, folder / ARRAYS_FILE)


def read_arrays(files: Sequence[Path], name: str) -> Floats:
    """As one batch."""
    arrays = [load_file(file)[name] for file in files]
    if name == TEXT:
        arrays = [np.pad(features, ((0, TEXT_TOKENS - len(features)), (0, 0))) for features in arrays]
    return np.stack(arrays, dtype=np.float32)
