"""Whether an edit moves as its source does: neither frozen nor flickering."""

from dataclasses import replace

import cv2
import numpy as np

from shotwright.cache.decorator import cached
from shotwright.media.arrays import Floats, Frames
from shotwright.media.flow import warp
from shotwright.media.footage import Footage
from shotwright.media.picture import even_size
from shotwright.metrics.overlap import frames_at, matched_moments, reduced, working_size
from shotwright.metrics.pairs import VISIBLE, Unmeasurable, difference, differences
from shotwright.models.roles import FlowEstimator

PARTS = 3
NOISE = 0.5  # levels, added to both sides of a ratio so that still against still is 1
CALM = 8  # levels, about as much as a sleeping animal or a lake changes between moments
FLOW_DOUBT = 0.25  # of how far two neighbours differ along the flow, which is put down to the flow's errors
DOUBT_REACH = 15  # pixels
STRETCHES = 6
STRETCH_FRAMES = 40  # the most that is read of each, however long the video
MIN_REGION = 0.01  # of the picture


@cached(id="measure-motion-kept", version=1)
def measure_motion_kept(source: Footage, edited: Footage) -> float:
    """How strongly the edit changes from moment to moment, over how the source does, in the worst third of the pair.

    An edit may rightly take away all that moved, so a source counts as no more than calm. It is at most 1.
    """
    before, after = (_liveliness(frames) for frames in matched_moments(source, edited))
    return float(((after + NOISE) / (np.minimum(before, CALM) + NOISE)).min(initial=1))


def _liveliness(frames: Frames) -> Floats:
    return np.percentile(differences(frames[:-1], frames[1:]), 99.5, axis=(1, 2)).reshape(PARTS, -1).mean(axis=1)


@cached(id="measure-flicker", version=1)
def measure_flicker(source: Footage, edited: Footage, estimator: FlowEstimator) -> float:
    """By how many levels the edited part strays further from its neighbours in time than the source does there.

    Neighbours are followed along the flow. It is the mean over several stretches, each at its most restless frame.
    """
    if min(source.frame_count, edited.frame_count) < 3:
        raise Unmeasurable("Can't measure flicker: that takes three frames.")
    size = even_size(*np.divide(working_size(source), 2))
    source, edited = replace(source, size=size), replace(edited, size=size)
    inner = np.arange(1, edited.frame_count - 1)
    stretches = [part[:STRETCH_FRAMES].tolist() for part in np.array_split(inner, STRETCHES) if part.size]
    restless = [_most_restless(edited, stretch) for stretch in stretches]
    pace = (source.frame_count - 1) / (edited.frame_count - 1)
    excesses = []
    for middle, after in restless:
        before = frames_at(source, [round(offset * pace) for offset in (middle - 1, middle, middle + 1)])
        changed = np.max([difference(a, b) for a, b in zip(before, after, strict=True)], axis=0) > VISIBLE / 2
        excess = _straying(after, estimator) - _straying(before, estimator)
        excesses.append(excess[changed].sum() / max(changed.sum(), MIN_REGION * changed.size))
    return float(np.mean(excesses))


def _most_restless(footage: Footage, offsets: list[int]) -> tuple[int, Frames]:
    """Its offset, and it between its neighbours. A rare flash would slip between frames chosen blindly."""
    frames = frames_at(footage, range(offsets[0] - 1, offsets[-1] + 2))
    coarse = np.stack([reduced(frame, 16) for frame in frames]).astype(np.float32)
    worst = int(np.square(np.diff(coarse, n=2, axis=0)).mean(axis=(1, 2, 3)).argmax())
    return offsets[worst], frames[worst : worst + 3].copy()


def _straying(three: Frames, estimator: FlowEstimator) -> Floats:
    """From halfway between its neighbours, so that a fade or a steady change of light does not count."""
    first, middle, last = three
    earlier, later = (warp(other, estimator.flow(middle, other)) for other in (first, last))
    # Near fast motion the flow fails, and then the neighbours disagree with each other too.
    doubt = cv2.dilate(difference(earlier, later), np.ones((DOUBT_REACH,) * 2, np.uint8))
    return (difference(middle, cv2.addWeighted(earlier, 0.5, later, 0.5, 0)) - FLOW_DOUBT * doubt).clip(0)
