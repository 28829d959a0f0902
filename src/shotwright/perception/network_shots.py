"""Finding transitions with TransNet V2, in one decode and flat memory.

The network marks the middle of a slow fade, or nothing of it. The detector without a model knows how far one reaches,
so the two watch the same frames.
"""

from collections.abc import Callable
from pathlib import Path

import av
import numpy as np
from av.video.reformatter import VideoReformatter
from numpy.typing import NDArray

from shotwright.cache.decorator import cached
from shotwright.media.arrays import Floats, Image
from shotwright.media.index import index_video
from shotwright.models.roles import ShotNetwork
from shotwright.perception.ratings import THRESHOLD, Rater, runs
from shotwright.perception.reel import SIZE
from shotwright.perception.shots import TransitionFinder
from shotwright.perception.skim import SKIM_THRESHOLD, Skimmer
from shotwright.perception.thumbnails import Thumbnailer
from shotwright.perception.transitions import Scan, Transition, joined

NETWORK_SIZE = 48, 27
SURE_BLEND = 0.7  # the second head alone, which finds fades that the first lets pass
HALF_BELIEVED = 0.15  # enough for a cut that the detector without a model found too


@cached(id="scan-with-network", version=1)
def scan_with_network(path: Path, network: ShotNetwork, every_frame: bool) -> Scan:
    """With `every_frame`, the published procedure alone decides where there are transitions."""
    rater = Rater(network.rate_frames) if every_frame else Skimmer(network)
    paint = _painter("BICUBIC" if every_frame else "AREA")  # the published scaling costs three times as much
    thumbnail, finder = Thumbnailer(SIZE), TransitionFinder()

    def watch(frame: av.VideoFrame) -> None:
        rater.add(paint(frame))
        finder.add(thumbnail(frame), frame.time)

    index = index_video(path, watch, draft=not every_frame)
    decide = _as_published if every_frame else _from_both
    return Scan(index, joined(decide(rater.finish(), finder.finish())))


def _as_published(ratings: Floats, modelless: list[Transition]) -> list[Transition]:
    """Where the first head passes the threshold. The rest of the evidence only says how far a transition reaches."""
    ends = ratings[:, 0] > THRESHOLD
    extents = [
        found
        for found in modelless
        # A fade at either end of the file makes no cut, so it needs no rating.
        if ends[found.start_frame : found.end_frame - 1].any() or found.start_frame == 0 or found.end_frame == len(ends)
    ]
    return _transitions(ends, ratings[:, 1]) + extents


def _from_both(ratings: Floats, modelless: list[Transition]) -> list[Transition]:
    ends, blends = ratings.T
    backed = [
        found
        for found in modelless
        if found.start_frame < found.end_frame or ends[found.start_frame - 1] > HALF_BELIEVED
    ]
    return _transitions((ends > SKIM_THRESHOLD) | (blends > SURE_BLEND), blends) + backed


def _transitions(marked: NDArray[np.bool_], blends: Floats) -> list[Transition]:
    """One around the marked frames, for as far as the second head sees it going on."""
    found = []
    for first, end in runs(marked | (blends > THRESHOLD)):
        # Both heads count the last frame of the old shot in, so a hard cut is a run of one.
        if marked[first:end].any() and first + 1 < len(marked):
            opens_the_file = first == 0 and end > 1
            found.append(Transition(0 if opens_the_file else first + 1, end))
    return found


def _painter(interpolation: str) -> Callable[[av.VideoFrame], Image]:
    scaler = VideoReformatter()

    def paint(frame: av.VideoFrame) -> Image:
        rgb = scaler.reformat(frame, *NETWORK_SIZE, "rgb24", interpolation=interpolation, threads=1)
        return np.array(rgb.to_ndarray(), np.uint8)

    return paint
