"""Telling a shot from a still picture, even one that is panned or zoomed over."""

import cv2
import numpy as np

from shotwright.cache.decorator import cached
from shotwright.media.flow import pixel_grid, to_grey
from shotwright.media.footage import Footage
from shotwright.metrics.overlap import frames_at
from shotwright.models.roles import FlowEstimator
from shotwright.perception.motion import speed_of

GAP_SECONDS = 0.4
MOMENTS = 3
MIN_LIFE = 0.25
MARGIN = 12  # pixels; near the edge, the flow has nothing to go by
MIN_SLOPE = 3  # levels a pixel; nor has it on a plain surface


@cached(id="measure-residual-motion", version=1)
def measure_life(shot: Footage, estimator: FlowEstimator) -> float:
    """How far its liveliest parts move within 0.4 s against the whole picture, in per cent of the diagonal."""
    small = shot.shrunk(240)
    # The ends are left out, as a dissolve may reach into them.
    first, last = small.frame_count // 6, small.frame_count - 1 - small.frame_count // 6
    if not (gap := min(max(1, round(GAP_SECONDS * small.fps)), last - first)):
        return 0.0
    lives = []
    for start in np.unique(np.linspace(first, last - gap, MOMENTS).round().astype(int)).tolist():
        before, after = frames_at(small, [start, start + gap])
        grid = pixel_grid(*before.shape[:2])
        points, moved = grid[::6, ::6].reshape(-1, 2), (grid + estimator.flow(before, after))[::6, ::6].reshape(-1, 2)
        view, _ = cv2.findHomography(points, moved, cv2.LMEDS)
        view = np.eye(3) if view is None else view
        # Once more on the steadied frame: what is left is then small, and flow is good at that.
        flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
        steadied = cv2.warpPerspective(after, view, small.size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
        shared = cv2.warpPerspective(np.ones(before.shape[:2], np.uint8), view, small.size, flags=flags)
        inner = cv2.erode(shared, np.ones((2 * MARGIN + 1,) * 2, np.uint8), borderValue=0) > 0
        slopes = np.hypot(*np.gradient(cv2.GaussianBlur(to_grey(before).astype(np.float32), (0, 0), 1)))
        speeds = speed_of(estimator.flow(before, steadied))[inner & (slopes >= MIN_SLOPE)]
        lives.append(np.percentile(speeds, 99) if speeds.size else 0.0)
    return float(100 * max(lives) / np.hypot(*small.size))
