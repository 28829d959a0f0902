"""Flicker: how much a video changes from frame to frame once its source's motion is taken out.

Blur and delay lower it too, so `detail` and `lag` measure those.
"""

from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np

from shotwright.media.arrays import Floats, Frames, Image, Mask
from shotwright.media.flow import pixel_grid, to_grey, warp


@dataclass(frozen=True)
class Step:
    flow: Floats  # from a frame to the next
    seen: Mask  # in both frames, going by the flow there and back


def _farneback(a: Image, b: Image) -> Floats:
    """A method that shares nothing with the DIS flow which the looks follow, and so none of its errors."""
    # At 8-bit contrast, OpenCV's fixed damping pulls the flow of plain areas to zero.
    first, second = (to_grey(image) * np.float32(64) for image in (a, b))
    return cv2.calcOpticalFlowFarneback(first, second, None, 0.7, 9, 15, 4, 5, 1.1, cv2.OPTFLOW_FARNEBACK_GAUSSIAN)


def trace_motion(source: Frames) -> list[Step]:
    steps = []
    for a, b in pairwise(source):
        there = _farneback(a, b)
        back = warp(_farneback(b, a), there)
        # The usual test of Sundaram, Brox and Keutzer.
        agree = ((there + back) ** 2).sum(axis=2) < 0.01 * (there**2 + back**2).sum(axis=2) + 0.5
        height, width = agree.shape
        inside = cv2.inRange(pixel_grid(height, width) + there, (0, 0), (width - 1, height - 1)) > 0
        steps.append(Step(there, agree & inside))
    return steps


def warped_flicker(frames: Frames, steps: list[Step]) -> tuple[float, float]:
    """The mean absolute and the mean squared change along the motion, in levels of 255."""
    errors = []
    for (a, b), step in zip(pairwise(frames), steps, strict=True):
        change = cv2.absdiff(a, warp(b, step.flow))[step.seen].astype(np.float32)
        errors.append((change.mean(), (change**2).mean()))
    absolute, squared = np.mean(errors, axis=0)
    return float(absolute), float(squared)


def detail(frames: Frames) -> float:
    """The mean strength of the brightness gradient, which blur lowers."""
    greys = (to_grey(frame) for frame in frames)
    slopes = (cv2.magnitude(cv2.Sobel(g, cv2.CV_32F, 1, 0), cv2.Sobel(g, cv2.CV_32F, 0, 1)) for g in greys)
    return float(np.mean([slope.mean() for slope in slopes]))


def lag(frames: Frames, prompt: Frames) -> float:
    """By how many frames a video trails a version of itself that has no memory. Strokes and grain are blurred away."""
    late, now = (np.stack([_coarse(frame) for frame in video]) for video in (frames, prompt))
    backwards = (now[:-2] - now[2:]) / 2
    return float(((late - now)[1:-1] * backwards).sum() / max(float((backwards**2).sum()), 1e-6))


def _coarse(frame: Image) -> Floats:
    small = cv2.resize(to_grey(frame).astype(np.float32), (160, 90), interpolation=cv2.INTER_AREA)
    return cv2.GaussianBlur(small, None, 2)
