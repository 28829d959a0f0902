"""The technical quality of a clip's picture."""

import cv2
import numpy as np

from shotwright.cache.decorator import cached
from shotwright.media.arrays import Image
from shotwright.media.flow import to_grey
from shotwright.media.footage import Footage
from shotwright.media.sampling import MOMENTS
from shotwright.perception.text import measure_text

BLOWN_LEVEL = 250


@cached(id="measure-sharpness", version=1)
def measure_sharpness(footage: Footage) -> float:
    """The share of edge energy that a slight blur destroys, from 0 to 1; the median of five frames.

    Being a ratio it does not punish a dark picture, and being led by the strongest edges it does not
    punish a soft background.
    """
    return float(np.median([_sharpness(image) for image in footage.shrunk(480).pick(footage.spread(MOMENTS)[::2])]))


def _sharpness(image: Image) -> float:
    grey = to_grey(image).astype(np.float32)
    before, after = (_edge_energy(picture) for picture in (grey, cv2.GaussianBlur(grey, (0, 0), 1.5)))
    # The constant is about what rounding to 8 bits leaves, so that a blank picture scores 0.
    return max(0.0, 1 - (after + 0.5) / (before + 0.5))


def _edge_energy(grey: np.ndarray) -> float:
    return float(sum(np.square(np.diff(grey, axis=axis)).mean() for axis in (0, 1)))


@cached(id="measure-exposure", version=1)
def measure_exposure(footage: Footage) -> dict[str, float]:
    """From 0 to 1, each the median of five frames. Judging darkness by the highlights spares a lit night scene."""
    greys = np.stack([to_grey(image).ravel() for image in footage.shrunk(96).pick(footage.spread(MOMENTS)[::2])])
    shadows, highlights = np.percentile(greys, [2, 98], axis=1) / 255
    return {
        "highlights": float(np.median(highlights)),
        "contrast": float(np.median(highlights - shadows)),
        "blown": float(np.median((greys >= BLOWN_LEVEL).mean(axis=1))),
    }


@cached(id="measure-overlaid-text", version=1)
def measure_overlaid_text(footage: Footage) -> dict[str, float]:
    return measure_text(footage.shrunk(480).pick(footage.spread(MOMENTS)))
