"""Decoding the next clip on another thread, while a GPU works on this one.

What the next will be asked for is guessed from the last: nothing, the usual few frames, or all of them.
"""

from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import av

from shotwright.media.decode import close_decoders, decode_frames
from shotwright.media.index import VideoIndex

MAX_PIXELS = 2**28  # in all frames of one clip: 12 s of 720p, in about 400 MB
MAX_CLIPS = 3

Decoded = dict[int, av.VideoFrame]


class Ahead:
    def __init__(self) -> None:
        self._clips: dict[tuple[VideoIndex, int, int], tuple[set[int], Future[Decoded]]] = {}
        self._thread = ThreadPoolExecutor(1, "decode-ahead")
        self._last: tuple[VideoIndex, int, int] | None = None
        self._most_asked = 0.0  # of a clip's frames at once, since the last one was announced

    def announce(self, path: Path, index: VideoIndex, numbers: Sequence[int], usual: set[int]) -> None:
        key = index, numbers[0], numbers[-1]
        if key in self._clips or key == self._last:
            return
        asked, self._most_asked, self._last = self._most_asked, 0.0, key
        wanted = set(numbers) if asked == 1 else usual
        width, height = index.display.size
        if asked and len(wanted) * width * height <= MAX_PIXELS:
            self._clips[key] = wanted, self._thread.submit(_decode, path, index, sorted(wanted))
            if len(self._clips) > MAX_CLIPS:
                self._clips.pop(next(iter(self._clips)))[1].cancel()

    def take(self, index: VideoIndex, numbers: list[int], share: float) -> list[av.VideoFrame] | None:
        """These frames, which are that share of their clip's, if they were decoded ahead."""
        self._most_asked = max(self._most_asked, share)
        for (own, _, _), (wanted, decoding) in self._clips.items():
            if own is index and wanted.issuperset(numbers) and not decoding.exception():
                return [decoding.result()[number] for number in numbers]
        return None

    def forget(self) -> None:
        self._clips.clear()
        self._last, self._most_asked = None, 0.0


def _decode(path: Path, index: VideoIndex, numbers: list[int]) -> Decoded:
    idle: list = []  # of its own, since decoders can't be shared between threads
    try:
        return dict(zip(numbers, decode_frames(path, index, numbers, idle), strict=True))
    finally:
        close_decoders(idle)


ahead = Ahead()
