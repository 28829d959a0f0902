"""A frame range of a file: what stages take in place of pixels."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import lru_cache
from pathlib import Path
from typing import Self

import av
import numpy as np

from shotwright.errors import BadVideo
from shotwright.media import rates
from shotwright.media.ahead import ahead
from shotwright.media.arrays import Frames, Image
from shotwright.media.decode import close_decoders, decode_frames
from shotwright.media.holding import held_frames, release_videos
from shotwright.media.index import VideoIndex, index_video
from shotwright.media.picture import Region, Size, deinterlace, even_size, paint_images, paint_video
from shotwright.media.sampling import bursts, spread, usual_offsets

ROUNDING_SECONDS = 1e-3
# Retiming may give this many frames for each source frame, plus this many. One bad timestamp can ask for millions.
MAX_REPETITIONS, EXTRA_FRAMES = 30, 10_000


@dataclass(frozen=True)
class Footage:
    """`start_frame` and `end_frame` count the file's frames. Offsets count the footage's own, after retiming."""

    path: Path
    start_frame: int
    end_frame: int
    size: Size
    index: VideoIndex = field(compare=False, repr=False)
    crop: Region | None = None  # of the file's picture at display size
    rate: Fraction | None = None  # if retimed
    length: int | None = None  # if retimed to a set count
    is_held: bool = field(default=False, compare=False)  # in memory, as a whole file, if that is short

    @classmethod
    def open(cls, path: Path | str, index: VideoIndex | None = None) -> Self:
        """A whole file, at display size. Without an index this decodes it once."""
        index = index or index_video(Path(path))
        return cls(Path(path), 0, index.frame_count, index.display.size, index)

    def cut(self, start_frame: int, end_frame: int) -> Self:
        """Another range of the same file."""
        return replace(self, start_frame=start_frame, end_frame=end_frame, length=None)

    def whole(self) -> Self:
        """All of the file, in the same framing."""
        return replace(self.cut(0, self.index.frame_count), rate=None)

    def shrunk(self, short_side: int) -> Self:
        """No larger than this on its shorter side."""
        scale = min(1.0, short_side / min(self.size))
        return replace(self, size=even_size(self.size[0] * scale, self.size[1] * scale))

    def cropped(self, region: Region) -> Self:
        """A part of the picture as it is now, rounded inwards to even pixels."""
        if region == (0, 0, *self.size):
            return self
        left, top, right, bottom = self.crop or (0, 0, *self.index.display.size)
        scale = np.divide((right - left, bottom - top), self.size)
        near, far = np.reshape(region, (2, 2)) * scale + (left, top)
        start, end = (np.ceil(near / 2 - 1e-6) * 2).astype(int), (np.floor(far / 2 + 1e-6) * 2).astype(int)
        return replace(self, crop=(*start.tolist(), *end.tolist()), size=even_size(*(end - start) / scale))

    def retimed(self, rate: Fraction | None = None) -> Self:
        """At a constant rate, by default its own. Frames are dropped or repeated; motion keeps its speed."""
        if rate in (None, self.fps) and self.is_steady:
            return self
        retimed = replace(self, rate=rate or rates.quick_rate(self.times, self.index.stated_rate), length=None)
        source_frame_count = self.end_frame - self.start_frame
        if retimed.frame_count > (limit := MAX_REPETITIONS * source_frame_count + EXTRA_FRAMES):
            raise self.make_leap_error(
                f"at {float(retimed.fps):g} fps its {source_frame_count:,} frames would become "
                f"{retimed.frame_count:,}, and the limit is {limit:,}"
            )
        return retimed

    def make_leap_error(self, consequence: str) -> BadVideo:
        gaps = np.diff(self.times)
        return BadVideo(
            f"its timestamps leap by {gaps.max():,.0f} s after frame {self.start_frame + gaps.argmax()}: "
            f"{consequence}. Give a range without the leap in a list"
        )

    def first(self, count: int) -> Self:
        """Its first so many frames."""
        end_frame = self.numbers[count - 1] + 1
        return replace(self, end_frame=end_frame, length=count if self.rate else None)

    def part(self, start: int, end: int) -> Self:
        """Its frames from one offset up to another."""
        numbers = self.numbers[start:end]
        return replace(
            self, start_frame=numbers[0], end_frame=numbers[-1] + 1, length=end - start if self.rate else None
        )

    @property
    def frame_count(self) -> int:
        if self.rate:
            return self.length or max(1, round(self.seconds * self.rate))
        return self.end_frame - self.start_frame

    @property
    def numbers(self) -> Sequence[int]:
        """The file's frame that each of its own shows."""
        if self.rate:
            return [self.start_frame + offset for offset in rates.showing(self.times, self.rate, self.frame_count)]
        return range(self.start_frame, self.end_frame)

    @property
    def start_seconds(self) -> float:
        return self.index.seconds_at(self.start_frame)

    @property
    def end_seconds(self) -> float:
        return self.index.seconds_at(self.end_frame)

    @property
    def seconds(self) -> float:
        return self.end_seconds - self.start_seconds

    @property
    def times(self) -> rates.Times:
        ticks = np.array(self.index.timestamps[self.start_frame : self.end_frame + 1])
        return (ticks - ticks[0]) * self.index.tick_seconds

    @property
    def fps(self) -> Fraction:
        """The constant rate at which its frames keep their real duration."""
        return self.rate or rates.average_rate(self.frame_count, self.seconds, self.index.stated_rate)

    @property
    def is_steady(self) -> bool:
        return bool(self.rate) or rates.is_steady(self.times)

    def lasts(self, min_seconds: float, max_seconds: float) -> bool:
        return min_seconds - ROUNDING_SECONDS <= self.seconds <= max_seconds + ROUNDING_SECONDS

    def spread(self, count: int) -> list[int]:
        return spread(self.frame_count, count)

    def bursts(self) -> list[list[int]]:
        return bursts(self.frame_count, self.fps)

    def stream(self) -> Iterator[Image]:
        numbers = Counter(self.numbers)
        return _repeat(self._images(self._decode(list(numbers))), numbers.values())

    def stream_for_encoder(self) -> Iterator[av.VideoFrame]:
        numbers = Counter(self.numbers)
        frames = paint_video(self._decode(list(numbers)), self.index.display, self.size, self.crop)
        return _repeat(frames, numbers.values())

    def frames(self) -> Frames:
        frames = np.empty((self.frame_count, *self.size[::-1], 3), np.uint8)
        for offset, image in enumerate(self.stream()):
            frames[offset] = image
        return frames

    def pick(self, offsets: Sequence[int]) -> list[Image]:
        """The frames at these offsets. The first stage to ask decodes the usual ones for all that follow."""
        numbers = self.numbers
        held = _held(self.index, self.start_frame, self.end_frame)
        wanted = [numbers[offset] for offset in offsets]
        if missing := set(wanted) - held.keys():
            usual = self._usual_numbers()
            missing |= usual - held.keys() if missing & usual else set()
            held.update(zip(sorted(missing), self._decode(sorted(missing)), strict=True))
        return list(self._images(held[number] for number in wanted))

    def survey(self, count: int) -> list[Image]:
        """Undamaged frames from all over a long range: keyframes where there are enough, as those cost least."""
        keyframes, reach = self.index.keyframes, (self.end_frame - self.start_frame) / count
        numbers = set()
        for number in (self.start_frame + offset for offset in spread(self.end_frame - self.start_frame, count)):
            place = bisect_left(keyframes, number)
            near = [key for key in keyframes[max(0, place - 1) : place + 1] if self.start_frame <= key < self.end_frame]
            nearest = min(near, key=lambda key: abs(key - number), default=number)
            numbers.add(nearest if abs(nearest - number) <= reach else number)
        sound = [n for n in numbers if not any(d.start_frame <= n < d.end_frame for d in self.index.damage)]
        return list(self._images(self._decode(sorted(sound or numbers))))

    def look_ahead(self) -> None:
        """Its frames will be wanted next."""
        if self.start_frame < self.end_frame and not (self.is_held or self.index.interlaced):
            ahead.announce(self.path, self.index, self.numbers, self._usual_numbers())

    def _usual_numbers(self) -> set[int]:
        numbers = self.numbers
        return {numbers[offset] for offset in usual_offsets(self.frame_count, self.fps)}

    def _images(self, frames: Iterable[av.VideoFrame]) -> Iterator[Image]:
        return paint_images(frames, self.index.display, self.size, self.crop)

    def _decode(self, numbers: list[int]) -> Iterator[av.VideoFrame]:
        if not self.index.interlaced:
            return self._read(numbers)
        # Deinterlacing draws on the frames either side, but never on another shot's.
        wanted = set(numbers)
        around = sorted({n + step for n in wanted for step in (-1, 0, 1)} - {self.start_frame - 1, self.end_frame})
        frames = deinterlace(self._read(around))
        return (frame for number, frame in zip(around, frames, strict=True) if number in wanted)

    def _read(self, numbers: list[int]) -> Iterator[av.VideoFrame]:
        if self.is_held and (frames := held_frames(self.path, self.index)):
            return (frames[number] for number in numbers)
        if ready := ahead.take(self.index, numbers, len(numbers) / max(len(numbers), len(set(self.numbers)))):
            return iter(ready)
        return decode_frames(self.path, self.index, numbers)


def _repeat[T](frames: Iterable[T], counts: Iterable[int]) -> Iterator[T]:
    return (frame for frame, count in zip(frames, counts, strict=True) for _ in range(count))


@lru_cache(maxsize=1)
def _held(index: VideoIndex, start_frame: int, end_frame: int) -> dict[int, av.VideoFrame]:
    """The frames that were picked from the clip in hand."""
    return {}


def release_frames() -> None:
    _held.cache_clear()
    ahead.forget()
    release_videos()
    close_decoders()
