"""Box arithmetic."""

import math

from numpy.typing import NDArray

from shotwright.media.arrays import Box


def area(box: Box) -> float:
    return max(0.0, box[2] - box[0]) * max(0.0, box[3] - box[1])


def centre(box: Box) -> tuple[float, float]:
    return (box[0] + box[2]) / 2, (box[1] + box[3]) / 2


def covered(box: Box, by: Box) -> float:
    """The share of `box` that lies within `by`."""
    shared = max(box[0], by[0]), max(box[1], by[1]), min(box[2], by[2]), min(box[3], by[3])
    return area(shared) / area(box) if area(box) else 0.0


def box_iou(a: Box, b: Box) -> float:
    shared = covered(a, b) * area(a)
    return shared / (area(a) + area(b) - shared) if shared else 0.0


def enclosing(*boxes: Box) -> Box:
    """The smallest box that holds all the boxes."""
    lefts, tops, rights, bottoms = zip(*boxes, strict=True)
    return min(lefts), min(tops), max(rights), max(bottoms)


def scaled(box: Box, factor: float) -> Box:
    return box[0] * factor, box[1] * factor, box[2] * factor, box[3] * factor


def squared(box: Box, margin: float) -> Box:
    """The square around a box, wider by `margin` of its side."""
    (x, y), half = centre(box), max(box[2] - box[0], box[3] - box[1]) * (1 + margin) / 2
    return x - half, y - half, x + half, y + half


def crop(image: NDArray, box: Box) -> NDArray:
    """A view of the part of the box that is within the picture."""
    left, top = max(0, math.floor(box[0])), max(0, math.floor(box[1]))
    return image[top : math.ceil(box[3]), left : math.ceil(box[2])]
