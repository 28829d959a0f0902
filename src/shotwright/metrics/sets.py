"""Distances between whole sets of videos."""

from collections.abc import Sequence

import numpy as np

from shotwright.media.arrays import Floats

BINS = 11
SLIDESHOW = -2.0  # in place of a cosine: it falls in a bin of its own, which real film leaves empty


def frechet_distance(first: Floats, second: Floats) -> float:
    """Between the Gaussians that fit two sets of two or more vectors, squared as FVD is."""
    a, b = ((x - x.mean(axis=0)) / np.sqrt(len(x) - 1) for x in (first.astype(float), second.astype(float)))
    # The trace of the root of the covariances' product, which is exact even with fewer videos than dimensions.
    shared = np.linalg.norm(np.linalg.qr(a).R @ np.linalg.qr(b).R.T, "nuc")
    apart = np.square(first.mean(axis=0, dtype=float) - second.mean(axis=0, dtype=float)).sum()
    return max(0.0, float(apart + np.square(a).sum() + np.square(b).sum() - 2 * shared))


def consistency_gap(videos: Sequence[Floats], real: Floats) -> float:
    """The Jensen-Shannon distance, from 0 to 1, between cosines across cuts. Each video counts the same."""
    from scipy.spatial.distance import jensenshannon

    return float(np.nan_to_num(jensenshannon(sum(map(_histogram, videos)), _histogram(real), base=2)))


def _histogram(cosines: Floats) -> np.ndarray:
    """Each is shared between its two nearest bins, so that the distance does not jump at a bin's edge."""
    is_slide = cosines == SLIDESHOW
    shares = (1 - np.abs(cosines[~is_slide, None].clip(0, 1) * (BINS - 1) - np.arange(BINS))).clip(0)
    return np.append(shares.sum(axis=0), is_slide.sum()) / len(cosines)
