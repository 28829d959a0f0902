"""Which part of a clip's picture to keep: inside its black bars, and clear of its watermarks."""

import math
from collections.abc import Sequence
from itertools import product

import numpy as np

from shotwright.cache.decorator import cached
from shotwright.media.arrays import Box, Image
from shotwright.media.container import open_video
from shotwright.media.footage import Footage
from shotwright.media.picture import Region, even_size
from shotwright.media.sampling import MOMENTS
from shotwright.perception.bars import MAX_BLACK, find_picture
from shotwright.perception.watermarks import SHORT_SIDE, find_marks

MARK_VIEWS = 24
MARK_PADDING = 0.01  # of the picture; a mark's soft rim lies outside its box
MAX_MARKS = 6  # each multiplies the ways to crop by four
SAME_EDGE = 4  # pixels


@cached(id="find-clip-content-region", version=1)
def find_clip_picture(footage: Footage) -> Region | None:
    """The picture inside the clip's bars. None if no side of it is even dark, which one frame shows."""
    (middle,) = footage.pick(footage.spread(1))
    if min(np.median(side) for side in (middle[0], middle[-1], middle[:, 0], middle[:, -1])) > MAX_BLACK:
        return None
    return find_picture(footage.pick(footage.spread(MOMENTS)))


@cached(id="find-video-content-region", version=1)
def find_film_picture(whole: Footage) -> Region:
    return find_picture(whole.survey(MOMENTS))


@cached(id="choose-content-region", version=1)
def settle_picture(footage: Footage, own: Region, film: Region) -> Region:
    """The film's bars wherever the clip has them too, so that its clips share one size and dark ones lose theirs."""
    images, inwards = footage.pick(footage.spread(3)), (1, 1, -1, -1)
    edges = []
    for side, (ours, theirs) in enumerate(zip(own, film, strict=True)):
        deeper = (theirs - ours) * inwards[side]
        shared = abs(deeper) <= SAME_EDGE or (deeper > 0 and all(_is_black(image, side, theirs) for image in images))
        edges.append(theirs if shared and theirs != (0, 0, *footage.size)[side] else ours)
    return edges[0], edges[1], edges[2], edges[3]


def _is_black(image: Image, side: int, edge: int) -> bool:
    strip = (image[:, :edge], image[:edge], image[:, edge:], image[edge:])[side]
    return bool(np.percentile(strip[::2, ::2], 98) <= MAX_BLACK)


@cached(id="find-watermarks", version=1)
def find_film_marks(whole: Footage) -> list[Box]:
    return find_marks(whole.shrunk(SHORT_SIDE).survey(MARK_VIEWS))


def clear_of(marks: Sequence[Box], size: tuple[int, int]) -> tuple[Region, float]:
    """The largest region that holds no mark, and the share of the picture that it leaves out."""
    best, best_area = (0.0, 0.0, 0.0, 0.0), 0.0
    for sides in product(range(4), repeat=len(marks)) if len(marks) <= MAX_MARKS else ():
        edges = [0.0, 0.0, 1.0, 1.0]
        for side, mark in zip(sides, marks, strict=True):
            # The edge moves in past the far side of the mark.
            far = mark[(side + 2) % 4]
            edges[side] = max(edges[side], far + MARK_PADDING) if side < 2 else min(edges[side], far - MARK_PADDING)
        left, top, right, bottom = edges
        if (area := max(0, right - left) * max(0, bottom - top)) > best_area:
            best, best_area = (left, top, right, bottom), area
    left, top, right, bottom = np.multiply(best, size * 2)
    return (math.ceil(left), math.ceil(top), int(right), int(bottom)), 1 - best_area


def crop_stored_region(whole: Footage, region: Region) -> Footage:
    """Crop to `region`, given in stored pixels after rotation. These differ from display pixels if not square."""
    with open_video(whole.path) as (_, stream):
        stored_size = even_size(stream.codec_context.width, stream.codec_context.height)
    if "transpose" in whole.index.display.turns:
        stored_size = stored_size[::-1]
    scale = np.divide(whole.size, stored_size)
    left, top, right, bottom = (np.reshape(region, (2, 2)) * scale).round().astype(int).ravel().tolist()
    return whole.cropped((left, top, right, bottom))
