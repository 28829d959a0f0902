"""Laying a subject over its reference: sliding, scaling, turning and mirroring it, which change no pose."""

from functools import cached_property

import cv2
import numpy as np

from shotwright.media.arrays import Image, Mask
from shotwright.media.flow import to_grey
from shotwright.media.masks import mask_iou
from shotwright.metrics.copies import copy_score, details_of, pattern_of, scale_of
from shotwright.perception.tracks import View

Placing = np.ndarray  # (2, 3): from the reference's pixels to a frame's

MIN_MATCHES = 6
SURE_COPY = 0.75
TURNS = 24
OUTLINE_SIDE = 64


class Template:
    def __init__(self, picture: Image, mask: Mask) -> None:
        self.picture, self.mask = picture, mask
        self._mirror = np.array([[-1.0, 0, picture.shape[1] - 1], [0, 1, 0], [0, 0, 1]])

    @cached_property
    def _features(self) -> list[tuple[np.ndarray, np.ndarray]]:
        return [_features(self.picture, self.mask), _features(self.picture[:, ::-1], self.mask[:, ::-1])]

    def match(self, image: Image) -> Placing | None:
        """By points of detail, which only a copy or a rigid part has in common with it."""
        points, descriptors = _features(image)
        best, most = None, MIN_MATCHES - 1
        for (own, own_descriptors), before in zip(self._features, (np.eye(3), self._mirror), strict=True):
            if min(len(own), len(points)) < MIN_MATCHES:
                continue
            nearest = cv2.BFMatcher().knnMatch(own_descriptors, descriptors, 2)
            # One for each point of the frame, or they might all agree on shrinking to it.
            pairs = {a.trainIdx: a.queryIdx for a, b in nearest if a.distance < 0.8 * b.distance}
            if len(pairs) > most:
                placing, agree = cv2.estimateAffinePartial2D(own[list(pairs.values())], points[list(pairs)])
                if placing is not None and agree.sum() > most and np.hypot(*placing[:, 0]) > 0.08:
                    best, most = placing @ before, agree.sum()
        return best

    def fit_outline(self, mask: Mask) -> list[Placing]:
        """Centre on centre and area to area: upright both ways round, and at the turn where the outlines fit best."""
        (x, y, area), (own_x, own_y, own_area) = _moments(mask), _moments(self.mask)
        scale, shrink = np.sqrt(area / own_area), np.diag([len(self.mask) / OUTLINE_SIDE] * 2 + [1])

        def placing(turn: int, way: int) -> Placing:
            cos, sin = scale * np.cos(2 * np.pi * turn / TURNS), scale * np.sin(2 * np.pi * turn / TURNS)
            linear = np.array([[way * cos, -sin], [way * sin, cos]])
            return np.column_stack([linear, (x, y) - linear @ (own_x, own_y)])

        def fit(pose: tuple[int, int]) -> float:
            return mask_iou(small, _pulled(pixels, placing(*pose) @ shrink, (OUTLINE_SIDE,) * 2) > 0)

        pixels, small = mask.astype(np.uint8), cv2.resize(self.mask.astype(np.uint8), (OUTLINE_SIDE,) * 2) > 0
        best = max(((turn, way) for turn in range(TURNS) for way in (1, -1)), key=fit)
        return [placing(*pose) for pose in dict.fromkeys([(0, 1), (0, -1), best])]

    def placed(self, placing: Placing, shape: tuple[int, ...]) -> Mask:
        """Its mask in a frame."""
        return cv2.warpAffine(self.mask.astype(np.uint8), placing, shape[1::-1]) > 0

    def copied(self, image: Image, placing: Placing) -> Mask | None:
        """Its mask in the frame, if what lies there is its very pixels."""
        mask = self.placed(placing, image.shape)
        picture, seen = self.laid_over(image, np.ones_like(mask), placing)
        if np.count_nonzero(shared := seen & self.mask) < self.mask.sum() / 3:
            return None
        details = details_of(picture, scale_of(shared), scale_of(shared) * 1.01)
        return mask if copy_score(details, pattern_of(self.picture, shared)) >= SURE_COPY else None

    def laid_over(self, image: Image, mask: Mask, placing: Placing) -> View:
        """The masked part of a frame on white, in the reference's own pixels; and where on those the frame reaches."""
        size = self.mask.shape[::-1]
        if (scale := np.hypot(*placing[:, 0])) > 1.5:
            image = cv2.GaussianBlur(image, (0, 0), scale / 3)
        inside = _pulled(mask.astype(np.float32), placing, size)[..., None]
        picture = (255 + inside * (_pulled(image, placing, size) - np.float32(255))).round().astype(np.uint8)
        return picture, _pulled(np.ones(mask.shape, np.float32), placing, size) > 0.99


def _pulled(values: np.ndarray, placing: Placing, size: tuple[int, ...]) -> np.ndarray:
    return cv2.warpAffine(values, placing, size, flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)


def _moments(mask: Mask) -> tuple[float, float, float]:
    rows, columns = np.nonzero(mask)
    return columns.mean(), rows.mean(), len(rows)


def _features(image: Image, mask: Mask | None = None) -> tuple[np.ndarray, np.ndarray]:
    inside = None if mask is None else np.ascontiguousarray(mask, np.uint8)
    finder = cv2.SIFT_create(contrastThreshold=0.01)
    points, descriptors = finder.detectAndCompute(to_grey(np.ascontiguousarray(image)), inside)
    return np.array([point.pt for point in points], np.float32), descriptors
