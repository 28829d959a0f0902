"""Finding cuts, fades and dissolves without a model, in one decode and flat memory."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import av

from shotwright.cache.decorator import cached
from shotwright.media.holding import index_and_hold
from shotwright.media.index import VideoIndex, index_video
from shotwright.perception.cuts import find_cuts
from shotwright.perception.dissolves import find_dissolves
from shotwright.perception.fades import find_fades
from shotwright.perception.reel import SIZE, Reel, Span, change
from shotwright.perception.thumbnails import Thumbnail, Thumbnailer
from shotwright.perception.transitions import Scan, Transition, joined

MIN_PICTURE_SECONDS = 1 / 33  # faster video is thinned, so that the work and the thresholds suit any rate
USUAL_FRAME_SECONDS = 1 / 25  # stands in for missing or disordered timestamps
MIN_SHOT_SECONDS = 0.1
REEL_PICTURES = 2000  # searched at a time
CONTEXT_PICTURES = 240  # at each end of a reel; what is found there is left to the neighbouring reel


@cached(id="scan-video", version=1)
def scan_video(path: Path) -> Scan:
    return _scan(lambda watch: index_video(path, watch, draft=True))


@cached(id="scan-and-buffer-video", version=1)
def scan_and_hold(path: Path) -> Scan:
    """For a short video that will be measured next, with no second decode."""
    return _scan(lambda watch: index_and_hold(path, watch))


def _scan(decode: Callable[[Callable[[av.VideoFrame], None]], VideoIndex]) -> Scan:
    thumbnail, finder = Thumbnailer(SIZE), TransitionFinder()

    def watch(frame: av.VideoFrame) -> None:
        finder.add(thumbnail(frame), frame.time)

    return Scan(decode(watch), finder.finish())


class Picture(NamedTuple):
    thumbnail: Thumbnail
    seconds: float
    frame: int
    arrival: int  # the frame that changed most since the picture before: a cut between the two is here


class TransitionFinder:
    """Is given a thumbnail of every frame, in order, and holds only the latest."""

    def __init__(self) -> None:
        self._pictures: list[Picture] = []
        self._latest: Picture | None = None
        self._stamp: float | None = None
        self._largest_step = 0.0, 0
        self._searched = 0  # how many of the pictures held were the last reel's to search
        self._found: list[Transition] = []

    def add(self, thumbnail: Thumbnail, seconds: float | None) -> None:
        elapsed = 0.0 if seconds is None or self._stamp is None else seconds - self._stamp
        self._stamp = seconds
        if (previous := self._latest) is None:
            self._latest = Picture(thumbnail, 0.0, 0, 0)
            self._pictures.append(self._latest)
            return
        frame, now = previous.frame + 1, previous.seconds + (elapsed if elapsed > 0 else USUAL_FRAME_SECONDS)
        self._largest_step = max(self._largest_step, (change(previous.thumbnail, thumbnail), frame))
        self._latest = Picture(thumbnail, now, frame, self._largest_step[1])
        if now - self._pictures[-1].seconds >= MIN_PICTURE_SECONDS:
            self._pictures.append(self._latest)
            self._largest_step = 0.0, 0
        if len(self._pictures) == REEL_PICTURES:
            self._search(REEL_PICTURES - CONTEXT_PICTURES)
            del self._pictures[: -2 * CONTEXT_PICTURES]
            self._searched = CONTEXT_PICTURES

    def finish(self) -> list[Transition]:
        if self._latest is None:
            return []
        if self._latest is not self._pictures[-1]:
            self._pictures.append(self._latest)
        self._search(len(self._pictures))
        return joined(self._found)

    def _search(self, stop: int) -> None:
        pictures = self._pictures
        reel = Reel([picture.thumbnail for picture in pictures], [picture.seconds for picture in pictures])
        for before, after in _find_spans(reel):
            if after < self._searched or before >= stop:
                continue
            if after == before + 1:
                self._found.append(Transition(pictures[after].arrival, pictures[after].arrival))
            else:
                start = pictures[before].frame + 1 if before >= 0 else pictures[0].frame
                end = pictures[after].frame if after < len(pictures) else pictures[-1].frame + 1
                self._found.append(Transition(start, end))


def _find_spans(reel: Reel) -> list[Span]:
    cuts = find_cuts(reel)
    known = cuts + find_fades(reel, cuts)
    spans: list[Span] = []
    for before, after in sorted(known + find_dissolves(reel, known)):
        # A lone picture between two transitions is a blend of its neighbours or a stray, unless it is a slide.
        if spans and before == spans[-1][1] and reel.duration(before, before + 1) < MIN_SHOT_SECONDS:
            before = spans.pop()[0]
        spans.append((before, after))
    return spans
