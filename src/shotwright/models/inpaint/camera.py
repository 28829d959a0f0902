"""The camera's motion between two frames, from corners of the background."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from shotwright.cancel import heed
from shotwright.media.arrays import Floats, Image, Mask

Grey = NDArray[np.uint8]
Homography = NDArray[np.float64]

_CORNERS = 500
_MIN_MATCHES = 12
_TOLERANCE = 0.6  # pixels


@dataclass(frozen=True)
class Matches:
    """Points of one frame, (count, 1, 2), and where they are in the next."""

    points: Floats
    moved: Floats

    @classmethod
    def track(cls, a: Grey, b: Grey, background: Mask) -> Matches:
        heed()
        points = _spread_corners(a, background)
        if len(points) == 0:
            return cls(points, points)
        moved, found, _ = cv2.calcOpticalFlowPyrLK(a, b, points, None, winSize=(13, 13))
        returned, _, _ = cv2.calcOpticalFlowPyrLK(b, a, moved, None, winSize=(13, 13))
        good = (found[:, 0] == 1) & (np.abs(returned - points).max(axis=(1, 2)) < _TOLERANCE)
        return cls(points[good], moved[good])

    def homography(self, region: Mask) -> Homography:
        """The motion of a region: the whole frame's, which drifts least, unless its own fits far better."""
        columns, rows = self.points[:, 0].T.astype(int)
        inside = region[rows, columns]
        nearby = Matches(self.points[inside], self.moved[inside])
        whole, own = self._fit(region.shape), nearby._fit(region.shape)
        if whole is None:
            return np.eye(3) if own is None else own
        return whole if own is None or nearby._explained(whole) >= 0.8 * nearby._explained(own) else own

    def gain(self, a: Image, b: Image) -> Floats:
        """The log of how much brighter each colour is in the second frame."""
        if len(self.points) < _MIN_MATCHES:
            return np.zeros(3, np.float32)
        before, after = (
            cv2.remap(cv2.blur(image, (9, 9)).astype(np.float32), places, None, cv2.INTER_LINEAR)[:, 0] + 8
            for image, places in ((a, self.points), (b, self.moved))
        )
        ranked = np.sort(np.log(after / before), axis=0)
        return ranked[len(ranked) // 4 : -len(ranked) // 4].mean(axis=0)

    def _fit(self, shape: tuple[int, ...]) -> Homography | None:
        if len(self.points) < _MIN_MATCHES:
            return None
        homography, inliers = cv2.findHomography(self.points, self.moved, cv2.RANSAC, _TOLERANCE)
        if homography is None or inliers.sum() < _MIN_MATCHES:
            return None
        # A fit to a few bunched corners can fold the picture, as no camera does in one frame.
        outline = np.array([[[0, 0], [1, 0], [1, 1], [0, 1]]], np.float32) * np.array(shape[::-1], np.float32)
        shifts = (cv2.perspectiveTransform(outline, homography) - outline)[0]
        return homography if np.ptp(shifts, axis=0).max() < 0.2 * max(shape) else None

    def _explained(self, homography: Homography) -> int:
        errors = np.linalg.norm(cv2.perspectiveTransform(self.points, homography) - self.moved, axis=-1)
        return int(np.count_nonzero(errors < _TOLERANCE))


def _spread_corners(grey: Grey, allowed: Mask) -> Floats:
    """The best corner in each cell of a grid, so that plain ground has a say beside busy foliage."""
    side = max(4, round(np.sqrt(grey.size / _CORNERS)))
    down, across = grey.shape[0] // side, grey.shape[1] // side
    strength = (cv2.cornerMinEigenVal(grey, 5) * allowed)[: down * side, : across * side]
    cells = strength.reshape(down, side, across, side).swapaxes(1, 2).reshape(down, across, side * side)
    rows, columns = np.nonzero(cells.max(axis=-1) > 2e-5)
    y, x = np.divmod(cells.argmax(axis=-1)[rows, columns], side)
    return np.stack([columns * side + x, rows * side + y], axis=-1).astype(np.float32)[:, None]
