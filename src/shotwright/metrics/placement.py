"""Where an edit changed the picture, and how its subject moved, with no mask to go by."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from shotwright.cache.decorator import cached
from shotwright.media.arrays import Floats, Image, Mask
from shotwright.media.footage import Footage
from shotwright.metrics.following import shift_of
from shotwright.metrics.overlap import MOMENTS, matched_moments, reduced
from shotwright.metrics.pairs import VISIBLE, difference, differences
from shotwright.models.roles import FlowEstimator
from shotwright.perception.motion import speed_of

LATE = (MOMENTS // 2, 3 * MOMENTS // 4, MOMENTS - 1)  # a generated move has only begun before these
MIN_CHANGED = 0.002  # of the picture
UNUSUAL = 4  # times as common among the changed pixels as near them

Path = Sequence[Sequence[float]]  # the camera's, from `measure_camera_path`


@cached(id="measure-placement", version=1)
def measure_placement(source: Footage, edited: Footage, places: int) -> tuple[tuple[float, float], float]:
    """The middle of the strongest patch of change; and the share of the rest that changed, but for so many patches."""
    centres, spills = [], []
    for apart in differences(*matched_moments(source, edited)):
        smooth = cv2.GaussianBlur(apart, (0, 0), 2)
        count, labels, _, middles = cv2.connectedComponentsWithStats((smooth >= smooth.max() / 3).astype(np.uint8))
        strongest = 1 + np.argsort(-np.bincount(labels.ravel(), np.square(smooth).ravel(), count)[1:])[:places]
        rest = cv2.dilate(np.isin(labels, strongest).astype(np.uint8), None, iterations=3) == 0
        centres.append(middles[strongest[0]] / apart.shape[::-1])
        spills.append((apart[rest] > VISIBLE).mean() if rest.any() else 0.0)
    across, down = np.median(centres, axis=0).tolist()
    return (across, down), float(np.median(spills))


def _without_camera(source: Footage, edited: Footage, path: Path) -> Iterator[tuple[Image, Image, Mask]]:
    """Late moments of the source, of the edit as the source's camera would see it, and where both show the scene."""
    sources, edits = matched_moments(source, edited)
    for moment in LATE:
        before, after = reduced(sources[moment], 2), reduced(edits[moment], 2)
        (pan, tilt, roll, zoom), size = path[moment], before.shape[1::-1]
        view = cv2.getRotationMatrix2D((size[0] / 2, size[1] / 2), -np.degrees(roll), np.exp(-zoom))
        view[:, 2] += pan * size[0], -tilt * size[1]
        shared = cv2.erode(cv2.warpAffine(np.ones(size[::-1], np.uint8), view, size), None, iterations=4) > 0
        yield before, np.where(shared[..., None], cv2.warpAffine(after, view, size), before), shared


@cached(id="measure-own-motion", version=1)
def measure_own_motion(source: Footage, edited: Footage, path: Path, estimator: FlowEstimator) -> float:
    """How far the fiftieth that differs most is from its place in the source, as a share of the diagonal."""
    moves = [speed_of(estimator.flow(a, b)) * shared for a, b, shared in _without_camera(source, edited, path)]
    return float(np.percentile(moves, 98, axis=(1, 2)).max() / np.hypot(*moves[0].shape))


@cached(id="measure-shift", version=1)
def measure_shift(source: Footage, edited: Footage, path: Path, way: tuple[int, int]) -> float:
    """How far something was moved the asked way, in widths or heights of the picture."""
    shifts = [_shift(before, after) / before.shape[1::-1] for before, after, _ in _without_camera(source, edited, path)]
    return float(np.median(np.array(shifts) @ way))


def _shift(before: Image, after: Image) -> Floats:
    """The source changed in two places: where the subject was, and the ground that it now covers.

    The subject is the one whose colours are unlike those round about. It is then looked for in the edit.
    """
    changed = difference(before, after) > VISIBLE
    if not MIN_CHANGED <= changed.mean() < 0.9:
        return np.zeros(2, np.float32)
    near = (cv2.dilate(changed.astype(np.uint8), None, iterations=12) > 0) & ~changed
    first, second = ((image // 32).astype(int) @ (64, 8, 1) for image in (before, after))
    usual = np.bincount(first[near], minlength=512) / max(1, near.sum())
    both = np.bincount(np.r_[first[changed], second[changed]], minlength=512) / (2 * changed.sum())
    subject = changed & (both > UNUSUAL * usual)[first]
    count, patches = cv2.connectedComponents(cv2.dilate(subject.astype(np.uint8), None, iterations=2))
    if count < 2:
        return np.zeros(2, np.float32)
    return shift_of(before, after, subject & (patches == np.bincount(patches[subject]).argmax()))
