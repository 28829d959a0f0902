"""Bringing videos to the size, rate and length that a trainer wants."""

from dataclasses import dataclass, replace
from fractions import Fraction
from pathlib import Path
from typing import Literal

import numpy as np

from shotwright.cache.decorator import cached
from shotwright.media.encode import write_mask_video, write_video
from shotwright.media.footage import Footage
from shotwright.media.picture import Size
from shotwright.models.generators.rules import LATENT_STEP

Preset = Literal["none", "wan 5B", "wan 14B"]
MIN_KEPT_EDIT = 0.5  # of the mask, that must lie within the crop


class Misfit(Exception):
    """Why a video can't be fitted."""


@dataclass(frozen=True)
class Shape:
    size: Size
    fps: int
    max_frames: int
    min_frames: int = 1
    max_enlargement: float = 1.25


SHAPES = {"wan 5B": Shape((1280, 704), 24, 121), "wan 14B": Shape((832, 480), 16, 81)}


def latent_count(frames: int) -> int:
    """The most of so many frames that Wan's VAE takes."""
    return max(0, frames - 1) // LATENT_STEP * LATENT_STEP + 1


def fit_in_time(footage: Footage, shape: Shape) -> Footage:
    timed = footage.retimed(Fraction(shape.fps))
    count = latent_count(min(timed.frame_count, shape.max_frames))
    if count < min(shape.min_frames, shape.max_frames):
        raise Misfit(f"it has {timed.frame_count} frames at {shape.fps} fps, and {shape.min_frames} are wanted")
    return timed.first(count)


def fit_picture(footage: Footage, shape: Shape, centre: tuple[float, float] = (0.5, 0.5)) -> Footage:
    """The largest part with the shape's proportions, as near that centre as it can lie. Upright video stays so."""
    own = np.array(footage.size)
    size = shape.size if own[0] >= own[1] else shape.size[::-1]
    if (scale := (size / own).max()) > shape.max_enlargement:
        raise Misfit(f"at {own[0]}x{own[1]} it would be enlarged {scale:.1f} times for {size[0]}x{size[1]}")
    part = np.minimum(own, (size / scale / 2).round() * 2)
    start = (np.clip(own * centre - part / 2, 0, own - part) // 2) * 2
    left, top, right, bottom = map(int, (*start, *(start + part)))
    return replace(footage.cropped((left, top, right, bottom)), size=size)


@cached(id="find-edit-center", version=1)
def centre_of_edit(mask: Footage, shape: Shape) -> tuple[float, float]:
    """Of the frames that will be kept. Raises `Misfit` if fitting would cut most of the edit away."""
    timed = fit_in_time(mask, shape)
    heat = sum((image[..., 0] > 127).astype(np.float32) for image in timed.shrunk(128).stream())
    assert isinstance(heat, np.ndarray)
    if not heat.any():
        raise Misfit(f"nothing is edited in its first {timed.frame_count} frames")
    y, x = (
        float(np.average((np.arange(len(sums)) + 0.5) / len(sums), weights=sums)) for sums in (heat.sum(1), heat.sum(0))
    )
    crop = fit_picture(timed, shape, (x, y)).crop or (0, 0, *timed.size)
    left, top, right, bottom = (np.array(crop) * len(heat) / timed.size[1]).round().astype(int)
    if (kept := heat[top:bottom, left:right].sum() / heat.sum()) < MIN_KEPT_EDIT:
        raise Misfit(f"only {kept:.0%} of the edit fits in a picture of those proportions")
    return x, y


@cached(id="write-fitted-pair", version=1)
def write_fitted(folder: Path, videos: dict[str, Footage], shape: Shape, centre: tuple[float, float]) -> None:
    """The same frames and the same part of each. The one called "mask" stays black and white."""
    # On one video's clock, lest rounding in another's timestamps choose other frames.
    wanted = list(fit_in_time(videos["source"], shape).numbers)
    for name, video in videos.items():
        framed = fit_picture(video.cut(0, wanted[-1] + 1), shape, centre)
        images = (image for number, image in enumerate(framed.stream()) for _ in range(wanted.count(number)))
        if name == "mask":
            write_mask_video(folder / f"{name}.mp4", (image[..., 0] > 127 for image in images), Fraction(shape.fps))
        else:
            write_video(folder / f"{name}.mp4", images, Fraction(shape.fps))
