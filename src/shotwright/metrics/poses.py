"""How alike two poses are, whatever their place, size, turn and handedness."""

from pathlib import Path
from statistics import fmean

import cv2
import numpy as np

from shotwright.cache.decorator import cached
from shotwright.media.arrays import Floats, Mask
from shotwright.media.masks import mask_box
from shotwright.metrics.pairs import Unmeasurable
from shotwright.models.roles import Matcher, PoseEstimator
from shotwright.perception.cutouts import read_masked

TOLERANCE = 0.25  # of the points' spread; a point that is this far from its place counts for a third
TEMPERATURE = 0.05
MIN_KEYPOINTS, CLEAR_KEYPOINTS = 5, 8
SEEN = 0.3  # a keypoint's confidence
MIRRORED = [0, *(number + step for number in range(1, 17, 2) for step in (1, 0))]  # of COCO's, left for right


def pose_likeness(first: Floats, second: Floats) -> float:
    """From 0 to 1, of matching points (count, 2), once the second are slid, scaled and turned to fit the first."""
    ours, theirs = (points @ np.array([1, 1j]) for points in (first, second))
    tolerance = TOLERANCE * max(float(ours.std()), 1e-6)
    weights = np.ones(len(ours))
    # Each round listens less to the points that are far off, so that one raised arm does not shift all the others.
    for _ in range(8):
        a, b = (points - np.average(points, weights=weights) for points in (ours, theirs))
        turn = (weights * a * b.conj()).sum() / max((weights * np.abs(b) ** 2).sum(), 1e-9)
        errors = np.abs(a - turn * b) / tolerance
        weights = 1 / (1 + errors**2)
    return float(np.exp(-(errors**2)).mean())


@cached(id="compare-patches", version=1)
def compare_patches(reference: Path, views: list[list[Path]], matcher: Matcher) -> list[tuple[float, float]]:
    """For each frame, in the way of laying it over the reference that fits best: the likeness of pose, and the entropy.

    Each patch of the reference spreads its belief over the frame's patches, by their similarity. In a copy that belief
    falls on its own place as it does in the reference itself; the entropy is how far it does not (their divergence).
    """
    picture, mask = read_masked(reference)
    (own,) = matcher.embed_patches([picture])
    places = np.stack(np.meshgrid(*map(np.arange, own.shape[1::-1])), axis=2).reshape(-1, 2).astype(np.float32)
    subject, patches = _on_grid(mask, own), own.reshape(len(places), -1)
    results = []
    for paths in views:
        pictures, reaches = zip(*map(read_masked, paths), strict=True)
        options = []
        for features, reach in zip(matcher.embed_patches(pictures), reaches, strict=True):
            shown = _on_grid(reach, own)
            asked = subject & shown if np.count_nonzero(subject & shown) >= MIN_KEYPOINTS else subject
            similarities = patches[asked] @ features.reshape(len(places), -1).T
            usual, found = _log_beliefs(patches[asked] @ patches.T), _log_beliefs(similarities)
            entropy = float((np.exp(usual) * (usual - found)).sum(axis=1).mean())
            options.append((pose_likeness(places[asked], places[similarities.argmax(axis=1)]), entropy))
        results.append((max(likeness for likeness, _ in options), min(entropy for _, entropy in options)))
    return results


def _on_grid(mask: Mask, features: Floats) -> Mask:
    shares = cv2.resize(mask.astype(np.float32), features.shape[1::-1], interpolation=cv2.INTER_AREA).ravel()
    return shares >= shares.max() / 2


def _log_beliefs(similarities: Floats) -> Floats:
    logits = (similarities - similarities.max(axis=1, keepdims=True)) / TEMPERATURE
    return logits - np.log(np.exp(logits).sum(axis=1, keepdims=True))


def keypoint_likeness(first: Floats, second: Floats) -> float | None:
    """Of COCO keypoints as x, y and confidence. None if too few are seen in both."""
    likenesses = []
    for other in (second, second[MIRRORED] * np.array([-1, 1, 1], np.float32)):
        if np.count_nonzero(seen := np.minimum(first[:, 2], other[:, 2]) >= SEEN) >= MIN_KEYPOINTS:
            likenesses.append(pose_likeness(first[seen, :2], other[seen, :2]))
    return max(likenesses, default=None)


def _keypoints(cut_out: Path, poser: PoseEstimator) -> Floats:
    picture, mask = read_masked(cut_out)
    return poser.find_pose(picture, mask_box(mask) or (0, 0, len(mask), len(mask)))


@cached(id="detect-clear-pose", version=1)
def has_clear_pose(reference: Path, poser: PoseEstimator) -> bool:
    """A face alone has too few keypoints to tell one pose from another."""
    return bool(np.count_nonzero(_keypoints(reference, poser)[:, 2] >= SEEN) >= CLEAR_KEYPOINTS)


@cached(id="compare-keypoints", version=1)
def compare_keypoints(reference: Path, cut_outs: list[Path], poser: PoseEstimator) -> float:
    own = _keypoints(reference, poser)
    likenesses = [keypoint_likeness(own, _keypoints(path, poser)) for path in cut_outs]
    if not (known := [likeness for likeness in likenesses if likeness is not None]):
        raise Unmeasurable("too few of the subject's keypoints are seen")
    return fmean(known)
