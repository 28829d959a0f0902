"""How smoothly a video runs, on frames a twelfth of a second apart, so that its rate hardly matters."""

import cv2
import numpy as np

from shotwright.cache.decorator import cached
from shotwright.media.flow import warp
from shotwright.media.footage import Footage
from shotwright.metrics.overlap import frames_at
from shotwright.metrics.pairs import Unmeasurable
from shotwright.models.roles import FlowEstimator


@cached(id="measure-smoothness", version=1)
def measure_smoothness(footage: Footage, estimator: FlowEstimator) -> dict[str, float]:
    """Mean errors, from 0 to 1, of foretelling a frame.

    warping_error: from its very neighbours along its own flow. Any motion is free, and flicker is not.
    interpolation_error: as halfway between two others, so that motion must be even too.
    """
    if not (bursts := footage.bursts()):
        raise Unmeasurable("it takes three frames")
    small, warping, interpolation = footage.shrunk(240), [], []
    for first, middle, last in bursts:
        before, previous, frame, following, after = frames_at(small, [first, middle - 1, middle, middle + 1, last])
        warping += [cv2.absdiff(frame, warp(b, estimator.flow(frame, b))).mean() for b in (previous, following)]
        halves = [warp(b, estimator.flow(a, b) * np.float32(0.5)) for a, b in ((before, after), (after, before))]
        interpolation.append(cv2.absdiff(frame, cv2.addWeighted(halves[0], 0.5, halves[1], 0.5, 0)).mean())
    return {"warping_error": float(np.mean(warping)) / 255, "interpolation_error": float(np.mean(interpolation)) / 255}
