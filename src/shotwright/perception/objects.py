"""Which objects in a clip are worth editing, and how each stands out from others of its class."""

from dataclasses import dataclass

import numpy as np

from shotwright.cache.decorator import cached
from shotwright.media.arrays import Box, Floats
from shotwright.media.boxes import area, centre, covered, crop, scaled
from shotwright.media.footage import Footage
from shotwright.media.picture import Size
from shotwright.models.roles import Detection, Detector
from shotwright.perception.motion import against_camera, velocities
from shotwright.perception.vocabulary import BAGS, EDITABLE, MOUNTS, MOVERS

# Another of the class, under this share of an object's area, is plainly not the one that is meant.
RIVAL_AREA = 0.3
RIVAL_CONFIDENCE = 0.7
SAME_BOX = 0.9


@dataclass(frozen=True)
class Sighting:
    frame_offset: int
    detections: list[Detection]
    speeds: list[float]  # of each against the background, in its own widths a second


@dataclass(frozen=True)
class Candidate:
    frame_offset: int
    parts: tuple[Detection, ...]  # itself, then what it rides or carries
    place: str
    promise: float


@cached(id="detect-objects", version=1)
def sight_objects(footage: Footage, detector: Detector, frames: int, labels: tuple[str, ...] = ()) -> list[Sighting]:
    """Without labels, every editable class is looked for. Bags and mounts always are."""
    labels = tuple(dict.fromkeys((*(labels or EDITABLE), *BAGS, *MOUNTS)))
    offsets = footage.spread(frames)
    sightings = []
    for offset, image, velocity in zip(offsets, footage.pick(offsets), velocities(footage, offsets), strict=True):
        detections = _distinct([found for found in detector.detect(image, labels) if area(found.box) > 0])
        sightings.append(Sighting(offset, detections, _speeds(detections, velocity, footage.size)))
    return sightings


def _distinct(detections: list[Detection]) -> list[Detection]:
    """A thing that was found twice would be its own rival."""

    def same(a: Detection, b: Detection) -> bool:
        return a.label == b.label and min(covered(a.box, b.box), covered(b.box, a.box)) > SAME_BOX

    return [found for n, found in enumerate(detections) if not any(same(found, other) for other in detections[:n])]


def _speeds(detections: list[Detection], velocity: Floats, size: Size) -> list[float]:
    speed = against_camera(velocity)
    boxes = [scaled(found.box, speed.shape[1] / size[0]) for found in detections]
    crowd = np.zeros(speed.shape, int)
    for found, box in zip(detections, boxes, strict=True):
        crop(crowd, box)[:] += found.label in MOVERS and _is_sure(found)
    speeds = []
    for box in boxes:
        # Where boxes overlap, a passer-by would lend a parked thing his speed.
        own = crop(crowd, box) <= 1
        values = crop(speed, box)[own] if own.mean() > 0.25 else crop(speed, box)
        # A box holds background too, so its faster part stands for the object.
        speeds.append(float(np.percentile(values, 70)) / (box[2] - box[0]))
    return speeds


def rank_candidates(
    sightings: list[Sighting], size: Size, min_confidence: float, areas: tuple[float, float], min_speed: float
) -> list[Candidate]:
    """The objects on the frame that shows the best one, best first.

    Large, whole and moving is best: whatever moves uncovers the background that has to replace it.
    """
    best: list[Candidate] = []
    for sighting in sightings:
        candidates = []
        for found, speed in zip(sighting.detections, sighting.speeds, strict=True):
            share = area(found.box) / (size[0] * size[1])
            if found.label not in EDITABLE or found.confidence < min_confidence:
                continue
            if not areas[0] <= share <= areas[1] or speed < min_speed:
                continue
            others = [other for other in sighting.detections if other is not found]
            place = _place_among(found, others)
            if place is None or any(_is_part_of(found, other) for other in others if _is_sure(other)):
                continue
            promise = found.confidence * share**0.25 * (0.1 + min(speed, 1.5)) * 0.8 ** _edges_touched(found.box, size)
            candidates.append(Candidate(sighting.frame_offset, company_of(found, others), place, promise))
        candidates.sort(key=lambda candidate: -candidate.promise)
        if candidates and (not best or candidates[0].promise > best[0].promise):
            best = candidates
    return best


def company_of(found: Detection, others: list[Detection]) -> tuple[Detection, ...]:
    """Itself, then what it rides or carries."""
    return found, *(other for other in others if _is_sure(other) and _goes_with(other, found))


def _is_sure(found: Detection) -> bool:
    return found.confidence >= RIVAL_CONFIDENCE


def _edges_touched(box: Box, size: Size) -> int:
    return sum(gap < 3 for gap in (box[0], box[1], size[0] - box[2], size[1] - box[3]))


def _goes_with(thing: Detection, person: Detection) -> bool:
    if person.label != "person":
        return False
    if thing.label in BAGS:
        return covered(thing.box, person.box) > 0.7
    left, top, right, bottom = thing.box
    height = person.box[3] - person.box[1]
    beneath = person.box[1] + 0.15 * height < top < person.box[3] < bottom + 0.05 * height
    return thing.label in MOUNTS and beneath and left < centre(person.box)[0] < right


def _is_part_of(found: Detection, other: Detection) -> bool:
    """A mount under its rider, or a driver seen through a window."""
    inside = other.label in MOVERS and covered(found.box, other.box) > 0.95
    return _goes_with(found, other) or (inside and area(found.box) < 0.15 * area(other.box))


def _place_among(found: Detection, others: list[Detection]) -> str | None:
    """Words that single it out from its class: empty if none are needed, None if none would do."""
    alike = [o for o in others if o.label == found.label and _is_sure(o) and covered(o.box, found.box) < 0.9]
    if any(RIVAL_AREA * area(other.box) > area(found.box) for other in alike):
        return None  # "the person on the left" would be taken to mean the larger one
    rivals = [other for other in alike if area(other.box) > RIVAL_AREA * area(found.box)]
    if not rivals:
        return "in the foreground" if alike else ""
    margin = (found.box[2] - found.box[0]) / 3
    shifts = [centre(rival.box)[0] - centre(found.box)[0] for rival in rivals]
    to_left, to_right = sum(s < -margin for s in shifts), sum(s > margin for s in shifts)
    if to_right == len(rivals):
        return "on the left"
    if to_left == len(rivals):
        return "on the right"
    return "in the middle" if (to_left, to_right, len(rivals)) == (1, 1, 2) else None
