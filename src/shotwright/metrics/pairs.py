"""Measurements of what changed between the two videos of a pair."""

import math
from collections.abc import Iterable

import cv2
import numpy as np

from shotwright.cache.decorator import cached
from shotwright.media.arrays import Floats, Image, Mask, Masks
from shotwright.media.flow import to_grey
from shotwright.media.footage import Footage
from shotwright.metrics.overlap import matched_moments, moments, reduced, working_size

# An encoder spreads a change over the block that holds it.
CODEC_MARGIN = 8
MAX_PSNR = 100.0
COARSE = 4  # differences are taken on pictures this many times smaller, where grain and resampling cancel
VISIBLE = 20  # levels of 255; encoding, or a pass through a generator, stays well under this


class Unmeasurable(ValueError):
    """The pair lacks what a score is taken from. It then has no such score, which is not the same as 0."""


def outside_psnr(source: Iterable[Image], edited: Iterable[Image], masks: Iterable[Mask]) -> float:
    """Agreement away from the mask, in dB, on the worst frame: one spoilt frame spoils a pair."""
    errors = []
    for a, b, mask in zip(source, edited, masks, strict=True):
        outside = 1 - _widened(mask)
        if count := cv2.countNonZero(outside):
            errors.append(cv2.norm(a, b, cv2.NORM_L2SQR, outside) / (3 * count))
    if not errors:
        raise Unmeasurable("Can't measure outside_psnr: the mask covers the whole picture.")
    return min(MAX_PSNR, 10 * math.log10(255**2 / max(*errors, 1e-12)))


def _widened(mask: Mask) -> Image:
    return cv2.dilate(mask.view(np.uint8), np.ones((2 * CODEC_MARGIN + 1,) * 2, np.uint8))


def difference(a: Image, b: Image) -> Floats:
    """How far two pictures are apart round each pixel, in levels of the channel that differs most."""
    return np.abs(cv2.GaussianBlur(a.astype(np.float32) - b, (0, 0), 1)).max(axis=2)


def differences(first: Iterable[Image], second: Iterable[Image]) -> Floats:
    """Coarse, as (time, height, width)."""
    return np.stack([difference(reduced(a, COARSE), reduced(b, COARSE)) for a, b in zip(first, second, strict=True)])


def mask_moments(mask: Footage, source: Footage) -> Masks:
    return moments(mask, working_size(source))[..., 1] > 127


@cached(id="measure-change", version=1)
def measure_change(source: Footage, edited: Footage, mask: Footage | None = None) -> dict[str, float]:
    """How much differs, at matched moments.

    change: the strongest difference in a frame, in levels; a quarter of the moments reach it.
    changed_area: the share of the picture that differs visibly, on the median frame.
    changed_outside: that share of what lies away from the mask, if anything does.
    layout: the correlation of where the edges are. A new style keeps it well above 0; another scene does not.
    first_layout: the same on the first frame, before a camera has moved.
    """
    before, after = matched_moments(source, edited)
    apart = differences(before, after)
    layouts = [_shared_edges(a, b) for a, b in zip(before, after, strict=True)]
    scores = {
        "change": np.percentile(apart.max(axis=(1, 2)), 75),
        "changed_area": np.median((apart > VISIBLE).mean(axis=(1, 2))),
        "layout": np.mean(layouts),
        "first_layout": layouts[0],
    }
    if mask:
        outsides = (reduced(_widened(held) * np.uint8(255), COARSE) == 0 for held in mask_moments(mask, source))
        if shares := [
            (d[outside] > VISIBLE).mean() for d, outside in zip(apart, outsides, strict=True) if outside.any()
        ]:
            scores["changed_outside"] = np.median(shares)
    return {name: float(score) for name, score in scores.items()}


def _shared_edges(a: Image, b: Image) -> float:
    first, second = _edges(a), _edges(b)
    return float((first * second).sum() / (np.linalg.norm(first) * np.linalg.norm(second) + 1e-6))


def _edges(image: Image) -> Floats:
    """Each edge's direction, with the angle doubled so that it does not matter which side is the darker."""
    grey = cv2.GaussianBlur(to_grey(reduced(image, COARSE)).astype(np.float32), (0, 0), 1)
    down, across = np.gradient(grey)
    edges = np.stack([across**2 - down**2, 2 * across * down]) / (np.hypot(across, down) + 1)
    return edges - edges.mean(axis=(1, 2), keepdims=True)
