"""What a subject looks like, as one vector by which it is known again in another shot."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from shotwright.media.arrays import Floats, Image, Mask
from shotwright.media.vectors import unit
from shotwright.models.roles import Embedder, TextEmbedder
from shotwright.perception.colours import to_lab
from shotwright.perception.tracks import View

# The text embedder's cosines spread a third as wide as the embedder's, so it needs the most weight to count.
WEIGHTS = {"shape": 2 / 11, "meaning": 8 / 11, "colour": 1 / 11}
COLOUR_BINS = (6, 14, 14)
COLOUR_RANGES = ((0, 100), (-35, 49), (-42, 56))  # of Lab; films seldom go beyond


@dataclass(frozen=True)
class Looks:
    """Unit vectors, a row for each view."""

    shape: Floats
    meaning: Floats
    colour: Floats

    def of(self, views: Sequence[int]) -> Floats:
        """One unit vector for these views. Its cosine with another is the weighted mean of the three cosines."""
        return np.concatenate([unit(getattr(self, name)[views].sum(axis=0)) * w**0.5 for name, w in WEIGHTS.items()])


def embed_looks(cut_outs: Sequence[View], embedder: Embedder, text_embedder: TextEmbedder) -> Looks:
    """Of subjects on white, so that two people are not alike for standing in one room."""
    pictures = [picture for picture, _ in cut_outs]
    colours = np.stack([_colours(*view) for view in cut_outs])
    return Looks(embedder.embed_images(pictures), text_embedder.embed_images(pictures), colours)


def _colours(image: Image, mask: Mask) -> Floats:
    pixels = to_lab(image[mask][None].astype(np.float32))[0].clip(*np.transpose(COLOUR_RANGES))
    counts = np.histogramdd(pixels, COLOUR_BINS, COLOUR_RANGES)[0]
    # Blurred, so that a colour on a bin's edge matches on both sides.
    counts = cv2.GaussianBlur(counts.transpose(1, 2, 0), (0, 0), 0.7)
    lightness = np.arange(COLOUR_BINS[0])
    counts = counts @ np.exp(-np.square(lightness - lightness[:, None]))
    return unit(np.sqrt(counts).ravel().astype(np.float32))
