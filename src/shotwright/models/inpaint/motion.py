"""How the background moves from frame to frame, including behind the object.

A homography takes the camera's motion. What flow is left round the hole, which is parallax, is fitted
with smooth bumps that carry it into the hole.
"""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from shotwright.media.arrays import Floats, Image, Mask, Masks
from shotwright.media.flow import dense_flow, pixel_grid, to_grey
from shotwright.models.inpaint.camera import Grey, Matches
from shotwright.models.inpaint.regions import Window, distance_to, grow, spread, window_round

# Lengths are in pixels of the reduced frames that motion is measured on.
_CONTEXT = 32  # background this near the hole says how the hole moves
_GUARD = 3  # flow any nearer than this is dragged along by the object
_MIN_SAMPLES, _SAMPLES = 12, 900
_BUMPS = ((4, 0.3), (10, 1.5))  # bumps along each side, and how firmly they are held at zero


@dataclass(frozen=True)
class Flow:
    """A smooth flow over the whole frame, kept small. Vectors are in shares of the frame's size."""

    vectors: Floats

    def within(self, window: Window, frame_shape: tuple[int, ...]) -> Floats:
        """The flow in pixels over a window of a frame of any size."""
        rows, columns = window
        size = np.array(frame_shape[1::-1], np.float32)
        x_step, y_step = self.vectors.shape[1::-1] / size
        to_cells = np.array(
            [
                [x_step, 0, (columns.start + 0.5) * x_step - 0.5],
                [0, y_step, (rows.start + 0.5) * y_step - 0.5],
            ]
        )
        return cv2.warpAffine(
            self.vectors * size,
            to_cells,
            (columns.stop - columns.start, rows.stop - rows.start),
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_REPLICATE,
        )

    def inverse(self) -> Flow:
        cells = np.array(self.vectors.shape[1::-1], np.float32)
        grid, forward = pixel_grid(*self.vectors.shape[:2]), self.vectors * cells
        back = -forward
        for _ in range(4):
            back = -cv2.remap(forward, grid + back, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        return Flow(back / cells)


class Motion:
    """How the background changes: each frame's exposure, and the flow between neighbours when asked for."""

    def __init__(self, images: list[Image], holes: Masks, matches: list[Matches]) -> None:
        gains = [pair.gain(images[i], images[i + 1]) for i, pair in enumerate(matches)]
        self.exposures: Floats = np.stack([np.zeros(3, np.float32), *gains]).cumsum(axis=0)  # log, per colour
        self._greys, self._holes, self._matches = [to_grey(image) for image in images], holes, matches
        self._flows: dict[tuple[int, int], Flow] = {}

    def between(self, index: int, neighbour: int) -> Flow:
        if (index, neighbour) not in self._flows:
            a, b = sorted((index, neighbour))
            flow = _background_flow(self._greys[a], self._greys[b], self._holes[a], self._holes[b], self._matches[a])
            self._flows[a, b], self._flows[b, a] = flow, flow.inverse()
        return self._flows[index, neighbour]


def _background_flow(a: Grey, b: Grey, hole_a: Mask, hole_b: Mask, matches: Matches) -> Flow:
    height, width = a.shape
    hole = hole_a | hole_b
    distance = distance_to(hole)
    homography = matches.homography((distance > _GUARD) & (distance < 2 * _CONTEXT))
    grid = pixel_grid(height, width)
    parallax = np.zeros_like(grid)
    if hole.any():
        landing = cv2.perspectiveTransform(grid, homography)
        aligned = cv2.remap(b, landing, None, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
        hidden = hole_a | (cv2.remap((~hole_b).astype(np.uint8), landing, None, cv2.INTER_NEAREST) == 0)
        window = window_round(hole, _CONTEXT)
        parallax = _parallax(a[window], aligned[window], hidden[window], distance[window], window, a.shape)
    flow = cv2.perspectiveTransform(grid + parallax, homography) - grid
    small = cv2.resize(flow, (max(1, width // 4), max(1, height // 4)), interpolation=cv2.INTER_AREA)
    return Flow(small / np.array([width, height], np.float32))


def _parallax(a: Grey, b: Grey, hidden: Mask, distance: Floats, window: Window, frame_shape: tuple[int, ...]) -> Floats:
    """The smooth flow, over the frame, that is left between two aligned windows."""
    usable = ~grow(hidden, _GUARD) & (distance < _CONTEXT)
    stride = max(2, round(np.sqrt(usable.sum() / _SAMPLES)))
    rows, columns = (stride * indices for indices in np.nonzero(usable[::stride, ::stride]))
    if len(rows) < _MIN_SAMPLES:
        return np.zeros((*frame_shape, 2), np.float32)

    # With the object painted out alike in both, the flow has nothing to follow but background.
    blank = spread(a[..., None].astype(np.float32), ~hidden)[..., 0].astype(np.uint8)
    a, b = np.where(hidden, blank, a), np.where(hidden, blank, b)
    flow = dense_flow(a, b, fine=True)[rows, columns]
    nearness = 1 / (1 + (distance[rows, columns] / (_CONTEXT / 2)) ** 2)
    certainty = _certainty(a)[rows, columns] * nearness[:, None]

    down, across = (
        [_bumps(length, span, count) for count, _ in _BUMPS] for length, span in zip(frame_shape, window, strict=True)
    )
    rows, columns = rows + window[0].start, columns + window[1].start
    design = np.hstack(
        [(y[rows, :, None] * x[columns, None]).reshape(len(rows), -1) for y, x in zip(down, across, strict=True)]
    )
    stiffness = np.concatenate([np.full(count**2, firmness) for count, firmness in _BUMPS])
    heights = _robust_fit(design, flow, certainty, stiffness)

    field = np.zeros((2, *frame_shape), np.float32)
    for y, x in zip(down, across, strict=True):
        count = y.shape[1]
        level, heights = heights[:, : count**2], heights[:, count**2 :]
        field += y @ level.reshape(2, count, count) @ x.T
    return cv2.merge(list(field))


def _bumps(length: int, span: slice, count: int) -> Floats:
    """Gaussians spaced over a span of one axis, as (length, count)."""
    centres, spacing = np.linspace(span.start, span.stop, count, retstep=True)
    bumps = np.exp(-0.5 * ((np.arange(length)[:, None] - centres) / (0.8 * spacing)) ** 2)
    # Tails would end as denormal floats, which are very slow to multiply.
    return np.where(bumps > 1e-4, bumps, 0).astype(np.float32)


def _certainty(grey: Grey) -> Floats:
    """How well texture pins the flow down, as the xx, xy, yy of a matrix: an edge does so only across."""
    dx, dy = (cv2.Sobel(grey, cv2.CV_32F, *order, scale=1 / 8) for order in ((1, 0), (0, 1)))
    tensor = cv2.blur(cv2.merge([dx * dx, dx * dy, dy * dy]), (7, 7))
    return tensor / (tensor[..., :1] + tensor[..., 2:] + 10)


def _robust_fit(design: Floats, flow: Floats, certainty: Floats, stiffness: NDArray[np.float64]) -> Floats:
    """Bump heights, (2, bumps), that explain the flow while ignoring whatever moves on its own."""
    xx, xy, yy = certainty.T
    pull = np.stack([xx * flow[:, 0] + xy * flow[:, 1], xy * flow[:, 0] + yy * flow[:, 1]])

    def misfit(error: Floats) -> Floats:
        dx, dy = error.T
        return np.abs(xx * dx * dx + 2 * xy * dx * dy + yy * dy * dy) / (xx + yy + 1e-6)

    # Where the homography already explains most of the flow, the rest is noise or other things moving.
    textured = xx + yy >= np.median(xx + yy)
    parallax = np.clip(np.sqrt(np.quantile(misfit(flow)[textured], 0.7)), 0.05, 0.6)
    prior = np.diag(np.tile(stiffness, 2)) * 0.04 / parallax**2
    error = flow
    for tolerance in np.geomspace(5 * parallax, 0.2 + parallax / 3, 4).tolist():
        trust = 1 / (1 + misfit(error) / tolerance**2) ** 2
        a, b, c = ((design.T * (trust * entry)) @ design for entry in (xx, xy, yy))
        heights = np.linalg.solve(np.block([[a, b], [b, c]]) + prior, ((pull * trust) @ design).ravel())
        heights = heights.reshape(2, -1).astype(np.float32)
        error = flow - design @ heights.T
    return heights
