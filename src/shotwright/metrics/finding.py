"""Finding the subject of a reference picture in a video."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from shotwright.cache.decorator import cached
from shotwright.media.arrays import Image, Mask
from shotwright.media.boxes import area
from shotwright.media.footage import Footage
from shotwright.media.masks import mask_iou
from shotwright.media.stills import read_image
from shotwright.media.vectors import Vectors
from shotwright.metrics.alignment import Template
from shotwright.metrics.overlap import frames_at
from shotwright.models.roles import Detector, Embedder, Tracker
from shotwright.perception.cutouts import masked_cut_out, read_masked, write_masked
from shotwright.perception.subjects import ALWAYS
from shotwright.perception.tracks import View
from shotwright.perception.vocabulary import is_alive

SIDE = 384
CANDIDATES = 3
MIN_CONFIDENCE = 0.5
MIN_AREA = 0.003  # of the picture
# How like the reference a thing must be, if the detector calls it what the case does, and if it does not.
MIN_LIKENESS_NAMED, MIN_LIKENESS = 0.3, 0.45
PLAIN_BORDER = 0.6  # of a reference's border, that is white if the subject is cut out already
WHITE = 248


@dataclass(frozen=True)
class Found:
    likeness: float
    vector: Vectors
    cut_out: str  # the name of its file
    aligned: list[str]  # those of it laid over the reference, in each way that may fit


@cached(id="isolate-reference", version=1)
def isolate_reference(folder: Path, picture: Path, label: str, detector: Detector, tracker: Tracker) -> str:
    """Its subject on white: as it is cut out already, or as it is detected, or else the whole picture."""
    image = read_image(picture, 1024)
    mask = _cut_out_already(image)
    if mask is None:
        found = _candidates(image, label, detector, tracker)
        mask = max(found, key=lambda each: (each[0], each[1].sum()))[1] if found else np.ones(image.shape[:2], bool)
    write_masked(folder / "reference.png", *masked_cut_out(image, mask, SIDE))
    return "reference.png"


def _cut_out_already(image: Image) -> Mask | None:
    white = image.min(axis=2) >= WHITE
    if np.concatenate([white[0], white[-1], white[:, 0], white[:, -1]]).mean() < PLAIN_BORDER:
        return None
    patches = cv2.connectedComponents(np.pad(white, 1, constant_values=True).astype(np.uint8), connectivity=4)[1]
    mask = cv2.morphologyEx((patches != patches[0, 0])[1:-1, 1:-1].astype(np.uint8), cv2.MORPH_OPEN, None) > 0
    return mask if mask.any() else None


def _candidates(image: Image, label: str, detector: Detector, tracker: Tracker) -> list[tuple[bool, Mask]]:
    """Whether each may be called what the subject is, and its mask."""
    least = MIN_AREA * image.shape[0] * image.shape[1]
    things = detector.detect(image, (label,) if label else (*ALWAYS, "object"))
    things = [thing for thing in things if thing.confidence >= MIN_CONFIDENCE and area(thing.box) >= least]
    # A detector with fixed classes calls a rabbit a sheep, so those that are alive come next.
    things.sort(key=lambda thing: (thing.label != label, is_alive(thing.label) != is_alive(label or "person")))
    if not (things := things[:CANDIDATES]):
        return []
    masks = tracker.outline(image, [thing.box for thing in things])
    return [(thing.label == label, mask) for thing, mask in zip(things, masks, strict=True) if mask.sum() >= least / 4]


@cached(id="find-subject", version=1)
def find_subject(
    folder: Path,
    footage: Footage,
    offsets: list[int],
    reference: Path,
    label: str,
    detector: Detector,
    tracker: Tracker,
    embedder: Embedder,
) -> list[Found | None]:
    """On each frame, the thing that is most like the reference. A copy is found even where nothing is detected."""
    template = Template(*read_masked(reference))
    (wanted,) = embedder.embed_images([template.picture])
    found: list[Found | None] = []
    for offset, image in zip(offsets, frames_at(footage.shrunk(540), offsets), strict=True):
        placing = template.match(image)
        copy = None if placing is None else template.copied(image, placing)
        options = [(True, copy)] if copy is not None else _candidates(image, label, detector, tracker)
        if not options and placing is not None:  # a detector's confidence is erratic on a copy that was bent a little
            options = [(False, mask) for mask in [template.placed(placing, image.shape)] if mask.mean() >= MIN_AREA]
        cut_outs = [masked_cut_out(image, mask, SIDE) for _, mask in options]
        vectors = embedder.embed_images([picture for picture, _ in cut_outs]) if options else np.zeros((0, len(wanted)))
        fitting = [
            (float(vector @ wanted), number)
            for number, ((is_named, _), vector) in enumerate(zip(options, vectors, strict=True))
            if vector @ wanted >= (MIN_LIKENESS_NAMED if is_named else MIN_LIKENESS)
        ]
        if not fitting:
            found.append(None)
            continue
        likeness, best = max(fitting)
        views = [cut_outs[best], *_aligned(template, image, options[best][1], placing, copy is not None)]
        names = [f"{offset}-{number}.png" for number in range(len(views))]
        for name, view in zip(names, views, strict=True):
            write_masked(folder / name, *view)
        found.append(Found(likeness, vectors[best][None].astype(np.float32), names[0], names[1:]))
    return found


def _aligned(template: Template, image: Image, mask: Mask, placing: np.ndarray | None, is_copy: bool) -> list[View]:
    placings = [] if is_copy else template.fit_outline(mask)
    if placing is not None and mask_iou(template.placed(placing, mask.shape), mask) > 0.3:
        placings.append(placing)
    return [template.laid_over(image, mask, each) for each in placings]
