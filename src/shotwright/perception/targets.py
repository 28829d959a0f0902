"""Finding the object that words ask for."""

import re
from itertools import compress

import numpy as np

from shotwright.cache.decorator import cached
from shotwright.media.arrays import Image
from shotwright.media.boxes import area, box_iou, centre, covered, crop, squared
from shotwright.media.footage import Footage
from shotwright.models.roles import Detection, TextEmbedder
from shotwright.perception.colours import COLOUR_NAMES, colour_share
from shotwright.perception.naming import chances_of
from shotwright.perception.objects import RIVAL_AREA, SAME_BOX, Candidate, Sighting, company_of
from shotwright.perception.vocabulary import with_article
from shotwright.perception.word_lists import mentions
from shotwright.records import Target

# Across the picture: where the word points, and how far from there a thing may be.
PLACES = {"left": (0.0, 0.6), "right": (1.0, 0.6), "middle": (0.5, 0.25), "centre": (0.5, 0.25), "center": (0.5, 0.25)}
MIN_COLOUR_SHARE = 0.05  # of its box
MOST_OF_IT = 0.6  # a child in front of an adult fills less of the adult's box
SURE = 0.75
DOUBT = 0.1  # a find this much less sure than another is no rival to it


def without_parts(sightings: list[Sighting]) -> list[Sighting]:
    """A detector may box a dog with its tail and without. That is one dog, and the larger box is its own."""

    def is_part(found: Detection, of: Detection) -> bool:
        is_within = area(found.box) < area(of.box) and covered(found.box, of.box) > SAME_BOX
        is_sure = of.confidence >= found.confidence - DOUBT
        return found.label == of.label and is_within and is_sure and box_iou(found.box, of.box) > MOST_OF_IT

    def of_wholes(seen: Sighting) -> Sighting:
        kept = [not any(is_part(found, other) for other in seen.detections) for found in seen.detections]
        return Sighting(seen.frame_offset, list(compress(seen.detections, kept)), list(compress(seen.speeds, kept)))

    return list(map(of_wholes, sightings))


@cached(id="find-target", version=1)
def find_target(
    footage: Footage, sightings: list[Sighting], target: Target, min_confidence: float, embedder: TextEmbedder
) -> Candidate | str:
    """The one object that fits the words, or else why there is none."""

    def of_class(sighting: Sighting) -> list[Detection]:
        return [d for d in sighting.detections if d.label == target.label and d.confidence >= min_confidence]

    # The frame with the most sure finds. The power keeps two doubtful ones from outweighing a sure one.
    sighting = max(sightings, key=lambda sighting: sum(found.confidence**8 for found in of_class(sighting)))
    if not (alike := of_class(sighting)):
        seen = sorted({d.label for each in sightings for d in each.detections if d.confidence >= min_confidence})
        return f"no {target.label} was found; the detector saw {', '.join(seen) or 'nothing that it knows'}"
    (image,) = footage.pick([sighting.frame_offset])
    fitting = _by_place(_by_colour(alike, image, target.words), footage.size[0], target.words)
    if not fitting:
        return f'no {target.label} that was found fits "{target.words}"'
    surest = max(found.confidence for found in fitting)
    fitting = [found for found in fitting if found.confidence >= surest - DOUBT]
    largest = max(area(found.box) for found in fitting)
    fitting = [found for found in fitting if area(found.box) >= RIVAL_AREA * largest]
    if len(fitting) > 1 and target.words != target.label:
        vectors = embedder.embed_images([crop(image, squared(found.box, 0.1)) for found in fitting])
        phrases = [with_article(target.words), with_article(target.label)]
        chances = np.array([chances_of(embedder, vector, phrases)[0] for vector in vectors]) + 1e-9
        if chances.max() >= SURE * chances.sum():
            fitting = [fitting[int(chances.argmax())]]
    if len(fitting) > 1:
        return f'"the {target.words}" could be any of {len(fitting)}; say which, as in "the {target.label} on the left"'
    return Candidate(sighting.frame_offset, company_of(fitting[0], sighting.detections), place="", promise=1.0)


def _by_colour(alike: list[Detection], image: Image, words: str) -> list[Detection]:
    for _, colour in mentions(words, COLOUR_NAMES):
        # Only the first: a later colour may be that of something beside it.
        return [d for d in alike if colour_share(crop(image, d.box).reshape(-1, 3), colour) >= MIN_COLOUR_SHARE]
    return alike


def _by_place(alike: list[Detection], width: int, words: str) -> list[Detection]:
    place = re.search(rf"(?:^|\b(?:on|in|at) the (?:\w+ )?)({'|'.join(PLACES)})(?:most)?\b(?! of| hand)", words)
    if not (place and alike):
        return alike
    aim, reach = PLACES[place[1]]
    distance, nearest = min(((abs(centre(d.box)[0] / width - aim), d) for d in alike), key=lambda pair: pair[0])
    return [nearest] if distance <= reach or len(alike) > 1 else []
