"""The subjects of a shot: found on a few frames, outlined, and linked from frame to frame."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import mode

import numpy as np

from shotwright.cache.decorator import cached
from shotwright.keeper import Keeper
from shotwright.media.arrays import Box, Floats, Image, Mask
from shotwright.media.boxes import area, covered
from shotwright.media.footage import Footage
from shotwright.media.masks import mask_box
from shotwright.media.vectors import Vectors
from shotwright.models.roles import Detection, Detector, Embedder, TextEmbedder, Tracker
from shotwright.perception.cutouts import masked_cut_out, rate_still, write_masked
from shotwright.perception.grouping import group_looks
from shotwright.perception.looks import embed_looks
from shotwright.perception.naming import chances_of
from shotwright.perception.vocabulary import is_alive, with_article
from shotwright.records import Appearance, Glimpse

FRAMES = 3
MAX_SUBJECTS = 4  # on a frame; the rest are a crowd
MIN_CONFIDENCE = 0.6
MIN_AREA = 0.02  # of the picture
SAME_THING = 0.8  # of the smaller box or mask, that the other covers too
SAME_IN_SHOT = 0.76  # a likeness; lower than across shots, as the candidates are few
CUT_OUT_SIDE = 384
ALWAYS = ("person", "animal")

FACING: tuple[str, ...] = (
    "a man",
    "a woman",
    "a child",
    "a face",
    "a soldier",
    "a cartoon character",
    "an animal",
    "a rabbit",
)
FACING += ("a dog", "a cat", "a bird", "a dragon")
TURNED = ("a person seen from behind",)
# What detectors take for a person or an animal.
SCRAPS: tuple[str, ...] = (
    "a hand",
    "an arm",
    "an ear",
    "a rock",
    "a statue",
    "a plant",
    "a machine",
    "a piece of wood",
)
SCRAPS += ("a piece of fabric", "a blurry shape", "a dark blob")
SURE = 0.6  # that it is a subject, and not turned away, on one frame at least
MIN_PROMISE = 0.4  # below it, a glimpse is too poor to know anyone by


@dataclass(frozen=True)
class _Seen:
    frame_offset: int
    label: str
    image: Image
    mask: Mask


@dataclass(frozen=True)
class _Noted:
    label: str
    look: Vectors
    is_sure: bool
    glimpses: list[tuple[int, Box, str, float]]  # as a Glimpse, with the name of its file


def subjects_in(
    footage: Footage,
    tags: tuple[str, ...],
    keeper: Keeper,
    detector: Detector,
    tracker: Tracker,
    embedder: Embedder,
    text_embedder: TextEmbedder,
) -> tuple[Appearance, ...]:
    """People, animals and whatever the tags name, largest first."""
    tags = tuple(tag for tag in tags if tag not in ALWAYS)
    folder, noted = keeper.files(note_subjects, footage, tags, detector, tracker, embedder, text_embedder)
    return tuple(
        Appearance(
            footage,
            subject.label,
            tuple(Glimpse(offset, box, folder / name, promise) for offset, box, name, promise in subject.glimpses),
            subject.look[0],
            subject.is_sure,
        )
        for subject in noted
    )


@cached(id="detect-subjects", version=1)
def note_subjects(
    folder: Path,
    footage: Footage,
    tags: tuple[str, ...],
    detector: Detector,
    tracker: Tracker,
    embedder: Embedder,
    text_embedder: TextEmbedder,
) -> list[_Noted]:
    offsets = footage.spread(FRAMES)
    frames = zip(offsets, footage.pick(offsets), strict=True)
    seen = [each for offset, image in frames for each in _look_at(image, offset, tags, detector, tracker)]
    if not seen:
        return []
    cut_outs = [masked_cut_out(each.image, each.mask, CUT_OUT_SIDE) for each in seen]
    looks = embed_looks(cut_outs, embedder, text_embedder)
    singles = [looks.of([number]) for number in range(len(seen))]
    noted = []
    for group in group_looks(singles, [each.frame_offset for each in seen], SAME_IN_SHOT):
        label = mode(seen[number].label for number in group)
        glimpses, facings = [], []
        for number in group:
            each, name = seen[number], f"{number}.png"
            write_masked(folder / name, *cut_outs[number])
            belief, facing = _belief(looks.meaning[number], label, text_embedder)
            box = np.divide(mask_box(each.mask) or (), footage.size * 2).round(4).tolist()
            promise = (belief + facing) / 2 * _clarity(each) * _usualness(looks.colour, number, group)
            glimpses.append((each.frame_offset, tuple(box), name, promise))
            facings.append(facing)
        # What only one frame shows is more often a slip of the detector than a subject.
        is_sure = len(group) >= min(2, len(offsets)) and max(facings) >= SURE
        is_sure &= max(promise for *_, promise in glimpses) >= MIN_PROMISE
        noted.append(_Noted(label, looks.of(group)[None], is_sure, glimpses))
    return sorted(noted, key=lambda subject: -max(area(box) for _, box, _, _ in subject.glimpses))


def _look_at(image: Image, offset: int, tags: tuple[str, ...], detector: Detector, tracker: Tracker) -> Iterator[_Seen]:
    pixels = image.shape[0] * image.shape[1]
    found: list[Detection] = []
    for thing in detector.detect(image, (*tags, *ALWAYS)):
        # A detector with fixed classes calls a rabbit a sheep, so any living class will do.
        is_wanted = thing.label in tags or is_alive(thing.label)
        is_new = not any(min(covered(thing.box, o.box), covered(o.box, thing.box)) > SAME_THING for o in found)
        if is_wanted and is_new and thing.confidence >= MIN_CONFIDENCE and area(thing.box) >= MIN_AREA * pixels:
            found.append(thing)
    if not (found := found[: 2 * MAX_SUBJECTS]):
        return
    kept: list[Mask] = []
    # Masks tell what boxes can't: a child before a parent is another subject, but a part of one is not.
    for thing, mask in zip(found, tracker.outline(image, [thing.box for thing in found]), strict=True):
        size = np.count_nonzero(mask)
        repeats = any(np.count_nonzero(mask & other) > SAME_THING * min(size, other.sum()) for other in kept)
        if size >= MIN_AREA * pixels / 4 and not repeats and len(kept) < MAX_SUBJECTS:
            kept.append(mask)
            yield _Seen(offset, thing.label, image, mask)


def _belief(meaning: Floats, label: str, embedder: TextEmbedder) -> tuple[float, float]:
    """The chance that it is a subject at all, and that it is one which is not turned away."""
    wanted = FACING if is_alive(label) else (with_article(label),)
    chances = chances_of(embedder, meaning, (*wanted, *TURNED, *SCRAPS))
    return float(chances[: -len(SCRAPS)].sum()), float(chances[: len(wanted)].sum())


def _usualness(colours: Floats, number: int, group: list[int]) -> float:
    """Whatever passes in front of a subject, and is outlined with it, brings colours that its other frames lack."""
    others = [other for other in group if other != number]
    return float(np.clip((colours[others] @ colours[number]).max(), 0, 1) ** 3) if others else 0.8


def _clarity(seen: _Seen) -> float:
    scores = rate_still(seen.image, seen.mask)
    whole = scores["reference_piece"] * (1 - scores["reference_cut"]) * (1 - min(1, 4 * scores["reference_holes"]))
    return whole * min(1, scores["reference_size"] / 200) ** 0.5 * min(1, scores["reference_sharpness"] / 0.4)
