"""A real reference, from another shot, for the subject of one of Goku's reference tasks."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from shotwright.cache.decorator import cached
from shotwright.media.arrays import Box
from shotwright.media.boxes import box_iou
from shotwright.media.masks import mask_box
from shotwright.models.roles import Judge
from shotwright.narrative.cast import is_same
from shotwright.narrative.references import Matcher, Reference, Sighting
from shotwright.perception.tracks import read_masks
from shotwright.records import Appearance, Clip

REACH = 6  # shots that are searched, nearest first
SAME_PLACE = 0.5  # the IoU of the boxes of a track and of a subject that was found anew


@dataclass(frozen=True)
class Offers:
    """Subjects are looked for only in the shots that some plan needs."""

    shots: list[Clip]
    subjects_of: Callable[[Clip, tuple[str, ...]], tuple[Appearance, ...]]
    matcher: Matcher
    min_likeness: float
    judge: Judge | None

    def find(self, clip: Clip) -> Reference | None:
        others = {shot.origin: shot for shot in self.shots if shot.source_id == clip.source_id}
        near = sorted(others.values(), key=lambda shot: (abs(shot.shot_number - clip.shot_number), shot.origin))
        if not (near := [shot for shot in near if shot.shot_number != clip.shot_number][:REACH]):
            return None
        tags, once = (clip.changes[0].label,), self.matcher.keeper.once
        present = self.subjects_of(clip, tags)
        fits = [once(fit_to_track, _boxes(seen, clip), clip.changes[0].track) for seen in present]
        if max(fits, default=0) < SAME_PLACE:
            return None
        own = present[int(np.argmax(fits))]
        found = self.matcher.find([clip], [(clip, own)], self._elsewhere(own, present, near, tags))
        if isinstance(found, str) or (self.judge and not once(is_same, found.picture, own.best.cut_out, self.judge)):
            return None
        return found

    def _elsewhere(
        self, own: Appearance, present: tuple[Appearance, ...], shots: list[Clip], tags: tuple[str, ...]
    ) -> Iterator[Sighting]:
        """In each shot its likest subject, unless that is more like someone else in the target."""
        for shot in shots:
            seen = max(self.subjects_of(shot, tags), key=lambda seen: float(seen.look @ own.look), default=None)
            rivals = [float(seen.look @ other.look) for other in present] if seen else []
            if seen and float(seen.look @ own.look) >= max(self.min_likeness, *rivals):
                yield shot, seen


def _boxes(seen: Appearance, clip: Clip) -> list[tuple[int, Box]]:
    """At offsets of the clip, whose fades the subject's own footage leaves out."""
    frames = [seen.footage.numbers[glimpse.frame_offset] for glimpse in seen.glimpses]
    offsets = np.searchsorted(clip.footage.numbers, frames).clip(max=clip.footage.frame_count - 1).tolist()
    return [(offset, glimpse.box) for offset, glimpse in zip(offsets, seen.glimpses, strict=True)]


@cached(id="match-boxes-to-track", version=1)
def fit_to_track(boxes: list[tuple[int, Box]], track: Path) -> float:
    masks = read_masks(track)
    size = masks.shape[:0:-1] * 2
    ious = [box_iou(tuple(np.multiply(box, size)), mask_box(masks[at]) or (0, 0, 0, 0)) for at, box in boxes]
    return float(np.median(ious))
