"""Cutting shots to the lengths that training wants."""

import math
from itertools import pairwise

from shotwright.media.footage import ROUNDING_SECONDS, Footage

MAX_PARTS = 100_000  # beyond one for each frame; only a leap in the timestamps asks for so many


def trim(footage: Footage, min_seconds: float, max_seconds: float, split: bool = True) -> list[tuple[int, int]]:
    """Frame ranges within the limits: the fewest equal parts, or full-length ones if those would be too short."""
    if footage.start_frame == footage.end_frame or not (split or footage.lasts(0, max_seconds)):
        return []
    count = max(1, math.ceil((footage.seconds - ROUNDING_SECONDS) / max_seconds))
    count = min(count, MAX_PARTS + footage.frame_count)
    equal = _equal_parts(footage, count)
    if not all(footage.cut(*part).lasts(0, max_seconds) for part in equal):
        equal = _equal_parts(footage, count + 1)  # rounding to frames made one too long
    for parts in (equal, _longest_parts(footage, max_seconds)):
        fitting = [part for part in parts if footage.cut(*part).lasts(min_seconds, max_seconds)]
        if fitting == parts:
            break
    return fitting


def _equal_parts(footage: Footage, count: int) -> list[tuple[int, int]]:
    times = (footage.start_seconds + footage.seconds * part / count for part in range(1, count))
    return list(pairwise(sorted({footage.start_frame, *map(footage.index.frame_at, times), footage.end_frame})))


def _longest_parts(footage: Footage, max_seconds: float) -> list[tuple[int, int]]:
    edges = [footage.start_frame]
    for frame in range(footage.start_frame + 1, footage.end_frame):
        if footage.index.seconds_at(frame + 1) - footage.index.seconds_at(edges[-1]) > max_seconds + ROUNDING_SECONDS:
            edges.append(frame)
    return list(pairwise([*edges, footage.end_frame]))
