"""Cross-shot matching: a picture of a subject, from elsewhere in the film, from which the target can't be copied."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from shotwright.cache.decorator import cached
from shotwright.keeper import Keeper
from shotwright.media.arrays import Box
from shotwright.media.boxes import box_iou
from shotwright.media.footage import Footage
from shotwright.media.stills import PICTURE_FILE, read_image, write_image
from shotwright.metrics.copies import MAX_COPY, nearest_copy
from shotwright.metrics.semantic import embed_frames
from shotwright.models.roles import Embedder, Tracker
from shotwright.perception.cutouts import STILL_FAULTS, cut_out, find_fault, rate_still, read_masked
from shotwright.perception.subjects import MIN_PROMISE
from shotwright.records import Appearance, Clip, Glimpse

TRIES = 6  # glimpses that are looked at closely, for one target
REUSE = 0.92  # of its promise, that a glimpse keeps each time it is given
PLACE_WEIGHT = 0.2  # of the subject's standing in the same part of the picture, beside the pictures' cosine
MAX_POSE = 0.9  # the cosine of two cut-outs, above which they are all but one picture
# How each rule turns a glimpse down, in the order that they are applied.
TOO_NEAR, SAME_VIEW, POOR, COPY = REFUSALS = (
    "no other shot of it is far enough from the target",
    "its other shots are the same camera set-up",
    "no other shot shows it sharp and whole",
    "its other shots give only near copies",
)

Sighting = tuple[Clip, Appearance]


@dataclass(frozen=True)
class Rules:
    min_gap_shots: int = 1
    min_gap_frames: int = 32
    max_same_view: float = 0.8
    max_copy: float = MAX_COPY

    def is_apart(self, shot: Clip, frame: int, target: Sequence[Clip]) -> bool:
        """Whether this frame of a shot is outside the target's shots, with enough shots or frames between."""
        first, last = target[0], target[-1]
        shots = max(first.shot_number - shot.shot_number, shot.shot_number - last.shot_number) - 1
        frames = max(first.footage.start_frame - frame - 1, frame - last.footage.end_frame)
        is_outside = shot.source_id == first.source_id and shots >= 0
        return is_outside and (shots >= self.min_gap_shots or frames >= self.min_gap_frames)


@dataclass(frozen=True)
class Reference:
    picture: Path
    frame: int  # of the source
    scores: dict[str, float]


@dataclass
class Matcher:
    """Finds the references of one film. It prefers those that it has not given yet."""

    rules: Rules
    keeper: Keeper
    embedder: Embedder
    tracker: Tracker
    given: Counter[Path] = field(default_factory=Counter)

    def find(self, target: Sequence[Clip], own: Sequence[Sighting], others: Iterable[Sighting]) -> Reference | str:
        """For a subject's `own` appearances in the target, from among its `others`. Or why there is none."""
        furthest, options = 0, []
        for shot, seen in others:
            glimpses = [g for g in seen.glimpses if self.rules.is_apart(shot, _frame(seen, g), target)]
            if glimpses:
                same_view = max(self._same_view(shot, seen, part, own) for part in target)
                is_new = same_view <= self.rules.max_same_view
                furthest = max(furthest, REFUSALS.index(POOR if is_new else SAME_VIEW))
                options += [(seen, g, same_view) for g in glimpses if is_new and g.promise >= MIN_PROMISE]
        options.sort(key=lambda option: -option[1].promise * REUSE ** self.given[option[1].cut_out])
        views = [glimpse.cut_out for _, seen in own for glimpse in seen.glimpses]
        for seen, glimpse, same_view in options[:TRIES]:
            folder, scores = self.keeper.files(
                write_reference, seen.footage, glimpse.frame_offset, glimpse.box, self.tracker
            )
            if not scores or find_fault(scores, STILL_FAULTS):
                continue
            picture = folder / PICTURE_FILE
            scores = scores | self.keeper.once(rate_copying, picture, views, self.embedder)
            if scores["reference_copy"] > self.rules.max_copy or scores["reference_pose"] > MAX_POSE:
                furthest = REFUSALS.index(COPY)
                continue
            self.given[glimpse.cut_out] += 1
            likeness = max(float(seen.look @ other.look) for _, other in own)
            return Reference(picture, _frame(seen, glimpse), scores | {"same_view": same_view, "likeness": likeness})
        return REFUSALS[furthest]

    def _same_view(self, shot: Clip, seen: Appearance, part: Clip, own: Sequence[Sighting]) -> float:
        """A set-up that comes back has much the same picture, with the subject in much the same place."""
        first, second = (self.keeper.once(embed_frames, clip.own_footage, self.embedder) for clip in (shot, part))
        boxes = [glimpse.box for clip, other in own if clip.id == part.id for glimpse in other.glimpses]
        place = max((box_iou(glimpse.box, box) for glimpse in seen.glimpses for box in boxes), default=0.0)
        return float((first @ second.T).max()) + PLACE_WEIGHT * place


def _frame(seen: Appearance, glimpse: Glimpse) -> int:
    return seen.footage.numbers[glimpse.frame_offset]


@cached(id="write-reference", version=1)
def write_reference(folder: Path, footage: Footage, offset: int, box: Box, tracker: Tracker) -> dict[str, float]:
    """With the tracker's finest outline. No scores if that is empty."""
    (image,) = footage.pick([offset])
    (mask,) = tracker.track(image[None], 0, [tuple(np.multiply(box, footage.size * 2))])
    if not mask.any():
        return {}
    write_image(folder / PICTURE_FILE, cut_out(image, mask))
    return rate_still(image, mask)


@cached(id="rate-copying", version=1)
def rate_copying(reference: Path, cut_outs: list[Path], embedder: Embedder) -> dict[str, float]:
    """How near the subject comes to the reference in the target: in its pixels, and in its pose."""
    picture, views = read_image(reference), [read_masked(path) for path in cut_outs]
    vectors = embedder.embed_images([picture, *(image for image, _ in views)])
    return {"reference_copy": nearest_copy(picture, views), "reference_pose": float((vectors[1:] @ vectors[0]).max())}
