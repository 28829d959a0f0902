"""Goku's reference tasks: a picture of the subject from which the target can't be copied."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from shotwright.media.arrays import Image, Mask, Masks
from shotwright.media.footage import Footage
from shotwright.metrics.copies import MAX_COPY, Pattern, copy_score, details_of, nearest_copy, pattern_of, scale_of
from shotwright.models.roles import Embedder
from shotwright.perception.cutouts import cut_out, find_fault, rate_view
from shotwright.perception.outlines import solidity
from shotwright.perception.tracks import View, best_views

MIN_LIKENESS = 0.5
MIN_PRESENCE = 0.9  # the share of the target's frames that show the subject
_CANDIDATES = 6  # at each end of the clip
_OPTIONS = 2  # sound candidates, after which the search ends


@dataclass(frozen=True)
class Reference:
    frame_offset: int = 0
    start: int = 0  # of the target stretch
    end: int = 0  # exclusive
    scores: dict[str, float] = field(default_factory=dict)
    reason: str = ""  # why there is none


def choose_reference(
    footage: Footage,
    masks: Masks,
    embedder: Embedder,
    min_frames: int,
    min_gap: int,
    max_copy: float = MAX_COPY,
    min_likeness: float = MIN_LIKENESS,
) -> Reference:
    """A frame near one end of the clip, and the longest stretch that is apart from it and holds no copy of it."""
    areas, min_gap = np.count_nonzero(masks, axis=(1, 2)), max(1, min_gap)
    shown = np.flatnonzero(areas)
    spare = int(shown[-1] + 1 - shown[0]) - min_frames - min_gap if shown.size else -1
    if spare < 0:
        return Reference(reason=f"the subject is on screen for fewer than {min_frames + min_gap} frames")
    first, last = int(shown[0]), int(shown[-1])
    reaches = {}  # for each candidate, the frames that the target may have, nearest first
    for step in sorted({round(spare * share**2) for share in np.linspace(0, 1, _CANDIDATES)}):
        reaches[first + step, 1] = range(first + step + min_gap, last + 1)
        reaches[last - step, -1] = range(last - step - min_gap, first - 1, -1)

    patterns, pictures, ratings = {}, {}, {}
    for offset, (image, mask) in enumerate(zip(footage.stream(), masks, strict=True)):
        if areas[offset]:
            patterns[offset] = pattern_of(image, mask)
            if (offset, 1) in reaches or (offset, -1) in reaches:
                pictures[offset], ratings[offset] = cut_out(image, mask), rate_view(image, masks, offset)

    found: list[Reference] = []
    reason = ""
    for (offset, _), reach in reaches.items():
        if offset not in ratings or len(found) == _OPTIONS:
            continue
        if fault := find_fault(ratings[offset]):
            reason = reason or f"outside the target, the subject is {fault}"
            continue
        stretch, copy = _without_copies(pictures[offset], masks[offset], patterns, reach, max_copy)
        if len(stretch) < min_frames:
            reason = "the subject changes too little: the reference would be a near copy"
        elif np.mean(areas[stretch] > 0) < MIN_PRESENCE:
            reason = "the subject is missing from too much of the target"
        else:
            found.append(Reference(offset, min(stretch), max(stretch) + 1, ratings[offset] | {"reference_copy": copy}))

    for option in sorted(found, key=lambda option: (option.start - option.end) * solidity(masks[option.frame_offset])):
        offsets = [option.start + offset for offset in best_views(masks[option.start : option.end], 2)]
        views = list(zip(footage.pick(offsets), masks[offsets], strict=True))
        option.scores["reference_likeness"] = likeness = _likeness(pictures[option.frame_offset], views, embedder)
        if likeness >= min_likeness:
            return option
        reason = f"the reference looks unlike the subject: reference_likeness {likeness:.2f} is under {min_likeness:g}"
    return Reference(reason=reason)


def rate_reference(reference: Image, views: Sequence[View], embedder: Embedder) -> dict[str, float]:
    """Scores for any picture, against frames of the target that show the subject.

    Include the frame that it was redrawn from: a copy of a pose that no view has goes unnoticed.
    """
    views = [(image, mask) for image, mask in views if mask.any()]
    if not views:
        raise ValueError("No view shows the subject.")
    return {
        "reference_likeness": _likeness(reference, views, embedder),
        "reference_copy": nearest_copy(reference, views),
    }


def _without_copies(
    picture: Image, mask: Mask, patterns: dict[int, Pattern], reach: range, max_copy: float
) -> tuple[range, float]:
    """The longest run of the frames in which none is a near copy of the cut-out, and the nearest that one comes."""
    details = details_of(picture, scale_of(mask) / 1.15, scale_of(mask) * 1.15)
    best, start, nearest = (reach[:0], 0.0), 0, 0.0
    for place, offset in enumerate(reach):
        score = copy_score(details, patterns[offset]) if offset in patterns else 0.0
        if score > max_copy:
            start, nearest = place + 1, 0.0
            continue
        nearest = max(nearest, score)
        if place + 1 - start > len(best[0]):
            best = reach[start : place + 1], nearest
    return best


def _likeness(reference: Image, views: Sequence[View], embedder: Embedder) -> float:
    vectors = embedder.embed_images([reference, *(cut_out(*view) for view in views)])
    return float((vectors[1:] @ vectors[0]).max())
