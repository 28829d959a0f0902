"""Checking a detector's label against the picture, and describing an object in words that it bears out."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from shotwright.cache.decorator import cached
from shotwright.media.arrays import Floats, Image, Mask
from shotwright.media.boxes import crop, squared
from shotwright.media.flow import to_grey
from shotwright.media.footage import Footage
from shotwright.media.masks import mask_box
from shotwright.media.vectors import unit
from shotwright.models.roles import Detection, TextEmbedder
from shotwright.perception.colours import COLOURS, colour_share
from shotwright.perception.tracks import View, read_masks, views_of
from shotwright.perception.vocabulary import EDITABLE, KINDS_OF_PERSON, SYNONYMS, TOPS, rivals_of, with_article

VIEWS = 3
# A detail is left out unless the model is this sure of it: a vague name is better than a wrong one.
SURE_OF_KIND = 0.9
SURE_OF_GARMENT = 0.5
SURE_OF_COLOUR = 0.55
MIN_COLOUR_SHARE = 0.3
TORSO, LEGS, WHOLE = (0.15, 0.5), (0.5, 0.95), (0.0, 1.0)  # bands of a mask's height


@dataclass(frozen=True)
class LabelCheck:
    match: float  # the chance of the detector's label, against the things it is mistaken for
    lookalike: str  # the likeliest of those


@cached(id="check-label", version=1)
def check_label(footage: Footage, frame_offset: int, found: Detection, embedder: TextEmbedder) -> LabelCheck:
    (image,) = footage.pick([frame_offset])
    vector = embedder.embed_images([crop(image, squared(found.box, 0.1)), crop(image, found.box)]).sum(axis=0)
    synonyms = SYNONYMS.get(found.label, ())  # a general word loses to any particular one, so these count towards it
    classes = (found.label, *synonyms, *rivals_of(found.label))
    chances = chances_of(embedder, vector, [with_article(name) for name in classes])
    agrees = np.isin(classes, [found.label, *synonyms])
    return LabelCheck(float(chances[agrees].sum()), classes[np.where(agrees, -1, chances).argmax()])


@cached(id="classify-subject", version=1)
def classify_subject(footage: Footage, masks_file: Path, embedder: TextEmbedder) -> str:
    """The class of what a user's own mask covers."""
    vector = _embed_views(views_of(footage, read_masks(masks_file), VIEWS), embedder)
    names = [(name, label) for label in EDITABLE for name in (label, *SYNONYMS[label])]
    return names[int(chances_of(embedder, vector, [with_article(name) for name, _ in names]).argmax())][1]


@cached(id="describe-subject", version=1)
def describe_subject(footage: Footage, masks_file: Path, label: str, embedder: TextEmbedder) -> str:
    return describe_views(views_of(footage, read_masks(masks_file), VIEWS), label, embedder)


def describe_views(views: list[View], label: str, embedder: TextEmbedder) -> str:
    """Such as "man in a black suit" or "grey car"."""
    vector = _embed_views(views, embedder)

    def choose(words: Sequence[str], phrase: str, sure: float) -> str | None:
        chances = chances_of(embedder, vector, [phrase.format(word) for word in words])
        return words[int(chances.argmax())] if chances.max() >= sure else None

    def colour_of(phrase: str, band: tuple[float, float]) -> str | None:
        # The model knows what a colour is called in this light; the pixels know which part has it.
        pixels = _pixels(views, band)
        shares = np.array([colour_share(pixels, colour) for colour in COLOURS])
        support = shares * chances_of(embedder, vector, [phrase.format(colour) for colour in COLOURS])
        best = int(support.argmax())
        sure = shares[best] >= MIN_COLOUR_SHARE and support[best] >= SURE_OF_COLOUR * support.sum()
        return COLOURS[best] if sure else None

    if label != "person":
        return f"{colour_of(f'a {{}} {label}', WHOLE) or ''} {label}".strip()
    noun = choose(KINDS_OF_PERSON, "a {}", SURE_OF_KIND) or "person"
    may_be_only_legs = all(mask[0].any() for _, mask in views)
    garment = choose([*TOPS, "trousers"] if may_be_only_legs else TOPS, "a person wearing {}", SURE_OF_GARMENT)
    colour = colour_of(f"a person wearing {{}} {garment or 'top'}", LEGS if garment == "trousers" else TORSO)
    if not colour:
        return noun
    clothes = f"{colour} {garment or 'top'}"
    return f"{noun} in {clothes if garment == 'trousers' else with_article(clothes)}"


def _embed_views(views: list[View], embedder: TextEmbedder) -> Floats:
    return embedder.embed_images([_spotlight(*view) for view in views]).sum(axis=0)


def _spotlight(image: Image, mask: Mask) -> Image:
    """The subject before a blurred, colourless background, so that a red wall never becomes a red shirt."""
    box = mask_box(mask)
    assert box is not None
    image, mask = (crop(array, squared(box, 0.1)) for array in (image, mask))
    background = cv2.blur(to_grey(image), (max(mask.shape) // 8 + 1,) * 2)
    return np.where(mask[..., None], image, background[..., None])


def _pixels(views: list[View], band: tuple[float, float]) -> NDArray[np.uint8]:
    parts = []
    for image, mask in views:
        rows = np.flatnonzero(mask.any(axis=1))
        top, bottom = (rows[0] + round(share * (rows[-1] + 1 - rows[0])) for share in band)
        parts.append(image[top:bottom][mask[top:bottom]])
    return np.concatenate(parts)


def chances_of(embedder: TextEmbedder, vector: Floats, phrases: Sequence[str]) -> Floats:
    (logits,) = embedder.match(unit(vector)[None], [f"this is a photo of {phrase}." for phrase in phrases])
    weights = np.exp(logits - logits.max())
    return weights / weights.sum()
