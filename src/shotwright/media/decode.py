"""Decoding exactly the frames that are asked for, and as few others as can be."""

from bisect import bisect_left, bisect_right
from collections.abc import Generator, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

import av
import numpy as np

from shotwright.errors import BadVideo
from shotwright.media.arrays import Frames, Image
from shotwright.media.container import open_video
from shotwright.media.index import VideoIndex
from shotwright.media.picture import deinterlace, display_of, paint_images
from shotwright.media.reading import Reading

SEEK_FRAMES = 24  # opening a file again costs about as much as decoding so many
FAR_FRAMES = 300  # past the usual distance between keyframes
MAX_IDLE = 6
# In these, a frame that is marked as no reference is truly needed by no other. HEVC's mark promises less.
SKIPPING_CODECS = ("h264", "mpeg2video")


def stream_video(path: Path | str) -> Iterator[Image]:
    """Every frame, as a player shows it."""
    with open_video(Path(path)) as (container, stream):
        decoded = iter(Reading(container, stream))
        if first := next(decoded, None):
            display, frames = display_of(stream, first), chain([first], decoded)
            yield from paint_images(deinterlace(frames) if first.interlaced_frame else frames, display, display.size)


def read_video(path: Path | str, start_frame: int = 0, end_frame: int | None = None) -> Frames:
    """Frames of a short file, decoded from its start. `Footage` seeks."""
    return np.stack(list(islice(stream_video(path), start_frame, end_frame)))


class _Cursor:
    """An open decoder, and the number of the frame that it will give next."""

    def __init__(self, path: Path, index: VideoIndex, keyframe: int) -> None:
        self.index, self.position = index, keyframe
        self.wanted: Sequence[int] = ()
        self._frames = self._numbered(path, keyframe)

    def advance_to(self, number: int) -> av.VideoFrame | None:
        for reached, frame in self._frames:
            self.position = reached + 1
            if reached >= number:
                return frame if reached == number else None
        return None

    def close(self) -> None:
        self._frames.close()

    def _numbered(self, path: Path, keyframe: int) -> Generator[tuple[int, av.VideoFrame]]:
        index = self.index
        with open_video(path) as (container, stream):
            codec = stream.codec_context

            def skip_if_unwanted(packet: av.Packet) -> None:
                codec.skip_frame = "DEFAULT" if packet.pts is None or self._needs(packet.pts) else "NONREF"

            skips = index.exact and not index.interlaced and codec.name in SKIPPING_CODECS
            if keyframe:
                try:
                    container.seek(index.seek_ticks[bisect_left(index.keyframes, keyframe)], stream=stream)
                except av.FFmpegError:
                    return
            number = None if keyframe else -1
            for frame in Reading(container, stream, skip_if_unwanted) if skips else Reading(container, stream):
                if number is None:
                    # Before the first keyframe, a decoder may show pictures whose references it never saw.
                    if not frame.key_frame or (key := _place(index.seek_ticks, frame.pts)) is None:
                        continue
                    number = index.keyframes[key] - 1
                if not index.exact:
                    number += 1
                elif (number := _place(index.timestamps, frame.pts)) is None:
                    return
                yield number, frame

    def _needs(self, tick: int) -> bool:
        """Frames past the last wanted one count too: the decoder reads ahead, and the next request may want them."""
        number = _place(self.index.timestamps, tick)
        return number is None or number > self.wanted[-1] or _place(self.wanted, number) is not None


def _place(rising: Sequence[int], value: int | None) -> int | None:
    if value is None:
        return None
    place = bisect_left(rising, value)
    return place if place < len(rising) and rising[place] == value else None


# Clips come in order, so a decoder that stays open is usually just where the next one starts.
_idle: list[_Cursor] = []


def close_decoders(idle: list[_Cursor] = _idle) -> None:
    while idle:
        idle.pop().close()


def decode_frames(
    path: Path, index: VideoIndex, numbers: Sequence[int], idle: list[_Cursor] = _idle
) -> Iterator[av.VideoFrame]:
    """The frames with these rising numbers."""
    behind = [cursor for cursor in idle if cursor.index is index and cursor.position <= numbers[0]]
    if cursor := max(behind, key=lambda cursor: cursor.position, default=None):
        idle.remove(cursor)
    _close_idle(idle, keeping=index)
    try:
        for number in numbers:
            cursor, frame = _reach(path, index, number, numbers, cursor)
            if number == numbers[-1]:
                idle.append(cursor)  # before the last yield, since the caller may never come back
                cursor = None
            yield frame
    finally:
        if cursor:
            cursor.close()


def _close_idle(idle: list[_Cursor], keeping: VideoIndex) -> None:
    """Far from a keyframe a place is costly to reach again, so each stage that passes over the file keeps its own."""
    costly = [c for c in idle if c.index is keeping and c.position - _starts(keeping, c.position)[0] > FAR_FRAMES]
    for cursor in [cursor for cursor in idle if cursor not in costly[-MAX_IDLE:]]:
        idle.remove(cursor)
        cursor.close()


def _starts(index: VideoIndex, number: int) -> list[int]:
    """Where to start decoding for a frame. Some containers seek past the mark, so there are fallbacks."""
    after = bisect_right(index.keyframes, number)
    return [*(key for key in reversed(index.keyframes[max(0, after - 2) : after]) if key), 0]


def _reach(
    path: Path, index: VideoIndex, number: int, wanted: Sequence[int], cursor: _Cursor | None
) -> tuple[_Cursor, av.VideoFrame]:
    starts = _starts(index, number)
    near = cursor and cursor.position >= starts[0] - SEEK_FRAMES
    for keyframe in [None, *starts] if near else starts:
        if keyframe is not None:
            if cursor:
                cursor.close()
            cursor = _Cursor(path, index, keyframe)
        assert cursor
        cursor.wanted = wanted
        if frame := cursor.advance_to(number):
            return cursor, frame
    raise BadVideo(f"frame {number} could not be decoded again")
